package kv

import (
	"errors"
	"os"

	"github.com/cockroachdb/pebble/v2/vfs"
)

// MakeDir creates a directory, and any parents that it lacks, so that they
// survive a power cut. Only their owner may enter those that it creates.
func MakeDir(fs vfs.FS, dir string) error {
	parent := fs.PathDir(dir)
	if _, err := fs.Stat(dir); !errors.Is(err, os.ErrNotExist) || parent == dir {
		return fs.MkdirAll(dir, 0o700)
	}
	// A parent that exists is not ours to make private, as MkdirAll would.
	if _, err := fs.Stat(parent); errors.Is(err, os.ErrNotExist) {
		if err := MakeDir(fs, parent); err != nil {
			return err
		}
	}
	if err := fs.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	return SyncDir(fs, parent)
}

// SyncDir makes a directory's entries durable. Until then a power cut can lose
// a new file, even one that was synced.
func SyncDir(fs vfs.FS, dir string) error {
	f, err := fs.OpenDir(dir)
	if err != nil {
		return err
	}
	return errors.Join(f.Sync(), f.Close())
}
