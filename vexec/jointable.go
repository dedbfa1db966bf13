package vexec

import (
	"slices"
	"sync"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/column/kernel"
	"github.com/pgch/pgch/column/order"
)

// maxDirectSlots is an array that stays in the cache, and so beats hashing however few of its slots are used.
const maxDirectSlots = 1 << 18

// joinTable is the build side of a join. Once built, many workers may read it.
type joinTable struct {
	input    operator
	columns  int // of the input's output; the keys follow
	schema   *keySchema
	indexers perWorker[indexWorker]

	rows     *column.Batch // nil if there are none
	payloads []payload     // nil, or by column
	// Keys are found in index, unless they are one integer within narrow bounds. Then they are
	// found in members, if keysOnly, and otherwise in direct.
	index   keyIndex
	members *keyBits
	direct  directIndex
	// unique means that a key's group is its only row. Otherwise byGroup lists them.
	unique     bool
	byGroup    buckets
	hasNullKey bool
	// limits is empty, or has for each band the least ordinal from each place of byGroup to
	// the end of its group, if the band is below, and otherwise the greatest up to that place.
	bands  []band
	limits [][]int64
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
		lasting: n.Lasting, order: order, input: input, bands: n.bands(),
		columns: len(n.BuildTypes), schema: schema,
		indexers: perWorker[indexWorker]{create: func() *indexWorker { return &indexWorker{coder: newKeyCoder(schema)} }},
		keysOnly: n.Kind >= Semi && n.Residual == nil,
	}
}

func (t *joinTable) release() {
	if t.keptFor != nil || t.built {
		return
	}
	if t.rows != nil && t.rows.Len*t.rowBytes() > keptBytes {
		t.index, t.direct, t.byGroup = keyIndex{}, directIndex{}, buckets{}
		clear(t.indexers.states)
		t.schema.free(1)
	}
	t.rows, t.payloads, t.members, t.limits = nil, nil, nil, nil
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
	bytes := 40 + 16*t.schema.words + 16*len(t.bands)
	for _, key := range t.schema.keys {
		if key.interner != nil {
			bytes += internedBytes + guessedEntryBytes
		}
	}
	return bytes
}

// settle charges what the table has come to take, unless its rows are few.
func (t *joinTable) settle(r *run, q *quota) error {
	if r.account == nil || t.rows.Len < minMeasuredRows {
		return nil
	}
	return q.settle(r, order.Size(t.rows)+footprint(&t.index, &t.direct, t.members, &t.byGroup, t.limits, t.schema))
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
	rows, err := g.gather(r, operatorFunc(t.runInput), t.order)
	switch {
	case err != nil:
		return nil, err
	case spilled != nil:
		return spilled, spilled.flush(r)
	}
	if r.account != nil {
		t.schema.limit(q.available(r) / 2)
	}
	if err = t.fill(r, rows); err == nil && rows != nil {
		t.encodePayloads()
	}
	return nil, err
}

// fill makes the table one of some rows, which may be nil.
func (t *joinTable) fill(r *run, all *column.Batch) (err error) {
	t.payloads, t.members, t.direct.size, t.limits = nil, nil, 0, nil
	t.schema.reset(r.workers)
	if t.rows = all; all == nil {
		t.index.reset(t.schema.words, 0)
		return nil
	}
	// An array of eight slots a row is still smaller than a hash table and its keys.
	slots := 1024 + 8*t.rows.Len
	t.index.reset(t.schema.words, slots)
	keys := &column.Batch{Cols: t.rows.Cols[t.columns:], Len: t.rows.Len}
	t.hasNullKey = t.hasNullKey || slices.ContainsFunc(keys.Cols, (*column.Vector).HasNulls)
	if t.schema.words == 1 && keys.Cols[0].Type.Class() == column.Ints {
		key := keys.Cols[0]
		if _, exact := exactRange(key); exact && t.keysOnly {
			t.members, err = newKeyBits(r, key)
			return err
		}
		if k := rangeOf(key, max(slots, min(maxDirectSlots, 256*key.Len))); k.shift == 0 {
			if t.unique = t.direct.fill(key, k, &t.byGroup); t.unique {
				t.putInKeyOrder(key)
			}
			return t.sortBands(r, min(int(k.size), key.Len))
		}
	}
	distinct, err := t.fillIndex(r, keys)
	if err != nil {
		return err
	}
	return t.sortBands(r, distinct)
}

// putInKeyOrder spares probes the direct index's array, if many unique keys have no gap.
func (t *joinTable) putInKeyOrder(key *column.Vector) {
	if x := &t.direct; len(x.groups) > column.BlockRows && int(x.size) == key.Len && !key.HasNulls() {
		sorted := new(column.Batch)
		sorted.Gather(t.rows, x.groups[:x.size])
		t.rows, x.groups = sorted, nil
	}
}

// finder is one worker's memory for find.
type finder struct {
	coder   *keyCoder
	scratch keyScratch
	bits    bitsScratch
	keys    []*column.Vector
	decoded []column.Vector
}

// isSparse reports whether v is the few rows that a filter has left of a large dictionary's.
// To take those as plain strings is less work than to go through the dictionary.
func isSparse(v *column.Vector) bool {
	const maxRows, minEntries = column.BlockRows / 6, 32 * column.BlockRows
	return v.Shape == column.Dict && v.Len <= maxRows && v.MaxCode-v.MinCode >= minEntries
}

// decodeSparse returns keys with those that are sparse as Flat strings, unless their codes are ids.
func (f *finder) decodeSparse(keys *column.Batch) []*column.Vector {
	f.keys, f.decoded = append(f.keys[:0], keys.Cols...), column.Resize(f.decoded, len(keys.Cols))
	for i, v := range f.keys {
		if isSparse(v) && !f.coder.keys[i].interner.adopts(v.Dict, false) {
			f.keys[i] = v.Flatten(&f.decoded[i])
			column.Touch(f.keys[i].Strings)
		}
	}
	return f.keys
}

// runInput decodes the sparse keys of the build side as they come, which spares one core the merge of their dictionaries.
func (t *joinTable) runInput(r *run, want ordering, emit sink) error {
	return t.input.run(r, want, func(worker int, b *column.Batch) error {
		if slices.ContainsFunc(b.Cols[t.columns:], isSparse) {
			b = &column.Batch{Cols: slices.Clone(b.Cols), Len: b.Len}
			for i, v := range b.Cols[t.columns:] {
				if isSparse(v) {
					b.Cols[t.columns+i] = v.Flatten(new(column.Vector))
					column.Touch(b.Cols[t.columns+i].Strings)
				}
			}
		}
		return emit(worker, b)
	})
}

// find returns the group that each row of keys matches, or noGroup.
func (t *joinTable) find(f *finder, keys *column.Batch) (groups []uint32, err error) {
	switch {
	case t.members != nil:
		if groups, err = t.members.test(&f.bits, keys.Cols[0]); err != nil {
			return nil, err
		}
		kernel.Affine(groups, groups, 1, noGroup) // group 0 for a flag that is set
	case t.direct.size > 0:
		f.bits.flags = column.Resize(f.bits.flags, keys.Len)
		groups = f.bits.flags
		t.direct.find(groups, keys.Cols[0], &f.bits.flat)
	default:
		words, err := f.coder.encode(f.decodeSparse(keys), keys.Len, false)
		if err != nil {
			return nil, err
		}
		groups = t.index.find(&f.scratch, words)
	}
	t.dropNullKeys(groups, keys)
	return groups, nil
}
