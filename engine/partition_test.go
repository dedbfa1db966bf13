package engine

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/pgch/pgch/sqlerr"
	"github.com/pgch/pgch/tests/effort"
)

const partitionedPair = `CREATE TABLE a (p UInt8, n Int64) ENGINE = MergeTree PARTITION BY p ORDER BY n; CREATE TABLE b AS a`

// partitionModel is the rows of the tables a and b, and a's detached ones, by partition.
type partitionModel struct{ a, b, detached map[int][]int }

func (m partitionModel) clone() partitionModel {
	return partitionModel{maps.Clone(m.a), maps.Clone(m.b), maps.Clone(m.detached)}
}

// step changes the model, and returns the statement that does the same.
func (m partitionModel) step(random *rand.Rand) string {
	p := random.IntN(3)
	move := func(from, to map[int][]int) { to[p], from[p] = slices.Concat(to[p], from[p]), nil }
	action := ""
	switch random.IntN(12) {
	case 0:
		m.a[p], action = nil, "DROP PARTITION %d"
	case 1:
		move(m.a, m.detached)
		action = "DETACH PARTITION %d"
	case 2:
		move(m.detached, m.a)
		action = "ATTACH PARTITION ID '%d'"
	case 3:
		move(m.a, m.b)
		action = "MOVE PARTITION %d TO TABLE b"
	case 4:
		m.a[p], action = m.b[p], "REPLACE PARTITION %d FROM b SETTINGS allow_replace_partition_from_empty_source = 1"
	case 5:
		m.a[p], action = slices.Concat(m.a[p], m.b[p]), "ATTACH PARTITION %d FROM b"
	case 6:
		m.detached[p], action = nil, "DROP DETACHED PARTITION %d"
	case 7:
		rest := random.IntN(4)
		m.a[p] = slices.DeleteFunc(slices.Clone(m.a[p]), func(n int) bool { return n%4 == rest })
		return fmt.Sprintf("DELETE FROM a WHERE p = %d AND n %% 4 = %d", p, rest)
	default:
		first, rows := random.IntN(100), []int{1, 5, 5, 33000}[random.IntN(4)]
		m.a[p] = slices.Clone(m.a[p])
		for n := range rows {
			m.a[p] = append(m.a[p], first+n)
		}
		return fmt.Sprintf("INSERT INTO a SELECT %d, number FROM numbers(%d, %d)", p, first, rows)
	}
	return "ALTER TABLE a " + fmt.Sprintf(action, p)
}

func (m partitionModel) check(c *tester) {
	for name, rows := range map[string]map[int][]int{"a": m.a, "b": m.b} {
		var want []string
		all := 0
		for _, p := range slices.Sorted(maps.Keys(rows)) {
			sum := 0
			for _, n := range rows[p] {
				sum += n
			}
			if all += len(rows[p]); len(rows[p]) > 0 {
				want = append(want, fmt.Sprintf("%d,%d,%d", p, len(rows[p]), sum))
			}
		}
		c.want("SELECT p, count(*), sum(n) FROM "+name+" GROUP BY p ORDER BY p", strings.Join(want, "|"))
		c.want("SELECT count(*) FROM "+name, fmt.Sprint(all))
	}
}

func TestPartitionsAgainstAModel(t *testing.T) {
	for seed := range effort.Choose[uint64](1, 3) {
		random, fs := rand.New(rand.NewPCG(seed, 0)), vfs.NewCrashableMem()
		e := openEngine(t, Options{FS: fs})
		c, m := connect(t, e), partitionModel{map[int][]int{}, map[int][]int{}, map[int][]int{}}
		c.run(partitionedPair)
		var history []string
		run := func(statement string) {
			history = append(history, statement)
			c.run(statement)
		}
		for i := 0; i < 80 && !t.Failed(); i++ {
			switch random.IntN(8) {
			case 0:
				history, fs = append(history, "crash"), fs.CrashClone(vfs.CrashCloneCfg{})
				c.Close()
				if err := e.Close(); err != nil {
					t.Fatal(err)
				}
				e = openEngine(t, Options{FS: fs})
				c = connect(t, e)
			case 1:
				run("OPTIMIZE TABLE a FINAL")
			case 2, 3:
				run("BEGIN")
				for range 5 {
					before := m.clone()
					run("SAVEPOINT s")
					run(m.step(random))
					if m.check(c); random.IntN(4) == 0 {
						m = before
						run("ROLLBACK TO s")
					}
				}
				run("COMMIT")
			default:
				run(m.step(random))
			}
			m.check(c)
		}
		c.Close()
		if err := e.Close(); err != nil || t.Failed() {
			t.Fatalf("seed %d: %v after\n%s", seed, err, strings.Join(history, "\n"))
		}
	}
}

func TestMovesLoseNoConcurrentInsert(t *testing.T) {
	c := newTester(t, partitionedPair)
	writer := connect(t, c.engine)
	var writing sync.WaitGroup
	writing.Go(func() {
		for range 300 {
			if err := writer.try("INSERT INTO a VALUES (1, 1)"); err != nil {
				t.Error(err)
			}
		}
	})
	for range 20 {
		c.run("ALTER TABLE a MOVE PARTITION 1 TO TABLE b")
		c.run("ALTER TABLE a DETACH PARTITION 1")
	}
	writing.Wait()
	c.run("ALTER TABLE a ATTACH PARTITION ALL")
	c.want("SELECT (SELECT count(*) FROM a) + (SELECT count(*) FROM b)", "300")
}

func TestDetachedPartsFollowTheirTable(t *testing.T) {
	c := newTester(t, `CREATE TABLE t (k Int32, gone Int32, v Int32) ENGINE = MergeTree ORDER BY k`)
	c.run("INSERT INTO t VALUES (1, 2, 3)")
	name := c.run("SELECT name FROM system.parts WHERE \"table\" = 't'")
	c.run("ALTER TABLE t DETACH PART '" + name + "'")
	c.want("SELECT name, partition_id FROM system.detached_parts", name+",all")
	c.fails("ALTER TABLE t DROP PART '"+name+"'", sqlerr.UndefinedObject)
	c.run("ALTER TABLE t DROP COLUMN gone, ADD COLUMN twice Int32 DEFAULT k * 2, MODIFY COLUMN v String")
	c.run("ALTER TABLE t ATTACH PART '" + name + "'")
	c.want("SELECT k, v || '!', twice FROM t", "1,3!,2")
	c.fails("ALTER TABLE t ATTACH PART '"+name+"'", sqlerr.UndefinedObject)
}

func TestOnlyOneAttachesAPart(t *testing.T) {
	c := newTester(t, partitionedPair+"; INSERT INTO a VALUES (1, 1); ALTER TABLE a DETACH PARTITION 1")
	c.run("BEGIN; ALTER TABLE a ATTACH PARTITION 1")
	connect(t, c.engine).run("ALTER TABLE a ATTACH PARTITION 1")
	c.fails("COMMIT", sqlerr.SerializationFailure)
	c.want("SELECT count(*) FROM a", "1")
}

func TestCopiedPartsKeepTheirColumns(t *testing.T) {
	c := newTester(t, partitionedPair+`; ALTER TABLE a ADD COLUMN secret Int64;
		INSERT INTO a SELECT 1, number, 7 FROM numbers(40000)`)
	c.run("ALTER TABLE a DROP COLUMN secret; ALTER TABLE a MOVE PARTITION 1 TO TABLE b")
	c.run("ALTER TABLE b ADD COLUMN later Int64")
	c.want("SELECT count(*), sum(later) FROM b", "40000,0")
}
