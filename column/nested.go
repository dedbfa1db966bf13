package column

import (
	"strconv"

	"github.com/pgch/pgch/sqlerr"
)

// ClickHouse's containers are made of cells too:
//
//	Array(Array(T))  an array of one dimension, with each inner array in a string's cell
//	Tuple            a record
//	Map              key | value | key | value ..., in the order written

// ListOf returns the type of arrays of t. Unlike ArrayOf it nests, so inner arrays may differ in length.
func ListOf(t *Type) *Type { return &Type{Kind: Array, Elem: t} }

// MapOf returns the type of maps from key to value.
func MapOf(key, value *Type) *Type {
	return &Type{Kind: Map, Fields: []Field{{"keys", key}, {"values", value}}}
}

// TupleOf returns the type of records whose fields are known by their places alone.
func TupleOf(types ...*Type) *Type {
	fields := make([]Field, len(types))
	for i, t := range types {
		fields[i] = Field{placeName(i), t}
	}
	return RecordOf(fields)
}

func placeName(i int) string { return "f" + strconv.Itoa(i+1) }

// HasFieldNames reports whether a record's fields have other names than TupleOf gives.
func (t *Type) HasFieldNames() bool {
	for i, field := range t.Fields {
		if field.Name != placeName(i) {
			return true
		}
	}
	return false
}

// IsContainer reports whether the type's values are made of cells.
func (t *Type) IsContainer() bool { return t.Kind == Array || t.Kind == Record || t.Kind == Map }

// Members returns the types that a container's cells have in turn.
func (t *Type) Members() []*Type {
	if t.Kind == Array {
		return []*Type{t.Elem}
	}
	return FieldTypes(t.Fields)
}

// CellsOf returns the cells of a container of type t.
func (t *Type) CellsOf(s string) Cells {
	if t.Kind == Array {
		return ArrayCells(s)
	}
	return Cells(s)
}

// BreaksNotNull reports whether a container holds, at any depth, a NULL where its type t allows none.
func (t *Type) BreaksNotNull(s string) bool {
	for i, cells := 0, t.CellsOf(s); cells != ""; i++ {
		member := t.Elem
		if member == nil {
			member = t.Fields[i%len(t.Fields)].Type
		}
		if cell := cells.Next(); cell == NullCell {
			if !member.Nullable {
				return true
			}
		} else if member.IsContainer() && member.BreaksNotNull(StringOfCell(cell)) {
			return true
		}
	}
	return false
}

// DefaultCell returns the cell of DefaultValue.
func DefaultCell(t *Type) string { return string(AppendCell(nil, DefaultValue(t), 0)) }

// Nest turns an array of several dimensions into an array of arrays that have one fewer.
func Nest(array string) (string, error) {
	shape, cells := ShapeOf(array), ArrayCells(array)
	if shape.Dims == 1 {
		return "", sqlerr.New(sqlerr.ArraySubscriptError, "an array of one dimension cannot be used as an array of arrays")
	}
	inner := ArrayShape{Dims: max(shape.Dims-1, 0)}
	copy(inner.Bounds[:], shape.Bounds[1:])
	var nested, member []byte
	for range shape.Bounds[0].Len {
		member = AppendShape(append(member[:0], cells.Take(inner.Count())...), inner)
		nested = AppendStringCell(nested, string(member))
	}
	return string(EndList(nested, shape.Bounds[0].Len)), nil
}

// unnest is the inverse of Nest for an array of type t, all the way down. It fails if the inner arrays differ in shape.
func unnest(t *Type, array string) (string, error) {
	if t.Elem.Kind != Array {
		return array, nil
	}
	var all []byte
	var inner ArrayShape
	for i, cells := 0, ArrayCells(array); cells != ""; i++ {
		member, err := "", error(nil)
		if cell := cells.Next(); cell != NullCell {
			member, err = unnest(t.Elem, StringOfCell(cell))
		}
		if err != nil {
			return "", err
		}
		if member == "" || i > 0 && ShapeOf(member) != inner {
			return "", sqlerr.Unsupported("the binary form of an array of arrays that are empty or differ in length").WithHint("Ask for text, or use toString.")
		}
		all, inner = append(all, ArrayCells(member)...), ShapeOf(member)
	}
	shape, err := inner.Repeated(ArrayLen(array))
	return string(AppendShape(all, shape)), err
}

// innermost returns the type of arrays of what an array of arrays holds in the end.
func (t *Type) innermost() *Type {
	for t.Elem.Kind == Array {
		t = t.Elem
	}
	return t
}
