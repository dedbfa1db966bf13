package expr

import (
	"slices"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/vexec/fn"
)

const (
	// maxDistinctResults is how many different strings a dictNode merges into one
	// entry each. Past that, the lookup costs more than it saves its consumer.
	maxDistinctResults = 4096
	// sparseRatio is the number of entries per row in a batch above which a row
	// group is unlikely to repeat an entry, and a slot for each is wasted.
	sparseRatio = 1024
)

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
// entry, and remembers the result as a number: a flag for a boolean, and
// otherwise an index into the results so far.
type dictNode struct {
	inner   node
	source  *Column
	of      *column.Type
	onCodes bool
	// unfit is a dictionary with an entry that fails. That entry may lie under a
	// NULL, so only evaluating the rows tells whether the error counts.
	unfit column.Dictionary

	known    column.CodeMap
	resolve  func(numbers []uint32, entries []string) error
	entries  column.Batch
	numbers  []uint32
	null     uint32 // the number that stands for a NULL result
	anyNull  bool
	ofNull   []uint32 // empty, or the number for a NULL row
	results  column.Vector
	list     *column.StringList
	distinct map[string]uint32

	truth     truth
	flat, out column.Vector
}

func (c compiler) newDictNode(e Expr, source *Column) *dictNode {
	n := &dictNode{inner: compiler{ctx: c.ctx}.compile(e), source: source, of: e.Type(), onCodes: !Contains(e, needsEntries)}
	n.resolve = n.resolveEntries
	return n
}

func (n *dictNode) eval(b *column.Batch) (*column.Vector, error) {
	v := b.Cols[n.source.Index]
	if v.Shape != column.Dict || v.Dict == n.unfit || n.onCodes && v.Dict.Sorted() ||
		int(v.MaxCode-v.MinCode)/sparseRatio > v.Len {
		return n.inner.eval(b)
	}
	if n.known.Focus(v) {
		n.reset()
	}
	n.numbers = column.Resize(n.numbers, v.Len)
	if n.known.Map(n.numbers, v, n.resolve) != nil || n.numberNulls(v) != nil {
		n.unfit = v.Dict
		return n.inner.eval(b)
	}
	n.emit()
	return &n.out, nil
}

func (n *dictNode) reset() {
	n.anyNull, n.ofNull = false, n.ofNull[:0]
	switch {
	case n.of.Kind == column.Bool:
		n.null = 2
	case n.of.Class() == column.Strings:
		// Consumers may still hold the old list.
		n.list = &column.StringList{Entries: []string{""}}
		if n.distinct == nil {
			n.distinct = map[string]uint32{}
		}
		clear(n.distinct)
	default:
		n.results.MakeZeros(n.of, 1)
	}
}

func (n *dictNode) numberNulls(v *column.Vector) error {
	if !v.HasNulls() {
		return nil
	}
	if len(n.ofNull) == 0 {
		n.input(1).MakeConst(column.ConstNull(n.source.Of), 0, 1)
		number := column.Resize(n.ofNull, 1)
		if err := n.number(number); err != nil {
			return err
		}
		n.ofNull = number
	}
	for i, null := range v.Nulls {
		n.numbers[i] ^= (n.numbers[i] ^ n.ofNull[0]) & -flag(null)
	}
	return nil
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

func (n *dictNode) resolveEntries(numbers []uint32, entries []string) error {
	flat := column.Vector{Type: n.source.Of, Len: len(entries), Strings: entries}
	n.input(len(entries)).Borrow(&flat, 0, len(entries))
	return n.number(numbers)
}

// number evaluates the input and gives each of its results a number.
func (n *dictNode) number(numbers []uint32) error {
	v, err := n.inner.eval(&n.entries)
	if err != nil {
		return err
	}
	switch {
	case n.of.Kind == column.Bool:
		copy(numbers, n.truth.of(v, false))
	case n.of.Class() == column.Strings:
		results := v.Flatten(&n.flat).Strings[:v.Len]
		for i, s := range results {
			if i > 0 && s == results[i-1] { // as it often is for sorted entries
				numbers[i] = numbers[i-1]
			} else {
				numbers[i] = n.intern(s)
			}
		}
	default:
		for i := range numbers {
			numbers[i] = uint32(n.results.Len + i)
		}
		n.flat.Borrow(v, 0, v.Len)
		n.flat.Nulls = nil
		n.results.Append(&n.flat)
	}
	for i, null := range v.Nulls {
		if null {
			numbers[i], n.anyNull = n.null, true
		}
	}
	return nil
}

func (n *dictNode) intern(s string) uint32 {
	code := uint32(len(n.list.Entries))
	if len(n.distinct) < maxDistinctResults {
		if seen, ok := n.distinct[s]; ok {
			return seen
		}
		n.distinct[s] = code
	}
	n.list.Entries = append(n.list.Entries, s)
	return code
}

// emit turns the rows' numbers into the result.
func (n *dictNode) emit() {
	switch rows := len(n.numbers); {
	case n.of.Kind == column.Bool:
		n.numbers, n.out.Codes = n.out.MakeBools(rows), n.numbers
	case n.of.Class() == column.Strings:
		n.numbers, n.out.Codes = n.out.MakeDict(n.of, rows, n.list), n.numbers
	default:
		n.out.Gather(&n.results, n.numbers)
	}
	if !n.anyNull {
		return
	}
	numbers := n.numbers
	if n.out.Shape != column.Flat {
		numbers = n.out.Codes
	}
	nulls := n.out.MakeNulls()
	for i, number := range numbers {
		nulls[i] = number == n.null
		numbers[i] &= flag(nulls[i]) - 1
	}
}
