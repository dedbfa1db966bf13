package engine

import (
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/pgch/pgch/sqlerr"
)

// workshop is a server whose files can be changed while it is stopped.
type workshop struct {
	*tester
	disk *vfs.MemFS
}

func newWorkshop(t *testing.T, setup string) *workshop {
	w := &workshop{disk: vfs.NewMem()}
	w.tester = connect(t, openEngine(t, Options{FS: w.disk}))
	t.Cleanup(func() { w.shutDown() })
	w.run(setup)
	return w
}

// adds returns the files that a statement leaves, oldest first.
func (w *workshop) adds(text string) (paths []string) {
	w.Helper()
	before, _ := w.disk.List("data/parts")
	w.run(text)
	after, _ := w.disk.List("data/parts")
	for _, name := range slices.Sorted(slices.Values(after)) {
		if !slices.Contains(before, name) {
			paths = append(paths, "data/parts/"+name)
		}
	}
	return paths
}

func (w *workshop) read(path string) []byte {
	w.Helper()
	file, err := w.disk.Open(path)
	if err != nil {
		w.Fatal(err)
	}
	defer file.Close()
	contents, _ := io.ReadAll(file)
	return contents
}

// write replaces a file or, with nil, removes it.
func (w *workshop) write(path string, contents []byte) {
	w.Helper()
	if _ = w.disk.Remove(path); contents == nil {
		return
	}
	file, err := w.disk.Create(path, vfs.WriteCategoryUnspecified)
	if err != nil {
		w.Fatal(err)
	}
	defer file.Close()
	if _, err := file.Write(slices.Clone(contents)); err != nil {
		w.Fatal(err)
	}
}

func (w *workshop) restart() {
	w.shutDown()
	w.tester = connect(w.TB, openEngine(w.TB, Options{FS: w.disk}))
}

func flipped(contents []byte, at int) []byte {
	contents = slices.Clone(contents)
	contents[at] ^= 0x10
	return contents
}

var damages = map[string]func([]byte) []byte{
	"flipped":   func(b []byte) []byte { return flipped(b, 20) },
	"truncated": func(b []byte) []byte { return b[:len(b)/2] },
	"emptied":   func(b []byte) []byte { return []byte{} },
	"missing":   func([]byte) []byte { return nil },
}

func TestADamagedPartFailsOnlyItsReaders(t *testing.T) {
	for name, spoil := range damages {
		t.Run(name, func(t *testing.T) {
			w := newWorkshop(t, `CREATE TABLE t (id Int64, day Int64) ENGINE = MergeTree PARTITION BY day ORDER BY id;
				CREATE TABLE other AS SELECT 1 AS n`)
			w.run("INSERT INTO t SELECT number, 1 FROM numbers(40000)")
			path := w.adds("INSERT INTO t SELECT number * number, 2 FROM numbers(40000)")[0]
			part, whole := w.run("SELECT name FROM system.parts WHERE partition = '2'"), w.read(path)
			w.write(path, spoil(whole))
			w.want("CHECK TABLE t SETTINGS check_query_single_value_result = 1", "0")
			w.restart()

			w.fails("SELECT sum(id % 7) FROM t", sqlerr.DataCorrupted, `part "`+part+`" of table "t"`)
			w.want("SELECT sum(id % 2) FROM t WHERE day = 1", "20000")
			w.want("SELECT * FROM other", "1")
			w.want("SELECT count(*) FROM (SELECT DISTINCT * FROM system.parts WHERE table = 't')", "2")
			w.want("SELECT count(*) FROM system.columns WHERE table = 't' AND data_compressed_bytes > 0", "2")
			w.want("SELECT count(DISTINCT name) FROM system.parts_columns WHERE table = 't' AND column_bytes_on_disk >= 0", "2")
			if got := w.run("CHECK TABLE t"); !strings.Contains(got, part+",0,could not read part") || !strings.HasPrefix(got, "1_") {
				t.Errorf("CHECK TABLE gave %s", got)
			}
			w.want("CHECK TABLE t PARTITION 1 SETTINGS check_query_single_value_result = 1", "1")
			w.want("CHECK TABLE t PART '"+part+"' SETTINGS check_query_single_value_result = 1", "0")

			for range 12 {
				w.run("INSERT INTO t SELECT 0, 2 FROM numbers(33000)")
			}
			eventually(t, "the parts after it merge", func() bool {
				return w.run("SELECT max(level) > 0 FROM system.parts WHERE partition = '2'") == "t"
			})
			w.fails("OPTIMIZE TABLE t FINAL", sqlerr.DataCorrupted, part)

			w.write(path, whole)
			w.want("SELECT count(*) FROM t WHERE id % 7 < 7", "476000")
			w.write(path, spoil(whole))
			w.run("ALTER TABLE t DETACH PART '" + part + "'")
			w.want("SELECT name FROM system.detached_parts", part)
			w.want("SELECT count(*) FROM t WHERE id % 7 < 7", "436000")
			w.want("CHECK ALL TABLES SETTINGS check_query_single_value_result = 1", "1")
			w.restart()
			w.run("ALTER TABLE t DROP DETACHED PART '" + part + "'")
			w.run("OPTIMIZE TABLE t FINAL")
		})
	}
}

