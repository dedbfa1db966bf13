package timetext

import (
	"bytes"
	"math"
	"slices"
	"time"
	"unsafe"

	"github.com/pgch/pgch/budget"
	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/vexec/fn/calendar"
)

// Printer prints instants by a pattern.
type Printer struct {
	pattern   Pattern
	form      *form
	perSecond int64
	zoneName  string
	clock     column.ZoneClock

	// shown keeps the parts of day, which the next instant often shares.
	shown reading
	day   int64
	weeks bool
}

// NewPrinter returns a Printer of ticks that have so many digits of a second.
func (p Pattern) NewPrinter(scale int, zone *time.Location, zoneName string) *Printer {
	return &Printer{pattern: p, form: p.form(), perSecond: column.Pow10[scale], zoneName: zoneName,
		clock: column.ZoneClock{Zone: zone}, day: math.MinInt64, weeks: p.needsWeeks()}
}

// Append prints one instant.
func (p *Printer) Append(text []byte, ticks int64) []byte {
	unix, r := ticks, &p.shown
	if p.perSecond > 1 {
		unix, r[partFraction] = column.FloorDiv(ticks, p.perSecond)
		r[partFraction] *= column.Pow10[maxScale] / p.perSecond
	}
	r[partOffset] = p.clock.Offset(unix)
	day, second := column.FloorDiv(unix+r[partOffset], column.SecondsPerDay)
	if day != p.day {
		r.setDate(day, p.weeks)
		p.day = day
	}
	r.setClock(uint32(second))
	return p.pattern.print(text, r, p.zoneName)
}

// setDate sets the parts of a day, but for the costlier ones from partISOYear to partSundayWeekday unless all is set.
func (r *reading) setDate(days int64, all bool) {
	year, month, day := column.CivilFromDays(days)
	r[partYear], r[partMonth], r[partDay], r[partQuarter] = int64(year), int64(month), int64(day), int64(month+2)/3
	r[partCentury], r[partShortYear] = column.FloorDiv(int64(year), 100)
	if all {
		r[partISOYear], r[partISOWeek] = calendar.ISOYear(days), calendar.ISOWeek(days)
		_, r[partShortISOYear] = column.FloorDiv(r[partISOYear], 100)
		r[partDayOfYear], r[partWeekday] = days-column.DaysFromCivil(year, 1, 0), calendar.ISOWeekday(days)
		r[partSundayWeekday] = r[partWeekday] % 7
	}
}

func (r *reading) setClock(second uint32) {
	hour := second / secondsPerHour
	r[partHour], r[partHourTo24], r[partHourTo12], r[partHourTo11] = int64(hour), int64((hour+23)%24+1), int64((hour+11)%12+1), int64(hour%12)
	r[partMinute], r[partSecond] = int64(second/60%60), int64(second%60)
}

func (p Pattern) print(text []byte, r *reading, zoneName string) []byte {
	for i := range p {
		switch piece := &p[i]; piece.part {
		case partLiteral:
			text = append(text, piece.literal...)
		case partMonthName:
			text = append(text, piece.shorten(time.Month(r[partMonth]).String())...)
		case partWeekdayName:
			text = append(text, piece.shorten(time.Weekday(r[partSundayWeekday]).String())...)
		case partMeridiem:
			text = append(text, "AP"[r[partHour]/12], 'M')
		case partEra:
			text = append(text, piece.eraName(r[partYear])...)
		case partZoneName:
			text = append(text, zoneName...)
		case partOffset:
			minutes := max(r[partOffset], -r[partOffset]) / 60
			text = appendDigits(append(text, "+-"[flag(r[partOffset] < 0)]), minutes/60*100+minutes%60, 4)
		case partFraction:
			digits := min(piece.width, maxScale)
			text = appendDigits(text, r[partFraction]/column.Pow10[maxScale-digits], digits)
			for range piece.width - digits {
				text = append(text, '0')
			}
		default:
			text = appendDigits(text, r[piece.part], piece.width)
		}
	}
	return text
}

func (c *patternPiece) shorten(name string) string {
	if c.width == 0 {
		return name
	}
	return name[:c.width]
}

func (c *patternPiece) eraName(year int64) string {
	return [2][2]string{{"AD", "BC"}, {"Anno Domini", "Before Christ"}}[flag(c.width == 0)][flag(year <= 0)]
}

// appendDigits pads with zeros to a width.
func appendDigits(text []byte, x int64, width int) []byte {
	if x < 0 {
		text, x = append(text, '-'), -x
	}
	digits := 1
	for x >= column.Pow10[digits] {
		digits++
	}
	for range max(digits, width) {
		text = append(text, '0')
	}
	for i := len(text) - 1; x > 0; i, x = i-1, x/10 {
		text[i] += byte(x % 10)
	}
	return text
}

// form is a pattern in which every number is pairs of digits, each with a fixed place.
type form struct {
	blank []byte
	pairs []digitPair
}

type digitPair struct {
	at   int
	part patternPart
}

// form returns nil if the pattern has no form.
func (p Pattern) form() *form {
	f := new(form)
	pair := func(part patternPart) {
		f.pairs, f.blank = append(f.pairs, digitPair{len(f.blank), part}), append(f.blank, "00"...)
	}
	for _, piece := range p {
		switch part := piece.part; {
		case part == partLiteral:
			f.blank = append(f.blank, piece.literal...)
		case part == partYear && piece.width == 4:
			pair(partCentury)
			pair(partShortYear)
		case piece.width == 2 && slices.Contains([]patternPart{partShortYear, partMonth, partDay, partHour, partMinute, partSecond}, part):
			pair(part)
		default:
			return nil
		}
	}
	return f
}

// digitPairs has room for any byte, so that an index needs no check.
var digitPairs = func() (pairs [256][2]byte) {
	for x := range byte(100) {
		pairs[x] = [2]byte{'0' + x/10, '0' + x%10}
	}
	return pairs
}()

// Fill prints a batch at once, which is several times faster than Append. It gives up
// unless each number has a fixed place, and so on a year that does not fit four digits.
func (p *Printer) Fill(out []string, ticks []int64) bool {
	f, perSecond, clock := p.form, p.perSecond, &p.clock
	if f == nil || len(out)*len(f.blank) > budget.MaxValue() {
		return false
	}
	first, end := column.DaysFromCivil(0, 1, 1)*column.SecondsPerDay, column.DaysFromCivil(LastYear+1, 1, 1)*column.SecondsPerDay
	text, width := bytes.Repeat(f.blank, len(out)), len(f.blank)
	var r [1 << 8]uint8
	for row, unix := range ticks {
		if perSecond > 1 {
			unix, _ = column.FloorDiv(unix, perSecond)
		}
		since := uint64(unix + clock.Offset(unix) - first)
		if since >= uint64(end-first) {
			return false
		}
		year, month, day := column.CivilFromDays(int64(since/column.SecondsPerDay) + first/column.SecondsPerDay)
		second := uint32(since % column.SecondsPerDay)
		hour := second / secondsPerHour
		r[partCentury], r[partShortYear], r[partMonth], r[partDay] = uint8(uint32(year)/100), uint8(uint32(year)%100), uint8(month), uint8(day)
		r[partHour], r[partMinute], r[partSecond] = uint8(hour), uint8(second/60-60*hour), uint8(second%60)
		filled := text[row*width:][:width]
		for _, pair := range f.pairs {
			*(*[2]byte)(filled[pair.at : pair.at+2]) = digitPairs[r[pair.part]]
		}
		out[row] = unsafe.String(unsafe.SliceData(filled), width)
	}
	return true
}
