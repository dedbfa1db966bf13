package agg

import (
	"encoding/binary"
	"slices"
	"unsafe"

	"github.com/pgch/pgch/column"
)

// slots numbers the pairs of a group and a cell from zero, in order of arrival, so
// that a folder can keep something for each key of each group in flat arrays.
type slots struct {
	pairs interner // a group in four bytes, then a cell
	// Each group's slots are a chain, newest first. Both hold a slot plus one, or zero.
	newest, previous []uint32

	queued    []byte
	queueEnds []int
	texts     []string
	numbers   []uint32
}

const groupBytes = 4

func (s *slots) resize(groups int) {
	if s.newest = grow(s.newest, groups); groups == 0 {
		s.pairs.reset()
		s.previous = s.previous[:0]
	}
}

func (s *slots) len() int { return len(s.previous) }

func (s *slots) cell(slot uint32) string { return s.pairs.text(slot)[groupBytes:] }

func (s *slots) queue(group uint32, cell string) {
	s.queued = append(binary.LittleEndian.AppendUint32(s.queued, group), cell...)
	s.queueEnds = append(s.queueEnds, len(s.queued))
}

func (s *slots) queueRows(groups []uint32, v *column.Vector) {
	for row, g := range groups {
		// The entries of a dictionary lie anywhere. In a loop of their own their cache misses overlap.
		if row%warmRows == 0 && v.Shape == column.Flat && v.Type.Class() == column.Strings {
			s.pairs.warmed += touch(v.Strings[row:min(len(groups), row+warmRows)])
		}
		s.queued = column.AppendCell(binary.LittleEndian.AppendUint32(s.queued, g), v, row)
		s.queueEnds = append(s.queueEnds, len(s.queued))
	}
}

func touch(texts []string) (sum uint64) {
	for _, text := range texts {
		if len(text) > 0 {
			sum += uint64(text[0] + text[len(text)-1])
		}
	}
	return sum
}

// number empties the queue, and returns the slot of each pair that was in it.
func (s *slots) number() ([]uint32, error) {
	s.texts, s.numbers = column.Resize(s.texts, len(s.queueEnds)), column.Resize(s.numbers, len(s.queueEnds))
	all, start := unsafe.String(unsafe.SliceData(s.queued), len(s.queued)), 0 // the interner copies what it keeps
	for i, end := range s.queueEnds {
		s.texts[i], start = all[start:end], end
	}
	s.queued, s.queueEnds = s.queued[:0], s.queueEnds[:0]
	if err := s.pairs.number(s.numbers, s.texts); err != nil {
		return nil, err
	}
	for i, slot := range s.numbers {
		if int(slot) == len(s.previous) {
			g := binary.LittleEndian.Uint32([]byte(s.texts[i][:groupBytes]))
			s.previous = append(s.previous, s.newest[g])
			s.newest[g] = slot + 1
		}
	}
	return s.numbers, nil
}

// appendGroup appends a group's slots in order of arrival.
func (s *slots) appendGroup(dst []uint32, group uint32) []uint32 {
	return appendChain(dst, s.newest[group], s.previous)
}

// appendChain appends, oldest first, the members of a chain whose links are a member plus one.
func appendChain(dst []uint32, newest uint32, previous []uint32) []uint32 {
	start := len(dst)
	for link := newest; link != 0; link = previous[link-1] {
		dst = append(dst, link-1)
	}
	slices.Reverse(dst[start:])
	return dst
}
