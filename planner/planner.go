// Package planner turns a query's syntax tree into a plan that vexec runs.
//
// It works in three steps. The binder resolves names and types and builds a
// logical plan, in which every column has an id of its own. Named rewrites then
// improve that plan; switching any of them off changes no answer. Lowering
// finally replaces column ids by positions.
//
// A correlated subquery or LATERAL item is bound as a dependent join, whose right
// side holds outer values. Decorrelation, in the midst of the rewrites, turns it
// into ordinary joins.
//
// The files follow those steps: bind_*, rewrite_* and lower. summary_* answers a query
// from exact views and projections, trigger* plans a view for inserted blocks, and
// distribute* and fragment* divide a plan among shards.
//
// A Context belongs to one statement and one goroutine. A Plan is immutable.
package planner

import (
	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/sql"
	"github.com/pgch/pgch/sqlerr"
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

// Relation is a table, a view or a virtual table.
type Relation struct {
	// ID is the table or view that was named, or 0 for a virtual table.
	ID uint64
	// Schema is where it was found, and Name what it is called there.
	Schema, Name string
	// OID and Numbers, one for each field, identify a column to clients. With no
	// Numbers, columns count from 1.
	OID     uint32
	Numbers []int16
	// Fields with no name are invisible.
	Fields []column.Field
	// View, if set, is expanded in place. Fields then only names its first columns.
	View *View
	// Star holds the positions in Fields that "*" stands for, or is nil for all.
	Star []int
	// From is a vexec.Stored for a table, and for a view that of its target.
	From vexec.Relation
	// Rows is an estimate.
	Rows int64
	// Distinct estimates how many values a column has, or returns 0. It may be nil.
	Distinct func(position int) int64
	// CanFinal says that the table's engine merges rows, so FINAL applies.
	CanFinal bool
	// SortKey has the SQL of each expression that FINAL merges rows by.
	SortKey []string
	// PrimaryKey holds the positions in Fields of a key that was declared in PostgreSQL's way.
	PrimaryKey []int
	// Aliases binds the ALIAS columns, by position, over the positions of Fields. It is nil if there are none.
	Aliases func(*fn.Env) (map[int]Scalar, error)
	// SampleKey binds the table's SAMPLE BY in the same way. It is nil if there is none.
	SampleKey func(*fn.Env) (Scalar, error)
}

// View is the query behind a plain view, with what its text was written under.
type View struct {
	Query      *sql.Query
	Catalog    Catalog
	ClickHouse bool
	// Enter, unless it is nil, gives the query's Env the rights of the view's owner.
	Enter func(*fn.Env)
	// Veils says that the query reads something that the view's reader may not.
	Veils bool
}

// Origin is the column of a relation that a result shows unchanged, or else zero.
type Origin struct {
	OID    uint32
	Number int16
}

// Use is a column that a query's text refers to, by name or through a star.
type Use struct {
	Relation uint64
	Position int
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
	// Run runs a subquery that is the same for every row, and so a constant of the
	// plan. If it is nil, such subqueries are checked but not run, and the plan
	// fails where it needs their value.
	Run func(plan vexec.Node, emit func(*column.Batch) error) error
	// Disabled names the rewrites to leave out, from Rewrites.
	Disabled []string
	// Settings are the session's, for a statement's own query. They are nil for a definition's, which heeds only its SETTINGS.
	Settings interface{ On(name string) bool }
	// Summaries may be nil.
	Summaries Summaries

	// timeless makes a Fail of each value that depends on the statement, such as now().
	timeless bool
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
	// It leaves out what is read through a plain view, and so does Uses.
	Reads []uint64
	Uses  []Use
	// Origins describes each of Fields.
	Origins []Origin
	// Reusable says that the plan holds no value of this statement alone, such
	// as now(), a parameter or a subquery's result.
	Reusable bool
	// Veiled says that it has a view that Veils. What its steps read and hold is not for the reader to know.
	Veiled bool

	tree    *tree
	columns []column.Field
}

// Query plans a query.
func Query(ctx *Context, q *sql.Query) (*Plan, error) {
	b := &binder{ctx: ctx}
	r, err := b.outermost(q, nil)
	if err != nil {
		return nil, err
	}
	return b.plan(b.treeOf(r), r.fields()), nil
}

// Insert plans the query of an INSERT. Literals, parameters and the items of a
// VALUES list take the types of targets, of which there may be more than columns
// but not fewer. The caller casts the other columns, and checks for NULLs.
func Insert(ctx *Context, q *sql.Query, targets []column.Field) (*Plan, error) {
	b := &binder{ctx: ctx}
	r, err := b.outermost(q, targets)
	if err != nil {
		return nil, err
	}
	if len(r.columns) > len(targets) {
		return nil, errorAt(r.columns[len(targets)].pos, sqlerr.SyntaxError, "INSERT has more expressions than target columns")
	}
	return b.plan(b.treeOf(r), r.fields()), nil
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
	b := &binder{ctx: ctx}
	k := b.standalone(environment{}, "keys and defaults")
	k.refusesSubqueries = true
	k.from = b.scopeOf("", "", fields)
	bound, err := k.assigned(e, target)
	if err != nil {
		return Scalar{}, err
	}
	return Scalar{Expr: expr.Fold(bound), Stability: b.stability}, nil
}

// Value computes an expression that reads no column, such as an item of INSERT's
// VALUES, as one row. target is as for Expr. Under Describe only its type counts.
func Value(ctx *Context, e sql.Expr, target *column.Field) (*column.Vector, error) {
	b := &binder{ctx: ctx}
	bound, err := b.standalone(environment{}, "VALUES").assigned(e, target)
	if err != nil {
		return nil, err
	}
	if c, ok := bound.(*expr.Const); ok {
		return c.Value, nil
	}
	if ctx.Describe {
		return column.ConstNull(bound.Type()), nil
	}
	value, err := expr.NewEvaluator(bound).Eval(&column.Batch{Len: 1})
	return value, at(e, err)
}

// plan rewrites and lowers the statement's query.
func (b *binder) plan(t *tree, fields []column.Field) *Plan {
	p := &Plan{Fields: fields, Reads: b.reads, Uses: b.uses(), Origins: b.origins(t), Reusable: !b.singleUse, Veiled: b.veiled}
	if !b.ctx.Describe {
		b.rewrite(t)
		p.Root, p.tree, p.columns = lower(t, b.columns), t, b.columns
	}
	return p
}
