package engine

import (
	"errors"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/pgch/pgch/sqlerr"
)

func TestCopyRoundTrip(t *testing.T) {
	c := newTester(t, `CREATE TABLE t (n integer, s text, at timestamptz); CREATE TABLE u AS t;
		INSERT INTO t VALUES (1, E'a,"b"\n\t', '2024-01-01 12:00'), (2, '', NULL), (NULL, NULL, NULL)`)
	want := c.run("SELECT * FROM t ORDER BY n")
	for _, options := range []string{"", "(FORMAT binary)", "CSV HEADER", "(FORMAT csv, DELIMITER ';', NULL 'nil', QUOTE '''', ESCAPE '\\')"} {
		c.run("COPY t TO STDOUT " + options)
		c.input = strings.NewReader(strings.Join(c.output, ""))
		c.want("TRUNCATE u; COPY u FROM STDIN "+options+"; SELECT * FROM u ORDER BY n", want)
	}
	c.run("COPY (SELECT n, n AS m FROM t WHERE n = 1) TO STDOUT (FORMAT csv, HEADER, FORCE_QUOTE (m))")
	if want := []string{"n,m\n", "1,\"1\"\n"}; !slices.Equal(c.output, want) {
		t.Errorf("got %q, want %q", c.output, want)
	}
}

func TestCopyStoresAllOrNothing(t *testing.T) {
	c := newTester(t, "CREATE TABLE t (n UInt8, twice UInt8 DEFAULT n * 2)")
	many := strings.Repeat("1\n", 300000)
	c.input = strings.NewReader(many + "x\n" + many + "y\n")
	c.fails("COPY t (n) FROM STDIN", sqlerr.InvalidTextRepresentation, "COPY t, line 300001, column n")
	c.input = strings.NewReader(many + "200\n")
	c.fails("COPY t (n) FROM STDIN", sqlerr.NumericValueOutOfRange, "row 300001, column twice")
	broken := errors.New("the client gave up")
	c.input = io.MultiReader(strings.NewReader(many), iotest.ErrReader(broken))
	if err := c.try("COPY t (n) FROM STDIN"); !errors.Is(err, broken) {
		t.Errorf("got %v", err)
	}
	c.input = strings.NewReader("")
	c.want("COPY t FROM STDIN; SELECT count() FROM t", "0")
}

func TestCopyOptionsAreChecked(t *testing.T) {
	c := newTester(t, "CREATE TABLE t (n UInt8)")
	for text, code := range map[string]sqlerr.Code{
		"FROM '/data.csv'":                        sqlerr.FeatureNotSupported,
		"FROM STDIN (FORMAT xml)":                 sqlerr.InvalidParameterValue,
		"FROM STDIN (HEADER, HEADER)":             sqlerr.SyntaxError,
		"FROM STDIN (SPEED 9)":                    sqlerr.SyntaxError,
		"FROM STDIN (DELIMITER 'ab')":             sqlerr.FeatureNotSupported,
		"FROM STDIN (QUOTE '\"')":                 sqlerr.FeatureNotSupported,
		"FROM STDIN (ENCODING 'latin1')":          sqlerr.FeatureNotSupported,
		"FROM STDIN (FORMAT binary, NULL '')":     sqlerr.SyntaxError,
		"FROM STDIN (FORMAT csv, FORCE_QUOTE *)":  sqlerr.FeatureNotSupported,
		"FROM STDIN (FORMAT csv, FORCE_NULL (m))": sqlerr.InvalidColumnReference,
		"TO STDOUT (HEADER match)":                sqlerr.FeatureNotSupported,
		"(m) TO STDOUT":                           sqlerr.UndefinedColumn,
	} {
		c.fails("COPY t "+text, code)
	}
}
