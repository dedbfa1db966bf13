package fn

import (
	"encoding/binary"
	"math"
	"math/bits"
	"unicode/utf8"

	"github.com/pgch/pgch/column/kernel"
)

// measure is what the positions and lengths in a string count.
type measure bool

const (
	inCharacters measure = false
	inBytes      measure = true
)

// eachByte and topBits have the lowest and the highest bit of each byte of a word.
const eachByte, topBits = 0x0101010101010101, 0x8080808080808080

// wordOf returns the first eight bytes of s.
func wordOf(s string) uint64 { return binary.LittleEndian.Uint64(readOnly(s)) }

// startsIn counts the bytes of a word that do not continue a character.
func startsIn(word uint64) int64 { return int64(8 - bits.OnesCount64(word&^(word<<1)&topBits)) }

func (m measure) length(s string) int64 {
	if m == inBytes {
		return int64(len(s))
	}
	return countCharacters(s)
}

func countCharacters(s string) (n int64) {
	for ; len(s) >= 8; s = s[8:] {
		n += startsIn(wordOf(s))
	}
	for _, c := range readOnly(s) {
		n += int64(flag(utf8.RuneStart(c)))
	}
	return n
}

// offset returns how many bytes the first n units of s take, or all of s if it has fewer.
func (m measure) offset(s string, n int64) int {
	if m == inBytes {
		return int(min(max(n, 0), int64(len(s))))
	}
	return offsetOfCharacter(s, n)
}

func offsetOfCharacter(s string, n int64) (at int) {
	if n <= 0 || n >= int64(len(s)) {
		return int(min(max(n, 0), int64(len(s))))
	}
	for ; n >= 8 && at+8 <= len(s); at += 8 {
		n -= startsIn(wordOf(s[at:]))
	}
	for ; at < len(s); at++ {
		if n -= int64(flag(utf8.RuneStart(s[at]))); n < 0 {
			break
		}
	}
	return at
}

// split is like offset, but counts a negative n from the end.
func (m measure) split(s string, n int64) int {
	if n < 0 {
		n += m.length(s)
	}
	return m.offset(s, n)
}

// lengths is length for each row. Of rows that lie side by side, it counts the characters only in those that may not be ASCII.
func (m measure) lengths(dst []int64, src []string) {
	for i, s := range src {
		dst[i] = int64(len(s))
	}
	if m == inBytes {
		return
	}
	for row := 0; row < len(src); {
		text, count := kernel.FirstRun(src[row:])
		for end := row + count; row < end; {
			for plain := asciiStretch(text); row < end && plain >= len(src[row]); row++ {
				plain, text = plain-len(src[row]), text[len(src[row]):]
			}
			if row < end {
				dst[row], text = countCharacters(src[row]), text[len(src[row]):]
				row++
			}
		}
	}
}

// asciiStretch returns how many of the first bytes are ASCII, rounded down to a multiple of 32.
func asciiStretch(text string) int {
	rest := text
	for len(rest) >= 32 && (wordOf(rest)|wordOf(rest[8:])|wordOf(rest[16:])|wordOf(rest[24:]))&topBits == 0 {
		rest = rest[32:]
	}
	return len(text) - len(rest)
}

// first returns the first unit of s, which is not empty, and its size.
func (m measure) first(s string) (rune, int) {
	if m == inBytes {
		return rune(s[0]), 1
	}
	return utf8.DecodeRuneInString(s)
}

func isAllASCII(s string) bool {
	var seen uint64
	for ; len(s) >= 8; s = s[8:] {
		seen |= wordOf(s)
	}
	for _, c := range readOnly(s) {
		seen |= uint64(c)
	}
	return seen&topBits == 0
}

func isDigit(c byte) bool { return c-'0' <= 9 }

func isASCIILetter(c byte) bool { return c|0x20-'a' <= 'z'-'a' }

func isWhiteSpace(c byte) bool { return c == ' ' || c-'\t' <= '\r'-'\t' }

// cutNumber reads the digits that s starts with, if any. A number above 2^31 reads as that.
func cutNumber(s string) (n int64, rest string) {
	for ; s != "" && isDigit(s[0]); s = s[1:] {
		n = min(10*n+int64(s[0]-'0'), math.MaxInt32+1)
	}
	return n, s
}
