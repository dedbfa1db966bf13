package fn

import (
	"slices"
	"time"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/sqlerr"
	"github.com/pgch/pgch/vexec/fn/timetext"
)

// This file holds ClickHouse's functions that make a date or time of its fields.

func init() {
	n := column.TypeInt64
	for suffix, t := range map[string]*column.Type{"": column.TypeDate16, "32": column.TypeDate} {
		registerFamily(datesCategory,
			Function{Name: "makeDate" + suffix, Signature: "makeDate" + suffix + "(year, month, day), or (year, day of the year)",
				Description: "The " + t.String() + " with those fields. A day up to 31 runs on into the next month.",
				Example:     "makeDate" + suffix + "(2024, 60)", Answer: "2024-02-29",
				Bind: fixed(buildTimes(t, nil, fieldsInOrder, n, n, n), buildTimes(t, nil, fieldsOfOrdinal, n, n))},
			Function{Name: "YYYYMMDDToDate" + suffix, Signature: "YYYYMMDDToDate" + suffix + "(integer)", Description: "The " + t.String() + " that the digits spell.",
				Example: "YYYYMMDDToDate" + suffix + "(20240229)", Answer: "2024-02-29", Bind: fixed(buildTimes(t, nil, fieldsOfDateDigits, n))},
		)
	}
	registerFamily(datesCategory,
		Function{Name: "makeDateTime", Signature: "makeDateTime(year, month, day, hour, minute, second [, zone])", Description: "The DateTime with those fields.",
			Example: "makeDateTime(2024, 2, 29, 9, 0, 0, 'Asia/Tokyo')", Answer: "2024-02-29 00:00:00+00", Bind: bindMakeDateTime(column.TypeDateTime, 6)},
		Function{Name: "makeDateTime64", Signature: "makeDateTime64(year, month, day, hour, minute, second [, ticks [, scale [, zone]]])",
			Description: "The DateTime64 with those fields, whose scale is 3 unless given.",
			Example:     "makeDateTime64(2024, 2, 29, 9, 0, 0, 25)", Answer: "2024-02-29 09:00:00.025+00", Bind: bindMakeDateTime(millisecondTime, 7)},
		Function{Name: "YYYYMMDDhhmmssToDateTime", Signature: "YYYYMMDDhhmmssToDateTime(number [, zone])", Description: "The DateTime that the digits spell.",
			Example: "YYYYMMDDhhmmssToDateTime(20240229134720)", Answer: "2024-02-29 13:47:20+00", Bind: bindTimeOfDigits(column.TypeDateTime)},
		Function{Name: "YYYYMMDDhhmmssToDateTime64", Signature: "YYYYMMDDhhmmssToDateTime64(number [, scale [, zone]])", Description: "The DateTime64 that the digits spell.",
			Example: "YYYYMMDDhhmmssToDateTime64(20240229134720.5)", Answer: "2024-02-29 13:47:20.5+00", Bind: bindTimeOfDigits(millisecondTime)},
		Function{Name: "timestamp", Signature: "timestamp(time [, time of day])", Description: "Converts to DateTime64(6), and adds the time of day.",
			Example: "timestamp('2024-02-29', '12:00:01.5')", Answer: "2024-02-29 12:00:01.5+00", Bind: inClickHouse(bindTimestampOf)},
	)
	answers := []string{"1999-03-01 13:47:20+00", "2024-05-29 13:47:20+00", "2024-02-05 13:47:20+00", "2024-02-29 05:47:20+00", "2024-02-29 13:05:20+00", "2024-02-29 13:47:05+00"}
	for i, u := range []timeUnit{unitYear, unitMonth, unitDay, unitHour, unitMinute, unitSecond} {
		name, value := "change"+u.title(), "5"
		if u == unitYear {
			value = "1999"
		}
		registerFamily(datesCategory, Function{Name: name, Signature: name + "(time, " + u.name + ")", Description: "The date or time with its " + u.name + " replaced.",
			Example: name + "(" + exampleTime + ", " + value + ")", Answer: answers[i], Bind: inClickHouse(u.bindChange(i))})
	}
}

// timeFields holds a year, month, day, hour, minute, second and ticks.
type timeFields [7]int64

// fieldSetter gives the fields for one row of args, which are Flat.
type fieldSetter func(f *timeFields, args []*column.Vector, row int)

func fieldsInOrder(f *timeFields, args []*column.Vector, row int) {
	for i, arg := range args {
		f[i] = arg.Ints[row]
	}
}

func (f *timeFields) setDate(days int64) {
	year, month, day := column.CivilFromDays(days)
	f[0], f[1], f[2] = int64(year), int64(month), int64(day)
}

func fieldsOfOrdinal(f *timeFields, args []*column.Vector, row int) {
	year, day := args[0].Ints[row], args[1].Ints[row]
	if *f = (timeFields{year, 0, day}); uint64(year) <= timetext.LastYear && day >= 1 && day <= 366 {
		f.setDate(column.DaysFromCivil(int(year), 1, int(day)))
	}
}

func fieldsOfDateDigits(f *timeFields, args []*column.Vector, row int) {
	x := args[0].Ints[row]
	f[0], f[1], f[2] = x/10000, x/100%100, x%100
}

func fieldsOfTimeDigits(f *timeFields, args []*column.Vector, row int) {
	x := args[0].Ints[row]
	*f = timeFields{x / 1e10, x / 1e8 % 100, x / 1e6 % 100, x / 1e4 % 100, x / 100 % 100, x % 100, args[1].Ints[row]}
}

