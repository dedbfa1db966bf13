package replication

import (
	"cmp"
	"context"
	"encoding/json"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
	"google.golang.org/grpc/connectivity"

	"github.com/pgch/pgch/cluster"
	"github.com/pgch/pgch/sqlerr"
	"github.com/pgch/pgch/table"
)

const (
	// patience is how long a commit waits for something that makes no progress. It outlasts a dead replica's lease.
	patience = 2 * cluster.DefaultLease
	// leaseGrace is how long after its start, or the loss of its lease, a node waits for a lease before it refuses commits.
	leaseGrace = 3 * time.Second
	// storedFor is how long a quorum is trusted to keep a payload that no entry names yet.
	storedFor = time.Minute
	// answerLasts is how long after an answer from etcd an append needs no probe.
	answerLasts = 200 * time.Millisecond
)

var errClosed = sqlerr.New(sqlerr.AdminShutdown, "the database system is shutting down")

// storedPayload lets a payload that has lost its place try for the next without being sent again.
type storedPayload struct {
	name table.Blob
	at   time.Time
}

// awaitLease returns why the node cannot commit, if that is known without trying.
func (r *Replica) awaitLease(ctx context.Context) (clientv3.LeaseID, error) {
	for {
		changed := r.node.Changed()
		lease, err := r.node.Lease()
		if r.ctx.Err() != nil {
			return 0, errClosed
		} else if err == nil {
			return lease, nil
		}
		r.mu.Lock()
		left := leaseGrace - time.Since(r.leased)
		r.mu.Unlock()
		select {
		case <-changed:
		case <-time.After(left):
			return 0, err
		case <-ctx.Done():
			return 0, ctx.Err()
		}
	}
}

// Append implements table.Log. Its calls must not overlap.
func (r *Replica) Append(ctx context.Context, index uint64, payload *table.Payload, quorum table.Quorum) (won bool, err error) {
	ctx, cancel := r.within(ctx)
	defer cancel()
	if _, err := r.awaitLease(ctx); err != nil {
		return false, err
	}
	if err := r.probe(ctx); err != nil {
		return false, err
	}
	e := entry{Node: r.self.Number}
	if head, _ := r.latest(); head < index && payload != nil {
		if e.Payload, err = r.store(ctx, payload, quorum); err != nil {
			return false, err
		}
	}
	if head, _ := r.latest(); head < index {
		if won, err = r.claim(ctx, index, e, r.keys.arrive(payload)); err != nil {
			return false, err
		}
	}
	if won && r.apply(index, []entry{e}, []*table.Payload{payload}) == nil {
		return true, nil
	}
	ctx, cancel = context.WithTimeout(ctx, table.MaxCatchUp)
	defer cancel()
	head, _ := r.latest()
	switch err := r.await(ctx, head); {
	case err == nil:
		return won, nil
	case won:
		return false, sqlerr.New(sqlerr.CompletionUnknown, "the shard has committed the transaction, but this replica has not applied it yet: %v", err)
	case ctx.Err() != nil:
		return false, r.errBehind()
	default:
		return false, err
	}
}

// probe reads from etcd unless that has just answered an append. If etcd is gone, a read
// fails for certain where an append would leave its commit in doubt.
func (r *Replica) probe(ctx context.Context) error {
	if time.Since(r.answered) < answerLasts && r.node.Etcd().ActiveConnection().GetState() == connectivity.Ready {
		return nil
	}
	reply, err := r.node.Txn(ctx, nil, clientv3.OpGet(r.keys.head))
	if err == nil {
		r.learn(reply)
	}
	return cluster.EtcdError(err)
}

// store puts a payload on this node's disk and, at the same time, on the rest of a quorum's.
func (r *Replica) store(ctx context.Context, payload *table.Payload, quorum table.Quorum) (table.Blob, error) {
	encoded := payload.Encode()
	name := table.BlobOf(encoded)
	if r.stored.name == name && time.Since(r.stored.at) < storedFor {
		return name, nil
	}
	for _, file := range payload.Files {
		r.shard.Spool.Touch(file)
	}
	started, local := time.Now(), make(chan error, 1)
	go func() { local <- r.shard.Spool.PutPayloads(encoded) }()
	if err := cmp.Or(r.spread(ctx, encoded, quorum), <-local); err != nil {
		return "", err
	}
	r.stored = storedPayload{name, started}
	return name, nil
}

