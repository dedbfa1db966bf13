package table

import (
	"slices"
	"strings"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/column/kernel"
	"github.com/pgch/pgch/vexec/agg"
	"github.com/pgch/pgch/vexec/expr"
)

// groups divides sorted rows into those that become one row each.
type groups struct {
	// starts holds each group's first row, and then the number of rows.
	starts []uint32
	// unfit marks the groups whose rows cannot become one after all.
	unfit []bool
}

func newGroups(starts []uint32) *groups { return &groups{starts, make([]bool, len(starts)-1)} }

func (g *groups) len() int { return len(g.unfit) }

func (g *groups) bounds(group int) (lo, hi int) { return int(g.starts[group]), int(g.starts[group+1]) }

// single reports whether every group is one row.
func (g *groups) single() bool { return int(g.starts[g.len()]) == g.len() }

// halveUnfit cuts each unfit group in two, and reports whether there was one to cut.
func (g *groups) halveUnfit() bool {
	if !slices.Contains(g.unfit, true) {
		return false
	}
	starts := []uint32{g.starts[0]}
	for group, unfit := range g.unfit {
		lo, hi := g.bounds(group)
		if unfit && hi-lo > 1 {
			starts = append(starts, uint32(lo+hi)/2)
		}
		starts = append(starts, uint32(hi))
	}
	cut := len(starts) > len(g.starts)
	*g = *newGroups(starts)
	return cut
}

// collapse makes one row of each run of sorted rows, or several where a sum
// would overflow. Every summed column has a say in which rows there are, so all
// are read, whichever are wanted.
func (s *schema) collapse(rows *rowSet, sorted []uint32, g *groups, want projection) (_ *column.Batch, err error) {
	merged, err := s.combine(rows, sorted, g, want)
	if err != nil {
		return nil, err
	}
	var kept []uint32
	if !want.keepZeros {
		kept = s.survivors(merged, g.len())
	}
	result := &column.Batch{Cols: make([]*column.Vector, len(want.columns)), Len: g.len()}
	firsts := make([]uint32, g.len())
	kernel.Gather(firsts, sorted, g.starts)
	if kept != nil {
		result.Len = len(kept)
		survivors := make([]uint32, len(kept))
		kernel.Gather(survivors, firsts, kept)
		firsts = survivors
	}
	for i, col := range want.columns {
		v := merged[col]
		switch role := s.rules[col]; {
		case role == roleKey:
			v, err = rows.gather(col, firsts)
		case role == roleMin || role == roleMax:
			if v, err = rows.gather(col, sorted); err == nil {
				v, err = extremes(v, g, role == roleMax)
			}
		case kept != nil:
			v = gather(v, kept)
		}
		if err != nil {
			return nil, err
		}
		result.Cols[i] = v
	}
	return result, nil
}

// combine returns, by column, the sums and wanted aggregates of each group. It
// halves the groups that cannot be combined until all can.
func (s *schema) combine(rows *rowSet, sorted []uint32, g *groups, want projection) (_ []*column.Vector, err error) {
	inputs := make([]*column.Vector, len(s.all))
	for col := range inputs {
		if s.rules[col] == roleSum || s.rules[col] == roleMap || s.sumsByFunction(col) || s.calls[col] != nil && slices.Contains(want.columns, col) {
			if inputs[col], err = rows.gather(col, sorted); err != nil {
				return nil, err
			}
		}
	}
	merged := make([]*column.Vector, len(inputs))
	for !g.single() {
		for _, col := range s.summed {
			merged[col] = sums(s.types[col], inputs[col], g)
		}
		for _, m := range s.maps {
			m.sum(merged, inputs, g)
		}
		if g.halveUnfit() {
			continue
		}
		for col, call := range s.calls {
			if inputs[col] == nil {
				continue
			}
			merge := mergeStates
			if s.rules[col] == roleFunction {
				merge = foldColumn
			}
			if merged[col], err = merge(call, inputs[col], g); err != nil && want.partial && !s.sumsByFunction(col) {
				return nil, err
			}
		}
		if !g.halveUnfit() {
			return merged, nil
		}
	}
	return inputs, nil
}

