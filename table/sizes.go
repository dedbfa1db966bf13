package table

import (
	"math"

	"github.com/pgch/pgch/catalog"
	"github.com/pgch/pgch/column"
)

// ColumnSize is the room that a column takes in a table's files, and would take without encoding.
type ColumnSize struct{ Bytes, RawBytes int64 }

// ColumnSizes returns the size of each of a table's columns. Rows in memory do not count, nor parts too damaged to tell.
func (s *Snapshot) ColumnSizes(id catalog.ID) ([]ColumnSize, error) {
	view, err := s.storedTable(id)
	if err != nil {
		return nil, err
	}
	sizes := make([]ColumnSize, len(view.ids))
	for _, p := range view.parts {
		for i := range sizes {
			size, err := PartInfo{view: view, part: p}.ColumnSize(i)
			if err != nil {
				return nil, err
			}
			sizes[i].Bytes, sizes[i].RawBytes = sizes[i].Bytes+size.Bytes, sizes[i].RawBytes+size.RawBytes
		}
	}
	return sizes, nil
}

// ColumnSize is zero for a part in memory, or whose directory is damaged. The snapshot must still be held.
func (info PartInfo) ColumnSize(position int) (size ColumnSize, err error) {
	if p := info.part; p.file != nil {
		size.Bytes, size.RawBytes, err = p.file.reader.Size(info.view.ids[position], p.Group, p.Groups)
	}
	if isDamage(err) {
		return ColumnSize{}, nil
	}
	return size, err
}

// Span returns bounds on a column of class Ints, with least above greatest if it
// holds only NULLs or is damaged. The snapshot must still be held.
func (info PartInfo) Span(position int) (least, greatest int64, err error) {
	least, greatest = math.MaxInt64, math.MinInt64
	widen := func(v *column.Vector) {
		for row := range v.Len {
			if !v.IsNull(row) {
				least, greatest = min(least, v.Int(row)), max(greatest, v.Int(row))
			}
		}
	}
	groups, err := info.view.storedGroups(info.part, []int{position}, info.view.sequence)
	for i := 0; i < len(groups) && err == nil; i++ {
		var segment column.Segment
		var bounds *column.Bounds
		if segment, err = groups[i].Open(); err == nil {
			bounds, err = segment.Bounds(0)
		}
		if bounds != nil {
			widen(bounds.Min)
			widen(bounds.Max)
		} else if err == nil {
			err = readSegments(groups[i:i+1], 1, func(b *column.Batch) error { widen(b.Cols[0]); return nil })
		}
	}
	if isDamage(err) {
		return math.MaxInt64, math.MinInt64, nil
	}
	return least, greatest, err
}

// BlockBytes implements vexec.SizedStorage, going by the part with the widest rows.
func (s *Snapshot) BlockBytes(table uint64, columns []int) (bytes int) {
	const narrowRow = 128
	view, err := s.table(catalog.ID(table))
	if err != nil {
		return 0
	}
	var widest *part
	var widestBlock int64
	for _, p := range view.parts {
		if p.file == nil || p.RawBytes <= narrowRow*p.Rows {
			continue
		}
		if block := p.RawBytes / p.Rows * min(p.Rows, column.BlockRows); block > widestBlock {
			widest, widestBlock = p, block
		}
	}
	for _, position := range columns {
		if widest != nil && position >= 0 && position < len(view.ids) {
			// Damage is for the scan to report.
			size, _ := PartInfo{view: view, part: widest}.ColumnSize(position)
			bytes += int(size.RawBytes / widest.Rows * min(widest.Rows/int64(widest.Groups), column.BlockRows))
		}
	}
	return bytes
}
