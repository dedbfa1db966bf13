package parts

import (
	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/sqlerr"
)

// ReadRows is Read for a caller that looks only at rows lo to hi of the block. Of plain
// strings it loads just their pages, and the other rows' values mean nothing.
func (r *blockReader) ReadRows(dst *column.Vector, block, lo, hi int) (err error) {
	if r.dict == nil || r.index.sorted || r.skipText || hi-lo == r.segment.Rows(block) {
		return r.Read(dst, block)
	}
	r.skipText = true
	err = r.Read(dst, block)
	if r.skipText = false; err != nil {
		return err
	}
	defer sqlerr.Recover(&err) // from a damaged page
	var sizes []uint32
	for first, row := block*column.BlockRows, lo; row < hi; {
		s := r.dict.slotOf(uint32(first + row))
		start, end := int(s.first)-first, int(s.end)-first
		whole := start >= 0 && end <= dst.Len
		if whole {
			sizes = sizes[:0]
			for _, blank := range dst.Strings[start:end] {
				sizes = append(sizes, uint32(len(blank)))
			}
		}
		if !whole || !cut(dst.Strings[start:end], r.dict.load(s).text, sizes) {
			return r.segment.reader.file.damage(r.place, r.index.offsets[block], errMalformed)
		}
		row = end
	}
	return nil
}
