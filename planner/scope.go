package planner

import (
	"math"
	"slices"
	"strings"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/sql"
	"github.com/pgch/pgch/sqlerr"
	"github.com/pgch/pgch/vexec/expr"
)

// scope is the names that a FROM clause offers.
type scope struct {
	// columns are what "*" and unqualified names see.
	columns []scopeColumn
	tables  []scopeTable
}

type scopeTable struct {
	schema, name string
	columns      []scopeColumn
}

type scopeColumn struct {
	name string
	// Column's type is nullable above an outer join, even if it is not below.
	expr.Column
	notInStar bool
}

// scopeOf gives each field a new column.
func (b *binder) scopeOf(schema, table string, fields []column.Field) scope {
	columns := make([]scopeColumn, len(fields))
	b.columns = slices.Grow(b.columns, len(fields)+8)
	for i, field := range fields {
		columns[i] = scopeColumn{name: field.Name, Column: *b.newColumn(field.Name, field.Type)}
	}
	return tableScope(schema, table, columns)
}

func tableScope(schema, table string, columns []scopeColumn) scope {
	return scope{columns: columns, tables: []scopeTable{{schema, table, columns}}}
}

func (s scope) ids() []int {
	ids := make([]int, len(s.columns))
	for i, c := range s.columns {
		ids[i] = c.Index
	}
	return ids
}

// starring returns a scope of one table in which "*" stands for the columns at
// positions, unless that is nil. The others can still be named.
func (s scope) starring(positions []int) scope {
	if positions == nil {
		return s
	}
	columns := pick(s.columns, positions)
	for i, c := range s.columns {
		if c.notInStar = !slices.Contains(positions, i); c.notInStar {
			columns = append(columns, c)
		}
	}
	return tableScope(s.tables[0].schema, s.tables[0].name, columns)
}

// aliased returns a scope of one table under its alias.
func (s scope) aliased(n sql.Node, alias sql.Alias) (scope, error) {
	if alias.Name == "" {
		return s, nil
	}
	if len(alias.Columns) > len(s.columns) {
		return scope{}, errorAt(n, sqlerr.InvalidColumnReference, "table %q has %d columns available but %d columns specified",
			alias.Name, len(s.columns), len(alias.Columns))
	}
	for i, name := range alias.Columns {
		s.columns[i].name = name.Name
	}
	return tableScope("", alias.Name, s.columns), nil
}

// mapped returns the scope with each column replaced by what change returns for it.
func (s scope) mapped(change func(expr.Column) expr.Column) scope {
	mapAll := func(columns []scopeColumn) []scopeColumn {
		columns = slices.Clone(columns)
		for i, c := range columns {
			columns[i].Column = change(c.Column)
		}
		return columns
	}
	result := scope{columns: mapAll(s.columns), tables: slices.Clone(s.tables)}
	for i, table := range result.tables {
		result.tables[i].columns = mapAll(table.columns)
	}
	return result
}

// matcher is a way to compare names. An exact match is tried first.
type matcher func(a, b string) bool

func exactly(a, b string) bool { return a == b }

var matchers = [...]matcher{exactly, strings.EqualFold}

// find returns the place of the first item that has a name, and how many have.
func find[T any](items []T, nameOf func(*T) string, name string, match matcher) (first, count int) {
	for i := range items {
		if match(nameOf(&items[i]), name) {
			if count++; count == 1 {
				first = i
			}
		}
	}
	return first, count
}

// findBest is find with the strictest matcher that finds anything.
func findBest[T any](items []T, nameOf func(*T) string, name string) (first, count int) {
	for _, match := range matchers {
		if first, count = find(items, nameOf, name, match); count > 0 {
			break
		}
	}
	return first, count
}

func columnName(c *scopeColumn) string { return c.name }

func columnNames(columns []scopeColumn) []string {
	names := make([]string, len(columns))
	for i, c := range columns {
		names[i] = c.name
	}
	return names
}

// table finds a table by the qualifiers of a column. It returns nil if there is none.
func (s scope) table(n sql.Node, schema, name string) (*scopeTable, error) {
	i, count := findBest(s.tables, func(t *scopeTable) string {
		if schema != "" && !sameSchema(schema, t.schema) {
			return ""
		}
		return t.name
	}, name)
	switch count {
	case 0:
		return nil, nil
	case 1:
		return &s.tables[i], nil
	}
	return nil, errorAt(n, sqlerr.AmbiguousAlias, "table reference %q is ambiguous", name)
}

// sameSchema knows that the default schema may be written in two ways, or left out.
func sameSchema(a, b string) bool {
	isDefault := func(name string) bool { return name == "" || name == "public" || name == "default" }
	return strings.EqualFold(a, b) || isDefault(a) && isDefault(b)
}

