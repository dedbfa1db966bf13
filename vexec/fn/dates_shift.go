package fn

import (
	"time"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/vexec/fn/calendar"
)

func init() {
	for _, f := range []struct {
		unit           timeUnit
		later, earlier string
	}{
		{unitNanosecond, "2024-02-29 13:47:20.000000001+00", "2024-02-29 13:47:19.999999999+00"},
		{intervalUnits[0], "2024-02-29 13:47:20.000001+00", "2024-02-29 13:47:19.999999+00"},
		{intervalUnits[1], "2024-02-29 13:47:20.001+00", "2024-02-29 13:47:19.999+00"},
		{unitSecond, "2024-02-29 13:47:21+00", "2024-02-29 13:47:19+00"},
		{unitMinute, "2024-02-29 13:48:20+00", "2024-02-29 13:46:20+00"},
		{unitHour, "2024-02-29 14:47:20+00", "2024-02-29 12:47:20+00"},
		{unitDay, "2024-03-01 13:47:20+00", "2024-02-28 13:47:20+00"},
		{unitWeek, "2024-03-07 13:47:20+00", "2024-02-22 13:47:20+00"},
		{unitMonth, "2024-03-29 13:47:20+00", "2024-01-29 13:47:20+00"},
		{unitQuarter, "2024-05-29 13:47:20+00", "2023-11-29 13:47:20+00"},
		{unitYear, "2025-02-28 13:47:20+00", "2023-02-28 13:47:20+00"},
	} {
		f.unit.registerShift("add", opAdd, "later", f.later)
		f.unit.registerShift("subtract", opSubtract, "earlier", f.earlier)
	}
	registerFamily(datesCategory,
		Function{Name: "addDate", Aliases: []string{"dateAdd", "date_add", "timestampAdd", "timestamp_add"},
			Signature: "addDate(time, interval), or dateAdd(unit, count, time)", Description: "The date or time so much later.",
			Example: "dateAdd('month', 1, toDate('2024-01-31'))", Answer: "2024-02-29", Bind: inClickHouse(bindDateAdd("+", "add%ss"))},
		Function{Name: "subDate", Aliases: []string{"dateSub", "date_sub", "timestampSub", "timestamp_sub"},
			Signature: "subDate(time, interval), or dateSub(unit, count, time)", Description: "The date or time so much earlier.",
			Example: "subDate(toDate('2024-03-01'), toIntervalDay(1))", Answer: "2024-02-29", Bind: inClickHouse(bindDateAdd("-", "subtract%ss"))},
		Function{Name: "addInterval", Signature: "addInterval(interval, interval)", Description: "The sum, as one interval.",
			Example: "addInterval(toIntervalMonth(1), toIntervalDay(2))", Answer: "1 mon 2 days", Bind: inClickHouse(byIntervals("+"))},
		Function{Name: "subtractInterval", Signature: "subtractInterval(interval, interval)", Description: "The difference, as one interval.",
			Example: "subtractInterval(toIntervalDay(3), toIntervalDay(1))", Answer: "2 days", Bind: inClickHouse(byIntervals("-"))},
		Function{Name: "addTupleOfIntervals", Signature: "addTupleOfIntervals(time, intervals)", Description: "Adds each interval of a tuple in turn.",
			Example: "addTupleOfIntervals(toDate('2024-01-30'), tuple(toIntervalMonth(1), toIntervalDay(1)))", Answer: "2024-03-01", Bind: inClickHouse(byIntervals("+"))},
		Function{Name: "subtractTupleOfIntervals", Signature: "subtractTupleOfIntervals(time, intervals)", Description: "Subtracts each interval of a tuple in turn.",
			Example: "subtractTupleOfIntervals(toDate('2024-03-31'), tuple(toIntervalMonth(1), toIntervalDay(1)))", Answer: "2024-02-28", Bind: inClickHouse(byIntervals("-"))},
	)
	for _, symbol := range []string{"+", "-"} {
		overload(symbol, func(env *Env, args []Arg) (*Call, error) {
			if len(args) != 2 || !isTemporal(args[0].Type) || !isTuple(args[1]) {
				return nil, nil
			}
			return inClickHouse(byIntervals(symbol))(env, args)
		})
	}
}

func (u timeUnit) registerShift(verb string, op operator, direction, answer string) {
	name := verb + u.title() + "s"
	registerFamily(datesCategory, Function{Name: name, Signature: name + "(time, count)",
		Description: "The date or time so many " + u.name + "s " + direction + ".",
		Example:     name + "(" + exampleTime + ", 1)", Answer: answer, Bind: inClickHouse(u.bindShift(op))})
}

