package fn_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/column/columntest"
	"github.com/pgch/pgch/tests/effort"
	"github.com/pgch/pgch/vexec/expr"
	"github.com/pgch/pgch/vexec/expr/exprtest"
)

// randomLists returns arrays, some NULL and a few longer than a block, and a number for each.
func randomLists(r *rand.Rand, rows int) (lists [][]int64, batch column.Batch) {
	elements, numbers := column.NewVector(column.TypeInt64, 0), column.NewVector(column.TypeInt64, rows)
	ends, arrays := make([]uint32, rows), new(column.Vector)
	for row := range ends {
		list := make([]int64, []int{0, 1, 3, 20}[r.IntN(4)])
		if r.IntN(300) == 0 {
			list = make([]int64, 3*column.BlockRows)
		}
		for i := range list {
			list[i] = r.Int64N(2000) - 1000
			elements.PushInt(list[i])
		}
		numbers.PushInt(r.Int64N(2000) - 1000)
		lists, ends[row] = append(lists, list), uint32(elements.Len)
	}
	column.Implode(arrays, column.ListOf(column.TypeInt64).WithNullable(true), elements, ends)
	for row := range arrays.MakeNulls() {
		arrays.Nulls[row] = r.IntN(10) == 0
	}
	return lists, column.Batch{Cols: []*column.Vector{arrays, numbers}, Len: rows}
}

func TestHigherOrderFunctionsAgreeWithLoops(t *testing.T) {
	sum := func(list []int64, f func(int64) int64) (total int64) {
		for _, x := range list {
			total += f(x)
		}
		return total
	}
	models := map[string]func(a []int64, b int64) int64{
		"arraySum(arrayMap(x -> x * (b + 1), a))": func(a []int64, b int64) int64 { return sum(a, func(x int64) int64 { return x * (b + 1) }) },
		"arraySum(arrayFilter(x -> x > 0 AND b % x = 0, a))": func(a []int64, b int64) int64 {
			return sum(slices.DeleteFunc(slices.Clone(a), func(x int64) bool { return x <= 0 || b%x != 0 }), func(x int64) int64 { return x })
		},
		"arraySum(x -> arraySum(y -> x * y, [b, 1]), a)": func(a []int64, b int64) int64 { return sum(a, func(x int64) int64 { return x*b + x }) },
		"arrayFirstIndex(x -> x > b, a)": func(a []int64, b int64) int64 {
			return int64(1 + slices.IndexFunc(a, func(x int64) bool { return x > b }))
		},
		"length(arrayFilter(x -> x > b, a))": func(a []int64, b int64) int64 {
			return int64(len(slices.DeleteFunc(slices.Clone(a), func(x int64) bool { return x <= b })))
		},
		"arrayElement(arrayMap(x -> x + 1, a), b % 5)": func(a []int64, b int64) int64 {
			place := int(b%5) - 1
			if b%5 < 0 {
				place += len(a) + 1
			}
			if place < 0 || place >= len(a) {
				return 0
			}
			return a[place] + 1
		},
		"indexOf(arrayMap(x -> -x, a), b)": func(a []int64, b int64) int64 { return int64(1 + slices.Index(a, -b)) },
		"indexOf(a, b)":                    func(a []int64, b int64) int64 { return int64(1 + slices.Index(a, b)) },
		"arrayElement(arraySort(x -> -x, arrayPushBack(a, b)), 1)": func(a []int64, b int64) int64 { return slices.Max(append(slices.Clone(a), b)) },
		"arrayUniq(a)": func(a []int64, _ int64) int64 { return int64(len(slices.Compact(slices.Sorted(slices.Values(a))))) },
		"arrayFold((h, x) -> (h * 31 + x + b) % 1000, a, b)": func(a []int64, b int64) int64 {
			h := b
			for _, x := range a {
				h = (h*31 + x + b) % 1000
			}
			return h
		},
	}
	for text, model := range models {
		r := rand.New(rand.NewPCG(3, 4))
		var evaluator *expr.Evaluator
		for _, rows := range []int{1, 2000, 5, 100, 8000} {
			lists, batch := randomLists(r, rows)
			if evaluator == nil {
				e, err := (&exprtest.Binder{Batch: batch}).Bind(text)
				if err != nil {
					t.Fatalf("%s: %v", text, err)
				}
				evaluator = expr.NewEvaluator(e)
			}
			got, err := evaluator.Eval(&batch)
			if err != nil {
				t.Fatalf("%s: %v", text, err)
			}
			want := column.NewVector(got.Type, rows)
			for row, list := range lists {
				want.PushInt(model(list, batch.Cols[1].Int(row)))
			}
			want.AddNulls(batch.Cols[0].Nulls)
			if err := columntest.Diff(got, want); err != nil {
				t.Errorf("%s: %v", text, err)
			}
		}
	}
}

func BenchmarkArrayFunctions(b *testing.B) {
	r := rand.New(rand.NewPCG(5, 6))
	elements, ends, arrays := column.NewVector(column.TypeInt32, 0), make([]uint32, column.BlockRows), new(column.Vector)
	for row := range ends {
		for range effort.Choose(2, 5) {
			elements.PushInt(r.Int64N(100000))
		}
		ends[row] = uint32(elements.Len)
	}
	column.Implode(arrays, column.ListOf(column.TypeInt32), elements, ends)
	batch := column.Batch{Cols: []*column.Vector{arrays}, Len: arrays.Len}
	for _, text := range []string{"length(a)", "has(a, 7)", "arrayElement(a, 2)", "arraySum(a)", "arrayMap(x -> x + 1, a)", "arrayFilter(x -> x > 50000, a)", "arraySort(a)"} {
		b.Run(text, func(b *testing.B) {
			e, err := (&exprtest.Binder{Batch: batch}).Bind(text)
			if err != nil {
				b.Fatal(err)
			}
			for evaluator := expr.NewEvaluator(e); b.Loop(); {
				if _, err := evaluator.Eval(&batch); err != nil {
					b.Fatal(err)
				}
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*batch.Len), "ns/row")
		})
	}
}
