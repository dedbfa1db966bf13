package table

import (
	"slices"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/column/order"
)

// rowSet is rows whose columns are read on demand, so that a merge holds its
// input one column at a time.
type rowSet struct {
	column.Batch // has nil for a column that is not held
	load         func(col int) (*column.Vector, error)
}

func (r *rowSet) column(col int) (*column.Vector, error) {
	if v := r.Cols[col]; v != nil {
		return v, nil
	}
	return r.load(col)
}

// hold is column, and keeps the column for later calls.
func (r *rowSet) hold(col int) (_ *column.Vector, err error) {
	r.Cols[col], err = r.column(col)
	return r.Cols[col], err
}

// gather returns the given rows of a column.
func (r *rowSet) gather(col int, rows []uint32) (*column.Vector, error) {
	v, err := r.column(col)
	if err != nil {
		return nil, err
	}
	return gather(v, rows), nil
}

// project returns all the rows of some columns.
func (r *rowSet) project(columns []int) (_ *column.Batch, err error) {
	result := &column.Batch{Cols: make([]*column.Vector, len(columns)), Len: r.Len}
	for i, col := range columns {
		if result.Cols[i], err = r.column(col); err != nil {
			return nil, err
		}
	}
	return result, nil
}

// key computes a key, and holds on to the columns that it reads.
func (r *rowSet) key(k key) (_ []*column.Vector, err error) {
	for _, col := range k.columns {
		if _, err = r.hold(col); err != nil {
			return nil, err
		}
	}
	return k.evaluator().eval(&r.Batch)
}

// runsOf returns where each run of equal keys starts in sorted, and then len(sorted).
func runsOf(keys []*column.Vector, sorted []uint32) []uint32 {
	inOrder := make([]*column.Vector, len(keys))
	for i, v := range keys {
		inOrder[i] = gather(v, sorted)
	}
	return append(order.Boundaries(inOrder, len(sorted)), uint32(len(sorted)))
}

// projection is what the reader of arranged rows wants of them.
type projection struct {
	columns []int
	// partial means that other readers of the same rows may want other columns.
	// They must all get the same rows, so a state that will not merge is an
	// error, where otherwise it would keep its row apart.
	partial bool
	// keepZeros keeps the rows whose sums are all zero.
	keepZeros bool
	// note, if not nil, is told the order that the rows were put in, unless they collapse.
	note func(sorted []uint32)
}

// arrange sorts and collapses rows of one partition.
func (s *schema) arrange(rows *rowSet, want projection) (*column.Batch, error) {
	if rows.Len == 0 {
		return new(column.Batch), nil
	}
	keys, err := rows.key(s.sortKey)
	if err != nil {
		return nil, err
	}
	if s.collapses() {
		sorted, starts := sortIntoRuns(keys, rows.Len)
		return s.assemble(rows, sorted, starts, want)
	}
	sorted := sortRows(keys, rows.Len)
	if want.note != nil {
		want.note(sorted)
	}
	return s.assemble(rows, sorted, nil, want)
}

// assemble returns the rows that sorted lists. If the engine collapses them, starts divides them into runs of equal keys.
func (s *schema) assemble(rows *rowSet, sorted, starts []uint32, want projection) (_ *column.Batch, err error) {
	if s.collapses() {
		if !s.Engine.PicksRows() {
			return s.collapse(rows, sorted, newGroups(starts), want)
		}
		if sorted, err = s.winners(rows, sorted, starts); err != nil {
			return nil, err
		}
	}
	result := &column.Batch{Cols: make([]*column.Vector, len(want.columns)), Len: len(sorted)}
	for i, col := range want.columns {
		if result.Cols[i], err = rows.gather(col, sorted); err != nil {
			return nil, err
		}
	}
	return result, nil
}

// split lends emit the arranged rows of each partition that a block has
// rows in, and tells it whether that is the only one. Rows may all have vanished.
func (s *schema) split(block *column.Batch, emit func(partition string, rows *column.Batch, only bool) error) error {
	rows := &rowSet{Batch: *block}
	partitions, err := rows.key(s.partitionKey)
	if err != nil {
		return err
	}
	keys, err := rows.key(s.sortKey)
	if err != nil {
		return err
	}
	sorted := sortRows(slices.Concat(partitions, keys), rows.Len)
	starts := []uint32{0, uint32(rows.Len)}
	if compareKeys(partitions, int(sorted[0]), partitions, int(sorted[rows.Len-1])) != 0 {
		starts = runsOf(partitions, sorted)
	}
	gathered, _ := s.gathered.Get().(*column.Batch)
	if gathered == nil {
		gathered = new(column.Batch)
	}
	defer s.recycle(gathered)
	for i, start := range starts[:len(starts)-1] {
		piece := gathered
		switch members := sorted[start:starts[i+1]]; {
		case s.collapses():
			if piece, err = s.assemble(rows, members, runsOf(keys, members), projection{columns: s.all}); err != nil {
				return err
			}
		case len(members) == block.Len && slices.IsSorted(members):
			piece = block
		default:
			gathered.Gather(block, members)
		}
		if err := emit(string(appendPartition(nil, partitions, int(sorted[start]))), piece, len(starts) == 2); err != nil {
			return err
		}
	}
	return nil
}

// recycle keeps a batch's memory for the next block, which fresh pages would slow down, and lets its strings go.
func (s *schema) recycle(b *column.Batch) {
	for _, v := range b.Cols {
		clear(v.Strings[:cap(v.Strings)])
		v.Dict = nil
	}
	s.gathered.Put(b)
}

// encodeStrings returns the block with the strings that repeat as sorted
// dictionaries, so that sorting and splitting it moves only codes. States seldom
// repeat and are never sorted by, so they stay as they are.
func encodeStrings(block *column.Batch) *column.Batch {
	encoded := &column.Batch{Cols: slices.Clone(block.Cols), Len: block.Len}
	for i, v := range encoded.Cols {
		if v.Type.Class() == column.Strings && v.Type.Kind != column.State {
			encoded.Cols[i] = order.EncodeRepeated(v)
		}
	}
	return encoded
}
