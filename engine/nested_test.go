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
