package planner

import (
	"cmp"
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
	// scalar marks a function of one value, which is what the table's name stands for.
	scalar bool
	// padded is the innermost side of an outer join that holds the table and may have no row.
	padded *paddedSide
	// stored is the scan of a stored table whose rows come as they lie in its parts.
	stored *scan
	// mergedBy, under FINAL, holds the columns in which the rows that merge into one are equal.
	mergedBy *idSet
}

type paddedSide struct {
	place *node
	// found, once something needs it, is a column that is true in the side's own rows.
	found *expr.Column
}

// visibleTable is a table of a block's own FROM or, with an owner, of an enclosing query's.
type visibleTable struct {
	*scopeTable
	owner *enclosing
}

type scopeColumn struct {
	name string
	// Column's type is nullable above an outer join, even if it is not below.
	expr.Column
	source
	notInStar, inPrimaryKey bool
	// echo marks a column that a join equates with one of the same name on its left.
	echo bool
	// written is the call that made a subquery's column, whose text is ClickHouse's name for it.
	written *sql.Call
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
	return scope{columns: columns, tables: []scopeTable{{schema: schema, name: table, columns: columns}}}
}

func (s scope) ids() []int {
	ids := make([]int, len(s.columns))
	for i, c := range s.columns {
		ids[i] = c.Index
	}
	return ids
}

func (s scope) fields() []column.Field {
	fields := make([]column.Field, len(s.columns))
	for i, c := range s.columns {
		fields[i] = column.Field{Name: c.name, Type: c.Of}
	}
	return fields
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

// withoutUnnamed returns a scope of one table without the columns that have no name.
func (s scope) withoutUnnamed() scope {
	unnamed := func(c scopeColumn) bool { return c.name == "" }
	if !slices.ContainsFunc(s.columns, unnamed) {
		return s
	}
	return tableScope(s.tables[0].schema, s.tables[0].name, slices.DeleteFunc(slices.Clone(s.columns), unnamed))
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
	s.columns = slices.Clone(s.columns)
	for i, name := range alias.Columns {
		s.columns[i].name, s.columns[i].written = name.Name, nil
	}
	renamed := tableScope("", alias.Name, s.columns)
	if len(s.tables) == 1 {
		renamed.tables[0].stored, renamed.tables[0].mergedBy = s.tables[0].stored, s.tables[0].mergedBy
	}
	return renamed, nil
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

// replaced returns the scope with other columns in place of those whose ids are listed.
func (s scope) replaced(with map[int]expr.Column) scope {
	return s.mapped(func(c expr.Column) expr.Column {
		if other, ok := with[c.Index]; ok {
			return other
		}
		return c
	})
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

// visible finds a table in the innermost query that has one. It returns none if none does.
func (k *block) visible(n sql.Node, schema, name string) (table visibleTable, err error) {
	table.scopeTable, err = k.from.table(n, schema, name)
	for o := k.env.outer; o != nil && table.scopeTable == nil && err == nil; o = o.parent {
		table.scopeTable, err = o.from.table(n, schema, name)
		table.owner = o
	}
	return table, err
}

// qualifier returns the table that a qualified name or star refers to.
func (k *block) qualifier(n sql.Node, schema, name string) (visibleTable, error) {
	if table, err := k.visible(n, schema, name); table.scopeTable != nil || err != nil {
		return table, err
	}
	var names []string
	for _, table := range k.from.tables {
		names = append(names, table.name)
	}
	return visibleTable{}, errorAt(n, sqlerr.UndefinedTable, "missing FROM-clause entry for table %q", name).Suggest(name, names)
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
	k.noteRead(c)
	k.mentions = append(k.mentions, m)
	return &m.Column
}

// read returns a column of the block's own FROM or, with an owner, of an enclosing query's.
func (k *block) read(owner *enclosing, n sql.Node, c scopeColumn) expr.Expr {
	if owner == nil {
		return k.mention(n, c)
	}
	return owner.refer(owner.mention(n, c))
}

// starValue binds t.* as one value.
func (k *block) starValue(star *sql.Star) (expr.Expr, error) {
	table, err := k.qualifier(star, star.Schema, star.Table)
	if err != nil {
		return nil, err
	}
	record := *table.scopeTable
	record.scalar, table.scopeTable = false, &record
	return k.wholeRow(star, table)
}

// wholeRow returns a table's row as a record, which is NULL where an outer join found none.
func (k *block) wholeRow(n sql.Node, table visibleTable) (expr.Expr, error) {
	var names []string
	var values []expr.Expr
	for _, c := range table.columns {
		if !c.notInStar {
			names, values = append(names, c.name), append(values, k.read(table.owner, n, c))
		}
	}
	if table.scalar {
		return values[0], nil
	}
	row, err := k.record(n, names, values)
	if err != nil || table.padded == nil {
		return row, cmp.Or(err, k.spend(len(values)*copyCost))
	}
	side := table.padded
	if side.found == nil {
		side.found = k.newColumn("", column.TypeBool)
		*side.place = computed(*side.place, []definition{{side.found.Index, boolConst(true)}})
	}
	found := scopeColumn{name: table.name, Column: *nullable(side.found)}
	when := []expr.Expr{k.read(table.owner, n, found)}
	return &expr.Case{When: when, Then: []expr.Expr{row}, Else: nullConst(row.Type()), Of: row.Type().WithNullable(true)}, k.spend(len(values) * copyCost)
}
