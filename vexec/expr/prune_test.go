package expr_test

import (
	"slices"
	"testing"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/vexec/expr"
	"github.com/pgch/pgch/vexec/expr/exprtest"
	"github.com/pgch/pgch/vexec/fn"
)

func judge(t *testing.T, p *expr.Pruner, blocks []*column.Batch) []expr.Verdict {
	t.Helper()
	verdicts := make([]expr.Verdict, len(blocks))
	if err := p.Judge(verdicts, func(col int) (*column.Bounds, error) {
		of := blocks[0].Cols[col].Type
		bounds := &column.Bounds{Min: &column.Vector{Type: of}, Max: &column.Vector{Type: of}}
		for _, block := range blocks {
			v := block.Cols[col]
			lo, hi := column.ConstNull(of), column.ConstNull(of)
			for row := range v.Len {
				if !v.IsNull(row) && (lo.IsNull(0) || column.CompareRows(v, row, lo, 0) < 0) {
					lo = v.Slice(row, row+1)
				}
				if !v.IsNull(row) && (hi.IsNull(0) || column.CompareRows(v, row, hi, 0) > 0) {
					hi = v.Slice(row, row+1)
				}
			}
			bounds.Min.Append(lo)
			bounds.Max.Append(hi)
			bounds.HasNulls = append(bounds.HasNulls, v.HasNulls())
		}
		return bounds, nil
	}); err != nil {
		t.Fatal(err)
	}
	return verdicts
}

func TestVerdictsNeverContradictTheRows(t *testing.T) {
	seen := map[expr.Verdict]int{}
	for seed := range uint64(4000) {
		g := newGenerator(seed)
		blocks := []*column.Batch{g.batch(1), g.batch(2), g.batch(3), g.batch(8)}
		text := g.expand([]string{"B", "B and B", "not (B or B)", "not (B and B)"}[g.IntN(4)], 1+g.IntN(2))
		e, err := (&exprtest.Binder{Batch: *blocks[0]}).Bind(text)
		if err != nil || expr.NewPruner(e) == nil {
			continue
		}
		for i, verdict := range judge(t, expr.NewPruner(e), blocks) {
			seen[verdict]++
			for row := range blocks[i].Len {
				if v, err := interpret(e, blocks[i], row); err == nil && verdict != expr.Maybe && isTrue(v, 0) != (verdict == expr.Always) {
					t.Fatalf("seed %d: %s: verdict %d on block %d is wrong for row %d", seed, text, verdict, i, row)
				}
			}
		}
	}
	if seen[expr.Never] < 500 || seen[expr.Always] < 500 {
		t.Errorf("too few verdicts to tell: %v", seen)
	}
}

func TestVerdicts(t *testing.T) {
	const day = column.SecondsPerDay
	var blocks []*column.Batch
	for i, names := range [][]string{{"ant", "bat"}, {"bee", "cat"}, {"dog", "dog"}} {
		lo := int64(i) * day
		blocks = append(blocks, &column.Batch{Len: 2, Cols: []*column.Vector{
			{Type: column.TypeDateTime, Len: 2, Ints: []int64{lo, lo + day - 1}},
			{Type: column.TypeString, Len: 2, Strings: names},
		}})
	}
	const no, maybe, yes = expr.Never, expr.Maybe, expr.Always
	prefixed := &expr.Call{Func: &fn.Call{Prefix: "be"}, Args: []expr.Expr{bind(t, "b", blocks[0])}}
	if got := judge(t, expr.NewPruner(prefixed), blocks); !slices.Equal(got, []expr.Verdict{no, maybe, no}) {
		t.Errorf("prefix: got %v", got)
	}
	for text, want := range map[string][]expr.Verdict{
		"a >= '1970-01-02 12:00'":                  {no, maybe, yes},
		"'1970-01-02'::date > a":                   {yes, no, no},
		"(a + 0)::date <> '1970-01-02'":            {yes, no, yes},
		"b in ('bee', 'dog')":                      {no, maybe, yes},
		"b < 'bee' or toUInt32(a) % 2 = 0":         {yes, maybe, maybe},
		"not (b > 'b' and a is not null)":          {maybe, no, no},
		"toUInt8(a) > 1":                           {maybe, maybe, maybe}, // fails on a bound
		"toUInt32(a) % 2 = 0 or b::int4 = 1":       nil,
		"intDiv(toInt64(a), -1) < 5 or -a::int8=1": nil,
	} {
		var got []expr.Verdict
		if p := expr.NewPruner(bind(t, text, blocks[0])); p != nil {
			got = judge(t, p, blocks)
		}
		if !slices.Equal(got, want) {
			t.Errorf("%s: got %v, want %v", text, got, want)
		}
	}
}
