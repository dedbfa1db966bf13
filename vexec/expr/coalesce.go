package expr

import (
	"math"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/column/kernel"
)

// coalesceNode is a case whose branches take the rows in which they are not NULL.
type coalesceNode struct{ caseNode }

func (n *coalesceNode) eval(b *column.Batch) (*column.Vector, error) {
	n.open, n.taken = filled(n.open, b.Len, 1), column.Resize(n.taken, b.Len)
	for i, left := 0, b.Len; left > 0; i++ {
		v, err := n.then[i].evalFor(b, n.open, left)
		if err != nil {
			return nil, err
		}
		taken, count := n.open, left
		if len(v.Nulls) > 0 && i < len(n.then)-1 {
			taken = n.taken
			kernel.FromBools(taken, v.Nulls, false)
			kernel.And(taken, taken, n.open)
			if count = int(kernel.Sum32(taken)); count == 0 {
				continue
			}
			kernel.AddAffine(n.open, taken, math.MaxUint32, 0) // subtracts
		}
		if count == b.Len {
			return n.only(v, taken, count), nil
		}
		if left == b.Len {
			n.begin(v)
		}
		n.merge(i, v, taken, count)
		left -= count
	}
	if !n.of.Nullable {
		n.out.Nulls = n.out.Nulls[:0]
	}
	return &n.out, nil
}
