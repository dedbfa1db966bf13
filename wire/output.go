package wire

import (
	"encoding/binary"
	"errors"
	"io"
	"strings"
	"unicode/utf8"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/pgch/pgch/engine"
	"github.com/pgch/pgch/sqlerr"
)

// output gathers messages until they are flushed.
type output struct {
	w   io.Writer
	buf []byte
	err error // the first failure; nothing is written after it
}

func (o *output) send(msg pgproto3.BackendMessage) {
	if buf, err := msg.Encode(o.buf); err == nil {
		o.buf = buf
	} else if o.err == nil {
		o.err = fatalError{err}
	}
}

// beginMessage appends a header, whose length endMessage fills in.
func beginMessage(dst []byte, kind byte) []byte { return append(dst, kind, 0, 0, 0, 0) }

func endMessage(message []byte) { binary.BigEndian.PutUint32(message[1:], uint32(len(message)-1)) }

func (o *output) flush() error {
	o.transmit(o.buf)
	if o.buf = o.buf[:0]; cap(o.buf) > 16*bufferBytes {
		o.buf = nil // one huge row should not stay with the connection
	}
	return o.err
}

func (o *output) transmit(messages []byte) {
	if o.err == nil && len(messages) > 0 {
		if _, err := o.w.Write(messages); err != nil {
			o.err = fatalError{err}
		}
	}
}

// write borrows whole messages.
func (o *output) write(messages []byte) error {
	if len(messages) < bufferBytes {
		o.buf = append(o.buf, messages...)
		return o.flushIfFull()
	}
	_ = o.flush() // a failure stays with the output
	o.transmit(messages)
	return o.err
}

func (o *output) flushIfFull() error {
	if len(o.buf) < bufferBytes {
		return o.err
	}
	return o.flush()
}

// report builds an error or a notice. text is the statement that e's position points into.
func report(severity string, e *sqlerr.Error, text string) *pgproto3.ErrorResponse {
	response := &pgproto3.ErrorResponse{
		Severity: severity, SeverityUnlocalized: severity, Code: string(e.Code),
		Message: printable(placedMessage(e)), Detail: printable(e.Detail), Hint: printable(e.Hint), Where: printable(e.Where),
		SchemaName: printable(e.Schema), TableName: printable(e.Table), ColumnName: printable(e.Column), ConstraintName: printable(e.Constraint),
	}
	if text != "" && e.Position > 0 && e.Position <= len(text)+1 {
		response.Position = int32(utf8.RuneCountInString(text[:e.Position-1]) + 1)
	}
	if errors.Is(e, engine.ErrResultChanged) {
		response.Routine = "RevalidateCachedQuery" // JDBC and asyncpg look for it, and then retry unseen
	}
	return response
}

// placedMessage ends a message with the first line of its context, less any
// quoted value, because many programs show nothing but the message.
func placedMessage(e *sqlerr.Error) string {
	if e.Where == "" {
		return e.Message
	}
	place, _, _ := strings.Cut(e.Where, "\n")
	place, _, _ = strings.Cut(place, `: "`)
	return e.Message + " (" + place + ")"
}

// printable makes any bytes fit for a string field, which a NUL would end.
func printable(s string) string {
	const replacement = string(utf8.RuneError)
	return strings.ReplaceAll(strings.ToValidUTF8(s, replacement), "\x00", replacement)
}
