package table

import (
	"slices"

	"github.com/pgch/pgch/column"
)

// rowBits is how much of a row's id numbers it within its part. The rest is the
// part's place in the snapshot's list.
const rowBits = 40

// partReader opens some columns of a table's parts as they were at a sequence number.
type partReader struct {
	def      *definition
	sequence uint64
	deleted  masks
	// columns is those asked for but for column.RowID, which is at rowID among them, or -1.
	columns []int
	rowID   int
	// numbers has the parts' places in the snapshot's list, if ids are read.
	numbers map[*part]int
	// resetting, if not nil, is the columns to open in a part that has expired values at the view's time.
	resetting []int
	view      *tableView
	// wanted, if not nil, lists the blocks that a merge needs, or is nil for all.
	wanted func(column.Segment) ([]int, error)
}

// newPartReader reads values as they are stored, expired or not.
func newPartReader(def *definition, columns []int, sequence uint64, deleted masks) *partReader {
	return &partReader{
		def: def, sequence: sequence, deleted: deleted, columns: withoutRowID(columns), rowID: slices.Index(columns, column.RowID),
	}
}

func withoutRowID(columns []int) []int {
	if at := slices.Index(columns, column.RowID); at >= 0 {
		return slices.Delete(slices.Clone(columns), at, at+1)
	}
	return columns
}

// reader shows the view's values, without the given rows.
func (v *tableView) reader(columns []int, deleted masks) *partReader {
	r := newPartReader(v.definition, columns, v.sequence, deleted)
	r.view, r.resetting = v, v.resets.inputs(r.columns)
	if r.rowID >= 0 {
		r.numbers = make(map[*part]int, len(v.parts))
		for i, p := range v.parts {
			r.numbers[p] = i
		}
	}
	return r
}

// rowGroups returns all the rows of a part.
func (r *partReader) rowGroups(p *part) (groups []column.SegmentOpener, err error) {
	if r.view != nil && r.view.unreadable[p] != nil {
		return p.unreadable(r.view.unreadable[p]), nil
	}
	if r.view == nil || !r.view.resetsIn(p) {
		if groups, err = r.def.storedGroups(p, r.columns, r.sequence); p.file != nil {
			groups = r.def.withIndexes(p, groups)
		}
		return groups, err
	}
	if r.resetting == nil {
		return r.def.storedGroups(p, r.columns, r.sequence)
	}
	groups, err = r.def.storedGroups(p, r.resetting, r.sequence)
	r.view.resets.over(groups, r.resetting, r.def.types)
	return groups, err
}

// appendSegments adds the rows of a part that are not deleted. number goes into their ids.
func (r *partReader) appendSegments(dst []column.SegmentOpener, p *part, number int) ([]column.SegmentOpener, error) {
	groups, err := r.rowGroups(p)
	if err != nil {
		return nil, err
	}
	deleted := r.deleted[p]
	if deleted == nil && r.rowID < 0 {
		return append(dst, groups...), nil
	}
	end := 0
	for _, group := range groups {
		start := end
		end += group.Rows
		switch live := group.Rows - deleted.count(start, end); {
		case live == group.Rows && r.rowID < 0:
			dst = append(dst, group)
		case live > 0:
			dst = append(dst, column.SegmentOpener{Rows: live, Open: func() (column.Segment, error) {
				whole, err := group.Open()
				if err != nil {
					return nil, err
				}
				s := &liveSegment{whole: whole, deleted: deleted, rowID: r.rowID, firstID: int64(number) << rowBits}
				s.listBlocks(start)
				return s, nil
			}})
		}
	}
	return dst, nil
}

// liveSegment is a segment without its deleted rows, and with their ids if asked.
// Its bounds still count the deleted rows, so they hold but may not be tight.
type liveSegment struct {
	whole   column.Segment
	deleted *mask
	rowID   int
	firstID int64 // of the part
	// numbers lists the blocks of whole that have rows left, and blocks describes them.
	numbers []uint32
	blocks  []liveBlock
}

// liveBlock is rows lo to hi of a part.
type liveBlock struct{ lo, hi int }

func (s *liveSegment) listBlocks(lo int) {
	count := s.whole.Blocks()
	s.numbers, s.blocks = make([]uint32, 0, count), make([]liveBlock, 0, count)
	for number := range count {
		hi := lo + s.whole.Rows(number)
		if !s.deleted.covers(lo, hi) {
			s.numbers, s.blocks = append(s.numbers, uint32(number)), append(s.blocks, liveBlock{lo, hi})
		}
		lo = hi
	}
}

func (s *liveSegment) Blocks() int { return len(s.blocks) }

func (s *liveSegment) Rows(block int) int {
	b := s.blocks[block]
	return b.hi - b.lo - s.deleted.count(b.lo, b.hi)
}

// inWhole returns the position in whole of any column but the id.
func (s *liveSegment) inWhole(col int) int {
	if s.rowID >= 0 && col > s.rowID {
		return col - 1
	}
	return col
}

func (s *liveSegment) Bounds(col int) (*column.Bounds, error) {
	if col == s.rowID {
		return nil, nil
	}
	all, err := s.whole.Bounds(s.inWhole(col))
	if all == nil || len(s.blocks) == s.whole.Blocks() {
		return all, err
	}
	bounds := &column.Bounds{Min: gather(all.Min, s.numbers), Max: gather(all.Max, s.numbers)}
	if len(all.HasNulls) > 0 {
		for _, number := range s.numbers {
			bounds.HasNulls = append(bounds.HasNulls, all.HasNulls[number])
		}
	}
	return bounds, nil
}

func (s *liveSegment) Column(col int) (column.BlockReader, error) {
	if col == s.rowID {
		return idReader{s}, nil
	}
	whole, err := s.whole.Column(s.inWhole(col))
	return &liveReader{BlockReader: whole, segment: s}, err
}

type liveReader struct {
	column.BlockReader
	segment *liveSegment
	whole   column.Vector
	live    []uint32
}

func (r *liveReader) Read(dst *column.Vector, block int) error {
	return r.ReadRows(dst, block, 0, r.segment.Rows(block))
}

func (r *liveReader) ReadRows(dst *column.Vector, block, lo, hi int) error {
	b, number := r.segment.blocks[block], int(r.segment.numbers[block])
	if r.segment.Rows(block) == b.hi-b.lo {
		return readRows(r.BlockReader, dst, number, lo, hi)
	}
	r.live = r.segment.deleted.clearRows(r.live, b.lo, b.hi)
	if err := readRows(r.BlockReader, &r.whole, number, int(r.live[lo]), int(r.live[hi-1])+1); err != nil {
		return err
	}
	dst.Gather(&r.whole, r.live)
	if !dst.Type.Nullable {
		dst.Nulls = nil // the NULLs were deleted before SET NOT NULL
	}
	return nil
}

type idReader struct{ *liveSegment }

func (r idReader) Close() {}

func (r idReader) Read(dst *column.Vector, block int) error {
	b := r.blocks[block]
	codes := dst.MakePacked(column.TypeInt64, b.hi-b.lo, r.firstID+int64(b.lo), 1, uint32(b.hi-b.lo-1))
	dst.Codes = r.deleted.clearRows(codes, b.lo, b.hi)
	dst.Len = len(dst.Codes)
	return nil
}
