package column

// RowID is the position of a stored table's hidden column: a bigint that tells
// the rows of one snapshot apart, and ascends in their stored order.
const RowID = -1

// PartName and PartitionID are the positions of two more hidden columns, of text: where a row is stored.
const (
	PartName    = -2
	PartitionID = -3
)

// Segment is a run of blocks that can be read in any order, one column at a
// time: a row group of a part, rows in memory, or generated rows. Columns are
// numbered as in the list that the segment was opened with. It is safe for
// concurrent use.
type Segment interface {
	Blocks() int
	// Rows returns the size of a block, from 1 to BlockRows.
	Rows(block int) int
	// Bounds returns nil if nothing is known about the column.
	Bounds(col int) (*Bounds, error)
	// Column returns a reader for one goroutine.
	Column(col int) (BlockReader, error)
}

// BlockReader reads the blocks of one column. It is fastest in ascending order.
type BlockReader interface {
	// Read makes dst the rows of a block. They stay valid after Close.
	Read(dst *Vector, block int) error
	Close()
}

// SizeReader is a BlockReader of strings that stores their sizes apart.
type SizeReader interface {
	// SkipText lets Read give any strings of the right sizes.
	SkipText()
}

// Bounds holds, in row i of each vector, the least and greatest value in block
// i, leaving out NULLs. Both rows are NULL if the block has no other value. It
// is immutable.
type Bounds struct {
	Min, Max *Vector
	// HasNulls is empty, or tells for each block whether it holds a NULL.
	HasNulls []bool
}

// SegmentOpener produces a segment when a worker is ready to scan it, which
// lets costly ones, such as a merged key range, be made in parallel and one by one.
type SegmentOpener struct {
	// Rows is an estimate, for planning.
	Rows int
	Open func() (Segment, error)
	// Part numbers, from 1, the stored part that the rows lie in, and Partition is that part's
	// encoded partition key. Both are zero for any other rows.
	Part      int
	Partition []byte
}

// IndexedSegment is a Segment that may have skip indexes.
type IndexedSegment interface {
	// Index returns an index's entries, a row for each block, or nil if it has not been built.
	Index(id uint64) (*Batch, error)
}

// Opener returns an opener for rows in memory, which must not change while they are read.
func (b *Batch) Opener() SegmentOpener {
	return SegmentOpener{Rows: b.Len, Open: func() (Segment, error) { return batchSegment{b}, nil }}
}

type batchSegment struct{ *Batch }

func (s batchSegment) Blocks() int                 { return (s.Len + BlockRows - 1) / BlockRows }
func (s batchSegment) Rows(block int) int          { return min(BlockRows, s.Len-block*BlockRows) }
func (s batchSegment) Bounds(int) (*Bounds, error) { return nil, nil }
func (s batchSegment) Column(col int) (BlockReader, error) {
	return vectorReader{s.Cols[col]}, nil
}

type vectorReader struct{ *Vector }

func (r vectorReader) Close() {}
func (r vectorReader) Read(dst *Vector, block int) error {
	dst.Borrow(r.Vector, block*BlockRows, min(r.Len, (block+1)*BlockRows))
	return nil
}
