// Package planner turns a query's syntax tree into a plan that vexec runs.
//
// It works in three steps. The binder resolves names and types and builds a
// logical plan, in which every column has an id of its own. Named rewrites then
// improve that plan; switching any of them off changes no answer. Lowering
// finally replaces column ids by positions.
//
// A Context belongs to one statement and one goroutine. A Plan is immutable.
package planner

import (
	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/sql"
	"github.com/pgch/pgch/vexec"
	"github.com/pgch/pgch/vexec/expr"
	"github.com/pgch/pgch/vexec/fn"
)

// Catalog finds the relations that a query names.
type Catalog interface {
	// Relation fails with UndefinedTable if there is none. schema is empty for
	// an unqualified name. The planner adds the position.
	Relation(schema, name string) (*Relation, error)
}

// Relation is a table, a materialized view or a virtual table.
type Relation struct {
	// ID is the table or view that was named, or 0 for a virtual table.
	ID     uint64
	Fields []column.Field
	// From is a vexec.Stored for a table, and for a view that of its target.
	From vexec.Relation
	// Rows is an estimate.
	Rows int64
	// CanFinal says that the table's engine merges rows, so FINAL applies.
	CanFinal bool
}

// Context is what planning a statement depends on.
type Context struct {
	Catalog Catalog
	// Env also says which dialect applies.
	Env *fn.Env
	// Params are the values of $1, $2 and so on, one row each.
	Params []*column.Vector
	// Describe asks only for types: nothing is run, and a Plan has no Root.
	// Params is then unused.
	Describe bool
	// ParamTypes holds, under Describe, the declared type of each parameter, or
	// nil where it is to be inferred. Planning extends it and fills it in.
	ParamTypes []*column.Type
	// Run runs a scalar or EXISTS subquery, whose value becomes a constant of the
	// plan. If it is nil, such subqueries are checked but not run, and the plan
	// fails where it needs their value.
	Run func(plan vexec.Node, emit func(*column.Batch) error) error
	// Disabled names the rewrites to leave out, from Rewrites.
	Disabled []string
}

// InferredParams returns the type of each parameter once a statement has been
// planned under Describe. One that nothing settled is text.
func (c *Context) InferredParams() []*column.Type {
	types := make([]*column.Type, len(c.ParamTypes))
	for i, t := range c.ParamTypes {
		if t == nil || t.Kind == column.Unknown {
			t = column.TypeString
		}
		types[i] = t.WithNullable(false)
	}
	return types
}

// Plan is a query ready to compile.
type Plan struct {
	Root   vexec.Node
	Fields []column.Field
	// Reads are the IDs of the tables and views that the query names, each once.
	Reads []uint64
	// Reusable says that the plan holds no value of this statement alone, such
	// as now(), a parameter or a subquery's result.
	Reusable bool
}

// Explain returns the plan as indented lines.
func (p *Plan) Explain() []string { panic("planner: not built yet") }

// Query plans a query.
func Query(ctx *Context, q *sql.Query) (*Plan, error) { panic("planner: not built yet") }

// Insert plans the query of an INSERT, casting its columns to the types of
// targets as an assignment does. It may have fewer columns than targets, but not
// more. Checking for NULLs is left to the caller.
func Insert(ctx *Context, q *sql.Query, targets []column.Field) (*Plan, error) {
	panic("planner: not built yet")
}

// Scalar is an expression that stands outside a query.
type Scalar struct {
	// Expr numbers its columns as the fields that it was bound over.
	Expr expr.Expr
	// Stability is that of its least stable part, before constants were folded.
	Stability fn.Stability
}

// Expr binds a key, a default or the like over fields. If target is not nil the
// result is cast to its type, as an assignment does.
func Expr(ctx *Context, e sql.Expr, fields []column.Field, target *column.Field) (Scalar, error) {
	panic("planner: not built yet")
}

// Value computes an expression that reads no column, such as an item of INSERT's
// VALUES, as one row. target is as for Expr. Under Describe the row is NULL.
func Value(ctx *Context, e sql.Expr, target *column.Field) (*column.Vector, error) {
	panic("planner: not built yet")
}

// ResolveType returns the type that a column declared with name has. It is
// nullable if name is PostgreSQL's or is wrapped in Nullable.
func ResolveType(name *sql.TypeName) (*column.Type, error) { panic("planner: not built yet") }

// Rewrites returns the names of the rewrites in the order in which they run.
func Rewrites() []string { panic("planner: not built yet") }

// TriggerPlan is a view's query, planned to run on each inserted block.
type TriggerPlan struct {
	Plan
	// Sources are the stored tables whose inserts fire the view: the left-most of
	// each UNION ALL branch, each once, whichever source was planned for.
	Sources []uint64
	// Lookups are the stored tables that the query reads whole, in a join or a subquery.
	Lookups []uint64
	// Columns describes each of Fields.
	Columns []TriggerColumn
	Shape   Shape
	// Steers are the inserted columns that decide which rows are output, or into
	// which group they go: those that filters, joins and GROUP BY read.
	Steers []int
}

// Shape says how a trigger's output depends on where one block ends and the next begins.
type Shape uint8

const (
	// PerBlock promises nothing. The query has a LIMIT, DISTINCT, HAVING, window,
	// nested aggregate, or a function that is not immutable.
	PerBlock Shape = iota
	// PerRow outputs the same rows for two blocks as for one that holds both,
	// provided that Lookups do not change in between.
	PerRow
	// PerGroup is one aggregation, with or without keys, over a PerRow input, and
	// outputs every one of its keys.
	PerGroup
)

// Role is how a trigger computes a column.
type Role uint8

const (
	// Plain is computed from one row, with no aggregation.
	Plain Role = iota
	// Key is a GROUP BY key, or is computed from keys and constants alone.
	Key
	// Count, Sum, Min and Max are directly that aggregate, also with -If or FILTER.
	Count
	Sum
	Min
	Max
	// State is directly a -State aggregate.
	State
	// Other is any other use of aggregates, or differs between UNION ALL branches.
	Other
)

// TriggerColumn describes an output column of a trigger.
type TriggerColumn struct {
	Role Role
	// Reads are the inserted columns that it is computed from, ascending.
	Reads []int
	// Copies is the inserted column that is, unchanged, its value or its
	// aggregate's first argument, or else -1.
	Copies int
}

// Trigger plans a view's query for inserts into the stored table source. The
// left-most table of each UNION ALL branch reads vexec.Inserted, which has all of
// that table's columns, and branches on other tables are dropped. Source 0 keeps
// every branch, to check and describe a view; that plan must not be run.
func Trigger(ctx *Context, q *sql.Query, source uint64) (*TriggerPlan, error) {
	panic("planner: not built yet")
}
