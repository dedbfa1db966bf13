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

// joinTo binds a join whose left side has been bound.
func (b *binder) joinTo(env environment, s *sql.Select, j *sql.Join, input node, left scope) (_ node, names scope, err error) {
	if list, ok := j.Right.(*sql.ArrayList); ok {
		return b.arrayJoin(env, s, list, j.Kind == sql.LeftJoin, input, left)
	}
	n := &join{kind: joinKinds[j.Kind], left: input}
	var right scope
	rightEnv := env
	rightEnv.siblings = b.enclosingTables(env, left, env.lateral())
	if n.right, right, err = b.from(rightEnv, s, j.Right); err != nil {
		return nil, scope{}, err
	}
	if b.bind(n, rightEnv.siblings); n.dependent() && n.kind.keepsRight() {
		return nil, scope{}, errorAt(j.Right, sqlerr.InvalidColumnReference, "invalid reference to FROM-clause entry").
			WithDetail("The combining JOIN type must be INNER or LEFT for a LATERAL reference.")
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
	kind, places := n.kind, n.inputs()
	if j.Strictness != sql.AllMatches {
		if root, shared, err = b.strictJoin(env, s, j, n, left, right); kind == rightJoin {
			slices.Reverse(places)
		}
		err = at(j, err)
	} else if j.On != nil {
		root, err = b.on(env, s, n, j.On, sideBySide(left, right))
	} else if shared, err = b.using(n, usingNames(j, left, right), left, right); err != nil {
		err = at(j, err)
	}
	if err != nil {
		return nil, scope{}, err
	}

	if j.On != nil && !kind.keepsRight() {
		right.columns = withEchoes(n, left.columns, right.columns)
	}

	var definitions []definition
	merged := make([]scopeColumn, len(shared))
	for i, c := range shared {
		value, err := b.mergedValue(j, kind, c)
		if err != nil {
			return nil, scope{}, err
		}
		merged[i] = scopeColumn{name: c.name, Column: *b.store(&definitions, c.name, value)}
	}
	defaults := b.clickHouse() && !b.setting(env, "join_use_nulls")
	if kind.keepsRight() && j.Strictness != sql.Semi {
		left, err = b.unmatched(j, left, places[0], defaults, &definitions)
	}
	if err == nil && kind.keepsLeft() && j.Strictness != sql.Semi {
		right, err = b.unmatched(j, right, places[1], defaults, &definitions)
	}

	// A column of USING comes first, and hides the two that it stands for.
	left.columns = without(left.columns, shared, func(c sharedColumn) int { return c.leftPlace })
	right.columns = without(right.columns, shared, func(c sharedColumn) int { return c.rightPlace })
	names = sideBySide(left, right)
	names.columns = slices.Concat(merged, names.columns)
	if j.UsingAlias != "" {
		names.tables = append(names.tables, scopeTable{name: j.UsingAlias, columns: merged})
	}
	return computed(root, definitions), names, err
}

// withEchoes returns the right columns of n, with those marked that it equates with a left one of their name.
func withEchoes(n *join, left, right []scopeColumn) []scopeColumn {
	right = slices.Clone(right)
	for _, pair := range equalColumns(n, outputsOf(n.left), outputsOf(n.right)) {
		for i, c := range right {
			if c.Index == pair[1].Index {
				right[i].echo = c.echo || slices.ContainsFunc(left, func(l scopeColumn) bool { return l.Index == pair[0].Index && l.name == c.name })
			}
		}
	}
	return right
}

// enclosingTables returns some tables of a FROM clause as an enclosing query.
func (b *binder) enclosingTables(env environment, tables scope, parent *enclosing) *enclosing {
	rules := clauseRules{name: "FROM clause of their own query level"}
	return &enclosing{block: &block{binder: b, env: env, from: tables, clause: rules}, parent: parent}
}

// bind makes n depend on the columns of its left side that were read through o.
func (b *binder) bind(n *join, o *enclosing) {
	for _, v := range o.values {
		n.bindings, b.correlates = append(n.bindings, binding{v, v.value.(*expr.Column)}), true
	}
}

// usingNames returns the columns of USING, which for a NATURAL join are all that both sides have.
func usingNames(j *sql.Join, left, right scope) []sql.Name {
	if !j.Natural {
		return j.Using
	}
	var names []sql.Name
	for _, c := range left.columns {
		if !c.notInStar && slices.ContainsFunc(right.columns, func(d scopeColumn) bool { return d.name == c.name && !d.notInStar }) {
			names = append(names, sql.Name{Pos: j.Pos, Name: c.name})
		}
	}
	return names
}

func sideBySide(left, right scope) scope {
	return scope{slices.Concat(left.columns, right.columns), slices.Concat(left.tables, right.tables)}
}

// joinBlock binds a clause in the FROM of s, which may use the aliases of s.
func (b *binder) joinBlock(env environment, s *sql.Select, names scope, clause string) *block {
	k := &block{binder: b, env: env, from: names, clause: clauseRules{name: clause}}
	for _, item := range s.Items {
		if item.Alias != "" {
			k.items = append(k.items, b.newItem(item))
		}
	}
	return k
}

// on binds the condition of n, and returns n with anything that it needs above it.
func (b *binder) on(env environment, s *sql.Select, n *join, condition sql.Expr, names scope) (node, error) {
	k := b.joinBlock(env, s, names, "JOIN conditions")
	if n.kind != innerJoin {
		bound, err := k.condition(condition, "JOIN/ON")
		if err != nil {
			return nil, err
		}
		if sides := k.sidesOfDeferred(n, bound); sides != nil {
			n.conditions = appendConjuncts(nil, bound)
			return n, k.supplySides(sides)
		}
		if n.kind == leftJoin {
			return n, k.filterLateral(n, bound)
		}
		return k.throughPairs(n, bound)
	}
	// The terms up to the first subquery belong to the join. The rest filter it.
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

// sidesOfDeferred returns the side of an outer join that can compute each deferred
// column of its condition, or nil if there is one that neither can.
func (k *block) sidesOfDeferred(n *join, condition expr.Expr) map[int]*node {
	sides := map[int]*node{}
	if len(k.deferred) == 0 {
		return sides
	}
	k.seal(condition)
	places, columns := n.inputs(), []idSet{outputsOf(n.left), outputsOf(n.right)}
	for _, id := range slices.Sorted(maps.Keys(k.deferred)) {
		side := slices.IndexFunc(columns, func(side idSet) bool {
			return !slices.ContainsFunc(k.deferred[id].values, func(e expr.Expr) bool { return !side.covers(e) || expr.IsVolatile(e) })
		})
		if side < 0 {
			return nil
		}
		columns[side].add(id)
		sides[id] = places[side]
	}
	return sides
}

func (k *block) supplySides(sides map[int]*node) (err error) {
	for _, id := range slices.Sorted(maps.Keys(sides)) {
		if *sides[id], err = k.supply(*sides[id], k.columnOf(id)); err != nil {
			return err
		}
	}
	return nil
}

// throughPairs builds a right or full join whose condition has a subquery that reads both
// sides. It numbers the rows of each, finds the pairs of numbers that match by an
// inner join, and then joins both sides to those pairs.
func (k *block) throughPairs(n *join, condition expr.Expr) (_ node, err error) {
	var sides [2]*share
	var numbers [2]*expr.Column
	inner := new(join)
	for i, side := range n.inputs() {
		*side, numbers[i] = k.numbered(*side, nil, nil)
		ids := outputsOf(*side).ids()
		sides[i] = &share{buffer: k.newBuffer("numbered rows", branch{*side, ids})}
		*side, *inner.inputs()[i] = sides[i].scan(ids), sides[i].scan(ids)
	}
	pairs := new(aggregate)
	if pairs.input, err = k.filter(inner, condition); err != nil {
		return nil, err
	}
	pair := k.groupedAlsoBy(pairs, numbers[:])
	paired := &join{kind: leftJoin, left: n.left, right: pairs}
	paired.addKey(numbers[0], pair[0], false)
	n.left = paired
	n.addKey(nullable(pair[1]), numbers[1], false)
	sides[0].body, sides[1].body = sides[1], n
	return sides[0], k.spend(2 * joinCost)
}

// filterLateral makes the condition of a left join a filter of its right side, as under LATERAL.
func (k *block) filterLateral(n *join, condition expr.Expr) (err error) {
	o, left := &enclosing{block: k}, outputsOf(n.left)
	fromOutside := func(e expr.Expr) expr.Expr {
		return replaceColumns(e, func(c *expr.Column) expr.Expr {
			if isPlaceholder(c) || !left.has(c.Index) {
				return nil
			}
			return o.refer(c)
		})
	}
	for _, id := range slices.Sorted(maps.Keys(k.deferred)) {
		for i, value := range k.deferred[id].values {
			k.deferred[id].values[i] = fromOutside(value)
		}
	}
	n.right, err = k.filter(n.right, fromOutside(condition))
	k.bind(n, o)
	return err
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
		b.noteRead(left.columns[c.leftPlace])
		b.noteRead(right.columns[c.rightPlace])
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
// row on that side: NULL, or with defaults the type's default.
func (b *binder) unmatched(j *sql.Join, side scope, place *node, defaults bool, definitions *[]definition) (names scope, err error) {
	filled := map[int]expr.Column{}
	names = side.mapped(func(c expr.Column) expr.Column {
		nullable := expr.Column{Index: c.Index, Of: c.Of.WithNullable(true)}
		if !defaults || c.Of.Nullable || err != nil {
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
	padded := &paddedSide{place: place}
	for i, table := range names.tables {
		if table.padded == nil && !defaults {
			names.tables[i].padded = padded
		}
	}
	return names, at(j, err)
}
