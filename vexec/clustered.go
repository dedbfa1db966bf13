package vexec

import (
	"math"
	"slices"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/column/kernel"
	"github.com/pgch/pgch/vexec/agg"
)

// A table is often clustered by a grouping key: its sort key, or an id or a time that rises with it.
// Where the bounds of blocks show that no other has the values between one block's least and greatest,
// the groups of those values are complete once that block has been read. They are made in a small
// table and output at once, and only the rows at the block's two ends wait for the rest.
// This relies on a scan giving all the rows of a block in one batch.

// closedGroups is one worker's memory for the groups that a batch completes.
type closedGroups struct {
	idle int
	// steps has, for each row but the first, how far the key has risen from the row before.
	steps, starts, codes, sizes []uint32
	runs                        column.Vector
	keys, args                  column.Batch
	decoded                     []column.Vector
	table                       *groupTable
	out                         *column.Batch
}

// find returns a clustered key and the rows, from lo to hi, whose groups are complete. They may be none.
func (c *closedGroups) find(candidates []*clusteredKey, keys *column.Batch, rowsRead int) (key, lo, hi int) {
	if len(candidates) == 0 || rowsRead < minSurveyRows {
		return 0, 0, 0
	}
	if c.idle > 0 {
		c.idle--
		return 0, 0, 0
	}
	for _, k := range candidates {
		if v := keys.Cols[k.key]; c.findRuns(v) && k.isPrivate(v, rowsRead) {
			return k.key, int(c.starts[0]) + 1, int(c.starts[len(c.starts)-1]) + 1
		}
	}
	if c.table == nil {
		c.idle = idleBatches
	}
	return 0, 0, 0
}

// findRuns reports whether v never descends, and has enough values. It lists in
// c.starts the last row of each run of equal values but the last.
func (c *closedGroups) findRuns(v *column.Vector) bool {
	if v.Len <= minClosedRuns || v.HasNulls() {
		return false
	}
	c.steps = column.Resize(c.steps, v.Len-1)
	switch {
	case v.HasOrderedCodes():
		// The steps of codes that never descend add up without wrapping.
		if kernel.Deltas(c.steps, v.Codes, 0); kernel.Sum32(c.steps) != uint64(v.Codes[v.Len-1])-uint64(v.Codes[0]) {
			return false
		}
	case v.Shape == column.Flat && v.Type.Class() == column.Ints:
		var flip int64
		if v.Type.Kind == column.UInt64 {
			flip = math.MinInt64
		}
		for i, x := range v.Ints[1:v.Len] {
			if x^flip < v.Ints[i]^flip {
				return false
			}
			c.steps[i] = flag(x != v.Ints[i])
		}
	default:
		return false
	}
	c.starts = kernel.Select(column.Resize(c.starts, v.Len), c.steps)
	return len(c.starts) >= minClosedRuns
}

// closeGroups returns the output for the rows that find has just returned.
func (op *aggregateOp) closeGroups(w *aggregateWorker, keys, args *column.Batch, key, lo, hi int) (*column.Batch, error) {
	c := &w.closed
	if c.table == nil {
		c.table, c.out, c.decoded = op.newTable(), column.NewBatch(typesOfBatch(w.out)), make([]column.Vector, len(op.args))
	}
	c.keys.Borrow(keys, lo, hi)
	c.args.Borrow(args, lo, hi)
	firsts := c.starts[:len(c.starts)-1]
	groups := c.runs.MakePacked(column.TypeInt64, hi-lo, 0, 1, uint32(len(firsts)-1))
	kernel.InRange(groups, c.steps[lo-1:], 1, math.MaxUint32)
	kernel.PrefixSum(groups, noGroup, 0)
	c.sizes = column.Resize(c.sizes, len(firsts))
	kernel.Deltas(c.sizes, c.starts, 0)
	kernel.Affine(firsts, firsts, 1, uint32(1-lo))

	t := c.table
	if t.empty(op.schema.words, 8*column.BlockRows); len(op.Keys) > 1 {
		others := slices.Clone(c.keys.Cols)
		others[key] = nil
		words, err := w.coder.encode(others, hi-lo, true)
		if err != nil {
			return nil, err
		}
		words.Cols[op.schema.keys[key].word].Borrow(&c.runs, 0, hi-lo)
		if groups, err = t.insert(&w.scratch, words); err != nil {
			return nil, err
		}
		if firsts = w.scratch.fresh; t.arrayLimit == 0 {
			c.codes = column.Resize(c.codes, t.len())
			firsts = c.codes
			for row, group := range groups {
				firsts[group] = uint32(row)
			}
		}
		c.sizes = column.Resize(c.sizes, len(firsts))
		clear(c.sizes)
		countRows(c.sizes, groups)
	}
	for i, v := range c.keys.Cols {
		c.out.Cols[i].Gather(v, firsts)
		c.out.Cols[i].Type = op.schema.keys[i].typ
	}
	c.out.Len = len(firsts)
	return c.out, c.foldCalls(groups, c.out.Cols[len(op.Keys):])
}

func (c *closedGroups) foldCalls(groups []uint32, results []*column.Vector) error {
	at := 0
	for i, call := range c.table.calls {
		args, state := c.args.Cols[at:][:len(call.Args)], c.table.states[i]
		for j, v := range args {
			// A set would map the codes of a large dictionary anew for each batch.
			if v.Shape == column.Dict && v.Dict.Len() > column.BlockRows && call.Func.KeepsSet() {
				args[j].Borrow(v.Flatten(&c.decoded[at+j]), 0, v.Len)
			}
		}
		state.Resize(c.out.Len)
		var err error
		if agg.CountsRows(state) && !slices.ContainsFunc(args, (*column.Vector).HasNulls) {
			err = agg.AddUncounted(state, groups, args)
			agg.AddCounts(state, c.sizes)
		} else {
			err = state.Add(groups, args, len(groups))
		}
		if err == nil {
			err = state.Result(results[i], 0, c.out.Len)
		}
		if err != nil {
			return err
		}
		at += len(args)
	}
	return nil
}
