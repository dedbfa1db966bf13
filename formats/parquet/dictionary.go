package parquet

import (
	"math"
	"math/bits"
	"math/rand/v2"

	"github.com/zeebo/xxh3"

	"github.com/pgch/pgch/column"
)

// maxDictionarySize is the size at which a chunk gives up its dictionary, as other writers' do.
const maxDictionarySize = 1 << 20

// dictionary numbers the distinct raw values of a chunk as they come.
type dictionary struct {
	values column.Vector
	size   int
	// keys has, for each value, its bits or the hash of its string.
	keys []uint64
	// slots is a hash table of codes plus one, at most half full. Its odd multiplier is random, so no data can crowd it.
	slots      []uint32
	multiplier uint64
	// recoded holds, for each code of the vector in hand, our code plus one, or 0 if no row has had it yet.
	recoded []uint32
	flat    column.Vector
}

func newDictionary(t *column.Type) *dictionary {
	return &dictionary{values: column.Vector{Type: t}, slots: make([]uint32, 1024), multiplier: rand.Uint64() | 1}
}

// encode appends the code of each row, of a vector of any shape.
func (d *dictionary) encode(codes []uint32, v *column.Vector) []uint32 {
	codes, out := extend(codes, v.Len)
	switch {
	case v.Len == 0:
	case v.Shape == column.Const:
		fill(out, d.code(v, 0))
	case v.Shape != column.Flat && int(v.MaxCode-v.MinCode) < 2*v.Len:
		d.recoded = column.Resize(d.recoded, int(v.MaxCode-v.MinCode)+1)
		clear(d.recoded)
		for row, code := range v.Codes[:v.Len] {
			slot := &d.recoded[code-v.MinCode]
			if *slot == 0 {
				*slot = d.code(v, row) + 1
			}
			out[row] = *slot - 1
		}
	default:
		v = v.Flatten(&d.flat)
		for row := range out {
			out[row] = d.code(v, row)
		}
	}
	return codes
}

func (d *dictionary) code(v *column.Vector, row int) uint32 {
	var key uint64
	var text string
	class := d.values.Type.Class()
	switch class {
	case column.Ints:
		key = uint64(v.Int(row))
	case column.Floats:
		key = math.Float64bits(v.Float(row))
	default:
		text = v.Str(row)
		key = xxh3.HashString(text)
	}
	at := d.home(key)
	for ; d.slots[at] != 0; at = d.after(at) {
		if code := d.slots[at] - 1; d.keys[code] == key && (class != column.Strings || d.values.Strings[code] == text) {
			return code
		}
	}
	switch class {
	case column.Ints:
		d.values.PushInt(int64(key))
	case column.Floats:
		d.values.PushFloat(math.Float64frombits(key))
	default:
		d.values.PushString(text)
	}
	d.keys, d.size = append(d.keys, key), d.size+8+len(text)
	if d.slots[at] = uint32(len(d.keys)); 2*len(d.keys) > len(d.slots) {
		d.grow()
	}
	return uint32(len(d.keys) - 1)
}

func (d *dictionary) home(key uint64) int {
	key *= d.multiplier
	at, _ := bits.Mul64((key^key>>32)*d.multiplier, uint64(len(d.slots)))
	return int(at)
}

func (d *dictionary) after(at int) int { return (at + 1) & (len(d.slots) - 1) }

func (d *dictionary) grow() {
	d.slots = make([]uint32, 4*len(d.slots))
	for code, key := range d.keys {
		at := d.home(key)
		for d.slots[at] != 0 {
			at = d.after(at)
		}
		d.slots[at] = uint32(code + 1)
	}
}

// pays reports whether the dictionary is worth its time and space after that many values.
func (d *dictionary) pays(values int) bool {
	const fairTrial = 2048
	return d.size <= maxDictionarySize && (values < fairTrial || d.values.Len <= values/2)
}
