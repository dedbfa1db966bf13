package fn

import (
	"strings"
	"time"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/vexec/fn/calendar"
)

const exampleTime = "toDateTime('2024-02-29 13:47:20')"

func init() {
	aliases := map[string][]string{"toStartOfFiveMinutes": {"toStartOfFiveMinute"}}
	for _, f := range []struct {
		name, what string
		unit       timeUnit
		answer     string
	}{
		{"toStartOfMinute", "minute", unitMinute, "2024-02-29 13:47:00+00"},
		{"toStartOfFiveMinutes", "five minutes", unitMinute.times(5), "2024-02-29 13:45:00+00"},
		{"toStartOfTenMinutes", "ten minutes", unitMinute.times(10), "2024-02-29 13:40:00+00"},
		{"toStartOfFifteenMinutes", "quarter of an hour", unitMinute.times(15), "2024-02-29 13:45:00+00"},
		{"timeSlot", "half hour", unitMinute.times(30), "2024-02-29 13:30:00+00"},
		{"toStartOfHour", "hour", unitHour, "2024-02-29 13:00:00+00"},
		{"toStartOfDay", "day", unitDay, "2024-02-29 00:00:00+00"},
		{"toMonday", "week, on Monday", unitWeek, "2024-02-26"},
		{"toStartOfMonth", "month", unitMonth, "2024-02-01"},
		{"toStartOfQuarter", "quarter", unitQuarter, "2024-01-01"},
		{"toStartOfYear", "year", unitYear, "2024-01-01"},
	} {
		registerFamily(datesCategory, Function{Name: f.name, Aliases: aliases[f.name], Signature: f.name + "(time [, zone])",
			Description: "Rounds down to the start of the " + f.what + ".",
			Example:     f.name + "(" + exampleTime + ")", Answer: f.answer, Bind: onCalendar(f.unit.start)})
	}
	for i, unit := range []string{"Second", "Millisecond", "Microsecond", "Nanosecond"} {
		name := "toStartOf" + unit
		registerFamily(datesCategory, Function{Name: name, Signature: name + "(time [, zone])",
			Description: "Rounds down to the start of the " + strings.ToLower(unit) + ", keeping at least the time's scale.",
			Example:     name + "(toDateTime64(1, 3))", Answer: "1970-01-01 00:00:01+00", Bind: onCalendar(keepingDigits(3 * i))})
	}
	registerFamily(datesCategory,
		Function{Name: "toLastDayOfMonth", Aliases: []string{"last_day"}, Signature: "toLastDayOfMonth(time [, zone])",
			Description: "The date on which the month ends.",
			Example:     "toLastDayOfMonth(toDate('2024-02-03'))", Answer: "2024-02-29", Bind: onCalendar(lastDayOfMonth)},
		Function{Name: "toStartOfInterval", Aliases: []string{"time_bucket"}, Signature: "toStartOfInterval(time, interval [, origin] [, zone])",
			Description: "Rounds down to a multiple of a constant interval. Without an origin, hours count from midnight.",
			Example:     "toStartOfInterval(" + exampleTime + ", toIntervalHour(6))", Answer: "2024-02-29 12:00:00+00", Bind: bindToStartOfInterval},
		Function{Name: "date_trunc", Signature: "date_trunc(unit, time [, zone]), or date_trunc(unit, interval)",
			Description: "Rounds down to the start of a unit, in the given zone or else the session's.",
			Example:     "date_trunc('hour', " + exampleTime + ")", Answer: "2024-02-29 13:00:00+00",
			Bind: rebinding(0, "day", rebinding(2, "UTC", bindDateTrunc(false)))},
		Function{Name: "dateTrunc", Signature: "dateTrunc(unit, time [, zone])",
			Description: "Like date_trunc, in the time's own zone. A unit of a week or more gives a date.",
			Example:     "dateTrunc('month', " + exampleTime + ")", Answer: "2024-02-01", Bind: bindDateTrunc(true)})
}

