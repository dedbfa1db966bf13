package engine

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/pgch/pgch/tests/effort"
)

var summarySeeds = flag.Int("summary-seeds", effort.Choose(1, 4), "how many random histories to check summaries against")

// What random views and queries are made of. Floats are quarters, so that their sums are exact in any order.
var (
	randomKeys = []string{
		"f.k", "f.s", "f.k % 3", "upper(f.s)", "f.m", "f.n", "coalesce(f.s, 'none')", "f.k > 4",
		"date_trunc('hour', f.at)", "date_trunc('day', f.at)", "date_trunc('week', f.at)", "f.at::date", "extract(dow FROM f.at)",
		"date_trunc('hour', f.tz)", "date_trunc('minute', f.tz)", "date_trunc('day', f.tz)", "date_trunc('month', f.tz)", "f.tz::date", "extract(hour FROM f.tz)",
		"toStartOfHour(f.dt)", "toStartOfFifteenMinutes(f.dt)", "toDate(f.dt)", "toStartOfDay(f.dt)", "toYYYYMM(f.dt)", "toDate(f.dt, 'Asia/Kathmandu')",
		"toStartOfInterval(f.dt, INTERVAL 10 MINUTE)", "toStartOfInterval(f.dt, INTERVAL 5 HOUR)", "toHour(f.dt)",
		"f.day", "toStartOfMonth(f.day)", "date_trunc('month', f.day)", "toYear(f.day)", "toMonday(f.day)",
	}
	randomAggregates = []string{
		"count(*)", "count()", "count(f.s)", "count(f.k)", "sum(f.k)", "avg(f.k)", "sum(f.m)", "avg(f.m)", "count(f.m)", "sum(f.x)", "avg(f.x)",
		"sum(f.n)", "avg(f.n)", "sum(f.id)", "min(f.s)", "max(f.m)", "max(f.at)", "min(f.k)", "count(DISTINCT f.k)", "uniqExact(f.s)", "uniq(f.k)",
		"sum(f.m) FILTER (WHERE f.k > 4)", "countIf(f.s = 'a')", "count(*) FILTER (WHERE f.k % 3 = 1)", "avgIf(f.x, f.k > 4)", "uniqExactIf(f.s, f.k > 4)",
		"sum(coalesce(f.m, 0))", "sum(f.k * 2)", "sum(2)", "argMax(f.k, f.id)", "bool_or(f.k > 7)", "var_pop(f.k)", "sum(DISTINCT f.k)",
		"sum(CASE WHEN f.k > 4 THEN f.m END)", "avg(CASE WHEN f.s = 'a' THEN f.x WHEN f.k > 4 THEN 1 ELSE 0 END)", "max(CASE WHEN f.k > 4 THEN f.m END)",
		"count(CASE WHEN f.k = 6 THEN f.s END)", "count(*) FILTER (WHERE f.at >= '2024-04-01')", "sum(f.m) FILTER (WHERE f.tz < '2024-03-20')",
	}
	randomJoinAggregates = []string{"sum(d.w)", "avg(d.w)", "count(d.r)", "max(d.r)", "sum(f.k * d.w)", "sum(f.m) FILTER (WHERE d.w > 1)"}
	randomFilters        = []string{
		"f.k > 2", "f.k >= 5", "f.k = 6", "f.k <> 1", "f.k IN (3, 4)", "f.s = 'a'", "f.s <> 'b'", "f.s IS NOT NULL", "f.s IS NULL", "f.m > 2.5", "f.m >= 4",
		"(f.k = 6 OR f.s = 'a')", "f.k > (SELECT min(w) FROM d)", "f.k IN (SELECT k FROM d)", "EXISTS (SELECT FROM d WHERE d.k = f.k AND d.w > 1)",
		"f.at >= '2024-03-10'", "f.at < '2024-04-01 12:00'", "f.at > '2024-03-09 07:31:05.5'", "f.at <= '2024-04-02'",
		"f.tz >= '2024-03-10'", "f.tz < '2024-03-31 02:30'", "f.tz > now() - interval '200 years'",
		"f.dt >= '2024-03-11 00:00:00'", "f.dt <= '2024-04-05 23:59:59'", "f.dt > '2024-03-09 17:07:00'",
		"f.day >= '2024-02-01'", "f.day < '2024-06-17'",
		"(f.dt > '2024-03-19 23:59:59' OR f.dt < '2024-03-11 00:00:00')", "(f.day < '2024-04-01' OR f.day > '2024-09-30')",
	}
	randomSources = []string{
		"f", "f", "f", "f", "f", "(SELECT *, k + 1 AS next FROM f) f", "f JOIN d ON d.k = f.k", "f LEFT JOIN d ON d.k = f.k",
		"d LEFT JOIN f ON d.k = f.k", "f FULL JOIN d ON d.k = f.k AND f.s = 'a'",
	}
	randomZones = []string{"UTC", "UTC", "Europe/Berlin", "Asia/Kolkata", "America/St_Johns", "Australia/Lord_Howe"}
)

