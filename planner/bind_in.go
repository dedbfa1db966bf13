package planner

import (
	"cmp"
	"slices"
	"strings"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/sql"
	"github.com/pgch/pgch/sqlerr"
	"github.com/pgch/pgch/vexec/expr"
	"github.com/pgch/pgch/vexec/fn"
)

func (k *block) in(e *sql.In) (result expr.Expr, err error) {
	if query := cmp.Or(e.Query, k.tableOfIn(e)); query != nil {
		result, err = k.inQuery(e, query)
	} else {
		result, err = k.inList(e)
		if _, isRow := e.Expr.(*sql.Row); err == nil && isRow && k.clickHouse() { // whose tuples are never NULL
			result, err = k.coalesce(result, boolConst(false))
		}
	}
	if err != nil || !e.Not {
		return result, err
	}
	return k.apply(e, "not", result)
}

// inQuery tests a lambda's parameter, which no join can read, against an array of the query's rows.
func (k *block) inQuery(e *sql.In, query *sql.Query) (expr.Expr, error) {
	if len(k.locals) > 0 {
		value, err := k.expr(e.Expr)
		if err != nil {
			return nil, err
		}
		if readsLambdaParam(value) {
			array, err := k.arraySubquery(&sql.Array{Pos: e.Pos, Query: query})
			if err != nil {
				return nil, err
			}
			return k.inVaryingArray(e, []expr.Expr{value}, array)
		}
	}
	return k.inSubquery(e, e.Expr, query, false)
}

// tableOfIn returns the query that "x IN table" stands for, or nil if e is not of that form.
func (k *block) tableOfIn(e *sql.In) *sql.Query {
	if len(e.List) != 1 || !e.Bare && !k.clickHouse() {
		return nil
	}
	ref, ok := e.List[0].(*sql.ColumnRef)
	if !ok || ref.Schema != "" {
		return nil
	}
	if value, err := k.name(ref); err == nil {
		if _, isWholeRow := value.(*expr.Call); !isWholeRow || value.Type().Kind != column.Record {
			return nil
		}
		if table, _ := k.visible(ref, ref.Table, ref.Name); table.scopeTable == nil {
			return nil
		}
	} else if code := sqlerr.From(err).Code; code != sqlerr.UndefinedColumn && code != sqlerr.UndefinedTable {
		return nil
	}
	from := &sql.TableRef{TableName: sql.TableName{Pos: ref.Pos, Schema: ref.Table, Name: ref.Name}}
	return &sql.Query{Pos: ref.Pos, Body: &sql.Select{Pos: ref.Pos, Items: []sql.SelectItem{{Expr: &sql.Star{Pos: ref.Pos}}}, From: from}}
}

// nesting counts the arrays and tuples around a type's first plain value.
func nesting(t *column.Type) int {
	switch {
	case t.Kind == column.Array:
		return 1 + nesting(t.Elem)
	case t.Kind == column.Record && len(t.Fields) > 0:
		return 1 + nesting(t.Fields[0].Type)
	}
	return 0
}

// candidates binds the list of an IN as rows like value. A lone array or tuple that
// is nested deeper than value is itself the list. An array that varies is returned whole.
func (k *block) candidates(e *sql.In, value []expr.Expr) (rows [][]expr.Expr, array expr.Expr, err error) {
	for _, item := range e.List {
		row, err := k.row(item)
		if err != nil {
			return nil, nil, err
		}
		rows = append(rows, row)
	}
	depth := nesting(value[0].Type()) + int(bit(len(value) > 1))
	mayBeList := len(rows) == 1 && len(rows[0]) == 1 && (e.Bare || k.clickHouse() || value[0].Type().Kind != column.Unknown)
	if lone := rows[0][0]; mayBeList && nesting(lone.Type()) > depth {
		var members []expr.Expr
		switch c, constant := lone.(*expr.Const); {
		case lone.Type().Kind == column.Record:
			members, err = k.fieldsOf(e, lone)
		case constant:
			members = elementsOf(c)
		default:
			return nil, lone, nil
		}
		rows = slices.Collect(slices.Chunk(members, 1))
	}
	isPlain := func(row []expr.Expr) bool { return len(row) == 1 && row[0].Type().Kind != column.Record }
	if k.clickHouse() && len(value) > 1 && len(rows) == len(value) && slices.ContainsFunc(rows, isPlain) {
		return [][]expr.Expr{slices.Concat(rows...)}, nil, err // (a, b) IN (1, 2)
	}
	for i, row := range rows {
		switch {
		case err != nil:
		case len(value) > 1 && len(row) == 1 && row[0].Type().Kind == column.Record:
			rows[i], err = k.fieldsOf(e, row[0])
		case len(value) == 1 && len(row) > 1 && value[0].Type().Kind == column.Record:
			var tuple expr.Expr
			tuple, err = k.tuple(e, row)
			rows[i] = []expr.Expr{tuple}
		}
	}
	return rows, nil, err
}

