package planner

import (
	"maps"
	"slices"

	"github.com/pgch/pgch/sql"
	"github.com/pgch/pgch/sqlerr"
	"github.com/pgch/pgch/vexec/expr"
)

var joinKinds = [...]joinKind{
	sql.InnerJoin: innerJoin, sql.CrossJoin: innerJoin, sql.LeftJoin: leftJoin, sql.RightJoin: rightJoin, sql.FullJoin: fullJoin,
}

func (b *binder) join(env environment, s *sql.Select, j *sql.Join) (node, scope, error) {
	n := &join{kind: joinKinds[j.Kind]}
	var left, right scope
	var err error
	if n.left, left, err = b.from(env, s, j.Left); err != nil {
		return nil, scope{}, err
	}
	rightEnv := env
	if _, ok := j.Right.(*sql.TableFunction); ok {
		// A function's arguments see the tables before it, as if under LATERAL.
		rightEnv.outer = &block{env: env, from: left}
	}
	if n.right, right, err = b.from(rightEnv, s, j.Right); err != nil {
		return nil, scope{}, err
	}
	for _, table := range right.tables {
		clashes := func(other scopeTable) bool { return other.name == table.name && sameSchema(other.schema, table.schema) }
		if table.name != "" && slices.ContainsFunc(left.tables, clashes) {
			return nil, scope{}, errorAt(j.Right, sqlerr.DuplicateAlias, "table name %q specified more than once", table.name).
				WithHint("Give one of them an alias.")
		}
	}
	if err := b.spend(joinCost + (len(left.columns)+len(right.columns))*copyCost); err != nil {
		return nil, scope{}, err
	}

	var root node = n
	var shared []sharedColumn
	if j.On != nil {
		root, err = b.on(env, s, n, j.On, sideBySide(left, right))
	} else if shared, err = b.using(n, j.Using, left, right); err != nil {
		err = at(j, err)
	}
	if err != nil {
		return nil, scope{}, err
	}

	var definitions []definition
	merged := make([]scopeColumn, len(shared))
	for i, c := range shared {
		value, err := b.mergedValue(j, n.kind, c)
		if err != nil {
			return nil, scope{}, err
		}
		merged[i] = scopeColumn{name: c.name, Column: *b.store(&definitions, c.name, value)}
	}
	if n.kind.keepsRight() {
		left, err = b.unmatched(j, left, &definitions)
	}
	if err == nil && n.kind.keepsLeft() {
		right, err = b.unmatched(j, right, &definitions)
	}

	// A column of USING comes first, and hides the two that it stands for.
	left.columns = without(left.columns, shared, func(c sharedColumn) int { return c.leftPlace })
	right.columns = without(right.columns, shared, func(c sharedColumn) int { return c.rightPlace })
	names := sideBySide(left, right)
	names.columns = append(merged, names.columns...)
	return computed(root, definitions), names, err
}

func sideBySide(left, right scope) scope {
	return scope{slices.Concat(left.columns, right.columns), slices.Concat(left.tables, right.tables)}
}

// on binds the condition of n, and returns n with anything that it needs above it.
func (b *binder) on(env environment, s *sql.Select, n *join, condition sql.Expr, names scope) (node, error) {
	k := &block{binder: b, env: env, from: names, clause: clauseRules{name: "JOIN conditions"}}
	for _, item := range s.Items {
		if item.Alias != "" {
			k.items = append(k.items, b.newItem(item))
		}
	}
	if n.kind != innerJoin {
		bound, err := k.condition(condition, "JOIN/ON")
		if err != nil {
			return nil, err
		}
		n.conditions = appendConjuncts(nil, bound)
		return n, at(condition, k.supplySides(n))
	}
	// The terms up to the first IN subquery belong to the join. The rest filter it.
	root, err := k.where(n, condition)
	if err != nil {
		return nil, err
	}
	for place := &root; *place != node(n); place = (*place).inputs()[0] {
		if f, ok := (*place).(*filter); ok && f.input == node(n) {
			n.conditions, *place = f.conditions, n
			break
		}
	}
	return root, nil
}

