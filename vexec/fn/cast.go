package fn

import (
	"slices"
	"strings"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/sqlerr"
)

// CastMode says how a cast was asked for. Each mode allows more than the one before.
type CastMode uint8

const (
	// Implicit casts bring operands to a common type.
	Implicit CastMode = iota
	// Assignment casts fit a value to the column that stores it.
	Assignment
	// Explicit casts are written in the statement. They alone cut a string that is too long.
	Explicit
)

// CastName is the Name of every call that Cast returns.
const CastName = "cast"

// Cast returns the call that converts one type to another. NULL stays NULL,
// whether or not to is nullable.
func Cast(env *Env, from, to *column.Type, mode CastMode) (*Call, error) {
	least, ok := leastMode(from, to)
	// ClickHouse's INSERT converts whatever its CAST does.
	if !ok || least > mode && !(env.ClickHouse && mode == Assignment) {
		if mode == Explicit {
			return nil, sqlerr.New(sqlerr.CannotCoerce, "cannot cast type %s to %s", shownName(from), shownName(to))
		}
		err := sqlerr.New(sqlerr.DatatypeMismatch, "a value of type %s cannot be used as %s", shownName(from), shownName(to))
		if ok {
			err = err.WithHint("You will need to rewrite or cast the expression.")
		}
		return nil, err
	}
	conversion := caster{env, mode}.cast(from.WithNullable(false), to.WithNullable(false))
	if mode == Explicit && (to.Declared || to.Kind == column.Map) && mayHoldNull(from) {
		conversion = conversion.then(refusingNullMembers(to.WithNullable(false)))
	}
	call := *conversion
	call.Name, call.Args, call.Result = CastName, []*column.Type{from}, to.WithNullable(from.Nullable || to.Nullable)
	call.Meaning, call.Mode, call.Given = env.Meaning(), mode, nil
	if from.IsText() && namesObjects(to) || to.IsText() && namesObjects(from) && from.Flavor != column.TypeRegType.Flavor {
		call.Stability = Stable
	}
	return &call, nil
}

// leastMode returns the first mode that allows a cast, if any does.
func leastMode(from, to *column.Type) (CastMode, bool) {
	implicitIf := func(holds bool) (CastMode, bool) { return CastMode(flag(!holds)), true }
	assignmentIf := func(holds bool) (CastMode, bool) { return Explicit - CastMode(flag(holds)), true }
	if from.Kind == column.Unknown || from.Same(to) {
		return Implicit, true
	}
	if other := otherConversion(from, to); other != nil {
		return other.least, true
	}
	switch {
	case to.IsText():
		return implicitIf((from.IsText() || from.Kind == column.Enum) && to.Length == 0)
	case from.IsText():
		if to.Kind == column.State {
			break
		}
		return assignmentIf(to.Kind == column.Enum || to.Narrow)
	case isNumberOrBool(from) && isNumberOrBool(to):
		return implicitIf(widens(from, to))
	case isTemporal(from) && isTemporal(to):
		if from.Kind == to.Kind && from.Narrow == to.Narrow && from.Scale == to.Scale {
			return Implicit, true
		}
		return implicitIf(from.Kind == column.Date && to.Kind != column.Date || to.Kind == column.Instant && !to.Narrow && to.Scale >= from.Scale ||
			from.Kind == to.Kind && !to.Narrow && to.Scale >= from.Scale)
	case from.IsNumber() && (hasClock(to) || from.IsInteger() && to.Kind == column.Date):
		return assignmentIf(to.Narrow || to.Kind == column.Instant && !to.Rounds)
	case to.IsNumber() && (isTemporal(from) || from.Kind == column.Enum):
		return assignmentIf(from.Narrow || from.Kind == column.Enum)
	case to.Kind == column.Enum && (from.IsInteger() || from.Kind == column.Enum):
		return Assignment, true
	case from.Kind == column.Interval && to.Kind == column.Interval:
		return Implicit, true
	case from.Kind == column.State && to.Kind == column.Bytea:
		return Explicit, true
	}
	return 0, false
}

func isNumberOrBool(t *column.Type) bool { return t.IsNumber() || t.Kind == column.Bool }

// widens reports whether one number converts to another unasked.
func widens(from, to *column.Type) bool {
	switch {
	case to.IsFloat():
		return from.Kind != column.Float64
	case to.Kind == column.Numeric:
		return !from.IsFloat()
	case !isExact(from) || from.Scale > to.Scale:
		return false
	case to.Kind == column.Decimal:
		return to.Precision == column.MaxDigits || typeDigits(from).whole <= typeDigits(to).whole
	}
	return from.Kind != column.Decimal && typeSpan(to).covers(typeSpan(from))
}

// caster builds the casts that leastMode allows.
type caster struct {
	env  *Env
	mode CastMode
}

