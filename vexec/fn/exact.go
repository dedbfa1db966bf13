package fn

import (
	"math"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/column/kernel"
	"github.com/pgch/pgch/sqlerr"
)

// An exact value is one held as an integer of 64 or 128 bits: an integer, a
// Decimal, a date or an instant. The kernels for them take operands of any such
// type and leave scales to whoever binds them.

// span is a range of integers, ends included.
type span struct{ lo, hi column.Wide }

func spanOf(lo, hi int64) span { return span{column.WideOf(lo), column.WideOf(hi)} }

func (s span) holds(x column.Wide) bool { return s.lo.Compare(x) <= 0 && x.Compare(s.hi) <= 0 }
func (s span) covers(t span) bool       { return s.holds(t.lo) && s.holds(t.hi) }

func (s span) including(x column.Wide) span {
	if x.Compare(s.lo) < 0 {
		s.lo = x
	} else if x.Compare(s.hi) > 0 {
		s.hi = x
	}
	return s
}

// int64s returns the ends, if both fit.
func (s span) int64s() (lo, hi int64, ok bool) {
	lo, loFits := s.lo.Int64()
	hi, hiFits := s.hi.Int64()
	return lo, hi, loFits && hiFits
}

// packable returns the ends, if codes of 31 bits can tell apart all that lies between them.
func (s span) packable() (lo, hi int64, ok bool) {
	lo, hi, ok = s.int64s()
	return lo, hi, ok && uint64(hi-lo) <= math.MaxInt32
}

// typeSpan returns the finite values that an exact type can hold.
func typeSpan(t *column.Type) span {
	switch {
	case t.Kind == column.UInt64:
		return span{hi: column.WideOfUint(math.MaxUint64)}
	case t.Kind == column.Int128:
		return span{column.Wide{Hi: math.MinInt64}, column.Wide{Hi: math.MaxInt64, Lo: math.MaxUint64}}
	case t.Kind == column.Decimal:
		hi, _ := column.WidePow10(t.Precision).Sub(column.WideOf(1))
		lo, _ := hi.Neg()
		return span{lo, hi}
	case t.Kind == column.Date && !t.Narrow:
		return spanOf(column.MinDate, column.MaxDate)
	case hasClock(t) && !t.Narrow && t.Scale <= 6:
		unit := column.Pow10[t.Scale]
		return spanOf(column.MinDate*column.SecondsPerDay*unit, (math.MaxInt64-1)/column.Pow10[6-t.Scale])
	}
	return spanOf(t.IntRange())
}

// vectorSpan bounds the rows of a vector of class Ints.
func vectorSpan(v *column.Vector) span {
	switch lo, hi := v.IntBounds(); {
	case lo >= 0 || v.Type.Kind != column.UInt64:
		return spanOf(lo, hi)
	case hi < 0:
		return span{column.WideOfUint(uint64(lo)), column.WideOfUint(uint64(hi))}
	}
	return typeSpan(v.Type)
}

// exactAt returns a row of an exact vector.
func exactAt(v *column.Vector, row int) column.Wide {
	switch {
	case v.Type.Class() == column.Wides:
		return v.Wide(row)
	case v.Type.Kind == column.UInt64:
		return column.WideOfUint(uint64(v.Int(row)))
	}
	return column.WideOf(v.Int(row))
}

// exactConst returns x as a constant of the cheaper class.
func exactConst(x column.Wide) *column.Vector {
	if narrow, ok := x.Int64(); ok {
		return column.ConstInt(column.TypeInt64, narrow)
	}
	return column.ConstWide(column.TypeInt128, x)
}

// operand is scratch memory for reading an exact vector.
type operand struct{ flat, widened column.Vector }

func (o *operand) ints(v *column.Vector) []int64 { return values[int64](v, &o.flat) }

func (o *operand) wides(v *column.Vector) []column.Wide {
	if v.Type.Class() == column.Wides {
		return values[column.Wide](v, &o.widened)
	}
	out := o.widened.MakeWides(column.TypeInt128, v.Len)
	widen(out, o.ints(v), v.Type)
	return out
}

// signMask is -1 if the top bit of a type's int64 is a sign, and otherwise 0.
func signMask(t *column.Type) int64 { return int64(flag(t.Kind == column.UInt64)) - 1 }

func widen(dst []column.Wide, src []int64, t *column.Type) {
	signed := signMask(t)
	for i, x := range src {
		dst[i] = column.Wide{Lo: uint64(x), Hi: x >> 63 & signed}
	}
}

