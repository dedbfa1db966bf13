package engine

import (
	"strconv"
	"strings"
	"testing"
)

// salesRows are one every 20 seconds from 2024-01-01, which makes 556 hours.
const salesRows = 100_000

func newSales(t *testing.T, definitions string) *tester {
	return newTester(t, `CREATE TABLE sales (at timestamptz NOT NULL, shop int NOT NULL, buyer int NOT NULL, amount numeric(12, 2)) ENGINE = MergeTree ORDER BY at;
		INSERT INTO sales SELECT '2024-01-01'::timestamptz + g * interval '20 s', g % 3, g * 7919::bigint % 50000, g % 1000 FROM generate_series(0, 99999) g;
		CREATE TABLE shops (shop int, rent int); INSERT INTO shops VALUES (0, 10), (1, 20), (7, 30);`+definitions)
}

// readsAtMost checks how many rows a query reads, and that it answers as it does without summaries.
func (c *tester) readsAtMost(limit int, query string) {
	c.Helper()
	c.want(query, c.run(query+" SETTINGS use_summaries = 0"))
	if rows := c.rowsReadBy(query); rows > limit {
		c.Errorf("%s\nread %d rows, want at most %d\n%s", query, rows, limit, strings.ReplaceAll(c.run("EXPLAIN "+query), "|", "\n"))
	}
}

func (c *tester) rowsReadBy(query string) int {
	c.Helper()
	c.run(query)
	rows, err := strconv.Atoi(c.run("SELECT read_rows FROM system.query_log ORDER BY event_time_microseconds DESC LIMIT 1"))
	if err != nil {
		c.Fatal(err)
	}
	return rows
}

func TestCoveredQueriesReadTheView(t *testing.T) {
	c := newSales(t, `CREATE MATERIALIZED VIEW hourly AS
		SELECT date_trunc('hour', at), shop, avg(amount), max(amount), count(DISTINCT buyer % 10) FROM sales WHERE amount > 5 GROUP BY 1, 2`)
	for _, query := range []string{
		"SELECT * FROM hourly ORDER BY 1, 2",
		"SELECT sum(amount), count(*), count(DISTINCT buyer % 10) FROM sales WHERE amount > 5",
		"SELECT at::date, extract(hour FROM at), max(amount) FROM sales WHERE amount > 5 AND shop IN (1, 2) GROUP BY 1, 2 ORDER BY 1, 2",
		"SELECT sum(shop), min(shop), count(DISTINCT shop), sum(amount) FILTER (WHERE shop = 1) FROM sales WHERE amount > 5",
		"SELECT count(*) FROM sales WHERE amount > 5 AND at >= '2024-01-03 10:00' AND at < '2024-01-09'",
		"SELECT shop, avg(amount) FROM sales WHERE amount > 5 GROUP BY ROLLUP (shop) ORDER BY 1",
		"SELECT sum(CASE WHEN shop = 1 THEN amount END), avg(CASE shop WHEN 0 THEN amount WHEN 1 THEN 2.00 END) FROM sales WHERE amount > 5",
		"SELECT sum(amount) FILTER (WHERE at >= '2024-01-09'), count(*) FROM sales WHERE amount > 5 AND (shop = 1 OR at < '2024-01-20')",
		"SELECT sum(CASE WHEN shop = 1 THEN amount ELSE 0 END) FROM sales WHERE amount > 5",
		"SELECT DISTINCT shop FROM sales WHERE amount > 5 ORDER BY 1",
		"SELECT s.shop, sum(rent), count(*), sum(amount) FROM shops s LEFT JOIN sales x ON x.shop = s.shop AND amount > 5 GROUP BY 1 ORDER BY 1",
		"SELECT (SELECT count(*) FROM sales x WHERE amount > 5 AND x.shop = s.shop) FROM shops s ORDER BY 1",
	} {
		c.readsAtMost(2000, query)
	}
	c.readsAtMost(20_000, "SELECT count(*) FROM sales WHERE amount > 5 AND at > '2024-01-02 10:17' AND at <= '2024-01-22 03:01'")
	c.run("SET TIME ZONE 'America/New_York'")
	c.readsAtMost(2000, "SELECT date_trunc('day', at), count(*) FROM sales WHERE amount > 5 GROUP BY 1 ORDER BY 1")
	c.run("SET TIME ZONE 'Asia/Kolkata'")
	for _, query := range []string{
		"SELECT date_trunc('hour', at), count(*) FROM sales WHERE amount > 5 GROUP BY 1",
		"SELECT count(*) FROM sales WHERE amount > 4",
		"SELECT count(*) FROM sales WHERE amount > 6",
		"SELECT count(*) FROM sales WHERE amount > 5 SETTINGS use_summaries = 0",
	} {
		if plan := c.run("EXPLAIN " + query); strings.Contains(plan, "hourly") {
			t.Errorf("%s reads the view: %s", query, plan)
		}
	}
}

