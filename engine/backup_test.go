package engine

import (
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"testing/iotest"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/pgch/pgch/formats/source"
	"github.com/pgch/pgch/sqlerr"
)

// besideFolder returns a session of a new database that shares a folder for files, and whose ids are its own.
func besideFolder(t *testing.T, folder string) *tester {
	e := openEngine(t, Options{Files: source.Options{Folder: folder}})
	t.Cleanup(func() { e.Close() })
	c := connect(t, e)
	c.run("CREATE TABLE spare (n serial PRIMARY KEY); DROP TABLE spare")
	return c
}

// copied runs a backup or restore, and returns its id and how many files it copied.
func (c *tester) copied(text string) (id, files string) {
	c.Helper()
	row := strings.Split(c.run(text), ",")
	return row[0], row[4]
}

const shopDefinitions = `
	CREATE DATABASE shop;
	CREATE TABLE shop.sales (id bigserial, day Date, item UInt32, amount Int64, note String, INDEX notes note TYPE bloom_filter)
		ENGINE = MergeTree PARTITION BY toYYYYMM(day) ORDER BY item;
	CREATE TABLE shop.items (item bigint PRIMARY KEY, name text);
	CREATE TABLE shop.totals (item UInt32, amount Int64) ENGINE = SummingMergeTree ORDER BY item;
	CREATE MATERIALIZED VIEW shop.to_totals TO shop.totals AS SELECT item, sum(amount) AS amount FROM shop.sales GROUP BY item;
	CREATE MATERIALIZED VIEW shop.buyers ENGINE = AggregatingMergeTree ORDER BY day AS SELECT day, uniqExactState(item) AS items FROM shop.sales GROUP BY day;
	CREATE MATERIALIZED VIEW shop.chained ENGINE = MergeTree ORDER BY day AS SELECT day FROM shop.buyers;
	CREATE MATERIALIZED VIEW shop.daily AS SELECT day, sum(amount) AS amount FROM shop.sales GROUP BY day;
	CREATE VIEW shop.named AS SELECT name, amount FROM shop.sales JOIN shop.items USING (item);
	CREATE TABLE shop.latest (k UInt8, v String) ENGINE = ReplicatedReplacingMergeTree ORDER BY k;
	CREATE TABLE shop.recent (at DateTime, n UInt8) ENGINE = MergeTree ORDER BY n TTL at + INTERVAL 1 DAY`

func newShop(t *testing.T) (c *tester, folder string) {
	c, folder = newFileTester(t, nil)
	c.run(shopDefinitions)
	for _, statement := range []string{
		"SYSTEM STOP MERGES",
		"INSERT INTO shop.items VALUES (1, 'one'), (2, 'two')",
		"INSERT INTO shop.sales (day, item, amount, note) SELECT date '2024-01-01' + (number % 60)::int, number % 50, number, 'n' || number FROM numbers(40000)",
		"INSERT INTO shop.sales (day, item, amount) SETTINGS insert_deduplication_token = 'once' VALUES ('2024-03-01', 1, 5), ('2024-03-01', 2, 7), ('2024-01-05', 2, 9)",
		"DELETE FROM shop.sales WHERE amount % 7 = 0",
		"ALTER TABLE shop.sales ADD COLUMN twice Int64 DEFAULT amount * 2",
		"INSERT INTO shop.latest VALUES (1, 'old'), (2, 'old')",
		"INSERT INTO shop.latest SELECT 1 + number % 2 * 2, 'new' FROM numbers(40000)",
		"INSERT INTO shop.latest VALUES (3, 'newest')",
		"INSERT INTO shop.recent VALUES (now() - INTERVAL 2 DAY, 1), (now(), 2)",
		"CREATE DICTIONARY shop.names (item UInt64, name String) PRIMARY KEY item SOURCE(CLICKHOUSE(DB 'shop' TABLE 'items')) LAYOUT(FLAT()) LIFETIME(0)",
		"CREATE MATERIALIZED VIEW shop.history REFRESH EVERY 1 YEAR APPEND ENGINE = MergeTree ORDER BY n AS SELECT count(*) AS n FROM shop.items",
		"SYSTEM WAIT VIEW shop.history",
	} {
		c.run(statement)
	}
	return c, folder
}

