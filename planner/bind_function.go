package planner

import (
	"math"
	"slices"
	"strings"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/sql"
	"github.com/pgch/pgch/sqlerr"
	"github.com/pgch/pgch/vexec"
	"github.com/pgch/pgch/vexec/expr"
	"github.com/pgch/pgch/vexec/fn"
)

var unbuiltTableFunctions = strings.Fields("remote cluster dictionary")

// functions binds one or more functions in FROM, whose rows stand side by side.
func (b *binder) functions(env environment, from *sql.RowsFrom) (node, scope, error) {
	lateral := env
	lateral.outer = env.lateral()
	k := &block{binder: b, env: lateral, clause: clauseRules{name: "functions in FROM"}}
	if f := from.Functions[0]; len(from.Functions) == 1 && !from.Ordinality && f.Schema == "" {
		switch name := strings.ToLower(f.Name); {
		case isFileFunction(name), name == FormatFunction && k.namesFormat(f):
			return b.fileTable(env, from)
		case name == "merge" && f.Columns == nil:
			return b.mergedTables(env, from)
		}
	}
	f := &functionScan{block: k, syntax: from, expansion: new(expand), result: result{root: oneRow()}}
	for _, function := range from.Functions {
		if err := f.add(function); err != nil {
			return nil, scope{}, at(function, err)
		}
	}
	if len(f.expansion.calls) > 0 {
		f.expansion.input, f.root = f.root, f.expansion
	}
	if from.Ordinality {
		number := int64Const(1)
		if len(f.expansion.calls) > 0 {
			f.expansion.ordinality = b.newColumn("ordinality", column.TypeInt64)
			number = f.expansion.ordinality
		}
		f.show("ordinality", number, from)
	}
	root, names, err := b.asTable(f.result, from.Functions[0].Name)
	if err == nil {
		names, err = names.aliased(from, from.Alias)
	}
	if err != nil {
		return nil, scope{}, err
	}
	names.tables[0].scalar = f.scalar && len(names.columns) == 1
	return root, names, nil
}

// functionScan gathers the columns of the functions in one item of FROM.
type functionScan struct {
	*block
	result
	syntax    *sql.RowsFrom
	expansion *expand
	// scalar says that a function gave a single value and not a record.
	scalar bool
}

func (f *functionScan) alone() bool { return len(f.syntax.Functions) == 1 }

func (f *functionScan) add(function *sql.TableFunction) error {
	call := &sql.Call{Pos: function.Pos, Schema: function.Schema, Name: function.Name, Args: function.Args}
	name := strings.ToLower(function.Name)
	isOwn := function.Schema == "" || function.Schema == "information_schema" && strings.HasPrefix(name, "_pg_")
	switch plain := f.alone() && !f.syntax.Ordinality && function.Columns == nil; {
	case rowGenerator(name) != nil && isOwn:
		if !plain {
			return sqlerr.Unsupported("%s with ORDINALITY, a column definition list or other functions", name)
		}
		return rowGenerator(name)(f, call)
	case slices.Contains(unbuiltTableFunctions, name):
		return sqlerr.Unsupported("table function %s", function.Name)
	case !fn.IsSet(name) || !isOwn:
		return f.addScalar(function, call)
	}
	args, err := f.callArguments(call)
	if err != nil {
		return err
	}
	if name == "generate_series" && f.alone() && !f.syntax.Ordinality && function.Columns == nil && f.areFixedIntegers(args) {
		return f.series(call, args)
	}
	if f.root, err = f.supply(f.root, args...); err != nil {
		return err
	}
	if name != "unnest" || len(args) < 2 {
		return f.addSet(function, args, f.alone())
	}
	for i := range args {
		if err := f.addSet(function, args[i:i+1], false); err != nil {
			return err
		}
	}
	return nil
}

func (f *functionScan) addScalar(function *sql.TableFunction, call *sql.Call) error {
	value, err := f.expr(call)
	if err != nil {
		return err
	}
	if !f.alone() {
		return sqlerr.Unsupported("a function that returns no set beside others in ROWS FROM")
	}
	if f.root, err = f.supply(f.root, value); err != nil {
		return err
	}
	if value.Type().Kind == column.Record {
		var definitions []definition
		value = f.store(&definitions, "", value)
		f.root = computed(f.root, definitions)
	}
	return f.addValue(function, function.Name, value, true)
}

func (f *functionScan) addSet(function *sql.TableFunction, args []expr.Expr, alone bool) (err error) {
	var shape []column.Field
	if registered, _ := fn.LookupSet(function.Name); registered.Shaped != nil {
		if shape, err = f.definedFields(function.Columns); err != nil {
			return err
		}
	}
	call, err := f.resolveSet(function, function.Name, args, shape...)
	if err != nil {
		return err
	}
	f.expansion.calls = append(f.expansion.calls, call)
	values := make([]expr.Expr, len(call.columns))
	for i, id := range call.columns {
		values[i] = f.columnOf(id)
	}
	switch unnestsRecords := call.function.Name == "unnest" && args[0].Type().Elem != nil && args[0].Type().Elem.Kind == column.Record; {
	case shape != nil || unnestsRecords:
	case len(values) == 1:
		return f.addValue(function, call.function.Fields[0].Name, values[0], alone)
	case function.Columns != nil:
		return sqlerr.New(sqlerr.SyntaxError, "a column definition list is redundant for a function with OUT parameters")
	}
	return f.addFields(function, call.function.Fields, values)
}

