package parts

import (
	"sync"

	"github.com/pgch/pgch/column"
)

// A pread reaches its full speed at about scanBytes, and takes hardly longer for
// skipBytes than for one byte.
const (
	scanBytes = 64 << 10
	skipBytes = 4 << 10
)

// A segment is some columns of a row group.
type segment struct {
	reader   *Reader
	contents *contents
	group    int
	cols     []chosenColumn
}

type chosenColumn struct {
	position int // in the directory
	typ      *column.Type
	// absent is every row's value, if the directory does not have the column.
	absent *column.Vector
}

func (s *segment) Blocks() int { return blockCount(s.contents.rows[s.group]) }

func (s *segment) Rows(block int) int {
	return min(column.BlockRows, s.contents.rows[s.group]-block*column.BlockRows)
}

func (s *segment) chunk(col int) chunk {
	return chunk{s.reader, s.contents, s.group, s.cols[col].position}
}

func (s *segment) Bounds(col int) (*column.Bounds, error) {
	if s.cols[col].absent != nil {
		return nil, nil
	}
	c, t := s.chunk(col), s.cols[col].typ
	if b := c.loaded().bounds.Load(); b != nil && b.Min.Type == t {
		return b, nil
	}
	if t.Kind == column.Interval { // its representation does not order as its values do
		return nil, nil
	}
	ix, dict, err := c.open()
	if err != nil || dict != nil && !ix.sorted && len(ix.extremes) == 0 {
		return nil, err
	}
	b := ix.bounds(t, dict)
	c.loaded().bounds.Store(b)
	return b, nil
}

func (s *segment) Column(col int) (column.BlockReader, error) {
	if value := s.cols[col].absent; value != nil {
		return absentReader{s, value}, nil
	}
	c := s.chunk(col)
	ix, dict, err := c.open()
	if err != nil {
		return nil, err
	}
	return &blockReader{segment: s, typ: s.cols[col].typ, place: c.place(), index: ix, dict: dict}, nil
}

type absentReader struct {
	segment *segment
	value   *column.Vector
}

func (r absentReader) Close() {}

func (r absentReader) Read(dst *column.Vector, block int) error {
	dst.MakeConst(r.value, 0, r.segment.Rows(block))
	return nil
}

type blockReader struct {
	segment  *segment
	typ      *column.Type
	place    place
	index    *index
	dict     *dictionary
	skipText bool

	buf        *[]byte // the frames of the blocks from first to end
	first, end int
	next       int // the block after the last one read
}

var readBuffers = sync.Pool{New: func() any { return new([]byte) }}

func (r *blockReader) Close() {
	if r.buf != nil {
		readBuffers.Put(r.buf)
		r.buf, r.end = nil, 0
	}
}

func (r *blockReader) Read(dst *column.Vector, block int) error {
	frame, err := r.frame(block)
	if err != nil {
		return err
	}
	d := decoders.Get().(*decoder)
	defer decoders.Put(d)
	offset := r.index.offsets[block]
	if err = d.open(frame, offset, maxBlockPayload); err == nil {
		if r.dict != nil && !r.index.sorted {
			return r.readPlain(dst, d, block)
		}
		err = d.block(dst, r.typ, r.segment.Rows(block), r.dict)
	}
	if err != nil || r.dict == nil {
		return r.segment.reader.file.damage(r.place, offset, err)
	}
	info := &r.index.blocks[block]
	dst.MinCode, dst.MaxCode = uint32(info.min.Lo), uint32(info.max.Lo)
	return nil
}

// frame returns a block's bytes, reading ahead if the blocks are wanted in order.
func (r *blockReader) frame(block int) ([]byte, error) {
	offsets := r.index.offsets
	if block < r.first || block >= r.end {
		limit := offsets[block] + skipBytes
		if block == r.next {
			limit = offsets[block] + scanBytes
		}
		end := block + 1
		for end < len(r.index.blocks) && offsets[end] < limit {
			end++
		}
		if r.buf == nil {
			r.buf = readBuffers.Get().(*[]byte)
		}
		size := int(offsets[end] - offsets[block])
		if cap(*r.buf) < size {
			*r.buf = make([]byte, max(size, min(4*size, 2*scanBytes)))
		}
		*r.buf, r.end = (*r.buf)[:size], 0
		if err := r.segment.reader.file.read(r.place, *r.buf, offsets[block]); err != nil {
			return nil, err
		}
		r.first, r.end = block, end
	}
	r.next = block + 1
	return (*r.buf)[offsets[block]-offsets[r.first] : offsets[block+1]-offsets[r.first]], nil
}
