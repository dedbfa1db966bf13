package kv

import (
	"strings"

	"github.com/cockroachdb/pebble/v2/vfs"
)

// A log is filled with zeros past its end by as much as it holds, within these bounds.
const zeroAhead, maxZeroAhead = 128 << 10, 1 << 20

// zeroAheadFS makes Pebble's new log files overwrite zeros instead of growing. A
// sync of a file that has grown must write its size as well as its data, which
// is a second trip to the disk for every commit. Pebble reads zeros as the log's end.
type zeroAheadFS struct{ vfs.FS }

func (fs zeroAheadFS) Unwrap() vfs.FS { return fs.FS }

func (fs zeroAheadFS) Create(name string, category vfs.DiskWriteCategory) (vfs.File, error) {
	file, err := fs.FS.Create(name, category)
	if err != nil || !strings.HasSuffix(name, ".log") {
		return file, err
	}
	return &zeroAheadFile{File: file}, nil
}

type zeroAheadFile struct {
	vfs.File
	written, zeroed int64
}

func (f *zeroAheadFile) Write(p []byte) (int, error) {
	// The zeros go a page at a time: after one large write the kernel would keep
	// them as one large page, and write all of it back at every sync.
	const page = 4 << 10
	n, err := f.File.Write(p)
	if f.written += int64(n); err != nil || f.written < f.zeroed || n > zeroAhead/8 {
		return n, err
	}
	zeros := make([]byte, page)
	for f.zeroed = f.written; err == nil && f.zeroed < f.written+min(max(f.written, zeroAhead), maxZeroAhead); {
		var filled int
		clear(zeros) // a write may change its argument
		filled, err = f.File.WriteAt(zeros[f.zeroed%page:], f.zeroed)
		f.zeroed += int64(filled)
	}
	return n, err
}
