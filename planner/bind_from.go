package planner

import (
	"math"
	"slices"
	"strings"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/sql"
	"github.com/pgch/pgch/sqlerr"
	"github.com/pgch/pgch/vexec"
	"github.com/pgch/pgch/vexec/fn"
)

// from binds a part of the FROM clause of s.
func (b *binder) from(env environment, s *sql.Select, table sql.TableExpr) (n node, names scope, err error) {
	var alias sql.Alias
	switch table := table.(type) {
	case *sql.Join:
		return b.join(env, s, table)
	case *sql.TableRef:
		alias = table.Alias
		n, names, err = b.table(env, table)
	case *sql.TableFunction:
		alias = table.Alias
		n, names, err = b.tableFunction(env, table)
	case *sql.DerivedTable:
		alias = table.Alias
		var r result
		if r, err = b.query(env, table.Query, nil); err == nil {
			n, names, err = b.asTable(r, "")
		}
	}
	if err != nil {
		return nil, scope{}, at(table, err)
	}
	if names, err = names.aliased(table, alias); err != nil {
		return nil, scope{}, err
	}
	return n, names, b.spend(len(names.columns) * columnCost)
}

func (b *binder) table(env environment, ref *sql.TableRef) (node, scope, error) {
	useCTE := func(c *cte) (node, scope, error) {
		if ref.Final {
			return nil, scope{}, sqlerr.New(sqlerr.WrongObjectType, "FINAL does not apply to WITH query %q", c.Name)
		}
		return b.useCTE(c)
	}
	if c := env.cte(ref.Name, exactly); c != nil && ref.Schema == "" {
		return useCTE(c)
	}
	if b.ctx.Catalog == nil {
		return nil, scope{}, sqlerr.Unsupported("reading a table here")
	}
	relation, err := b.ctx.Catalog.Relation(ref.Schema, ref.Name)
	if err != nil {
		if c := env.cte(ref.Name, strings.EqualFold); c != nil && ref.Schema == "" {
			return useCTE(c)
		}
		return nil, scope{}, err
	}

	from, name := relation.From, ref.Name
	if ref.Final {
		stored, ok := from.(vexec.Stored)
		if !ok || !relation.CanFinal {
			return nil, scope{}, sqlerr.New(sqlerr.WrongObjectType, "FINAL does not apply to %q, whose engine does not merge rows", ref.Name)
		}
		stored.Final = true
		from, name = stored, name+" final"
	}
	if relation.ID == 0 {
		b.singleUse = true // a virtual table holds its rows
	} else {
		b.reads = appendNew(b.reads, relation.ID)
	}
	names := b.scopeOf(ref.Schema, ref.Name, relation.Fields)
	return b.scan(name, from, float64(relation.Rows), names), names.starring(relation.Star), nil
}

func (b *binder) scan(name string, from vexec.Relation, rows float64, names scope) *scan {
	n := &scan{name: name, from: from, rows: rows, columns: names.ids(), positions: firstPositions(len(names.columns))}
	b.scans = append(b.scans, n)
	return n
}

var unbuiltTableFunctions = strings.Fields(`unnest file url s3 values remote cluster merge view format generaterandom
	zeros dictionary regexp_split_to_table string_to_table regexp_matches generate_subscripts json_each jsonb_each
	json_each_text jsonb_each_text json_array_elements jsonb_array_elements json_array_elements_text jsonb_array_elements_text`)

func (b *binder) tableFunction(env environment, f *sql.TableFunction) (node, scope, error) {
	k := b.standalone(env, "a function in FROM")
	switch name := strings.ToLower(f.Name); {
	case name == "numbers" || name == "numbers_mt":
		return k.numbers(f)
	case name == "generate_series":
		return k.generateSeries(f)
	case slices.Contains(unbuiltTableFunctions, name):
		return nil, scope{}, sqlerr.Unsupported("table function %s", f.Name)
	}
	if _, ok := fn.Lookup(f.Name); ok {
		return nil, scope{}, sqlerr.Unsupported("a scalar function in FROM")
	}
	return nil, scope{}, sqlerr.New(sqlerr.UndefinedFunction, "table function %s does not exist", f.Name).
		Suggest(f.Name, []string{"numbers", "generate_series"})
}

