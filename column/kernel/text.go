package kernel

import (
	"encoding/binary"
	"math/bits"
	"slices"
	"strings"
)

// vectorizedBytes is vectorized for bytes.
func vectorizedBytes(n int) int { return 4 * vectorized(n/4) }

// Index is strings.Index for a long text and a needle that is not empty. It
// compares only where both the needle's first and last bytes stand.
func Index(text, needle string) int {
	from, gap := 0, len(needle)-1
	// Where false starts cost more than the text that they pass, the library's linear search takes over.
	for work := 0; work <= from+1024; work += len(needle) {
		n := vectorizedBytes(len(text) - gap - from)
		if n <= 0 {
			break
		}
		at := indexPairAVX2(text[from:from+n], gap, needle[0], needle[gap])
		if from += at; at < n {
			if gap <= 1 || text[from:from+gap] == needle[:gap] {
				return from
			}
			from++
		}
	}
	if at := strings.Index(text[from:], needle); at >= 0 {
		return from + at
	}
	return -1
}

// FlipBytes copies src to dst, with the bits of flip changed in each byte from lo
// to hi. It reports whether all of src is ASCII.
func FlipBytes(dst []byte, src string, lo, hi, flip byte) (ascii bool) {
	dst = dst[:len(src)]
	n, highBits := vectorizedBytes(len(src)), uint32(0)
	if n > 0 {
		highBits = flipBytesAVX2(dst[:n], src, lo, hi-lo, flip)
	}
	for ; n < len(src); n++ {
		c := src[n]
		dst[n], highBits = c^flip&-byte(flag(c-lo <= hi-lo)), highBits|uint32(c>>7)
	}
	return highBits == 0
}

// FindBytes appends offset plus the index of each byte of text that is a, or b, or at most upTo, which is ASCII.
func FindBytes(places []uint32, text string, offset uint32, a, b, upTo byte) []uint32 {
	const each, lows, spill = 0x0101010101010101, 0x7F7F7F7F7F7F7F7F, 8
	places = slices.Grow(places, len(text)+spill)
	at := vectorizedBytes(len(text))
	if at > 0 {
		places = places[:len(places)+findBytesAVX2(text[:at], places[len(places):cap(places)], offset, a, b, upTo)]
	}
	// above sets the top bit of each byte that is greater than most.
	above := func(word uint64, most byte) uint64 { return (word&lows + (lows - uint64(most)*each)) | word }
	for ; at+8 <= len(text); at += 8 {
		word := binary.LittleEndian.Uint64([]byte(text[at : at+8]))
		for found := ^(above(word^uint64(a)*each, 0)&above(word^uint64(b)*each, 0)&above(word, upTo) | lows); found != 0; found &= found - 1 {
			places = append(places, offset+uint32(at+bits.TrailingZeros64(found)/8))
		}
	}
	for ; at < len(text); at++ {
		if c := text[at]; c == a || c == b || c <= upTo {
			places = append(places, offset+uint32(at))
		}
	}
	return places
}
