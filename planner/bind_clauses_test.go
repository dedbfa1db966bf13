package planner

import "testing"

func TestAliasesOfWithAndOfExpressions(t *testing.T) {
	checkAnswers(t, false,
		"WITH number + 1 AS next SELECT next, (next * 2 AS twice) + twice FROM numbers(2)", "1,4 | 2,8",
		"WITH rand() AS r SELECT sum((r = r)::int) FROM numbers(5)", "5",
		"WITH (SELECT 1, 2) AS pair SELECT pair.2", "2",
		"WITH a + 1 AS b, b + 1 AS a SELECT a", "42703",
		"WITH (SELECT a) AS a SELECT a", "42703",
		"WITH 1 AS a, 2 AS a SELECT a", "42712",
		"SELECT {p:UInt8}", "42P02",
	)
}

func TestLambdas(t *testing.T) {
	checkAnswers(t, true,
		"SELECT 5 AS x, x + 1 AS y, arrayMap(x -> x + y, [1])", "5,6,{7}",
		"SELECT arrayFilter(x -> x IN (SELECT number FROM numbers(3)), [1, 9])", "{1}",
		"SELECT arrayMap(x -> x + (SELECT a.number), [1]) FROM numbers(2) a", "{1} | {2}",
		"SELECT arrayMap(x -> sum(x), [1])", "0A000",
		"SELECT arrayMap(x -> arrayJoin([x]), [1])", "0A000",
		"SELECT arrayMap(x -> x > ALL (SELECT 1), [1])", "0A000",
	)
}

func TestArrayJoin(t *testing.T) {
	checkAnswers(t, true,
		"SELECT count(), sum(x) FROM numbers(2) ARRAY JOIN range(10000) AS x", "20000,99990000",
		"SELECT number, x FROM numbers(2) LEFT ARRAY JOIN arrayMap(i -> 'a', range(number)) AS x", "0, | 1,a",
		"SELECT (SELECT sum(x) FROM numbers(1) ARRAY JOIN range(a.number + 2) AS x) FROM numbers(2) a ORDER BY 1", "1 | 3",
		"SELECT 1 FROM numbers(1) ARRAY JOIN [1] AS x, [1, 2] AS y", "22023",
		"SELECT 1 FROM numbers(1) ARRAY JOIN number", "42804",
		"SELECT 1 FROM numbers(1) ARRAY JOIN [1]", "42601",
		"SELECT 1 LIMIT arrayJoin([1])", "0A000",
	)
}
