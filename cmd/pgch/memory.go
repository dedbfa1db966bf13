package main

import (
	"os"
	"runtime/debug"

	"github.com/KimMachineGun/automemlimit/memlimit"
)

// heapFloor is the least garbage allowed between collections. Left alone, Go
// collects whenever the heap doubles, which for a server with little live data
// is several times in every query.
const heapFloor = 256 << 20

// hugeHeap is the most heap to ask huge pages for. It costs address space only.
const hugeHeap = 4 << 30

// tuneMemory sets the collector's soft limit from the cgroup or the machine, and
// returns a ballast for the caller to keep alive. Nothing touches the ballast, so
// it raises the collector's goal without taking physical memory. GOMEMLIMIT and
// GOGC, where set, have the last word.
func tuneMemory() (ballast []byte) {
	// With no limit to be found, the runtime's default of none is right.
	_, _ = memlimit.Set(memlimit.WithProvider(memlimit.ApplyFallback(memlimit.FromCgroup, memlimit.FromSystem)))
	limit := debug.SetMemoryLimit(-1)
	if os.Getenv("GOGC") == "" {
		ballast = make([]byte, min(heapFloor, limit/8))
	}
	preferHugePages(int(min(hugeHeap, limit/4)))
	return ballast
}
