package vexec

import (
	"math"
	"sync/atomic"

	"github.com/pgch/pgch/budget"
	"github.com/pgch/pgch/column"
)

// Meter counts what any number of runs read and hold. It may be read while they run.
type Meter struct {
	// Rows counts the rows of every block that was read, before filters, and Bytes the size of the
	// values that were decoded.
	Rows, Bytes atomic.Int64
	// ExpectedRows is what Rows will come to if the scans that have started run to their ends.
	ExpectedRows atomic.Int64

	// Spilled counts the bytes that were written to temporary files.
	Spilled atomic.Int64
	// Account pays for what operators hold.
	Account budget.Account

	block atomic.Int64
}

// Memory estimates the most bytes that operators have held at once, with a block of a scan.
func (m *Meter) Memory() int64 { return m.Account.Peak() + m.block.Load() }

// Held estimates the bytes that operators hold at this moment, with a block of a scan.
func (m *Meter) Held() int64 { return m.Account.Held() + m.block.Load() }

func raise(most *atomic.Int64, to int64) {
	for old := most.Load(); to > old && !most.CompareAndSwap(old, to); old = most.Load() {
	}
}

// holding is the bytes that one owner has of its statement's account. One goroutine uses it at a time.
type holding struct{ bytes int }

// grow makes them so many in all, which may also be fewer, or fails with 53200.
func (h *holding) grow(r *run, bytes int) error {
	if bytes <= h.bytes {
		r.account.Shrink(int64(h.bytes - bytes))
	} else if err := r.account.Grow(r.ctx, int64(bytes-h.bytes)); err != nil {
		return err
	}
	h.bytes = bytes
	return nil
}

// tryGrow is grow for an owner that can spill, which it must if the answer is no.
func (h *holding) tryGrow(r *run, bytes int) bool {
	if bytes <= h.bytes {
		r.account.Shrink(int64(h.bytes - bytes))
	} else if !r.account.TryGrow(r.ctx, int64(bytes-h.bytes)) {
		return false
	}
	h.bytes = bytes
	return true
}

func (h *holding) release(r *run) {
	r.account.Shrink(int64(h.bytes))
	h.bytes = 0
}

// share returns about how many bytes all the operators of the statement may hold now, before they spill.
func (r *run) share() int { return int(min(r.account.Share(), math.MaxInt>>4)) }

// affordWorkers returns how many of some workers can each have so many bytes, and holds those. One must.
func (h *holding) affordWorkers(r *run, workers, bytes int) (int, error) {
	if err := h.grow(r, bytes); err != nil {
		return 0, err
	}
	// They leave half of the statement's share to the operators that they feed.
	for workers = min(workers, r.share()/2/max(bytes, 1)); workers > 1; workers /= 2 {
		if h.tryGrow(r, workers*bytes) {
			return workers, nil
		}
	}
	return 1, nil
}

// minPaidBytes is the least scratch memory that is worth telling the account of.
const minPaidBytes = 1 << 20

// minMeasuredRows spares a query of a few rows the cost of being measured.
const minMeasuredRows = 1024

// read counts a block. m may be nil.
func (m *Meter) read(rows, bytes int) {
	if m != nil {
		m.Rows.Add(int64(rows))
		m.Bytes.Add(int64(bytes))
		raise(&m.block, int64(bytes))
	}
}

// expect changes the forecast. m may be nil.
func (m *Meter) expect(rows int) {
	if m != nil {
		m.ExpectedRows.Add(int64(rows))
	}
}

// meteredBytes is the size of a vector's values. A dictionary's entries may never be decoded, so
// its codes count instead, and the first of other strings stands for them all.
func meteredBytes(v *column.Vector) int {
	switch {
	case v.Shape == column.Dict:
		return 4 * v.Len
	case v.Type.Class() == column.Strings:
		return (8 + len(v.Str(0))) * v.Len
	case v.Type.Class() == column.Wides:
		return 16 * v.Len
	}
	return 8 * v.Len
}
