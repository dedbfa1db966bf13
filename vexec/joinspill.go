package vexec

import (
	"math"
	"slices"
	"sync/atomic"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/vexec/expr"
	"github.com/pgch/pgch/vexec/spill"
)

// graceJoin is a join whose build side did not fit. Both sides are dealt into tapes by their
// keys, and each pair of tapes is joined by itself. A pair that is still too large is dealt
// again. Where that does not help, as most rows have one key, the build rows are taken a slice
// at a time and the probe rows are read once for each.
type graceJoin struct {
	*joinOp
	// keys are where the keys are in the probe side's tapes.
	keys []int
	// room is the memory for one worker's table.
	room    int
	workers perWorker[graceWorker]
}

type graceWorker struct {
	*joinOp
	reader       spill.Reader
	chunk, build *column.Batch
	bytes        int
}

// joinSpilled outputs the join of a scattered build side.
func (op *joinOp) joinSpilled(r *run, build *scatter, want ordering, emit sink) error {
	numbered := want != anyOrder && hasOrder(op.Probe)
	g := &graceJoin{joinOp: op}
	probe, err := g.scatterProbe(r, want, numbered)
	if err != nil {
		return err
	}
	g.room = op.quota.available(r) / 2 / r.workers
	g.workers.reserve(r)
	g.workers.create = func() *graceWorker {
		keys := make([]expr.Expr, len(g.keys))
		for i, col := range g.keys {
			keys[i] = &expr.Column{Index: col, Of: op.ProbeKeys[i].Type()}
		}
		piece := newJoinOp(op.Join, keys, nil)
		piece.numbered, piece.table.partial, piece.table.hasNullKey = numbered, true, op.table.hasNullKey
		return &graceWorker{joinOp: piece}
	}
	r.sourceRows = probe.rows()
	all := func(want ordering, emit sink) error {
		rows := build.rows()
		return r.forEach(outputWorkers(r, want, rows+probe.rows()), len(build.tapes), func(worker, i int) error {
			serial := op.quota.serial(r, 0)
			return g.joinPair(serial, g.workers.of(worker), &build.tapes[i], &probe.tapes[i], 1, rows, func(_ int, b *column.Batch) error { return emit(worker, b) })
		})
	}
	if !numbered {
		return all(want, emit)
	}

	width := len(op.Outputs) + int(flag(op.Kind >= Mark))
	sorted := newSortOp(&Sort{Keys: []SortKey{{Column: width}}, Limit: NoLimit}, operatorFunc(func(_ *run, want ordering, emit sink) error {
		defer func() {
			build.file.Close()
			probe.file.Close()
			g.workers.states = nil
		}()
		if err := all(want, emit); err != nil {
			return err
		}
		return op.quota.settle(r, 0)
	}))
	return sorted.run(r, want, func(worker int, b *column.Batch) error {
		return emit(worker, &column.Batch{Cols: b.Cols[:width], Len: b.Len})
	})
}

type operatorFunc func(r *run, want ordering, emit sink) error

func (f operatorFunc) run(r *run, want ordering, emit sink) error { return f(r, want, emit) }

// hasOrder reports whether a plan's rows may come in an order that a user relies on. A join keeps it.
func hasOrder(n Node) bool {
	switch n := n.(type) {
	case *Scan:
		_, stored := n.From.(Stored)
		return !stored
	case *Aggregate:
		return false
	case *Filter:
		return hasOrder(n.Input)
	case *Project:
		return hasOrder(n.Input)
	case *Measure:
		return hasOrder(n.Input)
	case *Join:
		return hasOrder(n.Probe)
	case *Union:
		return slices.ContainsFunc(n.Inputs, hasOrder)
	}
	return true
}

// scatterProbe writes the probe side's columns, the keys that are not among those, and if asked the rows' numbers.
func (g *graceJoin) scatterProbe(r *run, want ordering, numbered bool) (*scatter, error) {
	exprs := columnsOf(g.ProbeTypes)
	for _, key := range g.ProbeKeys {
		if col, ok := key.(*expr.Column); ok {
			g.keys = append(g.keys, col.Index)
		} else {
			g.keys, exprs = append(g.keys, len(exprs)), append(exprs, key)
		}
	}
	if !numbered {
		want = anyOrder
	}
	s := newScatter(r, &g.quota, g.keys, 0)
	projections := perWorker[projection]{create: func() *projection { return newProjection(exprs) }}
	projections.reserve(r)
	var rows atomic.Int64
	err := g.probe.run(r, want, func(worker int, b *column.Batch) error {
		b, err := projections.of(worker).eval(b)
		if err != nil {
			return err
		}
		if numbered {
			numbers := new(column.Vector)
			first := rows.Add(int64(b.Len)) - int64(b.Len)
			countUp(numbers.MakePacked(column.TypeInt64, b.Len, first, 1, uint32(b.Len-1)), 0, b.Len)
			b = &column.Batch{Cols: append(slices.Clip(b.Cols), numbers), Len: b.Len}
		}
		return s.add(worker, b)
	})
	if err != nil {
		return nil, err
	}
	return s, s.flush(r)
}

