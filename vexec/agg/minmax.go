package agg

import (
	"encoding/binary"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/column/kernel"
	"github.com/pgch/pgch/vexec/fn"
)

func init() {
	register(Function{
		Name: "min", postgres: []string{"min"},
		Signature: "min(x)", Description: "The least value.",
		Example: "min(x)", Answer: "1",
		bind: func(r *request) (*binding, error) { return bindExtreme(r.values(), least), nil },
	})
	register(Function{
		Name: "max", postgres: []string{"max"},
		Signature: "max(x)", Description: "The greatest value. NaN is greater than any number.",
		Example: "max(x)", Answer: "7",
		bind: func(r *request) (*binding, error) { return bindExtreme(r.values(), greatest), nil },
	})
	register(Function{
		Name: "bool_and", Aliases: []string{"every"}, postgres: []string{"bool_and", "every"},
		Signature: "bool_and(condition)", Description: "Whether the condition is true in every row where it is not NULL.",
		Example: "bool_and(x > 1)", Answer: "f",
		bind: func(r *request) (*binding, error) { return bindExtreme(oneBool(r.args), least), nil },
	})
	register(Function{
		Name: "bool_or", postgres: []string{"bool_or"},
		Signature: "bool_or(condition)", Description: "Whether the condition is true in some row.",
		Example: "bool_or(x > 1)", Answer: "t",
		bind: func(r *request) (*binding, error) { return bindExtreme(oneBool(r.args), greatest), nil },
	})
}

// direction is the sign of a comparison in which the left side wins.
type direction int

const (
	least    direction = -1
	greatest direction = 1
)

// rankMask returns what turns a word of type t, by exclusive or, into a rank: an
// unsigned number that is the higher the better the word.
func (d direction) rankMask(t *column.Type) uint64 {
	mask := uint64(signFlip(t)) ^ 1<<63
	if d == least {
		return ^mask
	}
	return mask
}

func oneBool(args []*column.Type) []*column.Type {
	if len(args) != 1 || !isCondition(args[0]) && args[0].Kind != column.Unknown {
		return nil
	}
	return []*column.Type{column.TypeBool.WithNullable(args[0].Nullable)}
}

func bindExtreme(args []*column.Type, d direction) *binding {
	if len(args) != 1 || hasStates(args) || !fn.Ordered(args[0]) {
		return nil
	}
	t := args[0]
	return &binding{args: args, result: t, ignoresRepeats: true, chainable: true, newFolder: func() folder {
		if fitsWord(t) {
			return &extreme{arg: t, mask: d.rankMask(t)}
		}
		return newPicker(args, d)
	}}
}

// extreme keeps the best word of each group.
type extreme struct {
	arg  *column.Type
	mask uint64
	// ranks is zero for an empty group, so rows need not mark their group as used.
	ranks []uint64
	// worst tells such a group from one that has had a row of rank zero. It is
	// empty until there may be one.
	worst   []bool
	rows    int // since it was empty
	scratch column.Vector
}

func (e *extreme) resize(groups int) {
	if e.ranks = grow(e.ranks, groups); len(e.worst) > 0 {
		e.worst = grow(e.worst, groups)
	}
	if groups == 0 {
		e.rows = 0
	}
}

func (e *extreme) used(group int) bool {
	return e.ranks[group] != 0 || len(e.worst) > 0 && e.worst[group]
}

func (e *extreme) addRank(group uint32, rank uint64) {
	if e.ranks[group] = max(e.ranks[group], rank); rank == 0 {
		e.worst = grow(e.worst, len(e.ranks))
		e.worst[group] = true
	}
}

func (e *extreme) add(groups []uint32, args []*column.Vector) error {
	var hasWorst bool
	e.rows += len(groups)
	switch v := args[0]; {
	case e.rows < youngRows*len(e.ranks):
		hasWorst = raiseAlways(e.ranks, groups, words(v, &e.scratch), e.mask)
	case v.Shape == column.Packed:
		e.raisePacked(groups, v)
		lo, hi := v.IntBounds()
		hasWorst = uint64(lo) == e.mask || uint64(hi) == e.mask
	default:
		hasWorst = raiseWords(e.ranks, groups, words(v, &e.scratch), e.mask)
	}
	if hasWorst {
		e.worst = grow(e.worst, len(e.ranks))
		worst := e.worst
		for _, g := range groups {
			worst[g] = true
		}
	}
	return nil
}

