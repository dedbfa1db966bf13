package column

import (
	"strings"

	"github.com/pgch/pgch/sqlerr"
)

func encodeClock(dst []byte, v *Vector, row int) []byte {
	seconds, micros := FloorDiv(v.Int(row), MicrosPerSecond)
	dst = appendPadded(dst, uint64(seconds/3600), 2)
	dst = appendTwoDigits(appendTwoDigits(dst, ':', uint32(seconds/60%60)), ':', uint32(seconds%60))
	if micros > 0 {
		dst = trimFraction(appendPadded(append(dst, '.'), uint64(micros), microScale))
	}
	return dst
}

// RoundClock rounds a time of day to the digits of t, which is a Time.
func (t *Type) RoundClock(micros int64) int64 {
	unit := Pow10[microScale-t.Scale]
	return (micros + unit/2) / unit * unit
}

// clockParser reads a time of day. A date or a zone beside it is checked and dropped.
func clockParser(t *Type) func(string) (int64, error) {
	moments := newTimeParser(TypeTimestamp, TextOptions{})
	return func(s string) (int64, error) {
		if len(s) == len("00:00:00") {
			if seconds, ok := isoClock(s); ok {
				return seconds * MicrosPerSecond, nil
			}
		}
		text := trimSpaces(s)
		if strings.EqualFold(text, "allballs") {
			return 0, nil
		}
		if rest := cursor(text); rest.digits() == "" && !rest.accept('T') {
			if !strings.Contains(text, ":") {
				return 0, syntaxError(t, s)
			}
		} else if !startsWithDate(text) {
			text = "2000-01-01 " + text
		}
		m, err := moments.scanMoment(text)
		switch {
		case err != nil && sqlerr.From(err).Code == sqlerr.DatetimeFieldOverflow:
			return 0, sqlerr.New(sqlerr.DatetimeFieldOverflow, `date/time field value out of range: "%s"`, Excerpt(s))
		case err != nil || startsWithDate(trimSpaces(s)) && !strings.Contains(s, ":"):
			return 0, syntaxError(t, s)
		}
		return t.RoundClock(m.seconds*MicrosPerSecond + TypeTimestamp.fractionTicks(0, m.nanos, false)), nil
	}
}

// startsWithDate tells 2024-01-02 and 1/2/2024 from 10:30 and 1030-05.
func startsWithDate(text string) bool {
	rest := cursor(text)
	if rest.digits(); !rest.accept('-') && !rest.accept('/') {
		return false
	}
	rest.while(func(b byte) bool { return isDigit(b) || isLetter(b) })
	return rest.accept('-') || rest.accept('/')
}
