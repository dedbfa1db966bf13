package native

import (
	"encoding/binary"
	"io"

	"github.com/pgch/pgch/budget"
	"github.com/pgch/pgch/sqlerr"
)

const (
	// maxBlockBytes bounds a block, which is held whole. ClickHouse writes blocks of a few megabytes.
	maxBlockBytes = 1 << 30
	// A small file allocates little, and in a large one few parts straddle two buffers and are copied.
	firstBuffer, fullBuffer = 16 << 10, 4 << 20
	// readAhead is how much is read at a time, so that strings are walked while they are in cache.
	readAhead = 256 << 10
)

// The parts of a LowCardinality column's header.
const (
	dictionaryVersion = 1
	keyWidthMask      = 0xff
	sharedKeys        = 1 << 8
	ownKeys           = 1 << 9
)

// part is where the values of one layout lie in a block. It is immutable.
type part struct {
	*layout
	rows  int
	nulls []byte
	// data is the values, a list's ends, or the key of each row of a dictionary.
	data  []byte
	parts []*part // for the layout's members
}

// end returns how many elements a list has in its first rows.
func (p *part) end(rows int) int {
	if rows == 0 {
		return 0
	}
	return int(binary.LittleEndian.Uint64(p.data[8*(rows-1):]))
}

// cutter takes runs of bytes off a stream. Memory follows the bytes that have come, never
// a size that they claim. After the first failure, which stays in err, it takes nothing.
type cutter struct {
	src io.Reader
	// buf starts at the run being measured. What lies before has been given away.
	buf        []byte
	bufferSize int
	blockBytes int
	err        error
}

func (c *cutter) fail(err error) {
	if c.err == nil {
		c.err = err
	}
}

// fill reports whether buf could be made to hold n bytes. The stream's end is no failure.
func (c *cutter) fill(n int) bool {
	for len(c.buf) < n && c.err == nil {
		if len(c.buf) == cap(c.buf) {
			c.bufferSize = min(max(4*c.bufferSize, firstBuffer), fullBuffer)
			c.buf = append(make([]byte, 0, max(c.bufferSize, 2*len(c.buf))), c.buf...)
		}
		got, err := c.src.Read(c.buf[len(c.buf):min(cap(c.buf), max(n, len(c.buf)+readAhead))])
		c.buf = c.buf[:len(c.buf)+got]
		if err == io.EOF {
			break
		}
		c.fail(err)
	}
	return len(c.buf) >= n && c.err == nil
}

// need is fill for count values of a width after the first at bytes, which must be there.
func (c *cutter) need(at int, count uint64, width int) bool {
	if count > uint64((maxBlockBytes-c.blockBytes-at)/width) {
		c.fail(damaged("a block claims more than %d bytes", maxBlockBytes).WithHint("If the file is sound, write it with a smaller max_block_size."))
	} else if err := c.afford(at + int(count)*width); err != nil {
		c.fail(err)
	} else if !c.fill(at + int(count)*width) {
		c.fail(damaged("the file ends inside a block"))
	}
	return c.err == nil
}

// afford asks for memory before the buffer grows to n bytes, or the block passes the limit of one value.
func (c *cutter) afford(n int) error {
	if n <= cap(c.buf) && c.blockBytes+n <= budget.MaxValue() {
		return nil
	}
	return budget.Afford(c.blockBytes + n)
}

func (c *cutter) take(count uint64, width int) []byte {
	if !c.need(0, count, width) {
		return nil
	}
	n := int(count) * width
	run := c.buf[:n:n]
	c.buf, c.blockBytes = c.buf[n:], c.blockBytes+n
	return run
}

func (c *cutter) word() uint64 {
	if run := c.take(1, 8); run != nil {
		return binary.LittleEndian.Uint64(run)
	}
	return 0
}

// peekVarint reads the number at an offset in buf, and returns where it ends.
func (c *cutter) peekVarint(at int) (x uint64, end int) {
	for size := uint64(1); c.need(at, size, 1); size++ {
		x, n := binary.Uvarint(c.buf[at : at+int(size)])
		if n > 0 {
			return x, at + n
		}
		if n < 0 {
			c.fail(damaged("a length does not fit 64 bits"))
		}
	}
	return 0, 0
}

func (c *cutter) varint() uint64 {
	x, end := c.peekVarint(0)
	c.take(uint64(end), 1)
	return x
}

func (c *cutter) name() string {
	const maxName = 4 << 20 // fits an Enum16 with all its labels
	size := c.varint()
	if size > maxName {
		c.fail(damaged("a name claims %d bytes", size))
	}
	return string(c.take(size, 1))
}

func (c *cutter) strings(rows uint64) []byte {
	at := 0
	for c.need(at, rows, 1) && rows > 0 { // each string takes a byte at least
		for buf := c.buf; rows > 0 && at < len(buf) && buf[at] < 0x80; rows-- {
			at += 1 + int(buf[at])
		}
		if at > maxBlockBytes-c.blockBytes {
			break
		}
		if rows > 0 {
			size, end := c.peekVarint(at)
			if c.need(end, size, 1) {
				at, rows = end+int(size), rows-1
			}
		}
	}
	return c.take(uint64(at), 1)
}

// column cuts all of a column that follows its type.
func (c *cutter) column(l *layout, rows uint64) *part {
	for n := l.dictionaries(); n > 0 && rows > 0; n-- {
		if version := c.word(); version != dictionaryVersion {
			c.fail(damaged("LowCardinality has version %d", version))
		}
	}
	return c.part(l, rows)
}

func (c *cutter) part(l *layout, rows uint64) *part {
	p := &part{layout: l, rows: int(rows)}
	if l.nullable && l.form != dictionary {
		p.nulls = c.take(rows, 1)
	}
	switch l.form {
	case fixed:
		p.data = c.take(rows, l.width)
	case text:
		p.data = c.strings(rows)
	case list:
		p.data = c.take(rows, 8)
		rows = c.elements(p.data)
	case dictionary:
		c.dictionary(p)
		return p
	}
	for _, member := range l.members {
		p.parts = append(p.parts, c.part(member, rows))
	}
	return p
}

// elements checks a list's ends, and returns the last.
func (c *cutter) elements(ends []byte) (last uint64) {
	for ; len(ends) >= 8; ends = ends[8:] {
		end := binary.LittleEndian.Uint64(ends)
		if end < last {
			c.fail(damaged("an array ends before it starts"))
		}
		last = end
	}
	return last
}

func (c *cutter) dictionary(p *part) {
	if p.rows == 0 {
		p.parts = []*part{c.part(p.members[0], 0)}
		return
	}
	flags := c.word()
	if flags&sharedKeys != 0 {
		c.fail(sqlerr.Unsupported("a LowCardinality dictionary that blocks share"))
	} else if flags&ownKeys == 0 || flags&keyWidthMask > 3 {
		c.fail(damaged("LowCardinality has flags %#x", flags))
	}
	p.parts = []*part{c.part(p.members[0], c.word())}
	if rows := c.word(); rows != uint64(p.rows) {
		c.fail(damaged("LowCardinality has %d rows, not %d", rows, p.rows))
	}
	p.data = c.take(uint64(p.rows), 1<<(flags&3))
}
