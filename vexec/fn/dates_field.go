package fn

import (
	"math"
	"time"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/sqlerr"
	"github.com/pgch/pgch/vexec/fn/calendar"
)

// dateField is a number read from a date or time.
type dateField struct {
	// ofDay is set for a field of the date, and rises if it never falls as days pass.
	ofDay func(day int64) int64
	rises bool
	// A field of the clock counts units of so many microseconds, and starts again at period.
	micros, period int64
	// scale is how many of the count's digits lie after the point.
	scale int
}

func civilField(rises bool, f func(year, month, day int) int) dateField {
	return dateField{rises: rises, ofDay: func(day int64) int64 { return int64(f(column.CivilFromDays(day))) }}
}

// weekdayField numbers the days of a week that starts on the given day of January 1970.
func weekdayField(start, firstNumber int64) dateField {
	return dateField{ofDay: func(day int64) int64 {
		_, into := column.FloorDiv(day-start, 7)
		return firstNumber + into
	}}
}

// eraNumber counts periods of so many years from year 1. As with years, there is no period 0.
func eraNumber(year, years int64) int64 {
	n, _ := column.FloorDiv(year-1, years)
	return n + int64(flag(year > 0))
}

func eraField(years int64) dateField {
	return dateField{rises: true, ofDay: func(day int64) int64 { return eraNumber(calendar.Year(day), years) }}
}

// dateFields is keyed by PostgreSQL's names.
var dateFields = map[string]dateField{
	"millennium":  eraField(1000),
	"century":     eraField(100),
	"decade":      {rises: true, ofDay: timeUnit{months: 120, origin: yearZero}.number},
	"year":        eraField(1),
	"isoyear":     {rises: true, ofDay: func(day int64) int64 { return eraNumber(calendar.ISOYear(day), 1) }},
	"quarter":     civilField(false, func(_, month, _ int) int { return (month + 2) / 3 }),
	"month":       civilField(false, func(_, month, _ int) int { return month }),
	"week":        {ofDay: calendar.ISOWeek},
	"day":         civilField(false, func(_, _, day int) int { return day }),
	"doy":         {ofDay: calendar.DayOfYear},
	"dow":         weekdayField(firstSunday, 0),
	"isodow":      {ofDay: calendar.ISOWeekday},
	"hour":        {micros: unitHour.micros, period: 24},
	"minute":      {micros: unitMinute.micros, period: 60},
	"second":      {micros: 1, period: unitMinute.micros, scale: 6},
	"millisecond": {micros: 1, period: unitMinute.micros, scale: 3},
	"microsecond": {micros: 1, period: unitMinute.micros},
}

