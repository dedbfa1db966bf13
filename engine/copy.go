package engine

import (
	"io"
	"slices"
	"strings"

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
