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
	aside bool

	held, peak, limit atomic.Int64
	// began and progressed are times of the pool: the first and the latest sign of work.
	began, progressed   atomic.Int64
	waiting, turns      atomic.Int32
	working, delivering atomic.Int32
	enrolled, closed    atomic.Bool

	// These are guarded by the pool. weighed is when the account last held enough to take a place.
	heavy   bool
	starved int
	weighed time.Duration
}

// Open puts a new account in a pool, until Close.
func (a *Account) Open(p *Pool) { a.pool = p }

// Aside opens an account for what outlives statements, such as a dictionary or the rows of a
// cursor. It never queues, and cannot take the memory that running statements need most.
func (p *Pool) Aside() *Account { return &Account{pool: p, aside: true} }

type contextKey struct{}

// With returns a context under which work is paid for by an account.
func With(ctx context.Context, a *Account) context.Context {
	return context.WithValue(ctx, contextKey{}, a)
}

// From returns the account of a context, or nil.
func From(ctx context.Context) *Account {
	a, _ := ctx.Value(contextKey{}).(*Account)
	return a
}

// Close gives back all that the account holds. It counts nothing afterwards.
func (a *Account) Close() {
	if a == nil || a.closed.Swap(true) || !a.enrolled.Load() {
		return
	}
	collectAfter(a.Peak())
	p := a.pool
	p.mu.Lock()
	defer p.mu.Unlock()
	held := a.held.Swap(0)
	if p.hold(-held); !a.heavy && !a.aside {
		p.lightHeld -= held
	}
	isThis := func(other *Account) bool { return other == a }
	p.accounts, p.heavy = slices.DeleteFunc(p.accounts, isThis), slices.DeleteFunc(p.heavy, isThis)
	if p.doomed.CompareAndSwap(a, nil); a.heavy || held > 0 && p.starved > 0 {
		p.announce()
	}
}

// SetLimit bounds the account's own bytes, unless that is 0.
func (a *Account) SetLimit(bytes int64) { a.limit.Store(bytes) }

// Held returns the bytes that the account holds now.
func (a *Account) Held() int64 { return a.held.Load() }

// Peak returns the most that it has held.
func (a *Account) Peak() int64 { return a.peak.Load() }

// Waiting reports whether the statement is in the queue, or waits for memory.
func (a *Account) Waiting() bool { return a.waiting.Load() > 0 }

// Portion returns one part in so many of the memory that bounds the account, for sizing a buffer.
func (a *Account) Portion(parts int64) int64 {
	whole := ProcessLimit()
	if a != nil && a.pool != nil {
		whole = a.pool.limit
	}
	if a != nil && a.limit.Load() > 0 {
		whole = min(whole, a.limit.Load())
	}
	return whole / parts
}

// Grow takes bytes that the statement cannot do without, or fails with 53200. It may wait
// for a place, and for other statements to spill or end.
func (a *Account) Grow(ctx context.Context, bytes int64) error {
	if a == nil || bytes == 0 {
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
	if p.held+bytes > p.ceiling(a) && a.held.Load()+bytes <= p.ceiling(a) {
		if err := p.collect(ctx, a); err != nil {
			return err
		}
	}
	for p.held+bytes > p.ceiling(a) {
		if !p.worthWaiting(a, bytes) {
			return exhausted("at least %s must stay in memory, and there is room for %s of the server's %s",
				Size(a.held.Load()+bytes), Size(max(0, p.ceiling(a)-p.held+a.held.Load())), Size(p.limit))
		}
		a.starved++
		p.starved++
		err := p.wait(ctx, a)
		a.starved--
		if p.starved--; err != nil {
			return err
		}
	}
	p.record(a, bytes)
	return nil
}

func exhausted(format string, args ...any) error {
	return sqlerr.New(sqlerr.OutOfMemory, "out of memory: "+format, args...).
		WithHint("Work on less data at once, or start the server with a larger --memory.")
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
	p := a.pool
	if p == nil {
		a.add(bytes)
		return true
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if a.enter(ctx, bytes) != nil || a.held.Load()+bytes > p.share(a) {
		return false
	}
	p.record(a, bytes)
	return true
}

// enter comes before growth, with the pool locked.
func (a *Account) enter(ctx context.Context, bytes int64) error {
	p := a.pool
	p.enroll(a)
	if a.progressed.Store(int64(p.now())); a.heavy || a.aside || p.staysLight(a, bytes) {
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
	switch {
	case a == nil || bytes == 0:
	case a.pool == nil:
		a.add(-bytes)
	default:
		a.pool.mu.Lock()
		defer a.pool.mu.Unlock()
		a.progressed.Store(int64(a.pool.now()))
		a.pool.record(a, -bytes)
	}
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
// stalled, and now and then lets others have the core. It fails with 53200 if the statement
// has to end because the heap is full.
func (a *Account) Proceed() error {
	if a == nil || a.pool == nil {
		return nil
	}
	p := a.pool
	now, began := int64(p.now()), a.began.Load()
	if now-a.progressed.Load() > int64(briefTime) {
		a.progressed.Store(now)
	}
	if began == 0 {
		a.began.Store(now)
	}
	if began == 0 || now-began < int64(briefTime) {
		return nil
	}
	if !a.enrolled.Load() {
		p.mu.Lock()
		p.enroll(a)
		p.mu.Unlock()
	}
	if p.watch(now); p.mustFail(a, now) {
		return exhausted("the server's %s is full", Size(p.limit))
	}
	p.turns.offer(a, now)
	return nil
}

// Working says that so many more of the statement's goroutines want a core, or fewer if negative.
func (a *Account) Working(goroutines int) {
	if a != nil && a.pool != nil {
		a.working.Add(int32(goroutines))
		a.pool.turns.working.Add(int32(goroutines))
	}
}

// Delivering says by 1 that the statement has begun to hand rows to a client, which may never take them, and by -1 that it has ended.
func (a *Account) Delivering(change int32) {
	if a != nil {
		a.delivering.Add(change)
	}
}
