package column

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/pgch/pgch/sqlerr"
)

// moment is a date and time of day as some text gives them.
type moment struct {
	days, seconds, nanos int64

	zoned  bool           // the text has a zone or an offset
	zone   *time.Location // nil for an offset
	offset int64
}

// momentScanner reads the free forms of PostgreSQL's DateStyle "ISO, MDY", in
// which the parts may come in almost any order.
type momentScanner struct {
	moment
	parser *timeParser
	t      *Type
	text   string
	rest   cursor
	// needsYearFirst refuses 03/04/2024, which is in March for PostgreSQL and in April for ClickHouse.
	needsYearFirst bool

	date                 [3]string // the date's numbers, in the order written
	numbers              int
	namedMonth           int
	separator            byte
	timed                bool
	hour, minute, second int
	meridiem, era        string
}

var (
	monthNames = strings.Fields("january february march april may june july august september october november december")
	nearDays   = []string{"yesterday", "today", "tomorrow"}
	// noiseWords say nothing that the rest of the text does not.
	noiseWords = strings.Fields("at on sun sunday mon monday tue tues tuesday wed weds wednesday " +
		"thu thur thurs thursday fri friday sat saturday")
)

func (p *timeParser) scanMoment(text string) (moment, error) {
	s := momentScanner{parser: p, t: p.t, text: text, rest: cursor(trimSpaces(text)), needsYearFirst: p.clickHouse}
	switch word := string(s.rest); {
	case isDigit(s.rest.peek()):
	case strings.EqualFold(word, "epoch"):
		return moment{zoned: true}, nil
	case strings.EqualFold(word, "now"):
		now := p.localNow()
		_, offset := now.Zone()
		days, seconds := FloorDiv(now.Unix()+int64(offset), SecondsPerDay)
		return moment{days: days, seconds: seconds, nanos: int64(now.Nanosecond() / 1000 * 1000), zoned: true, offset: int64(offset)}, nil
	case strings.EqualFold(strings.TrimPrefix(word, "-"), "infinity"):
		return moment{}, rangeError(p.t, text)
	}
	for s.rest != "" {
		var err error
		switch next := s.rest.peek(); {
		case isDigit(next):
			err = s.scanNumber()
		case isLetter(next):
			err = s.scanWord()
		default:
			err = s.scanOffset()
		}
		if err != nil {
			return moment{}, err
		}
		s.rest.skip(spaces + ",")
	}
	if err := s.settleDate(); err != nil {
		return moment{}, err
	}
	err := s.settleClock()
	return s.moment, err
}

// localNow returns the statement's time, or else the present, on the session's clocks.
func (p *timeParser) localNow() time.Time {
	if p.now.IsZero() {
		p.now = time.Now()
	}
	return p.now.In(cmp.Or(p.session, time.UTC))
}

func (s *momentScanner) malformed() error { return syntaxError(s.t, s.text) }

func (s *momentScanner) overflow() error {
	return sqlerr.New(sqlerr.DatetimeFieldOverflow, `date/time field value out of range: "%s"`, Excerpt(s.text))
}

// isDayOfYear reports whether the date is written like 2024-065.
func (s *momentScanner) isDayOfYear() bool {
	return s.namedMonth == 0 && s.numbers == 2 && len(s.date[0]) > 2 && len(s.date[1]) == 3
}

func (s *momentScanner) hasDate() bool { return s.numbers+min(s.namedMonth, 1) == 3 || s.isDayOfYear() }

// skipDateSeparator passes over what joins one part of a date to the next. It
// is strict, so that a mistyped date is not taken for a date and an offset.
func (s *momentScanner) skipDateSeparator() error {
	separator, joined := s.rest.peek(), s.separator != 0
	if separator != '-' && separator != '/' && separator != '.' {
		if joined && !s.hasDate() {
			return s.malformed()
		}
		return nil
	}
	if s.hasDate() || joined && separator != s.separator {
		return s.malformed()
	}
	s.rest.take(1)
	if next := s.rest.peek(); isDigit(next) || isLetter(next) {
		s.separator = separator
	} else if separator != '.' || s.namedMonth == 0 { // a point may end a month's name
		return s.malformed()
	}
	return nil
}

func (s *momentScanner) scanNumber() error {
	digits := s.rest.digits()
	first := s.numbers == 0 && s.namedMonth == 0 && s.rest.peek() != '-'
	switch n := len(digits); {
	case s.rest.accept(':'):
		minute, second := s.rest.digits(), "0"
		if s.rest.accept(':') {
			second = s.rest.digits()
		} else if s.rest.peek() == '.' {
			digits, minute, second = "0", digits, minute
		}
		return s.setClock(digits, minute, second)
	case s.hasDate() && (n == 4 || n == 6):
		return s.setClock(digits[:2], digits[2:4], "0"+digits[4:])
	case s.hasDate():
		return s.malformed()
	case first && n == 14:
		s.date, s.numbers = [3]string{digits[:4], digits[4:6], digits[6:8]}, 3
		return s.setClock(digits[8:10], digits[10:12], digits[12:])
	case first && n == 8:
		s.date, s.numbers = [3]string{digits[:4], digits[4:6], digits[6:]}, 3
	case first && n == 6:
		s.date, s.numbers = [3]string{digits[2:4], digits[4:], digits[:2]}, 3
	default:
		s.date[s.numbers] = digits
		s.numbers++
		return s.skipDateSeparator()
	}
	return nil
}

func (s *momentScanner) setClock(hour, minute, second string) error {
	if s.timed || minute == "" || second == "" {
		return s.malformed()
	}
	s.timed, s.hour, s.minute, s.second = true, smallNumber(hour), smallNumber(minute), smallNumber(second)
	s.nanos = fractionNanos(s.rest.fraction())
	return nil
}

