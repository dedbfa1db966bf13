package fn

import (
	"math"
	"time"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/vexec/fn/calendar"
)

// daysPerMonth is what a month counts as when intervals are compared or scaled.
const daysPerMonth = 30

func isTimeOrInterval(t *column.Type) bool { return isTemporal(t) || t.Kind == column.Interval }

// bindTemporal binds an operator with a date, time or interval on either side, or returns nil.
func bindTemporal(env *Env, op operator, a, b Arg) *Call {
	x, y := a.Type.WithNullable(false), b.Type.WithNullable(false)
	if (op == opAdd || op == opMultiply) && (!isTimeOrInterval(x) || x.Kind == column.Interval && isTemporal(y)) {
		return bindTemporal(env, op, b, a).swapped()
	}
	switch {
	case x.Kind == column.Unknown:
		x = unlimited(y)
	case y.Kind != column.Unknown:
	case op == opAdd:
		y = column.TypeInterval
	case op == opSubtract:
		y = unlimited(x)
	default:
		y = column.TypeFloat64
	}
	switch additive := op == opAdd || op == opSubtract; {
	case x.Kind == column.Interval && y.IsNumber() && (op == opMultiply || op == opDivide):
		return map2(x, column.TypeFloat64, column.TypeInterval, op.scaleInterval)
	case !additive:
	case x.Kind == column.Interval && y.Kind == column.Interval:
		return map2(x, y, commonOf(x, y), func(x, y column.Wide) (column.Wide, error) { return combineIntervals(op, x, y) })
	case !isTemporal(x):
	case y.Kind == column.Interval:
		return bindShift(env, op, x, Arg{Type: y, Const: b.Const})
	case y.IsInteger() && x.Scale == 0:
		return exactCall(op, x, y, x).monotonic(op == opAdd || b.known())
	case y.IsNumber() && hasClock(x):
		return exactCall(op, x, column.DecimalType(column.MaxNarrowDigits, x.Scale), x).monotonic(op == opAdd || b.known())
	case isTemporal(y) && op == opSubtract:
		return difference(env, x, y)
	}
	return nil
}

func difference(env *Env, x, y *column.Type) *Call {
	t := commonOf(x, y)
	switch {
	case t.Kind == column.Date:
		return exactCall(opSubtract, x, y, column.TypeInt32)
	case env.ClickHouse:
		return exactCall(opSubtract, t, t, ticksOf(t))
	}
	t = &column.Type{Kind: t.Kind, Scale: 6, Zone: t.Zone}
	return exactCall(opSubtract, t, t, column.TypeInt64).then(mapSlice(column.TypeInt64, column.TypeInterval, func(dst []column.Wide, src []int64) error {
		for i, micros := range src {
			dst[i] = column.MakeInterval(0, int32(micros/column.MicrosPerDay), micros%column.MicrosPerDay)
		}
		return nil
	}))
}

// bindShift moves a date or time by an interval. The result keeps the type if
// that is known to be fine enough.
func bindShift(env *Env, op operator, t *column.Type, interval Arg) *Call {
	var months, days int32
	var micros int64
	constant := interval.known() && interval.Const.Type.Kind == column.Interval
	if constant {
		months, days, micros = column.SplitInterval(interval.Const.Wide(0))
	}
	tick := column.Pow10[max(6-t.Scale, 0)]
	// An interval's Length names the unit that ClickHouse's toInterval functions counted.
	counted := interval.Type.Length > 0
	wholeTicks := counted && intervalUnits[interval.Type.Length-1].micros%tick == 0 || constant && micros%tick == 0
	switch {
	case t.Kind != column.Date:
		if !wholeTicks && t.Scale < 6 {
			t = unlimited(t)
		}
	case interval.Type.Narrow, env.ClickHouse && constant && micros == 0:
	case wholeTicks && (env.ClickHouse || counted && t.Narrow):
		t = column.TypeDateTime
	default:
		t = column.TypeTimestamp
	}
	zone := time.UTC
	if t.Kind == column.Instant {
		if zone = env.session(); t.Narrow || t.Zone != "" || interval.Type.Narrow {
			zone = env.zoneOf(t)
		}
	}
	if constant && months == 0 && (days == 0 || isFixed(zone)) {
		ticks, ok := intervalTicks(t, days, micros)
		if c := exactConst(ticks); ok {
			return exactCall(op, t, c.Type, t).with(c).monotonic(true).ignoring(interval)
		}
	}
	return addInterval(op, t, zone)
}

// intervalTicks returns days and microseconds in the unit of a date or time type.
func intervalTicks(t *column.Type, days int32, micros int64) (column.Wide, bool) {
	if t.Kind == column.Date {
		return column.WideOf(int64(days)), true
	}
	return totalMicros(int64(days), micros).Rescale(t.Scale-6, true)
}

