package vexec

import (
	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/vexec/agg"
)

// groupTable is some groups: their keys, and each call's state.
type groupTable struct {
	keyIndex
	calls  []AggregateCall
	states []agg.Accumulator
}

// groupVisitor is given groups lo to hi of a table, which are complete.
type groupVisitor func(worker int, t *groupTable, lo, hi int) error

func (t *groupTable) empty(words, arrayLimit int) {
	t.reset(words, arrayLimit)
	for _, state := range t.states {
		state.Resize(0)
	}
}

// groupsOf returns the group of each row of words, adding empty ones as needed.
func (t *groupTable) groupsOf(s *keyScratch, words *column.Batch) (groups []uint32, err error) {
	before := t.len()
	if len(words.Cols) == 0 {
		t.keys.Len = 1
	} else if groups, err = t.insert(s, words); err != nil {
		return nil, err
	}
	if t.len() > before {
		for _, state := range t.states {
			state.Resize(t.len())
		}
	}
	return groups, nil
}

// add folds in rows, given as their keys' words and all calls' arguments.
func (t *groupTable) add(s *keyScratch, words *column.Batch, args []*column.Vector) error {
	groups, err := t.groupsOf(s, words)
	if err != nil {
		return err
	}
	for i, call := range t.calls {
		if err := t.states[i].Add(groups, args[:len(call.Args)], words.Len); err != nil {
			return err
		}
		args = args[len(call.Args):]
	}
	return nil
}

// addStates folds in stored states, a column for each call.
func (t *groupTable) addStates(s *keyScratch, words *column.Batch, states []*column.Vector) error {
	groups, err := t.groupsOf(s, words)
	if err != nil {
		return err
	}
	if groups == nil {
		groups = make([]uint32, words.Len)
	}
	for i, state := range t.states {
		for row, group := range groups {
			if err := state.MergeState(group, states[i].Str(row)); err != nil {
				return err
			}
		}
	}
	return nil
}

// merge folds in some groups of another table, whose keys are words.
func (t *groupTable) merge(s *keyScratch, words *column.Batch, from *groupTable, fromGroups []uint32) error {
	groups, err := t.groupsOf(s, words)
	if err != nil {
		return err
	}
	if groups == nil {
		groups = []uint32{0}
	}
	return t.mergeStates(groups, from, fromGroups)
}

func (t *groupTable) mergeStates(groups []uint32, from *groupTable, fromGroups []uint32) error {
	for i, state := range t.states {
		if err := state.Merge(groups, from.states[i], fromGroups); err != nil {
			return err
		}
	}
	return nil
}

// mergeByCall folds in all of another table, with up to a worker for each call.
func (t *groupTable) mergeByCall(r *run, workers int, w *aggregateWorker, from *groupTable) error {
	groups := make([]uint32, from.len())
	err := r.forBlocks(1, from.len(), func(_, lo, hi int) error {
		w.view.Borrow(from.keys, lo, hi)
		found, err := t.groupsOf(&w.scratch, &w.view)
		copy(groups[lo:], found)
		return err
	})
	if err != nil {
		return err
	}
	return r.forEach(workers, len(t.states), func(_, i int) error {
		var numbers []uint32
		return r.forBlocks(1, len(groups), func(_, lo, hi int) error {
			numbers = countUp(numbers, lo, hi-lo)
			return t.states[i].Merge(groups[lo:hi], from.states[i], numbers)
		})
	})
}
