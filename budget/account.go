package budget

import (
	"context"
	"math"
	"slices"
	"sync/atomic"
	"time"

	"github.com/pgch/pgch/sqlerr"
)

// Account is what one statement holds. One that is in no pool, as the zero value, only
// counts and applies its own limit. A nil one allows everything.
type Account struct {
	pool  *Pool
	abort func(error)

	held, peak, limit atomic.Int64
	// began and progressed are times of the pool: the first and the latest sign of work.
	began, progressed atomic.Int64
	waiting, turns    atomic.Int32
	enrolled          atomic.Bool

	// These are guarded by the pool.
	heavy, aborted bool
	starved        int
}

// Open puts a new account in a pool, until Close. abort, unless nil, cancels its statement with a cause.
func (a *Account) Open(p *Pool, abort func(error)) { a.pool, a.abort = p, abort }

// Close gives back all that the account holds.
func (a *Account) Close() {
	if !a.enrolled.Load() {
		return
	}
	p := a.pool
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.held -= a.held.Swap(0); a.heavy {
		p.heavy--
	}
	a.heavy = false
	a.enrolled.Store(false)
	p.accounts = slices.DeleteFunc(p.accounts, func(other *Account) bool { return other == a })
	p.announce()
}

// SetLimit bounds the account's own bytes, unless that is 0.
func (a *Account) SetLimit(bytes int64) { a.limit.Store(bytes) }

// Held returns the bytes that the account holds now.
func (a *Account) Held() int64 { return a.held.Load() }

// Peak returns the most that it has held.
func (a *Account) Peak() int64 { return a.peak.Load() }

// Waiting reports whether the statement is in the queue, or waits for memory.
func (a *Account) Waiting() bool { return a.waiting.Load() > 0 }

// Grow takes bytes that the statement cannot do without, or fails with 53200. It may wait
// for a place, and for other statements to spill or end.
func (a *Account) Grow(ctx context.Context, bytes int64) error {
	if a == nil {
		return nil
	}
	if limit := a.limit.Load(); limit > 0 && a.held.Load()+bytes > limit {
		return sqlerr.New(sqlerr.OutOfMemory, "out of memory: the statement needs at least %s, and max_memory_usage is %s", Size(a.held.Load()+bytes), Size(limit))
	}
	p := a.pool
	if p == nil {
		a.add(bytes)
		return nil
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if err := a.enter(ctx, bytes); err != nil {
		return err
	}
	// A light statement may overdraw a little, so that a full pool does not stop lookups and monitoring.
	for p.held+bytes > p.hard && (a.heavy || p.held+bytes > p.hard+4*p.light) {
		if !p.worthWaiting(a, bytes) {
			return exhausted("the statement needs at least %s that it cannot spill, and %s of the server's %s is free for statements",
				Size(a.held.Load()+bytes), Size(max(0, p.hard-p.held+a.held.Load())), Size(p.limit))
		}
		a.starved++
		p.starved++
		err := p.wait(ctx, a)
		a.starved--
		if p.starved--; err != nil {
			return err
		}
	}
	p.held += bytes
	a.add(bytes)
	return nil
}

func exhausted(format string, args ...any) error {
	err := sqlerr.New(sqlerr.OutOfMemory, "out of memory: "+format, args...)
	err.Hint = "Work on less data at once, or start the server with a larger --memory."
	return err
}

// TryGrow takes bytes if they are within the statement's share, and otherwise says to
// spill. It may wait for a place, and also says no if ctx ends meanwhile.
func (a *Account) TryGrow(ctx context.Context, bytes int64) bool {
	if a == nil {
		return true
	}
	if a.held.Load()+bytes > a.ownShare() {
		return false
	}
	if p := a.pool; p != nil {
		p.mu.Lock()
		defer p.mu.Unlock()
		if a.enter(ctx, bytes) != nil || a.held.Load()+bytes > p.share(a) {
			return false
		}
		p.held += bytes
	}
	a.add(bytes)
	return true
}

// enter comes before growth, with the pool locked.
func (a *Account) enter(ctx context.Context, bytes int64) error {
	p := a.pool
	p.enroll(a)
	if a.progressed.Store(int64(p.now())); a.heavy || a.held.Load()+bytes <= p.light {
		return nil
	}
	return p.admit(ctx, a)
}

func (a *Account) add(bytes int64) {
	held := a.held.Add(bytes)
	for peak := a.peak.Load(); held > peak && !a.peak.CompareAndSwap(peak, held); peak = a.peak.Load() {
	}
}

// Shrink gives bytes back.
func (a *Account) Shrink(bytes int64) {
	if a == nil || bytes == 0 {
		return
	}
	if p := a.pool; p != nil {
		p.mu.Lock()
		defer p.mu.Unlock()
		// Close may have come first.
		bytes = min(bytes, a.held.Load())
		if p.held -= bytes; p.starved > 0 {
			p.announce()
		}
	}
	a.held.Add(-bytes)
}

// Share returns about how many bytes TryGrow would now let the account hold in all.
func (a *Account) Share() int64 {
	if a == nil {
		return unlimited
	}
	if p := a.pool; p != nil {
		p.mu.Lock()
		defer p.mu.Unlock()
		return max(0, min(a.ownShare(), p.share(a)))
	}
	return a.ownShare()
}

// unlimited leaves room for sums and small multiples.
const unlimited = math.MaxInt64 >> 8

// ownShare leaves part of the account's own limit to what cannot spill.
func (a *Account) ownShare() int64 {
	if limit := a.limit.Load(); limit > 0 {
		return min(limit/3*2, unlimited)
	}
	return unlimited
}

// briefTime is how long a statement runs before it starts to make way for others.
const briefTime = 2 * time.Millisecond

// Proceed is for a worker to call between batches. It shows that the statement has not
// stalled, and now and then lets others have the core.
func (a *Account) Proceed() {
	if a == nil || a.pool == nil {
		return
	}
	p := a.pool
	now := int64(p.now())
	if now-a.progressed.Load() > int64(briefTime) {
		a.progressed.Store(now)
	}
	if began := a.began.Load(); began == 0 {
		a.began.Store(now)
		return
	} else if now-began < int64(briefTime) {
		return
	}
	if !a.enrolled.Load() {
		p.mu.Lock()
		p.enroll(a)
		p.mu.Unlock()
	}
	p.turns.offer(a, now)
}

// Working says that so many more of the statement's goroutines want a core, or fewer if negative.
func (a *Account) Working(goroutines int) {
	if a != nil && a.pool != nil {
		a.pool.turns.working.Add(int32(goroutines))
	}
}
