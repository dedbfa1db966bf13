package mv

import (
	"math/rand/v2"
	"testing"
)

const (
	plainTarget = "CREATE TABLE t (k Int64, n Int64) ENGINE = MergeTree ORDER BY k;"
	sumTarget   = "CREATE TABLE t (k Int64, n Int64) ENGINE = SummingMergeTree ORDER BY k;"
	fromSource  = "CREATE MATERIALIZED VIEW v TO t AS "
	// sums feeds m with partial sums, and is followed by a view on m.
	sums = `CREATE TABLE m (k Int64, tag String, n Int64, top Int64) ENGINE = SummingMergeTree ORDER BY (k, tag);
		CREATE MATERIALIZED VIEW mv TO m AS SELECT k, tag, sum(n) AS n, max(n) AS top FROM s GROUP BY k, tag;` + fromSource
)

// Whatever may be grouped must leave the same merged rows, however statements fall into groups.
func TestCanGroup(t *testing.T) {
	for definitions, want := range map[string]bool{
		plainTarget + fromSource + "SELECT k, n + 1 AS n FROM s WHERE tag = 'odd'":                                                      true,
		sumTarget + fromSource + "SELECT k, count() AS n FROM s GROUP BY k":                                                             true,
		sumTarget + fromSource + "SELECT k, minIf(n, n >= 0) AS n FROM s GROUP BY k":                                                    true,
		sumTarget + fromSource + "SELECT sum(n) AS n FROM s":                                                                            true,
		sumTarget + sums + "SELECT k, sum(n) AS n FROM m WHERE tag = 'odd' GROUP BY k":                                                  true,
		sumTarget + sums + "SELECT k, max(top) AS n FROM m GROUP BY k":                                                                  true,
		sumTarget + sums + "SELECT k + 1 AS k, n FROM m":                                                                                true,
		plainTarget + fromSource + "SELECT k, n FROM s LIMIT 1":                                                                         false,
		plainTarget + fromSource + "SELECT DISTINCT k, n FROM s":                                                                        false,
		plainTarget + fromSource + "SELECT k, n FROM s WHERE now() > '2000-01-01'":                                                      false,
		plainTarget + fromSource + "SELECT k, row_number() OVER () AS n FROM s":                                                         false,
		plainTarget + fromSource + "SELECT k, count() AS n FROM s GROUP BY k":                                                           false,
		sumTarget + fromSource + "SELECT k, count() AS n FROM s GROUP BY k HAVING count() > 1":                                          false,
		sumTarget + fromSource + "SELECT k, uniq(n) AS n FROM s GROUP BY k":                                                             false,
		sumTarget + fromSource + "SELECT k, count(DISTINCT n) AS n FROM s GROUP BY k":                                                   false,
		sumTarget + fromSource + "SELECT k, 1 AS n FROM s GROUP BY k":                                                                   false,
		sumTarget + fromSource + "SELECT k, sum(n * 0.5) AS n FROM s GROUP BY k":                                                        false,
		sumTarget + fromSource + "SELECT count() AS k, sum(n) AS n FROM s":                                                              false,
		sumTarget + fromSource + "SELECT count() AS n FROM s GROUP BY tag":                                                              false,
		sumTarget + sums + "SELECT k, count() AS n FROM m GROUP BY k":                                                                   false,
		sumTarget + sums + "SELECT k, sum(n) AS n FROM m WHERE m.n > 5 GROUP BY k":                                                      false,
		sumTarget + sums + "SELECT k, sumIf(m.n, m.n > 5) AS n FROM m GROUP BY k":                                                       false,
		sumTarget + sums + "SELECT k, sum(top) AS n FROM m GROUP BY k":                                                                  false,
		sumTarget + sums + "SELECT k, max(n) AS n FROM m GROUP BY k":                                                                    false,
		sumTarget + sums + "SELECT k, n * n AS n FROM m":                                                                                false,
		plainTarget + sums + "SELECT k, n FROM m":                                                                                       false,
		"CREATE TABLE t (k Int64, n Int64 DEFAULT 1) ENGINE = SummingMergeTree ORDER BY k;" + fromSource + "SELECT k FROM s GROUP BY k": false,
	} {
		singly := newFixture(t, definitions)
		if got := must(singly.acquire(singly.store.Catalog(), singly.source, singly.env)).root.canGroup(nil); got != want {
			t.Errorf("canGroup is %v for %s", got, definitions)
		}
		if !want {
			continue
		}
		grouped, r := newFixture(t, definitions), rand.New(rand.NewPCG(1, 2))
		for range 10 {
			var group []int64
			for range 1 + r.IntN(5) {
				statement := []int64{r.Int64N(20), r.Int64N(20)}
				must(0, singly.insert(statement...))
				group = append(group, statement...)
			}
			must(0, grouped.insert(group...))
		}
		query := "SELECT * FROM t"
		if singly.table("t").Engine.MergesRows() {
			query += " FINAL"
		}
		grouped.want(query, singly.query(query))
	}
}

func TestStatesMayBeMergedAgain(t *testing.T) {
	f := newFixture(t, `CREATE TABLE m (k Int64, u AggregateFunction(uniq, Int64)) ENGINE = AggregatingMergeTree ORDER BY k;
		CREATE TABLE t (u AggregateFunction(uniq, Int64)) ENGINE = AggregatingMergeTree;
		CREATE MATERIALIZED VIEW mv TO m AS SELECT k, uniqState(n) AS u FROM s GROUP BY k;
		CREATE MATERIALIZED VIEW v TO t AS SELECT uniqMergeState(m.u) AS u FROM m`)
	if !must(f.acquire(f.store.Catalog(), f.source, f.env)).root.canGroup(nil) {
		t.Error("the inserts may not be grouped")
	}
}
