package column

import (
	"encoding/binary"
	"math"
	"math/bits"
	"slices"
	"strings"
)

// This file holds the loops over many cells of one class. The sizes of
// neighbouring integers are as random as the data, so none of them branches on one.

// shortCell is the size of the longest cell that one load of 32 bits decodes.
// An array's shape is as long, so that much can be read from any of its cells.
const shortCell = 5

// intForm tells how to read an integer's cell, or a NULL as 0.
type intForm struct {
	bias        int64
	size, shift uint8
	// rare marks a NULL, and a cell that is not short.
	rare bool
}

// intForms is indexed by a cell's first byte.
var intForms = func() (forms [256]intForm) {
	for tag := cellWide + 1; tag <= cellNull; tag++ {
		size := uint8(cellSizes[tag])
		form := intForm{size: size, shift: 8 * (max(size, shortCell) - min(size, shortCell)), rare: size > shortCell || tag == cellNull}
		if tag < cellZero {
			form.bias = -1 << (8 * (size - 1))
		} else if tag <= cellSmall {
			form.bias = int64(tag - cellZero)
		}
		forms[tag] = form
	}
	return forms
}()

func loadBig4(s string) uint64 {
	_ = s[3]
	return uint64(uint32(s[3]) | uint32(s[2])<<8 | uint32(s[1])<<16 | uint32(s[0])<<24)
}

// short reads a cell of at most shortCell bytes from that many.
func (f *intForm) short(s string) int64 { return int64(loadBig4(s[1:])>>(f.shift&63)) + f.bias }

// long reads a longer cell by two loads that overlap.
func (f *intForm) long(s string) int64 {
	return int64(loadBig4(s[1:])<<(f.shift&63)|loadBig4(s[f.size-4:])) + f.bias
}

// leadingInt returns the integer whose cell s starts with.
func leadingInt(s string) int64 {
	switch form := &intForms[s[0]]; {
	case form.size > shortCell:
		return form.long(s)
	case len(s) >= shortCell:
		return form.short(s)
	default:
		return intOfCell(s[:form.size])
	}
}

// The decode functions fill dst from the first cells of an array, and report whether any is NULL.

func decodeInts(dst []int64, array string) (hasNull bool) {
	var at, carries uint
	for i := range dst {
		head := array[at : at+shortCell]
		form := &intForms[head[0]]
		if form.size <= shortCell {
			dst[i] = form.short(head)
		} else {
			dst[i] = form.long(array[at:])
		}
		at, carries = at+uint(form.size), carries|(uint(head[0])+1)
	}
	return carries > cellNull
}

// decodeTwoInts is decodeInts for two arrays. Where a cell starts is known only once the
// one before has been read, so the processor waits less with two to go through.
func decodeTwoInts(dstA, dstB []int64, a, b string) (hasNull bool) {
	var atA, atB uint
	i := 0
	for n := min(len(dstA), len(dstB)); i < n; i++ {
		headA, headB := a[atA:atA+shortCell], b[atB:atB+shortCell]
		formA, formB := &intForms[headA[0]], &intForms[headB[0]]
		if formA.rare || formB.rare {
			break
		}
		dstA[i], dstB[i] = formA.short(headA), formB.short(headB)
		atA, atB = atA+uint(formA.size), atB+uint(formB.size)
	}
	hasNull = i < len(dstA) && decodeInts(dstA[i:], a[atA:])
	return i < len(dstB) && decodeInts(dstB[i:], b[atB:]) || hasNull
}

func decodeFloats(dst []float64, array string) (hasNull bool) {
	for i := range dst {
		if array[0] == cellNull {
			dst[i], array, hasNull = 0, array[1:], true
			continue
		}
		dst[i], array = FloatOfKey(int64(bits.ReverseBytes64(load8(array[1:])))^math.MinInt64), array[1+8:]
	}
	return hasNull
}

func decodeStringCells(dst []string, array string) (hasNull bool) {
	for i := range dst {
		if array[0] == cellNull {
			dst[i], array, hasNull = "", array[1:], true
			continue
		}
		end := 1 + plainPrefix(array[1:])
		if dst[i] = array[1:end]; array[end] == cellEscape {
			end = strings.IndexByte(array, 0)
			dst[i] = StringOfCell(array[:end+1])
		}
		array = array[end+1:]
	}
	return hasNull
}

// plainPrefix counts the bytes before the first that ends a string's cell or is escaped in one.
func plainPrefix(s string) (n int) {
	for ; n+8 <= len(s); n += 8 {
		word := load8(s[n : n+8])
		if low := (word - eachByte*(cellEscape+1)) &^ word & eachTop; low != 0 {
			return n + bits.TrailingZeros64(low)/8
		}
	}
	for n < len(s) && s[n] > cellEscape {
		n++
	}
	return n
}

// appendIntCells is given the signMask of the values' type.
func appendIntCells(dst []byte, signed int64, values ...int64) []byte {
	const longestIntCell = 1 + 8
	size := len(dst)
	dst = slices.Grow(dst, longestIntCell*len(values))
	for _, x := range values {
		minus := x >> 63 & signed
		n := int64(bits.Len64(uint64(x^minus|1))+7) >> 3
		tag := cellSmall + n - minus&(cellSmall-cellZero+2*n)
		_, borrow := bits.Sub64(uint64(x), cellSmall-cellZero+1, 0)
		small := -int64(borrow)
		cell := dst[size : size+longestIntCell]
		cell[0] = byte(tag ^ (tag^(cellZero+x))&small)
		binary.BigEndian.PutUint64(cell[1:], uint64(x)<<(-8*n&63))
		size += 1 + int(n&^small)
	}
	return dst[:size]
}

// MakeFirsts makes v a Flat vector of the first cell of each run, none of which is empty.
func (v *Vector) MakeFirsts(t *Type, runs []Cells) {
	if t.Class() != Ints {
		v.MakeZeros(t, 0)
		for _, run := range runs {
			v.PushCell(run.Next())
		}
		return
	}
	out := v.MakeInts(t, len(runs))
	for i, run := range runs {
		if run[0] != cellNull {
			out[i] = leadingInt(string(run))
			continue
		}
		if len(v.Nulls) == 0 {
			v.MakeNulls()
		}
		out[i], v.Nulls[i] = 0, true
	}
}
