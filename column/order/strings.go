package order

import "math/bits"

// prefixed is a string, known by its row, with a few of its bytes at hand so
// that sorting seldom follows the pointer.
type prefixed struct {
	prefix uint64
	row    uint32
}

// prefixBytes of a prefix are from the string. The last byte tells how many of
// them are not padding, or is prefixBytes+1 if the string goes on.
const prefixBytes = 7

func prefixOf(s string) uint64 {
	if len(s) > prefixBytes {
		word := uint64(s[0])<<56 | uint64(s[1])<<48 | uint64(s[2])<<40 | uint64(s[3])<<32 |
			uint64(s[4])<<24 | uint64(s[5])<<16 | uint64(s[6])<<8 | uint64(s[7])
		return word&^0xff | (prefixBytes + 1)
	}
	prefix := uint64(len(s))
	for i := range len(s) {
		prefix |= uint64(s[i]) << (uint(56-8*i) % 64)
	}
	return prefix
}

// sortStrings sorts distinct strings that share their first depth bytes.
func sortStrings(items, temp []prefixed, values []string, depth int) {
	if len(items) < 2 {
		return
	}
	for differ := uint64(0); differ == 0; depth += prefixBytes {
		first := prefixOf(values[items[0].row][depth:])
		for i := range items {
			prefix := prefixOf(values[items[i].row][depth:])
			items[i].prefix, differ = prefix, differ|(prefix^first)
		}
	}
	sortPrefixes(items, temp)
	for start := 0; start < len(items); {
		end := start + 1
		for end < len(items) && items[end].prefix == items[start].prefix {
			end++
		}
		if end-start > 1 {
			sortStrings(items[start:end], temp, values, depth)
		}
		start = end
	}
}

// sortPrefixes is a radix sort from the most significant byte that differs.
func sortPrefixes(items, temp []prefixed) {
	if len(items) <= insertionWords {
		for i := 1; i < len(items); i++ {
			item, j := items[i], i
			for ; j > 0 && items[j-1].prefix > item.prefix; j-- {
				items[j] = items[j-1]
			}
			items[j] = item
		}
		return
	}
	lo, hi := items[0].prefix, items[0].prefix
	for _, item := range items {
		lo, hi = min(lo, item.prefix), max(hi, item.prefix)
	}
	if lo == hi {
		return
	}
	shift := uint(bits.Len64(lo^hi)-1) & 56
	var next [256]uint32
	for _, item := range items {
		next[byte(item.prefix>>shift)]++
	}
	buckets, sum := next[byte(lo>>shift):int(byte(hi>>shift))+1], uint32(0)
	for i, n := range buckets {
		buckets[i], sum = sum, sum+n
	}
	for _, item := range items {
		at := &next[byte(item.prefix>>shift)]
		temp[*at] = item
		*at++
	}
	copy(items, temp)
	start := uint32(0)
	for _, end := range buckets {
		if end-start > 1 {
			sortPrefixes(items[start:end], temp)
		}
		start = end
	}
}
