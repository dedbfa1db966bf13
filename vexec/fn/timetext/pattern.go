// Package timetext prints and reads dates and times as ClickHouse's functions do: by a
// format in MySQL's or Joda's codes, in the plain forms of its conversions, or by guessing.
//
// A Pattern is immutable and a Reader keeps no state, so workers may share them.
// A Printer and a column.ZoneClock belong to one worker.
package timetext

import (
	"strings"

	"github.com/pgch/pgch/sqlerr"
)

// LastYear is the last that is read, and the last that has four digits.
const LastYear = 9999

const (
	secondsPerMinute = 60
	secondsPerHour   = 3600
	maxScale         = 9 // nanoseconds
)

func flag(b bool) uint32 {
	if b {
		return 1
	}
	return 0
}

func isLetter(c byte) bool { return (c|0x20)-'a' < 26 }

// patternPart is what a piece of a format stands for.
type patternPart uint8

const (
	partYear patternPart = iota
	partCentury
	partShortYear
	partISOYear
	partShortISOYear
	partISOWeek
	partDayOfYear
	partWeekday       // from Monday as 1
	partSundayWeekday // from Sunday as 0
	partQuarter
	partMonth
	partDay
	partHour
	partHourTo24
	partHourTo12
	partHourTo11
	partMinute
	partSecond
	partFraction // in nanoseconds
	partOffset   // in seconds

	// The parts from here on are not numbers.
	partMonthName
	partWeekdayName
	partMeridiem
	partEra
	partZoneName
	partLiteral
)

// reading holds the numbers that a clock and calendar show.
type reading [partMonthName]int64

// patternPiece is one code of a format, or the text between two.
type patternPiece struct {
	part patternPart
	// A number is printed with at least width digits, and parsed from least to most.
	// A name is cut to width letters, unless that is 0.
	width, least, most int
	literal            string
}

// Pattern is a compiled format.
type Pattern []patternPiece

// maxPatternBytes keeps what one row prints far below the limit on a batch.
const maxPatternBytes = 1 << 16

var errLongPattern = sqlerr.New(sqlerr.ProgramLimitExceeded, "the format of a time is longer than %d bytes", maxPatternBytes)

func paddedPiece(part patternPart, width int) patternPiece {
	return patternPiece{part: part, width: width, least: width, most: width}
}

var (
	mySQLCodes = map[byte]patternPiece{
		'Y': paddedPiece(partYear, 4), 'C': paddedPiece(partCentury, 2), 'y': paddedPiece(partShortYear, 2),
		'G': paddedPiece(partISOYear, 4), 'g': paddedPiece(partShortISOYear, 2), 'V': paddedPiece(partISOWeek, 2),
		'Q': paddedPiece(partQuarter, 1), 'm': paddedPiece(partMonth, 2), 'd': paddedPiece(partDay, 2), 'j': paddedPiece(partDayOfYear, 3),
		'u': paddedPiece(partWeekday, 1), 'w': paddedPiece(partSundayWeekday, 1),
		'H': paddedPiece(partHour, 2), 'I': paddedPiece(partHourTo12, 2), 'h': paddedPiece(partHourTo12, 2), 'i': paddedPiece(partMinute, 2),
		'S': paddedPiece(partSecond, 2), 's': paddedPiece(partSecond, 2), 'f': {part: partFraction, width: 6, least: 1, most: 6},
		'c': {part: partMonth, width: 2, least: 1, most: 2}, 'e': {part: partDay, width: 1, least: 1, most: 2},
		'k': {part: partHour, width: 2, least: 1, most: 2}, 'l': {part: partHourTo12, width: 2, least: 1, most: 2},
		'M': {part: partMonthName}, 'b': {part: partMonthName, width: 3}, 'W': {part: partWeekdayName}, 'a': {part: partWeekdayName, width: 3},
		'p': {part: partMeridiem}, 'z': {part: partOffset},
		'%': {part: partLiteral, literal: "%"}, 'n': {part: partLiteral, literal: "\n"}, 't': {part: partLiteral, literal: "\t"},
	}
	mySQLShorthands = map[byte]string{'F': "%Y-%m-%d", 'D': "%m/%d/%y", 'T': "%H:%i:%s", 'R': "%H:%i", 'r': "%h:%i %p"}

	// jodaCodes gives the most digits that each number usually has.
	jodaCodes = map[byte]patternPiece{
		'y': {part: partYear, most: 4}, 'Y': {part: partYear, most: 4}, 'C': {part: partCentury, most: 2},
		'x': {part: partISOYear, most: 4}, 'w': {part: partISOWeek, most: 2}, 'e': {part: partWeekday, most: 1},
		'M': {part: partMonth, most: 2}, 'd': {part: partDay, most: 2}, 'D': {part: partDayOfYear, most: 3},
		'H': {part: partHour, most: 2}, 'k': {part: partHourTo24, most: 2}, 'h': {part: partHourTo12, most: 2}, 'K': {part: partHourTo11, most: 2},
		'm': {part: partMinute, most: 2}, 's': {part: partSecond, most: 2}, 'S': {part: partFraction},
		'E': {part: partWeekdayName}, 'a': {part: partMeridiem}, 'G': {part: partEra}, 'z': {part: partZoneName}, 'Z': {part: partOffset},
	}
)

