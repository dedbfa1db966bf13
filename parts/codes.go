package parts

import (
	"math/bits"
	"slices"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/column/kernel"
)

// The encodings of a stream of codes. The numbers are stored.
const (
	streamPacked byte = iota
	streamPatched
	streamRuns
	streamDeltas
)

const (
	// maxDepth is how deep streams nest: runs, deltas, patched, and the deltas
	// of the outliers' rows, packed.
	maxDepth = 5
	// deltaZero is added to deltas, so that they order as signed numbers.
	deltaZero = 1 << 31
)

// levels has a buffer for each depth of nesting.
type levels [maxDepth][]uint32

func (l *levels) at(depth, n int) []uint32 {
	l[depth] = column.Resize(l[depth], n)
	return l[depth]
}

// appendCodes appends a stream of at least one code.
func (e *encoder) appendCodes(dst []byte, codes []uint32) []byte {
	return e.appendStream(dst, codes, 0)
}

func (e *encoder) appendStream(dst []byte, codes []uint32, depth int) []byte {
	switch chooseStream(codes, depth == 0) {
	case streamRuns:
		var buf [column.BlockRows / 8]byte
		ends := buf[:(len(codes)+7)/8]
		runs := kernel.FindRuns(e.levels.at(depth, len(codes)), ends, codes)
		dst = append(appendCount(append(dst, streamRuns), len(runs)), ends...)
		return e.appendStream(dst, runs, depth+1)
	case streamDeltas:
		dst, deltas := e.beginDeltas(dst, codes, depth)
		return e.appendPatched(dst, deltas, depth+1)
	}
	return e.appendPatched(dst, codes, depth)
}

// beginDeltas appends all of a deltas stream but the deltas, which it returns.
func (e *encoder) beginDeltas(dst []byte, codes []uint32, depth int) ([]byte, []uint32) {
	deltas := e.levels.at(depth, len(codes))
	kernel.Deltas(deltas[1:], codes, deltaZero)
	deltas[0] = deltas[min(1, len(deltas)-1)] // any will do, and this one widens nothing
	return appendCount(append(dst, streamDeltas), codes[0]-deltas[0]+deltaZero), deltas
}

// appendPatched packs codes as narrowly as pays, and lists those that do not fit.
func (e *encoder) appendPatched(dst []byte, codes []uint32, depth int) []byte {
	lo, hi := kernel.MinMax32(codes)
	p := choosePacking(codes, lo, hi)
	if p.least == lo && p.width >= uint(bits.Len32(hi-lo)) {
		return appendPacked(dst, codes, p)
	}
	buf := e.levels.at(depth, 2*len(codes))
	flags := buf[:len(codes)]
	kernel.InRange(flags, codes, p.least+1<<p.width, p.least-1)
	rows := kernel.Select(buf[len(codes):], flags)
	if len(rows) == 0 { // the packing wraps around to hold them all
		return appendPacked(dst, codes, p)
	}
	outliers := buf[:len(rows)]
	kernel.Gather(outliers, codes, rows)

	dst = appendPacked(appendCount(append(dst, streamPatched), len(rows)), codes, p)
	dst, gaps := e.beginDeltas(dst, rows, depth+1)
	dst = appendPacked(dst, gaps, fullPacking(kernel.MinMax32(gaps)))
	return appendPacked(dst, outliers, fullPacking(kernel.MinMax32(outliers)))
}

func appendPacked(dst []byte, codes []uint32, p packing) []byte {
	dst = append(appendCount(append(dst, streamPacked), p.least), byte(p.width))
	start, size := len(dst), kernel.PackedSize(len(codes), p.width)
	dst = slices.Grow(dst, size)[:start+size]
	kernel.Pack(dst[start:], codes, p.width, p.least)
	return dst
}

// codes fills dst from a stream.
func (d *decoder) codes(dst []uint32) { d.stream(dst, 0) }

func (d *decoder) stream(dst []uint32, depth int) {
	if !d.require(depth < maxDepth) {
		return
	}
	switch d.byte() {
	case streamPacked:
		least, width := uint32(d.uvarint()), uint(d.byte())
		if packed := d.bytes(kernel.PackedSize(len(dst), width)); d.require(width <= 32) {
			kernel.Unpack(dst, packed, width, least)
		}
	case streamPatched:
		n := d.count(len(dst))
		buf := d.levels.at(depth, 2*n)
		rows, outliers := buf[:n], buf[n:]
		d.stream(dst, depth+1)
		d.stream(rows, depth+1)
		d.stream(outliers, depth+1)
		d.require(patch(dst, rows, outliers))
	case streamRuns:
		n := d.count(len(dst))
		ends, runs := d.bytes((len(dst)+7)/8), d.levels.at(depth, n+kernel.Lanes)
		if d.stream(runs[:n], depth+1); !d.failed {
			d.require(kernel.ExpandRuns(dst, runs, ends) == n)
		}
	case streamDeltas:
		first := uint32(d.uvarint())
		d.stream(dst, depth+1)
		kernel.PrefixSum(dst, first, deltaZero)
	default:
		d.require(false)
	}
}

// patch sets dst[rows[i]] to values[i], and reports whether all rows were in range.
func patch[T any](dst []T, rows []uint32, values []T) bool {
	values = values[:len(rows)]
	for i, row := range rows {
		if uint(row) >= uint(len(dst)) {
			return false
		}
		dst[row] = values[i]
	}
	return true
}
