// Package table keeps each table as a versioned set of parts, and changes any
// number of tables, and the catalog, in one atomic commit.
//
// A commit is a record: catalog changes, parts added and removed, rows to mask
// and rows to log. Its files are synced first. The sequencer then applies it,
// syncs one batch in package kv, and only then publishes a new Snapshot. So
// readers never wait, and see all of a commit or none of it. Startup applies the
// stored records again, and deletes the files that none of them names.
//
// A large block is sorted into a part by the goroutine that inserts it. Small
// ones are logged, and live in memory parts until a flush writes them out. Each
// part covers a range of sequence numbers, and only neighbours in a partition
// merge, so rows with equal keys keep the order of their commits. One operator
// does the merging for flushes, background merges, OPTIMIZE and FINAL.
//
// A deleted row is masked: scans and merges pass over it. A merge leaves a trail
// by which masks follow their rows into its output, so it never conflicts with a
// delete. Of two transactions that delete one row, the second to commit fails.
//
// Skip indexes and summaries are derivations: rows computed from a part and stored
// beside it. They are written with the part, or later by a builder. A reader
// uses those that fit its snapshot, and the part itself where none does.
//
// A replica's commits to replicated tables take their order from a Log: see Shard.
//
// The data directory holds meta/, which is package kv's, and parts/, with files
// named by number. A file holds one part, or many small parts of one table, and
// is deleted once no snapshot, transaction or merge refers to it.
//
// A Store and a Snapshot are safe for concurrent use. A Txn belongs to one
// goroutine, except for Insert, NextOrder and EndOrder.
package table

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/pgch/pgch/budget"
	"github.com/pgch/pgch/catalog"
	"github.com/pgch/pgch/kv"
	"github.com/pgch/pgch/sqlerr"
	"github.com/pgch/pgch/vexec/expr"
)

// Options says where a Store is and how to read its definitions.
type Options struct {
	// FS is nil for the operating system's.
	FS  vfs.FS
	Dir string
	// Keys binds a table's ORDER BY and PARTITION BY over its columns. It may be
	// called from any goroutine as soon as Open is, and must need only def.
	Keys func(def *catalog.Table) (orderBy, partitionBy []expr.Expr, err error)
	// Index and Summary bind a table's skip indexes and summaries, on the same terms as Keys. cat has def.
	Index   func(def *catalog.Table, index *catalog.SkipIndex) (*Derivation, error)
	Summary func(cat *catalog.Snapshot, def *catalog.Table, summary *catalog.Summary) (*Derivation, error)
	// TTL binds a table's rules of expiry, on the same terms as Keys. It returns nil if there are none.
	TTL func(def *catalog.Table) (*TTL, error)
	// Default binds the default of a column that is catalog.Column.Deferred, on the same terms as Keys.
	Default func(def *catalog.Table, position int) (expr.Expr, error)
	// Clock tells the time by which rows expire. It is time.Now if nil.
	Clock func() time.Time
	// Logger hears of background failures. It may be nil.
	Logger *slog.Logger
	// Memory is what the whole process may use, which sizes caches, buffers and merges. 0 means the process's limit.
	Memory int64
}

// limits are the sizes at which the write path changes course. Tests shrink
// them to reach every path with few rows.
type limits struct {
	directRows   int           // a block this long becomes a part at once
	directBytes  int           // and so does one this large
	partRows     int           // the most rows that an insert sorts together
	spillRows    int           // a transaction's small blocks for a table become a part at this size
	spillBytes   int           // the most that a transaction holds in small blocks
	logBytes     int           // the most that a commit logs for one table
	sharedRows   int           // parts smaller than this share a file
	groupRows    int           // the most rows that a merge puts in a row group
	finalRows    int           // the same for a range read with FINAL
	rangeBytes   int64         // bounds both of those when rows are wide
	mergedText   int64         // unless 0, about the most bytes of dictionaries that a merge reads from
	flushBytes   int64         // a table's memory parts are flushed at this size
	flushAge     time.Duration // or this age, which bounds the log and the time to replay it
	bufferBytes  int64         // writers wait when all memory parts together pass this
	reserveBytes int64         // inserts are refused when the disk has less room
	maxParts     int           // or, unless this is 0, when all tables would have more parts
}

