//go:build long

package fn

import (
	"math"
	"math/big"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
)

func TestPlacesAgreeWithExactArithmetic(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for range 20000 {
		// Thousandths lie near a half, and 64ths on it.
		x, places := float64(r.Int64N(1<<r.IntN(36)))/[]float64{1000, 64}[r.IntN(2)], r.IntN(5)
		if got, want := string(appendPlaces(nil, x, places)), new(big.Rat).SetFloat64(x).FloatString(places); got != want {
			t.Fatalf("%v to %d places is %s, want %s", x, places, got, want)
		}
	}
}

func FuzzLenientReaders(f *testing.F) {
	for _, s := range []string{"", "-", "+7", "-9223372036854775808", "18446744073709551616", "1_0", "1.e+3", ".e1", "1.5 KiB", "1h 30min"} {
		f.Add(s)
	}
	f.Fuzz(func(t *testing.T, s string) {
		want, err := strconv.ParseInt(s, 10, 64)
		if got, failed := readIntegerWithin(s, 1<<63, math.MaxInt64); failed != (err != nil) || !failed && got != want {
			t.Errorf("%q reads as %d, failed: %t", s, got, failed)
		}
		x, err := strconv.ParseFloat(s, 64)
		if plain := strings.Trim(s, "0123456789+-.eE") == ""; isNumeral(s) != (plain && (err == nil || math.IsInf(x, 0))) {
			t.Errorf("isNumeral(%q) is %t", s, isNumeral(s))
		}
		if _, ok := readableSize(s); ok && !strings.HasSuffix(strings.ToUpper(s), "B") {
			t.Errorf("%q is a size without a unit", s)
		}
		if seconds, err := readTimeDelta(s); err == nil && !(seconds >= 0) {
			t.Errorf("%q lasts %v seconds", s, seconds)
		}
	})
}
