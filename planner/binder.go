package planner

import (
	"slices"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/sql"
	"github.com/pgch/pgch/sqlerr"
	"github.com/pgch/pgch/vexec/expr"
	"github.com/pgch/pgch/vexec/fn"
)

// CTEs and aliases let a short text stand for a huge plan, so binding is charged
// for what it builds, and stops when the budget is spent. An expression written
// in the text costs 1, which leaves room for lists of a million values.
const (
	budget     = 1 << 22
	copyCost   = 8    // each part of an expression that is used once more
	columnCost = 16   // each column of a table or select list
	queryCost  = 256  // each SELECT, deferred column, and row of VALUES that is not constant
	joinCost   = 4096 // planning a join looks at all the columns below it

	// The parser bounds the depth of the text. These also count the CTEs that a
	// CTE reads, and the aliases that an alias reads.
	maxQueryDepth = 500
	maxExprDepth  = 10_000
	// maxColumns is PostgreSQL's limit on a select list. It also bounds the keys,
	// aggregates and window calls of one SELECT, which are compared pair by pair.
	maxColumns = 1664
)

// binder is the state of planning one statement.
type binder struct {
	ctx *Context
	// columns describes each id.
	columns []column.Field
	scans   []*scan
	reads   []uint64
	buffers int
	// sources are the columns of relations that the text refers to, and sourcesRead their ids.
	sources     []sourceRead
	sourcesRead idSet
	// views counts the plain views being expanded, and runsAlone the subqueries being
	// bound that must run ahead of the plan, so without its buffers.
	views, runsAlone int

	stability fn.Stability
	// singleUse is set once the plan holds a value of this statement alone.
	singleUse bool
	// volatileCalls counts the volatile calls bound so far.
	volatileCalls int
	// correlates is set once the plan may hold a dependent join.
	correlates bool
	// veiled is set once a view has been bound that may hide something from its reader.
	veiled bool
	// checking is set while binding a query that will not be run.
	checking bool
	// triggered is set in a view's query that runs on each inserted block.
	triggered bool
	// inserted is the table, if any, that stands for that block, and earlyInputs the
	// scans of it in subqueries that run ahead of the plan.
	inserted    uint64
	earlyInputs []*scan
	// earlyPlans are those subqueries, in a query that is bound for its summaries.
	earlyPlans []*tree

	spent, depth, exprDepth int
}

func (b *binder) clickHouse() bool { return b.ctx.Env.ClickHouse }

func (b *binder) spend(cost int) error {
	if b.spent += cost; b.spent > budget {
		return tooComplex()
	}
	return nil
}

func tooComplex() error {
	return sqlerr.New(sqlerr.StatementTooComplex, "query is too complex").
		WithHint("Each use of a view or an inlined WITH query counts as a copy of it. Simplify the query, or store intermediate results in a table.")
}

func tooMany(n sql.Node, what string) error {
	return errorAt(n, sqlerr.TooManyColumns, "a query can have at most %d %s", maxColumns, what)
}

// newColumn gives out the next id.
func (b *binder) newColumn(name string, t *column.Type) *expr.Column {
	b.columns = append(b.columns, column.Field{Name: name, Type: t})
	return &expr.Column{Index: len(b.columns) - 1, Of: t}
}

// columnOf returns the column with an id, in the type that it was made with.
func (b *binder) columnOf(id int) *expr.Column {
	return &expr.Column{Index: id, Of: b.columns[id].Type}
}

// nameOf returns the name that EXPLAIN may give to a column holding e.
func (b *binder) nameOf(e expr.Expr) string {
	if c, ok := e.(*expr.Column); ok && !isPlaceholder(c) {
		return b.columns[c.Index].Name
	}
	return ""
}

// store returns a column that holds e, appending to definitions unless e is one.
func (b *binder) store(definitions *[]definition, name string, e expr.Expr) *expr.Column {
	if c, ok := e.(*expr.Column); ok && !isPlaceholder(c) {
		if b.columns[c.Index].Name == "" {
			b.columns[c.Index].Name = name
		}
		return c
	}
	c := b.newColumn(name, e.Type())
	*definitions = append(*definitions, definition{c.Index, e})
	return c
}

// apply binds a function, and computes it if its arguments are constant.
func (b *binder) apply(n sql.Node, name string, args ...expr.Expr) (expr.Expr, error) {
	if b.ctx.Describe {
		args = b.inferFromCall(name, args)
	}
	e, err := expr.Apply(b.ctx.Env, name, args...)
	if err != nil {
		return nil, at(n, err)
	}
	return b.applied(n, e), nil
}

// applied notes how stable a new call is, and computes it if its arguments are constant.
func (b *binder) applied(n sql.Node, e expr.Expr) expr.Expr {
	if call, ok := e.(*expr.Call); ok {
		b.stability = max(b.stability, call.Func.Stability)
		switch call.Func.Stability {
		case fn.Stable:
			b.singleUse = true
		case fn.Volatile:
			b.volatileCalls++
		}
		if expr.AllConst(call.Args) {
			if b.ctx.timeless && call.Func.Stability == fn.Stable {
				return &expr.Fail{Err: errNotPrecomputed, Of: e.Type()}
			}
			return foldAt(n, e)
		}
	}
	return e
}

