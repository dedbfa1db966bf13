package mv

import (
	"context"
	"slices"
	"sync"
	"time"
)

const (
	// ampleGroup makes a commit's fixed cost small enough that waiting for more members gains nothing.
	ampleGroup = 16
	// A wait may take half a commit's time for each member that it is for, and maxPatience commits' in all.
	maxPatience = 4
	// maxRest bounds the groups that go without waiting, after waits that did not pay.
	maxRest = 512
)

// queue forms one table's small inserts into groups, of which one commits at a time.
//
// Clients that insert in a loop would settle into two groups that take turns, one
// committing while the other comes back. So the next group waits for the members of
// the last, and the last of them to arrive leads it. That halves the syncs. A wait
// that runs out has not paid, and such waits are tried ever more seldom.
type queue struct {
	mu      sync.Mutex
	waiting []*request
	led     bool
	// expected, if not 0, is the size that the next group waits for, until a deadline.
	expected int
	deadline time.Time
	timer    *time.Timer
	// rest is how many more groups go without waiting, and penalty the last such count.
	rest, penalty int
}

// join returns the followers of a request that must lead, and then call leave. Otherwise it returns the reply.
func (q *queue) join(ctx context.Context, r request) (followers []*request, _ reply) {
	q.mu.Lock()
	if q.led || len(q.waiting)+1 < q.expected {
		queued := &request{def: r.def, block: r.block, reply: make(chan reply, 1)}
		q.waiting = append(q.waiting, queued)
		q.mu.Unlock()
		if answer := q.await(ctx, queued); answer.verdict != lead {
			return nil, answer
		}
		q.mu.Lock()
	}
	defer q.mu.Unlock()
	q.endWait()
	followers, q.waiting, q.led = q.waiting, nil, true
	return followers, reply{verdict: lead}
}

// await waits for a reply. A cancelled request leaves the queue, unless a leader has taken it already.
func (q *queue) await(ctx context.Context, r *request) reply {
	select {
	case answer := <-r.reply:
		return answer
	case <-ctx.Done():
	}
	q.mu.Lock()
	i := slices.Index(q.waiting, r)
	if i >= 0 {
		q.waiting = slices.Delete(q.waiting, i, i+1)
	}
	q.mu.Unlock()
	if i >= 0 {
		return reply{err: ctx.Err()}
	}
	return <-r.reply
}

// leave ends a group of so many members, whose commit took some time. It reports whether another now leads.
func (q *queue) leave(members int, took time.Duration) (passed bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.led = false
	expected := min(members+len(q.waiting), ampleGroup)
	if q.rest = max(q.rest-1, 0); q.rest > 0 || max(len(q.waiting), 1) >= expected {
		return q.passLead()
	}
	patience := took * time.Duration(min(max((expected-len(q.waiting))/2, 1), maxPatience))
	q.expected, q.deadline = expected, time.Now().Add(patience)
	if q.timer == nil {
		q.timer = time.AfterFunc(patience, q.expire)
	} else {
		q.timer.Reset(patience)
	}
	return false
}

func (q *queue) expire() {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.expected > 0 {
		q.endWait()
		q.passLead()
	}
}

// endWait judges the wait, if there is one. Timers can be a millisecond late, so it asks the clock.
func (q *queue) endWait() {
	if q.expected == 0 {
		return
	}
	q.expected = 0
	if q.timer.Stop(); time.Now().Before(q.deadline) {
		q.penalty /= 2
	} else {
		q.penalty = min(2*q.penalty+1, maxRest)
		q.rest = q.penalty
	}
}

func (q *queue) passLead() bool {
	if q.led = len(q.waiting) > 0; q.led {
		q.waiting[0].reply <- reply{verdict: lead}
		q.waiting = q.waiting[1:]
	}
	return q.led
}
