package planner_test

import (
	"strings"
	"testing"
)

func TestConditionals(t *testing.T) {
	checkAnswers(t, false,
		"SELECT CASE WHEN w = 0 THEN -1 ELSE 6 / w END, if(w, 'y', 'n') FROM r WHERE k < 4", "6,y | -1,n",
		"SELECT CASE k WHEN 2 THEN 'two' WHEN 3 THEN 'three' END, multiIf(w > 5, 1, w > 0, 2, 3) FROM r LIMIT 3", "two,2 | three,3 | NULL,1",
		"SELECT CASE WHEN w > 100 THEN 1 / 0 + 300::Int8 ELSE 0 END FROM r LIMIT 1", "0",
		"SELECT coalesce(NULL, k, w), ifNull(k, 0), nullIf(w, 7) FROM r WHERE w = 7", "7,0,NULL",
		"SELECT count(*) FROM numbers(200) WHERE CASE rand() % 2 WHEN 0 THEN true WHEN 1 THEN true END", "200",
		"SELECT w BETWEEN 1 AND 2, k NOT BETWEEN 3 AND 4, (k > 1) IS TRUE FROM r LIMIT 3", "t,t,t | f,f,t | f,NULL,f",
		"SELECT 1 / 0 FROM r WHERE false", "22012",
		"SELECT CASE WHEN true THEN 1 ELSE url END FROM events", "42804",
		"SELECT if(true, 1)", "42883",
	)
}

func TestIn(t *testing.T) {
	const withNull = "SELECT 2 NOT IN (1, NULL), 2 NOT IN (NULL), 9 NOT IN (SELECT k FROM r)"
	checkAnswers(t, false,
		withNull, "NULL,NULL,NULL",
		"SELECT k IN (2, 9), k IN (w + 1, 9) FROM r LIMIT 3", "t,t | f,f | NULL,NULL",
		"SELECT count(*) FROM events WHERE status IN (200, 70000, -1) AND amount IN ('9.5', '0.001')", "1",
		"SELECT count(*) FROM prices WHERE n IN (1, 5)", "2",
		"SELECT count(*) FROM prices WHERE n IN (SELECT 1.000)", "2",
		"SELECT w FROM r WHERE (k, w) IN ((4, 2), (2, 2))", "2",
		"SELECT w FROM r WHERE (k, w) > (4, 2)", "3",
		"SELECT w FROM r WHERE (k, w * 5) IN (SELECT k, v FROM l)", "1",
		"SELECT k IN (SELECT k FROM l WHERE k > 0) FROM r LIMIT 3", "t | f | NULL",
		"SELECT k IN (SELECT k FROM l WHERE false) FROM r WHERE w = 7", "f",
		"SELECT 1 FROM r WHERE k IN (SELECT k, v FROM l)", "42601",
		"SELECT 1 FROM r WHERE k IN (SELECT s FROM l)", "42883",
	)
	checkAnswers(t, true, withNull, "t,t,t")
}

func TestSubqueryValues(t *testing.T) {
	checkAnswers(t, false,
		"SELECT (SELECT max(w) FROM r), (SELECT w FROM r WHERE false), EXISTS (SELECT * FROM l), NOT EXISTS (SELECT 1 WHERE false)", "7,NULL,t,t",
		"SELECT (SELECT w FROM r) FROM l WHERE k > 100", "",
		"SELECT (SELECT w FROM r)", "21000",
		"SELECT (SELECT k, w FROM r)", "42601",
	)
}

func TestRepeatedOperandsAreBounded(t *testing.T) {
	const depth = 60
	checkAnswers(t, false, "SELECT "+strings.Repeat("nullif(", depth)+"k"+strings.Repeat(", 1)", depth)+" FROM r", "54001")
}
