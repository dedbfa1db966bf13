package planner

import (
	"cmp"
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
	// scalar marks a function of one value, which is what the table's name stands for.
	scalar bool
	// padded is the innermost side of an outer join that holds the table and may have no row.
	padded *paddedSide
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
	notInStar bool
	// echo marks a column that a join equates with one of the same name on its left.
	echo bool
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

func ambiguous(ref *sql.ColumnRef) error {
	return errorAt(ref, sqlerr.AmbiguousColumn, "column reference %q is ambiguous", ref.Name)
}

// name resolves a reference to a column or an alias.
func (k *block) name(ref *sql.ColumnRef) (expr.Expr, error) {
	if ref.Table != "" {
		return k.dottedName(ref)
	}
	if value := k.local(ref.Name); value != nil {
		return value, nil
	}
	for _, match := range matchers {
		if k.clickHouse() {
			if e, err := k.alias(ref, match); e != nil || err != nil {
				return e, err
			}
		}
		if i, count := find(k.from.columns, columnName, ref.Name, match); count == 1 || count > 1 && k.prefersLeft(ref.Name, match, count) {
			if k.yieldsToAlias(k.from.columns[i], ref.Name, match) {
				return k.alias(ref, match)
			}
			return k.mention(ref, k.from.columns[i]), nil
		} else if count > 1 {
			return nil, ambiguous(ref)
		}
		for o := k.env.outer; o != nil; o = o.parent {
			if i, count := find(o.from.columns, columnName, ref.Name, match); count == 1 {
				return k.read(o, ref, o.from.columns[i]), nil
			} else if count > 1 {
				return nil, ambiguous(ref)
			}
		}
		if e, err := k.alias(ref, match); e != nil || err != nil {
			return e, err
		}
		if e, err := k.withAlias(ref, match, 0); e != nil || err != nil {
			return e, err
		}
	}
	return k.unmatchedName(ref)
}

// prefersLeft reports whether a name that count columns have means the first. It does
// if the others echo it or, in ClickHouse's dialect, if each table of a lone join has one.
func (k *block) prefersLeft(name string, match matcher, count int) bool {
	if k.clickHouse() && len(k.from.tables) == 2 && count == 2 {
		_, count = find(k.from.tables[0].columns, columnName, name, match)
		return count == 1
	}
	for _, c := range k.from.columns {
		if c.echo && match(c.name, name) {
			count--
		}
	}
	return count == 1
}

// dottedName resolves a name with dots: a table's column, a column of a Nested, or a tuple's element.
func (k *block) dottedName(ref *sql.ColumnRef) (value expr.Expr, err error) {
	if k.local(cmp.Or(ref.Schema, ref.Table)) == nil {
		if value, err = k.qualifiedName(ref); err == nil || sqlerr.From(err).Code == sqlerr.AmbiguousColumn {
			return value, err
		}
		if flat, missing := k.name(&sql.ColumnRef{Pos: ref.Pos, Table: ref.Schema, Name: ref.Table + "." + ref.Name}); missing == nil {
			return flat, nil
		}
	}
	if table, _ := k.visible(ref, ref.Schema, ref.Table); table.scopeTable != nil && err != nil {
		if _, count := findBest(k.from.columns, columnName, ref.Table); count == 0 {
			return nil, err
		}
	}
	whole, missing := k.name(&sql.ColumnRef{Pos: ref.Pos, Table: ref.Schema, Name: ref.Table})
	if missing != nil || err != nil && !hasElements(whole.Type()) {
		return nil, cmp.Or(err, missing)
	}
	return k.element(ref, whole, ref.Name)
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
	if table, err := k.visible(ref, "", ref.Name); err != nil {
		return nil, err
	} else if table.scopeTable != nil {
		return k.wholeRow(ref, table)
	}
	switch strings.ToLower(ref.Name) {
	case "user":
		return k.apply(ref, "current_user")
	case "inf":
		return &expr.Const{Value: column.ConstFloat(column.TypeFloat64, math.Inf(1))}, nil
	case "nan":
		return &expr.Const{Value: column.ConstFloat(column.TypeFloat64, math.NaN())}, nil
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
		return k.read(table.owner, ref, table.columns[i]), nil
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
