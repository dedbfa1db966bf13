package vexec

import (
	"context"
	"errors"
	"io"
	"math/rand/v2"
	"runtime"
	"sync/atomic"
	"testing"

	"github.com/pgch/pgch/column"
)

var errBadPiece = errors.New("bad piece")

// countingStream counts up from 0 in pieces of random sizes. Those that start at failAt or later fail.
type countingStream struct {
	t                 *testing.T
	random            *rand.Rand
	next, end, failAt uint64
	held              atomic.Int64
}

func (s *countingStream) Next() (column.SegmentOpener, func(), error) {
	if s.next == s.end {
		return column.SegmentOpener{}, nil, io.EOF
	}
	piece := numberSegment{Start: s.next, Count: min(s.end-s.next, s.random.Uint64N(4)*5000)}
	s.next += piece.Count
	s.held.Add(1)
	return column.SegmentOpener{Open: func() (column.Segment, error) {
		if runtime.Gosched(); piece.Start >= s.failAt {
			return nil, errBadPiece
		}
		return piece, nil
	}}, func() { s.held.Add(-1) }, nil
}

func (s *countingStream) Close() {
	if held := s.held.Load(); held != 0 {
		s.t.Errorf("closed with %d pieces in use", held)
	}
}

func TestAStreamKeepsItsOrderAndFailsOnlyWithinTheLimit(t *testing.T) {
	const rows = 200_000
	for seed := range uint64(30) {
		for _, c := range []struct {
			limit, want int64
			failAt      uint64
			err         error
		}{
			{NoLimit, rows, rows, nil},
			{50_000, 50_000, 50_000, nil},
			{NoLimit, 50_000, 50_000, errBadPiece},
		} {
			scan := numbers(0)
			scan.From = &Streamed{Open: func(context.Context, []int, func([]*column.Vector) bool) Stream {
				return &countingStream{t: t, random: rand.New(rand.NewPCG(seed, 0)), end: rows, failAt: c.failAt}
			}}
			var seen int64
			err := Compile(&Limit{Input: scan, Limit: c.limit}).Run(t.Context(), &Env{Workers: 1 + int(seed%5)}, func(b *column.Batch) error {
				if first := b.Cols[0].Int(0); first != seen {
					t.Errorf("seed %d: row %d came in place %d", seed, first, seen)
				}
				seen += int64(b.Len)
				return nil
			})
			if err != c.err || seen < c.want || err == nil && seen > c.want {
				t.Errorf("seed %d, %+v: got %d rows and %v", seed, c, seen, err)
			}
		}
	}
}
