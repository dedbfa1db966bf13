package fn

import (
	"math"
	"net/netip"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/sqlerr"
)

// conversion is a cast, and the first mode that allows it.
type conversion struct {
	least CastMode
	build func(caster) *Call
}

func always(least CastMode, build func() *Call) *conversion {
	return &conversion{least, func(caster) *Call { return build() }}
}

// otherConversion returns the casts that do not go by way of text, for the types
// that are not numbers, strings or dates. It returns nil if there is none.
func otherConversion(from, to *column.Type) *conversion {
	unchanged := func() *Call { return relabel(from, to) }
	switch f, t := from.Kind, to.Kind; {
	case from.IsContainer() && to.IsContainer():
		return containerConversion(from, to)
	case f == column.Map && isJSON(to), isJSON(from) && (t == column.Map || to.Declared):
		return &conversion{Assignment, func(c caster) *Call {
			env := *c.env
			env.ClickHouse = false
			return caster{&env, c.mode}.toText(from).then(c.parse(column.TypeString, to))
		}}

	case isIP(from) || isIP(to):
		return ipConversion(from, to)
	case f == column.State && t == column.State:
		return stateConversion(from, to)

	case f == column.OID && t == column.OID:
		return always(Implicit, unchanged)
	case from.IsInteger() && t == column.OID:
		return &conversion{Implicit, func(c caster) *Call { return c.cast(from, column.TypeInt64).then(oidOfInteger(from, to)) }}
	case f == column.OID && t == column.Int32:
		return always(Assignment, func() *Call { return map1(from, to, func(x int64) (int64, error) { return int64(int32(x)), nil }) })
	case f == column.OID && to.IsInteger():
		return &conversion{Assignment, func(c caster) *Call { return relabel(from, column.TypeUInt32).then(c.cast(column.TypeUInt32, to)) }}
	case from.IsText() && to.Same(column.TypeRegClass):
		return &conversion{Implicit, func(c caster) *Call { return c.parse(from, to) }}
	case f == column.QChar && t == column.Int32:
		return always(Explicit, func() *Call {
			return map1(from, to, func(s string) (int64, error) { return int64((s + "\x00")[0]), nil })
		})
	case f == column.Int32 && t == column.QChar:
		return always(Explicit, func() *Call { return map1(from, to, qcharOfCode) })

	case f == column.Time && t == column.Time:
		return &conversion{Implicit, func(caster) *Call { return clockOf(from, to) }}
	case hasClock(from) && t == column.Time:
		return &conversion{Assignment, func(c caster) *Call {
			return c.cast(from, column.TypeTimestamp).then(clockOf(column.TypeTimestamp, to)).overInfinity()
		}}
	case f == column.Time && t == column.Interval:
		return always(Implicit, func() *Call {
			return map1(from, to, func(micros int64) (column.Wide, error) { return column.MakeInterval(0, 0, micros), nil })
		})
	case f == column.Interval && t == column.Time:
		return always(Assignment, func() *Call {
			return map1(from, column.TypeInt64, func(x column.Wide) (int64, error) { return int64(x.Lo), nil }).then(clockOf(column.TypeInt64, to))
		})

	case f == column.Inet && t == column.Inet && to.Flavor == 0:
		return always(Implicit, unchanged)
	case f == column.Inet && t == column.Inet:
		return always(Assignment, func() *Call { return mapInet(to, netip.Prefix.Masked) })
	case f == column.Inet && to.IsText():
		return &conversion{Assignment, func(c caster) *Call {
			return relabel(from, column.TypeCIDR).then(c.toText(column.TypeCIDR)).then(c.cast(column.TypeString, to))
		}}

	case f == column.JSON && t == column.JSONB:
		return always(Assignment, parseJSON)
	case f == column.JSONB && t == column.JSON:
		return &conversion{Assignment, func(c caster) *Call { return c.toText(from).then(relabel(column.TypeString, to)) }}
	case f == column.JSONB && isNumberOrBool(to):
		return &conversion{Explicit, func(c caster) *Call { return c.fromJSONB(to) }}
	}
	return nil
}

func isJSON(t *column.Type) bool { return t.Kind == column.JSON || t.Kind == column.JSONB }

// namesObjects reports whether the text of a type depends on the catalog.
func namesObjects(t *column.Type) bool {
	return t.NamesObjects() || t.Kind == column.Array && t.Elem.NamesObjects()
}

// oidOfInteger keeps the bits of a negative integer, unless that is a bigint.
func oidOfInteger(from, to *column.Type) *Call {
	return map1(column.TypeInt64, to, func(x int64) (int64, error) {
		if x > math.MaxUint32 || x < 0 && from.Kind >= column.Int64 {
			return 0, sqlerr.New(sqlerr.NumericValueOutOfRange, "OID out of range")
		}
		return int64(uint32(x)), nil
	})
}

func qcharOfCode(code int64) (string, error) {
	switch {
	case code < math.MinInt8 || code > math.MaxInt8:
		return "", sqlerr.New(sqlerr.NumericValueOutOfRange, `"char" out of range`)
	case code < 0:
		return "", sqlerr.Unsupported(`a "char" outside ASCII`)
	case code == 0:
		return "", nil
	}
	return string(rune(code)), nil
}

// clockOf gives the time of day of a count of microseconds.
func clockOf(from, to *column.Type) *Call {
	return map1(from, to, func(micros int64) (int64, error) {
		if from.Kind != column.Time {
			_, micros = column.FloorDiv(micros, column.MicrosPerDay)
		}
		return to.RoundClock(micros), nil
	})
}

func (c caster) fromJSONB(to *column.Type) *Call {
	wrongKind := func(d column.JSONBinary) error {
		kind := d.Kind().String()
		if d.Kind() == column.JSONNumber {
			kind = "numeric"
		}
		return sqlerr.New(sqlerr.InvalidParameterValue, "cannot cast jsonb %s to type %s", kind, to.PGName())
	}
	if to.Kind == column.Bool {
		return map1(column.TypeJSONB, to, func(s string) (int64, error) {
			if d := column.JSONBinary(s); d.Kind() != column.JSONBool {
				return 0, wrongKind(d)
			}
			return int64(flag(column.JSONBinary(s) == column.JSONBTrue)), nil
		})
	}
	return map1(column.TypeJSONB, column.TypeNumeric, func(s string) (string, error) {
		if d := column.JSONBinary(s); d.Kind() != column.JSONNumber {
			return "", wrongKind(d)
		}
		return column.JSONBinary(s).Numeric(), nil
	}).then(c.cast(column.TypeNumeric, to))
}
