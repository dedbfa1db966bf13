package column

import (
	"math"
	"math/bits"
	"time"
)

const (
	nanoScale      = 9
	microScale     = 6
	nanosPerSecond = 1_000_000_000
	// postgresEpoch is 2000-01-01, from which PostgreSQL counts, in days since 1970.
	postgresEpoch = 10957
)

// ownZone returns the type's zone, or fallback if it has none.
func (t *Type) ownZone(fallback *time.Location) *time.Location {
	if t.Zone == "" {
		return fallback
	}
	zone, err := LoadZone(t.Zone)
	if err != nil {
		panic(err) // the name was checked when the type was declared
	}
	return zone
}

func appendTwoDigits(dst []byte, before byte, x uint32) []byte {
	return append(dst, before, byte('0'+x/10), byte('0'+x%10))
}

func appendFourDigits(dst []byte, x uint32) []byte {
	return append(dst, byte('0'+x/1000), byte('0'+x/100%10), byte('0'+x/10%10), byte('0'+x%10))
}

// appendDate appends a date but for its era, which comes last in a timestamp.
func appendDate(dst []byte, days int64) (out []byte, era string) {
	year, month, day := CivilFromDays(days)
	if year <= 0 {
		year, era = 1-year, " BC"
	}
	if year < 10000 {
		dst = appendFourDigits(dst, uint32(year))
	} else {
		dst = appendPadded(dst, uint64(year), 0)
	}
	return appendTwoDigits(appendTwoDigits(dst, '-', uint32(month)), '-', uint32(day)), era
}

func encodeDate(dst []byte, v *Vector, row int) []byte {
	days := v.Int(row)
	if TypeDate.IsInfinite(days) {
		return appendInfinity(dst, days)
	}
	dst, era := appendDate(dst, days)
	return append(dst, era...)
}

func appendOffset(dst []byte, offset int64) []byte {
	sign := byte('+')
	if offset < 0 {
		sign, offset = '-', -offset
	}
	dst = appendTwoDigits(dst, sign, uint32(offset/3600))
	if offset%3600 != 0 {
		dst = appendTwoDigits(dst, ':', uint32(offset/60%60))
	}
	if offset%60 != 0 {
		dst = appendTwoDigits(dst, ':', uint32(offset%60))
	}
	return dst
}

func timeEncoder(t *Type, opts TextOptions) Encoder {
	var clock ZoneClock
	showOffset := t.Kind == Instant && !opts.ClickHouse
	if showOffset {
		clock.Zone = opts.Zone
	} else if t.Kind == Instant {
		clock.Zone = t.ownZone(opts.Zone)
	}
	return func(dst []byte, v *Vector, row int) []byte {
		unix, ticks := v.Int(row), int64(0)
		if unix^unix>>63 == math.MaxInt64 && t.IsInfinite(unix) {
			return appendInfinity(dst, unix)
		}
		if t.Scale > 0 {
			unix, ticks = FloorDiv(unix, Pow10[t.Scale])
		}
		offset := clock.Offset(unix)
		days, seconds := FloorDiv(unix+offset, SecondsPerDay)
		dst, era := appendDate(dst, days)
		dst = appendTwoDigits(dst, ' ', uint32(seconds)/3600)
		dst = appendTwoDigits(dst, ':', uint32(seconds)/60%60)
		dst = appendTwoDigits(dst, ':', uint32(seconds)%60)
		if ticks > 0 || opts.ClickHouse && t.Scale > 0 {
			if dst = appendPadded(append(dst, '.'), uint64(ticks), t.Scale); !opts.ClickHouse {
				dst = trimFraction(dst)
			}
		}
		if showOffset {
			dst = appendOffset(dst, offset)
		}
		return append(dst, era...)
	}
}

// timeParser reads dates, instants and timestamps. It has a fast path for the
// ISO forms that programs write, and hands any other to a momentScanner.
type timeParser struct {
	t *Type
	// clickHouse tells Date, DateTime and DateTime64 from PostgreSQL's types. They
	// want the year first, cut off extra digits, read Unix times, and take the
	// earlier instant where the clocks change.
	clickHouse bool
	lo, hi     int64
	clock      ZoneClock // for text that names no zone
	utc        bool      // clock's offset is always zero
	named      ZoneClock // of the zone that the text last named

	// now and session are for such words as today.
	now     time.Time
	session *time.Location

	// The text of the last date, less its hyphens, and its value.
	lastDate uint64
	lastDays int64
}

