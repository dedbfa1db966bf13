package kv

import (
	"strings"
	"sync/atomic"

	"github.com/cockroachdb/pebble/v2/vfs"
)

// shield keeps write errors from Pebble, which answers them with a panic or an exit.
//
// A write that finds the disk full is given some ballast's room and goes on. Any
// other failure trips the shield for good: the disk stays as it is, which is how a
// killed process would leave it, and Pebble goes on in memory. So Pebble can still
// be read and closed, but its commits count only while failure is nil.
type shield struct {
	vfs.FS
	ballast *ballast
	// memory has the files created since the shield tripped, by their base names.
	memory  vfs.FS
	tripped atomic.Pointer[error]
	// begun is set by the first file that Pebble creates, when it has read what the disk holds.
	begun atomic.Bool
}

func newShield(disk vfs.FS, ballast *ballast) *shield {
	return &shield{FS: disk, ballast: ballast, memory: vfs.NewMem()}
}

func (s *shield) Unwrap() vfs.FS { return s.FS }

// failure returns the error that tripped the shield, or nil.
func (s *shield) failure() error {
	if err := s.tripped.Load(); err != nil {
		return *err
	}
	return nil
}

func (s *shield) trip(err error) {
	if err != nil {
		cause := err // so that only a failure allocates
		s.tripped.CompareAndSwap(nil, &cause)
	}
}

// try makes a change on the disk, and reports whether it did. The change must be safe to repeat.
func (s *shield) try(change func() error) bool {
	for s.failure() == nil {
		err := change()
		if err == nil {
			return true
		}
		if !IsDiskFull(err) || !s.ballast.shed() {
			s.trip(err)
		}
	}
	return false
}

func (s *shield) Create(name string, category vfs.DiskWriteCategory) (vfs.File, error) {
	// Pebble syncs the directory only after it creates a marker, so a power cut could
	// keep that and lose the manifest that it names.
	if strings.HasPrefix(s.PathBase(name), "marker.") && s.failure() == nil {
		s.trip(SyncDir(s.FS, s.PathDir(name)))
	}
	return s.create(name, func() (vfs.File, error) { return s.FS.Create(name, category) })
}

func (s *shield) ReuseForWrite(oldname, newname string, category vfs.DiskWriteCategory) (vfs.File, error) {
	return s.create(newname, func() (vfs.File, error) { return s.FS.ReuseForWrite(oldname, newname, category) })
}

func (s *shield) create(name string, onDisk func() (vfs.File, error)) (file vfs.File, err error) {
	s.begun.Store(true)
	readBack := strings.HasSuffix(name, ".sst")
	if s.try(func() error { file, err = onDisk(); return err }) {
		return &shieldedFile{File: file, shield: s, path: name, readBack: readBack}, nil
	}
	if file, err = s.memory.Create(s.PathBase(name), vfs.WriteCategoryUnspecified); err != nil || readBack {
		return file, err
	}
	return &shieldedFile{File: file, shield: s}, nil
}

func (s *shield) OpenDir(name string) (vfs.File, error) {
	dir, err := s.FS.OpenDir(name)
	if err != nil {
		return nil, err
	}
	return &shieldedFile{File: dir, shield: s}, nil
}

// List cannot fail once Pebble has begun, when it only looks for files to delete. An
// error that late in its Open would leave goroutines to run on what it has closed.
func (s *shield) List(dir string) ([]string, error) {
	names, err := s.FS.List(dir)
	if err != nil && s.begun.Load() {
		s.trip(err)
		return nil, nil
	}
	return names, err
}

// find returns the file system that has a file, and its name there.
func (s *shield) find(name string) (vfs.FS, string) {
	if _, err := s.memory.Stat(s.PathBase(name)); err == nil {
		return s.memory, s.PathBase(name)
	}
	return s.FS, name
}

func (s *shield) Open(name string, options ...vfs.OpenOption) (vfs.File, error) {
	fs, name := s.find(name)
	return fs.Open(name, options...)
}

func (s *shield) Stat(name string) (vfs.FileInfo, error) {
	fs, name := s.find(name)
	return fs.Stat(name)
}

func (s *shield) Rename(oldname, newname string) error {
	s.try(func() error { return s.FS.Rename(oldname, newname) })
	return nil
}

func (s *shield) Remove(name string) error {
	if s.failure() != nil {
		return nil // what has replaced the file may not be on the disk
	}
	return s.FS.Remove(name)
}

// shieldedFile drops what is written to it once its shield has tripped.
type shieldedFile struct {
	vfs.File
	shield *shield
	path   string
	// readBack marks an sstable, which must be whole to be of use. Pebble is told of
	// its loss, and writes another.
	readBack bool
}

func (f *shieldedFile) outcome() error {
	if f.readBack {
		return f.shield.failure()
	}
	return nil
}

func (f *shieldedFile) Write(p []byte) (int, error) {
	rest := p
	f.shield.try(func() error {
		n, err := f.File.Write(rest)
		rest = rest[n:]
		return err
	})
	return len(p), f.outcome()
}

func (f *shieldedFile) WriteAt(p []byte, offset int64) (int, error) {
	f.shield.try(func() error { _, err := f.File.WriteAt(p, offset); return err })
	return len(p), f.outcome()
}

// sync is never repeated: the kernel reports lost pages once, and then calls them clean.
func (f *shieldedFile) sync(sync func(vfs.File) error) error {
	if f.shield.failure() == nil {
		f.shield.trip(sync(f.File))
	}
	return f.outcome()
}

func (f *shieldedFile) Sync() error     { return f.sync(vfs.File.Sync) }
func (f *shieldedFile) SyncData() error { return f.sync(vfs.File.SyncData) }

// SyncTo only spreads the work of a later sync.
func (f *shieldedFile) SyncTo(length int64) (fullSync bool, err error) {
	return false, f.sync(func(file vfs.File) error { _, err := file.SyncTo(length); return err })
}

// Preallocate does nothing, or each log would claim a memtable's size of a disk that may be nearly full.
func (f *shieldedFile) Preallocate(offset, length int64) error { return nil }

func (f *shieldedFile) Stat() (vfs.FileInfo, error) {
	info, err := f.File.Stat()
	if err != nil {
		f.shield.trip(err)
		return vfs.NewMemFile(nil).Stat()
	}
	return info, nil
}

func (f *shieldedFile) Close() error {
	f.shield.trip(f.File.Close())
	err := f.outcome()
	if err != nil {
		_ = f.shield.FS.Remove(f.path) // to give back its room now, and not only after a repair
	}
	return err
}
