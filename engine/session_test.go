package engine

import (
	"testing"

	"github.com/pgch/pgch/sqlerr"
)

func TestTransactionBlock(t *testing.T) {
	c := newTester(t, "CREATE TABLE t (n Int32)")
	other := connect(t, c.engine)
	c.run("BEGIN; INSERT INTO t VALUES (1); CREATE TABLE u AS SELECT n + 1 AS n FROM t")
	c.want("SELECT (SELECT sum(n) FROM t), (SELECT sum(n) FROM u)", "1,2")
	other.want("SELECT count() FROM t", "0")
	other.fails("SELECT * FROM u", sqlerr.UndefinedTable)
	other.run("INSERT INTO t VALUES (10)")
	c.want("SELECT sum(n) FROM t", "11")
	c.run("COMMIT")
	other.want("SELECT (SELECT sum(n) FROM t), (SELECT sum(n) FROM u)", "11,2")

	c.run("BEGIN; TRUNCATE t; DROP TABLE u; ROLLBACK")
	c.want("SELECT (SELECT sum(n) FROM t), (SELECT sum(n) FROM u)", "11,2")
}

func TestFailedBlock(t *testing.T) {
	c := newTester(t, "CREATE TABLE t (n Int32)")
	c.run("BEGIN; INSERT INTO t VALUES (1)")
	c.fails("SELEC 1", sqlerr.SyntaxError)
	c.fails("SELECT 1", sqlerr.InFailedTransaction)
	if c.TxStatus() != 'E' {
		t.Errorf("status is %c", c.TxStatus())
	}
	if c.run("COMMIT"); c.tag != "ROLLBACK" || c.TxStatus() != 'I' {
		t.Errorf("COMMIT answered %s with status %c", c.tag, c.TxStatus())
	}
	c.want("SELECT count() FROM t", "0")
	c.run("COMMIT")
	c.noticed("no transaction in progress")
}

func TestImplicitTransaction(t *testing.T) {
	c := newTester(t, "CREATE TABLE t (n Int32)")
	c.fails("INSERT INTO t VALUES (1); COMMIT; INSERT INTO t VALUES (2); INSERT INTO t VALUES (1 / 0)", sqlerr.DivisionByZero)
	c.want("SELECT n FROM t", "1")

	other := connect(t, c.engine)
	insert, _ := c.prepare("INSERT INTO t VALUES (4)")
	if _, err := c.Execute(t.Context(), insert, nil, c, false); err != nil {
		t.Fatal(err)
	}
	other.want("SELECT sum(n) FROM t", "1")
	if err := c.Sync(t.Context()); err != nil {
		t.Fatal(err)
	}
	other.want("SELECT sum(n) FROM t", "5")
}

func TestTransactionModes(t *testing.T) {
	c := newTester(t, "CREATE TABLE t (n Int32)")
	for _, write := range []string{"INSERT INTO t VALUES (1)", "INSERT INTO t SELECT 1", "COPY t FROM STDIN", "DROP TABLE t", "TRUNCATE t", "CREATE TABLE u AS t"} {
		c.fails("BEGIN READ ONLY; "+write, sqlerr.ReadOnlyTransaction)
		c.run("ROLLBACK")
	}
	c.fails("BEGIN; SET TRANSACTION READ ONLY; INSERT INTO t VALUES (1)", sqlerr.ReadOnlyTransaction)
	c.run("ROLLBACK; INSERT INTO t VALUES (1)")
	c.fails("INSERT INTO t VALUES (1); OPTIMIZE TABLE t", sqlerr.ActiveTransaction)
	c.run("SET default_transaction_read_only = on")
	c.fails("INSERT INTO t VALUES (1)", sqlerr.ReadOnlyTransaction)
}

func TestOpenTransactionCannotMissANewView(t *testing.T) {
	c := newTester(t, "CREATE TABLE t (n Int32); CREATE TABLE u AS t")
	c.run("BEGIN; INSERT INTO t VALUES (1)")
	connect(t, c.engine).run("CREATE MATERIALIZED VIEW v TO u AS SELECT n FROM t")
	c.run("COMMIT")
	c.want("TABLE u", "1")

	c.run("BEGIN; INSERT INTO t VALUES (2)")
	connect(t, c.engine).run("ALTER TABLE v MODIFY QUERY SELECT -n AS n FROM t")
	c.fails("COMMIT", sqlerr.SerializationFailure)
	c.want("TABLE t UNION ALL TABLE u", "1|1")
}

type panicking struct{ *tester }

func (panicking) Columns(Columns) error { panic("boom") }

func TestPanicFailsOneStatement(t *testing.T) {
	c := newTester(t, "")
	query, _ := c.prepare("SELECT 1")
	if _, err := c.Execute(t.Context(), query, nil, panicking{c}, true); err == nil || sqlerr.From(err).Code != sqlerr.InternalError {
		t.Errorf("got %v", err)
	}
	c.want("SELECT 2", "2")
}

func TestUnknownDatabase(t *testing.T) {
	if _, err := newEngine(t).NewSession(Administrator, "sales", nil, nil); err == nil || sqlerr.From(err).Code != sqlerr.InvalidCatalogName {
		t.Errorf("got %v", err)
	}
}
