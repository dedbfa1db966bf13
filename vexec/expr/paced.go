package expr

import (
	"context"
	"slices"
	"time"

	"github.com/pgch/pgch/column"
)

const (
	// smallSize is the greatest constant with which a call that swells is as quick as any other.
	smallSize = 256
	// pieceTime is about how long a piece of a batch may take.
	pieceTime = 10 * time.Millisecond
	// maxPieceRows bounds the harm when rows suddenly grow.
	maxPieceRows = 512
)

// swells reports whether the node itself may make far more of a row than it reads, as range(n) does.
func swells(e Expr) bool {
	call, ok := e.(*Call)
	if !ok {
		return false
	}
	if l, ok := call.Func.Lambda.(*lambda); ok {
		return Contains(l.body, swells)
	}
	return call.Func.Swells() && slices.ContainsFunc(call.Args, func(arg Expr) bool {
		if c, ok := arg.(*Const); ok && arg.Type().Class() == column.Ints {
			return c.Value.Int(0) > smallSize || c.Value.Int(0) < -smallSize
		}
		return !arg.Type().IsText()
	})
}

// Heed makes an expression that may take seconds for one batch fail once ctx is done.
// It holds until the next call of Heed.
func (ev *Evaluator) Heed(ctx context.Context) {
	if ev.ctx != nil {
		*ev.ctx = ctx
	}
}

// pacedNode reduces large values to a number a few rows at a time. So it can stop between
// pieces, and holds the large values of one piece only.
type pacedNode struct {
	inner   node
	of      *column.Type
	columns []int
	ctx     *context.Context
	rows    int // of the next piece
	piece   column.Batch
	out     column.Vector
}

func (c compiler) newPacedNode(e Expr) *pacedNode {
	n := &pacedNode{inner: compiler{dictionaries: c.dictionaries, sweeps: c.sweeps}.compile(e), of: e.Type(), columns: Columns(e), ctx: c.ctx, rows: 1}
	for _, col := range n.columns {
		n.piece.Cols = append(n.piece.Cols, make([]*column.Vector, col+1-len(n.piece.Cols))...)
		n.piece.Cols[col] = new(column.Vector)
	}
	return n
}

func (n *pacedNode) eval(b *column.Batch) (*column.Vector, error) {
	n.out.MakeZeros(n.of, 0)
	for lo := 0; lo < b.Len; lo += n.piece.Len {
		if err := (*n.ctx).Err(); err != nil {
			return nil, err
		}
		n.piece.Len = min(n.rows, b.Len-lo)
		for _, col := range n.columns {
			n.piece.Cols[col].Borrow(b.Cols[col], lo, lo+n.piece.Len)
		}
		start := time.Now()
		v, err := n.inner.eval(&n.piece)
		if err != nil {
			return nil, err
		}
		n.out.Append(v)
		if time.Since(start) > pieceTime {
			n.rows = max(1, n.piece.Len/2)
		} else if n.piece.Len == n.rows {
			n.rows = min(2*n.rows, maxPieceRows)
		}
	}
	return &n.out, nil
}
