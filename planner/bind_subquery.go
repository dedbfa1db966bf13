package planner

import (
	"slices"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/sql"
	"github.com/pgch/pgch/sqlerr"
	"github.com/pgch/pgch/vexec/agg"
	"github.com/pgch/pgch/vexec/expr"
)

// subquery binds a query inside an expression. It also returns the block as that query saw it.
func (k *block) subquery(n sql.Node, q *sql.Query) (*enclosing, result, error) {
	if k.refusesSubqueries {
		return nil, result{}, sqlerr.Unsupported("a subquery in %s", k.clause.name).At(n.Position())
	}
	if k.selfContained {
		k.runsAlone++
		defer func() { k.runsAlone-- }()
	}
	o := &enclosing{block: k, parent: k.env.outer}
	r, err := k.query(k.env.within(o), q, nil)
	if err != nil {
		return nil, result{}, err
	}
	return o, r, k.settleAll(r)
}

// stored returns a result's plan, and a column of it for each output.
func (b *binder) stored(r result) (node, []*expr.Column) {
	t := b.treeOf(r)
	columns := make([]*expr.Column, len(r.columns))
	for i, c := range r.columns {
		columns[i] = &expr.Column{Index: t.outputs[i], Of: c.value.Type()}
	}
	return t.root, columns
}

// single returns a value computed from the one row, or none, of a subquery's plan.
func (k *block) single(n sql.Node, o *enclosing, root node, value expr.Expr) (expr.Expr, error) {
	return k.valueOf(n, o, &subplan{join: join{kind: singleJoin, right: root}, value: value}, value.Type())
}

func (k *block) singleColumn(n sql.Node, r result) (node, *expr.Column, error) {
	if len(r.columns) != 1 {
		return nil, nil, errorAt(n, sqlerr.SyntaxError, "subquery must return only one column")
	}
	root, columns := k.stored(r)
	return root, columns[0], nil
}

// scalarSubquery gives several columns as a tuple in ClickHouse's dialect, and in WITH (query) AS name.
func (k *block) scalarSubquery(e *sql.Subquery) (expr.Expr, error) {
	o, r, err := k.subquery(e, e.Query)
	if err != nil {
		return nil, err
	}
	if len(r.columns) > 1 && (k.clickHouse() || k.env.aliases.defines(e)) {
		return k.recordOf(e, o, r)
	}
	root, c, err := k.singleColumn(e, r)
	if err != nil {
		return nil, err
	}
	return k.single(e, o, root, nullable(c))
}

// rowSubquery binds a subquery that stands for a row of width items.
func (k *block) rowSubquery(e *sql.Subquery, width int) ([]expr.Expr, error) {
	o, r, err := k.subquery(e, e.Query)
	if err == nil {
		err = checkWidth(e, r, width)
	}
	if err != nil {
		return nil, err
	}
	row, err := k.recordOf(e, o, r)
	if err != nil {
		return nil, err
	}
	return k.fieldsOf(e, row)
}

// recordOf returns the one row of a subquery as a value.
func (k *block) recordOf(e *sql.Subquery, o *enclosing, r result) (expr.Expr, error) {
	root, columns := k.stored(r)
	names := make([]string, len(columns))
	for i, c := range columns {
		names[i], columns[i] = r.columns[i].name, nullable(c)
	}
	row, err := k.record(e, names, asExprs(columns))
	if err != nil {
		return nil, err
	}
	return k.single(e, o, root, row)
}

// compareWithRowSubquery binds (a, b) op (query).
func (k *block) compareWithRowSubquery(e *sql.Operator, query *sql.Subquery) (expr.Expr, error) {
	left, err := k.row(e.Args[0])
	if err != nil {
		return nil, err
	}
	right, err := k.rowSubquery(query, len(left))
	if err != nil {
		return nil, err
	}
	return k.compareRows(e, e.Name, left, right)
}

func checkWidth(n sql.Node, r result, width int) error {
	if len(r.columns) > width {
		return errorAt(n, sqlerr.SyntaxError, "subquery has too many columns")
	} else if len(r.columns) < width {
		return errorAt(n, sqlerr.SyntaxError, "subquery has too few columns")
	}
	return nil
}

