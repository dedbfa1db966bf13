package dict

import (
	"math/rand/v2"
	"testing"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/vexec/fn"
)

// A row's value is its number, so the answer tells which row won.
func TestRangeLookupAgreesWithASearch(t *testing.T) {
	const rowCount, missing = 300, -1
	random, whole := rand.New(rand.NewPCG(1, 2)), column.TypeInt64
	for _, stride := range []int64{1, 1 << 40} { // dense keys, and hashed ones
		for _, latest := range []bool{false, true} {
			def := Definition{
				Fields: []column.Field{{Name: "key", Type: whole}, {Name: "from", Type: whole}, {Name: "to", Type: whole}, {Name: "row", Type: whole}},
				Keys:   []int{0}, Range: []int{1, 2}, LatestRange: latest, Parent: -1, Defaults: &column.Batch{Len: 1},
			}
			rows := column.NewBatch([]*column.Type{whole, whole, whole, whole})
			for range def.Fields {
				def.Defaults.Cols = append(def.Defaults.Cols, column.ConstInt(whole, missing))
			}
			for row, start := range random.Perm(rowCount) {
				for i, x := range []int64{random.Int64N(20) * stride, int64(start), int64(start + random.IntN(60) - 5), int64(row)} {
					rows.Cols[i].PushInt(x)
				}
				rows.Len++
			}
			d, err := New(def, rows)
			if err != nil {
				t.Fatal(err)
			}
			name := column.ConstString(column.TypeString, "row")
			call, err := d.Bind("dictGet", []fn.Arg{{}, {Type: name.Type, Const: name}, {Type: whole}, {Type: whole}})
			if err != nil {
				t.Fatal(err)
			}
			kernel, got := call.NewKernel(), new(column.Vector)
			for range 2000 {
				key, point, want := random.Int64N(22)*stride, random.Int64N(rowCount+60), missing
				starts := rows.Cols[1].Ints
				for row := range rowCount {
					if rows.Cols[0].Ints[row] == key && starts[row] <= point && point <= rows.Cols[2].Ints[row] &&
						(want == missing || starts[row] > starts[want] == latest) {
						want = row
					}
				}
				err := kernel(got, []*column.Vector{name, name, column.ConstInt(whole, key), column.ConstInt(whole, point)}, 1)
				if err != nil || got.Int(0) != int64(want) {
					t.Fatalf("key %d at %d, latest %v: got row %d, %v, want %d", key, point, latest, got.Int(0), err, want)
				}
			}
		}
	}
}
