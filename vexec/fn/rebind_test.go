package fn_test

import (
	"slices"
	"testing"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/vexec/expr"
	"github.com/pgch/pgch/vexec/fn"
)

func TestZoneFromColumn(t *testing.T) {
	zones := &column.Vector{Type: column.TypeString, Len: 5, Strings: []string{"UTC", "Asia/Tokyo", "Asia/Tokyo", "", "Asia/Dubai"}}
	zones.MakeNulls()[3] = true
	e, batch := bindOver(t, fn.Env{}, "toHour(toDateTime(3600), a)", zones)
	got, err := expr.NewEvaluator(e).Eval(batch)
	if err != nil {
		t.Fatal(err)
	}
	if hours := []int64{got.Int(0), got.Int(1), got.Int(2), got.Int(4)}; !slices.Equal(hours, []int64{1, 10, 10, 5}) || !got.IsNull(3) {
		t.Errorf("got hours %v and NULLs %v", hours, got.Nulls)
	}
}
