package agg

import (
	"cmp"
	"math"
	"math/big"
	"math/bits"

	"github.com/cockroachdb/apd/v3"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/column/kernel"
	"github.com/pgch/pgch/vexec/fn"
)

// exactSpread keeps the count, the sum and the sum of squares of integers or
// decimals, all exactly, and rounds only when it divides.
type exactSpread struct {
	spread
	scale  int
	divide *fn.Call
	mean   mean
	// The squares of Numerics are summed in low. Those of words are split into
	// two halves, which are summed in low and high.
	low, high         summer
	lowHalf, highHalf [1]*column.Vector
	flat              column.Vector
}

func newExactSpread(s spread, t *column.Type, divide *fn.Call) *exactSpread {
	e := &exactSpread{spread: s, scale: t.Scale, divide: divide, mean: mean{sum: newSummer(t)}, low: new(numericSum), high: new(intSum)}
	if t.Class() == column.Ints {
		e.low = new(intSum)
	}
	e.lowHalf[0], e.highHalf[0] = new(column.Vector), new(column.Vector)
	return e
}

func (e *exactSpread) resize(groups int) {
	e.mean.resize(groups)
	e.low.resize(groups)
	e.high.resize(groups)
}

// square fills the two halves with the squares of v.
func (e *exactSpread) square(v *column.Vector) error {
	if v.Shape == column.Packed && termBound(v) <= math.MaxUint16 {
		term := uint32(termBound(v))
		squares := e.lowHalf[0].MakePacked(column.TypeUInt64, v.Len, 0, 1, term*term)
		kernel.Affine(squares, v.Codes, uint32(v.Step), uint32(v.Base))
		kernel.MulAffine(squares, squares, 1, 0, 0)
		clear(e.highHalf[0].MakePacked(column.TypeUInt64, v.Len, 0, 1, 0))
		return nil
	}
	v = v.Flatten(&e.flat)
	high := e.highHalf[0].MakeInts(column.TypeUInt64, v.Len)
	if v.Type.Class() == column.Ints {
		low, unsigned := e.lowHalf[0].MakeInts(column.TypeUInt64, v.Len), v.Type.Kind == column.UInt64
		for i, x := range v.Ints[:v.Len] {
			size := magnitude(x)
			if unsigned {
				size = uint64(x)
			}
			hi, lo := bits.Mul64(size, size)
			high[i], low[i] = int64(hi), int64(lo)
		}
		return nil
	}
	clear(high)
	low := e.lowHalf[0].MakeStrings(column.TypeNumeric, v.Len)
	var d apd.Decimal
	for i, s := range v.Strings[:v.Len] {
		column.DecodeNumeric(&d, s)
		if _, err := exact.Mul(&d, &d, &d); err != nil {
			return sumOutOfRange(column.TypeNumeric)
		}
		low[i] = column.EncodeNumeric(&d)
	}
	return nil
}

func (e *exactSpread) add(groups []uint32, args []*column.Vector) error {
	if err := e.square(args[0]); err != nil {
		return err
	}
	return cmp.Or(e.mean.add(groups, args), e.low.add(groups, e.lowHalf[:]), e.high.add(groups, e.highHalf[:]))
}

func (e *exactSpread) addRun(group uint32, args []*column.Vector, rows int) error {
	if err := e.square(args[0]); err != nil {
		return err
	}
	return cmp.Or(e.mean.addRun(group, args, rows), e.low.addRun(group, e.lowHalf[:], rows), e.high.addRun(group, e.highHalf[:], rows))
}

func (e *exactSpread) merge(groups []uint32, from folder, fromGroups []uint32) error {
	other := from.(*exactSpread)
	return cmp.Or(e.mean.merge(groups, &other.mean, fromGroups),
		e.low.merge(groups, other.low, fromGroups), e.high.merge(groups, other.high, fromGroups))
}

