package delimited

import (
	"slices"
	"strconv"

	"github.com/pgch/pgch/column"
)

// In ClickHouse's CSV each member of a tuple is a field of its own, named as in t.1 or t.name.

func isSpread(t *column.Type) bool {
	return t.Kind == column.Record && !t.Nullable && len(t.Fields) > 0
}

// spreadFields replaces each tuple by its members.
func spreadFields(fields ...column.Field) (spread []column.Field) {
	for _, field := range fields {
		if !isSpread(field.Type) {
			spread = append(spread, field)
			continue
		}
		for i, member := range field.Type.Fields {
			if !field.Type.HasFieldNames() {
				member.Name = strconv.Itoa(i + 1)
			}
			spread = append(spread, spreadFields(column.Field{Name: field.Name + "." + member.Name, Type: member.Type})...)
		}
	}
	return spread
}

// spreadVectors is spreadFields for the fields' values.
func spreadVectors(fields []column.Field, vectors []*column.Vector) (spread []*column.Vector) {
	for i, field := range fields {
		if !isSpread(field.Type) {
			spread = append(spread, vectors[i])
			continue
		}
		members := column.NewBatch(field.Type.Members()).Cols
		column.ExplodeRecords(members, vectors[i])
		spread = append(spread, spreadVectors(field.Type.Fields, members)...)
	}
	return spread
}

// joinVectors is the inverse of spreadVectors. It also returns the vectors that are left over.
func joinVectors(fields []column.Field, spread []*column.Vector) (joined, rest []*column.Vector) {
	for _, field := range fields {
		if !isSpread(field.Type) {
			joined, spread = append(joined, spread[0]), spread[1:]
			continue
		}
		var members []*column.Vector
		members, spread = joinVectors(field.Type.Fields, spread)
		tuples := new(column.Vector)
		column.ImplodeRecords(tuples, field.Type, members, members[0].Len)
		joined = append(joined, tuples)
	}
	return joined, spread
}

// spreadsTuples reports whether a file's tuples are in several fields. Other programs write them in one.
func (l *layout) spreadsTuples(fields []column.Field) bool {
	if l.escaped || !slices.ContainsFunc(fields, func(f column.Field) bool { return isSpread(f.Type) }) {
		return false
	}
	spread := spreadFields(fields...)
	if l.names != nil && l.useHeader {
		return !slices.Contains(Match(spread, l.names), -1)
	}
	width, _ := usualWidth(l.rows)
	return width >= len(spread)
}
