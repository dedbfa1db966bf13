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
	"sync/atomic"
	"time"
)

const (
	// leastShare is what a heavy statement needs to spill in large pieces.
	leastShare = 64 << 20
	// neverLent keeps a small server, of which the program itself is much, from lending what it lacks.
	neverLent = 96 << 20
	// stallTime is how long a statement may wait for its client and keep its place.
	stallTime = time.Second
	// stuckTime is how long others then go on waiting for its memory.
	stuckTime = 5 * time.Second
	// silentTime is how long one that seems to be at work may show no progress. It may be waiting for a lock.
	silentTime = 20 * time.Second
	// recheckTime is how often a waiter looks for stalls, which nothing announces.
	recheckTime = 100 * time.Millisecond
)

// Pool is the memory of all statements.
type Pool struct {
	// limit is the whole process's. Accounts hold at most hard, and spill past soft.
	limit, hard, soft int64
	// assured is what a heavy statement may hold even when earlier ones have taken all of soft.
	assured int64
	// commons is what light statements share.
	commons int64
	places  int
	turns   turns
	started time.Time

	// fullness is heapFullness, except in tests.
	fullness func(collect bool) float64
	watchDue atomic.Int64
	pressed  atomic.Bool
	// collecting, if not nil, is closed when workers may go on.
	collecting atomic.Pointer[chan struct{}]
	// doomed is the account whose statement must fail to relieve the heap.
	doomed atomic.Pointer[Account]
	// overrunAt is when the heap was last found far past full.
	overrunAt atomic.Int64

	mu sync.Mutex
	// held is the bytes of all accounts, and lightHeld of those of light statements.
	held, lightHeld int64
	// accounts are those that hold memory or have run for a while, oldest first.
	accounts []*Account
	// heavy are those that have been admitted, and queue those that wait to be, in order.
	heavy, queue []*Account
	// starved counts the waits in Grow for memory.
	starved int
	// borrower, if not nil, is told of each change in held.
	borrower func(bytes int64)
	// changed, if not nil, is closed when a waiter might be able to go on.
	changed chan struct{}
}

// NewPool returns the pool of a process that may use so many bytes in all.
func NewPool(limit int64) *Pool {
	cores := runtime.GOMAXPROCS(0)
	p := &Pool{limit: limit, started: time.Now(), fullness: heapFullness}
	// The rest is for caches, write buffers, merges and garbage, which stop growing with the limit.
	p.hard = limit - min(limit/8*3, limit/8+2<<30)
	p.soft = p.hard / 3 * 2
	p.places = int(min(max(p.soft/leastShare, 2), int64(max(8, cores))))
	p.assured, p.commons = (p.hard-p.soft)/int64(p.places), (p.hard-p.soft)/2
	p.turns.cores = int32(cores)
	return p
}

func (p *Pool) now() time.Duration { return time.Since(p.started) }

// Close frees what the pool has of the operating system's. No statement may be running.
func (p *Pool) Close() { p.turns.close() }

// LendTo offers a cache half of the memory that no account holds, unless the heap is nearly full.
// It calls borrower, with the pool locked, whenever that changes. The cache must give up any excess before it returns.
func (p *Pool) LendTo(borrower func(bytes int64)) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.borrower = borrower
	p.hold(0)
}

// Usage is a pool's state at one time.
type Usage struct {
	// Limit is the process's, and Held what accounts hold of it.
	Limit, Held int64
	// Heavy counts the statements that have been admitted, and Queued those that wait for that or for memory.
	Heavy, Queued int
}

// Usage returns the present state.
func (p *Pool) Usage() Usage {
	p.mu.Lock()
	defer p.mu.Unlock()
	usage := Usage{Limit: p.limit, Held: p.held, Heavy: len(p.heavy)}
	for _, a := range p.accounts {
		if a.Waiting() {
			usage.Queued++
		}
	}
	return usage
}

// The methods below are called with mu held.

// enroll lists an account, unless it is closed.
func (p *Pool) enroll(a *Account) {
	if !a.enrolled.Swap(true) && !a.closed.Load() {
		p.accounts = append(p.accounts, a)
	}
}

func (p *Pool) hold(bytes int64) {
	switch p.held += bytes; {
	case p.borrower == nil:
	case p.pressed.Load():
		p.borrower(0)
	default:
		// The other half is for what the cache has given up, but statements still refer to.
		p.borrower(max(0, p.hard-p.held-neverLent) / 2)
	}
}

// record changes what an account holds.
func (p *Pool) record(a *Account, bytes int64) {
	if a.closed.Load() {
		return
	}
	if p.hold(bytes); !a.heavy && !a.aside {
		p.lightHeld += bytes
	}
	if a.held.Load() >= p.assured/2 {
		a.weighed = p.now()
	}
	if a.add(bytes); bytes < 0 && p.starved > 0 {
		p.announce()
	}
}

