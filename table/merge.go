package table

import (
	"context"
	"iter"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/pgch/pgch/budget"
	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/column/order"
	"github.com/pgch/pgch/sqlerr"
)

// merge is the rows of some neighbouring parts, cut into key ranges of bounded
// size. Each range is read, sorted and collapsed by itself, in any order and on
// any goroutine. A radix sort of a range beats a heap over its runs, because it
// works on whole columns of codes.
type merge struct {
	*schema
	// types is the schema's, and then that of the rows' ids if the reader gives them.
	types []*column.Type
	runs  []run // oldest first, which the stable sort keeps among equal keys
	rows  int
	// rangeRows is the most that a range should have, so as to stay within rangeBytes too.
	rangeRows  int
	rangeBytes int64
	// cuts holds, for each bound of a range, the row of each run where it falls.
	cuts []func() ([]int, error)
	// trail, if not nil, notes each range, and they must be read in order.
	trail *trail
	// progress, if not nil, counts the rows of rowGroups.
	progress *progress
}

type progress struct{ read, written atomic.Int64 }

// run is the rows of one part that are not deleted, with all columns. Their openers' sizes are exact.
type run struct {
	segments []column.SegmentOpener
	rows     int
	settled  bool
	inMemory bool
	// presorted, if not nil, tells which of the part's rows each of these is.
	presorted []uint32
}

// newMerge plans to merge parts, which reader gives with all their columns.
func newMerge(s *schema, inputs []*part, reader *partReader, maxRows int, maxBytes int64) (*merge, error) {
	m := &merge{schema: s, types: s.types, runs: make([]run, len(inputs)), rangeBytes: maxBytes}
	if reader.rowID >= 0 {
		m.types = append(slices.Clip(m.types), column.TypeInt64)
	}
	var storedRows, rawBytes int64
	for i, p := range inputs {
		segments, err := reader.appendSegments(nil, p, reader.numbers[p])
		if err == nil {
			segments, err = reader.narrow(segments)
		}
		if err != nil {
			return nil, err
		}
		m.runs[i] = run{segments: segments, settled: s.settled(p), inMemory: p.memory != nil}
		for _, segment := range segments {
			m.runs[i].rows += segment.Rows
		}
		meta := p.at(reader.sequence)
		m.rows, storedRows, rawBytes = m.rows+m.runs[i].rows, storedRows+meta.Rows, rawBytes+meta.RawBytes
	}
	m.rangeRows = int(max(1, min(int64(maxRows), maxBytes/max(1, rawBytes/max(1, storedRows)))))

	m.cuts = append(m.cuts, func() ([]int, error) { return make([]int, len(m.runs)), nil })
	if m.rows > m.rangeRows {
		if err := m.planCuts(); err != nil {
			return nil, err
		}
	}
	ends := make([]int, len(m.runs))
	for i, r := range m.runs {
		ends[i] = r.rows
	}
	m.cuts = append(m.cuts, func() ([]int, error) { return ends, nil })
	return m, nil
}

func (m *merge) ranges() int { return len(m.cuts) - 1 }

// keyRange is rows from[i] to to[i] of each run, one run after another.
type keyRange struct {
	*rowSet
	from, to []int
	// settled means that they are all of one settled run.
	settled bool
}

// rangeAt returns a range, which looks at ctx before it reads each column.
func (m *merge) rangeAt(ctx context.Context, index int) (r keyRange, err error) {
	if r.from, err = m.cuts[index](); err != nil {
		return r, err
	}
	if r.to, err = m.cuts[index+1](); err != nil {
		return r, err
	}
	var spans []span
	r.settled = true
	for i, run := range m.runs {
		if r.from[i] < r.to[i] {
			r.settled = run.settled && len(spans) == 0
		}
		if spans, err = run.appendSpans(spans, r.from[i], r.to[i]); err != nil {
			return r, err
		}
	}
	r.rowSet = rowsOf(m.types, spans)
	load := r.load
	r.load = func(col int) (*column.Vector, error) {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		return load(col)
	}
	return r, nil
}

// read returns the merged rows of a range. Those of one settled run need no
// sorting, nor any column but the wanted ones.
func (m *merge) read(ctx context.Context, index int, want projection) (*column.Batch, error) {
	r, err := m.rangeAt(ctx, index)
	if err != nil {
		return nil, err
	}
	if m.progress != nil {
		defer m.progress.read.Add(int64(r.Len))
	}
	if m.trail != nil {
		want.note = func(sorted []uint32) { m.trail.note(m.runs, r.from, r.to, sorted) }
	}
	if r.settled {
		if want.note != nil {
			want.note(nil)
		}
		return r.project(want.columns)
	}
	return m.arrange(r.rowSet, want)
}

// rowGroups yields all the merged rows in order. Ranges that collapsing has left
// small are joined, so that they share dictionaries.
func (m *merge) rowGroups(ctx context.Context) iter.Seq2[*column.Batch, error] {
	return func(yield func(*column.Batch, error) bool) {
		var held []*column.Batch
		rows, bytes := 0, 0
		for index := range m.ranges() {
			merged, err := m.read(ctx, index, projection{columns: m.all})
			if err != nil {
				yield(nil, err)
				return
			}
			if m.progress != nil {
				m.progress.written.Add(int64(merged.Len))
			}
			if merged.Len > 0 {
				held, rows, bytes = append(held, merged), rows+merged.Len, bytes+order.Size(merged)
			}
			if rows > 0 && (3*rows >= m.rangeRows || 3*int64(bytes) >= m.rangeBytes || index == m.ranges()-1) {
				if !yield(order.Join(held), nil) {
					return
				}
				held, rows, bytes = nil, 0, 0
			}
		}
	}
}

