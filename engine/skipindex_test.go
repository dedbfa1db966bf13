package engine

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/sqlerr"
)

var scannedRows = regexp.MustCompile(`read=(\d+)`)

// blocksRead runs a query with one scan, and rounds up the rows that it read.
func (c *tester) blocksRead(query string) int {
	c.Helper()
	rows, _ := strconv.Atoi(scannedRows.FindStringSubmatch(c.run("EXPLAIN ANALYZE " + query))[1])
	return (rows + column.BlockRows - 1) / column.BlockRows
}

// scattered fills 8 blocks. Each has values of its own, but within the bounds of all the others.
const scattered = `INSERT INTO t SELECT number, n, n, n / 4, toDateTime(n), concat('v', toString(n)),
		concat(toString(n % 3), ' Word', toString(b), 'x, end'), [n, n + 80000], [concat('tag', toString(b))], map(concat('k', toString(b)), toString(n)),
		if(b = 5 AND n % 3 = 0, NULL, n % 80)
	FROM (SELECT number, intDiv(number, 8192) AS b, number % 8192 * 8 + b AS n FROM numbers(65536))`

func scatteredTable(t *testing.T, indexes string) *tester {
	c := newTester(t, "SET dialect = 'clickhouse'")
	c.run(`CREATE TABLE t (id UInt64, n UInt32, d Decimal(12, 2), f Float64, at DateTime, s String, msg String, list Array(UInt32),
		tags Array(String), m Map(String, String), code Nullable(UInt8), ` + indexes + `) ENGINE = MergeTree ORDER BY id`)
	c.run(scattered)
	return c
}

const allIndexes = `INDEX a n % 8 TYPE minmax, INDEX b code TYPE set(11), INDEX c (n, d, f, at, s, list, tags) TYPE bloom_filter(0.0001),
	INDEX e (msg, tags) TYPE tokenbf_v1(256, 2, 0), INDEX g lower(msg) TYPE ngrambf_v1(4, 256, 2, 0),
	INDEX h (mapKeys(m), mapValues(m)) TYPE bloom_filter(0.0001)`

func TestSkipIndexesSkipBlocks(t *testing.T) {
	c := scatteredTable(t, allIndexes)
	for condition, blocks := range map[string]int{
		"n % 8 = 3": 1, "n % 8 > 5": 2, "NOT (n % 8 < 7)": 1, "n % 8 IN (1, 2)": 2, "n % 7 = 3": 8,
		"code = 42": 1, "code * 2 = 84": 1, "code IS NULL": 1, "code % 8 <> 0": 7, "code NOT IN (42)": 8,
		"n = 30001": 1, "30001 = n": 1, "n IN (30001, 30002)": 2, "n <> 30001": 8, "NOT n = 30001": 8, "n = 30001 OR id = 60000": 2,
		"n = 30001 OR f > 5": 8, "d = 30001": 1, "f = 7500.25": 1, "at = '1970-01-01 08:20:01'": 1,
		"s = 'v30001'": 1, "s = 'v30001x'": 0, "s IN ('v30001', 'v9')": 1, "s = 'v30001' AND code = 42": 0,
		"has(list, 110001)": 1, "hasAny(list, [1, 2])": 2, "hasAll(list, [1, 2])": 0, "hasAll(list, [])": 8, "has([9, 10], n)": 2, "3 = ANY (list)": 1,
		"has(tags, 'tag3')": 1, "NOT has(tags, 'tag3')": 8, "has(tags, 'tag3') = 0": 8,
		"mapContains(m, 'k2')": 1, "m['k2'] = '10'": 1, "m['k2'] = ''": 8,
		"hasToken(msg, 'Word3x')": 1, "hasTokenCaseInsensitive(msg, 'WORD3X')": 1, "msg LIKE '% Word3x,%'": 1, "msg LIKE '%ord3x,%'": 8,
		"msg ILIKE '% WORD3X,%'": 1, "msg NOT LIKE '% Word3x,%'": 8, "startsWith(msg, '1 Word3x,')": 1, "endsWith(msg, ' Word3x, end')": 1,
		"msg = '1 Word3x, end'": 1, "lower(msg) LIKE '%ord3%'": 1, "lower(msg) LIKE '%d3%'": 8, "lower(msg) LIKE '%or_3%'": 8,
		"multiSearchAny(lower(msg), ['rd3x', 'rd4x'])": 2, "multiSearchAny(lower(msg), ['rd3x', 'e'])": 8, "position(lower(msg), 'rd3x') > 0": 1,
	} {
		query := "SELECT count(), sum(id) FROM t WHERE " + condition
		if got := c.blocksRead(query); got != blocks {
			t.Errorf("%s: read %d blocks, want %d", condition, got, blocks)
		}
		if with, without := c.run(query), c.run(query+" SETTINGS use_skip_indexes = 0"); with != without {
			t.Errorf("%s: %s with indexes, %s without", condition, with, without)
		}
	}
	if got := c.blocksRead("SELECT id FROM t WHERE s = 'v30001' SETTINGS use_skip_indexes = 0"); got != 8 {
		t.Errorf("read %d blocks without indexes", got)
	}
}

