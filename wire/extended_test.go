package wire

import (
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgproto3"
)

func textValues(texts ...string) [][]byte {
	values := make([][]byte, len(texts))
	for i, text := range texts {
		values[i] = []byte(text)
	}
	return values
}

func TestPreparedStatements(t *testing.T) {
	c := startServer(t).raw()
	c.exchange("CREATE TABLE; Ready I", query("CREATE TABLE t (n Int32, s text)"))
	insert := &pgproto3.Parse{Name: "insert", Query: "INSERT INTO t VALUES ($1, $2)"}
	c.exchange("ParseComplete; Parameters [23 25]; NoData; Ready I", insert, &pgproto3.Describe{ObjectType: 'S', Name: "insert"}, syncMessage)
	c.exchange("ERROR 42P05; Ready I", insert, syncMessage)
	c.exchange("ParseComplete; Parameters [20 1043]; RowDescription; Ready I",
		&pgproto3.Parse{Query: "SELECT $1, $2", ParameterOIDs: []uint32{20, 1043}}, &pgproto3.Describe{ObjectType: 'S'}, syncMessage)

	bind := func(values ...string) *pgproto3.Bind {
		return &pgproto3.Bind{PreparedStatement: "insert", Parameters: textValues(values...)}
	}
	run := &pgproto3.Execute{}
	// An error skips to the Sync and undoes what came before it.
	c.exchange("BindComplete; INSERT 0 1; ERROR 22P02; Ready I", bind("1", "a"), run, bind("x", "b"), run, bind("3", "c"), run, syncMessage)
	c.exchange("BindComplete; INSERT 0 1; BindComplete; INSERT 0 1; Ready I", bind("4", ""), run, bind("5", "e"), run, &pgproto3.Flush{}, syncMessage)
	c.exchange(`RowDescription; ["9" "2"]; SELECT 1; Ready I`, query("SELECT sum(n), count(s) FROM t"))

	c.exchange("BindComplete; INSERT 0 1; ERROR 55000; Ready I", bind("6", ""), run, run, syncMessage)
	c.exchange("ERROR 34000; Ready I", run, syncMessage)
	c.exchange("ERROR 08P01; Ready I", bind("1"), syncMessage)
	c.exchange("ERROR 22021; Ready I", bind("1", "\x00"), syncMessage)
	c.exchange("ERROR 22P03; Ready I", &pgproto3.Bind{PreparedStatement: "insert", Parameters: textValues("1", ""), ParameterFormatCodes: []int16{1}}, syncMessage)
	c.exchange("ERROR 42601; Ready I", &pgproto3.Parse{Query: "SELECT 1; SELECT 2"}, syncMessage)
	c.exchange("ParseComplete; BindComplete; NoData; EmptyQueryResponse; Ready I",
		&pgproto3.Parse{}, &pgproto3.Bind{}, &pgproto3.Describe{ObjectType: 'P'}, run, syncMessage)

	c.exchange("CloseComplete; ERROR 26000; Ready I", &pgproto3.Close{ObjectType: 'S', Name: "insert"}, bind("1", ""), syncMessage)
	c.exchange("ParseComplete; Ready I; DEALLOCATE; ERROR 26000; Ready I", insert, syncMessage, query(`DEALLOCATE "insert"; DEALLOCATE "insert"`))
	c.exchange("ParseComplete; Ready I; DEALLOCATE ALL; Ready I; ERROR 26000; Ready I", insert, syncMessage, query("DEALLOCATE ALL"), bind("1", ""), syncMessage)
}

func TestBatchedInsertsKeepTheirOwnValues(t *testing.T) {
	conn, err := pgx.Connect(t.Context(), startServer(t).dsn(""))
	check(t, err)
	defer conn.Close(t.Context())
	_, err = conn.Exec(t.Context(), "CREATE TABLE t (id bigint, n bigint, s text)")
	check(t, err)
	// Each Bind gets the memory of the one before, and so does each message that outgrows the read buffer.
	want := [][]any{
		{int64(1), int64(10), strings.Repeat("a", 3*bufferBytes)},
		{int64(2), nil, strings.Repeat("b", 2*bufferBytes)},
		{int64(3), int64(30), nil},
		{int64(4), int64(40), ""},
	}
	var batch pgx.Batch
	for _, row := range want {
		batch.Queue("INSERT INTO t VALUES ($1, $2, $3)", row...)
	}
	check(t, conn.SendBatch(t.Context(), &batch).Close())
	rows, _ := conn.Query(t.Context(), "SELECT * FROM t ORDER BY id")
	got, err := pgx.CollectRows(rows, pgx.CollectableRow.Values)
	if check(t, err); !reflect.DeepEqual(got, want) {
		t.Errorf("got %.20v, want %.20v", got, want)
	}
}

func TestValuesSurviveEveryMode(t *testing.T) {
	conn, err := pgx.Connect(t.Context(), startServer(t).dsn(""))
	check(t, err)
	defer conn.Close(t.Context())
	want := []any{int16(-3), int64(1 << 40), 0.1, "héllo", true, []byte{0, 255}, time.Date(2024, 2, 29, 1, 2, 3, 4000, time.UTC), nil}
	for _, mode := range []pgx.QueryExecMode{pgx.QueryExecModeCacheStatement, pgx.QueryExecModeExec, pgx.QueryExecModeSimpleProtocol} {
		rows, _ := conn.Query(t.Context(), "SELECT $1::smallint, $2::bigint, $3::float8, $4::text, $5::boolean, $6::bytea, $7::timestamp, $8::date",
			append([]any{mode}, want...)...)
		got, err := pgx.CollectOneRow(rows, pgx.CollectableRow.Values)
		if check(t, err); !reflect.DeepEqual(got, want) {
			t.Errorf("%v: got %v, want %v", mode, got, want)
		}
	}
}