// sumsByFunction reports whether a column merges by sumWithOverflow, sumMap or their kin, and so may keep rows apart as any sum may.
func (s *schema) sumsByFunction(col int) bool {
	return s.rules[col] == roleFunction && strings.HasPrefix(s.calls[col].Base, "sum")
}

// survivors lists the rows that do not vanish, or returns nil if that is all of them.
func (s *schema) survivors(cols []*column.Vector, rows int) []uint32 {
	if !s.dropsZeros || !s.anyVanishes(cols, rows) {
		return nil
	}
	kept := make([]uint32, 0, rows)
	for row := range rows {
		if !s.vanishes(cols, row) {
			kept = append(kept, uint32(row))
		}
	}
	return kept
}

func (s *schema) anyVanishes(cols []*column.Vector, rows int) bool {
	for _, col := range s.summed {
		if v := cols[col]; v.Shape == column.Flat && v.Type.Class() == column.Ints && !v.HasNulls() && !slices.Contains(v.Ints[:rows], 0) {
			return false
		}
	}
	for row := range rows {
		if s.vanishes(cols, row) {
			return true
		}
	}
	return false
}

// vanishes reports whether every summed column of a row has its type's default.
// For a nullable one that is NULL: dropping a zero could turn a sum() into NULL.
func (s *schema) vanishes(cols []*column.Vector, row int) bool {
	for _, col := range s.summed {
		if v := cols[col]; !v.IsNull(row) && (s.types[col].Nullable || !agg.IsZero(v, row)) {
			return false
		}
	}
	return true
}

// extremes returns each group's least or greatest value, NULL only if it has no other.
func extremes(v *column.Vector, g *groups, greatest bool) (*column.Vector, error) {
	if g.single() {
		return v, nil
	}
	byValue := newKey([]expr.Expr{&expr.Column{Of: v.Type}})
	values, err := byValue.evaluator().eval(&column.Batch{Cols: []*column.Vector{v}, Len: v.Len})
	if err != nil {
		return nil, err
	}
	ranked, sign := values[0], 1
	if greatest {
		sign = -1
	}
	picked := make([]uint32, g.len())
	for group := range picked {
		best, end := g.bounds(group)
		for row := best + 1; row < end; row++ {
			if !v.IsNull(row) && (v.IsNull(best) || sign*column.CompareRows(ranked, row, ranked, best) < 0) {
				best = row
			}
		}
		picked[group] = uint32(best)
	}
	return gather(v, picked), nil
}

// stateWindow groups share an accumulator, which bounds the memory that states
// take while they are unpacked.
const stateWindow = 256

// mergeStates returns each group's merged state, and a lone row's as it is. A
// group that will not merge is marked unfit, and one such error is returned too.
func mergeStates(call *agg.Call, v *column.Vector, g *groups) (result *column.Vector, failure error) {
	states := v.Flatten(new(column.Vector)).Strings
	result = new(column.Vector)
	merged := result.MakeStrings(v.Type, g.len())
	accumulator, slot := call.New(), stateWindow
	var buf []byte
	for group := range merged {
		lo, hi := g.bounds(group)
		if hi-lo == 1 {
			merged[group] = states[lo]
			continue
		}
		if slot == stateWindow {
			accumulator.Resize(0)
			accumulator.Resize(min(stateWindow, g.len()-group))
			slot = 0
		}
		for _, state := range states[lo:hi] {
			if err := accumulator.MergeState(uint32(slot), state); err != nil {
				g.unfit[group], failure = true, err
				break
			}
		}
		if !g.unfit[group] {
			buf = accumulator.AppendState(buf[:0], slot)
			merged[group] = string(buf)
		}
		slot++
	}
	return result, failure
}
