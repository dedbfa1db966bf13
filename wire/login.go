package wire

import (
	"cmp"
	"crypto/rand"
	"encoding/binary"
	"io"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgproto3"
	"github.com/xdg-go/scram"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/sqlerr"
)

// These stand in a startup packet where the protocol's version would.
const (
	cancelRequestCode = 1234<<16 | 5678
	sslRequestCode    = 1234<<16 | 5679
	gssRequestCode    = 1234<<16 | 5680
)

const (
	scramMechanism = "SCRAM-SHA-256"
	// The size of a cancel key is fixed in protocol 3.0, and is PostgreSQL's in 3.2.
	shortCancelKey, longCancelKey = 4, 32
)

// login takes a connection from its first byte to its first ReadyForQuery.
func (c *conn) login() error {
	startup, err := c.startup()
	if err != nil {
		return err
	}
	params := startup.Parameters
	for name, value := range params {
		if err := column.CheckText(name + " " + value); err != nil {
			return err
		}
	}
	user := params["user"]
	if user == "" {
		return sqlerr.New(sqlerr.InvalidAuthorization, "no user name specified in startup packet")
	}
	if err := c.authenticate(user); err != nil {
		return err
	}
	c.out.send(&pgproto3.AuthenticationOk{})
	if c.session, err = c.server.engine.NewSession(user, cmp.Or(params["database"], user), params, c.notice); err != nil {
		return err
	}

	if c.cancelKey = make([]byte, longCancelKey); startup.ProtocolVersion == pgproto3.ProtocolVersion30 {
		c.cancelKey = c.cancelKey[:shortCancelKey]
	}
	rand.Read(c.cancelKey)
	c.server.register(c)
	c.session.OnTerminate(c.terminate)
	c.reportSettings()
	c.out.send(&pgproto3.BackendKeyData{ProcessID: c.id, SecretKey: c.cancelKey})
	return c.ready()
}

// terminate ends the connection from another goroutine.
func (c *conn) terminate() {
	c.terminated.Store(true)
	c.work.cancel()
	c.interrupt()
}

// startup reads the startup message. If the client came only to cancel, it
// does that and returns io.EOF.
func (c *conn) startup() (*pgproto3.StartupMessage, error) {
	body, err := c.in.nextUntyped()
	if err != nil {
		return nil, err
	}
	code := binary.BigEndian.Uint32(body)
	if code == cancelRequestCode {
		var request pgproto3.CancelRequest
		if request.Decode(body) == nil {
			c.server.cancel(request.ProcessID, request.SecretKey)
		}
		return nil, io.EOF
	}
	if code>>16 != 3 {
		return nil, sqlerr.New(sqlerr.FeatureNotSupported,
			"unsupported frontend protocol %d.%d: server supports 3.0 to 3.2", code>>16, code&0xFFFF)
	}
	return c.negotiate(code, body)
}

// negotiate decodes a startup message, and tells the client if it asked for more than there is.
func (c *conn) negotiate(wanted uint32, body []byte) (*pgproto3.StartupMessage, error) {
	version := uint32(pgproto3.ProtocolVersion30)
	if wanted >= pgproto3.ProtocolVersion32 {
		version = pgproto3.ProtocolVersion32
	}
	startup := new(pgproto3.StartupMessage)
	if startup.Decode(append(binary.BigEndian.AppendUint32(nil, version), body[4:]...)) != nil {
		return nil, violation("invalid startup packet layout")
	}
	var extensions []string
	for name := range startup.Parameters {
		if strings.HasPrefix(name, "_pq_.") {
			extensions = append(extensions, name)
			delete(startup.Parameters, name)
		}
	}
	if version != wanted || len(extensions) > 0 {
		slices.Sort(extensions)
		// Despite the field's name, PostgreSQL sends and libpq expects the whole version.
		c.out.send(&pgproto3.NegotiateProtocolVersion{NewestMinorProtocol: version, UnrecognizedOptions: extensions})
	}
	return startup, nil
}

func (c *conn) authenticate(user string) error {
	// Clients may leave the user out of the SCRAM messages, so that of the startup message counts.
	scramServer, err := scram.SHA256.NewServer(func(string) (scram.StoredCredentials, error) { return c.server.engine.Credentials(user), nil })
	if err != nil {
		return err
	}
	conversation := scramServer.NewConversationWithChannelBinding(c.binding)
	mechanisms := []string{scramMechanism}
	if c.binding.IsSupported() {
		mechanisms = []string{scramMechanism + "-PLUS", scramMechanism}
	}

	var first pgproto3.SASLInitialResponse
	if err := c.challenge(&pgproto3.AuthenticationSASL{AuthMechanisms: mechanisms}, &first); err != nil {
		return err
	}
	if !slices.Contains(mechanisms, first.AuthMechanism) || (first.AuthMechanism != scramMechanism) != strings.HasPrefix(string(first.Data), "p=") {
		return violation("client selected an invalid SASL authentication mechanism")
	}
	reply, err := conversation.Step(string(first.Data))
	if err != nil {
		return violation("malformed SCRAM message").WithDetail("%v.", err)
	}
	var final pgproto3.SASLResponse
	if err := c.challenge(&pgproto3.AuthenticationSASLContinue{Data: []byte(reply)}, &final); err != nil {
		return err
	}
	if reply, err = conversation.Step(string(final.Data)); err != nil || !conversation.Valid() {
		return sqlerr.New(sqlerr.InvalidPassword, "password authentication failed for user %q", user)
	}
	c.out.send(&pgproto3.AuthenticationSASLFinal{Data: []byte(reply)})
	return nil
}

func (c *conn) challenge(question pgproto3.BackendMessage, answer pgproto3.FrontendMessage) error {
	c.out.send(question)
	if err := c.out.flush(); err != nil {
		return err
	}
	kind, err := c.in.next()
	if err != nil {
		return err
	}
	if kind != msgPassword {
		return violation("expected SASL response, got message type %d", kind)
	}
	return c.in.decode(answer)
}
