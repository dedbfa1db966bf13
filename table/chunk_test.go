package table

import (
	"math/rand/v2"
	"testing"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/column/columntest"
)

var chunkTypes = []*column.Type{
	column.TypeUInt64, column.TypeInt16.WithNullable(true), column.TypeFloat64, column.TypeInt128, column.TypeString.WithNullable(true),
}

func randomRecord(r *rand.Rand) ([]byte, *column.Batch) {
	want := &column.Batch{Len: 1 + r.IntN(20)}
	var data []byte
	for _, t := range chunkTypes {
		v := columntest.Vector(r, t, want.Len+2)
		data, want.Cols = appendColumn(data, v, 1, want.Len+1), append(want.Cols, v.Slice(1, want.Len+1))
	}
	return appendLogRecord(nil, []chunk{{table: 300, partition: "p", rows: want.Len, data: string(data)}}), want
}

func TestLogRecordsRoundTrip(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 0))
	var decoder chunkDecoder
	for range 500 {
		record, want := randomRecord(r)
		chunks, err := parseLogRecord(record)
		if err != nil || len(chunks) != 1 || chunks[0].table != 300 || chunks[0].partition != "p" {
			t.Fatalf("got %v, %v", chunks, err)
		}
		got := column.NewBatch(chunkTypes)
		if err := decoder.appendRows(got, chunks[0]); err != nil {
			t.Fatal(err)
		}
		for i := range got.Cols {
			if err := columntest.Diff(got.Cols[i], want.Cols[i]); err != nil {
				t.Fatal(err)
			}
		}
		if _, err := parseLogRecord(record[:len(record)-1]); err == nil {
			t.Fatal("a record cut short was accepted")
		}
	}
}

func FuzzLogRecord(f *testing.F) {
	record, _ := randomRecord(rand.New(rand.NewPCG(1, 0)))
	f.Add(record)
	f.Fuzz(func(t *testing.T, record []byte) {
		chunks, _ := parseLogRecord(record)
		for _, c := range chunks {
			rows := column.NewBatch(chunkTypes)
			if new(chunkDecoder).appendRows(rows, c) == nil && rows.Cols[0].Len != c.rows {
				t.Fatalf("decoded %d rows of %d", rows.Cols[0].Len, c.rows)
			}
		}
	})
}
