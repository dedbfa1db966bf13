package vexec

import (
	"slices"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/vexec/expr"
	"github.com/pgch/pgch/vexec/skip"
)

// segmentPlan is what bounds and indexes have told about a segment.
type segmentPlan struct {
	segment column.Segment
	// blocks lists those worth reading, in the order to read them. nil means all.
	blocks []int
	// verdicts has, for each filter, nil or a verdict on every block.
	verdicts [][]expr.Verdict
	// keyBounds are the bounds of the cutoff's column.
	keyBounds *column.Bounds
}

// segments opens the relation, less the partitions that the filters rule out. It readies plan for this run.
func (op *scanOp) segments(r *run) ([]column.SegmentOpener, error) {
	stored, ok := op.From.(Stored)
	if !ok || len(op.Filters) == 0 {
		return r.segments(op.From, op.Columns)
	}
	op.indexes = nil
	for w := range op.workers.each {
		w.judge = nil
	}
	var known *skip.Table
	if storage, ok := r.env.Storage.(IndexedStorage); ok {
		known = storage.Indexes(stored.Table)
	}
	if known != nil && len(known.Indexes) > 0 && !r.env.NoSkipIndexes {
		first := op.workers.of(0)
		if first.judge = skip.NewJudge(known.Indexes, op.Columns, op.Filters); first.judge != nil {
			op.indexes = known.Indexes
		}
	}
	if storage, ok := r.env.Storage.(FinalStorage); ok && stored.Final {
		return storage.FinalSegments(stored.Table, stored.ByPartition, op.Columns, func(segment column.Segment) ([]int, error) {
			p, err := op.plan(op.workers.of(0), segment)
			if err != nil {
				return nil, err
			}
			return p.blocks, nil
		})
	}
	openers, err := r.segments(op.From, op.Columns)
	if err != nil || known == nil || stored.Final {
		return openers, err
	}
	return known.PrunePartitions(openers, op.Columns, op.Filters)
}

// plan judges a segment's blocks by their bounds, against the filters and joins' keys, and then those that are left by indexes.
func (op *scanOp) plan(w *scanWorker, segment column.Segment) (*segmentPlan, error) {
	p := &segmentPlan{segment: segment}
	if err := op.judgeByBounds(w, p); err != nil {
		return nil, err
	}
	for _, k := range op.sought {
		if err := k.judge(p); err != nil {
			return nil, err
		}
	}
	if err := op.judgeByIndexes(w, p); err != nil {
		return nil, err
	}
	if op.cutoff != nil && p.count() > 0 {
		var err error
		if p.keyBounds, err = segment.Bounds(op.cutoffColumn); err != nil {
			return nil, err
		}
		if p.keyBounds != nil {
			p.listBlocks()
			op.cutoff.sortBestFirst(p.blocks, p.keyBounds)
		}
	}
	if len(op.Measured) > 0 {
		p.segment = measuredSegment{segment, op.Measured}
	}
	return p, nil
}

func (op *scanOp) judgeByBounds(w *scanWorker, p *segmentPlan) error {
	for i, c := range w.conditions {
		if len(c.columns) == 0 || p.count() == 0 {
			continue
		}
		if bounds, err := p.segment.Bounds(c.columns[0]); err != nil {
			return err
		} else if bounds == nil {
			continue
		}
		if w.pruners == nil {
			for _, e := range op.Filters {
				w.pruners = append(w.pruners, expr.NewPruner(e))
			}
		}
		if err := p.judge(w.pruners, i); err != nil {
			return err
		}
	}
	return nil
}

func (op *scanOp) judgeByIndexes(w *scanWorker, p *segmentPlan) error {
	indexed, ok := p.segment.(column.IndexedSegment)
	if !ok || op.indexes == nil {
		return nil
	}
	if w.judge == nil {
		w.judge = skip.NewJudge(op.indexes, op.Columns, op.Filters)
	}
	p.listBlocks()
	for i := 0; i < len(op.Filters) && p.count() > 0; i++ {
		w.judge.Turn(indexed, p.blocks)
		if err := p.judge(w.judge.Pruners, i); err != nil {
			return err
		}
	}
	return nil
}

// judge drops the blocks that a filter's pruner, if it has one, rules out.
func (p *segmentPlan) judge(pruners []*expr.Pruner, filter int) error {
	if pruners[filter] == nil {
		return nil
	}
	verdicts, err := p.prune(pruners[filter])
	if p.verdicts == nil {
		p.verdicts = make([][]expr.Verdict, len(pruners))
	}
	p.verdicts[filter] = verdicts
	return err
}

// prune drops the blocks that a pruner rules out, and returns its verdict on each.
func (p *segmentPlan) prune(pruner *expr.Pruner) ([]expr.Verdict, error) {
	verdicts := make([]expr.Verdict, p.segment.Blocks())
	if err := pruner.Judge(verdicts, p.segment.Bounds); err != nil {
		return nil, err
	}
	p.listBlocks()
	p.blocks = slices.DeleteFunc(p.blocks, func(block int) bool { return verdicts[block] == expr.Never })
	return verdicts, nil
}

// rows returns how many rows the blocks worth reading have.
func (p *segmentPlan) rows() (rows int) {
	for i := range p.count() {
		if p.blocks != nil {
			i = p.blocks[i]
		}
		rows += p.segment.Rows(i)
	}
	return rows
}

// count returns how many blocks are worth reading.
func (p *segmentPlan) count() int {
	if p.blocks == nil {
		return p.segment.Blocks()
	}
	return len(p.blocks)
}

func (p *segmentPlan) listBlocks() {
	if p.blocks == nil {
		p.blocks = make([]int, p.segment.Blocks())
		for i := range p.blocks {
			p.blocks[i] = i
		}
	}
}
