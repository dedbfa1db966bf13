package agg

import (
	"strings"
	"testing"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/sqlerr"
	"github.com/pgch/pgch/vexec/fn"
)

func codeOf(err error) sqlerr.Code {
	if err == nil {
		return ""
	}
	return sqlerr.From(err).Code
}

// TestAnswers pins types and texts. Those of PostgreSQL's functions are what PostgreSQL gives.
func TestAnswers(t *testing.T) {
	money, real := column.DecimalType(10, 2), column.TypeFloat32
	for _, c := range []struct {
		env        *fn.Env
		name       string
		arg        *column.Type
		rows       string
		typ, value string
	}{
		{postgresEnv, "count", column.TypeInt32, "", "Int64", "0"},
		{clickHouseEnv, "count", column.TypeInt32, "1,NULL", "UInt64", "1"},
		{postgresEnv, "sum", column.TypeInt32, "", "Nullable(Int64)", "NULL"},
		{clickHouseEnv, "sum", column.TypeInt32, "", "Int64", "0"},
		{clickHouseEnv, "sum", column.TypeInt32.WithNullable(true), "NULL", "Nullable(Int64)", "NULL"},
		{postgresEnv, "sum", column.TypeUInt32, "4294967295,1", "Nullable(UInt64)", "4294967296"},
		{postgresEnv, "sum", column.TypeUInt64, "18446744073709551615,1", "Nullable(Int128)", "18446744073709551616"},
		{postgresEnv, "sum", column.TypeInt64, "9223372036854775807,1", "Nullable(Decimal(38, 0))", "9223372036854775808"},
		{clickHouseEnv, "sum", column.TypeInt64, "9223372036854775807,1,-2", "Int64", "9223372036854775806"},
		{postgresEnv, "sum", money, "1.5,2", "Nullable(Decimal(38, 2))", "3.50"},
		{postgresEnv, "sum", real, "0.5,-0.5", "Nullable(Float32)", "0"},
		{clickHouseEnv, "sum", real, "0.5", "Float64", "0.5"},
		{postgresEnv, "sum", column.TypeBool, "t,f,t", "Nullable(UInt64)", "2"},
		{postgresEnv, "sum", column.TypeNumeric, "1.50,2", "", "3.50"},
		{postgresEnv, "sum", column.TypeNumeric, "Infinity,-Infinity", "", "NaN"},
		{postgresEnv, "sum", column.TypeInterval, "1 month,2 days,3 hours", "", "1 mon 2 days 03:00:00"},
		{postgresEnv, "sumDistinct", column.TypeNumeric, "1.50,1.5,2", "", "3.50"},
		{postgresEnv, "avg", column.TypeInt32, "1,2,4", "", "2.3333333333333333"},
		{postgresEnv, "avg", column.TypeInt32, "1000000,2000000,4000000", "", "2333333.333333333333"},
		{postgresEnv, "avg", column.TypeInt32, "0,0", "", "0.00000000000000000000"},
		{postgresEnv, "avg", column.TypeUInt8, "1,2", "Nullable(Float64)", "1.5"},
		{postgresEnv, "avg", column.TypeInterval, "1 month,2 months,4 months", "", "2 mons 10 days"},
		{clickHouseEnv, "avg", money, "1,2", "Float64", "1.5"},
		{clickHouseEnv, "avg", money, "", "Float64", "NaN"},
		{postgresEnv, "min", column.TypeFloat64, "NaN,Infinity", "", "Infinity"},
		{postgresEnv, "max", column.TypeFloat64, "NaN,Infinity", "", "NaN"},
		{clickHouseEnv, "min", column.TypeDate16, "", "Date", "1970-01-01"},
		{postgresEnv, "any", column.TypeInt32, "", "Int32", "0"},
		{postgresEnv, "bool_and", column.TypeBool, "", "Nullable(Bool)", "NULL"},
		{postgresEnv, "bool_or", column.TypeBool, "f,NULL", "", "f"},
		{postgresEnv, "uniq", column.TypeNumeric, "1.0,1.00,2", "UInt64", "2"},
		{postgresEnv, "uniqExact", column.TypeInterval, "1 month,30 days", "UInt64", "1"},
		{postgresEnv, "uniqExact", column.TypeFloat64, "0,-0,NaN,NaN", "UInt64", "2"},
		{postgresEnv, "var_pop", column.TypeInt32, "1,2,4", "", "1.5555555555555556"},
		{postgresEnv, "var_pop", column.TypeInt32, "3,3", "", "0"},
		{postgresEnv, "var_pop", column.TypeNumeric, "3,Infinity", "", "NaN"},
		{postgresEnv, "var_pop", column.TypeFloat64, "Infinity", "", "NaN"},
		{postgresEnv, "stddev_samp", column.TypeInt32, "1,2,4", "", "1.5275252316519467"},
		{postgresEnv, "stddev_pop", column.TypeInt32, "100000,200000,400000", "", "124721.91289246"},
		{postgresEnv, "var_samp", column.TypeFloat64, "1000000000004,1000000000007,1000000000013,1000000000016", "", "30"},
		{postgresEnv, "varSamp", column.TypeInt64, "9223372036854775805,9223372036854775807", "Float64", "2"},
		{postgresEnv, "stddev", column.TypeInt32, "1", "", "NULL"},
		{clickHouseEnv, "stddev", column.TypeInt32, "1", "Float64", "NaN"},
		{postgresEnv, "median", column.TypeInt32, "1,NULL,4", "Float64", "2.5"},
		{postgresEnv, "median", column.TypeFloat64, "NaN,1", "Float64", "1"},
		{postgresEnv, "median", column.TypeInt32, "", "Float64", "NaN"},
		{postgresEnv, "median", money, "1,2.05", "Decimal(10, 2)", "1.52"},
		{postgresEnv, "median", column.TypeDate16, "2024-01-01,2024-01-04", "Date", "2024-01-02"},
		{postgresEnv, "medianExact", column.TypeInt32, "", "Int32", "0"},
	} {
		call := mustResolve(t, c.env, c.name, nil, c.arg)
		rows := parse(t, c.arg, strings.FieldsFunc(c.rows, func(r rune) bool { return r == ',' })...)
		acc := sized(call, 1)
		check(t, acc.Add(nil, []*column.Vector{rows}, rows.Len))
		if got := results(t, acc, 1)[0]; got != c.value || c.typ != "" && call.Result.String() != c.typ {
			t.Errorf("%s of %s (%s) = %s of type %s, want %s %s", c.name, c.arg, c.rows, got, call.Result, c.value, c.typ)
		}
	}
}

