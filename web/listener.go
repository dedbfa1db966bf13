package web

import (
	"bufio"
	"context"
	"crypto/tls"
	"errors"
	"net"
	"time"
)

// mixedListener tells HTTPS from HTTP by a client's first byte, so that probes
// and scrapers need no certificate on a port where a login needs TLS.
type mixedListener struct {
	net.Listener
	config *tls.Config
	sorted chan net.Conn
	open   context.Context
}

func acceptTLSToo(listener net.Listener, config *tls.Config) net.Listener {
	open, closed := context.WithCancel(context.Background())
	l := &mixedListener{listener, config, make(chan net.Conn), open}
	go func() {
		defer closed()
		for {
			socket, err := listener.Accept()
			switch {
			case err == nil:
				go l.sort(socket)
			case errors.Is(err, net.ErrClosed):
				return
			default: // out of descriptors, most likely
				time.Sleep(100 * time.Millisecond)
			}
		}
	}()
	return l
}

func (l *mixedListener) sort(socket net.Conn) {
	const tlsHandshake = 0x16
	defer context.AfterFunc(l.open, func() { socket.Close() })()
	socket.SetReadDeadline(time.Now().Add(requestTimeout))
	reader := bufio.NewReader(socket)
	first, err := reader.Peek(1)
	if err != nil {
		socket.Close()
		return
	}
	var conn net.Conn = peeked{socket, reader}
	if first[0] == tlsHandshake {
		conn = tls.Server(conn, l.config)
	}
	select {
	case l.sorted <- conn:
	case <-l.open.Done():
		socket.Close()
	}
}

func (l *mixedListener) Accept() (net.Conn, error) {
	select {
	case conn := <-l.sorted:
		return conn, nil
	case <-l.open.Done():
		return nil, net.ErrClosed
	}
}

type peeked struct {
	net.Conn
	reader *bufio.Reader
}

func (p peeked) Read(b []byte) (int, error) { return p.reader.Read(b) }