func totalMicros(days, micros int64) column.Wide {
	total, _ := column.WideOf(days).Mul(column.WideOf(column.MicrosPerDay))
	total, _ = total.Add(column.WideOf(micros))
	return total
}

// addInterval adds an Interval to, or subtracts it from, a date or time: months
// and days on the zone's calendar, then the rest as elapsed time.
func addInterval(op operator, t *column.Type, zone *time.Location) *Call {
	sign := 1 - 2*int64(flag(op == opSubtract))
	unit, perDay := column.Pow10[t.Scale], int64(column.SecondsPerDay)
	if t.Kind == column.Date {
		perDay = 1
	}
	return newCall(t, func() Kernel {
		var in, by operand
		var out []column.Wide
		clock := column.ZoneClock{Zone: zone}
		return func(dst *column.Vector, args []*column.Vector, rows int) error {
			intervals := by.wides(args[1])
			out = column.Resize(out, rows)
			for i, x := range in.ints(args[0]) {
				months, days, micros := column.SplitInterval(intervals[i])
				whole, fraction := column.FloorDiv(x, unit)
				if months|days != 0 {
					day, second := column.FloorDiv(whole+clock.Offset(whole), perDay)
					earlier, later := clock.Candidates((calendar.AddMonths(day, sign*int64(months))+sign*int64(days))*perDay + second)
					if whole = later; t.Narrow || t.Zone != "" {
						whole = earlier // ClickHouse's choice, for its types
					}
				}
				// None of these steps can leave 128 bits.
				elapsed, _ := intervalTicks(t, 0, micros)
				out[i], _ = column.WideOf(whole).Mul(column.WideOf(unit))
				out[i], _ = out[i].Add(column.WideOf(fraction))
				out[i], _ = op.apply(out[i], elapsed)
			}
			return storeWides(dst, t, out)
		}
	}, t, column.TypeInterval).costly()
}

func checkedInterval(months, days int64, micros column.Wide) (column.Wide, error) {
	rest, ok := micros.Int64()
	if !ok || months != int64(int32(months)) || days != int64(int32(days)) {
		return column.Wide{}, outOfRange(column.TypeInterval)
	}
	return column.MakeInterval(int32(months), int32(days), rest), nil
}

func combineIntervals(op operator, x, y column.Wide) (column.Wide, error) {
	xMonths, xDays, xMicros := column.SplitInterval(x)
	yMonths, yDays, yMicros := column.SplitInterval(y)
	sign := 1 - 2*int64(flag(op == opSubtract))
	micros, _ := op.apply(column.WideOf(xMicros), column.WideOf(yMicros))
	return checkedInterval(int64(xMonths)+sign*int64(yMonths), int64(xDays)+sign*int64(yDays), micros)
}

// scaleInterval multiplies or divides each part, and lets fractions of a month
// run down into days and fractions of a day into microseconds.
func (op operator) scaleInterval(x column.Wide, factor float64) (column.Wide, error) {
	if op == opDivide && factor == 0 {
		return column.Wide{}, divisionByZero()
	}
	scaled := func(part float64) float64 {
		if op == opDivide {
			return part / factor
		}
		return part * factor
	}
	toSixPlaces := func(x float64) float64 { return math.RoundToEven(x*1e6) / 1e6 }
	m, d, micros := column.SplitInterval(x)
	months, ofMonth := math.Modf(scaled(float64(m)))
	days, ofDay := math.Modf(scaled(float64(d)))
	moreDays, moreOfDay := math.Modf(toSixPlaces(ofMonth * daysPerMonth))
	seconds := toSixPlaces((ofDay + moreOfDay) * column.SecondsPerDay)
	carried := math.Trunc(seconds / column.SecondsPerDay)
	seconds -= carried * column.SecondsPerDay
	rest, ok := column.WideOfFloat(math.RoundToEven(scaled(float64(micros)) + seconds*column.MicrosPerSecond))
	if !ok || !(math.Abs(months)+math.Abs(days) < maxExactInteger) {
		return column.Wide{}, outOfRange(column.TypeInterval)
	}
	return checkedInterval(int64(months), int64(days+moreDays+carried), rest)
}

// justifyInterval carries hours into days and days into months, leaving neither
// negative, so that equal intervals are identical and order as Wides do.
func justifyInterval(x column.Wide) (column.Wide, error) {
	months, days, micros := column.SplitInterval(x)
	moreDays, rest := column.FloorDiv(micros, column.MicrosPerDay)
	moreMonths, day := column.FloorDiv(int64(days)+moreDays, daysPerMonth)
	return checkedInterval(int64(months)+moreMonths, day, column.WideOf(rest))
}
