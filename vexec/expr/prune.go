package expr

import (
	"slices"
	"sort"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/vexec/fn"
)

// Verdict is what a block's bounds say about a condition.
type Verdict uint8

const (
	Maybe  Verdict = iota
	Never          // no row is true
	Always         // every row is true
)

// maxPrunedMembers is the largest IN set that is worth sorting for the pruner.
const maxPrunedMembers = 1 << 16

// Outcomes is the set of values that a condition may take in a block.
type Outcomes uint8

const (
	MayBeTrue Outcomes = 1 << iota
	MayBeFalse
	MayBeNull
	anything = MayBeTrue | MayBeFalse | MayBeNull
)

// OutcomesOf returns the set that has true, false, both or neither.
func OutcomesOf(canBeTrue, canBeFalse bool) Outcomes {
	return Outcomes(flag(canBeTrue))*MayBeTrue | Outcomes(flag(canBeFalse))*MayBeFalse
}

func (o Outcomes) negated() Outcomes {
	return o&MayBeNull | OutcomesOf(o&MayBeFalse != 0, o&MayBeTrue != 0)
}

// and returns the outcomes of a conjunction.
func (o Outcomes) and(p Outcomes) Outcomes {
	if o == MayBeFalse || p == MayBeFalse {
		return MayBeFalse
	}
	return o&p&MayBeTrue | (o|p)&(MayBeFalse|MayBeNull)
}

type boundsFunc = func(col int) (*column.Bounds, error)

// judge rules out, in each block's set, the outcomes that the bounds exclude.
type judge func(blocks []Outcomes, bounds boundsFunc) error

// Pruner judges a condition by the bounds of blocks. It belongs to one goroutine.
type Pruner struct {
	root   judge
	blocks []Outcomes
}

// Witness knows something about blocks besides their bounds. Given a condition that is no AND, OR or
// NOT, it returns nil, or a function that takes out of each block's set what cannot happen there.
type Witness func(condition Expr) func(blocks []Outcomes) error

// NewPruner returns nil if neither bounds nor witnesses can ever tell anything about e.
func NewPruner(e Expr, witnesses ...Witness) *Pruner {
	if root := newJudge(e, witnesses); root != nil {
		return &Pruner{root: root}
	}
	return nil
}

// Judge sets a verdict for each block. bounds may return nil for a column.
func (p *Pruner) Judge(verdicts []Verdict, bounds func(col int) (*column.Bounds, error)) error {
	if len(verdicts) == 0 {
		return nil
	}
	p.blocks = column.Resize(p.blocks, len(verdicts))
	if err := p.root.run(p.blocks, bounds); err != nil {
		return err
	}
	for i, o := range p.blocks {
		switch {
		case o&MayBeTrue == 0:
			verdicts[i] = Never
		case o == MayBeTrue:
			verdicts[i] = Always
		default:
			verdicts[i] = Maybe
		}
	}
	return nil
}

// run starts from no knowledge, which is all that a nil judge has.
func (j judge) run(blocks []Outcomes, bounds boundsFunc) error {
	for i := range blocks {
		blocks[i] = anything
	}
	if j == nil {
		return nil
	}
	return j(blocks, bounds)
}

func newJudge(e Expr, witnesses []Witness) judge {
	if logic, ok := e.(*Logic); ok {
		return judgeLogic(logic, witnesses)
	}
	if call, ok := e.(*Call); ok && call.Func.Name == "not" {
		return negated(newJudge(call.Args[0], witnesses))
	}
	j := judgeByBounds(e)
	for _, witness := range witnesses {
		if narrow, before := witness(e), j; narrow != nil {
			j = func(blocks []Outcomes, bounds boundsFunc) error {
				if err := before.run(blocks, bounds); err != nil {
					return err
				}
				return narrow(blocks)
			}
		}
	}
	return j
}

func judgeByBounds(e Expr) judge {
	switch e := e.(type) {
	case *Column:
		return judgeRange(e, func(blocks []Outcomes, lo, hi *column.Vector) error {
			for i := range blocks {
				blocks[i] = OutcomesOf(hi.Int(i) != 0, lo.Int(i) == 0)
			}
			return nil
		})
	case *In:
		return judgeIn(e)
	case *Call:
		switch f := e.Func; {
		case f.Relate != nil:
			return judgeComparison(e)
		case f.Prefix != "":
			return judgePrefix(e.Args[0], f.Prefix)
		case f.Name == "isNull":
			return judgeIsNull(e.Args[0])
		case f.Name == "isNotNull":
			return negated(judgeIsNull(e.Args[0]))
		}
	}
	return nil
}

func negated(j judge) judge {
	if j == nil {
		return nil
	}
	return func(blocks []Outcomes, bounds boundsFunc) error {
		err := j(blocks, bounds)
		for i, o := range blocks {
			blocks[i] = o.negated()
		}
		return err
	}
}

// judgeLogic treats OR as the negation of an AND of negations.
func judgeLogic(e *Logic, witnesses []Witness) judge {
	terms, informed := make([]judge, len(e.Terms)), false
	for i, term := range e.Terms {
		if terms[i] = newJudge(term, witnesses); e.Or {
			terms[i] = negated(terms[i])
		}
		informed = informed || terms[i] != nil
	}
	if !informed {
		return nil
	}
	var next []Outcomes
	and := func(blocks []Outcomes, bounds boundsFunc) error {
		next = column.Resize(next, len(blocks))
		for i := range blocks {
			blocks[i] = MayBeTrue
		}
		for _, term := range terms {
			if err := term.run(next, bounds); err != nil {
				return err
			}
			for i, o := range next {
				blocks[i] = blocks[i].and(o)
			}
		}
		return nil
	}
	if e.Or {
		return negated(and)
	}
	return and
}

