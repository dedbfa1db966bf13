package fn

import (
	"time"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/vexec/fn/timetext"
)

func init() {
	registerFamily(datesCategory,
		Function{Name: "formatDateTime", Aliases: []string{"date_format"}, Signature: "formatDateTime(time, format [, zone])",
			Description: "Prints a date or time by a format with MySQL's codes, in which %i is the minute and %M the month's name.",
			Example:     "formatDateTime(" + exampleTime + ", '%d %b %Y, %H:%i')", Answer: "29 Feb 2024, 13:47", Bind: bindFormatTime(timetext.ParseMySQL)},
		Function{Name: "formatDateTimeInJodaSyntax", Signature: "formatDateTimeInJodaSyntax(time, format [, zone])",
			Description: "Prints a date or time by a format with Joda's codes.",
			Example:     "formatDateTimeInJodaSyntax(" + exampleTime + ", 'd MMM yyyy, HH:mm')", Answer: "29 Feb 2024, 13:47", Bind: bindFormatTime(timetext.ParseJoda)},
		Function{Name: "fromUnixTimestamp", Aliases: []string{"from_unixtime"}, Signature: "fromUnixTimestamp(seconds [, format [, zone]])",
			Description: "The DateTime so many seconds after 1970, printed as formatDateTime does if there is a format.",
			Example:     "fromUnixTimestamp(86400)", Answer: "1970-01-02 00:00:00+00", Bind: bindFromUnixTimestamp(timetext.ParseMySQL)},
		Function{Name: "fromUnixTimestampInJodaSyntax", Signature: "fromUnixTimestampInJodaSyntax(seconds [, format [, zone]])",
			Description: "Like fromUnixTimestamp, with Joda's codes.",
			Example:     "fromUnixTimestampInJodaSyntax(86400, 'yyyy/M/d')", Answer: "1970/1/2", Bind: bindFromUnixTimestamp(timetext.ParseJoda)},
		Function{Name: "dateName", Signature: "dateName(part, time [, zone])",
			Description: "The year, quarter, month, week, dayofyear, day, weekday, hour, minute or second, as text. Months and weekdays have English names.",
			Example:     "dateName('weekday', " + exampleTime + ")", Answer: "Thursday", Bind: rebinding(0, "day", rebinding(2, "UTC", bindDateName))},
		Function{Name: "monthName", Signature: "monthName(time [, zone])", Description: "The English name of the month.",
			Example: "monthName(" + exampleTime + ")", Answer: "February", Bind: onCalendar(printingBy(timetext.OfPart("month")))},
	)
}

type patternParser func(format string) (timetext.Pattern, error)

func bindFormatTime(parse patternParser) bindFunc {
	return rebinding(1, "", rebinding(2, "UTC", func(env *Env, args []Arg) (*Call, error) {
		if len(args) < 2 || !accepts(args[1:2], column.TypeString) {
			return nil, nil
		}
		format, err := constantText(args[1], "format")
		if err != nil {
			return nil, err
		}
		pattern, err := parse(format)
		if err != nil {
			return nil, err
		}
		if !args[0].Type.IsInteger() {
			return bindWithoutSecond(env, args, onCalendar(printingBy(pattern)))
		}
		z, err := zoningOf(env, column.TypeDateTime, args[2:])
		if z.zone == nil {
			return nil, err
		}
		instant := &column.Type{Kind: column.Instant}
		return rescale(column.TypeInt64, instant, 0, downward).then(printTimes(pattern, instant, z)).ignoring(args[1:]...), nil
	}))
}

func bindFromUnixTimestamp(parse patternParser) bindFunc {
	return func(env *Env, args []Arg) (*Call, error) {
		if len(args) != 1 || !args[0].Type.IsInteger() {
			return bindFormatTime(parse)(env, args)
		}
		return convert(env, args[0].Type, column.TypeDateTime)
	}
}

func bindDateName(env *Env, args []Arg) (*Call, error) {
	if len(args) < 2 || !accepts(args[:1], column.TypeString) {
		return nil, nil
	}
	name, err := unitName(args[0])
	if err != nil {
		return nil, err
	}
	pattern := timetext.OfPart(name)
	if pattern == nil {
		return nil, unknownUnit(args[0].Const.Str(0))
	}
	call, err := onCalendar(printingBy(pattern))(env, args[1:])
	if call == nil {
		return nil, err
	}
	return call.skipping(args[0]), nil
}

func printingBy(p timetext.Pattern) func(*column.Type, zoning) *Call {
	return func(t *column.Type, z zoning) *Call { return printTimes(p, t, z) }
}

// printTimes gives the call that prints a date or time by a pattern.
func printTimes(p timetext.Pattern, t *column.Type, z zoning) *Call {
	switch t.Kind {
	case column.Date:
		instant := &column.Type{Kind: column.Instant}
		return relabel(t, column.TypeDate).then(startOfDay(instant, z.zone)).then(printTimes(p, instant, z))
	case column.Timestamp:
		z = zoning{zone: time.UTC}
	}
	general := buildText(column.TypeString, func() rowWriter {
		printer := p.NewPrinter(t.Scale, z.zone, z.title())
		return func(text []byte, args []*column.Vector, row int) ([]byte, error) {
			return printer.Append(text, args[0].Ints[row]), nil
		}
	}, t)
	call := newCall(column.TypeString, func() Kernel {
		var in operand
		printer, byRow := p.NewPrinter(t.Scale, z.zone, z.title()), general.NewKernel()
		return func(dst *column.Vector, args []*column.Vector, rows int) error {
			if printer.Fill(dst.MakeStrings(column.TypeString, rows), in.ints(args[0])) {
				return nil
			}
			return byRow(dst, args, rows)
		}
	}, t)
	return call.oncePerUnit(p.FinestUnit(), z.zone)
}

// oncePerUnit is for a call that prints its first argument, a time, alike throughout a unit of a zone's clocks,
// as FinestUnit names it. It then prints one time for each day, hour or minute of a batch.
func (c *Call) oncePerUnit(unit string, zone *time.Location) *Call {
	seconds := map[string]int64{"minute": secondsPerMinute, "hour": secondsPerHour, "day": column.SecondsPerDay, "month": column.SecondsPerDay}[unit]
	if seconds == 0 {
		return c
	}
	local := localTicks(c.Args[0], zone)
	period := local.then(floorDivide(local.Result, column.TypeInt64, seconds*column.Pow10[c.Args[0].Scale]))
	return c.decidedBy(period.overInfinity()) // or an infinity would pass for a time of the last day
}
