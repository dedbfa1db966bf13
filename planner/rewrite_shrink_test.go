package planner_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

// starDatabase has a few random rows in tables that claim to be large.
func starDatabase(r *rand.Rand) database {
	rows := func(n, columns int) (rows []string) {
		for range n {
			values := make([]string, columns)
			for i := range values {
				if values[i] = fmt.Sprint(r.IntN(6)); r.IntN(8) == 0 {
					values[i] = "NULL"
				}
			}
			rows = append(rows, strings.Join(values, ","))
		}
		return rows
	}
	d := database{
		newTable("sales", 100_000_000, "c integer; i integer; q smallint", rows(60, 3)...),
		newTable("customer", 1_000_000, "id integer; name text; shop integer", rows(6, 3)...),
		newTable("item", 100, "id integer; brand integer", rows(5, 2)...),
	}
	d[0].distinct = map[string]int64{"c": 1_000_000, "i": 100_000, "q": 6}
	d[1].distinct = map[string]int64{"id": 1_000_000, "name": 900_000, "shop": 100}
	d[2].distinct = map[string]int64{"id": 100, "brand": 10}
	return d
}

func TestRewritesOfLargeTablesApplyAndKeepAnswers(t *testing.T) {
	const star = " FROM sales s JOIN customer u ON u.id = s.c JOIN item ON item.id = s.i "
	for _, c := range []struct{ rewrite, query string }{
		{"group_before_join", "SELECT name, sum(q), avg(q), min(q), count(*) FILTER (WHERE q > 2) FROM sales JOIN customer ON id = c GROUP BY name"},
		{"group_before_join", "SELECT name, shop, q, sum(10 % c) FROM customer JOIN sales ON id = c WHERE name <> '0' AND id <> 0 GROUP BY 1, 2, 3"},
		{"group_before_join", "SELECT name, brand, max(q) FROM sales, customer u, item WHERE u.id = c AND item.id = shop AND brand <> 1 GROUP BY 1, 2"},
		{"shrink_subqueries", "SELECT s.*" + star + "WHERE EXISTS (SELECT FROM sales o WHERE o.i = s.i AND o.q <> s.q)"},
		{"shrink_subqueries", "SELECT s.* FROM sales s LEFT JOIN item ON item.id = s.i WHERE NOT EXISTS (SELECT FROM sales o WHERE o.i = item.id AND o.q > s.q)"},
		{"imply_filters", "SELECT s.*" + star + "WHERE q = 1 AND brand < 3 OR q > 3 AND (shop = 2 OR brand = 4)"},
		{"imply_filters", "SELECT * FROM sales FULL JOIN item ON id = i WHERE q IS NULL AND brand < 3 OR q > 3 AND brand IS NULL"},
		{"imply_filters", "SELECT * FROM sales LEFT JOIN item ON id = i AND (q = 1 AND brand < 3 OR q > 3 AND brand = 4)"},
		{"shift_sums", "SELECT c, sum(q + 1), sum(2 + q), sum(q - 7), sum(q), count(q) FROM sales GROUP BY c"},
		{"shift_sums", "SELECT sum(q + 1), sum(q + 2) FROM sales WHERE c > 9"},
		{"top_of_partitions", "SELECT * FROM (SELECT *, rank() OVER (PARTITION BY c ORDER BY q DESC) AS place FROM sales) t WHERE 3 > place"},
	} {
		for seed := range uint64(20) {
			d := starDatabase(rand.New(rand.NewPCG(seed, 3)))
			with, without := d.context(seed%2 == 0), d.context(seed%2 == 0)
			without.Disabled = []string{c.rewrite}
			if plan := explain(must(planText(with, c.query))); slices.Equal(plan, explain(must(planText(without, c.query)))) {
				t.Errorf("%s leaves alone %s:\n%s", c.rewrite, c.query, strings.Join(plan, "\n"))
				break
			}
			got, want := must(d.answer(with, c.query)), must(d.answer(without, c.query))
			if !slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want))) {
				t.Fatalf("seed %d: %s\n got %v\nwant %v", seed, c.query, got, want)
			}
		}
	}
}
