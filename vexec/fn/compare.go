package fn

import (
	"math"
	"strings"

	"github.com/cockroachdb/apd/v3"

	"github.com/pgch/pgch/column"
)

func init() {
	for _, c := range []struct {
		symbol   string
		aliases  []string
		relation Relation
		meaning  string
	}{
		{"=", []string{"equals", "=="}, Equal, "equal to"},
		{"<>", []string{"notEquals", "!="}, Less | Greater, "different from"},
		{"<", []string{"less"}, Less, "less than"},
		{"<=", []string{"lessOrEquals"}, Less | Equal, "at most"},
		{">", []string{"greater"}, Greater, "greater than"},
		{">=", []string{"greaterOrEquals"}, Greater | Equal, "at least"},
	} {
		registerFamily(comparisonCategory, Function{Name: c.symbol, Aliases: c.aliases, Signature: "a " + c.symbol + " b, for two numbers, two strings or two times",
			Description: "Whether a is " + c.meaning + " b. NaN equals itself and exceeds every other number.",
			Example:     "1 " + c.symbol + " 1.5", Answer: []string{"f", "t"}[c.relation&Less],
			Bind: func(env *Env, args []Arg) (*Call, error) {
				if len(args) != 2 {
					return nil, nil
				}
				found, err := bindComparison(env, args[0], args[1])
				if found == nil {
					return nil, err
				}
				return found.call(c.relation), nil
			}})
	}
}

// comparison is a way to compare two arguments, for any relation.
type comparison struct {
	left, right *column.Type
	relate      func(Relation) Kernel
}

func (c *comparison) call(r Relation) *Call {
	call := newCall(column.TypeBool, func() Kernel { return c.relate(r) }, c.left, c.right)
	// Members that are equal but written differently upset the order of the bytes, and so a block's bounds.
	if call.Relation = r; c.left.Kind == column.Numeric || c.left.Class() != column.Strings || Canonical(c.left) == nil {
		call.Relate = c.relate
	}
	return call
}

// swapped returns the comparison with its arguments exchanged.
func (c *comparison) swapped() *comparison {
	if c == nil {
		return nil
	}
	return &comparison{c.right, c.left, func(r Relation) Kernel { return exchanging(c.relate(r.Swapped())) }}
}

// bindComparison returns nil if a and b cannot be compared. Where it can, it
// leaves a column as it is stored and brings the constant to it.
func bindComparison(env *Env, a, b Arg) (*comparison, error) {
	// The argument that is more like a constant goes on the right.
	rank := func(arg Arg) uint32 { return 2*flag(arg.Type.Kind == column.Unknown) + flag(arg.Const != nil) }
	if rank(a) > rank(b) {
		found, err := bindComparison(env, b, a)
		return found.swapped(), err
	}
	x, y := a.Type.WithNullable(false), b.Type.WithNullable(false)
	if x.Kind == column.Unknown {
		x = unlimited(y)
	}
	quoted := y.Kind == column.Unknown || y.Kind == column.String && b.known() && (isTemporal(x) || x.Kind == column.UUID || x.Kind == column.Enum || x.Kind == column.IPv4 || x.Kind == column.IPv6)
	if quoted {
		y = unlimited(x)
	}
	if isTemporal(x) && isTemporal(y) && x.Kind != y.Kind {
		if common := commonOf(x, y); x.Kind != common.Kind {
			x = &column.Type{Kind: common.Kind, Zone: common.Zone, Scale: x.Scale}
		} else {
			y = &column.Type{Kind: common.Kind, Zone: common.Zone, Scale: y.Scale}
		}
	}
	ordinal := func(t *column.Type) bool { return isExact(t) || isTemporal(t) || t.Kind == column.Enum }
	switch {
	case ordinal(x) && (isNumberOrBool(y) || x.Kind == y.Kind && (x.Kind != column.Enum || x.Same(y))),
		isNumberOrBool(x) && (ordinal(y) || y.IsNumber()):
		if ordinal(x) && b.known() {
			constant, err := castConstant(env, b.Const, y)
			if err != nil {
				return nil, err
			}
			if p, ok := pointOf(constant, x); ok {
				return &comparison{x, y, p.relate}, nil
			}
		}
		return compareNumbers(x, y), nil
	case x.Kind == column.State || !Ordered(x):
		return nil, nil
	case x.Kind == column.OID && y.IsInteger(), x.IsInteger() && y.Kind == column.OID:
		return comparisonOf(x, y), nil
	case x.Kind == column.Char && y.Kind == column.Char, x.Same(y):
		return comparisonOf(x, y), nil
	case x.Kind == column.Char && y.Kind == column.VarChar:
		return comparisonOf(x, unlimited(x)), nil
	case x.Kind == column.VarChar && y.Kind == column.Char:
		return comparisonOf(unlimited(y), y), nil
	}
	if common := commonOf(x, y); common != nil {
		return comparisonOf(common, common), nil
	}
	return nil, nil
}

