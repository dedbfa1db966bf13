package budget

import (
	"runtime"
	"sync/atomic"
)

// minCollectedBytes is the garbage from which a collection is quicker than touching as much fresh memory.
const minCollectedBytes = 32 << 20

var collectingAfter atomic.Bool

// collectAfter starts a collection once a statement that held so many bytes has ended. The next
// then gets those pages, and not fresh ones whose faults may take longer than its own work.
func collectAfter(peak int64) {
	// A collection takes about as long to scan a byte as the kernel takes to hand out four.
	const faultedPerScanned = 4
	if peak < minCollectedBytes || processLimit.Load() == 0 || peak < faultedPerScanned*heapMetric("/gc/scan/heap:bytes") {
		return
	}
	if collectingAfter.CompareAndSwap(false, true) {
		go func() {
			defer collectingAfter.Store(false)
			runtime.GC()
		}()
	}
}
