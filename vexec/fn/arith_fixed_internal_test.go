//go:build long

package fn

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/pgch/pgch/column"
)

func TestFixedPointsComputeAsDecimalsDo(t *testing.T) {
	r := rand.New(rand.NewPCG(7, 8))
	operand := func() (fixedPoint, string) {
		units, _ := column.WideOf(int64(r.Uint64()) >> r.IntN(64)).Mul(column.WideOf(column.Pow10[r.IntN(19)] + r.Int64N(2)))
		x := fixedPoint{units, r.IntN(25)}
		return x, string(x.appendNumeric(nil))
	}
	for range 30000 {
		x, a := operand()
		y, b := operand()
		op := operator(r.IntN(int(opQuotient) + 1))
		if y.Units == (column.Wide{}) {
			op = opAdd
		}
		if z, fits := op.applyFixed(x, y); fits {
			if want, err := op.appendResult(nil, a, b); err != nil || string(z.appendNumeric(nil)) != string(want) {
				t.Fatalf("operator %d on %v and %v gives %v, want %q, %v", op, x, y, z, want, err)
			}
		}
		way, scale := rounding(r.IntN(int(halfAway)+1)), r.IntN(40)-10
		if z, fits := x.rounded(scale, way); fits {
			var want decimal
			column.DecodeNumeric(&want, a)
			if roundNumeric(&want, scale, way); string(z.appendNumeric(nil)) != column.EncodeNumeric(&want) {
				t.Fatalf("rounding %d of %v to %d gives %v, want %v", way, x, scale, z, &want)
			}
		}
	}
}

func TestSmallQuotientsAreThoseOfAnyFixedPoints(t *testing.T) {
	r := rand.New(rand.NewPCG(7, 10))
	units := func() int64 {
		return min(r.Int64N(10001)*column.Pow10[r.IntN(12)]+r.Int64N(3)*r.Int64N(1e6)/1e4, maxSmallUnits) >> (r.IntN(2) * r.IntN(48)) * (1 - 2*r.Int64N(2))
	}
	for range 200000 {
		a, b := units(), units()
		x, y := fixedPoint{column.WideOf(a), r.IntN(19)}, fixedPoint{column.WideOf(b), r.IntN(19)}
		if b == 0 {
			continue
		}
		got := make([]column.Scaled, 1)
		want, fits := opDivide.applyFixed(x, y)
		if err := divideSmall(got, []int64{a}, []int64{b}, x.Scale, y.Scale); err == nil && fixedPoint(got[0]) != want || err != nil && fits && a != 0 {
			t.Fatalf("%v / %v is %v, %v, want %v", x, y, got[0], err, want)
		}
	}
}

func TestFloatsConvertAsThroughDecimals(t *testing.T) {
	r := rand.New(rand.NewPCG(7, 9))
	for range 20000 {
		x := math.Round(r.NormFloat64()*math.Pow10(r.IntN(18))) * math.Pow10(r.IntN(50)-35)
		precision := []int{15, -1}[r.IntN(2)]
		got, fits := scaledOfFloat(x, precision, 64)
		want := decimalOfFloat(x, precision, 64)
		if back, _ := got.Float(64); !fits || back != roughly(want) || column.NumericOfWide(got.Units, got.Scale) != column.EncodeNumeric(want) {
			t.Fatalf("%v to %d digits is %v and then %v, want %v", x, precision, got, back, want)
		}
	}
}
