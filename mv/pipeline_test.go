package mv

import (
	"testing"
	"time"

	"github.com/pgch/pgch/sqlerr"
)

func TestViewsFillByName(t *testing.T) {
	f := newFixture(t, `CREATE TABLE t (twice Int64 DEFAULT n * 2, day Date, n UInt8, note Nullable(String)) ENGINE = MergeTree;
		CREATE MATERIALIZED VIEW v TO t AS SELECT n, '2024-01-01' AS day FROM s WHERE n > 1`)
	must(0, f.insert(1, 2))
	must(0, f.insert(0))
	f.want("SELECT * FROM t", "4,2024-01-01,2,NULL")
}

func TestFirstFailingViewIsNamed(t *testing.T) {
	f := newFixture(t, `CREATE TABLE middle (n Int64) ENGINE = MergeTree; CREATE TABLE last (n UInt8) ENGINE = MergeTree;
		CREATE MATERIALIZED VIEW b TO last AS SELECT 1 / (n - 300) AS n FROM s;
		CREATE MATERIALIZED VIEW a TO middle AS SELECT n FROM s;
		CREATE MATERIALIZED VIEW deep TO last AS SELECT n FROM middle`)
	e := sqlerr.From(f.insert(1, 300))
	if e.Code != sqlerr.NumericValueOutOfRange || e.Position != 0 || e.Where != "materialized view \"deep\", column n\nmaterialized view \"a\"" {
		t.Errorf("got %+v", e)
	}
	must(0, f.insert(2))
	f.want("SELECT n FROM s UNION ALL SELECT n FROM middle", "2|2")
	f.want("SELECT n FROM last", "0|2")
}

func TestViewsSeeEachStatementsValues(t *testing.T) {
	f := newFixture(t, `CREATE TABLE t (n Int64, before UInt64, at timestamptz, stamped timestamptz DEFAULT now()) ENGINE = MergeTree;
		CREATE MATERIALIZED VIEW v TO t AS SELECT n, (SELECT count() FROM t) AS before, now() AS at FROM s`)
	for n := range int64(3) {
		f.env.Now = time.Unix(n, 0)
		must(0, f.insert(n))
	}
	f.want("SELECT n, before, toSecond(at), toSecond(stamped) FROM t", "0,0,0,0|1,1,1,1|2,2,2,2")
}

func TestLargeOutputIsCutIntoBlocks(t *testing.T) {
	f := newFixture(t, `CREATE TABLE t (n UInt64) ENGINE = Null; CREATE TABLE blocks (size UInt64) ENGINE = MergeTree;
		CREATE MATERIALIZED VIEW v TO t AS SELECT number AS n FROM s CROSS JOIN numbers(600000) AS many;
		CREATE MATERIALIZED VIEW w TO blocks AS SELECT count() AS size FROM t`)
	must(0, f.insert(1, 2))
	f.want("SELECT count(), sum(size) FROM blocks", "2,1200000")
}

func TestInsertIntoDroppedTableCanBeRetried(t *testing.T) {
	f := newFixture(t)
	stale := *f.source
	stale.ID = f.store.NewID()
	if err := f.Commit(t.Context(), f.env, &stale, f.block(1)); err == nil || sqlerr.From(err).Code != sqlerr.SerializationFailure {
		t.Errorf("got %v", err)
	}
}

func TestIdlePipelinesKeepBoundedHashTables(t *testing.T) {
	f := newFixture(t, `CREATE TABLE e (k Int64, n Int64, tag String) ENGINE = MergeTree; CREATE TABLE o (n Int64) ENGINE = MergeTree;
		CREATE MATERIALIZED VIEW v TO o AS SELECT s.n FROM e JOIN s ON s.n = e.n`)
	values := make([]int64, 5000)
	for i := range values {
		values[i] = int64(i)
	}
	must(0, f.insert(values...))
	fire := func(n int64) { must(0, f.Commit(f.Context(), f.env, f.table("e"), f.block(n))) }
	fire(1)
	kept := f.joinBytes
	if fire(2); kept < 8*len(values) || f.joinBytes != kept {
		t.Fatalf("the table counts as %d bytes, and then as %d", kept, f.joinBytes)
	}
	f.joinRoom = kept - 1
	if fire(3); f.joinBytes != 0 {
		t.Errorf("%d bytes are kept in a room of %d", f.joinBytes, f.joinRoom)
	}
	fire(4)
	f.want("SELECT n FROM o", "1|2|3|4")
}