// These loops raise each group's rank to the highest of its rows. Once groups have had
// youngRows rows each, a new best is so rare that a branch beats a store for every row.
const youngRows = 64

//go:noinline
func raiseAlways(ranks []uint64, groups []uint32, words []int64, mask uint64) (hasWorst bool) {
	lowest := uint64(1)
	for i, word := range words[:len(groups)] {
		rank, best := uint64(word)^mask, &ranks[groups[i]]
		*best, lowest = max(*best, rank), min(lowest, rank)
	}
	return lowest == 0
}

// raisePacked first turns codes into ranks, which rise or fall with them by steps.
func (e *extreme) raisePacked(groups []uint32, v *column.Vector) {
	const chunk = 1024 // stays in the L1 cache
	step := v.Step
	if e.mask&1 != 0 {
		step = -step
	}
	e.scratch.Ints = column.Resize(e.scratch.Ints, chunk)
	for lo := 0; lo < len(groups); lo += chunk {
		offers := e.scratch.Ints[:min(chunk, len(groups)-lo)]
		kernel.Widen(offers, v.Codes[lo:], v.Base^int64(e.mask), step)
		raiseRanks(e.ranks, groups[lo:], offers)
	}
}

//go:noinline
func raiseRanks(ranks []uint64, groups []uint32, offers []int64) {
	i := 0
	for ; i+4 <= len(offers); i += 4 {
		g, x := (*[4]uint32)(groups[i:i+4]), (*[4]int64)(offers[i:i+4])
		if uint64(x[0]) > ranks[g[0]] || uint64(x[1]) > ranks[g[1]] || uint64(x[2]) > ranks[g[2]] || uint64(x[3]) > ranks[g[3]] {
			for j, rank := range x {
				ranks[g[j]] = max(ranks[g[j]], uint64(rank))
			}
		}
	}
	for ; i < len(offers); i++ {
		ranks[groups[i]] = max(ranks[groups[i]], uint64(offers[i]))
	}
}

//go:noinline
func raiseWords(ranks []uint64, groups []uint32, words []int64, mask uint64) (hasWorst bool) {
	for i, word := range words[:len(groups)] {
		if rank, best := uint64(word)^mask, &ranks[groups[i]]; rank > *best {
			*best = rank
		} else if rank|*best == 0 {
			hasWorst = true
		}
	}
	return hasWorst
}

func (e *extreme) addRun(group uint32, args []*column.Vector, rows int) error {
	v := args[0]
	var lo, hi int64
	if v.Shape == column.Packed {
		loCode, hiCode := kernel.MinMax32(v.Codes[:rows])
		lo, hi = v.Base+v.Step*int64(loCode), v.Base+v.Step*int64(hiCode)
	} else {
		all := words(v, &e.scratch)
		if lo, hi = kernel.MinMax64(all); v.Type.Kind == column.UInt64 && lo < 0 {
			for _, word := range all {
				e.addRank(group, uint64(word)^e.mask)
			}
		}
	}
	e.addRank(group, max(uint64(lo)^e.mask, uint64(hi)^e.mask))
	return nil
}

func (e *extreme) merge(groups []uint32, from folder, fromGroups []uint32) error {
	other := from.(*extreme)
	for i, g := range groups {
		if f := int(fromGroups[i]); len(other.worst) == 0 {
			e.ranks[g] = max(e.ranks[g], other.ranks[f])
		} else if other.used(f) {
			e.addRank(g, other.ranks[f])
		}
	}
	return nil
}

func (e *extreme) result(dst *column.Vector, t *column.Type, lo, hi int) error {
	dst.MakeZeros(t, hi-lo)
	isFloat := t.IsFloat()
	for i, rank := range e.ranks[lo:hi] {
		switch word := int64(rank ^ e.mask); {
		case rank == 0 && !e.used(lo+i):
			setNull(dst, i)
		case isFloat:
			dst.Floats[i] = column.FloatOfKey(word)
		default:
			dst.Ints[i] = word
		}
	}
	return nil
}

func (e *extreme) appendState(dst []byte, group int) []byte {
	if !e.used(group) {
		return dst
	}
	return binary.AppendVarint(dst, int64(e.ranks[group]^e.mask))
}

func (e *extreme) mergeState(group uint32, r *stateReader) error {
	if word := r.varint(); r.require(validWord(e.arg, word)) {
		e.addRank(group, uint64(word)^e.mask)
	}
	return nil
}
