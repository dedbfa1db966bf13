package vexec

import (
	"slices"
	"sync"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/column/order"
)

// maxEncodedBuildRows is the largest build side whose plain strings are turned
// into a dictionary, so that what follows the join works once per entry.
const maxEncodedBuildRows = 1 << 16

// joinTable is the build side of a join. Once built, many workers may read it.
type joinTable struct {
	input   operator
	columns int // of the input's output; the keys follow
	schema  *keySchema
	coder   *keyCoder
	scratch keyScratch

	rows  *column.Batch // nil if there are none
	index keyIndex
	// unique means that a key's group is its only row. Otherwise byGroup lists them.
	unique     bool
	byGroup    buckets
	hasNullKey bool
	// partial means that the build side has rows besides these. hasNullKey speaks for them all.
	partial bool
	// keysOnly means that nothing asks which rows have a key, only whether any does.
	keysOnly bool
	// keptFor is the recursion for all of whose rounds the table stays the same.
	keptFor *buffer
	// lasting lets a table, once built, serve later runs too.
	lasting, built bool
	order          ordering
}

func (n *Join) compileBuild() operator {
	rows := n.Build
	if n.Nearest != nil {
		rows = &Sort{Input: rows, Keys: []SortKey{n.Nearest.order()}, Limit: NoLimit}
	}
	return (&Project{Input: rows, Exprs: n.buildColumns()}).compile()
}

func newJoinTable(n *Join, input operator) *joinTable {
	types := typesOf(n.BuildKeys)
	for i, t := range types {
		types[i] = t.WithNullable(len(n.NullsMatch) > 0 && n.NullsMatch[i])
	}
	schema := newKeySchema(types)
	order := anyOrder
	if n.Kind == First && n.Nearest == nil {
		order = storedOrder
	}
	return &joinTable{
		lasting: n.Lasting, order: order, input: input,
		columns: len(n.BuildTypes), schema: schema, coder: newKeyCoder(schema),
		keysOnly: n.Kind >= Semi && n.Residual == nil,
	}
}

func (t *joinTable) release() {
	if t.keptFor != nil || t.built {
		return
	}
	if t.rows != nil && t.rows.Len*t.rowBytes() > keptBytes {
		t.index, t.byGroup = keyIndex{}, buckets{}
		t.schema.free(1)
	}
	t.rows = nil
}

// ready builds the table, unless an earlier run, or an earlier round of the same recursion,
// has. If the rows do not fit, it returns them scattered instead.
func (t *joinTable) ready(r *run, q *quota) (*scatter, error) {
	if t.built || t.keptFor != nil && t.keptFor == r.recursion {
		return nil, nil
	}
	reads := r.bufferReads
	spilled, err := t.build(r, q)
	if t.keptFor = nil; err == nil && spilled == nil && r.bufferReads == reads {
		t.keptFor, t.built = r.recursion, t.lasting
	}
	return spilled, err
}

// rowBytes is about the most memory that indexing a row takes.
func (t *joinTable) rowBytes() int {
	bytes := 40 + 16*t.schema.words
	for _, key := range t.schema.keys {
		if key.interner != nil {
			bytes += internedBytes + guessedEntryBytes
		}
	}
	return bytes
}

func (t *joinTable) keyColumns() []int { return firstN(t.columns + len(t.schema.keys))[t.columns:] }

func (t *joinTable) build(r *run, q *quota) (spilled *scatter, _ error) {
	t.rows, t.hasNullKey = nil, false
	var mu sync.Mutex
	g := gatherer{quota: q, stores: make([]chargedStore, r.workers), rowBytes: t.rowBytes()}
	g.overflow = func(worker int, s *rowStore) error {
		mu.Lock()
		if spilled == nil {
			spilled = newScatter(r, q, t.keyColumns(), 0)
		}
		for _, b := range s.batches {
			t.hasNullKey = t.hasNullKey || slices.ContainsFunc(b.Cols[t.columns:], (*column.Vector).HasNulls)
		}
		mu.Unlock()
		for _, b := range s.batches {
			if err := spilled.add(worker, b); err != nil {
				return err
			}
		}
		*s = rowStore{}
		return nil
	}
	g.eager = true
	rows, err := g.gather(r, t.input, t.order)
	switch {
	case err != nil:
		return nil, err
	case spilled != nil:
		return spilled, spilled.flush(r)
	case rows != nil:
		for i, v := range rows.Cols[:t.columns] {
			if v.Type.Class() == column.Strings && v.Shape == column.Flat && v.Len <= maxEncodedBuildRows {
				rows.Cols[i] = order.Encode(v)
			}
		}
	}
	if r.account != nil {
		t.schema.limit(q.available(r) / 2)
	}
	return nil, t.fill(r, rows)
}

// fill makes the table one of some rows, which may be nil.
func (t *joinTable) fill(r *run, all *column.Batch) (err error) {
	t.schema.reset(r.workers)
	t.coder.reset()
	if t.rows = all; all == nil {
		t.index.reset(t.schema.words, 0)
		return nil
	}
	// An array of eight slots a row is still smaller than a hash table and its keys.
	t.index.reset(t.schema.words, 1024+8*t.rows.Len)
	keys := &column.Batch{Cols: t.rows.Cols[t.columns:], Len: t.rows.Len}
	groupOf := make([]uint32, keys.Len)
	var block, present column.Batch
	var rows []uint32
	err = r.forBlocks(1, keys.Len, func(_, lo, hi int) error {
		block.Borrow(keys, lo, hi)
		rows = t.rowsThatCanMatch(rows, &block)
		if len(rows) < block.Len {
			t.hasNullKey = true
			for row := lo; row < hi; row++ {
				groupOf[row] = noGroup
			}
		}
		if len(rows) == 0 {
			return nil
		}
		present.Gather(&block, rows)
		words, err := t.coder.encode(present.Cols, present.Len, true)
		if err != nil {
			return err
		}
		if !t.keysOnly && !t.index.staysArray(words) {
			t.index.table.reserve(&t.scratch, t.index.keys, keys.Len-lo)
		}
		groups, err := t.index.insert(&t.scratch, words)
		for i, group := range groups {
			groupOf[lo+int(rows[i])] = group
		}
		return err
	})
	t.index.seal(&t.scratch)
	if t.unique = t.index.len() == keys.Len && slices.IsSorted(groupOf); err == nil && !t.unique && !t.keysOnly {
		for row, group := range groupOf { // rows with a NULL key go in a bucket that no probe finds
			groupOf[row] = min(group, uint32(t.index.len()))
		}
		t.byGroup.fill(groupOf, t.index.len()+1)
	}
	return err
}

func (t *joinTable) rowsThatCanMatch(buf []uint32, b *column.Batch) []uint32 {
	rows := countUp(buf, 0, b.Len)
	for i, v := range b.Cols {
		if len(v.Nulls) == 0 || t.schema.keys[i].typ.Nullable {
			continue
		}
		kept := uint32(0)
		for _, row := range rows {
			rows[kept] = row
			kept += flag(!v.Nulls[row])
		}
		rows = rows[:kept]
	}
	return rows
}

// find returns the group that each row of keys matches, or noGroup.
func (t *joinTable) find(coder *keyCoder, s *keyScratch, keys *column.Batch) ([]uint32, error) {
	words, err := coder.encode(keys.Cols, keys.Len, false)
	if err != nil {
		return nil, err
	}
	groups := t.index.find(s, words)
	for i, key := range keys.Cols {
		if t.schema.keys[i].typ.Nullable {
			continue
		}
		for row, null := range key.Nulls {
			groups[row] |= -flag(null)
		}
	}
	return groups, nil
}
