package vexec

import (
	"cmp"
	"slices"
	"sort"
	"sync"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/column/order"
	"github.com/pgch/pgch/sqlerr"
	"github.com/pgch/pgch/vexec/expr"
)

// clusteredKey is a key that is a column of the scanned table.
type clusteredKey struct {
	key, column int
	// scan is a copy of the one that feeds the aggregation, with the filters that give the same answer twice.
	scan     *scanOp
	run      *run
	segments func() ([]column.SegmentOpener, int)

	once sync.Once
	// private lists, in order, the blocks whose ranges meet others at their ends at most.
	private []blockRange
}

type blockRange struct {
	*column.Bounds
	block int
}

const (
	// minClosedRuns is how many values a batch must have for a table of its own to pay.
	minClosedRuns = 16
	// A worker looks at the bounds of all blocks once it has read one row in surveyShare, and minSurveyRows.
	surveyShare, minSurveyRows = 256, 2 * column.BlockRows
	// At most one block in edgeShare is read a second time, to narrow its range.
	edgeShare = 8
)

// clusteredKeys lists the keys that may turn out to be clustered.
func (n *Aggregate) clusteredKeys(r *run) (keys []*clusteredKey) {
	scan, ok := n.Input.(*Scan)
	if !ok {
		return nil
	}
	from, ok := scan.From.(Stored)
	if !ok || from.Final {
		return nil
	}
	for i, key := range n.Keys {
		c, ok := key.(*expr.Column)
		if !ok || c.Of.Class() != column.Ints && c.Of.Class() != column.Strings {
			continue
		}
		k := &clusteredKey{key: i, column: c.Index, run: r}
		k.segments = sync.OnceValues(func() ([]column.SegmentOpener, int) { return k.open(*scan) })
		keys = append(keys, k)
	}
	return keys
}

func (k *clusteredKey) open(scan Scan) (openers []column.SegmentOpener, rows int) {
	scan.Filters = slices.DeleteFunc(slices.Clone(scan.Filters), expr.IsVolatile)
	k.scan = scan.compile().(*scanOp)
	k.scan.workers.reserve(k.run)
	openers, _ = k.scan.segments(k.run) // see survey
	for _, opener := range openers {
		rows += opener.Rows
	}
	return openers, rows
}

// ranges returns those of the blocks that the filters leave, or nil if some have none.
func (k *clusteredKey) ranges(openers []column.SegmentOpener) (all []blockRange, err error) {
	w := k.scan.workers.of(0)
	defer w.finish()
	k.run.enlistAll(w.conditions)
	type edge struct {
		plan *segmentPlan
		at   int // in all
	}
	var edges []edge
	for _, opener := range openers {
		segment, err := opener.Open()
		if err != nil {
			return nil, err
		}
		p, err := k.scan.plan(w, segment)
		if err != nil {
			return nil, err
		}
		if p.count() == 0 {
			continue
		}
		bounds, err := segment.Bounds(k.column)
		if bounds == nil || err != nil {
			return nil, err
		}
		p.listBlocks()
		for i, block := range p.blocks {
			if bounds.Min.IsNull(block) {
				continue
			}
			if inner := i > 0 && i+1 < len(p.blocks) && p.blocks[i+1]-p.blocks[i-1] == 2; !inner && len(w.conditions) > 0 {
				edges = append(edges, edge{p, len(all)})
			}
			all = append(all, blockRange{bounds, block})
		}
	}
	// Under WHERE month = x, rows sorted by month and url are clustered by url. But the
	// blocks at the month's edges hold all urls, until the other months' rows are left out.
	if len(edges) <= len(all)/edgeShare {
		for _, e := range edges {
			if err := k.narrow(w, e.plan, &all[e.at]); err != nil {
				return nil, err
			}
		}
	}
	return slices.DeleteFunc(all, func(b blockRange) bool { return b.Bounds == nil }), nil
}

// narrow makes a block's range that of the rows which pass the filters. If none does, it has no Bounds.
func (k *clusteredKey) narrow(w *scanWorker, p *segmentPlan, b *blockRange) error {
	if err := k.scan.scanBlock(w, p, b.block); err != nil {
		return err
	}
	stored := *b
	*b = blockRange{}
	return w.emit(0, k.scan.Outputs, func(_ int, rows *column.Batch) error {
		v := rows.Cols[k.column]
		if *b = stored; !v.HasNulls() {
			sorted := order.Sort([]order.Key{{Vector: v}}, rows.Len)
			*b = blockRange{Bounds: &column.Bounds{Min: new(column.Vector), Max: new(column.Vector)}}
			b.Min.Gather(v, sorted[:1])
			b.Max.Gather(v, sorted[rows.Len-1:])
		}
		return nil
	})
}

// survey finds the private blocks, if they are most. A failure leaves none, and
// is for the scan to report, since the query may not need what is damaged.
func (k *clusteredKey) survey(openers []column.SegmentOpener) (private []blockRange, err error) {
	defer sqlerr.Recover(&err)
	all, err := k.ranges(openers)
	if err != nil {
		return nil, err
	}
	slices.SortFunc(all, func(a, b blockRange) int {
		return cmp.Or(column.CompareRows(a.Min, a.block, b.Min, b.block), column.CompareRows(a.Max, a.block, b.Max, b.block))
	})
	var furthest blockRange // of those before
	for i, b := range all {
		if (i == 0 || furthest.endsBy(b.Min, b.block)) && (i == len(all)-1 || b.endsBy(all[i+1].Min, all[i+1].block)) {
			private = append(private, b)
		}
		if i == 0 || furthest.endsBy(b.Max, b.block) {
			furthest = b
		}
	}
	if 4*len(private) < 3*len(all) {
		return nil, nil
	}
	return private, nil
}

func (b blockRange) endsBy(v *column.Vector, row int) bool {
	return column.CompareRows(b.Max, b.block, v, row) <= 0
}

// isPrivate reports whether a single block has all the values between the first and the last of v.
func (k *clusteredKey) isPrivate(v *column.Vector, rowsRead int) bool {
	openers, rows := k.segments()
	if rowsRead < rows/surveyShare {
		return false
	}
	k.once.Do(func() { k.private, _ = k.survey(openers) })
	at := sort.Search(len(k.private), func(i int) bool { return !k.private[i].endsBy(v, 0) })
	if at == len(k.private) {
		return false
	}
	b := k.private[at]
	return column.CompareRows(b.Min, b.block, v, 0) <= 0 && column.CompareRows(b.Max, b.block, v, v.Len-1) >= 0
}
