package delimited

import (
	"cmp"
	"io"
	"runtime"
	"strings"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/formats"
	"github.com/pgch/pgch/sqlerr"
)

// writer encodes batches on all cores with COPY's writer, set to ClickHouse's conventions.
type writer struct {
	dst    io.Writer
	fields []column.Field
	joined []column.Field // the fields before their tuples were spread, or nil
	opts   formats.Options
	// tasks is a ring. The one at next is the oldest, and the first to be written out and reused.
	tasks []*task
	next  int
}

// task is the encoding of one batch.
type task struct {
	rows    *formats.Writer
	batch   *column.Batch
	text    []byte
	done    chan error
	running bool
}

func (f format) write(dst io.Writer, fields []column.Field, s formats.Settings) (formats.FileWriter, error) {
	o, err := f.options(formats.Request{Settings: s})
	if err != nil {
		return nil, err
	}
	opts := formats.DefaultOptions(formats.CSV)
	if f.escaped {
		opts = formats.DefaultOptions(formats.Text)
	}
	opts.Delimiter, opts.Null, opts.Text = cmp.Or(o.delimiter, opts.Delimiter), o.null, s.Text
	opts.Text.ClickHouse = true
	if err := opts.Validate(); err != nil {
		return nil, err
	}
	w := &writer{dst: dst, tasks: make([]*task, 2*runtime.GOMAXPROCS(0))}
	if !f.escaped {
		w.joined, fields = fields, spreadFields(fields...)
	}
	header := f.header(fields, opts)
	for _, field := range fields {
		bare := (field.Type.IsNumber() || field.Type.Kind == column.Bool) && strings.IndexByte(",;|\t", opts.Delimiter) >= 0
		opts.Verbatim = append(opts.Verbatim, bare || f.escaped && field.Type.IsContainer())
		opts.ForceQuote = append(opts.ForceQuote, !f.escaped)
	}
	w.fields, w.opts = fields, opts
	_, err = dst.Write(header)
	return w, err
}

// header returns the rows of names and of types that the format has.
func (f format) header(fields []column.Field, opts formats.Options) (text []byte) {
	labels, rows := make([]column.Field, len(fields)), new(column.Batch)
	for i, field := range fields {
		labels[i].Type = column.TypeString
		rows.Cols = append(rows.Cols, &column.Vector{Type: column.TypeString, Len: 2, Strings: []string{field.Name, field.Type.String()}})
		opts.ForceQuote = append(opts.ForceQuote, !f.escaped)
	}
	w := formats.NewWriter(labels, opts)
	for row := range f.headerRows {
		text = w.AppendRow(text, rows.Cols, row)
	}
	return text
}

func (w *writer) newTask() *task {
	t := &task{rows: formats.NewWriter(w.fields, w.opts), batch: column.NewBatch(column.FieldTypes(w.fields)), done: make(chan error, 1)}
	for col, field := range w.fields {
		if field.Type.Kind == column.Instant {
			t.rows.SetEncoder(col, instantEncoder(field.Type, w.opts.Text))
		}
	}
	return t
}

// instantEncoder writes the wall clock alone, as ClickHouse does, but for an hour
// that comes a second time, which would be read back as the first.
func instantEncoder(t *column.Type, opts column.TextOptions) column.Encoder {
	clock, plain := column.ZoneClock{Zone: opts.Zone}, column.TextEncoder(t, opts)
	if t.Zone != "" {
		clock.Zone, _ = column.LoadZone(t.Zone) // checked when the type was made
	}
	if clock.Zone.String() == "UTC" {
		return plain
	}
	withOffset := column.TextEncoder(t, column.TextOptions{Zone: clock.Zone})
	return func(dst []byte, v *column.Vector, row int) []byte {
		unix, _ := column.FloorDiv(v.Int(row), column.Pow10[t.Scale])
		if first, _ := clock.Candidates(unix + clock.Offset(unix)); first != unix {
			return withOffset(dst, v, row)
		}
		return plain(dst, v, row)
	}
}

func (w *writer) Write(b *column.Batch) error {
	if w.tasks[w.next] == nil {
		w.tasks[w.next] = w.newTask()
	}
	t := w.tasks[w.next]
	if err := w.finish(t); err != nil {
		return err
	}
	if w.joined != nil {
		b = &column.Batch{Cols: spreadVectors(w.joined, b.Cols), Len: b.Len}
	}
	t.batch.Reset()
	t.batch.Append(b)
	t.running, w.next = true, (w.next+1)%len(w.tasks)
	go func() { t.done <- t.encode() }()
	return nil
}

func (t *task) encode() (err error) {
	defer sqlerr.Recover(&err)
	text := t.text[:0]
	for row := range t.batch.Len {
		if row%column.TouchRows == 0 {
			column.TouchRowsFrom(t.batch.Cols, row)
		}
		text = t.rows.AppendRow(text, t.batch.Cols, row)
	}
	t.text = text
	return nil
}

// finish waits for a task that is running, and writes its text.
func (w *writer) finish(t *task) error {
	if t == nil || !t.running {
		return nil
	}
	t.running = false
	if err := <-t.done; err != nil {
		return err
	}
	_, err := w.dst.Write(t.text)
	return err
}

func (w *writer) Close() error {
	for i := range w.tasks {
		if err := w.finish(w.tasks[(w.next+i)%len(w.tasks)]); err != nil {
			return err
		}
	}
	return nil
}