// inVaryingArray tests membership of an array that is not constant.
func (k *block) inVaryingArray(e *sql.In, value []expr.Expr, array expr.Expr) (_ expr.Expr, err error) {
	if len(value) > 1 {
		if value[0], err = k.tuple(e, value); err != nil {
			return nil, err
		}
	}
	has, err := k.apply(e, "has", array, value[0])
	if err != nil {
		return nil, err
	}
	if has, err = k.cast(has, column.TypeBool, fn.Explicit); err != nil || !value[0].Type().Nullable {
		return has, err
	}
	return k.choice([]expr.Expr{k.builtIn("isNull", value[0])}, []expr.Expr{nullConst(column.TypeBool), has})
}

func (k *block) inList(e *sql.In) (expr.Expr, error) {
	value, err := k.row(e.Expr)
	if err != nil {
		return nil, err
	}
	rows, array, err := k.candidates(e, value)
	if err != nil {
		return nil, err
	} else if array != nil {
		return k.inVaryingArray(e, value, array)
	}
	if k.clickHouse() { // whose IN does not see a NULL in its list
		rows = slices.DeleteFunc(rows, func(row []expr.Expr) bool { return slices.ContainsFunc(row, expr.IsNull) })
	}
	if len(rows) == 0 {
		return k.inNothing(e, value[0])
	}
	if len(value) == 1 && len(rows) > 1 {
		if set := k.inConstants(value[0], rows); set != nil {
			return set, nil
		}
	}

	for i := range value {
		if value[i], err = k.reusable(value[i], len(rows)-1); err != nil {
			return nil, err
		}
	}
	terms := make([]expr.Expr, len(rows))
	for i, row := range rows {
		if terms[i], err = k.compareRows(e, "=", value, row); err != nil {
			return nil, err
		}
	}
	return logic(true, terms), nil
}

// inNothing is false, or NULL for a NULL value.
func (k *block) inNothing(n sql.Node, value expr.Expr) (expr.Expr, error) {
	if !value.Type().Nullable {
		return boolConst(false), nil
	}
	isNull, err := k.apply(n, "isNull", value)
	if err != nil {
		return nil, err
	}
	return k.choice([]expr.Expr{isNull}, []expr.Expr{nullConst(column.TypeBool), boolConst(false)})
}

// inConstants returns a lookup in a set, or nil unless the rows are single
// constants that share a type with value. Comparing one by one then gives the
// answer, or the error.
func (k *block) inConstants(value expr.Expr, rows [][]expr.Expr) expr.Expr {
	all := append(make([]expr.Expr, 0, 1+len(rows)), value)
	for _, row := range rows {
		if len(row) != 1 || !expr.IsConst(row[0]) {
			return nil
		}
		all = append(all, row[0])
	}
	all, err := k.unify(all)
	if err != nil {
		return nil
	}
	set := &column.Vector{Type: typeOfAny(all[1:])}
	for _, e := range all[1:] {
		member, ok := expr.Fold(canonical(e)).(*expr.Const)
		if !ok {
			return nil
		}
		set.Append(member.Value)
	}
	return &expr.In{Value: canonical(all[0]), Set: set}
}

// inCall binds one of the functions that stand for IN, such as globalNotIn.
func (k *block) inCall(e *sql.Call) (expr.Expr, error) {
	if len(e.Args) != 2 {
		return nil, wrongArguments(e, "(value, set)")
	}
	name := strings.ToLower(e.Name)
	in := &sql.In{Pos: e.Pos, Expr: e.Args[0]}
	switch set := e.Args[1].(type) {
	case *sql.Subquery:
		in.Query = set.Query
	case *sql.Row:
		in.List = set.Items
	default:
		in.List, in.Bare = e.Args[1:], true
	}
	found, err := k.in(in)
	if err == nil && strings.Contains(name, "null") {
		found, err = k.coalesce(found, boolConst(false))
	}
	if err != nil || !strings.Contains(name, "not") {
		return found, err
	}
	return k.apply(e, "not", found)
}