// buildTimes makes values of a date or time type from the first len(args) arguments.
func buildTimes(t *column.Type, zone *time.Location, set fieldSetter, args ...*column.Type) *Call {
	perSecond, limits := column.Pow10[t.Scale], limitsOfTime(t)
	return newCall(t, func() Kernel {
		var in flatArgs
		var f timeFields
		clock := column.ZoneClock{Zone: zone}
		return func(dst *column.Vector, all []*column.Vector, rows int) error {
			fields, out := in.of(all[:len(args)]), dst.MakeInts(t, rows)
			for row := range out {
				set(&f, fields, row)
				if uint64(f[0]) > timetext.LastYear || uint64(f[1]-1) >= 12 || uint64(f[2]-1) >= 31 || uint64(f[3]) > 24 || uint64(f[4]) > 60 || uint64(f[5]) > 60 || uint64(f[6]) >= uint64(perSecond) {
					return sqlerr.New(sqlerr.DatetimeFieldOverflow, "date/time field value out of range: %d-%02d-%02d %02d:%02d:%02d", f[0], f[1], f[2], f[3], f[4], f[5])
				}
				whole := column.DaysFromCivil(int(f[0]), int(f[1]), int(f[2]))
				if t.Kind != column.Date {
					whole, _ = clock.Candidates(whole*column.SecondsPerDay + f[3]*secondsPerHour + f[4]*secondsPerMinute + f[5])
				}
				if !limits.holds(whole) {
					return outOfRange(t)
				}
				out[row] = whole*perSecond + f[6]
			}
			return nil
		}
	}, args...).costly()
}

// timeLimits bounds the whole days or seconds of a type.
type timeLimits struct{ first, last int64 }

func (l timeLimits) holds(x int64) bool { return x >= l.first && x <= l.last }

func limitsOfTime(t *column.Type) timeLimits {
	first, last, _ := typeSpan(t).int64s()
	perSecond := column.Pow10[t.Scale]
	return timeLimits{first / perSecond, (last - (perSecond - 1)) / perSecond}
}

func bindMakeDateTime(usual *column.Type, most int) bindFunc {
	return func(env *Env, args []Arg) (*Call, error) {
		count := min(len(args), most)
		fields := slices.Repeat([]*column.Type{column.TypeInt64}, count)
		if count < 6 || !accepts(args[:count], fields...) {
			return nil, nil
		}
		t, err := instantTypeLike(env, usual, args[count:])
		if t == nil {
			return nil, err
		}
		return buildTimes(t, env.zoneOf(t), fieldsInOrder, fields...).ignoring(args[count:]...), nil
	}
}

func bindTimeOfDigits(usual *column.Type) bindFunc {
	return func(env *Env, args []Arg) (*Call, error) {
		if len(args) == 0 || !args[0].Type.IsNumber() {
			return nil, nil
		}
		t, err := instantTypeLike(env, usual, args[1:])
		if t == nil {
			return nil, err
		}
		n, digits := column.TypeInt64, column.DecimalType(len("YYYYMMDDhhmmss")+t.Scale, t.Scale)
		exact, err := convert(env, args[0].Type, digits)
		if err != nil {
			return nil, err
		}
		perSecond := column.WidePow10(t.Scale)
		build := buildTimes(t, env.zoneOf(t), fieldsOfTimeDigits, n, n)
		return exact.then(build.ofOneArgument(dividedBy(digits, n, perSecond, towardZero), dividedBy(digits, n, perSecond, remainder))).costly().ignoring(args[1:]...), nil
	}
}

// bindChange replaces the field at a place in timeFields.
func (u timeUnit) bindChange(place int) bindFunc {
	return func(env *Env, args []Arg) (*Call, error) {
		if len(args) != 2 || timeType(args[0]) == nil || !accepts(args[1:], column.TypeInt64) {
			return nil, nil
		}
		n, from, t := column.TypeInt64, timeType(args[0]), u.shiftedType(args[0].Type)
		zone, perSecond := time.UTC, column.Pow10[t.Scale]
		if t.Kind == column.Instant {
			zone = env.zoneOf(t)
		}
		return buildTimes(t, zone, func(f *timeFields, args []*column.Vector, row int) {
			local, ticks := column.FloorDiv(args[0].Ints[row], perSecond)
			day, second := column.FloorDiv(local, column.SecondsPerDay)
			f.setDate(day)
			f[3], f[4], f[5], f[6] = second/secondsPerHour, second/60%60, second%60, ticks
			f[place] = args[1].Ints[row]
		}, n, n).after(clockTicks(from, zone, t.Scale), relabel(n, n)).costly().overInfinity(), nil
	}
}

func bindTimestampOf(env *Env, args []Arg) (*Call, error) {
	if len(args) == 0 || len(args) > 2 {
		return nil, nil
	}
	t := &column.Type{Kind: column.Instant, Scale: 6}
	start, err := convert(env, args[0].Type, t)
	if err != nil || len(args) == 1 {
		return start, err
	}
	timeOfDay, err := convert(env, args[1].Type, column.TypeTime)
	if err != nil {
		return nil, err
	}
	return exactCall(opAdd, t, column.TypeInt64, t).after(start, timeOfDay.then(relabel(column.TypeTime, column.TypeInt64))).overInfinity(), nil
}
