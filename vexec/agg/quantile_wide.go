package agg

import (
	"encoding/binary"
	"slices"

	"github.com/pgch/pgch/column"
)

// sortedValues is quantileExact for numbers that are larger than a word.
type sortedValues struct {
	*quantileCall
	groups []*column.Vector
}

func (s *sortedValues) resize(groups int) { s.groups = grow(s.groups, groups) }

// extend adds a row to a group's vector, and returns both.
func (s *sortedValues) extend(group uint32) (*column.Vector, int) {
	if s.groups[group] == nil {
		s.groups[group] = &column.Vector{Type: s.arg}
	}
	v := s.groups[group]
	resizeCells(v, v.Len+1)
	return v, v.Len - 1
}

func (s *sortedValues) add(groups []uint32, args []*column.Vector) error {
	for i, g := range groups {
		v, row := s.extend(g)
		copyCell(v, row, args[0], i)
	}
	return nil
}

func (s *sortedValues) merge(groups []uint32, from folder, fromGroups []uint32) error {
	for i, g := range groups {
		if values := from.(*sortedValues).groups[fromGroups[i]]; values != nil {
			for j := range values.Len {
				v, row := s.extend(g)
				copyCell(v, row, values, j)
			}
		}
	}
	return nil
}

func (s *sortedValues) result(dst *column.Vector, t *column.Type, lo, hi int) error {
	values := s.begin(dst, t)
	var cell []byte
	for _, v := range s.groups[lo:hi] {
		if v != nil {
			slices.SortFunc(v.Wides, column.Wide.Compare)
			slices.Sort(v.Strings)
		}
		for _, level := range s.levels {
			if v == nil {
				s.pushEmpty(values)
				continue
			}
			rank, _ := s.locate(level, int64(v.Len))
			cell = column.AppendCell(cell[:0], v, int(rank))
			values.PushCell(string(cell))
		}
	}
	s.end(dst, t, values)
	return nil
}

func (s *sortedValues) appendState(dst []byte, group int) []byte {
	if v := s.groups[group]; v != nil {
		dst = binary.AppendUvarint(dst, uint64(v.Len))
		for row := range v.Len {
			dst = appendValue(dst, v, row)
		}
	}
	return dst
}

func (s *sortedValues) mergeState(group uint32, r *stateReader) error {
	n := r.length(1)
	for r.require(n > 0); n > 0 && !r.failed; n-- {
		r.value(s.extend(group))
	}
	return nil
}
