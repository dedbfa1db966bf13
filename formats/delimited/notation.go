package delimited

import (
	"cmp"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/formats"
	"github.com/pgch/pgch/sqlerr"
)

// A decimalMark or a dateOrder is a set of readings. It is settled if it has just one.
type (
	decimalMark uint8
	dateOrder   uint8
)

const (
	point decimalMark = 1 << iota
	comma
	eitherMark = point | comma
)

const (
	dayFirst dateOrder = 1 << iota
	monthFirst
	eitherOrder = dayFirst | monthFirst
)

// notation is how a column writes numbers and dates. Zero is for what is not known.
type notation struct {
	mark  decimalMark
	order dateOrder
	// shortYears allows years of two digits, which could be days if the order were a guess.
	shortYears bool
}

// settled returns a set of readings if it has just one.
func settled[T decimalMark | dateOrder](readings T) T {
	if readings&(readings-1) != 0 {
		return 0
	}
	return readings
}

// notations returns each column's notation: what the settings say, or else its own
// values, or else those of the other columns.
func (l *layout) notations(width int) []notation {
	own := make([]notation, width)
	var all notation
	for col := range own {
		var seen notation
		values, words := 0, 0
		for value := range l.column(l.rows, col) {
			values++
			if marks := marksOf(value.text); marks != 0 {
				// Few would group thousands with points and not also separate with semicolons.
				if marks == eitherMark && l.syntax.delimiter == ',' && strings.Contains(value.text, ".") {
					marks = point
				}
				seen.mark |= settled(marks)
			} else if date, ok := splitDate(value.text); ok {
				seen.order |= settled(date.orders())
			} else if words++; words > layoutRecords && 2*words > values {
				break
			}
		}
		if 2*words <= values {
			own[col], all.mark, all.order = seen, all.mark|seen.mark, all.order|seen.order
		}
	}
	for col, seen := range own {
		own[col] = notation{
			mark:       cmp.Or(l.given.mark, settled(seen.mark), settled(all.mark)),
			order:      cmp.Or(l.given.order, settled(seen.order), settled(all.order)),
			shortYears: l.given.shortYears,
		}
	}
	return own
}

func isDigit(c byte) bool { return c-'0' <= 9 }

func cutDigits(s string) (digits, rest string) {
	n := 0
	for n < len(s) && isDigit(s[n]) {
		n++
	}
	return s[:n], s[n:]
}

func trimSign(s string) string {
	if s != "" && (s[0] == '-' || s[0] == '+') {
		return s[1:]
	}
	return s
}

// appendPlain appends a number with a point and no groups, if s is one under the mark.
func (m decimalMark) appendPlain(dst []byte, s string) (_ []byte, ok bool) {
	mark, separators := ".", ", '\u00a0\u202f’"
	if m == comma {
		mark, separators = ",", ". '\u00a0\u202f’"
	}
	unsigned, typeset := strings.CutPrefix(s, "\u2212") // the minus of Nordic locales
	if typeset {
		dst = append(dst, '-')
	} else {
		unsigned = trimSign(s)
		dst = append(dst, s[:len(s)-len(unsigned)]...)
	}
	whole, rest := cutDigits(unsigned)
	dst = append(dst, whole...)
	if r, size := utf8.DecodeRuneInString(rest); whole != "" && len(whole) <= 3 && whole[0] != '0' && strings.ContainsRune(separators, r) {
		for separator := rest[:size]; strings.HasPrefix(rest, separator); {
			var group string
			if group, rest = cutDigits(rest[size:]); len(group) != 3 {
				return dst, false
			}
			dst = append(dst, group...)
		}
	}
	var fraction string
	if strings.HasPrefix(rest, mark) {
		fraction, rest = cutDigits(rest[1:])
		dst = append(append(dst, '.'), fraction...)
	}
	if rest != "" {
		if exponent, after := cutDigits(trimSign(rest[1:])); rest[0]|0x20 != 'e' || exponent == "" || after != "" {
			return dst, false
		}
	}
	return append(dst, rest...), whole != "" || fraction != ""
}

