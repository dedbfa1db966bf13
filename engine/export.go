package engine

import (
	"bufio"
	"bytes"
	"cmp"
	"io"
	"slices"
	"sync/atomic"

	"github.com/pgch/pgch/catalog"
	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/formats"
	"github.com/pgch/pgch/formats/registry"
	"github.com/pgch/pgch/formats/source"
	"github.com/pgch/pgch/planner"
	"github.com/pgch/pgch/sql"
	"github.com/pgch/pgch/sqlerr"
)

// planExport plans INSERT INTO FUNCTION. The spec's fields are then those of the file.
func (x *execution) planExport(st *sql.Insert) (spec fileSpec, plan *planner.Plan, err error) {
	query, err := x.adopt(cmp.Or(st.Query, &sql.Query{Body: st.Values}))
	if err != nil {
		return spec, nil, err
	}
	call, err := planner.File(&x.planning, st.Function)
	if err == nil {
		err = checkFiles(x.rights(), catalog.WriteServerFiles, call.Function)
	}
	if err == nil {
		spec, err = x.fileSpec(call)
	}
	if err != nil {
		return spec, nil, at(st.Function, err)
	}
	if spec.fields == nil {
		if plan, err = x.plan(query); err == nil {
			spec.fields, err = renamed(plan.Fields, st.Columns)
		}
		return spec, plan, err
	}
	if st.Columns != nil && !slices.EqualFunc(st.Columns, spec.fields, func(n sql.Name, f column.Field) bool { return hasField([]column.Field{f}, n.Name) }) {
		return spec, nil, at(st.Columns[0], sqlerr.Unsupported("a list of columns that differs from the structure"))
	}
	if plan, err = planner.Insert(&x.planning, query, spec.fields); err == nil && len(plan.Fields) < len(spec.fields) {
		err = at(st.Function, sqlerr.New(sqlerr.SyntaxError, "INSERT has more target columns than expressions"))
	}
	return spec, plan, err
}

// export writes a file whole or not at all. No rollback takes it back.
func (x *execution) export(st *sql.Insert) (int64, error) {
	if err := x.checkWritable("INSERT INTO FUNCTION", nil); err != nil {
		return 0, err
	}
	spec, plan, err := x.planExport(st)
	if err != nil {
		return 0, err
	}
	if spec.format = cmp.Or(spec.format, registry.ForFile(spec.Path)); spec.format == nil {
		return 0, at(st.Function, sqlerr.New(sqlerr.InvalidParameterValue, "the name does not tell the file's format").WithHint("Give the format as an argument."))
	}
	out, err := x.engine.files.Create(x.ctx, spec.Location, x.onExisting(spec))
	if err != nil {
		return 0, at(st.Function, err)
	}
	defer out.Close()
	var w io.Writer = out
	if out.Previous != nil {
		if w, err = x.extend(out, spec); err != nil {
			return 0, inFile(out.Previous, err)
		}
	}
	rows, err := x.writeFile(w, spec.format, spec.fields, plan)
	if err == nil {
		err = out.Commit()
	}
	x.spoke = err == nil // another attempt would write the rows twice
	return rows, err
}

func (x *execution) onExisting(spec fileSpec) source.Existing {
	switch local := spec.Kind == source.Local; {
	case local && x.options.on("engine_file_truncate_on_insert"), !local && x.options.on("s3_truncate_on_insert"):
		return source.Replace
	case local && spec.format.Text:
		return source.Extend
	}
	return source.Refuse
}

// writeFile runs a plan, and writes its rows as the given fields.
func (x *execution) writeFile(w io.Writer, format *formats.FileFormat, fields []column.Field, plan *planner.Plan) (rows int64, err error) {
	settings := x.formatSettings()
	abandonable := &cutOffWriter{w: w}
	writer, err := format.Write(abandonable, fields, settings)
	if err != nil {
		return 0, err
	}
	converted := &column.Batch{Cols: make([]*column.Vector, len(fields))}
	err = x.run(plan.Root, func(b *column.Batch) (err error) {
		for i, field := range fields {
			v := b.Cols[i]
			if !field.Type.Nullable && plan.Fields[i].Type.Nullable && slices.Contains(v.Nulls, true) {
				return sqlerr.New(sqlerr.NotNullViolation, "null value in column %q violates not-null constraint", field.Name)
			}
			if !v.Type.Same(field.Type) {
				if v, err = settings.Cast(v, field.Type); err != nil {
					return sqlerr.From(err).WithWhere("column %s", field.Name)
				}
			}
			converted.Cols[i] = v
		}
		converted.Len, rows = b.Len, rows+int64(b.Len)
		return writer.Write(converted)
	})
	// Close ends the writer's goroutines, but must not make a part of the rows look like a whole file.
	abandonable.cut.Store(err != nil)
	return rows, cmp.Or(err, writer.Close())
}

type cutOffWriter struct {
	w   io.Writer
	cut atomic.Bool
}

func (c *cutOffWriter) Write(p []byte) (int, error) {
	if c.cut.Load() {
		return 0, io.ErrClosedPipe
	}
	return c.w.Write(p)
}

// extend copies a text file to the output that replaces it. It returns where
// to write a whole new file, whose header is left out.
func (x *execution) extend(out *source.Output, spec fileSpec) (io.Writer, error) {
	var header bytes.Buffer
	empty, err := spec.format.Write(&header, spec.fields, x.formatSettings())
	if err == nil {
		err = empty.Close()
	}
	if err != nil || out.Previous.Size == 0 {
		return out, err
	}
	previous, err := out.Previous.Stream(x.ctx)
	if err != nil {
		return nil, err
	}
	defer previous.Close()
	const bufferBytes = 1 << 20
	r := bufio.NewReaderSize(previous, header.Len()+bufferBytes)
	if start, err := r.Peek(header.Len()); !bytes.Equal(start, header.Bytes()) && (err == nil || err == io.EOF) {
		return nil, sqlerr.New(sqlerr.DatatypeMismatch, "cannot add rows to a file that has another header").
			WithHint("SETTINGS engine_file_truncate_on_insert = 1 replaces it.")
	}
	tail := &tailWriter{w: out, last: '\n'}
	if _, err = r.WriteTo(tail); err == nil && tail.last != '\n' {
		_, err = out.Write([]byte{'\n'})
	}
	return &tailWriter{w: out, skip: header.Len()}, err
}

// tailWriter drops the first bytes that it is given, and remembers the last.
type tailWriter struct {
	w    io.Writer
	skip int
	last byte
}

func (t *tailWriter) Write(p []byte) (int, error) {
	skipped := min(t.skip, len(p))
	if t.skip -= skipped; len(p) > 0 {
		t.last = p[len(p)-1]
	}
	n, err := t.w.Write(p[skipped:])
	return skipped + n, err
}
