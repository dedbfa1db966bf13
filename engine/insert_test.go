package engine

import (
	"fmt"
	"testing"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/sqlerr"
)

func TestInsertChecksItsColumns(t *testing.T) {
	c := newTester(t, "CREATE TABLE t (a Int32, b Int32)")
	c.fails("INSERT INTO t VALUES (1, 2, 3)", sqlerr.SyntaxError, "more expressions")
	c.fails("INSERT INTO t (a, b) VALUES (1)", sqlerr.SyntaxError, "more target columns")
	c.fails("INSERT INTO t (a, b) SELECT 1", sqlerr.SyntaxError, "more target columns")
	c.fails("INSERT INTO t (a, a) VALUES (1, 2)", sqlerr.DuplicateColumn)
	c.fails("INSERT INTO t (c) VALUES (1)", sqlerr.UndefinedColumn)
	c.fails("INSERT INTO t SELECT DATE '2024-01-01'", sqlerr.DatatypeMismatch, `"a"`)
	c.fails("INSERT INTO t SETTINGS no_such_setting = 'x' VALUES (1)", sqlerr.UndefinedObject)
	c.want("INSERT INTO t VALUES (1); INSERT INTO t SELECT 2; SELECT * FROM t ORDER BY a", "1,0|2,0")
}

func TestOnlyClickHouseColumnsParseText(t *testing.T) {
	c := newTester(t, "CREATE TABLE t (a Nullable(Int32), b integer)")
	c.run("INSERT INTO t (a) VALUES (concat('1', '2')), (NULL::text); INSERT INTO t (a) SELECT toString(number) FROM numbers(1)")
	c.want("SELECT a FROM t ORDER BY a", "0|12|NULL")
	c.fails("INSERT INTO t (a) VALUES (concat('1', 'x'))", sqlerr.InvalidTextRepresentation)
	c.fails("INSERT INTO t (b) VALUES (concat('1', '2'))", sqlerr.DatatypeMismatch)
	c.fails("INSERT INTO t (b) SELECT toString(number) FROM numbers(1)", sqlerr.DatatypeMismatch, "of type integer")
}

func TestBadRowIsNamedAndNothingStored(t *testing.T) {
	c := newTester(t, "CREATE TABLE t (a UInt32, b UInt8)")
	c.fails("INSERT INTO t VALUES (1, 1), (2, 256), ('x', 3)", sqlerr.NumericValueOutOfRange, "row 2, column b")
	c.fails("INSERT INTO t VALUES (1, 1), (2, 1 + 1), (3, 2), (4, -1)", sqlerr.NumericValueOutOfRange, "row 4, column b")
	c.fails("INSERT INTO t VALUES (1, DEFAULT), (NULL, DEFAULT)", sqlerr.NotNullViolation, "row 2, column a")
	c.fails("INSERT INTO t SELECT number, intDiv(number, 2000) FROM numbers(900000) SETTINGS max_threads = 1", sqlerr.NumericValueOutOfRange, "row 512001, column b")
	c.want("SELECT count() FROM t", "0")
}

func TestDefaults(t *testing.T) {
	c := newTester(t, "CREATE TABLE t (c DEFAULT b * 2, a integer NOT NULL, b Int32 DEFAULT 10 / a, s text, z String)")
	c.run("INSERT INTO t (a) VALUES (5); INSERT INTO t (a, b, c) VALUES (0, 7, DEFAULT), (1, DEFAULT, 3)")
	c.want("SELECT * FROM t ORDER BY a", "14,0,7,NULL,|3,1,10,NULL,|4,5,2,NULL,")
	c.fails("INSERT INTO t (b) VALUES (1)", sqlerr.NotNullViolation, "column a")
	c.fails("INSERT INTO t (a) VALUES (1), (0)", sqlerr.DivisionByZero, "row 2, column b")

	c.run("CREATE TABLE stamps (at timestamptz DEFAULT now())")
	for range 3 {
		c.run("INSERT INTO stamps DEFAULT VALUES")
	}
	c.want("SELECT count(DISTINCT at) FROM stamps", "3")
}

func TestStatesFromUsersAreChecked(t *testing.T) {
	c := newTester(t, "CREATE TABLE t (k Int32, s AggregateFunction(avg, Int32)) ENGINE = AggregatingMergeTree ORDER BY k")
	c.run("INSERT INTO t SELECT 1, avgState(toInt32(number)) FROM numbers(5)")
	c.run(fmt.Sprintf("INSERT INTO t VALUES (2, '%s')", c.run("SELECT s FROM t")))
	if err := c.try(`INSERT INTO t VALUES (3, '\xffffff')`); err == nil || sqlerr.From(err).Code[:2] != "22" {
		t.Errorf("a malformed state: %v", err)
	}
	c.want("SELECT k, avgMerge(s) FROM t GROUP BY k ORDER BY k", "1,2|2,2")
}

func TestInsertParameters(t *testing.T) {
	c := newTester(t, "CREATE TABLE t (a UInt8, s text)")
	insert, _ := c.prepare("INSERT INTO t VALUES ($1, $2), ($1 + 1, 'x')")
	for _, params := range [][]*column.Vector{
		{column.ConstInt(column.TypeUInt8, 1), column.ConstNull(column.TypeString)},
		{column.ConstInt(column.TypeInt64, 3), column.ConstString(column.TypeString, "y")},
	} {
		if _, err := c.Execute(t.Context(), insert, params, c, true); err != nil {
			t.Fatal(err)
		}
	}
	c.want("SELECT * FROM t ORDER BY a", "1,NULL|2,x|3,y|4,x")
}

// BenchmarkInsertThroughViews measures all but the wire and the disk, for one row at a time.
func BenchmarkInsertThroughViews(b *testing.B) {
	c := newTester(b, `
		CREATE TABLE events (ts DateTime, person UInt64, kind String, url String, status UInt16, wait Float64, amount Decimal(18, 2))
		ENGINE = MergeTree PARTITION BY toYYYYMM(ts) ORDER BY (kind, person, ts);
		CREATE MATERIALIZED VIEW people ENGINE = AggregatingMergeTree ORDER BY day AS
		SELECT toDate(ts) AS day, uniqState(person) AS people, avgState(wait) AS wait FROM events GROUP BY day;
		CREATE MATERIALIZED VIEW hourly ENGINE = SummingMergeTree ORDER BY (hour, kind) AS
		SELECT toStartOfHour(ts) AS hour, kind, count() AS n, sum(amount) AS revenue FROM events GROUP BY hour, kind;
		CREATE MATERIALIZED VIEW daily ENGINE = SummingMergeTree ORDER BY (day, kind) AS
		SELECT toDate(hour) AS day, kind, sum(n) AS total FROM hourly GROUP BY day, kind;
		CREATE MATERIALIZED VIEW pages ENGINE = SummingMergeTree ORDER BY (month, url) AS
		SELECT toStartOfMonth(ts) AS month, url, count() AS n FROM events GROUP BY month, url;
		CREATE MATERIALIZED VIEW failures ENGINE = MergeTree ORDER BY ts AS SELECT ts, url, status FROM events WHERE status >= 500`)
	b.ReportAllocs()
	for b.Loop() {
		if err := c.try("INSERT INTO events VALUES ('2024-01-01 10:00:00', 123456789, 'view', 'https://example.com/a', 200, 12.5, 0.25)"); err != nil {
			b.Fatal(err)
		}
	}
}
