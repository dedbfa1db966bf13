package wire

import (
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"
)

func TestLoginFailures(t *testing.T) {
	s := startServer(t)
	for settings, want := range map[string]string{"password=wrong": "28P01", "user=nobody": "28P01", "dbname=nowhere": "3D000"} {
		if _, err := pgconn.Connect(t.Context(), s.dsn(settings)); codeOf(err) != want {
			t.Errorf("%s: got %v, want %s", settings, err, want)
		}
	}
}

func TestRolesLogInAndAreTerminated(t *testing.T) {
	s := startServer(t)
	admin := s.connect("")
	_, err := admin.Exec(t.Context(), "CREATE USER ann PASSWORD 'pä ss'; CREATE ROLE team PASSWORD 'p'; CREATE USER late PASSWORD 'p' VALID UNTIL '2001-01-01'").ReadAll()
	check(t, err)
	for settings, want := range map[string]string{"user=ann": "28P01", "user=team password=p": "28000", "user=late password=p": "28P01"} {
		if _, err := pgconn.Connect(t.Context(), s.dsn(settings)); codeOf(err) != want {
			t.Errorf("%s: got %v, want %s", settings, err, want)
		}
	}
	ann := s.connect("user=ann password='pä ss'")
	if status := ann.ParameterStatus("is_superuser"); status != "off" {
		t.Errorf("is_superuser is %s", status)
	}
	_, err = admin.Exec(t.Context(), "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE usename = 'ann'").ReadAll()
	check(t, err)
	if _, err := ann.ReceiveMessage(t.Context()); codeOf(err) != "57P01" {
		t.Errorf("the session ended with %v", err)
	}
}

func TestUnknownUserLooksLikeAnyOther(t *testing.T) {
	e := openEngine(t)
	known, unknown := e.Credentials("postgres"), e.Credentials("nobody")
	if len(unknown.Salt) != len(known.Salt) || unknown.Iters != known.Iters {
		t.Errorf("got %+v, but a real user has %+v", unknown.KeyFactors, known.KeyFactors)
	}
	if unknown.Salt != e.Credentials("nobody").Salt || unknown.Salt == e.Credentials("somebody").Salt {
		t.Error("a salt must depend on the user alone")
	}
}

func TestStartup(t *testing.T) {
	s := startServer(t)
	hello := func(version uint32, extra ...string) *pgproto3.StartupMessage {
		msg := &pgproto3.StartupMessage{ProtocolVersion: version, Parameters: map[string]string{"user": "postgres"}}
		for _, name := range extra {
			msg.Parameters[name] = "on"
		}
		return msg
	}
	s.dial().exchange("Negotiate 30002 []; AuthenticationSASL", hello(0x30009))
	s.dial().exchange("Negotiate 30000 [_pq_.x]; AuthenticationSASL", hello(0x30000, "_pq_.x"))
	s.dial().exchange("FATAL 0A000; closed", hello(0x20000))
	s.dial().exchange("FATAL 08P01; closed", hello(0x30000, strings.Repeat("x", maxLoginMessage)))
	s.dial().exchange("FATAL 28000; closed", &pgproto3.StartupMessage{ProtocolVersion: 0x30000, Parameters: map[string]string{"database": "x"}})
	s.dial().exchange("AuthenticationSASL; FATAL 08P01; closed", hello(0x30000), query("SELECT 1"))
	s.dial().exchange("AuthenticationSASL; FATAL 54000; closed", hello(0x30000),
		&pgproto3.SASLInitialResponse{AuthMechanism: scramMechanism, Data: make([]byte, maxLoginMessage)})

	c := s.dial()
	for _, request := range []pgproto3.FrontendMessage{&pgproto3.GSSEncRequest{}, &pgproto3.SSLRequest{}} {
		c.Send(request)
		check(t, c.Flush())
		var answer [1]byte
		if _, err := c.socket.Read(answer[:]); err != nil || answer[0] != 'N' {
			t.Fatalf("%T: got %q, %v", request, answer, err)
		}
	}
	c.exchange("FATAL 0A000; closed", &pgproto3.SSLRequest{})
}
