package spill

import (
	"encoding/binary"
	"math"
	"math/bits"
	"slices"
	"unsafe"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/column/kernel"
)

// A column's form is any of these.
const (
	withNulls = 1 << iota
	constant  // one value stands for all rows
	coded     // integers are a 64-bit base and step and then numbers; strings have a dictionary
)

type encoder struct {
	flat         column.Vector
	codes, sizes []uint32
	// places has for each code of a dictionary its place among those in use, plus one.
	places, used []uint32
	entries      []string
}

// flatBytes is the memory that a batch takes when it is Flat.
func (e *encoder) flatBytes(b *column.Batch) (bytes int) {
	for _, v := range b.Cols {
		switch v.Type.Class() {
		case column.Strings:
			for _, s := range v.Flatten(&e.flat).Strings[:b.Len] {
				bytes += len(s)
			}
			fallthrough
		case column.Wides:
			bytes += 16 * b.Len
		default:
			bytes += 8 * b.Len
		}
	}
	return bytes
}

func (e *encoder) appendBatch(dst []byte, b *column.Batch) []byte {
	for _, v := range b.Cols {
		at, form := len(dst), byte(0)
		if dst = append(dst, 0); v.HasNulls() {
			e.codes = column.Resize(e.codes, b.Len)
			for row, null := range bytesOf(v.Nulls[:b.Len]) {
				e.codes[row] = uint32(null)
			}
			dst, form = appendNumbers(dst, e.codes), withNulls
		}
		rows, isCoded := b.Len, false
		if v.Shape == column.Const {
			rows, form = 1, form|constant
		}
		switch v.Type.Class() {
		case column.Ints:
			dst, isCoded = e.appendInts(dst, v, rows)
		case column.Floats:
			dst = append(dst, bytesOf(v.Floats[:rows])...)
		case column.Wides:
			dst = append(dst, bytesOf(v.Wides[:rows])...)
		case column.Strings:
			dst, isCoded = e.appendTexts(dst, v, rows)
		}
		if isCoded {
			form |= coded
		}
		dst[at] = form
	}
	return dst
}

func (e *encoder) appendInts(dst []byte, v *column.Vector, rows int) (_ []byte, isCoded bool) {
	base, step, codes := v.Base, v.Step, v.Codes
	if v.Shape != column.Packed {
		lo, hi := kernel.MinMax64(v.Ints[:rows])
		if rows == 1 || uint64(hi-lo) > math.MaxUint32 || lo < 0 && v.Type.Kind == column.UInt64 {
			return append(dst, bytesOf(v.Ints[:rows])...), false
		}
		e.codes = column.Resize(e.codes, rows)
		kernel.Narrow(e.codes, v.Ints[:rows], lo)
		base, step, codes = lo, 1, e.codes
	}
	dst = binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(dst, uint64(base)), uint64(step))
	return appendNumbers(dst, codes[:rows]), true
}

func (e *encoder) appendTexts(dst []byte, v *column.Vector, rows int) (_ []byte, isCoded bool) {
	if v.Shape != column.Dict {
		return e.appendStrings(dst, v.Strings[:rows]), false
	}
	if int(v.MaxCode-v.MinCode) >= rows/2 {
		return e.appendStrings(dst, v.Flatten(&e.flat).Strings[:rows]), false
	}
	e.places, e.codes, e.used = column.Resize(e.places, int(v.MaxCode-v.MinCode)+1), column.Resize(e.codes, rows), e.used[:0]
	clear(e.places)
	for row, code := range v.Codes[:rows] {
		place := &e.places[code-v.MinCode]
		if *place == 0 {
			e.used = append(e.used, code)
			*place = uint32(len(e.used))
		}
		e.codes[row] = *place - 1
	}
	e.entries = column.Resize(e.entries, len(e.used))
	v.Dict.Gather(e.entries, e.used)
	dst = e.appendStrings(binary.LittleEndian.AppendUint32(dst, uint32(len(e.entries))), e.entries)
	return appendNumbers(dst, e.codes), true
}

