package fn

import (
	"slices"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/sqlerr"
)

// CommonType returns the type to which the branches of a CASE, the members of
// an IN list, the rows of VALUES or the sides of a UNION or join are cast. It
// holds every value of each, unless one is a float.
func CommonType(env *Env, args []Arg) (*column.Type, error) {
	typed := slices.DeleteFunc(slices.Clone(args), func(a Arg) bool { return a.Type.Kind == column.Unknown })
	common := column.TypeString
	switch {
	case len(typed) == 0:
	case all(typed, func(a Arg) bool { return isNumberOrBool(a.Type) }):
		common = commonNumber(env, typed)
	default:
		common = typed[0].Type
		for _, arg := range typed[1:] {
			next := commonOf(common, arg.Type)
			if next == nil {
				return nil, sqlerr.New(sqlerr.DatatypeMismatch, "types %s and %s cannot be matched", shownName(common), shownName(arg.Type))
			}
			common = next
		}
	}
	// A quoted literal must not be cut or rounded to its neighbour's declared size.
	if slices.ContainsFunc(args, func(a Arg) bool { return a.Type.Kind == column.Unknown && (a.Const == nil || a.known()) }) {
		common = roomFor(env, common, args)
	}
	return common.WithNullable(slices.ContainsFunc(args, Arg.nullable)), nil
}

// roomFor returns t if it holds each quoted literal among args exactly, and otherwise t without its limits.
func roomFor(env *Env, t *column.Type, args []Arg) *column.Type {
	if t.Kind == column.Enum && slices.ContainsFunc(args, func(a Arg) bool { return isStrangeLabel(a, t) }) {
		return column.TypeString
	}
	roomy := unlimited(t)
	if t.Kind == column.Name || t.Kind == column.QChar {
		return t
	}
	if t.Class() == column.Strings || t.Kind == column.Time || roomy.Same(t) {
		return roomy
	}
	options := env.textOptions()
	for _, arg := range args {
		if arg.Type.Kind != column.Unknown || arg.Const != nil && !arg.known() {
			continue
		}
		if arg.Const == nil {
			return roomy
		}
		tight, err := column.ParseConst(t, arg.Const.Str(0), options)
		if err != nil {
			return roomy
		}
		loose, err := column.ParseConst(roomy, arg.Const.Str(0), options)
		if err != nil {
			return roomy
		}
		if point, ok := pointOf(loose, t); !ok || !point.exact || point.floor != exactAt(tight, 0) {
			return roomy
		}
	}
	return t
}

// isStrangeLabel reports whether arg is a quoted literal that is none of an enum's labels.
func isStrangeLabel(arg Arg, enum *column.Type) bool {
	return arg.Type.Kind == column.Unknown && arg.known() &&
		!slices.ContainsFunc(enum.Labels, func(l column.EnumLabel) bool { return l.Name == arg.Const.Str(0) })
}

// unlimited returns the type as which to read a quoted literal beside a value of type t.
func unlimited(t *column.Type) *column.Type {
	switch t = t.WithNullable(false); {
	case t.Kind == column.Char, t.Kind == column.VarChar:
		return &column.Type{Kind: t.Kind}
	case t.IsText(), t.Kind == column.Unknown:
		return column.TypeString
	case t.Kind == column.Date:
		return column.TypeDate
	case t.Kind == column.Time:
		return column.TypeTime
	case t.Kind == column.Inet:
		return column.TypeInet
	case t.Kind == column.Array && t.Flavor == 0:
		return &column.Type{Kind: column.Array, Elem: unlimited(t.Elem).WithNullable(true), Declared: t.Declared}
	case hasClock(t):
		return &column.Type{Kind: t.Kind, Scale: max(t.Scale, 6), Zone: t.Zone}
	}
	return settleOperand(column.TypeUnknown, t)
}

// commonOf returns nil if the types, which are not both numbers, have nothing in common.
func commonOf(a, b *column.Type) *column.Type {
	textual := func(t *column.Type) bool { return t.IsText() || t.Kind == column.Enum }
	switch {
	case a.Same(b) && (!a.IsContainer() || a.Flavor != 0):
		return a
	case a.Kind == b.Kind && (a.Kind == column.Char || a.Kind == column.VarChar):
		return unlimited(a)
	case textual(a) && textual(b):
		return column.TypeString
	case a.Kind == column.Interval && b.Kind == column.Interval:
		return column.TypeInterval
	case !isTemporal(a) || !isTemporal(b):
		return commonOther(a, b)
	case a.Kind == column.Date && b.Kind == column.Date:
		return column.TypeDate
	}
	if b.Kind == column.Instant && a.Kind != column.Instant || a.Kind == column.Date {
		a, b = b, a
	}
	return &column.Type{Kind: a.Kind, Scale: max(a.Scale, b.Scale), Zone: a.Zone, Rounds: a.Rounds || b.Rounds, Narrow: a.Narrow && b.Narrow && b.Kind == column.Instant}
}

func commonNumber(env *Env, args []Arg) *column.Type {
	switch {
	case all(args, func(a Arg) bool { return a.Type.Same(args[0].Type) }) && !hasKind(args, column.Numeric):
		return args[0].Type
	case hasKind(args, column.Float64), hasKind(args, column.Float32) && env.ClickHouse:
		return column.TypeFloat64
	case hasKind(args, column.Float32):
		return column.TypeFloat32
	case hasKind(args, column.Decimal) || hasKind(args, column.Numeric):
		return commonDecimal(args)
	}
	return commonInteger(env, args)
}

// commonInteger lets a literal give way where ClickHouse's types are involved.
// PostgreSQL's never narrow it: coalesce(smallint, 0) is an integer.
func commonInteger(env *Env, args []Arg) *column.Type {
	givesWay := slices.ContainsFunc(args, func(a Arg) bool { return typedByClickHouse(env, a.Type) })
	var all span
	for _, arg := range args {
		s := typeSpan(arg.Type)
		if givesWay && arg.Literal && arg.known() {
			s = span{exactAt(arg.Const, 0), exactAt(arg.Const, 0)}
		}
		all = all.including(s.lo).including(s.hi)
	}
	return smallestInteger(all)
}

// commonDecimal prefers a Decimal, which is many times faster than a Numeric,
// although all its values then show the same number of digits.
func commonDecimal(args []Arg) *column.Type {
	var all digits
	constants, mixedScales := true, false
	for i, arg := range args {
		size, ok := digitsOf(arg)
		if !ok {
			return column.TypeNumeric
		}
		constants, mixedScales = constants && arg.Const != nil, mixedScales || i > 0 && size.scale != all.scale
		all = all.union(size)
	}
	if !all.fits() || constants && mixedScales {
		return column.TypeNumeric
	}
	return all.decimalType()
}

// Canonical returns a call that gives equal values of type t the same
// representation, ordered as they are, or nil if they have it already.
func Canonical(t *column.Type) *Call {
	var call *Call
	switch t.Kind {
	case column.Numeric:
		call = map1(t, t, func(s string) (string, error) { return column.NumericKey(s), nil })
	case column.Interval:
		call = map1(t, t, justifyInterval)
	case column.JSONB:
		call = map1(t, t, func(s string) (string, error) { return jsonb(s).SortKey(), nil })
	case column.Array, column.Record, column.Map:
		call = canonicalMembers(t)
	}
	if call == nil {
		return nil
	}
	call.Name, call.Result = "canonical", t
	return call
}
