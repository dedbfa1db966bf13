package parts

import (
	"math/bits"
	"sort"
	"strings"
	"unsafe"

	"github.com/pgch/pgch/column"
)

const (
	// A page is the least that must be decoded to get one string. pageEntries
	// makes that about 30 µs, and is still enough for LZ4 to find its matches.
	pageEntries = 2048
	// pageBytes bounds the text of a page with more than one entry.
	pageBytes = 256 << 10
	// maxStringBytes is PostgreSQL's limit on a value.
	maxStringBytes = 1 << 30
	// keyBytes is the most of a page's first entry that the index keeps.
	keyBytes = 64
)

// pageInfo is what the index knows of a page.
type pageInfo struct {
	offset                  int64
	size, entries, textSize int
	key                     string
}

// nextPage describes the page that the first of entries will make.
func nextPage(entries []string) pageInfo {
	info := pageInfo{entries: 1, textSize: len(entries[0]), key: entries[0][:min(len(entries[0]), keyBytes)]}
	for _, s := range entries[1:min(len(entries), pageEntries)] {
		if info.textSize+len(s) > pageBytes {
			break
		}
		info.entries, info.textSize = info.entries+1, info.textSize+len(s)
	}
	return info
}

// maxPayload allows for the text and two streams at their worst.
func (p *pageInfo) maxPayload() int { return p.textSize + 32*pageEntries }

func (e *encoder) appendPage(dst []byte, entries []string) []byte {
	e.codes = column.Resize(e.codes, 2*len(entries))
	shared, sizes := e.codes[:len(entries)], e.codes[len(entries):]
	previous := ""
	for i, s := range entries {
		n := commonPrefix(previous, s)
		shared[i], sizes[i] = uint32(n), uint32(len(s)-n)
		previous = s
	}
	dst = e.appendCodes(e.appendCodes(dst, shared), sizes)
	for i, s := range entries {
		dst = append(dst, s[shared[i]:]...)
	}
	return dst
}

func commonPrefix(a, b string) int {
	n, limit := 0, min(len(a), len(b))
	for ; n+8 <= limit; n += 8 {
		if differ := word(a[n:]) ^ word(b[n:]); differ != 0 {
			return n + bits.TrailingZeros64(differ)/8
		}
	}
	for n < limit && a[n] == b[n] {
		n++
	}
	return n
}

// word compiles to one load.
func word(s string) uint64 {
	_ = s[7]
	return uint64(s[0]) | uint64(s[1])<<8 | uint64(s[2])<<16 | uint64(s[3])<<24 |
		uint64(s[4])<<32 | uint64(s[5])<<40 | uint64(s[6])<<48 | uint64(s[7])<<56
}

// A page is decoded entries. It is immutable, and costs the garbage collector
// two pointers however many it holds.
type page struct {
	text   string
	bounds []uint32 // entry i is text[bounds[i]:bounds[i+1]]; nil in a plain chunk, whose blocks have the sizes
}

func (p *page) entry(i uint32) string { return p.text[p.bounds[i]:p.bounds[i+1]] }

// search is column.Dictionary's Search within the page.
func (p *page) search(s string) (int, bool) {
	return sort.Find(len(p.bounds)-1, func(i int) int { return strings.Compare(s, p.entry(uint32(i))) })
}

// plainPage copies the open frame.
func (d *decoder) plainPage(info *pageInfo) (*page, error) {
	if len(d.rest) != info.textSize {
		return nil, errMalformed
	}
	return &page{text: string(d.rest)}, nil
}

// page decodes the open frame.
func (d *decoder) page(info *pageInfo) (*page, error) {
	d.low, d.high = column.Resize(d.low, info.entries), column.Resize(d.high, info.entries)
	shared, sizes := d.low, d.high
	d.codes(shared)
	d.codes(sizes)

	bounds := make([]uint32, info.entries+1)
	var total, stored, previous int64
	for i, size := range sizes {
		d.require(int64(shared[i]) <= previous)
		previous = int64(shared[i]) + int64(size)
		total, stored = total+previous, stored+int64(size)
		bounds[i+1] = uint32(total)
	}
	if !d.require(total == int64(info.textSize) && stored == int64(len(d.rest))) {
		return nil, errMalformed
	}

	// Short pieces are moved as a fixed number of bytes, which takes no call or branch on their size.
	const width = 32
	text, suffixes := make([]byte, info.textSize+width), d.rest
	for i, size := range sizes {
		to := text[bounds[i]:]
		if from, n := text[bounds[max(i, 1)-1]:], shared[i]; n <= width {
			*(*[width]byte)(to) = [width]byte(from)
		} else {
			copy(to, from[:n])
		}
		if to = to[shared[i]:]; size <= width && len(suffixes) >= width {
			*(*[width]byte)(to) = [width]byte(suffixes)
		} else {
			copy(to, suffixes[:size])
		}
		suffixes = suffixes[size:]
	}
	return &page{unsafe.String(&text[0], info.textSize), bounds}, nil
}
