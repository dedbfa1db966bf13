package mv

import (
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

// simulate has clients insert in a loop, on a fake clock. It returns the commits made and the time taken.
func simulate(t *testing.T, clients, inserts int, commit time.Duration, pause func(client int) time.Duration) (commits int, took time.Duration) {
	synctest.Test(t, func(t *testing.T) {
		var q queue
		var running sync.WaitGroup
		began, stored := time.Now(), 0
		for client := range clients {
			running.Go(func() {
				for range inserts {
					time.Sleep(pause(client))
					if followers, r := q.join(t.Context(), request{}); r.verdict == lead {
						time.Sleep(commit)
						commits, stored = commits+1, stored+1+len(followers)
						q.leave(1+len(followers), commit)
						for _, follower := range followers {
							follower.reply <- reply{}
						}
					}
				}
			})
		}
		running.Wait()
		if took = time.Since(began); stored != clients*inserts {
			t.Errorf("%d inserts were stored, not %d", stored, clients*inserts)
		}
	})
	return commits, took
}

func TestClientsThatComeBackAtOnceShareEveryCommit(t *testing.T) {
	commits, _ := simulate(t, 8, 100, time.Millisecond, func(client int) time.Duration { return time.Duration(client+1) * time.Microsecond })
	if commits > 102 {
		t.Errorf("100 rounds took %d commits", commits)
	}
}

func TestOneClientNeverWaits(t *testing.T) {
	if _, took := simulate(t, 1, 100, time.Millisecond, func(int) time.Duration { return 0 }); took != 100*time.Millisecond {
		t.Errorf("100 commits of 1 ms took %v", took)
	}
}

func TestSlowClientsHardlyDelayAQuickOne(t *testing.T) {
	const inserts = 2000
	var quickEnded time.Duration
	var began time.Time
	simulate(t, 4, inserts, time.Millisecond, func(client int) time.Duration {
		if client > 0 {
			return time.Duration(10+client) * time.Millisecond
		}
		if began.IsZero() {
			began = time.Now()
		}
		quickEnded = time.Since(began)
		return 0
	})
	// Without any waiting, each slow insert may cost it one commit.
	if limit := inserts * 14 / 10 * time.Millisecond; quickEnded > limit {
		t.Errorf("the quick client took %v, over %v", quickEnded, limit)
	}
}
