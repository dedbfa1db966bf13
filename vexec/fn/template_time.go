package fn

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/sqlerr"
	"github.com/pgch/pgch/vexec/fn/calendar"
)

// timePart is what a keyword of a template stands for. Those before partHour depend on the date alone.
type timePart uint8

const (
	partPlain timePart = iota
	partYear
	partGroupedYear
	partISOYear
	partCentury
	partEra
	partQuarter
	partMonth
	partMonthName
	partRomanMonth
	partWeek
	partISOWeek
	partWeekOfMonth
	partDay
	partDayOfYear
	partISODayOfYear
	partWeekday
	partISOWeekday
	partDayName
	partJulian
	partHour
	partHour12
	partMeridiem
	partMinute
	partSecond
	partSecondOfDay
	partFraction
	partZoneName
	partOffset
	partOffsetHours
	partOffsetMinutes
	partCount
)

// timeKeyword describes a keyword. A number has a width, and a word its choices in upper case.
type timeKeyword struct {
	part  timePart
	width int
	words []string
}

var (
	monthWords = strings.Fields("JANUARY FEBRUARY MARCH APRIL MAY JUNE JULY AUGUST SEPTEMBER OCTOBER NOVEMBER DECEMBER")
	dayWords   = strings.Fields("SUNDAY MONDAY TUESDAY WEDNESDAY THURSDAY FRIDAY SATURDAY")
	romanWords = strings.Fields("I II III IV V VI VII VIII IX X XI XII")

	timeKeywords = map[string]timeKeyword{
		"YYYY": {partYear, 4, nil}, "YYY": {partYear, 3, nil}, "YY": {partYear, 2, nil}, "Y": {partYear, 1, nil}, "Y,YYY": {partGroupedYear, 0, nil},
		"IYYY": {partISOYear, 4, nil}, "IYY": {partISOYear, 3, nil}, "IY": {partISOYear, 2, nil}, "I": {partISOYear, 1, nil},
		"CC": {partCentury, 2, nil}, "Q": {partQuarter, 1, nil}, "MM": {partMonth, 2, nil}, "J": {partJulian, 1, nil},
		"AD": {partEra, 0, []string{"AD", "BC"}}, "A.D.": {partEra, 0, []string{"A.D.", "B.C."}},
		"BC": {partEra, 0, []string{"AD", "BC"}}, "B.C.": {partEra, 0, []string{"A.D.", "B.C."}},
		"MONTH": {partMonthName, 9, monthWords}, "MON": {partMonthName, 3, abbreviated(monthWords)}, "RM": {partRomanMonth, 4, romanWords},
		"DAY": {partDayName, 9, dayWords}, "DY": {partDayName, 3, abbreviated(dayWords)},
		"WW": {partWeek, 2, nil}, "IW": {partISOWeek, 2, nil}, "W": {partWeekOfMonth, 1, nil},
		"DDD": {partDayOfYear, 3, nil}, "IDDD": {partISODayOfYear, 3, nil}, "DD": {partDay, 2, nil}, "D": {partWeekday, 1, nil}, "ID": {partISOWeekday, 1, nil},
		"HH24": {partHour, 2, nil}, "HH12": {partHour12, 2, nil}, "HH": {partHour12, 2, nil}, "MI": {partMinute, 2, nil}, "SS": {partSecond, 2, nil},
		"AM": {partMeridiem, 0, []string{"AM", "PM"}}, "A.M.": {partMeridiem, 0, []string{"A.M.", "P.M."}},
		"PM": {partMeridiem, 0, []string{"AM", "PM"}}, "P.M.": {partMeridiem, 0, []string{"A.M.", "P.M."}},
		"SSSS": {partSecondOfDay, 4, nil}, "SSSSS": {partSecondOfDay, 4, nil}, "MS": {partFraction, 3, nil}, "US": {partFraction, 6, nil},
		"FF1": {partFraction, 1, nil}, "FF2": {partFraction, 2, nil}, "FF3": {partFraction, 3, nil},
		"FF4": {partFraction, 4, nil}, "FF5": {partFraction, 5, nil}, "FF6": {partFraction, 6, nil},
		"TZ": {partZoneName, 0, nil}, "OF": {partOffset, 2, nil}, "TZH": {partOffsetHours, 2, nil}, "TZM": {partOffsetMinutes, 2, nil},
		"FX": {},
	}
	// timeSpellings has the longest first.
	timeSpellings = append([]string{"Month", "Mon", "Day", "Dy"},
		slices.SortedFunc(maps.Keys(timeKeywords), func(a, b string) int { return cmp.Compare(len(b), len(a)) })...)
)

func abbreviated(words []string) (short []string) {
	for _, word := range words {
		short = append(short, word[:3])
	}
	return short
}

// timeNode is a keyword or some plain text. Its words are in the keyword's case.
type timeNode struct {
	timeKeyword
	// text is the plain text, or the keyword as it was written.
	text string
	// strict is FX. quoted plain text is never a separator.
	strict, quoted bool
	// unpadded is FM, and ordinal is TH or th.
	unpadded bool
	ordinal  string
}

