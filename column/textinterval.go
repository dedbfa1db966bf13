package column

import (
	"math"
	"strconv"
	"strings"

	"github.com/pgch/pgch/sqlerr"
)

// encodeInterval prints in the IntervalStyle "postgres".
func encodeInterval(dst []byte, v *Vector, row int) []byte {
	months, days, micros := SplitInterval(v.Wide(row))
	start, afterNegative := len(dst), false
	begin := func(negative bool) {
		if len(dst) > start {
			dst = append(dst, ' ')
		}
		if negative {
			dst = append(dst, '-')
		} else if afterNegative {
			dst = append(dst, '+')
		}
		afterNegative = negative
	}
	part := func(count int32, unit string) {
		if count == 0 {
			return
		}
		begin(count < 0)
		if dst = append(WideOf(int64(count)).appendMagnitude(dst), unit...); count != 1 {
			dst = append(dst, 's')
		}
	}
	part(months/12, " year")
	part(months%12, " mon")
	part(days, " day")
	if micros == 0 && len(dst) > start {
		return dst
	}
	begin(micros < 0)
	_, size := WideOf(micros).magnitude()
	seconds := size / MicrosPerSecond
	dst = appendPadded(dst, seconds/3600, 2)
	dst = appendTwoDigits(appendTwoDigits(dst, ':', uint32(seconds/60%60)), ':', uint32(seconds%60))
	return trimFraction(appendPadded(append(dst, '.'), size%MicrosPerSecond, microScale))
}

// intervalUnit has one of its fields set.
type intervalUnit struct{ months, days, micros int64 }

var (
	unitSecond = intervalUnit{micros: MicrosPerSecond}
	unitMinute = intervalUnit{micros: 60 * MicrosPerSecond}
	unitHour   = intervalUnit{micros: 3600 * MicrosPerSecond}
	unitDay    = intervalUnit{days: 1}
	unitWeek   = intervalUnit{days: 7}
	unitMonth  = intervalUnit{months: 1}
	unitYear   = intervalUnit{months: 12}
)

func findIntervalUnit(word string) (intervalUnit, bool) {
	switch word {
	case "us", "usec", "usecs", "usecond", "useconds", "microsecond", "microseconds":
		return intervalUnit{micros: 1}, true
	case "ms", "msec", "msecs", "msecond", "mseconds", "millisecond", "milliseconds":
		return intervalUnit{micros: 1000}, true
	case "s", "sec", "secs", "second", "seconds":
		return unitSecond, true
	case "m", "min", "mins", "minute", "minutes":
		return unitMinute, true
	case "h", "hr", "hrs", "hour", "hours":
		return unitHour, true
	case "d", "day", "days":
		return unitDay, true
	case "w", "week", "weeks":
		return unitWeek, true
	case "mon", "mons", "month", "months":
		return unitMonth, true
	case "y", "yr", "yrs", "year", "years":
		return unitYear, true
	case "dec", "decs", "decade", "decades":
		return intervalUnit{months: 120}, true
	case "c", "cent", "century", "centuries":
		return intervalUnit{months: 1200}, true
	case "mil", "mils", "millennium", "millennia":
		return intervalUnit{months: 12000}, true
	}
	return intervalUnit{}, false
}

// The units of ISO 8601, before and after its T.
var (
	isoDateUnits = map[string]intervalUnit{"y": unitYear, "m": unitMonth, "w": unitWeek, "d": unitDay}
	isoTimeUnits = map[string]intervalUnit{"h": unitHour, "m": unitMinute, "s": unitSecond}
)

// intervalScanner sums the quantities in the text of an interval.
type intervalScanner struct {
	rest                 cursor
	months, days, micros int64
	seen                 map[intervalUnit]bool
	malformed, overflow  bool
}

func parseInterval(text string) (Wide, error) {
	s := intervalScanner{rest: cursor(strings.ToLower(trimSpaces(text))), seen: map[intervalUnit]bool{}}
	if s.rest.accept('p') {
		s.scanISO()
	} else {
		s.scanWords()
	}
	switch {
	case s.malformed || len(s.seen) == 0:
		return Wide{}, syntaxError(TypeInterval, text)
	case s.overflow || s.months != int64(int32(s.months)) || s.days != int64(int32(s.days)):
		return Wide{}, sqlerr.New(sqlerr.IntervalFieldOverflow, `interval field value out of range: "%s"`, Excerpt(text))
	}
	return MakeInterval(int32(s.months), int32(s.days), s.micros), nil
}

