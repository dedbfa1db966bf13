// Package agg is the registry of aggregate functions and their combinators.
//
// One accumulator serves parallel workers, window frames, -State columns and
// merges of parts. It keeps the states of all its groups in arrays.
package agg

import "github.com/pgch/pgch/column"

// Call is an aggregate bound to argument types. It is immutable.
type Call struct {
	// Name is the registry's spelling, with any combinators.
	Name string
	// Args are the types that the binder must cast the arguments to.
	Args   []*column.Type
	Result *column.Type
	New    func() Accumulator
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
