package agg

import (
	"cmp"
	"encoding/binary"
	"slices"
	"strings"

	"github.com/pgch/pgch/column"
)

// tallySpec describes a function of the distinct values of a group.
type tallySpec struct {
	key *column.Type
	// counted tallies add one for each row, or if weighted the second argument.
	counted, weighted bool
	// capacity, unless zero, is how many values a group has to keep: the most
	// frequent or, if they are not counted, the first.
	capacity int
	// finish pushes a group's result. It gets the entries in order of arrival, and may reorder them.
	finish func(dst *column.Vector, entries []entry) error
}

// entry is a value that occurred at most count times, and at least count - doubt.
type entry struct {
	cell         string
	count, doubt int64
}

func sortByCell(entries []entry) {
	slices.SortFunc(entries, func(a, b entry) int { return strings.Compare(a.cell, b.cell) })
}

func sortByCount(entries []entry) {
	slices.SortStableFunc(entries, func(a, b entry) int { return cmp.Or(cmp.Compare(b.count, a.count), cmp.Compare(a.doubt, b.doubt)) })
}

// tally counts the distinct values of each group.
//
// With a capacity it is the Space-Saving summary, pruned in bulk. A group's floor is
// the most that a value without a slot can have occurred, and a slot's spared is how
// much of the floor cannot apply to it. Kept so, two tallies merge by addition.
//
// Its state is the values, and if they are counted the floor and each count and doubt.
type tally struct {
	tallySpec
	list *column.Type
	slots
	counters []counted
	floors   []int64
	pruneAt  int

	canonical canonicalForm
	flat      column.Vector
	incoming  []counted
	buffer    []entry

	// recalled is a cache for the codes of recalledDict, which is nil once slots are numbered anew.
	recalled     []recalled
	recalledDict column.Dictionary
	missed       []uint32
	subset       subset

	gate  gate
	gated column.Vector
}

type counted struct{ seen, spared int64 }

// minPruned is the fewest slots worth pruning. So many still fit the L2 cache.
const minPruned = 1 << 15

func newTally(spec tallySpec) *tally {
	t := &tally{tallySpec: spec, list: column.ListOf(spec.key), pruneAt: minPruned}
	if canonicalType(spec.key).Same(spec.key) {
		t.canonical = newCanonicalForm(spec.key)
	}
	return t
}

func (t *tally) resize(groups int) {
	t.slots.resize(groups)
	if t.floors = grow(t.floors, groups); groups == 0 {
		t.counters, t.pruneAt, t.recalledDict, t.gate = t.counters[:0], minPruned, nil, gate{}
	}
}

func (t *tally) add(groups []uint32, args []*column.Vector) error {
	keys, err := t.canonical.of(args[0])
	if err != nil {
		return err
	}
	if len(t.floors) == 1 && t.floors[0] > 0 && t.counted && !t.weighted && t.capacity <= minCounters && canGate(keys) {
		rows, lost := t.gate.pass(keys)
		t.floors[0] += lost
		t.gated.Gather(keys, rows)
		groups, keys = groups[:len(rows)], &t.gated
	}
	if keys.Shape == column.Dict && !t.weighted && len(groups) >= minRecalledRows {
		return t.addCodes(groups, keys)
	}
	t.incoming = column.Resize(t.incoming, len(groups))
	for i := range t.incoming {
		t.incoming[i] = counted{seen: int64(flag(t.counted))}
	}
	if t.weighted {
		for i, weight := range args[1].Flatten(&t.flat).Ints[:len(groups)] {
			if t.incoming[i].seen = weight; uint64(weight) > maxCount {
				return badParam("a weight must be from 0 to %d", maxCount)
			}
		}
	}
	t.queueRows(groups, keys.Flatten(&t.flat))
	return t.absorb()
}

// recalled is the slot, plus one, of a group and a dictionary's code.
type recalled struct{ group, code, slot uint32 }

const minRecalledRows, recalledBits = 1024, 14

// addCodes decodes only the rows whose slots it does not recall.
func (t *tally) addCodes(groups []uint32, keys *column.Vector) error {
	if t.recalledDict != keys.Dict {
		t.recalledDict, t.recalled = keys.Dict, grow(t.recalled[:0], 1<<recalledBits)
	}
	place := func(group, code uint32) *recalled {
		return &t.recalled[(group*0x85ebca6b+code)*0x9e3779b1>>(32-recalledBits)]
	}
	one := counted{seen: int64(flag(t.counted))}
	t.missed, t.incoming = t.missed[:0], t.incoming[:0]
	for row, g := range groups {
		if r := place(g, keys.Codes[row]); r.slot != 0 && r.group == g && r.code == keys.Codes[row] {
			t.counters[r.slot-1].seen += one.seen
		} else {
			t.missed, t.incoming = append(t.missed, uint32(row)), append(t.incoming, one)
		}
	}
	groups, args := t.subset.gather(groups, []*column.Vector{keys}, t.missed)
	t.queueRows(groups, args[0].Flatten(&t.flat))
	if err := t.absorb(); err != nil || t.recalledDict == nil {
		return err
	}
	for i, g := range groups {
		code := args[0].Codes[i]
		*place(g, code) = recalled{g, code, t.numbers[i] + 1}
	}
	return nil
}

