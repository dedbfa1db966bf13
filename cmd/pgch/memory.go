package main

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"time"

	"github.com/KimMachineGun/automemlimit/memlimit"
)

// hugeHeap is the most heap to ask huge pages for. It costs address space only.
const hugeHeap = 4 << 30

// tuneMemory sets the collector's soft limit from the cgroup or the machine, and
// its pace. GOMEMLIMIT and GOGC, where set, have the last word.
func tuneMemory() {
	// With no limit to be found, the runtime's default of none is right.
	_, _ = memlimit.Set(memlimit.WithProvider(memlimit.ApplyFallback(memlimit.FromCgroup, memlimit.FromSystem)))
	preferHugePages(int(min(hugeHeap, debug.SetMemoryLimit(-1)/4)))
	if os.Getenv("GOGC") == "" {
		(&pacer{garbage: minGarbage}).afterCollection()
	}
}

const (
	minGarbage = 8 << 20
	// maxExtraGarbage is how far garbage may outgrow the live heap.
	maxExtraGarbage = 256 << 20
	// minCollectionGap is the least time between collections that counts as calm.
	minCollectionGap = 100 * time.Millisecond
)

// pacer decides how much garbage may build up between collections. Go's rule, as
// much as is live, suits neither of a database's loads: a heavy query on a small
// heap collects many times over, while a stream of small inserts runs through
// fresh pages, whose first touch costs more than collecting would. So the
// allowance starts small, and grows whenever collections come too fast.
type pacer struct {
	garbage uint64
	last    time.Time
}

// pace returns the collector's percentage for a heap whose collection has just ended.
func (p *pacer) pace(now time.Time, live, scanned uint64) int {
	if now.Sub(p.last) < minCollectionGap {
		p.garbage = max(p.garbage, min(4*p.garbage, live+maxExtraGarbage))
	}
	p.last = now
	// A collection costs in proportion to the memory that holds pointers.
	garbage := max(min(p.garbage, live+maxExtraGarbage), scanned)
	return int(1 + 100*garbage/max(live, minGarbage))
}

// afterCollection sets the pace, and arranges to be called after the next collection.
func (p *pacer) afterCollection() {
	heap := []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/gc/scan/heap:bytes"}}
	metrics.Read(heap)
	debug.SetGCPercent(p.pace(time.Now(), heap[0].Value.Uint64(), heap[1].Value.Uint64()))
	runtime.AddCleanup(new(*byte), (*pacer).afterCollection, p)
}
