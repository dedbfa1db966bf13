package vexec

import (
	"math"
	"slices"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/column/kernel"
	"github.com/pgch/pgch/vexec/agg"
)

// gridStates stands in front of a groupTable whose index is an array, with states for every
// slot of its grid. So no row looks up a group. One tally tells in the end which slots were met,
// and also serves every call that counts rows, as count and avg do.
//
// A small grid has several lanes of states for each slot, which rows take in turn. Rows of
// one group then do not each wait for the store of the one before.
type gridStates struct {
	axes   []axis
	lanes  int
	states []agg.Accumulator
	tally  []uint32 // empty unless in use
	rows   int
	// ownCount is set for the calls that do not go by the tally.
	ownCount []bool

	turns, met []uint32
	words      *column.Batch
}

const (
	// minGridRows keeps the setting up from short queries, whose floats are then also added in order.
	minGridRows = 2 * column.BlockRows
	// The states, which are the slots times the calls, may be one for every few rows so far, within these bounds.
	rowsPerState, minGridStates, maxGridStates = 4, 1 << 15, 1 << 20
	// maxLanedStates keeps the lanes of all calls near the size of the L1 cache.
	maxLanes, maxLanedStates = 4, 1 << 15
)

// suitsGrid reports whether the calls' states are small, and may be split and merged in any order.
func suitsGrid(calls []AggregateCall) bool {
	return !slices.ContainsFunc(calls, func(call AggregateCall) bool {
		f := call.Func
		hasText := slices.ContainsFunc(f.Args, func(t *column.Type) bool { return t.Class() == column.Strings })
		return !f.Chainable || f.KeepsOrder || hasText && f.Base != "count"
	})
}

// add folds in a batch, or reports that t is to. t has been offered so many rows before.
func (g *gridStates) add(s *keyScratch, t *groupTable, words *column.Batch, args []*column.Vector, rowsBefore int) (added bool, err error) {
	if rowsBefore < minGridRows || !t.staysArray(words) || isOneKey(words) {
		return false, nil
	}
	grid := &t.array
	states := len(grid.slots) * (1 + len(t.calls))
	affordable := states <= min(max(rowsBefore/rowsPerState, minGridStates), t.arrayLimit, maxGridStates)
	if !g.noteNulls(t.calls, args, false) || !affordable || !sameNumbers(g.axes, grid.axes) || g.rows > math.MaxInt32 {
		if err := g.flush(s, t); err != nil {
			return false, err
		}
	}
	if len(g.tally) == 0 {
		// States that lie far apart take a cache line each, which only a call or two can make up for.
		sparse := len(t.calls) > 2 && len(grid.slots) > 512+8*t.len()
		if !affordable || sparse || rowsBefore < 2*t.len() || !t.staysArray(words) {
			return false, nil
		}
		g.begin(t.calls, states)
		g.noteNulls(t.calls, args, true)
	}
	g.fit(grid)

	grid.locate(s, words, uint32(g.lanes), g.turns)
	countRows(g.tally, s.positions)
	g.rows += words.Len
	for i, call := range t.calls {
		if own := args[:len(call.Args)]; g.ownCount[i] {
			err = g.states[i].Add(s.positions, own, words.Len)
		} else {
			err = agg.AddUncounted(g.states[i], s.positions, own)
		}
		if args = args[len(call.Args):]; err != nil {
			break
		}
	}
	return true, err
}

//go:noinline
func countRows(tally, positions []uint32) {
	for ; len(positions) >= 8; positions = positions[8:] {
		at := (*[8]uint32)(positions)
		tally[at[0]]++
		tally[at[1]]++
		tally[at[2]]++
		tally[at[3]]++
		tally[at[4]]++
		tally[at[5]]++
		tally[at[6]]++
		tally[at[7]]++
	}
	for _, position := range positions {
		tally[position]++
	}
}

// noteNulls reports whether the calls that go by the tally see every row. With mend, the others stop going by it.
func (g *gridStates) noteNulls(calls []AggregateCall, args []*column.Vector, mend bool) bool {
	for i, own := range g.ownCount {
		n := len(calls[i].Args)
		if !own && slices.ContainsFunc(args[:n], (*column.Vector).HasNulls) {
			if !mend {
				return false
			}
			g.ownCount[i] = true
		}
		args = args[n:]
	}
	return true
}

func (g *gridStates) begin(calls []AggregateCall, states int) {
	for _, call := range calls[len(g.states):] {
		state := call.Func.New()
		g.states, g.ownCount = append(g.states, state), append(g.ownCount, !agg.CountsRows(state))
	}
	for g.lanes = maxLanes; g.lanes > 1 && g.lanes*states > maxLanedStates; {
		g.lanes /= 2
	}
	g.turns = column.Resize(g.turns, column.BlockRows)
	for row := range g.turns {
		g.turns[row] = uint32(row & (g.lanes - 1))
	}
}

// fit makes room for a grid whose slots have kept their numbers.
func (g *gridStates) fit(grid *arrayIndex) {
	g.axes = append(g.axes[:0], grid.axes...)
	if size, kept := len(grid.slots)*g.lanes, len(g.tally); size > kept {
		g.tally = slices.Grow(g.tally, size-kept)[:size]
		clear(g.tally[kept:])
		for _, state := range g.states {
			state.Resize(size)
		}
	}
}

// reset forgets all rows.
func (g *gridStates) reset() {
	g.axes, g.tally, g.rows = g.axes[:0], g.tally[:0], 0
	for _, state := range g.states {
		state.Resize(0)
	}
}

// flush moves the states of the slots that were met to t.
func (g *gridStates) flush(s *keyScratch, t *groupTable) error {
	if len(g.tally) == 0 {
		return nil
	}
	defer g.reset()
	for i, state := range g.states {
		if !g.ownCount[i] {
			agg.AddCounts(state, g.tally)
		}
	}
	from := &groupTable{states: g.states}
	for first := 0; first < len(g.tally); first += column.BlockRows {
		tally := g.tally[first:min(len(g.tally), first+column.BlockRows)]
		if g.met = kernel.Select(column.Resize(g.met, len(tally)), tally); len(g.met) == 0 {
			continue
		}
		kernel.Affine(g.met, g.met, 1, uint32(first))
		if err := t.merge(s, g.wordsAt(s, g.met), from, g.met); err != nil {
			return err
		}
	}
	return nil
}

// wordsAt returns the keys at some positions. They are Packed on the grid's axes, so that it need not grow for them.
func (g *gridStates) wordsAt(s *keyScratch, positions []uint32) *column.Batch {
	if g.words == nil {
		g.words = column.NewBatch(wordTypes(len(g.axes)))
	}
	g.words.Len, s.codes = len(positions), column.Resize(s.codes, len(positions))
	for i, axis := range g.axes {
		size := uint32(axis.size())
		codes := g.words.Cols[i].MakePacked(column.TypeInt64, len(positions), axis.first, max(axis.unit, 1), size-1)
		kernel.Divide(codes, positions, 1, 0, axis.stride*uint32(g.lanes))
		kernel.Divide(s.codes, codes, 1, 0, size)
		kernel.AddAffine(codes, s.codes, -size, 0)
	}
	return g.words
}