func (f *functionScan) show(name string, value expr.Expr, n sql.Node) {
	f.result.columns = append(f.result.columns, output{name: name, value: value, pos: sql.Pos(n.Position())})
}

// addValue adds a function's one value or, if that is a record, its fields.
func (f *functionScan) addValue(function *sql.TableFunction, name string, value expr.Expr, alone bool) error {
	t := value.Type()
	if t.Kind != column.Record {
		if function.Columns != nil {
			return sqlerr.New(sqlerr.SyntaxError, `a column definition list is only allowed for functions returning "record"`)
		}
		// A column that the function does not name is named after the alias.
		if alias := f.syntax.Alias.Name; alone && alias != "" && strings.EqualFold(name, function.Name) {
			name = alias
		}
		f.scalar = true
		f.show(name, value, function)
		return nil
	}
	values, err := f.fieldsOf(function, value)
	if err != nil {
		return err
	}
	return f.addFields(function, t.Fields, values)
}

// addFields adds the values of a record's fields, as any column definition list names and types them.
func (f *functionScan) addFields(function *sql.TableFunction, fields []column.Field, values []expr.Expr) (err error) {
	if function.Columns != nil {
		if fields, err = f.definedFields(function.Columns); err != nil {
			return err
		}
		if len(fields) != len(values) {
			return sqlerr.New(sqlerr.DatatypeMismatch, "function return row and query-specified return row do not match")
		}
	}
	for i, field := range fields {
		if values[i], err = f.assign(function, values[i], field); err != nil {
			return err
		}
		f.show(field.Name, values[i], function)
	}
	return nil
}

func (b *binder) definedFields(definitions []sql.ColumnDef) (fields []column.Field, err error) {
	if len(definitions) > maxColumns {
		return nil, tooMany(definitions[maxColumns], "columns")
	}
	for _, d := range definitions {
		if slices.ContainsFunc(fields, func(f column.Field) bool { return f.Name == d.Name }) {
			return nil, errorAt(d, sqlerr.DuplicateColumn, "column name %q specified more than once", d.Name)
		}
		t, err := ResolveType(d.Type)
		if err != nil {
			return nil, err
		}
		fields = append(fields, column.Field{Name: d.Name, Type: t.WithNullable(true)})
	}
	return fields, nil
}

func (f *functionScan) scanNumbers(start, count uint64) expr.Expr {
	names := f.scopeOf("", "numbers", []column.Field{{Name: "number", Type: column.TypeUInt64}})
	f.root = f.scan("numbers", vexec.Numbers{Start: start, Count: count}, float64(count), names)
	return &names.columns[0].Column
}

// areFixedIntegers reports whether the arguments of a series are integers known before it runs.
func (b *binder) areFixedIntegers(args []expr.Expr) bool {
	return (len(args) == 2 || len(args) == 3) && !slices.ContainsFunc(args, func(arg expr.Expr) bool {
		t := b.refreshed(arg).Type()
		return !t.IsInteger() && t.Kind != column.Unknown || readsColumns(arg) || expr.IsVolatile(arg) || expr.Contains(arg, isOuterValue)
	})
}

// series computes start + step*i over numbers, which all cores can scan and whose count is known.
func (f *functionScan) series(call *sql.Call, bound []expr.Expr) (err error) {
	t, args, isEmpty := column.TypeInt32, [3]int64{2: 1}, false
	for i, e := range bound {
		if from := f.refreshed(e).Type(); from.Kind == column.Unknown {
			if e, err = f.cast(e, t, fn.Implicit); err != nil {
				return at(call.Args[i], err)
			}
		} else if !widens(from, column.TypeInt32) {
			t = column.TypeInt64
		}
		if e, err = f.cast(e, column.TypeInt64, fn.Explicit); err != nil {
			return at(call.Args[i], err)
		}
		value, err := f.constant(call.Args[i], e, "argument of generate_series")
		if err != nil {
			return err
		}
		args[i], isEmpty = value.Int(0), isEmpty || value.IsNull(0)
	}

	start, stop, step := args[0], args[1], args[2]
	var count uint64
	switch {
	case isEmpty:
	case step == 0:
		return sqlerr.New(sqlerr.InvalidParameterValue, "step size cannot equal zero")
	case step > 0 && start <= stop:
		count = min(uint64(stop-start)/uint64(step), math.MaxInt64) + 1
	case step < 0 && start >= stop:
		count = min(uint64(start-stop)/uint64(-step), math.MaxInt64) + 1
	}
	distance := column.TypeInt64
	if stop < start != (stop-start < 0) { // The difference has overflowed.
		distance = column.TypeInt128
	}
	value, err := f.cast(f.scanNumbers(0, count), distance, fn.Explicit)
	if err == nil && step != 1 {
		value, err = f.apply(call, "*", value, int64Const(step))
	}
	if err == nil {
		value, err = f.apply(call, "+", value, int64Const(start))
	}
	if err == nil {
		value, err = f.cast(value, t, fn.Explicit)
	}
	if err != nil {
		return err
	}
	return f.addValue(f.syntax.Functions[0], "generate_series", value, true)
}
