package expr

import (
	"sync"
	"sync/atomic"

	"github.com/pgch/pgch/column"
)

// minSharedEntries is the smallest dictionary that takes longer to evaluate than another worker takes to join in.
const minSharedEntries = 8 * column.SweepStep

// Sweeps lets the workers of one run evaluate a function of a large dictionary together, and once.
// Otherwise each that takes a few blocks of a row group would pay for all its entries.
type Sweeps struct {
	mu    sync.Mutex
	inUse map[sweepKey]*sweep
}

// Share makes ev work with the evaluators of the same Expr that are given the same Sweeps, which may be nil.
func (ev *Evaluator) Share(s *Sweeps) { ev.sweeps = s }

type sweepKey struct {
	expr Expr
	dict column.Dictionary
}

// sweep is an expression's result for every entry of a sorted dictionary. Once no step is pending, nothing in it changes.
type sweep struct {
	sweepKey
	home    *Sweeps
	users   int       // guarded by home.mu
	numbers *[]uint32 // by code, from sweptNumbers
	table   resultTable

	begun   atomic.Int64
	pending sync.WaitGroup
	failed  atomic.Bool
}

var sweptNumbers = sync.Pool{New: func() any { return new([]uint32) }}

func (s *sweep) steps() int { return (len(*s.numbers) + column.SweepStep - 1) / column.SweepStep }

// serves reports whether there is a sweep, and it has the results of all v's rows.
func (s *sweep) serves(v *column.Vector) bool {
	return s != nil && !s.failed.Load() && (s.table.knowsNull || !v.HasNulls())
}

// enter returns the sweep for a key, or nil if there is none and it is not to start one.
func (h *Sweeps) enter(key sweepKey, start bool) *sweep {
	h.mu.Lock()
	defer h.mu.Unlock()
	s := h.inUse[key]
	if s == nil {
		if !start {
			return nil
		}
		s = &sweep{sweepKey: key, home: h, numbers: sweptNumbers.Get().(*[]uint32), table: resultTable{of: key.expr.Type()}}
		*s.numbers = column.Resize(*s.numbers, key.dict.Len())
		s.table.reset()
		s.pending.Add(s.steps())
		if h.inUse == nil {
			h.inUse = map[sweepKey]*sweep{}
		}
		h.inUse[key] = s
	}
	s.users++
	return s
}

func (s *sweep) leave() {
	s.home.mu.Lock()
	defer s.home.mu.Unlock()
	if s.users--; s.users == 0 {
		delete(s.home.inUse, s.sweepKey)
		sweptNumbers.Put(s.numbers)
	}
}

// joinSweep sets n.swept, if a dictionary has a sweep or is to start one, and returns when that has ended.
func (n *dictNode) joinSweep(dict column.Dictionary, start bool) {
	home := *n.sweeps
	if home == nil {
		return
	}
	if n.swept = home.enter(sweepKey{n.expr, dict}, start); n.swept == nil {
		return
	}
	// After a panic the steps that are left are given up, or the others would wait for ever.
	defer func() {
		for n.takeStep() {
		}
	}()
	for n.takeStep() {
	}
	n.swept.pending.Wait()
}

// takeStep evaluates the next entries that no worker has begun, and reports whether there were any.
func (n *dictNode) takeStep() bool {
	s := n.swept
	step := int(s.begun.Add(1)) - 1
	if step >= s.steps() {
		return false
	}
	done := false
	defer func() {
		if !done {
			s.failed.Store(true)
		}
		s.pending.Done()
	}()
	if s.failed.Load() || step == 0 && n.source.Of.Nullable && n.numberNull(&s.table) != nil {
		return true
	}
	first := step * column.SweepStep
	numbers := (*s.numbers)[first:min(first+column.SweepStep, len(*s.numbers))]
	for i := range numbers {
		numbers[i] = uint32(first + i)
	}
	entries := n.texts.MakeStrings(n.source.Of, len(numbers))
	s.dict.Gather(entries, numbers)
	done = n.numberEntries(&s.table, numbers, entries) == nil
	return true
}
