package engine

import (
	"testing"

	"github.com/pgch/pgch/sqlerr"
)

func TestNestedArraysKeepOneLength(t *testing.T) {
	c := newTester(t, `CREATE TABLE t (k UInt8, n Nested(a UInt8, b String)) ENGINE = MergeTree ORDER BY k;
		INSERT INTO t VALUES (1, '{1,2}', '{x,y}'); INSERT INTO t (k, "n.b") VALUES (2, '{z}')`)
	c.fails("INSERT INTO t VALUES (3, '{1}', '{}')", sqlerr.ArraySubscriptError, "different lengths")
	c.want(`ALTER TABLE t ADD COLUMN "n.c" Array(Int8); SELECT * FROM t ORDER BY k`, "1,{1,2},{x,y},{0,0}|2,{0},{z},{0}")
	c.want("ALTER TABLE t DROP COLUMN n, ADD COLUMN m Nested(a UInt8, b UInt8) FIRST; SELECT * FROM t ORDER BY k", "{},{},1|{},{},2")
}

func TestExpressionsFollowARenamedTupleOrNestedArray(t *testing.T) {
	c := newTester(t, `CREATE TABLE t (p Tuple(c String), n Nested(a UInt8), c String DEFAULT p.c, size UInt64 DEFAULT cardinality(n.a)) ENGINE = Memory`)
	c.fails("ALTER TABLE t DROP COLUMN p", sqlerr.DependentObjectsStillExist)
	c.fails("ALTER TABLE t DROP COLUMN n", sqlerr.DependentObjectsStillExist)
	c.run(`ALTER TABLE t RENAME COLUMN p TO q, RENAME COLUMN "n.a" TO "n.b", RENAME COLUMN c TO d`)
	c.want(`INSERT INTO t (q, "n.b") VALUES (tuple('x'), [1, 2]); SELECT d, size FROM t`, "x,2")
}
