package order

import "github.com/pgch/pgch/column"

// Join returns the rows of one or more batches as one. A lone batch is returned itself.
func Join(batches []*column.Batch) *column.Batch {
	if len(batches) == 1 {
		return batches[0]
	}
	joined := &column.Batch{Cols: make([]*column.Vector, len(batches[0].Cols))}
	for _, b := range batches {
		joined.Len += b.Len
	}
	for col := range joined.Cols {
		joined.Cols[col] = JoinColumn(batches, col)
	}
	return joined
}

// JoinColumn is Concat over one column of one or more batches.
func JoinColumn(batches []*column.Batch, col int) *column.Vector {
	pieces := make([]*column.Vector, len(batches))
	for i, b := range batches {
		pieces[i] = b.Cols[col]
	}
	return Concat(pieces[0].Type, pieces)
}

// sizeSamples is how many rows stand for a dictionary's entries. Each may load a page.
const sizeSamples = 8

// Size estimates the memory that a batch's rows take once they have been joined
// or sorted, when a dictionary's entries in use are no longer shared with a part.
func Size(b *column.Batch) int {
	size := 8 * b.Len * len(b.Cols)
	for _, v := range b.Cols {
		switch {
		case v.Type.Class() != column.Strings || b.Len == 0:
		case v.Shape == column.Const:
			size += len(v.Strings[0])
		case v.Shape == column.Flat:
			for _, s := range v.Strings[:b.Len] {
				size += len(s)
			}
		default:
			samples, text := min(b.Len, sizeSamples), 0
			for i := range samples {
				text += len(v.Str(i * b.Len / samples))
			}
			size += text * min(b.Len, int(v.MaxCode-v.MinCode)+1) / samples
		}
	}
	return size
}
