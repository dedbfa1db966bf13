package timetext

import (
	"strings"
	"time"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/vexec/fn/calendar"
)

// Reader reads whole days or seconds since 1970, and nanoseconds. The clock is that of the zone for text that names none.
type Reader func(text string, clock *column.ZoneClock) (whole, nanos int64, ok bool)

// scanner gathers the parts of a time from text. Its methods report whether they found what they read.
type scanner struct {
	rest  string
	parts reading
	// seen has a bit for each patternPart.
	seen      uint32
	afternoon bool
	zone      *time.Location
}

func (s *scanner) has(part patternPart) bool { return s.seen&(1<<part) != 0 }

func (s *scanner) set(part patternPart, x int64) {
	s.parts[part] = x
	s.seen |= 1 << part
}

// peek returns the next byte, or 0 at the end.
func (s *scanner) peek() byte {
	if s.rest == "" {
		return 0
	}
	return s.rest[0]
}

func (s *scanner) skip(c byte) bool {
	if s.rest == "" || s.rest[0] != c {
		return false
	}
	s.rest = s.rest[1:]
	return true
}

// skipWord ignores case.
func (s *scanner) skipWord(word string) bool {
	if len(s.rest) < len(word) || !strings.EqualFold(s.rest[:len(word)], word) {
		return false
	}
	s.rest = s.rest[len(word):]
	return true
}

// digits reads up to most digits, of which 18 always fit.
func (s *scanner) digits(most int) (x int64, count int) {
	rest := s.rest
	for most = min(most, len(rest)); count < most && rest[count]-'0' <= 9; count++ {
		x = 10*x + int64(rest[count]-'0')
	}
	s.rest = rest[count:]
	return x, count
}

func (s *scanner) number(part patternPart, least, most int) bool {
	x, count := s.digits(min(most, column.MaxNarrowDigits))
	s.set(part, x)
	return count >= least
}

// fraction reads up to most digits, and keeps the first nine.
func (s *scanner) fraction(most int) bool {
	x, count := s.digits(min(most, maxScale))
	s.digits(most - count)
	s.set(partFraction, x*column.Pow10[maxScale-count])
	return count > 0
}

// offset reads Z, or a sign and then h, hh, hmm, hhmm or hh:mm.
func (s *scanner) offset() bool {
	if s.skip('Z') {
		s.set(partOffset, 0)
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
	s.set(partOffset, sign*(hours*secondsPerHour+minutes*secondsPerMinute))
	return count > 0 && hours < 24 && minutes < 60
}

// calendarName reads the name of a month or weekday, whole or in three letters.
func (s *scanner) calendarName(part patternPart) bool {
	count, name := 12, func(i int) string { return time.Month(i).String() }
	if part == partWeekday {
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

func (s *scanner) meridiem() bool {
	if s.afternoon = s.skipWord("pm"); !s.afternoon && !s.skipWord("am") {
		return false
	}
	s.seen |= 1 << partMeridiem
	return true
}

func (s *scanner) zoneName() bool {
	end := strings.IndexAny(s.rest+" ", " ,;)]")
	zone, err := column.LoadZone(s.rest[:end])
	s.zone, s.rest = zone, s.rest[end:]
	return err == nil
}

func (s *scanner) piece(c *patternPiece) (ok bool) {
	switch c.part {
	case partLiteral:
		s.rest, ok = strings.CutPrefix(s.rest, c.literal)
		return ok
	case partMonthName:
		return s.calendarName(partMonth)
	case partWeekdayName:
		return s.calendarName(partWeekday)
	case partMeridiem:
		return s.meridiem()
	case partEra:
		return s.skipWord("AD") || s.skipWord("Anno Domini")
	case partZoneName:
		return s.zoneName()
	case partOffset:
		return s.offset()
	case partFraction:
		return s.fraction(c.most)
	case partDay:
		s.skip(' ') // as strftime pads it
	}
	return s.number(c.part, c.least, c.most)
}

// read is a Reader.
func (p Pattern) read(text string, clock *column.ZoneClock) (unix, nanos int64, ok bool) {
	s := scanner{rest: text}
	for i := range p {
		if !s.piece(&p[i]) {
			return 0, 0, false
		}
	}
	return s.instant(clock)
}

// or returns a part, or otherwise if it was not read.
func (s *scanner) or(part patternPart, otherwise int64) int64 {
	if s.has(part) {
		return s.parts[part]
	}
	return otherwise
}

// fullYear puts a year of two digits between 1970 and 2069.
func fullYear(short int64) int64 { return 1900 + short + 100*int64(flag(short < 70)) }

// day returns the date that the parts name. Those that are missing come from 1970-01-01.
func (s *scanner) day() (days int64, ok bool) {
	year := s.or(partYear, 1970)
	switch {
	case s.has(partYear):
	case s.has(partCentury):
		year = 100*min(s.parts[partCentury], 100) + s.parts[partShortYear]
	case s.has(partShortYear):
		year = fullYear(s.parts[partShortYear])
	case s.has(partShortISOYear):
		year = fullYear(s.parts[partShortISOYear])
	default:
		year = s.or(partISOYear, year)
	}
	switch {
	case year > LastYear:
		return 0, false
	case s.has(partMonth) || s.has(partDay):
	case s.has(partDayOfYear):
		days = column.DaysFromCivil(int(year), 1, 0) + s.parts[partDayOfYear]
		return days, s.parts[partDayOfYear] <= 366 && calendar.Year(days) == year
	case s.has(partISOWeek) || s.has(partISOYear) || s.has(partShortISOYear):
		week, weekday := s.or(partISOWeek, 1), s.or(partWeekday, (s.or(partSundayWeekday, 1)+6)%7+1)
		return calendar.ISOYearStart(year) + 7*(week-1) + weekday - 1, week >= 1 && week <= 53 && weekday >= 1 && weekday <= 7 && s.parts[partSundayWeekday] < 7
	}
	return calendar.Date(year, s.or(partMonth, 3*s.or(partQuarter, 1)-2), s.or(partDay, 1))
}

// second returns the time of day that the parts name.
func (s *scanner) second() (second int64, ok bool) {
	hour, least, most := s.parts[partHour], int64(0), int64(23)
	switch {
	case s.has(partHourTo24):
		hour, least, most = s.parts[partHourTo24], 1, 24
	case s.has(partHourTo12):
		hour, least, most = s.parts[partHourTo12], 1, 12
	case s.has(partHourTo11):
		hour, most = s.parts[partHourTo11], 11
	}
	ok = hour >= least && hour <= most && s.parts[partMinute] < 60 && s.parts[partSecond] < 60
	if hour %= 24; most <= 12 {
		hour = hour%12 + 12*int64(flag(s.afternoon))
	}
	return hour*secondsPerHour + s.parts[partMinute]*secondsPerMinute + s.parts[partSecond], ok
}

// instant returns the time that was read, if nothing is left over. A reading that
// a change of offset skips or repeats is the earlier instant, as in ClickHouse.
func (s *scanner) instant(clock *column.ZoneClock) (unix, nanos int64, ok bool) {
	day, validDay := s.day()
	second, validSecond := s.second()
	if !validDay || !validSecond || s.rest != "" {
		return 0, 0, false
	}
	switch local := day*column.SecondsPerDay + second; {
	case s.has(partOffset):
		unix = local - s.parts[partOffset]
	case s.zone != nil:
		named := column.ZoneClock{Zone: s.zone}
		unix, _ = named.Candidates(local)
	default:
		unix, _ = clock.Candidates(local)
	}
	return unix, s.parts[partFraction], true
}