// supplySides adds each deferred column of an outer join's condition to the side that it reads.
func (k *block) supplySides(n *join) (err error) {
	for _, id := range slices.Sorted(maps.Keys(k.deferred)) {
		reads := func(side *node) bool {
			columns := outputsOf(*side)
			return !slices.ContainsFunc(k.deferred[id].values, func(e expr.Expr) bool { return !columns.covers(e) || isVolatile(e) })
		}
		sides := n.inputs()
		i := slices.IndexFunc(sides, reads)
		if i < 0 {
			return sqlerr.Unsupported("this condition of an outer join").
				WithHint("The value that IN looks up in a subquery must come from one side, and a volatile value can be used only once.")
		}
		if *sides[i], err = k.supply(*sides[i], &expr.Column{Index: id, Of: k.columns[id].Type}); err != nil {
			return err
		}
	}
	return nil
}

// sharedColumn is a column of USING, with its places among the columns of each side.
type sharedColumn struct {
	name                  string
	leftPlace, rightPlace int
	left, right           expr.Column
}

func (b *binder) using(n *join, names []sql.Name, left, right scope) (shared []sharedColumn, err error) {
	for _, name := range names {
		var c sharedColumn
		if c.leftPlace, err = usingPlace(name, left, "left"); err != nil {
			return nil, err
		}
		if c.rightPlace, err = usingPlace(name, right, "right"); err != nil {
			return nil, err
		}
		if slices.ContainsFunc(shared, func(other sharedColumn) bool { return other.leftPlace == c.leftPlace }) {
			return nil, errorAt(name, sqlerr.DuplicateColumn, "column name %q appears more than once in USING clause", name.Name)
		}
		c.name, c.left, c.right = left.columns[c.leftPlace].name, left.columns[c.leftPlace].Column, right.columns[c.rightPlace].Column
		equal, err := b.apply(name, "=", &c.left, &c.right)
		if err != nil {
			return nil, err
		}
		n.conditions, shared = append(n.conditions, equal), append(shared, c)
	}
	return shared, nil
}

func usingPlace(name sql.Name, s scope, side string) (int, error) {
	switch i, count := findBest(s.columns, columnName, name.Name); count {
	case 0:
		return 0, errorAt(name, sqlerr.UndefinedColumn, "column %q specified in USING clause does not exist in %s table", name.Name, side).
			Suggest(name.Name, columnNames(s.columns))
	case 1:
		return i, nil
	}
	return 0, errorAt(name, sqlerr.AmbiguousColumn, "common column name %q appears more than once in %s table", name.Name, side)
}

// mergedValue is the value of a column of USING: that of whichever side has the row.
func (b *binder) mergedValue(j *sql.Join, kind joinKind, c sharedColumn) (expr.Expr, error) {
	if kind == fullJoin {
		nullable := c.left.Of.Nullable || c.right.Of.Nullable
		c.left.Of, c.right.Of = c.left.Of.WithNullable(true), c.right.Of.WithNullable(true)
		either, err := b.coalesce(&c.left, &c.right)
		if choice, ok := either.(*expr.Coalesce); ok {
			choice.Of = choice.Of.WithNullable(nullable)
		}
		return either, at(j, err)
	}
	sides, err := b.unify([]expr.Expr{&c.left, &c.right})
	switch {
	case err != nil:
		return nil, at(j, err)
	case kind == rightJoin:
		return sides[1], nil
	}
	return sides[0], nil
}

func without(columns []scopeColumn, shared []sharedColumn, place func(sharedColumn) int) []scopeColumn {
	var kept []scopeColumn
	for i, c := range columns {
		if !slices.ContainsFunc(shared, func(s sharedColumn) bool { return place(s) == i }) {
			kept = append(kept, c)
		}
	}
	return kept
}

// unmatched returns a side's columns as they are above a join that may find no
// row on that side: NULL, or in ClickHouse's dialect the type's default.
func (b *binder) unmatched(j *sql.Join, side scope, definitions *[]definition) (names scope, err error) {
	filled := map[int]expr.Column{}
	names = side.mapped(func(c expr.Column) expr.Column {
		nullable := expr.Column{Index: c.Index, Of: c.Of.WithNullable(true)}
		if !b.clickHouse() || c.Of.Nullable || err != nil {
			return nullable
		}
		if _, ok := filled[c.Index]; !ok {
			var value expr.Expr
			if value, err = b.coalesce(&nullable, defaultConst(c.Of)); err != nil {
				return nullable
			}
			filled[c.Index] = *b.store(definitions, b.nameOf(&c), value)
		}
		return filled[c.Index]
	})
	return names, at(j, err)
}
