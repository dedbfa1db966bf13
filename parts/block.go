package parts

import (
	"math"
	"slices"
	"sync"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/column/kernel"
)

// maxBlockPayload is far more than the worst encoding of a block of Wides takes.
const maxBlockPayload = 128 * column.BlockRows

// An encoder is the memory that writing needs, kept from one file to the next.
type encoder struct {
	compressor
	levels            levels
	codes, exceptions []uint32
	ints, quotients   []int64
	flat              column.Vector
	payload, out      []byte
}

// A decoder parses one frame at a time. It is taken for a single block or page,
// so each core keeps one warm however many columns it reads.
type decoder struct {
	cursor
	decompressor
	levels              levels
	low, high, rows     []uint32
	first, second, flat column.Vector
	nulls               []bool
	frame               []byte
}

var (
	encoders = sync.Pool{New: func() any { return new(encoder) }}
	decoders = sync.Pool{New: func() any { return new(decoder) }}
)

// open points the cursor at a frame's payload.
func (d *decoder) open(frame []byte, offset int64, limit int) error {
	payload, err := d.openFrame(frame, offset, limit)
	d.cursor = cursor{rest: payload}
	return err
}

// Whether a block has NULLs. The numbers are stored.
const (
	noNulls byte = iota
	someNulls
	onlyNulls
)

// blockInfo is what the index knows of a block. min and max are integers, float
// keys, Wides, dictionary codes or the sizes of plain strings.
type blockInfo struct {
	size     int
	nulls    byte
	min, max column.Wide
}

// appendBlock appends a block's payload. v comes from coverNulls, and if it holds
// strings it has codes, or sizes in their place, which are to be stored plus firstCode.
func (e *encoder) appendBlock(dst []byte, v *column.Vector, firstCode uint32) ([]byte, blockInfo) {
	var info blockInfo
	e.codes = column.Resize(e.codes, v.Len)
	if dst = append(dst, flag(v.HasNulls())); v.HasNulls() {
		info.nulls = onlyNulls - flag(slices.Contains(v.Nulls, false))
		for i, null := range v.Nulls {
			e.codes[i] = uint32(flag(null))
		}
		dst = e.appendCodes(dst, e.codes)
	}

	var lo, hi int64
	switch v.Type.Class() {
	case column.Ints:
		values := v.Flatten(&e.flat).Ints
		lo, hi = intBounds(values, v.Type.Kind == column.UInt64)
		dst = e.appendInts(dst, values)
	case column.Floats:
		values := v.Flatten(&e.flat).Floats
		lo, hi = floatBounds(values)
		dst = e.appendFloats(dst, values)
	case column.Wides:
		values := v.Flatten(&e.flat).Wides
		info.min, info.max = slices.MinFunc(values, column.Wide.Compare), slices.MaxFunc(values, column.Wide.Compare)
		return e.appendWides(dst, values), info
	case column.Strings:
		kernel.Affine(e.codes, v.Codes, 1, firstCode)
		least, most := kernel.MinMax32(e.codes)
		lo, hi, dst = int64(least), int64(most), e.appendCodes(dst, e.codes)
	}
	info.min, info.max = column.WideOf(lo), column.WideOf(hi)
	return dst, info
}

func intBounds(values []int64, unsigned bool) (lo, hi int64) {
	if lo, hi = kernel.MinMax64(values); !unsigned || lo >= 0 || hi < 0 {
		return lo, hi
	}
	least, most := uint64(hi), uint64(lo)
	for _, x := range values {
		least, most = min(least, uint64(x)), max(most, uint64(x))
	}
	return int64(least), int64(most)
}

func floatBounds(values []float64) (lo, hi int64) {
	lo, hi = math.MaxInt64, math.MinInt64
	for _, x := range values {
		key := column.FloatKey(x)
		lo, hi = min(lo, key), max(hi, key)
	}
	return lo, hi
}

// coverNulls returns v with a value from the same block under every NULL, or
// failing that one from a block nearby. What lay there before would loosen
// bounds, break runs and enter dictionaries.
func coverNulls(v *column.Vector) *column.Vector {
	if !v.HasNulls() {
		return v
	}
	rows := make([]uint32, v.Len)
	cover := max(slices.Index(v.Nulls, false), 0)
	for row, null := range v.Nulls {
		if row%column.BlockRows == 0 {
			if first := slices.Index(v.Nulls[row:min(row+column.BlockRows, v.Len)], false); first >= 0 {
				cover = row + first
			}
		}
		if !null {
			cover = row
		}
		rows[row] = uint32(cover)
	}
	covered := new(column.Vector)
	covered.Gather(v, rows)
	covered.Nulls = v.Nulls
	return covered
}

// nullFlags reads the start of a block of n rows. The result is empty if none is NULL.
func (d *decoder) nullFlags(n int) []bool {
	if d.byte() == 0 {
		return nil
	}
	d.rows, d.nulls = column.Resize(d.rows, n), column.Resize(d.nulls, n)
	d.codes(d.rows)
	kernel.ToBools(d.nulls, d.rows)
	return d.nulls
}

// block makes dst the n rows of the open frame. Strings become codes into dict.
func (d *decoder) block(dst *column.Vector, t *column.Type, n int, dict column.Dictionary) error {
	nulls := d.nullFlags(n)
	switch t.Class() {
	case column.Ints:
		d.ints(dst, t, n)
	case column.Floats:
		d.floats(dst, t, n)
	case column.Wides:
		d.wides(dst, t, n)
	case column.Strings:
		d.codes(dst.MakeDict(t, n, dict))
	}
	if err := d.finish(); err != nil {
		return err
	}
	dst.AddNulls(nulls)
	return nil
}
