package engine

import (
	"context"
	"errors"
	"sort"

	"github.com/pgch/pgch/budget"
	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/sqlerr"
	"github.com/pgch/pgch/vexec"
)

// result is the rows of a portal. They count from 1, and are computed as they are asked for.
type result struct {
	// source is nil once there is nothing more to compute.
	source *stream
	keeps  retention
	// blocks hold the latest rows up to count, which is the number computed so far.
	blocks []resultBlock
	count  int64
	bytes  int
	view   column.Batch
	// account pays for the blocks.
	account *budget.Account
}

func (s *Session) newResult() *result { return &result{account: s.engine.pool.Aside()} }

type resultBlock struct {
	*column.Batch
	// after is the number of rows that come before the block.
	after int64
	bytes int
}

// retention is how far back a portal can be read.
type retention uint8

const (
	keepNone retention = iota
	// keepRecent is for a cursor that says neither SCROLL nor NO SCROLL. PostgreSQL
	// lets most of those go back, yet drivers use them to stream results of any size.
	keepRecent
	keepAll
)

const (
	maxRecentBytes = 16 << 20
	maxResultBytes = 1 << 30
)

// from returns up to n rows from a given one on, valid until the next call, or nil past the end.
func (r *result) from(ctx context.Context, row, n int64) (*column.Batch, error) {
	for row > r.count && r.source != nil {
		if err := r.compute(ctx); err != nil {
			return nil, err
		}
	}
	if row > r.count {
		return nil, nil
	}
	i := sort.Search(len(r.blocks), func(i int) bool { return r.blocks[i].after >= row }) - 1
	if i < 0 {
		return nil, errForwardOnly
	}
	block := r.blocks[i]
	lo := int(row - 1 - block.after)
	r.view.Borrow(block.Batch, lo, lo+int(min(n, int64(block.Len-lo))))
	return &r.view, ctx.Err()
}

// fill computes rows ahead, for as long as that makes none be forgotten.
func (r *result) fill(ctx context.Context) error {
	for r.source != nil && r.bytes <= r.recentBytes() {
		if err := r.compute(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (r *result) compute(ctx context.Context) error {
	if r.keeps == keepNone {
		r.blocks = r.blocks[:0]
	}
	b, err := r.source.next(ctx)
	switch {
	case b == nil:
		r.source.close()
		r.source = nil
		return err
	case r.keeps == keepNone:
		r.blocks = append(r.blocks, resultBlock{Batch: b, after: r.count})
		r.count += int64(b.Len)
		return nil
	}
	for r.keeps == keepRecent && r.bytes > r.recentBytes() {
		r.bytes -= r.blocks[0].bytes
		r.account.Shrink(int64(r.blocks[0].bytes))
		r.blocks[0], r.blocks = resultBlock{}, r.blocks[1:]
	}
	return r.keep(ctx, b)
}

// recentBytes is how much keepRecent keeps.
func (r *result) recentBytes() int { return int(min(maxRecentBytes, r.account.Portion(128))) }

// keep copies a batch in a shape that needs no file.
func (r *result) keep(ctx context.Context, b *column.Batch) error {
	const valueBytes = 16
	block := resultBlock{Batch: &column.Batch{Len: b.Len}, after: r.count, bytes: valueBytes}
	for _, v := range b.Cols {
		flat := &column.Vector{Type: v.Type}
		flat.Append(v)
		block.Cols, block.bytes = append(block.Cols, flat), block.bytes+valueBytes*b.Len
		for _, s := range flat.Strings {
			block.bytes += len(s)
		}
	}
	if err := r.account.Grow(ctx, int64(block.bytes)); err != nil {
		return err
	}
	r.blocks, r.count = append(r.blocks, block), r.count+int64(b.Len)
	if r.bytes += block.bytes; r.bytes > maxResultBytes {
		return sqlerr.New(sqlerr.ProgramLimitExceeded, "a cursor can keep at most %d GiB of rows", maxResultBytes>>30).
			WithHint("A query that is read only forward, with NO SCROLL, keeps none.")
	}
	return nil
}

func (r *result) close() {
	if r == nil {
		return
	}
	if r.source != nil {
		r.source.close()
		r.source, r.blocks = nil, nil
	}
	r.account.Close()
}

// collector keeps the rows of a statement that is not a query, and so must run to its end at once.
type collector struct {
	noClient
	ctx  context.Context
	rows *result
}

func (c collector) Rows(b *column.Batch) error { return c.rows.keep(c.ctx, b) }

// stream runs a plan on a goroutine of its own, which hands over a batch and waits until the next is wanted.
type stream struct {
	// wanted lets the plan go on, and batches is closed when it has ended, with err.
	wanted  chan struct{}
	batches chan *column.Batch
	err     error
	cancel  context.CancelCauseFunc
}

// stream hands the statement's snapshot to a plan that will run later.
func (x *execution) stream(plan vexec.Node) *stream {
	snapshot := x.snapshot()
	x.Catalogs() // made now, because workers may not look at the session once it has moved on
	s := &stream{wanted: make(chan struct{}, 1), batches: make(chan *column.Batch)}
	x.ctx, s.cancel = context.WithCancelCause(budget.With(context.Background(), &x.process.Meter.Account))
	x.streaming = true
	x.process.handOver(s.cancel, x.options)
	var rows int64
	wait := func() error {
		select {
		case <-s.wanted:
		case <-x.ctx.Done():
		}
		return x.ctx.Err()
	}
	go func() {
		defer close(s.batches)
		defer snapshot.Release()
		defer func() {
			if context.Cause(x.ctx) == errClosedEarly {
				s.err = nil
			}
			s.err = x.process.end(x.ctx, countTag("", rows), s.err)
		}()
		defer sqlerr.Recover(&s.err)
		if s.err = wait(); s.err == nil {
			s.err = x.run(plan, func(b *column.Batch) error {
				rows += int64(b.Len)
				s.batches <- b
				return wait()
			})
		}
	}()
	return s
}

// next returns a batch that is valid until the next call, or nil at the end or after an error.
func (s *stream) next(ctx context.Context) (*column.Batch, error) {
	s.wanted <- struct{}{}
	select {
	case b, more := <-s.batches:
		if !more {
			return nil, s.err
		}
		return b, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

var errClosedEarly = errors.New("the portal was closed")

func (s *stream) close() {
	s.cancel(errClosedEarly)
	for range s.batches {
	}
}
