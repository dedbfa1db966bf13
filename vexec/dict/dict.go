// Package dict holds dictionaries: tables in memory that dictGet and its kin look up by key.
//
// A Dictionary is immutable, so a reload makes a new one. Whatever its declared layout, its keys go
// into the index that joins use, which is an array where they are dense and a hash table otherwise.
package dict

import (
	"slices"
	"sync"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/column/order"
	"github.com/pgch/pgch/sqlerr"
	"github.com/pgch/pgch/vexec"
	"github.com/pgch/pgch/vexec/fn"
)

// Definition describes a dictionary. Keys, Range and Parent are positions in Fields.
type Definition struct {
	Name   string
	Fields []column.Field
	// Defaults has one row, which a missing key gives.
	Defaults *column.Batch
	Keys     []int
	// Range is empty, or the start and the end of the span over which a row holds.
	// Where spans overlap the one that starts first wins, or with LatestRange the last.
	Range       []int
	LatestRange bool
	// Parent holds the key of a row's parent, or is -1.
	Parent int
}

// Dictionary is the rows of a source at one moment.
type Dictionary struct {
	Definition
	keys *vexec.KeyMap
	// values has the rows, by the numbers of their keys, and then one more with the defaults.
	values *column.Batch
	ranges *ranges // or nil, and then a key's number is its row
	// children lists the rows under each parent's key.
	children func() map[int64][]uint32
}

// Check refuses a definition whose keys or ranges have unsuitable types.
func (def *Definition) Check() error {
	for _, position := range def.Keys {
		if f := def.Fields[position]; fn.Canonical(f.Type) != nil || !fn.Ordered(f.Type) || f.Type.Kind == column.State {
			return sqlerr.Unsupported("a dictionary's key of type %s", f.Type.PGName())
		}
	}
	for _, position := range def.Range {
		if t := def.Fields[position].Type; t.Class() != column.Ints || !t.Same(def.Fields[def.Range[0]].Type) {
			return sqlerr.New(sqlerr.DatatypeMismatch, "the ends of a dictionary's RANGE must be integers, decimals, dates or times of one type")
		}
	}
	if def.Parent >= 0 && (len(def.Keys) > 1 || def.Range != nil || !isWhole(def.Fields[def.Keys[0]].Type) || !isWhole(def.Fields[def.Parent].Type)) {
		return sqlerr.New(sqlerr.InvalidObjectDefinition, "a HIERARCHICAL attribute and the dictionary's one key must be integers, with no RANGE")
	}
	return nil
}

func isWhole(t *column.Type) bool { return t.IsInteger() && t.Class() == column.Ints }

// New indexes Flat rows. It leaves out those with a NULL key, and without a Range all but the first
// of each key. A NULL in a field that is not nullable becomes the default.
func New(def Definition, rows *column.Batch) (*Dictionary, error) {
	d := &Dictionary{Definition: def, values: new(column.Batch)}
	var kept []uint32
	for row := range rows.Len {
		if !slices.ContainsFunc(def.Keys, func(key int) bool { return rows.Cols[key].IsNull(row) }) {
			kept = append(kept, uint32(row))
		}
	}
	keys := &column.Batch{Len: len(kept)}
	for _, key := range def.Keys {
		v := new(column.Vector)
		v.Gather(rows.Cols[key], kept)
		keys.Cols = append(keys.Cols, v)
	}
	var numbers []uint32
	var err error
	if d.keys, numbers, err = vexec.NewKeyMap(keys); err != nil {
		return nil, err
	}
	if def.Range != nil {
		d.ranges, kept = newRanges(&def, rows, kept, numbers, d.keys.Len())
	} else {
		firsts := make([]uint32, d.keys.Len())
		for i, number := range slices.Backward(numbers) {
			firsts[number] = kept[i]
		}
		kept = firsts
	}
	d.values.Len = len(kept) + 1
	for i, f := range def.Fields {
		d.values.Cols = append(d.values.Cols, arranged(f.Type, rows.Cols[i], def.Defaults.Cols[i], kept))
	}
	d.children = sync.OnceValue(d.listChildren)
	return d, nil
}

// arranged returns some rows of v, and then the default. Strings are encoded, so that what follows
// a lookup works once for each distinct one.
func arranged(t *column.Type, v, fallback *column.Vector, rows []uint32) *column.Vector {
	all, picked := &column.Vector{Type: t}, new(column.Vector)
	all.Append(v)
	all.Append(fallback)
	rows = append(slices.Clone(rows), uint32(v.Len))
	for i, row := range rows {
		if !t.Nullable && all.IsNull(int(row)) {
			rows[i] = uint32(v.Len)
		}
	}
	if picked.Gather(all, rows); !picked.HasNulls() {
		picked.Nulls = nil
	}
	if t.Class() == column.Strings {
		return order.Encode(picked)
	}
	return picked
}

// Rows returns what the dictionary holds, which must not be changed.
func (d *Dictionary) Rows() *column.Batch {
	rows := new(column.Batch)
	rows.Borrow(d.values, 0, int(d.missing()))
	return rows
}

// missing is the row of a key that is not there.
func (d *Dictionary) missing() uint32 { return uint32(d.values.Len - 1) }
