package engine

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/pgch/pgch/sqlerr"
)

// Rows in the log, in parts and in a transaction must all agree with a model that rewrites them at each change.
func TestAlteredRowsMatchAModel(t *testing.T) {
	for seed := range uint64(8) {
		random, fs := rand.New(rand.NewPCG(seed, 0)), vfs.NewMem()
		c := connect(t, openEngine(t, Options{FS: fs}))
		c.run("CREATE TABLE t (id integer PRIMARY KEY)")
		names, rows := []string{"id"}, [][]string{}
		for step := range 60 {
			name, i := fmt.Sprint("c", random.IntN(6)), random.IntN(len(names))
			value := strconv.Itoa(step)
			switch action, free := random.IntN(9), !slices.Contains(names, name); {
			case action < 2 && free:
				if action == 0 {
					value = "NULL"
				}
				c.run(fmt.Sprintf("ALTER TABLE t ADD %s integer DEFAULT %s; ALTER TABLE t ALTER %[1]s DROP DEFAULT", name, value))
				names = append(names, name)
				for r := range rows {
					rows[r] = append(rows[r], value)
				}
			case action == 2 && i > 0:
				c.run("ALTER TABLE t DROP " + names[i])
				names = slices.Delete(names, i, i+1)
				for r := range rows {
					rows[r] = slices.Delete(rows[r], i, i+1)
				}
			case action == 3 && free:
				c.run("ALTER TABLE t RENAME " + names[i] + " TO " + name)
				names[i] = name
			case action == 4 && i > 0:
				c.run(fmt.Sprintf("ALTER TABLE t ALTER %s TYPE %s USING %[1]s::%[2]s", names[i], []string{"text", "bigint", "float8"}[random.IntN(3)]))
			case action == 5:
				c.run("COMMIT")
				c.run("VACUUM t")
				c.run("BEGIN")
			case action == 6:
				c.run("COMMIT")
				c.Close()
				c.engine.Close()
				c = connect(t, openEngine(t, Options{FS: fs}))
			default:
				rows = append(rows, slices.Repeat([]string{value}, len(names)))
				c.run("INSERT INTO t VALUES ('" + strings.Join(rows[len(rows)-1], "', '") + "')")
			}
			var want []string
			for _, row := range rows {
				want = append(want, strings.Join(row, ","))
			}
			if c.want("SELECT * FROM t ORDER BY 1", strings.Join(want, "|")); t.Failed() {
				t.Fatalf("seed %d, step %d", seed, step)
			}
		}
		c.Close()
		c.engine.Close()
	}
}

func TestRewritingFiresNoView(t *testing.T) {
	c := newTester(t, `CREATE TABLE s (n bigint, other integer); CREATE MATERIALIZED VIEW v ENGINE = MergeTree ORDER BY n AS SELECT n FROM s;
		INSERT INTO s SELECT 600000 - n, 1 FROM generate_series(1, 600000) AS n`)
	c.run("ALTER TABLE s ADD id serial, ALTER other TYPE text, ADD PRIMARY KEY (n)")
	c.want("SELECT count(*), sum(n + id), min(n + id) = max(n + id), (SELECT count(*) FROM v) FROM s", "600000,360000000000,t,600000")
}

func TestAlteringMergedColumns(t *testing.T) {
	c := newTester(t, `CREATE TABLE t (p Int32, k Int32, n Int32) ENGINE = SummingMergeTree(n) PARTITION BY p ORDER BY k; INSERT INTO t VALUES (1, 1, 1)`)
	c.run("ALTER TABLE t ADD unlisted Int32, ALTER p DROP NOT NULL, ALTER k DROP NOT NULL")
	c.run("INSERT INTO t VALUES (1, 1, 2, 0), (1, 1, 4, 1), (NULL, NULL, 8, 1)")
	c.want("SELECT n, unlisted FROM t FINAL ORDER BY n", "3,0|4,1|8,1")
	c.run("OPTIMIZE TABLE t FINAL")
	c.run("ALTER TABLE t ALTER n TYPE text, DROP unlisted")
	c.want("SELECT n FROM t FINAL ORDER BY n", "3|4|8")
	c.fails("ALTER TABLE t DROP k", sqlerr.InvalidTableDefinition, "key")
}
