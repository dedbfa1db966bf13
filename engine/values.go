package engine

import (
	"errors"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/pgch/pgch/catalog"
	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/mv"
	"github.com/pgch/pgch/planner"
	"github.com/pgch/pgch/sql"
	"github.com/pgch/pgch/sqlerr"
	"github.com/pgch/pgch/vexec/fn"
)

// valuesReader turns rows of VALUES into whole rows of a table, a column at a
// time. Literals and parameters, which is nearly all that clients send, go
// straight to the column's decoder. Anything else is planned.
type valuesReader struct {
	writer     *mv.Writer
	def        *catalog.Table
	positions  []int
	zone       *time.Location
	clickHouse bool

	fields   []column.Field
	decoders []column.Decoder
	filler   *mv.Filler
	given    *column.Batch
	// texts and nulls are a run of literals that have yet to be decoded.
	texts []string
	nulls []bool
}

// readValues returns whole rows, valid until the session's next INSERT.
func (x *execution) readValues(to destination, rows [][]sql.Expr) (*column.Batch, error) {
	if slices.ContainsFunc(rows, func(row []sql.Expr) bool { return slices.ContainsFunc(row, isDefault) }) {
		return x.readValuesWithDefaults(to, rows)
	}
	r := x.values
	x.values = nil
	if r == nil || r.def != to.def || r.zone != x.env.SessionZone || r.clickHouse != x.env.ClickHouse || !slices.Equal(r.positions, to.positions) {
		r = x.newValuesReader(to)
	}
	block, err := r.read(&x.planning, rows)
	if err == nil && len(rows) <= column.BlockRows {
		x.values = r
	}
	return block, err
}

func isDefault(item sql.Expr) bool {
	_, ok := item.(*sql.Default)
	return ok
}

// readValuesWithDefaults reads each row as if the columns for which it says DEFAULT were left out.
func (x *execution) readValuesWithDefaults(to destination, rows [][]sql.Expr) (*column.Batch, error) {
	block := column.NewBatch(to.def.Types())
	var r *valuesReader
	for i, row := range rows {
		given := destination{def: to.def}
		var items []sql.Expr
		for col, item := range row {
			if !isDefault(item) {
				given.positions, items = append(given.positions, to.positions[col]), append(items, item)
			}
		}
		if r == nil || !slices.Equal(r.positions, given.positions) {
			r = x.newValuesReader(given)
		}
		whole, err := r.read(&x.planning, [][]sql.Expr{items})
		if err != nil {
			if bad, ok := errors.AsType[*mv.RowError](err); ok {
				bad.Row = int64(i)
			}
			return nil, err
		}
		block.Append(whole)
	}
	return block, nil
}

func (x *execution) newValuesReader(to destination) *valuesReader {
	env := &x.env
	r := &valuesReader{writer: x.engine.writer, def: to.def, positions: to.positions, zone: env.SessionZone, clickHouse: env.ClickHouse, fields: to.fields()}
	types := make([]*column.Type, len(r.fields))
	for i, field := range r.fields {
		types[i] = field.Type
		r.decoders = append(r.decoders, column.TextDecoder(field.Type, textOptions(env)))
	}
	r.given = column.NewBatch(types)
	return r
}

// read must not be called again after a failure, which is that of the earliest bad row.
func (r *valuesReader) read(planning *planner.Context, rows [][]sql.Expr) (*column.Batch, error) {
	if r.filler == nil || !r.filler.Reusable() {
		var err error
		if r.filler, err = r.writer.NewFiller(planning.Env, r.def, destination{positions: r.positions}.inputs(r.fields)); err != nil {
			return nil, err
		}
	}
	r.given.Reset()
	var failure error
	for col, field := range r.fields {
		if bad, err := r.readColumn(planning, rows, col); err != nil {
			failure = &mv.RowError{Row: int64(bad), Column: field.Name, Err: at(rows[bad][col], err)}
			rows = rows[:bad]
		}
	}
	if failure != nil {
		return nil, failure
	}
	r.given.Len = len(rows)
	return r.filler.Fill(r.given)
}

