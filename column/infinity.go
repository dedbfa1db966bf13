package column

import (
	"math"
	"strings"
)

// Infinity returns the value that stands for 'infinity' in a date or time type,
// or 0 if the type has none. Its complement, ^x, stands for '-infinity'. Both lie
// outside the range of finite values, so they need no help to compare and sort.
func (t *Type) Infinity() int64 {
	switch {
	case t.Narrow:
	case t.Kind == Date:
		return math.MaxInt32
	case (t.Kind == Instant || t.Kind == Timestamp) && t.Scale <= microScale:
		return math.MaxInt64
	}
	return 0
}

// IsInfinite reports whether x is either of a type's infinities.
func (t *Type) IsInfinite(x int64) bool {
	size := x ^ x>>63
	return size >= math.MaxInt32 && size == t.Infinity()
}

func appendInfinity(dst []byte, x int64) []byte {
	return append(dst, "-infinity"[1+x>>63:]...)
}

// parseInfinity reports whether s spells an infinity that the type has.
func (t *Type) parseInfinity(s string) (x int64, ok bool) {
	word, negative := strings.CutPrefix(trimSpaces(s), "-")
	if x = t.Infinity(); x == 0 || !strings.EqualFold(word, "infinity") {
		return 0, false
	}
	if negative {
		x = ^x
	}
	return x, true
}