// claim tries to put an entry at an index, together with some other changes. After a request that gets no answer it asks
// again: either that puts the entry, or it shows which one is there.
func (r *Replica) claim(ctx context.Context, index uint64, e entry, changes []clientv3.Op) (won bool, err error) {
	value, _ := json.Marshal(e)
	changes = append(changes, clientv3.OpPut(r.keys.head, decimal(index)), clientv3.OpPut(r.keys.entry(index), string(value)))
	for started, unsure := time.Now(), false; ; unsure = true {
		attempt, cancel := context.WithTimeout(ctx, cluster.EtcdTimeout)
		reply, err := r.node.Etcd().Txn(attempt).If(r.keys.headIs(index - 1)).Then(changes...).Else(r.keys.readFrom(index)...).Commit()
		if cancel(); err == nil {
			r.answered = time.Now()
		}
		switch {
		case err == nil && reply.Succeeded:
			r.mu.Lock()
			r.head = max(r.head, index)
			r.mu.Unlock()
			return true, nil
		case err == nil:
			r.learn(reply)
			return r.outcome(reply, index, value, unsure)
		case time.Since(started) > cluster.EtcdTimeout+time.Second || ctx.Err() != nil:
			return false, errInDoubt(cluster.EtcdError(err))
		}
		cluster.Pause(ctx)
	}
}

// outcome reads the answer to an append whose condition has failed.
func (r *Replica) outcome(reply *clientv3.TxnResponse, index uint64, value []byte, unsure bool) (won bool, err error) {
	heads, entries := reply.Responses[0].GetResponseRange().Kvs, reply.Responses[1].GetResponseRange().Kvs
	switch {
	case len(heads) == 0 || number(string(heads[0].Value)) < index:
		return false, sqlerr.New(sqlerr.DataCorrupted, "etcd has lost entries of the log of shard %q that this replica has applied", r.self.Shard).
			WithDetail("Its last is before %d. etcd may have been restored from a backup.", index-1).
			WithHint("Back up this node, and restore that into a new cluster.")
	case len(entries) > 0 && string(entries[0].Key) == r.keys.entry(index):
		return string(entries[0].Value) == string(value), nil
	case unsure:
		return false, errInDoubt(errTrimmed)
	}
	return false, nil
}

func errInDoubt(cause error) error {
	return sqlerr.New(sqlerr.CompletionUnknown, "the outcome of the commit is unknown: %v", cause).
		WithHint("It takes effect on all replicas or on none. An insert is safe to retry with the same insert_deduplication_token.")
}

// Hold implements table.Log. Each path has one caller at a time.
func (r *Replica) Hold(ctx context.Context, paths []string) (release func(), err error) {
	wanted := func(held bool) {
		r.update(func() {
			for _, path := range paths {
				set(r.holding, path, true, held)
			}
		})
	}
	release = func() {
		wanted(false)
		go r.dropHolds()
	}
	for wanted(true); ; {
		_, changed := r.latest()
		if taken, err := r.tryHold(ctx, paths); taken {
			return release, nil
		} else if err != nil {
			release()
			return nil, err
		}
		select {
		case <-changed:
		case <-ctx.Done():
		}
	}
}

func (r *Replica) tryHold(ctx context.Context, paths []string) (bool, error) {
	lease, err := r.awaitLease(ctx)
	if err != nil {
		return false, err
	}
	var free []clientv3.Cmp
	var puts []clientv3.Op
	r.mu.Lock()
	for _, path := range paths {
		key, self := r.keys.holds+path, decimal(r.self.Number)
		if puts = append(puts, clientv3.OpPut(key, self, clientv3.WithLease(lease))); r.holds[path] == r.self.Number {
			free = append(free, clientv3.Compare(clientv3.Value(key), "=", self))
		} else {
			free = append(free, clientv3.Compare(clientv3.Version(key), "=", 0))
		}
	}
	r.mu.Unlock()
	reply, err := r.node.Txn(ctx, free, puts...)
	if err != nil {
		return false, cmp.Or(ctx.Err(), cluster.EtcdError(err))
	}
	if reply.Succeeded {
		r.update(func() {
			for _, path := range paths {
				r.holds[path] = r.self.Number
			}
		})
	}
	return reply.Succeeded, nil
}

// dropHolds deletes this node's holds that it no longer wants. What fails is left for the next tick.
func (r *Replica) dropHolds() {
	var unwanted []string
	r.mu.Lock()
	for path, holder := range r.holds {
		if holder == r.self.Number && !r.holding[path] {
			unwanted = append(unwanted, r.keys.holds+path)
		}
	}
	r.mu.Unlock()
	for _, key := range unwanted {
		own := clientv3.Compare(clientv3.Value(key), "=", decimal(r.self.Number))
		if _, err := r.node.Txn(r.ctx, []clientv3.Cmp{own}, clientv3.OpDelete(key)); err != nil {
			return
		}
	}
}

// Held implements table.Log.
func (r *Replica) Held(path string) chan struct{} {
	r.mu.Lock()
	defer r.mu.Unlock()
	if holder, held := r.holds[path]; held && holder != r.self.Number {
		return r.changed
	}
	return nil
}
