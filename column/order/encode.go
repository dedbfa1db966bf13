package order

import (
	"slices"
	"strings"

	"github.com/pgch/pgch/column"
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
	var use usage
	if v.Shape == column.Dict && v.Len > 0 {
		use.find(v.Dict, []*column.Vector{v})
		defer use.release()
		if list, ok := v.Dict.(*column.StringList); ok && list.Ascending && len(use.codes) == list.Len() {
			return v
		}
	}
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
		use.renumber(codes, v)
		if entries = use.entries(); !v.Dict.Sorted() {
			ranks := make([]uint32, len(entries))
			entries = encodeStrings(ranks, entries)
			translate(codes, ranks)
		} else if len(entries) < v.Dict.Len()/16 {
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
	for some := range slices.Chunk(entries, column.TouchRows) {
		column.Touch(some)
		for _, s := range some {
			buf.WriteString(s)
		}
	}
	rest := buf.String()
	for i, s := range entries {
		entries[i], rest = rest[:len(s)], rest[len(s):]
	}
}

// encodeStrings returns copies of the distinct values in order, and sets
// codes[i] to the place of values[i] among them.
func encodeStrings(codes []uint32, values []string) (entries []string) {
	if slices.IsSorted(values) {
		entries = append(entries, values[0])
		for row, s := range values {
			if s != entries[len(entries)-1] {
				entries = append(entries, s)
			}
			codes[row] = uint32(len(entries) - 1)
		}
		detach(entries)
		return entries
	}

	set := stringSets.Get().(*stringSet)
	defer stringSets.Put(set)
	set.reset()
	set.fill(codes, values, len(values))
	return set.rank(codes)
}

// rank returns copies of the members in order, and replaces their numbers in codes by their places.
func (s *stringSet) rank(codes []uint32) (entries []string) {
	s.sort()
	var buf strings.Builder
	buf.Grow(s.textSize)
	entries = make([]string, len(s.members))
	s.ranks = column.Resize(s.ranks, len(entries))
	for rank, m := range s.members {
		s.ranks[s.arena.number(m.at)] = uint32(rank)
	}
	for rank, m := range s.members {
		start := buf.Len()
		buf.Write(s.arena.text(m))
		entries[rank] = buf.String()[start:]
	}
	translate(codes, s.ranks)
	return entries
}
