package replication

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/pgch/pgch/cluster"
	"github.com/pgch/pgch/sqlerr"
	"github.com/pgch/pgch/table"
)

var errTrimmed = errors.New("the entry has been trimmed from the log")

// follow applies the entries of the log as they come.
func (r *Replica) follow() {
	for r.ctx.Err() == nil {
		head, changed := r.latest()
		if r.shard.Position() >= head {
			select {
			case <-changed:
			case <-r.ctx.Done():
			}
			continue
		}
		err := r.advance(r.ctx)
		var before error
		r.update(func() {
			if before, r.failure = r.failure, err; err == nil {
				r.progressed = time.Now()
			}
			position := r.shard.Position()
			maps.DeleteFunc(r.entries, func(index uint64, _ entry) bool { return index <= position })
		})
		if err != nil {
			if before == nil && r.ctx.Err() == nil {
				r.node.Logger().Warn("cannot apply the replication log, and will keep trying", "position", r.shard.Position(), "error", err)
			}
			cluster.Pause(r.ctx)
		}
	}
}

// advance applies the next entries or, if it cannot get those, an image.
func (r *Replica) advance(ctx context.Context) (err error) {
	defer sqlerr.Recover(&err)
	next := r.shard.Position() + 1
	if err := r.obtain(ctx, next); !errors.Is(err, errMissing) {
		return err
	}
	return r.giveUp(ctx, next)
}

// obtain gets past an entry. It returns errMissing only if no replica has that, or is past it.
func (r *Replica) obtain(ctx context.Context, next uint64) error {
	entries, err := r.entriesFrom(ctx, next)
	if err == nil {
		if err = r.replay(ctx, next, entries); err != nil && len(entries) > 1 {
			err = r.replay(ctx, next, entries[:1])
		}
	}
	if err == nil || r.shard.Position() >= next {
		return nil
	}
	if err == errTrimmed || errors.Is(err, errMissing) {
		return r.installImage(ctx)
	}
	if code := sqlerr.From(err).Code; errors.Is(err, table.ErrDiverged) || code == sqlerr.DataCorrupted || code == sqlerr.CannotConnectNow {
		if r.installImage(ctx) == nil {
			return nil
		}
	}
	return err
}

// entriesFrom returns at least one entry. The head must be at the index or past it.
func (r *Replica) entriesFrom(ctx context.Context, index uint64) ([]entry, error) {
	if entries := r.cached(index); len(entries) > 0 {
		return entries, nil
	}
	reply, err := r.node.Txn(ctx, nil, r.keys.readFrom(index)...)
	if err != nil {
		return nil, cluster.EtcdError(err)
	}
	r.learn(reply)
	if entries := r.cached(index); len(entries) > 0 {
		return entries, nil
	}
	return nil, errTrimmed
}

func (r *Replica) cached(index uint64) (entries []entry) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for bytes := int64(0); len(entries) < maxBatch && bytes < maxBatchBytes; index++ {
		e, ok := r.entries[index]
		if !ok {
			break
		}
		entries, bytes = append(entries, e), bytes+e.Payload.Size()
	}
	return entries
}

func (r *Replica) replay(ctx context.Context, index uint64, entries []entry) error {
	payloads, err := r.fetchPayloads(ctx, entries)
	if err != nil {
		return err
	}
	var files []table.Blob
	for _, payload := range payloads {
		if payload != nil {
			files = append(files, payload.Files...)
		}
	}
	if err := r.fetchFiles(ctx, files, entries[0].Node); err != nil {
		return err
	}
	return r.apply(index, entries, payloads)
}

func (r *Replica) apply(index uint64, entries []entry, payloads []*table.Payload) error {
	err := r.shard.Apply(index, payloads)
	r.update(func() {
		for i := 0; i < len(entries) && err == nil; i++ {
			if delete(r.entries, index+uint64(i)); payloads[i] != nil {
				r.shard.Spool.Named(index+uint64(i), entries[i].Payload, payloads[i].Files)
			}
		}
	})
	return err
}

// giveUp is for entries that only replicas had which have been dropped, or have lost their folders. It
// deletes them and moves the head on, so that a replica which had them can only go on from an image.
func (r *Replica) giveUp(ctx context.Context, from uint64) error {
	head, _ := r.latest()
	members, _, err := r.node.CurrentMembers(ctx)
	if err != nil {
		return cluster.EtcdError(err)
	}
	if !slices.EqualFunc(r.peers(members), r.peers(r.node.Replicas()), func(a, b cluster.Member) bool { return a.Number == b.Number }) {
		return errMissing
	}
	if err := r.obtain(ctx, from); !errors.Is(err, errMissing) { // again, now that all members are known
		return err
	}
	reply, err := r.node.Txn(ctx, []clientv3.Cmp{r.keys.headIs(head)},
		clientv3.OpPut(r.keys.head, decimal(head+1)), clientv3.OpDelete(r.keys.log, clientv3.WithPrefix()), r.keys.forgetRoutings())
	if err != nil || !reply.Succeeded {
		return cmp.Or(cluster.EtcdError(err), error(errMissing))
	}
	r.node.Logger().Error("commits are lost: only replicas had them that are no longer in the cluster", "first", from, "last", head)
	return r.shard.Skip(head + 1)
}

// Sync implements table.Log. It fails once the replica has made no progress for a while.
func (r *Replica) Sync(ctx context.Context) error {
	ctx, cancel := r.within(ctx)
	defer cancel()
	if _, err := r.awaitLease(ctx); err != nil {
		return err
	}
	reply, err := r.node.Txn(ctx, nil, clientv3.OpGet(r.keys.head))
	if err != nil {
		return cmp.Or(ctx.Err(), cluster.EtcdError(err))
	}
	var head uint64
	if found := reply.Responses[0].GetResponseRange().Kvs; len(found) > 0 {
		head = number(string(found[0].Value))
	}
	if r.shard.Position() >= head {
		return nil
	}
	r.learn(reply)
	return r.await(ctx, head)
}

// Reach is Sync without etcd: it returns once the replica has applied an entry, and all that it knows of.
func (r *Replica) Reach(ctx context.Context, index uint64) error {
	ctx, cancel := r.within(ctx)
	defer cancel()
	r.update(func() {
		r.head = max(r.head, index)
		index = r.head
	})
	return r.await(ctx, index)
}

// await returns once an entry has been applied.
func (r *Replica) await(ctx context.Context, index uint64) error {
	for started := time.Now(); ; {
		r.mu.Lock()
		changed, idle := r.changed, min(time.Since(started), time.Since(r.progressed))
		r.mu.Unlock()
		if r.shard.Position() >= index {
			return nil
		} else if idle >= patience {
			return r.errBehind()
		}
		select {
		case <-changed:
		case <-time.After(patience - idle):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func (r *Replica) errBehind() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	err := sqlerr.New(sqlerr.CannotConnectNow, "this replica is %d entries behind the log of shard %q", r.head-min(r.head, r.shard.Position()), r.self.Shard)
	if r.failure == nil {
		return err.WithHint("It is catching up. Use another replica meanwhile.")
	}
	return err.WithDetail("It cannot catch up: %v.", r.failure).
		WithHint("If a replica is gone for good, SYSTEM DROP REPLICA gives up the commits that only it had.")
}
