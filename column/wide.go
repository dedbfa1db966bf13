package column

import (
	"cmp"
	"math/bits"
)

// Wide is a signed 128-bit integer.
type Wide struct {
	Lo uint64
	Hi int64
}

// WideOf widens a signed integer.
func WideOf(x int64) Wide { return Wide{Lo: uint64(x), Hi: x >> 63} }

// Int64 narrows w and reports whether it fits.
func (w Wide) Int64() (int64, bool) { return int64(w.Lo), w.Hi == int64(w.Lo)>>63 }

// Compare returns -1, 0 or 1 as w is less than, equal to or greater than x.
func (w Wide) Compare(x Wide) int {
	if w.Hi != x.Hi {
		return cmp.Compare(w.Hi, x.Hi)
	}
	return cmp.Compare(w.Lo, x.Lo)
}

// Add returns w + x and whether it fits.
func (w Wide) Add(x Wide) (Wide, bool) {
	lo, carry := bits.Add64(w.Lo, x.Lo, 0)
	hi := w.Hi + x.Hi + int64(carry)
	return Wide{lo, hi}, (w.Hi^hi)&(x.Hi^hi) >= 0
}

// Sub returns w - x and whether it fits.
func (w Wide) Sub(x Wide) (Wide, bool) {
	lo, borrow := bits.Sub64(w.Lo, x.Lo, 0)
	hi := w.Hi - x.Hi - int64(borrow)
	return Wide{lo, hi}, (w.Hi^x.Hi)&(w.Hi^hi) >= 0
}
