package planner_test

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

func TestNamedLambdas(t *testing.T) {
	checkAnswers(t, true,
		"WITH (x -> x * 2) AS f SELECT f(f(number)), arrayMap(f, [3]), arrayMap(y -> f(y), [4]) FROM numbers(1, 1)", "4,{6},{8}",
		"WITH (x, y) -> x - y AS f SELECT f(sum(number), count()) FROM numbers(4)", "2",
		"WITH x -> f(x) AS f SELECT f(1)", "42883",
		"WITH x -> arrayMap(f, [x]) AS f SELECT f(1)", "42703",
		"WITH x -> x AS f SELECT f(1, 2)", "42883",
		"WITH x -> x AS f SELECT f", "42601",
	)
}

func TestWhatOnlyClickHouseAccepts(t *testing.T) {
	const (
		distinct = "SELECT DISTINCT number % 3 FROM numbers(5) ORDER BY number DESC"
		having   = "SELECT number FROM numbers(5) HAVING number > 3"
		twice    = "SELECT number, j.number FROM (SELECT * FROM numbers(1) a, numbers(5, 1) b) j"
		empty    = "SELECT 1 IN (), 1 NOT IN ()"
	)
	checkAnswers(t, false, distinct, "42P10", having, "42803", twice, "42702", empty, "42601")
	checkAnswers(t, true, distinct, "1 | 0 | 2", having, "4", twice, "0,0", empty, "f,t",
		"SELECT 1 // a comment", "1",
		"SELECT number FROM numbers(4) WHERE (number, 1) IN (SELECT (number * 2, 1) FROM numbers(2)) ORDER BY 1", "0 | 2",
		"WITH (2, 1) AS pair SELECT pair IN (SELECT number * 2, 1 FROM numbers(2))", "t",
		"SELECT 1 FROM numbers(5) HAVING true", "1",
		"SELECT a AS b, b AS a FROM (SELECT 1 AS a, 2 AS b)", "2,1",
		"SELECT number % 2 AS k, count() FROM numbers(4) GROUP BY number ORDER BY k LIMIT 1 BY ALL", "0,1 | 1,1",
		"SELECT count() FROM numbers(4) GROUP BY number LIMIT 2 BY ALL", "1 | 1",
		"SELECT a.size0, m.size0, n.null FROM (SELECT [5, 6] AS a, map(1, 2) AS m, nullIf(1, 1) AS n)", "2,1,1",
		"SELECT extract(MONTH FROM toDate('2024-02-01') + number) / 4 FROM numbers(1)", "0.5",
		"SELECT INTERVAL 2000 NANOSECOND = INTERVAL '2000' NANOSECOND", "t",
	)
}

func TestPrewhereIsRefusedWhereItsPlaceMatters(t *testing.T) {
	checkAnswers(t, true,
		"SELECT city FROM users PREWHERE plan = 'free'", "Oslo",
		"SELECT city FROM users FINAL PREWHERE user_id IN (SELECT 3) WHERE plan = 'pro'", "Rome",
		"SELECT city FROM users AS u FINAL PREWHERE plan = 'free'", "0A000",
		"SELECT plan AS p FROM users PREWHERE p IN (SELECT city FROM users) SETTINGS final = 1", "0A000",
		"SELECT 1 FROM users RIGHT JOIN numbers(2) n ON user_id = number PREWHERE plan = 'free'", "0A000",
	)
}
