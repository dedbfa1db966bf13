package column

import (
	"encoding/binary"
	"math/bits"
	"slices"
	"unsafe"
)

// AppendSplitCells appends a string cell for each field of s between separators, and counts them.
func AppendSplitCells(dst []byte, s string, separator byte) (_ []byte, count int) {
	const each, tops = 0x0101010101010101, 0x8080808080808080
	src, to := unsafe.Slice(unsafe.StringData(s), len(s)), len(dst)+1
	dst = slices.Grow(dst, 2*len(s)+2) // No byte takes more than two.
	dst = dst[:cap(dst)]
	dst[to-1] = cellString
	for len(src) > 0 {
		if len(src) >= 8 {
			// Copy a word, and keep it up to the first separator or byte that must be escaped.
			word := binary.LittleEndian.Uint64(src)
			binary.LittleEndian.PutUint64(dst[to:], word)
			other := word ^ each*uint64(separator)
			plain := bits.TrailingZeros64(((other-each)&^other|(word-each*(cellEscape+1))&^word)&tops) / 8
			if src, to = src[plain:], to+plain; plain == 8 {
				continue
			}
		}
		switch c := src[0]; {
		case c == separator:
			dst[to], dst[to+1], to, count = 0, cellString, to+2, count+1
		case c <= cellEscape:
			dst[to], dst[to+1], to = cellEscape, c+1, to+2
		default:
			dst[to], to = c, to+1
		}
		src = src[1:]
	}
	return append(dst[:to], 0), count + 1
}
