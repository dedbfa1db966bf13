package fn_test

import (
	"fmt"
	"math/big"
	"math/rand/v2"
	"testing"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/column/columntest"
	"github.com/pgch/pgch/tests/effort"
	"github.com/pgch/pgch/vexec/expr"
	"github.com/pgch/pgch/vexec/expr/exprtest"
	"github.com/pgch/pgch/vexec/fn"
)

// ratAt reads a row through its text, which owes nothing to the kernels.
func ratAt(v *column.Vector, row int) *big.Rat {
	text := exprtest.Text(v, row, column.TextOptions{})
	if v.Type.Kind == column.Bool {
		return big.NewRat(v.Int(row), 1)
	}
	x, _ := new(big.Rat).SetString(text)
	return x
}

func ratFits(x *big.Rat, t *column.Type) bool {
	_, err := column.ParseConst(t, x.FloatString(t.Scale), column.TextOptions{})
	return err == nil
}

// randomExact returns a vector of any shape whose values, under NULLs too, fit its type.
func randomExact(r *rand.Rand, rows int) *column.Vector {
	v := columntest.Vector(r, []*column.Type{column.TypeInt64, column.TypeInt64, column.TypeUInt64, column.TypeInt128}[r.IntN(4)], rows)
	if v.Type.Class() == column.Wides {
		return v
	}
	if v.Shape == column.Packed && r.IntN(2) == 0 {
		v.Base, v.MinCode, v.MaxCode = r.Int64N(3)*r.Int64N(5000), 0, 1<<r.IntN(20)-1
		for i := range v.Codes {
			v.Codes[i] &= v.MaxCode
		}
		if v.Type.Kind != column.UInt64 {
			v.Base -= 300
		}
	}
	narrower := []*column.Type{column.TypeInt16, column.TypeUInt32, column.TypeInt32, column.DecimalType(18, 2), column.DecimalType(12, 5), v.Type}[r.IntN(6)]
	lo, hi := v.IntBounds()
	if least, greatest := narrower.IntRange(); least <= lo && hi <= greatest {
		v.Type = narrower
	}
	return v
}

