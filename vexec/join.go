package vexec

import (
	"slices"
	"sync/atomic"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/column/kernel"
	"github.com/pgch/pgch/sqlerr"
	"github.com/pgch/pgch/vexec/expr"
)

// ErrSeveralRows is the failure of a subquery that stands for one value.
var ErrSeveralRows = sqlerr.New(sqlerr.CardinalityViolation, "more than one row returned by a subquery used as an expression")

type joinOp struct {
	*Join
	probe   operator
	table   *joinTable
	workers perWorker[joinWorker]
	// matched flags the build rows that have been output, for an outer join on that side.
	matched []atomic.Bool
	quota   quota

	// These are for a piece of a graceJoin. With numbered, the last column of the probe rows follows the outputs.
	numbered bool
	sliced   *slicedProbe
}

type joinWorker struct {
	keys *projection
	finder
	residual *condition
	bands    *bandProbe // made when a table first has limits

	probeRows, buildRows []uint32 // pairs, not yet output
	positions            []uint32
	starts, ends, places []uint32 // among the rows of the table's byGroup
	hasMatch             []uint32 // a flag for each probe row
	pairs                column.Batch
	gathered             []column.Vector // by input column
	mark, numbers        column.Vector
	out                  column.Batch
}

func (n *Join) compile() operator {
	op := newJoinOp(n, n.ProbeKeys, n.compileBuild())
	op.probe = n.Probe.compile()
	return op
}

func newJoinOp(n *Join, probeKeys []expr.Expr, build operator) *joinOp {
	op := &joinOp{Join: n, table: newJoinTable(n, build)}
	op.workers.create = func() *joinWorker {
		columns := len(n.ProbeTypes) + len(n.BuildTypes)
		w := &joinWorker{
			keys: newProjection(probeKeys), finder: finder{coder: newKeyCoder(op.table.schema)},
			gathered: make([]column.Vector, columns), pairs: column.Batch{Cols: make([]*column.Vector, columns)},
		}
		if n.Residual != nil {
			w.residual = newCondition(n.Residual)
		}
		return w
	}
	return op
}

func (op *joinOp) run(r *run, want ordering, emit sink) error {
	op.table = r.env.Joins.share(op.Join, op.table)
	defer op.table.release()
	op.quota.start(r, 0)
	defer op.quota.release(r)
	spilled, err := op.table.ready(r, &op.quota)
	if err != nil {
		return err
	}
	if spilled != nil {
		return op.joinSpilled(r, spilled, want, emit)
	}
	if t := op.table; t.rows != nil {
		if err := t.settle(r, &op.quota); err != nil {
			return err
		}
		scans := op.seek(r)
		defer func() {
			for _, scan := range scans {
				last := len(scan.sought) - 1
				scan.sought[last], scan.sought = nil, scan.sought[:last]
			}
		}()
	} else if op.needsMatch() {
		return nil
	}
	return op.probeAll(r, emit, func(consume sink) error { return op.probe.run(r, want, consume) })
}

// probeAll joins the table with the rows that feed gives.
func (op *joinOp) probeAll(r *run, emit sink, feed func(sink) error) error {
	if op.matched = nil; op.table.rows != nil && (op.Kind == BuildOuter || op.Kind == FullOuter) {
		op.matched = make([]atomic.Bool, op.table.rows.Len)
	}
	op.workers.reserve(r)
	for w := range op.workers.each {
		w.coder.reset()
	}
	err := feed(func(worker int, b *column.Batch) error {
		return op.probeBatch(r, op.workers.of(worker), b, func(out *column.Batch) error { return emit(worker, out) })
	})
	if err != nil {
		return err
	}
	return r.forBlocks(1, len(op.matched), func(_, lo, hi int) error {
		w := op.workers.of(0)
		w.buildRows = w.buildRows[:0]
		for row := lo; row < hi; row++ {
			if !op.matched[row].Load() {
				w.buildRows = append(w.buildRows, uint32(row))
			}
		}
		if len(w.buildRows) == 0 {
			return nil
		}
		return emit(0, op.output(w, nil, nil, w.buildRows))
	})
}

func (op *joinOp) probeBatch(r *run, w *joinWorker, b *column.Batch, emit func(*column.Batch) error) error {
	if w.residual != nil {
		r.enlist(w.residual.evaluator)
	}
	keys, err := w.keys.during(r).eval(b)
	if err != nil {
		return err
	}
	groups, err := op.table.find(&w.finder, keys)
	if err != nil {
		return err
	}
	if op.sliced != nil {
		op.sliced.skipMatched(op.Kind, groups)
	}
	w.hasMatch = column.Resize(w.hasMatch, b.Len)
	kernel.InRange(w.hasMatch, groups, 0, noGroup-1)
	if !op.table.keysOnly {
		if err := op.pairUp(r, w, b, groups, emit); err != nil {
			return err
		}
	}
	if op.sliced != nil {
		if err := op.sliced.note(op.Kind, w.hasMatch); err != nil || !op.sliced.last {
			return err
		}
	}

	switch op.Kind {
	case Inner, BuildOuter:
		return nil
	case Mark, Exists:
		return emit(op.markRows(w, b, keys.Cols))
	case Anti, ProbeOuter, FullOuter, Single, First:
		kernel.InRange(w.hasMatch, w.hasMatch, 0, 0)
	}
	w.positions = column.Resize(w.positions, b.Len)
	if rows := kernel.Select(w.positions, w.hasMatch); len(rows) > 0 {
		return emit(op.output(w, b, rows, nil))
	}
	return nil
}