// storeWides makes dst the rows as an exact type of either class, if they fit it.
func storeWides(dst *column.Vector, t *column.Type, rows []column.Wide) error {
	limits := typeSpan(t)
	for _, x := range rows {
		if !limits.holds(x) {
			return outOfRange(t)
		}
	}
	if t.Class() == column.Wides {
		copy(dst.MakeWides(t, len(rows)), rows)
		return nil
	}
	out := dst.MakeInts(t, len(rows))
	for i, x := range rows {
		out[i] = int64(x.Lo)
	}
	return nil
}

// toExact returns a call that computes each row of an exact type in 128 bits.
// f reports whether its result fits those.
func toExact[A value](from, to *column.Type, f func(A) (column.Wide, bool)) *Call {
	return newCall(to, func() Kernel {
		var scratch column.Vector
		var out []column.Wide
		return func(dst *column.Vector, args []*column.Vector, rows int) error {
			out = column.Resize(out, rows)
			for i, x := range values[A](args[0], &scratch) {
				var ok bool
				if out[i], ok = f(x); !ok {
					return outOfRange(to)
				}
			}
			return storeWides(dst, to, out)
		}
	}, from)
}

// fromExact is map1 for an exact argument of either class.
func fromExact[R value](from, to *column.Type, f func(column.Wide) R) *Call {
	return newCall(to, func() Kernel {
		var in operand
		return func(dst *column.Vector, args []*column.Vector, rows int) error {
			out := makeValues[R](dst, to, rows)
			for i, x := range in.wides(args[0]) {
				out[i] = f(x)
			}
			return nil
		}
	}, from)
}

func outOfRange(t *column.Type) error {
	t = t.WithNullable(false)
	switch {
	case t.Kind == column.Decimal:
		return sqlerr.New(sqlerr.NumericValueOutOfRange, "numeric field overflow").
			WithDetail("%s holds absolute values below 10^%d.", t, t.Precision-t.Scale)
	case t.Kind == column.Interval || isTemporal(t) && !t.Narrow:
		return sqlerr.New(sqlerr.DatetimeFieldOverflow, "%s out of range", t.PGName())
	case t.Narrow || t.IsUnsigned() || t.Kind == column.Int8 || t.Kind == column.Int128:
		return sqlerr.New(sqlerr.NumericValueOutOfRange, "%s out of range", t)
	}
	return sqlerr.New(sqlerr.NumericValueOutOfRange, "%s out of range", t.PGName())
}

// operator is an arithmetic operation.
type operator uint8

const (
	opAdd operator = iota
	opSubtract
	opMultiply
	opDivide
	opModulo
	opQuotient // division that drops the fraction
)

// apply computes a sum, difference or product, and reports whether it fits.
func (op operator) apply(x, y column.Wide) (column.Wide, bool) {
	switch op {
	case opAdd:
		return x.Add(y)
	case opSubtract:
		return x.Sub(y)
	}
	return x.Mul(y)
}

// span bounds the results of apply, whose extremes lie at the corners.
func (op operator) span(a, b span) (span, bool) {
	first, ok := op.apply(a.lo, b.lo)
	s := span{first, first}
	for _, corner := range [...][2]column.Wide{{a.lo, b.hi}, {a.hi, b.lo}, {a.hi, b.hi}} {
		x, fits := op.apply(corner[0], corner[1])
		s, ok = s.including(x), ok && fits
	}
	return s, ok
}

// exactCall adds, subtracts or multiplies, and fails if the result does not fit its type.
func exactCall(op operator, a, b, result *column.Type) *Call {
	limits := typeSpan(result)
	return newCall(result, func() Kernel {
		return (&exactKernel{op: op, result: result, limits: limits}).run
	}, a, b)
}

// times multiplies by a constant.
func times(from, to *column.Type, factor column.Wide) *Call {
	c := exactConst(factor)
	return exactCall(opMultiply, from, c.Type, to).with(c).monotonic(factor.Sign() >= 0)
}

// affine computes x*mul + add.
func affine(from, to *column.Type, mul, add int64) *Call {
	if add == 0 {
		return times(from, to, column.WideOf(mul))
	}
	if mul != 1 {
		return times(from, column.TypeInt64, column.WideOf(mul)).then(affine(column.TypeInt64, to, 1, add))
	}
	return exactCall(opAdd, from, column.TypeInt64, to).with(column.ConstInt(column.TypeInt64, add)).monotonic(true)
}

