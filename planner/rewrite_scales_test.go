package planner_test

import (
	"testing"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/vexec"
)

func TestMixedScalesPrintAsWritten(t *testing.T) {
	const bought = "CASE WHEN kind = 'buy' THEN amount ELSE 0 END"
	checkAnswers(t, false,
		"SELECT "+bought+" FROM events ORDER BY ts", "0 | 9.50 | 0 | 1.25",
		"SELECT sum("+bought+"), sum(2 * "+bought+" + 0.5) FROM events GROUP BY kind ORDER BY kind", "10.75,22.50 | 0,1.0",
		"SELECT sum(x), avg(x) FROM (SELECT "+bought+" AS x FROM events WHERE status = 0) q", "NULL,NULL",
		"SELECT sum(CASE WHEN v <> 0 THEN (10 / v)::numeric(4,1) ELSE 1 END) FILTER (WHERE k < 4) FROM l", "4.0",
		"SELECT count(*) FROM events WHERE "+bought+" > 1.251", "1",
		"SELECT if(kind = 'buy', amount, 0) FROM events ORDER BY ts LIMIT 1", "0.00",
	)
}

func TestMixedScalesAreSummedAsDecimals(t *testing.T) {
	for _, text := range []string{
		"SELECT sum(CASE WHEN kind = 'buy' THEN amount ELSE 0 END) FROM events",
		"SELECT avg(x * 2) FROM (SELECT coalesce(nullif(amount, 0), status) AS x FROM events) q",
	} {
		sums := 0
		must(planText(newDatabase().context(false), text)).Measured().Explain(func(step *vexec.Measure) []string {
			if n, ok := step.Input.(*vexec.Aggregate); ok {
				for _, call := range n.Calls {
					if sums++; call.Args[0].Type().Kind == column.Numeric {
						t.Errorf("%s: %s takes a Numeric", text, call.Func.Name)
					}
				}
			}
			return nil
		})
		if sums == 0 {
			t.Errorf("%s: the plan has no aggregate", text)
		}
	}
}
