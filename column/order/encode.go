package order

import (
	"math/bits"
	"slices"
	"strings"
	"sync"

	"github.com/zeebo/xxh3"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/column/kernel"
)

// Encode returns a vector of strings as a Dict over a sorted dictionary: v
// itself if it is one already, and otherwise a new one that shares nothing with v.
func Encode(v *column.Vector) *column.Vector {
	if v.Shape == column.Dict && v.Dict.Sorted() {
		return v
	}
	return Compact(v)
}

// Compact is Encode, but the dictionary is always a *column.StringList of just
// the entries in use, counting those under NULLs. A vector with no rows gets the
// empty string, since a dictionary is never empty.
func Compact(v *column.Vector) *column.Vector {
	codes := make([]uint32, v.Len)
	var entries []string
	switch {
	case v.Len == 0:
		entries = []string{""}
	case v.Shape == column.Const:
		entries = []string{strings.Clone(v.Strings[0])}
	case v.Shape == column.Flat:
		entries = encodeStrings(codes, v.Strings[:v.Len])
	default:
		use := usage{dict: v.Dict, pieces: []piece{{v, codes}}}
		entries = use.entries()
		if !v.Dict.Sorted() {
			ranks := make([]uint32, len(entries))
			entries = encodeStrings(ranks, entries)
			translate(codes, ranks)
		} else if _, inMemory := v.Dict.(*column.StringList); inMemory && len(entries) == v.Dict.Len() {
			return v
		} else if len(entries) < v.Dict.Len()/2 {
			detach(entries) // or a few rows would keep the whole dictionary in memory
		}
	}
	result := dictVector(v.Type, codes, entries)
	result.AddNulls(v.Nulls)
	return result
}

func dictVector(t *column.Type, codes []uint32, entries []string) *column.Vector {
	return &column.Vector{
		Type: t, Len: len(codes), Shape: column.Dict, Codes: codes, MaxCode: uint32(len(entries) - 1),
		Dict: &column.StringList{Entries: entries, Ascending: true},
	}
}

// translate replaces each code by its entry in table.
func translate(codes, table []uint32) {
	for i, code := range codes {
		codes[i] = table[code]
	}
}

// detach moves the strings into one new buffer, in their order.
func detach(entries []string) {
	size := 0
	for _, s := range entries {
		size += len(s)
	}
	var buf strings.Builder
	buf.Grow(size)
	for _, s := range entries {
		buf.WriteString(s)
	}
	rest := buf.String()
	for i, s := range entries {
		entries[i], rest = rest[:len(s)], rest[len(s):]
	}
}

// encodeStrings returns copies of the distinct values in order, and sets
// codes[i] to the place of values[i] among them.
func encodeStrings(codes []uint32, values []string) []string {
	e := encoders.Get().(*encoder)
	defer encoders.Put(e)
	if slices.IsSorted(values) {
		e.findRuns(codes, values)
	} else {
		e.findDistinct(codes, values)
		e.temp = column.Resize(e.temp, len(e.distinct))
		sortStrings(e.distinct, e.temp, values, 0)
	}
	entries := make([]string, len(e.distinct))
	e.ranks = column.Resize(e.ranks, len(values))
	for rank, d := range e.distinct {
		entries[rank], e.ranks[d.row] = values[d.row], uint32(rank)
	}
	translate(codes, e.ranks)
	detach(entries)
	return entries
}

// An encoder knows a string by the first row that has it, and so holds no pointers.
type encoder struct {
	// slots is an open hash table of hash<<32 | row+1, indexed by the hash's top bits.
	slots          []uint64
	distinct, temp []prefixed
	ranks          []uint32
}

var encoders = sync.Pool{New: func() any { return new(encoder) }}

// hashBatch rows are hashed and their slots prefetched before any is probed.
const hashBatch = 256

// findRuns is findDistinct for sorted values.
func (e *encoder) findRuns(firstRows []uint32, values []string) {
	e.distinct = append(e.distinct[:0], prefixed{})
	first := 0
	for row, s := range values {
		if s != values[first] {
			first, e.distinct = row, append(e.distinct, prefixed{row: uint32(row)})
		}
		firstRows[row] = uint32(first)
	}
}

// findDistinct lists the distinct values, and sets firstRows[i] to the first row equal to row i.
func (e *encoder) findDistinct(firstRows []uint32, values []string) {
	e.distinct, e.slots = e.distinct[:0], e.slots[:0]
	var hashes, homes [hashBatch]uint32
	for start := 0; start < len(values); start += hashBatch {
		batch := values[start:min(start+hashBatch, len(values))]
		if need := 2 * (len(e.distinct) + len(batch)); need > len(e.slots) {
			e.grow(min(4*need, 2*len(values)))
		}
		slots := e.slots
		shift, mask := uint(33-bits.Len(uint(len(slots))))%32, uint32(len(slots)-1)
		for i, s := range batch {
			hashes[i] = uint32(xxh3.HashString(s))
			homes[i] = hashes[i] >> shift
		}
		if len(slots) > 1<<14 {
			kernel.Prefetch(slots, homes[:len(batch)])
		}
		for i, s := range batch {
			row := uint32(start + i)
			for at := homes[i]; ; at = (at + 1) & mask {
				slot := slots[at]
				if slot == 0 {
					slots[at], firstRows[row] = uint64(hashes[i])<<32|uint64(row+1), row
					e.distinct = append(e.distinct, prefixed{prefix: uint64(hashes[i]), row: row})
					break
				}
				if first := uint32(slot) - 1; uint32(slot>>32) == hashes[i] && values[first] == s {
					firstRows[row] = first
					break
				}
			}
		}
	}
}

// grow rebuilds the table with at least size slots, from the hashes that
// distinct holds until it is sorted.
func (e *encoder) grow(size int) {
	width := bits.Len(uint(size - 1))
	e.slots = column.Resize(e.slots, 1<<width)
	clear(e.slots)
	mask := uint64(len(e.slots) - 1)
	for _, d := range e.distinct {
		at := d.prefix >> (32 - width)
		for e.slots[at] != 0 {
			at = (at + 1) & mask
		}
		e.slots[at] = d.prefix<<32 | uint64(d.row+1)
	}
}
