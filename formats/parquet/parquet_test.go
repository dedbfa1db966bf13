package parquet

import (
	"bytes"
	"context"
	"errors"
	"io"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/formats"
	"github.com/pgch/pgch/sqlerr"
)

// memoryFile is an Input that counts what is read from it.
type memoryFile struct {
	data         []byte
	reads, bytes atomic.Int64
}

func (m *memoryFile) Name() string { return "test.parquet" }
func (m *memoryFile) Size() int64  { return int64(len(m.data)) }
func (m *memoryFile) Close() error { return nil }

func (m *memoryFile) Stream(context.Context) (io.ReadCloser, error) {
	return nil, errors.ErrUnsupported
}

func (m *memoryFile) Random(context.Context) (formats.RandomReader, error) { return m, nil }

func (m *memoryFile) ReadAt(dst []byte, offset int64) (int, error) {
	m.reads.Add(1)
	m.bytes.Add(int64(len(dst)))
	return bytes.NewReader(m.data).ReadAt(dst, offset)
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// settings takes names and values in turn. Its casts go through text.
func settings(pairs ...string) formats.Settings {
	return formats.Settings{
		Lookup: func(name string) (string, bool) {
			for i := 0; i < len(pairs); i += 2 {
				if pairs[i] == name {
					return pairs[i+1], true
				}
			}
			return "", false
		},
		Cast: func(v *column.Vector, to *column.Type) (*column.Vector, error) { return parse(to, texts(v)...) },
	}
}

const null = "NULL"

func texts(v *column.Vector) []string {
	encode, out := column.TextEncoder(v.Type, column.TextOptions{}), make([]string, v.Len)
	for row := range out {
		if out[row] = null; !v.IsNull(row) {
			out[row] = string(encode(nil, v, row))
		}
	}
	return out
}

func parse(t *column.Type, values ...string) (*column.Vector, error) {
	v, nulls := column.NewVector(t, 0), make([]bool, len(values))
	for i, value := range values {
		nulls[i] = value == null
	}
	_, err := column.DecodeNullable(column.TextDecoder(t, column.TextOptions{}), v, values, nulls)
	return v, err
}

func writeFile(fields []column.Field, s formats.Settings, batches ...*column.Batch) ([]byte, error) {
	var out bytes.Buffer
	w, err := newWriter(&out, fields, s)
	if err != nil {
		return nil, err
	}
	for _, b := range batches {
		if err := w.Write(b); err != nil {
			return nil, err
		}
	}
	err = w.Close()
	return out.Bytes(), err
}

// writeColumn makes a file whose one column is x.
func writeColumn(v *column.Vector, s formats.Settings) ([]byte, error) {
	return writeFile(fieldX(v.Type), s, &column.Batch{Cols: []*column.Vector{v}, Len: v.Len})
}

func fieldX(t *column.Type) []column.Field { return []column.Field{{Name: "x", Type: t}} }

func eachSegment(in formats.Input, r formats.Request, visit func(column.Segment) error) error {
	p, err := read(context.Background(), in, r)
	if err != nil {
		return err
	}
	defer p.Close()
	for {
		opener, err := p.Next()
		if err == io.EOF {
			return nil
		}
		segment, err := opener.Open()
		if err == nil {
			err = visit(segment)
		}
		if err != nil {
			return err
		}
	}
}

func requestAll(fields []column.Field, s formats.Settings) formats.Request {
	r := formats.Request{Settings: s, Fields: fields}
	for i := range fields {
		r.Columns = append(r.Columns, i)
	}
	return r
}

// readFile infers the fields if they are nil.
func readFile(data []byte, fields []column.Field, s formats.Settings) (_ *column.Batch, err error) {
	in := &memoryFile{data: data}
	if fields == nil {
		if fields, err = infer(context.Background(), in, s); err != nil {
			return nil, err
		}
	}
	all := column.NewBatch(column.FieldTypes(fields))
	return all, eachSegment(in, requestAll(fields, s), func(segment column.Segment) error {
		var v column.Vector
		for col := range fields {
			reader := must(segment.Column(col))
			for block := range segment.Blocks() {
				if err := reader.Read(&v, block); err != nil {
					return err
				}
				all.Cols[col].Append(&v)
			}
		}
		return nil
	})
}

func wantError(t *testing.T, err error, code sqlerr.Code, words string) {
	t.Helper()
	if err == nil {
		t.Errorf("no error, want %s with %q", code, words)
	} else if e := sqlerr.From(err); e.Code != code || !strings.Contains(e.Message+" "+e.Where, words) {
		t.Errorf("got %s %q at %q, want %s with %q", e.Code, e.Message, e.Where, code, words)
	}
}
