package mv

import (
	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/vexec/expr"
)

// patch puts a column's default into the gaps of an input.
type patch struct {
	values, gaps int // inputs
	rows         []uint32
	result       column.Vector
}

// patched computes the default for the gaps alone, since it may fail for other rows, or draw from a sequence.
func (f *Filler) patched(step *fillStep, given *column.Batch) (v *column.Vector, badRow int, err error) {
	p := step.patch
	values, gaps := given.Cols[p.values], given.Cols[p.gaps]
	if gaps.Shape == column.Const && gaps.Int(0) == 0 {
		return values, 0, nil
	}
	p.rows = p.rows[:0]
	for row := range given.Len {
		if gaps.Int(row) != 0 {
			p.rows = append(p.rows, uint32(row))
		}
	}
	switch len(p.rows) {
	case 0:
		return values, 0, nil
	case given.Len:
		return f.evaluate(step, &f.block)
	}
	lacking := &column.Batch{Cols: make([]*column.Vector, len(f.block.Cols)), Len: len(p.rows)}
	if step.value != nil {
		for _, read := range expr.Columns(step.value) {
			lacking.Cols[read] = new(column.Vector)
			lacking.Cols[read].Gather(f.block.Cols[read], p.rows)
		}
	}
	defaults, badRow, err := f.evaluate(step, lacking)
	if err != nil {
		return nil, int(p.rows[badRow]), err
	}
	both := column.NewVector(values.Type.WithNullable(true), given.Len+lacking.Len)
	both.Append(values)
	both.Append(defaults)
	from := make([]uint32, given.Len)
	for row := range from {
		from[row] = uint32(row)
	}
	for i, row := range p.rows {
		from[row] = uint32(given.Len + i)
	}
	p.result.Gather(both, from)
	return &p.result, 0, nil
}
