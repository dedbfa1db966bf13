package engine

import (
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/pgch/pgch/sqlerr"
)

// agingTester has a clock that starts on 1 January 2030, and moves only when told.
type agingTester struct {
	*tester
	day     atomic.Int64
	options Options
	engine  *Engine
}

func newAgingTester(t *testing.T, setup string) *agingTester {
	a := new(agingTester)
	a.options = Options{Dir: "data", FS: vfs.NewMem(), Password: "secret", Clock: func() time.Time {
		return time.Date(2030, 1, int(a.day.Load()), 0, 0, 0, 0, time.UTC)
	}}
	a.day.Store(1)
	a.engine = openEngine(t, a.options)
	a.tester = connect(t, a.engine)
	a.run(setup)
	return a
}

func (a *agingTester) waitUntil(t *testing.T, what string, done func() bool) {
	t.Helper()
	for ; !done(); time.Sleep(20 * time.Millisecond) {
		if deadline, ok := t.Deadline(); ok && time.Until(deadline) < 5*time.Second {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

func TestRowsExpireAtOnceAndForGood(t *testing.T) {
	c := newAgingTester(t, `CREATE TABLE t (k UInt32, d Date) ENGINE = MergeTree ORDER BY k TTL d + INTERVAL 1 DAY;
		INSERT INTO t SELECT number, toDate('2030-01-01') + toInt32(number % 4) FROM numbers(40000); INSERT INTO t VALUES (0, '2030-01-01')`)
	c.want("SELECT count(*) FROM t", "40001")
	c.run("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT count(*) FROM t")
	c.day.Store(2)
	c.want("SELECT count(*) FROM t", "40001")
	c.run("COMMIT")
	c.want("SELECT count(*), min(k) FROM t", "30000,1")
	c.day.Store(1)
	c.want("SELECT count(*) FROM t", "30000")
	c.want("DELETE FROM t WHERE k < 3 RETURNING k", "1|2")
	c.run("BEGIN; ALTER TABLE t MODIFY TTL d - INTERVAL 1 YEAR; ROLLBACK")
	c.run("ALTER TABLE t REMOVE TTL")
	c.day.Store(9)
	c.want("SELECT count(*) FROM t", "29998")
}

func TestExpiryFreesTheDisk(t *testing.T) {
	t.Parallel()
	c := newAgingTester(t, `CREATE TABLE whole (k UInt32, d Date) ENGINE = MergeTree PARTITION BY d ORDER BY k TTL d;
		CREATE TABLE half (k UInt32, d Date) ENGINE = MergeTree ORDER BY k TTL d;
		CREATE TABLE versions (k UInt32, d Date) ENGINE = ReplacingMergeTree ORDER BY k TTL d`)
	for _, name := range []string{"whole", "half", "versions"} {
		c.run("INSERT INTO " + name + " SELECT number, toDate('2030-01-02') + toInt32(number % 2) FROM numbers(40000)")
	}
	c.day.Store(2)
	c.waitUntil(t, "the expired rows are dropped", func() bool {
		snapshot := c.engine.store.Snapshot()
		defer snapshot.Release()
		stored := int64(0)
		for _, def := range snapshot.Catalog().Tables() {
			for _, p := range snapshot.Parts(def.ID) {
				stored += p.Rows + p.DeletedRows
			}
		}
		return stored == 60000
	})
	c.want("SELECT level FROM system.parts WHERE table = 'whole'", "0")
	c.day.Store(3)
	c.waitUntil(t, "no file is left", func() bool {
		files, err := c.options.FS.List("data/parts")
		return err == nil && len(files) == 0
	})
}

func TestAnExpiredVersionHidesOlderOnes(t *testing.T) {
	for _, finish := range []string{"SELECT 1", "OPTIMIZE TABLE t FINAL", "OPTIMIZE TABLE t PARTITION 2", "ALTER TABLE t REMOVE TTL", "ALTER TABLE t MATERIALIZE TTL"} {
		c := newAgingTester(t, `CREATE TABLE t (k UInt32, v UInt8, d Date) ENGINE = ReplacingMergeTree(v) PARTITION BY v ORDER BY k TTL d;
			INSERT INTO t VALUES (1, 1, '2030-02-01'), (1, 2, '2030-01-02'), (2, 1, '2030-01-02'), (2, 2, '2030-02-01')`)
		c.day.Store(2)
		c.run(finish)
		c.want("SELECT k, v FROM t FINAL", "2,2")
	}
}

func TestMergedRowsExpireByTheirMergedTime(t *testing.T) {
	c := newAgingTester(t, `CREATE TABLE t (k UInt8, n SimpleAggregateFunction(sum, Int64), seen SimpleAggregateFunction(max, Date))
		ENGINE = AggregatingMergeTree ORDER BY k TTL seen`)
	c.run("INSERT INTO t VALUES (1, 1, '2030-01-02'), (2, 1, '2030-01-02')")
	c.run("INSERT INTO t VALUES (1, 10, '2030-02-01')")
	c.day.Store(2)
	c.want("SELECT k, n FROM t FINAL", "1,11")
	c.run("OPTIMIZE TABLE t FINAL")
	c.want("SELECT k, n FROM t", "1,11")
}

func TestValuesExpire(t *testing.T) {
	c := newAgingTester(t, `CREATE TABLE t (k UInt32, d Date, s String DEFAULT concat('#', toString(k)) TTL d, n Nullable(Int32) TTL d + 1,
			INDEX by_s s TYPE set(10)) ENGINE = MergeTree ORDER BY k;
		INSERT INTO t SELECT number, toDate('2030-01-02') + toInt32(number), 'kept', 7 FROM numbers(40000)`)
	c.day.Store(3)
	for _, step := range []string{"SELECT 1", "ALTER TABLE t MODIFY COLUMN s REMOVE TTL", "OPTIMIZE TABLE t FINAL"} {
		c.run(step)
		c.want("SELECT k, s, n IS NULL FROM t WHERE s <> 'kept' ORDER BY k", "0,#0,t|1,#1,f")
		c.want("SELECT k FROM t WHERE s = '#1'", "1")
	}
}

func TestRollUpsKeepSumsThatDoNotFit(t *testing.T) {
	c := newAgingTester(t, `CREATE TABLE t (k UInt8, d Date, n UInt8) ENGINE = MergeTree ORDER BY (k, d) TTL d GROUP BY k SET n = sum(n), d = max(d);
		INSERT INTO t VALUES (1, '2030-01-02', 1), (1, '2030-01-03', 2), (1, '2030-02-01', 4), (2, '2030-01-02', 200), (2, '2030-01-02', 100)`)
	c.day.Store(3)
	c.run("OPTIMIZE TABLE t FINAL")
	c.want("SELECT * FROM t ORDER BY k, n", "1,2030-01-03,3|1,2030-02-01,4|2,2030-01-02,100|2,2030-01-02,200")
}

func TestBadTTLs(t *testing.T) {
	c := newTester(t, `CREATE TABLE t (k UInt8, ts DateTime, n UInt8) ENGINE = MergeTree ORDER BY k; INSERT INTO t VALUES (1, '2100-01-01 00:00:00', 0)`)
	for action, code := range map[string]sqlerr.Code{
		"MODIFY TTL now()":                   sqlerr.InvalidObjectDefinition,
		"MODIFY TTL k":                       sqlerr.DatatypeMismatch,
		"MODIFY TTL ts GROUP BY n":           sqlerr.InvalidTableDefinition,
		"MODIFY TTL ts GROUP BY k SET n = 1": sqlerr.GroupingError,
		"MODIFY COLUMN k UInt8 TTL ts":       sqlerr.InvalidTableDefinition,
		"REMOVE TTL":                         sqlerr.UndefinedObject,
	} {
		c.fails("ALTER TABLE t "+action, code)
	}
	if err := c.try("ALTER TABLE t MODIFY TTL ts + toIntervalDay(intDiv(1, n))"); err == nil || !strings.Contains(err.Error(), "zero") {
		t.Errorf("a TTL that fails for a stored row gave %v", err)
	}
	c.want("SELECT count(*) FROM t", "1")
}

func TestExpiredRowsStaySoWhenTheClockGoesBack(t *testing.T) {
	c := newAgingTester(t, `CREATE TABLE t (d Date) ENGINE = MergeTree ORDER BY d TTL d; SYSTEM STOP MERGES;
		INSERT INTO t VALUES ('2030-01-02'), ('2030-01-09')`)
	c.day.Store(3)
	c.want("SELECT count(*) FROM t", "1")
	c.Close()
	if err := c.engine.Close(); err != nil {
		t.Fatal(err)
	}
	c.day.Store(1)
	connect(t, openEngine(t, c.options)).want("SELECT count(*) FROM t", "1")
}

func TestTheCleanerFindsPartsOlderThanTheirTTL(t *testing.T) {
	c := newAgingTester(t, `CREATE TABLE t (d Date) ENGINE = MergeTree ORDER BY d;
		INSERT INTO t SELECT '2030-01-02' FROM numbers(40000); ALTER TABLE t MODIFY TTL d`)
	c.day.Store(3)
	c.waitUntil(t, "the part is dropped", func() bool { return c.run("SELECT count(*) FROM system.parts") == "0" })
}

func TestWhatExpiresBeforeANewTTLCommitsDoesNotReturn(t *testing.T) {
	c := newAgingTester(t, `CREATE TABLE t (d Date) ENGINE = MergeTree ORDER BY d TTL d; SYSTEM STOP MERGES t;
		INSERT INTO t VALUES ('2030-01-02'), ('2030-01-09')`)
	c.run("BEGIN; ALTER TABLE t REMOVE TTL")
	c.day.Store(3)
	c.fails("COMMIT", sqlerr.SerializationFailure)
	c.run("BEGIN; ALTER TABLE t REMOVE TTL")
	c.day.Store(4)
	c.run("COMMIT")
	c.day.Store(10)
	c.want("SELECT d FROM t", "2030-01-09")
}
