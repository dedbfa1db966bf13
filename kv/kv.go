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
//	r id                  a role
//	a id                  an object's owner and grants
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
//	g name                the shard's replicated tables, the position in its log, and the last cluster DDL applied
//	y name                a payload of the replication log
//
// Every write is an atomic, synced Batch. Pebble shows a batch to readers before
// its sync ends, so a server serves queries from memory. After startup only the
// TTL's cleaner reads this store.
//
// A failed write does not end the process. Pebble is cut off from the disk by a
// shield, and Repair opens it again as a restart would, once the disk works.
//
// A DB is safe for concurrent use. A Batch belongs to one goroutine.
package kv

import (
	"errors"
	"fmt"
	"log/slog"
	"math"
	"os"
	"runtime/debug"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/pgch/pgch/sqlerr"
)

const (
	// FormatVersion rises whenever an older build would misread what a newer one stores.
	FormatVersion = 3
	// oldestFormat is the first that was released.
	oldestFormat = 3
)

const (
	// pebbleFormat is named because Pebble upgrades a store for good to whatever it
	// is asked for. This one can tell a damaged log from the end of the log.
	pebbleFormat = pebble.FormatTableFormatV6
	// maxMemTableBytes lets log records be trimmed before they reach an sstable. At
	// Pebble's default of 4 MiB, half of all logged bytes are written again.
	maxMemTableBytes = 64 << 20
	minMemTableBytes = 1 << 20
	// memTableShare bounds a memtable on a small disk, where Pebble keeps up to five logs of its size.
	memTableShare = 64
)

// ErrLocked means that another server is using the directory.
var ErrLocked = errors.New("another pgch server is using it")

// DB is an open store.
type DB struct {
	fs      vfs.FS
	dir     string
	logger  *slog.Logger
	lock    *pebble.Lock
	ballast *ballast

	memTableBytes int64

	// mu is shared by those who use pebble, and held by Repair, which replaces it.
	mu     sync.RWMutex
	pebble *pebble.DB // nil if it could not be opened again
	shield atomic.Pointer[shield]
	// behind is set from the first Repair after a failure until one succeeds.
	behind     atomic.Bool
	failure    error
	nextReopen time.Time

	keeping sync.Mutex // guards kept while mu is shared
	kept    [][]byte
}

// Open locks dir and opens the store in it, creating both if need be. A store
// that exists opens even on a disk that takes no writes, and is then not Sound.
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
	db := &DB{fs: fs, dir: dir, logger: logger, lock: lock}
	// Two or three are held at once, so a small server gets smaller ones.
	db.memTableBytes = min(maxMemTableBytes, max(debug.SetMemoryLimit(-1)/32, minMemTableBytes))
	usage, _ := fs.GetDiskUsage(dir) // zero if unknown
	diskBytes := int64(min(usage.TotalBytes, math.MaxInt64))
	if diskBytes > 0 {
		db.memTableBytes = min(db.memTableBytes, max(diskBytes/memTableShare, minMemTableBytes))
	}
	db.ballast = newBallast(fs, dir, diskBytes)
	if err = db.start(); err == nil {
		err = db.checkVersion()
	}
	if err != nil {
		return nil, errors.Join(err, db.Close())
	}
	db.Tend()
	return db, nil
}

// start opens Pebble behind a new shield.
func (db *DB) start() (err error) {
	shield := newShield(db.fs, db.ballast)
	options := &pebble.Options{
		FS: zeroAheadFS{shield}, Lock: db.lock, Logger: pebbleLogger{db.logger},
		FormatMajorVersion: pebbleFormat, MemTableSize: uint64(db.memTableBytes),
		// Whoever was reading gets an error too. The default is to exit.
		EventListener: &pebble.EventListener{DataCorruption: func(info pebble.DataCorruptionInfo) {
			db.logger.Error("the metadata store is damaged", "file", info.Path, "error", info.Details)
		}},
	}
	// What reaches an sstable is mostly log records that are about to be trimmed.
	options.ApplyCompressionSettings(func() pebble.DBCompressionSettings { return pebble.DBCompressionNone })
	if db.pebble, err = pebble.Open(db.dir, options); err != nil {
		shield.trip(err) // against whatever it has left running
		return fmt.Errorf("cannot open %s: %w", db.dir, err)
	}
	db.shield.Store(shield)
	return nil
}

// checkVersion also marks an older store as of this format, which is what will be written to it.
func (db *DB) checkVersion() error {
	stored, err := db.Get(version.Key())
	if err != nil {
		return err
	}
	switch n, err := strconv.Atoi(string(stored)); {
	case stored == nil:
	case err != nil || n > FormatVersion:
		return fmt.Errorf("%s has storage format %s, and this pgch reads formats up to %d: run a newer pgch", db.dir, stored, FormatVersion)
	case n < oldestFormat:
		return fmt.Errorf("%s has storage format %d, and this pgch reads formats from %d on", db.dir, n, oldestFormat)
	case n == FormatVersion:
		return nil
	}
	b := db.NewBatch()
	b.Set(version.Key(), []byte(strconv.Itoa(FormatVersion)))
	return b.Commit()
}

// Close closes the store and unlocks its directory. Batches that are still kept are lost.
func (db *DB) Close() (err error) {
	if len(db.kept) > 0 {
		db.nextReopen = time.Time{}
		err = db.Repair()
	}
	if db.pebble != nil {
		err = errors.Join(err, db.pebble.Close())
	}
	return errors.Join(err, db.lock.Close())
}

// Get returns a copy of a key's value, or nil if there is none.
func (db *DB) Get(key Key) (value []byte, err error) {
	err = db.ScanRange(key, append(slices.Clip(key), 0), func(_ Key, found []byte) error {
		value = append([]byte{}, found...)
		return nil
	})
	return value, err
}

// Scan visits a space in key order. The key and value are valid only during the
// call, which must not use the store.
func (db *DB) Scan(space Space, visit func(key Key, value []byte) error) error {
	return db.ScanRange(space.Key(), (space + 1).Key(), visit)
}

// ScanRange is Scan from one key up to, but not including, another.
func (db *DB) ScanRange(from, to Key, visit func(key Key, value []byte) error) (err error) {
	db.mu.RLock()
	defer db.mu.RUnlock()
	if db.pebble == nil {
		return sqlerr.New(sqlerr.IOError, "could not read the data directory: %w", db.failure)
	}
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

type pebbleLogger struct{ *slog.Logger }

func (l pebbleLogger) Infof(format string, args ...any) { l.Debug(fmt.Sprintf(format, args...)) }

func (l pebbleLogger) Errorf(format string, args ...any) {
	l.Error("metadata store failed", "error", fmt.Sprintf(format, args...))
}

// Fatalf must never return. Behind the shield it is left with Pebble's own bugs.
func (l pebbleLogger) Fatalf(format string, args ...any) {
	l.Error("metadata store cannot go on, exiting", "error", fmt.Sprintf(format, args...))
	os.Exit(1)
}
