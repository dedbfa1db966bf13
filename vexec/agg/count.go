package agg

import (
	"encoding/binary"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/sqlerr"
)

func init() {
	register(Function{
		Name: "count", postgres: []string{"count"},
		Signature:   "count(*) or count([DISTINCT] x)",
		Description: "The number of rows, or of those in which x is not NULL.",
		Example:     "count(x)", Answer: "4",
		bind: func(r *request) (*binding, error) {
			b := &binding{
				args: r.values(), result: column.TypeInt64, neverNull: true, ignoresValues: true, chainable: true,
				newFolder: func() folder { return new(counter) },
			}
			if r.clickHouse {
				b.result = column.TypeUInt64
			}
			return b, nil
		},
	})
}

// counter counts rows.
type counter struct{ counts []int64 }

func (c *counter) resize(groups int) { c.counts = grow(c.counts, groups) }

func (c *counter) add(groups []uint32, _ []*column.Vector) error {
	counts := c.counts
	for _, g := range groups {
		counts[g]++
	}
	return nil
}

func (c *counter) addRun(group uint32, _ []*column.Vector, rows int) error {
	return addCount(&c.counts[group], int64(rows))
}

func (c *counter) merge(groups []uint32, from folder, fromGroups []uint32) error {
	counts := from.(*counter).counts
	for i, g := range groups {
		if err := addCount(&c.counts[g], counts[fromGroups[i]]); err != nil {
			return err
		}
	}
	return nil
}

func (c *counter) result(dst *column.Vector, t *column.Type, lo, hi int) error {
	copy(dst.MakeInts(t, hi-lo), c.counts[lo:hi])
	return nil
}

func (c *counter) appendState(dst []byte, group int) []byte {
	if c.counts[group] == 0 {
		return dst
	}
	return binary.AppendUvarint(dst, uint64(c.counts[group]))
}

func (c *counter) mergeState(group uint32, r *stateReader) error {
	return addCount(&c.counts[group], r.count())
}

var errCountRange = sqlerr.New(sqlerr.NumericValueOutOfRange, "row count out of range")

func addCount(count *int64, n int64) error {
	if uint64(*count+n) > maxCount {
		return errCountRange
	}
	*count += n
	return nil
}