func newTimeParser(t *Type, opts TextOptions) *timeParser {
	p := &timeParser{t: t, now: opts.Now, session: opts.Zone, lastDate: load8("19700101")}
	p.lo, p.hi = t.timeRange()
	if t.Kind == Instant {
		p.clock.Zone = t.ownZone(opts.Zone)
	}
	p.clickHouse = t.Kind != Timestamp && opts.ClickHouse || t.Narrow || t.Kind == Instant && !t.Rounds
	p.utc = p.clock.Zone == nil || p.clock.Zone == time.UTC
	return p
}

// timeRange returns the least and greatest finite value of a date or time type: those
// that it can hold and PostgreSQL's binary form can carry.
func (t *Type) timeRange() (lo, hi int64) {
	switch {
	case t.Narrow || t.Scale > microScale:
		return t.IntRange()
	case t.Kind == Date:
		return MinDate, MaxDate
	}
	return MinDate * SecondsPerDay * Pow10[t.Scale], (math.MaxInt64 - 1) / Pow10[microScale-t.Scale]
}

// isoDate reads the YYYY-MM-DD that s starts with.
func (p *timeParser) isoDate(s string) (days int64, ok bool) {
	if len(s) < 10 || s[4] != '-' || s[7] != '-' {
		return 0, false
	}
	tail := load8(s[2:])
	word := load4(s) | tail&0xFFFF000000<<8 | tail&0xFFFF000000000000
	if word == p.lastDate {
		return p.lastDays, true
	}
	pairs := digitPairs(word)
	year, month, day := int(byte(pairs))*100+int(byte(pairs>>16)), int(byte(pairs>>32)), int(byte(pairs>>48))
	if nonDigits(word) != 0 || year == 0 || !validDay(year, month, day) {
		return 0, false
	}
	p.lastDate, p.lastDays = word, DaysFromCivil(year, month, day)
	return p.lastDays, true
}

func validDay(year, month, day int) bool {
	return month >= 1 && month <= 12 && day >= 1 && (day <= 28 || day <= DaysInMonth(year, month))
}

// isoClock reads the HH:MM:SS that s starts with.
func isoClock(s string) (seconds int64, ok bool) {
	word := load8(s) ^ (':'^'0')*(1<<16|1<<40)
	pairs := digitPairs(word)
	hour, minute, second := int64(byte(pairs)), int64(byte(pairs>>24)), int64(byte(pairs>>48))
	return hour*3600 + minute*60 + second,
		s[2] == ':' && s[5] == ':' && nonDigits(word) == 0 && hour < 24 && minute < 60 && second < 60
}

func (p *timeParser) parseDate(s string) (int64, error) {
	days, ok := p.isoDate(s)
	if !ok || len(s) > 10 {
		if x, infinite := p.t.parseInfinity(s); infinite {
			return x, nil
		}
		m, err := p.scanMoment(s)
		if err != nil {
			return 0, err
		}
		days = m.days
	}
	if days < p.lo || days > p.hi {
		return 0, rangeError(p.t, s)
	}
	return days, nil
}

func (p *timeParser) parseTime(s string) (int64, error) {
	days, ok := p.isoDate(s)
	if !ok || len(s) < 19 || s[10] != ' ' && s[10] != 'T' {
		return p.parseAnyTime(s)
	}
	seconds, ok := isoClock(s[11:])
	if !ok {
		return p.parseAnyTime(s)
	}
	local := days*SecondsPerDay + seconds
	if len(s) == 19 {
		unix := local
		if !p.utc {
			unix = p.unix(&p.clock, local)
		}
		if p.t.Scale == 0 && p.lo <= unix && unix <= p.hi {
			return unix, nil
		}
		return p.checked(s, unix, 0)
	}
	c := cursor(s[19:])
	nanos := fractionNanos(c.fraction())
	if c == "" {
		return p.checked(s, p.unix(&p.clock, local), nanos)
	}
	var offset int64
	if !c.accept('Z') {
		offset, ok = scanOffset(&c)
	}
	if !ok || c != "" || p.t.Kind != Instant {
		return p.parseAnyTime(s)
	}
	return p.checked(s, local-offset, nanos)
}

