package engine

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
)

const (
	buyers = `CREATE TABLE buyers (buyer int NOT NULL, plan text NOT NULL, age int, since date NOT NULL) ENGINE = MergeTree ORDER BY buyer;
		INSERT INTO buyers SELECT g, 'p' || g % 4, nullif(g % 5, 0), DATE '2020-01-01' + g % 700 FROM generate_series(0, 44999) g;`
	byPlan     = "SELECT plan, count(*), sum(amount) FROM sales s JOIN buyers b ON b.buyer = s.buyer GROUP BY plan"
	byPlanView = buyers + "CREATE MATERIALIZED VIEW by_plan AS " + byPlan
)

// readsJoined checks whether a query uses the joined groups of a view.
func (c *tester) readsJoined(want bool, query string) {
	c.Helper()
	if plan := c.run("EXPLAIN " + query); strings.Contains(plan, "(joined)") != want {
		c.Errorf("%s\nreads joined groups: %t\n%s", query, !want, strings.ReplaceAll(plan, "|", "\n"))
	}
}

// catchesUp checks a query that may first have to make joined groups, and then reads few rows.
func (c *tester) catchesUp(limit int, query string) {
	c.Helper()
	c.want(query, c.run(query+" SETTINGS use_summaries = 0"))
	c.readsAtMost(limit, query)
}

func TestCoveredJoinsReadOnlyTheJoinedGroups(t *testing.T) {
	c := newSales(t, buyers+`CREATE MATERIALIZED VIEW plans AS SELECT plan, age, s.shop, avg(amount), max(since), sum(amount * age), uniqExact(s.buyer % 7)
			FROM sales s JOIN buyers b ON b.buyer = s.buyer WHERE amount > 5 AND since < '2021-06-01' GROUP BY 1, 2, 3;
		CREATE MATERIALIZED VIEW everyone AS SELECT plan, rent, count(since), sum(amount)
			FROM sales s LEFT JOIN buyers b ON b.buyer = s.buyer AND age > 1 JOIN shops USING (shop) GROUP BY 1, 2;
		CREATE TABLE tiers (shop int, tier int) ENGINE = ReplacingMergeTree ORDER BY shop; INSERT INTO tiers VALUES (0, 1), (1, 1); INSERT INTO tiers VALUES (0, 2);
		CREATE MATERIALIZED VIEW tiered AS SELECT tier, sum(amount) FROM sales s JOIN tiers FINAL USING (shop)
			WHERE NOT EXISTS (SELECT FROM buyers b WHERE b.buyer = s.buyer) GROUP BY 1;
		CREATE MATERIALIZED VIEW known AS SELECT shop, count(*) FROM sales WHERE buyer IN (SELECT buyer FROM buyers WHERE age = 2) GROUP BY 1`)
	if rows := c.rowsReadBy("SELECT * FROM known"); rows > 3 {
		t.Errorf("the first read of a view read %d rows", rows)
	}
	const (
		inner = " FROM buyers JOIN sales USING (buyer) WHERE since < '2021-06-01' AND amount > 5"
		outer = " FROM shops, sales s LEFT JOIN buyers b ON age > 1 AND s.buyer = b.buyer WHERE s.shop = shops.shop"
	)
	for _, query := range []string{
		"SELECT * FROM everyone ORDER BY 1, 2",
		"SELECT * FROM tiered ORDER BY 1",
		"SELECT count(*), sum(amount), max(since)" + inner,
		"SELECT upper(plan), avg(amount), sum(age), count(DISTINCT shop), count(*) FILTER (WHERE age = 2)" + inner + " AND shop < 2 GROUP BY 1 ORDER BY 1",
		"SELECT DISTINCT age" + inner + " AND plan IN ('p1', 'p2') ORDER BY 1",
		"SELECT count(*), count(since), count(plan)" + outer,
		"SELECT rent, count(*), count(since)" + outer + " AND plan = 'p1' GROUP BY 1 ORDER BY 1",
	} {
		c.readsJoined(true, query)
		c.catchesUp(100, query)
	}
	for _, query := range []string{
		"SELECT count(*) FROM buyers JOIN sales USING (buyer) WHERE amount > 5",
		"SELECT count(*) FROM buyers b JOIN sales s ON b.buyer = s.shop WHERE since < '2021-06-01' AND amount > 5",
		"SELECT count(*) FROM shops JOIN sales s USING (shop) JOIN buyers b ON s.buyer = b.buyer AND age > 1",
		"SELECT min(since)" + inner,
		"SELECT count(*)" + inner + " SETTINGS use_summaries = 0",
	} {
		c.readsJoined(false, query)
	}
}