func (c caster) cast(from, to *column.Type) *Call {
	if other := otherConversion(from, to); other != nil && !from.Same(to) {
		return other.build(c)
	}
	switch {
	case from.Same(to), from.Kind == column.Interval && to.Kind == column.Interval, from.Kind == column.State && to.Kind == column.Bytea:
		return relabel(from, to)
	case from.Kind == column.FixedString && to.Kind == column.Bytea:
		return relabel(from, to)
	case from.Kind == column.FixedString && to.Kind != column.FixedString:
		unpad := map1(from, column.TypeString, func(s string) (string, error) { return strings.TrimRight(s, "\x00"), nil })
		return unpad.monotonic(true).then(c.cast(column.TypeString, to))
	case from.Kind == column.Unknown || from.IsText():
		return c.fromText(from, to)
	case from.Kind == column.Enum && (to.IsText() || to.Kind == column.Enum):
		return enumLabels(from).then(c.cast(column.TypeString, to))
	case to.IsText():
		return c.toText(from).then(c.cast(column.TypeString, to))
	case to.Kind == column.Enum:
		return checkedEnum(from, to)
	case isTemporal(from) && isTemporal(to):
		return c.betweenTimes(from, to).overInfinity()
	case isTemporal(to):
		return c.betweenNumbers(from, ticksOf(to)).then(rescale(ticksOf(to), to, 0, towardZero))
	case isTemporal(from) && from.Scale > 0:
		return rescale(from, ticksOf(from), 0, towardZero).then(c.betweenNumbers(ticksOf(from), to)).overInfinity()
	case isTemporal(from):
		return c.betweenNumbers(from, to).overInfinity()
	}
	return c.betweenNumbers(from, to)
}

// ticksOf returns a number type that holds a date's days or a time's seconds.
func ticksOf(t *column.Type) *column.Type {
	if t.Scale == 0 {
		return column.TypeInt64
	}
	return column.DecimalType(column.MaxNarrowDigits+1, t.Scale)
}

func (c caster) fromText(from, to *column.Type) *Call {
	switch {
	case to.Kind == column.String || to.Kind == column.VarChar && to.Length == 0:
		return relabel(from, to)
	case c.mode == Explicit && to.Length > 0 && to.Kind != column.FixedString:
		cut := map1(from, column.TypeString, func(s string) (string, error) {
			count := 0
			for at := range s {
				if count++; count > to.Length {
					return s[:at], nil
				}
			}
			return s, nil
		})
		return cut.then(c.parse(column.TypeString, to))
	}
	return c.parse(from, to)
}

func (c caster) parse(from, to *column.Type) *Call {
	options := c.env.textOptions()
	return newCall(to, func() Kernel {
		var scratch column.Vector
		decode := column.TextDecoder(to, options)
		return func(dst *column.Vector, args []*column.Vector, _ int) error {
			dst.MakeZeros(to, 0)
			_, err := decode(dst, values[string](args[0], &scratch))
			return err
		}
	}, from)
}

func (c caster) toText(from *column.Type) *Call {
	if from.Kind == column.Bool {
		return enumLabels(&column.Type{Labels: []column.EnumLabel{{Name: "false"}, {Name: "true", Value: 1}}})
	}
	if from.IsInteger() && from.Class() == column.Ints {
		return newCall(column.TypeString, func() Kernel {
			var scratch column.Vector
			return func(dst *column.Vector, args []*column.Vector, rows int) error {
				column.FormatInts(dst.MakeStrings(column.TypeString, rows), args[0].Flatten(&scratch))
				return nil
			}
		}, from)
	}
	options := c.env.textOptions()
	return newCall(column.TypeString, func() Kernel {
		var scratch column.Vector
		var text []byte
		var ends []int
		encode := column.TextEncoder(from, options)
		return func(dst *column.Vector, args []*column.Vector, rows int) error {
			v := args[0].Flatten(&scratch)
			text, ends = text[:0], column.Resize(ends, rows)
			for i := range ends {
				if !v.IsNull(i) {
					text = encode(text, v, i)
				}
				ends[i] = len(text)
			}
			all, start, out := string(text), 0, dst.MakeStrings(column.TypeString, rows)
			for i, end := range ends {
				out[i], start = all[start:end], end
			}
			return nil
		}
	}, from)
}

func findLabel(t *column.Type, x int64) (int, error) {
	at, found := slices.BinarySearchFunc(t.Labels, x, func(l column.EnumLabel, x int64) int { return int(flag(l.Value > x)) - int(flag(l.Value < x)) })
	if !found {
		return 0, sqlerr.New(sqlerr.InvalidTextRepresentation, "invalid input value for enum: %d", x)
	}
	return at, nil
}

// enumLabels gives a Dict over the labels.
func enumLabels(from *column.Type) *Call {
	dict := &column.StringList{Ascending: true}
	for _, label := range from.Labels {
		dict.Entries = append(dict.Entries, label.Name)
	}
	slices.Sort(dict.Entries)
	codes := make([]uint32, len(from.Labels))
	for i, label := range from.Labels {
		code, _ := dict.Search(label.Name)
		codes[i] = uint32(code)
	}
	return newCall(column.TypeString, func() Kernel {
		var in operand
		return func(dst *column.Vector, args []*column.Vector, rows int) error {
			out := dst.MakeDict(column.TypeString, rows, dict)
			for i, x := range in.ints(args[0]) {
				// Labels are mostly numbered without gaps.
				at := int(x - from.Labels[0].Value)
				if uint(at) >= uint(len(codes)) || from.Labels[at].Value != x {
					var err error
					if at, err = findLabel(from, x); err != nil {
						return err
					}
				}
				out[i] = codes[at]
			}
			return nil
		}
	}, from)
}

func checkedEnum(from, to *column.Type) *Call {
	return rescale(from, column.TypeInt64, 0, towardZero).then(map1(column.TypeInt64, to, func(x int64) (int64, error) {
		_, err := findLabel(to, x)
		return x, err
	}))
}
