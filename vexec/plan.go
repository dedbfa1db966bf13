package vexec

import (
	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/vexec/agg"
	"github.com/pgch/pgch/vexec/expr"
	"github.com/pgch/pgch/vexec/fn"
)

// Node is a step of a plan: one of the types in this file, a Gather or a Measure. Expressions
// and column numbers in a node refer to the output of its input. Nodes are immutable.
//
// Keys that group, join, partition or sort compare by representation, except
// that floats follow column.FloatKey. The planner wraps other types in fn's
// canonical form where that differs.
type Node interface {
	compile() operator
}

// Scan reads rows from segments and outputs the first Outputs of Types.
type Scan struct {
	From Relation
	// Columns are positions among the relation's columns, and Types their types.
	Columns []int
	Types   []*column.Type
	Outputs int
	// Filters must all be true for a row to pass. They number columns as Columns
	// does, and run in order. Blocks whose bounds rule one out are not read.
	Filters []expr.Expr
	// Measured lists the strings, numbered likewise, of which only the sizes are used.
	Measured []int
}

// Relation is where a Scan gets its rows.
type Relation interface {
	// Segments returns the rows, with the given columns in that order.
	Segments(env *Env, columns []int) ([]column.SegmentOpener, error)
}

// Stored is a table of Env.Storage. With Final, rows are merged as its engine says.
type Stored struct {
	Table uint64
	Final bool
	// ByPartition keeps Final from merging rows of different partitions.
	ByPartition bool
}

// Inserted is Env.Inserted, the block that fired a trigger.
type Inserted struct{}

// Numbers is the Count consecutive UInt64s from Start, in one column.
type Numbers struct{ Start, Count uint64 }

// Values is rows in memory. One row of no columns serves a SELECT without FROM.
type Values struct{ Rows *column.Batch }

// Buffered is the rows of the enclosing Let or Recursive with the same ID.
type Buffered struct{ ID int }

// Let outputs Body, in which any number of scans may read Buffered{ID}. Value
// runs once to fill it, when the first of them starts.
type Let struct {
	ID          int
	Value, Body Node
}

// Recursive outputs Anchor, and then Step again and again, with Buffered{ID}
// holding the rows of the round before, until a round has none. A join in Step
// whose build side reads no buffer builds its table once.
type Recursive struct {
	ID           int
	Anchor, Step Node
	// Distinct, unless empty, are keys of a row. A row whose keys have been seen is dropped.
	Distinct []expr.Expr
}

// Filter passes the rows for which all Conditions, run in order, are true.
type Filter struct {
	Input      Node
	Conditions []expr.Expr
}

// Project outputs one column for each expression.
type Project struct {
	Input Node
	Exprs []expr.Expr
}

// Aggregate outputs Keys, then Calls, for each distinct key. With no keys it
// outputs one row, even for no input unless SkipEmpty is set.
type Aggregate struct {
	Input     Node
	Keys      []expr.Expr
	Calls     []AggregateCall
	SkipEmpty bool
}

// AggregateCall is an aggregate with its arguments.
type AggregateCall struct {
	Func *agg.Call
	Args []expr.Expr
}

// JoinKind says which rows a Join outputs.
type JoinKind uint8

const (
	Inner      JoinKind = iota
	ProbeOuter          // also probe rows with no match
	BuildOuter          // also build rows with no match
	FullOuter
	Single // as ProbeOuter, but a second match for a probe row is an error
	First  // as ProbeOuter, with only the first match of each probe row
	Semi   // probe rows with a match, once each
	Anti   // probe rows with no match
	// Mark outputs every probe row once, and one more column: the value of
	// "probe key IN (build keys)", NULL where SQL says so. It takes one key.
	Mark
	// Exists is as Mark, with any keys. Its column tells whether the row has a match.
	Exists
)

// Join reads all of Build into a hash table and streams Probe past it. A NULL
// key matches nothing, unless NullsMatch says so; with no keys every pair matches.
type Join struct {
	Kind         JoinKind
	Probe, Build Node
	// ProbeKeys and BuildKeys have the same types, pair by pair.
	ProbeKeys, BuildKeys []expr.Expr
	// NullsMatch is empty, or tells for each key whether NULL equals NULL.
	NullsMatch []bool
	// ProbeTypes and BuildTypes are the types of the two inputs' columns.
	ProbeTypes, BuildTypes []*column.Type
	// Residual, if not nil, must also be true of a pair. It and Outputs number
	// Probe's columns first, then Build's. Mark has no Residual. Its extra
	// column, and that of Exists, follows Outputs.
	Residual expr.Expr
	Outputs  []int
	// Nearest, on a First join, says which match comes first. Without it, that is
	// the first that Build outputs.
	Nearest *Nearest
	// Lasting keeps the hash table from one run of a Program to the next. Whoever
	// runs it compiles anew once the build side's tables change.
	Lasting bool
}

