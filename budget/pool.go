// Package budget shares the server's memory and cores among statements.
//
// A Pool is the memory that statements may hold, and each has an Account in it. What can
// spill asks with TryGrow and is told no early, so that room remains for what cannot, which
// asks with Grow. A statement that outgrows a small allowance is heavy, and queues for one of
// a few places. No wait depends on a statement that has stalled, on its client or on a lock,
// so none can deadlock.
//
// Everything here is safe for concurrent use.
package budget

import (
	"context"
	"runtime"
	"slices"
	"sync"
	"time"
)

const (
	// leastShare is what a heavy statement needs to spill in large pieces.
	leastShare = 64 << 20
	// stallTime is how long a statement may show no progress before others stop waiting for it.
	stallTime = time.Second
	// recheckTime is how often a waiter looks for stalls, which nothing announces.
	recheckTime = 100 * time.Millisecond
)

// Pool is the memory of all statements.
type Pool struct {
	// limit is the whole process's. Accounts hold at most hard, and spill past soft.
	limit, hard, soft int64
	// light is what a statement may hold without a place, and assured what it may with one,
	// even when those that came before it have taken all of soft.
	light, assured int64
	places         int
	turns          turns
	// now is the time since the pool was made.
	now func() time.Duration

	mu   sync.Mutex
	held int64
	// accounts are those that hold memory or have run for a while, oldest first.
	accounts []*Account
	// queue waits for places, in order.
	queue []*Account
	// heavy counts the accounts with a place, and starved those that wait in Grow for memory.
	heavy, starved int
	// changed, if not nil, is closed when a waiter might be able to go on.
	changed chan struct{}
}

// NewPool returns the pool of a process that may use so many bytes in all.
func NewPool(limit int64) *Pool {
	start := time.Now()
	p := &Pool{limit: limit, now: func() time.Duration { return time.Since(start) }}
	// The rest is for caches, write buffers, merges and garbage, which stop growing with the limit.
	p.hard = limit - min(limit/8*3, limit/8+2<<30)
	p.soft = p.hard / 3 * 2
	p.places = int(min(max(p.soft/leastShare, 2), int64(max(8, runtime.GOMAXPROCS(0)))))
	p.light, p.assured = p.soft/64, (p.hard-p.soft)/int64(p.places)
	p.turns.cores = int32(runtime.GOMAXPROCS(0))
	return p
}

// Close frees what the pool has of the operating system's. No statement may be running.
func (p *Pool) Close() { p.turns.close() }

// Usage is a pool's state at one time.
type Usage struct {
	// Limit is the process's, and Held what statements hold of it.
	Limit, Held int64
	// Heavy counts the statements that have a place, and Queued those that wait for one or for memory.
	Heavy, Queued int
}

// Usage returns the present state.
func (p *Pool) Usage() Usage {
	p.mu.Lock()
	defer p.mu.Unlock()
	return Usage{Limit: p.limit, Held: p.held, Heavy: p.heavy, Queued: len(p.queue) + p.starved}
}

// The methods below are called with mu held.

func (p *Pool) enroll(a *Account) {
	if !a.enrolled.Swap(true) {
		p.accounts = append(p.accounts, a)
	}
}

// wait unlocks the pool until something may have changed.
func (p *Pool) wait(ctx context.Context, a *Account) error {
	if p.changed == nil {
		p.changed = make(chan struct{})
	}
	changed := p.changed
	p.mu.Unlock()
	a.waiting.Add(1)
	select {
	case <-changed:
	case <-ctx.Done():
	case <-time.After(recheckTime):
	}
	a.waiting.Add(-1)
	p.mu.Lock()
	a.progressed.Store(int64(p.now()))
	return ctx.Err()
}

func (p *Pool) announce() {
	if p.changed != nil {
		close(p.changed)
		p.changed = nil
	}
}

func (p *Pool) stalled(a *Account) bool {
	return p.now()-time.Duration(a.progressed.Load()) > stallTime
}

// atWork counts the heavy statements that have not stalled.
func (p *Pool) atWork() (n int) {
	for _, a := range p.accounts {
		if a.heavy && !p.stalled(a) {
			n++
		}
	}
	return n
}

// admit waits for a place. Several of a statement's workers may be in it at once.
func (p *Pool) admit(ctx context.Context, a *Account) (err error) {
	for !a.heavy && err == nil {
		if !slices.Contains(p.queue, a) {
			p.queue = append(p.queue, a)
		}
		if n := p.atWork(); p.queue[0] == a && (n == 0 || n < p.places && p.starved == 0) {
			a.heavy = true
			p.heavy++
		} else {
			err = p.wait(ctx, a)
		}
	}
	if i := slices.Index(p.queue, a); i >= 0 {
		p.queue = slices.Delete(p.queue, i, i+1)
		p.announce()
	}
	return err
}

// share is the most that an account should hold of what it could spill.
func (p *Pool) share(a *Account) int64 {
	others := p.atWork()
	if a.heavy && !p.stalled(a) {
		others--
	}
	rivals := min(others+len(p.queue)+1, p.places)
	taken := p.held - a.held.Load()
	share := max(min(p.soft/int64(rivals), p.soft-taken), p.assured)
	if p.starved > 0 {
		share = p.assured
	}
	return min(share, p.hard-taken)
}

// worthWaiting reports whether memory may yet come free for an account that wants more.
// If all that could free any are starved too, the youngest of them has to give up.
func (p *Pool) worthWaiting(a *Account, more int64) bool {
	stuck, older := a.held.Load(), false
	var hope bool
	for _, other := range p.accounts {
		switch held := other.held.Load(); {
		case other == a:
			older = true
		case held == 0:
		case p.stalled(other):
			stuck += held
		case other.starved > 0:
			hope = hope || older
		case !slices.Contains(p.queue, other):
			hope = true
		}
	}
	return hope && stuck+more <= p.hard
}
