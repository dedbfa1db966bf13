package vexec

import (
	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/column/kernel"
)

// KeyMap numbers the distinct keys of some rows, from 0 in order of arrival, as a join's table
// does. It outlives a run, and is safe for concurrent use.
type KeyMap struct {
	schema *keySchema
	index  keyIndex
}

// NewKeyMap also returns the number of each row's key. The keys must have no NULL, and no stored dictionary.
func NewKeyMap(keys *column.Batch) (*KeyMap, []uint32, error) {
	types := make([]*column.Type, len(keys.Cols))
	for i, v := range keys.Cols {
		types[i] = v.Type.WithNullable(false)
	}
	m := &KeyMap{schema: newKeySchema(types)}
	m.schema.reset(internShards)
	m.index.reset(m.schema.words, 1024+8*keys.Len)
	f, numbers := m.Finder(), make([]uint32, 0, keys.Len)
	var block column.Batch
	for lo := 0; lo < keys.Len; lo += column.BlockRows {
		block.Borrow(keys, lo, min(keys.Len, lo+column.BlockRows))
		words, err := f.coder.encode(block.Cols, block.Len, true)
		if err != nil {
			return nil, nil, err
		}
		groups, err := m.index.insert(&f.scratch, words)
		if err != nil {
			return nil, nil, err
		}
		numbers = append(numbers, groups...)
	}
	m.index.seal(&f.scratch)
	return m, numbers, nil
}

// Len returns how many keys there are.
func (m *KeyMap) Len() int { return m.index.len() }

// KeyFinder searches a KeyMap for one goroutine.
type KeyFinder struct {
	index   *keyIndex
	coder   *keyCoder
	scratch keyScratch
}

// Finder returns a new KeyFinder.
func (m *KeyMap) Finder() *KeyFinder {
	return &KeyFinder{index: &m.index, coder: newKeyCoder(m.schema)}
}

// Find returns the number of each row's key, or Len for one that is missing. It ignores NULL
// masks. The result is the caller's until the next call.
func (f *KeyFinder) Find(keys []*column.Vector, rows int) ([]uint32, error) {
	words, err := f.coder.encode(keys, rows, false)
	if err != nil {
		return nil, err
	}
	groups, missing := f.index.find(&f.scratch, words), uint32(f.index.len())
	if _, greatest := kernel.MinMax32(groups); greatest == noGroup {
		for row, group := range groups {
			groups[row] = min(group, missing)
		}
	}
	return groups, nil
}
