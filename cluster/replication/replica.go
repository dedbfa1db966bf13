// Package replication keeps the log by which the replicas of a shard commit to their
// replicated tables: it implements table.Log over etcd and calls between nodes.
//
// An entry only names a payload, by its hash. The payload, with the rows of small inserts, and
// the files that it names go straight to the other replicas, and are on a quorum's disks before
// the entry is appended. So etcd sees about 100 bytes for each group of commits. Its keys, under
// shards/SHARD/, are:
//
//	head              the index of the last entry, which an append compares and raises
//	log/INDEX         an entry, until the replicas have applied it
//	positions/NUMBER  the last entry that a replica has applied, as of a second ago
//	holds/PATH        a table that one replica asks the others to leave alone, under its lease
//	routings/PATH     the sharding rule that all of a table's rows have come by, which each append keeps true
//
// Only head decides what commits. Positions, holds and leases save work and time.
//
// A replica that the log cannot bring up to date, because it is new or the entries have been
// trimmed, installs an image of another's tables, and fetches only the files that it lacks.
package replication

import (
	"context"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/singleflight"

	"github.com/pgch/pgch/cluster"
	"github.com/pgch/pgch/table"
)

// Replica is this node's part in its shard's log. It is safe for concurrent use.
type Replica struct {
	node  *cluster.Node
	self  cluster.Member
	shard *table.Shard
	keys  keys

	ctx        context.Context
	stop       context.CancelFunc
	background sync.WaitGroup
	downloads  singleflight.Group
	// These are Append's: the last payload that it had a quorum store, and when etcd last answered it.
	stored   storedPayload
	answered time.Time

	mu sync.Mutex
	// changed is closed, and replaced, when the position or what is known of etcd changes.
	changed chan struct{}
	head    uint64
	// entries has some of those that are yet to be applied.
	entries   map[uint64]entry
	positions map[uint32]uint64
	// holds has the holder of each path, and holding those that this node wants.
	holds   map[string]uint32
	holding map[string]bool
	// sends counts the payloads on their way to each replica.
	sends map[uint32]int
	// pastHeads is the head at each of the last ticks, oldest first.
	pastHeads []uint64
	// leased is when the node was last seen with its lease, progressed when it last applied or
	// fetched something, and behind since when it has had entries to apply.
	leased, progressed, behind time.Time
	// failure is why entries are not being applied, or nil.
	failure error
}

// Start makes a store a replica of its node's shard. redefined is called, from one goroutine,
// after entries have changed tables' definitions or the times of refreshes.
func Start(node *cluster.Node, store *table.Store, redefined func()) (_ *Replica, err error) {
	r := &Replica{
		node: node, self: node.Self(), changed: make(chan struct{}), leased: time.Now(),
		entries: map[uint64]entry{}, positions: map[uint32]uint64{}, holds: map[string]uint32{}, holding: map[string]bool{}, sends: map[uint32]int{},
	}
	r.keys = keysOf(r.self.Shard)
	r.ctx, r.stop = context.WithCancel(context.Background())
	if r.shard, err = store.Replicate(r.self.Replica, r); err != nil {
		return nil, err
	}
	r.serve()
	r.background.Go(r.watch)
	r.background.Go(r.follow)
	r.background.Go(r.tend)
	r.background.Go(r.mend)
	r.background.Go(func() {
		for {
			select {
			case <-r.shard.Redefined:
				redefined()
			case <-r.ctx.Done():
				return
			}
		}
	})
	return r, nil
}

// Close stops following the log. Commits to replicated tables fail from then on.
func (r *Replica) Close() {
	r.stop()
	r.background.Wait()
}

// within returns a context that also ends when the replica closes.
func (r *Replica) within(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(ctx)
	unhook := context.AfterFunc(r.ctx, cancel)
	return ctx, func() { unhook(); cancel() }
}

// update changes what mu guards, and wakes those who wait for that.
func (r *Replica) update(change func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	change()
	if position := r.shard.Position(); position >= r.head {
		r.behind = time.Time{}
	} else if r.behind.IsZero() {
		r.behind = time.Now()
	}
	close(r.changed)
	r.changed = make(chan struct{})
}

// latest returns the last entry that is known of, and a channel that is closed at the next update.
func (r *Replica) latest() (uint64, chan struct{}) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.head, r.changed
}

// peers returns the other replicas among some members.
func (r *Replica) peers(members []cluster.Member) []cluster.Member {
	return slices.DeleteFunc(slices.Clone(members), func(m cluster.Member) bool { return m.Shard != r.self.Shard || m.Number == r.self.Number })
}

// Leads implements table.Log. It picks the first by name of those that are live and keep up.
func (r *Replica) Leads(replicas []string) bool {
	if _, err := r.node.Lease(); err != nil {
		return false
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	var needed uint64
	if len(r.pastHeads) > 0 {
		needed = r.pastHeads[0]
	}
	for _, m := range r.node.Replicas() {
		if m.Number == r.self.Number {
			return r.shard.Position() >= needed
		}
		if m.Live && slices.Contains(replicas, m.Replica) && r.positions[m.Number] >= needed {
			return false
		}
	}
	return false
}
