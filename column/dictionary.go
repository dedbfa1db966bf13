package column

import (
	"slices"

	"github.com/pgch/pgch/column/kernel"
)

// Dictionary gives the strings behind a Dict vector's codes. An entry never
// changes, so a result computed for a code may be remembered for as long as the
// dictionary, compared by ==, stays the same. An unsorted one may gain entries,
// from the goroutine that produces its vectors.
//
// A stored dictionary reads its pages on demand, and reports a damaged one by
// sqlerr.Raise. It may be read only while the snapshot that it came from is held.
type Dictionary interface {
	Len() int
	// Sorted reports whether the entries strictly ascend, so that codes compare
	// as their strings do.
	Sorted() bool
	Entry(code uint32) string
	// Gather sets dst[i] to entry codes[i].
	Gather(dst []string, codes []uint32)
	// Search returns the code of the first entry that is not less than s, or Len,
	// and whether that entry is s. The dictionary must be sorted.
	Search(s string) (code int, found bool)
}

// StringList is a Dictionary in memory.
type StringList struct {
	Entries   []string
	Ascending bool
}

func (l *StringList) Len() int                            { return len(l.Entries) }
func (l *StringList) Sorted() bool                        { return l.Ascending }
func (l *StringList) Entry(code uint32) string            { return l.Entries[code] }
func (l *StringList) Gather(dst []string, codes []uint32) { kernel.Gather(dst, l.Entries, codes) }
func (l *StringList) Search(s string) (int, bool)         { return slices.BinarySearch(l.Entries, s) }
