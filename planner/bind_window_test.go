package planner_test

import "testing"

func TestWindows(t *testing.T) {
	const missing = "SELECT lag(w) OVER o, nth_value(w, 2) OVER o FROM r WINDOW o AS (ORDER BY w) ORDER BY w LIMIT 2"
	checkAnswers(t, false,
		missing, "NULL,NULL | 0,1",
		"SELECT row_number() OVER o, ntile(2) OVER o, lead(w, 2, -1) OVER o FROM r WINDOW o AS (ORDER BY w) ORDER BY w DESC LIMIT 3",
		"5,2,-1 | 4,2,-1 | 3,1,7",
		"SELECT sum(w) OVER (ORDER BY k), count(*) OVER (PARTITION BY k) FROM r WHERE k > 0 ORDER BY 1, 2", "1,1 | 1,1 | 6,2 | 6,2",
		"SELECT max(w) OVER (o ROWS BETWEEN 2 PRECEDING AND 1 PRECEDING) FROM r WINDOW o AS (ORDER BY w) ORDER BY w LIMIT 3", "NULL | 0 | 1",
		"SELECT k, rank() OVER (ORDER BY sum(w) DESC) AS place FROM r GROUP BY k ORDER BY place LIMIT 2", "NULL,1 | 4,2",
		"SELECT rank() OVER (ORDER BY n) FROM prices ORDER BY 1", "1 | 1 | 3",
		"SELECT sum(w) OVER () FROM r GROUP BY k", "42803",
		"SELECT 1 FROM r WHERE rank() OVER () = 1", "42P20",
		"SELECT sum(rank() OVER ()) FROM r", "42803",
		"SELECT 1 FROM r WINDOW unused AS (ORDER BY sum(w))", "1",
		"SELECT 1 FROM r WINDOW unused AS (ORDER BY nothing)", "42703",
		"SELECT rank() FROM r", "42809",
		"SELECT abs(w) OVER () FROM r", "42809",
		"SELECT rank() OVER nowhere FROM r", "42704",
		"SELECT rank() OVER (o ORDER BY k) FROM r WINDOW o AS (ORDER BY w)", "42P20",
		"SELECT sum(w) OVER (ROWS -1 PRECEDING) FROM r", "22013",
		"SELECT sum(w) OVER (ORDER BY w RANGE 1 PRECEDING) FROM r ORDER BY w", "0 | 1 | 3 | 5 | 7",
		"SELECT min(w) OVER (ORDER BY w ROWS CURRENT ROW EXCLUDE CURRENT ROW) FROM r LIMIT 1", "NULL",
		"SELECT count(*) OVER (ORDER BY ts RANGE 3600 PRECEDING) FROM events ORDER BY ts", "1 | 2 | 1 | 1",
	)
	checkAnswers(t, true, missing, "0,0 | 0,1")
}
