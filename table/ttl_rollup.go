package table

import (
	"iter"
	"slices"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/column/kernel"
	"github.com/pgch/pgch/column/order"
	"github.com/pgch/pgch/sqlerr"
	"github.com/pgch/pgch/vexec/agg"
	"github.com/pgch/pgch/vexec/expr"
)

// prefix returns the first n expressions of a key.
func (k key) prefix(n int) key { return key{k.exprs[:n], k.columns} }

// rollUpKey is what the rows of any one roll-up agree in.
func (s *schema) rollUpKey() key {
	return s.orderKey.prefix(slices.MinFunc(s.ttl.RollUps, func(a, b RollUp) int { return a.Prefix - b.Prefix }).Prefix)
}

// rolledUp applies the roll-ups to sorted row groups, which part no rows that agree in rollUpKey.
func (s *schema) rolledUp(groups iter.Seq2[*column.Batch, error], now instant) iter.Seq2[*column.Batch, error] {
	return func(yield func(*column.Batch, error) bool) {
		for rows, err := range groups {
			for i := 0; i < len(s.ttl.RollUps) && err == nil && rows.Len > 0; i++ {
				rows, err = s.rollUp(rows, i, now)
			}
			if !yield(rows, err) {
				return
			}
		}
	}
}

func (s *schema) rollUp(rows *column.Batch, number int, now instant) (*column.Batch, error) {
	t := s.ttl.timer()
	defer s.ttl.timers.Put(t)
	times, err := t.first(t.rollUps[number:number+1], rows, always)
	if err != nil {
		return nil, err
	}
	var due, rest []uint32
	for row, at := range times {
		if at <= now {
			due = append(due, uint32(row))
		} else {
			rest = append(rest, uint32(row))
		}
	}
	if len(due) == 0 {
		return rows, nil
	}
	rule := &s.ttl.RollUps[number]
	prefixes, err := s.orderKey.prefix(rule.Prefix).evaluator().eval(rows)
	if err != nil {
		return nil, err
	}
	var expired, left column.Batch
	expired.Gather(rows, due)
	left.Gather(rows, rest)
	rolled := s.rollUpFitting(rule, &expired, newGroups(runsOf(prefixes, due)))
	return s.arrange(&rowSet{Batch: *order.Join(append(rolled, &left))}, projection{columns: s.all})
}

// rollUpFitting rolls up what it can. A group whose values do not fit their
// columns becomes several rows, and a lone such row stays as it is.
func (s *schema) rollUpFitting(rule *RollUp, rows *column.Batch, g *groups) []*column.Batch {
	rolled, err := s.rollUpGroups(rule, rows, g)
	if err == nil {
		return []*column.Batch{rolled}
	}
	if lo, hi := g.bounds(0); g.len() == 1 && hi-lo == 1 {
		rolled = new(column.Batch)
		rolled.Borrow(rows, lo, hi)
		return []*column.Batch{rolled}
	}
	if g.len() == 1 {
		g.unfit[0] = true
		g.halveUnfit()
	}
	mid := g.len() / 2
	return append(s.rollUpFitting(rule, rows, newGroups(g.starts[:mid+1])), s.rollUpFitting(rule, rows, newGroups(g.starts[mid:]))...)
}

var errLeavesGroup = sqlerr.New(sqlerr.CheckViolation, "a rolled-up row does not belong where its rows were")

// rollUpGroups returns one row for each group.
func (s *schema) rollUpGroups(rule *RollUp, all *column.Batch, g *groups) (*column.Batch, error) {
	var rows, firsts column.Batch
	rows.Borrow(all, int(g.starts[0]), int(g.starts[g.len()]))
	starts := make([]uint32, len(g.starts))
	kernel.Affine(starts, g.starts, 1, -g.starts[0])
	firsts.Gather(&rows, starts[:g.len()])

	inputs := column.Batch{Cols: slices.Clone(firsts.Cols), Len: firsts.Len}
	for _, a := range rule.Aggregates {
		args, err := key{exprs: a.Args}.evaluator().eval(&rows)
		if err != nil {
			return nil, err
		}
		v, err := agg.Fold(a.Call, args, starts)
		if err != nil {
			return nil, err
		}
		inputs.Cols = append(inputs.Cols, v)
	}
	rolled := &column.Batch{Cols: slices.Clone(firsts.Cols), Len: firsts.Len}
	for col, value := range rule.Set {
		v, err := expr.NewEvaluator(value).Eval(&inputs)
		if err != nil {
			return nil, err
		}
		if !s.types[col].Nullable && slices.Contains(v.Nulls, true) {
			return nil, errLeavesGroup
		}
		rolled.Cols[col] = retyped(v, s.types[col])
	}
	return rolled, s.checkRolledUp(rule, &firsts, rolled)
}

// checkRolledUp makes sure that new rows could be inserted, and have the partitions and prefixes of the old.
func (s *schema) checkRolledUp(rule *RollUp, old, rolled *column.Batch) error {
	fixed := key{exprs: slices.Concat(s.partitionKey.exprs, s.orderKey.exprs)}
	before, err := fixed.evaluator().eval(old)
	if err != nil {
		return err
	}
	after, err := fixed.evaluator().eval(rolled)
	if err != nil {
		return err
	}
	before = before[:len(s.partitionKey.exprs)+rule.Prefix]
	for row := range old.Len {
		if compareKeys(before, row, after, row) != 0 {
			return errLeavesGroup
		}
	}
	return s.checkRows(rolled)
}
