package budget

import (
	"context"
	"errors"
	"math/rand/v2"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/pgch/pgch/sqlerr"
)

const mib = 1 << 20

// inPool runs a test in fake time, with a pool that holds 320 MiB, spills past 213 and has three places.
func inPool(t *testing.T, test func(*testing.T, *Pool)) {
	synctest.Test(t, func(t *testing.T) {
		p := NewPool(512 * mib)
		test(t, p)
		if usage := p.Usage(); usage != (Usage{Limit: 512 * mib}) || p.lightHeld != 0 || len(p.accounts)+len(p.queue)+p.starved != 0 {
			t.Errorf("left behind: %+v, %d light bytes, %d accounts", usage, p.lightHeld, len(p.accounts))
		}
	})
}

func open(p *Pool) *Account {
	a := new(Account)
	a.Open(p)
	return a
}

func holding(t *testing.T, p *Pool, bytes int64) *Account {
	t.Helper()
	a := open(p)
	if err := a.Grow(t.Context(), bytes); err != nil {
		t.Fatal(err)
	}
	return a
}

// growing returns where a Grow in the background ends, once it has ended or waits.
func growing(ctx context.Context, a *Account, bytes int64) <-chan error {
	done := make(chan error, 1)
	go func() { done <- a.Grow(ctx, bytes) }()
	synctest.Wait()
	return done
}

// work lets time pass while some statements make progress.
func work(d time.Duration, accounts ...*Account) {
	for end := time.Now().Add(d); time.Now().Before(end); {
		time.Sleep(recheckTime)
		for _, a := range accounts {
			_ = a.Proceed()
		}
	}
	synctest.Wait()
}

func closeAll(accounts ...*Account) {
	for _, a := range accounts {
		a.Close()
	}
}

func isOutOfMemory(err error) bool { return err != nil && sqlerr.From(err).Code == sqlerr.OutOfMemory }

func TestSpillingComesBeforeFailure(t *testing.T) {
	inPool(t, func(t *testing.T, p *Pool) {
		a := open(p)
		defer a.Close()
		if !a.TryGrow(t.Context(), p.soft) || a.TryGrow(t.Context(), 1) {
			t.Errorf("a lone statement may keep %d bytes, want %d", a.Held(), p.soft)
		}
		if err := a.Grow(t.Context(), p.hard-p.soft); err != nil {
			t.Error(err)
		}
		if err := a.Grow(t.Context(), 1); !isOutOfMemory(err) {
			t.Errorf("past the pool: %v", err)
		}
		holding(t, p, mib).Close() // a light statement still runs
	})
}

func TestALatecomerHasAShareAndTheFirstMustSpill(t *testing.T) {
	inPool(t, func(t *testing.T, p *Pool) {
		first, second := holding(t, p, p.soft), open(p)
		defer closeAll(first, second)
		if !second.TryGrow(t.Context(), p.assured) || second.TryGrow(t.Context(), 1) {
			t.Errorf("the second holds %d, want %d", second.Held(), p.assured)
		}
		if first.Shrink(p.soft); first.Share() != p.soft/2 || second.Share() != p.soft/2 {
			t.Errorf("shares of %d and %d, want half of %d", first.Share(), second.Share(), p.soft)
		}
	})
}

func TestOwnLimit(t *testing.T) {
	var a Account
	a.SetLimit(300)
	if !a.TryGrow(t.Context(), 200) || a.TryGrow(t.Context(), 1) || a.Grow(t.Context(), 100) != nil || !isOutOfMemory(a.Grow(t.Context(), 1)) {
		t.Errorf("holds %d under a limit of 300", a.Held())
	}
	if a.Shrink(250); a.Held() != 50 || a.Peak() != 300 {
		t.Errorf("held %d, peak %d", a.Held(), a.Peak())
	}
}