func TestJoinedGroupsServeRangesOfTime(t *testing.T) {
	c := newSales(t, buyers+`CREATE MATERIALIZED VIEW daily AS SELECT date_trunc('day', at), date_trunc('month', since) AS month, sum(amount)
		FROM sales JOIN buyers USING (buyer) GROUP BY 1, 2`)
	const weekly = "SELECT date_trunc('week', at), sum(amount) FROM sales JOIN buyers USING (buyer) WHERE %s GROUP BY 1 ORDER BY 1"
	c.readsAtMost(1000, fmt.Sprintf(weekly, "at >= '2024-01-03' AND at < '2024-01-20'"))
	c.run("INSERT INTO sales VALUES ('2024-01-03 01:00', 0, 7, 1), ('2024-01-03 20:00', 0, 7, 2), ('2024-01-05', 0, 7, 4)")
	cut := fmt.Sprintf(weekly, "at >= '2024-01-03 10:17'")
	c.readsJoined(true, cut)
	c.readsAtMost(salesRows, cut)
}

func TestJoinedGroupsFollowBothSides(t *testing.T) {
	c := newSales(t, byPlanView)
	const query = byPlan + " ORDER BY plan"
	c.run("INSERT INTO sales VALUES (now(), 0, 7, 1), (now(), 0, 9, 2)")
	c.readsAtMost(10_000, query) // one block of buyers
	for _, change := range []string{
		"OPTIMIZE TABLE sales FINAL",
		"INSERT INTO buyers VALUES (49000, 'new', 1, '2020-01-01'), (7, 'twice', 1, '2020-01-01'); OPTIMIZE TABLE buyers FINAL",
		"UPDATE buyers SET plan = 'moved' WHERE buyer < 100; OPTIMIZE TABLE buyers FINAL",
		"DELETE FROM sales WHERE amount < 10; OPTIMIZE TABLE sales FINAL",
		"ALTER TABLE sales DROP shop",
		"TRUNCATE buyers",
	} {
		for statement := range strings.SplitSeq(change, ";") {
			c.run(statement)
			c.want(query, c.run(query+" SETTINGS use_summaries = 0"))
		}
		c.catchesUp(100, query)
	}
}

func TestJoinedGroupsAreOnlyForSnapshotsThatTheyFit(t *testing.T) {
	var year atomic.Int64
	e := openEngine(t, Options{Clock: func() time.Time { return time.Date(2000+int(year.Load()), 1, 1, 0, 0, 0, 0, time.UTC) }})
	t.Cleanup(func() { e.Close() })
	c, old := connect(t, e), connect(t, e)
	c.run(`CREATE TABLE f (k int, v int); INSERT INTO f SELECT g % 2, 1 FROM generate_series(1, 100) g;
		CREATE TABLE d (k int, r text, until DateTime) ENGINE = MergeTree ORDER BY tuple(); INSERT INTO d VALUES (0, 'a', '2100-01-01');
		CREATE MATERIALIZED VIEW v AS SELECT r, sum(v) FROM f JOIN d USING (k) GROUP BY r`)
	const query = "SELECT * FROM v ORDER BY r"
	old.run("BEGIN ISOLATION LEVEL REPEATABLE READ")
	old.want(query, "a,50")
	c.run("INSERT INTO d VALUES (1, 'b', '2100-01-01')")
	c.want(query, "a,50|b,50")
	old.want(query, "a,50")
	old.readsJoined(false, query)
	old.run("COMMIT")

	c.run("BEGIN; INSERT INTO f VALUES (0, 5)")
	c.want(query, "a,55|b,50")
	c.run("DELETE FROM d WHERE k = 1")
	c.want(query, "a,55")
	c.readsJoined(false, query)
	c.run("ROLLBACK")
	c.want(query, "a,50|b,50")
	c.readsJoined(true, query)

	old.run("BEGIN ISOLATION LEVEL SERIALIZABLE")
	old.want(query, "a,50|b,50")
	old.run("INSERT INTO f VALUES (0, 1)")
	c.run("DELETE FROM d WHERE k = 1")
	old.fails("COMMIT", "40001")

	c.run("ALTER TABLE d MODIFY TTL until")
	c.want(query, "a,50")
	year.Store(101)
	c.want(query, "")
}