// pairUp outputs the pairs that match, and leaves hasMatch set only for probe rows in one.
func (op *joinOp) pairUp(r *run, w *joinWorker, b *column.Batch, groups []uint32, emit func(*column.Batch) error) error {
	w.positions = column.Resize(w.positions, b.Len)
	found := kernel.Select(w.positions, w.hasMatch)
	if w.residual != nil || op.Kind == Single || op.Kind == First {
		clear(w.hasMatch)
	}
	if op.Nearest != nil || op.Kind == First && w.residual == nil {
		op.pairOnce(w, b, groups, found)
		return op.flushPairs(w, b, w.probeRows, w.buildRows, emit)
	}
	if op.table.unique && w.residual == nil && len(found) == b.Len {
		return op.flushPairs(w, b, found, groups, emit)
	}
	if op.table.unique {
		w.probeRows, w.buildRows = append(w.probeRows[:0], found...), column.Resize(w.buildRows, len(found))
		kernel.Gather(w.buildRows, groups, found)
		return op.flushPairs(w, b, w.probeRows, w.buildRows, emit)
	}

	return op.pairAll(r, w, b, groups, found, emit)
}

func (op *joinOp) flushPairs(w *joinWorker, b *column.Batch, probeRows, buildRows []uint32, emit func(*column.Batch) error) error {
	if w.residual != nil && len(probeRows) > 0 {
		for _, col := range w.residual.columns {
			w.pairs.Cols[col] = op.column(w, col, b, probeRows, buildRows)
		}
		w.pairs.Len = len(probeRows)
		passed, err := w.residual.evaluator.Select(&w.pairs)
		if err != nil {
			return err
		}
		for i, pair := range passed {
			probeRows[i], buildRows[i] = probeRows[pair], buildRows[pair]
		}
		probeRows, buildRows = probeRows[:len(passed)], buildRows[:len(passed)]
	}
	if op.Kind == First {
		probeRows, buildRows = w.firstPairs(probeRows, buildRows)
	} else if w.residual != nil || op.Kind == Single {
		for _, row := range probeRows {
			if op.Kind == Single && w.hasMatch[row] != 0 {
				return ErrSeveralRows
			}
			w.hasMatch[row] = 1
		}
	}
	if len(probeRows) == 0 || op.Kind >= Semi {
		return nil
	}
	if op.matched != nil {
		for _, row := range buildRows {
			if !op.matched[row].Load() {
				op.matched[row].Store(true)
			}
		}
	}
	return emit(op.output(w, b, probeRows, buildRows))
}

// output returns the join's columns for some pairs. A side whose rows are nil is NULL.
func (op *joinOp) output(w *joinWorker, b *column.Batch, probeRows, buildRows []uint32) *column.Batch {
	w.out.Cols, w.out.Len = w.out.Cols[:0], max(len(probeRows), len(buildRows))
	for _, col := range op.Outputs {
		w.out.Cols = append(w.out.Cols, op.column(w, col, b, probeRows, buildRows))
	}
	if op.numbered {
		w.appendNumbers(b, probeRows)
	}
	return &w.out
}

func (op *joinOp) column(w *joinWorker, col int, b *column.Batch, probeRows, buildRows []uint32) *column.Vector {
	dst, rows := &w.gathered[col], max(len(probeRows), len(buildRows))
	switch buildCol := col - len(op.ProbeTypes); {
	case buildCol >= 0 && buildRows == nil:
		dst.MakeConst(column.ConstNull(op.BuildTypes[buildCol]), 0, rows)
	case buildCol >= 0:
		op.table.gather(dst, buildCol, buildRows)
	case probeRows == nil:
		dst.MakeConst(column.ConstNull(op.ProbeTypes[col]), 0, rows)
	case rows == b.Len && (op.table.unique || op.Kind == First || buildRows == nil): // each row once, in order
		return b.Cols[col]
	default:
		dst.Gather(b.Cols[col], probeRows)
	}
	return dst
}

// markRows returns the probe rows with the value of IN or EXISTS beside them.
func (op *joinOp) markRows(w *joinWorker, b *column.Batch, keys []*column.Vector) *column.Batch {
	copy(w.mark.MakeBools(b.Len), w.hasMatch)
	switch {
	case op.Kind == Exists:
	case op.table.hasNullKey:
		nulls := w.mark.MakeNulls()
		for row, found := range w.hasMatch {
			nulls[row] = found == 0
		}
	case op.table.rows != nil || op.table.partial:
		w.mark.AddNulls(keys[0].Nulls)
	}
	w.out.Cols, w.out.Len = w.out.Cols[:0], b.Len
	for _, col := range op.Outputs {
		w.out.Cols = append(w.out.Cols, b.Cols[col])
	}
	w.out.Cols = append(w.out.Cols, &w.mark)
	if op.numbered {
		w.out.Cols = append(w.out.Cols, b.Cols[len(b.Cols)-1])
	}
	return &w.out
}

// buildColumns returns what the build side must keep: its columns, with a
// constant in place of each that nothing reads, and then its keys.
func (n *Join) buildColumns() []expr.Expr {
	read := n.Outputs
	if n.Residual != nil {
		read = slices.Concat(read, expr.Columns(n.Residual))
	}
	if n.Nearest != nil {
		read = append(slices.Clip(read), len(n.ProbeTypes)+n.Nearest.Build)
	}
	var exprs []expr.Expr
	for i, t := range n.BuildTypes {
		if slices.Contains(read, len(n.ProbeTypes)+i) {
			exprs = append(exprs, &expr.Column{Index: i, Of: t})
		} else {
			exprs = append(exprs, &expr.Const{Value: zeroWord})
		}
	}
	return append(exprs, n.BuildKeys...)
}
