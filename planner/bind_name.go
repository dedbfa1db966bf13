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
// if the others echo it or, in ClickHouse's dialect, if each table of a lone join has one
// or one subquery has them all, as from the * of a join.
func (k *block) prefersLeft(name string, match matcher, count int) bool {
	if k.clickHouse() && len(k.from.tables) == 1 {
		return spelledExactly(k.from.columns, name)
	}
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

func spelledExactly(columns []scopeColumn, name string) bool {
	_, count := find(columns, columnName, name, exactly)
	return count > 0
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
	if missing == nil {
		if value, err := k.subcolumn(ref, whole); value != nil || err != nil {
			return value, err
		}
	}
	if missing != nil || err != nil && !hasElements(whole.Type()) {
		return nil, cmp.Or(err, missing)
	}
	return k.element(ref, whole, ref.Name)
}

// subcolumn binds ClickHouse's a.size0 and x.null, and returns nil for any other name.
func (k *block) subcolumn(ref *sql.ColumnRef, whole expr.Expr) (expr.Expr, error) {
	switch t := whole.Type(); {
	case ref.Name == "size0" && (t.Kind == column.Array || t.Kind == column.Map):
		return k.apply(ref, "length", whole)
	case ref.Name == "null" && t.Nullable && t.Kind != column.Record:
		return k.apply(ref, "toUInt8", k.builtIn("isNull", whole))
	}
	return nil, nil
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
	if hidden, err := k.hiddenColumn(ref); hidden != nil || err != nil {
		return hidden, err
	}
	if i := k.writtenAs(k.from.columns, ref.Name); i >= 0 {
		return k.mention(ref, k.from.columns[i]), nil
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

// writtenAs finds the one column that a name such as "count()" spells the call of, or returns -1.
func (k *block) writtenAs(columns []scopeColumn, name string) int {
	dialect := sql.Postgres
	if k.clickHouse() {
		dialect = sql.ClickHouse
	}
	parsed, _ := sql.ParseExpr(name, dialect) // a name that does not parse spells no call
	wanted, ok := parsed.(*sql.Call)
	if !ok {
		return -1
	}
	spelling := func(c *scopeColumn) string {
		if c.written == nil {
			return ""
		}
		call := *c.written
		call.Name, call.Star = strings.ToLower(call.Name), false
		return sql.Format(&call)
	}
	if i, count := find(columns, spelling, spelling(&scopeColumn{written: wanted}), exactly); count == 1 {
		return i
	}
	return -1
}

func (k *block) qualifiedName(ref *sql.ColumnRef) (expr.Expr, error) {
	table, err := k.qualifier(ref, ref.Schema, ref.Table)
	if err != nil {
		return nil, err
	}
	switch i, count := findBest(table.columns, columnName, ref.Name); {
	case count == 0:
		if hidden, err := k.hiddenColumn(ref); hidden != nil || err != nil {
			return hidden, err
		}
		if i := k.writtenAs(table.columns, ref.Name); i >= 0 {
			return k.read(table.owner, ref, table.columns[i]), nil
		}
		return nil, errorAt(ref, sqlerr.UndefinedColumn, "column %s.%s does not exist", ref.Table, ref.Name).
			Suggest(ref.Name, columnNames(table.columns))
	case count == 1 || k.clickHouse() && spelledExactly(table.columns, ref.Name):
		return k.read(table.owner, ref, table.columns[i]), nil
	}
	return nil, ambiguous(ref)
}