// scanWords reads such as "1 year -2.5 days 04:05:06 ago" and the standard's "1-2 3 4:05".
func (s *intervalScanner) scanWords() {
	const blank = spaces + ","
	s.rest.accept('@')
	for s.rest.skip(blank); s.rest != "" && !s.malformed; s.rest.skip(blank) {
		if s.rest == "ago" {
			s.overflow = s.overflow || s.micros == math.MinInt64
			s.months, s.days, s.micros = -s.months, -s.days, -s.micros
			return
		}
		negative := s.rest.sign()
		s.rest.skip(spaces)
		whole := s.rest.digits()
		if s.rest.accept(':') {
			s.scanClock(negative, whole)
			continue
		}
		if s.rest.accept('-') {
			months := s.rest.digits()
			s.malformed, s.overflow = s.rest.peek() == '-', s.overflow || smallNumber(months) > 11
			s.add(negative, whole, "", unitYear)
			s.add(negative, months, "", unitMonth)
			continue
		}
		fraction := s.rest.fraction()
		s.rest.skip(spaces)
		word := s.rest.letters()
		unit, ok := findIntervalUnit(word)
		if word == "" {
			unit, ok = s.impliedUnit()
		}
		s.malformed = !ok
		s.add(negative, whole, fraction, unit)
	}
}

// impliedUnit gives a bare number its unit: seconds at the end, days before a clock.
func (s *intervalScanner) impliedUnit() (intervalUnit, bool) {
	if s.rest == "" {
		return unitSecond, true
	}
	ahead := s.rest
	ahead.sign()
	return unitDay, ahead.digits() != "" && ahead.peek() == ':'
}

// scanClock reads the rest of H:M, H:M:S[.f] or M:S.f.
func (s *intervalScanner) scanClock(negative bool, hours string) {
	minutes, seconds := s.rest.digits(), "0"
	if s.rest.accept(':') {
		seconds = s.rest.digits()
	} else if s.rest.peek() == '.' {
		hours, minutes, seconds = "0", hours, minutes
	}
	s.overflow = s.overflow || smallNumber(minutes) > 59 || smallNumber(seconds) > 60
	s.add(negative, hours, "", unitHour)
	s.add(negative, minutes, "", unitMinute)
	s.add(negative, seconds, s.rest.fraction(), unitSecond)
}

// scanISO reads what follows the P of P1Y2M3DT4H5M6S or P0001-02-03T04:05:06.
func (s *intervalScanner) scanISO() {
	units := isoDateUnits
	for s.rest != "" && !s.malformed {
		if s.rest.accept('t') {
			units = isoTimeUnits
			continue
		}
		negative, whole := s.rest.sign(), s.rest.digits()
		switch {
		case s.rest.accept(':'):
			s.scanClock(negative, whole)
		case s.rest.accept('-'):
			s.add(negative, whole, "", unitYear)
			if s.add(false, s.rest.digits(), "", unitMonth); s.rest.accept('-') {
				s.add(false, s.rest.digits(), "", unitDay)
			}
		default:
			fraction := s.rest.fraction()
			unit, ok := units[s.rest.take(min(len(s.rest), 1))]
			s.malformed = !ok
			s.add(negative, whole, fraction, unit)
		}
	}
}

// add counts whole.fraction units. A fraction of a year rounds to months; one
// of a month spills into days, at 30 to the month, and one of a day into time.
func (s *intervalScanner) add(negative bool, whole, fraction string, unit intervalUnit) {
	s.malformed = s.malformed || s.seen[unit] || whole+fraction == ""
	s.seen[unit] = true
	sign := "+0"
	if negative {
		sign = "-0"
	}
	count, err := strconv.ParseInt(sign+whole, 10, 64)
	s.overflow = s.overflow || err != nil
	part, _ := strconv.ParseFloat(sign+"."+fraction, 64)

	var spareMonths, spareDays float64
	switch {
	case unit.months > 1:
		spareMonths = math.RoundToEven(part * float64(unit.months))
		part = 0
	case unit.micros == 0:
		spareDays, part = math.Modf(part * float64(30*unit.months+unit.days))
		part *= MicrosPerDay
	default:
		part *= float64(unit.micros)
	}
	s.accumulate(&s.months, count, unit.months, spareMonths)
	s.accumulate(&s.days, count, unit.days, spareDays)
	s.accumulate(&s.micros, count, unit.micros, math.RoundToEven(part))
}

func (s *intervalScanner) accumulate(total *int64, count, unit int64, spare float64) {
	sum, fits := mulAdd(count, unit, *total)
	sum, stillFits := mulAdd(sum, 1, int64(spare))
	*total, s.overflow = sum, s.overflow || !fits || !stillFits
}
