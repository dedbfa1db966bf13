package timetext

import (
	"encoding/binary"
	"slices"
	"strings"
	"time"

	"github.com/pgch/pgch/column"
)

// This file reads the plain forms that ClickHouse's lenient conversions take.

// separator reads any one byte but a digit.
func (s *scanner) separator() bool { return s.peek()-'0' > 9 && s.skip(s.peek()) }

// plainDate reads YYYYMMDD, or a year, month and day with any separators.
func (s *scanner) plainDate() bool {
	if !s.number(partYear, 4, 4) {
		return false
	}
	if s.separator() {
		return s.number(partMonth, 1, 2) && s.separator() && s.number(partDay, 1, 2)
	}
	return s.number(partMonth, 2, 2) && s.number(partDay, 2, 2)
}

// plainClock reads hh:mm:ss and any fraction.
func (s *scanner) plainClock() bool {
	return s.number(partHour, 2, 2) && s.separator() && s.number(partMinute, 2, 2) && s.separator() && s.number(partSecond, 2, 2) &&
		(!s.skip('.') || s.fraction(len(s.rest)))
}

// plainTime reads a date and perhaps a time of day.
func (s *scanner) plainTime() bool {
	return s.plainDate() && (!s.skip(' ') && !s.skip('T') || s.plainClock())
}

// threePairs reads eight bytes such as 12:34:56, all at once.
func threePairs(text string, separator uint64) (first, second, third int64, ok bool) {
	const zeros, separators, headroom, signs = 0x3030_00_3030_00_3030, 0x01_0000_01_0000, 0x7676_7f_7676_7f_7676, 0x8080_8080_8080_8080
	x := binary.LittleEndian.Uint64([]byte(text[:8])) ^ zeros ^ separator*separators
	pairs := 10*x + x>>8
	return int64(uint8(pairs)), int64(uint8(pairs >> 24)), int64(uint8(pairs >> 48)), (x|(x+headroom))&signs == 0
}

// isoDayOf is the fast path for text that starts YYYY-MM-DD, as most does.
func isoDayOf(text string) (days int64, ok bool) {
	if len(text) < len(time.DateOnly) || text[0]-'0' > 9 || text[1]-'0' > 9 {
		return 0, false
	}
	short, month, day, ok := threePairs(text[2:], '-')
	year := 1000*int(text[0]-'0') + 100*int(text[1]-'0') + int(short)
	if !ok || month < 1 || month > 12 || day < 1 || day > 28 && int(day) > column.DaysInMonth(year, int(month)) {
		return 0, false
	}
	return column.DaysFromCivil(year, int(month), int(day)), true
}

// isoSecondOf is isoDayOf for YYYY-MM-DD hh:mm:ss, with a space or a T. It returns a reading of a clock.
func isoSecondOf(text string) (local int64, ok bool) {
	if len(text) < len(time.DateTime) || text[10] != ' ' && text[10] != 'T' {
		return 0, false
	}
	days, isDate := isoDayOf(text)
	hour, minute, second, isClock := threePairs(text[11:], ':')
	return days*column.SecondsPerDay + hour*secondsPerHour + minute*secondsPerMinute + second, isDate && isClock && hour < 24 && minute < 60 && second < 60
}

// Reader returns the reader of text that follows the pattern.
func (p Pattern) Reader() Reader {
	if form := p.form(); form == nil || string(form.blank) != "0000-00-00 00:00:00" || !slices.EqualFunc(form.pairs,
		[]patternPart{partCentury, partShortYear, partMonth, partDay, partHour, partMinute, partSecond},
		func(pair digitPair, part patternPart) bool { return pair.part == part }) {
		return p.read
	}
	return func(text string, clock *column.ZoneClock) (unix, nanos int64, ok bool) {
		if local, ok := isoSecondOf(text); ok && len(text) == len(time.DateTime) && text[10] == ' ' {
			unix, _ = clock.Candidates(local)
			return unix, 0, true
		}
		return p.read(text, clock)
	}
}

// ReadDate reads a date, and passes over any time of day.
func ReadDate(text string, _ *column.ZoneClock) (days, _ int64, ok bool) {
	if days, ok := isoDayOf(text); ok && len(text) == len(time.DateOnly) {
		return days, 0, true
	}
	s := scanner{rest: text}
	if !s.plainTime() || s.rest != "" {
		return 0, 0, false
	}
	days, ok = s.day()
	return days, 0, ok
}

// ReadTime reads a date and perhaps a time of day, or else Unix seconds if they have more digits than a year.
func ReadTime(text string, clock *column.ZoneClock) (unix, nanos int64, ok bool) {
	if local, ok := isoSecondOf(text); ok && len(text) == len(time.DateTime) {
		unix, _ = clock.Candidates(local)
		return unix, 0, true
	}
	s := scanner{rest: text}
	if unix, count := s.digits(column.MaxNarrowDigits); count > 4 {
		ok = (!s.skip('.') || s.fraction(len(s.rest))) && s.rest == ""
		return unix, s.parts[partFraction], ok
	}
	if s.rest = text; len(text) < len("YYYY-MM-DD") || !s.plainTime() {
		return 0, 0, false
	}
	return s.instant(clock)
}

// ReadSecond is ReadTime for text that must have no fraction.
func ReadSecond(text string, clock *column.ZoneClock) (unix, nanos int64, ok bool) {
	unix, _, ok = ReadTime(text, clock)
	return unix, 0, ok && strings.IndexByte(text[min(len(text), len("YYYY.MM.DD")):], '.') < 0
}

// ReadClock reads a time of day, as the seconds since midnight.
func ReadClock(text string, _ *column.ZoneClock) (second, nanos int64, ok bool) {
	s := scanner{rest: text}
	if !s.plainClock() || s.rest != "" {
		return 0, 0, false
	}
	second, ok = s.second()
	return second, s.parts[partFraction], ok
}