type timeTemplate struct {
	nodes []timeNode
	// uses has a bit for each timePart.
	uses uint32
}

func (t *timeTemplate) has(parts ...timePart) bool {
	return slices.ContainsFunc(parts, func(part timePart) bool { return t.uses>>part&1 != 0 })
}

func compileTimeTemplate(s string) (*timeTemplate, error) {
	t := new(timeTemplate)
	for s != "" {
		var n timeNode
		prefix, start := cutKeyword(s, []string{"FM", "TM"})
		keyword, rest := cutKeyword(start, timeSpellings)
		switch {
		case start == "":
			return t, nil
		case keyword == "":
			n.text, n.quoted, s = cutPlain(start)
		case keyword == "FX":
			n.strict, s = true, rest
		default:
			n.timeKeyword, n.text = timeKeywords[strings.ToUpper(keyword)], start[:len(keyword)]
			n.unpadded = prefix == "FM" || prefix == "TM" && (n.part == partMonthName || n.part == partDayName)
			n.words = inCaseOf(n.text, n.words)
			if _, s = cutKeyword(rest, []string{"TH"}); len(s) < len(rest) {
				n.ordinal = rest[:2]
			} else {
				s = strings.TrimPrefix(s, "SP")
			}
		}
		t.nodes, t.uses = append(t.nodes, n), t.uses|1<<n.part
	}
	return t, nil
}

// finestUnit is timetext.Pattern.FinestUnit for a template. It is "" for one that is not constant.
func finestUnit(template Arg) string {
	text, known := knownText(template)
	t, err := compileTimeTemplate(text)
	switch {
	case !known || err != nil || t.uses >= 1<<partSecond:
		return ""
	case t.has(partMinute):
		return "minute"
	case t.uses >= 1<<partHour:
		return "hour"
	}
	return "day"
}

func inCaseOf(keyword string, words []string) []string {
	words = slices.Clone(words)
	for i, word := range words {
		if keyword[0] >= 'a' {
			words[i] = strings.ToLower(word)
		} else if keyword[1] >= 'a' {
			words[i] = word[:1] + strings.ToLower(word[1:])
		}
	}
	return words
}

// timePrinting is the value being printed, taken apart.
type timePrinting struct {
	clock    column.ZoneClock
	interval bool

	year, month, day, days int64
	micros                 int64 // since midnight, or all of an interval's
	unix, offset           int64

	// The text of the day before is kept while the template shows no more than the date.
	lastTemplate *timeTemplate
	last         []byte
}

func printingTime(t *column.Type, zone *time.Location) *Call {
	return withTemplate(column.TypeString, t, compileTimeTemplate, func() templateWriter[*timeTemplate] {
		if t.Kind == column.Interval {
			return (&timePrinting{interval: true}).writeInterval
		}
		return (&timePrinting{clock: column.ZoneClock{Zone: zone}}).writeTime
	})
}

func (p *timePrinting) writeInterval(text []byte, t *timeTemplate, v *column.Vector, row int) ([]byte, error) {
	if t.has(partEra, partMonthName, partDayName, partWeekday, partISOWeekday, partZoneName, partOffset, partOffsetHours, partOffsetMinutes) {
		return text, sqlerr.New(sqlerr.InvalidDatetimeFormat, "invalid format specification for an interval value").
			WithHint("Intervals are not tied to specific calendar dates.")
	}
	if t.has(partISOYear, partISOWeek, partISODayOfYear, partJulian) {
		return text, sqlerr.Unsupported("the ISO week or Julian day of an interval")
	}
	if len(t.nodes) == 0 {
		return text, errNullResult
	}
	months, days, micros := column.SplitInterval(v.Wides[row])
	p.year, p.month, p.day, p.micros = int64(months/12), int64(months%12), int64(days), micros
	return p.appendAll(text, t), nil
}

func (p *timePrinting) writeTime(text []byte, t *timeTemplate, v *column.Vector, row int) ([]byte, error) {
	if len(t.nodes) == 0 || column.TypeTimestamp.IsInfinite(v.Ints[row]) {
		return text, errNullResult
	}
	unix, fraction := column.FloorDiv(v.Ints[row], column.MicrosPerSecond)
	p.unix, p.offset = unix, p.clock.Offset(unix)
	days, seconds := column.FloorDiv(unix+p.offset, column.SecondsPerDay)
	if t == p.lastTemplate && days == p.days {
		return append(text, p.last...), nil
	}
	year, month, day := column.CivilFromDays(days)
	p.year, p.month, p.day, p.days, p.micros = int64(year), int64(month), int64(day), days, seconds*column.MicrosPerSecond+fraction
	if p.lastTemplate = nil; t.uses >= 1<<partHour {
		return p.appendAll(text, t), nil
	}
	p.lastTemplate, p.last = t, p.appendAll(p.last[:0], t)
	return append(text, p.last...), nil
}

