package engine

import (
	"fmt"
	"testing"

	"github.com/pgch/pgch/sqlerr"
)

func TestEphemeralColumnsFeedOthersAndAreNotKept(t *testing.T) {
	c := newTester(t, `CREATE TABLE t (raw String EPHEMERAL 'none', n UInt8, size UInt64 DEFAULT length(raw), CHECK (raw <> 'bad')) ENGINE = MergeTree ORDER BY n`)
	c.run("INSERT INTO t (n, raw) VALUES (1, 'abcdef'); INSERT INTO t (n) VALUES (2); INSERT INTO t VALUES (3, 9)")
	c.want("SELECT * FROM t ORDER BY n", "1,6|2,4|3,9")
	c.fails("SELECT raw FROM t", sqlerr.UndefinedColumn)
	c.fails("INSERT INTO t (n, raw) VALUES (4, 'bad')", sqlerr.CheckViolation)
	c.want("UPDATE t SET size = size + 1 WHERE n = 1; SELECT * FROM t WHERE n = 1", "1,7")
	c.fails("ALTER TABLE t ADD COLUMN a String ALIAS raw", sqlerr.InvalidObjectDefinition, "EPHEMERAL")
	c.fails("ALTER TABLE t DROP COLUMN raw", sqlerr.DependentObjectsStillExist, "size")
}

func TestUpdateRecomputesOnlyWhatReadsTheChange(t *testing.T) {
	c := newTester(t, `CREATE TABLE t (a Int32, b Int32, twice Int64 ALIAS a * 2, next Int64 MATERIALIZED twice + 1, other Int64 MATERIALIZED b)
		ENGINE = MergeTree ORDER BY tuple(); INSERT INTO t VALUES (1, 5); ALTER TABLE t MODIFY COLUMN other MATERIALIZED b * 100`)
	c.want("UPDATE t SET a = 10 RETURNING twice, next, other", "20,21,5")
	c.want("ALTER TABLE t MATERIALIZE COLUMN other; SELECT next, other FROM t", "21,500")
	c.want("ALTER TABLE t CLEAR COLUMN a; SELECT a, next FROM t", "0,1")
	c.fails("UPDATE t SET twice = 1", sqlerr.GeneratedAlways)
	c.want("SELECT * FROM t SETTINGS asterisk_include_alias_columns = 1", "0,5,0")
	c.want("SELECT * FROM t SETTINGS asterisk_include_materialized_columns = 1", "0,5,1,500")
}

func TestUnstoredColumnsDoNotKeepRowsApart(t *testing.T) {
	c := newTester(t, `CREATE TABLE t (k UInt8, n SimpleAggregateFunction(sum, Int64), half Float64 ALIAS n / 2.0) ENGINE = AggregatingMergeTree ORDER BY k;
		INSERT INTO t VALUES (1, 2); INSERT INTO t VALUES (1, 3)`)
	c.want("SELECT n, half FROM t FINAL", "5,2.5")
}

func TestBadComputedColumns(t *testing.T) {
	c := newTester(t, "SELECT 1")
	c.fails("CREATE TABLE t (k UInt8, a UInt8 ALIAS b, b UInt8 ALIAS a)", sqlerr.InvalidObjectDefinition, "depends on itself")
	c.fails("CREATE TABLE t (k UInt8 DEFAULT a, a UInt8 ALIAS k)", sqlerr.InvalidObjectDefinition, "depends on itself")
	c.fails("CREATE TABLE t (k UInt8, a UInt8 ALIAS k) ENGINE = MergeTree ORDER BY a", sqlerr.InvalidTableDefinition, "not stored")
	c.fails("CREATE TABLE t (a UInt8 MATERIALIZED 1)", sqlerr.InvalidTableDefinition)
	doubling := "CREATE TABLE t (a0 Int64"
	for i := range 60 {
		doubling += fmt.Sprintf(", a%d Int64 ALIAS a%[2]d + a%[2]d", i+1, i)
	}
	c.fails(doubling+")", sqlerr.StatementTooComplex)
}
