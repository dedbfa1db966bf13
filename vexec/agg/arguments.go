package agg

import (
	"slices"

	"github.com/pgch/pgch/column"
)

// What a function asks about the types of its arguments as it binds.

func isCondition(t *column.Type) bool {
	return t.Kind == column.Bool || t.IsInteger() && t.Class() == column.Ints
}

func isMoment(t *column.Type) bool {
	return t.Kind == column.Date || t.Kind == column.Instant || t.Kind == column.Timestamp
}

func hasStates(types []*column.Type) bool {
	return slices.ContainsFunc(types, func(t *column.Type) bool { return t.Kind == column.State })
}

// number returns the one argument of a function of numbers, or nil.
func (r *request) number() *column.Type {
	switch {
	case len(r.args) != 1:
		return nil
	case r.args[0].Kind == column.Unknown:
		return column.TypeNumeric.WithNullable(r.args[0].Nullable)
	case r.args[0].IsNumber() || r.args[0].Kind == column.Bool:
		return r.args[0]
	}
	return nil
}

// values returns the arguments of a function that takes any type.
func (r *request) values() []*column.Type {
	types := slices.Clone(r.args)
	for i, t := range types {
		if t.Kind == column.Unknown || t.Kind == column.VarChar {
			types[i] = column.TypeString.WithNullable(t.Nullable)
		}
	}
	return types
}

// floats returns the arguments of a function of n numbers as Float64, or nil.
func (r *request) floats(n int) []*column.Type {
	if len(r.args) != n {
		return nil
	}
	types := make([]*column.Type, n)
	for i, t := range r.args {
		if !t.IsNumber() && t.Kind != column.Bool && t.Kind != column.Unknown {
			return nil
		}
		types[i] = column.TypeFloat64.WithNullable(t.Nullable)
	}
	return types
}

// interval returns the arguments if they are one interval, or a time that is read as one.
func (r *request) interval() []*column.Type {
	if len(r.args) != 1 || r.args[0].Kind != column.Interval && r.args[0].Kind != column.Time {
		return nil
	}
	return []*column.Type{column.TypeInterval.WithNullable(r.args[0].Nullable)}
}

// clickHouseTypes reports whether arithmetic on t is typed in ClickHouse's way.
func (r *request) clickHouseTypes(t *column.Type) bool {
	return r.clickHouse || t.IsUnsigned() || t.Kind == column.Bool || t.Kind == column.Int128
}

// elementTypes returns nil unless there are types and all are arrays.
func elementTypes(arrays []*column.Type) (elements []*column.Type) {
	for _, t := range arrays {
		if t.Kind != column.Array {
			return nil
		}
		elements = append(elements, t.Elem)
	}
	return elements
}
