package fn_test

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/column/columntest"
	"github.com/pgch/pgch/vexec/expr"
	"github.com/pgch/pgch/vexec/fn"
)

func TestScatteredTimesKeepTheirOffsets(t *testing.T) {
	r := rand.New(rand.NewPCG(9, 10))
	for _, name := range []string{"Europe/Berlin", "Australia/Lord_Howe", "Pacific/Apia", "Africa/Casablanca"} {
		zone, err := column.LoadZone(name)
		if err != nil {
			t.Fatal(err)
		}
		for _, hours := range []int64{2000, 20_000, 900_000} {
			times := new(column.Vector)
			for i := range times.MakeInts(&column.Type{Kind: column.Instant, Zone: name}, column.BlockRows) {
				times.Ints[i] = 1_320_000_000 + r.Int64N(hours*3600)
			}
			eval := func(text string) *column.Vector {
				e, batch := bindOver(t, fn.Env{ClickHouse: true}, text, times)
				v, err := expr.NewEvaluator(e).Eval(batch)
				if err != nil {
					t.Fatalf("%s: %v", text, err)
				}
				return v
			}
			for row, got := 0, eval("toHour(a)"); row < times.Len; row++ {
				if at := time.Unix(times.Ints[row], 0).In(zone); got.Int(row) != int64(at.Hour()) {
					t.Fatalf("the hour of %s is %d", at, got.Int(row))
				}
			}
			for _, days := range []int{1, -3, 0, 200} {
				// A count that is not constant is added row by row.
				if err := columntest.Diff(eval(fmt.Sprintf("addDays(a, %d)", days)), eval(fmt.Sprintf("addDays(a, toHour(a) * 0 + %d)", days))); err != nil {
					t.Errorf("%d days in %s: %v", days, name, err)
				}
			}
		}
	}
}