// builtIn applies a function to arguments that it is known to take.
func (b *binder) builtIn(name string, args ...expr.Expr) expr.Expr {
	e, err := expr.Apply(b.ctx.Env, name, args...)
	if err != nil {
		panic(err)
	}
	return e
}

// foldAt folds e, and gives n's position to an error that it would raise. A
// division by zero has none in PostgreSQL, where scripts match the whole message.
func foldAt(n sql.Node, e expr.Expr) expr.Expr {
	e = expr.Fold(e)
	if fail, ok := e.(*expr.Fail); ok && sqlerr.From(fail.Err).Code != sqlerr.DivisionByZero {
		return &expr.Fail{Err: at(n, fail.Err), Of: fail.Of}
	}
	return e
}

func (b *binder) cast(e expr.Expr, to *column.Type, mode fn.CastMode) (expr.Expr, error) {
	to = to.WithNullable(false)
	if mode == fn.Assignment {
		e = b.infer(e, to)
	} else {
		e = b.infer(e, unrestricted(to))
	}
	return expr.Cast(b.ctx.Env, e, to, mode)
}

// settled returns e, as text if nothing has given it a type.
func (b *binder) settled(e expr.Expr) (expr.Expr, error) {
	if e = b.refreshed(e); e.Type().Kind != column.Unknown {
		return e, nil
	}
	return b.cast(e, column.TypeString, fn.Implicit)
}

// assign casts e as storing it in target would.
func (b *binder) assign(n sql.Node, e expr.Expr, target column.Field) (expr.Expr, error) {
	result, err := b.cast(e, target.Type, fn.Assignment)
	if err != nil {
		if code := sqlerr.From(err).Code; code == sqlerr.DatatypeMismatch || code == sqlerr.CannotCoerce {
			return nil, errorAt(n, sqlerr.DatatypeMismatch, "column %q is of type %s but expression is of type %s",
				target.Name, target.Type.PGName(), e.Type().PGName()).WithHint("Cast the expression.")
		}
		return nil, at(n, err)
	}
	return result, nil
}

// unify casts the expressions to their common type.
func (b *binder) unify(exprs []expr.Expr) ([]expr.Expr, error) {
	args := make([]fn.Arg, len(exprs))
	for i, e := range exprs {
		args[i].Type = b.refreshed(e).Type()
		if c, ok := e.(*expr.Const); ok {
			args[i].Const, args[i].Literal = c.Value, c.Literal
		}
	}
	common, err := fn.CommonType(b.ctx.Env, args)
	if err != nil {
		return nil, err
	}
	unified := make([]expr.Expr, len(exprs))
	for i, e := range exprs {
		if unified[i], err = b.cast(e, common, fn.Explicit); err != nil {
			return nil, err
		}
	}
	return unified, nil
}

// typeOfAny returns the type of a value that is one of exprs, which are unified.
func typeOfAny(exprs []expr.Expr) *column.Type {
	t := exprs[0].Type()
	for _, e := range exprs[1:] {
		t = withNullsOf(t, e.Type())
	}
	return t
}

// withNullsOf returns t made nullable wherever u is, or t itself if it is so already. No cast
// does that for members, since types that differ only in where they allow NULL need none.
func withNullsOf(t, u *column.Type) *column.Type {
	t = t.WithNullable(t.Nullable || u.Nullable)
	if !t.IsContainer() || !t.Same(u) {
		return t
	}
	members := t.Members()
	for i, other := range u.Members() {
		members[i] = withNullsOf(members[i], other)
	}
	if slices.Equal(members, t.Members()) {
		return t
	}
	wider := *t
	if t.Kind == column.Array {
		wider.Elem = members[0]
	}
	wider.Fields = slices.Clone(t.Fields)
	for i := range wider.Fields {
		wider.Fields[i].Type = members[i]
	}
	return &wider
}

// constant returns the value of an expression that must not depend on any row.
// Under Describe, one that depends on a parameter is NULL.
func (b *binder) constant(n sql.Node, e expr.Expr, what string) (*column.Vector, error) {
	switch e := expr.Fold(e).(type) {
	case *expr.Const:
		return e.Value, nil
	case *expr.Fail:
		if b.runsSubqueries() {
			return nil, at(n, e.Err)
		}
	}
	if readsColumns(e) {
		return nil, errorAt(n, sqlerr.InvalidColumnReference, "%s must not contain variables", what)
	}
	if expr.Contains(e, isOuterValue) {
		return nil, sqlerr.Unsupported("a column of an enclosing query in %s", what).At(n.Position())
	}
	if expr.IsVolatile(e) {
		return nil, sqlerr.Unsupported("a volatile function in %s", what).At(n.Position())
	}
	return column.ConstNull(e.Type()), nil
}

// at gives err, which may be nil, the position of n unless it has one.
func at(n sql.Node, err error) error {
	if _, lazy := err.(subqueryFailure); err == nil || lazy {
		return err
	}
	return sqlerr.From(err).At(n.Position())
}

func errorAt(n sql.Node, code sqlerr.Code, format string, args ...any) *sqlerr.Error {
	return sqlerr.New(code, format, args...).At(n.Position())
}
