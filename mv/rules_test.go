package mv

import "testing"

func TestBlockWithNoMatchLosesEveryMerge(t *testing.T) {
	const extremes = "SELECT count() AS n, minIf(n, tag = 'odd') AS least, maxIf(-n, tag = 'odd') AS most FROM s"
	for _, types := range []string{"Int64", "Nullable(Int64)", "Float64", "Int16", "Decimal(30, 0)"} {
		for _, query := range []string{
			extremes,
			"SELECT * FROM (" + extremes + ") WHERE least > -1",
			extremes + " UNION ALL " + extremes + " WHERE n < 0",
			"SELECT count() AS n, min(n) FILTER (WHERE tag = 'odd') AS least, max(-n) FILTER (WHERE tag = 'odd') AS most FROM s",
		} {
			f := newFixture(t, "CREATE TABLE t (n UInt64, least "+types+", most "+types+") ENGINE = SummingMergeTree",
				"CREATE MATERIALIZED VIEW v TO t AS "+query)
			for _, values := range [][]int64{{2, 4}, {7, 9, 6}, {8}} {
				must(0, f.insert(values...))
			}
			f.want("SELECT * FROM t FINAL", "6,7,-7")
		}
	}
}
