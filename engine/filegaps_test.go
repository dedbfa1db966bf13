package engine

import (
	"strings"
	"testing"

	"github.com/pgch/pgch/sqlerr"
)

func TestWhatAFileLacksGetsTheTablesDefault(t *testing.T) {
	const rows = `{"a": 2} {"a": 0, "b": 7, "c": null, "id": 50} {"c": "x", "a": 5}`
	c, _ := newFileTester(t, map[string]string{
		"some.jsonl": rows, "many.jsonl": strings.Repeat(`{"a":1}`+"\n"+`{"a":1,"b":0}`+"\n"+`{"a":5}`+"\n", 10_000),
	})
	c.run("CREATE TABLE t (id serial, c Nullable(String) DEFAULT 'b=' || b, a Int8, b Int8 DEFAULT intDiv(10, a)) ENGINE = MergeTree ORDER BY a")
	c.want("INSERT INTO t SELECT * FROM file('some.jsonl'); SELECT id, coalesce(c, '-'), a, b FROM t ORDER BY a", "50,-,0,7|1,b=5,2,5|2,x,5,2")
	c.input = strings.NewReader(rows)
	c.want("TRUNCATE t; COPY t FROM STDIN (FORMAT json); SELECT id, coalesce(c, '-'), a, b FROM t ORDER BY a", "50,-,0,7|3,b=5,2,5|4,x,5,2")
	c.want("TRUNCATE t; INSERT INTO t SELECT * FROM file('many.jsonl') LIMIT 29999; SELECT c, a, b, count(*) FROM t GROUP BY 1, 2, 3 ORDER BY b",
		"b=0,1,0,10000|b=2,5,2,9999|b=10,1,10,10000")
	for _, format := range []string{"Parquet", "Native", "CSVWithNames", "JSONEachRow"} {
		c.run("INSERT INTO FUNCTION file('" + format + "1', '" + format + "') SELECT 2 AS a")
		c.run("INSERT INTO FUNCTION file('" + format + "2', '" + format + "') SELECT 3 AS a, 9 AS b")
		c.run("TRUNCATE t; INSERT INTO t SELECT * FROM file('" + format + "?', '" + format + "'); COPY (SELECT 10 AS a) TO STDOUT (FORMAT " + format + ")")
		c.input = strings.NewReader(strings.Join(c.output, ""))
		c.want("COPY t FROM STDIN (FORMAT "+format+"); SELECT c, a, b FROM t ORDER BY a", "b=5,2,5|b=9,3,9|b=1,10,1")
	}
	c.run("CREATE TABLE required (a int, b int NOT NULL)")
	c.fails("INSERT INTO required SELECT * FROM file('some.jsonl')", sqlerr.NotNullViolation, `"b"`)
	c.fails("INSERT INTO t (b) SELECT * FROM file('some.jsonl', 'JSONEachRow', 'a Int8, b Int8')", sqlerr.SyntaxError)
}

func TestAHeaderThatFitsBadlyIsNoRow(t *testing.T) {
	c, _ := newFileTester(t, map[string]string{"a.csv": "a,y,z\n1,2,3\n"})
	c.run("CREATE TABLE t (a text, b text, c text)")
	c.fails("INSERT INTO t SELECT * FROM file('a.csv')", sqlerr.UndefinedColumn, `"b"`)
}

func TestAnInferredTypeLosesNothing(t *testing.T) {
	late := map[string][2]string{
		"fraction": {`"2024-01-01 00:00:00"`, `"2024-01-01 00:00:00.5"`}, "clock": {`"2024-01-01"`, `"2024-01-01T00:10"`},
		"integer": {"1.5", "9007199254740993"}, "digits": {"1.5", "0.12345678901234567891"}, "zero": {"1", `"007"`},
	}
	files := map[string]string{
		"key.jsonl":   strings.Repeat(`{"n": 1, "t": {"a": 1}}`+"\n", 25_000) + `{"t": {"b": 1}}`,
		"empty.jsonl": strings.Repeat(`{"n": 1, "v": null}`+"\n", 30_000) + `{"v": 5}`,
		"empty.csv":   "n,v\n" + strings.Repeat("123456789,\n", 150_000) + ",\n1,5\n",
	}
	for name, values := range late {
		files[name+".jsonl"] = strings.Repeat(`{"v": `+values[0]+"}\n", 25_000) + `{"v": ` + values[1] + "}"
		files[name+".csv"] = "v\n" + strings.Repeat(values[0]+"\n", 200_001) + values[1]
	}
	c, _ := newFileTester(t, files)
	for _, extension := range []string{".jsonl", ".csv"} {
		for name := range late {
			c.fails("SELECT max(v) FROM file('"+name+extension+"')", sqlerr.InvalidTextRepresentation, "would lose")
		}
		c.want("SELECT toTypeName(max(v)), max(v) FROM file('empty"+extension+"')", "Nullable(Int64),5")
	}
	if len(c.notices) != 1 || !strings.Contains(c.notices[0], "only separators: 1") {
		t.Errorf("notices: %q", c.notices)
	}
	c.want("SELECT count(v) FROM file('fraction.jsonl') SETTINGS input_format_exact_values = 0", "25001")
	c.fails("SELECT t FROM file('key.jsonl')", sqlerr.UndefinedColumn)
	for _, extension := range []string{".parquet", ".native"} {
		c.run("INSERT INTO FUNCTION file('1" + extension + "') SELECT toDateTime(1) AS at, 1 AS n, 1 AS whole")
		c.run("INSERT INTO FUNCTION file('2" + extension + "') SELECT toDateTime64(1.5, 3) AS at, 1.5::float8 AS n, 2::float8 AS whole")
		for _, name := range []string{"at", "n"} {
			c.fails("SELECT max("+name+") FROM file('?"+extension+"')", sqlerr.InvalidTextRepresentation, "would change")
		}
		c.want("SELECT sum(whole) FROM file('?"+extension+"')", "3")
	}
}

func TestShowCreateKeepsTheTypesOfAFile(t *testing.T) {
	c, _ := newFileTester(t, nil)
	c.run("INSERT INTO FUNCTION file('a.parquet') SELECT map('k', 1) AS m, (1, 'x') AS p, toDateTime64(1, 9) AS at, toUInt8(1) AS u, 1 AS n")
	c.run("CREATE TABLE t AS SELECT * FROM file('a.parquet')")
	const types = "SELECT toTypeName(m), toTypeName(p), toTypeName(at), toTypeName(u), toTypeName(n) FROM t"
	want, definition := c.run(types), c.run("SHOW CREATE TABLE t")
	c.want("DROP TABLE t;"+definition+"; INSERT INTO t SELECT * FROM file('a.parquet');"+types, want)
}

func TestKeysStayOutOfMutationsAndExecute(t *testing.T) {
	c, _ := newFileTester(t, nil)
	call := "s3('" + serveBucket(t) + "/a.csv', 'key', "
	c.run("CREATE TABLE t (a Int64) ENGINE = MergeTree ORDER BY a; INSERT INTO FUNCTION " + call + "'ZZ') SELECT 1")
	c.run("ALTER TABLE t DELETE WHERE a IN (SELECT * FROM " + call + "'ZZ'))")
	c.run("PREPARE p(text) AS SELECT * FROM " + call + "$1, 'CSV', 'a Int8')")
	c.run("EXECUTE p('ZZ')")
	shown := c.run("SELECT query FROM system.query_log UNION ALL SELECT command FROM system.mutations")
	if strings.Contains(shown, "ZZ") || !strings.Contains(shown, "EXECUTE p('[HIDDEN]')") {
		t.Error(shown)
	}
}
