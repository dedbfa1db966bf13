package skip

import (
	"slices"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/vexec/expr"
	"github.com/pgch/pgch/vexec/fn"
)

// partitions judges conditions on each distinct partition of some segments, as if it were a block.
type partitions struct {
	// keys has nil for one that the scan's columns do not give, or whose equal values can be told apart.
	keys     []expr.Expr
	values   *column.Batch
	informed bool
}

// PrunePartitions returns the segments but for those whose partition cannot pass the filters, which
// read the listed columns of the table.
func (t *Table) PrunePartitions(segments []column.SegmentOpener, columns []int, filters []expr.Expr) ([]column.SegmentOpener, error) {
	p := &partitions{keys: make([]expr.Expr, len(t.PartitionKey))}
	types := make([]*column.Type, len(p.keys))
	for i, key := range t.PartitionKey {
		if types[i] = key.Type(); hasOneForm(key.Type()) {
			p.keys[i] = renumbered(key, columns)
		}
	}
	if !slices.ContainsFunc(p.keys, func(key expr.Expr) bool { return key != nil }) {
		return segments, nil
	}
	pruner := expr.NewPruner(&expr.Logic{Terms: filters}, p.compute, p.locate)
	if !p.informed {
		return segments, nil
	}

	p.values = column.NewBatch(types)
	numbers := make(map[string]int)
	for _, s := range segments {
		if _, known := numbers[string(s.Partition)]; !known && len(s.Partition) > 0 {
			numbers[string(s.Partition)] = p.values.Len
			if err := t.DecodePartition(p.values, s.Partition); err != nil {
				return nil, err
			}
		}
	}
	verdicts := make([]expr.Verdict, p.values.Len)
	if err := pruner.Judge(verdicts, func(int) (*column.Bounds, error) { return nil, nil }); err != nil {
		return nil, err
	}
	return slices.DeleteFunc(slices.Clone(segments), func(s column.SegmentOpener) bool {
		return len(s.Partition) > 0 && verdicts[numbers[string(s.Partition)]] == expr.Never
	}), nil
}

// hasOneForm reports whether values that are equal are the same in every way, as 0 and -0 are not.
func hasOneForm(t *column.Type) bool {
	return fn.Canonical(t) == nil && !t.IsFloat() && t.Kind != column.Array && t.Kind != column.Record
}

// compute is the witness of a condition on the keys themselves.
func (p *partitions) compute(condition expr.Expr) func([]expr.Outcomes) error {
	if condition = inTermsOf(condition, p.keys...); condition == nil {
		return nil
	}
	p.informed = true
	return func(outcomes []expr.Outcomes) error {
		evaluator, some := expr.NewEvaluator(condition), new(column.Batch)
		for lo := 0; lo < len(outcomes); lo += column.BlockRows {
			some.Borrow(p.values, lo, min(len(outcomes), lo+column.BlockRows))
			results, err := evaluator.Eval(some)
			for row := 0; row < some.Len && err == nil; row++ { // An error is the rows' to raise.
				outcomes[lo+row] &= outcomeAt(results, row)
			}
		}
		return nil
	}
}

// locate is the witness of a column that equals constants: it finds the partitions that those go to.
func (p *partitions) locate(condition expr.Expr) func([]expr.Outcomes) error {
	for i, key := range p.keys {
		source := onlyColumn(key)
		if source == nil || !hasOneForm(source.Of) {
			continue
		}
		s := soughtIn(source, condition)
		if s == nil {
			continue
		}
		values := s.values.Slice(0, s.values.Len)
		values.Type = source.Of
		homes := computed(key, source.Index, values)
		if homes == nil {
			continue
		}
		cells := make(map[string]bool)
		for row := range homes.Len {
			cells[string(column.AppendCell(nil, homes, row))] = true
		}
		p.informed = true
		return func(outcomes []expr.Outcomes) error {
			var cell []byte
			for row := range outcomes {
				if cell = column.AppendCell(cell[:0], p.values.Cols[i], row); !cells[string(cell)] {
					outcomes[row] &^= expr.MayBeTrue
				}
			}
			return nil
		}
	}
	return nil
}

// onlyColumn returns the column that e reads, if there is just one. e may be nil.
func onlyColumn(e expr.Expr) (only *expr.Column) {
	if e == nil || len(expr.Columns(e)) != 1 {
		return nil
	}
	expr.Walk(e, func(e expr.Expr) bool {
		if c, ok := e.(*expr.Column); ok {
			only = c
		}
		return true
	})
	return only
}
