package vexec

import (
	"context"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/sqlerr"
)

// Extent is an amount of a relation. Parts is 0 for rows that are not a table's as stored.
type Extent struct {
	Parts, Blocks, Rows int

	lastPart int
}

// add counts what a plan reads of a segment. Those of one part come one after another.
func (e *Extent) add(p *segmentPlan, part int) {
	if p.count() > 0 && part != e.lastPart {
		e.Parts, e.lastPart = e.Parts+1, part
	}
	e.Blocks, e.Rows = e.Blocks+p.count(), e.Rows+p.rows()
}

// Forecast is what a scan will read, unless a limit stops it early.
type Forecast struct {
	// All is the whole relation, Bounded what partitions and the bounds of blocks leave of it, and
	// Read what Indexes, the skip indexes that are consulted, then leave.
	All, Bounded, Read Extent
	Indexes            []string
}

// Forecast judges the scan's blocks and reads none. It returns nil for rows that the plan itself makes.
func (n *Scan) Forecast(ctx context.Context, env *Env) (_ *Forecast, err error) {
	defer sqlerr.Recover(&err)
	unmerged := n.From
	switch from := n.From.(type) {
	case Values, Numbers, Inserted, Buffered, *Streamed:
		return nil, nil
	case Stored:
		from.Final = false
		unmerged = from
	}
	all, err := unmerged.Segments(env, n.Columns)
	if err != nil {
		return nil, err
	}
	f, r := new(Forecast), &run{ctx: ctx, env: env, workers: 1}
	err = eachSegment(ctx, all, func(p *segmentPlan, part int) error {
		f.All.add(p, part)
		return nil
	})
	if err != nil {
		return nil, err
	}
	op := n.compile().(*scanOp)
	op.workers.reserve(r)
	openers, err := op.segments(r)
	if err != nil {
		return nil, err
	}
	w := op.workers.of(0)
	if w.judge != nil {
		f.Indexes = w.judge.Used
	}
	if stored, _ := n.From.(Stored); stored.Final { // Opening these would merge them.
		for _, opener := range openers {
			f.Read.Rows += opener.Rows
		}
		if f.Read.Rows = min(f.Read.Rows, f.All.Rows); f.Read.Rows > 0 {
			f.Read.Blocks = (f.All.Blocks*f.Read.Rows + f.All.Rows - 1) / f.All.Rows
			f.Read.Parts = min(f.All.Parts, f.Read.Blocks)
		}
		f.Bounded = f.Read
		return f, nil
	}
	return f, eachSegment(ctx, openers, func(p *segmentPlan, part int) error {
		if err := op.judgeByBounds(w, p); err != nil {
			return err
		}
		f.Bounded.add(p, part)
		err := op.judgeByIndexes(w, p)
		f.Read.add(p, part)
		return err
	})
}

func eachSegment(ctx context.Context, openers []column.SegmentOpener, visit func(p *segmentPlan, part int) error) error {
	for _, opener := range openers {
		if err := ctx.Err(); err != nil {
			return err
		}
		segment, err := opener.Open()
		if err != nil {
			return err
		}
		if err := visit(&segmentPlan{segment: segment}, opener.Part); err != nil {
			return err
		}
	}
	return nil
}
