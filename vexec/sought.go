package vexec

import (
	"cmp"
	"slices"
	"sync"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/column/kernel"
	"github.com/pgch/pgch/vexec/expr"
)

// maxListedKeys is the largest build side whose keys are compared with the bounds of blocks
// one by one. More of them take long to sort.
const maxListedKeys = 1024

// soughtKeys tells a scan what one key of a join above it can match, so that it drops
// other blocks and rows before it reads their other columns.
type soughtKeys struct {
	key    expr.Expr // over the scan's columns
	column int       // the one that key reads
	values *column.Vector
	// makeBits is called by a scan that is large enough to gain by them.
	makeBits func() (*keyBits, error)
	bits     *keyBits

	mu     sync.Mutex // a scan's workers plan segments at the same time
	pruner *expr.Pruner
}

// needsMatch reports whether a probe row with no match makes no output.
func (n *Join) needsMatch() bool { return n.Kind == Inner || n.Kind == Semi || n.Kind == BuildOuter }

// seek hands the build side's keys to the scans that the probe side's come from, and
// returns those scans. Each must be told to forget them once the join has run.
func (op *joinOp) seek(r *run) (scans []*scanOp) {
	if !op.needsMatch() || op.Lasting {
		return nil
	}
	for i, key := range op.ProbeKeys {
		columns := expr.Columns(key)
		if len(columns) != 1 || key.Type().Class() == column.Floats || expr.IsVolatile(key) || len(op.NullsMatch) > 0 && op.NullsMatch[i] {
			continue
		}
		values := op.table.rows.Cols[op.table.columns+i]
		makeBits := sync.OnceValues(func() (*keyBits, error) {
			if op.table.members != nil {
				return op.table.members, nil
			}
			bits, err := newKeyBits(r, values)
			return bits, cmp.Or(err, op.quota.need(r, new(int), 4*len(bits.words)))
		})
		// Within a recursion, a hash table may be kept for rounds that seek other keys.
		origins(op.probe, columns[0], r.recursion == nil, func(scan *scanOp, col int) {
			k := &soughtKeys{key: renumbered(key, func(int) int { return col }), column: col, values: values, makeBits: makeBits}
			if scan.readsParts() && values.Len <= maxListedKeys {
				k.pruner = expr.NewPruner(&expr.In{Value: k.key, Set: values})
			}
			scan.sought, scans = append(scan.sought, k), append(scans, scan)
		})
	}
	return scans
}

func renumbered(e expr.Expr, number func(col int) int) expr.Expr {
	return expr.Rewrite(e, func(e expr.Expr) expr.Expr {
		if c, ok := e.(*expr.Column); ok {
			return &expr.Column{Index: number(c.Index), Of: c.Of}
		}
		return e
	})
}

// origins visits the scans from which a column of op comes unchanged, where dropping the rows
// with some of its values drops just the output rows with those. With pastBreaks it looks
// below operators that hold their input too.
func origins(op operator, col int, pastBreaks bool, visit func(scan *scanOp, col int)) {
	through := func(input operator, exprs []expr.Expr) {
		if c, ok := exprs[col].(*expr.Column); ok && !slices.ContainsFunc(exprs, expr.IsVolatile) {
			origins(input, c.Index, pastBreaks, visit)
		}
	}
	switch op := op.(type) {
	case *scanOp:
		if !slices.ContainsFunc(op.Filters, expr.IsVolatile) {
			visit(op, col)
		}
	case measureOp:
		origins(op.input, col, pastBreaks, visit)
	case *filterOp:
		if !slices.ContainsFunc(op.Conditions, expr.IsVolatile) {
			origins(op.input, col, pastBreaks, visit)
		}
	case *projectOp:
		through(op.input, op.Exprs)
	case unionOp:
		for _, input := range op {
			origins(input, col, pastBreaks, visit)
		}
	case *joinOp:
		if col >= len(op.Outputs) || op.Kind == FullOuter {
			break
		}
		if col = op.Outputs[col]; col < len(op.ProbeTypes) && op.Kind != BuildOuter {
			origins(op.probe, col, pastBreaks, visit)
		} else if col >= len(op.ProbeTypes) && pastBreaks && op.needsMatch() && !op.Lasting {
			origins(op.table.input, col-len(op.ProbeTypes), pastBreaks, visit)
		}
	case *aggregateOp:
		if pastBreaks && col < len(op.Keys) && op.Keys[col].Type().Class() != column.Floats {
			through(op.input, op.Keys)
		}
	case *windowOp:
		if pastBreaks && slices.Contains(op.PartitionBy, col) {
			origins(op.input, col, pastBreaks, func(scan *scanOp, col int) {
				if scan.Types[col].Class() != column.Floats {
					visit(scan, col)
				}
			})
		}
	}
}