func TestCombinatorsCompose(t *testing.T) {
	values, odd := parse(t, column.TypeInt32, "1", "2", "3", "5"), parse(t, column.TypeUInt8, "1", "0", "2", "1")
	run := func(name string, groups []uint32, count int, args ...*column.Vector) *column.Vector {
		var types []*column.Type
		for _, v := range args {
			types = append(types, v.Type)
		}
		acc, out := sized(mustResolve(t, postgresEnv, name, nil, types...), count), new(column.Vector)
		check(t, acc.Add(groups, args, args[0].Len))
		check(t, acc.Result(out, 0, count))
		return out
	}
	states := run("SUMIFSTATE", []uint32{0, 1, 2, 2}, 4, values, odd)
	if states.Str(1) != "" || states.Str(3) != "" {
		t.Errorf("groups without rows have states %q", states.Strings)
	}
	declared, err := StateType("sumIf", nil, []*column.Type{column.TypeInt32.WithNullable(true), column.TypeBool})
	if check(t, err); !declared.Same(states.Type) {
		t.Errorf("a column of %s cannot hold %s", declared, states.Type)
	}
	merged := run("sumIfMergeState", []uint32{0, 0, 1, 1}, 2, states)
	if got := show(run("sumMerge", nil, 1, merged), 0); got != "9" {
		t.Errorf("sumMerge = %s, want 9", got)
	}
	if got := show(run("sumMergeIf", nil, 1, merged, parse(t, column.TypeBool, "NULL", "t")), 0); got != "8" {
		t.Errorf("sumMergeIf = %s, want 8", got)
	}
	if got := show(run("countMerge", nil, 1, run("countState", []uint32{0, 1, 1, 1}, 2, values)), 0); got != "4" {
		t.Errorf("countMerge = %s, want 4", got)
	}
}

func TestGroupedResultsAreNotNullable(t *testing.T) {
	for name, want := range map[string]bool{"sum": false, "max": false, "stddev_pop": false, "stddev_samp": true} {
		call, err := Resolve(postgresEnv, name, nil, []*column.Type{column.TypeInt32}, Options{Grouped: true})
		if check(t, err); call.Result.Nullable != want {
			t.Errorf("%s gives %s", name, call.Result)
		}
	}
}

func TestWrongCalls(t *testing.T) {
	number, text := column.TypeInt32, column.TypeString
	state := mustResolve(t, postgresEnv, "uniqState", nil, text).Result
	for _, c := range []struct {
		name   string
		params []column.Param
		args   []*column.Type
		opts   Options
		want   sqlerr.Code
	}{
		{name: "summ", args: []*column.Type{number}, want: sqlerr.UndefinedFunction},
		{name: "sumStateState", args: []*column.Type{number}, want: sqlerr.UndefinedFunction},
		{name: "sum", args: []*column.Type{text}, want: sqlerr.UndefinedFunction},
		{name: "sum", opts: Options{Star: true}, want: sqlerr.UndefinedFunction},
		{name: "sum", params: []column.Param{1.0}, args: []*column.Type{number}, want: sqlerr.UndefinedFunction},
		{name: "count", opts: Options{Distinct: true}, want: sqlerr.UndefinedFunction},
		{name: "countIf", want: sqlerr.UndefinedFunction},
		{name: "max", args: []*column.Type{state}, want: sqlerr.UndefinedFunction},
		{name: "sumIf", args: []*column.Type{number, text}, want: sqlerr.DatatypeMismatch},
		{name: "sumMerge", args: []*column.Type{number}, want: sqlerr.DatatypeMismatch},
		{name: "sumMerge", args: []*column.Type{state}, want: sqlerr.DatatypeMismatch},
		{name: "quantile", params: []column.Param{1.5}, args: []*column.Type{number}, want: sqlerr.NumericValueOutOfRange},
	} {
		if _, err := Resolve(postgresEnv, c.name, c.params, c.args, c.opts); codeOf(err) != c.want {
			t.Errorf("%s%v: got %v, want SQLSTATE %s", c.name, c.args, err, c.want)
		}
	}
}
