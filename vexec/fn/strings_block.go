package fn

import (
	"unsafe"

	"github.com/pgch/pgch/column/kernel"
)

// This file holds what works on many strings at once. Those that were read from
// a page, or built by a function, lie side by side in memory.

// firstRun returns the text of as many rows as adjoin from the first on, and their number.
// They may by chance be of different allocations, which rows keeps alive.
//
//go:nocheckptr
func firstRun(rows []string) (text string, count int) {
	address := func(s string) uintptr { return uintptr(unsafe.Pointer(unsafe.StringData(s))) }
	for count < len(rows) && text == "" {
		text, count = rows[count], count+1
	}
	start, size := address(text), len(text)
	for ; count < len(rows) && (address(rows[count]) == start+uintptr(size) || rows[count] == ""); count++ {
		size += len(rows[count])
	}
	return unsafe.String(unsafe.StringData(text), size), count
}

// eachOccurrence visits each row that contains the needle, which is not empty, with the offset of the first.
func (f *finder) eachOccurrence(rows []string, visit func(row, offset int)) {
	for row, end := 0, 0; row < len(rows); row = end {
		text, count := firstRun(rows[row:])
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
		text, count := firstRun(rows)
		rows, at = rows[count:], at+copy(all[at:], text)
	}
	text := viewOf(all)
	ascii = kernel.FlipBytes(all, text, lo, hi, flip)
	for i, s := range src {
		dst[i], text = text[:len(s)], text[len(s):]
	}
	return all, ascii, nil
}