var defaultLimits = limits{
	directRows:  32 << 10,
	directBytes: 16 << 20,
	// Sorting costs a third more per row at 3M rows than at 1M, and parts under
	// 256K rows cost more to merge than they save.
	partRows:   1 << 20,
	spillRows:  256 << 10,
	spillBytes: 32 << 20,
	logBytes:   1 << 20,
	sharedRows: 16 << 10,
	// A dictionary serves one row group, and queries gain little beyond 1M rows.
	groupRows:   2 << 20,
	finalRows:   512 << 10,
	rangeBytes:  256 << 20,
	flushBytes:  16 << 20,
	flushAge:    10 * time.Second,
	bufferBytes: 256 << 20,
	// Flushes, deletes and Pebble go on in this room. A small disk keeps less.
	reserveBytes: 192 << 20,
}

// Store is the tables of one data directory.
type Store struct {
	keys        func(*catalog.Table) (orderBy, partitionBy []expr.Expr, err error)
	bindIndex   func(*catalog.Table, *catalog.SkipIndex) (*Derivation, error)
	bindSummary func(*catalog.Snapshot, *catalog.Table, *catalog.Summary) (*Derivation, error)
	bindDefault func(*catalog.Table, int) (expr.Expr, error)

	logger  *slog.Logger
	limits  limits
	bindTTL func(*catalog.Table) (*TTL, error)
	clock   clock
	db      *kv.DB
	dir     *directory
	lastID  atomic.Uint64 // of tables, views and files

	publishing sync.Mutex // makes current and sequence one value
	current    atomic.Pointer[layout]
	sequence   uint64

	sequencer sequencer
	flusher   flusher
	merger    merger
	builder   builder
	editors   editors
	sequences sequences
	link      shardLink

	stop       context.CancelFunc
	background sync.WaitGroup
}

var errClosed = sqlerr.New(sqlerr.AdminShutdown, "the database system is shutting down")

// Open opens a data directory, creating it if need be, and recovers it to its last commit.
func Open(options Options) (*Store, error) {
	return open(options, defaultLimits.within(options.memory()))
}

func (o *Options) memory() int64 { return cmp.Or(o.Memory, budget.ProcessLimit()) }

func open(options Options, limits limits) (*Store, error) {
	fs := cmp.Or(options.FS, kv.OS())
	s := &Store{keys: options.Keys, logger: cmp.Or(options.Logger, slog.New(slog.DiscardHandler)), limits: limits}
	s.bindTTL, s.clock.source = options.TTL, options.Clock
	s.bindIndex, s.bindSummary, s.bindDefault = options.Index, options.Summary, options.Default
	var err error
	if s.db, err = kv.Open(fs, fs.PathJoin(options.Dir, "meta"), s.logger); err != nil {
		return nil, err
	}
	s.openDirectory(fs, options.Dir, cacheBytes(options.memory()))
	s.sequencer.buffers, s.sequencer.reserved = map[catalog.ID]*buffer{}, map[catalog.ID]*reservation{}
	s.flusher = flusher{wake: newSignal(), turn: make(chan struct{}, 1)}
	s.merger = merger{wake: newSignal(), running: map[*job]bool{}, wanted: map[catalog.ID]int{}}
	s.builder = builder{wake: newSignal(), turn: make(chan struct{}, 1)}
	s.editors.counts = map[catalog.ID]int{}
	if err = s.recover(); err == nil {
		err = s.loadSequences()
	}
	if err != nil {
		return nil, errors.Join(err, s.db.Close())
	}
	s.dir.measure()

	ctx, stop := context.WithCancel(context.Background())
	s.stop = stop
	s.background.Go(func() { s.runFlusher(ctx) })
	s.background.Go(func() { s.runMerger(ctx) })
	s.background.Go(func() { s.runBuilder(ctx) })
	s.background.Go(func() { s.runCleaner(ctx) })
	return s, nil
}

// Close abandons background work and closes the store, whose transactions and
// snapshots must have ended. Rows still in memory stay in the log.
func (s *Store) Close() error {
	s.stop()
	s.background.Wait()
	s.sequencer.applying.Lock()
	defer s.sequencer.applying.Unlock()
	if s.sequencer.refusal == errClosed {
		return nil
	}
	s.sequencer.refusal = errClosed
	s.dir.frozen.Store(true)
	s.current.Load().release()
	return errors.Join(s.closeSequences(), s.clock.close(s.db), s.db.Close())
}

// NewID returns an id that no committed table or view has ever had.
func (s *Store) NewID() catalog.ID { return catalog.ID(s.lastID.Add(1)) }

// Catalog returns the latest committed catalog. It stays the same pointer until
// a commit changes it.
func (s *Store) Catalog() *catalog.Snapshot { return s.current.Load().catalog }
