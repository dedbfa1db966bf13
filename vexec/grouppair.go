package vexec

import (
	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/column/kernel"
)

// fewTwins is how many groups of a block may be in the other table too, for the rest to be visited where they lie.
const fewTwins = 8

// finishPair visits the groups of two tables without merging the small one into the large one, which a single core
// would have to do. Each block of the small one is combined with its twins in the other, and the rest of that follows.
func (op *aggregateOp) finishPair(r *run, workers int, small, large *groupTable, visit groupVisitor) error {
	large.seal(&op.workers.of(0).scratch)
	isTwin := make([]bool, large.len())
	pairers := perWorker[pairer]{create: func() *pairer { return &pairer{block: op.newTable()} }}
	pairers.reserve(r)
	err := r.forBlocks(workers, small.len(), func(worker, lo, hi int) error {
		p := pairers.of(worker)
		p.keys.Borrow(small.keys, lo, hi)
		found := large.find(&p.scratch, &p.keys)
		p.flags = column.Resize(p.flags, len(found))
		kernel.InRange(p.flags, found, 0, noGroup-1)
		p.rows = kernel.Select(column.Resize(p.rows, len(found)), p.flags)
		p.twins = column.Resize(p.twins, len(p.rows))
		kernel.Gather(p.twins, found, p.rows)
		for _, group := range p.twins {
			isTwin[group] = true
		}
		if len(p.rows) > fewTwins {
			p.picked = countUp(p.picked, lo, hi-lo)
		} else {
			if err := p.visitOthers(worker, small, lo, hi, visit); err != nil || len(p.rows) == 0 {
				return err
			}
			p.picked = column.Resize(p.picked, len(p.rows))
			kernel.Affine(p.picked, p.rows, 1, uint32(lo))
			p.rows = countUp(p.rows, 0, len(p.rows))
		}
		if err := p.begin(small); err != nil {
			return err
		}
		if err := p.block.mergeStates(p.rows, large, p.twins); err != nil {
			return err
		}
		return visit(worker, p.block, 0, len(p.picked))
	})
	if err != nil {
		return err
	}
	return r.forBlocks(workers, large.len(), func(worker, lo, hi int) error {
		p := pairers.of(worker)
		p.flags = column.Resize(p.flags, hi-lo)
		kernel.FromBools(p.flags, isTwin[lo:hi], false)
		switch single := int(kernel.Sum32(p.flags)); {
		case single == 0:
			return nil
		case hi-lo-single <= fewTwins:
			kernel.InRange(p.flags, p.flags, 0, 0)
			p.rows = kernel.Select(column.Resize(p.rows, hi-lo), p.flags)
			return p.visitOthers(worker, large, lo, hi, visit)
		}
		p.picked = kernel.Select(column.Resize(p.picked, hi-lo), p.flags)
		kernel.Affine(p.picked, p.picked, 1, uint32(lo))
		if err := p.begin(large); err != nil {
			return err
		}
		return visit(worker, p.block, 0, len(p.picked))
	})
}

// pairer is one worker's memory for finishPair.
type pairer struct {
	block   *groupTable // has no index
	keys    column.Batch
	scratch keyScratch
	// rows are those of a block that have twins.
	rows, twins           []uint32
	picked, copies, flags []uint32
}

// visitOthers visits the groups from lo to hi, but for p.rows.
func (p *pairer) visitOthers(worker int, t *groupTable, lo, hi int, visit groupVisitor) error {
	from := lo
	for _, row := range append(p.rows, uint32(hi-lo)) {
		to := lo + int(row)
		if from < to {
			if err := visit(worker, t, from, to); err != nil {
				return err
			}
		}
		from = to + 1
	}
	return nil
}

// begin makes the block a copy of the picked groups of a table.
func (p *pairer) begin(from *groupTable) error {
	p.block.keys.Gather(from.keys, p.picked)
	for _, state := range p.block.states {
		state.Resize(0)
		state.Resize(len(p.picked))
	}
	p.copies = countUp(p.copies, 0, len(p.picked))
	return p.block.mergeStates(p.copies, from, p.picked)
}
