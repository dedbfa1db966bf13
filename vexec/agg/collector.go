package agg

import (
	"encoding/binary"
	"math"
	"slices"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/column/order"
	"github.com/pgch/pgch/sqlerr"
)

// SortKey is an item of an aggregate's own ORDER BY.
type SortKey struct{ Descending, NullsFirst bool }

// finisher makes dst, of type t, the results of some groups. It gets their rows
// in order and end to end, as Flat vectors: group i stops at ends[i].
type finisher func(dst *column.Vector, t *column.Type, rows []*column.Vector, ends []uint32) error

// collector keeps every row, for an aggregate that needs them in order. Its
// arguments are the values, then the sort keys.
type collector struct {
	values   int
	keys     []SortKey
	distinct bool
	finish   finisher

	rows *column.Batch
	// Each group's rows are a chain, newest first. Both hold a row plus one, or zero.
	newest, previous []uint32
	picked           column.Batch
}

// bindCollector makes a binding collect its rows. With no keys of their own,
// the rows of a WITHIN GROUP call sort by their value.
func bindCollector(b *binding, keyTypes []*column.Type, keys []SortKey, distinct bool) *binding {
	collecting, finish := *b, b.finish
	if finish == nil {
		finish = foldInOrder(b.newFolder)
	}
	collecting.args = slices.Concat(b.args, keyTypes)
	collecting.keepsNulls += len(keyTypes)
	collecting.chainable, collecting.ignoresValues = false, false
	collecting.newFolder = func() folder {
		return &collector{values: len(b.args), keys: keys, distinct: distinct, finish: finish, rows: column.NewBatch(collecting.args)}
	}
	return &collecting
}

func foldInOrder(newFolder func() folder) finisher {
	return func(dst *column.Vector, t *column.Type, rows []*column.Vector, ends []uint32) error {
		f := newFolder()
		f.resize(len(ends))
		if groups := groupsOfRows(ends); len(groups) > 0 {
			if err := f.add(groups, rows); err != nil {
				return err
			}
		}
		return f.result(dst, t, 0, len(ends))
	}
}

func groupsOfRows(ends []uint32) []uint32 {
	groups := make([]uint32, 0, ends[len(ends)-1])
	for group, end := range ends {
		for uint32(len(groups)) < end {
			groups = append(groups, uint32(group))
		}
	}
	return groups
}

func (c *collector) resize(groups int) {
	if c.newest = grow(c.newest, groups); groups == 0 {
		c.rows.Reset()
		c.previous = c.previous[:0]
	}
}

func (c *collector) add(groups []uint32, args []*column.Vector) error {
	if c.rows.Len+len(groups) >= math.MaxUint32 {
		return sqlerr.New(sqlerr.ProgramLimitExceeded, "an ordered aggregate cannot hold more than %d rows", c.rows.Len)
	}
	c.rows.Append(&column.Batch{Cols: args, Len: len(groups)})
	for _, g := range groups {
		c.previous = append(c.previous, c.newest[g])
		c.newest[g] = uint32(len(c.previous))
	}
	return nil
}

// appendRows appends a group's rows in order of arrival.
func (c *collector) appendRows(rows []uint32, group uint32) []uint32 {
	return appendChain(rows, c.newest[group], c.previous)
}

func (c *collector) merge(groups []uint32, from folder, fromGroups []uint32) error {
	other := from.(*collector)
	var rows, into []uint32
	for i, g := range groups {
		for rows = other.appendRows(rows, fromGroups[i]); len(into) < len(rows); {
			into = append(into, g)
		}
	}
	c.picked.Gather(other.rows, rows)
	return c.add(into, c.picked.Cols)
}

