package planner

import (
	"math"
	"slices"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/vexec/expr"
	"github.com/pgch/pgch/vexec/fn"
)

// timeWindow is the span of a time column for which a summary, whose key rounds that
// column down, can stand in. It is cut to whole units of the key, and the rows outside
// it are read from the table. The zero value is all of time.
type timeWindow struct {
	// time is the table's column, and key a place among the summary's keys.
	time  *expr.Column
	key   int
	start *expr.Call
	grain fn.Grain
	// lo is the first tick in the window, and hi the first after it.
	lo, hi int64
	// ranged says that the query itself bounds the column, and so rejects its NULLs.
	ranged bool
	// cutsLo and cutsHi say that rows which the query wants may lie beyond that end.
	cutsLo, cutsHi bool
	// startLo and startHi are the key's values at the two ends, once aligned.
	startLo, startHi *column.Vector
}

const (
	noStart = math.MinInt64
	noEnd   = math.MaxInt64
)

// grainOf returns the grain of a call on a plain column.
func grainOf(e expr.Expr) (fn.Grain, bool) {
	call, ok := e.(*expr.Call)
	if !ok {
		return fn.Grain{}, false
	}
	args := make([]fn.Arg, len(call.Args))
	for i, arg := range call.Args {
		if args[i].Type = arg.Type(); expr.IsConst(arg) {
			args[i] = expr.ArgOf(arg)
		}
	}
	g, ok := fn.GrainOf(call.Func, args)
	if ok {
		_, ok = call.Args[g.Arg].(*expr.Column)
	}
	return g, ok
}

// startsOf returns a window of all time for each key that rounds a column down, the finest first.
func (s *Summary) startsOf(time *expr.Column) (windows []timeWindow) {
	for i, key := range s.keys {
		if g, ok := grainOf(key); ok && g.Starts && expr.Equal(key.(*expr.Call).Args[g.Arg], time) {
			windows = append(windows, timeWindow{time: time, key: i, start: key.(*expr.Call), grain: g, lo: noStart, hi: noEnd})
		}
	}
	slices.SortStableFunc(windows, func(a, b timeWindow) int { return int(a.grain.Seconds() - b.grain.Seconds()) })
	return windows
}

// adopt makes the match's window one on w's key that starts no earlier than a Unix time.
func (m *match) adopt(w timeWindow, since int64) bool {
	if m.window.time == nil {
		m.window = w
	} else if m.window.key != w.key {
		return false
	}
	if t := w.time.Of; since != fn.Always {
		// The margin keeps the first unit's start within the range of the narrow types.
		since = max(since, w.grain.Seconds()+column.SecondsPerDay) * column.Pow10[t.Scale]
		if since > m.window.lo {
			m.window.lo, m.window.cutsLo = since, true
		}
	}
	return true
}

// fromFinerGrain computes a call such as toMonth(t) from a key such as toStartOfHour(t), or returns nil.
func (m *match) fromFinerGrain(e expr.Expr) expr.Expr {
	coarse, ok := grainOf(e)
	if !ok {
		return nil
	}
	call := e.(*expr.Call)
	time := call.Args[coarse.Arg].(*expr.Column)
	if m.keyOf(time) >= 0 {
		return nil
	}
	for _, w := range m.summary.startsOf(time) {
		since, ok := w.grain.Within(coarse)
		if !ok {
			continue
		}
		if restated := m.atStart(call, coarse.Arg, w, since); restated != nil {
			return restated
		}
	}
	return nil
}

// atStart restates a call that has one value throughout each of w's units from a Unix time on, or returns nil.
func (m *match) atStart(call *expr.Call, timeArg int, w timeWindow, since int64) expr.Expr {
	// Any time in the unit will do, so its start is brought to the column's type.
	env := &fn.Env{SessionZone: w.grain.ResultZone, ServerZone: w.grain.ResultZone}
	start, err := expr.Cast(env, m.stored[w.key], &column.Type{Kind: w.time.Of.Kind, Scale: w.time.Of.Scale}, fn.Explicit)
	if err != nil || since != fn.Always && !m.adopt(w, since) {
		return nil
	}
	args := slices.Clone(call.Args)
	args[timeArg] = start
	return &expr.Call{Func: call.Func, Args: args}
}

// fromEdge restates a bound that lies between two units of a key, or returns nil.
func (m *match) fromEdge(e expr.Expr) expr.Expr {
	w, since, _, ok := m.boundOf(e)
	if tick := w.lo; !ok || !w.align() || w.lo != tick {
		return nil
	}
	call := e.(*expr.Call)
	w.lo, w.startLo = noStart, nil
	return m.atStart(call, slices.Index(call.Args, expr.Expr(w.time)), w, since)
}

// comparedWithConstant returns a comparison's other operand, its constant, and its relation with that on the right.
func comparedWithConstant(condition expr.Expr) (value, constant expr.Expr, relation fn.Relation) {
	call, ok := condition.(*expr.Call)
	switch {
	case !ok || call.Func.Relation == 0 || call.Func.HandlesNulls:
	case !readsColumns(call.Args[1]):
		return call.Args[0], call.Args[1], call.Func.Relation
	case !readsColumns(call.Args[0]):
		return call.Args[1], call.Args[0], call.Func.Relation.Swapped()
	}
	return nil, nil, 0
}