type queryShape struct {
	from                      string
	keys, aggregates, filters []string
	rollsUp                   bool
}

func (q queryShape) String() string {
	var items []string
	for i, item := range slices.Concat(q.keys, q.aggregates) {
		items = append(items, fmt.Sprintf("%s AS c%d", item, i))
	}
	text := "SELECT " + strings.Join(items, ", ") + " FROM " + q.from
	if len(q.filters) > 0 {
		text += " WHERE " + strings.Join(q.filters, " AND ")
	}
	switch keys := strings.Join(q.keys, ", "); {
	case keys == "" || len(q.aggregates) == 0:
	case q.rollsUp:
		text += " GROUP BY ROLLUP (" + keys + ")"
	default:
		text += " GROUP BY " + keys
	}
	return text
}

// summaryHistory makes random changes to a table that has exact views, and checks queries after each.
type summaryHistory struct {
	*rand.Rand
	*tester
	views           []queryShape
	rows            int
	asked, answered int
}

func (h *summaryHistory) one(list []string) string { return list[h.IntN(len(list))] }

func (h *summaryHistory) some(list []string, most int) (picked []string) {
	for _, i := range h.Perm(len(list))[:h.IntN(min(most, len(list))+1)] {
		picked = append(picked, list[i])
	}
	return picked
}

func (h *summaryHistory) newShape() queryShape {
	q := queryShape{from: h.one(randomSources), keys: h.some(randomKeys, 4), filters: h.some(randomFilters, 1)}
	if h.IntN(6) == 0 {
		q.keys, q.filters = []string{"f.id", "f.k", "f.s"}, []string{h.one(randomFilters)}
		return q
	}
	if q.aggregates = append(h.some(randomAggregates, 8), "count(*)"); strings.Contains(q.from, "JOIN") {
		q.keys, q.aggregates = append(q.keys, "d.r"), append(q.aggregates, h.some(randomJoinAggregates, 2)...)
	}
	return q
}

// variantOf returns a query that a view may or may not cover.
func (h *summaryHistory) variantOf(view queryShape) queryShape {
	q := view
	if h.IntN(2) == 0 {
		q.filters = append(h.some(randomFilters, 1), h.some(q.filters, 1)...)
	}
	if len(view.aggregates) == 0 {
		return q
	}
	q.keys, q.aggregates = h.some(view.keys, 3), append(h.some(view.aggregates, 4), "count(*)")
	// Another key and a filter on the same column are the likeliest to be covered.
	for _, key := range h.some(view.keys, 1) {
		for _, name := range []string{"f.at", "f.tz", "f.dt", "f.day", "f.k", "f.s"} {
			others := func(e string) bool { return !strings.Contains(e, name) || slices.Contains(q.keys, e) }
			if strings.Contains(key, name) {
				q.keys = append(q.keys, h.some(slices.DeleteFunc(slices.Clone(randomKeys), others), 1)...)
				q.filters = slices.Concat(view.filters, h.some(slices.DeleteFunc(slices.Clone(randomFilters), others), 2))
			}
		}
	}
	switch h.IntN(8) {
	case 0, 1:
		q.aggregates = append(q.aggregates, h.one(randomAggregates))
	case 2:
		if !strings.Contains(q.from, "JOIN") {
			q.from = h.one(randomSources)
		}
	case 3:
		q.rollsUp = true
	}
	return q
}

func (h *summaryHistory) insert(rows int) {
	h.run(fmt.Sprintf(`INSERT INTO f SELECT g, r %% 9, (ARRAY['a', 'b', 'A', NULL])[1 + r / 9 %% 4], nullif(r / 7 %% 13, 0) / 2.0, r %% 31 / 4.0,
		(ARRAY[1.0, 1.00, 2.5])[1 + r / 5 %% 3], CASE WHEN r %% 23 > 0 THEN t END, CASE WHEN r %% 29 = 0 THEN '1880-01-01'::timestamptz + r %% 9000 * interval '1 s' WHEN r %% 29 > 1 THEN t END,
		t, DATE '2024-01-01' + (r %% 400)::int
		FROM (SELECT g, r, timestamp '2024-03-08' + r / 11 %% 45000 * interval '1 minute' + r %% 2 * interval '0.5 s' AS t
		      FROM (SELECT g, (cityHash64(g, %d) %% 1000000007)::bigint AS r FROM generate_series(%d, %d) g) r) t`, h.Uint32(), h.rows+1, h.rows+rows))
	h.rows += rows
}