func TestHeavyStatementsQueueInOrder(t *testing.T) {
	inPool(t, func(t *testing.T, p *Pool) {
		running := []*Account{holding(t, p, 40*mib), holding(t, p, 40*mib), holding(t, p, 40*mib)}
		cancelled, first, second := open(p), open(p), open(p)
		defer closeAll(append(running, cancelled, first, second)...)
		ctx, cancel := context.WithCancel(t.Context())
		gaveUp, admitted, later := growing(ctx, cancelled, 40*mib), growing(t.Context(), first, 40*mib), growing(t.Context(), second, 40*mib)
		if work(time.Minute, running...); p.Usage().Queued != 3 || !first.Waiting() {
			t.Fatalf("%+v, want three queued", p.Usage())
		}
		holding(t, p, 5*mib).Close() // a light one passes them
		if cancel(); !errors.Is(<-gaveUp, context.Canceled) {
			t.Error("a cancelled wait succeeded")
		}
		running[0].Close()
		if synctest.Wait(); len(admitted) != 1 || len(later) != 0 {
			t.Errorf("admitted: the first %d, the second %d", len(admitted), len(later))
		}
		if first.Close(); <-later != nil {
			t.Error("the second failed")
		}
	})
}

func TestOnlyLargeStatementsAtWorkKeepTheirPlaces(t *testing.T) {
	for _, trickles := range []bool{false, true} {
		inPool(t, func(t *testing.T, p *Pool) {
			running, next := []*Account{holding(t, p, 40*mib), holding(t, p, 40*mib), holding(t, p, 40*mib)}, open(p)
			defer closeAll(append(running, next)...)
			admitted, working := growing(t.Context(), next, 40*mib), running[1:]
			if trickles {
				running[0].Shrink(39 * mib)
				working = running
			}
			if work(2*stallTime, working...); len(admitted) != 1 || <-admitted != nil {
				t.Errorf("still waits for one that trickles (%t) or has stalled", trickles)
			}
		})
	}
}

func TestALongStepIsNoStall(t *testing.T) {
	inPool(t, func(t *testing.T, p *Pool) {
		running, next := []*Account{holding(t, p, 40*mib), holding(t, p, 40*mib), holding(t, p, 40*mib)}, open(p)
		defer closeAll(append(running, next)...)
		running[0].Working(1)
		admitted := growing(t.Context(), next, 40*mib)
		if work(silentTime/2, running[1:]...); len(admitted) != 0 {
			t.Fatal("took the place of a statement at work")
		}
		running[0].Delivering(1)
		if work(stallTime, running[1:]...); len(admitted) != 1 {
			t.Error("still waits for another's client")
		}
	})
}

func TestOfTwoThatCannotBothFitTheYoungerFails(t *testing.T) {
	inPool(t, func(t *testing.T, p *Pool) {
		older, younger := holding(t, p, 150*mib), holding(t, p, 150*mib)
		defer older.Close()
		grown := growing(t.Context(), older, 100*mib)
		if work(time.Minute, younger); len(grown) != 0 {
			t.Fatalf("did not wait: %v", <-grown)
		}
		if err := younger.Grow(t.Context(), 100*mib); !isOutOfMemory(err) {
			t.Errorf("the younger: %v", err)
		}
		if younger.Close(); <-grown != nil {
			t.Error("the older failed")
		}
	})
}

func TestNobodyWaitsForMemorySetAside(t *testing.T) {
	inPool(t, func(t *testing.T, p *Pool) {
		kept, a := p.Aside(), open(p)
		defer closeAll(kept, a)
		if kept.Grow(t.Context(), p.soft) != nil || !isOutOfMemory(kept.Grow(t.Context(), 1)) {
			t.Errorf("%d set aside, want %d", kept.Held(), p.soft)
		}
		if err := a.Grow(t.Context(), p.soft); !isOutOfMemory(err) {
			t.Errorf("beside it: %v", err)
		}
	})
}

func TestAFullHeapEndsOneStatementAtATime(t *testing.T) {
	inPool(t, func(t *testing.T, p *Pool) {
		fullness := 0.95
		p.fullness = func(bool) float64 { return fullness }
		older, younger := holding(t, p, 1), holding(t, p, 1)
		defer older.Close()
		if work(time.Second, older, younger); younger.Proceed() != nil || older.Share() != p.assured {
			t.Errorf("nearly full: a share of %d, want %d", older.Share(), p.assured)
		}
		fullness = 1.1
		if work(time.Second, older, younger); !isOutOfMemory(younger.Proceed()) || older.Proceed() != nil {
			t.Error("the younger alone should fail")
		}
		younger.Close()
		fullness = 0.5
		if work(time.Second, older); older.Proceed() != nil || older.Share() != p.soft {
			t.Errorf("relieved: a share of %d", older.Share())
		}
	})
}

