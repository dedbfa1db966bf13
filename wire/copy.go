package wire

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/pgch/pgch/sqlerr"
)

func copyFormats(binary bool, columns int) (overall byte, each []uint16) {
	if binary {
		overall = pgproto3.BinaryFormat
	}
	return overall, slices.Repeat([]uint16{uint16(overall)}, columns)
}

func (r *result) CopyOut(binary bool, columns int) (func(row []byte) error, error) {
	out := &r.conn.out
	overall, each := copyFormats(binary, columns)
	out.send(&pgproto3.CopyOutResponse{OverallFormat: overall, ColumnFormatCodes: each})
	r.copyingOut = true
	return func(row []byte) error {
		if len(row) > maxRowBytes {
			return errRowTooLarge
		}
		if !binary {
			if err := checkText(row); err != nil {
				return err
			}
		}
		start := len(out.buf)
		out.buf = append(beginMessage(out.buf, 'd'), row...)
		endMessage(out.buf[start:])
		return out.flushIfFull()
	}, out.err
}

func (r *result) CopyIn(ctx context.Context, binary bool, columns int) (io.Reader, error) {
	c := r.conn
	if r.syncFollows {
		// A client that did not know it was starting a COPY sends another Sync after
		// the data. This one must not count, even if the COPY fails before it reads.
		if _, err := c.in.next(); err != nil {
			return nil, err
		}
	}
	overall, each := copyFormats(binary, columns)
	c.out.send(&pgproto3.CopyInResponse{OverallFormat: overall, ColumnFormatCodes: each})
	if err := c.out.flush(); err != nil {
		return nil, err
	}
	reader := &copyReader{conn: c, ctx: ctx, interrupted: make(chan struct{})}
	reader.unwatch = context.AfterFunc(ctx, reader.interrupt)
	r.copyingIn = reader
	return reader, nil
}

// copyReader reads the bodies of CopyData messages straight into its caller's
// buffer. Any one goroutine may read it, even after its statement has ended.
type copyReader struct {
	conn        *conn
	ctx         context.Context
	unwatch     func() bool
	interrupted chan struct{}
	closed      bool

	mu     sync.Mutex
	inData bool  // the connection's current message is a CopyData
	err    error // ends the data
}

func (r *copyReader) Read(p []byte) (n int, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	in := &r.conn.in
	// Clients may send a message a line, so go on for as long as more is at hand.
	for r.err == nil && n < len(p) && (n == 0 || in.r.Buffered() > 0) {
		if r.inData && in.unread > 0 {
			var more int
			more, r.err = in.read(p[n:])
			n += more
		} else {
			r.err = r.advance()
		}
	}
	if errors.Is(r.err, os.ErrDeadlineExceeded) {
		r.err = cmp.Or(r.ctx.Err(), io.ErrClosedPipe)
	}
	if n > 0 {
		return n, nil
	}
	return 0, r.err
}

// advance moves to the next message, and returns io.EOF if that ends the data.
func (r *copyReader) advance() error {
	in := &r.conn.in
	kind, err := in.next()
	if err != nil {
		return err
	}
	switch r.inData = kind == msgCopyData; kind {
	case msgCopyData, msgFlush, msgSync:
		return nil
	case msgCopyDone:
		return io.EOF
	case msgCopyFail:
		var msg pgproto3.CopyFail
		if err := in.decode(&msg); err != nil {
			return err
		}
		return sqlerr.New(sqlerr.QueryCanceled, "COPY from stdin failed: %s", msg.Message)
	}
	return fatalError{violation("unexpected message type %d during COPY from stdin", kind)}
}

// interrupt ends a Read that is waiting for the client.
func (r *copyReader) interrupt() {
	r.conn.socket.SetReadDeadline(time.Now())
	close(r.interrupted)
}

// close takes the connection back from the reader, and returns the error, if
// any, that has broken it.
func (r *copyReader) close() error {
	if !r.closed {
		r.closed = true
		if r.unwatch() {
			r.interrupt()
		}
		<-r.interrupted
		defer r.conn.clearDeadlines()
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.err = cmp.Or(r.err, io.ErrClosedPipe)
	if fatal, ok := errors.AsType[fatalError](r.err); ok {
		return fatal
	}
	return nil
}
