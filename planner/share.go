package planner

import (
	"slices"

	"github.com/pgch/pgch/vexec"
	"github.com/pgch/pgch/vexec/expr"
)

// newShare makes the given columns of input a buffer. The caller sets the body.
func (b *binder) newShare(name string, input node, columns []*expr.Column) *share {
	return &share{buffer: b.newBuffer(name, branch{input, idsOf(columns)})}
}

func (b *binder) newBuffer(name string, rows branch) buffer {
	b.buffers++
	return buffer{id: b.buffers, name: name, branch: rows}
}

// readBuffer scans a buffer into new columns, named and typed like the given ones.
func (b *binder) readBuffer(from *buffer, like []*expr.Column) (node, []*expr.Column) {
	columns := b.columnsLike(like)
	return from.scan(idsOf(columns)), columns
}

// scan reads the buffer's first columns into ids.
func (f *buffer) scan(ids []int) *scan {
	return &scan{name: f.name, from: vexec.Buffered{ID: f.id}, columns: slices.Clone(ids), positions: firstPositions(len(ids))}
}

func (b *binder) columnsLike(like []*expr.Column) []*expr.Column {
	columns := make([]*expr.Column, len(like))
	for i, c := range like {
		columns[i] = b.newColumn(b.nameOf(c), c.Of)
	}
	return columns
}

func idsOf(columns []*expr.Column) []int {
	ids := make([]int, len(columns))
	for i, c := range columns {
		ids[i] = c.Index
	}
	return ids
}