func (r *valuesReader) readColumn(planning *planner.Context, rows [][]sql.Expr, col int) (badRow int, err error) {
	dst := r.given.Cols[col]
	for i, row := range rows {
		if literal, ok := row[col].(*sql.Literal); ok && decodesAsItCasts(literal, dst.Type) {
			r.texts, r.nulls = append(r.texts, literal.Text), append(r.nulls, literal.Kind == sql.Null)
			continue
		}
		if badRow, err = r.decode(col); err != nil {
			return badRow, err
		}
		value, err := r.evaluate(planning, row[col], col)
		if err != nil {
			return i, err
		}
		dst.Append(value)
	}
	return r.decode(col)
}

// decode appends the waiting literals to a column.
func (r *valuesReader) decode(col int) (badRow int, err error) {
	if len(r.texts) == 0 {
		return 0, nil
	}
	dst := r.given.Cols[col]
	first := dst.Len
	bad, err := column.DecodeNullable(r.decoders[col], dst, r.texts, r.nulls)
	r.texts, r.nulls = r.texts[:0], r.nulls[:0]
	return first + bad, err
}

func (r *valuesReader) evaluate(planning *planner.Context, item sql.Expr, col int) (*column.Vector, error) {
	if param, ok := item.(*sql.Param); ok && param.Number >= 1 && param.Number <= len(planning.Params) {
		if value := planning.Params[param.Number-1]; value.Type.Same(r.fields[col].Type) {
			return value, nil
		}
	}
	return insertedValue(planning, item, &r.def.Columns[r.positions[col]])
}

// insertedValue is valueFor, but for a bare integer in one of ClickHouse's columns of time. As there,
// it counts the ticks of a DateTime64, and for a date it is days or, if too large for that, a Unix time.
func insertedValue(planning *planner.Context, item sql.Expr, c *catalog.Column) (*column.Vector, error) {
	if integer, ok := item.(*sql.Literal); ok && integer.Kind == sql.Integer && !c.Postgres {
		call := func(name string, args ...sql.Expr) sql.Expr {
			return &sql.Call{Pos: integer.Pos, Name: name, Args: args}
		}
		switch t := c.Type; {
		case t.Kind == column.Instant && t.Scale > 0:
			scale := strconv.Itoa(t.Scale)
			seconds := &sql.Literal{Pos: integer.Pos, Kind: sql.String, Text: integer.Text + "e-" + scale}
			item = call("toDecimal128", seconds, &sql.Literal{Pos: integer.Pos, Kind: sql.Integer, Text: scale})
		case t.Kind == column.Date && t.Narrow:
			item = call("toDate", integer)
		case t.Kind == column.Date:
			item = call("toDate32", integer)
		}
	}
	return valueFor(planning, item, c)
}

// valueFor computes an item of VALUES as a value of a column.
func valueFor(planning *planner.Context, item sql.Expr, c *catalog.Column) (*column.Vector, error) {
	value, err := planner.Value(planning, item, &column.Field{Name: c.Name, Type: c.Type})
	if err == nil || c.Postgres || sqlerr.From(err).Code != sqlerr.DatatypeMismatch {
		return value, err
	}
	// ClickHouse's columns also parse text.
	switch text, textErr := planner.Value(planning, item, nil); {
	case textErr != nil || !text.Type.IsText():
		return nil, err
	case text.IsNull(0):
		return column.ConstNull(c.Type), nil
	default:
		return column.ParseConst(c.Type, text.Str(0), textOptions(planning.Env))
	}
}

// textOptions are those of a cast from text.
func textOptions(env *fn.Env) column.TextOptions {
	return column.TextOptions{Zone: env.SessionZone, Now: env.Now, ClickHouse: env.ClickHouse, Objects: env.Objects}
}

// decodesAsItCasts reports whether reading a literal's text as a type gives what
// assigning the literal to that type does.
func decodesAsItCasts(literal *sql.Literal, t *column.Type) bool {
	switch literal.Kind {
	case sql.Bool:
		return t.Kind == column.Bool
	case sql.Integer, sql.Decimal:
		return t.IsNumber() && (literal.Kind == sql.Integer || !t.IsInteger()) && !isNegativeZero(literal.Text)
	}
	return true
}

// isNegativeZero finds the one number whose sign a float's text keeps and a literal loses.
func isNegativeZero(number string) bool {
	if number[0] != '-' {
		return false
	}
	rest := strings.TrimLeft(number, "-0.")
	return rest == "" || rest[0] == 'e' || rest[0] == 'E'
}
