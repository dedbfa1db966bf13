package catalog

import (
	"encoding/json"
	"math"
	"testing"

	"github.com/pgch/pgch/column"
)

func TestAddedValuesSurviveJSON(t *testing.T) {
	for _, v := range []*column.Vector{
		column.ConstInt(column.TypeInt64.WithNullable(true), 0),
		column.ConstFloat(column.TypeFloat64, math.NaN()),
		column.ConstWide(column.TypeInt128, column.WideOf(-1)),
		column.ConstString(column.TypeBytea, "\xff\x00"),
		column.ConstNull(column.TypeString),
	} {
		var back Column
		text, err := json.Marshal(Column{Type: v.Type, Added: ValueOf(v)})
		if err != nil || json.Unmarshal(text, &back) != nil {
			t.Fatalf("%s: %v", text, err)
		}
		if got := back.AddedValue(); got.IsNull(0) != v.IsNull(0) || column.CompareRows(got, 0, v, 0) != 0 {
			t.Errorf("%s came back as %+v", text, got)
		}
	}
}
