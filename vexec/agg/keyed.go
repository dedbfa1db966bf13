package agg

import (
	"encoding/binary"
	"slices"
	"strings"

	"github.com/pgch/pgch/column"
)

// keyed folds the values of each key of each group apart, for -Map, -ForEach,
// -Resample and sumMap. A slot is a group of the inner accumulators, of which there is
// one for each call. The state is the keys, and then every call's state for each.
type keyed struct {
	*keyedSpec
	slots
	inner []Accumulator

	elements
	subset subset
	rows   []uint32
}

type keyedSpec struct {
	key   *column.Type
	calls []*Call
	// read queues the keys of a batch, and folds its values into their slots.
	read func(k *keyed, groups []uint32, args []*column.Vector) error
	// holds reports whether a stored state may have these keys. It may be nil.
	holds func(keys []string) bool
	// finish makes dst of the groups' keys and of each call's results for them. The
	// keys of a group ascend, and those of group i stop at ends[i].
	finish func(dst *column.Vector, t *column.Type, keys []string, values []*column.Vector, ends []uint32) error
}

func (spec *keyedSpec) bind(args []*column.Type, result *column.Type) *binding {
	return &binding{
		args: args, result: result, neverNull: true, keepsOrder: spec.calls[0].KeepsOrder, fixedParams: spec.calls[0].fixedParams,
		newFolder: func() folder {
			k := &keyed{keyedSpec: spec}
			for _, call := range spec.calls {
				k.inner = append(k.inner, call.New())
			}
			return k
		},
	}
}

func (k *keyed) resize(groups int) {
	k.slots.resize(groups)
	for _, acc := range k.inner {
		acc.Resize(k.len())
	}
}

// place is number, with room in the accumulators.
func (k *keyed) place() ([]uint32, error) {
	numbers, err := k.number()
	k.resize(len(k.newest))
	return numbers, err
}

func (k *keyed) queueInt(group uint32, key int64) {
	k.queued = column.AppendIntCell(binary.LittleEndian.AppendUint32(k.queued, group), key)
	k.queueEnds = append(k.queueEnds, len(k.queued))
}

func (k *keyed) add(groups []uint32, args []*column.Vector) error { return k.read(k, groups, args) }

func (k *keyed) merge(groups []uint32, from folder, fromGroups []uint32) error {
	other := from.(*keyed)
	k.rows = k.rows[:0]
	for i, g := range groups {
		start := len(k.rows)
		k.rows = other.appendGroup(k.rows, fromGroups[i])
		for _, slot := range k.rows[start:] {
			k.queue(g, other.cell(slot))
		}
	}
	numbers, err := k.place()
	for i := 0; i < len(k.inner) && err == nil && len(numbers) > 0; i++ {
		err = k.inner[i].Merge(numbers, other.inner[i], k.rows)
	}
	return err
}

// appendSorted appends a group's slots in the order of their keys.
func (k *keyed) appendSorted(dst []uint32, group int) []uint32 {
	start := len(dst)
	dst = k.appendGroup(dst, uint32(group))
	slices.SortFunc(dst[start:], func(a, b uint32) int { return strings.Compare(k.cell(a), k.cell(b)) })
	return dst
}

func (k *keyed) result(dst *column.Vector, t *column.Type, lo, hi int) error {
	var sorted []uint32
	ends := make([]uint32, hi-lo)
	for i := range ends {
		sorted = k.appendSorted(sorted, lo+i)
		ends[i] = uint32(len(sorted))
	}
	keys := make([]string, len(sorted))
	for i, slot := range sorted {
		keys[i] = k.cell(slot)
	}
	values := make([]*column.Vector, len(k.calls))
	for i, call := range k.calls {
		values[i] = new(column.Vector)
		if err := resultsOf(values[i], call, k.inner[i], sorted); err != nil {
			return err
		}
	}
	return k.finish(dst, t, keys, values, ends)
}

func (k *keyed) appendState(dst []byte, group int) []byte {
	sorted := k.appendSorted(nil, group)
	if len(sorted) == 0 {
		return dst
	}
	var buf []byte
	for _, slot := range sorted {
		buf = append(buf, k.cell(slot)...)
	}
	dst = appendCells(dst, buf, len(sorted))
	for _, slot := range sorted {
		for _, acc := range k.inner {
			buf = acc.AppendState(buf[:0], int(slot))
			dst = append(binary.AppendUvarint(dst, uint64(len(buf))), buf...)
		}
	}
	return dst
}

func (k *keyed) mergeState(group uint32, r *stateReader) error {
	keys := r.nullableCells(column.ListOf(k.key)).Split(nil)
	if !r.require(k.holds == nil || k.holds(keys)) {
		return nil
	}
	for _, key := range keys {
		k.queue(group, key)
	}
	numbers, err := k.place()
	for _, slot := range numbers {
		for i := 0; i < len(k.inner) && err == nil; i++ {
			err = k.inner[i].MergeState(slot, r.text())
		}
	}
	return err
}
