package ddl

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/pgch/pgch/cluster"
	"github.com/pgch/pgch/sqlerr"
)

// patience is how long an entry is tried again for a reason that should pass, while etcd can be reached.
const patience = time.Minute

// Runner is the database that follows the log. Only Applied is called concurrently.
type Runner interface {
	// Applied returns the last entry that has been run.
	Applied() uint64
	// Sync brings the replicated tables up to date.
	Sync(context.Context) error
	// Shared reports whether an entry has work that one replica does for its shard, and none has done.
	Shared(*Entry) (bool, error)
	// Run runs an entry, and commits its number with it.
	Run(context.Context, *Entry) error
	// Pass commits an entry's number alone.
	Pass(ctx context.Context, n uint64) error
	// Adopt gives a database that has run nothing the definitions of another node, and that node's place in the log.
	Adopt(context.Context, cluster.Member) error
}

// Log is a node's end of the log. It is safe for concurrent use.
type Log struct {
	node   *cluster.Node
	runner Runner
	limits Limits

	stop     context.CancelFunc
	follower sync.WaitGroup
	// current is closed when the node has first run all that there is.
	current chan struct{}
	owed    atomic.Pointer[debt]
}

// NewLog returns a log that runs nothing until Follow.
func NewLog(node *cluster.Node, runner Runner, limits Limits) *Log {
	return &Log{node: node, runner: runner, limits: cmp.Or(limits, defaultLimits), current: make(chan struct{})}
}

// Follow starts to run the log's entries, until Close.
func (l *Log) Follow() {
	ctx, stop := context.WithCancel(context.Background())
	l.stop = stop
	l.follower.Go(func() { l.follow(ctx) })
}

// Current returns a channel that is closed once the node has caught up with what it missed.
func (l *Log) Current() <-chan struct{} { return l.current }

// Close cancels the entry that is running, which the next start runs again.
func (l *Log) Close() {
	l.stop()
	l.follower.Wait()
}

func (l *Log) follow(ctx context.Context) {
	caughtUp := sync.OnceFunc(func() { close(l.current) })
	var complaint string
	for progressed := time.Now(); ctx.Err() == nil; {
		_, err := l.node.Lease()
		if err != nil {
			progressed = time.Now()
			cluster.Pause(ctx)
			continue
		}
		l.missed(ctx) // now, so that a long statement which comes later is not taken for one
		if err = l.step(ctx, time.Since(progressed) < patience, caughtUp); err == nil {
			progressed, complaint = time.Now(), ""
			continue
		}
		if ctx.Err() == nil && err.Error() != complaint {
			complaint = err.Error()
			l.node.Logger().Warn("cannot run the next statement ON CLUSTER yet", "entry", l.runner.Applied()+1, "error", err)
		}
		cluster.Pause(ctx)
	}
}

// step runs the next entry, or waits for a reason to look again.
func (l *Log) step(ctx context.Context, patient bool, caughtUp func()) error {
	changed, applied := l.node.Changed(), l.runner.Applied()
	p, replies, err := l.read(ctx, failuresKey(applied+1), clientv3.OpGet(entryKey(applied+1)))
	if err != nil {
		return err
	}
	found := replies[0].Kvs
	switch at, began := p.At[l.node.Self().Number]; {
	case applied > p.Last:
		return fmt.Errorf("this node has run %d, and the cluster's log has only %d", applied, p.Last)
	case !began || at < applied:
		return l.report(ctx, applied, nil)
	case applied == p.Last:
		caughtUp()
		l.node.Await(ctx, lastKey, p.revision)
		return nil
	case len(found) == 0 && applied == 0:
		return l.adopt(ctx, p)
	case len(found) == 0:
		return errors.New("the log no longer has it, as this node was dropped: start it with an empty data folder")
	}
	e, err := l.open(found[0].Key, found[0].Value)
	if err != nil {
		return err
	}
	if err := l.runner.Sync(ctx); err != nil {
		return err
	}
	shared, err := l.runner.Shared(e)
	if shared {
		if failure := l.failureInShard(p, e); failure != nil {
			return l.fail(ctx, e, failure)
		}
		if l.isLeftToAnother(p, e) {
			l.await(ctx, p, changed)
			return nil
		}
	}
	if err == nil {
		err = l.runner.Run(ctx, e)
	}
	switch {
	case err == nil:
		return l.report(ctx, e.Number, nil)
	case ctx.Err() != nil || l.runner.Applied() >= e.Number || mayPass(err, patient):
		return err
	}
	l.node.Logger().Warn("a statement ON CLUSTER failed", "entry", e.Number, "error", err)
	failure := &Failure{*sqlerr.From(err), shared}
	failure.Position, failure.Stack = 0, nil
	return l.fail(ctx, e, failure)
}

// mayPass reports whether an error says nothing about the statement.
func mayPass(err error, patient bool) bool {
	switch sqlerr.From(err).Code {
	case sqlerr.CompletionUnknown, sqlerr.DiskFull:
		return true
	case sqlerr.CannotConnectNow, sqlerr.ConnectionFailure, sqlerr.SerializationFailure:
		return patient
	}
	return false
}

// failureInShard finds how another replica failed at an entry's shared work. Tried later, it might succeed unseen.
func (l *Log) failureInShard(p *Progress, e *Entry) *Failure {
	for _, m := range l.node.Replicas() {
		if failure := p.Failures[e.Number][m.Number]; failure != nil && failure.Shared {
			return failure
		}
	}
	return nil
}

// isLeftToAnother spares replicas from doing the same work at once, of which all
// but one would fail to commit. The issuer has the first turn, and then each in order.
func (l *Log) isLeftToAnother(p *Progress, e *Entry) bool {
	self, before := l.node.Self().Number, true
	for _, m := range l.node.Replicas() {
		before = before && m.Number != self
		if m.Live && p.At[m.Number] == e.Number-1 && self != e.Issuer.Number && (before || m.Number == e.Issuer.Number) {
			return true
		}
	}
	return false
}

func (l *Log) fail(ctx context.Context, e *Entry, failure *Failure) error {
	if err := l.report(ctx, e.Number, failure); err != nil {
		return err
	}
	return l.runner.Pass(ctx, e.Number)
}

func (l *Log) report(ctx context.Context, n uint64, failure *Failure) error {
	self := strconv.FormatUint(uint64(l.node.Self().Number), 10)
	outcome := clientv3.OpDelete(failuresKey(n) + self) // of an attempt before a crash
	if failure != nil {
		encoded, err := json.Marshal(failure)
		if err != nil {
			return err
		}
		outcome = clientv3.OpPut(failuresKey(n)+self, string(encoded))
	}
	_, err := l.node.Txn(ctx, nil, clientv3.OpPut(atPrefix+self, strconv.FormatUint(n, 10)), outcome)
	return cluster.EtcdError(err)
}

// adopt starts a new node, for which the log no longer begins at the beginning. A replica of its own shard is the best model.
func (l *Log) adopt(ctx context.Context, p *Progress) error {
	err := errors.New("no live node has the definitions")
	for _, candidates := range [][]cluster.Member{l.node.Replicas(), p.Members} {
		for _, m := range candidates {
			if m.Live && p.At[m.Number] == p.Last {
				if err = l.runner.Adopt(ctx, m); err == nil {
					return nil
				}
			}
		}
	}
	return err
}