func (c *collector) result(dst *column.Vector, t *column.Type, lo, hi int) error {
	var rows []uint32
	ends := make([]uint32, hi-lo)
	for i := range ends {
		rows = c.appendRows(rows, uint32(lo+i))
		ends[i] = uint32(len(rows))
	}
	arranged := new(column.Batch)
	arranged.Gather(c.rows, rows)
	if len(rows) > 0 && (len(c.keys) > 0 || c.distinct) {
		sorted, err := c.sort(arranged, ends)
		if err != nil {
			return err
		}
		unsorted := &column.Batch{Cols: arranged.Cols[:c.values]}
		arranged = new(column.Batch)
		arranged.Gather(unsorted, sorted)
	}
	return c.finish(dst, t, arranged.Cols[:c.values], ends)
}

// sort orders the rows within their groups. If they must be distinct it drops
// the repeats, and changes ends to match.
func (c *collector) sort(rows *column.Batch, ends []uint32) (sorted []uint32, err error) {
	groups := &column.Vector{
		Type: column.TypeInt64, Len: rows.Len, Shape: column.Packed, Step: 1, MaxCode: uint32(len(ends) - 1), Codes: groupsOfRows(ends),
	}
	keys := []order.Key{{Vector: groups}}
	for i, key := range c.keys {
		keys = append(keys, order.Key{Vector: rows.Cols[len(rows.Cols)-len(c.keys)+i], Descending: key.Descending, NullsFirst: key.NullsFirst})
	}
	if c.distinct {
		for _, v := range rows.Cols[:c.values] {
			keys = append(keys, order.Key{Vector: v})
		}
	}
	for i, key := range keys {
		form := newCanonicalForm(key.Vector.Type)
		if keys[i].Vector, err = form.of(key.Vector); err != nil {
			return nil, err
		}
		if form.kernel != nil {
			keys[i].Vector.AddNulls(key.Vector.Nulls)
		}
	}
	if sorted = order.Sort(keys, rows.Len); !c.distinct {
		return sorted, nil
	}

	inOrder := make([]*column.Vector, len(keys))
	for i, key := range keys {
		inOrder[i] = new(column.Vector)
		inOrder[i].Gather(key.Vector, sorted)
	}
	firsts := order.Boundaries(inOrder, rows.Len)
	for i, end := range ends {
		kept, _ := slices.BinarySearch(firsts, end)
		ends[i] = uint32(kept)
	}
	for i, first := range firsts {
		sorted[i] = sorted[first]
	}
	return sorted[:len(firsts)], nil
}

// appendState writes the number of rows, then each value after a byte that tells whether it is NULL.
func (c *collector) appendState(dst []byte, group int) []byte {
	rows := c.appendRows(nil, uint32(group))
	if len(rows) > 0 {
		dst = binary.AppendUvarint(dst, uint64(len(rows)))
	}
	for _, row := range rows {
		for _, v := range c.rows.Cols {
			null := v.IsNull(int(row))
			if dst = append(dst, byte(flag(null))); !null {
				dst = appendValue(dst, v, int(row))
			}
		}
	}
	return dst
}

func (c *collector) mergeState(group uint32, r *stateReader) error {
	rows := r.length(len(c.rows.Cols))
	stored := make([]*column.Vector, len(c.rows.Cols))
	for i, v := range c.rows.Cols {
		stored[i] = new(column.Vector)
		stored[i].MakeZeros(v.Type, rows)
	}
	for row := range rows {
		for _, v := range stored {
			if null := r.uvarint(); r.require(null <= 1) && null == 1 {
				setNull(v, row)
			} else {
				r.value(v, row)
			}
		}
	}
	if !r.require(rows > 0) {
		return nil
	}
	return c.add(repeat(nil, group, rows), stored)
}

// eachGroup yields the range of each group's rows, and makes dst NULL where that is empty.
func eachGroup(dst *column.Vector, ends []uint32, do func(group, lo, hi int) error) error {
	lo := 0
	for group, end := range ends {
		if lo == int(end) {
			setNull(dst, group)
		} else if err := do(group, lo, int(end)); err != nil {
			return err
		}
		lo = int(end)
	}
	return nil
}
