package formats

import (
	"bytes"
	"strconv"
	"strings"
	"time"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/sqlerr"
)

// castExactly is Cast, and fails if a value does not come back from its new type as it was.
func (r Request) castExactly(v *column.Vector, to *column.Type) (*column.Vector, error) {
	cast, err := r.Cast(v, to)
	from := v.Type
	// Whoever declares these types asks for rounding.
	rounds := !r.Inferred && (to.Kind == column.Float32 || to.Kind == column.Decimal)
	if err != nil || rounds || from.IsText() || to.IsText() || from.IsInteger() && to.IsInteger() {
		return cast, err
	}
	back, err := r.Cast(cast, from)
	if err != nil { // there is no way back by which to tell
		return cast, nil
	}
	var before, after []byte
	for row := range v.Len {
		if before, after = column.AppendCell(before[:0], v, row), column.AppendCell(after[:0], back, row); !bytes.Equal(before, after) {
			return nil, ErrChanged(from, to)
		}
	}
	return cast, nil
}

// ErrChanged refuses a value of a file whose types are not those that it is read with.
func ErrChanged(from, to *column.Type) error {
	return errLoss("a value of type %s would change as %s", from.WithNullable(false), to.WithNullable(false))
}

func errLoss(format string, args ...any) error {
	return sqlerr.New(sqlerr.InvalidTextRepresentation, format, args...).
		WithHint("Give the column a wider type or, to allow the loss, turn off %s.", Remedy(ExactSetting, "--lossy"))
}

// CheckExact returns the first of some texts of which a type's decoder would drop a part.
// It passes over those that nulls, which may be empty, marks.
func CheckExact(t *column.Type, texts []string, nulls []bool) (bad int, err error) {
	refuse := func(part string) error {
		return errLoss("%q would lose its %s as %s", column.Excerpt(texts[bad]), part, t.WithNullable(false))
	}
	counts := func(row int) bool { return len(nulls) == 0 || !nulls[row] }
	var s string
	switch {
	case t.Kind == column.Date:
		for bad, s = range texts {
			if len(s) > len(time.DateOnly) && (hasClock(s) || FractionDigits(s) > 0) && counts(bad) {
				return bad, refuse("time of day")
			}
		}
	case t.Kind == column.Instant || t.Kind == column.Timestamp:
		for bad, s = range texts {
			if len(s) > len(time.DateTime)+t.Scale && FractionDigits(s) > t.Scale && counts(bad) {
				return bad, refuse("fraction of a second")
			}
		}
	case t.IsNumber():
		isFloat := t.Kind == column.Float64
		for bad, s = range texts {
			if len(s) > 1 && s[0] <= '0' && HasLeadingZero(strings.TrimSpace(s)) && counts(bad) {
				return bad, refuse("leading zero")
			}
			if isFloat && len(s) > floatDigits && ExceedsFloat(s) && counts(bad) {
				return bad, refuse("last digits")
			}
		}
	}
	return len(texts), nil
}

// A Float64 gives back any number of floatDigits, and any Float64 can be written in printedDigits.
const floatDigits, printedDigits = 15, 17

// ExceedsFloat reports whether a number in plain notation is more than some spelling of a Float64.
func ExceedsFloat(s string) bool {
	if len(s) <= floatDigits {
		return false
	}
	if digits := strings.Trim(s, "+-0."); strings.Contains(s, ".") && len(digits)-strings.Count(digits, ".") <= printedDigits {
		return false
	}
	return OverflowsFloat(s)
}

// OverflowsFloat reports whether a number in plain notation has digits that a Float64 would not give back.
func OverflowsFloat(s string) bool {
	if len(s) <= floatDigits || strings.ContainsAny(s, "eE") {
		return false
	}
	digits := func(s string) string { return strings.Trim(strings.Replace(s, ".", "", 1), "+-0") }
	x, err := strconv.ParseFloat(s, 64)
	return err == nil && digits(strconv.FormatFloat(x, 'f', -1, 64)) != digits(s)
}

// TrimZeroFraction returns 12 for 12.0, which is how programs that hold all numbers as floats write integers.
func TrimZeroFraction(s string) string {
	if whole, fraction, _ := strings.Cut(s, "."); strings.Trim(fraction, "0") == "" {
		return whole
	}
	return s
}

// HasLeadingZero reports whether a number is written as a code is: 007.
func HasLeadingZero(s string) bool {
	s = strings.TrimLeft(s, "+-")
	return len(s) > 1 && s[0] == '0' && s[1]-'0' <= 9
}

// FractionDigits counts the digits that the seconds of a date and time need after the point.
func FractionDigits(s string) (needed int) {
	_, clock, _ := strings.Cut(s, ":")
	_, fraction, _ := strings.Cut(clock, ".")
	for i := 0; i < len(fraction) && fraction[i]-'0' <= 9; i++ {
		if fraction[i] != '0' {
			needed = i + 1
		}
	}
	return needed
}

// hasClock reports whether a date has a time of day other than midnight.
func hasClock(s string) bool {
	colon := strings.IndexByte(s, ':')
	return colon >= 2 && strings.ContainsAny(s[colon-2:min(len(s), colon+6)], "123456789")
}