func TestSkipIndexesChangeNoAnswer(t *testing.T) {
	c := scatteredTable(t, allIndexes)
	c.run("DELETE FROM t WHERE id BETWEEN 8192 AND 20000")
	c.run("ALTER TABLE t UPDATE s = 'v1', code = 42 WHERE id % 9000 = 0")
	random := rand.New(rand.NewPCG(1, 2))
	atoms := []string{
		"n % 8 < #", "n = 1#", "code = 4#", "code > 7#", "code IS NULL", "code IN (#, 3)", "s = 'v#'", "has(list, #)", "id < #0000",
		"hasToken(msg, 'Word#x')", "msg LIKE '%d#x%'", "lower(msg) LIKE '_ word#%'", "m['k#'] = '9'", "f = #.25",
	}
	var condition func(depth int) string
	condition = func(depth int) string {
		if depth == 0 {
			return strings.ReplaceAll(atoms[random.IntN(len(atoms))], "#", strconv.Itoa(random.IntN(9)))
		}
		form := []string{"(%s AND %s)", "(%s OR %s)", "NOT (%s AND %s)", "(NOT (%s) OR %s)"}[random.IntN(4)]
		return fmt.Sprintf(form, condition(depth-1), condition(random.IntN(depth)))
	}
	for range 60 {
		query := "SELECT count(), sum(id) FROM t WHERE " + condition(1+random.IntN(2))
		if with, without := c.run(query), c.run(query+" SETTINGS use_skip_indexes = 0"); with != without {
			t.Errorf("%s: %s with indexes, %s without", query, with, without)
		}
	}
}

func TestAnIndexIsAddedBuiltAndDropped(t *testing.T) {
	c := scatteredTable(t, "INDEX a n TYPE minmax")
	const query = "SELECT id FROM t WHERE s = 'v30001'"
	for _, step := range []struct {
		statement string
		blocks    int
	}{
		{"ALTER TABLE t ADD INDEX i s TYPE bloom_filter(0.0001), MATERIALIZE INDEX i", 1},
		{"ALTER TABLE t CLEAR INDEX i; ALTER TABLE t MATERIALIZE INDEX i", 1},
		{"ALTER TABLE t DROP INDEX i", 8},
		{"CREATE INDEX i ON t (s) TYPE set(0); ALTER TABLE t MATERIALIZE INDEX i", 1},
		{"DROP INDEX i ON t", 8},
		{"CREATE INDEX ON t (s); ALTER TABLE t MATERIALIZE INDEX t_s_idx", 1},
		{"DELETE FROM t WHERE id < 9000", 1},
		{"OPTIMIZE TABLE t FINAL", 1},
		{"DROP INDEX t_s_idx", 7},
	} {
		if c.run(step.statement); c.blocksRead(query) != step.blocks {
			t.Errorf("after %s: read %d blocks, want %d", step.statement, c.blocksRead(query), step.blocks)
		}
	}
	c.fails("ALTER TABLE t ADD INDEX a s TYPE minmax", sqlerr.DuplicateObject)
	c.fails("ALTER TABLE t DROP INDEX i", sqlerr.UndefinedObject)
	c.fails("ALTER TABLE t ADD INDEX i s TYPE bloom_filter(2)", sqlerr.InvalidParameterValue)
	c.fails("ALTER TABLE t ADD INDEX i s TYPE ngrambf_v1(0, 1, 1, 1)", sqlerr.InvalidParameterValue)
	c.fails("ALTER TABLE t ADD INDEX i n TYPE tokenbf_v1(1, 1, 1)", sqlerr.DatatypeMismatch)
	c.fails("ALTER TABLE t ADD INDEX i n TYPE hypothesis", sqlerr.FeatureNotSupported)
	c.fails("ALTER TABLE t ADD INDEX i s TYPE text(tokenizer = 'ngrams')", sqlerr.FeatureNotSupported)
	c.fails("ALTER TABLE t ADD INDEX i s TYPE set('many')", sqlerr.InvalidParameterValue)
	c.fails("ALTER TABLE t ADD INDEX i n + rand() TYPE minmax", sqlerr.InvalidObjectDefinition)
}