// floor rounds a time down to a unit shorter than a day.
func (u timeUnit) floor(from, to *column.Type, zone *time.Location) *Call {
	if u.micros%column.MicrosPerSecond == 0 {
		return floorOnClock(from, to, zone, u.micros/column.MicrosPerSecond)
	}
	micros := column.TypeInt64
	return rescale(from, micros, 6-from.Scale, downward).then(floorToMultiple(micros, micros, u.micros)).then(rescale(micros, to, to.Scale-6, downward))
}

// firstDate gives the date on which the unit of a day or more that holds a time starts.
func (u timeUnit) firstDate(from, to *column.Type, zone *time.Location) *Call {
	days := daysOf(from, zone)
	switch {
	case u.months != 0:
		return days.then(byDay(to, u.firstDay).monotonic(true))
	case u.days == 1:
		return days.then(rescale(column.TypeDate, to, 0, downward))
	}
	t := column.TypeInt64
	return days.then(affine(column.TypeDate, t, 1, -u.origin)).then(floorDivide(t, t, u.days)).then(affine(t, to, u.days, u.origin))
}

// startType is what ClickHouse gives for the start of a day or less. A timestamp has no zone, and stays one.
func startType(t *column.Type, z zoning) *column.Type {
	if t.Kind == column.Timestamp {
		return t
	}
	return z.dateTime()
}

// followsUTC reports whether the unit is a run of minutes, which ClickHouse counts from 1970 in every zone.
func (u timeUnit) followsUTC() bool { return u.name == unitMinute.name && u != unitMinute }

// start rounds down as ClickHouse does: to a Date from a week up, and otherwise to a DateTime.
func (u timeUnit) start(t *column.Type, z zoning) *Call {
	return u.startAs(t, column.TypeDate16, startType(t, z), z)
}

// wideStart is start, except that a Date32 or DateTime64 keeps its range.
func (u timeUnit) wideStart(t *column.Type, z zoning) *Call {
	if t.Narrow || t.Rounds || t.Kind == column.Timestamp {
		return u.start(t, z)
	}
	return u.startAs(t, column.TypeDate, &column.Type{Kind: column.Instant, Zone: z.name}, z)
}

func (u timeUnit) startAs(t, date, dateTime *column.Type, z zoning) *Call {
	switch {
	case u.name == unitDay.name:
		return u.firstDate(t, column.TypeDate, z.zone).then(startOfDay(dateTime, z.zone))
	case u.micros == 0:
		return u.firstDate(t, date, z.zone)
	case t.Kind == column.Date:
		return nil
	case u.followsUTC():
		return u.floor(t, dateTime, time.UTC)
	case u.micros%column.MicrosPerSecond != 0:
		return u.floor(t, &column.Type{Kind: t.Kind, Scale: 6 - 3*int(flag(u.micros%1000 == 0)), Zone: z.name}, z.zone)
	}
	return u.floor(t, dateTime, z.zone)
}

// keepingDigits rounds down to so many digits of a second.
func keepingDigits(digits int) func(*column.Type, zoning) *Call {
	return func(t *column.Type, z zoning) *Call {
		if t.Kind == column.Date {
			return nil
		}
		to := *t
		if t.Kind == column.Instant {
			to.Zone = z.name
		}
		if t.Scale >= digits {
			return floorToMultiple(t, &to, column.Pow10[t.Scale-digits])
		}
		to.Narrow, to.Rounds, to.Scale = false, false, digits
		return rescale(t, &to, digits-t.Scale, downward)
	}
}

func lastDayOfMonth(t *column.Type, z zoning) *Call {
	last := func(day int64) int64 { return calendar.AddMonths(unitMonth.firstDay(day), 1) - 1 }
	return daysOf(t, z.zone).then(byDay(column.TypeDate16, last).monotonic(true))
}

// withMode binds f(time [, mode [, zone]]), where the mode is a constant up to greatest.
func withMode(env *Env, args []Arg, greatest int, build func(mode int) bindFunc) (*Call, error) {
	if len(args) < 2 {
		return build(0)(env, args)
	}
	mode, err := constantSize(args[1], "mode", 0, greatest)
	if err != nil {
		return nil, err
	}
	return bindWithoutSecond(env, args, build(mode))
}

