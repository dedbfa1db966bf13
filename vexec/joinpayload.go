package vexec

import (
	"math"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/column/kernel"
	"github.com/pgch/pgch/column/order"
)

// maxEncodedBuildRows is the largest build side whose plain strings get a sorted dictionary.
const maxEncodedBuildRows = 1 << 16

// payload is a better form, if there is one, in which to gather a column of a join's build side.
type payload struct {
	// entries are plain strings as a dictionary whose codes are the rows, so that
	// what follows the join works once for each build row.
	entries column.Dictionary
	// narrow holds codes in a byte each, for the sake of the cache.
	narrow []uint8
}

// encodePayloads readies the columns of a table that has been filled.
func (t *joinTable) encodePayloads() {
	large := t.rows.Len > maxEncodedBuildRows
	if large {
		t.payloads = make([]payload, t.columns)
	}
	for i, v := range t.rows.Cols[:t.columns] {
		switch plain := v.Type.Class() == column.Strings && v.Shape == column.Flat; {
		case plain && !large:
			t.rows.Cols[i] = order.Encode(v)
		case plain:
			t.payloads[i].entries = &column.StringList{Entries: v.Strings[:v.Len]}
		case large && (v.Shape == column.Packed || v.Shape == column.Dict) && v.MaxCode <= math.MaxUint8:
			narrow := make([]uint8, v.Len)
			for row, code := range v.Codes[:v.Len] {
				narrow[row] = uint8(code)
			}
			t.payloads[i].narrow = narrow
		}
	}
}

// gather makes dst some rows of one of the table's columns.
func (t *joinTable) gather(dst *column.Vector, col int, rows []uint32) {
	v := t.rows.Cols[col]
	switch {
	case t.payloads == nil || t.payloads[col].entries == nil && t.payloads[col].narrow == nil:
		dst.Gather(v, rows)
		return
	case v.Shape == column.Flat:
		copy(dst.MakeDict(v.Type, len(rows), t.payloads[col].entries), rows)
	default:
		dst.Gather(v, nil)
		dst.Codes, dst.Len = column.Resize(dst.Codes, len(rows)), len(rows)
		codes, narrow := dst.Codes[:len(rows)], t.payloads[col].narrow
		for i, row := range rows {
			codes[i] = uint32(narrow[row])
		}
	}
	if len(v.Nulls) > 0 {
		kernel.Gather(dst.MakeNulls(), v.Nulls, rows)
	}
}
