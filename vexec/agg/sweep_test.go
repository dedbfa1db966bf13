package agg

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/vexec/expr"
	"github.com/pgch/pgch/vexec/expr/exprtest"
	"github.com/pgch/pgch/vexec/fn"
)

var (
	sweptValues = []string{
		"NULL", "0", "1", "-1", "3::uint8", "2::uint64", "1.5", "2.5::float8", "'NaN'::float4", "1.25::numeric(9,2)", "true", "false", "''::text", "'a'::text",
		`'{"a": null}'::jsonb`, "'2024-02-29'::date", "toDateTime(86400)", "'1 day'::interval",
		"[1, 2]", "[1, NULL]", "arrayPopBack([1])", "['a']", "[[1], []]", "tuple(1, NULL::integer)", "tuple([1], [NULL::integer])", "map('a', 1)", "map(1, NULL::integer)",
	}
	sweptSuffixes = []string{"", "", "", "", "If", "Distinct", "Array", "ForEach", "Map", "OrNull", "OrDefault", "ArgMin", "Resample"}
	sweptParams   = [][]column.Param{nil, nil, nil, {1.0}, {1.0}, {0.5}, {1.0, 1.0}, {1.0, 1.0, 0.5}, {"(?1)"}, {"{1}"}}
)

// Whatever its arguments, an aggregate is refused, fails or gives a value of the type that it promised, and
// the same one from its stored state.
func TestResultsFitTheirTypes(t *testing.T) {
	// A column has its value in the first three rows, and in the last too unless that is NULL.
	batch := &column.Batch{Len: 4}
	var labels []string
	for _, text := range sweptValues {
		e, err := new(exprtest.Binder).Bind(text)
		check(t, err)
		for _, nullable := range []bool{false, true} {
			v := &column.Vector{Type: e.Type().WithNullable(nullable || e.Type().Nullable)}
			for range batch.Len {
				v.Append(e.(*expr.Const).Value)
			}
			if nullable {
				setNull(v, batch.Len-1)
			}
			batch.Cols, labels = append(batch.Cols, v), append(labels, fmt.Sprint(text, " as ", v.Type))
		}
	}
	random := rand.New(rand.NewPCG(1, 2))
	for _, base := range Names() {
		for range 300 {
			env := []*fn.Env{postgresEnv, clickHouseEnv}[random.IntN(2)]
			name, params := base+sweptSuffixes[random.IntN(len(sweptSuffixes))], sweptParams[random.IntN(len(sweptParams))]
			if strings.HasSuffix(name, "Resample") {
				params = slices.Concat(params, with(0.0, 3.0, 1.0))
			}
			args, shown := make([]expr.Expr, 1+random.IntN(2)+random.IntN(4)/3), []string(nil)
			for i := range args {
				pick := random.IntN(len(labels))
				args[i], shown = &expr.Column{Index: pick, Of: batch.Cols[pick].Type}, append(shown, labels[pick])
			}
			opts := Options{Grouped: random.IntN(2) == 0}
			if random.IntN(8) == 0 {
				opts.OrderBy = []SortKey{{}}
			}
			if fault := faultOf(env, name, params, args, opts, batch); fault != "" {
				t.Errorf("%s%v(%s), clickhouse %v, grouped %v, %d keys: %s",
					name, params, strings.Join(shown, ", "), env.ClickHouse, opts.Grouped, len(opts.OrderBy), fault)
				break
			}
		}
	}
}

func faultOf(env *fn.Env, name string, params []column.Param, args []expr.Expr, opts Options, batch *column.Batch) (fault string) {
	defer func() {
		if p := recover(); p != nil {
			fault = fmt.Sprint("panic: ", p)
		}
	}()
	types, vectors := make([]*column.Type, len(args)), make([]*column.Vector, len(args))
	for i, arg := range args {
		types[i] = arg.Type()
	}
	call, err := Resolve(env, name, params, types, opts)
	for i := 0; i < len(args) && err == nil; i++ {
		if args[i], err = expr.Cast(env, args[i], call.Args[i], fn.Explicit); err == nil {
			vectors[i], err = expr.NewEvaluator(args[i]).Eval(batch)
		}
	}
	if err != nil {
		return ""
	}
	groups := 4 - int(flag(opts.Grouped)) // the fourth gets no rows
	direct, stored := sized(call, groups), sized(call, groups)
	var got, again column.Vector
	if direct.Add([]uint32{0, 0, 1, 2}, vectors, batch.Len) != nil || direct.Result(&got, 0, groups) != nil {
		return ""
	}
	for g := range groups {
		if got.IsNull(g) && !call.Result.Nullable || !got.IsNull(g) && call.Result.IsContainer() && call.Result.BreaksNotNull(got.Str(g)) {
			return fmt.Sprintf("group %d has a NULL in type %s", g, call.Result)
		}
		if err := stored.MergeState(uint32(g), string(direct.AppendState(nil, g))); err != nil {
			return err.Error()
		}
	}
	if err := stored.Result(&again, 0, groups); err != nil {
		return err.Error()
	}
	for g := range groups {
		if show(&got, g) != show(&again, g) && !strings.HasPrefix(call.Base, "groupArraySample") {
			return fmt.Sprintf("group %d is %s, and from its state %s", g, show(&got, g), show(&again, g))
		}
	}
	return ""
}