func TestExactArithmeticMatchesRationals(t *testing.T) {
	truncate := func(x *big.Rat) *big.Rat { return new(big.Rat).SetInt(new(big.Int).Quo(x.Num(), x.Denom())) }
	floor := func(x *big.Rat) *big.Rat { return new(big.Rat).SetInt(new(big.Int).Div(x.Num(), x.Denom())) }
	quotient := func(x, y *big.Rat) *big.Rat {
		if y.Sign() == 0 {
			return nil
		}
		return truncate(new(big.Rat).Quo(x, y))
	}
	compare := func(holds func(int) bool) func(x, y *big.Rat) *big.Rat {
		return func(x, y *big.Rat) *big.Rat {
			if holds(x.Cmp(y)) {
				return big.NewRat(1, 1)
			}
			return new(big.Rat)
		}
	}
	tens := func(whole func(*big.Rat) *big.Rat) func(x, _ *big.Rat) *big.Rat {
		return func(x, _ *big.Rat) *big.Rat {
			rounded := whole(new(big.Rat).Quo(x, big.NewRat(10, 1)))
			return rounded.Mul(rounded, big.NewRat(10, 1))
		}
	}
	type operation struct {
		text  string // with %s for the second operand
		model func(x, y *big.Rat) *big.Rat
	}
	operations := []operation{
		{"a + %s", func(x, y *big.Rat) *big.Rat { return x.Add(x, y) }},
		{"a - %s", func(x, y *big.Rat) *big.Rat { return x.Sub(x, y) }},
		{"%s - a", func(x, y *big.Rat) *big.Rat { return x.Sub(y, x) }},
		{"a * %s", func(x, y *big.Rat) *big.Rat { return x.Mul(x, y) }},
		{"intDiv(a, %s)", quotient},
		{"a %% %s", func(x, y *big.Rat) *big.Rat {
			if q := quotient(x, y); q != nil {
				return x.Sub(x, q.Mul(q, y))
			}
			return nil
		}},
		{"abs(a)%.0s", func(x, _ *big.Rat) *big.Rat { return x.Abs(x) }},
		{"-a%.0s", func(x, _ *big.Rat) *big.Rat { return x.Neg(x) }},
		{"toUInt64(a)%.0s", func(x, _ *big.Rat) *big.Rat { return truncate(x) }},
		{"toInt32(a)%.0s", func(x, _ *big.Rat) *big.Rat { return truncate(x) }},
		{"floor(a, -1)%.0s", tens(floor)},
		{"ceil(a, -1)%.0s", tens(func(x *big.Rat) *big.Rat { return x.Neg(floor(x.Neg(x))) })},
		{"round(a, -1)%.0s", tens(func(x *big.Rat) *big.Rat { return truncate(x.Add(x, big.NewRat(int64(x.Sign()), 2))) })},
		{"a = %s", compare(func(c int) bool { return c == 0 })},
		{"a <> %s", compare(func(c int) bool { return c != 0 })},
		{"a < %s", compare(func(c int) bool { return c < 0 })},
		{"a <= %s", compare(func(c int) bool { return c <= 0 })},
		{"%s < a", compare(func(c int) bool { return c > 0 })},
		{"a >= %s", compare(func(c int) bool { return c >= 0 })},
	}
	for seed := range effort.Choose[uint64](5000, 20000) {
		r := rand.New(rand.NewPCG(seed, 1))
		rows, op := 1+r.IntN(12), operations[r.IntN(len(operations))]
		a, b, second := randomExact(r, rows), randomExact(r, rows), "b"
		if r.IntN(2) == 0 {
			near := ratAt(a, 0)
			if near == nil || !near.IsInt() || !near.Num().IsInt64() || r.IntN(2) == 0 {
				near = big.NewRat([]int64{-1, 0, 1, 2, 7, 60, 86400, 1 << 31, 1e12}[r.IntN(9)], 1)
			}
			second = "(" + near.Num().String() + ")"
			b = new(column.Vector)
			b.MakeConst(column.ConstInt(column.TypeInt64, near.Num().Int64()), 0, rows)
		}
		binder := exprtest.Binder{Env: fn.Env{ClickHouse: r.IntN(2) == 0}, Batch: column.Batch{Cols: []*column.Vector{a, b}, Len: rows}}
		text := fmt.Sprintf(op.text, second)
		e, err := binder.Bind(text)
		if err != nil {
			t.Fatalf("seed %d: %s: %v", seed, text, err)
		}
		if len(expr.Columns(e)) == 1 && second == "b" {
			b = a
		}
		got, err := expr.NewEvaluator(e).Eval(&binder.Batch)
		fails := false
		for i := range rows {
			if a.IsNull(i) || b.IsNull(i) {
				if err == nil && !got.IsNull(i) {
					t.Fatalf("seed %d: %s: row %d is not NULL", seed, text, i)
				}
				continue
			}
			want := op.model(ratAt(a, i), ratAt(b, i))
			if want == nil || !ratFits(want, e.Type()) {
				fails = true
			} else if err == nil && (got.IsNull(i) || ratAt(got, i).Cmp(want) != 0) {
				t.Fatalf("seed %d: %s of %v and %v is %v, want %v", seed, text, ratAt(a, i), ratAt(b, i), ratAt(got, i), want)
			}
		}
		// Beside a Decimal, an Int128 must itself fit in 38 digits.
		cramped := (a.Type.Kind == column.Int128 || b.Type.Kind == column.Int128) && e.Type().Kind == column.Decimal
		if fails != (err != nil) && (fails || !cramped) {
			t.Fatalf("seed %d: %s over %s and %s: error %v, want one: %v", seed, text, a.Type, b.Type, err, fails)
		}
		if err == nil {
			if err := columntest.Diff(got, got); err != nil {
				t.Fatalf("seed %d: %s: %v", seed, text, err)
			}
		}
	}
}

func TestPackedStaysPacked(t *testing.T) {
	a := new(column.Vector)
	copy(a.MakePacked(column.TypeInt32, 3, 1000, 60, 9), []uint32{0, 4, 9})
	binder := exprtest.Binder{Batch: column.Batch{Cols: []*column.Vector{a}, Len: 3}}
	for text, borrows := range map[string]bool{
		"a * 3 + 1": true, "a::int8": true, "a * 1.5": true, "a / 60": true,
		"a / 7": false, "a % 7": false, "a * a": false, "abs(1200 - a)": false, "a > 1200.5": false,
	} {
		e, err := binder.Bind(text)
		if err != nil {
			t.Fatal(err)
		}
		got, err := expr.NewEvaluator(e).Eval(&binder.Batch)
		if err != nil || got.Shape != column.Packed || (&got.Codes[0] == &a.Codes[0]) != borrows {
			t.Errorf("%s gave %+v, %v", text, got, err)
		}
	}
}
