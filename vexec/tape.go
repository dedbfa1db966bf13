package vexec

import (
	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/vexec/spill"
)

// tape is a series of rows in a temporary file, which it may share with others.
type tape struct {
	file   *spill.File
	types  []*column.Type
	chunks []spill.Chunk
	// bytes is the memory that the rows would take, and widest that of the largest chunk.
	rows, bytes, widest int
}

func (t *tape) extend(chunks []spill.Chunk) {
	t.chunks = append(t.chunks, chunks...)
	for _, c := range chunks {
		t.rows, t.bytes, t.widest = t.rows+int(c.Rows), t.bytes+int(c.Bytes), max(t.widest, int(c.Bytes))
	}
}

// tapeWriter writes one tape from start to end.
type tapeWriter struct {
	tape
	writer spill.Writer
}

func (w *tapeWriter) write(b *column.Batch) error {
	if w.types == nil {
		w.types = typesOfBatch(b)
	}
	_, err := w.writer.Add(w.file, b)
	return err
}

func (w *tapeWriter) finish() (*tape, error) {
	chunks, err := w.writer.Flush(w.file)
	t := w.tape
	t.extend(chunks)
	return &t, err
}

func typesOfBatch(b *column.Batch) []*column.Type {
	types := make([]*column.Type, len(b.Cols))
	for i, v := range b.Cols {
		types[i] = v.Type
	}
	return types
}

// maxPlayedBytes bounds a batch that is put together from small chunks.
const maxPlayedBytes = 1 << 20

// play visits the rows in order, in batches that are as full as they can be.
func (t *tape) play(r *run, reader *spill.Reader, visit func(*column.Batch) error) error {
	chunk, joined, bytes := column.NewBatch(t.types), column.NewBatch(t.types), 0
	for i, c := range t.chunks {
		if err := reader.Read(chunk, t.file, c); err != nil {
			return err
		}
		joined.Append(chunk)
		bytes += int(c.Bytes)
		if i+1 < len(t.chunks) && joined.Len+int(t.chunks[i+1].Rows) <= column.BlockRows && bytes < maxPlayedBytes {
			continue
		}
		if err := r.proceed(); err != nil {
			return err
		}
		if err := visit(joined); err != nil {
			return err
		}
		joined.Reset()
		bytes = 0
	}
	return nil
}