func TestFewKeysSkipBlocksOfTheOtherSide(t *testing.T) {
	c := newSales(t, buyers+"CREATE TABLE few (buyer int); INSERT INTO few VALUES (3), (NULL), (44999), (90000)")
	for query, want := range map[string]string{
		"SELECT count(*), count(plan) FROM few JOIN buyers USING (buyer)":      "2,2",
		"SELECT count(*), count(plan) FROM few LEFT JOIN buyers USING (buyer)": "4,2",
		"SELECT count(*) FROM buyers WHERE buyer IN (SELECT buyer FROM few)":   "2",
	} {
		c.want(query, want)
		c.readsAtMost(17_000, query)
	}
	c.want("SELECT count(*) FROM buyers LEFT JOIN few USING (buyer)", "45000")
	c.want("SELECT count(*) FROM buyers b WHERE NOT EXISTS (SELECT FROM few WHERE few.buyer = b.buyer)", "44998")
}

func TestJoinedGroupsThatFailOrAreTooLargeAreDoneWithout(t *testing.T) {
	c := newSales(t, buyers+`CREATE MATERIALIZED VIEW shares AS SELECT shop, max(100 / rent) FROM sales JOIN shops USING (shop) GROUP BY 1 HAVING sum(amount) > 0;
		CREATE MATERIALIZED VIEW wide AS SELECT b.buyer, repeat(plan, 400), sum(amount) FROM sales JOIN buyers b USING (buyer) GROUP BY 1, 2`)
	c.run("UPDATE shops SET rent = 0 WHERE shop = 0")
	c.want("SELECT max(100 / rent) FROM sales JOIN shops USING (shop) WHERE shop = 1", "5")
	c.fails("SELECT * FROM shares", "22012")
	c.readsJoined(false, "SELECT * FROM wide")
	c.want("SELECT count(*) FROM wide", "45000")
}

var randomJoins = []string{
	"f JOIN d ON d.k = f.k", "d JOIN f ON f.k = d.k", "f LEFT JOIN d ON d.k = f.k", "d RIGHT JOIN f ON f.k = d.k",
	"f LEFT JOIN d ON d.k = f.k AND d.w > 1", "f LEFT JOIN d ON d.k = f.k AND f.s = 'a'", "f JOIN d ON d.k = f.k + 1 AND d.w <> f.k",
	"f JOIN d ON d.k = f.k JOIN e ON e.r = d.r", "e JOIN d ON e.r = d.r JOIN f ON d.k = f.k", "f LEFT JOIN d ON d.k = f.k LEFT JOIN e ON e.r = d.r",
	"f JOIN d ON d.k = f.k LEFT JOIN e ON e.r = f.s", "f LEFT JOIN (SELECT k, coalesce(r, '?') AS r, w + 1 AS w FROM d) d ON d.k = f.k",
}

