package engine

import (
	"fmt"
	"testing"

	"github.com/pgch/pgch/sqlerr"
)

func TestDescribeInfersParameters(t *testing.T) {
	c := newTester(t, "CREATE TABLE t (n UInt8, s text, d Date)")
	for text, want := range map[string]string{
		"INSERT INTO t VALUES ($1, $2, $3)":                        "[UInt8 String Date]",
		"INSERT INTO t (d, n) VALUES ($2, DEFAULT), (DEFAULT, $1)": "[UInt8 Date]",
		"INSERT INTO t (n, d) SELECT n, $1 FROM t WHERE s = $2":    "[Date String]",
		"EXPLAIN SELECT * FROM t WHERE s = $1":                     "[String]",
		"SHOW TABLES":                                              "[]",
	} {
		if _, params := c.prepare(text); fmt.Sprint(params) != want {
			t.Errorf("%s takes %v, want %s", text, params, want)
		}
	}
	c.want("SELECT count() FROM t", "0")
}

func TestPreparedStatementNoticesNewTypes(t *testing.T) {
	c := newTester(t, "CREATE TABLE t (n Int32)")
	query, _ := c.prepare("SELECT * FROM t")
	c.run("DROP TABLE t; CREATE TABLE t (n integer)")
	if _, err := c.Execute(t.Context(), query, nil, c, true); err != nil {
		t.Errorf("the same type on the wire: %v", err)
	}
	c.run("DROP TABLE t; CREATE TABLE t (n String)")
	if _, err := c.Execute(t.Context(), query, nil, c, true); err == nil || sqlerr.From(err).Code != sqlerr.FeatureNotSupported {
		t.Errorf("another type: %v", err)
	}
}

func TestDialectChangesWithinAText(t *testing.T) {
	c := newTester(t, "")
	prepared, _ := c.prepare("SELECT 7 / 2")
	c.want(`SET dialect = 'clickhouse'; SELECT 7 / 2, length('a\n')`, "3.5,2")
	if _, err := c.Execute(t.Context(), prepared, nil, c, true); err != nil || c.rows[0] != "3" {
		t.Errorf("the prepared statement gave %v, %v", c.rows, err)
	}
	c.fails(`SET dialect = 'postgres'; SELECT 'a\'; SELECT 1 --'`, sqlerr.SyntaxError)
}