func (p *timePrinting) appendAll(text []byte, t *timeTemplate) []byte {
	for i := range t.nodes {
		switch n := &t.nodes[i]; {
		case n.part == partPlain:
			text = append(text, n.text...)
		case n.words != nil:
			if word := p.word(n); word >= 0 {
				if text = append(text, n.words[word]...); !n.unpadded {
					text = appendSpaces(text, n.width-len(n.words[word]))
				}
			}
		case n.part >= partZoneName:
			text = p.appendZone(text, n)
		default:
			start := len(text)
			if text = p.appendNumber(text, n); n.ordinal != "" && len(text) > start {
				text = appendOrdinal(text, viewOf(text[start:]), n.ordinal == "TH")
			}
		}
	}
	return text
}

// word returns the index among a node's words, or -1 for none.
func (p *timePrinting) word(n *timeNode) int64 {
	switch {
	case n.part == partEra:
		return int64(flag(p.year <= 0))
	case n.part == partMeridiem:
		return int64(flag(p.micros%column.MicrosPerDay >= column.MicrosPerDay/2))
	case n.part == partDayName:
		return calendar.ISOWeekday(p.days) % 7
	case p.month < 0:
		return 12 + p.month
	case p.month == 0 && p.year != 0:
		return 11 * int64(flag(p.year > 0))
	}
	return p.month - 1
}

func (p *timePrinting) appendNumber(text []byte, n *timeNode) []byte {
	width := n.width
	if n.unpadded && n.part != partFraction || n.part == partSecondOfDay {
		width = 0
	}
	x, negative := p.number(n)
	switch {
	case n.part == partQuarter && p.month == 0:
		return text
	case n.part == partGroupedYear:
		return appendZeroPadded(append(strconv.AppendInt(text, x/1000, 10), ','), x%1000, 3)
	case negative && width > 1:
		width++
	}
	return appendZeroPadded(text, x, width)
}

// number returns a numeric part, and whether its width must leave room for a minus sign.
func (p *timePrinting) number(n *timeNode) (x int64, negative bool) {
	switch n.part {
	case partYear, partGroupedYear, partISOYear:
		if x = p.year; n.part == partISOYear {
			x = calendar.ISOYear(p.days)
		}
		if x <= 0 && !p.interval {
			x = 1 - x
		}
		if n.width > 0 && n.width < 4 {
			return x % column.Pow10[n.width], x < 0
		}
	case partCentury:
		if x = p.year / 100; !p.interval {
			x = eraNumber(p.year, 100)
		}
	case partQuarter:
		x = (p.month-1)/3 + 1
	case partMonth:
		x = p.month
	case partWeek:
		return (p.dayOfYear()-1)/7 + 1, false
	case partISOWeek:
		x = calendar.ISOWeek(p.days)
	case partWeekOfMonth:
		x = (p.day-1)/7 + 1
	case partDay:
		return p.day, false
	case partDayOfYear:
		return p.dayOfYear(), false
	case partISODayOfYear:
		x = p.days - calendar.ISOYearStart(calendar.ISOYear(p.days)) + 1
	case partWeekday:
		x = calendar.ISOWeekday(p.days)%7 + 1
	case partISOWeekday:
		x = calendar.ISOWeekday(p.days)
	case partJulian:
		x = p.days - column.MinDate
	case partHour:
		x = p.micros / unitHour.micros
	case partHour12:
		x = p.micros / unitHour.micros
		return cmp.Or(x%12, 12), x < 0
	case partMinute:
		x = p.micros / (secondsPerMinute * column.MicrosPerSecond) % 60
	case partSecond:
		x = p.micros / column.MicrosPerSecond % 60
	case partSecondOfDay:
		x = p.micros / column.MicrosPerSecond
	case partFraction:
		return p.micros % column.MicrosPerSecond / column.Pow10[6-n.width], false
	}
	return x, x < 0
}

func (p *timePrinting) dayOfYear() int64 {
	if p.interval {
		return (12*p.year+p.month)*daysPerMonth + p.day
	}
	return p.days - column.DaysFromCivil(int(p.year), 1, 0)
}

func (p *timePrinting) appendZone(text []byte, n *timeNode) []byte {
	minutes := max(p.offset, -p.offset) / secondsPerMinute
	switch {
	case n.part == partOffsetMinutes:
		return appendZeroPadded(text, minutes%60, 2)
	case n.part != partZoneName:
		text = appendZeroPadded(append(text, "+-"[flag(p.offset < 0)]), minutes/60, 2-int(flag(n.unpadded && n.part == partOffset)))
		if n.part == partOffset && minutes%60 != 0 {
			text = appendZeroPadded(append(text, ':'), minutes%60, 2)
		}
	case p.clock.Zone != nil:
		name, _ := time.Unix(p.unix, 0).In(p.clock.Zone).Zone()
		if n.text == "tz" {
			return lowerCase.append(text, name, inBytes)
		}
		return append(text, name...)
	}
	return text
}

// appendZeroPadded counts a minus sign as part of the width.
func appendZeroPadded(text []byte, x int64, width int) []byte {
	if uint64(x) < 100 && width == 2 {
		return append(text, '0'+byte(x)/10, '0'+byte(x)%10)
	}
	if x < 0 {
		text, x, width = append(text, '-'), -x, width-1
	}
	for ; width > 1 && x < column.Pow10[width-1]; width-- {
		text = append(text, '0')
	}
	return strconv.AppendInt(text, x, 10)
}