func init() {
	for _, f := range []struct {
		name    string
		aliases []string
		what    string
		field   dateField
		result  *column.Type
		answer  string
	}{
		{"toYear", []string{"year"}, "year", dateFields["year"], column.TypeUInt16, "2024"},
		{"toISOYear", nil, "year of the ISO week", dateFields["isoyear"], column.TypeUInt16, "2024"},
		{"toQuarter", []string{"quarter"}, "quarter, from 1", dateFields["quarter"], column.TypeUInt8, "1"},
		{"toMonth", []string{"month"}, "month, from 1", dateFields["month"], column.TypeUInt8, "2"},
		{"toISOWeek", nil, "ISO week, from 1", dateFields["week"], column.TypeUInt8, "9"},
		{"toDayOfYear", []string{"dayOfYear"}, "day of the year, from 1", dateFields["doy"], column.TypeUInt16, "60"},
		{"toDayOfMonth", []string{"day", "dayOfMonth"}, "day of the month, from 1", dateFields["day"], column.TypeUInt8, "29"},
		{"toHour", []string{"hour"}, "hour", dateFields["hour"], column.TypeUInt8, "13"},
		{"toMinute", []string{"minute"}, "minute", dateFields["minute"], column.TypeUInt8, "47"},
		{"toSecond", []string{"second"}, "whole second", dateField{micros: unitSecond.micros, period: 60}, column.TypeUInt8, "20"},
		{"toMillisecond", []string{"millisecond"}, "millisecond of the second", dateField{micros: 1000, period: 1000}, column.TypeUInt16, "0"},
		{"toMicrosecond", []string{"microsecond"}, "microsecond of the second", dateField{micros: 1, period: unitSecond.micros}, column.TypeUInt32, "0"},
		{"toDaysInMonth", nil, "number of days in the month",
			civilField(false, func(year, month, _ int) int { return column.DaysInMonth(year, month) }), column.TypeUInt8, "29"},
		{"toYYYYMM", nil, "year and month as one number",
			civilField(true, func(year, month, _ int) int { return year*100 + month }), column.TypeUInt32, "202402"},
		{"toYYYYMMDD", nil, "date as one number",
			civilField(true, func(year, month, day int) int { return year*10000 + month*100 + day }), column.TypeUInt32, "20240229"},
	} {
		registerFamily(datesCategory, Function{Name: f.name, Aliases: f.aliases, Signature: f.name + "(time [, zone])", Description: "The " + f.what + ".",
			Example: f.name + "(" + exampleTime + ")", Answer: f.answer, Bind: rebinding(1, "UTC", f.field.bind(f.result))})
	}
	registerFamily(datesCategory,
		Function{Name: "toNanosecond", Aliases: []string{"nanosecond"}, Signature: "toNanosecond(time [, zone])", Description: "The nanosecond of the second.",
			Example: "toNanosecond(toDateTime64(1.5, 3))", Answer: "500000000", Bind: onCalendar(nanosecondOf)},
		Function{Name: "toYYYYMMDDhhmmss", Signature: "toYYYYMMDDhhmmss(time [, zone])", Description: "The date and time as one number.",
			Example: "toYYYYMMDDhhmmss(" + exampleTime + ")", Answer: "20240229134720", Bind: rebinding(1, "UTC", onCalendar(timeAsDigits))},
		Function{Name: "toDayOfWeek", Aliases: []string{"dayOfWeek"}, Signature: "toDayOfWeek(time [, mode [, zone]])",
			Description: "The day of the week. Modes 0 to 3 count from Monday as 1, Monday as 0, Sunday as 0 and Sunday as 1.",
			Example:     "toDayOfWeek(" + exampleTime + ")", Answer: "4", Bind: bindToDayOfWeek},
		Function{Name: "extract", Signature: "extract(field FROM time), or extract(string, pattern)",
			Description: "A field of a date, time or interval as a numeric, in the session's zone. Of a string, the first group or else the whole of a match, or ''.",
			Example:     "extract('dow', " + exampleTime + ")", Answer: "4", Bind: bindExtract},
		Function{Name: "date_part", Signature: "date_part(field, time)",
			Description: "Like extract, as a double precision.",
			Example:     "date_part('second', " + exampleTime + ")", Answer: "20", Bind: rebinding(0, "day", bindDatePart)})
}

func (f dateField) bind(result *column.Type) bindFunc {
	return onCalendar(func(t *column.Type, z zoning) *Call { return f.call(t, result, z.zone) })
}

// call returns nil for a field of the clock and a date.
func (f dateField) call(from, to *column.Type, zone *time.Location) *Call {
	switch {
	case f.ofDay != nil:
		return daysOf(from, zone).then(byDay(to, f.ofDay).monotonic(f.rises))
	case from.Kind == column.Date:
		return nil
	}
	local, t := localTicks(from, zone), column.TypeInt64
	units := rescale(local.Result, t, 6-3*int(flag(f.micros == 1000))-from.Scale, downward)
	if seconds := f.micros / column.MicrosPerSecond; seconds > 0 {
		units = floorDivide(local.Result, t, seconds*column.Pow10[from.Scale])
	}
	return local.then(units).then(floorModulo(t, to, f.period))
}

func nanosecondOf(t *column.Type, _ zoning) *Call {
	if t.Kind == column.Date {
		return nil
	}
	return floorModulo(t, column.TypeInt64, column.Pow10[t.Scale]).then(rescale(column.TypeInt64, column.TypeUInt32, maxTimeScale-t.Scale, downward))
}

