package planner_test

import (
	"fmt"
	"strings"
	"testing"
)

func TestUnionsAndValues(t *testing.T) {
	checkAnswers(t, false,
		"SELECT NULL UNION ALL SELECT 1 UNION ALL SELECT '2'", "NULL | 1 | 2",
		"SELECT k FROM l UNION SELECT k FROM r ORDER BY k DESC LIMIT 3", "NULL | 4 | 3",
		"VALUES (1, 'a'), (3000000000, NULL) ORDER BY column1 DESC", "3000000000,NULL | 1,a",
		"SELECT count(*) FROM (VALUES (rand()), (1)) t", "2",
		"SELECT 1 UNION SELECT 1, 2", "42601",
		"SELECT k FROM l UNION SELECT s FROM l", "42804",
		"SELECT * FROM (SELECT 1 SETTINGS max_threads = 1) t", "1",
		"SELECT * FROM (SELECT 1 SETTINGS dialect = 'clickhouse') t", "0A000",
	)
}

func TestTableFunctions(t *testing.T) {
	checkAnswers(t, false,
		"SELECT * FROM numbers(2)", "0 | 1",
		"SELECT number FROM numbers(5, 1 + 1)", "5 | 6",
		"SELECT g FROM generate_series(7, 1, -3) g", "7 | 4 | 1",
		"SELECT i FROM generate_series(9223372036854775806, 9223372036854775807) g (i)", "9223372036854775806 | 9223372036854775807",
		"SELECT count(*) FROM generate_series(1, NULL), generate_series(2, 1) g", "0",
		"SELECT * FROM generate_series(1, 2, 0)", "22023",
		"SELECT * FROM numbers(-1)", "22003",
		"SELECT * FROM generate_series(1.5, 3)", "1.5 | 2.5",
	)
}

func TestCTEs(t *testing.T) {
	checkAnswers(t, false,
		"WITH a (x) AS (SELECT max(w) FROM r), b AS (SELECT x + 1 AS y FROM a) SELECT * FROM a, b", "7,8",
		"WITH r AS (SELECT w + 1 AS w FROM r) SELECT max(w), (SELECT min(w) FROM r) FROM r", "8,1",
		"WITH a AS (SELECT nothing) SELECT 1", "42703",
		"WITH a AS (SELECT * FROM a) SELECT * FROM a", "42P01",
		"WITH a AS (SELECT 1), a AS (SELECT 2) SELECT 1", "42712",
		"WITH a AS (SELECT rand() AS x) SELECT p.x = q.x FROM a p, a q", "t",
	)
}

func TestCTEExpansionIsBounded(t *testing.T) {
	chain := func(length int, body string) string {
		var text strings.Builder
		text.WriteString("WITH c0 AS (SELECT 1)")
		for i := range length {
			fmt.Fprintf(&text, ", c%d AS NOT MATERIALIZED (%s)", i+1, strings.ReplaceAll(body, "@", fmt.Sprint("c", i)))
		}
		return fmt.Sprintf("%s SELECT count(*) FROM c%d", &text, length)
	}
	checkAnswers(t, false,
		chain(8, "SELECT * FROM @ UNION ALL SELECT * FROM @"), "256",
		chain(60, "SELECT * FROM @ UNION ALL SELECT * FROM @"), "54001",
		chain(1000, "SELECT * FROM @"), "54001",
	)
}
