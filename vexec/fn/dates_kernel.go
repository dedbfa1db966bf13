package fn

import (
	"math"
	"time"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/column/kernel"
)

// Calendar functions are chains of cheap steps on Packed vectors: shift to the
// wall clock, divide into days or hours, and look the few distinct days up in a table.

const (
	secondsPerMinute = 60
	secondsPerHour   = 3600
)

// daysOf gives the date that a date or time has in a zone.
func daysOf(t *column.Type, zone *time.Location) *Call {
	if t.Kind == column.Date {
		return relabel(t, column.TypeDate)
	}
	return dateOf(t, column.TypeDate, zone)
}

// localTicks gives what a zone's clocks show at a time, in the time's own ticks.
func localTicks(t *column.Type, zone *time.Location) *Call {
	if t.Kind == column.Instant {
		return wallClock(t, zone)
	}
	return relabel(t, t)
}

// floorModulo gives the remainder of rounding down, which is never negative.
func floorModulo(from, to *column.Type, divisor int64) *Call {
	truncated := dividedBy(from, to, column.WideOf(divisor), remainder)
	return newCall(to, func() Kernel {
		var in operand
		ofPositives := truncated.NewKernel()
		return func(dst *column.Vector, args []*column.Vector, rows int) error {
			if lo, _ := args[0].IntBounds(); lo >= 0 {
				return ofPositives(dst, args, rows)
			}
			out := dst.MakeInts(to, rows)
			for i, x := range in.ints(args[0]) {
				_, out[i] = column.FloorDiv(x, divisor)
			}
			return nil
		}
	}, from)
}

// floorToMultiple rounds ticks down to a multiple of step.
func floorToMultiple(from, to *column.Type, step int64) *Call {
	return floorDivide(from, column.TypeInt64, step).then(affine(column.TypeInt64, to, step, 0))
}

// floorOnClock takes a time back to when a zone's clocks showed a multiple of
// step seconds. It keeps the offset, so an hour that is repeated stays two hours.
func floorOnClock(from, to *column.Type, zone *time.Location, step int64) *Call {
	seconds := rescale(from, column.TypeInt64, -from.Scale, downward)
	ticks := rescale(column.TypeInt64, to, to.Scale, downward)
	aligned := floorToMultiple(column.TypeInt64, column.TypeInt64, step)
	if from.Kind != column.Instant || zone == time.UTC {
		return seconds.then(aligned).then(ticks)
	}
	shifted := tabulate(column.TypeInt64, column.TypeInt64, zone, func(clock *column.ZoneClock, unix int64) int64 {
		_, past := column.FloorDiv(unix+clock.Offset(unix), step)
		return unix - past
	})
	either := newCall(column.TypeInt64, func() Kernel {
		clock, onUTC, onClock := column.ZoneClock{Zone: zone}, aligned.NewKernel(), shifted.NewKernel()
		return func(dst *column.Vector, args []*column.Vector, rows int) error {
			lo, hi := args[0].IntBounds()
			if _, end := clock.Span(lo); hi < end && clock.Offset(lo)%step == 0 {
				return onUTC(dst, args, rows)
			}
			return onClock(dst, args, rows)
		}
	}, column.TypeInt64)
	return seconds.then(either.monotonic(isFixed(zone))).then(ticks)
}

// startOfDay gives the first instant of a date in a zone. Where midnight is
// repeated that is the earlier one, though PostgreSQL's casts take the later.
func startOfDay(to *column.Type, zone *time.Location) *Call {
	if to.Kind != column.Instant || zone == time.UTC {
		return affine(column.TypeDate, to, column.SecondsPerDay*column.Pow10[to.Scale], 0)
	}
	seconds := tabulate(column.TypeDate, column.TypeInt64, zone, func(clock *column.ZoneClock, day int64) int64 {
		return firstShowing(clock, day*column.SecondsPerDay)
	})
	return seconds.monotonic(true).then(rescale(column.TypeInt64, to, to.Scale, downward))
}

// firstShowing returns the first instant at which a clock shows local or, having skipped it, later.
func firstShowing(clock *column.ZoneClock, local int64) int64 {
	earlier, later := clock.Candidates(local)
	if earlier+clock.Offset(earlier) == local {
		return earlier
	}
	return later
}

// byDay applies f to a date.
func byDay(to *column.Type, f func(day int64) int64) *Call {
	return tabulate(column.TypeDate, to, nil, func(_ *column.ZoneClock, day int64) int64 { return f(day) })
}

