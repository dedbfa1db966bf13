package wire

import (
	"bufio"
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"io"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/pgch/pgch/sqlerr"
)

func TestSimpleQuery(t *testing.T) {
	c := startServer(t).raw()
	c.exchange("EmptyQueryResponse; Ready I", query(" ; -- nothing"))
	c.exchange(`RowDescription; ["1" "" "a"]; SELECT 1; RowDescription; SELECT 0; Ready I`, query("SELECT 1, NULL, 'a'; SELECT 1 WHERE false"))
	c.exchange("CREATE TABLE; INSERT 0 1; ERROR 42703; Ready I", query("CREATE TABLE t (n Int32); INSERT INTO t VALUES (1); SELECT m FROM t; SELECT 1"))
	c.exchange("ERROR 42P01; Ready I", query("SELECT n FROM t"))
	c.exchange("BEGIN; Ready T; ERROR 22021; Ready E; ROLLBACK; Ready I", query("BEGIN"), query("SELECT '\xff'"), query("ROLLBACK"))
	c.exchange("SET; TimeZone=Asia/Tokyo; Ready I", query("SET TimeZone = 'Asia/Tokyo'"))
	c.exchange("NoticeResponse; COMMIT; Ready I", query("COMMIT"))
	c.exchange("ERROR 0A000; Ready I", &pgproto3.FunctionCall{})

	long := strings.Repeat("x", 5*bufferBytes)
	c.exchange(`RowDescription; ["`+long+`"]; SELECT 1; Ready I`, query("SELECT '"+long+"'"))
}

func TestErrorPositionCountsCharacters(t *testing.T) {
	_, err := startServer(t).connect("").Exec(t.Context(), "SELECT 'ééé', numbr FROM numbers(1)").ReadAll()
	if e, ok := errors.AsType[*pgconn.PgError](err); !ok || e.Position != 15 || !strings.Contains(e.Hint, "number") {
		t.Errorf("got %#v", err)
	}
}

func TestBadFraming(t *testing.T) {
	s := startServer(t)
	for message, want := range map[string]string{
		"?\x00\x00\x00\x04":  "FATAL 08P01; closed",
		"Q\x00\x00\x00\x01":  "FATAL 08P01; closed",
		"Q\x00\x00\x00\x05x": "ERROR 08P01; Ready I",
		"Q\x7f\x00\x00\x00":  "ERROR 54000; Ready I",
	} {
		c := s.raw()
		_, err := io.WriteString(c.socket, message)
		check(t, err)
		c.exchange(want)
	}
}

// recording is a client that has already said all it will.
type recording struct {
	net.Conn
	writes  int
	written bytes.Buffer
}

func (r *recording) Write(p []byte) (int, error)      { r.writes++; return r.written.Write(p) }
func (r *recording) SetDeadline(time.Time) error      { return nil }
func (r *recording) SetReadDeadline(time.Time) error  { return nil }
func (r *recording) SetWriteDeadline(time.Time) error { return nil }

// replay runs the message loop of a session that has logged in, and returns why it ended.
func replay(t testing.TB, s *server, messages []byte) (*recording, error) {
	socket := new(recording)
	c := s.newConn(socket)
	c.in.r = bufio.NewReader(bytes.NewReader(messages))
	var err error
	c.session, err = s.engine.NewSession("postgres", "postgres", nil, c.notice)
	check(t, err)
	defer c.close()
	return socket, c.loop()
}

func encode(t testing.TB, messages ...pgproto3.FrontendMessage) (buf []byte) {
	for _, msg := range messages {
		var err error
		buf, err = msg.Encode(buf)
		check(t, err)
	}
	return buf
}

func TestSmallStatementTakesOneWrite(t *testing.T) {
	socket, _ := replay(t, newServer(t.Context(), openEngine(t), nil), encode(t, query("SELECT 1"),
		&pgproto3.Parse{Query: "SELECT 2"}, &pgproto3.Bind{}, &pgproto3.Describe{ObjectType: 'P'}, &pgproto3.Execute{}, syncMessage))
	if socket.writes != 2 {
		t.Errorf("two statements took %d writes", socket.writes)
	}
}

// FuzzMessages checks that any input gets well-formed replies and no internal error.
func FuzzMessages(f *testing.F) {
	f.Add(encode(f, query("BEGIN"), &pgproto3.Parse{Name: "s", Query: "SELECT number, $1 FROM numbers(3)", ParameterOIDs: []uint32{23}},
		&pgproto3.Describe{ObjectType: 'S', Name: "s"},
		&pgproto3.Bind{PreparedStatement: "s", Parameters: [][]byte{{0, 0, 0, 1}}, ParameterFormatCodes: []int16{1}, ResultFormatCodes: []int16{0, 1}},
		&pgproto3.Execute{MaxRows: 1}, syncMessage, &pgproto3.Execute{}, &pgproto3.Close{ObjectType: 'P'}, &pgproto3.Flush{}, syncMessage))
	f.Add(encode(f, query("BEGIN; CREATE TABLE t (n Int32); COPY t FROM STDIN"), copyData("1\n"), &pgproto3.CopyDone{},
		query("COPY t TO STDOUT"), &pgproto3.Parse{Query: "COPY t FROM STDIN"}, &pgproto3.Bind{}, &pgproto3.Execute{}, syncMessage,
		&pgproto3.CopyFail{Message: "no"}, syncMessage, &pgproto3.Terminate{}))
	e := openEngine(f)
	f.Fuzz(func(t *testing.T, messages []byte) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Second) // a mutated query may be endless
		defer cancel()
		socket, err := replay(t, newServer(ctx, e, nil), messages)
		if e, ok := errors.AsType[*sqlerr.Error](err); ok && e.Stack != nil {
			t.Fatalf("%v\n%s", e, e.Stack)
		}
		for replies := socket.written.Bytes(); len(replies) > 0; replies = replies[firstMessage(replies):] {
			msg, err := pgproto3.NewFrontend(bytes.NewReader(replies), nil).Receive()
			if check(t, err); summarize(msg, nil) == "ERROR XX000" {
				t.Fatalf("%+v", msg)
			}
		}
	})
}

// firstMessage returns the size of the message that buf starts with.
func firstMessage(buf []byte) int { return 1 + int(binary.BigEndian.Uint32(buf[1:])) }

func TestIdleTimeouts(t *testing.T) {
	s := startServer(t)
	s.raw().exchange("SET; BEGIN; Ready T; FATAL 25P03; closed", query("SET idle_in_transaction_session_timeout = 10; BEGIN"))
	s.raw().exchange("SET; Ready I; FATAL 57P05; closed", query("SET idle_session_timeout = 10"))
}