func (s *momentScanner) scanWord() error {
	start := s.rest
	word := strings.ToLower(s.rest.letters())
	month := 1 + slices.IndexFunc(monthNames, func(name string) bool {
		return word == name || word == name[:3] || word == "sept" && name == "september"
	})
	switch {
	case month > 0 && s.namedMonth == 0 && !s.hasDate():
		s.namedMonth = month
		return s.skipDateSeparator()
	case slices.Contains(nearDays, word) && s.numbers == 0 && s.namedMonth == 0:
		date := s.parser.localNow().AddDate(0, 0, slices.Index(nearDays, word)-1).Format(time.DateOnly)
		s.date, s.numbers = [3]string{date[:4], date[5:7], date[8:]}, 3
	case (word == "am" || word == "pm") && s.meridiem == "":
		s.meridiem = word
	case (word == "ad" || word == "bc") && s.era == "":
		s.era = word
	case word == "t" && s.hasDate() && isDigit(s.rest.peek()), slices.Contains(noiseWords, word):
	default:
		s.rest = start
		return s.scanZone()
	}
	return nil
}

func (s *momentScanner) scanZone() error {
	name := s.rest.while(func(c byte) bool { return isLetter(c) || isDigit(c) || strings.IndexByte("/_+-:", c) >= 0 })
	if s.zoned {
		return s.malformed()
	}
	s.zoned = true
	// CET here is an offset, though the tz database has a zone of that name.
	if minutes, ok := zoneAbbreviations[strings.ToLower(name)]; ok {
		s.offset = 60 * int64(minutes)
		return nil
	}
	var err error
	if s.zone, err = LoadZone(name); err != nil && !strings.Contains(name, "/") {
		return s.malformed()
	}
	return err
}

func (s *momentScanner) scanOffset() error {
	offset, ok := scanOffset(&s.rest)
	switch {
	case s.zoned || !ok && offset == 0:
		return s.malformed()
	case !ok:
		return sqlerr.New(sqlerr.InvalidTimeZoneDisplacement, `time zone displacement out of range: "%s"`, Excerpt(s.text))
	}
	s.zoned, s.offset = true, offset
	return nil
}

// scanOffset reads +H, +HHMM or +H:M[:S] as seconds east of UTC. If it fails,
// the offset is 0 for bad syntax and otherwise out of range.
func scanOffset(c *cursor) (offset int64, ok bool) {
	sign := int64(1)
	if c.accept('-') {
		sign = -1
	} else if !c.accept('+') {
		return 0, false
	}
	digits := c.digits()
	hours, minutes, seconds := smallNumber(digits), 0, 0
	if c.accept(':') {
		if minutes = smallNumber(c.digits()); c.accept(':') {
			seconds = smallNumber(c.digits())
		}
	} else if len(digits) > 2 {
		hours, minutes = hours/100, hours%100
	}
	if digits == "" {
		return 0, false
	}
	return sign * int64(hours*3600+minutes*60+seconds), hours <= 15 && minutes < 60 && seconds < 60
}

func (s *momentScanner) settleDate() error {
	if !s.hasDate() {
		return s.malformed()
	}
	a, b, c := s.date[0], s.date[1], s.date[2]
	yearFirst := len(a) > 2
	if s.needsYearFirst && !yearFirst && s.namedMonth == 0 {
		return syntaxError(s.t, s.text).WithHint("Write the date as YYYY-MM-DD, so that its day and month cannot be confused.")
	}
	yearText, month, day := c, smallNumber(a), smallNumber(b)
	switch {
	case s.isDayOfYear():
		yearText, month, day = a, 1, 1
	case s.namedMonth > 0 && yearFirst:
		yearText, month = a, s.namedMonth
	case s.namedMonth > 0:
		yearText, month, day = b, s.namedMonth, smallNumber(a)
	case yearFirst:
		yearText, month, day = a, smallNumber(b), smallNumber(c)
	}
	year := smallNumber(yearText)
	switch {
	case len(yearText) <= 2 && s.era != "bc":
		year = 1970 + (year+30)%100
	case year == 0 || year > math.MaxInt32:
		return s.overflow()
	case s.era == "bc":
		year = 1 - year
	}
	if !validDay(year, month, day) {
		return s.overflow()
	}
	if s.isDayOfYear() {
		if day = smallNumber(b); day < 1 || day > 366 {
			return s.malformed()
		}
	}
	s.days = DaysFromCivil(year, month, day)
	return nil
}

func (s *momentScanner) settleClock() error {
	if s.meridiem != "" {
		if s.hour > 12 {
			return s.overflow()
		}
		if s.hour %= 12; s.meridiem == "pm" {
			s.hour += 12
		}
	}
	// A leap second and 24:00:00 both run on into the next minute.
	s.seconds = int64(s.hour*3600 + s.minute*60 + s.second)
	if s.minute > 59 || s.second > 60 || s.seconds+min(s.nanos, 1) > SecondsPerDay {
		return s.overflow()
	}
	return nil
}

// smallNumber returns the value of some digits, held down to a size that is
// out of range for any field and safe to compute with.
func smallNumber(digits string) int {
	n := 0
	for i := range len(digits) {
		n = min(n*10+int(digits[i]-'0'), 1<<40)
	}
	return n
}

// fractionNanos returns the nanoseconds in the digits after a point.
func fractionNanos(digits string) int64 {
	digits = digits[:min(len(digits), nanoScale)]
	return int64(smallNumber(digits)) * Pow10[nanoScale-len(digits)]
}
