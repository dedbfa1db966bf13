package fn_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/vexec/expr"
	"github.com/pgch/pgch/vexec/fn"
)

// Searches take other ways through many rows than through one.
func TestManyRowsAgreeWithOne(t *testing.T) {
	r := rand.New(rand.NewPCG(11, 12))
	random := func(least, most int, pieces ...string) (s string) {
		for range least + r.IntN(most-least+1) {
			s += pieces[r.IntN(len(pieces))]
		}
		return s
	}
	letters := []string{"a", "A", "i", "I", "İ", "k", "\u212a", "s", "ſ", "é", "É", "1"}
	patterns := []string{"a", "[a1]+", "([^ ]+)", "[kK]", "1*", " ", "(a|é)", ".*?", "^", "$", "s"}
	for range 12 {
		texts := flatStrings(300, func() string { return random(0, 20, append(letters, " ", " ", "\x00", "\xc3")...) })
		for row, all := 0, strings.Join(texts.Strings, ""); row < 250; row++ { // the rest do not adjoin
			texts.Strings[row], all = all[:len(texts.Strings[row])], all[len(texts.Strings[row]):]
		}
		for _, form := range []string{
			"a ILIKE '%%%[1]s%%'", "a ILIKE '%[1]s%%_%[2]s%%'", "a ILIKE '%%%[1]s_'", "a LIKE '%%%[1]s%%%[2]s%%'",
			"positionCaseInsensitive(a, '%[1]s')", "positionCaseInsensitiveUTF8(a, '%[1]s')", "countSubstrings(a, '%[1]s')",
			"multiSearchAny(a, ARRAY['%[1]s', '%[2]s'])", "multiSearchAnyCaseInsensitiveUTF8(a, ARRAY['%[1]s', '%[2]s'])",
			"multiSearchFirstIndexCaseInsensitive(a, ARRAY['%[1]s', '%[2]s'])", "hasTokenCaseInsensitive(a, '%[1]s')",
			"match(a, '%[3]s')", "a !~* '%[1]s'", "regexp_like(a, '%[1]s|%[2]s', 'i')", "regexpExtract(a, '%[3]s')",
			"extractAll(a, '%[3]s')", "countMatches(a, '%[3]s')", `replaceRegexpAll(a, '%[3]s', '<\0>')`, "replaceRegexpOne(a, '%[3]s', '')",
			`regexp_replace(a, '%[3]s', '\1-', 1, 2)`, `regexp_replace(a, '%[3]s', '\&\&', 'g')`, "replace(a, '%[1]s', '%[2]s')",
			"splitByChar(' ', a) || '%[1]s'::text",
		} {
			text := fmt.Sprintf(form, random(1, 2, letters...), random(1, 2, letters...), random(1, 2, patterns...))
			e, batch := bindOver(t, fn.Env{}, text, texts)
			many, err := expr.NewEvaluator(e).Eval(batch)
			if err != nil {
				t.Fatal(text, err)
			}
			single := expr.NewEvaluator(e)
			for row, s := range texts.Strings {
				one, err := single.Eval(&column.Batch{Cols: []*column.Vector{texts.Slice(row, row+1)}, Len: 1})
				if err != nil || string(column.AppendCell(nil, one, 0)) != string(column.AppendCell(nil, many, row)) {
					t.Fatalf("%s differs for %q: %v", text, s, err)
				}
			}
		}
	}
}

func TestSplitByCharAgainstSplit(t *testing.T) {
	r := rand.New(rand.NewPCG(13, 14))
	all := make([]byte, 20_000)
	for i := range all {
		all[i] = "ab,\x00"[r.IntN(4)]
	}
	rest := string(all)
	texts := flatStrings(1000, func() (s string) {
		size := r.IntN(20)
		s, rest = rest[:size], rest[size+r.IntN(30)/29:]
		return s
	})
	e, batch := bindOver(t, fn.Env{}, "arrayStringConcat(splitByChar(',', a), '--')", texts)
	got, err := expr.NewEvaluator(e).Eval(batch)
	for row, s := range texts.Strings {
		if err != nil || got.Str(row) != strings.ReplaceAll(s, ",", "--") {
			t.Fatalf("%q: %v", s, err)
		}
	}
}
