package fn

import (
	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/sqlerr"
	"github.com/pgch/pgch/vexec/fn/calendar"
)

// This file holds the functions that place a time in windows of a fixed length.

func init() {
	registerFamily(datesCategory, Function{Name: "timeSlots", Signature: "timeSlots(start, seconds [, size])",
		Description: "The starts of the slots, of half an hour or size seconds, that a period touches.",
		Example:     "timeSlots(toDateTime(50), 20, 60)", Answer: `{"1970-01-01 00:00:00+00","1970-01-01 00:01:00+00"}`, Bind: bindTimeSlots})
	for _, f := range []struct {
		name, arguments, example, what string
		intervals                      int
		start, end                     string
	}{
		{"tumble", "length", "toIntervalHour(1)", "window that holds the time, among windows that follow one another", 1, "2024-02-29 13:00:00+00", "2024-02-29 14:00:00+00"},
		{"hop", "step, length", "toIntervalHour(1), toIntervalHour(3)", "first window that holds the time, among windows that end at each step", 2, "2024-02-29 11:00:00+00", "2024-02-29 14:00:00+00"},
	} {
		register := func(suffix, description, answer string, pick func(p *pipeline, start, end slot) slot) {
			name := f.name + suffix
			registerFamily(timeWindowCategory, Function{Name: name, Signature: name + "(time, " + f.arguments + " [, zone])", Description: description + " of the " + f.what + ".",
				Example: name + "(" + exampleTime + ", " + f.example + ")", Answer: answer, Bind: inClickHouse(bindTimeWindow(f.intervals, pick))})
		}
		register("", "The start and end", `("`+f.start+`","`+f.end+`")`, func(p *pipeline, start, end slot) slot { return p.apply("tuple", start, end) })
		register("Start", "The start", f.start, func(_ *pipeline, start, _ slot) slot { return start })
		register("End", "The end", f.end, func(_ *pipeline, _, end slot) slot { return end })
	}
}

// bindTimeWindow binds f(time, step [, length] [, zone]).
func bindTimeWindow(intervals int, pick func(p *pipeline, start, end slot) slot) bindFunc {
	return func(env *Env, args []Arg) (*Call, error) {
		if len(args) <= intervals || args[intervals].Type.Kind != column.Interval {
			return nil, nil
		}
		p := newPipeline(env, args)
		inputs := p.allInputs()
		start := p.apply("toStartOfInterval", append(inputs[:2:2], inputs[intervals+1:]...)...)
		end := p.apply("+", start, inputs[1])
		if intervals > 1 {
			start = p.apply("-", end, inputs[intervals])
		}
		return p.call(pick(p, start, end))
	}
}

func bindTimeSlots(env *Env, args []Arg) (*Call, error) {
	if len(args) < 2 || len(args) > 3 || !hasClock(args[0].Type) {
		return nil, nil
	}
	t := *args[0].Type.WithNullable(false)
	for _, arg := range args[1:] {
		if !arg.Type.IsNumber() {
			return nil, nil
		}
		if arg.Type.Kind == column.Decimal && !t.Narrow {
			t.Scale = min(max(t.Scale, arg.Type.Scale), maxTimeScale)
		}
	}
	seconds, limits := column.DecimalType(column.MaxNarrowDigits, t.Scale), typeSpan(&t)
	return writeAs(column.ListOf(&t), func(dst []byte, args []*column.Vector, row int) ([]byte, error) {
		start, length, size := args[0].Ints[row], args[1].Ints[row], unitMinute.times(30).ticks(t.Scale)
		if len(args) > 2 {
			size = args[2].Ints[row]
		}
		if size <= 0 || length < 0 {
			return nil, sqlerr.New(sqlerr.InvalidParameterValue, "a slot's size must be positive, and the period must not be negative")
		}
		_, into := column.FloorDiv(start, size)
		count := min((into+length)/size+1, column.MaxElements+1)
		first, _ := column.WideOf(start).Sub(column.WideOf(into))
		if last, _ := first.Add(column.WideOf((count - 1) * size)); !limits.holds(first) || !limits.holds(last) {
			return nil, outOfRange(&t)
		}
		if err := checkCount(int(count)); err != nil {
			return nil, err
		}
		return appendSeries(dst, start-into, size, int(count)), nil
	}, []*column.Type{&t, seconds, seconds}[:len(args)]...), nil
}

// bindFromOrigin binds toStartOfInterval(time, interval, origin [, zone]), whose interval is u.
func (u timeUnit) bindFromOrigin(env *Env, args []Arg) (*Call, error) {
	t := timeType(args[0])
	if t == nil || t.Kind == column.Date && u.onClock() {
		return nil, nil
	}
	z, err := zoningOf(env, t, args[3:])
	if z.zone == nil {
		return nil, err
	}
	if !args[2].known() {
		return nil, notConstant("origin")
	}
	to := *u.shiftedType(t)
	if to.Kind == column.Instant {
		to.Zone = z.name
	} else {
		z.zone = nil
	}
	constant, err := castConstant(env.clickHouse(), args[2].Const, &to)
	if err != nil {
		return nil, err
	}
	origin, n := constant.Int(0), column.TypeInt64
	if to.IsInfinite(origin) {
		return nil, errInfiniteTime
	}
	floor := u.floorToMonthsFrom(origin, &to, z)
	if u.months == 0 {
		stride, err := strideOf(args[1].Const.Wide(0))
		if err != nil || to.Scale > 6 && stride > 1<<53 {
			return nil, outOfRange(column.TypeInterval)
		}
		stride = u.ticksOf(&to)
		_, phase := column.FloorDiv(origin, stride)
		floor = affine(n, n, 1, -phase).then(floorDivide(n, n, stride)).then(affine(n, &to, stride, phase))
	}
	return rescale(t, n, to.Scale-t.Scale, downward).then(floor).overInfinity().ignoring(args[1:]...), nil
}

// floorToMonthsFrom takes ticks back to the last time that is a whole number of the unit's months from the origin.
func (u timeUnit) floorToMonthsFrom(origin int64, t *column.Type, z zoning) *Call {
	perSecond, perDay := column.Pow10[t.Scale], unitDay.ticksOf(t)/column.Pow10[t.Scale]
	second, fraction := column.FloorDiv(origin, perSecond)
	clock := column.ZoneClock{Zone: z.zone}
	firstDay, timeOfDay := column.FloorDiv(second+clock.Offset(second), perDay)
	return tabulate(column.TypeInt64, t, z.zone, func(clock *column.ZoneClock, x int64) int64 {
		second, _ := column.FloorDiv(x, perSecond)
		day, _ := column.FloorDiv(second+clock.Offset(second), perDay)
		for steps, _ := column.FloorDiv(unitMonth.number(day)-unitMonth.number(firstDay), u.months); ; steps-- {
			if start := firstShowing(clock, calendar.AddMonths(firstDay, steps*u.months)*perDay+timeOfDay)*perSecond + fraction; start <= x {
				return start
			}
		}
	}).costly()
}
