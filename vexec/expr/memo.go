package expr

import (
	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/column/kernel"
	"github.com/pgch/pgch/vexec/fn"
)

const (
	// maxMemoValues is how many values a memoNode meets before it takes them not to repeat.
	maxMemoValues = 1 << 17
	// minMemoRows spares a statement on a few rows the cost of a memo.
	minMemoRows = 16
)

// soleColumnOfNumerics returns the column that alone decides e, if it holds
// integers and e computes a Numeric from them.
func soleColumnOfNumerics(e Expr) *Column {
	if call, ok := e.(*Call); ok && call.Func.Name == fn.CastName && e.Type().Kind == column.Numeric {
		return nil // The cast alone costs less than a lookup.
	}
	source := soleColumn(e, column.Ints)
	if source == nil || !Contains(e, func(e Expr) bool { return !IsConst(e) && e.Type().Kind == column.Numeric }) {
		return nil
	}
	return source
}

// memoNode is a dictNode that makes its own dictionary, of the integers that it
// has met. A lookup costs a small part of what one step on a Numeric does.
type memoNode struct {
	*dictNode
	slots   map[int64]uint32
	bySlot  []uint32 // the number of each slot's result
	fresh   []int64
	ofRows  []uint32
	values  column.Vector
	stopped bool
}

func (n *memoNode) eval(b *column.Batch) (*column.Vector, error) {
	v := b.Cols[n.source.Index]
	if n.stopped || b.Len < minMemoRows || fn.SurelyRepeats(v) {
		return n.inner.eval(b)
	}
	// A value that fails may lie under a NULL, so only the rows can tell if that counts.
	if len(n.slots) > maxMemoValues || n.lookUp(v) != nil || v.HasNulls() && n.numberNull(&n.own) != nil {
		*n = memoNode{dictNode: &dictNode{inner: n.inner, source: n.source}, stopped: true}
		return n.inner.eval(b)
	}
	return n.emit(&n.own, v), nil
}

// lookUp sets the rows' numbers, computing those of values that are new.
func (n *memoNode) lookUp(v *column.Vector) error {
	if n.slots == nil {
		n.slots = map[int64]uint32{}
		n.own.reset()
	}
	n.fresh, n.ofRows = n.fresh[:0], column.Resize(n.ofRows, v.Len)
	for row, x := range v.Flatten(&n.values).Ints[:v.Len] {
		slot, ok := n.slots[x]
		if !ok {
			slot = uint32(len(n.slots))
			n.slots[x], n.fresh = slot, append(n.fresh, x)
		}
		n.ofRows[row] = slot
	}
	if known, added := len(n.bySlot), len(n.fresh); added > 0 {
		copy(n.input(added).MakeInts(n.source.Of, added), n.fresh)
		n.bySlot = append(n.bySlot, make([]uint32, added)...)
		if err := n.number(&n.own, n.bySlot[known:]); err != nil {
			return err
		}
	}
	n.numbers = column.Resize(n.numbers, v.Len)
	kernel.Gather(n.numbers, n.bySlot, n.ofRows)
	return nil
}
