package table

import (
	"context"
	"sync"

	"github.com/pgch/pgch/catalog"
)

// The replicas of a table take ranges of its sequences by entries of the log. So values
// are unique in a shard, and ascend on each replica but not across them.

// sharedSequence is a sequence by its id in a table's shape.
type sharedSequence struct {
	path string
	key  catalog.ID
}

// sharedRanges is the values that this replica has taken and not given out.
type sharedRanges struct {
	mu   sync.Mutex
	left map[sharedSequence]sequenceCount
}

// sharedSequence finds a sequence of a committed, replicated table by its local id.
func (l *layout) sharedSequence(id catalog.ID) (sharedSequence, bool) {
	state := l.shard
	if state == nil {
		return sharedSequence{}, false
	}
	state.indexed.Do(func() {
		for path, shared := range state.tables {
			for _, c := range shared.Shape.Columns {
				if c.Identity != nil && !shared.Hidden {
					local := sequenceOf(l.catalog.Table(shared.ID), c.ID)
					state.sequences = withEntry(state.sequences, local, sharedSequence{path, c.Identity.Sequence})
				}
			}
		}
	})
	found, ok := state.sequences[id]
	return found, ok
}

// drawShared is Draw for a sequence of a replicated table. It reports false for any other.
func (s *Store) drawShared(id catalog.ID, n int) (before uint64, ok bool, err error) {
	l, h := s.current.Load(), s.link.shard.Load()
	sequence, ok := l.sharedSequence(id)
	switch {
	case !ok:
		return 0, false, nil
	case n == 0:
		return l.shard.at(sequence.path).Drawn[sequence.key], true, nil
	case h == nil:
		return 0, true, errNoLog
	}
	h.ranges.mu.Lock()
	defer h.ranges.mu.Unlock()
	left := h.ranges.left[sequence]
	if left.drawn+uint64(n) > left.stored {
		if left, err = h.takeRange(sequence, left, uint64(n)); err != nil {
			return 0, true, err
		}
	}
	h.ranges.left = withEntry(h.ranges.left, sequence, sequenceCount{left.drawn + uint64(n), left.stored})
	return left.drawn, true, nil
}

// takeRange returns a range of at least n values. It starts with what was left, unless another replica has drawn since.
func (h *Shard) takeRange(sequence sharedSequence, left sequenceCount, n uint64) (next sequenceCount, err error) {
	err = h.amend(context.Background(), func(state *shardState) ([]*tableChange, error) {
		shared := state.at(sequence.path)
		if shared == nil {
			return nil, errNoTable
		}
		taken, ok := shared.Drawn[sequence.key]
		if !ok {
			return nil, conflict("An identity column was changed.")
		}
		if next.drawn = taken; taken == left.stored {
			next.drawn = left.drawn
		}
		next.stored = reserveAfter(next.drawn + n)
		facts := *shared.tableFacts
		facts.Drawn = with(facts.Drawn, sequence.key, next.stored)
		return []*tableChange{{Path: sequence.path, Facts: &facts}}, nil
	})
	return next, certain(err)
}
