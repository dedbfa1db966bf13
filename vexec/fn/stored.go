package fn

import (
	"encoding/binary"
	"math"

	"github.com/pgch/pgch/column"
)

// Hashes and encodings work on the bytes in which ClickHouse would hold a value.

// storedType returns the type that ClickHouse would give an argument, or nil if it has none.
func storedType(arg Arg) *column.Type {
	switch t := arg.Type.WithNullable(false); {
	case arg.Literal && t.Kind == column.Numeric:
		return column.TypeFloat64
	case arg.Literal:
		return clickHouseOperand(arg)
	case t.Kind == column.Unknown:
		return column.TypeString
	case t.Kind == column.Numeric, t.Kind == column.Interval, t.Kind == column.State:
		return nil
	default:
		return t
	}
}

// storedSize returns how many bytes ClickHouse takes for a value that is not a string.
func storedSize(t *column.Type) int {
	switch k := t.Kind; {
	case t.Class() == column.Wides:
		return 16
	case k == column.Bool, k == column.Int8, k == column.UInt8, k == column.Enum && t.Narrow:
		return 1
	case k == column.Int16, k == column.UInt16, k == column.Enum, k == column.Date && t.Narrow:
		return 2
	case k == column.Int32, k == column.UInt32, k == column.IPv4, k == column.Float32, k == column.Date, t.Narrow, k == column.Decimal && t.Precision <= 9:
		return 4
	}
	return 8
}

// isStoredAsInteger reports whether ClickHouse holds a type as a plain number of up to 64 bits.
func isStoredAsInteger(t *column.Type) bool {
	return t.Class() <= column.Floats && t.Kind != column.Decimal && (!hasClock(t) || t.Narrow)
}

func floatBits(t *column.Type, x float64) uint64 {
	if t.Kind == column.Float32 {
		return uint64(math.Float32bits(float32(x)))
	}
	return math.Float64bits(x)
}

// appendStored appends the bytes in which ClickHouse holds a row that is not a string.
func appendStored(data []byte, v *column.Vector, row int) []byte {
	var first, second uint64
	switch t := v.Type; {
	case t.Kind == column.IPv6:
		b := column.BytesOfUUID(v.Wide(row))
		return append(data, b[:]...)
	case t.Kind == column.UUID:
		first, second = uint64(v.Wide(row).Hi)^1<<63, v.Wide(row).Lo
	case t.Class() == column.Wides:
		first, second = v.Wide(row).Lo, uint64(v.Wide(row).Hi)
	case t.Class() == column.Floats:
		first = floatBits(t, v.Float(row))
	default:
		first = uint64(v.Int(row))
	}
	end := len(data) + storedSize(v.Type)
	return binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(data, first), second)[:end]
}

// holdsBytes reports whether a type's strings are not text, or would lose bytes as text.
func holdsBytes(t *column.Type) bool { return t.Kind == column.Bytea || t.Kind == column.FixedString }

// rawText returns the type as which to take a string with all its bytes: a cast would drop a FixedString's padding, and escape a bytea.
func rawText(arg Arg) *column.Type {
	if holdsBytes(arg.Type) {
		return arg.Type.WithNullable(false)
	}
	return column.TypeString
}

// ofRawText binds a function of one string with all its bytes.
func ofRawText(build func(*column.Type) *Call) bindFunc {
	return func(env *Env, args []Arg) (*Call, error) {
		if len(args) != 1 {
			return nil, nil
		}
		return fixed(build(rawText(args[0])))(env, args)
	}
}

// numberOfRawText is ofRawText for an integer result.
func numberOfRawText(result *column.Type, f func(string) (int64, error)) bindFunc {
	return ofRawText(func(t *column.Type) *Call { return map1(t, result, f) })
}
