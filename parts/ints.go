package parts

import (
	"encoding/binary"
	"math"
	"math/bits"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/column/kernel"
)

// appendInts appends at least one value. Those that span more than 32 bits go as
// two streams of halves, in each of which runs and deltas still show.
func (e *encoder) appendInts(dst []byte, values []int64) []byte {
	lo, hi := kernel.MinMax64(values)
	dst = binary.AppendVarint(dst, lo)
	span := uint64(hi - lo)
	if span == 0 {
		return append(dst, 0)
	}
	step := commonStep(values, lo, span)
	if step > 1 {
		by := newDivisor(step)
		e.quotients = column.Resize(e.quotients, len(values))
		for i, x := range values {
			e.quotients[i] = int64(by.exact(uint64(x - lo)))
		}
		values, lo, span = e.quotients, 0, span/step
	}
	dst = binary.AppendUvarint(binary.AppendUvarint(dst, span), step)
	e.codes = column.Resize(e.codes, len(values))
	kernel.Narrow(e.codes, values, lo)
	dst = e.appendCodes(dst, e.codes)
	if span > math.MaxUint32 {
		kernel.NarrowHigh(e.codes, values, lo)
		dst = e.appendCodes(dst, e.codes)
	}
	return dst
}

// commonStep returns the greatest divisor of span and of every value less lo.
func commonStep(values []int64, lo int64, span uint64) uint64 {
	step, by := span, newDivisor(span)
	for _, x := range values {
		if step == 1 {
			break
		}
		if by.exact(uint64(x-lo)) > by.maxQuotient {
			step = kernel.GCD(step, uint64(x-lo))
			by = newDivisor(step)
		}
	}
	return step
}

// A divisor divides its multiples with one multiplication, by the inverse of its
// odd part modulo 2^64.
type divisor struct {
	inverse, maxQuotient uint64
	twos                 int
}

func newDivisor(d uint64) divisor {
	twos := bits.TrailingZeros64(d)
	odd := d >> twos
	inverse := odd // right in its low 3 bits, and each of Newton's steps doubles that
	for range 5 {
		inverse *= 2 - odd*inverse
	}
	return divisor{inverse, math.MaxUint64 / d, twos}
}

// exact returns the quotient, or more than maxQuotient if there is a remainder.
func (d divisor) exact(x uint64) uint64 { return bits.RotateLeft64(x*d.inverse, -d.twos) }

// ints makes dst n values of type t.
func (d *decoder) ints(dst *column.Vector, t *column.Type, n int) {
	lo, span := d.varint(), d.uvarint()
	if span == 0 {
		dst.MakeInts(t, 1)[0] = lo
		dst.Shape, dst.Len = column.Const, n
		return
	}
	step := d.uvarint()
	overflow, extent := bits.Mul64(span, step)
	d.require(step > 0 && overflow == 0 && extent <= uint64(math.MaxInt64-lo))
	if span <= math.MaxUint32 && extent <= math.MaxInt64 && (lo >= 0 || t.Kind != column.UInt64) {
		d.codes(dst.MakePacked(t, n, lo, int64(step), uint32(span)))
		return
	}
	values := dst.MakeInts(t, n)
	d.low, d.high = column.Resize(d.low, n), column.Resize(d.high, n)
	if d.codes(d.low); span <= math.MaxUint32 {
		kernel.Widen(values, d.low, lo, int64(step))
		return
	}
	if d.codes(d.high); step == 1 {
		kernel.Join(values, d.low, d.high, lo)
		return
	}
	kernel.Join(values, d.low, d.high, 0)
	for i, x := range values {
		values[i] = lo + int64(step)*x
	}
}

func (e *encoder) appendWides(dst []byte, values []column.Wide) []byte {
	e.ints = column.Resize(e.ints, len(values))
	for i, x := range values {
		e.ints[i] = int64(x.Lo)
	}
	dst = e.appendInts(dst, e.ints)
	for i, x := range values {
		e.ints[i] = excess(x)
	}
	return e.appendInts(dst, e.ints)
}

// excess is the high half of x, less what the sign of the low half implies.
func excess(x column.Wide) int64 { return x.Hi - int64(x.Lo)>>63 }

func joinWide(low, excess int64) column.Wide {
	return column.Wide{Lo: uint64(low), Hi: excess + low>>63}
}

func (d *decoder) wides(dst *column.Vector, t *column.Type, n int) {
	low, high := &d.first, &d.second
	d.ints(low, column.TypeInt64, n)
	d.ints(high, column.TypeInt64, n)
	if low.Shape == column.Const && high.Shape == column.Const {
		dst.MakeWides(t, 1)[0] = joinWide(low.Ints[0], high.Ints[0])
		dst.Shape, dst.Len = column.Const, n
		return
	}
	values := dst.MakeWides(t, n)
	for i, x := range low.Flatten(&d.flat).Ints {
		values[i] = joinWide(x, 0)
	}
	if high.Shape != column.Const || high.Ints[0] != 0 {
		for i, x := range high.Flatten(&d.flat).Ints {
			values[i].Hi += x
		}
	}
}
