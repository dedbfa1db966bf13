package wire

import (
	"sync"
	"time"
)

const (
	drainInterval = 20 * time.Millisecond
	// drainPatience is how long a drain waits for the next statement of an open transaction.
	drainPatience = time.Second
)

// drain closes each connection as it runs out of work, until none is left or the time is up.
func (s *server) drain(limit time.Duration) {
	s.draining.Store(true)
	for deadline := time.Now().Add(limit); time.Now().Before(deadline); time.Sleep(drainInterval) {
		s.mu.Lock()
		left := len(s.sessions)
		for _, c := range s.sessions {
			if c.rest.dismiss() {
				c.interrupt()
			}
		}
		s.mu.Unlock()
		if left == 0 {
			return
		}
	}
}

// rest is the time between a connection's ReadyForQuery and its client's next message.
type rest struct {
	mu                 sync.Mutex
	resting, dismissed bool
	// patience is how much longer a drain lets it last.
	patience time.Duration
}

func (r *rest) begin(inTransaction bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.resting, r.patience = true, 0; inTransaction {
		r.patience = drainPatience
	}
}

// end reports whether the connection may go on.
func (r *rest) end() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.resting = false
	return !r.dismissed
}

// dismiss counts one interval of a drain, and reports whether the connection must now close.
func (r *rest) dismiss() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.resting {
		r.patience -= drainInterval
		r.dismissed = r.patience < 0
	}
	return r.dismissed
}
