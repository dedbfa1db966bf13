// Package ddl is the log of ON CLUSTER statements, which every node runs once and in order.
//
// A node's place in the log commits with each statement, in its own store. What
// it tells etcd is only for others to wait on, and to trim by.
//
//	ddl/last            the number of the last entry
//	ddl/at/NODE         the last entry that a node is known to have run
//	ddl/log/N           an entry, sealed by the cluster's secret
//	ddl/failed/N/NODE   the error with which a node passed an entry by
package ddl

import (
	"context"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/pgch/pgch/cluster"
	"github.com/pgch/pgch/sqlerr"
)

const (
	prefix       = "ddl/"
	lastKey      = prefix + "last"
	atPrefix     = prefix + "at/"
	logPrefix    = prefix + "log/"
	failedPrefix = prefix + "failed/"

	// maxEntry stays below the 1.5 MiB that etcd takes in a request.
	maxEntry = 1 << 20
)

func entryKey(n uint64) string    { return fmt.Sprintf("%s%020d", logPrefix, n) }
func failuresKey(n uint64) string { return fmt.Sprintf("%s%020d/", failedPrefix, n) }

// Entry is a statement with all that it needs to mean the same on another node.
type Entry struct {
	// Number counts from 1.
	Number uint64
	// ID tells the entry from any other that was meant to have its number.
	ID             string
	Text           string
	User, Database string
	Settings       map[string]string
	Issuer         cluster.Member
	Issued         time.Time
}

// Failure is how an entry ended on a node where it did not succeed.
type Failure struct {
	sqlerr.Error
	// Shared says that the node ran it for its whole shard, so no other replica will.
	Shared bool
}

// Limits bound the log. The zero value stands for the defaults.
type Limits struct {
	// Kept is how many entries stay after all nodes have run them, for new nodes to run.
	Kept uint64
	// Pending is how far a node may fall behind before new entries are refused.
	Pending uint64
}

var defaultLimits = Limits{Kept: 1000, Pending: 10_000}

// Progress is how far the nodes have got.
type Progress struct {
	Last    uint64
	Members []cluster.Member
	// At has the last entry that each node has run, by its number.
	At map[uint32]uint64
	// Failures are by entry and node.
	Failures map[uint64]map[uint32]*Failure

	revision int64
}

// read returns the progress with the failures under a prefix, and the replies to more requests.
func (l *Log) read(ctx context.Context, failures string, more ...clientv3.Op) (*Progress, []*clientv3.GetResponse, error) {
	reply, err := l.node.Txn(ctx, nil, append([]clientv3.Op{
		clientv3.OpGet(lastKey), clientv3.OpGet(atPrefix, clientv3.WithPrefix()), clientv3.OpGet(failures, clientv3.WithPrefix()),
	}, more...)...)
	if err != nil {
		return nil, nil, cluster.EtcdError(err)
	}
	var replies []*clientv3.GetResponse
	for _, r := range reply.Responses {
		replies = append(replies, (*clientv3.GetResponse)(r.GetResponseRange()))
	}
	p := &Progress{Members: l.node.Members(), At: map[uint32]uint64{}, Failures: map[uint64]map[uint32]*Failure{}, revision: reply.Header.Revision}
	for _, pair := range replies[0].Kvs {
		p.Last = number(string(pair.Value))
	}
	for _, pair := range replies[1].Kvs {
		p.At[uint32(number(strings.TrimPrefix(string(pair.Key), atPrefix)))] = number(string(pair.Value))
	}
	for _, pair := range replies[2].Kvs {
		entry, node, _ := strings.Cut(strings.TrimPrefix(string(pair.Key), failedPrefix), "/")
		failure := new(Failure)
		if err := json.Unmarshal(pair.Value, failure); err != nil {
			return nil, nil, sqlerr.New(sqlerr.DataCorrupted, "cannot read etcd's key %s: %v", pair.Key, err)
		}
		if p.Failures[number(entry)] == nil {
			p.Failures[number(entry)] = map[uint32]*Failure{}
		}
		p.Failures[number(entry)][uint32(number(node))] = failure
	}
	return p, replies[3:], nil
}

// number returns 0 for what is not one.
func number(text string) uint64 {
	n, _ := strconv.ParseUint(text, 10, 64)
	return n
}

// slowest returns the member that is furthest behind.
func (p *Progress) slowest() (m cluster.Member, at uint64) {
	at = p.Last
	for _, member := range p.Members {
		if reached, began := p.At[member.Number]; began && reached < at {
			m, at = member, reached
		}
	}
	return m, at
}

// await returns when the log or the members may have changed since a reading.
func (l *Log) await(ctx context.Context, p *Progress, members <-chan struct{}) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	go func() {
		select {
		case <-members:
			cancel()
		case <-ctx.Done():
		}
	}()
	l.node.Await(ctx, prefix, p.revision)
}

func (l *Log) seal(e *Entry) (string, error) {
	plain, err := json.Marshal(e)
	if len(plain) > maxEntry {
		return "", sqlerr.New(sqlerr.ProgramLimitExceeded, "a statement ON CLUSTER can have at most %d bytes", maxEntry)
	}
	return string(l.node.Seal(entryKey(e.Number), plain)), err
}

func (l *Log) open(key, sealed []byte) (*Entry, error) {
	e := new(Entry)
	plain, err := l.node.Unseal(string(key), sealed)
	if err == nil {
		err = json.Unmarshal(plain, e)
	}
	if err != nil {
		return nil, sqlerr.New(sqlerr.DataCorrupted, "cannot read etcd's key %s: %v", key, err)
	}
	return e, nil
}

// Entries returns what the log still has, oldest first.
func (l *Log) Entries(ctx context.Context) ([]*Entry, *Progress, error) {
	p, replies, err := l.read(ctx, failedPrefix, clientv3.OpGet(logPrefix, clientv3.WithPrefix()))
	if err != nil {
		return nil, nil, err
	}
	entries := make([]*Entry, len(replies[0].Kvs))
	for i, pair := range replies[0].Kvs {
		if entries[i], err = l.open(pair.Key, pair.Value); err != nil {
			return nil, nil, err
		}
	}
	return entries, p, nil
}
