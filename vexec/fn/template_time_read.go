package fn

import (
	"cmp"
	"math"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/sqlerr"
	"github.com/pgch/pgch/vexec/fn/calendar"
)

// readingTime is to_date or to_timestamp.
func readingTime(result *column.Type, zone *time.Location) *Call {
	return newCall(result, func() Kernel {
		var in flatArgs
		clock, templates := column.ZoneClock{Zone: zone}, textCache[*timeTemplate]{compile: compileTimeTemplate}
		return func(dst *column.Vector, args []*column.Vector, rows int) error {
			args, out := in.of(args), dst.MakeInts(result, rows)
			for row := range out {
				t, err := templates.get(args[1].Strings[row])
				if err != nil {
					return err
				}
				r := timeReader{whole: args[0].Strings[row], rest: args[0].Strings[row]}
				if r.read(t); r.err == nil {
					out[row] = r.settle(result, &clock)
				}
				if r.err != nil {
					return r.err
				}
			}
			return nil
		}
	}, column.TypeString, column.TypeString)
}

// timeReader follows a template through some text. A part that is 0 counts as not given.
type timeReader struct {
	whole, rest string
	err         error
	// skipped counts the characters passed over since the last field, beyond those of the template.
	skipped int

	parts                     [partCount]int64
	yearWidth, fractionDigits int
	zoneSign                  int64
	twelveHours               bool
	gregorian, iso            bool
}

const blanks = " \t\n\v\f\r"

func isSeparator(c byte) bool { return c > ' ' && c < 0x7F && !isDigit(c) && !isASCIILetter(c) }

func (r *timeReader) fail(code sqlerr.Code, format string, args ...any) {
	if r.err == nil {
		r.err = sqlerr.New(code, format, args...)
	}
}

func (r *timeReader) skipBlanks() {
	for r.rest != "" && r.rest[0] <= ' ' && strings.IndexByte(blanks, r.rest[0]) >= 0 {
		r.rest, r.skipped = r.rest[1:], r.skipped+1
	}
}

func (r *timeReader) read(t *timeTemplate) {
	strict := false
	for i := 0; i < len(t.nodes) && r.rest != "" && r.err == nil; i++ {
		n := &t.nodes[i]
		if strict = strict || n.strict; !strict && (i == 0 || n.part != partPlain) {
			r.skipBlanks()
		}
		switch {
		case n.part != partPlain:
			if r.field(n, t.nodes[i+1:]); !strict {
				r.skipped = 0
				r.skipBlanks()
			}
		case n.text == "":
		case strict:
			r.rest = skipCharacters(r.rest, utf8.RuneCountInString(n.text))
		case !n.quoted && (isSeparator(n.text[0]) || strings.Contains(blanks, n.text)):
			if r.rest != "" && (isSeparator(r.rest[0]) || strings.IndexByte(blanks, r.rest[0]) >= 0) {
				r.rest = r.rest[1:]
			} else {
				r.skipped--
			}
		default:
			count := utf8.RuneCountInString(n.text)
			spent := min(max(r.skipped, 0), count)
			r.rest, r.skipped = skipCharacters(r.rest, count-spent), r.skipped-spent
		}
	}
}

func (r *timeReader) field(n *timeNode, following []timeNode) {
	part := n.part
	switch part {
	case partYear, partGroupedYear, partMonth, partMonthName, partRomanMonth, partWeek, partWeekOfMonth, partDay, partDayOfYear, partWeekday:
		r.gregorian = true
	case partISOYear, partISOWeek, partISODayOfYear, partISOWeekday:
		r.iso = true
	case partZoneName, partOffset:
		r.fail(sqlerr.FeatureNotSupported, "formatting field %q is only supported in to_char", n.text)
	}
	if r.gregorian && r.iso {
		r.fail(sqlerr.InvalidDatetimeFormat, "invalid combination of date conventions")
	}
	var x int64
	switch {
	case n.words != nil:
		x = r.word(n) + int64(flag(len(n.words) > 2))
	case part == partGroupedYear:
		x, _ = r.number(n, 0)
		if !strings.HasPrefix(r.rest, ",") {
			r.invalid(n)
		}
		r.rest = skipCharacters(r.rest, 1)
		units, rest := cutNumber(r.rest[:min(len(r.rest), 3)])
		x, r.rest, r.yearWidth = 1000*x+units, r.rest[min(len(r.rest), 3)-len(rest):], 4
	default:
		x = r.numeric(n, following)
	}
	if n.ordinal != "" && n.words == nil {
		r.rest = skipCharacters(r.rest, 2)
	}
	switch part {
	case partGroupedYear, partISOYear:
		part = partYear
	case partMonthName, partRomanMonth:
		part = partMonth
	case partISOWeek:
		part = partWeek
	case partISODayOfYear:
		part = partDayOfYear
	case partDayName:
		part = partWeekday
	case partISOWeekday:
		part, x = partWeekday, x+1
		if x > 7 {
			x = 1
		}
	case partHour12:
		part, r.twelveHours = partHour, true
	case partMeridiem:
		r.twelveHours = true
	}
	if r.parts[part] != 0 && r.parts[part] != x && part != partQuarter {
		r.fail(sqlerr.InvalidDatetimeFormat, "conflicting values for %q field in formatting string", n.text)
	}
	r.parts[part] = x
}

