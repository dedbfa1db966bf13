package files

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"io"
	"slices"
	"sync/atomic"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/formats"
	"github.com/pgch/pgch/formats/source"
	"github.com/pgch/pgch/sqlerr"
)

// Write writes as one file the rows, of the fields from, that run passes to emit. The spec has its format and fields.
func Write(w io.Writer, spec Spec, settings formats.Settings, from []column.Field, run func(emit func(*column.Batch) error) error) (rows int64, err error) {
	abandonable := &cutOffWriter{w: w}
	writer, err := spec.Format.Write(abandonable, spec.Fields, settings)
	if err != nil {
		return 0, err
	}
	converted := &column.Batch{Cols: make([]*column.Vector, len(spec.Fields))}
	err = run(func(b *column.Batch) (err error) {
		for i, field := range spec.Fields {
			v := b.Cols[i]
			if !field.Type.Nullable && from[i].Type.Nullable && slices.Contains(v.Nulls, true) {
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

// Extend copies any previous text file to the output that replaces it. It returns where
// to write a whole new file, whose header is left out.
func Extend(ctx context.Context, out *source.Output, spec Spec, settings formats.Settings) (_ io.Writer, err error) {
	if out.Previous == nil {
		return out, nil
	}
	defer func() { err = inFile(out.Previous, err) }()
	var header bytes.Buffer
	empty, err := spec.Format.Write(&header, spec.Fields, settings)
	if err == nil {
		err = empty.Close()
	}
	if err != nil || out.Previous.Size == 0 {
		return out, err
	}
	previous, err := out.Previous.Stream(ctx)
	if err != nil {
		return nil, err
	}
	defer previous.Close()
	const bufferBytes = 1 << 20
	r := bufio.NewReaderSize(previous, header.Len()+bufferBytes)
	if start, err := r.Peek(header.Len()); !bytes.Equal(start, header.Bytes()) && (err == nil || err == io.EOF) {
		return nil, errCannotExtend("has another header")
	}
	if mark, _ := r.Peek(2); string(mark) == "\xff\xfe" || string(mark) == "\xfe\xff" {
		return nil, errCannotExtend("is in UTF-16")
	}
	tail := &tailWriter{w: out, last: '\n'}
	if _, err = r.WriteTo(tail); err == nil && tail.last != '\n' {
		_, err = out.Write([]byte{'\n'})
	}
	return &tailWriter{w: out, skip: header.Len()}, err
}

func errCannotExtend(reason string) error {
	return sqlerr.New(sqlerr.DatatypeMismatch, "cannot add rows to a file that %s", reason).WithHint("SETTINGS engine_file_truncate_on_insert = 1 replaces it.")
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
