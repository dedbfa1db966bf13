package fn_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/vexec/expr"
	"github.com/pgch/pgch/vexec/expr/exprtest"
	"github.com/pgch/pgch/vexec/fn"
)

var sweepCalls = flag.Int("sweep-calls", 150, "how many random lists of arguments each function is tried on")

var sweptValues = []string{
	"NULL", "0", "1", "2", "-1", "3::uint8", "1.5", "2.5::float8", "1.25::numeric(9,2)", "true", "''", "'a'", "'a,,b'", "','", "'(a)|(x)'", "'day'", "'{b}'", "'$.b'",
	`'{"a": null}'`, `'{"a": null}'::jsonb`, "'[]'::json", "'2024-02-29'::date", "toDateTime(86400)", "'infinity'::timestamp", "'1 day'::interval",
	"[]", "[1, 2]", "[1, NULL]", "['a']", "[[1], []]", "tuple(1, 2)", "tuple(1, NULL::integer)", "map('a', 1)", "map(1, NULL::integer)",
}

// strayNull reports whether a row, or a member of it at any depth, is NULL although its type rules that out.
// The planner drops tests for NULL on the strength of the type.
func strayNull(t *column.Type, v *column.Vector, row int) bool {
	if v.IsNull(row) {
		return !t.Nullable
	}
	return t.IsContainer() && t.BreaksNotNull(v.Str(row))
}

// Whatever its arguments, a function is refused, fails or gives a value of the type that it promised.
func TestResultsFitTheirTypes(t *testing.T) {
	var operands []expr.Expr
	var labels []string
	b := exprtest.Binder{Env: fn.Env{Now: time.Unix(1e9, 0)}, Batch: column.Batch{Len: 1}}
	for _, text := range sweptValues {
		e, err := b.Bind(text)
		if err != nil {
			t.Fatalf("%s: %v", text, err)
		}
		operands, labels = append(operands, e), append(labels, text)
		if v := e.(*expr.Const).Value; !v.IsNull(0) {
			v = v.Flatten(new(column.Vector)).Clone()
			if v.Type.Kind == column.Unknown {
				v.Type = column.TypeString
			}
			operands, labels = append(operands, &expr.Column{Index: len(b.Batch.Cols), Of: v.Type}), append(labels, "column "+text)
			b.Batch.Cols = append(b.Batch.Cols, v)
		}
	}
	random := rand.New(rand.NewPCG(1, 2))
	for _, name := range fn.Names() {
		for range *sweepCalls {
			env, args, shown := b.Env, make([]expr.Expr, 1+random.IntN(2)+random.IntN(5)/2), []string(nil)
			env.ClickHouse = random.IntN(2) == 0
			for i := range args {
				pick := random.IntN(len(operands))
				args[i], shown = operands[pick], append(shown, labels[pick])
			}
			if fault := faultOf(&env, name, args, &b.Batch); fault != "" {
				t.Errorf("%s(%s), clickhouse %v: %s", name, strings.Join(shown, ", "), env.ClickHouse, fault)
				break
			}
		}
	}
}

func faultOf(env *fn.Env, name string, args []expr.Expr, batch *column.Batch) (fault string) {
	defer func() {
		if p := recover(); p != nil {
			fault = fmt.Sprint("panic: ", p)
		}
	}()
	e, err := expr.Apply(env, name, args...)
	if err != nil {
		return ""
	}
	if v, err := expr.NewEvaluator(e).Eval(batch); err == nil && strayNull(e.Type(), v, 0) {
		return "a NULL in type " + e.Type().String()
	}
	return ""
}