func (r *timeReader) invalid(n *timeNode) {
	r.fail(sqlerr.InvalidDatetimeFormat, "invalid value %q for %q", column.Excerpt(r.rest), n.text)
}

// word reads the longest of a node's words, in any case, and returns its index.
func (r *timeReader) word(n *timeNode) (index int64) {
	size := 0
	for i, word := range n.words {
		if len(word) > size && len(word) <= len(r.rest) && strings.EqualFold(r.rest[:len(word)], word) {
			index, size = int64(i), len(word)
		}
	}
	if size == 0 {
		r.invalid(n)
	}
	r.rest = r.rest[size:]
	return index
}

// numeric reads all the digits that come, unless the next node wants some too.
func (r *timeReader) numeric(n *timeNode, following []timeNode) int64 {
	width := 0
	if len(following) > 0 && !n.unpadded && n.ordinal == "" {
		if next := &following[0]; next.part == partPlain && next.text != "" && isDigit(next.text[0]) ||
			next.part != partPlain && next.words == nil && next.part != partZoneName && next.part != partOffset && next.part != partOffsetHours {
			width = n.width
		}
	}
	if n.part == partOffsetHours {
		before := r.whole[:len(r.whole)-len(r.rest)]
		negative := r.skipped > 0 && strings.HasSuffix(before, "-") // A separator took the sign.
		if r.rest != "" && strings.IndexByte("+- ", r.rest[0]) >= 0 {
			negative, r.rest = r.rest[0] == '-', r.rest[1:]
		}
		r.zoneSign = 1 - 2*int64(flag(negative))
	}
	x, size := r.number(n, width)
	switch n.part {
	case partOffsetMinutes:
		r.zoneSign = cmp.Or(r.zoneSign, 1)
	case partFraction:
		if strings.EqualFold(n.text, "MS") {
			return x * column.Pow10[max(6-size, 3)]
		}
		if n.text[0]|0x20 == 'f' {
			r.fractionDigits = n.width
		}
		return x * column.Pow10[max(6-size, 0)]
	case partYear, partISOYear:
		if r.yearWidth = n.width; n.width < 4 && size < 4 {
			return nearestYear(x)
		}
	}
	return x
}

// nearestYear completes a year of few digits to the one nearest 2020.
func nearestYear(year int64) int64 {
	switch {
	case year < 70, year >= 100 && year < 520:
		return year + 2000
	case year < 100:
		return year + 1900
	}
	return year + 1000
}

// number reads a signed number, of exactly width characters unless that is 0, and says how many it took.
func (r *timeReader) number(n *timeNode, width int) (x int64, size int) {
	before := len(r.rest)
	r.rest = strings.TrimLeft(r.rest, blanks)
	text := r.rest
	if width > 0 {
		text = text[:min(len(text), width)]
	}
	digits, negative := strings.CutPrefix(text, "-")
	if !negative {
		digits = strings.TrimPrefix(digits, "+")
	}
	x, rest := cutNumber(digits)
	switch {
	case len(rest) == len(digits), len(text)-len(rest) < width:
		r.invalid(n)
	case x > math.MaxInt32:
		r.fail(sqlerr.DatetimeFieldOverflow, "value for %q in source string is out of range", n.text)
	}
	if r.rest = r.rest[len(text)-len(rest):]; negative {
		x = -x
	}
	return x, before - len(r.rest)
}

