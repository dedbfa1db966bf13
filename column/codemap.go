package column

import "math"

// CodeMap remembers a number for each dictionary entry that it has met, so that
// a predicate, a function or a hash lookup runs once per entry and not per row.
// It belongs to one worker.
type CodeMap struct {
	dict    Dictionary
	first   uint32   // the code of slots[0]
	slots   []uint32 // the number plus one, or 0 for an entry not met
	missing []uint32
	entries []string
	numbers []uint32
}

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
	m.dict, m.first = v.Dict, 0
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
// resolve gives the numbers, all below MaxUint32-1, of the entries that are new.
func (m *CodeMap) Map(dst []uint32, v *Vector, resolve func(numbers []uint32, entries []string) error) error {
	const pending = math.MaxUint32
	codes, slots, first := v.Codes[:v.Len], m.slots, m.first
	dst = dst[:len(codes)]
	missing := m.missing[:0]
	for i, code := range codes {
		slot := slots[code-first]
		if slot == 0 {
			slots[code-first] = pending
			missing = append(missing, code)
		}
		dst[i] = slot - 1
	}
	if m.missing = missing; len(missing) == 0 {
		return nil
	}

	m.dict = nil // pending slots must not outlive a failure
	m.entries, m.numbers = Resize(m.entries, len(missing)), Resize(m.numbers, len(missing))
	v.Dict.Gather(m.entries, missing)
	if err := resolve(m.numbers, m.entries); err != nil {
		return err
	}
	m.dict = v.Dict
	for i, code := range missing {
		slots[code-first] = m.numbers[i] + 1
	}
	for i, code := range codes {
		dst[i] = slots[code-first] - 1
	}
	return nil
}
