package parts

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"sync"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/kv"
	"github.com/pgch/pgch/sqlerr"
)

// A file is opened whenever it is read, and stays open until the cache wants its descriptor.
type file struct {
	fs    vfs.FS
	path  string
	cache *clock
	// explain may be nil.
	explain func(offset int64, err *sqlerr.Error) error
	resident

	mu     sync.RWMutex
	handle vfs.File // nil unless open
	closed bool
}

// with calls use on the open file.
func (f *file) with(use func(vfs.File) error) error {
	f.touch()
	f.mu.RLock()
	if f.handle != nil {
		defer f.mu.RUnlock()
		return use(f.handle)
	}
	f.mu.RUnlock()

	opened, err := f.openAnd(use)
	if opened {
		f.cache.admit(&f.resident, 1, f.evict)
	}
	return err
}

func (f *file) openAnd(use func(vfs.File) error) (opened bool, err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.closed {
		return false, fs.ErrClosed
	}
	if f.handle == nil {
		handle, err := f.fs.Open(f.path)
		if err != nil {
			return false, err
		}
		f.handle, opened = handle, true
	}
	return opened, use(f.handle)
}

func (f *file) evict() {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.handle != nil {
		_ = f.handle.Close() // nothing was written, so nothing can be lost
		f.handle = nil
	}
}

func (f *file) close() {
	f.mu.Lock()
	f.closed = true
	f.mu.Unlock()
	f.cache.remove(&f.resident)
	f.evict()
}

func (f *file) size() (size int64, err error) {
	err = f.with(func(handle vfs.File) error {
		info, err := handle.Stat()
		if err == nil {
			size = info.Size()
		}
		return err
	})
	if err != nil {
		return 0, f.unreadable(inDirectory, 0, err)
	}
	return size, nil
}

// A place is the column that an offset belongs to, or inDirectory.
type place int64

const inDirectory place = -1

func (p place) String() string {
	if p == inDirectory {
		return "directory"
	}
	return fmt.Sprintf("column %d", int64(p))
}

// read fills buf from offset on.
func (f *file) read(where place, buf []byte, offset int64) error {
	err := f.with(func(handle vfs.File) error {
		if n, err := handle.ReadAt(buf, offset); n < len(buf) {
			return err
		}
		return nil
	})
	if err != nil {
		return f.unreadable(where, offset, err)
	}
	return nil
}

func (f *file) unreadable(where place, offset int64, cause error) error {
	switch {
	case errors.Is(cause, io.EOF):
		return f.damage(where, offset, errTruncated)
	case errors.Is(cause, fs.ErrNotExist):
		return f.report(wholeFile, sqlerr.New(sqlerr.DataCorrupted, "part file %q is missing", f.path))
	}
	return f.report(offset, ioError("read", f.path, cause))
}

// wholeFile is the offset of a failure that concerns every row group.
const wholeFile = math.MaxInt64

func (f *file) report(offset int64, err *sqlerr.Error) error {
	f.evict() // so that the next read finds a file that has been put in its place
	if f.explain == nil {
		return err
	}
	return f.explain(offset, err)
}

// parse reads one frame and decodes it.
func (f *file) parse(where place, offset int64, size, limit int, decode func(*decoder) error) error {
	d := decoders.Get().(*decoder)
	defer decoders.Put(d)
	d.frame = column.Resize(d.frame, size)
	if err := f.read(where, d.frame, offset); err != nil {
		return err
	}
	err := d.open(d.frame, offset, limit)
	if err == nil {
		err = decode(d)
	}
	return f.damage(where, offset, err)
}

// damage says where cause, which may be nil, was found.
func (f *file) damage(where place, offset int64, cause error) error {
	if cause == nil {
		return nil
	}
	return f.report(offset, sqlerr.New(sqlerr.DataCorrupted, "part file %q is damaged: %v, offset %d: %w", f.path, where, offset, cause))
}

func ioError(verb, path string, cause error) *sqlerr.Error {
	return sqlerr.New(kv.DiskCode(cause), "could not %s part file %q: %w", verb, path, cause)
}