// boundOf takes a condition such as t >= '2024-01-01' on a column that a key only rounds. It returns the
// window from the tick at which the condition's value changes, and since when that key's units ascend.
func (m *match) boundOf(condition expr.Expr) (w timeWindow, since int64, isLower, ok bool) {
	value, constant, relation := comparedWithConstant(condition)
	time, isColumn := value.(*expr.Column)
	if !isColumn || !expr.IsConst(constant) || expr.IsNull(constant) || relation&fn.Less != 0 == (relation&fn.Greater != 0) {
		return w, 0, false, false
	}
	starts := m.summary.startsOf(time)
	if len(starts) == 0 || m.keyOf(time) >= 0 {
		return w, 0, false, false
	}
	w, isLower = starts[0], relation&fn.Greater != 0
	since, ascends := w.grain.Within(w.grain)
	tick, exact, ok := tickOf(constant.(*expr.Const).Value, time.Of)
	if w.lo = tick; !exact || isLower != (relation&fn.Equal != 0) {
		w.lo++
	}
	return w, since, isLower, ascends && ok
}

// narrowWindow applies a bound to the window, if it can.
func (m *match) narrowWindow(condition expr.Expr) bool {
	bound, since, isLower, ok := m.boundOf(condition)
	tick, w := bound.lo, &m.window
	if bound.lo = noStart; !ok || !m.adopt(bound, since) {
		return false
	}
	if w.ranged = true; !isLower {
		w.hi = min(w.hi, tick)
	} else if tick >= w.lo {
		w.lo, w.cutsLo = tick, false
	}
	return true
}

// tickOf rounds a constant down to a value of a column of its kind.
func tickOf(constant *column.Vector, t *column.Type) (tick int64, exact, ok bool) {
	const largest = 1 << 62 // leaves out the infinities
	tick, digits := constant.Int(0), t.Scale-constant.Type.Scale
	if constant.Type.Kind != t.Kind || constant.Type.IsInfinite(tick) {
		return 0, false, false
	}
	if digits < 0 {
		tick, rest := column.FloorDiv(tick, column.Pow10[-digits])
		return tick, rest == 0, true
	}
	unit := column.Pow10[digits]
	return tick * unit, true, max(tick, -tick) < largest/unit
}

// align moves the window's ends inwards to the edges of units. It returns false if no whole unit is left.
func (w *timeWindow) align() bool {
	if w.time == nil {
		return true
	}
	span := w.grain.Seconds() * column.Pow10[w.time.Of.Scale]
	if w.time.Of.Kind == column.Date {
		span /= column.SecondsPerDay
	}
	ok := true
	startOf := func(tick int64) int64 {
		start := w.startAt(tick)
		if ok = ok && start != nil; !ok {
			return 0
		}
		return start.Int(0)
	}
	if w.lo != noStart {
		before := startOf(w.lo - 1)
		edge := firstTick(w.lo, w.lo+span, func(tick int64) bool { return startOf(tick) > before })
		w.lo, w.cutsLo, w.startLo = edge, w.cutsLo || edge != w.lo, w.startAt(edge)
		ok = ok && w.startLo != nil
	}
	if w.hi != noEnd {
		last := startOf(w.hi)
		edge := w.hi
		if startOf(w.hi-1) == last {
			edge = firstTick(w.hi-span, w.hi, func(tick int64) bool { return startOf(tick) >= last })
		}
		w.hi, w.cutsHi, w.startHi = edge, edge != w.hi, w.startAt(edge)
	}
	return ok && w.lo < w.hi
}

// firstTick returns the first from lo to hi that passes a test, which all later ones pass.
func firstTick(lo, hi int64, passes func(int64) bool) int64 {
	if passes(lo) {
		return lo
	}
	for hi-lo > 1 {
		if middle := lo + (hi-lo)/2; passes(middle) {
			hi = middle
		} else {
			lo = middle
		}
	}
	return hi
}

// startAt returns the key's value at a tick, or nil if that is out of range.
func (w *timeWindow) startAt(tick int64) *column.Vector {
	if lo, hi := w.time.Of.IntRange(); tick < lo || tick > hi {
		return nil
	}
	if c, ok := expr.Fold(replaceColumns(w.start, func(*expr.Column) expr.Expr { return w.constant(tick) })).(*expr.Const); ok {
		return c.Value
	}
	return nil
}

func (w *timeWindow) constant(tick int64) expr.Expr {
	return &expr.Const{Value: column.ConstInt(w.time.Of.WithNullable(false), tick)}
}

// windowFilters returns the conditions for the summary's rows in the window, for the
// table's rows in it, and for the table's rows outside it, or nil if the query wants none.
func (m *match) windowFilters() (stored, inside []expr.Expr, outside expr.Expr) {
	w := &m.window
	if w.time == nil {
		return nil, nil, nil
	}
	key := m.stored[w.key]
	time := &expr.Column{Index: m.source.columns[slices.Index(m.source.positions, w.time.Index)], Of: w.time.Of}
	within := func(c *expr.Column, op string, end expr.Expr) expr.Expr {
		if w.ranged || !c.Of.Nullable {
			return m.builtIn(op, c, end)
		}
		return logic(true, []expr.Expr{m.builtIn(op, c, end), m.builtIn("isNull", c)})
	}
	var ends []expr.Expr
	if w.lo != noStart {
		stored = append(stored, within(key, ">=", &expr.Const{Value: w.startLo}))
	}
	if w.hi != noEnd {
		stored = append(stored, within(key, "<", &expr.Const{Value: w.startHi}))
	}
	if w.cutsLo {
		inside, ends = append(inside, within(time, ">=", w.constant(w.lo))), append(ends, m.builtIn("<", time, w.constant(w.lo)))
	}
	if w.cutsHi {
		inside, ends = append(inside, within(time, "<", w.constant(w.hi))), append(ends, m.builtIn(">=", time, w.constant(w.hi)))
	}
	if len(ends) > 0 {
		outside = logic(true, ends)
	}
	return stored, inside, outside
}
