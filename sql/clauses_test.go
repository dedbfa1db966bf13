package sql_test

import (
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/pgch/pgch/sql"
)

func TestParseClauses(t *testing.T) {
	for _, c := range readCases(t, "testdata/clauses.txt") {
		if got := outcome(t, c.text, sql.Postgres); got != c.want {
			t.Errorf("%s\n got %s\nwant %s", c.text, got, c.want)
		}
	}
}

// A view is stored as text, so any mix of clauses must survive printing.
func TestSplicedClausesRoundTrip(t *testing.T) {
	cases, token := readCases(t, "testdata/clauses.txt"), regexp.MustCompile(`\w+|'[^']*'|->|\S`)
	random := rand.New(rand.NewPCG(1, 2))
	cut := func() (before, piece, after []string) {
		text := token.FindAllString(cases[random.IntN(len(cases))].text, -1)
		lo := random.IntN(len(text))
		hi := min(lo+random.IntN(6), len(text))
		return text[:lo], text[lo:hi], text[hi:]
	}
	for i := range 10_000 {
		before, _, after := cut()
		_, piece, _ := cut()
		outcome(t, strings.Join(slices.Concat(before, piece, after), " "), sql.Dialect(i%2))
	}
}

func TestInspectSkipsTheParametersOfLambdas(t *testing.T) {
	e, err := sql.ParseExpr("arrayMap(x -> x.f + a + arraySum(y -> x * y * b, x), x)", sql.Postgres)
	if err != nil {
		t.Fatal(err)
	}
	seen := ""
	sql.Inspect(e, func(n sql.Node) bool {
		if ref, ok := n.(*sql.ColumnRef); ok {
			seen += ref.Name
		}
		return true
	})
	if seen != "abx" {
		t.Errorf("saw %s", seen)
	}
}