// shiftedType is t, unless it is text or too coarse for the unit. It is nil if t holds no time.
func (u timeUnit) shiftedType(t *column.Type) *column.Type {
	switch t = t.WithNullable(false); {
	case accepts([]Arg{{Type: t}}, column.TypeString):
		t = millisecondTime
	case !isTemporal(t):
		return nil
	case t.Kind == column.Date && u.onClock() && t.Narrow:
		t = column.TypeDateTime
	case t.Kind == column.Date && u.onClock():
		t = millisecondTime
	}
	if t.Scale < u.digits() {
		return &column.Type{Kind: t.Kind, Scale: u.digits(), Zone: t.Zone}
	}
	return t
}

func (u timeUnit) bindShift(op operator) bindFunc {
	return func(env *Env, args []Arg) (*Call, error) {
		if len(args) != 2 || u.shiftedType(args[0].Type) == nil || !args[1].Type.IsNumber() && !accepts(args[1:], column.TypeInt64) {
			return nil, nil
		}
		t, n := u.shiftedType(args[0].Type), column.TypeInt64
		start, err := convert(env, args[0].Type, t)
		if err != nil {
			return nil, err
		}
		count, err := convert(env, args[1].Type, n)
		if err != nil {
			return nil, err
		}
		zone := time.UTC
		if t.Kind == column.Instant {
			zone = env.zoneOf(t)
		}
		switch constant := args[1].known() && args[1].Type.IsInteger(); {
		case u.onClock() || u.days != 0 && isFixed(zone):
			shift := exactCall(op, t, n, t).after(start, count.then(affine(n, n, u.ticksOf(t), 0)))
			return shift.monotonic(constant && start.Monotonic).overInfinity(), nil
		case constant && typeSpan(column.TypeInt16).holds(exactAt(args[1].Const, 0)):
			by := u.times(int64(exactAt(args[1].Const, 0).Lo) * (1 - 2*int64(flag(op == opSubtract))))
			if isFixed(zone) {
				return start.then(shiftMonths(t, zone, by.months)).overInfinity().ignoring(args[1]), nil
			}
			if by.days != 0 {
				return start.then(shiftDays(t, zone, by.days)).overInfinity().ignoring(args[1]), nil
			}
		}
		return addInterval(op, t, zone).after(start, count.then(map1(n, column.TypeInterval, u.interval))).costly().overInfinity(), nil
	}
}

// shiftMonths moves a date, or a time in a zone of one offset, by the days that the months span from there.
func shiftMonths(t *column.Type, zone *time.Location, months int64) *Call {
	if t.Kind == column.Date {
		return relabel(t, column.TypeDate).then(byDay(t, func(day int64) int64 { return calendar.AddMonths(day, months) }).monotonic(true))
	}
	n := column.TypeInt64
	days := daysOf(t, zone).then(byDay(n, func(day int64) int64 { return calendar.AddMonths(day, months) - day }))
	return exactCall(opAdd, t, n, t).ofOneArgument(relabel(t, t), days.then(affine(n, n, unitDay.ticksOf(t), 0)))
}

// shiftDays moves an instant to the same reading of a zone's clocks on another day, as addInterval does.
func shiftDays(t *column.Type, zone *time.Location, days int64) *Call {
	return shiftClock(t, t, zone, func(clock *column.ZoneClock, lo, hi int64) (int64, bool) {
		_, end := clock.Span(lo)
		earlier, moved := clock.Candidates(lo + clock.Offset(lo) + days*column.SecondsPerDay)
		if t.Narrow || t.Zone != "" {
			moved = earlier
		}
		first, last := clock.Span(moved)
		return moved - lo, hi < end && first < moved-column.SecondsPerDay && moved+(hi-lo)+2*column.SecondsPerDay < last
	})
}

// byIntervals applies an operator for an interval, or for each of a tuple of them.
func byIntervals(symbol string) bindFunc {
	return composed(2, func(p *pipeline) slot {
		result, intervals := p.input(0), []slot{p.input(1)}
		if isTuple(p.values[1]) {
			intervals = p.fields(p.input(1))
		}
		if accepts(p.values[:1], column.TypeString) {
			result = p.cast(result, millisecondTime)
		}
		for _, interval := range intervals {
			if !accepts(p.values[interval:][:1], column.TypeInterval) {
				p.err = errMisfit
			}
			result = p.apply(symbol, result, interval)
		}
		return result
	})
}

func bindDateAdd(symbol, family string) bindFunc {
	return func(env *Env, args []Arg) (*Call, error) {
		if len(args) != 3 || !accepts(args[:1], column.TypeString) {
			return byIntervals(symbol)(env, args)
		}
		call, err := resolveForUnit(env, family, args[0], []Arg{args[2], args[1]})
		if call == nil {
			return nil, err
		}
		return call.swapped().skipping(args[0]), nil
	}
}
