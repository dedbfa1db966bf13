package agg

import (
	"math"
	"slices"

	"github.com/pgch/pgch/column"
)

func init() {
	register(Function{
		Name: "windowFunnel", maxParams: 6, textParams: true,
		Signature: "windowFunnel(window[, 'mode', ...])(time, condition, ...)",
		Description: "How many of the conditions were met in turn, within the window after the first. " +
			"The modes are strict_order, allow_reentry, strict_deduplication, strict_increase and strict_once.",
		Example: "windowFunnel(3)(x, x = 1, x = 2, x = 7)", Answer: "2", bind: bindFunnel,
	})
	register(Function{
		Name:      "retention",
		Signature: "retention(condition, ...)", Description: "An array with, for each condition, 1 if some row met it and some row met the first.",
		Example: "retention(x = 1, x = 3, x = 7)", Answer: "{1,0,1}",
		bind: func(r *request) (*binding, error) {
			if !areConditions(r.args) {
				return nil, nil
			}
			return &binding{args: r.args, result: column.ListOf(column.TypeUInt8), neverNull: true, newFolder: func() folder {
				return &retention{bitFolder: bitFolder{arg: column.TypeUInt32, operator: bitOr}, conditions: len(r.args)}
			}}, nil
		},
	})
}

type funnel struct {
	window uint64
	steps  int
	// The modes.
	inOrder, reentry, deduplicates, increases, once bool

	// chains has, for each step, the latest start of a chain that reached it, and
	// earlier is what it had before the present time.
	chains, earlier [maxConditions]uint64
	reached         int
	taken           uint32 // a bit for each step taken at the present time
}

func bindFunnel(r *request) (*binding, error) {
	windows := paramsOf[float64](r.params)
	if !takesEvents(r.args) || len(windows) != 1 {
		return nil, nil
	}
	if w := windows[0]; w < 0 || w != math.Trunc(w) {
		return nil, badParam("the window must be an integer that is not negative, not %v", w)
	}
	f := funnel{window: ticks(uint64(min(windows[0], 1<<63)), r.args[0]), steps: len(r.args) - 1}
	modes := map[string]*bool{
		"strict_order": &f.inOrder, "allow_reentry": &f.reentry, "strict_deduplication": &f.deduplicates,
		"strict_increase": &f.increases, "strict_once": &f.once,
	}
	for _, mode := range paramsOf[string](r.params) {
		if modes[mode] == nil {
			return nil, badParam("windowFunnel has no mode %q", column.Excerpt(mode))
		}
		*modes[mode] = true
	}
	if f.reentry && !f.inOrder {
		return nil, badParam("the mode allow_reentry needs strict_order")
	}
	spec := &eventSpec{keepsOthers: f.inOrder, newFinisher: func() func(*column.Vector, []event) error {
		own := f
		return func(dst *column.Vector, events []event) error {
			dst.PushInt(int64(own.level(events)))
			return nil
		}
	}}
	b := spec.bind(r.args, column.TypeUInt8)
	b.fixedParams = f.inOrder
	return b, nil
}

func (f *funnel) level(events []event) int {
	for f.reached = 0; len(events) > 0; {
		n := 1
		for n < len(events) && events[n].time == events[0].time {
			n++
		}
		if !f.advance(events[:n]) {
			break
		}
		events = events[n:]
	}
	return f.reached
}

// advance takes the events of one time, step by step, and reports whether later ones can matter.
func (f *funnel) advance(events []event) bool {
	now, before := events[0].time, f.reached
	if f.inOrder && before > 0 && events[0].conditions == 0 {
		return false
	}
	copy(f.earlier[:before], f.chains[:])
	f.taken = 0
	for step := range f.steps {
		met := 0
		for _, e := range events {
			met += int(e.conditions >> step & 1)
		}
		switch {
		case met == 0:
			continue
		case step > f.reached:
			if f.inOrder && !f.reentry && f.reached > 0 {
				return false
			}
			continue
		case f.deduplicates && step > 0 && step < f.reached:
			return false
		}
		if first, ok := f.start(events, step, before); ok && now-first <= f.window {
			f.chains[step], f.reached = first, max(f.reached, step+1)
			f.taken |= 1 << step
			if f.reached == f.steps || f.deduplicates && step > 0 && met > 1 {
				return false
			}
		}
	}
	return true
}

// start returns when the latest chain that can take a step now began. before steps had been reached earlier.
func (f *funnel) start(events []event, step, before int) (first uint64, ok bool) {
	now := events[0].time
	switch {
	case step == 0:
		return now, true
	case !f.once: // as in ClickHouse, a chain that took the step before at this time hides any earlier one
		return f.chains[step-1], !f.increases || f.taken>>(step-1)&1 == 0
	case f.increases:
		return f.earlier[step-1], step <= before
	}
	// The steps from lo on are all taken now, so each needs a row of its own.
	takers := slices.Repeat([]int{-1}, len(events))
	for lo := step; lo >= 0 && assign(events, takers, make([]bool, len(events)), lo); lo-- {
		if lo == 0 {
			return now, true
		}
		if lo <= before {
			first, ok = max(first, f.earlier[lo-1]), true
		}
	}
	return first, ok
}

// assign finds an event for a step, moving those of other steps if need be: an augmenting path.
func assign(events []event, takers []int, tried []bool, step int) bool {
	for i, e := range events {
		if e.conditions>>step&1 != 0 && !tried[i] {
			if tried[i] = true; takers[i] < 0 || assign(events, takers, tried, takers[i]) {
				takers[i] = step
				return true
			}
		}
	}
	return false
}

// retention keeps a bit for each condition that some row met.
type retention struct {
	bitFolder
	conditions int
	met        []uint32
}

func (r *retention) add(groups []uint32, args []*column.Vector) error {
	r.met = conditionBits(r.met, args, len(groups))
	for row, g := range groups {
		r.fold(g, int64(r.met[row]))
	}
	return nil
}

func (r *retention) merge(groups []uint32, from folder, fromGroups []uint32) error {
	return r.bitFolder.merge(groups, &from.(*retention).bitFolder, fromGroups)
}

func (r *retention) result(dst *column.Vector, t *column.Type, lo, hi int) error {
	var arrays column.Builder
	for _, bits := range r.bits[lo:hi] {
		for i := range r.conditions {
			arrays.Bytes = column.AppendIntCell(arrays.Bytes, bits>>i&bits&1)
		}
		arrays.Bytes = column.EndList(arrays.Bytes, r.conditions)
		arrays.End()
	}
	arrays.Finish(dst, t)
	return nil
}
