package order

import (
	"math"
	"slices"
	"sync"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/column/kernel"
)

// A piece is a Dict vector and the place for its new codes.
type piece struct {
	src *column.Vector
	dst []uint32
}

// usage is the pieces, none of them empty, that share a dictionary.
type usage struct {
	dict   column.Dictionary
	pieces []piece
}

var codeTables = sync.Pool{New: func() any { return new([]uint32) }}

// entries returns the entries in use, in the dictionary's order, and gives the
// pieces codes that index them.
func (u *usage) entries() []string {
	rows, lo, hi := 0, uint32(math.MaxUint32), uint32(0)
	for _, p := range u.pieces {
		least, most := kernel.MinMax32(p.src.Codes[:p.src.Len])
		rows, lo, hi = rows+p.src.Len, min(lo, least), max(hi, most)
	}
	var used []uint32
	if span := int(hi-lo) + 1; span/64 > rows {
		used = u.renumberSparse(rows)
	} else {
		used = u.renumberDense(lo, span, rows)
	}
	entries := make([]string, len(used))
	u.dict.Gather(entries, used)
	return entries
}

func (u *usage) renumberDense(lo uint32, span, rows int) (used []uint32) {
	pooled := codeTables.Get().(*[]uint32)
	defer codeTables.Put(pooled)
	*pooled = column.Resize(*pooled, span)
	table := *pooled
	clear(table)
	for _, p := range u.pieces {
		for _, code := range p.src.Codes[:p.src.Len] {
			table[code-lo] = 1
		}
	}
	used = make([]uint32, min(span, rows+1))
	n := uint32(0)
	for i, inUse := range table {
		used[n], table[i] = lo+uint32(i), n
		n += inUse
	}
	for _, p := range u.pieces {
		for i, code := range p.src.Codes[:p.src.Len] {
			p.dst[i] = table[code-lo]
		}
	}
	return used[:n]
}

func (u *usage) renumberSparse(rows int) (used []uint32) {
	used = make([]uint32, 0, rows)
	for _, p := range u.pieces {
		used = append(used, p.src.Codes[:p.src.Len]...)
	}
	slices.Sort(used)
	used = slices.Compact(used)
	for _, p := range u.pieces {
		for i, code := range p.src.Codes[:p.src.Len] {
			at, _ := slices.BinarySearch(used, code)
			p.dst[i] = uint32(at)
		}
	}
	return used
}
