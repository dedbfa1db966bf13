package column

import (
	"math/rand/v2"
	"strconv"
	"testing"
)

// nearlyDigits returns digits, now and then with a byte that is only just not one.
func nearlyDigits(r *rand.Rand) []byte {
	b := make([]byte, r.IntN(23))
	for i := range b {
		b[i] = byte('0' + r.IntN(10))
	}
	if len(b) > 0 && r.IntN(4) == 0 {
		b[r.IntN(len(b))] = "/:.\x00\xb0\xff "[r.IntN(7)]
	}
	return b
}

func TestParseDigitsMatchesStrconv(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for range 100000 {
		s := string(nearlyDigits(r))
		want, err := strconv.ParseUint(s, 10, 64)
		if got, ok := parseDigits(s); ok != (err == nil) || ok && got != want {
			t.Fatalf("parseDigits(%q) = %d, %v", s, got, ok)
		}
	}
}

func TestFastPathsMatchGeneralOnes(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for range 100000 {
		b := nearlyDigits(r)
		if len(b) > 0 {
			b[r.IntN(len(b))] = '.'
			b[0] = []byte{b[0], '-'}[r.IntN(2)]
		}
		precision := 1 + r.IntN(MaxDigits)
		typ := []*Type{TypeFloat32, TypeFloat64, DecimalType(precision, r.IntN(precision+1))}[r.IntN(3)]
		// No fast path takes a space.
		if fast, general := reprint(typ, string(b), TextOptions{}), reprint(typ, string(b)+" ", TextOptions{}); fast != general {
			t.Fatalf("%q as %v is %s, want %s", b, typ, fast, general)
		}
	}
}
