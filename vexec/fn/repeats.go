package fn

import (
	"slices"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/column/kernel"
)

const (
	// minRepeatedRows spares a small batch the search for repeats.
	minRepeatedRows = 256
	// minRepeats is how often rows must repeat on average for the search to pay, and for a dictionary to suit the result.
	minRepeats = 4
	// restingBatches go without a search, after one that did not pay.
	restingBatches = 15
)

// OncePerValue wraps the kernel of a costly call that is not volatile. If the codes of the arguments
// show that a batch's rows mostly repeat, it runs for one row of each kind.
func OncePerValue(run Kernel) Kernel {
	var r *repeats
	return func(dst *column.Vector, args []*column.Vector, rows int) error {
		if rows < minRepeatedRows {
			return run(dst, args, rows)
		}
		if r == nil {
			r = new(repeats)
		}
		return r.apply(run, dst, args, args, rows)
	}
}

// SurelyRepeats reports whether v's bounds alone show that OncePerValue will spare most of its rows.
func SurelyRepeats(v *column.Vector) bool {
	return v.Len >= minRepeatedRows && minRepeats*gridSize([]*column.Vector{v}, v.Len) <= v.Len
}

// decidedBy is OncePerValue for a call whose result is the same wherever key's is. key takes the first argument,
// and any others are constant. A batch on which key fails is computed row by row.
func (c *Call) decidedBy(key *Call) *Call {
	newKernel := c.NewKernel
	c.NewKernel = func() Kernel {
		run, findKey, keys, r := newKernel(), key.NewKernel(), []*column.Vector{{}}, new(repeats)
		return func(dst *column.Vector, args []*column.Vector, rows int) error {
			if rows < minRepeatedRows || findKey(keys[0], args[:1], rows) != nil {
				return run(dst, args, rows)
			}
			return r.apply(run, dst, args, keys, rows)
		}
	}
	return c
}

// repeats places rows on a grid that has an axis for the codes of each key.
type repeats struct {
	resting int
	// samples has a row of each kind. The kinds are the cells that have rows, numbered in order.
	samples []uint32
	// ofRows has each row's cell and, once find has succeeded, its kind.
	ofRows []uint32
	// ofCells has for each cell a row plus one, or 0, and then its kind.
	ofCells       []uint32
	scratch       []uint32
	args          column.Batch
	results, flat column.Vector
}

func (r *repeats) apply(run Kernel, dst *column.Vector, args, keys []*column.Vector, rows int) error {
	if !r.find(keys, rows) {
		return run(dst, args, rows)
	}
	r.args.Gather(&column.Batch{Cols: args}, r.samples)
	if run(&r.results, r.args.Cols, len(r.samples)) != nil {
		return run(dst, args, rows) // to fail at the first row that does
	}
	v := &r.results
	if v.Type.Class() != column.Strings {
		dst.Gather(v, r.ofRows)
		return nil
	}
	entries := &column.StringList{Entries: slices.Clone(v.Flatten(&r.flat).Strings[:v.Len])}
	copy(dst.MakeDict(v.Type, rows, entries), r.ofRows)
	if len(v.Nulls) > 0 {
		kernel.Gather(dst.MakeNulls(), v.Nulls, r.ofRows)
	}
	return nil
}

// find lists a sample row of each kind and sets the rows' kinds, if there are few.
func (r *repeats) find(keys []*column.Vector, rows int) bool {
	if r.resting > 0 {
		r.resting--
		return false
	}
	size := gridSize(keys, rows)
	if size > rows {
		return false
	}
	r.locate(keys, rows)
	r.ofCells, r.samples = column.Resize(r.ofCells, size), r.samples[:0]
	kinds := r.ofCells
	clear(kinds)
	for row, cell := range r.ofRows {
		kinds[cell] = uint32(row + 1)
	}
	for cell, row := range kinds {
		if row != 0 {
			kinds[cell], r.samples = uint32(len(r.samples)), append(r.samples, row-1)
		}
	}
	if minRepeats*len(r.samples) > rows {
		r.resting = restingBatches
		return false
	}
	r.scratch = column.Resize(r.scratch, rows)
	kernel.Gather(r.scratch, kinds, r.ofRows)
	r.ofRows, r.scratch = r.scratch, r.ofRows
	return true
}

// gridSize returns the number of cells, but stops counting once it is past limit.
func gridSize(keys []*column.Vector, limit int) int {
	size := 1
	for _, v := range keys {
		if v.Shape == column.Flat {
			return limit + 1
		}
		if v.Shape != column.Const {
			size *= min(int(v.MaxCode-v.MinCode), limit) + 1
		}
		if size <<= flag(len(v.Nulls) > 0); size > limit {
			break
		}
	}
	return size
}

// locate finds each row's cell. A key with NULLs has a second axis for those.
func (r *repeats) locate(keys []*column.Vector, rows int) {
	r.ofRows = column.Resize(r.ofRows, rows)
	clear(r.ofRows)
	stride := uint32(1)
	for _, v := range keys {
		if v.Shape != column.Const {
			kernel.AddAffine(r.ofRows, v.Codes, stride, -v.MinCode*stride)
			stride *= v.MaxCode - v.MinCode + 1
		}
		if len(v.Nulls) > 0 {
			r.scratch = column.Resize(r.scratch, rows)
			kernel.FromBools(r.scratch, v.Nulls, true)
			kernel.AddAffine(r.ofRows, r.scratch, stride, 0)
			stride *= 2
		}
	}
}