func timeAsDigits(t *column.Type, z zoning) *Call {
	return clockTicks(t, z.zone, 0).then(mapSlice(column.TypeInt64, column.TypeUInt64, func(dst, src []int64) error {
		for i, local := range src {
			days, second := column.FloorDiv(local, column.SecondsPerDay)
			year, month, day := column.CivilFromDays(days)
			if year < 0 {
				return outOfRange(column.TypeUInt64)
			}
			dst[i] = int64(year*10000+month*100+day)*1e6 + second/secondsPerHour*10000 + second/60%60*100 + second%60
		}
		return nil
	}))
}

func bindToDayOfWeek(env *Env, args []Arg) (*Call, error) {
	return withMode(env, args, 3, func(mode int) bindFunc {
		return weekdayField(firstMonday-int64(mode/2), int64(flag(mode%3 == 0))).bind(column.TypeUInt8)
	})
}

// fieldType stands in for PostgreSQL's numeric. Each field has a fixed scale,
// so a Decimal prints alike and stays in machine integers.
func fieldType(scale int) *column.Type { return column.DecimalType(column.MaxNarrowDigits, scale) }

func bindExtract(env *Env, args []Arg) (*Call, error) {
	if accepts(args, column.TypeString, column.TypeString) {
		return bindFirstMatch(args, false)
	}
	if len(args) != 2 || !accepts(args[:1], column.TypeString) || !isTimeOrInterval(asInterval(args[1]).Type) {
		return nil, nil
	}
	name, err := unitName(args[0])
	if err != nil {
		return nil, err
	}
	t := args[1].Type.WithNullable(false)
	if call := fieldOf(name, t, env.session()); call != nil {
		if args[1].known() && t.Infinity() != 0 && t.IsInfinite(args[1].Const.Int(0)) {
			return constantCall(infiniteField(name, args[1].Const.Int(0))).ignoring(args...), nil
		}
		if env.ClickHouse && call.Result.Kind == column.Decimal && call.Result.Scale == 0 {
			// Dividing a Decimal keeps its scale in this dialect, which would drop the fraction.
			call = call.then(caster{env: env}.betweenNumbers(call.Result, column.TypeInt64))
		}
		return call.overInfinityOr(sqlerr.Unsupported("a field of an infinite date or timestamp that is not a constant")).skipping(args[0]), nil
	}
	switch _, known := dateFields[name]; {
	case known, name == "julian", name == "timezone", name == "timezone_hour", name == "timezone_minute":
		return nil, sqlerr.Unsupported("unit %q of type %s", name, t.PGName())
	}
	return nil, unknownUnit(args[0].Const.Str(0))
}

// infiniteField is infinite for a field that only rises, and NULL for one that goes round.
// Only a constant can have it, since the Decimal that a column's field is cannot be infinite.
func infiniteField(name string, infinity int64) *column.Vector {
	if !dateFields[name].rises && name != "epoch" && name != "julian" {
		return column.ConstNull(column.TypeNumeric)
	}
	return column.ConstString(column.TypeNumeric, column.EncodeNumeric(decimalOfFloat(math.Inf(int(infinity)), -1, 64)))
}

// fieldOf returns nil if the type has no such field.
func fieldOf(name string, t *column.Type, zone *time.Location) *Call {
	switch f, known := dateFields[name]; {
	case t.Kind == column.Interval:
		return intervalField(name, t)
	case t.Kind == column.Time:
		return clockField(name, t)
	case name == "julian":
		return julianDay(t, zone)
	case known:
		return f.call(t, fieldType(f.scale), zone)
	case name == "epoch" && t.Kind == column.Date:
		return affine(t, fieldType(0), column.SecondsPerDay, 0)
	case name == "epoch":
		return rescale(t, fieldType(6), 6-t.Scale, downward)
	case t.Kind != column.Instant:
		return nil
	}
	part := map[string]func(offset int64) int64{
		"timezone":        func(offset int64) int64 { return offset },
		"timezone_hour":   func(offset int64) int64 { return offset / secondsPerHour },
		"timezone_minute": func(offset int64) int64 { return offset / secondsPerMinute % 60 },
	}[name]
	if part == nil {
		return nil
	}
	return rescale(t, column.TypeInt64, -t.Scale, downward).then(tabulate(column.TypeInt64, fieldType(0), zone,
		func(clock *column.ZoneClock, unix int64) int64 { return part(clock.Offset(unix)) }))
}