func TestCheckTableSeesEveryByte(t *testing.T) {
	w := newWorkshop(t, `CREATE TABLE t (id Int64, s String, f Nullable(Float64), a Array(Int32)) ENGINE = MergeTree PARTITION BY id % 2 ORDER BY s;
		INSERT INTO t SELECT number, 's' || number, nullif(number, 3), [1, 2] FROM numbers(10)`)
	path := w.adds("OPTIMIZE TABLE t")[0]
	whole, alone := w.read(path), 0
	for at := range whole {
		w.write(path, flipped(whole, at))
		switch strings.Count(w.run("CHECK TABLE t"), ",0,could not read") {
		case 0:
			t.Fatalf("byte %d of %d is not checked", at, len(whole))
		case 1:
			alone++
		}
	}
	if alone < len(whole)/2 {
		t.Errorf("only %d of %d bytes of a shared file fail just their own part", alone, len(whole))
	}
	w.write(path, whole)
	w.want("CHECK TABLE t SETTINGS check_query_single_value_result = 1", "1")
}

func TestAnotherPartsFileIsDamage(t *testing.T) {
	w := newWorkshop(t, "CREATE TABLE t (id Int64) ENGINE = MergeTree PARTITION BY id ORDER BY id")
	first, second := w.adds("INSERT INTO t SELECT 1 FROM numbers(40000)")[0], w.adds("INSERT INTO t SELECT 2 FROM numbers(50000)")[0]
	w.write(first, w.read(second))
	w.restart()
	w.fails("SELECT sum(id % 7) FROM t", sqlerr.DataCorrupted, "50000 rows where 40000 were written")
}

func TestADamagedPartUnderATTLCanBeFoundAndDropped(t *testing.T) {
	w := newWorkshop(t, "CREATE TABLE t (at timestamptz NOT NULL, k Int64) ENGINE = MergeTree PARTITION BY k ORDER BY at")
	path := w.adds("INSERT INTO t SELECT now() + (number - 20000) * interval '1 hour', 1 FROM numbers(40000)")[0]
	w.run("INSERT INTO t VALUES (now(), 2), (now() - interval '2 days', 2)")
	w.run("SYSTEM STOP MERGES t")
	w.run("ALTER TABLE t MODIFY TTL at + INTERVAL 1 DAY")
	w.write(path, nil)
	w.restart()
	part := w.run("SELECT name FROM system.parts WHERE table = 't' AND partition = '1' AND min_time IS NOT NULL")
	w.fails("SELECT max(at) FROM t", sqlerr.DataCorrupted, part)
	w.fails("SELECT count(*) FROM t", sqlerr.DataCorrupted, part)
	w.fails("SELECT count(*) FROM t WHERE k = 1", sqlerr.DataCorrupted, part)
	w.want("SELECT count(*) FROM t WHERE k = 2", "1")
	w.run("ALTER TABLE t DROP PART '" + part + "'")
	w.want("SELECT count(*) FROM t", "1")
}

func TestDamagedDerivedRowsAreRebuilt(t *testing.T) {
	for name, spoil := range damages {
		t.Run(name, func(t *testing.T) {
			w := newWorkshop(t, `CREATE TABLE t (id Int64, k Int64, INDEX ks k TYPE bloom_filter) ENGINE = MergeTree ORDER BY id;
				CREATE MATERIALIZED VIEW v AS SELECT k, count(*) AS n FROM t GROUP BY k`)
			paths := w.adds("INSERT INTO t SELECT number, number * number % 1009 FROM numbers(40000)")
			const filtered, summed = "SELECT count(*) FROM t WHERE k = 4 AND id % 2 = 0", "SELECT sum(k * n) FROM v"
			few, all := w.run(filtered), w.run(summed)
			w.shutDown()
			part := slices.MaxFunc(paths, func(a, b string) int { return len(w.read(a)) - len(w.read(b)) })
			paths = slices.DeleteFunc(paths, func(path string) bool { return path == part })
			if len(paths) != 2 {
				t.Fatalf("the derived files are %v", paths)
			}
			for _, path := range paths {
				w.write(path, spoil(w.read(path)))
			}
			w.tester = connect(t, openEngine(t, Options{FS: w.disk}))

			w.want(filtered, few)
			w.want(summed, all)
			w.want("CHECK TABLE t SETTINGS check_query_single_value_result = 1", "1")
			w.run("CREATE TABLE wakes_the_builder (n int)")
			eventually(t, "they are replaced", func() bool {
				names, _ := w.disk.List("data/parts")
				return len(names) == 3 && !slices.ContainsFunc(names, func(name string) bool { return slices.Contains(paths, "data/parts/"+name) })
			})
			w.want(summed, all)
		})
	}
}
