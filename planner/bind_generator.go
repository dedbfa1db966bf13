package planner

import (
	"math"
	"strconv"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/sql"
	"github.com/pgch/pgch/sqlerr"
	"github.com/pgch/pgch/vexec/expr"
)

// rowGenerator finds one of ClickHouse's table functions that make rows, by its name in lower case.
func rowGenerator(name string) func(*functionScan, *sql.Call) error {
	switch name {
	case "numbers", "numbers_mt":
		return (*functionScan).numbers
	case "zeros", "zeros_mt":
		return (*functionScan).zeros
	case "values":
		return (*functionScan).listedRows
	}
	return nil
}

func (f *functionScan) numbers(call *sql.Call) error {
	if len(call.Args) < 1 || len(call.Args) > 3 {
		return wrongArguments(call, "([start,] count [, step])")
	}
	args, first := [3]uint64{2: 1}, bit(len(call.Args) == 1)
	for i, e := range call.Args {
		value, err := f.standalone(f.env, f.clause.name).constantOf(e, column.TypeUInt64, "argument of "+call.Name)
		if err != nil {
			return err
		}
		if !value.IsNull(0) {
			args[int(first)+i] = uint64(value.Int(0))
		} else if f.runsSubqueries() {
			return errorAt(e, sqlerr.NullValueNotAllowed, "argument of %s must not be null", call.Name)
		}
	}
	start, count, step := args[0], args[1], args[2]
	switch {
	case count > 0 && count-1 > math.MaxUint64-start:
		return sqlerr.New(sqlerr.NumericValueOutOfRange, "the last number is out of range for type UInt64")
	case step == 0:
		return sqlerr.New(sqlerr.InvalidParameterValue, "step size cannot equal zero")
	case step == 1 || count == 0:
		f.show("number", f.scanNumbers(start, count), call)
		return nil
	}
	constant := func(n uint64) expr.Expr { return &expr.Const{Value: column.ConstInt(column.TypeUInt64, int64(n))} }
	f.show("number", f.builtIn("+", f.builtIn("*", f.scanNumbers(0, (count-1)/step+1), constant(step)), constant(start)), call)
	return nil
}

func (f *functionScan) zeros(call *sql.Call) error {
	if len(call.Args) != 1 {
		return wrongArguments(call, "(count)")
	}
	err := f.numbers(call)
	f.result.columns = []output{{"zero", defaultConst(column.TypeUInt8), call.Pos}}
	return err
}

// listedRows binds values(['name Type, ...',] row, ...).
func (f *functionScan) listedRows(call *sql.Call) (err error) {
	if len(call.Args) == 0 {
		return wrongArguments(call, "(['name Type, ...',] row, ...)")
	}
	rows, list := call.Args, &sql.Values{Pos: call.Pos}
	var fields []column.Field
	if text, ok := rows[0].(*sql.Literal); ok && text.Kind == sql.String && len(rows) > 1 {
		// A first string that is no list of columns is a row.
		if fields, err = Structure(text.Text); err == nil {
			rows = rows[1:]
		} else if err != errNoStructure {
			return at(text, err)
		}
	}
	for _, e := range rows {
		items := []sql.Expr{e}
		if row, ok := e.(*sql.Row); ok && len(fields) != 1 {
			items = row.Items
		}
		if list.Rows = append(list.Rows, items); len(items) != len(list.Rows[0]) || fields != nil && len(items) != len(fields) {
			return errorAt(e, sqlerr.SyntaxError, "each row of values must have a value for each column")
		}
	}
	if f.result, err = f.values(f.env, list, fields); err != nil {
		return err
	}
	for i := range f.result.columns {
		if f.result.columns[i].name = "c" + strconv.Itoa(i+1); fields != nil {
			f.result.columns[i].name = fields[i].Name
		}
	}
	return nil
}
