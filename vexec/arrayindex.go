package vexec

import (
	"slices"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/column/kernel"
)

// maxArraySlots is 256 MB of slots; a sparser key is better hashed.
const maxArraySlots = 1 << 26

// arrayIndex finds a key's group by arithmetic: each word is an axis of a grid,
// which grows as batches show wider bounds.
type arrayIndex struct {
	axes, wanted []axis
	slots        []uint32 // a group, or noGroup; empty before the first batch
	// tightFits counts the times that the grid has grown with no room to spare.
	tightFits int
}

// axis covers the values from first to last, unit apart. A unit above 1 lets
// keys such as toStartOfHour(t) be dense. It is 0 while there is one value.
type axis struct {
	first, last, unit int64
	stride            uint32
}

// maxTightFits bounds the rebuilds of a grid that is too near its limit to double.
const maxTightFits = 8

func (a *arrayIndex) reset() { a.axes, a.slots, a.tightFits = a.axes[:0], a.slots[:0], 0 }

func (a axis) size() int64 { return (a.last-a.first)/max(a.unit, 1) + 1 }

// offset returns the part of a slot's number that a value on the axis gives.
func (a axis) offset(x int64) uint32 {
	if a.unit > 1 {
		return uint32((x-a.first)/a.unit) * a.stride
	}
	return uint32(x-a.first) * a.stride
}

// axisOf returns the axis that one word needs, if arithmetic on it is safe.
func axisOf(word *column.Vector) (axis, bool) {
	const safe = 1 << 60
	lo, hi := word.IntBounds()
	a := axis{first: lo, last: hi, unit: 1}
	if lo == hi {
		a.unit = 0
	} else if word.Shape == column.Packed {
		a.unit = word.Step
	}
	return a, lo > -safe && hi < safe
}

// union returns an axis that covers a and b. Where it grows, it grows by at
// least a's span shifted right by thrift, so that keys which keep rising cause
// few rebuilds.
func (a axis) union(b axis, thrift int) axis {
	u := axis{first: min(a.first, b.first), last: max(a.last, b.last), stride: a.stride}
	u.unit = int64(kernel.GCD(kernel.GCD(uint64(a.unit), uint64(b.unit)), uint64(max(a.first, b.first)-u.first)))
	spare := (a.size() - 1) >> thrift * a.unit
	if u.first < a.first {
		u.first = min(u.first, a.first-spare)
		if min(a.first, b.first) >= 0 {
			u.first = max(u.first, a.first%u.unit)
		}
	}
	if u.last > a.last {
		u.last = max(u.last, a.last+spare)
	}
	return u
}

// keepUnits packs the Flat words that lie on an axis's marks. Otherwise another
// table's keys would turn a grid of hours into one of seconds.
func (a *arrayIndex) keepUnits(words *column.Batch) *column.Batch {
	for i, axis := range a.axes {
		word := words.Cols[i]
		if axis.unit <= 1 || word.Shape != column.Flat {
			continue
		}
		need, safe := axisOf(word)
		values, most := word.Ints[:word.Len], (need.last-need.first)/axis.unit
		if !safe || most > maxArraySlots || slices.ContainsFunc(values, func(x int64) bool { return (x-axis.first)%axis.unit != 0 }) {
			continue
		}
		words = &column.Batch{Cols: slices.Clone(words.Cols), Len: words.Len}
		words.Cols[i] = new(column.Vector)
		codes := words.Cols[i].MakePacked(word.Type, word.Len, need.first, axis.unit, uint32(most))
		for row, x := range values {
			codes[row] = uint32((x - need.first) / axis.unit)
		}
	}
	return words
}

// cover grows the grid to hold words besides keys, or reports that it would
// pass limit slots, after which the index is of no use.
func (a *arrayIndex) cover(words, keys *column.Batch, limit int) bool {
	slots, ok := a.fit(words, limit, 0)
	if !ok && len(a.slots) > 0 && a.tightFits < maxTightFits {
		a.tightFits++
		slots, ok = a.fit(words, limit, 3)
	}
	if !ok {
		return false
	}
	renumber := len(a.slots) == 0 || !sameNumbers(a.axes, a.wanted)
	if a.axes, a.wanted = a.wanted, a.axes; renumber {
		a.rebuild(keys, slots)
	} else if kept := len(a.slots); slots > kept {
		a.slots = slices.Grow(a.slots, slots-kept)[:slots]
		kernel.Affine(a.slots[kept:], a.slots[kept:], 0, noGroup)
	}
	return true
}

// sameNumbers reports whether slots keep their numbers as a grid grows: only the last axis may, at its end.
func sameNumbers(axes, grown []axis) bool {
	for i, old := range axes {
		if grown[i].first != old.first || grown[i].unit != old.unit || i < len(axes)-1 && grown[i].last != old.last {
			return false
		}
	}
	return true
}

