package fn

import "github.com/pgch/pgch/column/kernel"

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
