package parts

import (
	"io/fs"
	"slices"
	"strings"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/klauspost/compress/zstd"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/sqlerr"
)

// Column describes a column of a part. Readers find it by ID, and ignore Method, Level and Key.
type Column struct {
	ID   uint32
	Type *column.Type
	// Method is "ZSTD", "NONE", or "LZ4" or empty for LZ4.
	Method string
	// Level is ZSTD's, from 1 to 22, or 0 for 1.
	Level int
	// Key says that rows are sorted or grouped by it, so that even distinct strings get a dictionary.
	Key bool
	// Absent, if not nil, is a row that a reader repeats where a part lacks the column.
	Absent *column.Vector
}

func (c Column) codec() (codec, error) {
	switch strings.ToUpper(c.Method) {
	case "", "LZ4":
		return codec{method: methodLZ4}, nil
	case "ZSTD":
		return codec{methodZSTD, zstd.EncoderLevelFromZstd(c.Level)}, nil
	case "NONE":
		return codec{}, nil
	}
	return codec{}, sqlerr.Unsupported("compression method %q", c.Method)
}

// Info describes a finished part. RawBytes is the size of its values before any encoding.
type Info struct {
	Rows, Bytes, RawBytes int64
}

// flushBytes makes writes large enough that their number does not matter, and
// small enough that the buffer stays in the L2 cache.
const flushBytes = 256 << 10

// Writer writes one part. After an error, every call but Abort returns it again.
type Writer struct {
	fs      vfs.FS
	path    string
	file    vfs.File // nil once closed
	e       *encoder
	flushed int64
	err     error
	done    bool

	codecs  []codec
	keys    []bool
	leading leadingKey
	dir     directory
	info    Info
}

// NewWriter creates a part file. leadingKey is the index of the column that the
// rows are sorted by first, or -1. The caller must Finish or Abort the writer.
func NewWriter(fs vfs.FS, path string, cols []Column, leadingKey int) (*Writer, error) {
	w := &Writer{fs: fs, path: path}
	w.leading.column = leadingKey
	for _, c := range cols {
		how, err := c.codec()
		if err != nil {
			return nil, err
		}
		w.codecs, w.keys = append(w.codecs, how), append(w.keys, c.Key)
		w.dir.columns = append(w.dir.columns, storedColumn{c.ID, c.Type.Class()})
	}
	file, err := fs.Create(path, vfs.WriteCategoryUnspecified)
	if err != nil {
		return nil, ioError("create", path, err)
	}
	w.file, w.e = file, encoders.Get().(*encoder)
	w.e.out = w.e.out[:0]
	return w, nil
}

// WriteGroup adds a row group, with vectors of any shape in the order of the
// writer's columns. It neither keeps nor changes them.
func (w *Writer) WriteGroup(b *column.Batch) error {
	if w.err == nil && b.Len > 0 {
		w.writeGroup(b)
	}
	return w.err
}

func (w *Writer) writeGroup(b *column.Batch) {
	defer sqlerr.Recover(&w.err) // the vectors may come from a damaged part
	if b.Len > maxGroupRows {
		w.fail(sqlerr.New(sqlerr.ProgramLimitExceeded, "a row group cannot have more than %d rows", maxGroupRows))
	}
	if !slices.EqualFunc(b.Cols, w.dir.columns, func(v *column.Vector, c storedColumn) bool {
		return v.Len == b.Len && v.Type.Class() == c.class
	}) {
		w.fail(sqlerr.New(sqlerr.InternalError, "a row group does not match the columns of part file %q", w.path))
	}
	for i := 0; i < len(b.Cols) && w.err == nil; i++ {
		w.writeChunk(i, b.Cols[i])
	}
	w.dir.rows = append(w.dir.rows, b.Len)
	w.info.Rows += int64(b.Len)
}

// Finish completes, syncs and closes the file. Syncing its directory is up to the caller.
func (w *Writer) Finish() (Info, error) {
	if w.err != nil {
		return Info{}, w.err
	}
	size, _ := w.writeFrame(appendDirectory(w.e.payload[:0], &w.dir), codec{}, 0)
	w.e.out = appendTrailer(w.e.out, w.offset(), size, formatVersion)
	if w.flush(); w.err == nil {
		w.check("sync", w.file.Sync())
	}
	if w.close(); w.err != nil {
		return Info{}, w.err
	}
	w.info.Bytes, w.done = w.flushed, true
	w.check("write", fs.ErrClosed)
	return w.info, nil
}

// Abort removes the file, unless Finish has succeeded.
func (w *Writer) Abort() {
	if w.done {
		return
	}
	w.close()
	_ = w.fs.Remove(w.path) // a file that no commit names is removed at the next start
	w.done = true
	w.check("write", fs.ErrClosed)
}

func (w *Writer) close() {
	if w.file != nil {
		w.check("close", w.file.Close())
		w.e.flat.Nulls = nil // the caller's
		encoders.Put(w.e)
		w.file, w.e = nil, nil
	}
}

func (w *Writer) offset() int64 { return w.flushed + int64(len(w.e.out)) }

// writeFrame writes a payload that was built in the encoder's buffer, as in appendFrame.
func (w *Writer) writeFrame(payload []byte, how codec, worthwhile int) (size int, compressed bool) {
	e, offset := w.e, w.offset()
	e.payload = payload
	e.out, compressed = e.appendFrame(e.out, payload, offset, how, worthwhile)
	if len(e.out) >= flushBytes {
		w.flush()
	}
	return int(w.offset() - offset), compressed
}

func (w *Writer) flush() {
	if w.err == nil {
		_, err := w.file.Write(w.e.out)
		w.check("write", err)
	}
	w.flushed, w.e.out = w.offset(), w.e.out[:0]
}

func (w *Writer) check(verb string, err error) {
	if err != nil {
		w.fail(ioError(verb, w.path, err))
	}
}

func (w *Writer) fail(err error) {
	if w.err == nil {
		w.err = err
	}
}
