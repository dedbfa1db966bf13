package table

import (
	"math"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/pgch/pgch/kv"
)

// instant is microseconds since 1970.
type instant = int64

const (
	always instant = math.MinInt64
	never  instant = math.MaxInt64
)

// clockLease is how far ahead of a reading the clock is stored, so that it seldom
// syncs. It is the most by which a crash makes rows expire early.
const clockLease = instant(time.Second / time.Microsecond)

// clock is the time by which rows expire. It never goes back, even over a restart, so none returns.
type clock struct {
	source func() time.Time // nil for the system's
	latest atomic.Int64
	// stored is where the next start would begin, and storing is held while it moves.
	stored  atomic.Int64
	storing sync.Mutex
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

// keep returns once no restart can take the clock back before a reading. While the
// disk takes no writes it gives up, since reads must go on and system clocks seldom go back.
func (c *clock) keep(db *kv.DB, reading instant) {
	if reading <= c.stored.Load() || !db.Sound() {
		return
	}
	c.storing.Lock()
	defer c.storing.Unlock()
	if reading > c.stored.Load() {
		_ = c.store(db, reading+clockLease) // kv has logged it
	}
}

// close gives back what is left of the lease.
func (c *clock) close(db *kv.DB) error {
	if latest := c.latest.Load(); latest < c.stored.Load() {
		return c.store(db, latest)
	}
	return nil
}

func (c *clock) store(db *kv.DB, at instant) error {
	batch := db.NewBatch()
	batch.Set(kv.Clock.Key(), strconv.AppendInt(nil, at, 10))
	if err := batch.Commit(); err != nil {
		return err
	}
	c.stored.Store(at)
	return nil
}

func (s *Store) loadClock() error {
	return scanJSON(s.db, kv.Clock, func(_ kv.Key, at *instant) {
		if s.clock.now() < *at-clockLease {
			s.logger.Warn("the system's clock has gone back, and TTLs keep the later time", "time", timeOf(*at))
		}
		s.clock.stored.Store(*at)
		s.clock.latest.Store(max(*at, s.clock.latest.Load()))
	})
}

// timeOf returns the zero time for never.
func timeOf(at instant) time.Time {
	if at == never {
		return time.Time{}
	}
	return time.UnixMicro(at)
}