func TestViewsOfJoinsFiltersAndRecentRowsArePrecomputed(t *testing.T) {
	c := newSales(t, `CREATE MATERIALIZED VIEW rents AS SELECT rent, sum(amount) FROM shops JOIN sales USING (shop) GROUP BY 1;
		CREATE MATERIALIZED VIEW large AS SELECT buyer, amount FROM sales WHERE amount >= 990;
		CREATE MATERIALIZED VIEW recent AS SELECT max(buyer) FROM sales WHERE at > now() - interval '100 years';
		CREATE MATERIALIZED VIEW top AS SELECT max(sum) FROM rents;
		ALTER TABLE sales RENAME amount TO paid`)
	c.want("SELECT name, rows < 2000, uncovered_rows FROM system.summaries ORDER BY 1", "large,t,0|recent,t,0|rents,t,0")
	c.readsAtMost(100, "SELECT * FROM top")
	c.readsAtMost(1000, "SELECT buyer FROM sales WHERE paid IN (991, 995) ORDER BY 1")
	c.readsAtMost(1000, "SELECT * FROM recent")
	c.run("DROP MATERIALIZED VIEW rents CASCADE; ALTER TABLE sales DROP buyer CASCADE")
	c.want("SELECT count(*) FROM system.summaries", "0")
	c.run("CREATE MATERIALIZED VIEW ordered AS SELECT string_agg(shop::text, '') FROM shops")
	c.noticed("can be precomputed")
}

func TestAFailingSummaryFailsNoInsertAndNoOtherQuery(t *testing.T) {
	c := newTester(t, `CREATE TABLE t (k int, v int); INSERT INTO t VALUES (1, 2);
		CREATE MATERIALIZED VIEW shares AS SELECT k, sum(10 / v) FROM t GROUP BY k`)
	c.run("INSERT INTO t VALUES (2, 0)")
	c.run("OPTIMIZE TABLE t FINAL")
	c.want("SELECT k, count(*) FROM t GROUP BY k ORDER BY k", "1,1|2,1")
	c.want("SELECT sum(10 / v) FROM t WHERE k = 1", "5")
	c.run("CREATE TABLE d (k int); INSERT INTO d VALUES (1)")
	c.want("SELECT sum(10 / v) FROM t JOIN d USING (k)", "5")
}

func TestProjectionsAreRead(t *testing.T) {
	c := newSales(t, `ALTER TABLE sales ADD PROJECTION by_buyer (SELECT * ORDER BY buyer),
		ADD PROJECTION totals (SELECT shop, sum(amount) GROUP BY shop), MATERIALIZE PROJECTION by_buyer, MATERIALIZE PROJECTION totals`)
	c.want("SELECT name, type, sorting_key FROM system.projections ORDER BY 1", "by_buyer,Normal,{buyer}|totals,Aggregate,{shop}")
	const lookup = "SELECT at, amount FROM sales WHERE buyer = 4242 ORDER BY at"
	c.readsAtMost(salesRows/4, lookup)
	c.readsAtMost(salesRows/2, "SELECT buyer FROM sales ORDER BY buyer DESC LIMIT 3")
	c.readsAtMost(salesRows/4, "SELECT amount FROM sales WHERE at = '2024-01-02' AND buyer > 5")
	c.readsAtMost(100, "SELECT sum(amount) FROM sales WHERE shop > 0")
	if rows := c.rowsReadBy(lookup + " SETTINGS optimize_use_projections = 0"); rows != salesRows {
		t.Errorf("read %d rows without projections", rows)
	}
	for _, query := range []string{
		"SELECT shop", "SELECT shop FROM sales ORDER BY shop", "SELECT count(*) WHERE at < now()", "SELECT shop ORDER BY random()",
		"SELECT array_agg(shop)", "SELECT shop ORDER BY shop LIMIT 1", "SELECT (SELECT count(*) FROM shops) ORDER BY shop",
	} {
		c.fails("ALTER TABLE sales ADD PROJECTION p ("+query+")", "42P17")
	}
}

func TestSummaryFailsNoQuery(t *testing.T) {
	c := newTester(t, `CREATE TABLE t (k int, n int); INSERT INTO t VALUES (1, 4), (2, 2147483647), (3, 0);
		CREATE TABLE d (k int); INSERT INTO d VALUES (1);
		CREATE MATERIALIZED VIEW doubled AS SELECT d.k, sum(n * 2), sum(8 / n) AS share FROM t JOIN d USING (k) GROUP BY 1`)
	c.want("TABLE doubled", "1,8,2")
	c.run("CREATE MATERIALIZED VIEW keyed AS SELECT k, n, count(*) FROM t GROUP BY 1, 2")
	c.want("SELECT n + 1, count(*) FROM t JOIN d USING (k) GROUP BY 1", "5,1")
	c.want("SELECT sum(8 / n) FILTER (WHERE k = 1) FROM t", "2")
}

func TestQuotientIsSummarizedBelowAJoin(t *testing.T) {
	c := newSales(t, "CREATE MATERIALIZED VIEW v AS SELECT rent, sum(100000 / (buyer + 1)) FROM sales JOIN shops USING (shop) GROUP BY 1")
	c.readsAtMost(100, "SELECT * FROM v ORDER BY 1")
}

func TestExactViewFollowsAReplacedView(t *testing.T) {
	c := newSales(t, `CREATE VIEW some_sales AS SELECT * FROM sales WHERE buyer > 5; CREATE MATERIALIZED VIEW v AS SELECT count(*) FROM some_sales;
		CREATE OR REPLACE VIEW some_sales AS SELECT * FROM sales WHERE buyer < 9`)
	c.readsAtMost(100, "SELECT * FROM v")
}

func TestScalarSubqueriesAreSummarized(t *testing.T) {
	c := newSales(t, `CREATE MATERIALIZED VIEW v AS SELECT now() > '2000-01-01' AS late, (SELECT max(amount) FROM sales WHERE buyer > 9) AS top,
		(SELECT count(*) FROM shops WHERE rent < (SELECT avg(buyer) FROM sales)) AS cheap`)
	c.readsAtMost(100, "SELECT * FROM v")
}
