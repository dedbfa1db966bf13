package vexec

import (
	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/column/kernel"
)

// finishPair visits the groups of two large tables without merging one into the other, which a single core
// would have to do. Each block of the first is combined with its twins in the second, and the rest of that follows.
func (op *aggregateOp) finishPair(r *run, workers int, first, second *groupTable, visit groupVisitor) error {
	second.seal(&op.workers.of(0).scratch)
	isTwin := make([]bool, second.len())
	pairers := perWorker[pairer]{create: func() *pairer { return &pairer{block: op.newTable()} }}
	pairers.reserve(r)
	err := r.forBlocks(workers, first.len(), func(worker, lo, hi int) error {
		p := pairers.of(worker)
		p.picked = countUp(p.picked, lo, hi-lo)
		if err := p.begin(first); err != nil {
			return err
		}
		twins := second.find(&p.scratch, p.block.keys)
		p.flags = column.Resize(p.flags, len(twins))
		kernel.InRange(p.flags, twins, 0, noGroup-1)
		p.rows = kernel.Select(p.rows, p.flags)
		p.picked = p.picked[:len(p.rows)]
		kernel.Gather(p.picked, twins, p.rows)
		for _, group := range p.picked {
			isTwin[group] = true
		}
		if err := p.block.mergeStates(p.rows, second, p.picked); err != nil {
			return err
		}
		return visit(worker, p.block, 0, hi-lo)
	})
	if err != nil {
		return err
	}
	return r.forBlocks(workers, second.len(), func(worker, lo, hi int) error {
		p := pairers.of(worker)
		p.flags = column.Resize(p.flags, hi-lo)
		for i, twin := range isTwin[lo:hi] {
			p.flags[i] = flag(!twin)
		}
		if p.picked = kernel.Select(column.Resize(p.picked, hi-lo), p.flags); len(p.picked) == 0 {
			return nil
		}
		kernel.Affine(p.picked, p.picked, 1, uint32(lo))
		if err := p.begin(second); err != nil {
			return err
		}
		return visit(worker, p.block, 0, len(p.picked))
	})
}

// pairer is one worker's memory for finishPair.
type pairer struct {
	block               *groupTable // has no index
	scratch             keyScratch
	picked, rows, flags []uint32
}

// begin makes the block a copy of the picked groups of a table.
func (p *pairer) begin(from *groupTable) error {
	p.block.keys.Gather(from.keys, p.picked)
	for _, state := range p.block.states {
		state.Resize(0)
		state.Resize(len(p.picked))
	}
	p.rows = countUp(p.rows, 0, len(p.picked))
	return p.block.mergeStates(p.rows, from, p.picked)
}
