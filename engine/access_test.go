package engine

import (
	"strings"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/pgch/pgch/sqlerr"
)

func logIn(t *testing.T, e *Engine, user string) *tester {
	t.Helper()
	c := &tester{TB: t}
	var err error
	if c.Session, err = e.NewSession(user, "postgres", nil, func(_ string, n *sqlerr.Error) { c.notices = append(c.notices, n.Message) }); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(c.Close)
	return c
}

func TestWhoMayLogIn(t *testing.T) {
	admin := newTester(t, `CREATE ROLE team PASSWORD 'p'; CREATE USER single PASSWORD 'p' CONNECTION LIMIT 1; CREATE USER ann PASSWORD 'p';
		CREATE USER late PASSWORD 'p' VALID UNTIL '2001-01-01'; CREATE USER bare; CREATE USER bi SETTINGS readonly = 1;
		CREATE DATABASE closed; REVOKE CONNECT ON DATABASE closed FROM PUBLIC`)
	e := admin.engine
	for user, want := range map[string]bool{"ann": true, "team": false, "late": false, "bare": false, "nobody": false, "pg_monitor": false} {
		if e.CheckPassword(user, "p") != want || e.CheckPassword(user, "") {
			t.Errorf("the password of %s: want %v", user, want)
		}
	}
	admin.run("CREATE USER twin PASSWORD '" + admin.run("SELECT passwd FROM pg_shadow WHERE usename = 'ann'") + "'")
	if !e.CheckPassword("twin", "p") {
		t.Error("a ready verifier was taken for a password")
	}
	logIn(t, e, "single")
	for _, c := range []struct {
		user, database, options string
		code                    sqlerr.Code
	}{
		{"team", "postgres", "", sqlerr.InvalidAuthorization},
		{"single", "postgres", "", sqlerr.TooManyConnections},
		{"ann", "closed", "", sqlerr.InsufficientPrivilege},
		{"ann", "postgres", "-c role=postgres", sqlerr.InsufficientPrivilege},
		{"ann", "postgres", "-c session_authorization=postgres", sqlerr.InsufficientPrivilege},
		{"bi", "postgres", "-c readonly=0", sqlerr.InsufficientPrivilege},
	} {
		if _, err := e.NewSession(c.user, c.database, map[string]string{"options": c.options}, nil); err == nil || sqlerr.From(err).Code != c.code {
			t.Errorf("%+v: got %v", c, err)
		}
	}
}

func TestDecoysAndResetPasswordsLastThroughRestarts(t *testing.T) {
	fs := vfs.NewMem()
	first := openEngine(t, Options{FS: fs})
	salt := first.Credentials("stranger").Salt
	password, err := first.ResetPassword(t.Context(), Administrator, "")
	first.Close()
	second := openEngine(t, Options{FS: fs})
	defer second.Close()
	if salt != second.Credentials("stranger").Salt || salt == second.Credentials("other").Salt || salt == newEngine(t).Credentials("stranger").Salt {
		t.Error("a decoy's salt must follow from the name and the database alone")
	}
	if err != nil || !second.CheckPassword(Administrator, password) || second.CheckPassword(Administrator, first.GeneratedPassword()) {
		t.Errorf("the password was not replaced: %v", err)
	}
}

