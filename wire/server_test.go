package wire

import (
	"context"
	"errors"
	"fmt"
	"net"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"
	"go.uber.org/goleak"

	"github.com/pgch/pgch/engine"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m, goleak.IgnoreAnyFunction("os/signal.loop")) }

const (
	password = "open sesame"
	// endless streams rows for far longer than any test runs, and silent sends none meanwhile.
	endless = "SELECT number FROM numbers(1000000000000000)"
	silent  = "SELECT sum(cityHash64(number) % 2) FROM numbers(1000000000000000)"
)

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func codeOf(err error) string {
	if e, ok := errors.AsType[*pgconn.PgError](err); ok {
		return e.Code
	}
	return fmt.Sprint(err)
}

func openEngine(t testing.TB) *engine.Engine {
	e, err := engine.Open(engine.Options{Dir: "data", FS: vfs.NewMem(), Password: password})
	check(t, err)
	t.Cleanup(func() { check(t, e.Close()) })
	return e
}

type testServer struct {
	testing.TB
	address string
	stop    func()
}

func startServer(t testing.TB) *testServer { return startServerWith(t, Options{}) }

func startServerWith(t testing.TB, options Options) *testServer {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	ctx, cancel := context.WithCancel(context.Background())
	e, done := openEngine(t), make(chan error)
	go func() { done <- Serve(ctx, listener, e, options) }()
	s := &testServer{t, listener.Addr().String(), sync.OnceFunc(func() {
		cancel()
		check(t, <-done)
	})}
	t.Cleanup(s.stop)
	return s
}

// dsn names this server, with settings that override the defaults.
func (s *testServer) dsn(settings string) string {
	host, port, _ := net.SplitHostPort(s.address)
	return fmt.Sprintf("host=%s port=%s user=postgres dbname=postgres password='%s' sslmode=prefer %s", host, port, password, settings)
}

func (s *testServer) connect(settings string) *pgconn.PgConn {
	c, err := pgconn.Connect(s.Context(), s.dsn(settings))
	check(s, err)
	s.Cleanup(func() { c.Close(context.Background()) })
	return c
}

// rawClient exchanges single messages.
type rawClient struct {
	testing.TB
	socket net.Conn
	*pgproto3.Frontend
}

func (s *testServer) dial() *rawClient {
	socket, err := net.Dial("tcp", s.address)
	check(s, err)
	s.Cleanup(func() { socket.Close() })
	return &rawClient{s, socket, pgproto3.NewFrontend(socket, socket)}
}

func (s *testServer) raw() *rawClient {
	socket := s.connect("").Conn()
	return &rawClient{s, socket, pgproto3.NewFrontend(socket, socket)}
}

// exchange sends messages and checks the summaries of the replies, which want joins with "; ".
func (c *rawClient) exchange(want string, messages ...pgproto3.FrontendMessage) {
	c.Helper()
	c.socket.SetDeadline(time.Now().Add(time.Minute))
	for _, msg := range messages {
		c.Send(msg)
	}
	check(c, c.Flush())
	var got []string
	for expected := range strings.SplitSeq(want, "; ") {
		if got = append(got, summarize(c.Receive())); got[len(got)-1] != expected {
			c.Fatalf("got  %s\nwant %s", strings.Join(got, "; "), want)
		}
	}
}

func summarize(msg pgproto3.BackendMessage, _ error) string {
	switch msg := msg.(type) {
	case nil:
		return "closed"
	case *pgproto3.ErrorResponse:
		return msg.Severity + " " + msg.Code
	case *pgproto3.ReadyForQuery:
		return "Ready " + string(msg.TxStatus)
	case *pgproto3.CommandComplete:
		return string(msg.CommandTag)
	case *pgproto3.DataRow:
		return fmt.Sprintf("%q", msg.Values)
	case *pgproto3.CopyData:
		return fmt.Sprintf("%q", msg.Data)
	case *pgproto3.ParameterStatus:
		return msg.Name + "=" + msg.Value
	case *pgproto3.ParameterDescription:
		return fmt.Sprint("Parameters ", msg.ParameterOIDs)
	case *pgproto3.NegotiateProtocolVersion:
		return fmt.Sprintf("Negotiate %x %v", msg.NewestMinorProtocol, msg.UnrecognizedOptions)
	}
	return strings.TrimPrefix(fmt.Sprintf("%T", msg), "*pgproto3.")
}

