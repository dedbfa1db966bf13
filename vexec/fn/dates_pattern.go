package fn

import (
	"strings"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/sqlerr"
)

// This file compiles the formats, in MySQL's and Joda's codes, by which times are printed and parsed.

// patternPart is what a piece of a format stands for.
type patternPart uint8

const (
	timeYear patternPart = iota
	timeCentury
	timeShortYear
	timeISOYear
	timeShortISOYear
	timeISOWeek
	timeDayOfYear
	timeWeekday       // from Monday as 1
	timeSundayWeekday // from Sunday as 0
	timeQuarter
	timeMonth
	timeDay
	timeHour
	timeHourTo24
	timeHourTo12
	timeHourTo11
	timeMinute
	timeSecond
	timeFraction // in nanoseconds
	timeOffset   // in seconds

	// The parts from here on are not numbers.
	timeMonthName
	timeWeekdayName
	timeMeridiem
	timeEra
	timeZoneName
	timeLiteral
)

// timeReading holds the numbers that a clock and calendar show.
type timeReading [timeMonthName]int64

// timePiece is one code of a format, or the text between two.
type timePiece struct {
	part patternPart
	// A number is printed with at least width digits, and parsed from least to most.
	// A name is cut to width letters, unless that is 0.
	width, least, most int
	literal            string
}

type timePattern []timePiece

// maxPatternBytes keeps what one row prints far below the limit on a batch.
const maxPatternBytes = 1 << 16

var errLongPattern = sqlerr.New(sqlerr.ProgramLimitExceeded, "the format of a time is longer than %d bytes", maxPatternBytes)

func paddedPiece(part patternPart, width int) timePiece {
	return timePiece{part: part, width: width, least: width, most: width}
}

var (
	mySQLCodes = map[byte]timePiece{
		'Y': paddedPiece(timeYear, 4), 'C': paddedPiece(timeCentury, 2), 'y': paddedPiece(timeShortYear, 2),
		'G': paddedPiece(timeISOYear, 4), 'g': paddedPiece(timeShortISOYear, 2), 'V': paddedPiece(timeISOWeek, 2),
		'Q': paddedPiece(timeQuarter, 1), 'm': paddedPiece(timeMonth, 2), 'd': paddedPiece(timeDay, 2), 'j': paddedPiece(timeDayOfYear, 3),
		'u': paddedPiece(timeWeekday, 1), 'w': paddedPiece(timeSundayWeekday, 1),
		'H': paddedPiece(timeHour, 2), 'I': paddedPiece(timeHourTo12, 2), 'h': paddedPiece(timeHourTo12, 2), 'i': paddedPiece(timeMinute, 2),
		'S': paddedPiece(timeSecond, 2), 's': paddedPiece(timeSecond, 2), 'f': {part: timeFraction, width: 6, least: 1, most: 6},
		'c': {part: timeMonth, width: 2, least: 1, most: 2}, 'e': {part: timeDay, width: 1, least: 1, most: 2},
		'k': {part: timeHour, width: 2, least: 1, most: 2}, 'l': {part: timeHourTo12, width: 2, least: 1, most: 2},
		'M': {part: timeMonthName}, 'b': {part: timeMonthName, width: 3}, 'W': {part: timeWeekdayName}, 'a': {part: timeWeekdayName, width: 3},
		'p': {part: timeMeridiem}, 'z': {part: timeOffset},
		'%': {part: timeLiteral, literal: "%"}, 'n': {part: timeLiteral, literal: "\n"}, 't': {part: timeLiteral, literal: "\t"},
	}
	mySQLShorthands = map[byte]string{'F': "%Y-%m-%d", 'D': "%m/%d/%y", 'T': "%H:%i:%s", 'R': "%H:%i", 'r': "%h:%i %p"}

	// jodaCodes gives the most digits that each number usually has.
	jodaCodes = map[byte]timePiece{
		'y': {part: timeYear, most: 4}, 'Y': {part: timeYear, most: 4}, 'C': {part: timeCentury, most: 2},
		'x': {part: timeISOYear, most: 4}, 'w': {part: timeISOWeek, most: 2}, 'e': {part: timeWeekday, most: 1},
		'M': {part: timeMonth, most: 2}, 'd': {part: timeDay, most: 2}, 'D': {part: timeDayOfYear, most: 3},
		'H': {part: timeHour, most: 2}, 'k': {part: timeHourTo24, most: 2}, 'h': {part: timeHourTo12, most: 2}, 'K': {part: timeHourTo11, most: 2},
		'm': {part: timeMinute, most: 2}, 's': {part: timeSecond, most: 2}, 'S': {part: timeFraction},
		'E': {part: timeWeekdayName}, 'a': {part: timeMeridiem}, 'G': {part: timeEra}, 'z': {part: timeZoneName}, 'Z': {part: timeOffset},
	}
)

