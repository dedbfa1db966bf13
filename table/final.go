package table

import (
	"slices"

	"github.com/pgch/pgch/catalog"
	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/sqlerr"
)

// FinalSegments implements vexec.FinalStorage. A row that fails a filter on the
// columns that keep rows apart collapses only with rows that fail it too. So
// blocks that wanted rules out by those columns' bounds stay out of the merge.
func (s *Snapshot) FinalSegments(table uint64, columns []int, wanted func(column.Segment) ([]int, error)) ([]column.SegmentOpener, error) {
	view, err := s.table(catalog.ID(table))
	if err != nil {
		return nil, err
	}
	schema, err := view.schema()
	if err != nil {
		return nil, err
	}
	if !schema.collapses() {
		return s.Segments(table, false, columns)
	}
	if slices.Contains(columns, column.RowID) {
		return nil, sqlerr.Unsupported("changing rows that are read with FINAL")
	}
	reader := newPartReader(view.definition, columns, s.sequence, view.deleted)
	whole := newPartReader(view.definition, schema.all, s.sequence, view.deleted)
	if wanted != nil {
		whole.wanted = func(segment column.Segment) ([]int, error) { return wanted(keyBounds{segment, schema, columns}) }
	}
	var segments []column.SegmentOpener
	for _, partition := range byPartition(view.parts) {
		if len(partition) == 1 && schema.settled(partition[0]) {
			if segments, err = reader.appendSegments(segments, partition[0], 0); err != nil {
				return nil, err
			}
			continue
		}
		m, err := newMerge(schema, partition, whole, s.store.limits.finalRows, s.store.limits.rangeBytes)
		if err != nil {
			return nil, err
		}
		segments = m.appendOpeners(segments, columns)
	}
	return segments, nil
}

// keyBounds shows a segment of all columns as one of some, with the bounds of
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
