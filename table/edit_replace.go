package table

import (
	"slices"
	"sort"
	"sync"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/column/order"
)

// An UPDATE's new rows come after all others. Where order decides the outcome,
// that would let an old version win. So the later rows of their keys move with
// them, and all are stored again in the order that they had.

// replacement gathers the new rows of an edit.
type replacement struct {
	mu sync.Mutex
	// ids are those of the deleted rows, in the order of the new ones.
	ids    []int64
	blocks []replacedBlock
}

type replacedBlock struct {
	place
	rows *column.Batch
}

// KeepRowsApart says whether the blocks that are inserted from now on are stored
// without being collapsed. Merges and FINAL collapse them all the same.
func (t *Txn) KeepRowsApart(apart bool) { t.rowsApart = apart }

// screen checks a block that is being inserted, and reports whether an edit has taken it.
func (t *Txn) screen(w *write, block *column.Batch, at place) (taken bool, err error) {
	t.mu.Lock()
	w.apart = w.apart || t.rowsApart
	plain := !w.def.Engine.PicksRows() && !w.def.HasTTL()
	t.mu.Unlock()
	if r := w.replacing; r != nil {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.blocks = append(r.blocks, replacedBlock{at, block.Clone()})
		return true, nil
	}
	if plain {
		return false, nil
	}
	s, err := t.schemaFor(w)
	if err != nil {
		return false, err
	}
	if block.Len >= t.store.limits.directRows { // its times are computed as it is written
		return false, s.checkMarks(block)
	}
	return false, s.checkRows(block)
}

// checkRows fails for rows that a flush or a query could not make sense of.
func (s *schema) checkRows(block *column.Batch) error {
	if err := s.checkMarks(block); err != nil || s.ttl == nil {
		return err
	}
	return s.ttl.check(block)
}

// storeReplacements inserts the edit's new rows, with the rows that must stay after them.
func (e *Edit) storeReplacements() error {
	r := e.write.replacing
	if e.write.replacing = nil; r == nil || len(r.blocks) == 0 {
		return nil
	}
	var batches []*column.Batch
	for _, block := range inOrder(r.blocks) {
		batches = append(batches, block.rows)
	}
	rows := order.Join(batches)
	if rows.Len == len(r.ids) {
		s, err := e.view.schema()
		if err != nil {
			return err
		}
		e.Within = Selection{}
		followers, ids, err := e.followers(s, rows, r.ids)
		if err != nil {
			return err
		}
		var all column.Vector
		copy(all.MakeInts(column.TypeInt64, len(r.ids)+len(ids)), slices.Concat(r.ids, ids))
		joined := order.Join(slices.Insert(followers, 0, rows))
		rows = new(column.Batch)
		rows.Gather(joined, sortRows([]*column.Vector{&all}, all.Len))
		// A row that another commit added meanwhile would now come too early.
		if err := e.txn.Rely(e.Snapshot, e.view.ID); err != nil {
			return err
		}
	}
	e.write.apart = true
	position := e.txn.NextOrder()
	defer e.txn.EndOrder(position)
	return e.txn.Insert(e.view.Table, rows, position)
}

// followers deletes and returns the rows that have the key of a new row and come after its place.
func (e *Edit) followers(s *schema, rows *column.Batch, ids []int64) (found []*column.Batch, foundIDs []int64, err error) {
	f, err := newKeyFinder(s, rows, ids)
	if err != nil {
		return nil, nil, err
	}
	idColumn := len(s.all)
	columns := append(slices.Clone(s.all), idColumn)
	reader := e.view.reader(append(slices.Clone(s.all), column.RowID), e.view.masked)
	reader.wanted = f.blocks
	visit := func(source *blockSource, block int) error {
		if err := source.read(block, including(s.orderKey.columns, idColumn)); err != nil {
			return err
		}
		later, err := f.later(&source.Batch, source.Cols[idColumn])
		if err != nil || len(later) == 0 {
			return err
		}
		fresh := e.Delete(gather(source.Cols[idColumn], later), nil)
		if len(fresh) == 0 {
			return nil
		}
		if err := source.read(block, s.all); err != nil {
			return err
		}
		for i, at := range fresh {
			fresh[i] = later[at]
			foundIDs = append(foundIDs, source.Cols[idColumn].Int(int(later[at])))
		}
		picked := new(column.Batch)
		picked.Gather(&column.Batch{Cols: source.Cols[:idColumn], Len: source.Len}, fresh)
		found = append(found, picked)
		return nil
	}
	for number := int(slices.Min(ids) >> rowBits); number < len(e.view.parts); number++ {
		openers, err := reader.appendSegments(nil, e.view.parts[number], number)
		if err == nil {
			openers, err = reader.narrow(openers)
		}
		if err == nil {
			err = eachBlockOf(openers, columns, len(columns), visit)
		}
		if err != nil {
			return nil, nil, err
		}
	}
	return found, foundIDs, nil
}

// keyFinder recognizes the sorting keys of some rows.
type keyFinder struct {
	keys *keyEvaluator
	// firsts holds the least id among the rows of each encoded key.
	firsts map[string]int64
	buf    []byte
	// leading is the column that is sorted by first, or -1, and values is the rows' values of it, ascending.
	leading int
	values  *column.Vector
}

func newKeyFinder(s *schema, rows *column.Batch, ids []int64) (*keyFinder, error) {
	f := &keyFinder{keys: s.orderKey.evaluator(), firsts: map[string]int64{}, leading: -1}
	keys, err := f.keys.eval(rows)
	if err != nil {
		return nil, err
	}
	for row, id := range ids {
		f.buf = appendPartition(f.buf[:0], keys, row)
		if first, ok := f.firsts[string(f.buf)]; !ok || id < first {
			f.firsts[string(f.buf)] = id
		}
	}
	if s.leading >= 0 && !keys[0].HasNulls() {
		f.leading, f.values = s.leading, gather(keys[0], sortRows(keys[:1], rows.Len))
	}
	return f, nil
}

// blocks lists those whose bounds admit one of the keys, or is nil for all.
func (f *keyFinder) blocks(segment column.Segment) ([]int, error) {
	if f.leading < 0 {
		return nil, nil
	}
	bounds, err := segment.Bounds(f.leading)
	if bounds == nil {
		return nil, err
	}
	blocks := []int{}
	for block := range segment.Blocks() {
		if bounds.Min.IsNull(block) {
			continue
		}
		at := sort.Search(f.values.Len, func(i int) bool { return column.CompareRows(f.values, i, bounds.Min, block) >= 0 })
		if at < f.values.Len && column.CompareRows(f.values, at, bounds.Max, block) <= 0 {
			blocks = append(blocks, block)
		}
	}
	return blocks, nil
}

// later lists the rows of a block that have one of the keys, and come after its first row.
func (f *keyFinder) later(b *column.Batch, ids *column.Vector) (rows []uint32, err error) {
	keys, err := f.keys.eval(b)
	for row := 0; row < b.Len && err == nil; row++ {
		f.buf = appendPartition(f.buf[:0], keys, row)
		if first, ok := f.firsts[string(f.buf)]; ok && ids.Int(row) > first {
			rows = append(rows, uint32(row))
		}
	}
	return rows, err
}
