package column

import (
	"math"
	"math/big"
	"math/rand/v2"
	"testing"
)

func bigOfWide(w Wide) *big.Int {
	x := big.NewInt(w.Hi)
	return x.Add(x.Lsh(x, 64), new(big.Int).SetUint64(w.Lo))
}

// randomWide favours edges, and gives every length the same chance.
func randomWide(r *rand.Rand) Wide {
	edges := []uint64{0, 1, math.MaxUint64, 1 << 63, 1<<63 - 1, r.Uint64(), r.Uint64() >> r.IntN(64), r.Uint64() >> r.IntN(64)}
	w := Wide{Lo: edges[r.IntN(len(edges))], Hi: int64(edges[r.IntN(len(edges))]) * r.Int64N(2)}
	if r.IntN(2) == 0 {
		w, _ = w.Neg()
	}
	return w
}

func TestWideArithmeticMatchesBigInt(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for range 20000 {
		w, x := randomWide(r), randomWide(r)
		a, b := bigOfWide(w), bigOfWide(x)
		check := func(name string, want *big.Int) func(Wide, bool) {
			return func(got Wide, ok bool) {
				fits := want.BitLen() < 128 || want.Cmp(bigOfWide(Wide{Hi: math.MinInt64})) == 0
				if ok != fits || ok && bigOfWide(got).Cmp(want) != 0 {
					t.Fatalf("%s of %v and %v = %v, %v; want %v", name, a, b, got, ok, want)
				}
			}
		}
		check("Mul", new(big.Int).Mul(a, b))(w.Mul(x))
		check("Neg", new(big.Int).Neg(a))(w.Neg())
		check("Abs", new(big.Int).Abs(a))(w.Abs())
		if x.Sign() != 0 && x != WideOf(-1) {
			quo, rem := w.QuoRem(x)
			check("Quo", new(big.Int).Quo(a, b))(quo, true)
			check("Rem", new(big.Int).Rem(a, b))(rem, true)
		}

		digits := r.IntN(MaxDigits + 3)
		unit := new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(digits)), nil)
		half := new(big.Int).Quo(new(big.Int).Mul(unit, big.NewInt(int64(a.Sign()))), big.NewInt(2))
		check("Rescale up", new(big.Int).Mul(a, unit))(w.Rescale(digits, false))
		check("Rescale truncating", new(big.Int).Quo(a, unit))(w.Rescale(-digits, true))
		check("Rescale rounding", half.Quo(half.Add(half, a), unit))(w.Rescale(-digits, false))

		nearest, _ := a.Float64()
		if w.Float64() != nearest || w.String() != a.String() {
			t.Fatalf("%v is %v as a float and %q as text", a, w.Float64(), w.String())
		}
		whole, _ := big.NewFloat(nearest).Int(nil)
		check("WideOfFloat", whole)(WideOfFloat(nearest))
	}
}
