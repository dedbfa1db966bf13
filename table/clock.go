package table

import (
	"math"
	"sync/atomic"
	"time"
)

// instant is microseconds since 1970.
type instant = int64

const (
	always instant = math.MinInt64
	never  instant = math.MaxInt64
)

// clock is the time by which rows expire. It never goes back, so none returns.
type clock struct {
	source func() time.Time // nil for the system's
	latest atomic.Int64
}

func (c *clock) now() instant {
	read := c.source
	if read == nil {
		read = time.Now
	}
	now := read().UnixMicro()
	for {
		if latest := c.latest.Load(); now <= latest || c.latest.CompareAndSwap(latest, now) {
			return max(now, latest)
		}
	}
}

// timeOf returns the zero time for never.
func timeOf(at instant) time.Time {
	if at == never {
		return time.Time{}
	}
	return time.UnixMicro(at)
}