func TestAnIndexHoldsOnlyInItsOwnZone(t *testing.T) {
	c := newTester(t, "CREATE TABLE t (at timestamptz, INDEX i (at::date) TYPE set(9)) ENGINE = MergeTree PARTITION BY at::date ORDER BY ()")
	c.run("INSERT INTO t SELECT '2024-01-01 23:00:00+00' FROM numbers(40000)")
	const query = "SELECT count(*) FROM t WHERE at::date = '2024-01-02'"
	c.want(query, "0")
	c.run("SET TIME ZONE 'Asia/Tokyo'")
	c.want(query, "40000")
}

func TestFinalUsesOnlyIndexesOfTheKey(t *testing.T) {
	c := newTester(t, `CREATE TABLE t (id UInt64, name String, s String, INDEX i s TYPE set(9), INDEX j name TYPE bloom_filter(0.0001))
		ENGINE = ReplacingMergeTree ORDER BY (id, name); SYSTEM STOP MERGES`)
	c.run("INSERT INTO t SELECT number, toString(number * 7919 % 40009), 'old' FROM numbers(40000)")
	c.run("INSERT INTO t SELECT number, toString(number * 7919 % 40009), 'new' FROM numbers(40000)")
	c.want("SELECT count(*) FROM t FINAL WHERE s = 'old'", "0")
	const byName = "SELECT s FROM t FINAL WHERE name = '15838'"
	if c.want(byName, "new"); c.blocksRead(byName) != 1 {
		t.Errorf("read %d blocks, want 1", c.blocksRead(byName))
	}
}

func TestPartitionsArePruned(t *testing.T) {
	c := newTester(t, "CREATE TABLE t (id UInt64) ENGINE = MergeTree PARTITION BY id % 5 ORDER BY ()")
	c.run("INSERT INTO t SELECT number FROM numbers(40960)")
	for condition, blocks := range map[string]int{"id % 5 = 2": 1, "id % 5 > 2": 2, "id = 20001": 1, "id IN (101, 102)": 2, "id <> 101": 5, "id % 4 = 1": 5} {
		if got := c.blocksRead("SELECT id FROM t WHERE " + condition); got != blocks {
			t.Errorf("%s: read %d blocks, want %d", condition, got, blocks)
		}
	}
	c.want("SELECT sum(id) FROM t WHERE id IN (101, 102) OR id % 5 = 0 AND id < 10", "208")
}

func TestExplainSaysWhatIsRead(t *testing.T) {
	c := scatteredTable(t, "INDEX by_s s TYPE bloom_filter(0.0001)")
	const query = "SELECT n FROM t WHERE id < 30000 AND s = 'v30001'"
	for statement, lines := range map[string][]string{
		"EXPLAIN indexes = 1 " + query:                          {"Reads: parts 1/1, blocks 1/8, rows 8192/65536", "Indexes: by_s (blocks 1/4)"},
		"EXPLAIN ANALYZE " + query:                              {"Actual: rows=1 time=", "read=8192", "Execution Time: "},
		"EXPLAIN ANALYZE SELECT id FROM t ORDER BY id LIMIT 3":  {"Actual: rows=3 time="},
		"EXPLAIN ANALYZE SELECT count() FROM t GROUP BY id % 7": {"Actual: rows=7 time=", "Actual: rows=65536 time="},
	} {
		for _, line := range lines {
			if plan := c.run(statement); !strings.Contains(plan, line) {
				t.Errorf("%s lacks %q:\n%s", statement, line, plan)
			}
		}
	}
	c.want("EXPLAIN ESTIMATE "+query, "default,t,1,8192,1")
}

func TestAnIndexDoesNotOutliveAnExpiredValue(t *testing.T) {
	c := newTester(t, `CREATE TABLE t (id UInt64, at DateTime, s String TTL at + INTERVAL 1 DAY, INDEX i s TYPE set(9)) ENGINE = MergeTree ORDER BY id`)
	c.run("INSERT INTO t SELECT number, toDateTime(86400), 'secret' FROM numbers(40000)")
	c.want("SELECT count(*) FROM t WHERE s = ''", "40000")
	c.want("SELECT count(*) FROM t WHERE s = 'secret'", "0")
}

func TestAnIndexTellsLambdasApart(t *testing.T) {
	c := newTester(t, "SET dialect = 'clickhouse'")
	c.run(`CREATE TABLE t (id UInt64, list Array(UInt64), INDEX i arrayMap(x -> x + 1, list) TYPE bloom_filter, INDEX j list TYPE set(9))
		ENGINE = MergeTree ORDER BY id`)
	c.run("INSERT INTO t SELECT number, [5] FROM numbers(40000)")
	c.want("SELECT count() FROM t WHERE has(arrayMap(x -> x + 2, list), 7)", "40000")
	c.want("SELECT count() FROM t WHERE arrayExists(x -> x = id, list)", "1")
	if got := c.blocksRead("SELECT id FROM t WHERE has(arrayMap(x -> x + 1, list), 7)"); got != 0 {
		t.Errorf("read %d blocks", got)
	}
}
