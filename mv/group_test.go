package mv

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"sync"
	"testing"

	"github.com/pgch/pgch/sqlerr"
)

// asOneGroup runs inserts as if they had all arrived during another's commit.
// queued is called while they wait.
func (f *fixture) asOneGroup(queued func(), inserts ...func() error) []error {
	q := &f.currentHome(f.source.ID).queue
	waiting := func() int {
		q.mu.Lock()
		defer q.mu.Unlock()
		return len(q.waiting)
	}
	q.led = true
	errs := make([]error, len(inserts))
	var running sync.WaitGroup
	for i, insert := range inserts {
		running.Go(func() { errs[i] = insert() })
		for waiting() <= i {
			runtime.Gosched()
		}
	}
	queued()
	q.leave(0, 0)
	running.Wait()
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.led {
		f.Error("the queue is still led")
	}
	return errs
}

func (f *fixture) inserting(n int64) func() error { return func() error { return f.insert(n) } }

const summed = sumTarget + fromSource + "SELECT sum(12 / n) AS n FROM s"

func TestGroupCommitsOnce(t *testing.T) {
	f := newFixture(t, summed)
	must(0, errors.Join(f.asOneGroup(func() {}, f.inserting(1), f.inserting(2), f.inserting(3))...))
	f.want("SELECT n FROM t", "22")
}

func TestBadMemberFailsAlone(t *testing.T) {
	f := newFixture(t, summed)
	errs := f.asOneGroup(func() {}, f.inserting(1), f.inserting(0), f.inserting(3))
	if errs[0] != nil || errs[1] == nil || sqlerr.From(errs[1]).Code != sqlerr.DivisionByZero || errs[2] != nil {
		t.Errorf("got %v", errs)
	}
	f.want("SELECT n FROM s", "1|3")
	f.want("SELECT sum(n) FROM t", "16")
}

func TestViewCreatedWhileQueuedSeesEachStatement(t *testing.T) {
	f := newFixture(t)
	errs := f.asOneGroup(func() { f.define(plainTarget + fromSource + "SELECT count() AS n FROM s") }, f.inserting(1), f.inserting(2))
	must(0, errors.Join(errs...))
	f.want("SELECT n FROM t", "1|1")
}

func TestCancelledMemberLeavesTheQueue(t *testing.T) {
	f := newFixture(t, summed)
	ctx, cancel := context.WithCancel(t.Context())
	left := make(chan struct{})
	errs := f.asOneGroup(func() { cancel(); <-left }, func() error {
		defer close(left)
		return f.Commit(ctx, f.env, f.source, f.block(1))
	}, f.inserting(2))
	if !errors.Is(errs[0], context.Canceled) || errs[1] != nil {
		t.Errorf("got %v", errs)
	}
	f.want("SELECT n FROM s", "2")
}

func TestConcurrentCommits(t *testing.T) {
	f := newFixture(t, sumTarget+fromSource+"SELECT k, count() AS n FROM s WHERE 12 / n > 0 GROUP BY k")
	const writers, each = 8, 200
	var running sync.WaitGroup
	for range writers {
		running.Go(func() {
			for i := range int64(each) {
				if err := f.insert(i % 10); (err != nil) != (i%10 == 0) {
					t.Errorf("inserting %d: %v", i%10, err)
				}
			}
		})
	}
	running.Wait()
	f.want("SELECT count() FROM s", fmt.Sprint(writers*each*9/10))
	f.want("SELECT k, sum(n) FROM t GROUP BY k", f.query("SELECT k, count() FROM s GROUP BY k"))
}
