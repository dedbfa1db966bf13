package planner

import (
	"regexp"
	"slices"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/sql"
	"github.com/pgch/pgch/sqlerr"
	"github.com/pgch/pgch/vexec/expr"
)

// ListingCatalog is a Catalog that merge() can search. That of a stored query is none, since its names are fixed.
type ListingCatalog interface {
	// RelationsIn returns the proper name of a schema, which is the current one if written is empty, and those of its tables and views.
	RelationsIn(written string) (schema string, names []string, err error)
}

// mergedTables binds merge([database,] pattern), the rows of all the tables whose names match.
func (b *binder) mergedTables(env environment, from *sql.RowsFrom) (node, scope, error) {
	function := from.Functions[0]
	schema, tables, err := b.standalone(env, "functions in FROM").matchingTables(function)
	if err != nil {
		return nil, scope{}, at(function, err)
	}
	b.singleUse = true // another table may match next time
	results, scopes := make([]result, len(tables)), make([]scope, len(tables))
	var all []scopeColumn
	for i, table := range tables {
		ref := &sql.TableRef{TableName: sql.TableName{Pos: function.Pos, Schema: schema, Name: table}}
		if results[i].root, scopes[i], err = b.table(env, nil, ref); err != nil {
			return nil, scope{}, at(function, err)
		}
		for _, c := range scopes[i].columns {
			if !spelledExactly(all, c.name) {
				all = append(all, c)
			}
		}
		if err := b.spend(queryCost + len(all)*columnCost); err != nil {
			return nil, scope{}, err
		}
	}
	add := func(name string, value func(table int) expr.Expr) {
		for i := range results {
			results[i].columns = append(results[i].columns, output{name: name, value: value(i), pos: function.Pos})
		}
	}
	star := []int{}
	for position, c := range all {
		values, err := b.columnOfEach(scopes, c.name)
		if err != nil {
			return nil, scope{}, at(function, err)
		}
		if add(c.name, func(table int) expr.Expr { return values[table] }); !c.notInStar {
			star = append(star, position)
		}
	}
	if !spelledExactly(all, "_table") {
		add("_table", func(i int) expr.Expr { return &expr.Const{Value: column.ConstString(column.TypeString, tables[i])} })
	}
	root, names, err := b.asTable(b.concatenate(results), function.Name)
	if err == nil {
		names, err = names.starring(star).aliased(from, from.Alias)
	}
	return root, names, err
}

func (k *block) matchingTables(function *sql.TableFunction) (schema string, tables []string, err error) {
	lister, ok := k.ctx.Catalog.(ListingCatalog)
	if !ok {
		return "", nil, sqlerr.Unsupported("merge() in a view").WithHint("Name the tables, with UNION ALL.")
	}
	var args [2]string
	if len(function.Args) < 1 || len(function.Args) > len(args) {
		return "", nil, wrongArguments(&sql.Call{Pos: function.Pos, Name: function.Name}, "([database,] pattern)")
	}
	for i, e := range function.Args {
		if args[len(args)-len(function.Args)+i], err = k.knownText(e); err != nil {
			return "", nil, err
		}
	}
	pattern, err := regexp.Compile(args[1])
	if err != nil {
		return "", nil, sqlerr.New(sqlerr.InvalidRegularExpression, "%v", err)
	}
	if schema, tables, err = lister.RelationsIn(args[0]); err != nil {
		return "", nil, err
	}
	if tables = slices.DeleteFunc(tables, func(name string) bool { return !pattern.MatchString(name) }); len(tables) == 0 {
		return "", nil, sqlerr.New(sqlerr.UndefinedTable, "no table of schema %q matches %q", schema, column.Excerpt(args[1]))
	}
	slices.Sort(tables)
	return schema, tables, nil
}

// columnOfEach returns each table's column of a name in one type, or that type's default if the table has none.
func (b *binder) columnOfEach(tables []scope, name string) (values []expr.Expr, err error) {
	var present []expr.Expr
	for _, table := range tables {
		if i, count := find(table.columns, columnName, name, exactly); count > 0 {
			present = append(present, &table.columns[i].Column)
		}
	}
	if present, err = b.unifyValues(present); err != nil {
		return nil, sqlerr.From(err).WithDetail("The tables differ in column %q.", name)
	}
	absent := defaultConst(typeOfAny(present))
	for _, table := range tables {
		if spelledExactly(table.columns, name) {
			values, present = append(values, present[0]), present[1:]
		} else {
			values = append(values, absent)
		}
	}
	return values, nil
}
