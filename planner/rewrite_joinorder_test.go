package planner_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/pgch/pgch/planner"
)

// scansOf returns the tables of a plan, from the one that is streamed to the one that it meets last.
func scansOf(p *planner.Plan) (names []string) {
	for _, line := range explain(p) {
		if rest, ok := strings.CutPrefix(strings.TrimSpace(line), "Scan "); ok {
			names = append(names, strings.TrimSuffix(strings.Fields(rest)[0], ":"))
		}
	}
	return names
}

func TestStarJoinMeetsTheMostSelectiveDimensionFirst(t *testing.T) {
	d := database{
		newTable("day", 3650, "id Int32; year Int32"), newTable("shop", 200, "id Int32; city Int32"),
		newTable("item", 50_000, "id Int32; brand Int32"), newTable("sales", 100_000_000, "d Int32; s Int32; i Int32"),
	}
	d[0].distinct, d[2].distinct = map[string]int64{"id": 3650, "year": 10}, map[string]int64{"id": 50_000, "brand": 1000}
	p := must(planText(d.context(false),
		"SELECT city FROM shop, day, item, sales WHERE s = shop.id AND d = day.id AND i = item.id AND year = 2020 AND brand = 7"))
	if got := scansOf(p); !slices.Equal(got, []string{"sales", "item", "day", "shop"}) {
		t.Errorf("got the order %v:\n%s", got, strings.Join(explain(p), "\n"))
	}
}

func TestConnectedTablesNeedNoCrossProduct(t *testing.T) {
	for seed := range uint64(100) {
		r := rand.New(rand.NewPCG(seed, 2))
		var d database
		var tables, conditions []string
		for i := range 3 + r.IntN(20) {
			tables = append(tables, fmt.Sprint("t", i))
			if d = append(d, newTable(tables[i], 1<<r.IntN(20), "a Int32; b Int32")); i > 0 {
				conditions = append(conditions, fmt.Sprintf("t%d.a%s = t%d.b", i, []string{"", "", " + 1"}[r.IntN(3)], r.IntN(i)))
			}
		}
		for _, list := range [][]string{tables, conditions} {
			r.Shuffle(len(list), func(i, j int) { list[i], list[j] = list[j], list[i] })
		}
		text := "SELECT 1 FROM " + strings.Join(tables, ", ") + " WHERE " + strings.Join(conditions, " AND ")
		for _, line := range explain(must(planText(d.context(false), text))) {
			if strings.Contains(line, "Join") && !strings.Contains(line, " on ") {
				t.Fatalf("seed %d: %s\nhas a join with no key: %s", seed, text, line)
			}
		}
	}
}

func TestTextIsCountedWithoutGroupingWhenGroupsAreFew(t *testing.T) {
	for kinds, want := range map[int64]int{5: 1, 5000: 2} {
		d := newDatabase()
		d[0].distinct = map[string]int64{"kind": kinds}
		p := must(planText(d.context(false), "SELECT count(DISTINCT url) FROM events GROUP BY kind"))
		if got := strings.Count(strings.Join(explain(p), "\n"), "Aggregate"); got != want {
			t.Errorf("%d kinds: %d aggregations, want %d", kinds, got, want)
		}
	}
}
