package table

import (
	"cmp"
	"context"
	"slices"

	"github.com/pgch/pgch/catalog"
	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/sqlerr"
	"github.com/pgch/pgch/vexec/expr"
)

// formulas has, by column, what to show in place of the stored values. Columns
// whose values expire have one, and so do deferred ones in the parts that lack them.
type formulas map[int]expr.Expr

// inputs returns some columns followed by any others that their formulas read, or nil if none has one.
func (f formulas) inputs(columns []int) (opened []int) {
	for _, col := range columns {
		if shown := f[col]; shown != nil {
			if opened == nil {
				opened = columns
			}
			opened = including(opened, expr.Columns(shown)...)
		}
	}
	return opened
}

// over applies the formulas to segments of the columns that inputs has returned.
func (f formulas) over(groups []column.SegmentOpener, opened []int, types []*column.Type) {
	for i, group := range groups {
		groups[i].Open = func() (column.Segment, error) {
			segment, err := group.Open()
			return computedSegment{segment, f, opened, types}, err
		}
	}
}

type computedSegment struct {
	column.Segment
	shown  formulas
	opened []int
	types  []*column.Type // of the table
}

func (s computedSegment) Bounds(col int) (*column.Bounds, error) {
	if s.shown[s.opened[col]] != nil {
		return nil, nil
	}
	return s.Segment.Bounds(col)
}

func (s computedSegment) Column(col int) (column.BlockReader, error) {
	shown := s.shown[s.opened[col]]
	if shown == nil {
		return s.Segment.Column(col)
	}
	source := newBlockSource(s.Segment, s.opened, len(s.types))
	return computedReader{source, expr.Columns(shown), expr.NewEvaluator(shown), s.types[s.opened[col]]}, nil
}

type computedReader struct {
	source *blockSource
	reads  []int
	shown  *expr.Evaluator
	of     *column.Type
}

func (r computedReader) Close() { r.source.close() }

func (r computedReader) Read(dst *column.Vector, block int) error {
	if err := r.source.read(block, r.reads); err != nil {
		return err
	}
	v, err := r.shown.Eval(&r.source.Batch)
	if err == nil {
		*dst = *retyped(v.Clone(), r.of)
	}
	return err
}

func (d *definition) bindDeferred() (formulas, error) {
	bound := formulas{}
	for position, c := range d.Columns {
		if c.Deferred {
			value, err := d.store.options.Default(d.Table, position)
			if err != nil {
				return nil, err
			}
			bound[position] = value
		}
	}
	return bound, nil
}

// storedGroups returns some columns of all of a part's rows, expired or not.
// Where it lacks deferred columns, the newest is computed over the others.
func (d *definition) storedGroups(p *part, columns []int, sequence uint64) ([]column.SegmentOpener, error) {
	return d.groupsBefore(p, columns, sequence, ^uint32(0))
}

// groupsBefore is storedGroups for a caller that computes the columns from an ID on.
func (d *definition) groupsBefore(p *part, columns []int, sequence uint64, end uint32) ([]column.SegmentOpener, error) {
	newest := -1
	for _, col := range columns {
		if id := d.ids[col]; d.Columns[col].Deferred && id < end && (newest < 0 || id > d.ids[newest]) {
			if has, err := p.has(id); err != nil {
				return p.unreadable(err), nil
			} else if !has {
				newest = col
			}
		}
	}
	if newest < 0 {
		if p.memory != nil {
			return []column.SegmentOpener{p.memory.view(pick(d.stored, columns), sequence).Opener()}, nil
		}
		return p.rowGroups(pick(d.stored, columns))
	}
	deferred, err := d.deferred()
	if err != nil {
		return nil, err
	}
	shown := formulas{newest: deferred[newest]}
	opened := shown.inputs(columns)
	groups, err := d.groupsBefore(p, opened, sequence, d.ids[newest])
	shown.over(groups, opened, d.types)
	return groups, err
}

// has reports whether the part stores a column.
func (p *part) has(id uint32) (bool, error) {
	if p.memory != nil {
		return slices.Contains(p.memory.def.ids, id), nil
	}
	return p.file.reader.Has(id)
}

// CanDefer reports whether a table's next definition may have a new deferred column: whether
// its default gives a value in every stored row, deleted ones too, since blocks are computed
// whole. The transaction then fails to commit if rows come that were not tried.
func (t *Txn) CanDefer(ctx context.Context, next *catalog.Table, position int) (ok bool, err error) {
	defer sqlerr.Recover(&err)
	def := t.store.define(next)
	deferred, unfit := def.deferred()
	// A merge that began earlier must not change the values that the default reads.
	changes := next.Engine.MergesRows() || slices.ContainsFunc(next.Columns, func(c catalog.Column) bool { return c.TTL != "" }) ||
		slices.ContainsFunc(next.TTL, func(rule catalog.TTLRule) bool { return len(rule.GroupBy) > 0 })
	if unfit != nil || changes || t.HasWritten(next.ID) {
		return false, nil
	}
	snapshot := t.Snapshot()
	defer snapshot.Release()
	view, err := snapshot.storedTable(next.ID)
	if err == nil {
		err = t.Rely(snapshot, next.ID)
	}
	if err == nil { // The log is replayed under the last definition, with no defaults.
		_, err = t.store.flush(ctx, next.ID)
	}
	if err != nil {
		return false, err
	}
	value := expr.NewEvaluator(deferred[position])
	for _, p := range view.parts {
		failed := def.eachBlock(p, view.sequence, expr.Columns(deferred[position]), func(b *column.Batch) error {
			_, err := value.Eval(b)
			return cmp.Or(err, ctx.Err())
		})
		if failed != nil {
			return false, ctx.Err()
		}
	}
	return true, nil
}
