package vexec

import (
	"cmp"
	"context"
	"errors"
	"io"
	"slices"
	"sync"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/column/order"
	"github.com/pgch/pgch/sqlerr"
	"github.com/pgch/pgch/vexec/expr"
)

// Streamed is rows that are found as they are read, such as those of files.
type Streamed struct {
	// Rows is an estimate.
	Rows int
	// Open starts to read the given columns, in that order. wanted tells whether the filters may pass
	// rows that all have some values: one for each column, or nil. Only Next may call it.
	Open func(ctx context.Context, columns []int, wanted func(values []*column.Vector) bool) Stream
}

// Stream cuts rows into pieces, in order. Its methods are called one at a time.
type Stream interface {
	// Next returns io.EOF after the last piece. Any goroutine calls release, after the piece's last use.
	Next() (piece column.SegmentOpener, release func(), err error)
	// Close comes after all pieces have been released.
	Close()
}

// Segments implements Relation.
func (*Streamed) Segments(*Env, []int) ([]column.SegmentOpener, error) {
	return nil, errors.New("a stream's segments cannot be listed")
}

// maxAheadBytes bounds the rows that a worker holds while an earlier piece is still being read.
const maxAheadBytes = 32 << 20

// pieceBytes is about what a worker takes to decode a piece of a large file.
const pieceBytes = 8 << 20

// errOvertaken ends a worker because another has failed.
var errOvertaken = errors.New("the scan has stopped")

// streamScan is one run of a scan over a Stream. Workers take whole pieces. If order
// matters they still decode and filter at once, but emit in turn. The failure that is
// reported is the first in the stream, so one that lies beyond a LIMIT is not.
type streamScan struct {
	*scanOp
	run     *run
	ctx     context.Context
	ordered bool
	emit    sink

	cutting sync.Mutex
	stream  Stream
	cut     int
	ended   bool

	mu    sync.Mutex
	moved sync.Cond
	// turn is the first piece that is not finished, and finished has the later ones that are.
	turn     int
	finished map[int]bool
	// failure is what stopped the scan.
	failure error
}

func (op *scanOp) scanStream(r *run, from *Streamed, want ordering, emit sink) error {
	var held holding
	defer held.release(r)
	workers, err := held.affordWorkers(r, r.workers, min(pieceBytes, int(r.account.Portion(256))))
	if err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(r.ctx)
	defer cancel()
	r.sourceRows, op.meter = from.Rows, r.env.Meter
	s := &streamScan{scanOp: op, run: r, ctx: ctx, ordered: want != anyOrder, emit: emit, finished: map[int]bool{}}
	s.moved.L = &s.mu
	s.stream = from.Open(ctx, op.Columns, op.mayPass)
	defer s.stream.Close()
	r.parallel(workers, cancel, func(worker int) error { return s.stop(s.work(worker)) })
	return s.failure
}

// mayPass tries the filters that read only columns whose one value is known.
func (op *scanOp) mayPass(values []*column.Vector) bool {
	for _, filter := range op.Filters {
		c := newCondition(filter)
		if expr.IsVolatile(filter) || slices.ContainsFunc(c.columns, func(col int) bool { return values[col] == nil }) {
			continue
		}
		if passed, err := c.evaluator.Select(&column.Batch{Cols: values, Len: 1}); err == nil && len(passed) == 0 {
			return false
		}
	}
	return true
}

func (s *streamScan) work(worker int) (err error) {
	defer sqlerr.Recover(&err)
	defer s.workers.of(worker).finish()
	for {
		p := &streamPiece{streamScan: s, worker: worker}
		err := p.read()
		if err == io.EOF && !p.refused {
			return nil
		}
		if !p.refused && (err != nil || len(p.ahead) > 0) {
			if err := p.catchUp(); err != nil {
				return err
			}
		}
		if p.aheadBytes.release(s.run); err != nil {
			return err
		}
		s.finish(p.number)
	}
}

func (s *streamScan) stop(err error) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.failure == nil {
		s.failure = err
		s.moved.Broadcast()
	}
	return err
}

func (s *streamScan) finish(piece int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for s.finished[piece] = true; s.finished[s.turn]; s.turn++ {
		delete(s.finished, s.turn)
	}
	s.moved.Broadcast()
}

// streamPiece is a worker's progress through one piece.
type streamPiece struct {
	*streamScan
	worker, number int
	// ahead is output that waits for the piece's turn.
	ahead      []*column.Batch
	aheadBytes holding
	// refused says that the consumer has returned an error.
	refused bool
}

func (p *streamPiece) take() (_ column.SegmentOpener, release func(), err error) {
	p.cutting.Lock()
	defer p.cutting.Unlock()
	if p.ended {
		return column.SegmentOpener{}, nil, io.EOF
	}
	p.number, p.cut, p.ended = p.cut, p.cut+1, true
	if err := p.ctx.Err(); err != nil {
		return column.SegmentOpener{}, nil, err
	}
	opener, release, err := p.stream.Next()
	p.ended = err != nil
	return opener, release, err
}

func (p *streamPiece) read() (err error) {
	defer sqlerr.Recover(&err)
	opener, release, err := p.take()
	if err != nil {
		return err
	}
	w := p.workers.of(p.worker)
	defer release()
	defer w.use(nil)
	p.run.enlistAll(w.conditions)
	segment, err := opener.Open()
	if err != nil {
		return err
	}
	plan, err := p.plan(w, segment)
	if err != nil {
		return err
	}
	p.meter.expect(plan.rows())
	plan.listBlocks()
	for _, block := range plan.blocks {
		if err := cmp.Or(p.run.proceed(), p.ctx.Err()); err != nil {
			return err
		}
		if err := p.scanBlock(w, plan, block); err != nil {
			return err
		}
		err := w.emit(p.worker, p.Outputs, p.deliver)
		if p.count(w, segment.Rows(block)); err != nil {
			return err
		}
	}
	return nil
}

func (p *streamPiece) deliver(_ int, b *column.Batch) error {
	if p.ordered {
		if held := &p.aheadBytes; !p.hasTurn() && held.bytes < maxAheadBytes && held.tryGrow(p.run, held.bytes+order.Size(b)+b.Len) {
			p.ahead = append(p.ahead, b.Clone())
			return nil
		}
		if err := p.catchUp(); err != nil {
			return err
		}
	}
	return p.push(b)
}

func (p *streamPiece) push(b *column.Batch) error {
	worker := p.worker
	if p.ordered {
		worker = 0 // to the consumer, an ordered scan is a serial one
	}
	p.refused = true // unless emit returns, and with no error
	err := p.emit(worker, b)
	p.refused = err != nil
	return err
}

func (p *streamPiece) hasTurn() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.turn == p.number
}

// catchUp waits for the piece's turn, and emits what has been held back.
func (p *streamPiece) catchUp() error {
	defer p.aheadBytes.release(p.run)
	p.mu.Lock()
	for p.turn != p.number && p.failure == nil {
		p.moved.Wait()
	}
	stopped := p.failure != nil
	p.mu.Unlock()
	if stopped {
		return errOvertaken
	}
	ahead := p.ahead
	p.ahead = nil
	for _, b := range ahead {
		if err := p.push(b); err != nil {
			return err
		}
	}
	return nil
}
