package planner_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/sqlerr"
)

func TestNames(t *testing.T) {
	checkAnswers(t, false,
		`SELECT val, VAL, "VAL", onlyone, user, T.ONLYONE FROM twins t`, "1,1,2,3,me,3",
		`SELECT user`, "ada",
		`SELECT "Val" FROM twins`, "42702",
		`SELECT k FROM l, r`, "42702",
		`SELECT l.k FROM l x`, "42P01",
		`SELECT l.w FROM l, r`, "42703",
		`SELECT public.r.w FROM r WHERE k = 2`, "1",
		`SELECT 1 FROM l, l`, "42712",
		`SELECT * FROM (SELECT 1, 2) t (a, b, c)`, "42P10",
		`SELECT *`, "42601",
		`SELECT (SELECT max(w) FROM r WHERE w = v) FROM l WHERE v < 5 ORDER BY v`, "0 | 2",
		`SELECT 1 FROM l WHERE EXISTS (SELECT 1 FROM r WHERE r.k = l.k)`, "1 | 1 | 1",
		`SELECT * FROM l FINAL`, "42809",
	)
}

func TestAliases(t *testing.T) {
	const shadowed = "SELECT w + 10 AS w, w + 1 FROM r WHERE w > 3 ORDER BY w LIMIT 1"
	for _, clickHouse := range []bool{false, true} {
		checkAnswers(t, clickHouse,
			"SELECT twice + 1, w * 2 AS twice FROM r WHERE twice > 6", "15,14",
			"SELECT sum(w) AS w FROM r", "13",
			"SELECT k % 2 AS odd, sum(w) AS total FROM r GROUP BY odd HAVING total > 0 ORDER BY -total", "NULL,7 | 0,6",
			"SELECT l.v - 4 AS x, w FROM l JOIN r ON x = w", "1,1",
			"SELECT count(*) FROM (SELECT rand() AS x, x AS y FROM numbers(50)) t WHERE x = y", "50",
			"SELECT sum(w) AS total FROM r WHERE total > 1", "42803",
			"SELECT a + 1 AS b, b + 1 AS a", "42703",
			"SELECT 1 AS a, 2 AS a, a + 1", "42702",
		)
	}
	checkAnswers(t, false, shadowed, "17,8")
	checkAnswers(t, true, shadowed, "10,11")
}

func TestChainOfAliasesGrowsLinearly(t *testing.T) {
	var chain strings.Builder
	for i := range 200 {
		fmt.Fprintf(&chain, ", greatest(a%d, a%d) AS a%d", i, i, i+1)
	}
	checkAnswers(t, false,
		"SELECT a200 FROM (SELECT w AS a0"+chain.String()+" FROM r WHERE a100 > 3) t", "7",
		"SELECT a200 FROM (SELECT w AS a0"+chain.String()+", count(*) FROM r GROUP BY w HAVING a100 > 3) t", "7",
	)
}

func TestGrouping(t *testing.T) {
	checkAnswers(t, false,
		"SELECT (k + 1) * 2, count(*) FROM r GROUP BY k + 1 ORDER BY 1", "6,1 | 8,1 | 10,2 | NULL,1",
		"SELECT 'x' AS tag, 1 + max(w) FROM r GROUP BY tag", "x,8",
		"SELECT count(*), sum(w) FROM r WHERE false", "0,NULL",
		"SELECT 1 FROM r HAVING true", "1",
		"SELECT sum(6 / w) FILTER (WHERE w <> 0) FROM r", "11",
		"SELECT n, count(*) FROM prices GROUP BY n ORDER BY n", "1.0,2 | 2,1",
		"SELECT count(DISTINCT n), uniqExact(n) FROM prices", "2,2",
		"SELECT max(w) IN (SELECT w FROM r), k IN (SELECT k FROM l) FROM r WHERE k = 2 GROUP BY k", "t,t",
		"SELECT k FROM r GROUP BY k + 1", "42803",
		"SELECT k, count(*) FROM r", "42803",
		"SELECT count(*) FROM r GROUP BY 1", "42803",
		"SELECT sum(max(w)) FROM r", "42803",
		"SELECT k FROM r GROUP BY 2", "42P10",
		"SELECT abs(DISTINCT w) FROM r", "42809",
	)
}

