package wire

import (
	"bytes"
	"slices"
	"unsafe"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/engine"
	"github.com/pgch/pgch/sqlerr"
)

func (c *conn) parse() error {
	var msg pgproto3.Parse
	if err := c.in.decode(&msg); err != nil {
		return err
	}
	if err := c.setText(msg.Query); err != nil {
		return err
	}
	defer c.work.end()
	if err := c.session.Prepare(c.work.begin(c.server.ctx), msg.Name, msg.Query, msg.ParameterOIDs); err != nil {
		return err
	}
	c.out.send(&pgproto3.ParseComplete{})
	return nil
}

// formats holds the format codes of a Bind: none, one for all, or one for each.
type formats []int16

func (f formats) binary(i int) bool {
	return len(f) > 0 && f[min(i, len(f)-1)] == pgproto3.BinaryFormat
}

func (f formats) check(count int, what string) error {
	if len(f) > 1 && len(f) != count {
		return violation("bind message has %d %s formats but needs %d", len(f), what, count)
	}
	for _, code := range f {
		if code != pgproto3.TextFormat && code != pgproto3.BinaryFormat {
			return sqlerr.New(sqlerr.InvalidParameterValue, "unsupported format code: %d", code)
		}
	}
	return nil
}

func (c *conn) bind() error {
	var msg pgproto3.Bind
	if err := c.in.decode(&msg); err != nil {
		return err
	}
	st, err := c.session.Prepared(msg.PreparedStatement)
	if err != nil {
		return err
	}
	types, _ := st.Params()
	if len(msg.Parameters) != len(types) {
		return violation("bind message supplies %d parameters, but prepared statement %q requires %d",
			len(msg.Parameters), msg.PreparedStatement, len(types))
	}
	if err := formats(msg.ParameterFormatCodes).check(len(types), "parameter"); err != nil {
		return err
	}
	if fields := c.session.ResultOf(st).Fields; fields != nil {
		if err := formats(msg.ResultFormatCodes).check(len(fields), "result"); err != nil {
			return err
		}
	}
	// A batch binds the unnamed portal again and again, and each time can have the last one's memory.
	reuse := msg.DestinationPortal == "" && st.CopiesParams()
	if reuse {
		c.session.ClosePortal("")
	}
	params, err := c.params.decode(st, reuse, msg.Parameters, msg.ParameterFormatCodes, c.session.TextOptions())
	if err != nil {
		return err
	}
	p, err := c.session.Bind(msg.DestinationPortal, st, params)
	if err != nil {
		return err
	}
	p.Formats = msg.ResultFormatCodes
	c.out.send(&pgproto3.BindComplete{})
	return nil
}

// paramDecoder keeps the binary decoders of the last Bind, since a batch repeats one statement.
type paramDecoder struct {
	types  []*column.Type
	binary []column.Decoder
	fields []string
	// lent is the values of the last Bind that allowed their reuse.
	lent *column.Batch
}

// decode returns a one-row constant for each value.
func (d *paramDecoder) decode(st *engine.Statement, reuse bool, values [][]byte, f formats, opts column.TextOptions) ([]*column.Vector, error) {
	types, _ := st.Params()
	if !slices.Equal(types, d.types) {
		*d = paramDecoder{types: types, binary: make([]column.Decoder, len(types)), fields: make([]string, len(types))}
	}
	defer clear(d.fields)
	params, rest := d.empty(reuse).Cols, joined(values)
	for i, value := range values {
		if value == nil {
			*params[i] = *column.ConstNull(types[i])
			continue
		}
		d.fields[i], rest = rest[:len(value)], rest[len(value):]
		var err error
		if f.binary(i) {
			if d.binary[i] == nil {
				d.binary[i] = column.BinaryDecoder(types[i])
			}
			_, err = d.binary[i](params[i], d.fields[i:i+1])
		} else if err = column.CheckText(d.fields[i]); err == nil {
			_, err = column.TextDecoder(types[i], opts)(params[i], d.fields[i:i+1])
		}
		if err != nil {
			*d = paramDecoder{}
			return nil, st.ExplainParam(i+1, err)
		}
		params[i].Shape = column.Const
	}
	return params, nil
}

func (d *paramDecoder) empty(reuse bool) *column.Batch {
	if !reuse {
		return column.NewBatch(d.types)
	}
	if d.lent == nil {
		d.lent = column.NewBatch(d.types)
	}
	for i, v := range d.lent.Cols {
		v.MakeZeros(d.types[i], 0)
	}
	return d.lent
}

// joined copies values out of the connection's buffer in one allocation.
func joined(values [][]byte) string {
	all := bytes.Join(values, nil)
	return unsafe.String(unsafe.SliceData(all), len(all))
}

// What a Describe or a Close is about.
const objectStatement, objectPortal = 'S', 'P'

func (c *conn) describe() error {
	var msg pgproto3.Describe
	if err := c.in.decode(&msg); err != nil {
		return err
	}
	switch msg.ObjectType {
	case objectStatement:
		st, err := c.session.Prepared(msg.Name)
		if err != nil {
			return err
		}
		_, oids := st.Params()
		c.out.send(&pgproto3.ParameterDescription{ParameterOIDs: oids})
		c.describeRows(c.session.ResultOf(st), nil)
	case objectPortal:
		p, err := c.session.Portal(msg.Name)
		if err != nil {
			return err
		}
		c.describeRows(p.Columns(), p.Formats)
	default:
		return violation("invalid DESCRIBE message subtype %d", msg.ObjectType)
	}
	return nil
}

func (c *conn) execute() error {
	var msg pgproto3.Execute
	if err := c.in.decode(&msg); err != nil {
		return err
	}
	p, err := c.session.Portal(msg.Portal)
	if err != nil {
		return err
	}
	if p.Statement().Empty() {
		c.out.send(&pgproto3.EmptyQueryResponse{})
		return nil
	}
	// No answer is due before a Sync or a Flush, so it is safe to wait for what comes
	// next. Knowing that the statement ends its transaction lets it join a group commit.
	next, _, err := c.in.peek()
	if err != nil {
		return err
	}
	ctx := c.work.begin(c.server.ctx)
	defer c.work.end()
	c.text = p.Statement().Text()
	c.result.begin(p.Formats, false)
	c.result.syncFollows = next == msgSync
	return c.finish(c.session.Run(ctx, p, int64(int32(msg.MaxRows)), &c.result, next == msgSync))
}

func (c *conn) closeObject() error {
	var msg pgproto3.Close
	if err := c.in.decode(&msg); err != nil {
		return err
	}
	switch msg.ObjectType {
	case objectStatement:
		c.session.Deallocate(msg.Name)
	case objectPortal:
		c.session.ClosePortal(msg.Name)
	default:
		return violation("invalid CLOSE message subtype %d", msg.ObjectType)
	}
	c.out.send(&pgproto3.CloseComplete{})
	return nil
}

func (c *conn) sync() error {
	defer c.work.end()
	return c.session.Sync(c.work.begin(c.server.ctx))
}
