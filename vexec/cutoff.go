package vexec

import (
	"cmp"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/vexec/expr"
	"github.com/pgch/pgch/vexec/fn"
)

// cutoff is the value of a top-N's first key past which no row can be in the
// result. The top-N tightens it as it goes, and a scan uses it to skip blocks
// and to leave the other columns of most rows unread. All workers share it.
type cutoff struct {
	key   SortKey
	mu    sync.Mutex
	value atomic.Pointer[column.Vector] // one row, not NULL; nil until N rows are known
}

// compare orders two rows by a key, NULLs included.
func (k SortKey) compare(a *column.Vector, i int, b *column.Vector, j int) int {
	if aNull, bNull := a.IsNull(i), b.IsNull(j); aNull || bNull {
		if k.NullsFirst {
			return cmp.Compare(flag(bNull), flag(aNull))
		}
		return cmp.Compare(flag(aNull), flag(bNull))
	}
	if k.Descending {
		return column.CompareRows(b, j, a, i)
	}
	return column.CompareRows(a, i, b, j)
}

// tighten offers the key of a row that at least N rows do not come after.
func (c *cutoff) tighten(v *column.Vector, row int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if now := c.value.Load(); !v.IsNull(row) && (now == nil || c.key.compare(v, row, now, 0) < 0) {
		value := new(column.Vector)
		value.MakeConst(v, row, 1)
		c.value.Store(value)
	}
}

// best returns the bound of each block that sorts first.
func (c *cutoff) best(bounds *column.Bounds) *column.Vector {
	if c.key.Descending {
		return bounds.Max
	}
	return bounds.Min
}

// excludes reports whether a whole block comes after the cutoff.
func (c *cutoff) excludes(bounds *column.Bounds, block int) bool {
	value := c.value.Load()
	if value == nil || c.key.NullsFirst && len(bounds.HasNulls) > 0 && bounds.HasNulls[block] {
		return false
	}
	return c.key.compare(c.best(bounds), block, value, 0) > 0
}

// sortBestFirst orders blocks so that the cutoff tightens soonest.
func (c *cutoff) sortBestFirst(blocks []int, bounds *column.Bounds) {
	best := c.best(bounds)
	slices.SortStableFunc(blocks, func(i, j int) int { return c.key.compare(best, i, best, j) })
}

// cutoffFilter is one worker's condition that a row is not past the cutoff.
type cutoffFilter struct {
	value     *column.Vector
	condition *condition
}

// current returns the condition on a column. It is nil if there is no cutoff yet, or its type has no comparison.
func (f *cutoffFilter) current(c *cutoff, col int) *condition {
	if value := c.value.Load(); value != f.value {
		f.value, f.condition = value, nil
		if value != nil {
			f.condition = c.key.notAfter(col, value)
		}
	}
	return f.condition
}

func (k SortKey) notAfter(col int, value *column.Vector) *condition {
	env := &fn.Env{SessionZone: time.UTC, ServerZone: time.UTC} // both sides have one type, so no zone matters
	key, operator := &expr.Column{Index: col, Of: value.Type.WithNullable(true)}, "<="
	if k.Descending {
		operator = ">="
	}
	test, err := expr.Apply(env, operator, key, &expr.Const{Value: value})
	if err != nil {
		return nil
	}
	if k.NullsFirst {
		isNull, err := expr.Apply(env, "isNull", key)
		if err != nil {
			return nil
		}
		test = &expr.Logic{Or: true, Terms: []expr.Expr{isNull, test}}
	}
	return newCondition(test)
}
