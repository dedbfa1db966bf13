package fn

import (
	"github.com/cockroachdb/apd/v3"

	"github.com/pgch/pgch/column"
)

// digits is the size of an exact number, before and after its point.
type digits struct{ whole, scale int }

func (d digits) union(e digits) digits { return digits{max(d.whole, e.whole), max(d.scale, e.scale)} }
func (d digits) fits() bool            { return d.whole+d.scale <= column.MaxDigits }

// decimalType returns the Decimal with these digits, or as many whole ones as fit.
func (d digits) decimalType() *column.Type {
	return column.DecimalType(min(max(d.whole+d.scale, 1), column.MaxDigits), d.scale)
}

// isExact reports whether t is a boolean, an integer or a Decimal.
func isExact(t *column.Type) bool {
	return t.Kind == column.Bool || t.IsInteger() || t.Kind == column.Decimal
}

func typeDigits(t *column.Type) digits {
	if t.Kind == column.Decimal {
		return digits{t.Precision - t.Scale, t.Scale}
	}
	return digits{whole: len(typeSpan(t).hi.String())}
}

// digitsOf sizes an exact number, and a constant Numeric too: treating that as a
// Decimal keeps price * 1.1 in machine integers.
func digitsOf(arg Arg) (digits, bool) {
	switch t := arg.Type; {
	case arg.known() && t.Kind == column.Numeric:
		var d decimal
		column.DecodeNumeric(&d, arg.Const.Str(0))
		size := digits{max(int(d.NumDigits())+int(d.Exponent), 0), -int(d.Exponent)}
		return size, d.Form == apd.Finite && size.fits()
	case arg.known() && t.IsInteger():
		size, _ := exactAt(arg.Const, 0).Abs()
		return digits{whole: len(size.String())}, true
	case isExact(t):
		return typeDigits(t), true
	}
	return digits{}, false
}

// atScale returns the type as which an operand of that size has the given scale.
func atScale(t *column.Type, size digits, scale int) *column.Type {
	if isExact(t) && t.Scale == scale {
		return t
	}
	return digits{size.whole, scale}.decimalType()
}

// decimal binds operands counted as types x and y. It returns nil if the work
// needs a Numeric's unlimited digits.
func (f arithmetic) decimal(a, b Arg, x, y *column.Type, clickHouse bool) *Call {
	p, pFits := digitsOf(a)
	q, qFits := digitsOf(b)
	if !pFits || !qFits {
		return nil
	}
	result := p.union(q)
	xScale, yScale := result.scale, result.scale
	switch f.op {
	case opAdd, opSubtract:
		result.whole++
	case opMultiply:
		result, xScale, yScale = digits{p.whole + q.whole, p.scale + q.scale}, p.scale, q.scale
	case opQuotient:
		result = digits{whole: p.whole + q.scale}
	case opDivide:
		if result = (digits{p.whole + q.scale, p.scale}); x.IsInteger() {
			result.scale = q.scale
		}
		xScale, yScale = result.scale+q.scale, q.scale
	}
	// Cutting a Decimal's whole digits to fit is safe only while plenty are left.
	const plenty = 30
	cramped := !result.fits() && column.MaxDigits-result.scale < plenty && !clickHouse
	if cramped || max(result.scale, xScale) > column.MaxDigits || !clickHouse && a.known() && b.known() {
		return nil
	}
	t := result.decimalType()
	if clickHouse {
		t = column.DecimalType(clickHousePrecision(max(result.scale, decimalPrecision(x, p), decimalPrecision(y, q))), result.scale)
	}
	return f.exact(atScale(x, p, xScale), atScale(y, q, yScale), t)
}

// decimalPrecision is what an operand contributes to the width of ClickHouse's result.
func decimalPrecision(t *column.Type, size digits) int {
	if t.IsInteger() && t.Kind != column.Int128 {
		return 0
	}
	return size.whole + size.scale
}

// clickHousePrecision rounds up to Decimal64 or Decimal128. ClickHouse would
// keep a Decimal32, but here that is no faster and overflows sooner.
func clickHousePrecision(precision int) int {
	if precision <= column.MaxNarrowDigits {
		return column.MaxNarrowDigits
	}
	return column.MaxDigits
}

// decimalQuotient is PostgreSQL's division, whose scale depends on the values.
// It stays in 128 bits for the rows that allow it.
func decimalQuotient(a, b Arg, x, y *column.Type) *Call {
	p, pFits := digitsOf(a)
	q, qFits := digitsOf(b)
	if !pFits || !qFits {
		return numericArithmetic(opDivide)
	}
	general := numericArithmetic(opDivide).after(exactToNumeric(atScale(x, p, p.scale)), exactToNumeric(atScale(y, q, q.scale)))
	return general.tryingFirst(func() Kernel {
		var left, right operand
		return func(dst *column.Vector, args []*column.Vector, rows int) error {
			out := dst.MakeScaled(column.TypeNumeric, rows)
			if hasSmallUnits(args[0]) && hasSmallUnits(args[1]) {
				return divideSmall(out, left.ints(args[0]), right.ints(args[1]), p.scale, q.scale)
			}
			divisors := right.wides(args[1])
			var divisor outline
			for i, units := range left.wides(args[0]) {
				y := fixedPoint{divisors[i], q.scale}
				if y.Units == (column.Wide{}) {
					return divisionByZero()
				}
				if i == 0 || args[1].Shape != column.Const {
					divisor = y.outline()
				}
				z, fits := fixedPoint{units, p.scale}.over(y, divisor)
				if out[i] = column.Scaled(z); !fits {
					return errUnfit
				}
			}
			return nil
		}
	})
}
