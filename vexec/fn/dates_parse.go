package fn

import (
	"time"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/sqlerr"
	"github.com/pgch/pgch/vexec/fn/timetext"
)

// This file holds ClickHouse's functions that turn text into dates and times.

func init() {
	dateTime64 := &column.Type{Kind: column.Instant, Scale: 6}
	for _, suffix := range []string{"", "OrZero", "OrNull"} {
		failure := misreadingOf(suffix)
		register := func(name, arguments, description, example, answer string, bind bindFunc) {
			name += suffix
			aliases := map[string][]string{"parseDateTime": {"to_unixtime"}, "parseDateTimeOrNull": {"str_to_date"}}[name]
			registerFamily(conversionCategory, Function{Name: name, Aliases: aliases, Signature: name + "(string" + arguments + ")",
				Description: description + failure.description(), Example: name + "(" + example + ")", Answer: answer, Bind: bind})
		}
		const byFormat, zone, scale = " [, format [, zone]]", " [, zone]", " [, scale [, zone]]"
		const midnight, later = "2024-03-05 00:00:00+00", "2024-03-05 00:00:01.5+00"
		register("parseDateTime", byFormat, "Reads a DateTime by formatDateTime's codes.",
			"'05.03.2024', '%d.%m.%Y'", midnight, bindParseTime(timetext.ParseMySQL, "%F %T", column.TypeDateTime, failure))
		register("parseDateTime64", byFormat, "Reads a DateTime64(6) by formatDateTime's codes.",
			"'2024-03-05 01.500000', '%F %s.%f'", later, bindParseTime(timetext.ParseMySQL, "%F %T.%f", dateTime64, failure))
		register("parseDateTimeInJodaSyntax", byFormat, "Reads a DateTime by Joda's codes.",
			"'5 Mar 2024', 'd MMM yyyy'", midnight, bindParseTime(timetext.ParseJoda, "yyyy-MM-dd HH:mm:ss", column.TypeDateTime, failure))
		register("parseDateTime64InJodaSyntax", byFormat, "Reads a DateTime64 by Joda's codes, with a digit for each S.",
			"'2024-03-05 1.5', 'yyyy-MM-dd s.S'", later, bindParseTime(timetext.ParseJoda, "yyyy-MM-dd HH:mm:ss", &column.Type{Kind: column.Instant}, failure))
		for _, f := range []struct {
			name, arguments string
			t               *column.Type
		}{{"parseDateTime", zone, column.TypeDateTime}, {"parseDateTime64", scale, millisecondTime}} {
			register(f.name+"BestEffort", f.arguments, "Reads a "+f.t.String()+" in any common layout. In 05/03/2024 the day comes first.",
				"'Tue, 05 Mar 2024 02:00 +0200'", midnight, bindBestEffort(f.t, false, failure))
			register(f.name+"BestEffortUS", f.arguments, "Reads a "+f.t.String()+" in any common layout. In 03/05/2024 the month comes first.",
				"'03/05/2024'", midnight, bindBestEffort(f.t, true, failure))
		}
		register("parseDateTime32BestEffort", zone, "The same as parseDateTimeBestEffort.",
			"'5 March 2024'", midnight, bindBestEffort(column.TypeDateTime, false, failure))
		if failure == misreadFails {
			continue
		}
		register("toDate", "", "Reads a Date.", "'2024-03-05'", "2024-03-05", fixed(readTimes(column.TypeDate16, nil, timetext.ReadDate, failure)))
		register("toDate32", "", "Reads a Date32, whose zero is 1900-01-01.", "'1924-03-05'", "1924-03-05", fixed(readTimes(column.TypeDate, nil, timetext.ReadDate, failure)))
		register("toDateTime", zone, "Reads a DateTime.", "'2024-03-05'", midnight, bindReadInstant(column.TypeDateTime, timetext.ReadSecond, failure))
		register("toDateTime64", scale, "Reads a DateTime64.", "'2024-03-05 00:00:01.5'", later, bindReadInstant(millisecondTime, timetext.ReadTime, failure))
		register("toTime", "", "Reads a time of day.", "'12:30:00'", "12:30:00", bindReadClock(0, failure))
		register("toTime64", " [, scale]", "Reads a time of day with a fraction.", "'12:30:00.5'", "12:30:00.5", bindReadClock(3, failure))
	}
	for _, f := range []struct {
		name, arguments, example, answer string
		before                           int
	}{
		{"toDate", "", "", "1970-01-01", 1}, {"toDate32", "", "", "1900-01-01", 1},
		{"toDateTime", " [, zone]", "", "1970-01-01 00:00:00+00", 1}, {"toDateTime64", ", scale [, zone]", ", 3", "1970-01-01 00:00:00+00", 2},
	} {
		name := f.name + "OrDefault"
		registerFamily(conversionCategory, Function{Name: name, Signature: name + "(value" + f.arguments + " [, default])",
			Description: "Like " + f.name + ", giving the default, or else zero, for a value that does not convert.",
			Example:     name + "('x'" + f.example + ")", Answer: f.answer, Bind: inClickHouse(bindTimeOrDefault(f.name, f.before))})
	}
	registerFamily(conversionCategory,
		Function{Name: "toTime", Signature: "toTime(value)", Description: "Converts text, seconds or a time to a time of day, dropping any fraction.",
			Example: "toTime(" + exampleTime + ")", Answer: "13:47:20", Bind: bindToClock(0)},
		Function{Name: "toTime64", Signature: "toTime64(value [, scale])", Description: "Like toTime, keeping up to six digits of the fraction.",
			Example: "toTime64('12:30:00.1239', 3)", Answer: "12:30:00.123", Bind: bindToClock(3)},
	)
}

