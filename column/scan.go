package column

import (
	"math"
	"math/bits"
	"strings"
)

// spaces are the characters that may surround a value.
const spaces = " \t\n\v\f\r"

func trimSpaces(s string) string {
	if s != "" && s[0] > ' ' && s[len(s)-1] > ' ' {
		return s
	}
	return strings.Trim(s, spaces)
}

func isDigit(c byte) bool  { return c-'0' <= 9 }
func isLetter(c byte) bool { return (c|0x20)-'a' < 26 }

// cursor is the unread rest of some text.
type cursor string

// peek returns the next byte, or 0 at the end.
func (c cursor) peek() byte {
	if c == "" {
		return 0
	}
	return c[0]
}

func (c *cursor) take(n int) string {
	taken := string((*c)[:n])
	*c = (*c)[n:]
	return taken
}

// accept passes over the next byte if it is b.
func (c *cursor) accept(b byte) bool {
	if *c == "" || (*c)[0] != b {
		return false
	}
	*c = (*c)[1:]
	return true
}

// sign passes over an optional sign and reports whether it is a minus.
func (c *cursor) sign() bool { return !c.accept('+') && c.accept('-') }

func (c *cursor) skip(set string) { *c = cursor(strings.TrimLeft(string(*c), set)) }

func (c *cursor) while(match func(byte) bool) string {
	n := 0
	for n < len(*c) && match((*c)[n]) {
		n++
	}
	return c.take(n)
}

func (c *cursor) digits() string  { return c.while(isDigit) }
func (c *cursor) letters() string { return c.while(isLetter) }

// fraction passes over a point and returns the digits after it, if there is one.
func (c *cursor) fraction() string {
	if !c.accept('.') {
		return ""
	}
	return c.digits()
}

// The functions below treat eight bytes of text as one word, first byte lowest.

const (
	eachByte  = 0x0101010101010101
	eachZero  = '0' * eachByte
	eachTop   = 0x80 * eachByte
	overNines = (0x7F - '9') * eachByte // sets the top bit of a byte above '9'
)

func load4(s string) uint64 {
	_ = s[3]
	return uint64(uint32(s[0]) | uint32(s[1])<<8 | uint32(s[2])<<16 | uint32(s[3])<<24)
}

func load8(s string) uint64 {
	_ = s[7]
	return uint64(s[0]) | uint64(s[1])<<8 | uint64(s[2])<<16 | uint64(s[3])<<24 |
		uint64(s[4])<<32 | uint64(s[5])<<40 | uint64(s[6])<<48 | uint64(s[7])<<56
}

// loadShort returns text of 1 to 8 bytes as a word, padded on the left with
// zero digits. Overlapping loads stand in for a loop whose length would mispredict.
func loadShort(s string) uint64 {
	n := uint(len(s))
	pad := uint64(eachZero) >> 8 >> ((8*n - 8) & 63)
	if n >= 4 {
		return pad | load4(s)<<((64-8*n)&63) | load4(s[n-4:])<<32
	}
	return pad | uint64(s[0])<<((64-8*n)&63) | uint64(s[n/2])<<((64-8*(n-n/2))&63) | uint64(s[n-1])<<56
}

// isPlainASCII reports whether text that is not empty has only bytes from 1 to 127.
func isPlainASCII(s string) bool {
	var word uint64
	if len(s) < 8 {
		word = loadShort(s)
	} else {
		word = load8(s[len(s)-8:])
	}
	tops := word | (word - eachByte)
	for ; len(s) > 8; s = s[8:] {
		word = load8(s)
		tops |= word | (word - eachByte)
	}
	return tops&eachTop == 0
}

// nonDigits is zero if every byte of word is a digit. Otherwise its lowest set
// bit lies in the first byte that is not.
func nonDigits(word uint64) uint64 { return ((word + overNines) | (word - eachZero)) & eachTop }

// digitPairs returns a word of digits with, in each byte, the two-digit number that starts there.
func digitPairs(word uint64) uint64 {
	word -= eachZero
	return word*10 + word>>8
}

// digitsValue returns the number that a word of digits spells.
func digitsValue(word uint64) uint64 {
	word = (digitPairs(word) & 0x00FF00FF00FF00FF) * (100<<16 + 1) >> 16
	return (word & 0x0000FFFF0000FFFF) * (10000<<32 + 1) >> 32
}

// parseDigits returns the value of s, and whether it is one or more digits and fits.
func parseDigits(s string) (uint64, bool) {
	if s == "" {
		return 0, false
	}
	if len(s) <= 8 {
		word := loadShort(s)
		return digitsValue(word), nonDigits(word) == 0
	}
	head := uint(len(s)-1)%8 + 1
	word := load8(s)<<((64-8*head)&63) | eachZero>>8>>((8*head-8)&63)
	x, bad := digitsValue(word), nonDigits(word)
	for s = s[head:]; len(s) >= 8; s = s[8:] {
		word = load8(s)
		spill, shifted := bits.Mul64(x, 1e8)
		sum, carry := bits.Add64(shifted, digitsValue(word), 0)
		x, bad = sum, bad|nonDigits(word)|spill|carry
	}
	return x, bad == 0
}

// parsePlain reads the common spelling of a fraction, -?digits[.digits] with at
// most 18 digits, as mantissa / 10^scale.
func parsePlain(s string) (mantissa int64, scale int, negative, ok bool) {
	if negative = s != "" && s[0] == '-'; negative {
		s = s[1:]
	}
	if len(s) < 2 || len(s) > 8 {
		whole, fraction, found := strings.Cut(s, ".")
		x, okWhole := parseDigits(whole)
		y, okFraction := parseDigits(fraction)
		if !okWhole || found && !okFraction || len(whole)+len(fraction) > MaxNarrowDigits {
			return 0, 0, false, false
		}
		return int64(x)*Pow10[len(fraction)] + int64(y), len(fraction), negative, true
	}
	word := loadShort(s)
	at := uint(bits.TrailingZeros64(nonDigits(word))) &^ 7
	if byte(word>>at) == '.' {
		before := uint64(1)<<(at&63) - 1
		word = word&(^before<<8) | word&before<<8 | '0'
		scale = int(7 - at/8)
	}
	return int64(digitsValue(word)), scale, negative, nonDigits(word) == 0
}

// nearestQuotient returns the float nearest to x, which is below 2^63, over a power of ten.
func nearestQuotient(x, power uint64) float64 {
	if x <= 1<<53 { // both operands are exact, so the one division rounds correctly
		return float64(int64(x)) / float64(int64(power))
	}
	// The quotient has 62 or 63 bits. Setting the last for a remainder keeps it from seeming a tie.
	up, down := bits.LeadingZeros64(x), bits.LeadingZeros64(power)
	quotient, rest := bits.Div64(x<<up>>2, x<<up<<62, power<<down)
	return float64(int64(quotient|min(rest, 1))) * math.Float64frombits(uint64(1023+down-up-62)<<52)
}
