// Package kv keeps a server's metadata and its log of small inserts in Pebble.
//
// A key is one byte that names its space, then its parts. Numbers are 64 bits
// and big-endian, so keys sort as their numbers do.
//
//	V                     the format version of the whole data directory
//	c                     the last sequence number and the last id given out
//	n schema              a schema's definition
//	t table               a table's definition
//	v view                a view's definition
//	r name                a role
//	p table file group    a part: where its rows are, its partition and size
//	m table file group n  page n of the mask of a part's deleted rows
//	s table file group id where the rows are that an index or summary derived from a part
//	e time table file group a part that a TTL gives work from that time on
//	w                     a time that no reading of the TTL's clock has passed
//	x table file group    a detached part, with its mask and the definition that it had
//	k table number        a deduplication token
//	d sequence            how many values of an identity column's sequence may have been drawn
//	f table               the sequence number up to which the log's rows for the table are in parts
//	h view                a view's last refresh
//	l sequence            the rows, of any tables, that one commit logged, and the logged rows that it deleted
//
// Every write is an atomic, synced Batch. Pebble shows a batch to readers before
// its sync ends, so a server serves queries from memory. After startup only the
// TTL's cleaner reads this store. If the log cannot be written, nobody can know what is on the
// disk: the process exits, and the next start finds out.
//
// A DB is safe for concurrent use. A Batch belongs to one goroutine.
package kv

import (
	"errors"
	"fmt"
	"log/slog"
	"os"
	"strconv"
	"syscall"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/vfs"
)

// FormatVersion rises whenever an older build would misread what a newer one stores.
const FormatVersion = 3

const (
	// pebbleFormat is named because Pebble upgrades a store for good to whatever it
	// is asked for. This one can tell a damaged log from the end of the log.
	pebbleFormat = pebble.FormatTableFormatV6
	// memTableSize lets log records be trimmed before they reach an sstable. At
	// Pebble's default of 4 MiB, half of all logged bytes are written again.
	memTableSize = 64 << 20
)

// ErrLocked means that another server is using the directory.
var ErrLocked = errors.New("another pgch server is using it")

// DB is an open store.
type DB struct {
	pebble *pebble.DB
	lock   *pebble.Lock
}

// Open locks dir and opens the store in it, creating both if need be.
func Open(fs vfs.FS, dir string, logger *slog.Logger) (*DB, error) {
	if err := MakeDir(fs, dir); err != nil {
		return nil, err
	}
	lock, err := pebble.LockDirectory(dir, fs)
	if err != nil {
		if errors.Is(err, syscall.EAGAIN) {
			err = ErrLocked
		}
		return nil, fmt.Errorf("cannot lock %s: %w", dir, err)
	}
	store, err := pebble.Open(dir, &pebble.Options{
		FS: zeroAheadFS{fs}, Lock: lock, Logger: pebbleLogger{logger},
		FormatMajorVersion: pebbleFormat, MemTableSize: memTableSize,
	})
	if err != nil {
		return nil, errors.Join(fmt.Errorf("cannot open %s: %w", dir, err), lock.Close())
	}
	db := &DB{store, lock}
	if err := db.checkVersion(dir); err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return db, nil
}

func (db *DB) checkVersion(dir string) error {
	var stored string
	if err := db.Scan(version, func(_ Key, value []byte) error { stored = string(value); return nil }); err != nil {
		return err
	}
	if stored == "" {
		b := db.NewBatch()
		b.Set(version.Key(), []byte(strconv.Itoa(FormatVersion)))
		return b.Commit()
	}
	if n, err := strconv.Atoi(stored); err != nil || n > FormatVersion {
		return fmt.Errorf("%s has storage format %s, and this pgch reads formats up to %d: run a newer pgch", dir, stored, FormatVersion)
	}
	return nil
}

// Close closes the store and unlocks its directory.
func (db *DB) Close() error { return errors.Join(db.pebble.Close(), db.lock.Close()) }

// Scan visits a space in key order. The key and value are valid only during the call.
func (db *DB) Scan(space Space, visit func(key Key, value []byte) error) error {
	return db.ScanRange(space.Key(), (space + 1).Key(), visit)
}

// ScanRange is Scan from one key up to, but not including, another.
func (db *DB) ScanRange(from, to Key, visit func(key Key, value []byte) error) (err error) {
	it, err := db.pebble.NewIter(&pebble.IterOptions{LowerBound: from, UpperBound: to})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, it.Close()) }()
	for it.First(); it.Valid(); it.Next() {
		value, err := it.ValueAndErr()
		if err != nil {
			return err
		}
		if err := visit(it.Key(), value); err != nil {
			return err
		}
	}
	return nil
}

// Batch is a set of writes that take effect together. It copies its arguments,
// and keeps the first error for Commit to return.
type Batch struct {
	pebble *pebble.Batch
	err    error
}

// NewBatch starts a batch, which must end in Commit or Discard.
func (db *DB) NewBatch() *Batch { return &Batch{pebble: db.pebble.NewBatch()} }

// Set stores a value.
func (b *Batch) Set(key Key, value []byte) { b.note(b.pebble.Set(key, value, nil)) }

// Delete removes a key, if it is there.
func (b *Batch) Delete(key Key) { b.note(b.pebble.Delete(key, nil)) }

// AppendLog stores the log record of a commit.
func (b *Batch) AppendLog(sequence uint64, record []byte) { b.Set(Log.Key(sequence), record) }

// TrimLog removes the log records from one sequence number up to, but not
// including, another. One range deletion costs the same however many there are.
func (b *Batch) TrimLog(from, to uint64) {
	b.note(b.pebble.DeleteRange(Log.Key(from), Log.Key(to), nil))
}

// Commit returns once the batch is on the disk.
func (b *Batch) Commit() error {
	if b.err == nil && !b.pebble.Empty() {
		b.note(b.pebble.Commit(pebble.Sync))
	}
	b.Discard()
	return b.err
}

// Discard ends a batch without writing it.
func (b *Batch) Discard() { b.note(b.pebble.Close()) }

func (b *Batch) note(err error) {
	if b.err == nil {
		b.err = err
	}
}

type pebbleLogger struct{ *slog.Logger }

func (l pebbleLogger) Infof(format string, args ...any) { l.Debug(fmt.Sprintf(format, args...)) }

func (l pebbleLogger) Errorf(format string, args ...any) {
	l.Error("metadata store failed", "error", fmt.Sprintf(format, args...))
}

// Fatalf must never return: Pebble would then report a commit whose sync failed as done.
func (l pebbleLogger) Fatalf(format string, args ...any) {
	l.Error("metadata store cannot go on, exiting", "error", fmt.Sprintf(format, args...))
	os.Exit(1)
}
