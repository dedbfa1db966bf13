package kv

import (
	"errors"
	"syscall"
	"time"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/pgch/pgch/sqlerr"
)

// reopenShare is how many times as long as a failed reopening took must pass before the next.
const reopenShare = 10

// ErrInDoubt is the cause of CommitOrKeep's error.
var ErrInDoubt = errors.New("the commit is not on the disk yet")

// IsDiskFull reports whether err says that a disk, a quota or the limit on a file's size leaves no room.
func IsDiskFull(err error) bool {
	return vfs.IsNoSpaceError(err) || errors.Is(err, syscall.EDQUOT) || errors.Is(err, syscall.EFBIG)
}

// DiskCode returns the SQLSTATE for an error from the file system.
func DiskCode(err error) sqlerr.Code {
	if IsDiskFull(err) {
		return sqlerr.DiskFull
	}
	return sqlerr.IOError
}

// Sound reports whether all that has been committed is on the disk, and more can be. It never waits.
func (db *DB) Sound() bool { return db.shield.Load().failure() == nil && !db.behind.Load() }

// Repair returns nil once the store is Sound. After a failed write it opens Pebble
// again from what the disk has, and commits the batches that were kept.
func (db *DB) Repair() error {
	if db.Sound() {
		return nil
	}
	db.mu.Lock()
	defer db.mu.Unlock()
	if db.Sound() {
		return nil
	}
	if !db.behind.Swap(true) || db.failure == nil {
		db.failure = db.shield.Load().failure()
		db.logger.Error("the metadata store cannot be written, and commits fail until it can", "error", db.failure)
	}
	if time.Now().After(db.nextReopen) && db.probe() {
		started := time.Now()
		if db.failure = db.reopen(); db.failure == nil {
			db.kept = nil
			db.behind.Store(false)
			db.logger.Info("the metadata store can be written again")
			return nil
		}
		db.nextReopen = time.Now().Add(reopenShare * time.Since(started))
	}
	return sqlerr.New(DiskCode(db.failure), "could not write to the data directory: %w", db.failure).
		WithHint("Writes resume by themselves when the disk takes them again.")
}

// probe tells cheaply whether the disk is worth giving up a Pebble that can at least be read.
func (db *DB) probe() bool {
	fs, path := newShield(db.fs, db.ballast), db.fs.PathJoin(db.dir, "PROBE")
	file, err := fs.Create(path, vfs.WriteCategoryUnspecified)
	if err == nil {
		_, err = file.Write(make([]byte, zeroAhead))
		err = errors.Join(err, file.Sync(), file.Close())
	}
	_ = db.fs.Remove(path) // the next probe replaces it
	return err == nil && fs.failure() == nil
}

func (db *DB) reopen() error {
	if db.pebble != nil {
		_ = db.pebble.Close() // it has not touched the disk since it failed
		db.pebble = nil
	}
	if err := db.start(); err != nil {
		return err
	}
	for _, contents := range db.kept { // in order, so it does no harm if some are there already
		if err := db.apply(contents); err != nil {
			return err
		}
	}
	return db.shield.Load().failure()
}

// apply commits a batch from its bytes, which it leaves as they are.
func (db *DB) apply(contents []byte) error {
	source, batch := new(pebble.Batch), db.pebble.NewBatch()
	err := source.SetRepr(contents)
	if err == nil {
		err = batch.Apply(source, nil)
	}
	if err == nil {
		err = batch.Commit(pebble.Sync)
	}
	return errors.Join(err, batch.Close())
}

// Tend repairs the store and restores its ballast, if they need it. It is to be called every second or so.
func (db *DB) Tend() {
	if db.Repair() != nil {
		return
	}
	if err := db.ballast.fill(); err != nil {
		db.logger.Debug("cannot set room aside on the disk", "error", err)
	}
}