// readsParts reports whether the scan's blocks are stored ones, which have bounds.
func (op *scanOp) readsParts() bool {
	from, ok := op.From.(Stored)
	return ok && !from.Final
}

// readySought makes the bits of the keys that are few beside the scan's rows.
func (op *scanOp) readySought(rows int) (err error) {
	for _, k := range op.sought {
		if rows > column.BlockRows && rows >= 2*k.values.Len {
			if k.bits, err = k.makeBits(); err != nil {
				return err
			}
		}
	}
	return nil
}

// judge drops from a plan the blocks whose bounds hold no key.
func (k *soughtKeys) judge(p *segmentPlan) error {
	if p.count() == 0 {
		return nil
	}
	if k.pruner != nil {
		k.mu.Lock()
		defer k.mu.Unlock()
		_, err := p.prune(k.pruner)
		return err
	}
	if _, plain := k.key.(*expr.Column); !plain || k.bits == nil || k.key.Type().Class() != column.Ints {
		return nil
	}
	bounds, err := p.segment.Bounds(k.column)
	if bounds == nil {
		return err
	}
	p.listBlocks()
	p.blocks = slices.DeleteFunc(p.blocks, func(block int) bool {
		lo, hi := bounds.Min.Int(block), bounds.Max.Int(block)
		return bounds.Min.IsNull(block) || lo <= hi && !k.bits.anyBetween(lo, hi) // a UInt64's may straddle the sign
	})
	return nil
}

// keyTest is one worker's use of some soughtKeys. It learns how many rows they turn
// away, so that the best test goes first and one that does not pay rests.
type keyTest struct {
	*soughtKeys
	evaluator *expr.Evaluator
	scratch   bitsScratch
	passed    []uint32
	// share is that of the recent rows that passed.
	share float64
	// idle counts down the blocks that it leaves alone, and rest is how many those were.
	idle, rest int
}

const (
	// maxPassedShare is where a test saves less than it costs, since the join tests again.
	maxPassedShare = 0.65
	maxRestBlocks  = 64
)

func newKeyTests(sought []*soughtKeys) (tests []*keyTest) {
	for _, k := range sought {
		if k.bits != nil {
			tests = append(tests, &keyTest{soughtKeys: k, evaluator: expr.NewEvaluator(k.key)})
		}
	}
	return tests
}

// rank is the time that the test takes for each row that it drops.
func (t *keyTest) rank() float64 {
	const hashingCost = 8
	if t.key.Type().Class() != column.Ints {
		return hashingCost / (1.01 - t.share)
	}
	return 1 / (1.01 - t.share)
}

// applyKeyTests drops most of the rows that some join would.
func (s *sieve) applyKeyTests(tests []*keyTest) error {
	for _, t := range tests {
		if t.idle > 0 {
			t.idle--
			continue
		}
		if s.narrow(); s.left.Len == 0 {
			break
		}
		if err := s.need(t.column); err != nil {
			return err
		}
		keys, err := t.evaluator.Eval(&s.left)
		if err != nil { // perhaps for a row that will not reach the join
			t.idle = maxRestBlocks
			continue
		}
		flags, err := t.bits.test(&t.scratch, keys)
		if err != nil {
			return err
		}
		t.passed = column.Resize(t.passed, len(flags))
		passed := kernel.Select(t.passed, flags)
		share := float64(len(passed)) / float64(len(flags))
		if t.share += (share - t.share) / 4; share <= maxPassedShare {
			t.rest = 0
			s.retain(passed)
		} else {
			t.rest = min(2*t.rest+1, maxRestBlocks)
			t.idle = t.rest
		}
	}
	slices.SortStableFunc(tests, func(a, b *keyTest) int { return cmp.Compare(a.rank(), b.rank()) })
	return nil
}
