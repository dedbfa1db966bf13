package wire

import (
	"cmp"
	"math"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/engine"
	"github.com/pgch/pgch/sqlerr"
)

// statement is a prepared statement.
type statement struct {
	text      string
	parsed    *engine.Statement // nil if the text is empty
	params    []*column.Type
	paramOIDs []uint32
	fields    []column.Field // nil if it returns no rows
}

func (c *conn) parse() error {
	var msg pgproto3.Parse
	if err := c.in.decode(&msg); err != nil {
		return err
	}
	if msg.Name == "" {
		delete(c.statements, "")
	} else if c.statements[msg.Name] != nil {
		return sqlerr.New(sqlerr.DuplicatePreparedStatement, "prepared statement %q already exists", msg.Name)
	}
	ctx := c.work.begin(c.server.ctx)
	defer c.work.end()
	parsed, err := c.parseText(msg.Query)
	if err != nil {
		return err
	}
	if len(parsed) > 1 {
		return sqlerr.New(sqlerr.SyntaxError, "cannot insert multiple commands into a prepared statement")
	}
	st := &statement{text: msg.Query}
	if len(parsed) == 1 {
		declared, err := declaredTypes(msg.ParameterOIDs)
		if err != nil {
			return err
		}
		st.parsed = parsed[0]
		if st.params, st.fields, err = c.session.Describe(ctx, st.parsed, declared); err != nil {
			return err
		}
		if len(st.params) > math.MaxUint16 {
			return sqlerr.New(sqlerr.ProgramLimitExceeded, "a prepared statement can have at most %d parameters", math.MaxUint16)
		}
		st.paramOIDs = make([]uint32, len(st.params))
		for i, t := range st.params {
			if st.paramOIDs[i], _, _ = t.OID(); i < len(declared) && declared[i] != nil {
				st.paramOIDs[i] = msg.ParameterOIDs[i]
			}
		}
	}
	c.statements[msg.Name] = st
	c.out.send(&pgproto3.ParseComplete{})
	return nil
}

// declaredTypes has nil for the parameters whose types are left to the server.
func declaredTypes(oids []uint32) ([]*column.Type, error) {
	types := make([]*column.Type, len(oids))
	for i, oid := range oids {
		if oid == 0 {
			continue
		}
		t, ok := column.TypeOfOID(oid)
		if !ok {
			return nil, sqlerr.Unsupported("the type of parameter $%d, with OID %d,", i+1, oid)
		}
		if t.Kind != column.Unknown {
			types[i] = t
		}
	}
	return types, nil
}

func (c *conn) statement(name string) (*statement, error) {
	switch st := c.statements[name]; {
	case st != nil:
		return st, nil
	case name == "":
		return nil, sqlerr.New(sqlerr.InvalidStatementName, "unnamed prepared statement does not exist")
	}
	return nil, sqlerr.New(sqlerr.InvalidStatementName, "prepared statement %q does not exist", name)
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
	st, err := c.statement(msg.PreparedStatement)
	if err != nil {
		return err
	}
	if len(msg.Parameters) != len(st.params) {
		return violation("bind message supplies %d parameters, but prepared statement %q requires %d",
			len(msg.Parameters), msg.PreparedStatement, len(st.params))
	}
	if err := formats(msg.ParameterFormatCodes).check(len(st.params), "parameter"); err != nil {
		return err
	}
	if st.fields != nil {
		if err := formats(msg.ResultFormatCodes).check(len(st.fields), "result"); err != nil {
			return err
		}
	}
	if msg.DestinationPortal == "" {
		if err := c.closePortal(""); err != nil {
			return err
		}
	} else if c.portals[msg.DestinationPortal] != nil {
		return sqlerr.New(sqlerr.DuplicateCursor, "portal %q already exists", msg.DestinationPortal)
	}
	params, err := st.decodeParams(msg.Parameters, msg.ParameterFormatCodes, c.session.TextOptions())
	if err != nil {
		return err
	}
	c.portals[msg.DestinationPortal] = &portal{statement: st, values: params, formats: msg.ResultFormatCodes}
	c.out.send(&pgproto3.BindComplete{})
	return nil
}

// decodeParams returns a one-row constant for each value.
func (st *statement) decodeParams(values [][]byte, f formats, opts column.TextOptions) ([]*column.Vector, error) {
	types := st.params
	params := column.NewBatch(types).Cols
	fields := make([]string, len(values))
	for i, value := range values {
		if value == nil {
			params[i] = column.ConstNull(types[i])
			continue
		}
		fields[i] = string(value)
		var err error
		if f.binary(i) {
			_, err = column.BinaryDecoder(types[i])(params[i], fields[i:i+1])
		} else if err = column.CheckText(fields[i]); err == nil {
			_, err = column.TextDecoder(types[i], opts)(params[i], fields[i:i+1])
		}
		if err != nil {
			return nil, st.parsed.ExplainParam(i+1, err)
		}
		params[i].Shape = column.Const
	}
	return params, nil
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
		st, err := c.statement(msg.Name)
		if err != nil {
			return err
		}
		c.out.send(&pgproto3.ParameterDescription{ParameterOIDs: st.paramOIDs})
		c.describeRows(st.fields, nil)
	case objectPortal:
		p, err := c.portal(msg.Name)
		if err != nil {
			return err
		}
		c.describeRows(p.fields, p.formats)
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
	p, err := c.portal(msg.Portal)
	if err != nil {
		return err
	}
	if p.parsed == nil {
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
	c.text = p.text
	limit := int(int32(msg.MaxRows))
	switch {
	case p.fields != nil && (p.started || limit > 0):
		return c.fetch(ctx, p, limit)
	case p.started:
		return cmp.Or[error](p.err, sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "portal %q cannot be run", msg.Portal))
	}
	p.started = true
	c.result.begin(ctx, p.formats, false)
	c.result.syncFollows = next == msgSync
	return c.runStatement(ctx, p.parsed, p.values, next == msgSync)
}

func (c *conn) closeObject() error {
	var msg pgproto3.Close
	if err := c.in.decode(&msg); err != nil {
		return err
	}
	switch msg.ObjectType {
	case objectStatement:
		delete(c.statements, msg.Name)
	case objectPortal:
		if err := c.closePortal(msg.Name); err != nil {
			return err
		}
	default:
		return violation("invalid CLOSE message subtype %d", msg.ObjectType)
	}
	c.out.send(&pgproto3.CloseComplete{})
	return nil
}

func (c *conn) sync() error {
	defer c.work.end()
	return c.endImplicit(c.work.begin(c.server.ctx))
}