// tabulate applies f to each row or, if the rows lie close together, once to
// each value in their range. Both types are of class Ints.
func tabulate(from, to *column.Type, zone *time.Location, f func(clock *column.ZoneClock, x int64) int64) *Call {
	return newCall(to, func() Kernel {
		k := &tabulator{to: to, f: f, clock: column.ZoneClock{Zone: zone}}
		return k.run
	}, from)
}

type tabulator struct {
	to    *column.Type
	f     func(*column.ZoneClock, int64) int64
	clock column.ZoneClock

	in           operand
	results      []int64
	codes, table []uint32
	// inputs are what results holds f of. The next batch often spans the same.
	inputs progression
	gap    uint64
}

type progression struct{ lo, hi, step int64 }

// serves reports whether p has all of q, and so little more that bounds taken from p stay tight.
func (p progression) serves(q progression) bool {
	return p.step == q.step && p.lo <= q.lo && q.hi <= p.hi && uint64(q.lo-p.lo)%uint64(q.step) == 0 &&
		uint64(q.lo-p.lo)+uint64(p.hi-q.hi) <= uint64(q.hi-q.lo)/16
}

func (k *tabulator) run(dst *column.Vector, args []*column.Vector, rows int) error {
	if k.byTable(dst, args[0]) {
		return nil
	}
	out := dst.MakeInts(k.to, rows)
	for i, x := range k.in.ints(args[0]) {
		out[i] = k.f(&k.clock, x)
	}
	if !typeSpan(k.to).covers(vectorSpan(dst)) {
		return outOfRange(k.to)
	}
	return nil
}

// byTable gives up if a result does not fit, since no row may have that value.
func (k *tabulator) byTable(dst, v *column.Vector) bool {
	lo, hi := v.IntBounds()
	step := int64(1)
	if v.Shape == column.Packed {
		step = v.Step
	}
	last := uint64(hi-lo) / uint64(step)
	if last > uint64(v.Len/2) {
		return false
	}
	if inputs := (progression{lo, hi, step}); !k.inputs.serves(inputs) {
		k.inputs, k.results, k.gap, k.table = inputs, column.Resize(k.results, int(last)+1), 0, k.table[:0]
		for i := range k.results {
			k.results[i] = k.f(&k.clock, lo+step*int64(i))
			apart := k.results[i] - k.results[0]
			k.gap = kernel.GCD(k.gap, uint64(max(apart, -apart)))
		}
	}
	gap := k.gap
	least, greatest := kernel.MinMax64(k.results)
	switch {
	case !typeSpan(k.to).covers(spanOf(least, greatest)):
		return false
	case least == greatest:
		makeConstInt(dst, k.to, least, v.Len)
		return true
	case uint64(greatest-least)/gap > math.MaxInt32:
		return false
	}
	for _, x := range k.results[len(k.table):] {
		k.table = append(k.table, uint32(uint64(x-least)/gap))
	}
	out := dst.MakePacked(k.to, v.Len, least, int64(gap), uint32(uint64(greatest-least)/gap))
	kernel.Gather(out, k.table, k.indexes(v, uint32((lo-k.inputs.lo)/step)))
	return true
}

// indexes returns each row's place in the table, where the least has the place first.
func (k *tabulator) indexes(v *column.Vector, first uint32) []uint32 {
	if v.Shape == column.Packed && v.MinCode == first {
		return v.Codes
	}
	k.codes = column.Resize(k.codes, v.Len)
	if v.Shape == column.Packed {
		kernel.Affine(k.codes, v.Codes, 1, first-v.MinCode)
	} else {
		kernel.Narrow(k.codes, k.in.ints(v), k.inputs.lo)
	}
	return k.codes
}

// clockTicks gives what a zone's clocks show at a date or time, in ticks of a scale.
func clockTicks(t *column.Type, zone *time.Location, scale int) *Call {
	if t.Kind == column.Date {
		return affine(t, column.TypeInt64, unitDay.ticks(scale), 0)
	}
	local := localTicks(t, zone)
	return local.then(rescale(local.Result, column.TypeInt64, scale-t.Scale, downward))
}

// unixTicks gives the ticks of a scale from 1970 to an instant, or to a date or timestamp in a zone.
func unixTicks(t *column.Type, zone *time.Location, scale int) *Call {
	if t.Kind == column.Instant {
		return rescale(t, column.TypeInt64, scale-t.Scale, downward)
	}
	instant := &column.Type{Kind: column.Instant, Scale: t.Scale}
	return fromWallClock(t, instant, zone).then(unixTicks(instant, zone, scale))
}
