package planner

import (
	"math"
	"slices"
	"strconv"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/sql"
	"github.com/pgch/pgch/sqlerr"
	"github.com/pgch/pgch/vexec"
	"github.com/pgch/pgch/vexec/expr"
	"github.com/pgch/pgch/vexec/fn"
)

// environment is what a query sees of the text around it.
type environment struct {
	ctes *cte
	// outer is the SELECT in whose expression the query stands.
	outer *block
}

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
func (b *binder) query(env environment, q *sql.Query, targets []column.Field) (r result, err error) {
	if len(q.Settings) > 0 {
		return result{}, sqlerr.Unsupported("SETTINGS in this position").At(q.Settings[0].Position())
	}
	b.depth++
	defer func() { b.depth-- }()
	if b.depth > maxQueryDepth {
		return result{}, tooComplex()
	}
	if err := b.spend(queryCost); err != nil {
		return result{}, err
	}
	around := env.ctes
	if env, err = b.defineCTEs(env, q.With); err != nil {
		return result{}, err
	}

	ordered := false
	switch body := q.Body.(type) {
	case *sql.Select:
		r, err = b.selectBody(env, body, q.OrderBy)
		ordered = true
	case *sql.Query:
		r, err = b.query(env, body, targets)
	case *sql.Values:
		r, err = b.values(env, body, targets)
	case *sql.Union:
		r, err = b.union(env, body)
	}
	if err == nil && !ordered && len(q.OrderBy) > 0 {
		r, err = b.ordered(env, r, q.OrderBy)
	}
	if err == nil && (q.Limit != nil || q.Offset != nil) {
		r.root, err = b.limit(env, r.root, q)
	}
	if err != nil {
		return result{}, err
	}
	return r, b.checkUnused(env.ctes, around)
}

// ordered sorts a result by expressions over its columns.
func (b *binder) ordered(env environment, r result, syntax []sql.OrderItem) (result, error) {
	input, from, err := b.asTable(r, "")
	if err != nil {
		return result{}, err
	}
	k := &block{binder: b, env: env, from: from}
	for i, c := range from.columns {
		k.items = append(k.items, &item{name: c.name, pos: r.columns[i].pos, value: &c.Column})
	}
	order, err := k.orderBy(syntax)
	if err != nil {
		return result{}, err
	}
	if k.aggregateUses+k.windowUses > 0 {
		return result{}, sqlerr.Unsupported("an aggregate or window function in this ORDER BY").At(syntax[0].Expr.Position())
	}
	return k.output(input, false, order)
}

// asTable makes a result's columns the scope of a table.
func (b *binder) asTable(r result, name string) (node, scope, error) {
	if err := b.settleAll(r); err != nil {
		return nil, scope{}, err
	}
	t := b.treeOf(r)
	columns := make([]scopeColumn, len(r.columns))
	for i, c := range r.columns {
		columns[i] = scopeColumn{name: c.name, Column: expr.Column{Index: t.outputs[i], Of: c.value.Type()}}
	}
	return t.root, tableScope("", name, columns), nil
}

func (b *binder) limit(env environment, input node, q *sql.Query) (node, error) {
	rows := func(e sql.Expr, clause string, absent int64, negative sqlerr.Code) (int64, error) {
		if e == nil {
			return absent, nil
		}
		value, err := b.standalone(env, clause).constantOf(e, column.TypeInt64, "argument of "+clause)
		switch {
		case err != nil || value.IsNull(0):
			return absent, err
		case value.Int(0) < 0:
			return 0, errorAt(e, negative, "%s must not be negative", clause)
		}
		// No query has this many rows, and a limit and an offset can be added safely.
		return min(value.Int(0), math.MaxInt64/4), nil
	}
	count, err := rows(q.Limit, "LIMIT", vexec.NoLimit, sqlerr.InvalidRowCountInLimit)
	if err != nil {
		return nil, err
	}
	offset, err := rows(q.Offset, "OFFSET", 0, sqlerr.InvalidRowCountInOffset)
	return &limit{input: input, span: span{offset, count}}, err
}

// constantOf binds and computes a number that must be the same for every row.
func (k *block) constantOf(e sql.Expr, t *column.Type, what string) (*column.Vector, error) {
	bound, err := k.expr(e)
	if err != nil {
		return nil, err
	}
	if from := k.refreshed(bound).Type(); !from.IsNumber() && from.Kind != column.Unknown {
		return nil, errorAt(e, sqlerr.DatatypeMismatch, "%s must be type %s, not type %s", what, t.PGName(), from.PGName())
	}
	if bound, err = k.cast(bound, t, fn.Explicit); err != nil {
		return nil, at(e, err)
	}
	return k.constant(e, bound, what)
}