// misreading is what becomes of text that is no time, or none that the type holds.
type misreading uint8

const (
	misreadFails misreading = iota
	misreadZero
	misreadNull
)

func misreadingOf(suffix string) misreading {
	return map[string]misreading{"OrZero": misreadZero, "OrNull": misreadNull}[suffix]
}

func (m misreading) description() string {
	return [...]string{"", " Anything else gives zero.", " Anything else gives NULL."}[m]
}

// zeroOfTime is what ClickHouse gives in place of a date or time.
func zeroOfTime(t *column.Type) int64 {
	if t.Kind == column.Date && !t.Narrow {
		return column.DaysFromCivil(1900, 1, 1)
	}
	return 0
}

func readTimes(t *column.Type, zone *time.Location, read timetext.Reader, failure misreading) *Call {
	perSecond, nanosPerTick, limits, zero := column.Pow10[t.Scale], column.Pow10[maxTimeScale-t.Scale], limitsOfTime(t), zeroOfTime(t)
	result := t.WithNullable(failure == misreadNull)
	return &Call{Args: []*column.Type{column.TypeString}, Result: result, NewKernel: func() Kernel {
		var scratch column.Vector
		clock := column.ZoneClock{Zone: zone}
		return func(dst *column.Vector, args []*column.Vector, rows int) error {
			var nulls []bool
			out := dst.MakeInts(result, rows)
			for i, text := range values[string](args[0], &scratch) {
				whole, nanos, ok := read(text, &clock)
				switch out[i] = zero; {
				case ok && limits.holds(whole):
					if out[i] = whole * perSecond; nanos != 0 {
						out[i] += nanos / nanosPerTick
					}
				case failure == misreadNull:
					if nulls == nil {
						nulls = dst.MakeNulls()
					}
					nulls[i] = true
				case failure == misreadZero:
				case ok:
					return outOfRange(t)
				default:
					return sqlerr.New(sqlerr.InvalidDatetimeFormat, "cannot read %q as a date or time", column.Excerpt(text)).
						WithHint("The function of this name with OrNull gives NULL for such text.")
				}
			}
			return nil
		}
	}}
}

// bindReadInstant binds f(string [, scale] [, zone]).
func bindReadInstant(usual *column.Type, read timetext.Reader, failure misreading) bindFunc {
	return func(env *Env, args []Arg) (*Call, error) {
		if len(args) == 0 || !accepts(args[:1], column.TypeString) {
			return nil, nil
		}
		t, err := instantTypeLike(env, usual, args[1:])
		if t == nil {
			return nil, err
		}
		return readTimes(t, env.zoneOf(t), read, failure).ignoring(args[1:]...), nil
	}
}

// bindParseTime binds f(string [, format [, zone]]). A DateTime64 grows to hold the format's fraction.
func bindParseTime(parse patternParser, usualFormat string, usual *column.Type, failure misreading) bindFunc {
	return func(env *Env, args []Arg) (call *Call, err error) {
		if len(args) == 0 || !accepts(args[:1], column.TypeString) || len(args) > 1 && !accepts(args[1:2], column.TypeString) {
			return nil, nil
		}
		format := usualFormat
		if len(args) > 1 {
			if format, err = constantText(args[1], "format"); err != nil {
				return nil, err
			}
		}
		pattern, err := parse(format)
		if err != nil {
			return nil, err
		}
		z, err := zoningOf(env, usual, args[min(len(args), 2):])
		if z.zone == nil {
			return nil, err
		}
		t := *usual
		t.Zone = z.title()
		if digits := pattern.FractionDigits(); digits > 0 && !t.Narrow {
			t.Scale = digits
		}
		return readTimes(&t, z.zone, pattern.Reader(), failure).ignoring(args[1:]...), nil
	}
}