// shop describes all that a copy of the shop has.
func (c *tester) shop(database string) string {
	c.Helper()
	var answers []string
	for _, query := range []string{
		"SELECT count(*), sum(id), sum(amount), sum(twice), sum(cityHash64(note, day, item) % 1000) FROM @.sales",
		"SELECT count(*) FROM @.sales WHERE note = 'n123'",
		"SELECT sum(amount) FROM @.totals", "SELECT uniqExactMerge(items) FROM @.buyers", "SELECT count(*) FROM @.chained",
		"SELECT * FROM @.daily ORDER BY day", "SELECT name, sum(amount) FROM @.named GROUP BY 1 ORDER BY 1",
		"SELECT * FROM @.latest FINAL ORDER BY k", "SELECT n FROM @.recent", "SELECT dictGet('@.names', 'name', 2)", "SELECT * FROM @.history",
	} {
		answers = append(answers, c.run(strings.ReplaceAll(query, "@", database)))
	}
	return strings.Join(answers, "\n")
}

func sameShop(t *testing.T, what, got, want string) {
	t.Helper()
	if got != want {
		t.Errorf("%s has\n%s\nwant\n%s", what, got, want)
	}
}

func TestRestoredDatabaseGoesOnAsTheOriginal(t *testing.T) {
	c, folder := newShop(t)
	c.run("BACKUP ALL TO File('all')")
	before := c.shop("shop")
	fresh := besideFolder(t, folder)
	fresh.run("RESTORE ALL FROM File('all')")
	c.run("RESTORE DATABASE shop AS twin FROM File('all')")
	sameShop(t, "a new server", fresh.shop("shop"), before)
	sameShop(t, "a copy", c.shop("twin"), before)

	carryOn := func(c *tester, database string) string {
		c.run("INSERT INTO " + database + ".sales (day, item, amount) VALUES ('2024-04-01', 2, 1000)")
		c.run("INSERT INTO " + database + ".sales (day, item, amount) SETTINGS insert_deduplication_token = 'once' VALUES ('2024-03-01', 1, 5)")
		c.run("SYSTEM WAIT VIEW " + database + ".history")
		return c.shop(database)
	}
	twin := carryOn(c, "twin")
	sameShop(t, "the original of a copy that changed", c.shop("shop"), before)
	after := carryOn(c, "shop")
	sameShop(t, "a copy that went on", twin, after)
	sameShop(t, "a new server that went on", carryOn(fresh, "shop"), after)
	if plan := fresh.run("EXPLAIN SELECT * FROM shop.daily"); !strings.Contains(plan, "Scan view daily") {
		t.Errorf("the exact view reads no summary: %s", plan)
	}
	fresh.fails("RESTORE ALL FROM File('all')", sqlerr.ObjectNotInPrerequisiteState, "already has rows")
}

func TestRestoreIntoWhatExists(t *testing.T) {
	c, folder := newShop(t)
	c.run("BACKUP DATABASE shop TO File('shop')")
	fresh := besideFolder(t, folder)
	fresh.run(shopDefinitions)
	fresh.fails("RESTORE ALL FROM File('shop')", sqlerr.InvalidTableDefinition, `"sales" is not defined as`)
	// Another column id, so that the parts cannot be taken as they are.
	fresh.run("ALTER TABLE shop.sales ADD COLUMN gone UInt8; ALTER TABLE shop.sales DROP COLUMN gone; ALTER TABLE shop.sales ADD COLUMN twice Int64 DEFAULT amount * 2")
	fresh.run("DROP VIEW shop.named; DROP MATERIALIZED VIEW shop.chained; DROP MATERIALIZED VIEW shop.to_totals; DROP MATERIALIZED VIEW shop.daily")
	fresh.run("RESTORE ALL FROM File('shop')")
	for range 2 {
		sameShop(t, "tables that were there", fresh.shop("shop"), c.shop("shop"))
		c.run("INSERT INTO shop.sales (day, item, amount) VALUES ('2024-04-01', 2, 1000)")
		fresh.run("INSERT INTO shop.sales (day, item, amount) VALUES ('2024-04-01', 2, 1000)")
	}
}

