package wire

import (
	"encoding/binary"
	"unsafe"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/engine"
	"github.com/pgch/pgch/sqlerr"
)

// maxRowBytes is the largest message that PostgreSQL sends, and so that clients expect.
const maxRowBytes = 1 << 30

var errRowTooLarge = sqlerr.New(sqlerr.ProgramLimitExceeded, "a result row is larger than %d GiB", maxRowBytes>>30)

// result is the engine.Client of one statement at a time. It streams rows to the connection.
type result struct {
	conn    *conn
	formats formats
	// describe asks for a RowDescription, which the extended protocol sends apart.
	describe bool
	// syncFollows means that the next message is a Sync.
	syncFollows bool

	rows       column.RowWriter
	copyingIn  *copyReader
	copyingOut bool
}

func (r *result) begin(f formats, describe bool) {
	r.formats, r.describe, r.syncFollows = f, describe, false
}

func (r *result) end() {
	if r.copyingIn != nil {
		r.copyingIn.close()
	}
	r.copyingIn, r.copyingOut, r.rows = nil, false, column.RowWriter{}
}

// broken returns what, if anything, has made the connection unusable during the statement.
func (r *result) broken() error {
	if r.copyingIn != nil {
		if err := r.copyingIn.close(); err != nil {
			return err
		}
	}
	return r.conn.out.err
}

func (r *result) Columns(columns engine.Columns) error {
	if r.describe {
		if columns.Binary { // In the extended protocol, Bind has the last word.
			r.formats = formats{pgproto3.BinaryFormat}
		}
		r.conn.describeRows(columns, r.formats)
	}
	f, opts := r.formats, r.conn.session.TextOptions()
	r.rows = column.RowWriter{
		NewEncoder: func() column.RowEncoder { return newRowEncoder(columns.Fields, f, opts).appendRow },
		Emit:       func(text []byte, _ []int) error { return r.conn.out.write(text) },
	}
	return nil
}

func (r *result) Rows(b *column.Batch) error { return r.rows.Write(b) }

func (c *conn) describeRows(columns engine.Columns, f formats) {
	if columns.Fields == nil {
		c.out.send(&pgproto3.NoData{})
		return
	}
	described := make([]pgproto3.FieldDescription, len(columns.Fields))
	for i, field := range columns.Fields {
		d := &described[i]
		d.Name = []byte(printable(field.Name))
		d.DataTypeOID, d.DataTypeSize, d.TypeModifier = field.Type.OID()
		if i < len(columns.Origins) {
			d.TableOID, d.TableAttributeNumber = columns.Origins[i].OID, uint16(columns.Origins[i].Number)
		}
		if f.binary(i) {
			d.Format = pgproto3.BinaryFormat
		}
	}
	c.out.send(&pgproto3.RowDescription{Fields: described})
}

// rowEncoder turns rows into DataRow messages.
type rowEncoder []columnEncoder

type columnEncoder struct {
	name   string
	encode column.Encoder
	// isText marks a column that clients take to be UTF-8, though ClickHouse's
	// functions can put any bytes in it.
	isText bool
}

func newRowEncoder(fields []column.Field, f formats, opts column.TextOptions) rowEncoder {
	e := make(rowEncoder, len(fields))
	for i, field := range fields {
		kind := field.Type.Kind // an empty "char" is a zero byte in binary
		e[i] = columnEncoder{name: field.Name, isText: field.Type.IsText() && kind != column.QChar || kind == column.Unknown}
		if f.binary(i) {
			e[i].encode = column.BinaryEncoder(field.Type)
		} else {
			e[i].encode = column.TextEncoder(field.Type, opts)
		}
	}
	return e
}

// appendRow is a column.RowEncoder.
func (e rowEncoder) appendRow(dst []byte, vectors []*column.Vector, row int) ([]byte, error) {
	start := len(dst)
	dst = binary.BigEndian.AppendUint16(beginMessage(dst, 'D'), uint16(len(e)))
	for i, values := range vectors[:len(e)] {
		col := &e[i]
		if dst = append(dst, 0xFF, 0xFF, 0xFF, 0xFF); values.IsNull(row) {
			continue
		}
		at := len(dst)
		dst = col.encode(dst, values, row)
		binary.BigEndian.PutUint32(dst[at-4:], uint32(len(dst)-at))
		if col.isText {
			if err := checkText(dst[at:]); err != nil {
				return dst[:start], err.WithWhere("result column %q", col.name)
			}
		}
	}
	if len(dst)-start > maxRowBytes {
		return dst[:start], errRowTooLarge
	}
	endMessage(dst[start:])
	return dst, nil
}

func checkText(b []byte) *sqlerr.Error {
	if err := column.CheckText(unsafe.String(unsafe.SliceData(b), len(b))); err != nil {
		return sqlerr.From(err).WithHint("To see bytes that are not text, pass them to hex() or cast them to bytea.")
	}
	return nil
}
