package agg

import (
	"cmp"
	"encoding/binary"
	"math"
	"slices"

	"github.com/pgch/pgch/column"
)

// event is a row's time, and a bit for each condition that it meets. Times are
// offset so that they order as unsigned numbers.
type event struct {
	time       uint64
	conditions uint32
}

const maxConditions = 32

func areConditions(types []*column.Type) bool {
	return len(types) > 0 && len(types) <= maxConditions && !slices.ContainsFunc(types, func(t *column.Type) bool { return !isCondition(t) })
}

// conditionBits returns, in buf's memory, a bit for each of the conditions that a row meets.
func conditionBits(buf []uint32, conditions []*column.Vector, rows int) []uint32 {
	buf = repeat(buf, 0, rows)
	for bit, v := range conditions {
		if v.Shape == column.Packed && v.Base == 0 {
			for row, code := range v.Codes[:rows] {
				buf[row] |= flag(code != 0) << bit
			}
			continue
		}
		for row := range buf {
			buf[row] |= flag(v.Int(row) != 0) << bit
		}
	}
	return buf
}

// eventSpec describes a function of a time and some conditions.
type eventSpec struct {
	time *column.Type
	// keepsOthers keeps the rows that meet no condition.
	keepsOthers bool
	// newFinisher makes what pushes the result of a group's events, which are in order of time.
	newFinisher func() func(dst *column.Vector, events []event) error
}

func takesEvents(args []*column.Type) bool {
	return len(args) > 1 && (isCondition(args[0]) || isMoment(args[0])) && areConditions(args[1:])
}

func (s *eventSpec) bind(args []*column.Type, result *column.Type) *binding {
	s.time = args[0]
	return &binding{args: args, result: result, neverNull: true, newFolder: func() folder { return &eventLists{eventSpec: s} }}
}

// timeOffset is what an event's time differs by from the value of type t.
func timeOffset(t *column.Type) uint64 { return uint64(signFlip(t) ^ math.MinInt64) }

// ticks converts a span of time as it is written, in seconds if t has fractions of them, to t's unit.
func ticks(span uint64, t *column.Type) uint64 {
	unit := uint64(column.Pow10[t.Scale])
	return min(span, math.MaxUint64/unit) * unit
}

// eventLists keeps each group's events as pairs of words. Its state is their number,
// and then each one's time, less that of the one before, and its conditions.
type eventLists struct {
	*eventSpec
	lists []wordList
	pool  pool
	bits  []uint32
	flat  column.Vector
}

func (e *eventLists) resize(groups int) {
	if e.lists = grow(e.lists, groups); groups == 0 {
		e.pool.reset()
	}
}

func (e *eventLists) add(groups []uint32, args []*column.Vector) error {
	e.bits = conditionBits(e.bits, args[1:], len(groups))
	for row, time := range args[0].Flatten(&e.flat).Ints[:len(groups)] {
		if e.bits[row] != 0 || e.keepsOthers {
			if err := e.pool.extend(&e.lists[groups[row]], time, int64(e.bits[row])); err != nil {
				return err
			}
		}
	}
	return nil
}

func (e *eventLists) merge(groups []uint32, from folder, fromGroups []uint32) error {
	other := from.(*eventLists)
	for i, g := range groups {
		if err := e.pool.extend(&e.lists[g], other.pool.listed(other.lists[fromGroups[i]])...); err != nil {
			return err
		}
	}
	return nil
}

// sorted returns a group's events in buf's memory. The conditions settle ties, so that the order of arrival does not.
func (e *eventLists) sorted(buf []event, group int) []event {
	buf, offset := buf[:0], timeOffset(e.time)
	for words := e.pool.listed(e.lists[group]); len(words) >= 2; words = words[2:] {
		buf = append(buf, event{uint64(words[0]) ^ offset, uint32(words[1])})
	}
	slices.SortFunc(buf, func(a, b event) int {
		if a.time != b.time {
			return cmp.Compare(a.time, b.time)
		}
		return cmp.Compare(a.conditions, b.conditions)
	})
	return buf
}

func (e *eventLists) result(dst *column.Vector, t *column.Type, lo, hi int) error {
	dst.MakeZeros(t, 0)
	finish := e.newFinisher()
	var events []event
	for g := lo; g < hi; g++ {
		events = e.sorted(events, g)
		if err := finish(dst, events); err != nil {
			return err
		}
	}
	return nil
}

func (e *eventLists) appendState(dst []byte, group int) []byte {
	events, before := e.sorted(nil, group), timeOffset(e.time)
	if len(events) > 0 {
		dst = binary.AppendUvarint(dst, uint64(len(events)))
	}
	for _, event := range events {
		dst = binary.AppendUvarint(binary.AppendVarint(dst, int64(event.time-before)), uint64(event.conditions))
		before = event.time
	}
	return dst
}

func (e *eventLists) mergeState(group uint32, r *stateReader) (err error) {
	n, time := r.length(2), int64(0)
	for r.require(n > 0); n > 0 && err == nil; n-- {
		time += r.varint()
		if bits := r.uvarint(); r.require(bits <= math.MaxUint32 && validWord(e.time, time)) && (bits != 0 || e.keepsOthers) {
			err = e.pool.extend(&e.lists[group], time, int64(bits))
		}
	}
	return err
}
