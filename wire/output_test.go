package wire

import (
	"errors"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"
)

func TestMessageNamesThePlaceOfABadValue(t *testing.T) {
	c, ctx := startServer(t).connect(""), t.Context()
	_, err := c.Exec(ctx, `CREATE TABLE t (id Int32, qty UInt8); CREATE TABLE small (id Int8);
		CREATE MATERIALIZED VIEW v TO small AS SELECT id FROM t`).ReadAll()
	check(t, err)
	extended := func(text string, params ...string) error {
		return c.ExecParams(ctx, text, textValues(params...), nil, nil, nil).Read().Err
	}
	copyIn := func(data string) error {
		_, err := c.CopyFrom(ctx, strings.NewReader(data), "COPY t FROM STDIN CSV")
		return err
	}
	for want, err := range map[string]error{
		`invalid input syntax for type UInt8: "x" (COPY t, line 2, column qty)`:         copyIn("1,1\n2,x\n"),
		`extra data after last expected column (COPY t, line 1)`:                        copyIn("1,1,1\n"),
		`value "256" is out of range for type UInt8 (INSERT INTO t, row 2, column qty)`: extended("INSERT INTO t VALUES (1, 1), (2, 256)"),
		`value "300" is out of range for type UInt8 (INSERT INTO t, row 2, column qty)`: extended("INSERT INTO t (qty) VALUES ($2), ($1)", "300", "1"),
		`division by zero (INSERT INTO t, row 2, column id)`:                            extended("INSERT INTO t VALUES (1, 1), (1 / 0, 1)"),
		`invalid input syntax for type integer: "x" (parameter $1)`:                     extended("SELECT $1::int", "x"),
		`Int8 out of range (materialized view "v", column id)`:                          copyIn("128,1\n"),
	} {
		if got, ok := errors.AsType[*pgconn.PgError](err); !ok || got.Message != want {
			t.Errorf("got  %v\nwant %s", err, want)
		}
	}
}

func TestChangedResultTellsDriversToPrepareAgain(t *testing.T) {
	c, ctx := startServer(t).connect(""), t.Context()
	_, err := c.Exec(ctx, "CREATE TABLE t (n Int32)").ReadAll()
	check(t, err)
	_, err = c.Prepare(ctx, "all", "SELECT * FROM t", nil)
	check(t, err)
	_, err = c.Exec(ctx, "DROP TABLE t; CREATE TABLE t (n String)").ReadAll()
	check(t, err)
	err = c.ExecPrepared(ctx, "all", nil, nil, nil).Read().Err
	if got, ok := errors.AsType[*pgconn.PgError](err); !ok || got.Code != "0A000" || got.Routine != "RevalidateCachedQuery" {
		t.Errorf("got %#v", err)
	}
}
