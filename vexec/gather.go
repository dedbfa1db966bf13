package vexec

import (
	"context"
	"errors"
	"sync"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/column/order"
	"github.com/pgch/pgch/sqlerr"
)

// Gather outputs the rows of plans that run elsewhere, as on the shards of a cluster.
type Gather struct {
	// Inputs are run first, and their rows given to Open. A batch is nil if there were none.
	Inputs []Node
	// Open starts the plans. It returns ErrDeclined if they would not give the right rows.
	Open func(ctx context.Context, env *Env, inputs []*column.Batch) ([]Source, error)
	// Otherwise gives the same rows. It runs instead if Open declines, or Inputs have too many rows to send.
	Otherwise Node
	// Rows is an estimate.
	Rows int
}

// Source is a plan that Gather has started.
type Source interface {
	// Read calls emit as Program.Run does.
	Read(emit func(*column.Batch) error) error
	// Close comes once, after any Read.
	Close()
}

// ErrDeclined makes a Gather run its Otherwise.
var ErrDeclined = errors.New("the shards cannot run this plan")

// maxSentBytes bounds the Inputs of a Gather, of which every shard holds a copy.
const maxSentBytes = 64 << 20

type gatherOp struct {
	*Gather
	inputs    []operator
	otherwise operator
}

func (n *Gather) compile() operator {
	op := &gatherOp{Gather: n}
	for _, input := range n.Inputs {
		op.inputs = append(op.inputs, input.compile())
	}
	if n.Otherwise != nil {
		op.otherwise = n.Otherwise.compile()
	}
	return op
}

func (op *gatherOp) run(r *run, want ordering, emit sink) error {
	ctx, cancel := context.WithCancel(r.ctx)
	defer cancel()
	sources, err := op.open(ctx, r)
	if err == ErrDeclined {
		cancel()
		return op.otherwise.run(r, want, emit)
	} else if err != nil {
		return err
	}
	for _, source := range sources {
		defer source.Close()
	}
	r.sourceRows = op.Rows
	r.account.Working(-1)
	defer r.account.Working(1)
	if want != storedOrder && len(sources) > 1 {
		return readTogether(r, sources, cancel, emit)
	}
	for _, source := range sources {
		if err := source.Read(func(b *column.Batch) error { return emit(0, b) }); err != nil {
			return err
		}
	}
	return nil
}

func (op *gatherOp) open(ctx context.Context, r *run) ([]Source, error) {
	inputs, bytes := make([]*column.Batch, len(op.inputs)), 0
	for i, input := range op.inputs {
		var mu sync.Mutex
		var rows order.Pile
		err := input.run(r, naturalOrder, func(_ int, b *column.Batch) error {
			mu.Lock()
			defer mu.Unlock()
			if bytes += order.Size(b) + b.Len; bytes > maxSentBytes {
				return ErrDeclined
			}
			rows.Add(b)
			return nil
		})
		if err != nil {
			return nil, err
		}
		if rows.Rows > 0 {
			inputs[i] = rows.Take()
		}
	}
	r.account.Working(-1)
	defer r.account.Working(1)
	return op.Open(ctx, r.env, inputs)
}

// readTogether waits for all sources at once. They may be more than the workers, so each batch borrows a worker's number.
func readTogether(r *run, sources []Source, stop func(), emit sink) error {
	workers := make(chan int, r.workers)
	for worker := range r.workers {
		workers <- worker
	}
	var (
		group sync.WaitGroup
		once  sync.Once
		first error
	)
	read := func(source Source) (err error) {
		defer sqlerr.Recover(&err)
		return source.Read(func(b *column.Batch) error {
			worker := <-workers
			defer func() { workers <- worker }()
			if err := r.ctx.Err(); err != nil {
				return err
			}
			return emit(worker, b)
		})
	}
	for _, source := range sources {
		group.Go(func() {
			if err := read(source); err != nil {
				once.Do(func() { first = err; stop() })
			}
		})
	}
	group.Wait()
	return first
}
