package engine

import (
	"context"
	"io"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/sqlerr"
)

// Answer is a result as text, in which NULL is empty.
type Answer struct {
	Fields []column.Field
	Rows   [][]string
}

// Ask runs statements as one transaction for a caller in this process, and returns the last result.
func (s *Session) Ask(ctx context.Context, text string) (Answer, error) {
	statements, err := s.Parse(text)
	client := &answerClient{session: s}
	for i := 0; i < len(statements) && err == nil; i++ {
		_, err = s.Execute(ctx, statements[i], nil, client, i == len(statements)-1)
	}
	return client.Answer, err
}

type answerClient struct {
	noClient
	Answer
	session  *Session
	encoders []column.Encoder
}

func (c *answerClient) Columns(columns Columns) error {
	c.Answer, c.encoders = Answer{Fields: columns.Fields}, nil
	for _, field := range columns.Fields {
		c.encoders = append(c.encoders, column.TextEncoder(field.Type, c.session.TextOptions()))
	}
	return nil
}

func (c *answerClient) Rows(b *column.Batch) error {
	for row := range b.Len {
		values := make([]string, len(c.encoders))
		for i, encode := range c.encoders {
			if !b.Cols[i].IsNull(row) {
				values[i] = string(encode(nil, b.Cols[i], row))
			}
		}
		c.Answer.Rows = append(c.Answer.Rows, values)
	}
	return nil
}

// LeaveUnlogged keeps the session's statements out of system.query_log, even if its user is readonly and could not.
func (s *Session) LeaveUnlogged() (err error) {
	s.settings, err = s.settings.Impose("log_queries", "off")
	return err
}

// noClient is a Client that drops rows, and cannot COPY.
type noClient struct{}

var errNoClient = sqlerr.Unsupported("COPY without a client")

func (noClient) Columns(Columns) error                                { return nil }
func (noClient) Rows(*column.Batch) error                             { return nil }
func (noClient) CopyIn(context.Context, bool, int) (io.Reader, error) { return nil, errNoClient }
func (noClient) CopyOut(bool, int) (func([]byte) error, error)        { return nil, errNoClient }