func (p *timeParser) parseAnyTime(s string) (int64, error) {
	if x, infinite := p.t.parseInfinity(s); infinite {
		return x, nil
	}
	if unix, nanos, ok := p.unixTime(s); ok {
		return p.checked(s, unix, nanos)
	}
	m, err := p.scanMoment(s)
	if err != nil {
		return 0, err
	}
	local := m.days*SecondsPerDay + m.seconds
	switch {
	case p.t.Kind != Instant || !m.zoned:
		return p.checked(s, p.unix(&p.clock, local), m.nanos)
	case m.zone == nil:
		return p.checked(s, local-m.offset, m.nanos)
	case m.zone != p.named.Zone:
		p.named = ZoneClock{Zone: m.zone}
	}
	return p.checked(s, p.unix(&p.named, local), m.nanos)
}

// unixTime reads a bare count of seconds, or of milli-, micro- or nanoseconds
// if it has the length that those have in our day. It leaves alone the lengths
// that could be a year, a date without hyphens or a spreadsheet's count of days.
func (p *timeParser) unixTime(s string) (unix, nanos int64, ok bool) {
	c := cursor(trimSpaces(s))
	negative := c.accept('-')
	whole, fraction := c.digits(), c.fraction()
	switch n := len(whole); {
	case p.t.Kind != Instant || !p.clickHouse || c != "":
		return 0, 0, false
	case (n == 13 || n == 16 || n == 19) && fraction == "":
		whole, fraction = whole[:10], whole[10:]
	case n == 9 || n == 10 || whole == "0":
	default:
		return 0, 0, false
	}
	unix, nanos = int64(smallNumber(whole)), fractionNanos(fraction)
	if negative {
		borrow, rest := FloorDiv(-nanos, nanosPerSecond)
		return borrow - unix, rest, true
	}
	return unix, nanos, true
}

func (p *timeParser) unix(clock *ZoneClock, local int64) int64 {
	earlier, later := clock.Candidates(local)
	if p.clickHouse {
		return earlier
	}
	return later
}

// ticks joins seconds and a fraction into a value of the type, and reports whether it is in range.
func (p *timeParser) ticks(unix, nanos int64) (int64, bool) {
	var fraction int64
	if nanos != 0 {
		fraction = p.t.fractionTicks(unix, nanos, p.clickHouse)
	}
	x, ok := mulAdd(unix, Pow10[p.t.Scale], fraction)
	return x, ok && p.lo <= x && x <= p.hi
}

// checked is ticks, with an error that quotes s.
func (p *timeParser) checked(s string, unix, nanos int64) (int64, error) {
	x, ok := p.ticks(unix, nanos)
	if !ok {
		return 0, rangeError(p.t, s)
	}
	return x, nil
}

// fractionTicks converts the nanoseconds that follow a second to the type's scale.
func (t *Type) fractionTicks(unix, nanos int64, truncate bool) int64 {
	unit := Pow10[nanoScale-t.Scale]
	if truncate {
		return nanos / unit
	}
	// PostgreSQL rounds to the even microsecond, and then away from its epoch.
	nanos = (nanos + 499 + nanos/1000&1) / 1000 * 1000
	if unix < postgresEpoch*SecondsPerDay {
		return (nanos + (unit-1)/2) / unit
	}
	return (nanos + unit/2) / unit
}

// mulAdd returns x*unit + y and whether it fits. The unit must not be negative.
func mulAdd(x, unit, y int64) (int64, bool) {
	hi, lo := bits.Mul64(uint64(x), uint64(unit))
	sum, _ := Wide{Hi: int64(hi) - unit&(x>>63), Lo: lo}.Add(WideOf(y))
	return sum.Int64()
}
