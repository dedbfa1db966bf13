package table

import (
	"slices"

	"github.com/pgch/pgch/column"
)

// blockSource reads a segment's blocks into a batch, where each column has its position in the table.
type blockSource struct {
	column.Batch
	segment column.Segment
	opened  []int // the segment's columns
	readers []column.BlockReader
}

func newBlockSource(segment column.Segment, opened []int, width int) *blockSource {
	return &blockSource{column.Batch{Cols: make([]*column.Vector, width)}, segment, opened, make([]column.BlockReader, len(opened))}
}

func (s *blockSource) read(block int, columns []int) error {
	s.Len = s.segment.Rows(block)
	for _, col := range columns {
		i := slices.Index(s.opened, col)
		if s.readers[i] == nil {
			reader, err := s.segment.Column(i)
			if err != nil {
				return err
			}
			s.readers[i], s.Cols[col] = reader, new(column.Vector)
		}
		if err := s.readers[i].Read(s.Cols[col], block); err != nil {
			return err
		}
	}
	return nil
}

func (s *blockSource) close() {
	for _, reader := range s.readers {
		if reader != nil {
			reader.Close()
		}
	}
}

// eachBlockOf visits the blocks of some segments in order. visit reads the columns that it needs.
func eachBlockOf(openers []column.SegmentOpener, opened []int, width int, visit func(source *blockSource, block int) error) error {
	for _, opener := range openers {
		segment, err := opener.Open()
		if err != nil {
			return err
		}
		source := newBlockSource(segment, opened, width)
		for block := 0; block < segment.Blocks() && err == nil; block++ {
			err = visit(source, block)
		}
		if source.close(); err != nil {
			return err
		}
	}
	return nil
}

// eachBlock shows all of a part's stored rows, in batches of the table's width that have only some columns.
func (d *definition) eachBlock(p *part, sequence uint64, columns []int, visit func(*column.Batch) error) error {
	openers, err := newPartReader(d, columns, sequence, nil).appendSegments(nil, p, 0)
	if err != nil {
		return err
	}
	return eachBlockOf(openers, columns, len(d.Columns), func(source *blockSource, block int) error {
		if err := source.read(block, columns); err != nil {
			return err
		}
		return visit(&source.Batch)
	})
}

// readSegments visits every block in order. visit only borrows it.
func readSegments(openers []column.SegmentOpener, width int, visit func(*column.Batch) error) error {
	all := positionsUpTo(width)
	return eachBlockOf(openers, all, width, func(source *blockSource, block int) error {
		if err := source.read(block, all); err != nil {
			return err
		}
		return visit(&source.Batch)
	})
}

// storedSegments returns the rows in a part's file, expired or not, but for the deleted ones.
func storedSegments(def *definition, p *part, columns []int, deleted *mask) ([]column.SegmentOpener, error) {
	return newPartReader(def, columns, 0, masks{p: deleted}).appendSegments(nil, p, 0)
}

func gather(v *column.Vector, rows []uint32) *column.Vector {
	picked := new(column.Vector)
	picked.Gather(v, rows)
	return picked
}

// retyped returns computed values, which are known to fit a column's type, as that type's.
func retyped(v *column.Vector, t *column.Type) *column.Vector {
	v = v.Slice(0, v.Len)
	if v.Type = t; !t.Nullable {
		v.Nulls = nil
	}
	return v
}