func TestOrderAndLimit(t *testing.T) {
	const descending = "SELECT k FROM r ORDER BY k DESC LIMIT 1"
	checkAnswers(t, false,
		descending, "NULL",
		"SELECT k FROM r ORDER BY -w LIMIT 2 OFFSET 1", "4 | 4",
		"SELECT w AS k FROM r ORDER BY k LIMIT NULL OFFSET 4", "7",
		"SELECT DISTINCT k + 1 FROM r ORDER BY k + 1 NULLS FIRST", "NULL | 3 | 4 | 5",
		"SELECT w FROM r ORDER BY w LIMIT (SELECT min(k) FROM r)", "0 | 1",
		"SELECT w FROM r ORDER BY w LIMIT 0", "",
		"SELECT DISTINCT k FROM r ORDER BY w", "42P10",
		"SELECT k FROM r ORDER BY 'k'", "42601",
		"SELECT k FROM r LIMIT -1", "2201W",
		"SELECT k FROM r OFFSET -1", "2201X",
	)
	checkAnswers(t, true, descending, "4")
}

func TestLabelsAndTypes(t *testing.T) {
	d := newDatabase()
	for _, c := range []struct {
		clickHouse          bool
		text, labels, types string
	}{
		{false, "SELECT 1, 3000000000, 18446744073709551615, 1.50, 'a', NULL",
			"?column?, ?column?, ?column?, ?column?, ?column?, ?column?", "Int32, Int64, UInt64, Decimal(3, 2), String, Nullable(String)"},
		{true, "SELECT 1 AS a, 300 AS b, -1 AS c, 1.5 AS d", "a, b, c, d", "UInt8, UInt16, Int8, Float64"},
		{false, "SELECT onlyone, val::bigint, 1::integer, COALESCE(val, 1), CASE WHEN true THEN 1 END, (SELECT 1 AS q), EXISTS (SELECT 1) FROM twins",
			"OnlyOne, val, int4, coalesce, case, q, exists", "Int32, Int64, Int32, Int32, Nullable(Int32), Nullable(Int32), Bool"},
		{false, "SELECT w, v, coalesce(v, w, 0), CAST(1 AS Nullable(Int8)) AS c FROM l LEFT JOIN r USING (k)",
			"w, v, coalesce, c", "Nullable(Int32), Nullable(Int32), Int32, Nullable(Int8)"},
		{false, "SELECT max(w), count(*) FROM r", "max, count", "Nullable(Int32), Int64"},
		{false, "SELECT max(w) FROM r GROUP BY k", "max", "Int32"},
	} {
		fields := must(planText(d.context(c.clickHouse), c.text)).Fields
		labels := list(fields, func(f column.Field) string { return f.Name })
		if types := shownTypes(fields); labels != c.labels || types != c.types {
			t.Errorf("%s\n got %s: %s\nwant %s: %s", c.text, labels, types, c.labels, c.types)
		}
	}
}

// Each text has a ^ before the place that its error must point at.
func TestErrorsPointAndHint(t *testing.T) {
	d := newDatabase()
	for marked, hint := range map[string]string{
		"SELECT ^amuont FROM events":                             `"amount"`,
		"SELECT ^evnts.url FROM events":                          `"events"`,
		"SELECT ^cuont(*) FROM events":                           `"count"`,
		"SELECT 1::^Strnig":                                      `"String"`,
		"SELECT kind, upper(^url) FROM events GROUP BY kind":     "any(url)",
		"SELECT 1 FROM ^nowhere":                                 "",
		"SELECT status + ^sqrt(-1) FROM events":                  "",
		"SELECT 1 FROM events WHERE ts > ^'soon'":                "",
		"SELECT 1 FROM events WHERE status > 1 AND ^url":         "",
		"SELECT 1 FROM events WHERE ^count(*) > 1":               "",
		"SELECT 1 FROM events JOIN users USING (user_id, ^kind)": "",
	} {
		_, err := planText(d.context(false), strings.Replace(marked, "^", "", 1))
		if err == nil {
			t.Errorf("%s: no error", marked)
		} else if e := sqlerr.From(err); e.Position != strings.Index(marked, "^")+1 || !strings.Contains(e.Hint, hint) {
			t.Errorf("%s: %v, at %d with hint %q", marked, e, e.Position, e.Hint)
		}
	}
}
