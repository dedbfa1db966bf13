package engine

import (
	"io"
	"slices"
	"strings"

	"github.com/pgch/pgch/catalog"
	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/formats"
	"github.com/pgch/pgch/mv"
	"github.com/pgch/pgch/sql"
	"github.com/pgch/pgch/sqlerr"
)

func (x *execution) copy(st *sql.Copy) (string, error) {
	if !st.From {
		rows, err := x.copyOut(st)
		return countTag("COPY ", rows), err
	}
	if err := x.enterGate(st.Table, false); err != nil {
		return "", err
	}
	rows, err := x.deduplicated(st.Table, false, func() (int64, error) { return x.copyIn(st) })
	return countTag("COPY ", rows), err
}

func (x *execution) copyIn(st *sql.Copy) (int64, error) {
	x.openTxn()
	to, err := x.findDestination(x.snapshot().Catalog(), st.Table, st.Columns)
	if err == nil {
		err = x.checkWritable("COPY FROM", to.def)
	}
	if err != nil {
		return 0, err
	}
	if copiesFile(st) {
		return x.copyFileIn(st, to)
	}
	fields := to.fields()
	options, err := copyOptions(st, fields, x.TextOptions())
	if err != nil {
		return 0, err
	}
	rows, err := x.load(to, fields, func(load *mv.Load) error {
		x.spoke = true
		data, err := x.client.CopyIn(x.ctx, options.Format == formats.Binary, len(fields))
		if err != nil {
			return err
		}
		data, cutAt := load.Text(data)
		reader := formats.NewReader(data, fields, options)
		for reader.CutAt(cutAt); ; {
			chunk, err := reader.Next()
			if err == io.EOF {
				return nil
			}
			if err == nil {
				err = load.GoParsing(chunk.Values(), func() (*column.Batch, error) { return parseChunk(chunk, to.name) }, chunk.Release)
			}
			if err != nil {
				return err
			}
		}
	})
	return rows, to.explain("COPY", err)
}

// parseChunk puts the table's name before the line and column of a fault, as PostgreSQL does.
func parseChunk(chunk *formats.Chunk, table string) (*column.Batch, error) {
	b, err := chunk.Parse()
	if err != nil {
		fault := *sqlerr.From(err)
		fault.Where = strings.TrimSuffix("COPY "+table+", "+fault.Where, ", ")
		return nil, &fault
	}
	return b, nil
}

func (x *execution) copyOut(st *sql.Copy) (int64, error) {
	query := st.Query
	if query == nil {
		for i, name := range st.Columns {
			if slices.ContainsFunc(st.Columns[:i], func(earlier sql.Name) bool { return earlier.Name == name.Name }) {
				return 0, at(name, errDuplicateColumn(name.Name))
			}
		}
		query = selectColumns(st.Table, st.Columns)
	}
	plan, err := x.plan(query)
	if err != nil {
		return 0, err
	}
	if copiesFile(st) {
		return x.copyFileOut(st, plan)
	}
	options, err := copyOptions(st, plan.Fields, x.TextOptions())
	if err != nil {
		return 0, err
	}
	x.spoke = true
	send, err := x.client.CopyOut(options.Format == formats.Binary, len(plan.Fields))
	if err != nil {
		return 0, err
	}
	writer := formats.NewWriter(plan.Fields, options)
	// Clients expect a line of names as a row of its own, and the binary header with the first row.
	pending := writer.AppendHeader(nil)
	flush := func(row []byte) error {
		if pending = row[:0]; len(row) == 0 {
			return nil
		}
		return send(row)
	}
	if options.Format != formats.Binary {
		if err := flush(pending); err != nil {
			return 0, err
		}
	}
	encoded := column.RowWriter{
		NewEncoder: func() column.RowEncoder { return formats.NewWriter(plan.Fields, options).EncodeRow },
		Emit: func(text []byte, ends []int) (err error) {
			for i, start := 0, 0; i < len(ends) && err == nil; i, start = i+1, ends[i] {
				if len(pending) > 0 {
					err = flush(append(pending, text[start:ends[i]]...))
				} else {
					err = send(text[start:ends[i]])
				}
			}
			return err
		},
	}
	var rows int64
	err = x.run(plan.Root, func(b *column.Batch) error {
		rows += int64(b.Len)
		return encoded.Write(b)
	})
	if err != nil {
		return 0, err
	}
	return rows, flush(writer.AppendTrailer(pending))
}

// selectColumns is the query for some columns of a table, or for all if none is named.
func selectColumns(table sql.TableName, columns []sql.Name) *sql.Query {
	body := &sql.Select{From: &sql.TableRef{TableName: table}}
	for _, name := range columns {
		body.Items = append(body.Items, sql.SelectItem{Expr: &sql.ColumnRef{Pos: name.Pos, Name: name.Name}})
	}
	if len(columns) == 0 {
		body.Items = []sql.SelectItem{{Expr: new(sql.Star)}}
	}
	return &sql.Query{Body: body}
}

