package parquet

import (
	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/sqlerr"
)

// entries are the levels of some rows on their way down to a leaf. If defs is nil, every entry is a row with a value.
type entries struct {
	reps, defs []uint32
	count      int
}

// shred takes the values of a node apart, and gives each leaf its levels and the values that are not NULL.
// v has a row for each entry whose definition level says that the node's parent is there.
func shred(n *node, v *column.Vector, at entries, emit func(leaf *node, values *column.Vector, at entries) error) error {
	if v.HasNulls() && !n.nullable() {
		return sqlerr.New(sqlerr.NotNullViolation, "NULL cannot be written to Parquet as type %s", v.Type.WithNullable(false))
	}
	if n.nullable() {
		v, at = dropNulls(n, v, at)
	}
	if n.kind == leafNode {
		return emit(n, v, at)
	}
	members := make([]*column.Vector, len(n.children))
	for i, t := range v.Type.Members() {
		members[i] = &column.Vector{Type: t}
	}
	if n.kind == recordNode {
		column.ExplodeRecords(members, v)
	} else {
		lengths, err := explode(members, v)
		if err != nil {
			return err
		}
		at = repeatEntries(n, at.spelledOut(n.present), lengths)
	}
	for i, child := range n.children {
		if err := shred(child, members[i], at, emit); err != nil {
			return err
		}
	}
	return nil
}

// spelledOut returns the entries with levels, giving def to those that had none.
func (e entries) spelledOut(def uint32) entries {
	if e.defs == nil {
		e.defs = make([]uint32, e.count)
		fill(e.defs, def)
	}
	return e
}

// dropNulls returns the rows that are not NULL, and raises their definition levels.
func dropNulls(n *node, v *column.Vector, at entries) (*column.Vector, entries) {
	if at.defs == nil && !v.HasNulls() {
		return v, at
	}
	defs, kept, row := make([]uint32, at.count), make([]uint32, 0, v.Len), 0
	for i, def := range at.spelledOut(n.parent).defs {
		if defs[i] = def; def == n.parent {
			if !v.IsNull(row) {
				defs[i], kept = n.present, append(kept, uint32(row))
			}
			row++
		}
	}
	at.defs = defs
	values := new(column.Vector)
	values.Gather(v, kept)
	return values, at
}

// explode adds the elements of arrays, or the keys and values of maps, to members, and returns how many each row has.
func explode(members []*column.Vector, v *column.Vector) ([]int, error) {
	lengths := make([]int, v.Len)
	for row := range lengths {
		value, before := v.Str(row), members[0].Len
		if cells := v.Type.CellsOf(value); v.Type.Kind == column.Map {
			for cells != "" {
				members[0].PushCell(cells.Next())
				members[1].PushCell(cells.Next())
			}
		} else if shape := column.ShapeOf(value); shape.Dims > 1 || shape.Dims == 1 && shape.Bounds[0].Lower != 1 && v.Type.Flavor == 0 {
			return nil, sqlerr.Unsupported("writing to Parquet an array that has several dimensions or does not count from 1").
				WithHint("Cast it to Array(Array(T)) or to text.")
		} else {
			members[0].PushCells(cells)
		}
		lengths[row] = members[0].Len - before
	}
	return lengths, nil
}

// repeatEntries turns the entry of each list that has members into an entry for each member.
func repeatEntries(n *node, at entries, lengths []int) (out entries) {
	inner := n.members()
	for i, def := range at.defs {
		rep, length := uint32(0), 0
		if at.reps != nil {
			rep = at.reps[i]
		}
		if def == n.present {
			length, lengths = lengths[0], lengths[1:]
		}
		if length > 0 {
			def = inner.slot
		}
		for range max(length, 1) {
			out.reps, out.defs, rep = append(out.reps, rep), append(out.defs, def), inner.repeat
		}
	}
	out.count = len(out.defs)
	return out
}
