package tests

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	_ "github.com/jackc/pgx/v5/stdlib"
)

func openDatabase(t *testing.T) *sql.DB {
	t.Helper()
	db, err := sql.Open("pgx", startServer(t).url())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { db.Close() })
	affect(t, db, 0, "CREATE TABLE orders (id bigint GENERATED ALWAYS AS IDENTITY, at timestamptz, country varchar(8), amount numeric(12,2))")
	return db
}

// querier is a database or a transaction.
type querier interface {
	Exec(string, ...any) (sql.Result, error)
	QueryRow(string, ...any) *sql.Row
}

func affect(t *testing.T, q querier, rows int64, statement string, args ...any) {
	t.Helper()
	result, err := q.Exec(statement, args...)
	if err != nil {
		t.Fatalf("%s: %v", statement, err)
	}
	if got, _ := result.RowsAffected(); got != rows {
		t.Errorf("%s affected %d rows, want %d", statement, got, rows)
	}
}

func wantOrders(t *testing.T, q querier, want int) {
	t.Helper()
	var got int
	if err := q.QueryRow("SELECT count(*) FROM orders").Scan(&got); err != nil || got != want {
		t.Errorf("there are %d orders, want %d (error %v)", got, want, err)
	}
}

func TestDatabaseSQLWritesAndReads(t *testing.T) {
	t.Parallel()
	db := openDatabase(t)
	at := time.Date(2024, 2, 29, 1, 2, 3, 456000, time.UTC)
	insert, err := db.Prepare("INSERT INTO orders (at, country, amount) VALUES ($1, $2, $3) RETURNING id")
	if err != nil {
		t.Fatal(err)
	}
	defer insert.Close()
	for i, country := range []any{"DE", nil, "US"} {
		var id int
		if err := insert.QueryRow(at, country, 10.5).Scan(&id); err != nil || id != i+1 {
			t.Fatalf("row %d got the id %d (error %v)", i+1, id, err)
		}
	}
	affect(t, db, 2, "UPDATE orders SET amount = amount * $1 WHERE id = ANY($2)", 2, []int64{1, 2})
	affect(t, db, 1, "DELETE FROM orders WHERE country = $1", "DE")

	rows, err := db.Query("SELECT at, country, amount FROM orders ORDER BY id LIMIT $1", 1)
	if err != nil {
		t.Fatal(err)
	}
	defer rows.Close()
	columns, _ := rows.ColumnTypes()
	var described []string
	for _, c := range columns {
		length, _ := c.Length()
		precision, scale, _ := c.DecimalSize()
		described = append(described, fmt.Sprint(c.DatabaseTypeName(), " ", length, precision, scale))
	}
	if want := []string{"TIMESTAMPTZ 0 0 6", "VARCHAR 8 0 0", "NUMERIC 0 12 2"}; !slices.Equal(described, want) {
		t.Errorf("the columns are %q, want %q", described, want)
	}
	var gotAt time.Time
	var country sql.NullString
	var amount string
	rows.Next()
	if err := rows.Scan(&gotAt, &country, &amount); err != nil || !gotAt.Equal(at) || country.Valid || amount != "21.00" {
		t.Errorf("read %v, %v, %s (error %v)", gotAt, country, amount, err)
	}
}

func TestDatabaseSQLTransactions(t *testing.T) {
	t.Parallel()
	db := openDatabase(t)
	begin := func(options sql.TxOptions) *sql.Tx {
		tx, err := db.BeginTx(t.Context(), &options)
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { tx.Rollback() })
		return tx
	}
	reader, writer := begin(sql.TxOptions{Isolation: sql.LevelRepeatableRead, ReadOnly: true}), begin(sql.TxOptions{})
	wantOrders(t, reader, 0)
	affect(t, writer, 1, "INSERT INTO orders (country) VALUES ($1)", "DE")
	wantOrders(t, writer, 1)
	wantOrders(t, db, 0)
	if err := writer.Commit(); err != nil {
		t.Fatal(err)
	}
	wantOrders(t, db, 1)
	wantOrders(t, reader, 0)
	var refusal *pgconn.PgError
	if _, err := reader.Exec("DELETE FROM orders"); !errors.As(err, &refusal) || refusal.Code != "25006" {
		t.Errorf("a read-only transaction's DELETE gave %v", err)
	}

	undone := begin(sql.TxOptions{})
	affect(t, undone, 0, "DROP TABLE orders")
	if err := undone.Rollback(); err != nil {
		t.Fatal(err)
	}
	wantOrders(t, db, 1)
}

func TestDatabaseSQLOutlivesADeadline(t *testing.T) {
	t.Parallel()
	db := openDatabase(t)
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	if _, err := db.ExecContext(ctx, "SELECT pg_sleep(600)"); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("got %v", err)
	}
	wantOrders(t, db, 0)
}