func query(text string) *pgproto3.Query { return &pgproto3.Query{String: text} }

var syncMessage = &pgproto3.Sync{}

func TestCancelRequest(t *testing.T) {
	s := startServer(t)
	for settings, keyBytes := range map[string]int{"": shortCancelKey, "max_protocol_version=3.2": longCancelKey} {
		c := s.connect(settings)
		if len(c.SecretKey()) != keyBytes {
			t.Errorf("%q: the key has %d bytes", settings, len(c.SecretKey()))
		}
		check(t, c.CancelRequest(t.Context())) // between statements it does nothing
		_, err := c.Exec(t.Context(), "SELECT count() FROM numbers(100000)").ReadAll()
		check(t, err)

		rows := c.ExecParams(t.Context(), endless, nil, nil, nil, nil)
		rows.NextRow()
		check(t, c.CancelRequest(t.Context()))
		if _, err := rows.Close(); codeOf(err) != "57014" {
			t.Errorf("got %v", err)
		}
		_, err = c.Exec(t.Context(), "SELECT count() FROM numbers(100000)").ReadAll()
		check(t, err)
	}
}

func TestWrongCancelKeyDoesNothing(t *testing.T) {
	s := startServer(t)
	c := s.connect("")
	raw := &rawClient{t, c.Conn(), c.Frontend()}
	raw.exchange("CREATE TABLE; CopyInResponse", query("CREATE TABLE t (n Int32); COPY t FROM STDIN"))
	key := append([]byte{^c.SecretKey()[0]}, c.SecretKey()[1:]...)
	s.dial().exchange("closed", &pgproto3.CancelRequest{ProcessID: c.PID(), SecretKey: key})
	raw.exchange("COPY 1; Ready I", copyData("1\n"), &pgproto3.CopyDone{})

	raw.exchange("CopyInResponse", query("COPY t FROM STDIN"))
	check(t, c.CancelRequest(t.Context()))
	raw.exchange("ERROR 57014; Ready I")
}

func TestLeavingCancelsTheStatement(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only a write notices it here")
	}
	c := startServer(t).raw()
	c.exchange("ParseComplete; BindComplete", &pgproto3.Parse{Query: silent}, &pgproto3.Bind{}, &pgproto3.Flush{})
	c.Send(&pgproto3.Execute{})
	c.Send(syncMessage)
	check(t, c.Flush())
	check(t, c.socket.(*net.TCPConn).CloseWrite())
	c.exchange("ERROR 57014; Ready I; closed")
}

func TestShutdownTellsEveryClient(t *testing.T) {
	s := startServer(t)
	idle, busy, copying, parked := s.raw(), s.raw(), s.raw(), s.raw()
	busy.exchange("ParseComplete; BindComplete", &pgproto3.Parse{Query: silent}, &pgproto3.Bind{}, &pgproto3.Flush{}, &pgproto3.Execute{}, syncMessage)
	copying.exchange("CREATE TABLE; CopyInResponse", query("CREATE TABLE t (n Int32); COPY t FROM STDIN"))
	parked.exchange(`ParseComplete; BindComplete; ["0"]; PortalSuspended`,
		&pgproto3.Parse{Query: endless}, &pgproto3.Bind{}, &pgproto3.Execute{MaxRows: 1}, &pgproto3.Flush{})
	s.stop()
	for _, c := range []*rawClient{idle, busy, copying, parked} {
		c.exchange("FATAL 57P01; closed")
	}
}
