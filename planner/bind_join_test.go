package planner_test

import "testing"

func TestJoins(t *testing.T) {
	checkAnswers(t, false,
		"SELECT * FROM l JOIN r USING (k) ORDER BY v, w", "2,5,b,1 | 2,10,NULL,1 | 4,NULL,a,2 | 4,NULL,a,3",
		"SELECT k, l.k, r.k FROM l FULL JOIN r USING (k) WHERE k IN (1, 3) ORDER BY 1", "1,1,NULL | 3,NULL,3",
		"SELECT k, v FROM l RIGHT JOIN r USING (k) WHERE w = 0", "3,NULL",
		"SELECT v, w FROM l LEFT JOIN r ON l.k = r.k AND v > 5 WHERE l.k = 2 ORDER BY v", "5,NULL | 10,1",
		"SELECT one FROM l LEFT JOIN (SELECT k, 1 AS one FROM r) t USING (k) WHERE k < 3 ORDER BY 1", "1 | 1 | NULL",
		"SELECT count(*) FROM l CROSS JOIN r", "25",
		"SELECT count(*) FROM l JOIN r ON v < w", "7",
		"SELECT count(*) FROM l JOIN r ON l.k = r.k AND w IN (SELECT v FROM l) AND s = 'a'", "1",
		"SELECT count(*), count(w) FROM l LEFT JOIN r ON l.k = r.k AND w IN (SELECT v FROM l) AND l.k IN (SELECT 4)", "5,1",
		"SELECT v, w FROM l LEFT JOIN r ON v + w IN (SELECT 1) WHERE v < 5 ORDER BY v", "0,1 | 2,NULL",
		"SELECT count(*), count(v), count(w) FROM l FULL JOIN r ON v + w IN (SELECT 1)", "9,4,5",
		"SELECT count(*) FROM l, generate_series(1, l.k)", "9",
		"SELECT count(*) FROM l JOIN r ON l.k IS NOT DISTINCT FROM r.k", "5",
		"SELECT * FROM l NATURAL JOIN r WHERE v = 5", "2,5,b,1",
		"SELECT count(*) FROM prices a JOIN prices b USING (n)", "5",
		"SELECT count(*) FROM events JOIN r ON user_id = k", "3",
		"SELECT * FROM l JOIN r USING (k, k)", "42701",
		"SELECT * FROM l JOIN r ON s = w", "42883",
		"SELECT * FROM l JOIN r ON max(v) = w", "42803",
	)
}

func TestUnmatchedSideByDialect(t *testing.T) {
	const text = "SELECT user_id, u.user_id, plan, city FROM events e LEFT JOIN users u USING (user_id) WHERE status = 404"
	checkAnswers(t, false, text, "4,NULL,NULL,NULL", text+" AND plan = ''", "")
	checkAnswers(t, true, text+" AND plan = ''", "4,0,,NULL")
}
