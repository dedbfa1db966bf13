package budget

import (
	"os"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// turnTime is about how long a request can lie unread while workers fill the cores.
	turnTime = 500 * time.Microsecond
	// longTurns is the number of turns from which statements count as equally long.
	longTurns = 2000
	// One turn in patientEvery goes to the worker that has waited longest, and not to the shortest statement.
	patientEvery = 4
)

// turns makes the workers of long statements give way to everything else.
//
// Go looks at the network only when a core has nothing to run, or else every 10 ms, and it
// then puts the reader behind every busy goroutine, each for 10 ms more. Gosched is no help,
// since it leaves its caller runnable. So every turnTime one worker parks here. One parked
// worker at a time waits on a pipe that is already readable: it wakes when a core has run
// dry and has looked at the network. A worker holds nothing while it runs, so one that
// blocks elsewhere delays nobody.
type turns struct {
	cores   int32
	working atomic.Int32
	// due is the pool's time of the next turn.
	due atomic.Int64

	mu      sync.Mutex
	polling bool
	parked  []parkedWorker
	given   int

	// These belong to the worker that is polling.
	read, write *os.File
}

type parkedWorker struct {
	turns int32
	wake  chan struct{}
}

func (t *turns) offer(a *Account, now int64) {
	due := t.due.Load()
	if now < due || t.working.Load() < t.cores || !t.due.CompareAndSwap(due, now+int64(turnTime)) {
		return
	}
	if a.turns.Load() < longTurns {
		a.turns.Add(1)
	}
	t.await(a.turns.Load())
	t.poll()
	t.pass()
}

// await returns when it is the caller's turn to poll.
func (t *turns) await(turns int32) {
	t.mu.Lock()
	if !t.polling {
		t.polling = true
		t.mu.Unlock()
		return
	}
	w := parkedWorker{turns, make(chan struct{})}
	t.parked = append(t.parked, w)
	t.mu.Unlock()
	<-w.wake
}

func (t *turns) pass() {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.polling = len(t.parked) > 0; !t.polling {
		return
	}
	next := 0
	if t.given++; t.given%patientEvery != 0 {
		for i, w := range t.parked {
			if w.turns < t.parked[next].turns {
				next = i
			}
		}
	}
	close(t.parked[next].wake)
	t.parked = slices.Delete(t.parked, next, next+1)
}

// poll parks until the runtime has looked at the network.
func (t *turns) poll() {
	if t.read == nil {
		// Without descriptors to spare, the next turn tries again.
		t.read, t.write, _ = os.Pipe()
	}
	if t.read == nil || !t.echo() {
		runtime.Gosched()
	}
}

// echo sends a byte through the pipe, and waits to be told of it before it tries to read.
func (t *turns) echo() bool {
	raw, err := t.read.SyscallConn()
	if err != nil {
		return false
	}
	var signal [1]byte
	sent := 0
	err = raw.Read(func(uintptr) (done bool) {
		if sent > 0 {
			return true
		}
		sent, _ = t.write.Write(signal[:])
		return sent == 0
	})
	if sent > 0 {
		_, _ = t.read.Read(signal[:])
	}
	return sent > 0 && err == nil
}

func (t *turns) close() {
	if t.read != nil {
		t.read.Close()
		t.write.Close()
	}
}