func (e *exactSpread) result(dst *column.Vector, t *column.Type, lo, hi int) error {
	var sums, low, high, dividends, divisors column.Vector
	if err := cmp.Or(e.mean.sum.result(&sums, column.TypeNumeric, lo, hi),
		e.low.result(&low, column.TypeNumeric, lo, hi), e.high.result(&high, column.TypeNumeric, lo, hi)); err != nil {
		return err
	}
	out := dst
	if !t.IsFloat() {
		out = &dividends
		divisors.MakeZeros(t, hi-lo)
	}
	out.MakeZeros(t, hi-lo)
	for i, n := range e.mean.count.counts[lo:hi] {
		dividend, divisor := new(apd.Decimal), apd.New(1, 0)
		if d := e.divisor(n, out, i); d > 0 {
			if err := e.variance(dividend, divisor, n, d, sums.Strings[i], low.Strings[i], high.Strings[i]); err != nil {
				return err
			}
			if t.IsFloat() {
				out.Floats[i] = e.finish(floatOfDecimal(dividend)/floatOfDecimal(divisor), t)
			}
		}
		if !t.IsFloat() {
			dividends.Strings[i], divisors.Strings[i] = column.EncodeNumeric(dividend), column.EncodeNumeric(divisor)
		}
	}
	if t.IsFloat() {
		return nil
	}
	if err := quotients(dst, t, e.divide, &dividends, &divisors); err != nil {
		return err
	}
	zero := column.NumericKey("")
	for i, dividend := range dividends.Strings {
		if column.NumericKey(dividend) == zero {
			dst.Strings[i] = zero // PostgreSQL shows no decimals here
		} else if e.root {
			dst.Strings[i] = squareRoot(dst.Strings[i])
		}
	}
	return nil
}

// variance sets dividend to n*squares - sum^2, and divisor to n*d.
func (e *exactSpread) variance(dividend, divisor *apd.Decimal, n, d int64, sum, low, high string) error {
	var squares, term, shift apd.Decimal
	calc := apd.MakeErrDecimal(&exact)
	column.DecodeNumeric(&squares, low)
	column.DecodeNumeric(&term, high)
	shift.Coeff.Lsh(apd.NewBigInt(1), 64)
	calc.Add(&squares, &squares, calc.Mul(&term, &term, &shift))
	squares.Exponent -= int32(2 * e.scale)
	column.DecodeNumeric(&term, sum)
	calc.Sub(dividend, calc.Mul(&squares, &squares, apd.New(n, 0)), calc.Mul(&term, &term, &term))
	calc.Mul(divisor, apd.New(n, 0), apd.New(d, 0))
	if calc.Err() != nil {
		return sumOutOfRange(column.TypeNumeric)
	}
	if dividend.Form != apd.Finite {
		*dividend = apd.Decimal{Form: apd.NaN}
	} else if dividend.Negative { // only a forged state gives that
		dividend.SetInt64(0)
	}
	return nil
}

// squareRoot returns the root of a Numeric, rounded to the same scale.
func squareRoot(s string) string {
	var d apd.Decimal
	if column.DecodeNumeric(&d, s); d.Form != apd.Finite {
		return s
	}
	// Half of one more than the floor of twice the root is the root rounded.
	x := new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(-d.Exponent)), nil)
	x.Sqrt(x.Lsh(x.Mul(x, d.Coeff.MathBigInt()), 2))
	d.Coeff.SetMathBigInt(x.Rsh(x.Add(x, big.NewInt(1)), 1))
	return column.EncodeNumeric(&d)
}

func (e *exactSpread) appendState(dst []byte, group int) []byte {
	return e.high.appendState(e.low.appendState(e.mean.appendState(dst, group), group), group)
}

func (e *exactSpread) mergeState(group uint32, r *stateReader) error {
	return cmp.Or(e.mean.mergeState(group, r), e.low.mergeState(group, r), e.high.mergeState(group, r))
}
