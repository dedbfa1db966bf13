// Package fn is the registry of scalar functions, operators, casts and set-returning functions.
//
// A function is one entry. Its Bind settles types once for a query and returns a Call,
// whose kernel then holds only the work: package expr deals with NULLs, constants and
// dictionaries for all functions. A Call is immutable and shared; a kernel belongs to one
// worker. The planner trusts a Call's Result, so it must be nullable, and so must its
// members, wherever the kernel can give NULL.
//
// These files hold what functions are made of:
//
//	bind.go         reading arguments, and choosing among calls
//	define*.go      calls from plain Go functions
//	compose.go      calls from other calls
//	pipeline.go     functions in terms of other functions, by name
//	lambda*.go      higher-order functions
//	rebind.go       a column where a Bind wants a constant
//	exact.go        integers, Decimals and times, with overflow checks
//
// The others each register a family. array*.go has PostgreSQL's arrays and list*.go
// ClickHouse's; json*.go has PostgreSQL's JSON, but for jsonextract*.go. The subpackages
// hold what needs no Call.
package fn

import "github.com/pgch/pgch/column"

// Arg is what the binder knows about an argument.
type Arg struct {
	Type *column.Type
	// Const is the argument's one row if it is a constant, and otherwise nil.
	Const *column.Vector
	// Literal marks a number written in the statement, whose type may give way
	// to its neighbour's.
	Literal bool
}

// Kernel computes a function for the rows of args, which are at least one, and
// makes dst the result, in any shape. It belongs to one worker and may keep
// scratch memory between calls. dst may borrow from an argument.
//
// Arguments come in any shape. Unless the call HandlesNulls, the kernel ignores
// their NULL masks: the caller adds them to dst, and after an error tries again
// without the NULL rows.
type Kernel = func(dst *column.Vector, args []*column.Vector, rows int) error

// Stability says when a call may be computed ahead of time.
type Stability uint8

const (
	// Immutable calls depend on their arguments, the dialect and the zones alone.
	Immutable Stability = iota
	// Stable calls also depend on the statement's time or session.
	Stable
	// Volatile calls give a new value for each row.
	Volatile
)

// Call is a function bound to argument types. It is immutable.
type Call struct {
	// Name is the registry's spelling. Two calls with the same name, result type,
	// lambda and arguments are the same expression.
	Name string
	// Args are the types that the binder must cast the arguments to.
	Args   []*column.Type
	Result *column.Type
	// NewKernel is called once by each worker.
	NewKernel    func() Kernel
	HandlesNulls bool
	Stability    Stability
	// Meaning is what the call was bound under.
	Meaning Meaning
	// Given is what Resolve was told of the arguments, and Mode what Cast was. With them
	// another node binds the same call.
	Given []Arg
	Mode  CastMode
	// Monotonic means that the result never falls as the one argument that is not
	// constant rises, which lets a filter on the call skip blocks.
	Monotonic bool
	// Costly marks a call on numbers that takes tens of nanoseconds a row, so that
	// it pays to gather the rows that need it. Calls on strings are taken to be.
	Costly bool
	// Measures marks a call that reads nothing but the size of its one string.
	Measures bool
	// Prefix, on a test of its first argument, starts every string that passes.
	Prefix string
	// Relation is set for a comparison. Relate gives a kernel for any other
	// relation between the same arguments, unless it is useless on a block's bounds.
	Relation Relation
	Relate   func(Relation) Kernel
	// Lambda is the first argument of a higher-order function. It is not among Args, which end with what it captures.
	Lambda Lambda
}

// Relation is the set of orderings for which a comparison is true.
type Relation uint32

const (
	Less Relation = 1 << iota
	Equal
	Greater
)

// Swapped returns the relation that holds with the operands exchanged.
func (r Relation) Swapped() Relation { return r&Equal | r&Less<<2 | r&Greater>>2 }

// Function is an entry of the registry.
type Function struct {
	// Name and Aliases match without regard to case. An operator is named by its symbol.
	Name    string
	Aliases []string
	// Category is ClickHouse's name for the function's family.
	Category string
	// Signature shows how to call it, in the hint after a wrong call.
	Signature   string
	Description string
	// Example is an expression, and Answer its value as text. A test runs it.
	Example, Answer string
	// Bind returns nil and no error if the function does not take such arguments.
	// Resolve fills in the call's Name, and makes its Result nullable if an
	// argument is and the call does not handle NULLs.
	Bind func(env *Env, args []Arg) (*Call, error)
	// parameters has the names by which the arguments may be given, if they may.
	parameters string
	// higherOrder is set if the first argument may be a lambda.
	higherOrder *higherOrder
}