func unknownCode(code byte) error {
	return sqlerr.Unsupported("the code %+q in the format of a time", code)
}

func (p Pattern) withLiteral(text string) Pattern {
	if text == "" {
		return p
	}
	return append(p, patternPiece{part: partLiteral, literal: text})
}

// ParseMySQL compiles a format such as %Y-%m-%d.
func ParseMySQL(format string) (p Pattern, err error) {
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
			pieces, _ := ParseMySQL(long)
			p = append(p, pieces...)
		} else {
			return nil, unknownCode(rest[0])
		}
		format = rest[1:]
	}
}

// ParseJoda compiles a format such as yyyy-MM-dd.
func ParseJoda(format string) (p Pattern, err error) {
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
		case quoted || !isLetter(format[0]):
			p = p.withLiteral(format[:1])
		default:
			for n < len(format) && format[n] == format[0] {
				n++
			}
			piece, ok := jodaCodes[format[0]]
			if !ok {
				return nil, unknownCode(format[0])
			}
			p = append(p, piece.repeated(n))
		}
		format = format[n:]
	}
	return p, nil
}

// repeated gives the meaning of a Joda code that is written n times.
func (c patternPiece) repeated(n int) patternPiece {
	switch {
	case c.part == partYear && n == 2:
		return paddedPiece(partShortYear, 2)
	case c.part == partISOYear && n == 2:
		return paddedPiece(partShortISOYear, 2)
	case c.part == partMonth && n > 2:
		c.part = partMonthName
	}
	if c.part < partMonthName {
		c.width, c.least, c.most = n, 1, max(c.most, n)
	} else if n <= 3 {
		c.width = 3
	}
	return c
}

// has reports whether the pattern has any of the parts from first to last.
func (p Pattern) has(first, last patternPart) bool {
	for _, piece := range p {
		if piece.part >= first && piece.part <= last {
			return true
		}
	}
	return false
}

// OfPart returns the pattern of one part, by the name that dateName gives it, or nil.
func OfPart(name string) Pattern {
	part, ok := map[string]patternPart{
		"year": partYear, "quarter": partQuarter, "month": partMonthName, "week": partISOWeek, "dayofyear": partDayOfYear,
		"day": partDay, "weekday": partWeekdayName, "hour": partHour, "minute": partMinute, "second": partSecond,
	}[name]
	if !ok {
		return nil
	}
	return Pattern{{part: part}}
}

// FinestUnit returns the longest of month, day, hour and minute within which the pattern prints one text, or "".
func (p Pattern) FinestUnit() string {
	switch {
	case p.has(partSecond, partOffset):
		return ""
	case p.has(partMinute, partMinute):
		return "minute"
	case p.has(partHour, partHourTo11) || p.has(partMeridiem, partMeridiem):
		return "hour"
	case p.needsWeeks() || p.has(partDay, partDay):
		return "day"
	}
	return "month"
}

// needsWeeks reports whether the pattern has a part that setDate works out only on request.
func (p Pattern) needsWeeks() bool {
	return p.has(partISOYear, partSundayWeekday) || p.has(partWeekdayName, partWeekdayName)
}

// FractionDigits returns how many digits of a second the pattern has, up to 9.
func (p Pattern) FractionDigits() (digits int) {
	for _, piece := range p {
		if piece.part == partFraction {
			digits = min(piece.width, maxScale)
		}
	}
	return digits
}
