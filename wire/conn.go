package wire

import (
	"bufio"
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"os"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5/pgproto3"
	"github.com/xdg-go/scram"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/engine"
	"github.com/pgch/pgch/sqlerr"
)

// conn is one client. Other goroutines touch only socket, cancelKey, work and rest.
type conn struct {
	server    *server
	socket    net.Conn
	id        uint32
	cancelKey []byte
	work      work
	rest      rest
	// terminated is set by pg_terminate_backend.
	terminated atomic.Bool

	// encrypted is nil, and binding empty, without TLS.
	encrypted *tls.Conn
	binding   scram.ChannelBinding

	in      input
	out     output
	session *engine.Session
	params  paramDecoder
	result  result

	// text is the SQL that an error would point into.
	text string
	// skipping is set from an error in the extended protocol to the next Sync.
	skipping bool
	// idle is set from a ReadyForQuery to the next message.
	idle bool
}

func (s *server) newConn(socket net.Conn) *conn {
	c := &conn{
		server: s, socket: socket, out: output{w: socket},
		in: input{r: bufio.NewReaderSize(socket, bufferBytes), limit: maxLoginMessage},
	}
	c.result.conn = c
	return c
}

// serve runs a connection to its end.
func (s *server) serve(socket net.Conn) {
	defer socket.Close()
	c := s.newConn(socket)
	socket.SetDeadline(time.Now().Add(loginTimeout))
	defer context.AfterFunc(s.ctx, c.interrupt)()

	err := c.run()
	if s.ctx.Err() != nil {
		err = errShutdown
	} else if c.terminated.Load() {
		err = engine.ErrTerminated
	}
	if e, ok := errors.AsType[*sqlerr.Error](err); ok {
		c.log(e)
		c.out.send(report("FATAL", e, ""))
		socket.SetWriteDeadline(time.Now().Add(farewellTimeout))
		c.out.flush()
	}
	if c.encrypted != nil && c.out.err == nil {
		c.encrypted.CloseWrite() // or OpenSSL reports a cut connection
	}
}

// interrupt ends the reads and writes that a shutdown must not wait for.
func (c *conn) interrupt() {
	c.socket.SetReadDeadline(time.Now())
	c.socket.SetWriteDeadline(time.Now().Add(farewellTimeout))
}

// clearDeadlines leaves only those of a shutdown.
func (c *conn) clearDeadlines() {
	c.socket.SetDeadline(time.Time{})
	if c.server.ctx.Err() != nil || c.terminated.Load() {
		c.interrupt()
	}
}

// run returns why the connection ends, which the client is told if it has a SQLSTATE.
func (c *conn) run() (err error) {
	defer sqlerr.Recover(&err)
	defer c.close()
	leaveLobby := c.server.lobby.enter(c.socket)
	defer leaveLobby()
	if err := c.secure(); err != nil {
		return err
	}
	if err := c.login(); err != nil {
		return err
	}
	leaveLobby()
	c.clearDeadlines()
	return c.loop()
}

func (c *conn) loop() (err error) {
	c.in.limit = maxMessage
	for err == nil && c.server.ctx.Err() == nil && !c.terminated.Load() {
		var kind byte
		if kind, err = c.nextMessage(); err == nil {
			err = c.answer(kind)
		}
	}
	return err
}

// nextMessage lets a drain end the connection while it is between statements.
func (c *conn) nextMessage() (byte, error) {
	if !c.idle {
		return c.in.next()
	}
	inTransaction := c.session.TxStatus() != 'I'
	if !inTransaction && c.server.draining.Load() {
		return 0, errShutdown
	}
	c.idle = false
	c.rest.begin(inTransaction)
	kind, err := c.await()
	if !c.rest.end() {
		return 0, errShutdown
	}
	return kind, err
}

// await moves to the next message, unless the client stays idle for longer than its session allows.
func (c *conn) await() (byte, error) {
	limit, expired := c.session.IdleLimit()
	if limit == 0 {
		return c.in.next()
	}
	if c.socket.SetReadDeadline(time.Now().Add(limit)); c.server.ctx.Err() != nil {
		return 0, errShutdown // whose own deadline may just have been replaced
	}
	defer c.clearDeadlines()
	kind, err := c.in.next()
	if errors.Is(err, os.ErrDeadlineExceeded) {
		err = expired
	}
	return kind, err
}

func (c *conn) close() {
	if c.session == nil {
		return
	}
	c.server.unregister(c)
	c.session.Close()
	c.work.release()
}

