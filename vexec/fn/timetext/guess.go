package timetext

import (
	"time"

	"github.com/pgch/pgch/column"
)

// guesser reads a time whose layout is not known. Each run of digits or letters
// is taken for the likeliest part that is still missing.
type guesser struct {
	scanner
	monthFirst bool
}

// Guess returns a reader of any common layout. now supplies a missing year, and monthFirst settles dates such as 05/03/2024.
func Guess(monthFirst bool, now time.Time) Reader {
	return func(text string, clock *column.ZoneClock) (unix, nanos int64, ok bool) {
		if unix, nanos, ok = readISOTime(text, clock); ok {
			return unix, nanos, true
		}
		g := guesser{scanner{rest: text}, monthFirst}
		if unix, nanos, ok = g.unixTime(); ok {
			return unix, nanos, true
		}
		for g.rest = text; g.rest != ""; {
			if !g.token() {
				return 0, 0, false
			}
		}
		if g.has(partMeridiem) && g.parts[partHour] >= 1 && g.parts[partHour] <= 12 {
			g.set(partHourTo12, g.parts[partHour])
		}
		if g.has(partYear) {
			return g.instant(clock)
		}
		return g.latestInstant(clock, now)
	}
}

// readISOTime is the fast path for ISO 8601 in full, with any fraction and offset.
func readISOTime(text string, clock *column.ZoneClock) (unix, nanos int64, ok bool) {
	local, ok := isoSecondOf(text)
	if !ok {
		return 0, 0, false
	}
	if len(text) > len(time.DateTime) {
		s := scanner{rest: text[len(time.DateTime):]}
		ok = !s.skip('.') || s.fraction(len(s.rest))
		if nanos = s.parts[partFraction]; s.rest != "" {
			ok = ok && s.offset() && s.rest == ""
			return local - s.parts[partOffset], nanos, ok
		}
	}
	unix, _ = clock.Candidates(local)
	return unix, nanos, ok
}

// unixTime reads text that is only the seconds since 1970, or their thousandths, millionths or billionths.
func (g *guesser) unixTime() (unix, nanos int64, ok bool) {
	unix, count := g.digits(10)
	if count < 9 {
		return 0, 0, false
	}
	if g.skip('.') {
		ok = g.fraction(len(g.rest))
	} else if ok = len(g.rest)%3 == 0 && len(g.rest) <= maxScale; ok && g.rest != "" {
		g.fraction(maxScale)
	}
	nanos, ok = g.parts[partFraction], ok && g.rest == ""
	g.seen, g.parts[partFraction] = 0, 0
	return unix, nanos, ok
}

// latestInstant takes a time with no year for this year's or, if that is still to come, for last year's.
func (g *guesser) latestInstant(clock *column.ZoneClock, now time.Time) (unix, nanos int64, ok bool) {
	if !g.has(partMonth) && !g.has(partDay) && !g.has(partHour) {
		return 0, 0, false
	}
	g.set(partYear, int64(now.UTC().Year()))
	if unix, nanos, ok = g.instant(clock); ok && (unix <= now.Unix() || !g.has(partMonth)) {
		return unix, nanos, true
	}
	g.parts[partYear]--
	return g.instant(clock)
}

func (g *guesser) token() bool {
	switch c := g.peek(); {
	case c-'0' <= 9:
		return g.numbers()
	case isLetter(c):
		return g.word()
	case c == '.' && g.has(partHour):
		return !g.has(partFraction) && g.skip(c) && g.fraction(len(g.rest))
	case c == '+', c == '-' && (g.has(partHour) || g.has(partYear) && g.has(partDay)):
		return g.parts[partOffset] == 0 && g.offset()
	default:
		return (c == ' ' || c == ',' || c == '-' || c == '.' || c == '/') && g.skip(c)
	}
}

// once sets a part that must not have been read before.
func (g *guesser) once(part patternPart, x int64) bool {
	fresh := !g.has(part)
	g.set(part, x)
	return fresh
}

func (g *guesser) dateDigits(x int64) bool {
	return g.once(partYear, x/10000) && g.once(partMonth, x/100%100) && g.once(partDay, x%100)
}

func (g *guesser) clockDigits(x int64) bool {
	return g.once(partHour, x/10000) && g.once(partMinute, x/100%100) && g.once(partSecond, x%100)
}

func (g *guesser) numbers() bool {
	switch x, count := g.digits(column.MaxNarrowDigits); {
	case count == 14:
		return g.dateDigits(x/1e6) && g.clockDigits(x%1e6)
	case count == 8:
		return g.dateDigits(x)
	case count == 6 && !g.has(partYear) && !g.has(partMonth):
		return g.once(partYear, x/100) && g.once(partMonth, x%100)
	case count == 6:
		return g.clockDigits(x)
	case count == 4 && !g.has(partYear):
		return g.once(partYear, x) && g.afterYear()
	case count == 4:
		return g.clockDigits(100 * x)
	case count <= 2:
		return g.smallNumber(x)
	}
	return false
}

// dateSeparator reads and returns what may stand between the numbers of a date, or returns 0.
func (g *guesser) dateSeparator() byte {
	if c := g.peek(); (c == '-' || c == '/' || c == '.') && g.skip(c) {
		return c
	}
	return 0
}

func (g *guesser) month() bool {
	if isLetter(g.peek()) {
		return g.calendarName(partMonth)
	}
	return g.number(partMonth, 1, 2)
}

func (g *guesser) afterYear() bool {
	if g.has(partMonth) {
		return true
	}
	separator := g.dateSeparator()
	return separator == 0 || g.month() && (!g.skip(separator) || !g.has(partDay) && g.number(partDay, 1, 2))
}

// smallNumber places one or two digits by what follows them.
func (g *guesser) smallNumber(x int64) bool {
	if g.skip(':') {
		return g.once(partHour, x) && g.number(partMinute, 1, 2) && (!g.skip(':') || g.number(partSecond, 1, 2))
	}
	ahead := g.scanner
	if ahead.skip(' '); g.has(partDay) || ahead.meridiem() {
		return g.once(partHour, x)
	}
	g.set(partDay, x)
	if g.has(partMonth) {
		return true
	}
	separator := g.dateSeparator()
	if separator == 0 {
		return true
	}
	named := isLetter(g.peek())
	if !g.month() {
		return false
	}
	if !named && (g.monthFirst && x <= 12 || g.parts[partMonth] > 12) {
		g.parts[partDay], g.parts[partMonth] = g.parts[partMonth], x
	}
	if !g.skip(separator) {
		return true
	}
	year, count := g.digits(4)
	if count == 2 {
		year = fullYear(year)
	}
	return (count == 2 || count == 4) && g.once(partYear, year)
}

func (g *guesser) word() bool {
	switch {
	case len(g.rest) > 1 && g.rest[1]-'0' <= 9 && g.skip('T'):
		return true
	case g.peek() == 'Z':
		return !g.has(partOffset) && g.offset()
	case g.skipWord("UTC"), g.skipWord("GMT"):
		g.set(partOffset, g.parts[partOffset])
	case g.skipWord("MSK"):
		g.set(partOffset, 3*secondsPerHour)
	case g.skipWord("MSD"):
		g.set(partOffset, 4*secondsPerHour)
	case !g.has(partMonth) && g.calendarName(partMonth), g.calendarName(partWeekday), !g.has(partMeridiem) && g.meridiem():
	default:
		return false
	}
	return !isLetter(g.peek())
}
