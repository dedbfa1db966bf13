package planner_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
)

// randomPairs returns a table (id, k, x) whose keys repeat and may be NULL.
func randomPairs(r *rand.Rand, name string) string {
	value := func(limit int) string {
		if r.IntN(6) == 0 {
			return "NULL::int"
		}
		return fmt.Sprint(r.IntN(limit))
	}
	rows, keys := make([]string, 1+r.IntN(12)), 1+r.IntN(12)
	for i := range rows {
		rows[i] = fmt.Sprintf("(%d, %s, %s)", i, value(keys), value(8))
	}
	return fmt.Sprintf("%s (id, k, x) AS (VALUES %s)", name, strings.Join(rows, ", "))
}

func TestStrictJoinsMatchSubqueries(t *testing.T) {
	d := newDatabase()
	for seed := range uint64(60) {
		r := rand.New(rand.NewPCG(seed, 1))
		with := "WITH " + randomPairs(r, "a") + ", " + randomPairs(r, "b") + " "
		operator := []string{"<", "<=", ">", ">="}[r.IntN(4)]
		nearest := map[byte]string{'<': "min", '>': "max"}[operator[0]]
		on := "a.k = b.k" + []string{"", " AND a.id % 3 > 0", " AND b.id % 2 = 0"}[r.IntN(3)]
		both := on + " AND a.x " + operator + " b.x"
		for query, model := range map[string]string{
			"SELECT a.id, b.x FROM a ASOF LEFT JOIN b ON " + both:  "SELECT id, (SELECT " + nearest + "(x) FROM b WHERE " + both + ") FROM a",
			"SELECT a.id FROM a ASOF JOIN b ON " + both:            "SELECT id FROM a WHERE EXISTS (SELECT FROM b WHERE " + both + ")",
			"SELECT a.id, b.id FROM a ANY LEFT JOIN b ON " + on:    "SELECT id, (SELECT min(id) FROM b WHERE " + on + ") FROM a",
			"SELECT b.id, a.id FROM a ANY RIGHT JOIN b ON " + both: "SELECT id, (SELECT min(id) FROM a WHERE " + both + ") FROM b",
			"SELECT a.id FROM a SEMI JOIN b ON " + both:            "SELECT id FROM a WHERE EXISTS (SELECT FROM b WHERE " + both + ")",
			"SELECT b.id FROM a RIGHT ANTI JOIN b ON " + both:      "SELECT id FROM b WHERE NOT EXISTS (SELECT FROM a WHERE " + both + ")",
			"SELECT a.k FROM a ANY JOIN b ON " + on:                "SELECT DISTINCT a.k FROM a JOIN b ON " + on,
		} {
			want := must(d.answer(d.context(false), with+model+" ORDER BY 1"))
			checkAnswers(t, false, with+query+" ORDER BY 1", strings.Join(want, " | "))
		}
	}
}

func TestFirstMatchAmongManyBatches(t *testing.T) {
	checkAnswers(t, true,
		"SELECT count(), sum(b.number - a.number) FROM numbers(300) a ANY LEFT JOIN numbers(20000) b ON b.number > a.number", "300,300",
		"SELECT sum(a.number - t) FROM numbers(30000) a ASOF JOIN (SELECT number * 10 AS t FROM numbers(9000)) b ON a.number >= t", "135000",
	)
}

func TestNamesThatBothSidesHave(t *testing.T) {
	const tables = "WITH a (k, x) AS (VALUES (1, 2)), b (k, x) AS (VALUES (1, 3)) "
	checkAnswers(t, false,
		tables+"SELECT k FROM a JOIN b ON a.k = b.k", "1",
		tables+"SELECT x FROM a JOIN b ON a.k = b.k", "42702",
		tables+"SELECT k FROM a FULL JOIN b ON a.k = b.k", "42702",
	)
	checkAnswers(t, true, tables+"SELECT x FROM a JOIN b ON a.k = b.k", "2")
}
