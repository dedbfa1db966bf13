package fn

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/sqlerr"
)

// timeUnit is a length of time. Exactly one of its sizes is set.
type timeUnit struct {
	name                 string
	micros, days, months int64
	// origin is a day or a month, counted from 1970, at which a unit starts.
	origin int64
}

const (
	firstSunday = 3 // 1970-01-04
	firstMonday = 4
	yearZero    = -1970 * 12
	year1900    = -70 * 12 // ClickHouse counts runs of months from here
)

var (
	unitSecond  = timeUnit{name: "second", micros: column.MicrosPerSecond}
	unitMinute  = timeUnit{name: "minute", micros: secondsPerMinute * column.MicrosPerSecond}
	unitHour    = timeUnit{name: "hour", micros: secondsPerHour * column.MicrosPerSecond}
	unitDay     = timeUnit{name: "day", days: 1}
	unitWeek    = timeUnit{name: "week", days: 7, origin: firstMonday}
	unitMonth   = timeUnit{name: "month", months: 1, origin: year1900}
	unitQuarter = timeUnit{name: "quarter", months: 3, origin: year1900}
	unitYear    = timeUnit{name: "year", months: 12, origin: yearZero}

	// intervalUnits are the units that ClickHouse's intervals come in, shortest first.
	intervalUnits = []timeUnit{
		{name: "microsecond", micros: 1}, {name: "millisecond", micros: 1000},
		unitSecond, unitMinute, unitHour, unitDay, unitWeek, unitMonth, unitQuarter, unitYear,
	}
	longUnits = []timeUnit{
		{name: "decade", months: 120, origin: yearZero},
		{name: "century", months: 1200, origin: yearZero + 12},
		{name: "millennium", months: 12000, origin: yearZero + 12},
	}
)

// unitSpellings maps abbreviations and odd plurals to the name of a unit or field.
var unitSpellings = map[string]string{
	"ns": "nanosecond", "us": "microsecond", "usec": "microsecond", "ms": "millisecond", "msec": "millisecond",
	"s": "second", "ss": "second", "sec": "second", "mi": "minute", "min": "minute",
	"h": "hour", "hh": "hour", "hr": "hour", "d": "day", "dd": "day", "w": "week", "wk": "week", "ww": "week",
	"mm": "month", "mon": "month", "q": "quarter", "qq": "quarter", "qtr": "quarter",
	"y": "year", "yy": "year", "yr": "year", "yyyy": "year", "centuries": "century", "millennia": "millennium",
	"m": "minute", "dec": "decade", "c": "century", "cent": "century", "mil": "millennium", "usecond": "microsecond", "msecond": "millisecond", "j": "julian",
}

// unitName reads the name of a unit or field, in the singular.
func unitName(arg Arg) (string, error) {
	text, err := constantText(arg, "unit")
	text = strings.ToLower(text)
	singular := strings.TrimSuffix(text, "s")
	return cmp.Or(unitSpellings[text], unitSpellings[singular], singular), err
}

func unknownUnit(name string) error {
	return sqlerr.New(sqlerr.InvalidParameterValue, "unit %q not recognized", name)
}

func unitOf(arg Arg) (timeUnit, error) {
	name, err := unitName(arg)
	if err != nil {
		return timeUnit{}, err
	}
	for _, u := range slices.Concat(intervalUnits, longUnits) {
		if u.name == name {
			return u, nil
		}
	}
	return timeUnit{}, unknownUnit(arg.Const.Str(0))
}

// title is the unit's name as part of a function's.
func (u timeUnit) title() string { return strings.ToUpper(u.name[:1]) + u.name[1:] }

func (u timeUnit) times(n int64) timeUnit {
	u.micros, u.days, u.months = n*u.micros, n*u.days, n*u.months
	return u
}

// number counts the whole units of a day or more from the origin to a day.
func (u timeUnit) number(day int64) int64 {
	at := day
	if u.months != 0 {
		year, month, _ := column.CivilFromDays(day)
		at = int64(year-1970)*12 + int64(month-1)
	}
	n, _ := column.FloorDiv(at-u.origin, u.days+u.months)
	return n
}

// firstDay returns the day on which the unit that holds day starts.
func (u timeUnit) firstDay(day int64) int64 {
	start := u.origin + u.number(day)*(u.days+u.months)
	if u.months == 0 {
		return start
	}
	years, month := column.FloorDiv(start, 12)
	return column.DaysFromCivil(1970+int(years), int(month)+1, 1)
}