// fit sets a.wanted to axes that cover words too, and counts their slots.
func (a *arrayIndex) fit(words *column.Batch, limit, thrift int) (slots int, ok bool) {
	slots, a.wanted = 1, a.wanted[:0]
	for i, word := range words.Cols {
		need, ok := axisOf(word)
		if !ok {
			return 0, false
		}
		if i < len(a.axes) {
			need = a.axes[i].union(need, thrift)
		}
		size := need.size()
		if size > int64(limit) || int(size)*slots > limit || need.last-need.first > 1<<60 {
			return 0, false
		}
		slots, a.wanted = slots*int(size), append(a.wanted, need)
	}
	return slots, true
}

func (a *arrayIndex) rebuild(keys *column.Batch, slots int) {
	stride := uint32(1)
	for i := range a.axes {
		a.axes[i].stride = stride
		stride *= uint32(a.axes[i].size())
	}
	a.slots = column.Resize(a.slots, slots)
	kernel.Affine(a.slots, a.slots, 0, noGroup)
	for group := range keys.Len {
		slot := uint32(0)
		for i, word := range keys.Cols {
			slot += a.axes[i].offset(word.Ints[group])
		}
		a.slots[slot] = uint32(group)
	}
}

// locate sets s.positions, for words that the grid covers, to the number of each row's slot times scale, plus its lane if it has one.
func (a *arrayIndex) locate(s *keyScratch, words *column.Batch, scale uint32, lanes []uint32) {
	s.positions = column.Resize(s.positions, words.Len)
	positions := s.positions
	clear(positions[copy(positions, lanes):])
	for i, word := range words.Cols {
		axis := a.axes[i]
		switch axis.stride *= scale; {
		case axis.unit == 0:
		case word.Shape == column.Packed:
			// With a single code, Step need not be a multiple of the unit.
			mul := uint32(word.Step/axis.unit) * axis.stride
			add := axis.offset(word.Base+word.Step*int64(word.MinCode)) - word.MinCode*mul
			kernel.AddAffine(positions, word.Codes, mul, add)
		case word.Shape == column.Const || axis.unit > 1: // then every row is the same
			kernel.Affine(positions, positions, 1, axis.offset(word.Ints[0]))
		default:
			s.codes = column.Resize(s.codes, words.Len)
			kernel.Narrow(s.codes, word.Ints, axis.first)
			kernel.AddAffine(positions, s.codes, axis.stride, 0)
		}
	}
}

// insert fills s.groups for words that the grid covers, and appends new keys to keys.
func (a *arrayIndex) insert(s *keyScratch, words, keys *column.Batch) {
	a.locate(s, words, 1, nil)
	groups := s.groups[:words.Len]
	kernel.Gather(groups, a.slots, s.positions)
	if _, highest := kernel.MinMax32(groups); highest != noGroup {
		return
	}
	s.codes = column.Resize(s.codes, words.Len)
	kernel.InRange(s.codes, groups, noGroup, noGroup)
	// Where many rows are new, those that repeat the one before are left out, and all are looked up again.
	thinned := 4*kernel.Sum32(s.codes) > uint64(words.Len)
	if thinned {
		changes := groups[1:]
		kernel.Deltas(changes, s.positions, 0)
		kernel.InRange(changes, changes, 1, noGroup)
		kernel.And(s.codes[1:], s.codes[1:], changes)
	}
	s.fresh = kernel.Select(column.Resize(s.fresh, words.Len), s.codes)
	if s.fresh = claimPositions(a.slots, s.positions, groups, s.fresh, uint32(keys.Len)); thinned {
		kernel.Gather(groups, a.slots, s.positions)
	}
	s.keep(keys, words)
}

// claimPositions sets the groups of some rows, numbering new ones from next, and narrows the rows to the
// first of each. Whether a row is the first is often a coin toss, so the loop has no branch.
//
//go:noinline
func claimPositions(slots, positions, groups, rows []uint32, next uint32) []uint32 {
	added := uint32(0)
	groups = groups[:len(positions)]
	for _, row := range rows {
		slot := &slots[positions[row]]
		group := *slot
		free := group / freshBit
		group += (next + added + 1) & -free
		*slot, groups[row], rows[added] = group, group, row
		added += free
	}
	return rows[:added]
}

// find looks up Flat words, which may lie off the grid.
func (a *arrayIndex) find(groups []uint32, words *column.Batch) {
	clear(groups)
	for i, word := range words.Cols {
		axis := a.axes[i]
		span := uint64(axis.last - axis.first)
		if axis.unit <= 1 { // Whether a key is on the grid may be a coin toss, so this has no branch.
			for row, x := range word.Ints[:len(groups)] {
				off := flag(uint64(x-axis.first) > span) | flag(groups[row] == noGroup)
				groups[row] = groups[row] + uint32(x-axis.first)*axis.stride | -off
			}
			continue
		}
		for row, x := range word.Ints[:len(groups)] {
			if uint64(x-axis.first) > span || (x-axis.first)%axis.unit != 0 {
				groups[row] = noGroup
			} else if groups[row] != noGroup {
				groups[row] += axis.offset(x)
			}
		}
	}
	slots := a.slots
	for row, slot := range groups {
		off := -(slot / freshBit)
		groups[row] = slots[slot&^off] | off
	}
}
