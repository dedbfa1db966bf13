package fn

import (
	"strings"
	"time"

	"github.com/pgch/pgch/column"
)

// This file reads times by a format.

// timeScanner gathers the parts of a time from text. Its methods report whether they found what they read.
type timeScanner struct {
	rest  string
	parts timeReading
	// seen has a bit for each patternPart.
	seen      uint32
	afternoon bool
	zone      *time.Location
}

func isTimeLetter(c byte) bool { return (c|0x20)-'a' < 26 }

func (s *timeScanner) has(part patternPart) bool { return s.seen&(1<<part) != 0 }

func (s *timeScanner) set(part patternPart, x int64) {
	s.parts[part] = x
	s.seen |= 1 << part
}

// peek returns the next byte, or 0 at the end.
func (s *timeScanner) peek() byte {
	if s.rest == "" {
		return 0
	}
	return s.rest[0]
}

func (s *timeScanner) skip(c byte) bool {
	if s.rest == "" || s.rest[0] != c {
		return false
	}
	s.rest = s.rest[1:]
	return true
}

// skipWord ignores case.
func (s *timeScanner) skipWord(word string) bool {
	if len(s.rest) < len(word) || !strings.EqualFold(s.rest[:len(word)], word) {
		return false
	}
	s.rest = s.rest[len(word):]
	return true
}

// digits reads up to most digits, of which 18 always fit.
func (s *timeScanner) digits(most int) (x int64, count int) {
	rest := s.rest
	for most = min(most, len(rest)); count < most && rest[count]-'0' <= 9; count++ {
		x = 10*x + int64(rest[count]-'0')
	}
	s.rest = rest[count:]
	return x, count
}

func (s *timeScanner) number(part patternPart, least, most int) bool {
	x, count := s.digits(min(most, column.MaxNarrowDigits))
	s.set(part, x)
	return count >= least
}

// fraction reads up to most digits, and keeps the first nine.
func (s *timeScanner) fraction(most int) bool {
	x, count := s.digits(min(most, maxTimeScale))
	s.digits(most - count)
	s.set(timeFraction, x*column.Pow10[maxTimeScale-count])
	return count > 0
}

// offset reads Z, or a sign and then h, hh, hmm, hhmm or hh:mm.
func (s *timeScanner) offset() bool {
	if s.skip('Z') {
		s.set(timeOffset, 0)
		return true
	}
	sign := 1 - 2*int64(flag(s.peek() == '-'))
	if !s.skip('+') && !s.skip('-') {
		return false
	}
	hours, count := s.digits(4)
	var minutes int64
	if count > 2 {
		hours, minutes = hours/100, hours%100
	} else if count > 0 && s.skip(':') {
		minutes, count = s.digits(2)
	}
	s.set(timeOffset, sign*(hours*secondsPerHour+minutes*secondsPerMinute))
	return count > 0 && hours < 24 && minutes < 60
}

// calendarName reads the name of a month or weekday, whole or in three letters.
func (s *timeScanner) calendarName(part patternPart) bool {
	count, name := 12, func(i int) string { return time.Month(i).String() }
	if part == timeWeekday {
		count, name = 7, func(i int) string { return time.Weekday(i % 7).String() }
	}
	for i := 1; i <= count; i++ {
		if name := name(i); s.peek()|0x20 == name[0]|0x20 && s.skipWord(name[:3]) {
			s.skipWord(name[3:])
			s.set(part, int64(i))
			return true
		}
	}
	return false
}

func (s *timeScanner) meridiem() bool {
	if s.afternoon = s.skipWord("pm"); !s.afternoon && !s.skipWord("am") {
		return false
	}
	s.seen |= 1 << timeMeridiem
	return true
}

func (s *timeScanner) zoneName() bool {
	end := strings.IndexAny(s.rest+" ", " ,;)]")
	zone, err := column.LoadZone(s.rest[:end])
	s.zone, s.rest = zone, s.rest[end:]
	return err == nil
}