func init() {
	answers := []string{"00:00:00.000002", "00:00:00.002", "00:00:02", "00:02:00", "02:00:00", "2 days", "14 days", "2 mons", "6 mons", "2 years"}
	for i, u := range intervalUnits {
		// Narrow marks whole days, which added to a date give a date in either dialect.
		// Length notes the unit, by which toStartOfInterval tells a week from seven days.
		t := &column.Type{Kind: column.Interval, Narrow: u.micros == 0, Length: i + 1}
		name := "toInterval" + u.title()
		registerFamily(conversionCategory, Function{Name: name, Signature: name + "(integer)",
			Description: "An interval of so many " + u.name + "s, also written INTERVAL n " + strings.ToUpper(u.name) + ".",
			Example:     name + "(2)", Answer: answers[i],
			Bind: fixed(map1(column.TypeInt64, t, u.interval))})
	}
	registerFamily(conversionCategory,
		Function{Name: "toIntervalNanosecond", Signature: "toIntervalNanosecond(integer)",
			Description: "An interval of so many nanoseconds, which must make whole microseconds.",
			Example:     "toIntervalNanosecond(2000)", Answer: "00:00:00.000002",
			Bind: fixed(map1(column.TypeInt64, column.TypeInterval, intervalOfNanos))},
		Function{Name: "toInterval", Signature: "toInterval(integer, unit)", Description: "An interval of so many of a constant unit.",
			Example: "toInterval(2, 'day')", Answer: "2 days", Bind: bindToInterval})
}

func intervalOfNanos(n int64) (column.Wide, error) {
	if n%1000 != 0 {
		return column.Wide{}, sqlerr.Unsupported("an interval finer than a microsecond").WithHint("Use addNanoseconds or subtractNanoseconds.")
	}
	return column.MakeInterval(0, 0, n/1000), nil
}

func bindToInterval(env *Env, args []Arg) (*Call, error) {
	if !accepts(args, column.TypeInt64, column.TypeString) {
		return nil, nil
	}
	call, err := resolveForUnit(env, "toInterval%s", args[1], args[:1])
	if call == nil {
		return nil, err
	}
	ofUnit := *call
	ofUnit.Args = []*column.Type{call.Args[0], args[1].Type}
	return &ofUnit, nil
}

// resolveForUnit binds the member of a family whose name is pattern with the unit for %s.
func resolveForUnit(env *Env, pattern string, unit Arg, args []Arg) (*Call, error) {
	name, err := unitName(unit)
	if err != nil {
		return nil, err
	}
	f, ok := Lookup(fmt.Sprintf(pattern, name))
	if !ok || name == "" {
		return nil, unknownUnit(unit.Const.Str(0))
	}
	return f.Bind(env, args)
}

func (u timeUnit) interval(n int64) (column.Wide, error) {
	if u.micros == 0 && n != int64(int32(n)) {
		return column.Wide{}, outOfRange(column.TypeInterval)
	}
	micros, _ := column.WideOf(n).Mul(column.WideOf(u.micros))
	return checkedInterval(n*u.months, n*u.days, micros)
}

// unitOfInterval reads a constant interval as a count of one unit: the one it
// was made from, or else the longest that divides it.
func unitOfInterval(arg Arg) (u timeUnit, count int64, err error) {
	if arg.known() {
		months, days, micros := column.SplitInterval(arg.Const.Wide(0))
		whole := timeUnit{micros: micros, days: int64(days), months: int64(months)}
		candidates := intervalUnits
		if made := arg.Type.Length; made > 0 {
			candidates = candidates[:made]
		}
		for _, u := range slices.Backward(candidates) {
			count = (whole.micros + whole.days + whole.months) / (u.micros + u.days + u.months)
			if m := u.times(count); count > 0 && m.micros == whole.micros && m.days == whole.days && m.months == whole.months {
				return u, count, nil
			}
		}
	}
	return timeUnit{}, 0, sqlerr.New(sqlerr.InvalidParameterValue, "the interval must be a constant, positive count of one unit")
}

// unitNanosecond has no size, and is only for the functions that work on ticks.
var unitNanosecond = timeUnit{name: "nanosecond"}

// onClock reports whether the unit is shorter than a day.
func (u timeUnit) onClock() bool { return u.days|u.months == 0 }

// digits is the least scale at which the unit is a whole number of ticks.
func (u timeUnit) digits() int {
	switch {
	case u == unitNanosecond:
		return maxTimeScale
	case u.micros%1000 != 0:
		return 6
	case u.micros%column.MicrosPerSecond != 0:
		return 3
	}
	return 0
}

// ticks is the length of a unit other than months, at a scale of at least its digits.
func (u timeUnit) ticks(scale int) int64 {
	switch micros := u.micros + u.days*column.MicrosPerDay; {
	case u == unitNanosecond:
		return 1
	case scale > 6:
		return micros * column.Pow10[scale-6]
	default:
		return micros / column.Pow10[6-scale]
	}
}

// ticksOf is ticks in what a date or time type counts.
func (u timeUnit) ticksOf(t *column.Type) int64 {
	if t.Kind == column.Date {
		return u.days
	}
	return u.ticks(t.Scale)
}