// absorb adds incoming to the counters of the queued values.
func (t *tally) absorb() error {
	numbers, err := t.number()
	t.counters = grow(t.counters, t.len())
	for i, slot := range numbers {
		c := &t.counters[slot]
		c.seen += t.incoming[i].seen
		if c.spared += t.incoming[i].spared; c.seen > maxCount {
			return errCountRange
		}
	}
	if t.incoming = t.incoming[:0]; err != nil || t.capacity == 0 || t.len() < t.pruneAt {
		return err
	}
	return t.prune()
}

// prune drops what is past the capacity of each group.
func (t *tally) prune() error {
	for g := range t.floors {
		t.buffer, t.floors[g] = t.entries(t.buffer, uint32(g))
		t.queueEntries(uint32(g), t.buffer, t.floors[g])
	}
	t.recalledDict = nil
	t.slots.resize(0)
	t.slots.resize(len(t.floors))
	t.counters, t.pruneAt = t.counters[:0], max(minPruned, 4*len(t.incoming), len(t.floors))
	return t.absorb()
}

func (t *tally) queueEntries(group uint32, entries []entry, floor int64) {
	for _, e := range entries {
		t.queue(group, e.cell)
		t.incoming = append(t.incoming, counted{e.count - e.doubt, floor - e.doubt})
	}
}

// entries returns, in buf's memory, as many of a group's values as it has to keep, and the floor of the others.
func (t *tally) entries(buf []entry, group uint32) ([]entry, int64) {
	buf, floor := buf[:0], t.floors[group]
	for link := t.newest[group]; link != 0; link = t.previous[link-1] {
		c := t.counters[link-1]
		buf = append(buf, entry{t.cell(link - 1), c.seen + floor - c.spared, floor - c.spared})
	}
	slices.Reverse(buf)
	if t.capacity == 0 || len(buf) <= t.capacity {
		return buf, floor
	}
	counts := make([]int64, len(buf))
	for i, e := range buf {
		counts[i] = e.count
	}
	floor = selectWord(counts, len(buf)-t.capacity-1, 0)
	ties := 0
	for _, count := range counts[len(buf)-t.capacity:] {
		ties += int(flag(count == floor))
	}
	return slices.DeleteFunc(buf, func(e entry) bool {
		ties -= int(flag(e.count == floor))
		return e.count < floor || e.count == floor && ties < 0
	}), floor
}

func (t *tally) merge(groups []uint32, from folder, fromGroups []uint32) error {
	for i, g := range groups {
		var floor int64
		t.buffer, floor = from.(*tally).entries(t.buffer, fromGroups[i])
		if err := t.mergeEntries(g, t.buffer, floor); err != nil {
			return err
		}
	}
	return nil
}

func (t *tally) mergeEntries(group uint32, entries []entry, floor int64) error {
	if err := addCount(&t.floors[group], floor); err != nil {
		return err
	}
	t.queueEntries(group, entries, floor)
	return t.absorb()
}

func (t *tally) result(dst *column.Vector, result *column.Type, lo, hi int) error {
	dst.MakeZeros(result, 0)
	var entries []entry
	for g := lo; g < hi; g++ {
		entries, _ = t.entries(entries, uint32(g))
		if err := t.finish(dst, entries); err != nil {
			return err
		}
	}
	return nil
}

func (t *tally) appendState(dst []byte, group int) []byte {
	entries, floor := t.entries(nil, uint32(group))
	if len(entries) == 0 {
		return dst
	}
	if dst = appendCells(dst, joinCells(entries), len(entries)); !t.counted {
		return dst
	}
	dst = binary.AppendUvarint(dst, uint64(floor))
	for _, e := range entries {
		dst = binary.AppendUvarint(binary.AppendUvarint(dst, uint64(e.count-e.doubt)), uint64(e.doubt))
	}
	return dst
}

func (t *tally) mergeState(group uint32, r *stateReader) error {
	t.buffer = t.buffer[:0]
	for cells := r.cells(t.list); cells != ""; {
		cell := cells.Next()
		t.buffer = append(t.buffer, entry{cell: cell})
	}
	var floor uint64
	if t.counted {
		floor = r.uvarint()
		for i := range t.buffer {
			seen, doubt := r.uvarint(), r.uvarint()
			r.require(seen <= maxCount && doubt <= floor && floor <= maxCount)
			t.buffer[i].count, t.buffer[i].doubt = int64(seen+doubt), int64(doubt)
		}
		r.require(floor == 0 || !hasRepeats(t.buffer)) // a repeat would be spared the floor twice
	}
	if r.failed {
		return nil
	}
	return t.mergeEntries(group, t.buffer, int64(floor))
}

func hasRepeats(entries []entry) bool {
	sorted := slices.Clone(entries)
	sortByCell(sorted)
	return len(slices.CompactFunc(sorted, func(a, b entry) bool { return a.cell == b.cell })) < len(entries)
}

func joinCells(entries []entry) (cells []byte) {
	for _, e := range entries {
		cells = append(cells, e.cell...)
	}
	return cells
}

// pushList adds the array of n cells to dst. It may write past the end of cells.
func pushList(dst *column.Vector, cells []byte, n int) {
	dst.PushString(string(column.EndList(cells, n)))
}
