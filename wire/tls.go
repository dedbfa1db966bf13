package wire

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/binary"
	"net"
	"slices"

	"github.com/xdg-go/scram"

	"github.com/pgch/pgch/sqlerr"
)

const (
	// tlsHandshake is the first byte from a client that starts TLS without asking.
	tlsHandshake = 0x16
	alpnProtocol = "postgresql"
)

var errPlaintext = sqlerr.New(sqlerr.InvalidAuthorization, "the server accepts only connections that use TLS").
	WithHint("Connect with sslmode=require.")

// secure answers the requests for encryption that come before the startup message.
func (c *conn) secure() error {
	options := c.server.options
	if first, err := c.in.r.Peek(1); err == nil && first[0] == tlsHandshake && options.Certificate != nil {
		return c.handshake(true)
	}
	var asked []uint32
	for {
		code := c.peekCode()
		if code != sslRequestCode && code != gssRequestCode || slices.Contains(asked, code) {
			// A cancel request holds no password, and libpq before 17 never encrypts one.
			if options.RequireTLS && code != cancelRequestCode && code != 0 {
				c.in.nextUntyped() // unread bytes would make the close a reset, which loses the error
				return errPlaintext
			}
			return nil
		}
		if _, err := c.in.nextUntyped(); err != nil {
			return err
		}
		answer := byte('N')
		if asked = append(asked, code); code == sslRequestCode && options.Certificate != nil {
			answer = 'S'
		}
		if answer == 'S' && c.in.r.Buffered() > 0 {
			return violation("received unencrypted data after SSL request")
		}
		c.out.buf = append(c.out.buf, answer)
		if err := c.out.flush(); err != nil {
			return err
		}
		if answer == 'S' {
			return c.handshake(false)
		}
	}
}

// peekCode returns the code of the packet that opens a connection, or 0 if login will refuse it as none.
func (c *conn) peekCode() uint32 {
	if length, err := c.in.r.Peek(4); err != nil || binary.BigEndian.Uint32(length)-8 > maxLoginMessage-4 {
		return 0
	}
	header, err := c.in.r.Peek(8)
	if err != nil {
		return 0
	}
	return max(1, binary.BigEndian.Uint32(header[4:]))
}

// handshake puts TLS under the connection's input and output. With direct, the client has begun it.
func (c *conn) handshake(direct bool) error {
	certificate := c.server.options.Certificate()
	early, _ := c.in.r.Peek(c.in.r.Buffered())
	encrypted := tls.Server(&resumed{c.socket, slices.Clone(early)}, &tls.Config{
		Certificates: []tls.Certificate{*certificate}, NextProtos: []string{alpnProtocol},
		SessionTicketsDisabled: true, DynamicRecordSizingDisabled: true,
	})
	if err := encrypted.Handshake(); err != nil {
		c.server.logger.Debug("a TLS handshake failed", "client", c.socket.RemoteAddr(), "error", err)
		return err
	}
	c.in.r.Reset(encrypted)
	c.out.w, c.encrypted = encrypted, encrypted
	if direct && encrypted.ConnectionState().NegotiatedProtocol != alpnProtocol {
		return violation("received direct SSL connection request without ALPN protocol negotiation extension")
	}
	// The library looks at the certificate as a client does. One whose signature names no hash binds nothing.
	c.binding, _ = scram.NewTLSServerEndpointBinding(&tls.ConnectionState{PeerCertificates: []*x509.Certificate{certificate.Leaf}})
	return nil
}

// resumed is a connection whose first bytes have already been read.
type resumed struct {
	net.Conn
	early []byte
}

func (r *resumed) Read(p []byte) (int, error) {
	if len(r.early) == 0 {
		return r.Conn.Read(p)
	}
	n := copy(p, r.early)
	r.early = r.early[n:]
	return n, nil
}
