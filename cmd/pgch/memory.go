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

// tuneMemory sets the collector's soft limit from the cgroup or the machine, and
// returns a ballast for the caller to keep alive. Nothing touches the ballast, so
// it raises the collector's goal without taking physical memory. GOMEMLIMIT and
// GOGC, where set, have the last word.
func tuneMemory() (ballast []byte) {
	// With no limit to be found, the runtime's default of none is right.
	_, _ = memlimit.Set(memlimit.WithProvider(memlimit.ApplyFallback(memlimit.FromCgroup, memlimit.FromSystem)))
	if os.Getenv("GOGC") != "" {
		return nil
	}
	limit := debug.SetMemoryLimit(-1)
	return make([]byte, min(heapFloor, limit/8))
}
