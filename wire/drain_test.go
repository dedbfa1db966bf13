package wire

import (
	"net"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgproto3"
)

func TestDrainLetsWorkFinish(t *testing.T) {
	s := startServerWith(t, Options{Drain: time.Hour})
	idle, copying, forgotten := s.raw(), s.raw(), s.raw()
	idle.exchange("CREATE TABLE; Ready I", query("CREATE TABLE t (n Int32)"))
	copying.exchange("BEGIN; CopyInResponse", query("BEGIN; COPY t FROM STDIN"))
	forgotten.exchange("BEGIN; Ready T", query("BEGIN"))
	go s.stop()

	idle.exchange("FATAL 57P01; closed")
	if socket, err := net.Dial("tcp", s.address); err == nil {
		socket.Close()
		t.Error("a new connection was accepted")
	}
	forgotten.exchange("FATAL 57P01; closed")
	copying.exchange("COPY 1; Ready T; COMMIT; Ready I; FATAL 57P01; closed", copyData("1\n"), &pgproto3.CopyDone{}, query("COMMIT"))
}

func TestFullLobbyClosesTheOldest(t *testing.T) {
	l := lobby{limit: 2}
	var sockets []net.Conn
	for i := range 4 {
		socket, _ := net.Pipe()
		if leave := l.enter(socket); i == 0 {
			leave()
			leave()
		}
		sockets = append(sockets, socket)
	}
	for i, socket := range sockets {
		if closed := socket.SetDeadline(time.Time{}) != nil; closed != (i == 1) {
			t.Errorf("socket %d: closed is %v", i, closed)
		}
	}
}
