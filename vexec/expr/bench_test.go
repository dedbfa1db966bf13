package expr_test

import (
	"math/rand/v2"
	"testing"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/vexec/expr"
)

func BenchmarkEval(b *testing.B) {
	const rows = column.BlockRows
	r := rand.New(rand.NewPCG(1, 1))
	batch := &column.Batch{Cols: []*column.Vector{{}, {}, {}, {}, {}}, Len: rows}
	delay := batch.Cols[0].MakePacked(column.TypeInt16, rows, -60, 1, 999)
	distance := batch.Cols[1].MakePacked(column.TypeInt32, rows, 30, 1, 4999)
	id, duration := batch.Cols[2].MakeInts(column.TypeUInt64, rows), batch.Cols[3].MakeFloats(column.TypeFloat64, rows)
	price := batch.Cols[4].MakePacked(column.DecimalType(18, 2), rows, 0, 1, 99999)
	for i := range rows {
		delay[i], distance[i], id[i], duration[i], price[i] = r.Uint32N(1000), r.Uint32N(5000), int64(r.Uint64()), r.Float64(), r.Uint32N(100000)
	}
	for _, text := range []string{
		"a * b", "abs(a)", "a > 60 and b >= 1000 and b <= 2500", "c % 1000", "b / 7", "a / b", "d * 2 + 1", "d > 0.5", "a < b",
		"e * b", "e / 3", "round(e)", "b in (1, 50, 900)", "case when a > 400 then d end", "case when a > 400 then a else b end", "greatest(a, b)",
	} {
		ev := expr.NewEvaluator(bind(b, text, batch))
		b.Run(text, func(b *testing.B) {
			for b.Loop() {
				if _, err := ev.Eval(batch); err != nil {
					b.Fatal(err)
				}
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N)/rows, "ns/row")
		})
	}
}
