package fn

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/column/kernel"
	"github.com/pgch/pgch/vexec/regex"
)

// This file holds what works on many strings at once. Those that were read from
// a page, or built by a function, lie side by side in memory.

// eachOccurrence visits each row that contains the needle, which is not empty, with the offset of the first.
func (f *finder) eachOccurrence(rows []string, visit func(row, offset int)) {
	for row, end := 0, 0; row < len(rows); row = end {
		text, count := kernel.FirstRun(rows[row:])
		if end = row + count; count == 1 {
			if at := f.index(text); at >= 0 {
				visit(row, at)
			}
			continue
		}
		for ; row < end; text, row = text[len(rows[row]):], row+1 {
			if len(rows[row]) < len(f.needle) {
				continue
			}
			at := kernel.Index(text, f.needle)
			if at < 0 {
				break
			}
			for ; at >= len(rows[row]); row++ {
				text, at = text[len(rows[row]):], at-len(rows[row])
			}
			if at+len(f.needle) <= len(rows[row]) {
				visit(row, at)
			}
		}
	}
}

// flipRows is kernel.FlipBytes for each row. It returns the buffer that the results share.
func flipRows(dst, src []string, lo, hi, flip byte) (all []byte, ascii bool, err error) {
	size := 0
	for _, s := range src {
		size += len(s)
	}
	if err := checkRoom(nil, int64(size), 1); err != nil {
		return nil, false, err
	}
	all = make([]byte, size)
	for rows, at := src, 0; len(rows) > 0; {
		text, count := kernel.FirstRun(rows)
		rows, at = rows[count:], at+copy(all[at:], text)
	}
	text := viewOf(all)
	ascii = kernel.FlipBytes(all, text, lo, hi, flip)
	for i, s := range src {
		dst[i], text = text[:len(s)], text[len(s):]
	}
	return all, ascii, nil
}

// rowsAlike returns how many rows at a time are known to have the same arguments.
func rowsAlike(args []*column.Vector, rows int) int {
	for _, arg := range args {
		if arg.Shape != column.Const {
			return 1
		}
	}
	return rows
}

// A search for plain text borrows a regular expression's ways with many rows if
// there are minScreenedRows of them, and it takes at most maxScreenedBytes.
const minScreenedRows, maxScreenedBytes = 256, 1024

// appendQuoted appends a regular expression for what the mode folds to literal.
// It fails for what is not valid UTF-8, or may be mistaken for that.
func (mode searchMode) appendQuoted(pattern []byte, literal string) (_ []byte, ok bool) {
	for _, r := range literal {
		pattern = fmt.Appendf(pattern, `[\x{%x}`, r)
		for other := unicode.SimpleFold(r); mode.ignoreCase && other != r; other = unicode.SimpleFold(other) {
			if unicode.ToLower(other) == r && (mode.unit == inCharacters || other < utf8.RuneSelf) {
				pattern = fmt.Appendf(pattern, `\x{%x}`, other)
			}
		}
		if r == 'i' && mode.ignoreCase && mode.unit == inCharacters {
			pattern = append(pattern, "İ"...) // It lowers to i, but does not fold to it.
		}
		pattern = append(pattern, ']')
	}
	return pattern, !strings.ContainsRune(literal, utf8.RuneError)
}

// anyOf returns a Matcher for strings that contain any of the folded needles, or nil.
func (mode searchMode) anyOf(needles []finder) *regex.Matcher {
	var pattern []byte
	size, ok := 0, false
	for i, f := range needles {
		if size += len(f.needle); size > maxScreenedBytes || f.needle == "" {
			return nil
		}
		if i > 0 {
			pattern = append(pattern, '|')
		}
		if pattern, ok = mode.appendQuoted(pattern, f.needle); !ok {
			return nil
		}
	}
	if m, err := (matchers{}).matcher(string(pattern)); ok && err == nil {
		return m
	}
	return nil
}

// finder searches for a needle by its rarest byte. On short strings that beats
// strings.Index, which compares at every offset.
type finder struct {
	needle string
	rare   int
}

// commonBytes lists the frequent bytes of prose, names and URLs, most frequent last.
const commonBytes = "jqzxv9876543kyb210wfg-_.:/ umcpdhlrsniotae"

func newFinder(needle string) finder {
	rank := func(c byte) int {
		if c >= 0xc0 { // All of a script's letters start with the same few bytes.
			return len(commonBytes)
		}
		return strings.IndexByte(commonBytes, c)
	}
	f := finder{needle: needle}
	for i := range len(needle) {
		if rank(needle[i]) < rank(needle[f.rare]) {
			f.rare = i
		}
	}
	return f
}

// index is strings.Index for a needle that is not empty.
func (f *finder) index(s string) int {
	const patience = 4 // false starts before the byte is taken to be common after all
	from, last := 0, len(s)-len(f.needle)
	for range patience {
		if from > last {
			return -1
		}
		at := strings.IndexByte(s[from+f.rare:last+f.rare+1], f.needle[f.rare])
		if at < 0 {
			return -1
		}
		if from += at; strings.HasPrefix(s[from:], f.needle) {
			return from
		}
		from++
	}
	if at := strings.Index(s[from:], f.needle); at >= 0 {
		return from + at
	}
	return -1
}
