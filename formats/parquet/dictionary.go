package parquet

import (
	"math"

	"github.com/pgch/pgch/column"
)

// maxDictionarySize is the size at which a chunk gives up its dictionary, as other writers' do.
const maxDictionarySize = 1 << 20

// dictionary numbers the distinct raw values of a chunk as they come.
type dictionary struct {
	values  column.Vector
	size    int
	numbers map[int64]uint32 // integers, and the bits of floats
	strings map[string]uint32
	// recoded holds, for each code of the vector in hand, our code plus one, or 0 if no row has had it yet.
	recoded []uint32
	flat    column.Vector
}

func newDictionary(t *column.Type) *dictionary {
	return &dictionary{values: column.Vector{Type: t}, numbers: map[int64]uint32{}, strings: map[string]uint32{}}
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
	var code uint32
	var isNew bool
	switch d.values.Type.Class() {
	case column.Ints:
		if code, isNew = intern(d.numbers, v.Int(row)); isNew {
			d.values.PushInt(v.Int(row))
		}
	case column.Floats:
		if code, isNew = intern(d.numbers, int64(math.Float64bits(v.Float(row)))); isNew {
			d.values.PushFloat(v.Float(row))
		}
	default:
		s := v.Str(row)
		if code, isNew = intern(d.strings, s); isNew {
			d.values.PushString(s)
			d.size += len(s)
		}
	}
	if isNew {
		d.size += 8
	}
	return code
}

func intern[T comparable](codes map[T]uint32, value T) (code uint32, isNew bool) {
	code, known := codes[value]
	if !known {
		code = uint32(len(codes))
		codes[value] = code
	}
	return code, !known
}

// pays reports whether the dictionary is worth its time and space after that many values.
func (d *dictionary) pays(values int) bool {
	const fairTrial = 2048
	return d.size <= maxDictionarySize && (values < fairTrial || d.values.Len <= values/2)
}