// bindWithoutSecond hides from bind the second argument, a constant that the caller has read.
func bindWithoutSecond(env *Env, args []Arg, bind bindFunc) (*Call, error) {
	call, err := bind(env, append([]Arg{args[0]}, args[2:]...))
	if call == nil {
		return nil, err
	}
	call.Args = call.Args[:1:1]
	return call.ignoring(args[1:]...), nil
}

func bindToStartOfInterval(env *Env, args []Arg) (*Call, error) {
	if len(args) < 2 || args[1].Type.Kind != column.Interval {
		return nil, nil
	}
	u, count, err := unitOfInterval(args[1])
	if err != nil {
		return nil, err
	}
	whole := u.times(count)
	if len(args) > 2 && isTemporal(args[2].Type) {
		return whole.bindFromOrigin(env, args)
	}
	return bindWithoutSecond(env, args, onCalendar(func(t *column.Type, z zoning) *Call {
		switch {
		case u.micros == 0 || count == 1 || t.Kind == column.Date:
		case u != unitHour:
			z.zone = time.UTC // Minutes and seconds count from 1970.
		case z.zone != time.UTC || 24%count != 0:
			return floorSinceMidnight(t, startType(t, z), z.zone, count*secondsPerHour)
		}
		return whole.start(t, z)
	}))
}

// floorSinceMidnight rounds the time of day down to a multiple of step seconds.
func floorSinceMidnight(from, to *column.Type, zone *time.Location, step int64) *Call {
	if from.Kind != column.Instant {
		zone = nil
	}
	t := column.TypeInt64
	floor := tabulate(t, t, zone, func(clock *column.ZoneClock, unix int64) int64 {
		day, second := column.FloorDiv(unix+clock.Offset(unix), column.SecondsPerDay)
		return firstShowing(clock, day*column.SecondsPerDay+second-second%step)
	})
	return rescale(from, t, -from.Scale, downward).then(floor).then(rescale(t, to, to.Scale, downward))
}

func bindDateTrunc(clickHouseOnly bool) bindFunc {
	return func(env *Env, args []Arg) (*Call, error) {
		if len(args) < 2 || !accepts(args[:1], column.TypeString) {
			return nil, nil
		}
		u, err := unitOf(args[0])
		if err != nil {
			return nil, err
		}
		if len(args) == 2 && asInterval(args[1]).Type.Kind == column.Interval {
			return map1(column.TypeInterval, column.TypeInterval, u.truncateInterval).skipping(args[0]), nil
		}
		call, err := onCalendar(func(t *column.Type, z zoning) *Call {
			if !clickHouseOnly && len(args) == 2 {
				z.zone = env.session()
			}
			if clickHouseOnly || env.ClickHouse {
				return u.wideStart(t, z)
			}
			if len(args) == 3 {
				z.zone, _ = column.LoadAbbreviationOrZone(z.name) // onCalendar has checked the name
				if t.Kind != column.Instant {
					t = column.TypeTimestampTZ
				}
			}
			return u.truncate(t, z.zone)
		})(env, args[1:])
		if call == nil {
			return nil, err
		}
		return call.skipping(args[0]), nil
	}
}

// truncate rounds down as PostgreSQL does, to a time.
func (u timeUnit) truncate(from *column.Type, zone *time.Location) *Call {
	if from.Kind == column.Date {
		if u.micros != 0 {
			u = unitDay
		}
		return u.firstDate(from, column.TypeDate, zone).then(fromWallClock(column.TypeDate, column.TypeTimestampTZ, zone))
	}
	to := &column.Type{Kind: from.Kind, Scale: from.Scale, Zone: from.Zone, Rounds: from.Rounds}
	switch {
	case u.micros != 0:
		return u.floor(from, to, zone)
	case from.Kind == column.Timestamp || zone == time.UTC:
		return u.firstDate(from, column.TypeDate, zone).then(startOfDay(to, zone))
	}
	return u.firstDate(from, column.TypeDate, zone).then(fromWallClock(column.TypeDate, to, zone))
}
