package vexec

import (
	"fmt"

	"github.com/pgch/pgch/column"
)

// buffer is the rows behind a Buffered relation during one run.
type buffer struct {
	// pending is what will produce the rows when a scan first wants them.
	pending operator
	rows    *column.Batch // nil if there are none
	held    holding
}

// pay holds the memory of the rows, and of whatever else their owner keeps.
func (b *buffer) pay(r *run, others ...any) error {
	if b.rows.Len < minMeasuredRows && len(others) == 0 {
		return nil
	}
	return b.held.grow(r, footprint(append(others, b.rows)...))
}

// bind gives a Buffered relation its rows, until the function returned is called.
func (r *run) bind(id int, b *buffer) (unbind func()) {
	if r.buffers == nil {
		r.buffers = map[int]*buffer{}
	}
	outer := r.buffers[id]
	r.buffers[id] = b
	return func() {
		r.buffers[id] = outer
		b.held.release(r)
	}
}

// Segments implements Relation. Only a Scan under the Let or Recursive can read the rows.
func (b Buffered) Segments(*Env, []int) ([]column.SegmentOpener, error) {
	return nil, fmt.Errorf("buffer %d is read outside the plan that defines it", b.ID)
}

func (r *run) segments(from Relation, columns []int) (_ []column.SegmentOpener, err error) {
	buffered, ok := from.(Buffered)
	if !ok || r.buffers[buffered.ID] == nil {
		return from.Segments(r.env, columns)
	}
	b := r.buffers[buffered.ID]
	r.bufferReads++
	if pending := b.pending; pending != nil {
		b.pending = nil
		if b.rows, err = collect(r, pending, naturalOrder); err != nil {
			return nil, err
		}
		if b.rows != nil {
			if err := b.pay(r); err != nil {
				return nil, err
			}
		}
	}
	if b.rows == nil {
		return nil, nil
	}
	return Values{Rows: b.rows}.Segments(r.env, columns)
}

type letOp struct {
	id          int
	value, body operator
}

func (n *Let) compile() operator {
	return &letOp{id: n.ID, value: n.Value.compile(), body: n.Body.compile()}
}

func (op *letOp) run(r *run, want ordering, emit sink) error {
	defer r.bind(op.id, &buffer{pending: op.value})()
	return op.body.run(r, want, emit)
}

type recursiveOp struct {
	*Recursive
	anchor, step operator

	keys    *projection
	coder   *keyCoder
	seen    keyIndex
	scratch keyScratch
	fresh   []uint32
	view    column.Batch
}

func (n *Recursive) compile() operator {
	return &recursiveOp{
		Recursive: n, anchor: n.Anchor.compile(), step: n.Step.compile(),
		keys: newProjection(n.Distinct), coder: newKeyCoder(newKeySchema(nullable(typesOf(n.Distinct)))),
	}
}

func nullable(types []*column.Type) []*column.Type {
	for i, t := range types {
		types[i] = t.WithNullable(true)
	}
	return types
}

func (op *recursiveOp) run(r *run, _ ordering, emit sink) error {
	op.coder.keySchema.reset(1)
	op.coder.reset()
	op.seen.reset(op.coder.words, 0)
	var working buffer
	defer r.bind(op.ID, &working)()
	defer func(outer *buffer) { r.recursion = outer }(r.recursion)
	r.recursion = &working

	// A round of a few rows is measured only now and then.
	unmeasured := 0
	for round := op.anchor; ; round = op.step {
		if err := r.proceed(); err != nil {
			return err
		}
		rows, err := collect(r, round, naturalOrder)
		if err == nil && rows != nil && len(op.Distinct) > 0 {
			rows, err = op.unseen(r, rows)
		}
		if err != nil || rows == nil {
			return err
		}
		working.rows, r.sourceRows = rows, rows.Len
		if unmeasured += rows.Len; unmeasured >= minMeasuredRows {
			if err := working.pay(r, &op.seen, op.coder); err != nil {
				return err
			}
			unmeasured = 0
		}
		err = r.forBlocks(1, rows.Len, func(_, lo, hi int) error {
			op.view.Borrow(rows, lo, hi)
			return emit(0, &op.view)
		})
		if err != nil {
			return err
		}
	}
}

// unseen returns one of each row that no round has had before, or nil.
func (op *recursiveOp) unseen(r *run, rows *column.Batch) (*column.Batch, error) {
	op.fresh = op.fresh[:0]
	err := r.forBlocks(1, rows.Len, func(_, lo, hi int) error {
		op.view.Borrow(rows, lo, hi)
		keys, err := op.keys.eval(&op.view)
		if err != nil {
			return err
		}
		words, err := op.coder.encode(keys.Cols, keys.Len, true)
		if err != nil {
			return err
		}
		before := uint32(op.seen.len())
		groups, err := op.seen.insert(&op.scratch, words)
		taken := make([]bool, uint32(op.seen.len())-before)
		for row, group := range groups {
			if group >= before && !taken[group-before] {
				taken[group-before], op.fresh = true, append(op.fresh, uint32(lo+row))
			}
		}
		return err
	})
	if err != nil || len(op.fresh) == 0 {
		return nil, err
	}
	kept := new(column.Batch)
	kept.Gather(rows, op.fresh)
	return kept, nil
}
