package parts

import (
	"slices"
	"unsafe"

	"github.com/zeebo/xxh3"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/column/kernel"
	"github.com/pgch/pgch/column/order"
	"github.com/pgch/pgch/sqlerr"
)

const (
	// largeValue is the mean size from which even a few strings are stored plain
	// if they seldom repeat. Nobody groups by them, and each merge would copy them twice more.
	largeValue = 1024
	// boundBytes is the longest string that the index keeps as a block's bound.
	boundBytes = 256
)

// worthSorting reports whether strings should get a sorted dictionary.
func worthSorting(v *column.Vector) bool {
	switch {
	case v.Shape == column.Const:
		return true
	case v.Type.Kind == column.State || order.NearlyDistinct(v):
		return false
	case v.Shape == column.Dict:
		return true
	}
	size, n := 0, 0
	for row, step := 0, stride(v.Len, sampleSize); row < v.Len; row, n = row+step, n+1 {
		size += len(v.Strings[row])
	}
	if size/n < largeValue {
		return true
	}
	hashes := make(map[uint64]struct{}, v.Len)
	for _, s := range v.Strings[:v.Len] {
		hashes[xxh3.HashString(s)] = struct{}{}
	}
	return len(hashes) <= v.Len-v.Len/8-1
}

// writePlain writes strings in row order: their sizes in blocks, and their bytes in pages.
func (w *Writer) writePlain(ix *index, v *column.Vector, how codec) (rawBytes int64) {
	values := v.Flatten(new(column.Vector)).Strings[:v.Len]
	if v.HasNulls() {
		values = slices.Clone(values)
		for row, null := range v.Nulls {
			if null {
				values[row] = ""
			}
		}
	}
	var sizes column.Vector
	codes := sizes.MakePacked(v.Type, v.Len, 0, 1, maxStringBytes)
	for row, s := range values {
		codes[row], rawBytes = uint32(len(s)), rawBytes+int64(len(s))
	}
	sizes.Nulls = v.Nulls
	ix.blocks = w.writeBlocks(&sizes, 0, how)

	bounded, ofPages := v.Type.Kind != column.State, &pageCodec{asked: how}
	for lo := 0; lo < v.Len; lo += column.BlockRows {
		hi := min(lo+column.BlockRows, v.Len)
		ix.pages = append(ix.pages, w.writePages(values[lo:hi], false, ofPages)...)
		if bounded {
			least, most := extremes(values[lo:hi], sizes.Slice(lo, hi).Nulls)
			ix.extremes, bounded = append(ix.extremes, least, most), max(len(least), len(most)) <= boundBytes
		}
	}
	if !bounded {
		ix.extremes = nil
	}
	return rawBytes
}

// extremes returns the least and the greatest value that is not NULL.
func extremes(values []string, nulls []bool) (least, most string) {
	found := false
	for row, s := range values {
		switch {
		case len(nulls) > 0 && nulls[row]:
		case !found:
			least, most, found = s, s, true
		case s < least:
			least = s
		case s > most:
			most = s
		}
	}
	return least, most
}

// zeros is never written or read, and so takes no memory.
var zeros [1 << 20]byte

func (r *blockReader) SkipText() { r.skipText = true }

// plainBlock makes dst the n strings from row first on, whose sizes are in the open frame.
// With skipText they are zeros, unless one is too long for that.
func (d *decoder) plainBlock(dst *column.Vector, t *column.Type, first, n int, pages *dictionary, skipText bool) error {
	nulls := d.nullFlags(n)
	d.low = column.Resize(d.low, n)
	d.codes(d.low)
	if err := d.finish(); err != nil {
		return err
	}
	values := dst.MakeStrings(t, n)
	dst.AddNulls(nulls)
	if _, longest := kernel.MinMax32(d.low); skipText && longest <= uint32(len(zeros)) {
		for row, size := range d.low {
			values[row] = unsafe.String(&zeros[0], size)
		}
		return nil
	}
	for row := 0; row < n; {
		s := pages.slotOf(uint32(first + row))
		end := int(s.end) - first
		if int(s.first) != first+row || end > n || !cut(values[row:end], pages.load(s).text, d.low[row:end]) {
			return errMalformed
		}
		row = end
	}
	return nil
}

// cut divides text into strings of the given sizes, and reports whether they add up.
func cut(dst []string, text string, sizes []uint32) bool {
	at := 0
	for i, size := range sizes[:len(dst)] {
		end := at + int(size)
		if end > len(text) {
			return false
		}
		dst[i], at = text[at:end], end
	}
	return at == len(text)
}

// readPlain is Read for a chunk without a dictionary, once the block's frame is open.
func (r *blockReader) readPlain(dst *column.Vector, d *decoder, block int) (err error) {
	defer sqlerr.Recover(&err) // from a damaged page
	err = d.plainBlock(dst, r.typ, block*column.BlockRows, r.segment.Rows(block), r.dict, r.skipText)
	return r.segment.reader.file.damage(r.place, r.index.offsets[block], err)
}
