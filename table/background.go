package table

import (
	"context"
	"time"
)

// signal wakes a background loop. Raises that come while it is busy count as one.
type signal chan struct{}

func newSignal() signal { return make(signal, 1) }

func (s signal) raise() {
	select {
	case s <- struct{}{}:
	default:
	}
}

// wait returns when the signal is raised or the time is up, and false once ctx has ended.
func (s signal) wait(ctx context.Context, atMost time.Duration) bool {
	select {
	case <-s:
	case <-time.After(atMost):
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}

// backoff spaces out the retries of background work, from a second to a minute apart.
type backoff struct {
	delay time.Duration
	until time.Time
}

func (b *backoff) fail() {
	b.delay = min(max(2*b.delay, time.Second), time.Minute)
	b.until = time.Now().Add(b.delay)
}

func (b backoff) over(now time.Time) bool { return !now.Before(b.until) }

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