// clockScale reads the optional scale of a time of day. It reports false if args are something else.
func clockScale(usual int, args []Arg) (scale int, ok bool, err error) {
	if len(args) != 1 || usual == 0 {
		return usual, len(args) == 0, nil
	}
	scale, err = constantSize(args[0], "scale", 0, column.TypeTime.Scale)
	return scale, err == nil, err
}

// clockOfTicks makes a time of day of the ticks since midnight.
func clockOfTicks(from *column.Type, scale int) *Call {
	return rescale(from, &column.Type{Kind: column.Time, Scale: scale}, column.TypeTime.Scale-scale, downward)
}

func bindReadClock(usualScale int, failure misreading) bindFunc {
	return func(_ *Env, args []Arg) (*Call, error) {
		if len(args) == 0 || !accepts(args[:1], column.TypeString) {
			return nil, nil
		}
		scale, ok, err := clockScale(usualScale, args[1:])
		if !ok {
			return nil, err
		}
		// A time of day holds microseconds whatever its scale.
		nanosPerTick := column.Pow10[maxTimeScale-scale]
		return readTimes(column.TypeTime, nil, func(text string, clock *column.ZoneClock) (int64, int64, bool) {
			second, nanos, ok := timetext.ReadClock(text, clock)
			return second, nanos - nanos%nanosPerTick, ok
		}, failure).ignoring(args[1:]...), nil
	}
}

func bindToClock(usualScale int) bindFunc {
	return func(env *Env, args []Arg) (*Call, error) {
		if len(args) == 0 || accepts(args[:1], column.TypeString) {
			return bindReadClock(usualScale, misreadFails)(env, args)
		}
		scale, ok, err := clockScale(usualScale, args[1:])
		if !ok {
			return nil, err
		}
		var ticks *Call
		switch n, t := column.TypeInt64, args[0].Type.WithNullable(false); {
		case isTemporal(t):
			ticks = clockTicks(t, env.zoneOf(t), scale).then(floorModulo(n, n, unitDay.ticks(scale))).overInfinity()
		case t.Kind == column.Time:
			ticks = rescale(t, n, scale-column.TypeTime.Scale, downward)
		case !t.IsNumber():
			return nil, nil
		default:
			if ticks, err = convert(env, t, column.DecimalType(column.MaxNarrowDigits, scale)); err != nil {
				return nil, err
			}
		}
		return ticks.then(clockOfTicks(ticks.Result, scale)).ignoring(args[1:]...), nil
	}
}

// bindTimeOrDefault binds the OrDefault form of a conversion that has so many arguments before any zone.
func bindTimeOrDefault(conversion string, before int) bindFunc {
	return func(env *Env, args []Arg) (*Call, error) {
		if len(args) == 0 {
			return nil, nil
		}
		p := newPipeline(env, args)
		inputs := p.allInputs()
		last := len(args) - 1
		hasDefault := last >= before && isTemporal(args[last].Type)
		if hasDefault {
			inputs = inputs[:last]
		}
		var value slot
		if accepts(args[:1], column.TypeString) {
			value = p.apply(conversion+"OrNull", inputs...)
		} else {
			value = p.bind(convertingOrNull(conversion), inputs...)
		}
		if p.err != nil {
			return p.call(value)
		}
		if hasDefault {
			return p.withFallback(value, p.input(last))
		}
		t := p.typeOf(value).WithNullable(false)
		return p.withFallback(value, p.add(constantCall(column.ConstInt(t, zeroOfTime(t)))))
	}
}

// convertingOrNull binds a conversion that gives NULL for the rows on which it would fail.
func convertingOrNull(conversion string) bindFunc {
	return func(env *Env, args []Arg) (*Call, error) {
		call, err := Resolve(env, conversion, args)
		if err != nil {
			return nil, err
		}
		if len(args) > 1 && !args[1].known() {
			return nil, notConstant("time zone")
		}
		return newCall(call.Result, func() Kernel { return forgivingKernel(call) }, call.Args...).orNull(), nil
	}
}

// bindBestEffort gives a Stable call, since the statement's time supplies a missing year.
func bindBestEffort(usual *column.Type, monthFirst bool, failure misreading) bindFunc {
	return func(env *Env, args []Arg) (*Call, error) {
		call, err := bindReadInstant(usual, timetext.Guess(monthFirst, env.Now), failure)(env, args)
		if call != nil {
			call.Stability = Stable
		}
		return call, err
	}
}