var copyFormats = map[string]formats.Format{"text": formats.Text, "csv": formats.CSV, "binary": formats.Binary}

func copyOptions(st *sql.Copy, fields []column.Field, text column.TextOptions) (formats.Options, error) {
	format := formats.Text
	for i, option := range st.Options {
		if slices.ContainsFunc(st.Options[:i], func(earlier sql.Option) bool { return earlier.Name == option.Name }) {
			return formats.Options{}, at(option, sqlerr.New(sqlerr.SyntaxError, "conflicting or redundant options"))
		}
		if option.Name == "format" {
			format = copyFormats[strings.ToLower(option.Value)]
		}
	}
	options := formats.DefaultOptions(format)
	options.Text = text
	for _, option := range st.Options {
		if err := setCopyOption(&options, option, st.From, fields); err != nil {
			return formats.Options{}, at(option, err)
		}
	}
	return options, options.Validate()
}

func setCopyOption(options *formats.Options, option sql.Option, from bool, fields []column.Field) (err error) {
	name := option.Name
	switch forced := strings.HasPrefix(name, "force_"); {
	case options.Format == formats.Binary && (name == "delimiter" || name == "null"):
		return sqlerr.New(sqlerr.SyntaxError, "cannot specify %s in BINARY mode", strings.ToUpper(name))
	case options.Format != formats.CSV && (forced || name == "quote" || name == "escape"):
		return sqlerr.New(sqlerr.FeatureNotSupported, "COPY %s available only in CSV mode", name)
	case forced && from == (name == "force_quote"):
		return sqlerr.New(sqlerr.FeatureNotSupported, "COPY %s is not available in this direction", name)
	case !option.HasValue && slices.Contains([]string{"delimiter", "null", "quote", "escape", "encoding"}, name):
		return sqlerr.New(sqlerr.SyntaxError, "%s requires a parameter", name)
	}
	switch name {
	case "format":
	case "delimiter":
		options.Delimiter, err = oneByte(option)
	case "quote":
		options.Quote, err = oneByte(option)
	case "escape":
		options.Escape, err = oneByte(option)
	case "null":
		options.Null = option.Value
	case "header":
		options.Header, err = copyHeader(option, from)
	case "force_quote":
		options.ForceQuote, err = forcedColumns(option, fields)
	case "force_null":
		options.ForceNull, err = forcedColumns(option, fields)
	case "force_not_null":
		options.ForceNotNull, err = forcedColumns(option, fields)
	case "encoding":
		_, err = clientEncoding(nil, option.Value)
	case "freeze": // there are no row versions to freeze
		if _, ok := parseBool(option.Value); option.HasValue && !ok {
			err = sqlerr.New(sqlerr.SyntaxError, "freeze requires a Boolean value")
		}
	default:
		err = sqlerr.New(sqlerr.SyntaxError, "option %q not recognized", name)
	}
	return err
}

func oneByte(option sql.Option) (byte, error) {
	if len(option.Value) != 1 {
		return 0, sqlerr.New(sqlerr.FeatureNotSupported, "COPY %s must be a single one-byte character", option.Name)
	}
	return option.Value[0], nil
}

func copyHeader(option sql.Option, from bool) (formats.Header, error) {
	if strings.EqualFold(option.Value, "match") {
		if !from {
			return 0, sqlerr.New(sqlerr.FeatureNotSupported, `cannot use "match" with HEADER in COPY TO`)
		}
		return formats.HeaderMatch, nil
	}
	switch on, ok := parseBool(option.Value); {
	case on || !option.HasValue:
		return formats.HeaderSkip, nil
	case ok:
		return formats.HeaderNone, nil
	}
	return 0, sqlerr.New(sqlerr.SyntaxError, `header requires a Boolean value or "match"`)
}

func forcedColumns(option sql.Option, fields []column.Field) ([]bool, error) {
	if !option.Star && len(option.Columns) == 0 {
		return nil, sqlerr.New(sqlerr.InvalidParameterValue, "argument to option %q must be a list of column names", option.Name)
	}
	names, forced := make([]string, len(fields)), make([]bool, len(fields))
	for i, field := range fields {
		names[i], forced[i] = field.Name, option.Star
	}
	for _, name := range option.Columns {
		i := catalog.Match(names, name.Name)
		if i < 0 {
			return nil, at(name, sqlerr.New(sqlerr.InvalidColumnReference, "%s column %q not referenced by COPY", strings.ToUpper(option.Name), name.Name))
		}
		forced[i] = true
	}
	return forced, nil
}
