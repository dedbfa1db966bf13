package engine

import (
	"fmt"
	"strconv"
	"testing"

	"github.com/pgch/pgch/sqlerr"
)

// VALUES reads most literals without the planner, which SELECT always uses.
func TestValuesAgreeWithSelect(t *testing.T) {
	types := []string{
		"Int8", "UInt8", "integer", "UInt64", "Int128", "Float32", "Float64", "Decimal(5, 2)", "numeric", "numeric(30, 1)", "boolean",
		"text", "varchar(3)", "char(3)", "FixedString(3)", "bytea", "Date", "date", "DateTime", "DateTime('Asia/Tokyo')", "DateTime64(3)",
		"timestamp", "interval", "Enum8('abc' = 1, '1' = 2)", "uuid",
	}
	literals := []string{
		"NULL", "true", "0", "-0", "-0.0", "1", "-1", "007", "300", "16777217", "18446744073709551615", "1e3", "1e-50", "1e400", "2.5", "-0.005", "1.10", ".5",
		"''", "'1'", "' 1 '", "'abc'", "'abc  '", "'abcd'", "'NaN'", "'2024-03-10'", "'2024-03-10 02:30:00.9876'", "'1 day'",
	}
	c := newTester(t, "SET TIME ZONE 'America/New_York'")
	outcome := func(insert string) string {
		defer c.run("ROLLBACK")
		if err := c.try("BEGIN; " + insert + "; SELECT * FROM t"); err != nil {
			return string(sqlerr.From(err).Code)
		}
		return c.rows[0]
	}
	for _, name := range types {
		c.run(fmt.Sprintf("DROP TABLE IF EXISTS t; CREATE TABLE t (v %s)", name))
		for _, literal := range literals {
			if _, err := strconv.Atoi(literal); err == nil && (name == "Date" || name == "DateTime64(3)") {
				continue // the two differ, as in ClickHouse; see insertedValue
			}
			if values, selected := outcome("INSERT INTO t VALUES ("+literal+")"), outcome("INSERT INTO t SELECT "+literal); values != selected {
				t.Errorf("%s into %s: VALUES gives %s and SELECT %s", literal, name, values, selected)
			}
		}
	}
}

func TestValuesFollowTheSession(t *testing.T) {
	c := newTester(t, "CREATE TABLE t (n Int32, at timestamptz)")
	c.run("INSERT INTO t VALUES (1, '2024-01-01 00:00')")
	c.run("SET TIME ZONE 'Asia/Tokyo'; INSERT INTO t VALUES (2, '2024-01-01 00:00')")
	c.run("INSERT INTO t (at, n) VALUES (NULL, (SELECT max(n) + 1 FROM t))")
	c.want("SELECT * FROM t ORDER BY n", "1,2024-01-01 09:00:00+09|2,2024-01-01 00:00:00+09|3,NULL")
}
