package planner

import (
	"regexp"
	"slices"
	"strings"

	"github.com/pgch/pgch/sql"
	"github.com/pgch/pgch/sqlerr"
)

// starColumn is the syntax of a column that a star stands for, to which APPLY adds calls.
type starColumn struct {
	*sql.Star
	owner  *enclosing
	column scopeColumn
}

// appliedLambda is the syntax of a lambda that APPLY gives its argument.
type appliedLambda struct {
	*sql.Lambda
	argument sql.Expr
}

// addItems adds to the select list what one of its entries stands for.
func (k *block) addItems(syntax sql.SelectItem, hasFrom bool) error {
	switch e := syntax.Expr.(type) {
	case *sql.Star:
		return k.expandStar(e, hasFrom)
	case *sql.Field:
		if e.Name == "" {
			return k.expandFields(e)
		}
	case *sql.Call:
		if strings.EqualFold(e.Name, "untuple") && len(e.Args) == 1 && !hasAggregateClause(e) {
			first := len(k.items)
			err := k.expandFields(&sql.Field{Pos: e.Pos, Expr: e.Args[0]})
			for _, it := range k.items[first:] {
				if syntax.Alias != "" {
					it.name = syntax.Alias + "." + it.name
				}
			}
			return err
		}
	}
	k.items = append(k.items, k.newItem(syntax))
	return nil
}

func (k *block) expandStar(star *sql.Star, hasFrom bool) (err error) {
	columns, owner := k.from.columns, (*enclosing)(nil)
	if star.Table != "" {
		table, err := k.qualifier(star, star.Schema, star.Table)
		if _, count := findBest(columns, columnName, star.Table); err != nil && count == 1 && star.Transforms == nil {
			return k.expandFields(&sql.Field{Pos: star.Pos, Expr: &sql.ColumnRef{Pos: star.Pos, Table: star.Schema, Name: star.Table}})
		} else if err != nil {
			return err
		}
		columns, owner = table.columns, table.owner
	} else if !hasFrom {
		return errorAt(star, sqlerr.SyntaxError, "SELECT * with no tables specified is not valid")
	}
	var items []*item
	for _, c := range columns {
		if !c.notInStar || star.Columns != nil && star.Columns.Names != nil {
			items = append(items, &item{name: c.name, pos: star.Pos, syntax: &starColumn{star, owner, c}})
		}
	}
	if star.Columns != nil {
		if items, err = chosen(items, star.Columns, true); err != nil {
			return err
		}
	}
	for _, t := range star.Transforms {
		if items, err = k.transformed(items, t); err != nil {
			return err
		}
	}
	for _, it := range items {
		if c, ok := it.syntax.(*starColumn); ok {
			it.syntax, it.value, it.written = nil, k.read(owner, star, c.column), c.column.written
		}
	}
	k.items = append(k.items, items...)
	return nil
}

// overAllColumns spells out a scalar call such as cityHash64(*).
func (k *block) overAllColumns(e *sql.Call) *sql.Call {
	call := *e
	call.Star = false
	for _, c := range k.from.columns {
		if !c.notInStar {
			call.Args = append(call.Args, &starColumn{Star: &sql.Star{Pos: e.Pos}, column: c})
		}
	}
	return &call
}

// chosen returns the items that a set picks. With strict, each of its names must pick one.
func chosen(items []*item, set *sql.ColumnSet, strict bool) (picked []*item, err error) {
	if set.Names == nil {
		pattern, err := regexp.Compile(set.Pattern)
		if err != nil {
			return nil, errorAt(set, sqlerr.InvalidRegularExpression, "invalid regular expression: %v", err)
		}
		return slices.DeleteFunc(slices.Clone(items), func(it *item) bool { return !pattern.MatchString(it.name) }), nil
	}
	if len(set.Names) > maxColumns {
		return nil, tooMany(set, "columns")
	}
	for _, name := range set.Names {
		first, count := findBest(items, func(it **item) string { return (*it).name }, name.Name)
		if count == 0 && strict {
			return nil, errorAt(name, sqlerr.UndefinedColumn, "column %q does not exist", name.Name)
		}
		for _, it := range items {
			if count > 0 && it.name == items[first].name {
				picked = append(picked, it)
			}
		}
	}
	return picked, nil
}

func (k *block) transformed(items []*item, t sql.Transform) ([]*item, error) {
	if t.Except != nil {
		dropped, err := chosen(items, t.Except, t.Strict)
		return slices.DeleteFunc(items, func(it *item) bool { return slices.Contains(dropped, it) }), err
	}
	for _, replacement := range t.Replace {
		replaced, err := chosen(items, &sql.ColumnSet{Names: []sql.Name{{Pos: replacement.Pos, Name: replacement.Name}}}, t.Strict)
		if err != nil {
			return nil, err
		}
		for _, it := range replaced {
			it.syntax = replacement.Expr
		}
	}
	for _, it := range items {
		switch function := t.Apply.(type) {
		case *sql.Lambda:
			it.syntax = &appliedLambda{function, it.syntax}
		case *sql.Call:
			call := *function
			call.Args, it.syntax, it.name = []sql.Expr{it.syntax}, &call, function.Name+"("+it.name+")"
		}
	}
	return items, k.spend(len(items) * (1 + len(t.Replace)))
}
