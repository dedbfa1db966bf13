package wire

import (
	"net"
	"strconv"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgproto3"
)

func copyData(data string) *pgproto3.CopyData { return &pgproto3.CopyData{Data: []byte(data)} }

func TestCopy(t *testing.T) {
	s := startServer(t)
	c, done, copyIn := s.raw(), &pgproto3.CopyDone{}, query("COPY t FROM STDIN")
	c.exchange("CREATE TABLE; Ready I", query("CREATE TABLE t (n Int32) ENGINE = MergeTree ORDER BY n"))
	c.exchange("CopyInResponse; COPY 2; Ready I", copyIn, copyData("1"), copyData(""), &pgproto3.Flush{}, syncMessage, copyData("0\n2\n"), done)
	c.exchange("CopyInResponse; ERROR 57014; Ready I", copyIn, copyData("3\n"), &pgproto3.CopyFail{Message: "changed my mind"})
	c.exchange("CopyInResponse; ERROR 22P02; Ready I", copyIn, copyData("x\n"), copyData(strings.Repeat("4\n", 1<<20)), done)
	c.exchange("CopyInResponse; COPY 1; Ready I", copyIn, copyData("5\n\\.\n"), done)

	extended := []pgproto3.FrontendMessage{&pgproto3.Parse{Query: copyIn.String}, &pgproto3.Bind{}, &pgproto3.Execute{}, syncMessage}
	c.exchange("ParseComplete; BindComplete; CopyInResponse", extended...)
	c.exchange("COPY 1; Ready I", copyData("6\n"), done, syncMessage)
	c.exchange("ParseComplete; BindComplete; CopyInResponse", extended...)
	c.exchange("ERROR 22P02; Ready I", copyData("x\n"), done, syncMessage)

	// Neither a stray message nor a lost client passes for the end of the data.
	s.raw().exchange("CopyInResponse; FATAL 08P01; closed", copyIn, copyData("7\n"), copyIn)
	lost := s.raw()
	lost.exchange("CopyInResponse", copyIn, copyData("8\n"))
	check(t, lost.socket.(*net.TCPConn).CloseWrite())
	lost.exchange("closed")

	c.exchange(`CopyOutResponse; "2\n"; "5\n"; "6\n"; "10\n"; CopyDone; COPY 4; Ready I`, query("COPY (SELECT n FROM t ORDER BY n) TO STDOUT"))
}

func TestLargeCopyRoundTrip(t *testing.T) {
	c := startServer(t).connect("")
	var in, out strings.Builder
	for i := range 100_000 {
		in.WriteString(strconv.Itoa(i) + "\tcafé " + strconv.Itoa(i%100) + "\n")
	}
	_, err := c.CopyFrom(t.Context(), strings.NewReader(in.String()), "CREATE TABLE t (n Int32, s String); COPY t FROM STDIN")
	check(t, err)
	_, err = c.CopyTo(t.Context(), &out, "COPY (SELECT * FROM t ORDER BY n) TO STDOUT")
	if check(t, err); out.String() != in.String() {
		t.Errorf("%d bytes went in and %d others came out", in.Len(), out.Len())
	}
}

func TestStatementTimeoutEndsAStalledCopy(t *testing.T) {
	c := startServer(t).raw()
	c.exchange("CREATE TABLE; SET; Ready I", query("CREATE TABLE t (n Int32); SET statement_timeout = 300"))
	c.exchange("CopyInResponse; ERROR 57014; Ready I", query("COPY t FROM STDIN"), copyData("1\n"))
	c.exchange("RESET; Ready I; TRUNCATE TABLE; Ready I", copyData("2\n"), &pgproto3.CopyDone{}, query("RESET ALL"), query("TRUNCATE t"))
}
