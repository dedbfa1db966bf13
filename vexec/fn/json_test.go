package fn_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/sqlerr"
	"github.com/pgch/pgch/vexec/expr"
	"github.com/pgch/pgch/vexec/expr/exprtest"
	"github.com/pgch/pgch/vexec/fn"
)

func TestJSONLimits(t *testing.T) {
	deepest := fmt.Sprintf("'%s%s'::jsonb", strings.Repeat("[", column.MaxJSONDepth), strings.Repeat("]", column.MaxJSONDepth))
	for text, want := range map[string]sqlerr.Code{
		"jsonb_build_array(" + deepest + ")":                               sqlerr.StatementTooComplex,
		"jsonb_set('[1]', '{0}', " + deepest + ")":                         sqlerr.StatementTooComplex,
		"jsonb_path_query_array(" + deepest + ", '$')":                     sqlerr.StatementTooComplex,
		"jsonb_path_exists('1', '" + strings.Repeat("(", 100_000) + "')":   sqlerr.StatementTooComplex,
		"jsonb_path_exists('1', '" + strings.Repeat("1+", 100_000) + "1')": sqlerr.StatementTooComplex,
		"jsonb_path_exists('1', '$.datetime()')":                           sqlerr.FeatureNotSupported,
	} {
		if got := answerOf(fn.Env{}, text, false); got != "error "+string(want) {
			t.Errorf("%.40s: got %.40s, want error %s", text, got, want)
		}
	}
}

func FuzzJSONPath(f *testing.F) {
	for _, path := range []string{`strict $.a[*] ? (@ > $v || !exists(@.b)).type()`, `$.**{1 to last}."a"[0, last - 1]`, `-$.a[0].abs() % 2 like_regex "a" flag "i"`} {
		f.Add(path)
	}
	document, _ := column.ParseConst(column.TypeJSONB, `{"a": [1.50, "x", {"b": null}], "v": 1}`, column.TextOptions{})
	f.Fuzz(func(t *testing.T, path string) {
		call, err := fn.Resolve(new(fn.Env), "jsonb_path_query_array", []fn.Arg{{Type: column.TypeJSONB}, {Type: column.TypeString}, {Type: column.TypeJSONB}})
		if err != nil {
			t.Fatal(err)
		}
		var out column.Vector
		err = call.NewKernel()(&out, []*column.Vector{document, column.ConstString(column.TypeString, path), document}, 1)
		if err != nil && sqlerr.From(err).Code == sqlerr.InternalError || err == nil && !column.Valid(column.TypeJSONB, out.Str(0)) {
			t.Errorf("%q gives an unsound answer: %v", path, err)
		}
	})
}

const benchmarkDocument = `{"id": %d, "plan": "pro", "geo": {"zone": 2, "city": "Oslo"}, "tags": ["a", "b"], "total": 12.50, "browser": "Firefox"}`

// documents returns an evaluator of text over a block of jsonb in column a, and the same as text in column b.
func documents(t testing.TB, text string) (*expr.Evaluator, *column.Batch) {
	b := exprtest.Binder{Batch: *column.NewBatch([]*column.Type{column.TypeJSONB, column.TypeString})}
	for ; b.Batch.Len < column.BlockRows; b.Batch.Len++ {
		written := fmt.Sprintf(benchmarkDocument, b.Batch.Len)
		stored, _ := column.ParseJSONB(written)
		b.Batch.Cols[0].PushString(stored)
		b.Batch.Cols[1].PushString(written)
	}
	e, err := b.Bind(text)
	if err != nil {
		t.Fatal(err)
	}
	return expr.NewEvaluator(e), &b.Batch
}

var documentQueries = []string{"a ->> 'plan'", "a ->> 'browser'", "a ->> 'id'", "a #>> '{geo,city}'", `a @> '{"geo": {"zone": 2}}'`}

func TestReadingJSONBAllocatesNothingForARow(t *testing.T) {
	for _, text := range documentQueries {
		e, batch := documents(t, text)
		if allocations := testing.AllocsPerRun(3, func() { _, _ = e.Eval(batch) }); allocations > 20 {
			t.Errorf("%s allocates %v times for a block", text, allocations)
		}
	}
}

func BenchmarkJSONB(b *testing.B) {
	for _, text := range append(documentQueries, "b::jsonb") {
		b.Run(text, func(b *testing.B) {
			e, batch := documents(b, text)
			for b.Loop() {
				if _, err := e.Eval(batch); err != nil {
					b.Fatal(err)
				}
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*batch.Len), "ns/row")
		})
	}
}