func TestRestorePieces(t *testing.T) {
	c, folder := newShop(t)
	c.run("BACKUP TABLE shop.items, TABLE shop.sales PARTITIONS 202401, 202403, VIEW shop.named TO 'some'")
	c.run("RESTORE TABLE shop.items AS shop.again, TABLE shop.sales AS march PARTITION ID '202403' FROM 'some'")
	c.want("SELECT count(*) FROM shop.again", "2")
	c.want("SELECT amount FROM march", "5")
	c.run("RESTORE TABLE shop.sales AS march PARTITION 202401 FROM 'some'")
	c.want("SELECT count(*) FROM march", c.run("SELECT count(*) FROM shop.sales WHERE toYYYYMM(day) <> 202402"))
	c.run("RESTORE TABLE shop.items FROM 'some' SETTINGS allow_non_empty_tables = 1")
	c.want("SELECT count(*) FROM shop.items", "4")
	c.run("BEGIN; TRUNCATE shop.items; RESTORE TABLE shop.items FROM 'some'")
	c.want("SELECT count(*) FROM shop.items", "2")
	c.run("ROLLBACK")
	c.want("SELECT count(*) FROM shop.items", "4")

	fresh := besideFolder(t, folder)
	fresh.fails("RESTORE VIEW shop.named FROM 'some'", sqlerr.UndefinedTable, "needs relation")
	fresh.fails("RESTORE TABLE shop.totals FROM 'some'", sqlerr.UndefinedTable, "totals")
	fresh.run("RESTORE ALL FROM 'some' SETTINGS structure_only = true")
	fresh.want("SELECT count(*) FROM shop.named", "0")
	fresh.want("SELECT status FROM system.backups", "RESTORE_FAILED|RESTORE_FAILED|RESTORED")
}

func TestLaterBackupsCopyOnlyWhatIsNew(t *testing.T) {
	for name, place := range map[string]string{"folder": "File('%s')", "bucket": "S3('" + serveBucket(t) + "/%s', 'key', 'very-secret')"} {
		t.Run(name, func(t *testing.T) {
			c, _ := newFileTester(t, nil)
			one, two, three := fmt.Sprintf(place, "one"), fmt.Sprintf(place, "more/two"), fmt.Sprintf(place, "three")
			c.run("CREATE TABLE t (n UInt64) ENGINE = MergeTree ORDER BY n; SYSTEM STOP MERGES")
			var ids []string
			for i, to := range []string{one, one, two + " SETTINGS base_backup = " + one, three + " SETTINGS base_backup = " + two} {
				c.run(fmt.Sprintf("INSERT INTO t SELECT number + %d FROM numbers(40000)", i))
				id, files := c.copied("BACKUP TABLE t TO " + to)
				if ids = append(ids, id); files != "1" {
					t.Errorf("backup %d copied %s files, want 1", i, files)
				}
			}
			c.run("RESTORE TABLE t AS first FROM " + one + " SETTINGS backup_id = '" + ids[0] + "'")
			c.run("RESTORE TABLE t AS second FROM " + one)
			c.run("RESTORE TABLE t AS last FROM " + three)
			c.want("SELECT (SELECT count(*) FROM first), (SELECT count(*) FROM second), (SELECT count(*) FROM last)", "40000,80000,160000")
			if shown := c.run("SELECT name || base_backup_name FROM system.backups UNION ALL SELECT query FROM system.query_log"); strings.Contains(shown, "very-secret") {
				t.Errorf("a key shows in %s", shown)
			}
		})
	}
}

