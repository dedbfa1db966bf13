package fn_test

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/vexec/expr"
	"github.com/pgch/pgch/vexec/fn"
)

func flatStrings(rows int, row func() string) *column.Vector {
	v := new(column.Vector)
	for i := range v.MakeStrings(column.TypeString, rows) {
		v.Strings[i] = row()
	}
	return v
}

func TestLikeAgainstRegexp(t *testing.T) {
	r := rand.New(rand.NewPCG(7, 8))
	random := func(length int, pieces ...string) (s string) {
		for range r.IntN(length) {
			s += pieces[r.IntN(len(pieces))]
		}
		return s
	}
	toRegexp := strings.NewReplacer(`\%`, "%", "%", ".*", "_", ".")
	texts := flatStrings(300, func() string { return random(16, "a", "a", "b", "b", "é", "É", "%") })
	for i := range 1500 {
		pattern := random(8, "a", "b", "ab", "é", "%", "%", "_", `\%`)
		operator, flags := "LIKE", ""
		if i%3 == 0 {
			operator, flags = "ILIKE", "(?i)"
		}
		model := regexp.MustCompile(flags + "^" + toRegexp.Replace(pattern) + "$")
		e, batch := bindOver(t, fn.Env{}, "a "+operator+" '"+pattern+"'", texts)
		got, err := expr.NewEvaluator(e).Eval(batch)
		if err != nil {
			t.Fatal(err)
		}
		for row, s := range texts.Strings {
			want := model.MatchString(s)
			if (got.Int(row) == 1) != want || want && !strings.HasPrefix(s, e.(*expr.Call).Func.Prefix) {
				t.Fatalf("%q %s %q: want %v", s, operator, pattern, want)
			}
		}
	}
}

func urls() *column.Vector {
	r := rand.New(rand.NewPCG(9, 10))
	words := strings.Fields("springfield riverside franklin greenville bristol clinton fairview salem madison georgetown")
	word := func() string { return words[r.IntN(len(words))] }
	return flatStrings(column.BlockRows, func() string {
		url := fmt.Sprintf("https://%s.example.com/%s/%s-%d", word(), word(), word(), r.IntN(500000))
		if r.IntN(4) == 0 {
			url += "?ref=" + word()
		}
		return url
	})
}

var commonStringCalls = []string{
	"a LIKE '%ref=s%'", "a LIKE '%ville_%'", "a ILIKE '%Salem%'", "match(a, '[0-9][?]')",
	`regexp_replace(a, '^https://([a-z]+)[.].*$', '\1')`, "upper(a)", "concat(a, '-', 1)",
	"splitByChar('/', a)", "tokens(a)", "extractAll(a, '[0-9]+')", "positionCaseInsensitive(a, 'Salem')", "multiSearchAny(a, ARRAY['salem', 'ref='])",
	"substringUTF8(a, 20, 10)", "lowerUTF8(a)", "replaceAll(a, 'ville', 'x')", "hex(a)", "base64Encode(a)",
}

func TestStringsAllocateByBatch(t *testing.T) {
	for _, text := range commonStringCalls {
		e, batch := bindOver(t, fn.Env{}, text, urls())
		evaluator := expr.NewEvaluator(e)
		allocations := testing.AllocsPerRun(2, func() {
			if _, err := evaluator.Eval(batch); err != nil {
				t.Fatal(err)
			}
		})
		if allocations > 3 { // Arrays take their elements, their ends and a dictionary.
			t.Errorf("%s allocates %v times", text, allocations)
		}
	}
}

func BenchmarkStrings(b *testing.B) {
	for _, text := range commonStringCalls {
		benchmarkOver(b, text, urls())
	}
}
