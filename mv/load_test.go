package mv

import (
	"errors"
	"testing"

	"github.com/pgch/pgch/column"
)

func (f *fixture) startLoad() *Load {
	txn := f.store.Begin()
	snapshot := txn.Snapshot()
	f.Cleanup(func() {
		snapshot.Release()
		txn.Rollback()
	})
	options := LoadOptions{Env: f.env, Txn: txn, Snapshot: snapshot, Table: f.source, Workers: 3}
	for i, t := range f.source.Types() {
		options.Inputs = append(options.Inputs, Input{Position: i, Type: t})
	}
	return must(f.Load(f.Context(), options))
}

func TestLoadFeedsViewsInLargeBlocks(t *testing.T) {
	f := newFixture(t, `CREATE TABLE t (tag String, n Int64) ENGINE = MergeTree; CREATE TABLE odd (tag String, n Int64) ENGINE = MergeTree;
		CREATE MATERIALIZED VIEW v TO t AS SELECT tag, count() AS n FROM s GROUP BY tag;
		CREATE MATERIALIZED VIEW w TO odd AS SELECT tag, n FROM s WHERE tag = 'odd'`)
	values := make([]int64, column.BlockRows)
	for i := range values {
		values[i] = int64(i)
	}
	load, batch := f.startLoad(), f.block(values...)
	for range 2*loadRows/column.BlockRows + 1 {
		must(0, load.Add(batch))
	}
	if rows := must(load.Finish(nil)); rows != 2*loadRows+column.BlockRows {
		t.Errorf("counted %d rows", rows)
	}
	must(0, load.Txn.Commit(t.Context()))
	f.want("SELECT n FROM t WHERE tag = 'odd'", "131072|131072|4096")
	f.want("SELECT tag, count(), sum(n) FROM odd GROUP BY tag", f.query("SELECT tag, count(), sum(n) FROM s WHERE n % 2 = 1 GROUP BY tag"))
}

func TestLoadKeepsOrder(t *testing.T) {
	f := newFixture(t)
	load, overtaken := f.startLoad(), make(chan struct{})
	must(0, load.Go(func() (*column.Batch, error) { <-overtaken; return f.block(1), nil }))
	for n := range int64(5) {
		must(0, load.Go(func() (*column.Batch, error) { return f.block(n + 2), nil }))
	}
	close(overtaken)
	must(load.Finish(nil))
	must(0, load.Txn.Commit(t.Context()))
	f.want("SELECT n FROM s LIMIT 1", "1")
}

func TestLoadReportsTheEarliestFailure(t *testing.T) {
	f := newFixture(t)
	load, overtaken := f.startLoad(), make(chan struct{})
	must(0, load.Go(func() (*column.Batch, error) { return f.block(1, 2, 3), nil }))
	must(0, load.Go(func() (*column.Batch, error) {
		<-overtaken
		b := f.block(4, 5)
		b.Cols[1].MakeNulls()[1] = true
		return b, nil
	}))
	for load.Go(func() (*column.Batch, error) { panic("a later failure") }) == nil {
	}
	close(overtaken)
	_, err := load.Finish(errors.New("the latest failure"))
	if bad, ok := errors.AsType[*RowError](err); !ok || bad.Row != 4 || bad.Column != "n" {
		t.Errorf("got %#v", err)
	}
}
