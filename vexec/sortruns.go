package vexec

import (
	"slices"
	"sort"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/column/order"
	"github.com/pgch/pgch/vexec/spill"
)

// sorter gathers rows that are to be sorted. When they do not fit, each worker sorts what
// it holds into a run on disk, and the runs are merged at the end. Equal rows that one
// worker added keep their order.
type sorter struct {
	gatherer
	keys []SortKey
	runs [][]*tape // by worker
}

// sortRowBytes is what order.Top needs for a row.
const sortRowBytes = 32

// newSorter returns one of whose rows only the first end matter. The operator needs rowBytes more for each.
func newSorter(r *run, q *quota, keys []SortKey, end, rowBytes int) *sorter {
	s := &sorter{keys: keys, runs: make([][]*tape, r.workers)}
	s.quota, s.stores, s.rowBytes = q, make([]chargedStore, r.workers), sortRowBytes+rowBytes
	s.overflow = func(worker int, store *rowStore) error {
		all, err := store.drain(r, 1)
		if err != nil {
			return err
		}
		var (
			w     tapeWriter
			block column.Batch
		)
		if runs := s.runs[worker]; len(runs) > 0 {
			w.file = runs[0].file
		} else {
			w.file = q.newFile(r)
		}
		rows := order.Top(orderKeys(keys, all), all.Len, 0, end)
		err = r.forBlocks(1, len(rows), func(_, lo, hi int) error {
			block.Gather(all, rows[lo:hi])
			return w.write(&block)
		})
		if err != nil {
			return err
		}
		run, err := w.finish()
		s.runs[worker] = append(s.runs[worker], run)
		return err
	}
	return s
}

// add also charges for the copies that sorting makes of strings which have no sorted dictionary.
func (s *sorter) add(r *run, worker int, b *column.Batch) error {
	const textCopies, stringBytes = 3, 96
	if err := s.gatherer.add(r, worker, b); err != nil || r.account == nil || s.stores[worker].rows == 0 {
		return err
	}
	bytes := 0
	for _, key := range s.keys {
		v := b.Cols[key.Column : key.Column+1]
		if v[0].Type.Class() == column.Strings && (v[0].Shape == column.Flat || v[0].Shape == column.Dict && !v[0].Dict.Sorted()) {
			bytes += textCopies*order.Size(&column.Batch{Cols: v, Len: b.Len}) + stringBytes*b.Len
		}
	}
	if bytes == 0 {
		return nil
	}
	return s.charge(r, worker, s.stores[worker].bytes+bytes)
}

// gather is the gatherer's, through add.
func (s *sorter) gather(r *run, input operator, want ordering) (*column.Batch, error) {
	if err := input.run(r, want, func(worker int, b *column.Batch) error { return s.add(r, worker, b) }); err != nil {
		return nil, err
	}
	return s.finish(r)
}

// merge visits positions lo to hi of the rows of a sorter that has overflowed and finished.
func (s *sorter) merge(r *run, lo, hi int, visit func(*column.Batch) error) error {
	runs, rows, widest := slices.Concat(s.runs...), 0, 1
	for _, run := range runs {
		rows, widest = rows+run.rows, max(widest, run.widest)
	}
	// Of each run, a merge holds a chunk, and may hold it twice more while sorting it.
	runBytes := 3 * widest
	width := min(len(runs), max(2, s.available(r)/2/runBytes))
	if err := s.settle(r, width*runBytes); err != nil {
		return err
	}
	var file *spill.File
	for at := 0; len(runs) > width; at++ {
		n := min(width, len(runs)-width+1)
		if at+n > len(runs) || file == nil {
			at, file = 0, s.newFile(r)
		}
		w := tapeWriter{tape: tape{file: file}}
		if err := s.mergeRuns(r, runs[at:at+n], 0, hi, w.write); err != nil {
			return err
		}
		merged, err := w.finish()
		if err != nil {
			return err
		}
		done := slices.Clone(runs[at : at+n])
		runs = slices.Replace(runs, at, at+n, merged)
		for _, run := range done {
			if !slices.ContainsFunc(runs, func(t *tape) bool { return t.file == run.file }) {
				run.file.Close()
			}
		}
	}
	r.sourceRows = max(0, min(rows, hi)-lo)
	return s.mergeRuns(r, runs, lo, hi, visit)
}

// runCursor is the rows of a run's current chunk from at on.
type runCursor struct {
	*tape
	next, at int
	chunk    *column.Batch
	taken    column.Batch
}

// mergeRuns works in rounds. Each takes from all runs the rows up to the end of the chunk that
// ends first, which no unread row can precede, and sorts them: far cheaper than a heap of rows.
func (s *sorter) mergeRuns(r *run, runs []*tape, lo, hi int, visit func(*column.Batch) error) error {
	var (
		reader  spill.Reader
		cursors []*runCursor
		pieces  []*column.Batch
		out     column.Batch
	)
	for _, run := range runs {
		cursors = append(cursors, &runCursor{tape: run, chunk: column.NewBatch(run.types)})
	}
	for position := 0; position < hi; {
		cursors = slices.DeleteFunc(cursors, func(c *runCursor) bool { return c.at == c.chunk.Len && c.next == len(c.chunks) })
		if err := r.proceed(); err != nil || len(cursors) == 0 {
			return err
		}
		first := 0
		for i, c := range cursors {
			if c.at == c.chunk.Len {
				if err := reader.Read(c.chunk, c.file, c.chunks[c.next]); err != nil {
					return err
				}
				c.next, c.at = c.next+1, 0
			}
			if least := cursors[first].chunk; compareRows(s.keys, c.chunk, c.chunk.Len-1, least, least.Len-1) < 0 {
				first = i
			}
		}
		start, bound := position, cursors[first].chunk
		pieces = pieces[:0]
		for i, c := range cursors {
			past := int(flag(i <= first)) // rows that equal the bound wait if their run is a later one
			n := sort.Search(c.chunk.Len-c.at, func(n int) bool { return compareRows(s.keys, c.chunk, c.at+n, bound, bound.Len-1) >= past })
			if n > 0 {
				c.taken.Borrow(c.chunk, c.at, c.at+n)
				pieces, c.at, position = append(pieces, &c.taken), c.at+n, position+n
			}
		}
		if position <= lo {
			continue
		}
		all := order.Join(pieces)
		for rows := range slices.Chunk(order.Top(orderKeys(s.keys, all), all.Len, max(0, lo-start), hi-start), column.BlockRows) {
			out.Gather(all, rows)
			if err := visit(&out); err != nil {
				return err
			}
		}
	}
	return nil
}

func compareRows(keys []SortKey, a *column.Batch, i int, b *column.Batch, j int) int {
	for _, key := range keys {
		if c := key.compare(a.Cols[key.Column], i, b.Cols[key.Column], j); c != 0 {
			return c
		}
	}
	return 0
}
