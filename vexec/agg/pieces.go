package agg

import (
	"cmp"
	"strings"

	"github.com/pgch/pgch/column"
)

// Pieces returns calls over c's arguments whose results, for any division of the
// rows, FromPieces turns into c's result. A count, sum, minimum or maximum is one
// plain value, an average of numbers is a sum and a count, and anything else is a state. Of
// no rows, a piece is NULL, a count of 0 or an empty state.
//
// Pieces with the same Name and Params are the same in both dialects, and resolving
// that name gives a call whose first piece is that one. There are none if the order
// of rows matters.
func (c *Call) Pieces() []*Call {
	switch name := c.Unadorned(); {
	case c.KeepsOrder || len(c.OrderBy) > 0:
		return nil
	case name == "avg" && c.HasPlainPieces():
		return []*Call{c.plainPiece("sum"), c.plainPiece("count")}
	case c.HasPlainPieces():
		return []*Call{c.plainPiece(name)}
	default:
		state, _ := c.Split()
		state.Name = name + strings.Repeat("If", c.Conditions)
		return []*Call{state}
	}
}

// Unadorned returns c's name without what only filters its rows or exports its state.
func (c *Call) Unadorned() string {
	for name := c.Name; ; {
		shorter := strings.TrimSuffix(strings.TrimSuffix(name, "State"), "If")
		if shorter == name || name == c.Base {
			return name
		}
		name = shorter
	}
}

// HasPlainPieces reports whether c's pieces are values, and not states.
func (c *Call) HasPlainPieces() bool {
	switch c.Unadorned() {
	case "count", "sum", "min", "max":
		return true
	case "avg":
		return !isMoment(c.Args[0])
	}
	return false
}

func (c *Call) plainPiece(name string) *Call {
	piece, err := Resolve(stateEnv(), name+strings.Repeat("If", c.Conditions), nil, c.Args, Options{})
	if err != nil {
		panic(err) // c takes these arguments
	}
	switch name {
	case "count":
		piece.Result = column.TypeInt64
	case "sum":
		piece.Result = sumPieceType(piece.Args[0], piece.Result).WithNullable(true)
	default:
		piece.Result = piece.Result.WithNullable(true)
	}
	create := piece.New
	piece.New = func() Accumulator {
		a := create().(*accumulator)
		a.ifEmpty = nil
		return a
	}
	return piece
}

// sumPieceType lets a piece pass 64 bits where the total may come back within them.
func sumPieceType(term, sum *column.Type) *column.Type {
	switch {
	case term.Kind == column.Int64:
		return column.TypeInt128
	case sum.Kind == column.UInt64:
		return column.TypeInt64
	}
	return sum
}

// FromPieces returns a call that gives c's result from the results of its Pieces.
// It ignores a row in which a plain piece is NULL. For a sum, any type of the same
// scale will do.
func (c *Call) FromPieces() *Call {
	if !c.HasPlainPieces() {
		_, final := c.Split()
		final.Name = c.Unadorned() + "Merge"
		return final
	}
	final := *c
	final.Name, final.Args, final.Conditions, final.Chainable = c.Unadorned()+"Merge", nil, 0, false
	for _, piece := range c.Pieces() {
		final.Args = append(final.Args, piece.Result)
	}
	final.New = func() Accumulator {
		outer := c.New()
		a := innermost(outer)
		call := *a.call
		call.Conditions = 0
		a.call, a.ignoresValues = &call, false
		switch f := a.folder.(type) {
		case *counter:
			a.folder = countTotal{f}
		case *mean:
			a.folder = meanTotal{f}
		}
		return outer
	}
	return &final
}

func innermost(a Accumulator) *accumulator {
	if e, ok := a.(*exporter); ok {
		return innermost(e.Accumulator)
	}
	return a.(*accumulator)
}

// countTotal is a counter that is given counts. It embeds the interface so as not to be a runFolder.
type countTotal struct{ folder }

func (c countTotal) add(groups []uint32, args []*column.Vector) error {
	return c.folder.(*counter).addCounts(groups, args[0])
}

func (c countTotal) merge(groups []uint32, from folder, fromGroups []uint32) error {
	return c.folder.merge(groups, from.(countTotal).folder, fromGroups)
}

func (c *counter) addCounts(groups []uint32, counts *column.Vector) error {
	totals := c.counts
	if counts.Shape == column.Packed {
		for i, code := range counts.Codes[:len(groups)] {
			totals[groups[i]] += counts.Base + counts.Step*int64(code)
		}
		return nil
	}
	for i, g := range groups {
		if err := addCount(&totals[g], counts.Int(i)); err != nil {
			return err
		}
	}
	return nil
}

// meanTotal is a mean that is given sums and counts.
type meanTotal struct{ folder }

func (m meanTotal) add(groups []uint32, args []*column.Vector) error {
	inner := m.folder.(*mean)
	return cmp.Or(inner.sum.add(groups, args[:1]), inner.count.addCounts(groups, args[1]))
}

func (m meanTotal) merge(groups []uint32, from folder, fromGroups []uint32) error {
	return m.folder.merge(groups, from.(meanTotal).folder, fromGroups)
}