func (s *timeScanner) piece(c *timePiece) (ok bool) {
	switch c.part {
	case timeLiteral:
		s.rest, ok = strings.CutPrefix(s.rest, c.literal)
		return ok
	case timeMonthName:
		return s.calendarName(timeMonth)
	case timeWeekdayName:
		return s.calendarName(timeWeekday)
	case timeMeridiem:
		return s.meridiem()
	case timeEra:
		return s.skipWord("AD") || s.skipWord("Anno Domini")
	case timeZoneName:
		return s.zoneName()
	case timeOffset:
		return s.offset()
	case timeFraction:
		return s.fraction(c.most)
	case timeDay:
		s.skip(' ') // as strftime pads it
	}
	return s.number(c.part, c.least, c.most)
}

// read is a timeTextReader.
func (p timePattern) read(text string, clock *column.ZoneClock) (unix, nanos int64, ok bool) {
	s := timeScanner{rest: text}
	for i := range p {
		if !s.piece(&p[i]) {
			return 0, 0, false
		}
	}
	return s.instant(clock)
}

// or returns a part, or otherwise if it was not read.
func (s *timeScanner) or(part patternPart, otherwise int64) int64 {
	if s.has(part) {
		return s.parts[part]
	}
	return otherwise
}

// fullYear puts a year of two digits between 1970 and 2069.
func fullYear(short int64) int64 { return 1900 + short + 100*int64(flag(short < 70)) }

// day returns the date that the parts name. Those that are missing come from 1970-01-01.
func (s *timeScanner) day() (days int64, ok bool) {
	year := s.or(timeYear, 1970)
	switch {
	case s.has(timeYear):
	case s.has(timeCentury):
		year = 100*min(s.parts[timeCentury], 100) + s.parts[timeShortYear]
	case s.has(timeShortYear):
		year = fullYear(s.parts[timeShortYear])
	case s.has(timeShortISOYear):
		year = fullYear(s.parts[timeShortISOYear])
	default:
		year = s.or(timeISOYear, year)
	}
	switch {
	case year > lastCivilYear:
		return 0, false
	case s.has(timeMonth) || s.has(timeDay):
	case s.has(timeDayOfYear):
		days = column.DaysFromCivil(int(year), 1, 0) + s.parts[timeDayOfYear]
		return days, s.parts[timeDayOfYear] <= 366 && unitYear.number(days) == year
	case s.has(timeISOWeek) || s.has(timeISOYear) || s.has(timeShortISOYear):
		week, weekday := s.or(timeISOWeek, 1), s.or(timeWeekday, (s.or(timeSundayWeekday, 1)+6)%7+1)
		return isoWeekOne(year) + 7*(week-1) + weekday - 1, week >= 1 && week <= 53 && weekday >= 1 && weekday <= 7 && s.parts[timeSundayWeekday] < 7
	}
	return checkedDate(year, s.or(timeMonth, 3*s.or(timeQuarter, 1)-2), s.or(timeDay, 1))
}

// second returns the time of day that the parts name.
func (s *timeScanner) second() (second int64, ok bool) {
	hour, least, most := s.parts[timeHour], int64(0), int64(23)
	switch {
	case s.has(timeHourTo24):
		hour, least, most = s.parts[timeHourTo24], 1, 24
	case s.has(timeHourTo12):
		hour, least, most = s.parts[timeHourTo12], 1, 12
	case s.has(timeHourTo11):
		hour, most = s.parts[timeHourTo11], 11
	}
	ok = hour >= least && hour <= most && s.parts[timeMinute] < 60 && s.parts[timeSecond] < 60
	if hour %= 24; most <= 12 {
		hour = hour%12 + 12*int64(flag(s.afternoon))
	}
	return hour*secondsPerHour + s.parts[timeMinute]*secondsPerMinute + s.parts[timeSecond], ok
}

// instant returns the time that was read, if nothing is left over. A reading that
// a change of offset skips or repeats is the earlier instant, as in ClickHouse.
func (s *timeScanner) instant(clock *column.ZoneClock) (unix, nanos int64, ok bool) {
	day, validDay := s.day()
	second, validSecond := s.second()
	if !validDay || !validSecond || s.rest != "" {
		return 0, 0, false
	}
	switch local := day*column.SecondsPerDay + second; {
	case s.has(timeOffset):
		unix = local - s.parts[timeOffset]
	case s.zone != nil:
		named := column.ZoneClock{Zone: s.zone}
		unix, _ = named.Candidates(local)
	default:
		unix, _ = clock.Candidates(local)
	}
	return unix, s.parts[timeFraction], true
}
