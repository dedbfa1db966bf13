package planner

import (
	"cmp"
	"strconv"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/sql"
	"github.com/pgch/pgch/sqlerr"
	"github.com/pgch/pgch/vexec/expr"
	"github.com/pgch/pgch/vexec/fn"
)

// environment is what a query sees of the text around it.
type environment struct {
	ctes    *cte
	aliases *withAlias
	// arguments are those of the parameterized view that holds the query.
	arguments map[string]expr.Expr
	settings  []sql.Option
	// outer is the innermost query whose columns it may read.
	outer *enclosing
	// siblings, within a FROM clause, are the tables that only LATERAL lets an item read.
	siblings *enclosing
}

// within returns the environment of a subquery of o.
func (env environment) within(o *enclosing) environment {
	env.outer, env.siblings = o, nil
	return env
}

// lateral returns the innermost query whose columns a LATERAL item may read.
func (env environment) lateral() *enclosing { return cmp.Or(env.siblings, env.outer) }

// result is a bound query.
type result struct {
	root    node
	columns []output
}

// output is a column of a result. A constant or a parameter stays an expression,
// so that a UNION or an INSERT can still give it a type.
type output struct {
	name  string
	value expr.Expr
	pos   sql.Pos
	// written is the call that made a column with no alias, or nil.
	written *sql.Call
}

func (r result) fields() []column.Field {
	fields := make([]column.Field, len(r.columns))
	for i, c := range r.columns {
		fields[i] = column.Field{Name: c.name, Type: c.value.Type()}
	}
	return fields
}

func (b *binder) settleAll(r result) (err error) {
	for i, c := range r.columns {
		if r.columns[i].value, err = b.settled(c.value); err != nil {
			return at(c.pos, err)
		}
	}
	return nil
}

// treeOf gives every output of r a column.
func (b *binder) treeOf(r result) *tree {
	var definitions []definition
	outputs := make([]int, len(r.columns))
	for i, c := range r.columns {
		outputs[i] = b.store(&definitions, c.name, c.value).Index
	}
	return &tree{computed(r.root, definitions), outputs}
}

// outermost binds a statement's query. Outputs with no type take those of targets.
func (b *binder) outermost(q *sql.Query, targets []column.Field) (result, error) {
	r, err := b.query(environment{}, q, targets)
	if err != nil {
		return result{}, err
	}
	for i, c := range r.columns[:min(len(r.columns), len(targets))] {
		if c.value.Type().Kind == column.Unknown {
			if r.columns[i].value, err = b.assign(c.pos, c.value, targets[i]); err != nil {
				return result{}, err
			}
		}
	}
	return r, b.settleAll(r)
}

// query binds q. targets are the columns that a VALUES list is inserted into.
func (b *binder) query(env environment, q *sql.Query, targets []column.Field) (result, error) {
	b.depth++
	defer func() { b.depth-- }()
	if b.depth > maxQueryDepth {
		return result{}, tooComplex()
	}
	if err := b.spend(queryCost); err != nil {
		return result{}, err
	}
	return b.underClauses(env, q, func(env environment) (result, error) { return b.queryBody(env, q, targets) })
}

// underClauses binds the body of q under its SETTINGS and WITH clauses.
func (b *binder) underClauses(env environment, q *sql.Query, body func(environment) (result, error)) (_ result, err error) {
	if env, err = env.under(q.Settings); err != nil {
		return result{}, err
	}
	if env.aliases, err = b.defineAliases(env.aliases, q.Aliases); err != nil {
		return result{}, err
	}
	if env.siblings = nil; len(q.With) == 0 {
		return body(env)
	}
	return b.with(env, q.With, q.Recursive, []sql.Node{q}, body)
}

func (b *binder) queryBody(env environment, q *sql.Query, targets []column.Field) (r result, err error) {
	ordered := false
	switch body := q.Body.(type) {
	case *sql.Select:
		r, err = b.selectBody(env, body, q)
		ordered = true
	case *sql.Query:
		r, err = b.query(env, body, targets)
	case *sql.Values:
		r, err = b.values(env, body, targets)
	case *sql.Union:
		r, err = b.setOperation(env, body)
	}
	if err == nil && !ordered && (len(q.OrderBy) > 0 || q.LimitBy != nil) {
		r, err = b.ordered(env, r, q)
	}
	if err == nil && (q.Limit != nil || q.Offset != nil) {
		r.root, err = b.limit(env, r.root, q)
	}
	return r, err
}