// wait unlocks the pool until something may have changed.
func (p *Pool) wait(ctx context.Context, a *Account) error {
	if p.changed == nil {
		p.changed = make(chan struct{})
	}
	changed := p.changed
	a.waiting.Add(1)
	p.mu.Unlock()
	select {
	case <-changed:
	case <-ctx.Done():
	case <-time.After(recheckTime):
	}
	p.mu.Lock()
	a.waiting.Add(-1)
	a.progressed.Store(int64(p.now()))
	return ctx.Err()
}

func (p *Pool) announce() {
	if p.changed != nil {
		close(p.changed)
		p.changed = nil
	}
}

// idleFor reports whether a statement has been doing nothing for some time.
func (p *Pool) idleFor(a *Account, d time.Duration) bool {
	if a.working.Load() > 0 && a.delivering.Load() <= 0 {
		d = silentTime
	}
	return p.now()-time.Duration(a.progressed.Load()) > d
}

func (p *Pool) stalled(a *Account) bool { return p.idleFor(a, stallTime) }

// rivals counts the places that others take. A statement that has stalled takes none,
// and neither does one that has stayed small, such as a COPY that trickles in.
func (p *Pool) rivals(of *Account) (n int) {
	for _, a := range p.heavy {
		if a != of && !p.stalled(a) && (a.held.Load() >= p.assured/2 || p.now()-a.weighed <= stallTime) {
			n++
		}
	}
	return n
}

// staysLight reports whether an account may grow without a place. Each may have a quarter of
// what the others have left of the commons, and any may have a few batches.
func (p *Pool) staysLight(a *Account, more int64) bool {
	held := a.held.Load()
	return held+more <= max((p.commons-p.lightHeld+held)/4, p.commons/128)
}

// admit waits for a place. Several of a statement's workers may be in it at once.
func (p *Pool) admit(ctx context.Context, a *Account) (err error) {
	for !a.heavy && err == nil && !a.closed.Load() {
		if !slices.Contains(p.queue, a) {
			p.queue = append(p.queue, a)
		}
		if p.queue[0] != a || !p.hasPlace() {
			err = p.wait(ctx, a)
			continue
		}
		a.heavy, a.weighed, p.heavy = true, p.now(), append(p.heavy, a)
		p.lightHeld -= a.held.Load()
	}
	if i := slices.Index(p.queue, a); i >= 0 {
		p.queue = slices.Delete(p.queue, i, i+1)
		p.announce()
	}
	return err
}

func (p *Pool) hasPlace() bool {
	taken := p.rivals(nil)
	return taken == 0 || taken < p.places && p.starved == 0 && !p.pressed.Load() && p.held+p.assured <= p.hard
}

// share is the most that an account should hold of what it could spill.
func (p *Pool) share(a *Account) int64 {
	taken, share := p.held-a.held.Load(), p.assured
	if p.starved == 0 && !p.pressed.Load() {
		sharers := min(p.rivals(a)+len(p.queue)+1, p.places)
		share = max(min(p.soft/int64(sharers), p.soft-taken), share)
	}
	return min(share, p.ceiling(a)-taken)
}

// ceiling is the most that all accounts may hold after one has grown. A light statement may
// overdraw, so that a full pool stops no lookup or insert, nor the KILL that would empty it.
func (p *Pool) ceiling(a *Account) int64 {
	switch {
	case a.aside:
		return p.soft
	case a.heavy:
		return p.hard
	}
	return p.hard + p.commons/2
}

// collect lets go of what is set aside for dictionaries and texts that nothing refers to any more.
func (p *Pool) collect(ctx context.Context, a *Account) error {
	if !slices.ContainsFunc(p.accounts, func(other *Account) bool { return other.aside && other != a && other.held.Load() > 0 }) {
		return nil
	}
	p.mu.Unlock()
	runtime.GC()
	p.mu.Lock()
	return p.wait(ctx, a) // for their cleanups
}

// worthWaiting reports whether memory may yet come free for an account that wants more.
// If all that could free any are starved too, the youngest of them has to give up.
func (p *Pool) worthWaiting(a *Account, more int64) bool {
	stuck, younger, hope := a.held.Load(), false, false
	for _, other := range p.accounts {
		switch held := other.held.Load(); {
		case other == a:
			younger = true
		case held == 0:
		case p.idleFor(other, stuckTime) || slices.Contains(p.queue, other):
			stuck += held
		default:
			hope = hope || other.starved == 0 || younger
		}
	}
	return hope && stuck+more <= p.ceiling(a)
}
