package engine

import (
	"fmt"
	"testing"

	"github.com/pgch/pgch/sqlerr"
)

// rewrites reports whether a statement replaces the table's oldest part.
func (c *tester) rewrites(statement string) bool {
	const oldest = "SELECT min(min_block_number) FROM system.parts WHERE table = 't'"
	before := c.run(oldest)
	c.run(statement)
	return c.run(oldest) != before
}

func TestAlterRewritesOnlyWhatItMust(t *testing.T) {
	c := newTester(t, `CREATE TABLE t (k UInt32, n Int64, e Enum8('a' = 1)) ENGINE = ReplacingMergeTree ORDER BY (e, k);
		INSERT INTO t SELECT number, 1, 'a' FROM numbers(40000); INSERT INTO t VALUES (40000, 2, 'a')`)
	for _, step := range []struct {
		statement string
		rewrites  bool
		sum       string
	}{
		{"ALTER TABLE t ADD COLUMN a Int64 DEFAULT n * 2 FIRST, ADD COLUMN b Int64 DEFAULT a + n", false, "120006"},
		{"ALTER TABLE t ADD INDEX i b TYPE minmax, MATERIALIZE INDEX i, RENAME COLUMN n TO m", false, "120006"},
		{"ALTER TABLE t MODIFY COLUMN e Enum8('a' = 1, 'b' = 2)", false, "120006"},
		{"ALTER TABLE t ADD COLUMN z UInt8, MODIFY ORDER BY (e, k, z)", false, "120006"},
		{"INSERT INTO t (k, m, e, z) VALUES (0, 1, 'a', 1), (0, 1, 'b', 0), (1, 2, 'a', 0)", false, "120015"},
		{"UPDATE t SET m = 50 WHERE k = 7", false, "120015"},
		{"ALTER TABLE t MODIFY COLUMN a DEFAULT 0", true, "120015"},
		{"ALTER TABLE t MODIFY COLUMN b REMOVE DEFAULT, DROP COLUMN a", false, "120015"},
		{"ALTER TABLE t ADD COLUMN c Int64 DEFAULT m + rand()", true, "120015"},
	} {
		if c.rewrites(step.statement) != step.rewrites {
			t.Errorf("%s: rewrites is not %v", step.statement, step.rewrites)
		}
		c.want("SELECT sum(b) FROM t FINAL WHERE b > 0", step.sum)
	}
}

func TestADeferredDefaultIsTriedOnEveryRow(t *testing.T) {
	c := newTester(t, `CREATE TABLE t (k Int64) ENGINE = MergeTree ORDER BY k; INSERT INTO t SELECT number FROM numbers(40000)`)
	const add = "ALTER TABLE t ADD COLUMN q Int64 DEFAULT 2 / k"
	c.fails(add, sqlerr.DivisionByZero)
	c.run("DELETE FROM t WHERE k = 0")
	c.run(add)
	c.want("SELECT sum(q) FROM t", "3")
}

func TestADeferredColumnSurvivesARestartAndAMove(t *testing.T) {
	c := newAgingTester(t, `CREATE TABLE t (k Int64) ENGINE = MergeTree ORDER BY k; INSERT INTO t VALUES (1), (2)`)
	c.run("ALTER TABLE t ADD COLUMN s String DEFAULT toString(k)")
	c.run("CREATE TABLE u CLONE AS t; ALTER TABLE t DETACH PARTITION ALL")
	c.Close()
	if err := c.engine.Close(); err != nil {
		t.Fatal(err)
	}
	after := connect(t, openEngine(t, c.options))
	after.run("ALTER TABLE t MODIFY COLUMN s DEFAULT 'x'; ALTER TABLE t ATTACH PARTITION ALL")
	after.want("SELECT min(s) || max(s) FROM t", "12")
	after.want("SELECT min(s) || max(s) FROM u", "12")
}

func TestAnAttachedPartKeepsTheValueOfAnAddedColumn(t *testing.T) {
	c := newTester(t, `CREATE TABLE t (k Int64) ENGINE = MergeTree ORDER BY k; INSERT INTO t SELECT number FROM numbers(40000)`)
	c.run("ALTER TABLE t ADD COLUMN n Int32 DEFAULT 2")
	c.run("ALTER TABLE t DETACH PARTITION ALL")
	c.run("ALTER TABLE t MODIFY COLUMN n Int64, MODIFY COLUMN n Int32, ATTACH PARTITION ALL")
	c.want("SELECT sum(n) FROM t", "80000")
}

func TestColumnsAreAddedBesideInserts(t *testing.T) {
	c := newTester(t, `CREATE TABLE t (k Int64) ENGINE = MergeTree ORDER BY k; INSERT INTO t SELECT 1 FROM numbers(40000)`)
	const inserts = 200
	writer, done := connect(t, c.engine), make(chan struct{})
	go func() {
		defer close(done)
		for range inserts {
			writer.run("INSERT INTO t (k) VALUES (1)")
		}
	}()
	for i := range 5 {
		c.run(fmt.Sprintf("ALTER TABLE t ADD COLUMN c%d Int64 DEFAULT k + %[1]d", i))
	}
	<-done
	c.want("SELECT count(*) FROM t WHERE (c0, c1, c2, c3, c4) = (1, 2, 3, 4, 5)", fmt.Sprint(40000+inserts))
}