func (b *binder) union(env environment, u *sql.Union) (result, error) {
	results := make([]result, len(u.Branches))
	for i, q := range u.Branches {
		r, err := b.query(env, q, nil)
		if err != nil {
			return result{}, err
		}
		if results[i] = r; len(r.columns) != len(results[0].columns) {
			return result{}, errorAt(q, sqlerr.SyntaxError, "each UNION query must have the same number of columns")
		}
	}
	if err := b.unifyColumns(results); err != nil {
		return result{}, err
	}
	if u.All {
		return b.concatenate(results), nil
	}
	return b.distinct(b.concatenate(results))
}

// unifyColumns gives each column one type in all of the results.
func (b *binder) unifyColumns(results []result) error {
	for i := range results[0].columns {
		unified, err := b.unify(valuesAt(results, i))
		if err != nil {
			return at(results[len(results)-1].columns[i].pos, err)
		}
		for j, value := range unified {
			results[j].columns[i].value = value
		}
	}
	return nil
}

func valuesAt(results []result, i int) []expr.Expr {
	exprs := make([]expr.Expr, len(results))
	for j, r := range results {
		exprs[j] = r.columns[i].value
	}
	return exprs
}

// sharedColumns returns new columns that can hold the rows of all the results.
func (b *binder) sharedColumns(results []result) (columns []output, ids []int) {
	for i, c := range results[0].columns {
		shared := b.newColumn(c.name, typeOfAny(valuesAt(results, i)))
		columns, ids = append(columns, output{c.name, shared, c.pos}), append(ids, shared.Index)
	}
	return columns, ids
}

func (b *binder) concatenate(results []result) result {
	columns, ids := b.sharedColumns(results)
	n := &union{columns: ids}
	for _, r := range results {
		t := b.treeOf(r)
		n.branches = append(n.branches, branch{t.root, t.outputs})
	}
	return result{n, columns}
}

func (b *binder) values(env environment, v *sql.Values, targets []column.Field) (r result, err error) {
	if len(v.Rows[0]) > maxColumns {
		return result{}, tooMany(v, "columns")
	}
	k := b.standalone(env, "VALUES")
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
	for i := range rows {
		rows[i].root = oneRow()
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

// cte is a query of a WITH clause, bound anew for each use. It links to those before it.
type cte struct {
	*sql.CTE
	env  environment
	uses int
}

func (b *binder) defineCTEs(env environment, with []sql.CTE) (environment, error) {
	if len(with) > maxColumns {
		return env, tooMany(with[maxColumns], "WITH queries")
	}
	for i := range with {
		if slices.ContainsFunc(with[:i], func(other sql.CTE) bool { return other.Name == with[i].Name }) {
			return env, errorAt(with[i], sqlerr.DuplicateAlias, "WITH query name %q specified more than once", with[i].Name)
		}
		env.ctes = &cte{CTE: &with[i], env: env}
	}
	return env, b.spend(len(with) * columnCost)
}

func (env environment) cte(name string, match matcher) *cte {
	c := env.ctes
	for c != nil && !match(c.Name, name) {
		c = c.env.ctes
	}
	return c
}

func (b *binder) useCTE(c *cte) (node, scope, error) {
	before := b.volatileCalls
	r, err := b.query(c.env, c.Query, nil)
	if err != nil {
		return nil, scope{}, err
	}
	// PostgreSQL would compute it once, so that every use saw the same rows.
	if !b.checking {
		if c.uses++; c.uses > 1 && b.volatileCalls > before && !b.clickHouse() {
			return nil, scope{}, sqlerr.Unsupported("a second use of a WITH query that calls a volatile function")
		}
	}
	root, s, err := b.asTable(r, c.Name)
	if err != nil {
		return nil, scope{}, err
	}
	s, err = s.aliased(c, sql.Alias{Name: c.Name, Columns: c.Columns})
	return root, s, err
}

// checkUnused reports errors in the WITH queries, from last back to end, that nothing read.
func (b *binder) checkUnused(last, end *cte) error {
	if last == end || b.checking {
		return nil
	}
	b.checking = true
	defer func() { b.checking = false }()
	for c := last; c != end; c = c.env.ctes {
		if c.uses == 0 {
			if _, _, err := b.useCTE(c); err != nil {
				return err
			}
		}
	}
	return nil
}