func TestReadOnlyUserHasNoWayOut(t *testing.T) {
	admin := newTester(t, `CREATE TABLE t (n int); CREATE ROLE viewer SETTINGS readonly = 1; CREATE ROLE writer;
		CREATE USER bi IN ROLE viewer, writer; GRANT ALL ON *.* TO writer`)
	bi := logIn(t, admin.engine, "bi")
	for _, attempt := range []string{
		"SET readonly = 0", "SET LOCAL readonly = 2", "SELECT set_config('readonly', '0', false)", "INSERT INTO t SETTINGS readonly = 0 VALUES (1)",
		"TRUNCATE t SETTINGS readonly = 0", "RESET ALL", "RESET readonly", "DISCARD ALL", "SET ROLE writer", "SET default_transaction_read_only = off",
		"ALTER ROLE bi SET readonly = 0", "PREPARE w AS INSERT INTO t VALUES (1); EXECUTE w", "BEGIN READ WRITE; INSERT INTO t VALUES (1)", "ROLLBACK",
	} {
		_ = bi.try(attempt) // some are refused, and the rest change nothing that matters
		if bi.status == idle {
			bi.fails("INSERT INTO t VALUES (1)", sqlerr.ReadOnlyTransaction)
		}
	}
	for _, write := range []string{"COPY t FROM STDIN", "CREATE TEMP TABLE u (n int)", "SELECT 1 INTO u", "OPTIMIZE TABLE t", "VACUUM", "SYSTEM STOP MERGES t"} {
		bi.fails(write, sqlerr.ReadOnlyTransaction)
	}
	bi.fails("SELECT 1 SETTINGS max_execution_time = 5", sqlerr.InsufficientPrivilege)
	bi.want("SET application_name = 'tool'; SET extra_float_digits = 3; SELECT count(*) FROM t", "0")
}

func TestRevokeReachesOpenSessions(t *testing.T) {
	admin := newTester(t, `CREATE TABLE t (n int); CREATE ROLE team; CREATE USER ann IN ROLE team; GRANT ALL ON t TO team`)
	ann := logIn(t, admin.engine, "ann")
	ann.run("PREPARE w AS INSERT INTO t VALUES (1); EXECUTE w; SET ROLE team")
	ann.want("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT count(*) FROM t", "1")
	admin.run("REVOKE SELECT ON t FROM team")
	ann.fails("SELECT count(*) FROM t", sqlerr.InsufficientPrivilege)
	ann.run("ROLLBACK")
	admin.run("REVOKE team FROM ann")
	ann.fails("EXECUTE w", sqlerr.InsufficientPrivilege)
	ann.run("RESET ROLE")
	ann.fails("SET async_insert = 1, wait_for_async_insert = 0; EXECUTE w", sqlerr.InsufficientPrivilege)
	ann.fails("SET SESSION AUTHORIZATION postgres", sqlerr.InsufficientPrivilege)
	admin.run("DROP USER ann; CREATE USER ann SUPERUSER")
	ann.fails("SELECT count(*) FROM t", sqlerr.InvalidAuthorization)
}

func TestConcurrentChangesOfAccessConflict(t *testing.T) {
	for _, pair := range [][2]string{
		{"GRANT SELECT ON t TO a", "REVOKE ALL ON t FROM b"},
		{"GRANT SELECT ON t TO a", "DROP ROLE a"},
		{"DROP ROLE a", "ALTER TABLE t OWNER TO a"},
		{"GRANT SELECT ON t TO a", "DROP TABLE t"},
		{"GRANT a TO b", "GRANT b TO a"},
		{"CREATE ROLE c", "ALTER ROLE a RENAME TO c"},
	} {
		first := newTester(t, "CREATE TABLE t (n int); CREATE ROLE a; CREATE ROLE b")
		first.run("BEGIN; " + pair[0])
		connect(t, first.engine).run(pair[1])
		first.fails("COMMIT", sqlerr.SerializationFailure)
	}
}