func TestALaterBackupReplacesADamagedFile(t *testing.T) {
	c, folder := newFileTester(t, nil)
	c.run("CREATE TABLE t ENGINE = MergeTree ORDER BY n AS SELECT number AS n FROM numbers(40000)")
	c.run("BACKUP TABLE t TO File('one')")
	names, _ := filepath.Glob(filepath.Join(folder, "one", "parts", "*"))
	rotten, _ := os.ReadFile(names[0])
	rotten[len(rotten)/2] ^= 1
	if err := os.WriteFile(names[0], rotten, 0o600); err != nil {
		t.Fatal(err)
	}
	for i, place := range []string{"File('two') SETTINGS base_backup = File('one')", "File('one')"} {
		if _, files := c.copied("BACKUP TABLE t TO " + place); files != "1" {
			t.Errorf("a backup to %s copied %s files, want 1", place, files)
		}
		c.run(fmt.Sprintf("RESTORE TABLE t AS t%d FROM %s", i, place))
		c.want(fmt.Sprintf("SELECT count(*) FROM t%d", i), "40000")
	}
}

func TestRestoreOfADamagedBackupLeavesNothing(t *testing.T) {
	c, folder := newShop(t)
	c.run("BACKUP ALL TO File('all')")
	names, _ := filepath.Glob(filepath.Join(folder, "all", "*", "*"))
	disk := vfs.NewMem()
	e := openEngine(t, Options{FS: disk, Files: source.Options{Folder: folder}})
	t.Cleanup(func() { e.Close() })
	fresh, random := connect(t, e), rand.New(rand.NewPCG(1, 2))
	for _, name := range names {
		sound, _ := os.ReadFile(name)
		flipped := []byte(string(sound))
		flipped[len(sound)/2+random.IntN(len(sound)/2)] ^= 1
		for _, damaged := range [][]byte{flipped, sound[:len(sound)-1], sound} {
			if err := os.WriteFile(name, damaged, 0o600); err != nil {
				t.Fatal(err)
			}
			if string(damaged) != string(sound) {
				fresh.fails("RESTORE ALL FROM File('all')", sqlerr.DataCorrupted)
			}
		}
	}
	fresh.want("SELECT count(*) FROM system.tables WHERE database = 'shop'", "0")
	if left, _ := disk.List("data/parts"); len(left) > 0 || len(names) < 5 {
		t.Errorf("after damage to each of %d files, %v are left", len(names), left)
	}
	c.run("BACKUP ALL TO STDOUT")
	stream := strings.Join(c.output, "")
	fresh.input = io.MultiReader(strings.NewReader(stream), iotest.ErrReader(context.Canceled))
	fresh.fails("RESTORE ALL FROM STDIN", sqlerr.QueryCanceled)
	fresh.input = strings.NewReader(stream)
	fresh.run("RESTORE ALL FROM STDIN")
	sameShop(t, "a restored stream", fresh.shop("shop"), c.shop("shop"))
}

func TestBackupBesideWritersIsConsistent(t *testing.T) {
	c, _ := newFileTester(t, nil)
	c.run(`CREATE TABLE t (n Int64) ENGINE = MergeTree ORDER BY n;
		CREATE MATERIALIZED VIEW total ENGINE = SummingMergeTree ORDER BY k AS SELECT n % 4 AS k, sum(n) AS n FROM t GROUP BY k`)
	ctx, stop := context.WithCancel(t.Context())
	var writers sync.WaitGroup
	for _, statement := range []string{"INSERT INTO t VALUES (1), (2)", "INSERT INTO t SELECT number FROM numbers(33000)", "OPTIMIZE TABLE t"} {
		writer := connect(t, c.engine)
		writers.Go(func() {
			for i := 0; i < 100 && ctx.Err() == nil; i++ {
				if err := writer.try(statement); err != nil {
					t.Error(err)
				}
			}
		})
	}
	defer writers.Wait()
	defer stop()
	for i := range 8 {
		c.run("BACKUP DATABASE default TO File('live')")
		c.run(fmt.Sprintf("RESTORE DATABASE default AS copy%d FROM File('live')", i))
		c.want(fmt.Sprintf("SELECT sum(n) FROM copy%d.total", i), c.run(fmt.Sprintf("SELECT sum(n) FROM copy%d.t", i)))
	}
}