// changeOthers changes a table that f is joined to.
func (h *summaryHistory) changeOthers() {
	h.run(h.one([]string{
		fmt.Sprintf("UPDATE d SET w = w + 1, r = 'r1' WHERE k = %d", h.IntN(9)),
		fmt.Sprintf("INSERT INTO d VALUES (%d, NULL, 2)", h.IntN(9)),
		fmt.Sprintf("INSERT INTO e VALUES ('r%d', DATE '2024-01-01' + %d)", h.IntN(3), h.IntN(60)),
		fmt.Sprintf("DELETE FROM e WHERE r = 'r%d'", h.IntN(3)),
		"OPTIMIZE TABLE d FINAL",
	}))
}

func TestJoinedGroupsNeverChangeAnAnswer(t *testing.T) {
	for seed := range *summarySeeds {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			var day atomic.Int64
			fs, clock := vfs.NewCrashableMem(), func() time.Time { return time.Date(2024, 1, 1+int(day.Load()), 0, 0, 0, 0, time.UTC) }
			e := openEngine(t, Options{FS: fs, Clock: clock})
			h := &summaryHistory{Rand: rand.New(rand.NewPCG(uint64(seed), 1)), tester: connect(t, e)}
			stop := func() {
				if h.Close(); e.Close() != nil {
					t.Error("the engine did not close cleanly")
				}
			}
			defer stop()
			h.run(`CREATE TABLE f (id bigint NOT NULL, k int NOT NULL, s text, m numeric(10, 2), x float8, n numeric, at timestamp, tz timestamptz, dt DateTime('Europe/Berlin'), day date NOT NULL)
				ENGINE = MergeTree PARTITION BY id % 3 ORDER BY id TTL day + INTERVAL 10 DAY;
				CREATE TABLE d (k int NOT NULL, r text, w int); INSERT INTO d SELECT g % 11, 'r' || g % 3, g % 4 FROM generate_series(2, 11) g;
				CREATE TABLE e (r text, until date NOT NULL) ENGINE = MergeTree ORDER BY until TTL until;
				INSERT INTO e VALUES ('r0', '2024-01-10'), ('r1', '2025-01-01'), ('a', '2024-01-20'), (NULL, '2025-01-01')`)
			h.insert(1200)
			joined := 0
			check := func(query string) {
				if h.check(query); strings.Contains(h.run("EXPLAIN "+query), "(joined)") {
					joined++
				}
			}
			for step := range 10 {
				if h.run(fmt.Sprintf("SET TIME ZONE '%s'", h.one(randomZones))); step < 6 {
					h.views = append(h.views, queryShape{
						from: h.one(randomJoins), keys: append(h.some(randomKeys, 2), h.some([]string{"d.r", "d.w", "d.k"}, 3)...), filters: h.some(randomFilters, 1),
						aggregates: append(append(h.some(randomAggregates, 5), h.some(randomJoinAggregates, 3)...), "count(d.k)", "sum(f.x)"),
					})
					h.run(fmt.Sprintf("CREATE MATERIALIZED VIEW v%d AS %s", step, h.views[step]))
				}
				switch h.IntN(8) {
				case 0:
					fs = fs.CrashClone(vfs.CrashCloneCfg{})
					stop()
					e = openEngine(t, Options{FS: fs, Clock: clock})
					h.tester = connect(t, e)
				case 1:
					day.Add(15)
				case 2, 3, 4:
					h.changeOthers()
				default:
					h.change()
				}
				check(fmt.Sprint("SELECT * FROM v", h.IntN(len(h.views))))
				for range 10 {
					q := h.variantOf(h.views[h.IntN(len(h.views))])
					if h.IntN(3) == 0 {
						q.filters = append(h.some([]string{"d.r = 'r1'", "d.r IS NULL", "d.w > 1", "d.k = 3", "f.k = 4"}, 1), q.filters...)
					}
					if h.IntN(5) == 0 {
						q.from = h.one(randomJoins)
					}
					check(q.String())
				}
				if h.IntN(3) == 0 {
					h.run("OPTIMIZE TABLE f FINAL")
				}
			}
			if joined < h.asked/10 {
				t.Errorf("only %d of %d queries read joined groups", joined, h.asked)
			}
		})
	}
}