// julianDay counts days, and their fraction, from midnight on 24 November 4714 BC.
func julianDay(t *column.Type, zone *time.Location) *Call {
	if t.Kind == column.Date {
		return affine(t, fieldType(0), 1, -column.MinDate)
	}
	local, day := localTicks(t, zone), fixedPoint{Units: column.WideOf(column.MicrosPerDay)}
	return local.then(rescale(local.Result, column.TypeInt64, 6-t.Scale, downward)).then(
		writeAs(column.TypeNumeric, func(text []byte, args []*column.Vector, row int) ([]byte, error) {
			days, micros := column.FloorDiv(args[0].Ints[row], column.MicrosPerDay)
			// Ten digits and at most 28 after the point cannot overflow.
			fraction, _ := opDivide.applyFixed(fixedPoint{Units: column.WideOf(micros)}, day)
			sum, _ := opAdd.applyFixed(fixedPoint{Units: column.WideOf(days - column.MinDate)}, fraction)
			return sum.appendNumeric(text), nil
		}, column.TypeInt64))
}

func intervalField(name string, t *column.Type) *Call {
	if name == "epoch" {
		return toExact(t, column.DecimalType(column.MaxDigits, 6), func(x column.Wide) (column.Wide, bool) {
			const microsPerQuarterDay = column.MicrosPerDay / 4 // A year counts as 365.25 days.
			months, days, micros := column.SplitInterval(x)
			rest := totalMicros(int64(months/12)*365+int64(months%12)*daysPerMonth+int64(days), micros)
			return rest.Add(column.WideOf(int64(months/12) * microsPerQuarterDay))
		})
	}
	ofMicros := func(_, _, micros int64) int64 { return micros % unitMinute.micros }
	part := map[string]func(months, days, micros int64) int64{
		"millennium": func(months, _, _ int64) int64 { return months / 12000 },
		"century":    func(months, _, _ int64) int64 { return months / 1200 },
		"decade":     func(months, _, _ int64) int64 { return months / 120 },
		"year":       func(months, _, _ int64) int64 { return months / 12 },
		"quarter":    func(months, _, _ int64) int64 { return months%12/3 + 1 },
		"month":      func(months, _, _ int64) int64 { return months % 12 },
		"day":        func(_, days, _ int64) int64 { return days },
		"hour":       func(_, _, micros int64) int64 { return micros / unitHour.micros },
		"minute":     func(_, _, micros int64) int64 { return micros / unitMinute.micros % 60 },
		"second":     ofMicros, "millisecond": ofMicros, "microsecond": ofMicros,
	}[name]
	if part == nil {
		return nil
	}
	return map1(t, fieldType(dateFields[name].scale), func(x column.Wide) (int64, error) {
		months, days, micros := column.SplitInterval(x)
		return part(int64(months), int64(days), micros), nil
	})
}

func bindDatePart(env *Env, args []Arg) (*Call, error) {
	if len(args) != 2 || !isTimeOrInterval(asInterval(args[1]).Type) {
		return nil, nil
	}
	if t := args[1].Type; t.Kind == column.Date && !(args[1].known() && t.IsInfinite(args[1].Const.Int(0))) {
		args = []Arg{args[0], {Type: &column.Type{Kind: column.Timestamp}}}
	}
	call, err := bindExtract(env, args)
	if call == nil {
		return nil, err
	}
	if call.Result.Nullable {
		return constantCall(column.ConstNull(column.TypeFloat64), call.Args...), nil
	}
	return call.then(caster{env: env}.betweenNumbers(call.Result, column.TypeFloat64)), nil
}