func unknownTimeCode(code byte) error {
	return sqlerr.Unsupported("the code %+q in the format of a time", code)
}

func (p timePattern) withLiteral(text string) timePattern {
	if text == "" {
		return p
	}
	return append(p, timePiece{part: timeLiteral, literal: text})
}

func parseMySQLPattern(format string) (p timePattern, err error) {
	if len(format) > maxPatternBytes {
		return nil, errLongPattern
	}
	for {
		literal, rest, found := strings.Cut(format, "%")
		if p = p.withLiteral(literal); !found {
			return p, nil
		}
		if rest == "" {
			return nil, sqlerr.New(sqlerr.InvalidParameterValue, "the format of a time must not end in %%")
		}
		if piece, ok := mySQLCodes[rest[0]]; ok {
			p = append(p, piece)
		} else if long, ok := mySQLShorthands[rest[0]]; ok {
			pieces, _ := parseMySQLPattern(long)
			p = append(p, pieces...)
		} else {
			return nil, unknownTimeCode(rest[0])
		}
		format = rest[1:]
	}
}

func parseJodaPattern(format string) (p timePattern, err error) {
	if len(format) > maxPatternBytes {
		return nil, errLongPattern
	}
	for quoted := false; format != "" || quoted; {
		n := 1
		switch {
		case format == "":
			return nil, sqlerr.New(sqlerr.InvalidParameterValue, "the format of a time has a quote that is not closed")
		case strings.HasPrefix(format, "''"):
			p, n = p.withLiteral("'"), 2
		case format[0] == '\'':
			quoted = !quoted
		case quoted || !isTimeLetter(format[0]):
			p = p.withLiteral(format[:1])
		default:
			for n < len(format) && format[n] == format[0] {
				n++
			}
			piece, ok := jodaCodes[format[0]]
			if !ok {
				return nil, unknownTimeCode(format[0])
			}
			p = append(p, piece.repeated(n))
		}
		format = format[n:]
	}
	return p, nil
}

// repeated gives the meaning of a Joda code that is written n times.
func (c timePiece) repeated(n int) timePiece {
	switch {
	case c.part == timeYear && n == 2:
		return paddedPiece(timeShortYear, 2)
	case c.part == timeISOYear && n == 2:
		return paddedPiece(timeShortISOYear, 2)
	case c.part == timeMonth && n > 2:
		c.part = timeMonthName
	}
	if c.part < timeMonthName {
		c.width, c.least, c.most = n, 1, max(c.most, n)
	} else if n <= 3 {
		c.width = 3
	}
	return c
}

// has reports whether the pattern has any of the parts from first to last.
func (p timePattern) has(first, last patternPart) bool {
	for _, piece := range p {
		if piece.part >= first && piece.part <= last {
			return true
		}
	}
	return false
}

// setDate sets the parts of a day, but for the costlier ones from timeISOYear to timeSundayWeekday unless all is set.
func (r *timeReading) setDate(days int64, all bool) {
	year, month, day := column.CivilFromDays(days)
	r[timeYear], r[timeMonth], r[timeDay], r[timeQuarter] = int64(year), int64(month), int64(day), int64(month+2)/3
	r[timeCentury], r[timeShortYear] = column.FloorDiv(int64(year), 100)
	if all {
		thursday := thursdayOf(days)
		r[timeISOYear], r[timeISOWeek] = unitYear.number(thursday), (dayOfYear(thursday)+6)/7
		_, r[timeShortISOYear] = column.FloorDiv(r[timeISOYear], 100)
		r[timeDayOfYear], r[timeWeekday] = days-column.DaysFromCivil(year, 1, 0), days-thursday+4
		r[timeSundayWeekday] = r[timeWeekday] % 7
	}
}

func (r *timeReading) setClock(second uint32) {
	hour := second / secondsPerHour
	r[timeHour], r[timeHourTo24], r[timeHourTo12], r[timeHourTo11] = int64(hour), int64((hour+23)%24+1), int64((hour+11)%12+1), int64(hour%12)
	r[timeMinute], r[timeSecond] = int64(second/60%60), int64(second%60)
}
