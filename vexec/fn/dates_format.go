package fn

import (
	"bytes"
	"math"
	"slices"
	"time"

	"github.com/pgch/pgch/budget"
	"github.com/pgch/pgch/column"
)

func init() {
	registerDates(
		Function{Name: "formatDateTime", Aliases: []string{"date_format"}, Signature: "formatDateTime(time, format [, zone])",
			Description: "Prints a date or time by a format with MySQL's codes, in which %i is the minute and %M the month's name.",
			Example:     "formatDateTime(" + exampleTime + ", '%d %b %Y, %H:%i')", Answer: "29 Feb 2024, 13:47", Bind: bindFormatTime(parseMySQLPattern)},
		Function{Name: "formatDateTimeInJodaSyntax", Signature: "formatDateTimeInJodaSyntax(time, format [, zone])",
			Description: "Prints a date or time by a format with Joda's codes.",
			Example:     "formatDateTimeInJodaSyntax(" + exampleTime + ", 'd MMM yyyy, HH:mm')", Answer: "29 Feb 2024, 13:47", Bind: bindFormatTime(parseJodaPattern)},
		Function{Name: "fromUnixTimestamp", Aliases: []string{"from_unixtime"}, Signature: "fromUnixTimestamp(seconds [, format [, zone]])",
			Description: "The DateTime so many seconds after 1970, printed as formatDateTime does if there is a format.",
			Example:     "fromUnixTimestamp(86400)", Answer: "1970-01-02 00:00:00+00", Bind: bindFromUnixTimestamp(parseMySQLPattern)},
		Function{Name: "fromUnixTimestampInJodaSyntax", Signature: "fromUnixTimestampInJodaSyntax(seconds [, format [, zone]])",
			Description: "Like fromUnixTimestamp, with Joda's codes.",
			Example:     "fromUnixTimestampInJodaSyntax(86400, 'yyyy/M/d')", Answer: "1970/1/2", Bind: bindFromUnixTimestamp(parseJodaPattern)},
		Function{Name: "dateName", Signature: "dateName(part, time [, zone])",
			Description: "The year, quarter, month, week, dayofyear, day, weekday, hour, minute or second, as text. Months and weekdays have English names.",
			Example:     "dateName('weekday', " + exampleTime + ")", Answer: "Thursday", Bind: rebinding(0, "day", rebinding(2, "UTC", bindDateName))},
		Function{Name: "monthName", Signature: "monthName(time [, zone])", Description: "The English name of the month.",
			Example: "monthName(" + exampleTime + ")", Answer: "February", Bind: onCalendar(timePattern{{part: timeMonthName}}.printing)},
	)
}

type patternParser func(format string) (timePattern, error)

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
			return bindWithoutSecond(env, args, onCalendar(pattern.printing))
		}
		z, err := zoningOf(env, column.TypeDateTime, args[2:])
		if z.zone == nil {
			return nil, err
		}
		instant := &column.Type{Kind: column.Instant}
		return rescale(column.TypeInt64, instant, 0, downward).then(pattern.printing(instant, z)).ignoring(args[1:]...), nil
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
	part, ok := map[string]patternPart{
		"year": timeYear, "quarter": timeQuarter, "month": timeMonthName, "week": timeISOWeek, "dayofyear": timeDayOfYear,
		"day": timeDay, "weekday": timeWeekdayName, "hour": timeHour, "minute": timeMinute, "second": timeSecond,
	}[name]
	if !ok {
		return nil, unknownUnit(args[0].Const.Str(0))
	}
	call, err := onCalendar(timePattern{{part: part}}.printing)(env, args[1:])
	if call == nil {
		return nil, err
	}
	return call.skipping(args[0]), nil
}

// printing gives the call that prints a date or time by the pattern.
func (p timePattern) printing(t *column.Type, z zoning) *Call {
	switch t.Kind {
	case column.Date:
		instant := &column.Type{Kind: column.Instant}
		return relabel(t, column.TypeDate).then(startOfDay(instant, z.zone)).then(p.printing(instant, z))
	case column.Timestamp:
		z = zoning{zone: time.UTC}
	}
	perSecond, nanosPerTick := column.Pow10[t.Scale], column.Pow10[maxTimeScale-t.Scale]
	allParts := p.has(timeISOYear, timeSundayWeekday) || p.has(timeWeekdayName, timeWeekdayName)
	zoneName := z.title()
	general := buildText(column.TypeString, func() rowWriter {
		var r timeReading
		clock, lastDay := column.ZoneClock{Zone: z.zone}, int64(math.MinInt64)
		return func(text []byte, args []*column.Vector, row int) ([]byte, error) {
			unix := args[0].Ints[row]
			if perSecond > 1 {
				unix, r[timeFraction] = column.FloorDiv(unix, perSecond)
				r[timeFraction] *= nanosPerTick
			}
			r[timeOffset] = clock.Offset(unix)
			day, second := column.FloorDiv(unix+r[timeOffset], column.SecondsPerDay)
			if day != lastDay {
				r.setDate(day, allParts)
				lastDay = day
			}
			r.setClock(uint32(second))
			return p.print(text, &r, zoneName), nil
		}
	}, t)
	form := p.form()
	if form == nil {
		return general
	}
	return newCall(column.TypeString, func() Kernel {
		var in operand
		clock, print := column.ZoneClock{Zone: z.zone}, general.NewKernel()
		return func(dst *column.Vector, args []*column.Vector, rows int) error {
			if rows*len(form.blank) > budget.MaxValue() || !form.fill(dst.MakeStrings(column.TypeString, rows), in.ints(args[0]), perSecond, &clock) {
				return print(dst, args, rows)
			}
			return nil
		}
	}, t)
}