func (k *block) exists(e *sql.Exists) (expr.Expr, error) {
	o, r, err := k.subquery(e, e.Query)
	if err != nil {
		return nil, err
	}
	return k.valueOf(e, o, &subplan{join: join{kind: existsJoin, right: anyRowOf(r.root)}}, column.TypeBool)
}

// anyRowOf returns n without the steps at its top that cannot change whether it has a row.
func anyRowOf(n node) node {
	switch n := n.(type) {
	case *compute:
		return anyRowOf(n.input)
	case *sort:
		return anyRowOf(n.input)
	case *limit:
		if n.count != 0 && n.offset == 0 {
			return anyRowOf(n.input)
		}
	case *aggregate:
		if len(n.keys) > 0 {
			return anyRowOf(n.input)
		}
	}
	return n
}

// arraySubquery binds ARRAY(query).
func (k *block) arraySubquery(e *sql.Array) (expr.Expr, error) {
	o, r, err := k.subquery(e, e.Query)
	if err != nil {
		return nil, err
	}
	root, c, err := k.singleColumn(e, r)
	if err != nil {
		return nil, err
	}
	args, options := []expr.Expr{c}, agg.Options{}
	for _, key := range orderOf(root) {
		args = append(args, &expr.Column{Index: key.Column, Of: k.columns[key.Column].Type.WithNullable(true)})
		options.OrderBy = append(options.OrderBy, agg.SortKey{Descending: key.Descending, NullsFirst: key.NullsFirst})
	}
	total := &aggregate{input: unsorted(root)}
	array, err := k.addCall(total, "array_agg", options, args...)
	if err != nil {
		return nil, err
	}
	value, err := k.coalesce(array, &expr.Const{Value: column.ConstString(column.TypeUnknown, "{}")})
	if err != nil {
		return nil, err
	}
	return k.single(e, o, total, value)
}

// addCall adds an aggregate to n, with PostgreSQL's meaning in either dialect,
// and returns its column as a single join shows it.
func (b *binder) addCall(n *aggregate, name string, options agg.Options, args ...expr.Expr) (*expr.Column, error) {
	env := *b.ctx.Env
	env.ClickHouse = false
	function, err := agg.Resolve(&env, name, nil, typesOf(args), options)
	if err != nil {
		return nil, err
	}
	if args, err = b.castAll(args, function.Args); err != nil {
		return nil, err
	}
	c := b.newColumn("", function.Result)
	n.calls = append(n.calls, aggregateCall{id: c.Index, function: function, args: args})
	return nullable(c), nil
}

// aggregateOwner returns the enclosing query that an aggregate belongs to: the
// innermost whose columns it reads, if it reads none of this block's.
func (k *block) aggregateOwner(e *sql.Call) *enclosing {
	if k.env.outer == nil {
		return nil
	}
	var owners []*enclosing
	own := false
	sql.Inspect(e, func(n sql.Node) bool {
		switch n := n.(type) {
		case *sql.Query:
			own = true
		case *sql.ColumnRef:
			value, _ := k.name(n)
			if v, ok := value.(*outerValue); ok {
				owners = append(owners, v.owner)
			} else {
				own = true
			}
		}
		return !own
	})
	for o := k.env.outer; o != nil && !own; o = o.parent {
		if slices.Contains(owners, o) {
			return o
		}
	}
	return nil
}

// aggregateIn binds an aggregate of an enclosing query.
func (o *enclosing) aggregateIn(e *sql.Call) (expr.Expr, error) {
	value, err := o.expr(e)
	if err != nil {
		return nil, err
	}
	return o.refer(value), nil
}

// repeatedItem returns the item that is written just like a key with a subquery.
// Bound anew, the subquery would get another column, and the two would not match.
func (k *block) repeatedItem(key sql.Expr) *item {
	hasQuery := false
	sql.Inspect(key, func(n sql.Node) bool {
		_, isQuery := n.(*sql.Query)
		hasQuery = hasQuery || isQuery
		return !hasQuery
	})
	if !hasQuery {
		return nil
	}
	text := sql.Format(key)
	for _, it := range k.items {
		if it.syntax != nil && k.spend(len(text)) == nil && sql.Format(it.syntax) == text {
			return it
		}
	}
	return nil
}
