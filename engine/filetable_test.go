package engine

import (
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/johannesboyne/gofakes3"
	"github.com/johannesboyne/gofakes3/backend/s3mem"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/formats/source"
	"github.com/pgch/pgch/sqlerr"
)

// newFileTester returns a session whose server has a folder with the given files.
func newFileTester(t *testing.T, files map[string]string) (c *tester, folder string) {
	folder = t.TempDir()
	for name, text := range files {
		if err := os.WriteFile(filepath.Join(folder, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	e := openEngine(t, Options{Files: source.Options{Folder: folder}})
	t.Cleanup(func() { e.Close() })
	return connect(t, e), folder
}

// serveBucket returns the URL of an empty bucket.
func serveBucket(t *testing.T) string {
	backend := s3mem.New()
	if err := backend.CreateBucket("data"); err != nil {
		t.Fatal(err)
	}
	server := httptest.NewServer(gofakes3.New(backend).Server())
	t.Cleanup(server.Close)
	return server.URL + "/data"
}

func TestFilesAreTables(t *testing.T) {
	c, folder := newFileTester(t, map[string]string{
		"a0.csv": "", "a1.csv": "id,name\n1,x\n2,y\n", "a2.csv": "id,name\n3,z\n", "a3.csv": "id,name\nbad,z\n", "bare": `{"n": 7}`, "semi": "1;2\n",
	})
	c.want("SELECT * FROM file('a{0..2}.csv')", "1,x|2,y|3,z")
	c.want("SELECT name, f._file, _size FROM file('a?.csv') f WHERE _file LIKE '%2%' AND id > 0", "z,a2.csv,12")
	c.want("SELECT id FROM file('a?.csv') LIMIT 3e0", "1|2|3")
	c.want("SELECT count(*) FROM file('a1.csv', CSVWithNames) a JOIN file('a' || '*[', 'CSV', 'id Int8') b USING (id)", "0")
	c.want("SELECT a FROM file('a2.csv') AS t (a, b)", "3")
	c.want("SELECT n + 1 FROM file('bare')", "8")
	c.want("SELECT b FROM file('semi', format = 'CSV') AS (a int, b int) SETTINGS format_csv_delimiter = ';'", "2")
	c.want("CREATE TABLE t ENGINE = MergeTree ORDER BY tuple() AS file('a1.csv'); SELECT max(name) FROM t", "y")
	if got := c.run("DESCRIBE file('a1.csv')"); len(c.rows) != 2 || !strings.Contains(got, "Int64") {
		t.Errorf("described as %s", got)
	}
	c.fails("SELECT sum(id) FROM file('a?.csv')", sqlerr.InvalidTextRepresentation, "a3.csv", "line 2")
	c.fails("SELECT * FROM file('b*.csv')", sqlerr.UndefinedTable)
	c.fails("SELECT * FROM file('../a1.csv')", sqlerr.InsufficientPrivilege)
	c.fails("SELECT * FROM file('a1.csv', 'Avro')", sqlerr.InvalidParameterValue, "Avro")
	c.fails("SELECT * FROM file('a1.csv', 'CSV', 'Int8')", sqlerr.SyntaxError)
	c.fails("SELECT * FROM file()", sqlerr.UndefinedFunction)
	c.fails("SELECT * FROM t, file(t.name || '.csv')", sqlerr.UndefinedTable)

	c.run("CREATE VIEW v AS SELECT id FROM file('a2.csv'); CREATE MATERIALIZED VIEW r REFRESH EVERY 1 YEAR ENGINE = Memory EMPTY AS SELECT * FROM v")
	if err := os.WriteFile(filepath.Join(folder, "a2.csv"), []byte("id\n4\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	c.run("REFRESH MATERIALIZED VIEW r")
	c.want("SELECT * FROM v, r", "4,4")
	c.fails("CREATE MATERIALIZED VIEW m ENGINE = Memory AS SELECT id FROM t JOIN v USING (id)", sqlerr.FeatureNotSupported, "file()")
}

func TestAnInsertReadsAFileAsItsTable(t *testing.T) {
	c, _ := newFileTester(t, map[string]string{
		"turned.csv": "code,id\n1.50,1\n", "foreign.csv": "x,y\n2,1.50\n", "short.jsonl": `{"id": 3}`, "late.csv": "id,code\n" + strings.Repeat("1,a\n", 400_000) + "b,b\n",
	})
	c.run("CREATE TABLE t (id UInt8, code String) ENGINE = MergeTree ORDER BY id")
	c.run("INSERT INTO t SELECT * FROM file('turned.csv') LIMIT 1e9; INSERT INTO t SELECT * FROM file('foreign.csv')")
	if c.run("INSERT INTO t SELECT * FROM file('short.jsonl')"); len(c.notices) != 1 {
		t.Errorf("notices: %q", c.notices)
	}
	c.fails("INSERT INTO t SELECT * FROM file('late.csv')", sqlerr.InvalidTextRepresentation, "late.csv", "line 400002")
	c.want("SELECT * FROM t ORDER BY id", "1,1.50|2,1.50|3,")
}

func TestAFileMayBeNamedByAParameter(t *testing.T) {
	c, _ := newFileTester(t, map[string]string{"a": "5\n"})
	statements, _ := c.Parse("SELECT * FROM file($1, 'CSV', 'n Int8'); SELECT * FROM file($1)")
	if _, _, err := c.Describe(t.Context(), statements[0], nil); err != nil {
		t.Fatal(err)
	}
	_, err := c.Execute(t.Context(), statements[0], []*column.Vector{column.ConstString(column.TypeString, "a")}, c, true)
	if err != nil || len(c.rows) != 1 || c.rows[0] != "5" {
		t.Errorf("got %q, %v", c.rows, err)
	}
	if _, _, err := c.Describe(t.Context(), statements[1], nil); err == nil || sqlerr.From(err).Code != sqlerr.IndeterminateDatatype {
		t.Errorf("without a structure: %v", err)
	}
}

func TestEveryFormatGoesOutAndComesBack(t *testing.T) {
	c, _ := newFileTester(t, nil)
	bucket := serveBucket(t)
	c.run(`CREATE TABLE t (n UInt64, s Nullable(String), at DateTime, tags Array(Int8)) ENGINE = MergeTree ORDER BY n;
		INSERT INTO t SELECT number, nullif('a,"' || number % 3, 'a,"0'), toDateTime(number), [1, number % 5] FROM numbers(20000);
		CREATE TABLE back AS t`)
	const digest = "SELECT count(*), sum(n), count(s), max(s), max(at), sum(tags[2]) FROM "
	want := c.run(digest + "t")
	for _, call := range []string{
		"file('x/a.csv.gz')", "file('a.tsv.lz4', 'TSVWithNames')", "file('a.jsonl')", "file('a.parquet.zst')", "file('a', 'Native', 'auto', 'gzip')",
		"s3('" + bucket + "/a.native.zst', 'key', 'secret')", "s3('" + bucket + "/a', NOSIGN, 'Parquet')", "s3('" + bucket + "/b', 'key', 'secret', 'token', 'CSV')",
	} {
		c.run("INSERT INTO TABLE FUNCTION " + call + " SELECT * FROM t; TRUNCATE back")
		c.want("INSERT INTO back SELECT * FROM "+call+";"+digest+"back", want)
	}
	c.want(digest+"s3('"+bucket+"/a*.native.zst')", want)
	c.want(digest+"url('"+bucket+"/a')", want)
	for _, format := range []string{"parquet", "json", "Native", "CSVWithNames"} {
		c.run("COPY t TO STDOUT (FORMAT " + format + "); TRUNCATE back")
		if format == "json" && len(c.output) != 20000 {
			t.Errorf("JSON took %d messages", len(c.output))
		}
		data := strings.Join(c.output, "")
		c.input = strings.NewReader(data)
		c.run("COPY back FROM STDIN (FORMAT " + format + ")")
		if c.input = strings.NewReader(data[:len(data)-4]); c.try("COPY back FROM STDIN (FORMAT "+format+")") == nil {
			t.Errorf("truncated %s was taken", format)
		}
		c.want(digest+"back", want)
	}
	c.input = strings.NewReader("{\"n\": 7}\n\\.\n")
	c.want("TRUNCATE back; COPY back (n) FROM STDIN (FORMAT json); SELECT n FROM back", "7")
	c.fails("COPY t TO STDOUT (FORMAT parquet, DELIMITER ',')", sqlerr.SyntaxError)
}

func TestWritingToAFileThatExists(t *testing.T) {
	c, folder := newFileTester(t, map[string]string{"a.csv": "1"})
	c.run("INSERT INTO FUNCTION file('a.csv', 'CSV', 'n UInt8') VALUES (2), ('3')")
	c.fails("INSERT INTO FUNCTION file('a.csv', 'CSV', 'n UInt8') SELECT number FROM numbers(300)", sqlerr.NumericValueOutOfRange)
	c.fails("INSERT INTO FUNCTION file('a.csv', 'CSV', 'n UInt8') SELECT nullif(number, 1) FROM numbers(2)", sqlerr.NotNullViolation)
	c.fails("INSERT INTO FUNCTION file('a.csv', 'CSVWithNames') SELECT 1 AS n", sqlerr.DatatypeMismatch)
	c.want("SELECT * FROM file('a.csv')", "1|2|3")

	c.run("INSERT INTO FUNCTION file('b.gz', 'CSVWithNames') (n) VALUES (1); INSERT INTO FUNCTION file('b.gz', 'CSVWithNames') SELECT 2 AS n")
	c.want("SELECT sum(n) FROM file('b.gz')", "3")

	c.run("INSERT INTO FUNCTION file('c.parquet') SELECT 1 AS n")
	c.fails("INSERT INTO FUNCTION file('c.parquet') SELECT 2 AS n", sqlerr.DuplicateFile)
	c.want("INSERT INTO FUNCTION file('c.parquet') SELECT n + 4 AS n FROM file('c.parquet') SETTINGS engine_file_truncate_on_insert = 1; SELECT * FROM file('c.parquet')", "5")
	c.fails("INSERT INTO FUNCTION file('*.csv') SELECT 1", sqlerr.InvalidParameterValue)
	c.fails("BEGIN READ ONLY; INSERT INTO FUNCTION file('d.csv') SELECT 1", sqlerr.ReadOnlyTransaction)
	if entries, _ := os.ReadDir(folder); len(entries) != 3 {
		t.Errorf("the folder holds %v", entries)
	}
}

func TestAFileInUTF16IsNotExtended(t *testing.T) {
	c, _ := newFileTester(t, map[string]string{"a.csv": "\xff\xfe1\x00\n\x00"})
	c.fails("INSERT INTO FUNCTION file('a.csv', 'CSV', 'n UInt8') VALUES (2)", sqlerr.DatatypeMismatch, "UTF-16")
	c.want("SELECT * FROM file('a.csv', 'CSV', 'n UInt8')", "1")
}

func TestFilesNeedThePrivilege(t *testing.T) {
	c, _ := newFileTester(t, map[string]string{"a.csv": "1\n"})
	bucket := serveBucket(t)
	c.run("CREATE VIEW v AS SELECT * FROM file('a.csv')")
	c.run("CREATE USER guest; GRANT SELECT ON v TO guest")
	guest := logIn(t, c.engine, "guest")
	write := "INSERT INTO FUNCTION s3('" + bucket + "/a.csv') SELECT 1"
	for _, text := range []string{"DESCRIBE file('a.csv')", "SELECT * FROM url('" + bucket + "/a')", write} {
		guest.fails(text, sqlerr.InsufficientPrivilege, "permission denied")
	}
	guest.want("SELECT * FROM v", "1")
	c.run("ALTER VIEW v OWNER TO guest")
	c.fails("SELECT * FROM v", sqlerr.InsufficientPrivilege, "permission denied")
	c.run("GRANT pg_read_server_files TO guest")
	guest.want("SELECT * FROM file('a.csv')", "1")
	guest.fails(write, sqlerr.InsufficientPrivilege, "permission denied")
}

func TestKeysAreNeverShown(t *testing.T) {
	c, _ := newFileTester(t, nil)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/b/a.csv" {
			w.Write([]byte("id,n\n1,2\n"))
		} else {
			w.WriteHeader(http.StatusForbidden)
		}
	}))
	defer server.Close()
	address := "'" + server.URL + "/b/a.csv'"
	call := "s3(" + address + ", 'ZZkey', 'ZZsecret')"
	c.run("CREATE VIEW v AS SELECT * FROM " + call + "; CREATE MATERIALIZED VIEW r REFRESH EVERY 1 YEAR ENGINE = Memory EMPTY AS SELECT * FROM " + call)
	c.run("CREATE DICTIONARY d (id UInt64, n Int64) PRIMARY KEY id SOURCE(CLICKHOUSE(QUERY $$SELECT * FROM " + call + "$$)) LAYOUT(HASHED()) LIFETIME(0)")
	c.run("PREPARE p AS SELECT * FROM " + call + "; DECLARE k CURSOR WITH HOLD FOR SELECT * FROM " + call)
	c.want("SELECT n, dictGet('d', 'n', 1) FROM v", "2,2")
	for _, wrong := range []string{address + ", 'ZZkey'", address + ", 'ZZkey', 'ZZsecret', 'ZZa', 'ZZb'", address + ", 'CSV', 'ZZkey'", address + ", ZZ.key, 'ZZ'::int", "'" + server.URL + "/b/c', 'ZZkey', 'ZZsecret'"} {
		if err := c.try("SELECT * FROM s3(" + wrong + ")"); err == nil || strings.Contains(strings.ToUpper(err.Error()), "ZZ") {
			t.Errorf("%s: %v", wrong, err)
		}
	}
	shows := []string{"SHOW CREATE v", "SHOW CREATE r", "SHOW CREATE DICTIONARY d", "EXPLAIN SELECT * FROM v", "EXPLAIN ANALYZE SELECT * FROM v"}
	for table := range strings.FieldsSeq(`system.query_log system.processes system.tables system.views system.dictionaries system.view_refreshes
		pg_stat_activity pg_prepared_statements pg_cursors pg_views pg_matviews pg_rewrite information_schema.views`) {
		shows = append(shows, "SELECT * FROM "+table+" WHERE EXISTS (SELECT FROM "+call+")")
	}
	for _, show := range shows {
		if got := c.run(show); got == "" || strings.Contains(got, "ZZ") {
			t.Errorf("%s: %s", show, got[max(0, strings.Index(got, "ZZ")-100):])
		}
	}
}
