package order

import (
	"cmp"
	"math/bits"
	"slices"

	"github.com/pgch/pgch/column"
)

// sort puts the members in the order of their strings.
func (s *stringSet) sort() {
	s.temp = column.Resize(s.temp, len(s.members))
	s.sortFrom(s.members, 0)
}

// sortFrom sorts members whose words before the given one are equal. It loads a
// word of each into its key, sorts by that, and goes on only where keys tie.
func (s *stringSet) sortFrom(items []member, word uint32) {
	for differ := uint64(0); differ == 0; word++ {
		if items = skipEnded(items, word); len(items) < 2 {
			return
		}
		first := s.arena.word(items[0].at + 1 + word)
		for i := range items {
			x := s.arena.word(items[i].at + 1 + word)
			items[i].key, differ = bits.ReverseBytes64(x), differ|(x^first)
		}
	}
	sortKeys(items, s.temp)
	for start := 0; start < len(items); {
		end := start + 1
		for end < len(items) && items[end].key == items[start].key {
			end++
		}
		if end-start > 1 {
			s.sortFrom(items[start:end], word)
		}
		start = end
	}
}

// skipEnded puts first the members that end before a word, and returns the rest.
// Those are prefixes of all longer ones, so their sizes order them.
func skipEnded(items []member, word uint32) []member {
	ended := 0
	for i, m := range items {
		if uint64(m.size) <= 8*uint64(word) {
			items[i], items[ended] = items[ended], m
			ended++
		}
	}
	if ended > 1 {
		slices.SortFunc(items[:ended], func(a, b member) int { return cmp.Compare(a.size, b.size) })
	}
	return items[ended:]
}

// sortKeys is a radix sort from the most significant byte that differs.
func sortKeys(items, temp []member) {
	if len(items) <= insertionWords {
		for i := 1; i < len(items); i++ {
			item, j := items[i], i
			for ; j > 0 && items[j-1].key > item.key; j-- {
				items[j] = items[j-1]
			}
			items[j] = item
		}
		return
	}
	lo, hi := items[0].key, items[0].key
	for _, item := range items {
		lo, hi = min(lo, item.key), max(hi, item.key)
	}
	if lo == hi {
		return
	}
	shift := uint(bits.Len64(lo^hi)-1) & 56
	var next [256]uint32
	for _, item := range items {
		next[byte(item.key>>shift)]++
	}
	buckets, sum := next[byte(lo>>shift):int(byte(hi>>shift))+1], uint32(0)
	for i, n := range buckets {
		buckets[i], sum = sum, sum+n
	}
	for _, item := range items {
		at := &next[byte(item.key>>shift)]
		temp[*at] = item
		*at++
	}
	copy(items, temp)
	start := uint32(0)
	for _, end := range buckets {
		if end-start > 1 {
			sortKeys(items[start:end], temp)
		}
		start = end
	}
}
