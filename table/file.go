package table

import (
	"errors"
	"fmt"
	"log/slog"
	"math"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/pgch/pgch/kv"
	"github.com/pgch/pgch/parts"
	"github.com/pgch/pgch/sqlerr"
)

const fileSuffix = ".part"

// directory is where the files of all tables' parts are.
type directory struct {
	fs     vfs.FS
	path   string
	cache  *parts.Cache
	logger *slog.Logger
	// frozen stops deletion, once references no longer tell which files are needed.
	frozen atomic.Bool
	// freeBytes is the room on the disk when it was last measured.
	freeBytes atomic.Int64
}

func (d *directory) pathOf(id uint64) string {
	return d.fs.PathJoin(d.path, fmt.Sprintf("%08d%s", id, fileSuffix))
}

// list returns the ids of the files in the directory, which it creates if need be.
func (d *directory) list() ([]uint64, error) {
	if err := kv.MakeDir(d.fs, d.path); err != nil {
		return nil, err
	}
	names, err := d.fs.List(d.path)
	var ids []uint64
	for _, name := range names {
		number, ok := strings.CutSuffix(name, fileSuffix)
		if id, err := strconv.ParseUint(number, 10, 64); ok && err == nil {
			ids = append(ids, id)
		}
	}
	return ids, err
}

func (d *directory) sync() error { return diskError(kv.SyncDir(d.fs, d.path)) }

// remove deletes a file. If that fails, the next start will try again.
func (d *directory) remove(id uint64) {
	if err := d.fs.Remove(d.pathOf(id)); err != nil {
		d.logger.Warn("cannot delete a file that is no longer needed", "error", err)
	}
}

func (d *directory) measure() {
	free := uint64(math.MaxInt64)
	if usage, err := d.fs.GetDiskUsage(d.path); err == nil {
		free = min(free, usage.AvailBytes)
	}
	d.freeBytes.Store(int64(free))
}

// file is a finished file. Each holder of a part in it has one reference.
type file struct {
	dir    *directory
	id     uint64
	reader *parts.Reader
	refs   atomic.Int64
	sides  sideSet
}

func (d *directory) open(id uint64) *file {
	return &file{dir: d, id: id, reader: parts.Open(d.fs, d.pathOf(id), d.cache)}
}

func (f *file) release() {
	if f.refs.Add(-1) > 0 {
		return
	}
	f.sides.release()
	f.reader.Close()
	if !f.dir.frozen.Load() {
		f.dir.remove(f.id)
	}
}

// diskError gives a SQLSTATE to an error from the file system, which may be nil.
func diskError(err error) error {
	if _, ok := errors.AsType[*sqlerr.Error](err); ok || err == nil {
		return err
	}
	if errors.Is(err, syscall.ENOSPC) {
		return sqlerr.New(sqlerr.DiskFull, "could not write a part: %w", err)
	}
	return sqlerr.New(sqlerr.IOError, "could not write a part: %w", err)
}
