package fn

import "github.com/pgch/pgch/column"

func init() {
	registerFamily(datesCategory,
		Function{Name: "dateDiff", Aliases: []string{"date_diff", "timestampDiff", "timestamp_diff"}, Signature: "dateDiff(unit, start, end [, zone])",
			Description: "How many starts of a unit lie after start and up to end. Weeks start on Monday.",
			Example:     "dateDiff('month', toDate('2024-01-31'), toDate('2024-02-01'))", Answer: "1", Bind: bindUnitsBetween(timeUnit.crossed)},
		Function{Name: "timeDiff", Signature: "timeDiff(start, end)", Description: "The seconds from start to end.",
			Example: "timeDiff(toDate('2024-01-31'), toDate('2024-02-01'))", Answer: "86400", Bind: func(env *Env, args []Arg) (*Call, error) {
				if len(args) != 2 {
					return nil, nil
				}
				return unitSecond.bindBetween(env, args, timeUnit.crossed)
			}},
	)
}

// zonedTime is the type of a date or time and the zone in which it is read.
type zonedTime struct {
	t *column.Type
	zoning
}

// unitCounter gives the call that counts a unit from one date or time to another.
type unitCounter func(u timeUnit, start, end zonedTime) *Call

// bindUnitsBetween binds f(unit, start, end [, zone]).
func bindUnitsBetween(count unitCounter) bindFunc {
	return rebinding(0, "day", rebinding(3, "UTC", func(env *Env, args []Arg) (*Call, error) {
		if len(args) < 3 || !accepts(args[:1], column.TypeString) {
			return nil, nil
		}
		u, err := unitOf(args[0])
		if name, _ := unitName(args[0]); name == unitNanosecond.name {
			u, err = unitNanosecond, nil
		}
		if err != nil {
			return nil, err
		}
		call, err := u.bindBetween(env, args[1:], count)
		if call == nil {
			return nil, err
		}
		return call.skipping(args[0]), nil
	}))
}

func (u timeUnit) bindBetween(env *Env, args []Arg, count unitCounter) (*Call, error) {
	var ends [2]zonedTime
	for i := range ends {
		t := timeType(args[i])
		if t == nil {
			return nil, nil
		}
		z, err := zoningOf(env, t, args[2:])
		if z.zone == nil {
			return nil, err
		}
		ends[i] = zonedTime{t, z}
	}
	return count(u, ends[0], ends[1]).overInfinity().ignoring(args[2:]...), nil
}

// secondMinusFirst subtracts the results of two calls, of one argument each.
func secondMinusFirst(first, second *Call) *Call {
	return exactCall(opSubtract, column.TypeInt64, column.TypeInt64, column.TypeInt64).swapped().after(first, second)
}

// crossed counts the starts of the unit.
func (u timeUnit) crossed(start, end zonedTime) *Call {
	return secondMinusFirst(u.numberOf(start), u.numberOf(end))
}

// numberOf numbers the unit that holds a date or time, counting up by one at each start of a unit.
func (u timeUnit) numberOf(at zonedTime) *Call {
	n := column.TypeInt64
	switch {
	case u.months != 0:
		return daysOf(at.t, at.zone).then(byDay(n, u.number))
	case u.days == 1:
		return daysOf(at.t, at.zone).then(relabel(column.TypeDate, n))
	case u.days != 0:
		return daysOf(at.t, at.zone).then(affine(column.TypeDate, n, 1, -u.origin)).then(floorDivide(n, n, u.days))
	case u.micros <= unitSecond.micros:
		return unixTicks(at.t, at.zone, u.digits())
	}
	seconds := unixTicks(at.t, at.zone, 0)
	if at.zone.String() != "UTC" {
		seconds = seconds.then(floorOnClock(&column.Type{Kind: column.Instant}, n, at.zone, u.ticks(0)))
	}
	return seconds.then(floorDivide(n, n, u.ticks(0)))
}

// passed counts whole units: those shorter than a day as time that has elapsed, and others on the calendar.
func (u timeUnit) passed(start, end zonedTime) *Call {
	n, scale, ticks := column.TypeInt64, max(start.t.Scale, end.t.Scale, u.digits()), clockTicks
	if u.onClock() {
		ticks = unixTicks
	}
	from, to := ticks(start.t, start.zone, scale), ticks(end.t, end.zone, scale)
	if u.months == 0 {
		return secondMinusFirst(from, to).then(dividedBy(n, n, column.WideOf(u.ticks(scale)), towardZero))
	}
	perDay := unitDay.ticks(scale)
	return map2(n, n, n, func(from, to int64) (int64, error) {
		if to < from {
			return -wholeMonths(to, from, perDay) / u.months, nil
		}
		return wholeMonths(from, to, perDay) / u.months, nil
	}).after(from, to).costly()
}

// wholeMonths counts the months between two readings of a clock, rounding down.
func wholeMonths(from, to, ticksPerDay int64) int64 {
	split := func(ticks int64) (months, into int64) {
		days, rest := column.FloorDiv(ticks, ticksPerDay)
		year, month, day := column.CivilFromDays(days)
		return int64(12*year + month), int64(day)*ticksPerDay + rest
	}
	first, intoFirst := split(from)
	last, intoLast := split(to)
	return last - first - int64(flag(intoLast < intoFirst))
}
