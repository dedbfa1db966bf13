package vexec

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/column/columntest"
	"github.com/pgch/pgch/tests/effort"
	"github.com/pgch/pgch/vexec/agg"
	"github.com/pgch/pgch/vexec/expr"
	"github.com/pgch/pgch/vexec/fn"
)

// The operators are tested against naive models over rows of Go values: nil,
// int64, uint64, floatKey, column.Wide and string.
type (
	row      []any
	floatKey int64
)

var testEnv = &fn.Env{SessionZone: time.UTC, ServerZone: time.UTC}

func rowsOf(b *column.Batch) []row {
	rows := make([]row, b.Len)
	for i := range rows {
		rows[i] = make(row, len(b.Cols))
		for col, v := range b.Cols {
			switch {
			case v.IsNull(i):
			case v.Type.Kind == column.UInt64:
				rows[i][col] = uint64(v.Int(i))
			case v.Type.Class() == column.Ints:
				rows[i][col] = v.Int(i)
			case v.Type.Class() == column.Floats:
				rows[i][col] = floatKey(column.FloatKey(v.Float(i)))
			case v.Type.Class() == column.Wides:
				rows[i][col] = v.Wide(i)
			default:
				rows[i][col] = v.Str(i)
			}
		}
	}
	return rows
}

func (r row) String() string {
	var text strings.Builder
	for _, value := range r {
		fmt.Fprint(&text, value, "|")
	}
	return text.String()
}

// testTable is a relation of several segments, each with shapes of its own. Its
// last column is a small Int32 that is never NULL.
type testTable struct {
	types    []*column.Type
	segments []*column.Batch
	rows     []row
}

func randomTypes(r *rand.Rand, n int) (types []*column.Type) {
	for range n {
		types = append(types, columntest.Types[r.IntN(len(columntest.Types))].WithNullable(true))
	}
	return types
}

func randomTable(r *rand.Rand, types []*column.Type, maxRows int) *testTable {
	t := &testTable{types: append(slices.Clone(types), column.TypeInt32)}
	for range r.IntN(4) {
		b := &column.Batch{Len: 1 + r.IntN(maxRows)}
		for _, typ := range types {
			b.Cols = append(b.Cols, columntest.Vector(r, typ, b.Len))
		}
		small := new(column.Vector)
		for i := range small.MakeInts(column.TypeInt32, b.Len) {
			small.Ints[i] = r.Int64N(100) - 20
		}
		b.Cols = append(b.Cols, small)
		t.add(b)
	}
	return t
}

func (t *testTable) add(b *column.Batch) {
	t.segments, t.rows = append(t.segments, b), append(t.rows, rowsOf(b)...)
}

func (t *testTable) Segments(env *Env, columns []int) (all []column.SegmentOpener, _ error) {
	for _, b := range t.segments {
		openers, _ := Values{Rows: b}.Segments(env, columns)
		all = append(all, openers...)
	}
	return all, nil
}

func (t *testTable) scan() *Scan {
	return &Scan{From: t, Columns: firstN(len(t.types)), Types: t.types, Outputs: len(t.types)}
}

func (t *testTable) columns(lo, hi int) (exprs []expr.Expr) {
	for i := lo; i < hi; i++ {
		exprs = append(exprs, &expr.Column{Index: i, Of: t.types[i]})
	}
	return exprs
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func aggregateOf(name string, args ...*column.Type) *agg.Call {
	return must(agg.Resolve(testEnv, name, nil, args, agg.Options{Star: len(args) == 0}))
}

func runProgram(t *testing.T, p *Program, workers int) []row {
	t.Helper()
	return runIn(t, p, &Env{Workers: workers})
}

func runIn(t *testing.T, p *Program, env *Env) (rows []row) {
	t.Helper()
	err := p.Run(t.Context(), env, func(b *column.Batch) error {
		if b.Len < 1 || b.Len > column.BlockRows {
			return fmt.Errorf("a batch of %d rows", b.Len)
		}
		rows = append(rows, rowsOf(b)...)
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return rows
}

// expectRows runs a program several times, since a program must be reusable, and once with hardly any memory.
func expectRows(t *testing.T, p *Program, want []row, ordered bool) {
	t.Helper()
	for _, env := range []*Env{{Workers: 3}, crampedEnv(t, vfs.NewMem(), 1+len(want)%3, 1+len(want)/1000*10000), {Workers: 1}} {
		compareResults(t, env, runIn(t, p, env), want, ordered)
	}
}

func compareResults(t *testing.T, env *Env, rows, want []row, ordered bool) {
	t.Helper()
	texts := func(rows []row) []string {
		all := make([]string, len(rows))
		for i, r := range rows {
			all[i] = r.String()
		}
		if !ordered {
			slices.Sort(all)
		}
		return all
	}
	got, wanted := texts(rows), texts(want)
	for i := range min(len(got), len(wanted)) {
		if got[i] != wanted[i] {
			t.Fatalf("%d workers, room %d: row %d is %q, want %q", env.Workers, env.Spill.room, i, got[i], wanted[i])
		}
	}
	if len(got) != len(wanted) {
		t.Fatalf("%d workers, room %d: %d rows, want %d", env.Workers, env.Spill.room, len(got), len(wanted))
	}
}

// forSeeds runs a test on small tables, and now and then on ones of many blocks.
func forSeeds(t *testing.T, seeds, manyRows int, test func(t *testing.T, r *rand.Rand, maxRows int)) {
	for seed := range effort.Choose(seeds/4, seeds) {
		t.Run(fmt.Sprint("seed", seed), func(t *testing.T) {
			maxRows := []int{4, 300}[seed%2]
			if seed%20 == 19 {
				maxRows = manyRows
			}
			test(t, rand.New(rand.NewPCG(uint64(seed), 1)), maxRows)
		})
	}
}
