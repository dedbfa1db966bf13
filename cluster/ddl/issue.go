package ddl

import (
	"context"
	"slices"
	"strconv"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/pgch/pgch/cluster"
	"github.com/pgch/pgch/sqlerr"
)

// Append gives an entry, which has its ID, the next number. It fails with
// CompletionUnknown if the entry may be in the log all the same.
func (l *Log) Append(ctx context.Context, e *Entry) error {
	if _, err := l.node.Lease(); err != nil {
		return err
	}
	e.Issuer, e.Issued = l.node.Self(), time.Now()
	for {
		p, _, err := l.read(ctx, failuresKey(0))
		if err != nil {
			return err
		}
		slowest, at := p.slowest()
		if p.Last-at >= l.limits.Pending {
			return sqlerr.New(sqlerr.ProgramLimitExceeded, "%s has %d statements ON CLUSTER still to run", slowest.Name, p.Last-at).
				WithHint("Start it, or give it up with SYSTEM DROP REPLICA.")
		}
		e.Number = p.Last + 1
		if placed, err := l.place(ctx, e, min(at, e.Number-min(e.Number, l.limits.Kept))); placed || err != nil {
			return err
		}
	}
}

// place reports whether the entry got its number. If so, the entries up to trimmed are gone.
func (l *Log) place(ctx context.Context, e *Entry, trimmed uint64) (bool, error) {
	sealed, err := l.seal(e)
	if err != nil {
		return false, err
	}
	key := entryKey(e.Number)
	next := clientv3.Compare(clientv3.Version(lastKey), "=", int64(e.Number-1))
	put := clientv3.OpTxn([]clientv3.Cmp{next}, []clientv3.Op{
		clientv3.OpPut(lastKey, strconv.FormatUint(e.Number, 10)), clientv3.OpPut(key, sealed),
		clientv3.OpDelete(logPrefix, clientv3.WithRange(entryKey(trimmed+1))), clientv3.OpDelete(failedPrefix, clientv3.WithRange(failuresKey(trimmed+1))),
	}, nil)
	// Sending it again settles an attempt whose answer was lost: only one of them can find the number free.
	for range 3 {
		var reply *clientv3.TxnResponse
		if reply, err = l.node.Txn(ctx, nil, put, clientv3.OpGet(key)); err == nil {
			found := reply.Responses[1].GetResponseRange().Kvs
			return len(found) > 0 && string(found[0].Value) == sealed, nil
		}
		cluster.Pause(ctx)
	}
	return false, sqlerr.New(sqlerr.CompletionUnknown, "etcd did not say whether it took the statement").WithDetail("%v", err).
		WithHint("If it did, every node will run it: see system.distributed_ddl_queue.")
}

// Wait returns once this node and all that are live have run an entry. If it fails, it returns the last progress seen.
func (l *Log) Wait(ctx context.Context, n uint64) (*Progress, error) {
	members, _, err := l.node.CurrentMembers(ctx) // a node that has only just joined counts too
	if err != nil {
		members = nil
	}
	seen := &Progress{Members: l.node.Members()}
	for {
		changed := l.node.Changed()
		p, _, err := l.read(ctx, failuresKey(n))
		if err != nil {
			if _, lost := l.node.Lease(); lost != nil || ctx.Err() != nil {
				return seen, err
			}
			cluster.Pause(ctx)
			continue
		}
		if seen = p; len(members) > len(p.Members) {
			p.Members = members
		}
		if !slices.ContainsFunc(p.Members, func(m cluster.Member) bool {
			return (m.Live || m.Number == l.node.Self().Number) && p.At[m.Number] < n
		}) {
			return p, nil
		}
		members = nil
		l.await(ctx, p, changed)
	}
}
