package agg

import (
	"container/heap"
	"iter"
	"math/bits"

	"github.com/pgch/pgch/column"
)

// marks remembers which entries of dictionaries without repeats each of a few groups has
// met, as a bit a code. That counts distinct strings without hashing one, and
// decodes only those that lie where two dictionaries overlap: on a table's sort
// key, almost none.
type marks map[column.Dictionary]*bitmaps

// HasNoRepeats reports whether a dictionary's entries all differ: it is sorted, or says so by a method of that name.
func HasNoRepeats(dict column.Dictionary) bool {
	_, says := dict.(interface{ HasNoRepeats() })
	return says || dict.Sorted()
}

// markedGroups is how many groups can have marks, so that a set of them is a word.
const markedGroups = 64

// bitmaps has a bit for each entry of a dictionary, for the groups that have met any.
type bitmaps [markedGroups][]uint64

func (m marks) of(dict column.Dictionary) *bitmaps {
	if m[dict] == nil {
		m[dict] = new(bitmaps)
	}
	return m[dict]
}

func (b *bitmaps) of(group uint32, dict column.Dictionary) []uint64 {
	if b[group] == nil {
		b[group] = make([]uint64, (dict.Len()+63)/64)
	}
	return b[group]
}

func (m marks) add(groups []uint32, v *column.Vector) {
	b := m.of(v.Dict)
	for i, code := range v.Codes[:len(groups)] {
		bitmap := b[groups[i]%markedGroups]
		if bitmap == nil {
			bitmap = b.of(groups[i], v.Dict)
		}
		bitmap[code/64] |= 1 << (code % 64)
	}
}

// unsorted reports whether count cannot walk some dictionary beside other strings.
func (m marks) unsorted() bool {
	for dict := range m {
		if !dict.Sorted() {
			return true
		}
	}
	return false
}

func (m marks) merge(group uint32, from marks, fromGroup uint32) {
	for dict, b := range from {
		if b[fromGroup] != nil {
			merged := m.of(dict).of(group, dict)
			for i, word := range b[fromGroup] {
				merged[i] |= word
			}
		}
	}
}

// entries yields, a batch at a time, the strings that a group has met in each dictionary.
func (m marks) entries(group uint32) iter.Seq[[]string] {
	return func(yield func([]string) bool) {
		for dict, b := range m {
			for c := (cursor{dict: dict, bitmaps: b[group : group+1]}); c.fill(); {
				if !yield(c.entries) {
					return
				}
			}
		}
	}
}

// count adds to counts[i] the number of distinct strings that group lo+i has met,
// here or in more, which ascends. An unsorted dictionary must be all that there is.
func (m marks) count(counts []int64, lo int, more window) {
	var queue cursors
	if len(more.entries) > 0 {
		queue = append(queue, &cursor{window: more})
	}
	for dict, b := range m {
		if c := (&cursor{dict: dict, bitmaps: b[lo:][:len(counts)]}); !dict.Sorted() {
			c.skip(counts, dict.Len()+63)
		} else if c.fill() {
			queue = append(queue, c)
		}
	}
	for heap.Init(&queue); len(queue) > 0; {
		var groups uint64
		for entry := queue[0].entry(); len(queue) > 0 && queue[0].entry() == entry; {
			c := queue[0]
			groups |= c.groups[c.at]
			if c.at++; c.at < len(c.entries) {
				heap.Fix(&queue, 0)
				continue
			}
			if heap.Pop(&queue); c.dict == nil {
				continue
			}
			end := c.dict.Len() // of the entries that no other cursor can have
			if len(queue) > 0 {
				end, _ = c.dict.Search(queue[0].entry())
			}
			if c.skip(counts, end); c.fill() {
				heap.Push(&queue, c)
			}
		}
		for ; groups != 0; groups &= groups - 1 {
			counts[bits.TrailingZeros64(groups)]++
		}
	}
}

// window is some ascending strings, each with the set of groups that have met it.
type window struct {
	entries []string
	groups  []uint64
}

// cursor walks the marked entries of a dictionary.
type cursor struct {
	dict    column.Dictionary // nil if the window is all there is
	bitmaps [][]uint64
	next    int // the word of the bitmaps that follows the window
	window
	at    int
	codes []uint32
}

// windowEntries is how many entries a cursor decodes, at least, before it looks
// for a stretch to skip: enough to hide the cost of that search.
const windowEntries = 256

func (c *cursor) entry() string { return c.entries[c.at] }

// fill moves the window on, and reports whether any entries were left.
func (c *cursor) fill() bool {
	c.codes, c.groups, c.at = c.codes[:0], c.groups[:0], 0
	var groups [64]uint64
	for words := (c.dict.Len() + 63) / 64; c.next < words && len(c.codes) < windowEntries; c.next++ {
		var met uint64
		for g, bitmap := range c.bitmaps {
			if bitmap == nil {
				continue
			}
			met |= bitmap[c.next]
			for word := bitmap[c.next]; word != 0; word &= word - 1 {
				groups[bits.TrailingZeros64(word)] |= 1 << g
			}
		}
		for ; met != 0; met &= met - 1 {
			bit := bits.TrailingZeros64(met)
			c.codes, c.groups = append(c.codes, uint32(c.next*64+bit)), append(c.groups, groups[bit])
			groups[bit] = 0
		}
	}
	c.entries = column.Resize(c.entries, len(c.codes))
	c.dict.Gather(c.entries, c.codes)
	return len(c.codes) > 0
}

// skip counts, without decoding them, the whole words of entries below the code end.
func (c *cursor) skip(counts []int64, end int) {
	last := max(end/64, c.next)
	for g, bitmap := range c.bitmaps {
		if bitmap != nil {
			for _, word := range bitmap[c.next:last] {
				counts[g] += int64(bits.OnesCount64(word))
			}
		}
	}
	c.next = last
}

// cursors is a heap, with the least entry first.
type cursors []*cursor

func (q cursors) Len() int           { return len(q) }
func (q cursors) Less(i, j int) bool { return q[i].entry() < q[j].entry() }
func (q cursors) Swap(i, j int)      { q[i], q[j] = q[j], q[i] }
func (q *cursors) Push(c any)        { *q = append(*q, c.(*cursor)) }
func (q *cursors) Pop() any {
	last := (*q)[len(*q)-1]
	*q = (*q)[:len(*q)-1]
	return last
}