func TestStatementsAreTheirUsersAlone(t *testing.T) {
	admin := newTester(t, `CREATE USER ann PASSWORD 'hunter2'; CREATE USER bob; CREATE USER ops IN ROLE pg_monitor`)
	ann, bob, ops := logIn(t, admin.engine, "ann"), logIn(t, admin.engine, "bob"), logIn(t, admin.engine, "ops")
	pid, ended := ann.run("SELECT pg_backend_pid()"), make(chan error)
	go func() { ended <- ann.try("SELECT pg_sleep(60)") }()
	for ops.run("SELECT count(*) FROM pg_stat_activity WHERE query = 'SELECT pg_sleep(60)'") == "0" {
		time.Sleep(time.Millisecond)
	}
	bob.want(`SELECT count(*) FROM system.processes WHERE "user" <> 'bob'`, "0")
	bob.want(`SELECT count(*) FROM system.query_log WHERE "user" <> 'bob'`, "0")
	bob.want("SELECT query, state FROM pg_stat_activity WHERE pid = "+pid, "<insufficient privilege>,NULL")
	for _, c := range []*tester{bob, ops} {
		c.want("KILL QUERY WHERE pid = "+pid, "")
		c.fails("SELECT pg_cancel_backend("+pid+")", sqlerr.InsufficientPrivilege)
	}
	if log := ops.run("SELECT query FROM system.query_log"); !strings.Contains(log, "CREATE USER ann") || strings.Contains(log, "hunter2") {
		t.Errorf("the log has %s", log)
	}
	admin.run("GRANT pg_signal_backend TO bob")
	bob.fails("SELECT pg_terminate_backend("+admin.run("SELECT pg_backend_pid()")+")", sqlerr.InsufficientPrivilege)
	bob.want("SELECT pg_cancel_backend("+pid+")", "t")
	if err := <-ended; err == nil || sqlerr.From(err).Code != sqlerr.QueryCanceled {
		t.Errorf("the statement ended with %v", err)
	}
}

func TestTablesOwnerCanBeRidOfAView(t *testing.T) {
	admin := newTester(t, `CREATE USER ann; CREATE USER bob; GRANT CREATE ON SCHEMA public TO ann, bob`)
	ann, bob := logIn(t, admin.engine, "ann"), logIn(t, admin.engine, "bob")
	ann.run("CREATE TABLE t (n Int32) ENGINE = MergeTree ORDER BY n; GRANT SELECT, TRIGGER ON t TO bob")
	bob.run("CREATE MATERIALIZED VIEW v ENGINE = MergeTree ORDER BY n AS SELECT n FROM t")
	ann.run("INSERT INTO t VALUES (1)")
	ann.run("REVOKE SELECT ON t FROM bob")
	ann.noticed("will fail")
	ann.fails("INSERT INTO t VALUES (2)", sqlerr.InsufficientPrivilege)
	bob.want("SELECT n FROM v", "1")
	ann.run("DROP MATERIALIZED VIEW v; INSERT INTO t VALUES (2)")
}

func TestCreateRoleDoesNotLeadToSuperuser(t *testing.T) {
	admin := newTester(t, `CREATE USER hr CREATEROLE; CREATE ROLE deputy IN ROLE postgres; CREATE USER loader IN ROLE pg_read_server_files`)
	hr := logIn(t, admin.engine, "hr")
	for _, attempt := range []string{
		"GRANT postgres TO hr", "GRANT deputy TO hr", "GRANT pg_write_server_files TO hr", "CREATE USER u IN ROLE loader", "ALTER USER loader PASSWORD 'p'",
		"ALTER USER postgres PASSWORD 'p'", "ALTER USER postgres SET role = hr", "ALTER USER hr SUPERUSER", "CREATE OR REPLACE USER deputy", "CREATE ROLE r ROLE postgres",
	} {
		hr.fails(attempt, sqlerr.InsufficientPrivilege)
	}
}

func TestFailingRowIsShownOnlyToReaders(t *testing.T) {
	admin := newTester(t, `CREATE TABLE t (n int CHECK (n > 0), secret text); INSERT INTO t VALUES (1, 'hunter2'); CREATE USER ann; GRANT UPDATE ON t TO ann`)
	for c, shown := range map[*tester]bool{admin: true, logIn(t, admin.engine, "ann"): false} {
		if err := c.try("UPDATE t SET n = 0"); err == nil || strings.Contains(sqlerr.From(err).Detail, "hunter2") != shown {
			t.Errorf("%s got %+v", c.user, err)
		}
	}
}
