package wire

import (
	"bufio"
	"encoding/binary"
	"io"
	"slices"
	"sync"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/pgch/pgch/budget"
	"github.com/pgch/pgch/sqlerr"
)

const (
	// maxLoginMessage is PostgreSQL's limit on a startup packet.
	maxLoginMessage = 10_000
	// maxMessage limits the text of a query and the parameters of a Bind. CopyData
	// is never held whole, and has no limit.
	maxMessage = 256 << 20
	// bufferBytes is read or written at a time. Less costs system calls in COPY
	// and in large results; more gains nothing.
	bufferBytes = 64 << 10
	// maxKeptBody is the largest buffer that is kept for another message.
	maxKeptBody = 4 << 20
)

// The types of the messages that a client sends.
const (
	msgBind         = 'B'
	msgClose        = 'C'
	msgCopyData     = 'd'
	msgCopyDone     = 'c'
	msgCopyFail     = 'f'
	msgDescribe     = 'D'
	msgExecute      = 'E'
	msgFlush        = 'H'
	msgFunctionCall = 'F'
	msgParse        = 'P'
	msgPassword     = 'p'
	msgQuery        = 'Q'
	msgSync         = 'S'
	msgTerminate    = 'X'
)

// input cuts a stream into messages, which pgproto3 then decodes. Unlike
// pgproto3's own reader it can look ahead, stream a body, and go on after a read
// was interrupted.
type input struct {
	r     *bufio.Reader
	limit int
	// unread is how much of the current message's body is still in r.
	unread int
	// lent, if not nil, is from largeBodies and holds the last body.
	lent *[]byte
}

// largeBodies spares a stream of large INSERTs three times their size in garbage.
var largeBodies = sync.Pool{New: func() any { return new([]byte) }}

// fatalError is an error after which the connection cannot go on.
type fatalError struct{ error }

func (e fatalError) Unwrap() error { return e.error }

// readFailure wraps an error of the socket. It hides io.EOF, so that COPY cannot
// take a lost client for the end of the data.
func readFailure(err error) error {
	if err == io.EOF {
		err = io.ErrUnexpectedEOF
	}
	return fatalError{err}
}

func violation(format string, args ...any) *sqlerr.Error {
	return sqlerr.New(sqlerr.ProtocolViolation, format, args...)
}

// peek returns the type and body size of the next message, skipping what is left of the current one.
func (in *input) peek() (kind byte, size int, err error) {
	if in.lent != nil {
		largeBodies.Put(in.lent)
		in.lent = nil
	}
	skipped, err := in.r.Discard(in.unread)
	if in.unread -= skipped; err != nil {
		return 0, 0, readFailure(err)
	}
	header, err := in.r.Peek(5)
	if err != nil {
		return 0, 0, readFailure(err)
	}
	if size = int(int32(binary.BigEndian.Uint32(header[1:]))) - 4; size < 0 {
		return 0, 0, fatalError{violation("invalid message length")}
	}
	return header[0], size, nil
}

// next moves to the next message and returns its type.
func (in *input) next() (byte, error) {
	kind, size, err := in.peek()
	if err != nil {
		return 0, err
	}
	in.r.Discard(5) // peek has buffered them
	in.unread = size
	return kind, nil
}

// nextUntyped moves to one of the messages that open a connection, and returns its body.
func (in *input) nextUntyped() ([]byte, error) {
	var length [4]byte
	if _, err := io.ReadFull(in.r, length[:]); err != nil {
		return nil, err
	}
	if in.unread = int(int32(binary.BigEndian.Uint32(length[:]))) - 4; in.unread < 4 || in.unread > in.limit {
		return nil, violation("invalid length of startup packet")
	}
	return in.body()
}

// body returns the rest of the current message, which is valid until the next call.
func (in *input) body() ([]byte, error) {
	if in.unread > in.limit {
		return nil, sqlerr.New(sqlerr.ProgramLimitExceeded, "message of %d bytes is over the limit of %d", in.unread, in.limit).
			WithHint("Send large amounts of data with COPY.")
	}
	if in.unread <= in.r.Size() {
		body, err := in.r.Peek(in.unread)
		if err != nil {
			return nil, readFailure(err)
		}
		in.r.Discard(in.unread)
		in.unread = 0
		return body, nil
	}
	if err := budget.Afford(in.unread); err != nil {
		return nil, err
	}
	in.lent = largeBodies.Get().(*[]byte)
	body := (*in.lent)[:0] // grows as bytes arrive, whatever length was claimed
	for in.unread > 0 {
		body = slices.Grow(body, min(in.unread, max(len(body), bufferBytes)))
		n, err := in.read(body[len(body):cap(body)])
		if body = body[:len(body)+n]; err != nil {
			return nil, err
		}
	}
	if cap(body) <= maxKeptBody {
		*in.lent = body
	}
	return body, nil
}

// read takes bytes from the current message, which must have some left.
func (in *input) read(p []byte) (int, error) {
	n, err := in.r.Read(p[:min(len(p), in.unread)])
	if in.unread -= n; err != nil {
		return n, readFailure(err)
	}
	return n, nil
}

// decode fills msg from the current message. Its byte slices are valid until the next call.
func (in *input) decode(msg pgproto3.FrontendMessage) error {
	body, err := in.body()
	if err == nil && msg.Decode(body) != nil {
		return violation("invalid message format")
	}
	return err
}