func (e *encoder) appendStrings(dst []byte, texts []string) []byte {
	e.sizes = column.Resize(e.sizes, len(texts))
	for i, text := range texts {
		e.sizes[i] = uint32(len(text))
	}
	dst = appendNumbers(dst, e.sizes)
	for _, text := range texts {
		dst = append(dst, text...)
	}
	return dst
}

func appendNumbers(dst []byte, numbers []uint32) []byte {
	lo, hi := kernel.MinMax32(numbers)
	width := uint(bits.Len32(hi - lo))
	dst = append(binary.LittleEndian.AppendUint32(dst, lo), byte(width))
	start, size := len(dst), kernel.PackedSize(len(numbers), width)
	dst = slices.Grow(dst, size)[:start+size]
	kernel.Pack(dst[start:], numbers, width, lo)
	return dst
}

// bytesOf views values in the machine's byte order, which all nodes of a cluster must therefore share.
func bytesOf[T int64 | float64 | column.Wide | bool](values []T) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(values))), len(values)*int(unsafe.Sizeof(*new(T))))
}

// decoder panics on input that no encoder wrote. A file's has a checksum, and a Packer recovers.
type decoder struct {
	rest         []byte
	nulls, sizes []uint32
}

func expect(ok bool) {
	if !ok {
		panic("malformed rows")
	}
}

func (d *decoder) take(n int) []byte {
	taken := d.rest[:n]
	d.rest = d.rest[n:]
	return taken
}

func (d *decoder) vector(v *column.Vector, rows int) {
	t, form, values := v.Type, d.take(1)[0], rows
	if form&withNulls != 0 {
		d.nulls = d.numbers(column.Resize(d.nulls, rows))
	}
	if form&constant != 0 {
		expect(form&coded == 0)
		values = 1
	}
	switch class := t.Class(); {
	case class == column.Ints && form&coded != 0:
		base, step := binary.LittleEndian.Uint64(d.take(8)), binary.LittleEndian.Uint64(d.take(8))
		v.MinCode, v.MaxCode = kernel.MinMax32(d.numbers(v.MakePacked(t, values, int64(base), int64(step), 0)))
	case class == column.Ints:
		copy(bytesOf(v.MakeInts(t, values)), d.take(8*values))
	case class == column.Floats:
		copy(bytesOf(v.MakeFloats(t, values)), d.take(8*values))
	case class == column.Wides:
		copy(bytesOf(v.MakeWides(t, values)), d.take(16*values))
	case form&coded != 0:
		count := binary.LittleEndian.Uint32(d.take(4))
		expect(count > 0 && int(count) <= values)
		entries := d.strings(make([]string, count))
		_, last := kernel.MinMax32(d.numbers(v.MakeDict(t, values, &column.StringList{Entries: entries})))
		expect(last < count)
	default:
		d.strings(v.MakeStrings(t, values))
	}
	if form&constant != 0 {
		v.Shape, v.Len = column.Const, rows
	}
	if form&withNulls != 0 {
		nulls := v.MakeNulls()
		for row, null := range d.nulls {
			nulls[row] = null != 0
		}
	}
}

func (d *decoder) numbers(dst []uint32) []uint32 {
	least, width := binary.LittleEndian.Uint32(d.take(4)), uint(d.take(1)[0])
	expect(width <= 32)
	kernel.Unpack(dst, d.take(kernel.PackedSize(len(dst), width)), width, least)
	return dst
}

func (d *decoder) strings(dst []string) []string {
	d.sizes = d.numbers(column.Resize(d.sizes, len(dst)))
	all := string(d.take(int(kernel.Sum32(d.sizes))))
	for i, size := range d.sizes {
		dst[i], all = all[:size], all[size:]
	}
	return dst
}