func TestRolesAndGrantsAreRestoredByName(t *testing.T) {
	c, folder := newFileTester(t, nil)
	c.run(`CREATE ROLE readers; CREATE USER ann PASSWORD 'hers' IN ROLE readers; CREATE USER bob;
		CREATE TABLE t (n int); CREATE VIEW v AS SELECT * FROM t; ALTER VIEW v OWNER TO bob;
		GRANT SELECT ON t TO readers; ALTER DEFAULT PRIVILEGES IN SCHEMA public GRANT INSERT ON TABLES TO readers`)
	c.run("BACKUP ALL TO File('all')")
	fresh := besideFolder(t, folder)
	fresh.run("CREATE USER carol; CREATE USER bob CREATEDB")
	fresh.run("RESTORE ALL FROM File('all')")
	fresh.run("CREATE TABLE later (n int)")
	fresh.want(`SELECT has_table_privilege('ann', 't', 'SELECT'), has_table_privilege('ann', 't', 'INSERT'),
		has_table_privilege('carol', 't', 'SELECT'), has_table_privilege('ann', 'later', 'INSERT')`, "t,f,f,t")
	cat := fresh.engine.store.Catalog()
	v, _ := cat.Lookup("public", "v")
	if bob := cat.Role("bob"); !bob.CreateDB || cat.Access(v).Owner != bob.ID || cat.Role("ann").Verifier != c.engine.store.Catalog().Role("ann").Verifier {
		t.Errorf("got bob %+v, ann %+v and the view's owner %d", bob, cat.Role("ann"), cat.Access(v).Owner)
	}
	bare := besideFolder(t, folder)
	bare.run("RESTORE DATABASE public FROM File('all')")
	bare.noticed(`role "bob" does not exist`)
}

func TestBackupShowsKeysOnlyToSuperusers(t *testing.T) {
	c := newTester(t, `CREATE ROLE copier IN ROLE pg_read_all_data; CREATE TABLE t (n int);
		CREATE VIEW remote AS SELECT * FROM s3('`+serveBucket(t)+`/a.csv', 'key', 'secret', 'CSV', 'n Int8');
		CREATE VIEW above AS SELECT * FROM remote`)
	c.run("SET ROLE copier")
	c.run("BACKUP TABLE t TO STDOUT")
	c.fails("BACKUP VIEW above TO STDOUT", sqlerr.InsufficientPrivilege, "holds keys")
}

func TestBackupRefusals(t *testing.T) {
	c, _ := newFileTester(t, nil)
	c.run("CREATE TABLE t (n int); CREATE TEMP TABLE scratch (n int); CREATE VIEW v AS SELECT 1")
	for statement, code := range map[string]sqlerr.Code{
		"BACKUP ALL TO File('../outside')":                  sqlerr.InsufficientPrivilege,
		"BACKUP ALL TO File('a*')":                          sqlerr.InvalidParameterValue,
		"BACKUP ALL TO File('a', 'b')":                      sqlerr.InvalidParameterValue,
		"BACKUP ALL TO File('a.zip')":                       sqlerr.FeatureNotSupported,
		"BACKUP ALL TO 'a' SETTINGS password = 'x'":         sqlerr.FeatureNotSupported,
		"BACKUP ALL TO 'a' SETTINGS base_backup = 'none'":   sqlerr.UndefinedFile,
		"BACKUP TABLE scratch TO 'a'":                       sqlerr.WrongObjectType,
		"BACKUP TABLE v PARTITION 1 TO 'a'":                 sqlerr.WrongObjectType,
		"BACKUP TABLE t, TABLE v AS t TO 'a'":               sqlerr.DuplicateTable,
		"BACKUP DATABASE nowhere TO 'a'":                    sqlerr.InvalidCatalogName,
		"INSERT INTO t VALUES (1); BACKUP ALL TO File('a')": sqlerr.ActiveTransaction,
		"RESTORE ALL FROM File('a')":                        sqlerr.UndefinedFile,
	} {
		c.fails(statement, code)
	}
}
