package column

import (
	"strconv"
	"unsafe"
)

// Scaled is the Numeric Units / 10^Scale.
type Scaled struct {
	Units Wide
	Scale int
}

// Float returns the nearest float of 32 or 64 bits, and whether that is in range.
func (x Scaled) Float(bits int) (float64, bool) {
	if narrow, fits := x.Units.Int64(); fits && bits == 64 && x.Scale <= MaxNarrowDigits && narrow >= -1<<53 && narrow <= 1<<53 {
		return float64(narrow) / float64(Pow10[x.Scale]), true // Both are exact, so this rounds once.
	}
	var buf [56]byte
	text := strconv.AppendInt(append(x.Units.appendMagnitude(buf[:0]), 'e'), int64(-x.Scale), 10)
	size, err := strconv.ParseFloat(unsafe.String(&text[0], len(text)), bits)
	return size * float64(x.Units.Hi>>63|1), err == nil && (size != 0 || x.Units == Wide{})
}

// scaledList is a Dictionary of Numerics that encodes an entry only when asked.
// So a chain of arithmetic, and a sum at its end, pass integers along.
type scaledList struct{ entries []Scaled }

func (l *scaledList) Len() int                  { return len(l.entries) }
func (l *scaledList) Sorted() bool              { return false }
func (l *scaledList) Search(string) (int, bool) { return 0, false }

func (l *scaledList) Entry(code uint32) string {
	return NumericOfWide(l.entries[code].Units, l.entries[code].Scale)
}

func (l *scaledList) Gather(dst []string, codes []uint32) {
	// Each string views memory that is never written again, even after text has moved.
	const usualSize, greatestSize = 24, 64
	var text []byte
	for i, code := range codes {
		if cap(text)-len(text) < greatestSize {
			text = make([]byte, 0, usualSize*(len(codes)-i)+greatestSize)
		}
		text = AppendNumeric(text[len(text):], l.entries[code].Units, l.entries[code].Scale)
		dst[i] = unsafe.String(&text[0], len(text))
	}
}

// MakeScaled makes v a vector of n Numerics, at least one, and returns them to be filled.
func (v *Vector) MakeScaled(t *Type, n int) []Scaled {
	list := &scaledList{make([]Scaled, n)}
	codes := v.MakeDict(t, n, list)
	for i := range codes {
		codes[i] = uint32(i)
	}
	return list.entries
}

// ScaledRows returns the rows of a vector of Numerics, which may lie in scratch
// and must not be changed, or nil unless SplitNumeric takes them all.
func (v *Vector) ScaledRows(scratch *[]Scaled) []Scaled {
	list, _ := v.Dict.(*scaledList)
	if v.Shape != Dict {
		list = nil
	}
	if list != nil && isIdentity(v.Codes[:v.Len]) {
		return list.entries[:v.Len]
	}
	if span := int(v.MaxCode-v.MinCode) + 1; v.Shape == Dict && list == nil && 4*span <= v.Len {
		*scratch = Resize(*scratch, v.Len+span)
		if rows, entries := (*scratch)[:v.Len], (*scratch)[v.Len:]; splitEntries(entries, v.Dict, v.MinCode) {
			for i, code := range v.Codes[:len(rows)] {
				rows[i] = entries[code-v.MinCode]
			}
			return rows
		}
	}
	*scratch = Resize(*scratch, v.Len)
	rows := *scratch
	for i := range rows {
		var ok bool
		if list != nil {
			rows[i] = list.entries[v.Codes[i]]
		} else if i > 0 && v.Shape == Const {
			rows[i] = rows[0]
		} else if rows[i].Units, rows[i].Scale, ok = SplitNumeric(v.Str(i)); !ok {
			return nil
		}
	}
	return rows
}

// splitEntries fills dst from a code on, and reports whether all fit.
func splitEntries(dst []Scaled, dict Dictionary, first uint32) (ok bool) {
	for i := range dst {
		if dst[i].Units, dst[i].Scale, ok = SplitNumeric(dict.Entry(first + uint32(i))); !ok {
			return false
		}
	}
	return true
}

func isIdentity(codes []uint32) bool {
	var differs uint32
	for i, code := range codes {
		differs |= code ^ uint32(i)
	}
	return differs == 0
}
