package fn_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/vexec/expr"
	"github.com/pgch/pgch/vexec/expr/exprtest"
)

func TestSortedRowsAreReplacedAsSingleOnes(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 4))
	some := func(most int, choices ...string) (text string) {
		for range 1 + r.IntN(most) {
			text += choices[r.IntN(len(choices))]
		}
		return text
	}
	for range 1500 {
		pattern := some(1, "^", "^", "^", "") + "(" + some(2, "a", "[ab]+", "[^/]*", "a*?", "b?", ".", "é?") + ")" +
			some(2, "", "/", "(?:aa/)?", "(a|ab|b/)", "(?:aaaaaab|a)", ".*/", "[ab]*", "(?:$|a)") + some(1, ".*$", ".*$", ".*", ".+$", "(.*)$", ".*?", "[^/]*", ".*b$")
		call := some(1, "regexp_replace", "replaceRegexpOne", "replaceRegexpAll") + "(a, '" + pattern + "', '" + some(2, `\1`, `\1`, "-", `\0`, `\&`) + "')"
		if call[:3] == "reg" {
			call = call[:len(call)-1] + some(1, "", "", ", 'g'", ", 'n'", ", 'i'", ", 2", ", 1, 2") + ")"
		}
		a, stem := new(column.Vector), some(6, "a", "a", "b", "/")
		for i := range a.MakeStrings(column.TypeString, 60) {
			a.Strings[i] = stem[:r.IntN(len(stem)+1)] + some(3, "aaaa", "aaaa", "a", "/") + some(4, "a", "b", "/", "é", "\n")
		}
		slices.Sort(a.Strings[:a.Len])
		b := exprtest.Binder{Batch: column.Batch{Cols: []*column.Vector{a}, Len: a.Len}}
		e, err := b.Bind(call)
		if err != nil {
			t.Fatalf("%s: %v", call, err)
		}
		got, err := expr.NewEvaluator(e).Eval(&b.Batch)
		if err != nil {
			t.Fatalf("%s: %v", call, err)
		}
		single := expr.NewEvaluator(e)
		for row := range a.Len {
			want, err := single.Eval(&column.Batch{Cols: []*column.Vector{a.Slice(row, row+1)}, Len: 1})
			if err != nil {
				t.Fatalf("%s: %v", call, err)
			}
			if got.Str(row) != want.Str(0) {
				t.Fatalf("%s of %q is %q, want %q", call, a.Str(row), got.Str(row), want.Str(0))
			}
		}
	}
}
