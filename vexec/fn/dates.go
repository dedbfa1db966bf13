package fn

import (
	"math"
	"time"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/sqlerr"
)

func init() {
	registerFamily(conversionCategory,
		Function{Name: "toDate", Signature: "toDate(value [, zone])",
			Description: "Converts to Date. A time is read in the given zone, else its own, else the server's. A number counts days or, from 65536, seconds.",
			Example:     "toDate('2024-02-29')", Answer: "2024-02-29", Bind: rebinding(1, "UTC", bindToDate(column.TypeDate16, 1<<16))},
		Function{Name: "toDate32", Signature: "toDate32(value [, zone])",
			Description: "Like toDate, for dates before 1970 or after 2149 too. A number counts seconds from 120530.",
			Example:     "toDate32('1900-01-01')", Answer: "1900-01-01", Bind: bindToDate(column.TypeDate, column.DaysFromCivil(2300, 1, 1))},
		Function{Name: "date", Signature: "date(value)",
			Description: "Casts to date. A time is read in the session's zone.",
			Example:     "date('2024-02-29')", Answer: "2024-02-29", Bind: bindDate},
		Function{Name: "toDateTime", Aliases: []string{"toDateTime32"}, Signature: "toDateTime(value [, scale] [, zone])",
			Description: "Converts text, a date, a time or Unix seconds to DateTime, dropping any fraction of a second.",
			Example:     "toDateTime(86400)", Answer: "1970-01-02 00:00:00+00", Bind: bindToDateTime(false)},
		Function{Name: "toDateTime64", Signature: "toDateTime64(value, scale [, zone])",
			Description: "Like toDateTime, keeping scale digits of the fraction.",
			Example:     "toDateTime64('2024-02-29 12:00:00.1239', 3)", Answer: "2024-02-29 12:00:00.123+00", Bind: bindToDateTime(true)})
	registerFamily(datesCategory,
		Function{Name: "toUnixTimestamp", Signature: "toUnixTimestamp(value [, zone])",
			Description: "The whole seconds since 1970, as UInt32.",
			Example:     "toUnixTimestamp('1970-01-02 00:00:00')", Answer: "86400", Bind: bindToUnixTimestamp},
		Function{Name: "to_timestamp", Signature: "to_timestamp(seconds), or to_timestamp(string, template)",
			Description: "The timestamptz so many seconds after 1970, or the one that a template finds in the string.",
			Example:     "to_timestamp(1.5)", Answer: "1970-01-01 00:00:01.5+00", Bind: bindToTimestamp},
		Function{Name: "toTimezone", Signature: "toTimezone(time, zone)",
			Description: "The same instant, which ClickHouse's functions then read in the zone.",
			Example:     "toHour(toTimeZone(toDateTime(0), 'Asia/Tokyo'))", Answer: "9", Bind: bindToTimeZone},
		Function{Name: "timezone", Signature: "timezone(zone, time), time AT TIME ZONE zone, or timezone()",
			Description: "What the zone's clocks show at an instant, or the instant at which they show a timestamp. With no arguments, the server's zone.",
			Example:     "timezone('Asia/Tokyo', toDateTime(0))", Answer: "1970-01-01 09:00:00", Bind: rebinding(0, "UTC", bindAtTimeZone)})
}

// zoning is the zone in which a function reads times. Its name is empty for the server's and the session's.
type zoning struct {
	name string
	zone *time.Location
}

// zoningOf returns ClickHouse's choice for type t: the zone that rest names,
// else t's own, else the server's. The zone is nil if rest is no name.
func zoningOf(env *Env, t *column.Type, rest []Arg) (zoning, error) {
	switch {
	case len(rest) == 0:
		return zoning{t.Zone, env.zoneOf(t)}, nil
	case !accepts(rest, column.TypeString):
		return zoning{}, nil
	}
	name, err := constantText(rest[0], "time zone")
	if err != nil {
		return zoning{}, err
	}
	zone, err := column.LoadZone(name)
	return zoning{name, zone}, err
}

func (z zoning) dateTime() *column.Type {
	return &column.Type{Kind: column.Instant, Narrow: true, Zone: z.name}
}

// timeType returns the type as which to read a date or time, or nil if arg is neither.
func timeType(arg Arg) *column.Type {
	switch {
	case arg.Type.Kind == column.Unknown:
		return column.TypeTimestampTZ
	case isTemporal(arg.Type):
		return arg.Type.WithNullable(false)
	}
	return nil
}

// onCalendar binds f(date or time [, zone]). build returns nil for a type that it does not take.
func onCalendar(build func(t *column.Type, z zoning) *Call) bindFunc {
	return func(env *Env, args []Arg) (*Call, error) {
		if len(args) == 0 || timeType(args[0]) == nil {
			return nil, nil
		}
		z, err := zoningOf(env, args[0].Type, args[1:])
		if z.zone == nil {
			return nil, err
		}
		if call := build(timeType(args[0]), z); call != nil {
			return call.overInfinity().ignoring(args[1:]...), nil
		}
		return nil, nil
	}
}

// bindToDate takes a number for days if it is below firstSecond.
func bindToDate(to *column.Type, firstSecond int64) bindFunc {
	return func(env *Env, args []Arg) (*Call, error) {
		if len(args) == 0 {
			return nil, nil
		}
		from := args[0].Type.WithNullable(false)
		z, err := zoningOf(env, from, args[1:])
		switch {
		case z.zone == nil:
			return nil, err
		case hasClock(from):
			return dateOf(from, to, z.zone).overInfinity().ignoring(args[1:]...), nil
		case !from.IsNumber():
			return convertWith(env, args, to)
		}
		whole, err := convertWith(env, args, column.TypeInt64)
		if err != nil {
			return nil, err
		}
		return whole.then(tabulate(column.TypeInt64, to, z.zone, func(clock *column.ZoneClock, x int64) int64 {
			if x >= firstSecond {
				x, _ = column.FloorDiv(x+clock.Offset(x), column.SecondsPerDay)
			}
			return x
		})), nil
	}
}

