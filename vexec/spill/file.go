// Package spill keeps the rows that an operator has no memory for in temporary files.
//
// A file is a series of chunks, each of at most column.BlockRows rows. It has no directory, since it
// never outlives the process: whoever wrote a chunk remembers where it is, and the columns' types.
//
//	chunk   = (0 column... | 1 s2(column...)) crc32c:32
//	column  = form:8 [numbers, 1 for each NULL] values
//	values  = base:64 step:64 numbers | 64-bit words | strings | count:32 strings numbers
//	numbers = least:32 width:8 packed
//	strings = numbers, their sizes, then their bytes
package spill

import (
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"sync"
	"sync/atomic"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/klauspost/compress/s2"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/kv"
	"github.com/pgch/pgch/sqlerr"
)

// Folder holds the temporary files of one server. It is safe for concurrent use.
type Folder struct {
	fs    vfs.FS
	dir   string
	files atomic.Int64
}

// OpenFolder returns the folder "tmp" of a data folder, which the caller must have locked. It
// removes what an earlier process left there, and is of use even if that fails. fs may be nil.
func OpenFolder(fs vfs.FS, data string) (*Folder, error) {
	if fs == nil {
		fs = kv.OS()
	}
	dir := fs.PathJoin(data, "tmp")
	return &Folder{fs: fs, dir: dir}, failure("clear", fs.RemoveAll(dir))
}

func failure(verb string, cause error) error {
	switch {
	case cause == nil:
		return nil
	case kv.IsDiskFull(cause):
		return sqlerr.New(sqlerr.DiskFull, "could not %s temporary files: %w", verb, cause).
			WithHint("The query's rows fit neither in its memory nor on the data folder's disk.")
	}
	return sqlerr.New(sqlerr.IOError, "could not %s temporary files: %w", verb, cause)
}

// File is safe for concurrent use, but for Close. It reaches the disk at its first write.
type File struct {
	folder *Folder
	path   string
	// written is told the size of each write.
	written func(bytes int)

	mu   sync.Mutex
	file vfs.File
	size int64
}

// NewFile returns an empty file that reports the size of each write.
func (f *Folder) NewFile(written func(bytes int)) *File {
	return &File{folder: f, path: f.fs.PathJoin(f.dir, fmt.Sprintf("%d.spill", f.files.Add(1))), written: written}
}

func (f *File) append(data []byte) (offset int64, err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.file == nil {
		if err := f.folder.fs.MkdirAll(f.folder.dir, 0o700); err != nil {
			return 0, failure("create", err)
		}
		file, err := f.folder.fs.Create(f.path, vfs.WriteCategoryUnspecified)
		if err != nil {
			return 0, failure("create", err)
		}
		f.file = file
	}
	offset = f.size
	n, err := f.file.Write(data)
	f.size += int64(n)
	f.written(n)
	return offset, failure("write", err)
}

// Close removes the file. One that cannot be removed goes at the next start. f may be nil.
func (f *File) Close() {
	if f != nil && f.file != nil {
		_ = f.file.Close()
		_ = f.folder.fs.Remove(f.path)
		f.file = nil
	}
}

// Chunk tells where some rows are in a File.
type Chunk struct {
	offset int64
	size   uint32
	Rows   uint32
	// Bytes is the memory that the rows take once they are read and Flat.
	Bytes uint32
}

const (
	// chunkBytes bounds a chunk of more than one row, and so what a merge holds of each of its inputs.
	chunkBytes = 512 << 10
	// maxRowBytes keeps sizes within 32 bits.
	maxRowBytes = 1 << 31
	// restChunks is how long compression rests after a chunk on which it did not pay.
	restChunks = 15
	// writeBytes is how much a Writer gathers before it writes.
	writeBytes   = 1 << 20
	checksumSize = 4
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// Writer encodes chunks, and then writes many at once. It belongs to one worker.
type Writer struct {
	encoder
	view       column.Batch
	pending    []byte
	compressed []byte
	chunks     []Chunk
	// written counts the chunks that are no longer pending.
	written, resting int
}

// Add encodes any number of rows, and returns how many chunks there have been since the last Flush.
func (w *Writer) Add(f *File, b *column.Batch) (chunks int, err error) {
	for lo := 0; lo < b.Len; lo += w.view.Len {
		w.view.Borrow(b, lo, min(b.Len, lo+column.BlockRows))
		bytes := w.flatBytes(&w.view)
		for bytes > chunkBytes && w.view.Len > 1 {
			w.view.Borrow(b, lo, lo+max(1, w.view.Len*(chunkBytes*7/8)/bytes))
			bytes = w.flatBytes(&w.view)
		}
		if bytes > maxRowBytes {
			return 0, sqlerr.New(sqlerr.ProgramLimitExceeded, "a row of %d bytes is too large for a temporary file", bytes)
		}
		start := len(w.pending)
		w.pending = w.compress(w.appendBatch(append(w.pending, 0), &w.view), start)
		w.pending = binary.LittleEndian.AppendUint32(w.pending, crc32.Checksum(w.pending[start:], castagnoli))
		w.chunks = append(w.chunks, Chunk{int64(start), uint32(len(w.pending) - start), uint32(w.view.Len), uint32(bytes)})
		if len(w.pending) >= writeBytes {
			if err := w.write(f); err != nil {
				return 0, err
			}
		}
	}
	return len(w.chunks), nil
}

// compress shrinks the chunk at the end of data, if that saves a quarter of it.
func (w *Writer) compress(data []byte, start int) []byte {
	if w.resting > 0 {
		w.resting--
		return data
	}
	plain := data[start+1:]
	if w.compressed = s2.Encode(w.compressed[:cap(w.compressed)], plain); 4*len(w.compressed) > 3*len(plain) {
		w.resting = restChunks
		return data
	}
	return append(append(data[:start], 1), w.compressed...)
}

func (w *Writer) write(f *File) error {
	if len(w.pending) == 0 {
		return nil
	}
	offset, err := f.append(w.pending)
	for ; w.written < len(w.chunks); w.written++ {
		w.chunks[w.written].offset += offset
	}
	w.pending = w.pending[:0]
	return err
}

// Flush writes what is pending, and returns the chunks since the last Flush, all of which
// must be for f. The list is valid until the next Add.
func (w *Writer) Flush(f *File) ([]Chunk, error) {
	err, chunks := w.write(f), w.chunks
	w.chunks, w.written = w.chunks[:0], 0
	return chunks, err
}

// Reader belongs to one worker.
type Reader struct {
	decoder
	stored, plain []byte
}

// Read makes dst the rows of a chunk. dst's vectors must have the types that were written.
func (r *Reader) Read(dst *column.Batch, f *File, c Chunk) (err error) {
	r.stored = column.Resize(r.stored, int(c.size))
	if n, err := f.file.ReadAt(r.stored, c.offset); n < len(r.stored) {
		return failure("read", err)
	}
	end := len(r.stored) - checksumSize
	if crc32.Checksum(r.stored[:end], castagnoli) != binary.LittleEndian.Uint32(r.stored[end:]) {
		return sqlerr.New(sqlerr.DataCorrupted, "temporary file %q is damaged at offset %d", f.path, c.offset)
	}
	if r.rest = r.stored[1:end]; r.stored[0] == 1 {
		if r.plain, err = s2.Decode(r.plain, r.rest); err != nil {
			return failure("read", err)
		}
		r.rest = r.plain
	}
	dst.Len = int(c.Rows)
	for _, v := range dst.Cols {
		r.vector(v, dst.Len)
	}
	return nil
}
