package budget

import (
	"slices"
	"sync"
	"testing"
)

func TestTurnsFavourShortStatementsAndStarveNone(t *testing.T) {
	q := turns{polling: true}
	lengths := []int32{longTurns, 5, 4, 3, 2, 1}
	for _, n := range lengths {
		q.parked = append(q.parked, parkedWorker{n, make(chan struct{})})
	}
	var woken []int32
	for waiting := slices.Clone(q.parked); len(waiting) > 0; {
		q.pass()
		i := slices.IndexFunc(waiting, func(w parkedWorker) bool { return !slices.Contains(q.parked, w) })
		<-waiting[i].wake
		woken = append(woken, waiting[i].turns)
		waiting = slices.Delete(waiting, i, i+1)
	}
	if want := []int32{1, 2, 3, longTurns, 4, 5}; !slices.Equal(woken, want) {
		t.Errorf("woken in the order %v, want %v", woken, want)
	}
}

func TestEveryParkedWorkerGoesOn(t *testing.T) {
	var q turns
	defer q.close()
	var workers sync.WaitGroup
	polls := 0 // guarded by the turn
	for worker := range int32(8) {
		workers.Go(func() {
			for range 100 {
				q.await(worker)
				q.poll()
				polls++
				q.pass()
			}
		})
	}
	if workers.Wait(); polls != 800 || q.polling {
		t.Errorf("%d polls, and still polling: %t", polls, q.polling)
	}
}
