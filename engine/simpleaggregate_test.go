package engine

import (
	"testing"

	"github.com/pgch/pgch/sqlerr"
)

func TestSimpleAggregatesMergeByTheirFunctions(t *testing.T) {
	for _, test := range []struct{ declared, first, second, merged string }{
		{"any, String", "'a'", "'b'", "a"},
		{"groupBitXor, UInt8", "6", "3", "5"},
		{"groupArrayArray, Array(UInt8)", "[2, 1]", "[2]", "[2,1,2]"},
		{"groupArrayLastArray(2), Array(UInt8)", "[3, 1]", "[2]", "[1,2]"},
		{"sumMap, Map(String, UInt64)", "map('b', 1)", "map('b', 2, 'a', 0)", "{'a':0,'b':3}"},
		{"sumMappedArrays, Tuple(Array(UInt8), Array(Int64))", "([2, 1], [5, 1])", "([1], [-1])", "([2],[5])"},
		{"maxMap, Tuple(Array(UInt8), Array(Int8))", "([1], [1])", "([1, 2], [4, 0])", "([1,2],[4,0])"},
		{"groupUniqArrayArrayMap, Map(UInt8, Array(UInt8))", "map(1, [1, 2])", "map(1, [2, 3])", "{1:[1,2,3]}"},
	} {
		c := newTester(t, "CREATE TABLE t (k UInt8, x SimpleAggregateFunction("+test.declared+")) ENGINE = AggregatingMergeTree ORDER BY k")
		c.run("INSERT INTO t SELECT 1, " + test.first)
		c.run("INSERT INTO t SELECT 1, " + test.second)
		c.want("SELECT toString(x) FROM t FINAL", test.merged)
	}
	c := newTester(t, "SELECT 1")
	c.fails("CREATE TABLE t (x SimpleAggregateFunction(avg, Float64))", sqlerr.InvalidObjectDefinition)
	c.fails("CREATE TABLE t (x SimpleAggregateFunction(sumMap, Map(UInt8, UInt8)))", sqlerr.DatatypeMismatch)
}

func TestSummingAddsUpNestedMaps(t *testing.T) {
	c := newTester(t, `CREATE TABLE t (k UInt8, hitsMap Nested(code UInt8, n Int8)) ENGINE = SummingMergeTree ORDER BY k;
		INSERT INTO t VALUES (1, [3, 2, 1], [1, 1, 1]), (1, [1, 2], [-1, 4]), (2, [1], [100]), (2, [1], [100])`)
	c.want("SELECT * FROM t FINAL ORDER BY k", "1,{2,3},{5,1}|2,{1},{100}|2,{1},{100}")
}
