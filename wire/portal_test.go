package wire

import (
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgproto3"
)

func TestRowLimits(t *testing.T) {
	c := startServer(t).raw()
	fetch := func(portal string, rows uint32) *pgproto3.Execute {
		return &pgproto3.Execute{Portal: portal, MaxRows: rows}
	}
	three := &pgproto3.Parse{Query: "SELECT number FROM numbers(3)"}
	c.exchange(`ParseComplete; BindComplete; ["0"]; ["1"]; PortalSuspended; ["2"]; SELECT 1; SELECT 0; Ready I`,
		three, &pgproto3.Bind{}, fetch("", 2), fetch("", 2), fetch("", 0), syncMessage)

	// A portal does not run ahead of its client, and ends with its transaction.
	c.exchange(`ParseComplete; BindComplete; ["0"]; PortalSuspended; Ready I; ERROR 34000; Ready I`,
		&pgproto3.Parse{Query: endless}, &pgproto3.Bind{}, fetch("", 1), syncMessage, fetch("", 1), syncMessage)

	// In a block, portals outlive a Sync and take turns with other statements.
	c.exchange(`BEGIN; Ready T; ParseComplete; BindComplete; ParseComplete; BindComplete; ["0"]; PortalSuspended; ["0"]; PortalSuspended; Ready T`,
		query("BEGIN"), three, &pgproto3.Bind{DestinationPortal: "a"}, &pgproto3.Parse{Query: endless}, &pgproto3.Bind{DestinationPortal: "b"},
		fetch("a", 1), fetch("b", 1), syncMessage)
	c.exchange(`CREATE TABLE; Ready T; ["1"]; ["2"]; SELECT 2; ["1"]; PortalSuspended; Ready T`,
		query("CREATE TABLE t (n Int32)"), fetch("a", 0), fetch("b", 1), syncMessage)
	c.exchange(`ParseComplete; BindComplete; ["0"]; PortalSuspended; CloseComplete; Ready T`,
		&pgproto3.Parse{Query: endless}, &pgproto3.Bind{DestinationPortal: "c"}, fetch("c", 1), &pgproto3.Close{ObjectType: 'P', Name: "c"}, syncMessage)
	c.exchange("ERROR 42P03; Ready E; ERROR 25P02; Ready E; ROLLBACK; Ready I",
		&pgproto3.Bind{DestinationPortal: "b"}, syncMessage, fetch("b", 1), syncMessage, query("ROLLBACK"))

	c.exchange("ParseComplete; BindComplete; ERROR 22012; Ready I",
		&pgproto3.Parse{Query: "SELECT 1 / number::int FROM numbers(3)"}, &pgproto3.Bind{}, fetch("", 1), syncMessage)
}

func TestStatementTimeoutCountsEachFetchAlone(t *testing.T) {
	const timeout = 500 * time.Millisecond
	c := startServer(t).raw()
	c.exchange("SET; Ready I", query("SET statement_timeout = '"+timeout.String()+"'"))
	c.exchange(`ParseComplete; BindComplete; ["0"]; PortalSuspended`,
		&pgproto3.Parse{Query: "SELECT number FROM numbers(1000000000000000) WHERE number % 100000 = 0 AND number::float8 < 2e5 SETTINGS max_threads = 1"},
		&pgproto3.Bind{}, &pgproto3.Execute{MaxRows: 1}, &pgproto3.Flush{})
	time.Sleep(timeout + timeout/5)
	c.exchange(`["100000"]; PortalSuspended`, &pgproto3.Execute{MaxRows: 1}, &pgproto3.Flush{})
	c.exchange("ERROR 57014; Ready I", &pgproto3.Execute{MaxRows: 1}, syncMessage)
}

func TestSQLAndTheProtocolSharePreparedStatements(t *testing.T) {
	c := startServer(t).raw()
	c.exchange(`PREPARE; Ready I; BindComplete; ["42"]; SELECT 1; Ready I`, query("PREPARE a (int) AS SELECT $1 * 2"),
		&pgproto3.Bind{PreparedStatement: "a", Parameters: [][]byte{[]byte("21")}}, &pgproto3.Execute{}, syncMessage)
	c.exchange(`ParseComplete; Ready I; ERROR 42P05; Ready I; DEALLOCATE; Ready I; ERROR 26000; Ready I`,
		&pgproto3.Parse{Name: "b", Query: "SELECT 1"}, syncMessage, query("PREPARE b AS SELECT 2"), query("DEALLOCATE b"),
		&pgproto3.Bind{PreparedStatement: "b"}, syncMessage)
	c.exchange(`ParseComplete; BindComplete; ERROR 0A000; Ready I`,
		&pgproto3.Parse{Name: "loop", Query: "EXECUTE loop"}, &pgproto3.Bind{PreparedStatement: "loop"}, &pgproto3.Execute{}, syncMessage)
}

func TestCursorWithParameters(t *testing.T) {
	c := startServer(t).raw()
	c.exchange(`BEGIN; Ready T; ParseComplete; BindComplete; DECLARE CURSOR; Ready T`, query("BEGIN"),
		&pgproto3.Parse{Query: "DECLARE c CURSOR FOR SELECT number FROM numbers(9) WHERE number > $1"},
		&pgproto3.Bind{Parameters: [][]byte{[]byte("6")}}, &pgproto3.Execute{}, syncMessage)
	c.exchange(`ParseComplete; BindComplete; ["7"]; ["8"]; FETCH 2; Ready T`,
		&pgproto3.Parse{Query: "FETCH 5 c"}, &pgproto3.Bind{}, &pgproto3.Execute{}, syncMessage)
}