func (h *summaryHistory) check(query string) {
	h.Helper()
	sorted := func(settings string) []string {
		h.run(query + settings)
		// Which of 1.0 and 1.00 shows for their group is not defined.
		rows := strings.Split(strings.ReplaceAll(strings.Join(h.tester.rows, ",|")+",", "1.00,", "1.0,"), "|")
		slices.Sort(rows)
		return rows
	}
	got, want := sorted(""), sorted(" SETTINGS use_summaries = 0")
	plan := h.run("EXPLAIN " + query)
	if h.asked++; strings.Contains(plan, "Scan view") {
		h.answered++
	}
	for i := range max(len(got), len(want)) {
		if i >= min(len(got), len(want)) || got[i] != want[i] {
			h.Fatalf("in zone %s: %s\ngives %d rows, want %d; the first to differ:\n%v\n%v\n%s", h.run("SHOW TimeZone"), query, len(got), len(want),
				got[min(i, len(got)-1)], want[min(i, len(want)-1)], strings.ReplaceAll(plan, "|", "\n"))
		}
	}
}

func (h *summaryHistory) change() {
	switch h.IntN(8) {
	case 0:
		h.run(fmt.Sprintf("DELETE FROM f WHERE id %% 17 = %d AND k < 4", h.IntN(17)))
	case 1:
		h.run(fmt.Sprintf("UPDATE f SET s = 'a', m = m + 1 WHERE id %% 19 = %d", h.IntN(19)))
	case 2:
		h.run(fmt.Sprintf("INSERT INTO d VALUES (%d, 'r9', NULL); DELETE FROM d WHERE k = %d", h.IntN(12), h.IntN(12)))
	case 3, 4:
		h.run("OPTIMIZE TABLE f FINAL")
	default:
		h.insert(1 + h.IntN(400))
	}
}

func TestSummariesNeverChangeAnAnswer(t *testing.T) {
	for seed := range *summarySeeds {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			fs := vfs.NewCrashableMem()
			var day atomic.Int64
			clock := func() time.Time { return time.Date(2030, 1, int(day.Load()), 0, 0, 0, 0, time.UTC) }
			e := openEngine(t, Options{FS: fs, Clock: clock})
			h := &summaryHistory{Rand: rand.New(rand.NewPCG(uint64(seed), 0)), tester: connect(t, e)}
			stop := func() {
				if h.Close(); e.Close() != nil {
					t.Error("the engine did not close cleanly")
				}
			}
			defer stop()
			h.run(`CREATE TABLE f (id bigint NOT NULL, k int NOT NULL, s text, m numeric(10, 2), x float8, n numeric, at timestamp, tz timestamptz, dt DateTime('Europe/Berlin'), day date NOT NULL)
				ENGINE = MergeTree PARTITION BY id % 2 ORDER BY id;
				CREATE TABLE d (k int, r text, w int); INSERT INTO d SELECT g % 11, 'r' || g % 3, g % 4 FROM generate_series(2, 14) g`)
			h.run([]string{"", "ALTER TABLE f MODIFY TTL day + INTERVAL 6 YEAR", "", "ALTER TABLE f MODIFY TTL day + INTERVAL 6 YEAR WHERE k > 3"}[seed%4])
			h.insert(1500)
			for step := range 12 {
				day.Add(20 * h.Int64N(2))
				h.run(fmt.Sprintf("SET TIME ZONE '%s'", h.one(randomZones)))
				if step < 8 {
					h.views = append(h.views, h.newShape())
					h.run(fmt.Sprintf("CREATE MATERIALIZED VIEW v%d AS %s", step, h.views[step]))
				}
				if h.change(); h.IntN(6) == 0 {
					fs = fs.CrashClone(vfs.CrashCloneCfg{})
					stop()
					e = openEngine(t, Options{FS: fs, Clock: clock})
					h.tester = connect(t, e)
				}
				h.check(fmt.Sprint("SELECT * FROM v", h.IntN(len(h.views))))
				for range 12 {
					if h.IntN(4) == 0 {
						h.run(fmt.Sprintf("SET TIME ZONE '%s'", h.one(randomZones)))
					}
					h.check(h.variantOf(h.views[h.IntN(len(h.views))]).String())
				}
			}
			if h.answered < h.asked/5 {
				t.Errorf("only %d of %d queries read a summary", h.answered, h.asked)
			}
		})
	}
}
