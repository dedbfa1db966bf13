package skip

import (
	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/vexec/expr"
	"github.com/pgch/pgch/vexec/fn"
)

// minMax keeps the bounds of an expression, as a part does those of a column.
type minMax struct{}

func (minMax) appendEntry(dst []byte, values *column.Vector, _ *scratch) []byte {
	least, greatest, hasNull := 0, 0, byte(0)
	for row := range values.Len {
		switch {
		case values.IsNull(row):
			hasNull = 1
		case values.IsNull(least):
			least, greatest = row, row
		case column.CompareRows(values, row, values, greatest) > 0:
			greatest = row
		case column.CompareRows(values, row, values, least) < 0:
			least = row
		}
	}
	return column.AppendCell(column.AppendCell(append(dst, hasNull), values, least), values, greatest)
}

func (minMax) test(key, condition expr.Expr) entryTest {
	if condition = inTermsOf(condition, key); condition == nil || fn.Canonical(key.Type()) != nil {
		return nil
	}
	pruner := expr.NewPruner(condition)
	if pruner == nil {
		return nil
	}
	bounds := &column.Bounds{Min: new(column.Vector), Max: new(column.Vector), HasNulls: make([]bool, 1)}
	verdict := make([]expr.Verdict, 1)
	return func(entry string) expr.Outcomes {
		cells := column.Cells(entry[1:])
		bounds.HasNulls[0] = entry[0] != 0
		decode(bounds.Min, key.Type(), cells.Take(1))
		decode(bounds.Max, key.Type(), cells)
		switch err := pruner.Judge(verdict, func(int) (*column.Bounds, error) { return bounds, nil }); {
		case err != nil || verdict[0] == expr.Maybe:
			return anything
		case verdict[0] == expr.Always:
			return expr.MayBeTrue
		}
		return anything &^ expr.MayBeTrue
	}
}

// valueSet keeps a block's distinct values if there are at most limit. It judges any
// condition on them, by computing it.
type valueSet struct{ limit int }

func (m valueSet) appendEntry(dst []byte, values *column.Vector, _ *scratch) []byte {
	seen, empty := make(map[string]struct{}), len(dst)
	for row := range values.Len {
		start := len(dst)
		dst = column.AppendCell(dst, values, row)
		if _, known := seen[string(dst[start:])]; known {
			dst = dst[:start]
		} else if seen[string(dst[start:])] = struct{}{}; len(seen) > m.limit {
			return dst[:empty]
		}
	}
	return dst
}

func (valueSet) test(key, condition expr.Expr) entryTest {
	if condition = inTermsOf(condition, key); condition == nil {
		return nil
	}
	evaluator, values := expr.NewEvaluator(condition), &column.Batch{Cols: []*column.Vector{{}}}
	return func(entry string) (outcomes expr.Outcomes) {
		if entry == "" {
			return anything
		}
		decode(values.Cols[0], key.Type(), column.Cells(entry))
		values.Len = values.Cols[0].Len
		results, err := evaluator.Eval(values)
		if err != nil { // The value may be that of a deleted row, or one that another filter stops.
			return anything
		}
		for row := range values.Len {
			outcomes |= outcomeAt(results, row)
		}
		return outcomes
	}
}

func outcomeAt(results *column.Vector, row int) expr.Outcomes {
	if results.IsNull(row) {
		return expr.MayBeNull
	}
	return expr.OutcomesOf(results.Int(row) != 0, results.Int(row) == 0)
}

func decode(dst *column.Vector, t *column.Type, cells column.Cells) {
	for dst.MakeZeros(t, 0); cells != ""; {
		dst.PushCell(cells.Next())
	}
}
