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
	// Index and Summary bind a table's skip indexes and summaries, on the same terms as Keys.
	Index   func(def *catalog.Table, index *catalog.SkipIndex) (*Derivation, error)
	Summary func(def *catalog.Table, summary *catalog.Summary) (*Derivation, error)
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

// Store is the tables of one data directory.
type Store struct {
	options Options
	logger  *slog.Logger
	limits  limits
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
	s := &Store{options: options, logger: cmp.Or(options.Logger, slog.New(slog.DiscardHandler)), limits: limits}
	s.clock.source = options.Clock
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