// qualifier returns the table that a qualified name or star refers to.
func (k *block) qualifier(n sql.Node, schema, name string) (*scopeTable, error) {
	if table, err := k.from.table(n, schema, name); table != nil || err != nil {
		return table, err
	}
	for outer := k.env.outer; outer != nil; outer = outer.env.outer {
		if table, _ := outer.from.table(n, schema, name); table != nil {
			return nil, correlated(n)
		}
	}
	var names []string
	for _, table := range k.from.tables {
		names = append(names, table.name)
	}
	return nil, errorAt(n, sqlerr.UndefinedTable, "missing FROM-clause entry for table %q", name).Suggest(name, names)
}

func correlated(n sql.Node) error {
	return sqlerr.Unsupported("a subquery that refers to a column of the query around it").At(n.Position()).
		WithHint("Rewrite it as a join.")
}

func ambiguous(ref *sql.ColumnRef) error {
	return errorAt(ref, sqlerr.AmbiguousColumn, "column reference %q is ambiguous", ref.Name)
}

// name resolves a reference to a column or an alias.
func (k *block) name(ref *sql.ColumnRef) (expr.Expr, error) {
	if ref.Table != "" {
		return k.qualifiedName(ref)
	}
	for _, match := range matchers {
		if k.clickHouse() {
			if e, err := k.alias(ref, match); e != nil || err != nil {
				return e, err
			}
		}
		if i, count := find(k.from.columns, columnName, ref.Name, match); count == 1 {
			if k.yieldsToAlias(k.from.columns[i], ref.Name, match) {
				return k.alias(ref, match)
			}
			return k.mention(ref, k.from.columns[i]), nil
		} else if count > 1 {
			return nil, ambiguous(ref)
		}
		for outer := k.env.outer; outer != nil; outer = outer.env.outer {
			if _, count := find(outer.from.columns, columnName, ref.Name, match); count > 0 {
				return nil, correlated(ref)
			}
		}
		if e, err := k.alias(ref, match); e != nil || err != nil {
			return e, err
		}
	}
	return k.unmatchedName(ref)
}

// yieldsToAlias reports whether a column's name stands for an aggregate with that
// alias, as in sum(n) AS n ... HAVING n > 0. It does only where the column itself
// would be an error, so no query that PostgreSQL accepts changes its meaning.
func (k *block) yieldsToAlias(c scopeColumn, name string, match matcher) bool {
	if k.keyColumns == nil || !k.clause.aggregates || k.keyColumns.has(c.Index) {
		return false
	}
	return slices.ContainsFunc(k.items, func(it *item) bool { return it.aliased && it.hasAggregate && match(it.name, name) })
}

// unmatchedName resolves a word that is no column or alias.
func (k *block) unmatchedName(ref *sql.ColumnRef) (expr.Expr, error) {
	switch strings.ToLower(ref.Name) {
	case "user":
		return k.apply(ref, "current_user")
	case "inf":
		return &expr.Const{Value: column.ConstFloat(column.TypeFloat64, math.Inf(1))}, nil
	case "nan":
		return &expr.Const{Value: column.ConstFloat(column.TypeFloat64, math.NaN())}, nil
	}
	if table, _ := k.from.table(ref, "", ref.Name); table != nil {
		return nil, sqlerr.Unsupported("a table's whole row as a value").WithHint("Write %s.* for its columns.", sql.QuoteName(ref.Name))
	}
	names := columnNames(k.from.columns)
	for _, item := range k.items {
		if item.aliased && !item.binding {
			names = append(names, item.name)
		}
	}
	return nil, errorAt(ref, sqlerr.UndefinedColumn, "column %q does not exist", ref.Name).Suggest(ref.Name, names)
}

func (k *block) qualifiedName(ref *sql.ColumnRef) (expr.Expr, error) {
	table, err := k.qualifier(ref, ref.Schema, ref.Table)
	if err != nil {
		return nil, err
	}
	switch i, count := findBest(table.columns, columnName, ref.Name); count {
	case 0:
		return nil, errorAt(ref, sqlerr.UndefinedColumn, "column %s.%s does not exist", ref.Table, ref.Name).
			Suggest(ref.Name, columnNames(table.columns))
	case 1:
		return k.mention(ref, table.columns[i]), nil
	}
	return nil, ambiguous(ref)
}

// mention is a place where the text reads a column.
type mention struct {
	pos sql.Pos
	scopeColumn
}

// mention returns c as an expression that can be traced back to n.
func (k *block) mention(n sql.Node, c scopeColumn) *expr.Column {
	m := &mention{sql.Pos(n.Position()), c}
	if k.nullsKeys() {
		m.Of = m.Of.WithNullable(true)
	}
	k.mentions = append(k.mentions, m)
	return &m.Column
}
