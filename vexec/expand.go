package vexec

import (
	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/column/order"
	"github.com/pgch/pgch/vexec/fn"
)

type expandOp struct {
	*Expand
	input   operator
	workers perWorker[expandWorker]
}

type expandWorker struct {
	calls []setCall
	// Each output row has the input row that it comes from, and its place among that row's.
	source, places []uint32
	kept           column.Batch
	carried        column.Batch
	ordinals       column.Vector
	out            column.Batch
}

// setCall is one worker's instance of a set-returning call.
type setCall struct {
	args   *projection
	kernel fn.SetKernel

	// Calls that run side by side keep a batch's results, after one row of NULLs.
	results *column.Batch
	starts  []uint32 // where each input row's results start, and then the end
	picks   []uint32
	picked  column.Batch
	held    holding
}

func (n *Expand) compile() operator {
	op := &expandOp{Expand: n, input: n.Input.compile()}
	op.workers.create = func() *expandWorker {
		w := new(expandWorker)
		for _, call := range n.Calls {
			var types []*column.Type
			for _, field := range call.Func.Fields {
				types = append(types, field.Type)
			}
			w.calls = append(w.calls, setCall{args: newProjection(call.Args), kernel: call.Func.NewKernel(), results: column.NewBatch(types)})
		}
		return w
	}
	return op
}

func (op *expandOp) run(r *run, want ordering, emit sink) error {
	op.workers.reserve(r)
	return op.input.run(r, want, func(worker int, b *column.Batch) error {
		w := op.workers.of(worker)
		w.kept.Cols, w.kept.Len = w.kept.Cols[:0], b.Len
		for _, col := range op.Outputs {
			w.kept.Cols = append(w.kept.Cols, b.Cols[col])
		}
		push := func(source []uint32, results ...*column.Batch) error {
			if err := r.proceed(); err != nil {
				return err
			}
			return emit(worker, op.output(w, source, results))
		}
		if len(op.Calls) == 1 && !op.KeepEmpty {
			return op.stream(w, b, push)
		}
		return op.zip(r, w, b, push)
	})
}

type pushResults func(source []uint32, results ...*column.Batch) error

func (c *setCall) run(b *column.Batch, emit func(source []uint32, out *column.Batch) error) error {
	args, err := c.args.eval(b)
	if err != nil {
		return err
	}
	return c.kernel(args.Cols, b.Len, emit)
}

// stream passes a lone call's rows on as they come, however many there are.
func (op *expandOp) stream(w *expandWorker, b *column.Batch, push pushResults) error {
	row, place := uint32(noGroup), uint32(0)
	return w.calls[0].run(b, func(source []uint32, results *column.Batch) error {
		if op.Ordinality {
			w.places = column.Resize(w.places, len(source))
			for i, from := range source {
				if place++; from != row {
					row, place = from, 0
				}
				w.places[i] = place
			}
		}
		return push(source, results)
	})
}

// zip gives each input row as many rows as its longest call has, and pads the others with NULLs.
func (op *expandOp) zip(r *run, w *expandWorker, b *column.Batch, push pushResults) error {
	results := make([]*column.Batch, len(w.calls))
	for i := range w.calls {
		defer w.calls[i].held.release(r)
		if err := w.calls[i].collect(r, b); err != nil {
			return err
		}
		results[i] = &w.calls[i].picked
	}
	flush := func() error {
		for i := range w.calls {
			w.calls[i].pick(w.source, w.places)
		}
		defer func() { w.source, w.places = w.source[:0], w.places[:0] }()
		return push(w.source, results...)
	}
	for row := range uint32(b.Len) {
		longest := flag(op.KeepEmpty)
		for i := range w.calls {
			longest = max(longest, w.calls[i].starts[row+1]-w.calls[i].starts[row])
		}
		for place := range longest {
			if w.source, w.places = append(w.source, row), append(w.places, place); len(w.source) == column.BlockRows {
				if err := flush(); err != nil {
					return err
				}
			}
		}
	}
	if len(w.source) == 0 {
		return nil
	}
	return flush()
}

func (c *setCall) collect(r *run, b *column.Batch) error {
	c.results.Reset()
	for _, v := range c.results.Cols {
		v.Append(column.ConstNull(v.Type))
	}
	c.results.Len = 1
	c.starts = column.Resize(c.starts, b.Len+1)
	clear(c.starts)
	bytes := 0
	err := c.run(b, func(source []uint32, results *column.Batch) error {
		for _, row := range source {
			c.starts[row+1]++
		}
		// Vectors that grow by appending have room to spare, and are copied.
		if bytes += 3 * order.Size(results); bytes > c.held.bytes+minPaidBytes {
			if err := c.held.grow(r, bytes); err != nil {
				return err
			}
		}
		c.results.Append(results)
		return r.proceed()
	})
	c.starts[0] = 1
	for row := range b.Len {
		c.starts[row+1] += c.starts[row]
	}
	return err
}

func (c *setCall) pick(source, places []uint32) {
	c.picks = column.Resize(c.picks, len(source))
	for i, row := range source {
		at := c.starts[row] + places[i]
		c.picks[i] = at * flag(at < c.starts[row+1])
	}
	c.picked.Gather(c.results, c.picks)
}

func (op *expandOp) output(w *expandWorker, source []uint32, results []*column.Batch) *column.Batch {
	w.carried.Gather(&w.kept, source)
	w.out.Cols, w.out.Len = append(w.out.Cols[:0], w.carried.Cols...), len(source)
	for _, result := range results {
		w.out.Cols = append(w.out.Cols, result.Cols...)
	}
	if !op.Ordinality {
		return &w.out
	}
	ordinals := w.ordinals.MakeInts(column.TypeInt64, len(source))
	for i, place := range w.places {
		ordinals[i] = int64(place) + 1
	}
	if op.KeepEmpty {
		nulls := w.ordinals.MakeNulls()
		for i := range nulls {
			nulls[i] = true
			for c := range w.calls {
				nulls[i] = nulls[i] && w.calls[c].picks[i] == 0
			}
		}
	}
	w.out.Cols = append(w.out.Cols, &w.ordinals)
	return &w.out
}
