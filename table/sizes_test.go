package table

import (
	"fmt"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/pgch/pgch/catalog"
	"github.com/pgch/pgch/column"
)

func TestColumnSizesDivideAPart(t *testing.T) {
	h := start(t, vfs.NewMem(), tinyLimits)
	def := h.create(catalog.MergeTree, "", "", col("same", column.TypeInt64), col("varied", column.TypeInt64))
	var rows []string
	for n := range 140 {
		rows = append(rows, fmt.Sprint(7, n*n*n*n))
	}
	h.insert(def, rows...)
	s := h.Snapshot()
	defer s.Release()
	sizes, err := s.ColumnSizes(def.ID)
	h.must(err)
	same, varied, whole := sizes[0], sizes[1], s.Parts(def.ID)[0]
	if same.RawBytes != 8*140 || varied.RawBytes != 8*140 || same.Bytes <= 0 || varied.Bytes < 5*same.Bytes || same.Bytes+varied.Bytes >= whole.Bytes {
		t.Errorf("%+v in a part of %d bytes", sizes, whole.Bytes)
	}
}
