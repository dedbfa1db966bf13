package kernel

import "strings"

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