// answer deals with one message, and fails only if the connection must end.
func (c *conn) answer(kind byte) error {
	switch {
	case kind == msgTerminate:
		return io.EOF
	case kind == msgSync:
		c.skipping = false
	case c.skipping:
		return nil
	}
	c.text = ""
	err := c.handle(kind)
	endsCycle := kind == msgQuery || kind == msgSync || kind == msgFunctionCall
	if err != nil {
		if _, fatal := errors.AsType[fatalError](err); fatal || c.server.ctx.Err() != nil {
			return err
		}
		c.fail(sqlerr.From(err))
		c.skipping = !endsCycle
	}
	switch {
	case endsCycle:
		return c.ready()
	case err != nil || kind == msgFlush:
		return c.out.flush()
	}
	return c.out.flushIfFull()
}

func (c *conn) handle(kind byte) (err error) {
	defer sqlerr.Recover(&err)
	switch kind {
	case msgQuery:
		return c.query()
	case msgParse:
		return c.parse()
	case msgBind:
		return c.bind()
	case msgDescribe:
		return c.describe()
	case msgExecute:
		return c.execute()
	case msgClose:
		return c.closeObject()
	case msgSync:
		return c.sync()
	case msgFlush, msgCopyData, msgCopyDone, msgCopyFail: // what follows a failed COPY is dropped
		return nil
	case msgFunctionCall:
		return sqlerr.Unsupported("the fast-path function call")
	}
	return fatalError{violation("invalid frontend message type %d", kind)}
}

// query runs a simple Query, whose statements share an implicit transaction.
func (c *conn) query() error {
	var msg pgproto3.Query
	if err := c.in.decode(&msg); err != nil {
		return err
	}
	c.session.Deallocate("")
	c.session.ClosePortal("")
	ctx := c.work.begin(c.server.ctx)
	defer c.work.end()
	if err := c.setText(msg.String); err != nil {
		return err
	}
	statements, err := c.session.Parse(msg.String)
	if err != nil {
		return err
	}
	if len(statements) == 0 {
		c.out.send(&pgproto3.EmptyQueryResponse{})
		return c.session.Sync(ctx)
	}
	for i, st := range statements {
		c.result.begin(nil, true)
		if err := c.finish(c.session.Execute(ctx, st, nil, &c.result, i == len(statements)-1)); err != nil {
			return err
		}
	}
	return nil
}

func (c *conn) setText(text string) error {
	err := column.CheckText(text)
	if err == nil {
		c.text = text
	}
	return err
}

// finish follows the rows that a statement has sent through c.result. An empty tag means that there are more.
func (c *conn) finish(tag string, err error) error {
	defer c.result.end()
	switch {
	case err != nil:
		return cmp.Or(c.result.broken(), err)
	case tag == "":
		c.out.send(&pgproto3.PortalSuspended{})
		return nil
	case c.result.copyingOut:
		c.out.send(&pgproto3.CopyDone{})
	}
	c.complete(tag)
	return nil
}

func (c *conn) complete(tag string) {
	start := len(c.out.buf)
	c.out.buf = append(append(beginMessage(c.out.buf, 'C'), tag...), 0)
	endMessage(c.out.buf[start:])
}

// fail aborts the transaction and tells the client why.
func (c *conn) fail(e *sqlerr.Error) {
	c.session.Fail()
	c.log(e)
	c.out.send(report("ERROR", e, c.text))
}

// log records the errors that are not the client's own business.
func (c *conn) log(e *sqlerr.Error) {
	switch {
	case e.Stack != nil:
		c.server.logger.Error(e.Message, "session", c.id, "stack", string(e.Stack))
	case e.Code == sqlerr.InternalError || e.Code == sqlerr.DataCorrupted || e.Code == sqlerr.IOError || e.Code == sqlerr.DiskFull:
		c.server.logger.Error(e.Message, "session", c.id, "code", e.Code)
	case e.Code == sqlerr.InvalidPassword:
		c.server.logger.Warn(e.Message, "client", c.socket.RemoteAddr())
	}
}

func (c *conn) notice(severity string, n *sqlerr.Error) {
	c.out.send((*pgproto3.NoticeResponse)(report(severity, n, c.text)))
	_ = c.out.flush() // a notice may report progress; a failure stays with the output
}

func (c *conn) reportSettings() {
	for name, value := range c.session.ChangedSettings() {
		c.out.send(&pgproto3.ParameterStatus{Name: name, Value: printable(value)})
	}
}

func (c *conn) ready() error {
	c.reportSettings()
	c.out.buf = append(c.out.buf, 'Z', 0, 0, 0, 5, c.session.TxStatus())
	c.text, c.idle = "", true
	return c.out.flush()
}
