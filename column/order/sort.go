// Package order sorts rows and builds sorted dictionaries, for inserts, merges,
// ORDER BY, windows and joins alike.
//
// Values order as in column.CompareRows, that is, by their representation. Where
// equal values have several (Numeric, Interval), the caller passes the canonical
// one. Arguments are never changed, and every function is safe for concurrent use.
package order

import (
	"math/bits"
	"slices"
	"sync"

	"github.com/pgch/pgch/column"
)

// Key is one column to sort by. NullsFirst does not depend on Descending.
type Key struct {
	Vector                 *column.Vector
	Descending, NullsFirst bool
}

// fewRows is where comparing rows stops being cheaper than preparing their keys.
const fewRows = 12

// Sort returns the row numbers in the order of the keys. Equal rows keep their order.
func Sort(keys []Key, rows int) []uint32 { return Top(keys, rows, 0, rows) }

// Top returns positions lo to hi of what Sort would, without sorting the other
// rows. Positions past the last row are left out.
func Top(keys []Key, rows, lo, hi int) []uint32 {
	hi = min(hi, rows)
	if lo >= hi {
		return []uint32{}
	}
	if rows <= fewRows {
		return sortFew(keys, rows)[lo:hi]
	}
	// The sort is stable, so a last key that is in order already changes nothing.
	for len(keys) > 0 && keys[len(keys)-1].inOrder(rows) {
		keys = keys[:len(keys)-1]
	}
	result := make([]uint32, hi-lo)
	if len(keys) == 0 {
		countFrom(result, lo)
		return result
	}
	s := sorters.Get().(*sorter)
	s.sort(keys, rows, lo, result)
	sorters.Put(s)
	return result
}

func sortFew(keys []Key, rows int) []uint32 {
	result := make([]uint32, rows)
	countFrom(result, 0)
	slices.SortStableFunc(result, func(a, b uint32) int {
		for _, key := range keys {
			if c := key.compare(int(a), int(b)); c != 0 {
				return c
			}
		}
		return 0
	})
	return result
}

func countFrom(dst []uint32, first int) {
	for i := range dst {
		dst[i] = uint32(first + i)
	}
}

// A sorter works in rounds. Each packs as many key bits as fit above the row
// number into one word a row and sorts the words. Only rows that are still tied
// go on to the next round, so later keys are often never read.
type sorter struct {
	packer
	rows        []uint32 // the rows of all ties, end to end, ascending within each
	ties, spare []tie
	words, temp []uint64
}

// A tie is a number of rows that are equal so far and start at a position of the full order.
type tie struct{ position, rows uint32 }

var sorters = sync.Pool{New: func() any { return new(sorter) }}

// sort fills result with the positions from first on.
func (s *sorter) sort(keys []Key, rows, first int, result []uint32) {
	s.start(keys, rows)
	defer s.finish()
	s.rows = column.Resize(s.rows, rows)
	countFrom(s.rows, 0)
	s.ties = append(s.ties[:0], tie{0, uint32(rows)})
	s.temp = column.Resize(s.temp, rows)
	rowBits := uint(bits.Len(uint(rows - 1)))
	for len(s.ties) > 0 {
		s.words = column.Resize(s.words, len(s.rows))
		s.pack(s.words, s.rows, rowBits)
		ties, rest := s.ties, s.words
		s.rows, s.ties, s.spare = s.rows[:0], s.spare[:0], s.ties
		for _, t := range ties {
			s.settle(rest[:t.rows], rowBits, int(t.position), first, result)
			rest = rest[t.rows:]
		}
	}
}

// settle sorts the words of one tie, stores the rows that fall within result,
// and queues the smaller ties that remain there.
func (s *sorter) settle(words []uint64, rowBits uint, position, first int, result []uint32) {
	words, dropped := narrowWords(words, rowBits, first-position, first+len(result)-position)
	position += dropped
	sortWords(words, s.temp, rowBits)

	rowMask := uint64(1)<<rowBits - 1
	lo, hi := max(first-position, 0), min(first+len(result)-position, len(words))
	wanted := result[position+lo-first:][:hi-lo]
	for i, word := range words[lo:hi] {
		wanted[i] = uint32(word & rowMask)
	}
	if s.exhausted() {
		return
	}
	for start := 0; start < hi; {
		end := start + 1
		for end < len(words) && words[end]^words[start] <= rowMask {
			end++
		}
		if end-start > 1 && end > lo {
			s.ties = append(s.ties, tie{uint32(position + start), uint32(end - start)})
			for _, word := range words[start:end] {
				s.rows = append(s.rows, uint32(word&rowMask))
			}
		}
		start = end
	}
}
