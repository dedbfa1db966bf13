package table

import (
	"context"
	"slices"

	"github.com/pgch/pgch/catalog"
	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/sqlerr"
)

// FinalSegments implements vexec.FinalStorage. A row that fails a filter on the
// columns that keep rows apart collapses only with rows that fail it too. So
// blocks that wanted rules out by those columns' bounds and indexes stay out of the merge.
func (s *Snapshot) FinalSegments(table uint64, byPartition bool, columns []int, wanted func(column.Segment) ([]int, error)) ([]column.SegmentOpener, error) {
	view, err := s.scannedTable(catalog.ID(table))
	if err != nil {
		return nil, err
	}
	schema, err := view.schema()
	if err != nil {
		return nil, err
	}
	if !schema.collapses() {
		return s.segmentsOf(view, columns)
	}
	if slices.Contains(columns, column.RowID) {
		return nil, sqlerr.Unsupported("changing rows that are read with FINAL")
	}
	late := schema.ttl != nil && schema.ttl.late
	reader, whole := view.reader(columns, view.deleted), view.reader(schema.all, view.deleted)
	if late {
		whole.deleted = view.masked
	}
	if wanted != nil {
		whole.wanted = func(segment column.Segment) ([]int, error) { return wanted(keyBounds{segment, schema, columns}) }
	}
	sets, err := s.overlapping(view, schema, byPartition)
	if err != nil {
		return nil, err
	}
	var segments []column.SegmentOpener
	for _, parts := range sets {
		if marker, _ := schema.marker(); len(parts) == 1 && schema.settled(parts[0]) && marker < 0 {
			if segments, err = reader.appendSegments(segments, parts[0], 0); err != nil {
				return nil, err
			}
			continue
		}
		m, err := newMerge(schema, parts, whole, s.store.limits.finalRows, s.store.limits.rangeBytes)
		if err != nil {
			return nil, err
		}
		// A merged time is one of its rows' times, or a function of several rows.
		f := &final{merge: m, columns: columns, now: view.now, expires: late && (schema.Engine.MergesRows() || view.anyExpired(parts))}
		for index := range m.ranges() {
			segments = append(segments, column.SegmentOpener{Rows: m.rows / m.ranges(), Open: func() (column.Segment, error) { return f.open(index) }})
		}
	}
	return segments, nil
}

// final is a merge as a query sees it.
type final struct {
	*merge
	columns []int
	// expires means that merged rows whose time has come by now are to be left out.
	expires bool
	now     instant
}

// open merges a range.
func (f *final) open(index int) (column.Segment, error) {
	read := f.columns
	marker, hidden := f.marker()
	if marker >= 0 {
		read = including(read, marker)
	}
	if f.expires {
		read = including(read, f.ttl.reads...)
	}
	rows, err := f.read(context.Background(), index, projection{columns: read, partial: true})
	if err != nil {
		return nil, err
	}
	if rows.Len == 0 {
		return column.NewBatch(pick(f.types, f.columns)).Opener().Open()
	}
	result := &column.Batch{Cols: rows.Cols[:len(f.columns)], Len: rows.Len}
	if marker < 0 && !f.expires {
		return result.Opener().Open()
	}
	var marks, times []int64
	if marker >= 0 {
		marks = rows.Cols[slices.Index(read, marker)].Flatten(new(column.Vector)).Ints
	}
	if f.expires {
		if times, err = f.ttl.deleteTimes(rows, read, len(f.all)); err != nil {
			return nil, err
		}
	}
	shown := make([]uint32, 0, rows.Len)
	for row := range rows.Len {
		if (marks == nil || marks[row] != hidden) && (times == nil || times[row] > f.now) {
			shown = append(shown, uint32(row))
		}
	}
	if all := result; len(shown) < rows.Len {
		result = new(column.Batch)
		result.Gather(all, shown)
	}
	return result.Opener().Open()
}

// keyBounds shows a segment of all columns as one of some, with the bounds and indexes of
// only those that no merge changes. Its rows are not to be read.
type keyBounds struct {
	column.Segment
	schema  *schema
	columns []int
}

func (k keyBounds) Bounds(col int) (*column.Bounds, error) {
	if k.schema.rules[k.columns[col]] != roleKey {
		return nil, nil
	}
	return k.Segment.Bounds(k.columns[col])
}

func (k keyBounds) Index(id uint64) (*column.Batch, error) {
	indexed, ok := k.Segment.(column.IndexedSegment)
	index := findDerivation(k.schema.indexes(), catalog.ID(id))
	if !ok || index == nil || slices.ContainsFunc(index.Columns, func(col int) bool { return k.schema.rules[col] != roleKey }) {
		return nil, nil
	}
	return indexed.Index(id)
}

// narrow returns the blocks of some segments that r.wanted lists.
func (r *partReader) narrow(openers []column.SegmentOpener) (narrowed []column.SegmentOpener, err error) {
	if r.wanted == nil {
		return openers, nil
	}
	for _, opener := range openers {
		segment, err := opener.Open()
		if err != nil {
			return nil, err
		}
		blocks, err := r.wanted(segment)
		if err != nil {
			return nil, err
		}
		if blocks != nil {
			slices.Sort(blocks)
			opener = column.SegmentOpener{Open: func() (column.Segment, error) { return someBlocks{segment, blocks}, nil }}
			for _, block := range blocks {
				opener.Rows += segment.Rows(block)
			}
		}
		if opener.Rows > 0 {
			narrowed = append(narrowed, opener)
		}
	}
	return narrowed, nil
}

// someBlocks is the listed blocks of a segment.
type someBlocks struct {
	whole  column.Segment
	blocks []int
}

func (s someBlocks) Blocks() int                        { return len(s.blocks) }
func (s someBlocks) Rows(block int) int                 { return s.whole.Rows(s.blocks[block]) }
func (s someBlocks) Bounds(int) (*column.Bounds, error) { return nil, nil }

func (s someBlocks) Column(col int) (column.BlockReader, error) {
	whole, err := s.whole.Column(col)
	return someBlocksReader{whole, s.blocks}, err
}

type someBlocksReader struct {
	column.BlockReader
	blocks []int
}

func (r someBlocksReader) Read(dst *column.Vector, block int) error {
	return r.BlockReader.Read(dst, r.blocks[block])
}
