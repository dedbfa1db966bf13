package tests

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"
)

func pgError(t *testing.T, err error, code string) *pgconn.PgError {
	t.Helper()
	got, ok := errors.AsType[*pgconn.PgError](err)
	if !ok || got.Code != code {
		t.Fatalf("got %v, want SQLSTATE %s", err, code)
	}
	return got
}

func count(t *testing.T, conn *pgx.Conn, table string) (n int) {
	t.Helper()
	if err := conn.QueryRow(t.Context(), "SELECT count(*) FROM "+table).Scan(&n); err != nil {
		t.Fatal(err)
	}
	return n
}

func TestGoValuesSurviveEveryWayInAndOut(t *testing.T) {
	t.Parallel()
	type record struct {
		ID    uint64
		Small int16
		Ratio float64
		Price string
		Name  string
		Note  *string
		Kind  string
		Live  bool
		Day   time.Time
		At    time.Time
		Blob  []byte
	}
	want := record{
		ID: 1<<64 - 1, Small: -7, Ratio: 0.1, Price: "12.50", Name: "it's \"東京\"\t\\", Kind: "b", Live: true,
		Day: time.Date(2024, 2, 29, 0, 0, 0, 0, time.UTC), At: time.Date(2024, 2, 29, 1, 2, 3, 0, time.UTC), Blob: []byte{0, 255},
	}
	values := []any{want.ID, want.Small, want.Ratio, want.Price, want.Name, want.Note, want.Kind, want.Live, want.Day, want.At, want.Blob}
	columns := strings.Fields("id small ratio price name note kind live day at blob")
	conn := startServer(t).connect()
	execute(t, conn, `CREATE TABLE t (id UInt64, small Int16, ratio Float64, price Decimal(10, 2), name String, note Nullable(String),
		kind Enum8('a' = 1, 'b' = 2), live Bool, day Date, at DateTime, blob bytea) ENGINE = MergeTree ORDER BY id`)

	if _, err := conn.CopyFrom(t.Context(), pgx.Identifier{"t"}, columns, pgx.CopyFromRows([][]any{values})); err != nil {
		t.Fatal(err)
	}
	for i, mode := range []pgx.QueryExecMode{pgx.QueryExecModeCacheStatement, pgx.QueryExecModeDescribeExec, pgx.QueryExecModeExec, pgx.QueryExecModeSimpleProtocol} {
		if _, err := conn.Exec(t.Context(), "INSERT INTO t VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11)", append([]any{mode}, values...)...); err != nil {
			t.Fatalf("%v: %v", mode, err)
		}
		rows, _ := conn.Query(t.Context(), "SELECT * FROM t WHERE id = $1 AND at >= $2 AND name LIKE $3 LIMIT $4", mode, want.ID, want.At, "it%", 10)
		all, err := pgx.CollectRows(rows, pgx.RowToStructByPos[record])
		if err != nil || len(all) != i+2 {
			t.Fatalf("%v: %d rows, error %v", mode, len(all), err)
		}
		for _, got := range all {
			if got.At = got.At.UTC(); !reflect.DeepEqual(got, want) {
				t.Errorf("%v: got %+v, want %+v", mode, got, want)
			}
		}
	}

	execute(t, conn, "CREATE TABLE copied AS t")
	for _, format := range []string{"text", "csv", "binary"} {
		var data strings.Builder
		if _, err := conn.PgConn().CopyTo(t.Context(), &data, "COPY t TO STDOUT (FORMAT "+format+")"); err != nil {
			t.Fatalf("%s: %v", format, err)
		}
		if _, err := conn.PgConn().CopyFrom(t.Context(), strings.NewReader(data.String()), "COPY copied FROM STDIN (FORMAT "+format+")"); err != nil {
			t.Fatalf("%s: %v", format, err)
		}
	}
	if all, distinct := count(t, conn, "copied"), count(t, conn, "(SELECT * FROM copied UNION SELECT * FROM t) AS u"); all != 15 || distinct != 1 {
		t.Errorf("COPY out and in gave %d rows, %d of them distinct", all, distinct)
	}
}

func TestBadRowNamesItsPlaceAndStoresNothing(t *testing.T) {
	t.Parallel()
	conn := startServer(t).connect()
	execute(t, conn,
		"CREATE TABLE t (id UInt32, qty UInt8) ENGINE = MergeTree ORDER BY id",
		"CREATE MATERIALIZED VIEW v ENGINE = MergeTree ORDER BY id AS SELECT id FROM t")

	const goodRows = 700_000 // so that whole parts are written before the bad row is met
	data := strings.Repeat("1,2\n", goodRows) + "2,many\n" + strings.Repeat("3,4\n", goodRows) + "x,5\n"
	_, err := conn.PgConn().CopyFrom(t.Context(), strings.NewReader(data), "COPY t FROM STDIN (FORMAT csv)")
	if got := pgError(t, err, "22P02"); !strings.Contains(got.Where, fmt.Sprintf("line %d, column qty", goodRows+1)) {
		t.Errorf("COPY's error is placed at %q", got.Where)
	}

	const insert = "INSERT INTO t VALUES (1, 2),\n(2, 256)"
	_, err = conn.Exec(t.Context(), insert)
	if got := pgError(t, err, "22003"); !strings.Contains(got.Where, "row 2, column qty") || int(got.Position) != 1+strings.Index(insert, "256") {
		t.Errorf("INSERT's error is placed at %q, position %d", got.Where, got.Position)
	}
	if stored := count(t, conn, "t") + count(t, conn, "v"); stored != 0 {
		t.Errorf("%d rows were stored", stored)
	}
}

func TestParametersGetPostgreSQLsTypes(t *testing.T) {
	t.Parallel()
	conn := startServer(t).connect()
	execute(t, conn, "CREATE TABLE t (id bigint, code varchar(8), price numeric(8, 2), at timestamptz)")
	described, err := conn.Prepare(t.Context(), "", "SELECT $1 FROM t WHERE id = ANY($2) AND code = $3 AND price > $4 AND at < $5 LIMIT $6")
	if err != nil {
		t.Fatal(err)
	}
	want := []uint32{pgtype.TextOID, pgtype.Int8ArrayOID, pgtype.TextOID, pgtype.NumericOID, pgtype.TimestamptzOID, pgtype.Int8OID}
	if !reflect.DeepEqual(described.ParamOIDs, want) {
		t.Errorf("got %v, want %v", described.ParamOIDs, want)
	}
}

func TestErrorHasPositionAndHint(t *testing.T) {
	t.Parallel()
	_, err := startServer(t).connect().Exec(t.Context(), "SELECT 'é', numbr FROM numbers(1)")
	if got := pgError(t, err, "42703"); got.Position != 13 || !strings.Contains(got.Hint, "number") {
		t.Errorf("position %d, hint %q", got.Position, got.Hint)
	}
}

func TestEndlessResultStreamsUntilCancelled(t *testing.T) {
	t.Parallel()
	conn := startServer(t).connect()
	rows, _ := conn.Query(context.Background(), "SELECT number FROM numbers(1000000000000000)")
	if !rows.Next() {
		t.Fatal(rows.Err())
	}
	if err := conn.PgConn().CancelRequest(t.Context()); err != nil {
		t.Fatal(err)
	}
	rows.Close()
	pgError(t, rows.Err(), "57014")
	if n := count(t, conn, "numbers(3)"); n != 3 {
		t.Errorf("the next query counted %d", n)
	}
}
