package expr

import (
	"slices"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/column/kernel"
	"github.com/pgch/pgch/vexec/fn"
)

// sparseRatio is the number of entries per row in a batch above which a row
// group is unlikely to repeat an entry, and a slot for each is wasted.
const sparseRatio = 1024

// soleColumn returns the column that alone decides e, if it is of the class.
func soleColumn(e Expr, class column.Class) *Column {
	var source *Column
	if Contains(e, func(e Expr) bool {
		c, ok := e.(*Column)
		if !ok {
			return varies(e)
		}
		if source == nil {
			source = c
		}
		return c.Index != source.Index || c.Of.Class() != class
	}) {
		return nil
	}
	return source
}

// needsEntries reports whether the node itself reads the strings of a sorted
// dictionary, where their codes will not do.
func needsEntries(e Expr) bool {
	switch e := e.(type) {
	case *In:
		return e.Set.Len > maxSearchedMembers || fn.Canonical(e.Set.Type) != nil
	case *Call:
		switch f := e.Func; f.Name {
		case "not", "isNull", "isNotNull":
			return false
		case fn.CastName:
			return f.Args[0].Kind != column.VarChar || f.Result.Kind != column.String
		default:
			return f.Relate == nil || f.Args[0].Kind == column.Numeric || !slices.ContainsFunc(e.Args, IsConst)
		}
	}
	return false
}

// dictNode evaluates a function of one string column once for each dictionary
// entry, and remembers the result as a number.
type dictNode struct {
	expr    Expr
	inner   node
	source  *Column
	onCodes bool
	// makesLists is set if the expression cuts a text into an array. A remembered array has to be encoded, and
	// decoded for each row, which for a large dictionary takes longer than cutting each row.
	makesLists bool
	// unfit is a dictionary with an entry that fails. That entry may lie under a
	// NULL, so only evaluating the rows tells whether the error counts.
	unfit column.Dictionary

	known   column.CodeMap
	own     resultTable
	resolve func(numbers []uint32, entries []string) error
	// swept, if not nil, is about the last large dictionary. Unless it has failed, it takes the place of known and own.
	swept  *sweep
	sweeps **Sweeps

	entries column.Batch
	texts   column.Vector
	numbers []uint32
	scratch resultScratch
	out     column.Vector
}

func (c compiler) newDictNode(e Expr, source *Column) *dictNode {
	n := &dictNode{
		expr: e, inner: compiler{ctx: c.ctx}.compile(e), source: source, onCodes: !Contains(e, needsEntries),
		makesLists: e.Type().Kind == column.Array && source.Of.IsText(), own: resultTable{of: e.Type()}, sweeps: c.sweeps,
	}
	n.resolve = func(numbers []uint32, entries []string) error { return n.numberEntries(&n.own, numbers, entries) }
	return n
}

func (n *dictNode) eval(b *column.Batch) (*column.Vector, error) {
	v := b.Cols[n.source.Index]
	if v.Shape != column.Dict || v.Dict == n.unfit || n.onCodes && v.Dict.Sorted() {
		return n.inner.eval(b)
	}
	if int(v.MaxCode-v.MinCode)/sparseRatio > v.Len || n.makesLists && v.Dict.Len() >= minSharedEntries {
		flat := v.Flatten(&n.texts)
		column.Touch(flat.Strings)
		n.input(v.Len).Borrow(flat, 0, v.Len)
		return n.inner.eval(&n.entries)
	}
	n.numbers = column.Resize(n.numbers, v.Len)
	if swept := n.focus(v); swept {
		kernel.Gather(n.numbers, *n.swept.numbers, v.Codes[:v.Len])
		return n.emit(&n.swept.table, v), nil
	}
	if n.known.Map(n.numbers, v, n.resolve) != nil || v.HasNulls() && n.numberNull(&n.own) != nil {
		n.unfit = v.Dict
		return n.inner.eval(b)
	}
	return n.emit(&n.own, v), nil
}

// focus readies swept for v if it can, and otherwise known and own.
func (n *dictNode) focus(v *column.Vector) (swept bool) {
	if n.swept != nil && n.swept.dict != v.Dict {
		n.swept.leave()
		n.swept = nil
	}
	large := v.Dict.Len() >= minSharedEntries && v.Dict.Sorted()
	if large && n.swept == nil {
		n.joinSweep(v.Dict, false)
	}
	if !n.swept.serves(v) {
		if n.known.Focus(v) {
			n.own.reset()
		}
		if large && n.swept == nil && n.known.WouldSweep(v) {
			n.joinSweep(v.Dict, true)
		}
	}
	return n.swept.serves(v)
}

// input returns the vector that inner will read, to be filled.
func (n *dictNode) input(rows int) *column.Vector {
	if n.entries.Cols == nil {
		n.entries.Cols = make([]*column.Vector, n.source.Index+1)
		n.entries.Cols[n.source.Index] = new(column.Vector)
	}
	n.entries.Len = rows
	return n.entries.Cols[n.source.Index]
}

func (n *dictNode) numberEntries(t *resultTable, numbers []uint32, entries []string) error {
	flat := column.Vector{Type: n.source.Of, Len: len(entries), Strings: entries}
	n.input(len(entries)).Borrow(&flat, 0, len(entries))
	return n.number(t, numbers)
}

// numberNull sees to it that t knows the result for a NULL.
func (n *dictNode) numberNull(t *resultTable) error {
	if t.knowsNull {
		return nil
	}
	n.input(1).MakeConst(column.ConstNull(n.source.Of), 0, 1)
	err := n.number(t, t.ofNull[:])
	t.knowsNull = err == nil
	return err
}

// number evaluates the input and gives each of its results a number.
func (n *dictNode) number(t *resultTable, numbers []uint32) error {
	v, err := n.inner.eval(&n.entries)
	if err == nil {
		t.add(&n.scratch, numbers, v)
	}
	return err
}

// emit turns the numbers of v's rows into the result.
func (n *dictNode) emit(t *resultTable, v *column.Vector) *column.Vector {
	if v.HasNulls() {
		for i, null := range v.Nulls {
			n.numbers[i] ^= (n.numbers[i] ^ t.ofNull[0]) & -flag(null)
		}
	}
	n.numbers = t.lookUp(&n.scratch, &n.out, n.numbers)
	return &n.out
}