type exactKernel struct {
	op     operator
	result *column.Type
	limits span
	a, b   operand
	narrow column.Vector
	out    []column.Wide
}

func (k *exactKernel) run(dst *column.Vector, args []*column.Vector, rows int) error {
	a, b := args[0], args[1]
	if a.Shape == column.Const && k.op != opSubtract {
		a, b = b, a
	}
	if a.Type.Class() == column.Ints && b.Type.Class() == column.Ints {
		if s, ok := k.op.span(vectorSpan(a), vectorSpan(b)); ok && k.limits.covers(s) {
			if k.result.Class() == column.Ints {
				k.unchecked(dst, k.result, a, b, s)
				return nil
			}
			if _, _, ok := s.int64s(); ok {
				k.unchecked(&k.narrow, column.TypeInt64, a, b, s)
				widen(dst.MakeWides(k.result, rows), k.a.ints(&k.narrow), column.TypeInt64)
				return nil
			}
		}
	}
	k.out = column.Resize(k.out, rows)
	y := k.b.wides(b)
	for i, x := range k.a.wides(a) {
		var ok bool
		if k.out[i], ok = k.op.apply(x, y[i]); !ok {
			return outOfRange(k.result)
		}
	}
	return storeWides(dst, k.result, k.out)
}

// unchecked computes results that are known to lie in s. Wrapping arithmetic is
// then exact in any width that can tell the members of s apart.
func (k *exactKernel) unchecked(dst *column.Vector, t *column.Type, a, b *column.Vector, s span) {
	if b.Shape == column.Const && k.rebase(dst, t, a, exactAt(b, 0), s) {
		return
	}
	if lo, hi, ok := s.packable(); ok && a.Shape != column.Flat && b.Shape != column.Flat {
		k.op.onCodes(dst.MakePacked(t, a.Len, lo, 1, uint32(hi-lo)), a, b, uint32(-lo))
		return
	}
	out, x := dst.MakeInts(t, a.Len), k.a.ints(a)
	if b.Shape == column.Const {
		mul, add := int64(1), b.Ints[0]
		if k.op == opMultiply {
			mul, add = add, 0
		} else if k.op == opSubtract {
			add = -add
		}
		for i, x := range x[:len(out)] {
			out[i] = x*mul + add
		}
		return
	}
	combine(k.op, out, x, k.b.ints(b))
}

func combine(op operator, out, x, y []int64) {
	x, y = x[:len(out)], y[:len(out)]
	switch op {
	case opAdd:
		for i := range out {
			out[i] = x[i] + y[i]
		}
	case opSubtract:
		for i := range out {
			out[i] = x[i] - y[i]
		}
	case opMultiply:
		for i := range out {
			out[i] = x[i] * y[i]
		}
	}
}

// rebase applies a constant without touching the rows, if it can.
func (k *exactKernel) rebase(dst *column.Vector, t *column.Type, a *column.Vector, c column.Wide, s span) bool {
	if a.Shape != column.Packed {
		identity := c == column.WideOf(int64(flag(k.op == opMultiply)))
		if identity {
			borrowAs(dst, a, t)
		}
		return identity
	}
	base, ok := k.op.apply(column.WideOf(a.Base), c)
	step := column.WideOf(a.Step)
	if k.op == opMultiply {
		step, _ = step.Mul(c) // 63 bits by 64
	}
	newBase, _, endsFit := span{base, s.hi}.int64s()
	newStep, stepFits := step.Int64()
	if !ok || !endsFit || !stepFits || newStep <= 0 || newBase < 0 && t.Kind == column.UInt64 {
		return false
	}
	borrowAs(dst, a, t)
	dst.Base, dst.Step = newBase, newStep
	return true
}

// onCodes sets out to the low 32 bits of the result plus offset.
func (op operator) onCodes(out []uint32, a, b *column.Vector, offset uint32) {
	linear := func(v *column.Vector) (codes []uint32, mul, add uint32) {
		if v.Shape == column.Const {
			return out, 0, uint32(v.Ints[0])
		}
		return v.Codes, uint32(v.Step), uint32(v.Base)
	}
	codes, mul, add := linear(a)
	kernel.Affine(out, codes, mul, add)
	switch codes, mul, add = linear(b); op {
	case opAdd:
		kernel.AddAffine(out, codes, mul, add+offset)
	case opSubtract:
		kernel.AddAffine(out, codes, -mul, offset-add)
	default:
		kernel.MulAffine(out, codes, mul, add, offset)
	}
}
