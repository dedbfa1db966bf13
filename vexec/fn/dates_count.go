package fn

import (
	"strings"
	"time"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/vexec/fn/timetext"
)

// This file holds the functions that count units from a fixed point, and their inverses.

const (
	daysBefore1970        = 719528 // from 0000-01-01
	modifiedJulianDay1970 = 40587
)

func init() {
	short, long := column.TypeUInt16, column.TypeUInt32
	for _, f := range []struct {
		name, what string
		count      func(*column.Type, zoning) *Call
		answer     string
	}{
		{"toRelativeYearNum", "years from the year 0", countOf(unitYear, 0, short), "2024"},
		{"toRelativeQuarterNum", "quarters from the year 0", countOf(unitQuarter, 1900*4, long), "8096"},
		{"toRelativeMonthNum", "months from the year 0, whose January is 1", countOf(unitMonth, 1900*12+1, long), "24290"},
		{"toRelativeWeekNum", "weeks from 1970, each starting on Monday", countOf(unitWeek, 1, long), "2826"},
		{"toRelativeDayNum", "days from 1970", countOf(unitDay, 0, long), "19782"},
		{"toRelativeHourNum", "hours from 1970", relativeHour, "474781"},
		{"toRelativeMinuteNum", "minutes from 1970", countOf(unitMinute, 0, long), "28486907"},
		{"toRelativeSecondNum", "seconds from 1970", countOf(unitSecond, 0, long), "1709214440"},
		{"toYearNumSinceEpoch", "years from 1970", countOf(unitYear, -1970, short), "54"},
		{"toMonthNumSinceEpoch", "months from 1970", countOf(unitMonth, year1900, long), "649"},
	} {
		registerFamily(datesCategory, Function{Name: f.name, Signature: f.name + "(time [, zone])", Description: "Counts " + f.what + ".",
			Example: f.name + "(" + exampleTime + ")", Answer: f.answer, Bind: onCalendar(f.count)})
	}
	n := column.TypeInt64
	registerFamily(datesCategory,
		Function{Name: "toDaysSinceYearZero", Aliases: []string{"to_days"}, Signature: "toDaysSinceYearZero(time [, zone])", Description: "Counts days from 0000-01-01.",
			Example: "toDaysSinceYearZero(" + exampleTime + ")", Answer: "739310", Bind: onCalendar(countOf(unitDay, daysBefore1970, long))},
		Function{Name: "fromDaysSinceYearZero", Aliases: []string{"from_days"}, Signature: "fromDaysSinceYearZero(days)", Description: "The Date so many days after 0000-01-01.",
			Example: "fromDaysSinceYearZero(739310)", Answer: "2024-02-29", Bind: fixed(affine(n, column.TypeDate16, 1, -daysBefore1970))},
		Function{Name: "fromDaysSinceYearZero32", Signature: "fromDaysSinceYearZero32(days)", Description: "The Date32 so many days after 0000-01-01.",
			Example: "fromDaysSinceYearZero32(693961)", Answer: "1900-01-01", Bind: fixed(affine(n, column.TypeDate, 1, -daysBefore1970))},
	)
	for _, suffix := range []string{"", "OrNull"} {
		failure := misreadingOf(suffix)
		registerFamily(datesCategory,
			Function{Name: "toModifiedJulianDay" + suffix, Signature: "toModifiedJulianDay" + suffix + "(string)",
				Description: "Counts days from 1858-11-17 to a date written YYYY-MM-DD." + failure.description(),
				Example:     "toModifiedJulianDay" + suffix + "('2020-01-01')", Answer: "58849",
				Bind: fixed(readTimes(column.TypeInt32, nil, readModifiedJulianDay, failure))},
			Function{Name: "fromModifiedJulianDay" + suffix, Signature: "fromModifiedJulianDay" + suffix + "(days)",
				Description: "The date so many days after 1858-11-17, as text, in the years 0 to 9999." + failure.description(),
				Example:     "fromModifiedJulianDay" + suffix + "(58849)", Answer: "2020-01-01", Bind: fixed(printModifiedJulianDay(failure))},
		)
	}
	for i, unit := range []string{"Second", "Milli", "Micro", "Nano"} {
		units, scale := strings.TrimSuffix(strings.ToLower(unit), "second")+"seconds", 3*i
		to, from, one := "toUnixTimestamp64"+unit, "fromUnixTimestamp64"+unit, "1"+strings.Repeat("0", scale)
		registerFamily(conversionCategory,
			Function{Name: to, Signature: to + "(time)", Description: "The whole " + units + " since 1970, as Int64.",
				Example: to + "(toDateTime64(1, 3))", Answer: one, Bind: bindToUnixTicks(scale)},
			Function{Name: from, Signature: from + "(integer [, zone])", Description: "The DateTime64 so many " + units + " after 1970.",
				Example: from + "(" + one + ")", Answer: "1970-01-01 00:00:01+00", Bind: bindFromUnixTicks(scale)},
		)
	}
}

