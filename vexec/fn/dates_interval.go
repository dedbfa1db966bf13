package fn

import (
	"slices"
	"time"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/sqlerr"
)

// This file holds the functions of intervals and of periods between two times.

func init() {
	interval := column.TypeInterval
	registerFamily(datesCategory,
		Function{Name: "justify_hours", Signature: "justify_hours(interval)", Description: "Carries each 24 hours into a day.",
			Example: "justify_hours('27 hours')", Answer: "1 day 03:00:00", Bind: fixed(map1(interval, interval, justifyHours))},
		Function{Name: "justify_days", Signature: "justify_days(interval)", Description: "Carries each 30 days into a month.",
			Example: "justify_days('35 days')", Answer: "1 mon 5 days", Bind: fixed(map1(interval, interval, justifyDays))},
		Function{Name: "justify_interval", Signature: "justify_interval(interval)", Description: "Carries hours and days, and gives all parts one sign.",
			Example: "justify_interval('1 mon -1 hour')", Answer: "29 days 23:00:00", Bind: fixed(map1(interval, interval, justifyAll))},
		Function{Name: "age", Signature: "age([end,] start), or age(unit, start, end [, zone])",
			Description: "The years, months, days and time on the calendar from start to end, or else to today's midnight. With a unit, how many whole ones have passed.",
			Example:     "age('2024-03-31', '2023-01-01')", Answer: "1 year 2 mons 30 days", Bind: bindAge},
		Function{Name: "date_bin", Signature: "date_bin(stride, time, origin), or like toStartOfInterval",
			Description: "Rounds down to a whole number of strides from the origin.",
			Example:     "date_bin('15 minutes', " + exampleTime + ", '2000-01-01')", Answer: "2024-02-29 13:45:00+00", Bind: bindDateBin},
		Function{Name: "overlaps", Signature: "(start, end or length) OVERLAPS (start, end or length)",
			Description: "Whether two periods share a moment. A period lacks its end, unless that is its start.",
			Example:     "('2024-01-01', '2024-01-03') OVERLAPS ('2024-01-02', '2024-01-05')", Answer: "t", Bind: bindOverlaps})
}

// carry moves whole units from low into high, and leaves the two with one sign.
func carry(high, low, unit int64) (int64, int64) {
	switch high, low = high+low/unit, low%unit; {
	case high > 0 && low < 0:
		return high - 1, low + unit
	case high < 0 && low > 0:
		return high + 1, low - unit
	}
	return high, low
}

func justifyHours(x column.Wide) (column.Wide, error) {
	months, days, micros := column.SplitInterval(x)
	allDays, micros := carry(int64(days), micros, column.MicrosPerDay)
	return checkedInterval(int64(months), allDays, column.WideOf(micros))
}

func justifyDays(x column.Wide) (column.Wide, error) {
	months, days, micros := column.SplitInterval(x)
	allMonths, rest := carry(int64(months), int64(days), daysPerMonth)
	return checkedInterval(allMonths, rest, column.WideOf(micros))
}

func justifyAll(x column.Wide) (column.Wide, error) {
	months, days, micros := column.SplitInterval(x)
	allDays, micros := carry(int64(months)*daysPerMonth+int64(days), micros, column.MicrosPerDay)
	return checkedInterval(allDays/daysPerMonth, allDays%daysPerMonth, column.WideOf(micros))
}

// truncateInterval clears the parts below a unit, toward zero.
func (u timeUnit) truncateInterval(x column.Wide) (column.Wide, error) {
	months, days, micros := column.SplitInterval(x)
	switch {
	case u.months != 0:
		return column.MakeInterval(months-months%int32(u.months), 0, 0), nil
	case u.days == 1:
		return column.MakeInterval(months, days, 0), nil
	case u.days != 0:
		return x, sqlerr.Unsupported("unit %q of type interval", u.name)
	}
	return column.MakeInterval(months, days, micros-micros%u.micros), nil
}

// commonTimestamp returns the type that PostgreSQL picks for some dates and times, or nil if one is neither.
func commonTimestamp(args ...Arg) *column.Type {
	switch {
	case slices.ContainsFunc(args, func(a Arg) bool { return timeType(a) == nil }):
		return nil
	case hasKind(args, column.Timestamp) && !hasKind(args, column.Instant):
		return column.TypeTimestamp
	}
	return column.TypeTimestampTZ
}

func bindAge(env *Env, args []Arg) (*Call, error) {
	if len(args) > 2 {
		return bindUnitsBetween(timeUnit.passed)(env, args)
	}
	t := commonTimestamp(args...)
	if t == nil || len(args) == 0 {
		return nil, nil
	}
	local, ofReadings := localTicks(t, env.session()), column.TypeTimestamp
	if len(args) == 2 {
		return map2(ofReadings, ofReadings, column.TypeInterval, age).after(local, local).costly().overInfinity(), nil
	}
	today := env.localNow().Truncate(24 * time.Hour).UnixMicro()
	call := local.then(map1(ofReadings, column.TypeInterval, func(start int64) (column.Wide, error) { return age(today, start) }).costly())
	call.Stability = Stable
	return call.overInfinity(), nil
}

