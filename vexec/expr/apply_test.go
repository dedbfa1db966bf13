package expr_test

import (
	"testing"

	"github.com/pgch/pgch/vexec/expr"
)

func TestFoldAndFormat(t *testing.T) {
	b := newGenerator(1).batch(1)
	for text, want := range map[string]string{
		"a + (1 + 2) * 3": "a + 9",
		"a > 1 and true and (b < 2 and c in ('x', 'it''s'))": "(a > 1) AND (b < 2) AND (c IN ('x', 'it''s'))",
		"a > 1 or 2 > 1":            "true",
		"null::bool and null::bool": "NULL",
		"case when false then a when true then b else 1 end": "b",
		"case when a > 0 then 1 / 0 + 1 else abs(b) end":     "CASE WHEN a > 0 THEN error('division by zero') ELSE abs(b) END",
		"(a + 1)::int8": "(a + 1)::Int64",
	} {
		if got := expr.Format(expr.Fold(bind(t, text, b)), func(col int) string { return "abcd"[col:][:1] }); got != want {
			t.Errorf("%s folds to %s, want %s", text, got, want)
		}
	}
}

func TestEqual(t *testing.T) {
	b := newGenerator(1).batch(1)
	texts := []string{"a", "b", "a + 1", "a + 2", "a - 1", "a::int8", "a::int2", "toInt64(a)", "1.0", "1.00", "a in (1)", "a in (1, null)",
		"a > 1 and b > 1", "a > 1 or b > 1", "case when a > 1 then 1 end", "case when a > 1 then 1 else 2 end"}
	for _, x := range texts {
		for _, y := range texts {
			if expr.Equal(bind(t, x, b), bind(t, y, b)) != (x == y) {
				t.Errorf("Equal(%s, %s) is %v", x, y, x != y)
			}
		}
	}
}