// span is rows lo to hi of a segment.
type span struct {
	column.Segment
	lo, hi int
}

// appendSpans adds rows lo to hi of the run. Segments are opened anew each time,
// so that a long merge does not keep all that it has read.
func (r run) appendSpans(dst []span, lo, hi int) ([]span, error) {
	for _, opener := range r.segments {
		if from, to := max(lo, 0), min(hi, opener.Rows); from < to {
			segment, err := opener.Open()
			if err != nil {
				return nil, err
			}
			dst = append(dst, span{segment, from, to})
		}
		lo, hi = lo-opener.Rows, hi-opener.Rows
	}
	return dst, nil
}

// spareBlocks are vectors to decode into. Fresh ones would be a third of the cost of FINAL.
type spareBlocks struct {
	vectors []*column.Vector
	used    int
}

var spareBlockPool = sync.Pool{New: func() any { return new(spareBlocks) }}

// next returns a new vector for strings, which a spare one would keep from being freed.
func (s *spareBlocks) next(t *column.Type) *column.Vector {
	if t.Class() == column.Strings {
		return new(column.Vector)
	}
	if s.used++; s.used > len(s.vectors) {
		s.vectors = append(s.vectors, new(column.Vector))
	}
	return s.vectors[s.used-1]
}

func (s span) appendBlocks(dst []*column.Vector, col int, t *column.Type, spare *spareBlocks) ([]*column.Vector, error) {
	reader, err := s.Column(col)
	if err != nil {
		return nil, err
	}
	defer reader.Close()
	for block, start := 0, 0; start < s.hi; block++ {
		end := start + s.Rows(block)
		if end > s.lo {
			v := spare.next(t)
			lo, hi := max(s.lo, start)-start, min(s.hi, end)-start
			if err := readRows(reader, v, block, lo, hi); err != nil {
				return nil, err
			}
			rows := v.Slice(lo, hi)
			if rows.Len < v.Len && v.Shape == column.Flat && t.Class() == column.Strings {
				rows = rows.Clone() // or a few large values would pin those of the whole block
			}
			dst = append(dst, rows)
		}
		start = end
	}
	return dst, nil
}

// readRows reads a block, of which only rows lo to hi need be right. A range of wide rows
// takes few from each run's block, and decoding all would take as much again for each run.
func readRows(reader column.BlockReader, dst *column.Vector, block, lo, hi int) error {
	if partial, ok := reader.(interface {
		ReadRows(dst *column.Vector, block, lo, hi int) error
	}); ok {
		return partial.ReadRows(dst, block, lo, hi)
	}
	return reader.Read(dst, block)
}

// rowsOf returns the rows of the spans, one after another.
func rowsOf(types []*column.Type, spans []span) *rowSet {
	rows := &rowSet{Batch: column.Batch{Cols: make([]*column.Vector, len(types))}}
	for _, span := range spans {
		rows.Len += span.hi - span.lo
	}
	rows.load = func(col int) (_ *column.Vector, err error) {
		spare := spareBlockPool.Get().(*spareBlocks)
		defer spareBlockPool.Put(spare)
		spare.used = 0
		var blocks []*column.Vector
		for _, span := range spans {
			if blocks, err = span.appendBlocks(blocks, col, types[col], spare); err != nil {
				return nil, err
			}
		}
		unpin(blocks, budget.ProcessLimit()/16)
		return order.Concat(types[col], blocks), nil
	}
	return rows
}

// readAhead runs groups on another goroutine, so that a range is merged while
// the one before is written.
func readAhead(groups iter.Seq2[*column.Batch, error]) iter.Seq2[*column.Batch, error] {
	return func(yield func(*column.Batch, error) bool) {
		ready, stop := make(chan *column.Batch), make(chan struct{})
		var failure error
		go func() {
			defer close(ready)
			defer sqlerr.Recover(&failure)
			for group, err := range groups {
				if failure = err; err != nil {
					return
				}
				select {
				case ready <- group:
				case <-stop:
					return
				}
			}
		}()
		defer func() {
			close(stop)
			for range ready { // the inputs must outlive the goroutine
			}
		}()
		for group := range ready {
			if !yield(group, nil) {
				return
			}
		}
		if failure != nil {
			yield(nil, failure)
		}
	}
}

// unpin replaces blocks of strings by copies, once their dictionaries come to more than some bytes.
// A few rows from each of many large dictionaries would keep every page of them in memory.
func unpin(blocks []*column.Vector, room int64) {
	var last column.Dictionary
	for i, v := range blocks {
		if v.Shape != column.Dict || v.Len == 0 {
			continue
		}
		entries := int(v.MaxCode-v.MinCode) + 1
		if v.Dict != last {
			last, room = v.Dict, room-int64(entries)*int64(len(v.Str(0))+len(v.Str(v.Len-1)))/2
		}
		if room < 0 && 2*entries > v.Len {
			copied := &column.Vector{Type: v.Type}
			copied.Append(v)
			for row, s := range copied.Strings {
				copied.Strings[row] = strings.Clone(s)
			}
			blocks[i] = copied
		}
	}
}