// age subtracts field by field. A month that it borrows is as long as the earlier time's.
func age(end, start int64) (column.Wide, error) {
	sign := int64(1)
	if end < start {
		end, start, sign = start, end, -1
	}
	endDays, endMicros := column.FloorDiv(end, column.MicrosPerDay)
	startDays, startMicros := column.FloorDiv(start, column.MicrosPerDay)
	endYear, endMonth, endDay := column.CivilFromDays(endDays)
	year, month, day := column.CivilFromDays(startDays)
	lostDay, micros := column.FloorDiv(endMicros-startMicros, column.MicrosPerDay)
	months, days := int64(12*(endYear-year)+endMonth-month), int64(endDay-day)+lostDay
	if days < 0 {
		months, days = months-1, days+int64(column.DaysInMonth(year, month))
	}
	return checkedInterval(sign*months, sign*days, column.WideOf(sign*micros))
}

func bindDateBin(env *Env, args []Arg) (*Call, error) {
	if len(args) > 1 && args[1].Type.Kind == column.Interval {
		return bindToStartOfInterval(env, args)
	}
	if len(args) != 3 || !accepts(args[:1], column.TypeInterval) || commonTimestamp(args[1:]...) == nil {
		return nil, nil
	}
	t := commonTimestamp(args[1:]...)
	if args[0].known() && args[2].known() {
		length, lengthErr := castConstant(env, args[0].Const, column.TypeInterval)
		origin, originErr := castConstant(env, args[2].Const, t)
		if lengthErr == nil && originErr == nil && !t.IsInfinite(origin.Int(0)) {
			if stride, err := strideOf(length.Wide(0)); err == nil {
				n := column.TypeInt64
				_, phase := column.FloorDiv(origin.Int(0), stride)
				call := affine(t, n, 1, -phase).then(floorDivide(n, n, stride)).then(affine(n, t, stride, phase)).overInfinity()
				call = call.skipping(Arg{Type: column.TypeInterval})
				call.Args = append(call.Args, t)
				return call, nil
			}
		}
	}
	return map3(column.TypeInterval, t, t, t, func(length column.Wide, x, origin int64) (int64, error) {
		switch stride, err := strideOf(length); {
		case t.IsInfinite(x):
			return x, nil
		case t.IsInfinite(origin):
			return 0, sqlerr.New(sqlerr.DatetimeFieldOverflow, "origin out of range")
		case err != nil:
			return 0, err
		default:
			_, into := column.FloorDiv(x, stride)
			_, phase := column.FloorDiv(origin, stride)
			_, past := column.FloorDiv(into-phase, stride)
			start, _ := column.WideOf(x).Sub(column.WideOf(past))
			return checkedTimestamp(start)
		}
	}).costly(), nil
}

func strideOf(interval column.Wide) (int64, error) {
	months, days, micros := column.SplitInterval(interval)
	switch stride, fits := totalMicros(int64(days), micros).Int64(); {
	case months != 0:
		return 0, sqlerr.New(sqlerr.FeatureNotSupported, "timestamps cannot be binned into intervals containing months or years")
	case !fits:
		return 0, outOfRange(column.TypeInterval)
	case stride <= 0:
		return 0, sqlerr.New(sqlerr.DatetimeFieldOverflow, "stride must be greater than zero")
	default:
		return stride, nil
	}
}

func bindOverlaps(env *Env, args []Arg) (*Call, error) {
	if len(args) != 4 || args[0].Type.Kind == column.Interval || args[2].Type.Kind == column.Interval {
		return nil, nil
	}
	times := slices.DeleteFunc(slices.Clone(args), func(a Arg) bool { return a.Type.Kind == column.Interval })
	t := commonTimestamp(times...)
	if t == nil {
		if t = column.TypeTime; !accepts(times, slices.Repeat([]*column.Type{t}, len(times))...) {
			return nil, nil
		}
	}
	types := []*column.Type{t, t, t, t}
	for i, arg := range args {
		if arg.Type.Kind == column.Interval {
			types[i] = column.TypeInterval
		}
	}
	add, err := Resolve(env, "+", []Arg{{Type: t}, {Type: column.TypeInterval}})
	if err != nil {
		return nil, err
	}
	call := newCall(column.TypeBool, func() Kernel {
		var sums [2]column.Vector
		adders := [2]Kernel{add.NewKernel(), add.NewKernel()}
		return func(dst *column.Vector, args []*column.Vector, rows int) error {
			ends := [2]*column.Vector{args[1], args[3]}
			for i, end := range ends {
				if end.Type.Kind == column.Interval {
					if err := adders[i](&sums[i], args[2*i:2*i+2], rows); err != nil {
						return err
					}
					sums[i].AddNulls(args[2*i].Nulls)
					sums[i].AddNulls(end.Nulls)
					ends[i] = &sums[i]
				}
			}
			flags := dst.MakeBools(rows)
			nulls := dst.MakeNulls()
			for row := range flags {
				overlap, known := periodAt(args[0], ends[0], row).overlaps(periodAt(args[2], ends[1], row))
				flags[row], nulls[row] = flag(overlap), !known
			}
			return nil
		}
	}, types...).orNull()
	return call.handlingNulls(), nil
}

// period has a start if either of its bounds is known, and an end if both are.
type period struct {
	start, end       int64
	hasStart, hasEnd bool
}

func periodAt(from, to *column.Vector, row int) period {
	a, b := from.Int(row), to.Int(row)
	switch {
	case from.IsNull(row):
		return period{start: b, hasStart: !to.IsNull(row)}
	case to.IsNull(row):
		return period{start: a, hasStart: true}
	}
	return period{min(a, b), max(a, b), true, true}
}

func (p period) overlaps(q period) (overlap, known bool) {
	if q.start < p.start {
		p, q = q, p
	}
	if p.hasEnd && q.hasStart && p.start < q.start && q.start < p.end {
		return true, true
	}
	return p.start == q.start, p.hasEnd && q.hasEnd
}
