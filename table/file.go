package table

import (
	"errors"
	"fmt"
	"log/slog"
	"math"
	"os"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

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
	// freeBytes is the room on the disk when it was last measured, which was measuredAt after opened.
	freeBytes, measuredAt atomic.Int64
	opened                time.Time

	// store tells which parts a damaged file holds, and whether commits are reaching the disk.
	store *Store
	// doomed is the files that only a commit which is not on the disk yet has made needless.
	dooming sync.Mutex
	doomed  []uint64
}

// LendToCache is parts.Cache.Lend, for the store's.
func (s *Store) LendToCache(bytes int64) { s.dir.cache.Lend(bytes) }

// openDirectory gives the store its folder of parts, and fits its reserve to the disk.
func (s *Store) openDirectory(fs vfs.FS, dataDir string, cacheBytes int64) {
	s.dir = &directory{fs: fs, path: fs.PathJoin(dataDir, "parts"), cache: parts.NewCache(cacheBytes), logger: s.logger, opened: time.Now(), store: s}
	if usage, err := fs.GetDiskUsage(dataDir); err == nil && usage.TotalBytes > 0 {
		s.limits.reserveBytes = int64(min(uint64(s.limits.reserveBytes), usage.TotalBytes/diskReserveShare))
	}
}

func (d *directory) pathOf(id uint64) string {
	return d.fs.PathJoin(d.path, fmt.Sprintf("%08d%s", id, fileSuffix))
}

// list returns the ids of the files in the directory, which it creates if need be.
func (d *directory) list() ([]uint64, error) {
	if err := errors.Join(kv.MakeDir(d.fs, d.fs.PathDir(d.path)), kv.MakeDir(d.fs, d.path)); err != nil {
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

// link gives a file a second number. A missing one stays missing under that, so that its parts can be detached.
func (d *directory) link(from, to uint64) error {
	err := vfs.LinkOrCopy(d.fs, d.pathOf(from), d.pathOf(to))
	if err == nil || errors.Is(err, os.ErrNotExist) {
		return nil
	}
	d.remove(to) // half a copy
	return diskError(err)
}

// remove deletes a file. If that fails, the next start will try again.
func (d *directory) remove(id uint64) {
	if !d.store.db.Sound() {
		d.dooming.Lock()
		defer d.dooming.Unlock()
		d.doomed = append(d.doomed, id)
	} else if err := d.fs.Remove(d.pathOf(id)); err != nil && !errors.Is(err, os.ErrNotExist) {
		d.logger.Warn("cannot delete a file that is no longer needed", "error", err)
	}
}

func (d *directory) removeDoomed() {
	d.dooming.Lock()
	doomed := d.doomed
	d.doomed = nil
	d.dooming.Unlock()
	for _, id := range doomed {
		d.remove(id)
	}
}

func (d *directory) measure() {
	free := uint64(math.MaxInt64)
	if usage, err := d.fs.GetDiskUsage(d.path); err == nil {
		free = min(free, usage.AvailBytes)
	}
	d.freeBytes.Store(int64(free))
	d.measuredAt.Store(int64(time.Since(d.opened)))
}

// file is a finished file. Each holder of a part in it has one reference.
type file struct {
	dir    *directory
	id     uint64
	reader *parts.Reader
	refs   atomic.Int64
	sides  sideSet
	damage damage
}

func (d *directory) open(id uint64) *file {
	f := &file{dir: d, id: id, reader: parts.Open(d.fs, d.pathOf(id), d.cache)}
	f.reader.OnFailure(f.explain)
	return f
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
	return sqlerr.New(kv.DiskCode(err), "could not write a part: %w", err)
}

// Disk returns the folder of the parts, and the room on its file system.
func (s *Store) Disk() (path string, usage vfs.DiskUsage, err error) {
	usage, err = s.dir.fs.GetDiskUsage(s.dir.path)
	return s.dir.path, usage, err
}
