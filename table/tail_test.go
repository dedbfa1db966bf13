package table

import (
	"errors"
	"strconv"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/pgch/pgch/catalog"
	"github.com/pgch/pgch/column"
)

func TestTailSpillsAndOutlivesMerges(t *testing.T) {
	h := start(t, vfs.NewMem(), tinyLimits)
	source, target := h.numbers(), h.numbers()
	h.insert(source, "-1")
	txn := h.Begin()
	defer txn.Rollback()
	snapshot, tails := txn.Follow([]catalog.ID{source.ID})
	snapshot.Release()
	tail := tails[0]
	defer tail.Close()

	rows := 0
	for ; len(tail.spilled) < 2; rows++ {
		h.insert(source, strconv.Itoa(rows))
		h.must(tail.Spill())
	}
	h.insert(source, count(rows, rows+tinyLimits.directRows)...)
	rows += tinyLimits.directRows
	h.optimize(source)
	h.write(txn, target, "1")
	if err := txn.TryCommit(t.Context()); !errors.Is(err, ErrUnseenRows) {
		t.Fatalf("a commit ahead of its tail: got %v", err)
	}

	arrivals, err := tail.Take()
	defer arrivals.Release()
	h.must(err)
	segments, err := arrivals.Segments([]int{0})
	h.must(err)
	var got []string
	for _, opener := range segments {
		segment, err := opener.Open()
		h.must(err)
		reader, err := segment.Column(0)
		h.must(err)
		for block := range segment.Blocks() {
			var v column.Vector
			h.must(reader.Read(&v, block))
			for i := range v.Len {
				got = append(got, string(column.TextEncoder(v.Type, column.TextOptions{})(nil, &v, i)))
			}
		}
		reader.Close()
	}
	h.same(got, count(0, rows)...)
	h.must(txn.Commit(t.Context()))
	h.same(h.rows(target), "1")
}
