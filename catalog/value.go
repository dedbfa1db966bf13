package catalog

import (
	"math"
	"slices"

	"github.com/pgch/pgch/column"
)

// Value is a constant that is not NULL, in the field for its type's class.
type Value struct {
	// Int also holds the bits of a float, since JSON has no NaN.
	Int   int64       `json:",omitempty"`
	Wide  column.Wide `json:",omitzero"`
	Bytes []byte      `json:",omitempty"`
}

// ValueOf returns the first row of a vector, or nil if that is NULL.
func ValueOf(v *column.Vector) *Value {
	if v.IsNull(0) {
		return nil
	}
	switch v.Type.Class() {
	case column.Ints:
		return &Value{Int: v.Int(0)}
	case column.Floats:
		return &Value{Int: int64(math.Float64bits(v.Float(0)))}
	case column.Wides:
		return &Value{Wide: v.Wide(0)}
	}
	return &Value{Bytes: []byte(v.Str(0))}
}

// AddedValue returns, as a constant of one row, what the column holds in rows that were stored without it.
func (c *Column) AddedValue() *column.Vector {
	if c.Added == nil {
		return column.DefaultValue(c.Type)
	}
	switch c.Type.Class() {
	case column.Ints:
		return column.ConstInt(c.Type, c.Added.Int)
	case column.Floats:
		return column.ConstFloat(c.Type, math.Float64frombits(uint64(c.Added.Int)))
	case column.Wides:
		return column.ConstWide(c.Type, c.Added.Wide)
	}
	return column.ConstString(c.Type, string(c.Added.Bytes))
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
