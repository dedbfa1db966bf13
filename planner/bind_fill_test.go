package planner_test

import "testing"

func TestFill(t *testing.T) {
	checkAnswers(t, true,
		"SELECT toUInt8(250) AS n ORDER BY n WITH FILL TO 255 STEP 4", "250 | 254",
		"SELECT toDecimal32(number, 1) AS n FROM numbers(2) ORDER BY n WITH FILL STEP 0.5", "0.0 | 0.5 | 1.0",
		"SELECT arrayJoin([1, inf, -inf, 3]) AS n ORDER BY n WITH FILL TO 5", "-Infinity | 1 | 2 | 3 | 4 | Infinity",
		"SELECT arrayJoin([1, NULL]) AS n ORDER BY n NULLS FIRST WITH FILL TO 3", "NULL | 1 | 2",
		"SELECT number FROM numbers(1) ORDER BY number WITH FILL TO 1000000000000 LIMIT 2", "0 | 1",
		"SELECT number FROM numbers(1) ORDER BY number WITH FILL TO 3 LIMIT 2 WITH TIES", "0 | 1",
		"SELECT toDate('2024-01-01') AS d ORDER BY d WITH FILL TO '2024-01-03' STEP INTERVAL 1 HOUR", "22023",
		"SELECT 1 AS n ORDER BY n WITH FILL STEP 0", "22023",
		"SELECT 1 AS n ORDER BY n WITH FILL TO NULL", "22004",
		"SELECT 1 AS n ORDER BY n WITH FILL INTERPOLATE (n)", "42P10",
		"SELECT (SELECT a.number AS n ORDER BY n WITH FILL) FROM numbers(1) a", "0A000",
	)
}
