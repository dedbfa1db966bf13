package column

import (
	"math/rand/v2"
	"testing"
)

func TestScaledWidesEncodeAsOtherNumbersDo(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 4))
	for range 50000 {
		w, scale := randomWide(r), r.IntN(50)
		if round, fits := w.Rescale(r.IntN(30), true); fits && r.IntN(2) == 0 {
			w = round
		}
		got, digits := NumericOfWide(w, scale), string(w.appendMagnitude(nil))
		if want := makeNumber(w.Hi < 0, digits, len(digits)-scale, scale).encode(); got != want {
			t.Fatalf("%v at scale %d is %x, want %x", w, scale, got, want)
		}
		if back, itsScale, ok := SplitNumeric(got); ok != w.FitsDigits(MaxDigits) || ok && (back != w || itsScale != scale) {
			t.Fatalf("%v at scale %d splits as %v, %d, %v", w, scale, back, itsScale, ok)
		}
	}
}
