package agg

import (
	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/sqlerr"
)

// Results that are arrays or tuples.

// listing makes b give arrays of element, which are never NULL. b may be nil.
func listing(b *binding, element func(t *column.Type) *column.Type) *binding {
	if b != nil {
		t := b.args[0].WithNullable(false)
		if element != nil {
			t = element(t)
		}
		b.result, b.neverNull = column.ListOf(t), true
	}
	return b
}

// listsOf appends the type of the array that holds each of an aggregate's arguments.
func listsOf(types []*column.Type, call *Call) []*column.Type {
	for _, arg := range call.Args {
		types = append(types, column.ListOf(arg))
	}
	return types
}

func checkElements(n int) error {
	if n > column.MaxElements {
		return sqlerr.New(sqlerr.ProgramLimitExceeded, "an array cannot have more than %d elements", column.MaxElements)
	}
	return nil
}

// pushVector adds to dst the array of all the rows of v.
func pushVector(dst, v *column.Vector) { pushList(dst, column.AppendCells(nil, v, 0, v.Len), v.Len) }

// floatTuple returns the type of tuples of floats with these names.
func floatTuple(names ...string) *column.Type {
	fields := make([]column.Field, len(names))
	for i, name := range names {
		fields[i] = column.Field{Name: name, Type: column.TypeFloat64}
	}
	return column.RecordOf(fields)
}

func appendFloatCells(dst []byte, floats ...float64) []byte {
	return column.AppendCells(dst, &column.Vector{Type: column.TypeFloat64, Len: len(floats), Floats: floats}, 0, len(floats))
}

func pushFloatTuple(dst *column.Vector, floats ...float64) {
	dst.PushString(string(appendFloatCells(nil, floats...)))
}
