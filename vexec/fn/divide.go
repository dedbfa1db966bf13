package fn

import (
	"math"
	"math/bits"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/column/kernel"
	"github.com/pgch/pgch/sqlerr"
)

// rounding says what an exact division returns.
type rounding uint8

const (
	towardZero rounding = iota
	downward
	upward
	halfAway
	halfEven
	remainder // of towardZero
)

func divisionByZero() error { return sqlerr.New(sqlerr.DivisionByZero, "division by zero") }

// divide returns x / y, for a y other than zero, and whether that fits.
func (r rounding) divide(x, y column.Wide) (column.Wide, bool) {
	if r == halfAway {
		return x.RoundedQuo(y)
	}
	quo, rem := x.QuoRem(y)
	if r == remainder {
		return rem, true
	}
	sign := int64(x.Sign() * y.Sign())
	away := r == downward && sign < 0 || r == upward && sign > 0
	if r == halfEven {
		size, _ := rem.Abs()
		whole, _ := y.Abs()
		rest, _ := whole.Sub(size)
		away = size.Compare(rest)+int(quo.Lo&1) > 0
	}
	if away && rem != (column.Wide{}) {
		return quo.Add(column.WideOf(sign))
	}
	return quo, sign < 0 || quo.Hi >= 0
}

// bias is what to add to the magnitude of a dividend before truncating.
func (r rounding) bias(d int64, negative bool) int64 {
	switch {
	case r == halfAway:
		return d / 2
	case r == upward && !negative, r == downward && negative:
		return d - 1
	}
	return 0
}

// reciprocal divides by a constant above 1 with a multiplication, by Granlund
// and Montgomery's method, several times faster than the instruction.
type reciprocal struct {
	magic uint64
	shift uint
}

func reciprocalOf(d uint64) reciprocal {
	width := uint(bits.Len64(d - 1))
	magic, _ := bits.Div64(1<<width-d, 0, d)
	return reciprocal{magic + 1, width - 1}
}

func (r reciprocal) divide(n uint64) uint64 {
	hi, _ := bits.Mul64(r.magic, n)
	return (hi + (n-hi)>>1) >> (r.shift & 63)
}

// division is an exact division's kernel, and by value its description.
type division struct {
	rounding rounding
	// orZero makes the result of dividing by zero 0.
	orZero bool

	result *column.Type
	limits span
	a, b   operand
	codes  []uint32
	out    []column.Wide
}

func (k division) call(a, b, result *column.Type) *Call {
	k.result, k.limits = result, typeSpan(result)
	return newCall(result, func() Kernel { own := k; return own.run }, a, b)
}

// dividedBy divides by a positive constant.
func dividedBy(from, to *column.Type, divisor column.Wide, r rounding) *Call {
	c := exactConst(divisor)
	return division{rounding: r}.call(from, c.Type, to).with(c).monotonic(r != remainder)
}

// floorDivide divides by a positive constant, rounding down.
func floorDivide(from, to *column.Type, divisor int64) *Call {
	return dividedBy(from, to, column.WideOf(divisor), downward)
}

// rescale multiplies by 10^digits, which is from -MaxDigits to MaxDigits.
func rescale(from, to *column.Type, digits int, r rounding) *Call {
	switch {
	case digits < 0:
		return dividedBy(from, to, column.WidePow10(-digits), r)
	case digits == 0 && from.Class() == to.Class() && to.Kind != column.UInt64 && typeSpan(to).covers(typeSpan(from)):
		return relabel(from, to)
	}
	return times(from, to, column.WidePow10(digits))
}

func (k *division) run(dst *column.Vector, args []*column.Vector, rows int) error {
	a, b := args[0], args[1]
	if a.Type.Class() == column.Ints && b.Type.Class() == column.Ints && k.result.Class() == column.Ints {
		dividends := vectorSpan(a)
		if b.Shape == column.Const && b.Ints[0] > 1 && k.byConstant(dst, a, dividends, b.Ints[0]) ||
			k.byHardware(dst, a, b, dividends) {
			return nil
		}
	}
	k.out = column.Resize(k.out, rows)
	y := k.b.wides(b)
	for i, x := range k.a.wides(a) {
		var ok bool
		if y[i] == (column.Wide{}) {
			if !k.orZero {
				return divisionByZero()
			}
			k.out[i] = column.Wide{}
		} else if k.out[i], ok = k.rounding.divide(x, y[i]); !ok {
			return outOfRange(k.result)
		}
	}
	return storeWides(dst, k.result, k.out)
}

