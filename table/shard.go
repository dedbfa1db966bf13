package table

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/pgch/pgch/catalog"
	"github.com/pgch/pgch/sqlerr"
)

// The replicated tables of a shard are one state machine over a Log. Every node
// of the shard holds all of them, and hides those that it has not created.
//
// A commit that touches one is checked against the state after entry n, encoded
// with no local ids in it, and appended on the condition that it becomes entry
// n+1. It is applied only then, here as on every other node. Flushes and merges
// are entries too, so all nodes have the same files, masks and order of rows.
// Sequence numbers, derived rows, names and views stay each node's own.

// Log is the order in which a shard's replicas commit.
type Log interface {
	// Offer has a quorum store some of the Spool's files, so that an Append need not wait for them.
	Offer(ctx context.Context, files []Blob, quorum Quorum) error
	// Append has a quorum store a payload, and tries to make it the entry at index. With a nil
	// error the Shard has applied that entry, and won says whose it was. Only after an
	// error with sqlerr.CompletionUnknown may the payload be in the log, or come to be.
	Append(ctx context.Context, index uint64, payload *Payload, quorum Quorum) (won bool, err error)
	// Sync returns once the Shard has applied the entries that were there when it was called.
	Sync(ctx context.Context) error
	// Leads reports whether this replica, of some that have a table, should do its background work now.
	Leads(replicas []string) bool
	// Hold asks the other replicas not to commit to some tables until release. It may
	// be lost unnoticed, so it serves progress and never safety.
	Hold(ctx context.Context, paths []string) (release func(), err error)
	// Held returns nil unless another replica holds a table, and else a channel to wait on before asking again.
	Held(path string) chan struct{}
}

// MaxCatchUp is how long a write waits for its replica to catch up, however well that goes.
const MaxCatchUp = 30 * time.Second

// Quorum is how many replicas, this one among them, must store a commit before it takes effect.
type Quorum int

const (
	// TwoIfLive is two while another replica is live, and otherwise one.
	TwoIfLive Quorum = 0
	// Majority is more than half of the replicas, live or not.
	Majority Quorum = -1
)

// Payload is what an entry of the log stands for.
type Payload struct {
	Data []byte
	// Files must be in the Spool when Data is applied.
	Files []Blob
	// Arrivals, by path, is for the Log that appends the entry, and is not encoded.
	Arrivals map[string]Arrival
}

// Shard is a Store's side of replication. It is safe for concurrent use.
type Shard struct {
	store   *Store
	log     Log
	replica string
	Spool   *Spool
	// Redefined is raised when an entry has changed what the shard knows of its tables, other than rows.
	Redefined <-chan struct{}
	redefined signal

	// applying is held while entries or an image are applied, and while own changes hands.
	applying sync.Mutex
	own      *ownEntry

	queue  proposals
	ranges sharedRanges
}

// shardLink is what a Store knows of replication with or without a Shard.
type shardLink struct {
	shard atomic.Pointer[Shard]
	// position is the last entry applied, and applied the last number given to Txn.Applies.
	position, applied atomic.Uint64
}

// Replicate makes the store a replica with a name. Until then its replicated tables are
// ordinary ones or, if it has been a replica before, can only be read.
func (s *Store) Replicate(replica string, log Log) (*Shard, error) {
	if err := s.listNewcomers(); err != nil {
		return nil, err
	}
	spool, err := openSpool(s)
	if err != nil {
		return nil, err
	}
	h := &Shard{store: s, log: log, replica: replica, Spool: spool, redefined: newSignal()}
	h.Redefined = h.redefined
	s.link.shard.Store(h)
	return h, nil
}

// Position returns the index of the last entry applied.
func (h *Shard) Position() uint64 { return h.store.link.position.Load() }

// Replicas returns the names of the replicas that have created a table. It reports false if the shard lacks it.
func (h *Shard) Replicas(table *catalog.Table) ([]string, bool) {
	if shared := h.store.current.Load().shard.of(table); shared != nil {
		return shared.Replicas, true
	}
	return nil, false
}

// Quorum sets how many replicas must store the transaction's changes to replicated tables.
func (t *Txn) Quorum(q Quorum) { t.quorum = q }

// ForbidJoining makes Commit fail if the transaction creates a replicated table that the shard has
// already, and so would read its rows, unless the same statement of the cluster made that one.
func (t *Txn) ForbidJoining() { t.stranger = true }

// Applies says that the transaction carries out the cluster's statement with a number. Its commit
// stores the number, even if it does nothing else. A replicated table that it drops ends on all replicas.
func (t *Txn) Applies(statement uint64) { t.applies = statement }

// Applied returns the highest number that a commit has stored by Txn.Applies.
func (s *Store) Applied() uint64 { return s.link.applied.Load() }

// ErrDone refuses a commit that another replica has made already.
var ErrDone = sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "another replica has already run this statement")

// Once makes Commit fail with ErrDone if the shard has had a commit with this number or a higher one.
func (t *Txn) Once(statement uint64) { t.once = statement }

// Done returns the highest number that a replica has committed with Txn.Once, as far as this one has caught up.
func (s *Store) Done() uint64 {
	if state := s.current.Load().shard; state != nil {
		return state.Done
	}
	return 0
}

// replicates reports whether the store is a replica, or has been one.
func (s *Store) replicates() bool { return s.link.shard.Load() != nil || s.current.Load().shard != nil }

// maintains reports whether this node should flush, merge and clean a table in the background now.
func (s *Store) maintains(id catalog.ID) bool {
	l := s.current.Load()
	state := l.tables[id]
	if state == nil {
		return true
	}
	h, shared := s.link.shard.Load(), l.shard.of(state.Table)
	return shared == nil || h != nil && !shared.Hidden && h.log.Leads(shared.Replicas) && h.log.Held(state.Replication.Path) == nil
}

// flushes is maintains, but a node whose memory fills up does not wait for the replica that leads.
func (s *Store) flushes(id catalog.ID) bool {
	return s.maintains(id) || s.link.shard.Load() != nil && s.sequencer.buffered.Load() > s.limits.bufferBytes*3/4
}

// catchUp lets a statement that changes a replicated table see all that was acknowledged before it.
func (s *Store) catchUp(table *catalog.Table) error {
	h := s.link.shard.Load()
	if h == nil || table.Replication == nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.Background(), MaxCatchUp)
	defer cancel()
	if err := h.log.Sync(ctx); err == nil || ctx.Err() == nil {
		return err
	}
	return sqlerr.New(sqlerr.CannotConnectNow, "this replica is still catching up with its shard").WithHint("Use another replica meanwhile.")
}

var errNoLog = sqlerr.New(sqlerr.ReadOnlyTransaction, "replicated tables are read-only, because this server was started outside its cluster").
	WithHint("Start it with --etcd.")

func errNotShared(table *catalog.Table) error {
	return sqlerr.New(sqlerr.ReadOnlyTransaction, "replicated table %q is read-only, because its shard does not have it", table.Name).
		WithDetail("It was dropped on the cluster, or is from before this server joined and has not been taken in: see the server's log.").
		WithHint("Drop it. To keep its rows, first copy them to a new table with ATTACH PARTITION ALL FROM or INSERT ... SELECT.")
}

// certain is for the error of a step that comes before a commit. Whatever has become of the step, the commit has failed.
func certain(err error) error {
	if err != nil && sqlerr.From(err).Code == sqlerr.CompletionUnknown {
		return sqlerr.New(sqlerr.CannotConnectNow, "cannot prepare to commit to a replicated table: %v", err)
	}
	return err
}
