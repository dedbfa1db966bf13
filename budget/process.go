package budget

import (
	"cmp"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"slices"
	"sync/atomic"
	"time"
)

// processLimit is a global because the heap is one, as is the runtime's own limit. 0 means none.
var processLimit atomic.Int64

// noLimit stands for the memory of a process that has not been limited.
const noLimit = 1 << 42

// LimitProcess bounds the memory of the whole process. It comes before any other work.
func LimitProcess(bytes int64) {
	processLimit.Store(bytes)
	debug.SetMemoryLimit(heapLimit())
}

// ProcessLimit returns the most memory that the process may use.
func ProcessLimit() int64 {
	if limit := processLimit.Load(); limit > 0 {
		return limit
	}
	return noLimit
}

const programBytes = 32 << 20

// heapLimit leaves room for the program's text, and for what is allocated during a collection.
func heapLimit() int64 { return ProcessLimit() - ProcessLimit()/16 - programBytes }

// MaxValue returns the most bytes for a thing that is held whole, and copied on its way: a value,
// a message, or what a function makes of one batch.
func MaxValue() int { return int(min(ProcessLimit()/8, 1<<30)) }

// MaxElements returns the most elements that a function may decode at once. Each is then a
// value of its own in several vectors, which takes many times its encoded size.
func MaxElements() int { return int(ProcessLimit() / 128) }

// AffordElements fails with 53200 past MaxElements.
func AffordElements(n int) error {
	if n > MaxElements() {
		return exhausted("a function can work on at most %d elements of arrays at once", MaxElements())
	}
	return nil
}

// LargeBytes is the size from which an allocation that no account pays for should ask Afford.
const LargeBytes = 4 << 20

// Afford fails with 53200 unless a value of some bytes is within MaxValue, and the heap has
// room now for it and a copy. It costs microseconds, or collections if the heap is full.
func Afford(bytes int) error {
	if bytes < LargeBytes {
		return nil
	}
	if bytes > MaxValue() {
		return exhausted("a value, or those of one batch, would take more than %s, an eighth of the server's memory", Size(MaxValue()))
	}
	used := heapMetric(heapObjects)
	for collections := 0; used+2*int64(bytes) > heapLimit(); collections++ {
		if collections == maxCollections {
			return exhausted("there is no room now for a value of %s", Size(bytes))
		}
		runtime.GC()
		used = heapMetric(liveHeap)
	}
	return nil
}

// maxCollections is how often a heap must be found full. Garbage counts until a collection, and
// so does what is allocated during one.
const maxCollections = 3

const liveHeap, heapObjects = "/gc/heap/live:bytes", "/memory/classes/heap/objects:bytes"

func heapMetric(name string) int64 {
	sample := []metrics.Sample{{Name: name}}
	metrics.Read(sample)
	return int64(sample[0].Value.Uint64())
}

// heapFullness is the live heap of the last collection, as a share of what the process may have.
func heapFullness(collect bool) float64 {
	if collect {
		runtime.GC()
	}
	return float64(heapMetric(liveHeap)) / float64(heapLimit())
}

const (
	// watchTime is how often running statements look at the heap.
	watchTime = 5 * time.Millisecond
	// Past pressedFullness the collector has too little room to work in.
	pressedFullness = 0.9
	// Past overrunFullness there is no time to end statements one by one.
	overrunFullness = 1.15
)

// watch is the backstop for memory that no account knows of. When the heap is nearly full,
// statements spill, no more are admitted and nothing is lent. When it is full, one fails. That may not be the one
// to blame, so if the heap goes on growing, all that are running fail.
func (p *Pool) watch(now int64) {
	if collected := p.collecting.Load(); collected != nil {
		<-*collected
		return
	}
	due := p.watchDue.Load()
	if now < due || !p.watchDue.CompareAndSwap(due, now+int64(watchTime)) {
		return
	}
	fullness := p.fullness(false)
	if pressed := fullness > pressedFullness; p.pressed.Swap(pressed) != pressed {
		p.mu.Lock()
		p.hold(0)
		p.mu.Unlock()
	}
	if fullness <= 1 || fullness <= overrunFullness && p.canFail(p.doomed.Load()) {
		return
	}
	collected := make(chan struct{})
	if !p.collecting.CompareAndSwap(nil, &collected) {
		return
	}
	defer close(collected)
	defer p.collecting.Store(nil)
	// The figure may date from before the last victim ended. It also counts all that was allocated
	// during the collection, so workers pause for these, and pools, which outlast one.
	for collections := 0; fullness > 1 && collections < maxCollections; collections++ {
		fullness = p.fullness(true)
	}
	switch {
	case fullness > overrunFullness:
		p.overrunAt.Store(int64(p.now()))
	case fullness > 1:
		p.mu.Lock()
		defer p.mu.Unlock()
		if !p.canFail(p.doomed.Load()) {
			p.doomed.Store(cmp.Or(p.youngest(p.heavy), p.youngest(p.accounts)))
		}
	}
}

// canFail reports whether an account, which may be nil, is of a statement that will soon call Proceed.
func (p *Pool) canFail(a *Account) bool {
	return a != nil && !a.aside && !a.Waiting() && !p.stalled(a)
}

// youngest returns the account that loses least by failing, or nil.
func (p *Pool) youngest(accounts []*Account) *Account {
	for _, a := range slices.Backward(accounts) {
		if p.canFail(a) {
			return a
		}
	}
	return nil
}

// mustFail reports whether a statement has to end to relieve the heap.
func (p *Pool) mustFail(a *Account, now int64) bool {
	overrun := p.overrunAt.Load()
	return p.doomed.Load() == a || a.began.Load() < overrun && now-overrun < int64(stallTime)
}
