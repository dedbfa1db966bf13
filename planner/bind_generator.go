package planner

import (
	"math"
	"math/rand/v2"
	"strconv"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/sql"
	"github.com/pgch/pgch/sqlerr"
	"github.com/pgch/pgch/vexec/expr"
	"github.com/pgch/pgch/vexec/fn"
)

// rowGenerator finds one of ClickHouse's table functions that make rows, by its name in lower case.
func rowGenerator(name string) func(*functionScan, *sql.Call) error {
	switch name {
	case "numbers", "numbers_mt":
		return (*functionScan).numbers
	case "zeros", "zeros_mt":
		return (*functionScan).zeros
	case "generaterandom":
		return (*functionScan).randomRows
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
	f.result.columns = []output{{name: "zero", value: defaultConst(column.TypeUInt8), pos: call.Pos}}
	return err
}

// randomRows binds generateRandom('name Type, ...' [, seed [, longest string [, longest array]]]), whose rows never end.
func (f *functionScan) randomRows(call *sql.Call) error {
	const endless, usualLength = math.MaxInt64 / 4, 10 // so that estimates can add it up
	if len(call.Args) < 1 || len(call.Args) > 4 {
		return wrongArguments(call, "('name Type, ...' [, seed [, max_string_length [, max_array_length]]])")
	}
	k := f.standalone(f.env, f.clause.name)
	structure, err := k.knownText(call.Args[0])
	if err != nil {
		return err
	}
	fields, err := Structure(structure)
	if err != nil {
		return at(call.Args[0], err)
	}
	args, seeded := [...]uint64{rand.Uint64(), usualLength, usualLength}, false
	for i, e := range call.Args[1:] {
		value, err := k.constantOf(e, column.TypeUInt64, "argument of "+call.Name)
		if err != nil {
			return err
		}
		if !value.IsNull(0) {
			args[i], seeded = uint64(value.Int(0)), seeded || i == 0
		}
	}
	if !seeded {
		f.singleUse, f.stability = true, fn.Volatile
		f.volatileCalls++
	}
	sizes := fn.RandomSizes{String: int(min(args[1], fn.MaxRandomSize+1)), Array: int(min(args[2], fn.MaxRandomSize+1))}
	number, seeds := f.scanNumbers(0, endless), rand.NewPCG(args[0], 0)
	for _, field := range fields {
		draw, err := fn.RandomValues(field.Type, sizes)
		if err != nil {
			return at(call.Args[0], err)
		}
		seed := &expr.Const{Value: column.ConstInt(column.TypeUInt64, int64(seeds.Uint64()))}
		f.show(field.Name, &expr.Call{Func: draw, Args: []expr.Expr{seed, number}}, call)
	}
	return nil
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