func castConstant(env *Env, v *column.Vector, to *column.Type) (*column.Vector, error) {
	call, err := Cast(env, v.Type, to, Explicit)
	if err != nil {
		return nil, err
	}
	out := new(column.Vector)
	err = call.NewKernel()(out, []*column.Vector{v}, 1)
	return out, err
}

// compareNumbers brings two numbers, or two times of one kind, to the same scale.
func compareNumbers(x, y *column.Type) *comparison {
	switch {
	case x.IsFloat() && y.IsFloat():
		return comparisonOf(x, y)
	case x.IsFloat() || y.IsFloat():
		return comparisonOf(column.TypeFloat64, column.TypeFloat64)
	case x.Kind == column.Numeric || y.Kind == column.Numeric:
	case x.Scale == y.Scale:
		return comparisonOf(x, y)
	case hasClock(x) && hasClock(y):
		return comparisonOf(commonOf(x, y), commonOf(x, y))
	default:
		p, q := typeDigits(x), typeDigits(y)
		if all := p.union(q); all.fits() {
			return comparisonOf(atScale(x, p, all.scale), atScale(y, q, all.scale))
		}
	}
	return comparisonOf(column.TypeNumeric, column.TypeNumeric)
}

// point is where a constant lies among the integers that hold an exact type.
type point struct {
	floor column.Wide
	exact bool
}

// pointOf places a constant among the values of type t. It gives up on what
// lies beyond 128 bits, and on floats too large to stand for one number.
func pointOf(v *column.Vector, t *column.Type) (point, bool) {
	d := new(decimal)
	switch from := v.Type; {
	case from.IsFloat():
		if !(math.Abs(v.Float(0)) < maxExactInteger) {
			return point{}, false
		}
		d = decimalOfFloat(v.Float(0), -1, 64)
	case from.Kind == column.Numeric:
		column.DecodeNumeric(d, v.Str(0))
	case isTemporal(from) && from.IsInfinite(v.Int(0)) && t.Infinity() != 0:
		return point{column.WideOf(t.Infinity() ^ v.Int(0)>>63), true}, true
	case from.Scale == t.Scale:
		return point{exactAt(v, 0), true}, true
	default:
		column.DecodeNumeric(d, column.NumericOfWide(exactAt(v, 0), from.Scale))
	}
	if d.Form != apd.Finite {
		return point{}, false
	}
	floor := new(decimal).Set(d)
	roundNumeric(floor, t.Scale, downward)
	x, ok := column.WideOfNumeric(column.EncodeNumeric(floor), t.Scale, true)
	return point{x, floor.Cmp(d) == 0}, ok
}

// toFloor returns the relation to a point's floor that r to the point amounts to.
func (p point) toFloor(r Relation) Relation {
	if p.exact {
		return r
	}
	return r&^Equal | r&Less<<1
}

func (p point) relate(r Relation) Kernel {
	k := &comparer{}
	return func(dst *column.Vector, args []*column.Vector, _ int) error {
		k.exactToConstant(dst, args[0], p.toFloor(r), p.floor)
		return nil
	}
}

// comparisonOf compares two exact types of one scale, or two types of one class.
func comparisonOf(x, y *column.Type) *comparison {
	canonical := Canonical(x)
	return &comparison{x, y, func(r Relation) Kernel {
		k := &comparer{relation: r}
		if canonical == nil {
			return k.run
		}
		canonize, canonized, numerics := canonical.NewKernel(), []*column.Vector{{}, {}}, &numericComparer{relation: r}
		return func(dst *column.Vector, args []*column.Vector, rows int) error {
			if x.Kind == column.Numeric && numerics.run(dst, args[0], args[1]) {
				return nil
			}
			for i := range canonized {
				if err := canonize(canonized[i], args[i:i+1], rows); err != nil {
					return err
				}
			}
			return k.run(dst, canonized, rows)
		}
	}}
}

// test returns whether the relation holds, given how the operands compare.
func (r Relation) test(greater, notLess bool) uint32 {
	return uint32(r) >> ((flag(greater) + flag(notLess)) & 3) & 1
}

func (r Relation) testOrder(order int) uint32 { return r.test(order > 0, order >= 0) }

// testStrings spares a test for equality the work of ordering.
func (r Relation) testStrings(x, y string) uint32 {
	if r == r.Swapped() {
		return r.test(false, x == y)
	}
	return r.testOrder(strings.Compare(x, y))
}
