package planner

import (
	"slices"
	"strconv"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/sql"
	"github.com/pgch/pgch/sqlerr"
	"github.com/pgch/pgch/vexec/expr"
	"github.com/pgch/pgch/vexec/fn"
)

// row binds the items of a row value. Any other expression is a row of one.
func (k *block) row(e sql.Expr) ([]expr.Expr, error) {
	if row, ok := e.(*sql.Row); ok && len(row.Items) > 0 {
		return k.rowItems(row)
	}
	return k.exprs([]sql.Expr{e})
}

// rowItems binds the items of a row, where t.* and (x).* stand for several.
func (k *block) rowItems(row *sql.Row) ([]expr.Expr, error) {
	values := make([]expr.Expr, 0, len(row.Items))
	for _, item := range row.Items {
		field, isField := item.(*sql.Field)
		_, expands := item.(*sql.Star)
		if isField && field.Name == "" {
			item, expands = field.Expr, true
		}
		value, err := k.expr(item)
		if err != nil {
			return nil, err
		}
		fields := []expr.Expr{value}
		if expands {
			if fields, err = k.fieldsOf(item, value); err != nil {
				return nil, err
			}
		}
		if values = append(values, fields...); len(values) > maxColumns {
			return nil, tooMany(row, "entries in a row")
		}
	}
	return values, nil
}

// rowValue binds a row as one value.
func (k *block) rowValue(e *sql.Row) (expr.Expr, error) {
	values, err := k.rowItems(e)
	if err != nil {
		return nil, err
	}
	return k.tuple(e, values)
}

// tuple makes a record whose fields have no names of their own.
func (k *block) tuple(e sql.Node, values []expr.Expr) (expr.Expr, error) {
	names := make([]string, len(values))
	for i := range names {
		names[i] = "f" + strconv.Itoa(i+1)
	}
	return k.record(e, names, values)
}

// record makes one value of several.
func (b *binder) record(n sql.Node, names []string, values []expr.Expr) (e expr.Expr, err error) {
	fields, args := make([]column.Field, len(values)), make([]expr.Expr, len(values))
	for i, value := range values {
		if args[i], err = b.settled(value); err != nil {
			return nil, at(n, err)
		}
		fields[i] = column.Field{Name: names[i], Type: args[i].Type()}
	}
	call := &expr.Call{Func: fn.Row(fields), Args: args}
	if !expr.AllConst(args) {
		return call, nil
	}
	return foldAt(n, call), nil
}

// field binds (x).name.
func (k *block) field(e *sql.Field) (expr.Expr, error) {
	if e.Name == "" {
		return nil, sqlerr.Unsupported(`row expansion via "*" in this place`)
	}
	record, err := k.expr(e.Expr)
	if err != nil {
		return nil, err
	}
	return k.element(e, record, e.Name)
}

// hasElements reports whether a dot and a name may follow a value.
func hasElements(t *column.Type) bool {
	return t.Kind == column.Record || t.Kind == column.Map || t.Kind == column.Array && hasElements(t.Elem)
}

func (k *block) element(e sql.Node, record expr.Expr, name string) (expr.Expr, error) {
	t := record.Type()
	if t.Kind != column.Record && hasElements(t) {
		return k.apply(e, "tupleElement", record, textConst(name))
	}
	if t.Kind != column.Record {
		return nil, sqlerr.New(sqlerr.WrongObjectType, "column notation .%s applied to type %s, which is not a composite type", name, t.PGName())
	}
	i, count := findBest(t.Fields, func(f *column.Field) string { return f.Name }, name)
	if count == 0 {
		return nil, sqlerr.New(sqlerr.UndefinedColumn, "could not identify column %q in record data type", name)
	} else if count > 1 {
		return nil, sqlerr.New(sqlerr.AmbiguousColumn, "column reference %q is ambiguous", name)
	}
	return k.fieldAt(e, record, i)
}

func (b *binder) fieldAt(n sql.Node, record expr.Expr, i int) (expr.Expr, error) {
	if call, ok := record.(*expr.Call); ok && call.Func.Name == rowName {
		return call.Args[i], nil
	}
	return b.apply(n, "tupleElement", record, int32Const(int64(i+1)))
}

// fieldsOf returns every field of a record.
func (k *block) fieldsOf(n sql.Node, record expr.Expr) (fields []expr.Expr, err error) {
	t := record.Type()
	if t.Kind != column.Record {
		return nil, errorAt(n, sqlerr.WrongObjectType, "type %s is not composite", t.PGName())
	}
	if call, ok := record.(*expr.Call); ok && call.Func.Name == rowName {
		return slices.Clone(call.Args), nil
	}
	if record, err = k.reusable(record, len(t.Fields)); err != nil {
		return nil, err
	}
	fields = make([]expr.Expr, len(t.Fields))
	for i := range fields {
		if fields[i], err = k.fieldAt(n, record, i); err != nil {
			return nil, err
		}
	}
	return fields, nil
}

// expandFields adds (x).* to the select list.
func (k *block) expandFields(e *sql.Field) error {
	whole := item{syntax: e.Expr, pos: e.Pos}
	if err := k.bindItem(&whole); err != nil {
		return err
	}
	fields, err := k.fieldsOf(e, whole.value)
	for i, value := range fields {
		it := whole
		it.name, it.syntax, it.value = whole.value.Type().Fields[i].Name, e, value
		k.items = append(k.items, &it)
	}
	return err
}

// testFields binds IS NULL or IS NOT NULL of a record, which must hold of every field.
func (k *block) testFields(e *sql.Operator, record expr.Expr) (expr.Expr, error) {
	terms, err := k.fieldsOf(e, record)
	if err != nil || len(terms) == 0 {
		return boolConst(true), err
	}
	for i, field := range terms {
		if terms[i], err = k.apply(e, e.Name, field); err != nil {
			return nil, err
		}
	}
	return logic(false, terms), nil
}

// compareRows compares rows item by item, from the left.
func (k *block) compareRows(n sql.Node, operator string, left, right []expr.Expr) (e expr.Expr, err error) {
	if len(left) != len(right) {
		return nil, errorAt(n, sqlerr.SyntaxError, "unequal number of entries in row expressions")
	}
	if len(left) > maxColumns {
		return nil, tooMany(n, "entries in a row")
	}
	if operator == "=" || operator == "<>" || operator == "isDistinctFrom" || len(left) == 1 {
		terms := make([]expr.Expr, len(left))
		for i := range terms {
			if terms[i], err = k.apply(n, operator, left[i], right[i]); err != nil {
				return nil, err
			}
		}
		return logic(operator != "=", terms), nil
	}

	// The first pair that is not equal decides, and gives NULL if it holds one.
	first := [2]expr.Expr{left[0], right[0]}
	for i := range first {
		if first[i], err = k.reusable(first[i], 1); err != nil {
			return nil, err
		}
	}
	tied, err := k.apply(n, "=", first[:]...)
	if err != nil {
		return nil, err
	}
	decided, err := k.apply(n, operator[:1], first[:]...)
	if err != nil {
		return nil, err
	}
	rest, err := k.compareRows(n, operator, left[1:], right[1:])
	if err != nil {
		return nil, err
	}
	return k.choice([]expr.Expr{tied}, []expr.Expr{rest, decided})
}