func (k *block) numbers(f *sql.TableFunction) (node, scope, error) {
	if len(f.Args) < 1 || len(f.Args) > 2 {
		return nil, scope{}, wrongArguments(&sql.Call{Pos: f.Pos, Name: f.Name, Args: f.Args}, "([start,] count)")
	}
	var args [2]uint64
	for i, e := range f.Args {
		value, err := k.constantOf(e, column.TypeUInt64, "argument of numbers")
		if err != nil {
			return nil, scope{}, err
		}
		if value.IsNull(0) && k.runsSubqueries() {
			return nil, scope{}, errorAt(e, sqlerr.NullValueNotAllowed, "argument of numbers must not be null")
		}
		args[2-len(f.Args)+i] = uint64(value.Int(0))
	}
	start, count := args[0], args[1]
	if count > 0 && count-1 > math.MaxUint64-start {
		return nil, scope{}, sqlerr.New(sqlerr.NumericValueOutOfRange, "the last number is out of range for type UInt64")
	}
	n, names := k.numbersScan(start, count)
	return n, names, nil
}

func (b *binder) numbersScan(start, count uint64) (node, scope) {
	names := b.scopeOf("", "numbers", []column.Field{{Name: "number", Type: column.TypeUInt64}})
	return b.scan("numbers", vexec.Numbers{Start: start, Count: count}, float64(count), names), names
}

// generateSeries computes start + step*i over numbers.
func (k *block) generateSeries(f *sql.TableFunction) (node, scope, error) {
	if len(f.Args) < 2 || len(f.Args) > 3 {
		return nil, scope{}, wrongArguments(&sql.Call{Pos: f.Pos, Name: f.Name, Args: f.Args}, "(start, stop [, step])")
	}
	bound, err := k.exprs(f.Args)
	if err != nil {
		return nil, scope{}, err
	}
	t, args, isEmpty := column.TypeInt32, [3]int64{2: 1}, false
	for i, e := range bound {
		from := k.refreshed(e).Type()
		if from.Kind == column.Unknown {
			if e, err = k.cast(e, t, fn.Implicit); err != nil {
				return nil, scope{}, at(f.Args[i], err)
			}
		} else if !from.IsInteger() {
			return nil, scope{}, sqlerr.Unsupported("generate_series over type %s", from.PGName())
		} else if !widens(from, column.TypeInt32) {
			t = column.TypeInt64
		}
		if e, err = k.cast(e, column.TypeInt64, fn.Explicit); err != nil {
			return nil, scope{}, at(f.Args[i], err)
		}
		value, err := k.constant(f.Args[i], e, "argument of generate_series")
		if err != nil {
			return nil, scope{}, err
		}
		args[i], isEmpty = value.Int(0), isEmpty || value.IsNull(0)
	}

	start, stop, step := args[0], args[1], args[2]
	var count uint64
	switch {
	case isEmpty:
	case step == 0:
		return nil, scope{}, sqlerr.New(sqlerr.InvalidParameterValue, "step size cannot equal zero")
	case step > 0 && start <= stop:
		count = min(uint64(stop-start)/uint64(step), math.MaxInt64) + 1
	case step < 0 && start >= stop:
		count = min(uint64(start-stop)/uint64(-step), math.MaxInt64) + 1
	}
	input, numbers := k.numbersScan(0, count)
	value, err := k.cast(&numbers.columns[0].Column, column.TypeInt64, fn.Explicit)
	if err == nil && step != 1 {
		value, err = k.apply(f, "*", value, int64Const(step))
	}
	if err == nil {
		value, err = k.apply(f, "+", value, int64Const(start))
	}
	if err == nil {
		value, err = k.cast(value, t, fn.Explicit)
	}
	if err != nil {
		return nil, scope{}, err
	}
	// The one column of a PostgreSQL function is named after its alias.
	name := "generate_series"
	if f.Alias.Name != "" {
		name = f.Alias.Name
	}
	return k.asTable(result{input, []output{{name, value, f.Pos}}}, name)
}