func (r *timeReader) overflow() {
	r.fail(sqlerr.DatetimeFieldOverflow, "date/time field value out of range: %q", column.Excerpt(r.whole))
}

func (r *timeReader) settle(result *column.Type, clock *column.ZoneClock) int64 {
	p := &r.parts
	hour, minute, second := p[partSecondOfDay]/secondsPerHour, p[partSecondOfDay]/secondsPerMinute%60, p[partSecondOfDay]%60
	hour, minute, second = cmp.Or(p[partHour], hour), cmp.Or(p[partMinute], minute), cmp.Or(p[partSecond], second)
	if r.twelveHours {
		if hour < 1 || hour > 12 {
			r.fail(sqlerr.InvalidDatetimeFormat, `hour "%d" is invalid for the 12-hour clock`, hour)
		}
		hour = hour%12 + 12*p[partMeridiem]
	}
	days, micros := r.date(), p[partFraction]
	if uint64(hour) > 23 || uint64(minute) > 59 || uint64(second) > 59 || uint64(micros) >= column.MicrosPerSecond {
		r.overflow()
	}
	if uint64(p[partOffsetHours]) > 15 || uint64(p[partOffsetMinutes]) > 59 {
		r.fail(sqlerr.InvalidTimeZoneDisplacement, "time zone displacement out of range: %q", column.Excerpt(r.whole))
	}
	if result.Kind == column.Date || r.err != nil {
		return days
	}
	unix := days*column.SecondsPerDay + hour*secondsPerHour + minute*secondsPerMinute + second
	if r.zoneSign != 0 {
		unix -= r.zoneSign * (p[partOffsetHours]*secondsPerHour + p[partOffsetMinutes]*secondsPerMinute)
	} else {
		unix = clock.Unix(unix)
	}
	if r.fractionDigits > 0 {
		micros = (&column.Type{Kind: column.Time, Scale: r.fractionDigits}).RoundClock(micros)
	}
	days, second = column.FloorDiv(unix, column.SecondsPerDay)
	micros, r.err = checkedTimestamp(totalMicros(days, second*column.MicrosPerSecond+micros))
	return micros
}

// year counts 1 BC as 0, which is also the year if none is given.
func (r *timeReader) year() int64 {
	year, century, sign := r.parts[partYear], r.parts[partCentury], 1-2*r.parts[partEra]
	if century != 0 && (year == 0 || r.yearWidth <= 2) {
		if century *= sign; century < 0 {
			century, sign = -century, -1
		} else {
			sign = 1
		}
		switch {
		case year != 0:
			year = 100*(century-1) + cmp.Or(year%100, 100)
		case sign < 0:
			year = 100 * century
		default:
			year = 100*(century-1) + 1
		}
	}
	return year*sign + int64(flag(year*sign < 0))
}

func (r *timeReader) date() int64 {
	p := &r.parts
	year, month, day, ofYear := r.year(), int64(1), int64(1), p[partDayOfYear]
	setDays := func(days int64) {
		y, m, d := column.CivilFromDays(days)
		year, month, day = int64(y), int64(m), int64(d)
	}
	if p[partJulian] != 0 {
		setDays(p[partJulian] + column.MinDate)
	}
	if week := p[partWeek]; week != 0 && r.iso {
		setDays(calendar.ISOYearStart(year) + 7*(week-1) + (cmp.Or(p[partWeekday], 2)+5)%7)
	} else if week != 0 {
		ofYear = 7*(week-1) + 1
	}
	if week := p[partWeekOfMonth]; week != 0 {
		p[partDay] = 7*(week-1) + 1
	}
	month, day = cmp.Or(p[partMonth], month), cmp.Or(p[partDay], day)
	if ofYear != 0 && (month <= 1 || day <= 1) {
		if year == 0 && p[partEra] == 0 {
			r.fail(sqlerr.InvalidDatetimeFormat, "cannot calculate day of year without year information")
		}
		if r.iso {
			setDays(calendar.ISOYearStart(year) + ofYear - 1)
		} else if y, m, d := column.CivilFromDays(column.DaysFromCivil(int(year), 1, int(ofYear))); int64(y) != year {
			r.overflow()
		} else {
			month, day = cmp.Or(month*int64(flag(month > 1)), int64(m)), cmp.Or(day*int64(flag(day > 1)), int64(d))
		}
	}
	days, ok := calendar.Date(year, month, day)
	if !ok {
		r.overflow()
	}
	return days
}
