//go:build long

package fn

import (
	"math"
	"math/big"
	"math/rand/v2"
	"testing"
)

func precise(x float64) *big.Float { return big.NewFloat(x).SetPrec(300) }

// unitsOff returns how far got is from want, in units of its last place.
func unitsOff(got float64, want *big.Float) float64 {
	gap, _ := new(big.Float).Quo(precise(0).Sub(want, precise(got)), precise(math.Nextafter(math.Abs(got), math.Inf(1))-math.Abs(got))).Float64()
	return math.Abs(gap)
}

func randomBase(r *rand.Rand) float64 {
	return []float64{1 + (r.Float64()-0.5)/float64(int64(1)<<r.IntN(40)), 1000 * r.Float64(), math.Ldexp(1+r.Float64(), r.IntN(2000)-1000)}[r.IntN(3)]
}

func TestLogarithmIsRoundedWell(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for range 1000 {
		// For a root that is very near 1, the logarithm is the root less 1.
		const halvings = 100
		x := randomBase(r)
		want := precise(x)
		for range halvings {
			want.Sqrt(want)
		}
		if off := unitsOff(ln(x), want.SetMantExp(want.Sub(want, precise(1)), halvings)); off > 0.51 {
			t.Fatalf("ln(%v) = %v is %v units off", x, ln(x), off)
		}
	}
}

func TestPowerIsRoundedWell(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 4))
	for range 5000 {
		x := randomBase(r)
		eighths := int64((2*r.Float64() - 1) * 8 * min(650/math.Abs(math.Log(x)), 1e15) / float64(int64(1)<<r.IntN(8)))
		root, want := precise(x), precise(1)
		root.Sqrt(root).Sqrt(root).Sqrt(root)
		for n := max(eighths, -eighths); n > 0; n, root = n/2, root.Mul(root, root) {
			if n%2 == 1 {
				want.Mul(want, root)
			}
		}
		if eighths < 0 {
			want.Quo(precise(1), want)
		}
		if y := float64(eighths) / 8; unitsOff(pow(x, y), want) > 0.55 {
			t.Fatalf("pow(%v, %v) = %v is %v units off", x, y, pow(x, y), unitsOff(pow(x, y), want))
		}
	}
}

func TestPowerKeepsExactAndSpecialResults(t *testing.T) {
	edges := []float64{0, math.Copysign(0, -1), 1, -1, 2, -2, 4, -4, 0.5, 1024, -1024, 0x1p60, -0x1p60, 0x1p-1030, math.Inf(1), math.Inf(-1), math.NaN()}
	check := func(x, y float64) {
		if got, want := pow(x, y), math.Pow(x, y); math.Float64bits(got) != math.Float64bits(want) && !(math.IsNaN(got) && math.IsNaN(want)) {
			t.Errorf("pow(%v, %v) = %v, want %v", x, y, got, want)
		}
	}
	for _, x := range edges {
		for _, y := range edges {
			check(x, y)
		}
	}
	for x := -30.0; x <= 30; x++ {
		for y := 0.0; y <= 10; y++ {
			check(x, y)
		}
	}
}
