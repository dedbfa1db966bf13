package budget

import (
	"runtime"
	"sync/atomic"
)

const (
	// minCollectingPeak spares small statements a look at the heap.
	minCollectingPeak = 2 << 20
	// minCollectedBytes is the garbage from which a collection is quicker than touching as much fresh memory.
	minCollectedBytes = 32 << 20
)

var collectingAfter atomic.Bool

// collectAfter may start a collection once a statement that held so many bytes has ended. The next
// then gets used pages, and not fresh ones whose faults may take longer than its own work.
func collectAfter(peak int64) {
	if peak < minCollectingPeak || processLimit.Load() == 0 {
		return
	}
	garbage := max(peak, heapMetric(heapObjects)-heapMetric(liveHeap))
	// A collection takes time in proportion to the memory that holds pointers.
	if garbage < max(minCollectedBytes, 2*heapMetric("/gc/scan/heap:bytes")) || !collectingAfter.CompareAndSwap(false, true) {
		return
	}
	go func() {
		defer collectingAfter.Store(false)
		runtime.GC()
	}()
}
