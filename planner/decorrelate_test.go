package planner_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

// Decorrelation must give each row what the subquery gives with that row's values written into it.
func TestCorrelatedSubqueryMatchesRowByRow(t *testing.T) {
	d := newDatabase()
	for seed := range uint64(120) {
		g := generator{rand.New(rand.NewPCG(seed, 3))}
		// The outer column goes in at the leaves, under every step of the query.
		inner := strings.NewReplacer("FROM l", "FROM l WHERE v IS DISTINCT FROM @ + 1", "w AS b FROM r", "w + @ AS b FROM r", "(4, 2)", "(@, 2)").
			Replace(g.query(2))
		template := g.one("(SELECT count(*) || ' ' || coalesce(sum(a * 7 + b), 0) FROM (%s) q)", "2 NOT IN (SELECT a FROM (%s) q)", "EXISTS (%s)")
		subquery := fmt.Sprintf(template, inner)
		var want []string
		for _, value := range []string{"1", "NULL", "4", "1"} {
			want = append(want, must(d.answer(d.context(false), "SELECT "+strings.ReplaceAll(subquery, "@", value+"::int")))...)
		}
		text := "SELECT " + strings.ReplaceAll(subquery, "@", "o.x") + " FROM (VALUES (1, 1), (2, NULL), (3, 4), (4, 1)) o (n, x) ORDER BY n"
		if got, err := d.answer(d.context(false), text); err != nil || !slices.Equal(got, want) {
			t.Fatalf("seed %d: %s\n got %v, %v\nwant %v", seed, text, got, err, want)
		}
	}
}

func TestDeepAndManySubqueries(t *testing.T) {
	deep := "l0.k"
	for i := 40; i > 0; i-- {
		deep = fmt.Sprintf("(SELECT max(%s) + min(l%d.k) FROM l l%[2]d WHERE l%[2]d.k = l%d.k)", "l"+fmt.Sprint(i)+".k * 0 + "+deep, i, i-1)
	}
	checkAnswers(t, false,
		"SELECT "+deep+" FROM l l0 WHERE v = 5", "82",
		"SELECT 0"+strings.Repeat(" + (SELECT count(*) FROM r WHERE r.k = l.k)", 200)+" FROM l WHERE k = 4", "400",
		"SELECT "+strings.Repeat("l.k NOT IN (SELECT r.k FROM r WHERE ", 30)+"true"+strings.Repeat(" AND w = v)", 30)+" FROM l", "54001",
	)
}

func TestSubqueriesInClickHouseDialect(t *testing.T) {
	checkAnswers(t, true,
		"SELECT k, k NOT IN (SELECT k FROM r WHERE w > v) FROM l WHERE v < 6 ORDER BY v", "1,t | NULL,NULL | 2,t",
		"SELECT (SELECT sum(w) FROM r WHERE r.k = l.k) FROM l WHERE s = 'a' ORDER BY k", "0 | 5",
		"WITH RECURSIVE t AS (SELECT 1 AS n UNION ALL SELECT n + 1 FROM t WHERE n < 300) SELECT max(n) FROM t", "300",
		"SELECT k FROM r WHERE k > 2 EXCEPT SELECT 3", "4 | 4",
	)
}

func TestRewritesSpareRowsAFailingSubquery(t *testing.T) {
	const view = "(SELECT k, (SELECT w FROM r WHERE r.k = l.k) FROM l) t"
	d := newDatabase()
	for text, want := range map[string]int{"SELECT k FROM " + view: 5, "SELECT * FROM " + view + " WHERE k = 2": 2} {
		if rows, err := d.answer(d.context(false), text); err != nil || len(rows) != want {
			t.Errorf("%s: got %v, %v", text, rows, err)
		}
	}
}
