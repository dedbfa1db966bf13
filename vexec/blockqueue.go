package vexec

import (
	"sync"

	"github.com/pgch/pgch/column"
)

// blockQueue deals a scan's blocks to its workers. Each takes whole segments
// while there are any, because what a worker learns about a dictionary serves
// one segment only. After that it takes half of what the busiest worker has left.
type blockQueue struct {
	mu      sync.Mutex
	opened  sync.Cond
	planned []*segmentPlan // come before those waiting
	waiting []column.SegmentOpener
	opening int
	shares  []share // by worker
	stopped bool
}

// share is the positions from next to end among a plan's blocks.
type share struct {
	plan      *segmentPlan
	next, end int
}

func newBlockQueue(planned []*segmentPlan, openers []column.SegmentOpener, workers int) *blockQueue {
	q := &blockQueue{planned: planned, waiting: openers, shares: make([]share, workers)}
	q.opened.L = &q.mu
	return q
}

func (q *blockQueue) stop() {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.stopped = true
	q.opened.Broadcast()
}

// next returns a block for a worker to read, or a nil plan at the end.
func (q *blockQueue) next(worker int, plan func(column.Segment) (*segmentPlan, error)) (*segmentPlan, int, error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	own := &q.shares[worker]
	for !q.stopped {
		switch {
		case own.next < own.end:
			block := own.next
			if own.plan.blocks != nil {
				block = own.plan.blocks[block]
			}
			own.next++
			return own.plan, block, nil
		case len(q.planned) > 0:
			*own, q.planned = share{plan: q.planned[0], end: q.planned[0].count()}, q.planned[1:]
		case len(q.waiting) > 0:
			p, err := q.open(plan)
			if err != nil {
				return nil, 0, err
			}
			*own = share{plan: p, end: p.count()}
		case q.steal(own):
		case q.opening > 0:
			q.opened.Wait()
		default:
			return nil, 0, nil
		}
	}
	return nil, 0, nil
}

// open opens the next segment, without the lock meanwhile.
func (q *blockQueue) open(plan func(column.Segment) (*segmentPlan, error)) (*segmentPlan, error) {
	opener := q.waiting[0]
	q.waiting = q.waiting[1:]
	q.opening++
	q.mu.Unlock()
	defer func() {
		q.mu.Lock()
		q.opening--
		q.opened.Broadcast()
	}()
	segment, err := opener.Open()
	if err != nil {
		return nil, err
	}
	return plan(segment)
}

func (q *blockQueue) steal(own *share) bool {
	busiest := own
	for i := range q.shares {
		if s := &q.shares[i]; s.end-s.next > busiest.end-busiest.next {
			busiest = s
		}
	}
	half := (busiest.end - busiest.next) / 2
	if half == 0 {
		return false
	}
	*own = share{plan: busiest.plan, next: busiest.end - half, end: busiest.end}
	busiest.end -= half
	return true
}
