package planner_test

import (
	"strings"
	"testing"
)

func TestGroupingSets(t *testing.T) {
	const rollUp = "SELECT kind, status, count(*) FROM events WHERE status > 200 GROUP BY ROLLUP (kind, status) ORDER BY grouping(kind, status), 1"
	checkAnswers(t, false,
		rollUp, "buy,404,1 | view,500,1 | buy,NULL,1 | view,NULL,1 | NULL,NULL,2",
		// Neither key can be NULL before it is rolled up.
		"SELECT coalesce(kind, 'all'), uniqExact(url) FROM events GROUP BY ROLLUP (kind) ORDER BY 1", "all,3 | buy,2 | view,1",
		"SELECT coalesce(k IS NULL, true), count(*) FROM l GROUP BY CUBE (k IS NULL) ORDER BY 2", "t,1 | f,4 | t,5",
		"SELECT sum(w), count(*) FROM r WHERE w > 99 GROUP BY GROUPING SETS ((), k, ())", "NULL,0 | NULL,0",
		"SELECT count(*) FROM r GROUP BY DISTINCT GROUPING SETS ((), ())", "5",
		"SELECT grouping(w) FROM r GROUP BY k", "42803",
		"SELECT 1 FROM r WHERE grouping(k) = 0 GROUP BY k", "42803",
	)
	checkAnswers(t, true, rollUp, "buy,404,1 | view,500,1 | buy,0,1 | view,0,1 | ,0,2")
}

func TestGroupingSetsReadTheInputOnce(t *testing.T) {
	p := must(planText(newDatabase().context(false), "SELECT sum(amount) FROM events GROUP BY CUBE (kind, status, url)"))
	if plan := strings.Join(explain(p), "\n"); strings.Count(plan, "events") != 1 {
		t.Errorf("got\n%s", plan)
	}
}
