package replication

import (
	"cmp"
	"slices"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/pgch/pgch/catalog"
	"github.com/pgch/pgch/cluster"
	"github.com/pgch/pgch/table"
)

const (
	tick = time.Second
	// A replica that is more than lagTicks behind leaves flushes and merges to the next.
	lagTicks = 10
	// The log is kept for a replica that is not live for this long, and while it and the spool are
	// this small. Past that an image is cheaper than the entries.
	absentFor     = 10 * time.Minute
	absentEntries = 100_000
	absentBytes   = 1 << 30
	// liveEntries bounds the log for a replica that is live, and may be copying a large image.
	liveEntries = 1_000_000
	// mendPause is the longest time between two tries to replace a damaged file.
	mendPause = time.Minute
)

// upkeep is what tend remembers from one tick to the next.
type upkeep struct {
	published, trimmed uint64
	spooled            int64
	seen               map[uint32]time.Time
	failing            bool
}

// tend publishes the position, and trims what all replicas have applied.
func (r *Replica) tend() {
	u := upkeep{seen: map[uint32]time.Time{}}
	for cluster.Sleep(r.ctx, tick) {
		if _, err := r.node.Lease(); err != nil {
			continue
		}
		r.mu.Lock()
		r.leased, r.pastHeads = time.Now(), append(r.pastHeads[max(0, len(r.pastHeads)-lagTicks):], r.head)
		r.mu.Unlock()
		r.dropHolds()
		err := cmp.Or(r.publish(&u), r.trim(&u), r.tidy())
		if err != nil && !u.failing && r.ctx.Err() == nil {
			r.node.Logger().Warn("cannot tend the replication log, and will keep trying", "error", err)
		}
		u.failing = err != nil
	}
}

func (r *Replica) publish(u *upkeep) error {
	position := r.shard.Position()
	if position == u.published {
		return nil
	}
	_, err := r.node.Txn(r.ctx, nil, clientv3.OpPut(r.keys.position(r.self.Number), decimal(position)))
	if err == nil {
		u.published = position
	}
	return cluster.EtcdError(err)
}

// floor returns the last entry that no replica is waited for to apply, and the positions of those that have been dropped.
func (r *Replica) floor(u *upkeep) (floor uint64, dropped []string) {
	replicas := r.node.Replicas()
	r.mu.Lock()
	defer r.mu.Unlock()
	floor = u.published
	for _, m := range r.peers(replicas) {
		if m.Live || u.seen[m.Number].IsZero() {
			u.seen[m.Number] = time.Now()
		}
		position := r.positions[m.Number]
		if lag := r.head - min(position, r.head); m.Live && lag < liveEntries ||
			time.Since(u.seen[m.Number]) < absentFor && lag < absentEntries && u.spooled < absentBytes {
			floor = min(floor, position)
		}
	}
	for number := range r.positions {
		if !slices.ContainsFunc(replicas, func(m cluster.Member) bool { return m.Number == number }) {
			dropped = append(dropped, r.keys.position(number))
		}
	}
	return floor, dropped
}

func (r *Replica) trim(u *upkeep) (err error) {
	floor, dropped := r.floor(u)
	var deletes []clientv3.Op
	for _, key := range dropped {
		deletes = append(deletes, clientv3.OpDelete(key))
	}
	if floor > u.trimmed {
		deletes = append(deletes, clientv3.OpDelete(r.keys.log, clientv3.WithRange(r.keys.entry(floor+1))))
	}
	if len(deletes) > 0 {
		if _, err := r.node.Txn(r.ctx, nil, deletes...); err != nil {
			return cluster.EtcdError(err)
		}
		u.trimmed = max(u.trimmed, floor)
	}
	head, _ := r.latest()
	u.spooled, err = r.shard.Spool.Trim(floor, r.shard.Position() >= head)
	return err
}

func (r *Replica) tidy() error {
	if head, _ := r.latest(); r.shard.Position() < head {
		return nil
	}
	var names []string
	for _, m := range r.node.Replicas() {
		names = append(names, m.Replica)
	}
	return r.shard.Tidy(r.ctx, names)
}

// mend replaces damaged files by other replicas' copies.
func (r *Replica) mend() {
	for pause := tick; cluster.Sleep(r.ctx, pause); {
		mended, err := r.shard.Mend(func(file table.Blob) error { return r.download(r.ctx, file, 0) })
		if mended > 0 {
			r.node.Logger().Info("replaced damaged files by another replica's", "files", mended)
		}
		if pause = min(2*pause, mendPause); err == nil {
			pause = tick
		} else if r.ctx.Err() == nil {
			r.node.Logger().Warn("cannot replace a damaged file by another replica's", "error", err, "retry", pause)
		}
	}
}

// Status describes a replicated table on this node.
type Status struct {
	// Position is the last entry applied, and Head the last that is known of.
	Position, Head uint64
	// Delay is for how long there have been entries to apply, or etcd has been out of reach.
	Delay time.Duration
	// Progressed is when an entry of another replica was last applied, or a file fetched.
	Progressed time.Time
	// Replicas are those that have created the table.
	Replicas []cluster.Member
	// Leads says that this replica does the table's merges.
	Leads bool
	// Ended says that the shard does not have the table.
	Ended bool
	// Disconnected is why the node has no lease, and Failure why it cannot apply entries. Either may be nil.
	Disconnected, Failure error
}

// Status returns at once, with what is known.
func (r *Replica) Status(def *catalog.Table) Status {
	names, shared := r.shard.Replicas(def)
	s := Status{Ended: !shared, Leads: shared && r.Leads(names)}
	s.Replicas = slices.DeleteFunc(slices.Clone(r.node.Replicas()), func(m cluster.Member) bool { return !slices.Contains(names, m.Replica) })
	_, s.Disconnected = r.node.Lease()
	r.mu.Lock()
	defer r.mu.Unlock()
	s.Position, s.Progressed = r.shard.Position(), r.progressed
	if s.Head = max(r.head, s.Position); s.Head > s.Position && !r.behind.IsZero() {
		s.Delay, s.Failure = time.Since(r.behind), r.failure
	}
	if s.Disconnected != nil {
		s.Delay = max(s.Delay, time.Since(r.leased))
	}
	return s
}
