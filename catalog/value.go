package catalog

import (
	"math"
	"slices"

	"github.com/pgch/pgch/column"
)

// Value is a constant, in the field for its type's class. A nil one is NULL.
type Value struct {
	// Int also holds the bits of a float, since JSON has no NaN.
	Int   int64       `json:",omitempty"`
	Wide  column.Wide `json:",omitzero"`
	Bytes []byte      `json:",omitempty"`
}

// ValueOf returns the first row of a vector.
func ValueOf(v *column.Vector) *Value { return valueAt(v, 0) }

// ValuesOf returns all the rows of a vector.
func ValuesOf(v *column.Vector) []*Value {
	values := make([]*Value, v.Len)
	for row := range values {
		values[row] = valueAt(v, row)
	}
	return values
}

func valueAt(v *column.Vector, row int) *Value {
	if v.IsNull(row) {
		return nil
	}
	switch v.Type.Class() {
	case column.Ints:
		return &Value{Int: v.Int(row)}
	case column.Floats:
		return &Value{Int: int64(math.Float64bits(v.Float(row)))}
	case column.Wides:
		return &Value{Wide: v.Wide(row)}
	}
	return &Value{Bytes: []byte(v.Str(row))}
}

// VectorOf is the inverse of ValuesOf.
func VectorOf(t *column.Type, values []*Value) *column.Vector {
	v := new(column.Vector)
	if v.MakeZeros(t, len(values)); slices.Contains(values, nil) {
		v.MakeNulls()
	}
	for row, value := range values {
		switch class := t.Class(); {
		case value == nil:
			v.Nulls[row] = true
		case class == column.Ints:
			v.Ints[row] = value.Int
		case class == column.Floats:
			v.Floats[row] = math.Float64frombits(uint64(value.Int))
		case class == column.Wides:
			v.Wides[row] = value.Wide
		default:
			v.Strings[row] = string(value.Bytes)
		}
	}
	return v
}

// Constant is the inverse of ValueOf.
func (value *Value) Constant(t *column.Type) *column.Vector {
	v := VectorOf(t, []*Value{value})
	v.Shape = column.Const
	return v
}

// AddedValue returns, as a constant of one row, what the column holds in rows that were stored without it.
func (c *Column) AddedValue() *column.Vector {
	if c.Added == nil {
		return column.DefaultValue(c.Type)
	}
	return c.Added.Constant(c.Type)
}

// Holds reports whether values stored as one type read the same as next, apart from NULL:
// whether next is that type, or an enum that only adds labels to it.
func Holds(next, stored *column.Type) bool {
	if next.Kind != column.Enum || stored.Kind != column.Enum {
		return stored.Same(next)
	}
	return next.Narrow == stored.Narrow &&
		!slices.ContainsFunc(stored.Labels, func(label column.EnumLabel) bool { return !slices.Contains(next.Labels, label) })
}
