package parts

import (
	"container/list"
	"sync"
	"sync/atomic"
	"time"
)

// maxOpenFiles leaves most of even a limit of 1024 descriptors to connections and Pebble.
const maxOpenFiles = 256

const (
	// thrashTime is how soon after its eviction the return of a page shows that the cache is too small for what runs.
	thrashTime = time.Second
	// stretchTime is how long the cache stays larger after that.
	stretchTime = time.Minute
)

// Cache bounds what the Readers that share it hold: decoded pages of strings and open files.
type Cache struct {
	pages, files clock
}

// NewCache returns a cache for about the given bytes of pages. An evicted page
// stays in memory for as long as a query holds a string from it.
func NewCache(bytes int64) *Cache {
	return &Cache{pages: clock{limit: bytes}, files: clock{limit: maxOpenFiles}}
}

// Lend says by how many bytes the pages may now exceed their limit, and evicts any beyond that. They
// do so only while queries would otherwise load the same pages over and over, which is a hundred times slower.
func (c *Cache) Lend(bytes int64) {
	if c.pages.spare.Store(bytes); c.pages.stretch.Load() > bytes {
		c.pages.change(nil, func() {})
	}
}

// A clock keeps the cost of its residents within a limit. It evicts the oldest,
// but gives one that has been used since another turn, so a hit takes no lock.
type clock struct {
	mu          sync.Mutex
	queue       list.List // of *lease, oldest first
	cost, limit int64
	turnedAway  int
	// stretch is added to the limit, and stays within spare. It changes under mu.
	stretch, spare atomic.Int64
	relaxing       *time.Timer
}

// A resident is embedded in whatever a clock may evict.
type resident struct {
	used atomic.Bool
	// These are guarded by the clock.
	element *list.Element
	evicted time.Time
}

type lease struct {
	*resident
	cost  int64
	evict func()
}

// touch writes only when it must, so that cores can share the cache line.
func (r *resident) touch() {
	if !r.used.Load() {
		r.used.Store(true)
	}
}

// welcomes reports whether to admit what a scan reads just once. A full clock
// takes only a few of those, or a scan larger than it would evict everything,
// its own start included, and never hit.
func (c *clock) welcomes(cost int64) bool {
	const oneIn = 32
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.cost+cost <= c.limit+c.stretch.Load() {
		return true
	}
	c.turnedAway = (c.turnedAway + 1) % oneIn
	return c.turnedAway == 0
}

// admit adds r and makes room for it. A later change calls evict, with no
// lock of the clock held, when r has to go.
func (c *clock) admit(r *resident, cost int64, evict func()) {
	c.change(r, func() {
		c.unlink(r)
		r.element = c.queue.PushBack(&lease{r, cost, evict})
		if c.cost += cost; time.Since(r.evicted) < thrashTime && c.spare.Load() > 0 {
			c.stretchBy(cost)
		}
	})
}

func (c *clock) stretchBy(cost int64) {
	if c.stretch.Add(cost); c.relaxing != nil {
		c.relaxing.Reset(stretchTime)
		return
	}
	c.relaxing = time.AfterFunc(stretchTime, func() { c.change(nil, func() { c.stretch.Store(0) }) })
}

// change calls edit under the lock, and then evicts what no longer fits, but never kept.
func (c *clock) change(kept *resident, edit func()) {
	var victims []*lease
	c.mu.Lock()
	edit()
	c.stretch.Store(min(c.stretch.Load(), c.spare.Load()))
	// Readers may keep touching, so turns are limited to one round of the queue.
	for turns := c.queue.Len(); c.cost > c.limit+c.stretch.Load() && c.queue.Len() > 1; turns-- {
		oldest := c.queue.Front().Value.(*lease)
		if oldest.resident == kept || oldest.used.Swap(false) && turns > 0 {
			c.queue.MoveToBack(oldest.element)
		} else {
			c.unlink(oldest.resident)
			oldest.evicted, victims = time.Now(), append(victims, oldest)
		}
	}
	c.mu.Unlock()
	for _, victim := range victims {
		victim.evict()
	}
}

// remove forgets r, if it is there, without evicting it.
func (c *clock) remove(r *resident) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.unlink(r)
}

func (c *clock) unlink(r *resident) {
	if r.element != nil {
		c.cost -= c.queue.Remove(r.element).(*lease).cost
		r.element = nil
	}
}
