package main

import (
	"cmp"
	"fmt"
	"math"
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"strconv"
	"strings"
	"time"

	"github.com/KimMachineGun/automemlimit/memlimit"
	"github.com/alecthomas/kong"

	"github.com/pgch/pgch/budget"
)

const (
	// leastMemory is about what the server needs to load and merge at all.
	leastMemory = 128 << 20
	// defaultPercent of the memory leaves the rest to the kernel.
	defaultPercent = 90
	// hugeHeap is the most heap to ask huge pages for. It costs address space only.
	hugeHeap = 4 << 30
)

// memorySize is the value of --memory in bytes, or 0 if there is none.
type memorySize int64

// Decode implements kong.MapperValue.
func (m *memorySize) Decode(ctx *kong.DecodeContext) (err error) {
	var text string
	if err = ctx.Scan.PopValueInto("size", &text); err == nil {
		*m, err = parseMemory(text, availableMemory())
	}
	return err
}

// parseMemory reads a size, or a percentage of the bytes available.
func parseMemory(text string, available int64) (memorySize, error) {
	size, err := budget.ParseSize(text)
	if number, ok := strings.CutSuffix(text, "%"); ok {
		percent, _ := strconv.ParseFloat(number, 64)
		if !(percent > 0 && percent <= 100) {
			return 0, fmt.Errorf("%q is not a percentage from 1 to 100", text)
		}
		size, err = budget.Size(float64(available)*percent/100), nil
	}
	if err == nil && size < leastMemory {
		err = fmt.Errorf("the server needs at least %s, and %q is %s", budget.Size(leastMemory), text, size)
	}
	return memorySize(size), err
}

// availableMemory returns the least of the cgroup's limit and the machine's memory, if either is known.
func availableMemory() int64 {
	least := uint64(budget.ProcessLimit())
	for _, source := range []memlimit.Provider{memlimit.FromCgroup, memlimit.FromSystem} {
		if bytes, err := source(); err == nil && bytes > 0 {
			least = min(least, bytes)
		}
	}
	return int64(least)
}

// tuneMemory bounds the process by a command's --memory, or else by GOMEMLIMIT or most of what
// is available. It sets the collector's pace, unless GOGC does.
func tuneMemory(command *kong.Context) {
	var given memorySize
	for _, flag := range command.Flags() {
		if size, ok := flag.Target.Interface().(memorySize); ok {
			given = size
		}
	}
	usual := max(leastMemory, min(availableMemory()/100*defaultPercent, debug.SetMemoryLimit(-1)))
	limit := cmp.Or(int64(given), usual)
	preferHugePages(int(min(hugeHeap, limit/4, math.MaxInt/4)))
	budget.LimitProcess(limit)
	runtime.MemProfileRate = 0 // nothing reads the heap profile, which walks the stack at every large allocation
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
	// Costly collections are calm once they take one part in collectorShare of the cores' time.
	collectorShare = 14
)

// pacer decides how much garbage may build up between collections. Go's rule, as
// much as is live, suits neither of a database's loads: a heavy query on a small
// heap collects many times over, while a stream of small inserts runs through
// fresh pages, whose first touch costs more than collecting would. So the
// allowance starts small, and grows just enough that collections do not come too fast.
type pacer struct {
	garbage uint64
	last    time.Time
	lastGap time.Duration
	// spent is the collector's processor time so far, for each core.
	spent time.Duration
}

// pace returns the collector's percentage for a heap whose collection has just ended.
func (p *pacer) pace(now time.Time, spent time.Duration, live, scanned uint64) int {
	calmGap := max(minCollectionGap, collectorShare*(spent-p.spent))
	// One short gap may be a single large allocation.
	if gap := max(now.Sub(p.last), p.lastGap); gap < calmGap {
		calm := p.garbage * uint64(calmGap.Milliseconds()) / uint64(max(gap, calmGap/4).Milliseconds())
		p.garbage = max(p.garbage, min(calm, live+maxExtraGarbage))
	}
	p.last, p.lastGap, p.spent = now, now.Sub(p.last), spent
	// A collection costs in proportion to the memory that holds pointers.
	garbage := max(min(p.garbage, live+maxExtraGarbage), scanned)
	return int(1 + 100*garbage/max(live, minGarbage))
}

// afterCollection sets the pace, and arranges to be called after the next collection.
func (p *pacer) afterCollection() {
	heap := []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/gc/scan/heap:bytes"}, {Name: "/cpu/classes/gc/mark/assist:cpu-seconds"}, {Name: "/cpu/classes/gc/mark/dedicated:cpu-seconds"}}
	metrics.Read(heap)
	seconds := (heap[2].Value.Float64() + heap[3].Value.Float64()) / float64(runtime.GOMAXPROCS(0))
	debug.SetGCPercent(p.pace(time.Now(), time.Duration(seconds*float64(time.Second)), heap[0].Value.Uint64(), heap[1].Value.Uint64()))
	runtime.AddCleanup(new(*byte), (*pacer).afterCollection, p)
}