func bindDate(env *Env, args []Arg) (*Call, error) {
	if len(args) != 1 || args[0].Type.IsNumber() {
		return Resolve(env, "toDate", args)
	}
	return Cast(env, args[0].Type.WithNullable(false), column.TypeDate, Explicit)
}

// maxTimeScale is nanoseconds.
const maxTimeScale = 9

// instantType reads [scale] [, zone] as the DateTime or DateTime64 that they
// describe, whose zone is otherwise that of like. It returns nil for other arguments.
func instantType(env *Env, like *column.Type, args []Arg) (*column.Type, error) {
	t := &column.Type{Kind: column.Instant, Narrow: len(args) == 0 || !args[0].Type.IsInteger()}
	if !t.Narrow {
		var err error
		if t.Scale, err = constantSize(args[0], "scale", 0, maxTimeScale); err != nil {
			return nil, err
		}
		args = args[1:]
	}
	z, err := zoningOf(env, like, args)
	if z.zone == nil {
		return nil, err
	}
	t.Zone = z.name
	return t, nil
}

// millisecondTime is the DateTime64 that ClickHouse takes where no scale is given.
var millisecondTime = &column.Type{Kind: column.Instant, Scale: 3}

// instantTypeLike is instantType for a function that gives usual unless args say otherwise.
func instantTypeLike(env *Env, usual *column.Type, args []Arg) (*column.Type, error) {
	t, err := instantType(env, usual, args)
	switch {
	case t == nil || usual.Narrow && !t.Narrow:
		return nil, err
	case t.Narrow:
		t.Narrow, t.Scale = usual.Narrow, usual.Scale
	}
	return t, nil
}

func bindToDateTime(needsScale bool) bindFunc {
	return func(env *Env, args []Arg) (*Call, error) {
		if len(args) == 0 {
			return nil, nil
		}
		to, err := instantType(env, args[0].Type, args[1:])
		if to == nil || needsScale && to.Narrow {
			return nil, err
		}
		return convertWith(env, args, to)
	}
}

func bindToUnixTimestamp(env *Env, args []Arg) (*Call, error) {
	call, err := bindToDateTime(false)(env, args)
	if call == nil || !call.Result.Narrow {
		return nil, err
	}
	return call.then(relabel(call.Result, column.TypeUInt32)), nil
}

func bindToTimestamp(env *Env, args []Arg) (*Call, error) {
	t := column.TypeTimestampTZ
	return fixed(map1(column.TypeFloat64, t, microsOfSeconds), readingTime(t, env.session()))(env, args)
}

func microsOfSeconds(seconds float64) (int64, error) {
	// PostgreSQL rounds the time since 2000, which has fewer digits to lose.
	const epoch = 946684800
	switch micros := math.RoundToEven((seconds - epoch) * column.MicrosPerSecond); {
	case math.IsInf(seconds, 0):
		return column.TypeTimestampTZ.Infinity() ^ -int64(flag(seconds < 0)), nil
	case math.Abs(micros) < math.MaxInt64:
		sum, _ := column.WideOf(int64(micros)).Add(column.WideOf(epoch * column.MicrosPerSecond))
		return checkedTimestamp(sum)
	}
	return 0, outOfRange(column.TypeTimestampTZ)
}

func bindToTimeZone(env *Env, args []Arg) (*Call, error) {
	if len(args) != 2 {
		return nil, nil
	}
	return onCalendar(func(t *column.Type, z zoning) *Call {
		if t.Kind != column.Instant {
			return nil
		}
		moved := *t
		moved.Zone = z.name
		return relabel(t, &moved)
	})(env, args)
}

func bindAtTimeZone(env *Env, args []Arg) (*Call, error) {
	if len(args) == 0 {
		return bindServerZone(env, args)
	}
	if len(args) != 2 || timeType(args[1]) == nil {
		return nil, nil
	}
	t := timeType(args[1])
	if t.Kind == column.Date {
		t = column.TypeTimestampTZ
	}
	if args[0].Type.Kind == column.Interval {
		return atOffset(t), nil
	}
	if !accepts(args[:1], column.TypeString) {
		return nil, nil
	}
	name, err := constantText(args[0], "time zone")
	if err != nil {
		return nil, err
	}
	zone, err := column.LoadAbbreviationOrZone(name)
	switch {
	case err != nil:
		return nil, err
	case t.Kind == column.Timestamp:
		return fromWallClock(t, column.TypeTimestampTZ, zone).overInfinity().skipping(args[0]), nil
	}
	return wallClock(t, zone).overInfinity().skipping(args[0]), nil
}

// atOffset is AT TIME ZONE with an interval, of which whole seconds count.
func atOffset(t *column.Type) *Call {
	from, to, op := column.TypeTimestampTZ, column.TypeTimestamp, opAdd
	if t.Kind == column.Timestamp {
		from, to, op = to, from, opSubtract
	}
	return map2(column.TypeInterval, from, to, func(offset column.Wide, x int64) (int64, error) {
		months, days, micros := column.SplitInterval(offset)
		if months|days != 0 {
			return 0, sqlerr.New(sqlerr.InvalidParameterValue, "an interval time zone must not include months or days")
		}
		shifted, _ := op.apply(column.WideOf(x), column.WideOf(micros-micros%column.MicrosPerSecond))
		return checkedTimestamp(shifted)
	}).overInfinity()
}