func judgeIsNull(e Expr) judge {
	source, ok := e.(*Column)
	if !ok {
		return nil
	}
	return func(blocks []Outcomes, bounds boundsFunc) error {
		known, err := bounds(source.Index)
		if known == nil || err != nil {
			return err
		}
		for i := range blocks {
			blocks[i] = OutcomesOf(known.Min.IsNull(i) || holdsNull(known, i), !known.Min.IsNull(i))
		}
		return nil
	}
}

func holdsNull(b *column.Bounds, block int) bool { return len(b.HasNulls) > 0 && b.HasNulls[block] }

// monotonicSource returns the column of which e is a function that never falls.
func monotonicSource(e Expr) *Column {
	switch e := e.(type) {
	case *Column:
		return e
	case *Call:
		varying := slices.DeleteFunc(slices.Clone(e.Args), IsConst)
		if e.Func.Monotonic && !e.Func.HandlesNulls && len(varying) == 1 {
			return monotonicSource(varying[0])
		}
	}
	return nil
}

// judgeRange returns a judge that has decide look at the least and greatest
// value of e in each block, and itself accounts for NULLs. Where computing those
// fails, the rows might not, so it leaves the blocks undecided.
func judgeRange(e Expr, decide func(blocks []Outcomes, lo, hi *column.Vector) error) judge {
	source := monotonicSource(e)
	if source == nil {
		return nil
	}
	least, greatest := NewEvaluator(e), NewEvaluator(e)
	batch := column.Batch{Cols: make([]*column.Vector, source.Index+1)}
	at := func(ev *Evaluator, bound *column.Vector) *column.Vector {
		batch.Cols[source.Index], batch.Len = bound, bound.Len
		v, _ := ev.Eval(&batch)
		return v
	}
	return func(blocks []Outcomes, bounds boundsFunc) error {
		known, err := bounds(source.Index)
		if known == nil || err != nil {
			return err
		}
		lo, hi := at(least, known.Min), at(greatest, known.Max)
		if lo == nil || hi == nil {
			return nil
		}
		if err := decide(blocks, lo, hi); err != nil {
			return err
		}
		for i := range blocks {
			switch {
			case known.Min.IsNull(i):
				blocks[i] = MayBeNull
			case lo.IsNull(i) || hi.IsNull(i):
				blocks[i] = anything
			case holdsNull(known, i):
				blocks[i] |= MayBeNull
			}
		}
		return nil
	}
}

func judgeComparison(e *Call) judge {
	side := slices.IndexFunc(e.Args, func(e Expr) bool { return !IsConst(e) })
	if side < 0 || !IsConst(e.Args[1-side]) || IsNull(e.Args[1-side]) {
		return nil
	}
	// oriented turns a relation of the varying side to the constant into one of
	// the left side to the right, and back.
	oriented := func(r fn.Relation) fn.Relation {
		if side == 1 {
			return r.Swapped()
		}
		return r
	}
	wanted := oriented(e.Func.Relation)
	tests := [...]struct {
		kernel fn.Kernel
		out    column.Vector
	}{
		{kernel: e.Func.Relate(oriented(fn.Less))}, {kernel: e.Func.Relate(oriented(fn.Less | fn.Equal))},
		{kernel: e.Func.Relate(oriented(fn.Greater))}, {kernel: e.Func.Relate(oriented(fn.Greater | fn.Equal))},
	}
	args := make([]*column.Vector, 2)
	args[1-side] = new(column.Vector)
	return judgeRange(e.Args[side], func(blocks []Outcomes, lo, hi *column.Vector) error {
		args[1-side].MakeConst(e.Args[1-side].(*Const).Value, 0, len(blocks))
		for i, bound := range [...]*column.Vector{lo, lo, hi, hi} {
			args[side] = bound
			if err := tests[i].kernel(&tests[i].out, args, len(blocks)); err != nil {
				return err
			}
		}
		for i := range blocks {
			holds := func(test int) fn.Relation { return fn.Relation(tests[test].out.Int(i) & 1) }
			possible := holds(0)*fn.Less | (holds(1)&holds(3))*fn.Equal | holds(2)*fn.Greater
			blocks[i] = OutcomesOf(possible&wanted != 0, possible&^wanted != 0)
		}
		return nil
	})
}

func judgeIn(e *In) judge {
	if e.Set.Len == 0 || e.Set.Len > maxPrunedMembers || fn.Canonical(e.Set.Type) != nil {
		return nil
	}
	set, miss := e.Set, MayBeFalse
	var members []int
	for i := range set.Len {
		if set.IsNull(i) {
			miss = MayBeNull
		} else {
			members = append(members, i)
		}
	}
	slices.SortFunc(members, func(i, j int) int { return column.CompareRows(set, i, set, j) })
	return judgeRange(e.Value, func(blocks []Outcomes, lo, hi *column.Vector) error {
		for i := range blocks {
			first := sort.Search(len(members), func(m int) bool { return column.CompareRows(set, members[m], lo, i) >= 0 })
			switch {
			case first == len(members) || column.CompareRows(set, members[first], hi, i) > 0:
				blocks[i] = miss
			case column.CompareRows(lo, i, hi, i) == 0:
				blocks[i] = MayBeTrue
			default:
				blocks[i] = MayBeTrue | miss
			}
		}
		return nil
	})
}

func judgePrefix(e Expr, prefix string) judge {
	return judgeRange(e, func(blocks []Outcomes, lo, hi *column.Vector) error {
		for i := range blocks {
			least := lo.Str(i)
			blocks[i] = OutcomesOf(least[:min(len(least), len(prefix))] <= prefix && hi.Str(i) >= prefix, true)
		}
		return nil
	})
}