// timeForm is a pattern in which every number is pairs of digits, each with a fixed place.
type timeForm struct {
	blank []byte
	pairs []timePair
}

type timePair struct {
	at   int
	part patternPart
}

// form returns nil if the pattern has no form.
func (p timePattern) form() *timeForm {
	f := new(timeForm)
	pair := func(part patternPart) {
		f.pairs, f.blank = append(f.pairs, timePair{len(f.blank), part}), append(f.blank, "00"...)
	}
	for _, piece := range p {
		switch part := piece.part; {
		case part == timeLiteral:
			f.blank = append(f.blank, piece.literal...)
		case part == timeYear && piece.width == 4:
			pair(timeCentury)
			pair(timeShortYear)
		case piece.width == 2 && slices.Contains([]patternPart{timeShortYear, timeMonth, timeDay, timeHour, timeMinute, timeSecond}, part):
			pair(part)
		default:
			return nil
		}
	}
	return f
}

// timeDigitPairs has room for any byte, so that an index needs no check.
var timeDigitPairs = func() (pairs [256][2]byte) {
	for x := range byte(100) {
		pairs[x] = [2]byte{'0' + x/10, '0' + x%10}
	}
	return pairs
}()

// fill prints the times, unless one has a year that does not fit four digits.
func (f *timeForm) fill(out []string, ticks []int64, perSecond int64, clock *column.ZoneClock) bool {
	first, end := column.DaysFromCivil(0, 1, 1)*column.SecondsPerDay, column.DaysFromCivil(lastCivilYear+1, 1, 1)*column.SecondsPerDay
	text, width := bytes.Repeat(f.blank, len(out)), len(f.blank)
	var r [1 << 8]uint8
	for row, unix := range ticks {
		if perSecond > 1 {
			unix, _ = column.FloorDiv(unix, perSecond)
		}
		since := uint64(unix + clock.Offset(unix) - first)
		if since >= uint64(end-first) {
			return false
		}
		year, month, day := column.CivilFromDays(int64(since/column.SecondsPerDay) + first/column.SecondsPerDay)
		second := uint32(since % column.SecondsPerDay)
		hour := second / secondsPerHour
		r[timeCentury], r[timeShortYear], r[timeMonth], r[timeDay] = uint8(uint32(year)/100), uint8(uint32(year)%100), uint8(month), uint8(day)
		r[timeHour], r[timeMinute], r[timeSecond] = uint8(hour), uint8(second/60-60*hour), uint8(second%60)
		filled := text[row*width:][:width]
		for _, pair := range f.pairs {
			*(*[2]byte)(filled[pair.at : pair.at+2]) = timeDigitPairs[r[pair.part]]
		}
		out[row] = viewOf(filled)
	}
	return true
}

func (p timePattern) print(text []byte, r *timeReading, zoneName string) []byte {
	for i := range p {
		switch piece := &p[i]; piece.part {
		case timeLiteral:
			text = append(text, piece.literal...)
		case timeMonthName:
			text = append(text, piece.shorten(time.Month(r[timeMonth]).String())...)
		case timeWeekdayName:
			text = append(text, piece.shorten(time.Weekday(r[timeSundayWeekday]).String())...)
		case timeMeridiem:
			text = append(text, "AP"[r[timeHour]/12], 'M')
		case timeEra:
			text = append(text, piece.eraName(r[timeYear])...)
		case timeZoneName:
			text = append(text, zoneName...)
		case timeOffset:
			minutes := max(r[timeOffset], -r[timeOffset]) / 60
			text = appendTimeDigits(append(text, "+-"[flag(r[timeOffset] < 0)]), minutes/60*100+minutes%60, 4)
		case timeFraction:
			digits := min(piece.width, maxTimeScale)
			text = appendTimeDigits(text, r[timeFraction]/column.Pow10[maxTimeScale-digits], digits)
			for range piece.width - digits {
				text = append(text, '0')
			}
		default:
			text = appendTimeDigits(text, r[piece.part], piece.width)
		}
	}
	return text
}

func (c *timePiece) shorten(name string) string {
	if c.width == 0 {
		return name
	}
	return name[:c.width]
}

func (c *timePiece) eraName(year int64) string {
	return [2][2]string{{"AD", "BC"}, {"Anno Domini", "Before Christ"}}[flag(c.width == 0)][flag(year <= 0)]
}

// appendTimeDigits pads with zeros to a width.
func appendTimeDigits(text []byte, x int64, width int) []byte {
	if x < 0 {
		text, x = append(text, '-'), -x
	}
	digits := 1
	for x >= column.Pow10[digits] {
		digits++
	}
	for range max(digits, width) {
		text = append(text, '0')
	}
	for i := len(text) - 1; x > 0; i, x = i-1, x/10 {
		text[i] += byte(x % 10)
	}
	return text
}
