package kv

import (
	"io"
	"os"

	"github.com/cockroachdb/pebble/v2/vfs"
)

// OS returns the operating system's file system, with what it creates private to
// its owner. A umask would do the same to the files that users export.
func OS() vfs.FS { return privateFS{vfs.Default} }

type privateFS struct{ vfs.FS }

func (fs privateFS) Unwrap() vfs.FS { return fs.FS }

// restrict does what it can: some file systems have no modes, and a folder may be another user's.
func restrict(name string, mode os.FileMode) {
	// A sticky folder, such as /tmp, is meant to be shared.
	if info, err := os.Stat(name); err == nil && info.Mode().Perm()&^mode != 0 && info.Mode()&os.ModeSticky == 0 {
		_ = os.Chmod(name, info.Mode()&mode)
	}
}

func (fs privateFS) Create(name string, category vfs.DiskWriteCategory) (vfs.File, error) {
	defer restrict(name, 0o600)
	return fs.FS.Create(name, category)
}

func (fs privateFS) OpenReadWrite(name string, category vfs.DiskWriteCategory, options ...vfs.OpenOption) (vfs.File, error) {
	defer restrict(name, 0o600)
	return fs.FS.OpenReadWrite(name, category, options...)
}

func (fs privateFS) Lock(name string) (io.Closer, error) {
	defer restrict(name, 0o600)
	return fs.FS.Lock(name)
}

// MkdirAll also restricts a folder that is there already.
func (fs privateFS) MkdirAll(dir string, _ os.FileMode) error {
	defer restrict(dir, 0o700)
	return fs.FS.MkdirAll(dir, 0o700)
}
