package fn

import (
	"math"
	"math/bits"
	"time"

	"github.com/pgch/pgch/column"
)

func hasClock(t *column.Type) bool   { return t.Kind == column.Instant || t.Kind == column.Timestamp }
func isTemporal(t *column.Type) bool { return t.Kind == column.Date || hasClock(t) }

// betweenTimes reads clocks as ClickHouse does if a date or time that only it
// has is being made, and otherwise in the session's zone.
func (c caster) betweenTimes(from, to *column.Type) *Call {
	zone := c.env.session()
	switch {
	case from.Kind == column.Instant && to.Narrow:
		zone = c.env.zoneOf(from)
	case to.Narrow || to.Zone != "" || from.Narrow && from.Kind == column.Date:
		zone = c.env.zoneOf(to)
	}
	switch {
	case from.Kind == to.Kind:
		return rescaleTime(from, to)
	case to.Kind == column.Date:
		return dateOf(from, to, zone)
	case from.Kind == column.Instant:
		wall := wallClock(from, zone)
		return wall.then(c.cast(wall.Result, to))
	case to.Kind == column.Timestamp:
		return affine(from, to, column.SecondsPerDay*column.Pow10[to.Scale], 0)
	}
	return fromWallClock(from, to, zone)
}

// rescaleTime rounds the digits that PostgreSQL's types cannot hold, and cuts off those that ClickHouse's cannot.
func rescaleTime(from, to *column.Type) *Call {
	if to.Kind == column.Timestamp || to.Rounds {
		return rescale(from, to, to.Scale-from.Scale, halfAway)
	}
	return rescale(from, to, to.Scale-from.Scale, downward)
}

// isFixed reports whether a zone's offset never changes.
func isFixed(zone *time.Location) bool {
	start, end := time.Unix(0, 0).In(zone).ZoneBounds()
	return start.IsZero() && end.IsZero()
}

// wallClock turns an Instant into the Timestamp, of the same scale, that a zone's clocks show.
func wallClock(from *column.Type, zone *time.Location) *Call {
	to := &column.Type{Kind: column.Timestamp, Scale: from.Scale}
	return shiftClock(from, to, zone, func(clock *column.ZoneClock, lo, hi int64) (int64, bool) {
		_, end := clock.Span(lo)
		return clock.Offset(lo), hi < end
	})
}

// fromWallClock turns a Date or Timestamp into the Instant at which a zone's clocks show it.
func fromWallClock(from, to *column.Type, zone *time.Location) *Call {
	if from.Kind == column.Date {
		midnight := &column.Type{Kind: column.Timestamp}
		return affine(from, midnight, column.SecondsPerDay, 0).then(fromWallClock(midnight, to, zone)).monotonic(true)
	}
	instant := &column.Type{Kind: column.Instant, Scale: from.Scale}
	shift := shiftClock(from, instant, zone, func(clock *column.ZoneClock, lo, hi int64) (int64, bool) {
		unix := clock.Unix(lo)
		if lo == hi {
			return unix - lo, true
		}
		start, end := clock.Span(unix)
		// Within a day of a change, the reading may be skipped or repeated.
		return unix - lo, start < unix-column.SecondsPerDay && hi+2*column.SecondsPerDay < end
	})
	return shift.then(rescaleTime(instant, to))
}

// shiftClock adds to each row the seconds that offset gives for it. offset also
// reports whether its answer holds for every second from lo to hi, as it mostly
// does for a whole batch.
func shiftClock(from, to *column.Type, zone *time.Location, offset func(clock *column.ZoneClock, lo, hi int64) (int64, bool)) *Call {
	if zone == time.UTC {
		return relabel(from, to)
	}
	unit, add := column.Pow10[from.Scale], exactCall(opAdd, from, column.TypeInt64, to)
	return newCall(to, func() Kernel {
		var in operand
		var table []int64
		clock, run, both := column.ZoneClock{Zone: zone}, add.NewKernel(), []*column.Vector{nil, {}}
		const mixed = math.MinInt64
		ticksOver := func(lo, hi int64) int64 {
			lo, _ = column.FloorDiv(lo, unit)
			hi, _ = column.FloorDiv(hi, unit)
			if seconds, uniform := offset(&clock, lo, hi); uniform || lo == hi {
				return seconds * unit
			}
			return mixed
		}
		return func(dst *column.Vector, args []*column.Vector, rows int) error {
			lo, hi := args[0].IntBounds()
			if ticks := ticksOver(lo, hi); ticks != mixed {
				makeConstInt(both[1], column.TypeInt64, ticks, rows)
			} else {
				// Cut the range into stretches, of which few hold a change of offset.
				const rowsPerStretch = 16
				width := uint64(hi - lo)
				shift := min(bits.Len64(width/uint64(rows/rowsPerStretch+1)), 63)
				table = column.Resize(table, int(width>>shift)+1)
				for i := range table {
					first := uint64(i) << shift
					table[i] = ticksOver(lo+int64(first), lo+int64(min(first+1<<shift-1, width)))
				}
				offsets := both[1].MakeInts(column.TypeInt64, rows)
				for i, x := range in.ints(args[0]) {
					if offsets[i] = table[uint64(x-lo)>>shift]; offsets[i] == mixed {
						offsets[i] = ticksOver(x, x)
					}
				}
			}
			both[0] = args[0]
			return run(dst, both, rows)
		}
	}, from).monotonic(isFixed(zone))
}

// dateOf gives the date of a Timestamp, or of an Instant in a zone.
func dateOf(from, to *column.Type, zone *time.Location) *Call {
	day := column.SecondsPerDay * column.Pow10[from.Scale]
	if from.Kind == column.Timestamp {
		return floorDivide(from, to, day)
	}
	wall := wallClock(from, zone)
	return wall.then(floorDivide(wall.Result, to, day)).monotonic(datesAscend(zone))
}

// datesAscend reports whether a zone never sets its clocks back across midnight.
// Some did until 2011, at one minute past.
func datesAscend(zone *time.Location) bool {
	const repeatsFrom = 2040 // later changes follow one yearly rule
	for at := time.Date(1800, 1, 1, 0, 0, 0, 0, zone); at.Year() < repeatsFrom; {
		if _, at = at.ZoneBounds(); at.IsZero() {
			break
		}
		_, before := at.Add(-time.Second).Zone()
		_, after := at.Zone()
		last, _ := column.FloorDiv(at.Unix()-1+int64(before), column.SecondsPerDay)
		if next, _ := column.FloorDiv(at.Unix()+int64(after), column.SecondsPerDay); next < last {
			return false
		}
	}
	return true
}
