package order

import (
	"math"
	"slices"
	"sync"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/column/kernel"
)

// usage is which entries of a dictionary some vectors use.
type usage struct {
	dict  column.Dictionary
	codes []uint32 // ascending
	// places gives the index in codes of each code from least on. It is empty if
	// the codes are so sparse that searching for them is cheaper.
	places []uint32
	least  uint32
	memory *[]uint32
}

var codeTables = sync.Pool{New: func() any { return new([]uint32) }}

// find looks at Dict vectors, none of them empty. The caller must release u.
func (u *usage) find(dict column.Dictionary, vectors []*column.Vector) {
	rows, lo, hi := 0, uint32(math.MaxUint32), uint32(0)
	for _, v := range vectors {
		least, most := kernel.MinMax32(v.Codes[:v.Len])
		rows, lo, hi = rows+v.Len, min(lo, least), max(hi, most)
	}
	*u = usage{dict: dict, least: lo, memory: codeTables.Get().(*[]uint32)}
	span := int(hi-lo) + 1
	if span/64 > rows {
		codes := (*u.memory)[:0]
		for _, v := range vectors {
			codes = append(codes, v.Codes[:v.Len]...)
		}
		slices.Sort(codes)
		*u.memory, u.codes = codes, slices.Compact(codes)
		return
	}

	*u.memory = column.Resize(*u.memory, 2*span)
	places := (*u.memory)[:span]
	clear(places)
	for _, v := range vectors {
		for _, code := range v.Codes[:v.Len] {
			places[code-lo] = 1
		}
	}
	u.places, u.codes = places, kernel.Select((*u.memory)[span:], places)
	for i, code := range u.codes {
		places[code], u.codes[i] = uint32(i), lo+code
	}
}

func (u *usage) release() { codeTables.Put(u.memory) }

// entries returns the entries in use, in the dictionary's order.
func (u *usage) entries() []string {
	entries := make([]string, len(u.codes))
	u.dict.Gather(entries, u.codes)
	return entries
}

// renumber sets dst to the rows of v, one of the vectors, as indexes into entries.
func (u *usage) renumber(dst []uint32, v *column.Vector) {
	places, least := u.places, u.least
	switch codes := v.Codes[:len(dst)]; {
	case len(places) == len(u.codes):
		kernel.Affine(dst, codes, 1, -least)
	case len(places) > 0:
		for i, code := range codes {
			dst[i] = places[code-least]
		}
	default:
		for i, code := range codes {
			at, _ := slices.BinarySearch(u.codes, code)
			dst[i] = uint32(at)
		}
	}
}