// joinPair joins two tapes. The build side's was dealt from one of so many rows.
func (g *graceJoin) joinPair(r *run, w *graceWorker, build, probe *tape, depth, dealtRows int, emit sink) error {
	if build.rows == 0 && g.needsMatch() || probe.rows == 0 && g.Kind != BuildOuter && g.Kind != FullOuter {
		return nil
	}
	if w.cost(build.bytes, build.rows) <= g.room || depth == maxScatterDepth || 10*build.rows > 9*dealtRows {
		return g.joinSlices(r, w, build, probe, emit)
	}
	sides := [2]*scatter{newScatter(r, &g.quota, w.table.keyColumns(), depth), newScatter(r, &g.quota, g.keys, depth)}
	for i, from := range []*tape{build, probe} {
		defer sides[i].file.Close()
		if err := from.play(r, &w.reader, func(b *column.Batch) error { return sides[i].add(0, b) }); err != nil {
			return err
		}
		if err := sides[i].flush(r); err != nil {
			return err
		}
	}
	for i := range sides[0].tapes {
		if err := g.joinPair(r, w, &sides[0].tapes[i], &sides[1].tapes[i], depth+1, build.rows, emit); err != nil {
			return err
		}
	}
	return nil
}

// cost is the memory of a table of rows that take so many bytes.
func (w *graceWorker) cost(bytes, rows int) int { return 2*bytes + rows*w.table.rowBytes() }

// joinSlices joins as many build rows at a time as fit, which is all of them but for skew.
func (g *graceJoin) joinSlices(r *run, w *graceWorker, build, probe *tape, emit sink) error {
	w.sliced = nil
	for chunks := build.chunks; ; {
		n, bytes := 0, 0
		for ; n < len(chunks); n++ {
			more := w.cost(int(chunks[n].Bytes), int(chunks[n].Rows))
			if n > 0 && bytes+more > g.room {
				break
			}
			bytes += more
		}
		if n < len(chunks) && w.sliced == nil {
			w.sliced = &slicedProbe{matched: make([]uint64, probe.rows/64+1)}
		}
		if w.sliced != nil {
			w.sliced.next, w.sliced.last, bytes = 0, n == len(chunks), bytes+probe.rows/8
		}
		if err := g.quota.need(r, &w.bytes, bytes); err != nil {
			return err
		}
		if err := w.load(r, build, chunks[:n]); err != nil {
			return err
		}
		err := w.probeAll(r, emit, func(consume sink) error {
			return probe.play(r, &w.reader, func(b *column.Batch) error { return consume(0, b) })
		})
		if chunks = chunks[n:]; err != nil || len(chunks) == 0 {
			return err
		}
	}
}

// load makes the worker's table of some chunks of a tape.
func (w *graceWorker) load(r *run, build *tape, chunks []spill.Chunk) error {
	if len(chunks) == 0 {
		return w.table.fill(r, nil)
	}
	if w.build == nil {
		w.chunk, w.build = column.NewBatch(build.types), column.NewBatch(build.types)
	}
	w.build.Reset()
	for _, c := range chunks {
		if err := w.reader.Read(w.chunk, build.file, c); err != nil {
			return err
		}
		w.build.Append(w.chunk)
	}
	return w.table.fill(r, w.build)
}

// slicedProbe remembers, from one slice of the build rows to the next, which probe rows have had a match.
type slicedProbe struct {
	matched []uint64
	// next is the number of the current batch's first row.
	next int
	last bool
}

func (s *slicedProbe) has(row int) uint32 {
	return uint32(s.matched[(s.next+row)/64] >> ((s.next + row) % 64) & 1)
}

// skipMatched takes their groups from the rows that want no second match.
func (s *slicedProbe) skipMatched(kind JoinKind, groups []uint32) {
	if kind >= First {
		for row := range groups {
			groups[row] |= -s.has(row)
		}
	}
}

// note records a batch's matches, and adds those of earlier slices to its flags.
func (s *slicedProbe) note(kind JoinKind, hasMatch []uint32) error {
	for row, now := range hasMatch {
		earlier := s.has(row)
		if kind == Single && earlier&now != 0 {
			return ErrSeveralRows
		}
		hasMatch[row] |= earlier
		s.matched[(s.next+row)/64] |= uint64(now) << ((s.next + row) % 64)
	}
	s.next += len(hasMatch)
	return nil
}

// afterAllRows is the number of a build row that matched nothing.
var afterAllRows = column.ConstInt(column.TypeInt64, math.MaxInt64)

// appendNumbers adds to the output of a numbered join the numbers of some probe rows. b may be nil.
func (w *joinWorker) appendNumbers(b *column.Batch, probeRows []uint32) {
	if b == nil {
		w.numbers.MakeConst(afterAllRows, 0, w.out.Len)
	} else {
		w.numbers.Gather(b.Cols[len(b.Cols)-1], probeRows)
	}
	w.out.Cols = append(w.out.Cols, &w.numbers)
}