// ordered applies q's ORDER BY and LIMIT BY to a result, over its columns.
func (b *binder) ordered(env environment, r result, q *sql.Query) (result, error) {
	input, from, err := b.asTable(r, "")
	if err != nil {
		return result{}, err
	}
	k := &block{binder: b, env: env, from: from}
	for i, c := range from.columns {
		k.items = append(k.items, &item{name: c.name, pos: r.columns[i].pos, value: &c.Column})
	}
	order, err := k.orderBy(q)
	if err != nil {
		return result{}, err
	}
	if k.aggregateUses+k.windowUses > 0 {
		return result{}, sqlerr.Unsupported("an aggregate or window function in this ORDER BY").At(q.Position())
	}
	if r, err = k.output(input, false, order); err != nil {
		return result{}, err
	}
	return k.filled(r, q, order)
}

// asTable makes a result's columns the scope of a table.
func (b *binder) asTable(r result, name string) (node, scope, error) {
	if err := b.settleAll(r); err != nil {
		return nil, scope{}, err
	}
	t := b.treeOf(r)
	columns := make([]scopeColumn, len(r.columns))
	for i, c := range r.columns {
		columns[i] = scopeColumn{name: c.name, Column: expr.Column{Index: t.outputs[i], Of: c.value.Type()}, written: c.written}
	}
	return t.root, tableScope("", name, columns), nil
}

// constantOf binds and computes a number that must be the same for every row.
func (k *block) constantOf(e sql.Expr, t *column.Type, what string) (*column.Vector, error) {
	bound, err := k.number(e, t, what)
	if err != nil {
		return nil, err
	}
	return k.constant(e, bound, what)
}

// number binds a number of any type, and casts it to t.
func (k *block) number(e sql.Expr, t *column.Type, what string) (expr.Expr, error) {
	bound, err := k.expr(e)
	if err != nil {
		return nil, err
	}
	if from := k.refreshed(bound).Type(); !from.IsNumber() && from.Kind != column.Unknown {
		return nil, errorAt(e, sqlerr.DatatypeMismatch, "%s must be type %s, not type %s", what, t.PGName(), from.PGName())
	}
	bound, err = k.cast(bound, t, fn.Explicit)
	return bound, at(e, err)
}

func (b *binder) values(env environment, v *sql.Values, targets []column.Field) (r result, err error) {
	if len(v.Rows[0]) > maxColumns {
		return result{}, tooMany(v, "columns")
	}
	k := &block{binder: b, env: env, clause: clauseRules{name: "VALUES"}}
	assigned := len(v.Rows[0]) <= len(targets)
	rows := make([]result, len(v.Rows))
	for i, row := range v.Rows {
		rows[i].columns = make([]output, len(row))
		for j, e := range row {
			value, err := k.expr(e)
			if err == nil && assigned {
				value, err = b.assign(e, value, targets[j])
			}
			if err != nil {
				return result{}, err
			}
			rows[i].columns[j] = output{value: value, pos: sql.Pos(e.Position())}
		}
	}
	for j := range rows[0].columns {
		rows[0].columns[j].name = "column" + strconv.Itoa(j+1)
	}
	if err := b.unifyColumns(rows); err != nil {
		return result{}, err
	}

	columns, ids := b.sharedColumns(rows)
	if batch := constantRows(rows, result{columns: columns}.fields()); batch != nil {
		return result{&values{columns: ids, rows: batch}, columns}, nil
	}
	for i, row := range rows {
		rows[i].root = oneRow()
		for _, c := range row.columns {
			if rows[i].root, err = k.supply(rows[i].root, c.value); err != nil {
				return result{}, err
			}
		}
	}
	return b.concatenate(rows), b.spend(len(rows) * queryCost)
}

// constantRows returns nil unless every value of the rows is constant.
func constantRows(rows []result, fields []column.Field) *column.Batch {
	batch := &column.Batch{Len: len(rows)}
	for i, field := range fields {
		vector := &column.Vector{Type: field.Type}
		for _, row := range rows {
			c, ok := expr.Fold(row.columns[i].value).(*expr.Const)
			if !ok {
				return nil
			}
			vector.Append(c.Value)
		}
		batch.Cols = append(batch.Cols, vector)
	}
	return batch
}
