package vexec

import (
	"slices"
	"sync"

	"github.com/pgch/pgch/vexec/expr"
)

// maxSoughtKeys is the largest build side whose keys rule out blocks of the probe side.
// More of them take long to sort, and seldom miss a block.
const maxSoughtKeys = 1024

// soughtKeys tells a scan which of its blocks can hold no key of the join above it.
type soughtKeys struct {
	mu     sync.Mutex // a scan's workers plan segments at the same time
	pruner *expr.Pruner
}

// seek tells the probe side, if that scans a table, what a small build side looks for.
func (op *joinOp) seek() {
	scan, ok := op.probe.(*scanOp)
	if !ok {
		return
	}
	scan.sought = nil
	if from, ok := scan.From.(Stored); !ok || from.Final || !op.needsMatch() || op.table.rows == nil || op.table.rows.Len > maxSoughtKeys || len(op.NullsMatch) > 0 {
		return
	}
	all := new(expr.Logic)
	for i, key := range op.ProbeKeys {
		if !key.Type().IsFloat() {
			all.Terms = append(all.Terms, &expr.In{Value: key, Set: op.table.rows.Cols[op.table.columns+i]})
		}
	}
	if pruner := expr.NewPruner(all); pruner != nil {
		scan.sought = &soughtKeys{pruner: pruner}
	}
}

// needsMatch reports whether a probe row with no match makes no output.
func (n *Join) needsMatch() bool { return n.Kind == Inner || n.Kind == Semi || n.Kind == BuildOuter }

// judge drops blocks from a plan. k may be nil.
func (k *soughtKeys) judge(p *segmentPlan) error {
	if k == nil || p.count() == 0 {
		return nil
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	verdicts := make([]expr.Verdict, p.segment.Blocks())
	if err := k.pruner.Judge(verdicts, p.segment.Bounds); err != nil {
		return err
	}
	p.listBlocks()
	p.blocks = slices.DeleteFunc(p.blocks, func(block int) bool { return verdicts[block] == expr.Never })
	return nil
}