// byHardware handles the rows if they all divide as int64s do and the results fit.
func (k *division) byHardware(dst, a, b *column.Vector, dividends span) bool {
	lo, _, aFits := dividends.int64s()
	_, _, bFits := vectorSpan(b).int64s()
	if !aFits || !bFits || lo == math.MinInt64 || k.rounding != towardZero && k.rounding != remainder {
		return false
	}
	x, out := k.a.ints(a), dst.MakeInts(k.result, a.Len)
	for i, y := range k.b.ints(b) {
		switch {
		case y == 0:
			return false
		case k.rounding == remainder:
			out[i] = x[i] % y
		default:
			out[i] = x[i] / y
		}
	}
	return k.limits.covers(spanOf(kernel.MinMax64(out)))
}

// byConstant handles the rows if the bounds show that the results fit.
func (k *division) byConstant(dst, a *column.Vector, dividends span, d int64) bool {
	lo, hi, signed := dividends.int64s()
	negative := dividends.lo.Sign() < 0
	results := spanOf((1-d)*int64(flag(negative)), d-1)
	if k.rounding != remainder {
		results.lo, _ = k.rounding.divide(dividends.lo, column.WideOf(d))
		results.hi, _ = k.rounding.divide(dividends.hi, column.WideOf(d))
	}
	bias := k.rounding.bias(d, false)
	switch {
	case !k.limits.covers(results) || k.rounding == halfEven || !signed && bias != 0:
		return false
	case results.lo == results.hi:
		makeConstInt(dst, k.result, int64(results.lo.Lo), a.Len)
	case signed && (!negative || k.rounding == downward) && k.onCodes(dst, a, lo, hi, d, bias):
	case k.rounding == remainder && !negative && d <= math.MaxInt32:
		out, by := dst.MakePacked(k.result, a.Len, 0, 1, uint32(d-1)), reciprocalOf(uint64(d))
		for i, x := range k.a.ints(a) {
			out[i] = uint32(x) - uint32(by.divide(uint64(x)))*uint32(d)
		}
	default:
		k.onMagnitudes(dst.MakeInts(k.result, a.Len), k.a.ints(a), signMask(a.Type), d)
	}
	return true
}

// onCodes rounds (x+bias)/d down for rows from lo to hi, if that can be done in
// 31 bits after taking out a multiple of d.
func (k *division) onCodes(dst, a *column.Vector, lo, hi, d, bias int64) bool {
	if d > math.MaxInt32 {
		return false
	}
	if a.Shape == column.Packed && a.Step%d == 0 && k.rounding != remainder && (a.Base >= 0 || k.result.Kind != column.UInt64) {
		quo, rem := column.FloorDiv(a.Base, d)
		borrowAs(dst, a, k.result)
		dst.Base, dst.Step = quo+(rem+bias)/d, a.Step/d
		return true
	}
	quo, rem := column.FloorDiv(lo, d)
	greatest := rem + bias + (hi - lo)
	if uint64(hi-lo) > math.MaxInt32 || greatest > math.MaxInt32 {
		return false
	}
	codes, mul, add := a.Codes, uint32(a.Step), uint32(a.Base-lo+rem+bias)
	if a.Shape != column.Packed {
		k.codes = column.Resize(k.codes, a.Len)
		kernel.Narrow(k.codes, k.a.ints(a), lo)
		codes, mul, add = k.codes, 1, uint32(rem+bias)
	}
	out := dst.MakePacked(k.result, a.Len, quo, 1, uint32(greatest/d))
	kernel.Divide(out, codes, mul, add, uint32(d))
	if k.rounding == remainder {
		kernel.Affine(out, out, uint32(-d), 0)
		kernel.AddAffine(out, codes, mul, add)
		dst.Base, dst.MaxCode = 0, uint32(d-1)
	}
	return true
}

func (k *division) onMagnitudes(out, rows []int64, signed, d int64) {
	by, up, down := reciprocalOf(uint64(d)), k.rounding.bias(d, false), k.rounding.bias(d, true)
	for i, x := range rows {
		sign := x >> 63 & signed
		quo := int64(by.divide(uint64(x ^ sign - sign + up&^sign + down&sign)))
		out[i] = quo ^ sign - sign
	}
	if k.rounding == remainder {
		for i, x := range rows {
			out[i] = x - out[i]*d
		}
	}
}
