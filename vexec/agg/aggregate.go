// Package agg is the registry of aggregate functions and their combinators.
//
// One accumulator serves parallel workers, window frames, -State columns and
// merges of parts. It keeps the states of all its groups in arrays.
//
// A function is one register call, and supplies a folder: the arithmetic alone.
// NULLs, conditions, DISTINCT, -State and -Merge are written once, around it. Any
// other combinator makes a new function out of a whole call, so they nest freely.
//
// A stored state is empty if no row went into it, and otherwise a format version
// (one byte) followed by what its folder writes. It depends on the function and
// the argument types, and not on the dialect or on whether they are nullable.
package agg

import (
	"slices"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/vexec/fn"
)

// Call is an aggregate bound to argument types. It is immutable.
type Call struct {
	// Name is the registry's spelling, with any combinators.
	Name string
	// Base is the spelling without -Distinct, -If, -Merge and -State at its end.
	Base   string
	Params []column.Param
	// Args are the types that the binder must cast the arguments to.
	Args []*column.Type
	// Conditions is how many of the last Args come from -If and FILTER.
	Conditions int
	Result     *column.Type
	// State calls return their state, Merges calls take states as their argument,
	// and Distinct calls see each value once.
	State, Merges, Distinct bool
	// Chainable calls have small states that merge in any order, and an accumulator
	// may Merge from itself, pair after pair, as window frames need for running totals.
	Chainable bool
	// OrderBy has a key for each of the last Args before the conditions.
	OrderBy []SortKey
	// KeepsOrder means that the result shows the order in which rows arrive.
	KeepsOrder  bool
	fixedParams bool // see binding
	direct      []*column.Vector
	New         func() Accumulator
	// Given is what Resolve was given for this call, or for the one that it is a part of.
	Given Given
}

// Given is the arguments of Resolve, with which another node binds the same call.
type Given struct {
	Meaning fn.Meaning
	Name    string
	Params  []column.Param
	Args    []*column.Type
	Options Options
}

// Same reports whether two calls give the same result on the same arguments.
func (c *Call) Same(d *Call) bool {
	return c.Name == d.Name && c.Conditions == d.Conditions && slices.Equal(c.Params, d.Params) &&
		c.Result.Same(d.Result) && c.Result.Nullable == d.Result.Nullable &&
		slices.Equal(c.OrderBy, d.OrderBy) && slices.EqualFunc(c.direct, d.direct, sameConstant)
}

func sameConstant(a, b *column.Vector) bool {
	return a.Type.Same(b.Type) && a.IsNull(0) == b.IsNull(0) && column.CompareRows(a, 0, b, 0) == 0
}

// Accumulator holds one aggregate's state for groups numbered from zero. It
// belongs to one worker, but several may Merge from it at once. It keeps no
// reference to a vector, and stays usable after Result and AppendState.
type Accumulator interface {
	// Resize sets the number of groups. Those that it adds are empty. Resize(0)
	// readies the accumulator for reuse and keeps its memory.
	Resize(groups int)
	// Add folds row i of args, of any shape and with any NULLs, into group
	// groups[i]. If groups is nil, all rows go into group 0.
	Add(groups []uint32, args []*column.Vector, rows int) error
	// Merge folds group fromGroups[i] of from, an accumulator of the same call,
	// into group groups[i].
	Merge(groups []uint32, from Accumulator, fromGroups []uint32) error
	// Result makes dst the values of groups lo to hi. Several workers may call it
	// at once for ranges that do not overlap.
	Result(dst *column.Vector, lo, hi int) error
	// AppendState appends a group's state in its stored form.
	AppendState(dst []byte, group int) []byte
	// MergeState folds a stored state, which may come from a user, into a group.
	MergeState(group uint32, state string) error
}

// KeepsSet reports whether the call keeps the distinct values of each group.
func (c *Call) KeepsSet() bool { return c.Distinct || c.Base == "uniqExact" }

// CountsDistinct reports whether the result is the number of distinct values of one argument.
func (c *Call) CountsDistinct() bool {
	return c.KeepsSet() && (c.Base == "count" || c.Base == "uniqExact") && !c.Merges && !c.State && len(c.Args) == 1+c.Conditions
}

// Collects reports whether the call's states grow with their rows, as sets and lists do.
func (c *Call) Collects() bool {
	if c.Chainable {
		return false
	}
	a, ok := c.New().(*accumulator)
	if !ok {
		return false
	}
	_, picks := a.folder.(*picker)
	return !picks
}
