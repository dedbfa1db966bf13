package column

import (
	"math"
	"slices"

	"github.com/pgch/pgch/column/kernel"
)

// sweepShare says when a CodeMap stops resolving entries as rows bring them: at
// one in sweepShare of them. An entry met at random costs a few cache misses,
// some ten times the cost of taking them in order.
const sweepShare = 32

// SweepStep is how many entries have their bytes stay in the cache while a function makes its passes.
const SweepStep = 2048

// CodeMap remembers a number for each dictionary entry that it has met, so that
// a predicate, a function or a hash lookup runs once per entry and not per row.
// It belongs to one worker.
type CodeMap struct {
	dict  Dictionary
	first uint32   // the code of slots[0]
	slots []uint32 // the number plus one, or 0 for an entry not met
	// met counts the entries that rows have brought out of order. The first swept
	// slots are all filled.
	met, swept int
	// unsweepable means that some entry failed, which matters only if a row has it.
	unsweepable bool

	missing []uint32
	entries []string
	numbers []uint32
}

// Resolver gives the numbers, all below MaxUint32-1, of some entries. It may be
// asked about entries that no row has.
type Resolver func(numbers []uint32, entries []string) error

// Focus readies the map for the Dict vector v, and reports whether that made it
// forget all that it knew.
func (m *CodeMap) Focus(v *Vector) (forgot bool) {
	if m.dict == v.Dict && v.MinCode >= m.first {
		if int(v.MaxCode-m.first) < len(m.slots) {
			return false
		}
		if m.first == 0 && !v.Dict.Sorted() { // the dictionary has grown
			m.slots = append(m.slots, make([]uint32, v.Dict.Len()-len(m.slots))...)
			return false
		}
	}
	// A sort key's codes move through a large dictionary and do not come back,
	// so a window over this batch is as good as a slot for every entry.
	size, span := v.Dict.Len(), int(v.MaxCode-v.MinCode)+1
	m.dict, m.first, m.met, m.swept, m.unsweepable = v.Dict, 0, 0, 0, false
	if size > 8*BlockRows && span <= BlockRows {
		m.first, size = v.MinCode, span
	}
	m.slots = Resize(m.slots, size)
	clear(m.slots)
	return true
}

// Forget drops what the map knows, and its hold on the dictionary.
func (m *CodeMap) Forget() { m.dict = nil }

// Map sets dst[i] to the number of row i of v, on which the map is focused.
func (m *CodeMap) Map(dst []uint32, v *Vector, resolve Resolver) error {
	codes := v.Codes[:v.Len]
	dst = dst[:len(codes)]
	if m.sweepIsDue(v) {
		m.unsweepable = m.sweep(resolve) != nil
	}
	if m.first > 0 {
		kernel.Affine(dst, codes, 1, -m.first)
		codes = dst
	}
	if m.swept < len(m.slots) {
		if err := m.meet(codes, resolve); err != nil {
			return err
		}
	}
	kernel.Gather(dst, m.slots, codes)
	kernel.Affine(dst, dst, 1, math.MaxUint32)
	return nil
}

// WouldSweep reports whether Map would now resolve every entry of v's dictionary.
func (m *CodeMap) WouldSweep(v *Vector) bool { return len(m.slots) == v.Dict.Len() && m.sweepIsDue(v) }

func (m *CodeMap) sweepIsDue(v *Vector) bool {
	left := len(m.slots) - m.swept
	return left > 0 && !m.unsweepable && (left <= v.Len || left <= m.met*sweepShare || m.isWidelyUsed(v))
}

// isWidelyUsed reports whether v has rows from all over a dictionary that is not much larger than it is.
func (m *CodeMap) isWidelyUsed(v *Vector) bool {
	const entriesPerRow = 4
	return len(m.slots) <= entriesPerRow*v.Len && 2*int(v.MaxCode-v.MinCode) > len(m.slots)
}

// meet fills the given slots.
func (m *CodeMap) meet(positions []uint32, resolve Resolver) error {
	const pending = math.MaxUint32
	dict, slots, missing := m.dict, m.slots, m.missing[:0]
	for _, at := range positions {
		if slots[at] == 0 {
			slots[at] = pending
			missing = append(missing, m.first+at)
		}
	}
	if m.missing = missing; !slices.IsSorted(missing) {
		m.met += len(missing)
	}
	m.dict = nil // pending slots must not outlive a failure
	if err := m.fill(dict, resolve); err != nil {
		return err
	}
	m.dict = dict
	return nil
}

// sweep fills every slot, in order.
func (m *CodeMap) sweep(resolve Resolver) error {
	for m.swept < len(m.slots) {
		end := min(len(m.slots), m.swept+SweepStep)
		m.numbers = Resize(m.numbers, end-m.swept)
		kernel.InRange(m.numbers, m.slots[m.swept:], 0, 0)
		m.missing = kernel.Select(Resize(m.missing, len(m.numbers)), m.numbers)
		kernel.Affine(m.missing, m.missing, 1, m.first+uint32(m.swept))
		if err := m.fill(m.dict, resolve); err != nil {
			return err
		}
		m.swept = end
	}
	return nil
}

// fill resolves the missing codes.
func (m *CodeMap) fill(dict Dictionary, resolve Resolver) error {
	if len(m.missing) == 0 {
		return nil
	}
	m.entries, m.numbers = Resize(m.entries, len(m.missing)), Resize(m.numbers, len(m.missing))
	dict.Gather(m.entries, m.missing)
	if scattered := m.missing[len(m.missing)-1]-m.missing[0] > 2*uint32(len(m.missing)); scattered {
		Touch(m.entries)
	}
	if err := resolve(m.numbers, m.entries); err != nil {
		return err
	}
	slots, first, numbers := m.slots, m.first, m.numbers[:len(m.missing)]
	for i, code := range m.missing {
		slots[code-first] = numbers[i] + 1
	}
	return nil
}
