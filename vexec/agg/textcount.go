package agg

import (
	"cmp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/sqlerr"
)

// textCount counts distinct strings. While the groups are few, it marks the
// codes of dictionaries without repeats, and hashes only the strings that come otherwise.
type textCount struct {
	hashed *distinct
	marks  marks
	// unmarked is set once marks have been given up. A result does that: each costs a pass
	// over all of them, and a window frame wants one for every row.
	unmarked atomic.Bool
	// spilling lets several workers ask for states at once.
	spilling sync.Mutex
}

// minMarkedRows keeps a batch of a few rows from allocating bitmaps.
const minMarkedRows = 256

// newDistinctCount returns a folder whose result is the number of distinct rows.
func newDistinctCount(types []*column.Type) folder {
	d := newDistinct(types, nil)
	if d.isText {
		return &textCount{hashed: d, marks: marks{}}
	}
	return d
}

func (t *textCount) resize(groups int) {
	if t.hashed.resize(groups); groups == 0 {
		clear(t.marks)
		t.unmarked.Store(false)
	}
}

// canMark reports whether marks are of use, and if not hashes those that there are.
func (t *textCount) canMark() (bool, error) {
	if len(t.hashed.sets) <= markedGroups && !t.unmarked.Load() {
		return true, nil
	}
	return false, t.spill()
}

func (t *textCount) spill() error {
	if len(t.marks) == 0 {
		return nil
	}
	defer clear(t.marks)
	for g := range uint32(min(len(t.hashed.sets), markedGroups)) {
		if err := t.hash(g, t.marks, g); err != nil {
			return err
		}
	}
	return nil
}

// hash adds the strings that are marked for a group of from.
func (t *textCount) hash(group uint32, from marks, fromGroup uint32) error {
	for entries := range from.entries(fromGroup) {
		if err := t.hashed.addRecords(group, entries); err != nil {
			return err
		}
	}
	return nil
}

func (t *textCount) add(groups []uint32, args []*column.Vector) error {
	canMark, err := t.canMark()
	if err != nil {
		return err
	}
	// An unsorted dictionary takes even a few rows, since any that are hashed would cost it its marks.
	v := args[0]
	if canMark && v.Shape == column.Dict && HasNoRepeats(v.Dict) && (len(groups) >= minMarkedRows || t.marks[v.Dict] != nil || !v.Dict.Sorted()) {
		t.marks.add(groups, v)
	} else {
		err = t.hashed.add(groups, args)
	}
	return cmp.Or(err, t.spillMixed())
}

// spillMixed hashes the marks if an unsorted dictionary has met strings from elsewhere.
func (t *textCount) spillMixed() error {
	if (len(t.marks) > 1 || len(t.hashed.records.entries) > 0) && t.marks.unsorted() {
		t.unmarked.Store(true)
		return t.spill()
	}
	return nil
}

func (t *textCount) merge(groups []uint32, from folder, fromGroups []uint32) error {
	other := from.(*textCount)
	canMark, err := t.canMark()
	for i := 0; i < len(groups) && len(other.marks) > 0 && err == nil; i++ {
		switch f := fromGroups[i]; {
		case f >= markedGroups:
		case canMark:
			t.marks.merge(groups[i], other.marks, f)
		default:
			err = t.hash(groups[i], other.marks, f)
		}
	}
	if err != nil {
		return err
	}
	return cmp.Or(t.hashed.merge(groups, other.hashed, fromGroups), t.spillMixed())
}

func (t *textCount) result(dst *column.Vector, typ *column.Type, lo, hi int) error {
	t.unmarked.Store(true)
	if err := t.hashed.result(dst, typ, lo, hi); err != nil || len(t.marks) == 0 || lo >= markedGroups {
		return err
	}
	counts := dst.Ints[:min(hi, markedGroups)-lo]
	clear(counts)
	t.marks.count(counts, lo, t.sortHashed(lo, len(counts)))
	return nil
}

// sortHashed returns the hashed strings of some groups, numbered from lo.
func (t *textCount) sortHashed(lo, groups int) (w window) {
	records := &t.hashed.records
	metBy := make([]uint64, len(records.entries))
	var numbers []uint32
	for g := range groups {
		for hash := range t.hashed.all(uint32(lo + g)) {
			number := uint32(unmix(hash))
			if metBy[number] == 0 {
				numbers = append(numbers, number)
			}
			metBy[number] |= 1 << g
		}
	}
	slices.SortFunc(numbers, func(a, b uint32) int { return strings.Compare(records.text(a), records.text(b)) })
	for _, number := range numbers {
		w.entries, w.groups = append(w.entries, records.text(number)), append(w.groups, metBy[number])
	}
	return w
}

func (t *textCount) appendState(dst []byte, group int) []byte {
	t.spilling.Lock()
	defer t.spilling.Unlock()
	if err := t.spill(); err != nil {
		sqlerr.Raise(err) // as reading a dictionary may
	}
	return t.hashed.appendState(dst, group)
}

func (t *textCount) mergeState(group uint32, r *stateReader) error {
	return cmp.Or(t.hashed.mergeState(group, r), t.spillMixed())
}
