package column

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/cockroachdb/apd/v3"
)

func randomDecimal(r *rand.Rand) *apd.Decimal {
	coefficient := (r.Int64N(41) - 20) * Pow10[r.IntN(3)]
	if r.IntN(3) == 0 {
		coefficient = int64(r.Uint64()) >> r.IntN(64)
	}
	return apd.New(coefficient, int32(r.IntN(7)-4)*int32(1+99*r.IntN(2)))
}

func TestNumericsOrderAsTheirBytes(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for range 20000 {
		x, y := randomDecimal(r), randomDecimal(r)
		a, b, want := EncodeNumeric(x), EncodeNumeric(y), x.Cmp(y)
		if strings.Compare(NumericKey(a), NumericKey(b)) != want || want != 0 && strings.Compare(a, b) != want {
			t.Fatalf("%v and %v encode as %x and %x", x, y, a, b)
		}
		var back, key apd.Decimal
		DecodeNumeric(&back, a)
		DecodeNumeric(&key, NumericKey(a))
		if back.Cmp(x) != 0 || back.Exponent != min(x.Exponent, 0) || key.Cmp(x) != 0 {
			t.Fatalf("%v decodes as %v, and its key as %v", x, &back, &key)
		}
	}
}

func TestSpecialNumerics(t *testing.T) {
	previous := ""
	for _, text := range []string{"-Infinity", "-1", "0", "0.00", "1", "Infinity", "NaN"} {
		d, _, _ := apd.NewFromString(text)
		s := EncodeNumeric(d)
		if DecodeNumeric(d, s); d.String() != text || s <= previous {
			t.Errorf("%s decodes as %v, or is out of order", text, d)
		}
		previous = s
	}
	d := apd.New(7, 1)
	if DecodeNumeric(d, ""); !d.IsZero() || NumericKey("") != EncodeNumeric(d) {
		t.Errorf("the empty string decodes as %v", d)
	}
}

func TestNumericAndWideAgree(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for range 5000 {
		w, from, to, truncate := randomWide(r), r.IntN(MaxDigits), r.IntN(MaxDigits), r.IntN(2) == 0
		want, fits := w.Rescale(to-from, truncate)
		if got, ok := WideOfNumeric(NumericOfWide(w, from), to, truncate); ok != fits || ok && got != want {
			t.Fatalf("%v from scale %d to %d = %v, %v; want %v, %v", w, from, to, got, ok, want, fits)
		}
	}
}