func TestAFullHeapSparesLightStatementsWhileItCan(t *testing.T) {
	inPool(t, func(t *testing.T, p *Pool) {
		fullness := 1.1
		p.fullness = func(bool) float64 { return fullness }
		culprit, heavy, light := holding(t, p, 1), holding(t, p, 100*mib), holding(t, p, 1)
		defer closeAll(culprit, heavy, light)
		if work(time.Second, culprit, heavy, light); !isOutOfMemory(heavy.Proceed()) || light.Proceed() != nil {
			t.Error("the heavy one alone should fail")
		}
		if work(3*stallTime, culprit, light); !isOutOfMemory(light.Proceed()) || culprit.Proceed() != nil {
			t.Error("a victim that has stalled should give way to another")
		}
		fullness = 1.2
		if work(time.Second, culprit, light); !isOutOfMemory(culprit.Proceed()) {
			t.Error("the oldest should fail too")
		}
		fullness = 0.5
		later := open(p)
		defer later.Close()
		if work(time.Second/2, later); later.Proceed() != nil {
			t.Error("one that began afterwards should go on")
		}
	})
}

func TestWorkersPauseUntilTheHeapIsKnownToBeFull(t *testing.T) {
	inPool(t, func(t *testing.T, p *Pool) {
		a, b := holding(t, p, 1), holding(t, p, 1)
		defer closeAll(a, b)
		work(time.Second, a, b)
		time.Sleep(2 * watchTime)
		collected := make(chan float64)
		p.fullness = func(collect bool) float64 {
			if collect {
				return <-collected
			}
			return 1.3
		}
		results := make(chan error, 2)
		for _, account := range []*Account{a, b} {
			go func() { results <- account.Proceed() }()
			synctest.Wait()
		}
		if collected <- 1.2; len(results) > 0 {
			t.Error("a worker ran during the collection")
		}
		if collected <- 0.7; errors.Join(<-results, <-results) != nil {
			t.Error("a statement failed for garbage")
		}
	})
}

// Statements with several workers grow, shrink, stall and are cancelled at random. All must
// end, within the pool, and leave nothing.
func TestRandomStatements(t *testing.T) {
	for seed := range uint64(20) {
		inPool(t, func(t *testing.T, p *Pool) {
			var statements sync.WaitGroup
			for i := range uint64(30) {
				statements.Go(func() {
					a := open(p)
					if i%10 == 0 {
						a = p.Aside()
					}
					defer a.Close()
					ctx, cancel := context.WithTimeout(t.Context(), time.Duration(1+i*i)*time.Minute/10)
					defer cancel()
					var workers sync.WaitGroup
					for worker := range 1 + i%3 {
						workers.Go(func() { wander(ctx, t, a, rand.New(rand.NewPCG(seed, 3*i+worker))) })
					}
					workers.Wait()
				})
			}
			statements.Wait()
		})
	}
}

func wander(ctx context.Context, t *testing.T, a *Account, random *rand.Rand) {
	var held int64
	for range 30 {
		bytes := random.Int64N(1 << random.IntN(28))
		switch random.IntN(4) {
		case 0:
			if a.Grow(ctx, bytes) != nil {
				return
			}
			held += bytes
		case 1:
			if a.TryGrow(ctx, bytes) {
				held += bytes
			}
		case 2:
			a.Shrink(held / 2)
			held -= held / 2
		default:
			time.Sleep(time.Duration(random.IntN(1500)) * time.Millisecond)
		}
		if p := a.pool; p.Usage().Held > p.hard+p.commons/2 {
			t.Errorf("the pool holds %d", p.Usage().Held)
		}
	}
}

func TestAClosedAccountCountsNothing(t *testing.T) {
	inPool(t, func(t *testing.T, p *Pool) {
		a := holding(t, p, 100*mib)
		a.Close()
		a.Shrink(mib)
		work(time.Second, a)
		if err := a.Grow(t.Context(), mib); err != nil || a.Held() != 0 {
			t.Errorf("holds %d: %v", a.Held(), err)
		}
	})
}
