package order

import (
	"math/bits"
	"slices"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/column/kernel"
)

func (k Key) compare(a, b int) int {
	v := k.Vector
	if aNull, bNull := v.IsNull(a), v.IsNull(b); aNull || bNull {
		switch {
		case aNull == bNull:
			return 0
		case aNull == k.NullsFirst:
			return -1
		}
		return 1
	}
	if k.Descending {
		a, b = b, a
	}
	return column.CompareRows(v, a, v, b)
}

// inOrder reports whether the rows are sorted by this key alone.
func (k Key) inOrder(rows int) bool {
	if v := k.Vector; !v.HasNulls() {
		switch {
		case v.Shape == column.Const:
			return true
		case k.Descending:
		case v.HasOrderedCodes():
			return slices.IsSorted(v.Codes[:rows])
		case v.Type.Class() == column.Ints && (v.Type.Kind != column.UInt64 || v.Ints[0] >= 0):
			return slices.IsSorted(v.Ints[:rows])
		}
	}
	for row := 1; row < rows; row++ {
		if k.compare(row-1, row) > 0 {
			return false
		}
	}
	return true
}

// A field is an unsigned number for each row, least subtracted from one of codes
// and ints. A key is a few fields: its NULL flag and the words of its value.
type field struct {
	codes []uint32
	ints  []int64
	// text is ranked only when its turn comes, and only for the rows then tied.
	text *column.Vector

	nulls   []bool // rows that count as zero
	least   uint64
	bits    uint // how many low bits have yet to be packed
	reverse bool
}

// A packer hands out the bits of the keys, most significant first.
type packer struct {
	keys   []Key   // not yet made into fields
	fields []field // of the current key
	rows   int
	// The fields of one key at most point into these.
	flags     []uint32
	high, low []int64
}

func (p *packer) start(keys []Key, rows int) { p.keys, p.rows = keys, rows }
func (p *packer) exhausted() bool            { return len(p.keys) == 0 && len(p.fields) == 0 }

// finish lets go of the caller's vectors.
func (p *packer) finish() {
	clear(p.fields)
	p.keys, p.fields = nil, p.fields[:0]
}

// pack sets words[i] to the next key bits of rows[i], above its row number.
func (p *packer) pack(words []uint64, rows []uint32, rowBits uint) {
	for i, row := range rows {
		words[i] = uint64(row)
	}
	for top := uint(64); top > rowBits && !p.exhausted(); {
		if len(p.fields) == 0 {
			p.split(p.keys[0])
			p.keys = p.keys[1:]
			continue
		}
		f := &p.fields[0]
		switch {
		case f.text == nil:
			top -= f.pack(words, rows, rows, top, top-rowBits)
		case top < 64:
			return // the bits so far may leave few rows to rank
		default:
			top -= f.packText(words, rows)
		}
		if f.bits == 0 {
			p.fields = slices.Delete(p.fields, 0, 1)
		}
	}
}

// split turns a key into fields.
func (p *packer) split(key Key) {
	v := key.Vector
	value := field{reverse: key.Descending}
	if v.HasNulls() {
		value.nulls = v.Nulls
		p.flags = column.Resize(p.flags, p.rows)
		kernel.FromBools(p.flags, v.Nulls, true)
		p.fields = append(p.fields, field{codes: p.flags, bits: 1, reverse: key.NullsFirst})
	}
	switch class := v.Type.Class(); {
	case v.Shape == column.Const:
	case v.HasOrderedCodes():
		lo, hi := kernel.MinMax32(v.Codes[:p.rows])
		value.codes, value.least, value.bits = v.Codes, uint64(lo), uint(bits.Len32(hi-lo))
		p.fields = append(p.fields, value)
	case class == column.Ints:
		p.addInts(value, v.Ints[:p.rows], v.Type.Kind == column.UInt64)
	case class == column.Floats:
		p.low = column.Resize(p.low, p.rows)
		kernel.FloatKeys(p.low, v.Floats)
		p.addInts(value, p.low, false)
	case class == column.Wides:
		p.high, p.low = column.Resize(p.high, p.rows), column.Resize(p.low, p.rows)
		for i, x := range v.Wides[:p.rows] {
			p.high[i], p.low[i] = x.Hi, int64(x.Lo)
		}
		p.addInts(value, p.high, false)
		p.addInts(value, p.low, true)
	default:
		value.text = v
		p.fields = append(p.fields, value)
	}
}

func (p *packer) addInts(f field, values []int64, unsigned bool) {
	lo, hi := kernel.MinMax64(values)
	if unsigned && lo < 0 && hi >= 0 {
		lo, hi = 0, -1
	}
	f.ints, f.least, f.bits = values, uint64(lo), uint(bits.Len64(uint64(hi-lo)))
	p.fields = append(p.fields, f)
}

// pack puts up to room of the field's bits into words, just below bit top, and
// returns how many. The number for rows[i] is at index at[i].
func (f *field) pack(words []uint64, rows, at []uint32, top, room uint) uint {
	taken := min(f.bits, room)
	if taken == 0 {
		return 0
	}
	f.bits -= taken
	mask := (uint64(1)<<taken - 1) << (top - taken)
	turn := int(top-taken) - int(f.bits)
	if f.codes != nil {
		packBits(words, f.codes, at, f.least, turn, mask, f.reverse)
	} else {
		packBits(words, f.ints, at, f.least, turn, mask, f.reverse)
	}
	if f.nulls != nil {
		for i, row := range rows {
			words[i] &^= mask & -uint64(flag(f.nulls[row]))
		}
	}
	return taken
}

// packText ranks the strings of rows and puts the ranks at the top of words.
// They always fit, as neither a rank nor a row number exceeds 32 bits.
func (f *field) packText(words []uint64, rows []uint32) uint {
	var tied column.Vector
	tied.Gather(f.text, rows)
	ranks := Encode(&tied)
	at := make([]uint32, len(rows))
	countFrom(at, 0)
	f.codes, f.bits = ranks.Codes, uint(bits.Len32(ranks.MaxCode))
	return f.pack(words, rows, at, 64, 32)
}

func packBits[T uint32 | int64](words []uint64, values []T, at []uint32, least uint64, turn int, mask uint64, reverse bool) {
	flip := -uint64(flag(reverse))
	words = words[:len(at)]
	for i, index := range at {
		words[i] |= (bits.RotateLeft64(uint64(values[index])-least, turn) ^ flip) & mask
	}
}

// flag compiles to a branch-free instruction.
func flag(b bool) uint32 {
	if b {
		return 1
	}
	return 0
}