// countOf numbers units so that the one at the unit's origin is first.
func countOf(u timeUnit, first int64, result *column.Type) func(*column.Type, zoning) *Call {
	return func(t *column.Type, z zoning) *Call {
		count := u.numberOf(zonedTime{t, z})
		if !u.onClock() {
			count.Monotonic = daysOf(t, z.zone).Monotonic
		}
		return count.then(affine(column.TypeInt64, result, 1, first))
	}
}

// relativeHour starts a day early, as ClickHouse does, in a zone that is not a whole number of hours from UTC.
func relativeHour(t *column.Type, z zoning) *Call {
	n, clock, shift := column.TypeInt64, column.ZoneClock{Zone: z.zone}, int64(0)
	if clock.Offset(0)%secondsPerHour != 0 || clock.Offset(endOfRules.Unix())%secondsPerHour != 0 {
		shift = column.SecondsPerDay - clock.Offset(0)
	}
	return unixTicks(t, z.zone, 0).then(affine(n, n, 1, shift)).then(floorDivide(n, column.TypeUInt32, secondsPerHour))
}

func readModifiedJulianDay(s string, clock *column.ZoneClock) (int64, int64, bool) {
	days, _, ok := timetext.ReadDate(s, clock)
	return days + modifiedJulianDay1970, 0, ok && len(s) == len("YYYY-MM-DD") && s[4] == '-' && s[7] == '-'
}

func printModifiedJulianDay(failure misreading) *Call {
	first, end := column.DaysFromCivil(0, 1, 1), column.DaysFromCivil(10000, 1, 1)
	call := writeText(func(text []byte, args []*column.Vector, row int) ([]byte, error) {
		switch day := args[0].Ints[row] - modifiedJulianDay1970; {
		case day >= first && day < end:
			return time.Unix(day*column.SecondsPerDay, 0).UTC().AppendFormat(text, time.DateOnly), nil
		case failure == misreadNull:
			return text, errNullResult
		}
		return nil, outOfRange(column.TypeDate)
	}, column.TypeInt64)
	call.Result = call.Result.WithNullable(failure == misreadNull)
	return call
}

func bindToUnixTicks(scale int) bindFunc {
	return func(_ *Env, args []Arg) (*Call, error) {
		if len(args) != 1 || args[0].Type.Kind != column.Instant {
			return nil, nil
		}
		return rescale(args[0].Type, column.TypeInt64, scale-args[0].Type.Scale, towardZero).overInfinity(), nil
	}
}

func bindFromUnixTicks(scale int) bindFunc {
	return func(env *Env, args []Arg) (*Call, error) {
		if len(args) == 0 || !accepts(args[:1], column.TypeInt64) {
			return nil, nil
		}
		z, err := zoningOf(env, column.TypeDateTime, args[1:])
		if z.zone == nil {
			return nil, err
		}
		return rescale(column.TypeInt64, &column.Type{Kind: column.Instant, Scale: scale, Zone: z.name}, 0, downward).ignoring(args[1:]...), nil
	}
}