// marksOf returns the marks under which s is a number.
func marksOf(s string) (marks decimalMark) {
	var buf [40]byte
	for _, m := range [...]decimalMark{point, comma} {
		if _, ok := m.appendPlain(buf[:0], s); ok {
			marks |= m
		}
	}
	return marks
}

// appendNumber appends a number in SQL's notation, and anything else as it is.
func (n notation) appendNumber(dst []byte, s string, delimiter byte) ([]byte, error) {
	mark := n.mark
	if mark == 0 {
		switch mark = marksOf(s); {
		case mark == 0:
			return append(dst, s...), nil
		case mark != eitherMark:
		case strings.Contains(s, ",") || delimiter == ';' && strings.Contains(s, "."):
			return dst, sqlerr.New(sqlerr.InvalidTextRepresentation, "cannot tell whether %q has thousands or a fraction", s).
				WithHint("Give the decimal mark, '.' or ',', with %s.", formats.Remedy(decimalMarkSetting, "--decimal"))
		default:
			mark = point
		}
	}
	if plain, ok := mark.appendPlain(dst, s); ok {
		return plain, nil
	}
	if marksOf(s) != 0 {
		return dst, sqlerr.New(sqlerr.InvalidTextRepresentation, "%q has another decimal mark than the numbers around it", column.Excerpt(s)).
			WithHint("Correct the value, or give the decimal mark with %s.", formats.Remedy(decimalMarkSetting, "--decimal"))
	}
	return append(dst, s...), nil
}

// localDate is a date of three numbers that ends with the year.
type localDate struct {
	first, second int
	separator     byte
	year, clock   string
}

func splitDate(s string) (d localDate, ok bool) {
	var parts [2]int
	for i := range parts {
		digits, rest := cutDigits(s)
		if digits == "" || len(digits) > 2 || rest == "" || !strings.Contains("/.-", rest[:1]) || i > 0 && rest[0] != d.separator {
			return d, false
		}
		parts[i], _ = strconv.Atoi(digits)
		d.separator, s = rest[0], rest[1:]
	}
	d.first, d.second = parts[0], parts[1]
	d.year, d.clock = cutDigits(s)
	return d, (len(d.year) == 4 || len(d.year) == 2) && (d.clock == "" || d.clock[0] == ' ' || d.clock[0] == 'T')
}

// orders returns those under which the month exists. Nobody puts the month first between points.
func (d localDate) orders() (orders dateOrder) {
	if d.second <= 12 {
		orders |= dayFirst
	}
	if d.first <= 12 && (d.separator != '.' || orders == 0) {
		orders |= monthFirst
	}
	return orders
}

// appendDate appends a date with its year first, and anything else as it is.
func (n notation) appendDate(dst []byte, s string) ([]byte, error) {
	d, ok := splitDate(s)
	if !ok {
		return append(dst, s...), nil
	}
	order := cmp.Or(n.order, d.orders())
	if len(d.year) == 2 && !n.shortYears || order == eitherOrder && d.first != d.second {
		return dst, sqlerr.New(sqlerr.InvalidDatetimeFormat, "cannot tell the day from the month in %q", column.Excerpt(s)).
			WithHint("Give their order, DMY or MDY, with %s.", formats.Remedy(dateOrderSetting, "--date-order"))
	}
	day, month := d.first, d.second
	if order == monthFirst {
		day, month = month, day
	}
	if month > 12 {
		return dst, sqlerr.New(sqlerr.DatetimeFieldOverflow, "%q would be in month %d", column.Excerpt(s), month).
			WithHint("Correct the value, or give the order of day and month with %s.", formats.Remedy(dateOrderSetting, "--date-order"))
	}
	switch {
	case len(d.year) == 4:
	case d.year < "70": // as in PostgreSQL
		dst = append(dst, "20"...)
	default:
		dst = append(dst, "19"...)
	}
	dst = append(append(dst, d.year...), '-', '0'+byte(month/10), '0'+byte(month%10), '-', '0'+byte(day/10), '0'+byte(day%10))
	return append(dst, d.clock...), nil
}
