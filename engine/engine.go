// Package engine runs SQL statements: it owns sessions, their settings and their
// transactions, and hands each kind of statement to the packages below.
//
// A statement goes from Session.Parse through execute, which retries one that loses a race, to
// execution.dispatch, whose switch leads to the file for its kind. An execution is one attempt: it
// fixes a snapshot at its first read, and is the catalog through which the planner finds relations.
// DDL changes a draft of a definition, and applies that to the session's transaction. Privileges are
// checked where a name becomes an object: see authorize.go.
//
// An Engine is safe for concurrent use. A Session belongs to one connection.
package engine

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"runtime/debug"
	"sync/atomic"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/pgch/pgch/budget"
	"github.com/pgch/pgch/catalog"
	"github.com/pgch/pgch/cluster"
	"github.com/pgch/pgch/cluster/ddl"
	"github.com/pgch/pgch/cluster/shards"
	"github.com/pgch/pgch/engine/settings"
	"github.com/pgch/pgch/engine/system"
	"github.com/pgch/pgch/engine/system/pgcatalog"
	"github.com/pgch/pgch/formats/source"
	"github.com/pgch/pgch/mv"
	"github.com/pgch/pgch/mv/schedule"
	"github.com/pgch/pgch/table"
	"github.com/pgch/pgch/vexec/spill"
)

// Options configure an Engine. Only Dir is required.
type Options struct {
	Dir string
	// FS holds Dir. It is the operating system's if nil.
	FS vfs.FS
	// Password is given to the Administrator when the database is created. If it
	// is empty a random one is: see GeneratedPassword.
	Password string
	// Zone is the server's time zone, from column.LoadZone. It is UTC if nil.
	Zone *time.Location
	// Clock tells the time by which rows expire. It is time.Now if nil.
	Clock  func() time.Time
	Logger *slog.Logger
	// MaxConnections is how many sessions there may be at once, or 0 for 1,000.
	MaxConnections int
	// Memory is the bytes that statements, caches and buffers are sized for, or 0 for the process's limit.
	Memory int64
	// Files says what file(), url() and s3() may use.
	Files source.Options
	// Node is the server's place in a cluster, and must outlast the Engine. If it is nil
	// the server is a cluster of one, with a Name and the Address that clients come to.
	Node    *cluster.Node
	Name    cluster.Name
	Address string
	// LogLimits bound the log of statements ON CLUSTER.
	LogLimits ddl.Limits
}

// defaultMaxConnections keeps a runaway pool from taking the descriptors that files need.
const defaultMaxConnections = 1000

// Engine is an open database.
type Engine struct {
	store     *table.Store
	files     *source.Store
	writer    *mv.Writer
	joins     *mv.Joins
	scheduler *schedule.Scheduler
	zone      *time.Location
	defaults  *settings.Values
	logger    *slog.Logger
	described pgcatalog.Server
	// temporaries numbers the sessions' temporary schemas.
	temporaries atomic.Uint64
	sessions    sessions
	pool        *budget.Pool
	temporary   *spill.Folder
	queries     system.Queries

	dictionaries dictionaries
	placements   shards.Placements

	async asyncQueue

	clusterState

	backups backups

	generatedPassword string
}

// Open opens the database in a folder, or creates one there.
func Open(options Options) (_ *Engine, err error) {
	logger := cmp.Or(options.Logger, slog.New(slog.DiscardHandler))
	e := &Engine{zone: cmp.Or(options.Zone, time.UTC), logger: logger}
	e.described.Started = time.Now()
	e.pool = budget.NewPool(cmp.Or(options.Memory, budget.ProcessLimit()))
	e.queries.Pool = e.pool
	e.clusterState = newClusterState(options)
	e.sessions.limit = cmp.Or(options.MaxConnections, defaultMaxConnections)
	if e.defaults, err = settings.Defaults(Version(), e.zone, e.sessions.limit); err != nil {
		return nil, err
	}
	if e.files, err = source.Open(options.Files); err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			e.files.Close()
		}
	}()
	if e.store, err = table.Open(table.Options{
		FS: options.FS, Dir: options.Dir, Memory: options.Memory, Clock: options.Clock, Logger: logger,
		Keys: mv.Keys, Summary: mv.Summary, Index: mv.SkipIndex, TTL: mv.TTL, Default: mv.DeferredDefault,
	}); err != nil {
		return nil, err
	}
	e.pool.LendTo(e.store.LendToCache)
	if e.temporary, err = spill.OpenFolder(options.FS, options.Dir); err != nil {
		logger.Warn("temporary files from before the start stay until the next", "error", err)
	}
	e.writer, e.joins = mv.NewWriter(e.store), mv.NewJoins(e.store)
	if err := e.ensureAdministrator(context.Background(), options.Password); err != nil {
		return nil, errors.Join(err, e.store.Close())
	}
	if err := dropSchemas(e.store, catalog.IsTemporary); err != nil { // the disk may be full, and reads must go on
		logger.Warn("temporary tables from before the start stay until the next", "error", err)
	}
	e.scheduler = schedule.New(e.store, e.refreshOnSchedule, logger)
	if err := e.joinCluster(options.LogLimits); err != nil {
		e.scheduler.Close()
		return nil, errors.Join(err, e.store.Close())
	}
	e.scheduler.Reload()
	return e, nil
}

// Close stops background work and closes the files. All sessions must be closed first.
func (e *Engine) Close() error {
	defer e.pool.Close()
	e.stopServing()
	e.flushAsyncInserts()
	e.scheduler.Close()
	e.leaveCluster()
	return errors.Join(e.store.Close(), e.files.Close())
}

// Version returns the version of pgch, as the Go toolchain recorded it in this program.
func Version() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" && info.Main.Version != "(devel)" {
		return info.Main.Version
	}
	return "devel"
}

// commitChange makes a change of definitions, which may be empty, outside any session.
func (e *Engine) commitChange(ctx context.Context, marks entryMarks, change catalog.Change) error {
	txn := e.store.Begin()
	defer txn.Rollback()
	if marks.put(txn); !change.Empty() {
		if err := txn.Alter(change); err != nil {
			return err
		}
	}
	return txn.Commit(ctx)
}