// Nearest matches a probe row with the closest build row for which Relation holds
// between column Probe of the one and column Build of the other.
type Nearest struct {
	Probe, Build int
	Relation     fn.Relation
}

// SortKey orders rows by a column.
type SortKey struct {
	Column     int
	Descending bool
	NullsFirst bool
}

// NoLimit as a Limit keeps all rows after the Offset.
const NoLimit = -1

// Sort orders its input and outputs Limit rows of it after the first Offset.
// With a limit it keeps only rows that can still be among those: a top-N.
type Sort struct {
	Input         Node
	Keys          []SortKey
	Offset, Limit int64
}

// Limit outputs Limit rows of its input after the first Offset, then stops it.
type Limit struct {
	Input         Node
	Offset, Limit int64
}

// Fill outputs its input, which is sorted by Prefix and then Keys, with a row for
// each value that the keys skip among rows of one prefix. The other columns of such
// a row hold their types' defaults.
type Fill struct {
	Input  Node
	Types  []*column.Type
	Prefix []int
	Keys   []FillKey
	// Interpolate has for each column nil, or its value in an added row, computed
	// from the row before. It applies from the first input row on.
	Interpolate []expr.Expr
}

// FillKey is a sort key whose values run from From, or else its first value, to
// just before To, or else its last value.
type FillKey struct {
	SortKey
	From, To *column.Vector
	// Next computes the value after that in column 0. Stale, unless nil, computes
	// from an input row's value the first that is too far from it to be added.
	Next, Stale expr.Expr
}

// Expand outputs, for each input row, the rows of some set-returning calls side
// by side: the input's columns named by Outputs, then each call's fields. A call
// with fewer rows than another is padded with NULLs.
type Expand struct {
	Input   Node
	Outputs []int
	Calls   []SetCall
	// Ordinality adds a last Int64 column, which numbers each input row's results from 1.
	Ordinality bool
	// KeepEmpty gives an input row with no results one row of NULLs.
	KeepEmpty bool
}

// SetCall is a set-returning function with its arguments.
type SetCall struct {
	Func *fn.SetCall
	Args []expr.Expr
}

// Union outputs the rows of each input in turn. Their types are the same.
type Union struct{ Inputs []Node }

// Window outputs its input's columns, then one for each call.
type Window struct {
	Input       Node
	PartitionBy []int
	OrderBy     []SortKey
	Calls       []WindowCall
	// Top, if not 0, lets it leave out rows that at least so many of their partition come before.
	// The calls are then RowNumber, or with OrderBy also Rank, and above Top their values may be too low.
	Top int
}

// WindowFunc is a function that exists only over a window.
type WindowFunc uint8

const (
	OverAggregate WindowFunc = iota // WindowCall.Aggregate over the frame
	RowNumber
	Rank
	DenseRank
	PercentRank
	CumeDist
	Ntile      // (buckets Int64)
	Lag        // (value, offset Int64, default of value's type)
	Lead       // as Lag
	LagInFrame // as Lag, but sees no row outside the frame
	LeadInFrame
	FirstValue
	LastValue
	NthValue // (value, n Int64)
)

// WindowCall is a function over the rows around each row.
type WindowCall struct {
	Func      WindowFunc
	Aggregate *agg.Call
	Args      []int
	Result    *column.Type
	Frame     Frame
}

// FrameUnit is what a frame's offsets count.
type FrameUnit uint8

const (
	FrameRows   FrameUnit = iota
	FrameGroups           // of peers; also RANGE without offsets
	FrameRange            // of the one sort key's values
)

// Frame is the rows from Start to End, both included. Each is an offset from the
// current row: negative for PRECEDING, and math.MinInt64 or math.MaxInt64 for
// UNBOUNDED.
type Frame struct {
	Unit       FrameUnit
	Start, End int64
	// In a FrameRange, an offset is -1 or 1 and stands for the row's value in
	// column StartValue or EndValue: its sort key moved by the offset. Column Key
	// holds the sort key in the same type as those.
	Key, StartValue, EndValue int
	Exclude                   Exclusion
}

// Exclusion takes rows around the current one out of a frame.
type Exclusion uint8

const (
	ExcludeNone Exclusion = iota
	ExcludeCurrentRow
	ExcludeGroup
	ExcludeTies
)
