package table

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/pgch/pgch/catalog"
	"github.com/pgch/pgch/column"
)

func TestRangesAreBoundedWhateverTheKeys(t *testing.T) {
	const runs, runRows, maxRows = 4, 20_000, 9000
	h := start(t, vfs.NewMem(), defaultLimits)
	r := rand.New(rand.NewPCG(1, 0))
	for _, orderBy := range []string{"", "flag", "flag,x", "x % 3", "serial"} {
		def := h.create(catalog.MergeTree, orderBy, "", col("flag", column.TypeString), col("x", column.TypeInt64), col("serial", column.TypeInt64))
		all := column.NewBatch(def.Types())
		schema, err := h.define(def).schema()
		h.must(err)
		var inputs []*part
		for range runs {
			rows := make([]string, runRows)
			for i := range rows {
				rows[i] = fmt.Sprint(r.IntN(10) == 0, r.IntN(1000), all.Len+i)
			}
			b := block(def, rows...)
			all.Append(b)
			written, err := h.writeParts(schema, b)
			h.must(err)
			inputs = append(inputs, written...)
		}

		m, err := newMerge(schema, inputs, newPartReader(schema.definition, schema.all, 0, nil), maxRows, 1<<30)
		h.must(err)
		got := column.NewBatch([]*column.Type{column.TypeInt64})
		for index := range m.ranges() {
			b, err := m.read(t.Context(), index, projection{columns: []int{2}})
			h.must(err)
			if got.Append(b); b.Len > maxRows*5/4 {
				t.Errorf("ORDER BY %s: a range has %d rows", orderBy, b.Len)
			}
		}
		want, err := schema.arrange(&rowSet{Batch: *all}, projection{columns: []int{2}})
		h.must(err)
		if !slices.Equal(got.Cols[0].Ints, want.Cols[0].Ints) {
			t.Errorf("ORDER BY %s: the ranges differ from one stable sort", orderBy)
		}
		if narrow, _ := newMerge(schema, inputs, newPartReader(schema.definition, schema.all, 0, nil), maxRows, 10_000); narrow.ranges() < 4*m.ranges() {
			t.Errorf("ORDER BY %s: a bound on bytes gave only %d ranges", orderBy, narrow.ranges())
		}
		releaseFiles(inputs)
	}
}
