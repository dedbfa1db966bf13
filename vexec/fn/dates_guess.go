package fn

import (
	"time"

	"github.com/pgch/pgch/column"
)

// timeGuesser reads a time whose layout is not known. Each run of digits or letters
// is taken for the likeliest part that is still missing.
type timeGuesser struct {
	timeScanner
	monthFirst bool
}

// bindBestEffort gives a Stable call, since the statement's time supplies a missing year.
func bindBestEffort(usual *column.Type, monthFirst bool, failure misreading) bindFunc {
	return func(env *Env, args []Arg) (*Call, error) {
		call, err := bindReadInstant(usual, guessTime(monthFirst, env.Now), failure)(env, args)
		if call != nil {
			call.Stability = Stable
		}
		return call, err
	}
}

// guessTime returns a timeTextReader. monthFirst settles dates such as 05/03/2024.
func guessTime(monthFirst bool, now time.Time) timeTextReader {
	return func(text string, clock *column.ZoneClock) (unix, nanos int64, ok bool) {
		if unix, nanos, ok = readISOTime(text, clock); ok {
			return unix, nanos, true
		}
		g := timeGuesser{timeScanner{rest: text}, monthFirst}
		if unix, nanos, ok = g.unixTime(); ok {
			return unix, nanos, true
		}
		for g.rest = text; g.rest != ""; {
			if !g.token() {
				return 0, 0, false
			}
		}
		if g.has(timeMeridiem) && g.parts[timeHour] >= 1 && g.parts[timeHour] <= 12 {
			g.set(timeHourTo12, g.parts[timeHour])
		}
		if g.has(timeYear) {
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
		s := timeScanner{rest: text[len(time.DateTime):]}
		ok = !s.skip('.') || s.fraction(len(s.rest))
		if nanos = s.parts[timeFraction]; s.rest != "" {
			ok = ok && s.offset() && s.rest == ""
			return local - s.parts[timeOffset], nanos, ok
		}
	}
	unix, _ = clock.Candidates(local)
	return unix, nanos, ok
}

// unixTime reads text that is only the seconds since 1970, or their thousandths, millionths or billionths.
func (g *timeGuesser) unixTime() (unix, nanos int64, ok bool) {
	unix, count := g.digits(10)
	if count < 9 {
		return 0, 0, false
	}
	if g.skip('.') {
		ok = g.fraction(len(g.rest))
	} else if ok = len(g.rest)%3 == 0 && len(g.rest) <= maxTimeScale; ok && g.rest != "" {
		g.fraction(maxTimeScale)
	}
	nanos, ok = g.parts[timeFraction], ok && g.rest == ""
	g.seen, g.parts[timeFraction] = 0, 0
	return unix, nanos, ok
}

// latestInstant takes a time with no year for this year's or, if that is still to come, for last year's.
func (g *timeGuesser) latestInstant(clock *column.ZoneClock, now time.Time) (unix, nanos int64, ok bool) {
	if !g.has(timeMonth) && !g.has(timeDay) && !g.has(timeHour) {
		return 0, 0, false
	}
	g.set(timeYear, int64(now.UTC().Year()))
	if unix, nanos, ok = g.instant(clock); ok && (unix <= now.Unix() || !g.has(timeMonth)) {
		return unix, nanos, true
	}
	g.parts[timeYear]--
	return g.instant(clock)
}

func (g *timeGuesser) token() bool {
	switch c := g.peek(); {
	case c-'0' <= 9:
		return g.numbers()
	case isTimeLetter(c):
		return g.word()
	case c == '.' && g.has(timeHour):
		return !g.has(timeFraction) && g.skip(c) && g.fraction(len(g.rest))
	case c == '+', c == '-' && (g.has(timeHour) || g.has(timeYear) && g.has(timeDay)):
		return g.parts[timeOffset] == 0 && g.offset()
	default:
		return (c == ' ' || c == ',' || c == '-' || c == '.' || c == '/') && g.skip(c)
	}
}

// once sets a part that must not have been read before.
func (g *timeGuesser) once(part patternPart, x int64) bool {
	fresh := !g.has(part)
	g.set(part, x)
	return fresh
}

func (g *timeGuesser) dateDigits(x int64) bool {
	return g.once(timeYear, x/10000) && g.once(timeMonth, x/100%100) && g.once(timeDay, x%100)
}

func (g *timeGuesser) clockDigits(x int64) bool {
	return g.once(timeHour, x/10000) && g.once(timeMinute, x/100%100) && g.once(timeSecond, x%100)
}

func (g *timeGuesser) numbers() bool {
	switch x, count := g.digits(column.MaxNarrowDigits); {
	case count == 14:
		return g.dateDigits(x/1e6) && g.clockDigits(x%1e6)
	case count == 8:
		return g.dateDigits(x)
	case count == 6 && !g.has(timeYear) && !g.has(timeMonth):
		return g.once(timeYear, x/100) && g.once(timeMonth, x%100)
	case count == 6:
		return g.clockDigits(x)
	case count == 4 && !g.has(timeYear):
		return g.once(timeYear, x) && g.afterYear()
	case count == 4:
		return g.clockDigits(100 * x)
	case count <= 2:
		return g.smallNumber(x)
	}
	return false
}

// dateSeparator reads and returns what may stand between the numbers of a date, or returns 0.
func (g *timeGuesser) dateSeparator() byte {
	if c := g.peek(); (c == '-' || c == '/' || c == '.') && g.skip(c) {
		return c
	}
	return 0
}

func (g *timeGuesser) month() bool {
	if isTimeLetter(g.peek()) {
		return g.calendarName(timeMonth)
	}
	return g.number(timeMonth, 1, 2)
}

func (g *timeGuesser) afterYear() bool {
	if g.has(timeMonth) {
		return true
	}
	separator := g.dateSeparator()
	return separator == 0 || g.month() && (!g.skip(separator) || !g.has(timeDay) && g.number(timeDay, 1, 2))
}

// smallNumber places one or two digits by what follows them.
func (g *timeGuesser) smallNumber(x int64) bool {
	if g.skip(':') {
		return g.once(timeHour, x) && g.number(timeMinute, 1, 2) && (!g.skip(':') || g.number(timeSecond, 1, 2))
	}
	ahead := g.timeScanner
	if ahead.skip(' '); g.has(timeDay) || ahead.meridiem() {
		return g.once(timeHour, x)
	}
	g.set(timeDay, x)
	if g.has(timeMonth) {
		return true
	}
	separator := g.dateSeparator()
	if separator == 0 {
		return true
	}
	named := isTimeLetter(g.peek())
	if !g.month() {
		return false
	}
	if !named && (g.monthFirst && x <= 12 || g.parts[timeMonth] > 12) {
		g.parts[timeDay], g.parts[timeMonth] = g.parts[timeMonth], x
	}
	if !g.skip(separator) {
		return true
	}
	year, count := g.digits(4)
	if count == 2 {
		year = fullYear(year)
	}
	return (count == 2 || count == 4) && g.once(timeYear, year)
}

func (g *timeGuesser) word() bool {
	switch {
	case len(g.rest) > 1 && g.rest[1]-'0' <= 9 && g.skip('T'):
		return true
	case g.peek() == 'Z':
		return !g.has(timeOffset) && g.offset()
	case g.skipWord("UTC"), g.skipWord("GMT"):
		g.set(timeOffset, g.parts[timeOffset])
	case g.skipWord("MSK"):
		g.set(timeOffset, 3*secondsPerHour)
	case g.skipWord("MSD"):
		g.set(timeOffset, 4*secondsPerHour)
	case !g.has(timeMonth) && g.calendarName(timeMonth), g.calendarName(timeWeekday), !g.has(timeMeridiem) && g.meridiem():
	default:
		return false
	}
	return !isTimeLetter(g.peek())
}
