package replication

import (
	"context"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"time"

	"go.etcd.io/etcd/api/v3/mvccpb"
	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/pgch/pgch/cluster"
	"github.com/pgch/pgch/table"
)

const (
	// maxBatch is the most entries that are read from etcd, and applied, at once.
	maxBatch = 256
	// maxCached bounds the entries that a replica which is behind keeps in memory.
	maxCached = 16 * maxBatch
	// watchSilence is how long a silent watch is trusted not to have lost its way.
	watchSilence = 5 * time.Second
)

// entry is stored in etcd as JSON.
type entry struct {
	// Node is the number of the replica that made it.
	Node uint32
	// Payload is empty if the entry does nothing.
	Payload table.Blob `json:",omitempty"`
}

// keys is a shard's keys, and the prefixes of its kinds of keys.
type keys struct{ all, head, log, positions, holds, routings string }

func keysOf(shard string) keys {
	all := "shards/" + shard + "/"
	return keys{all, all + "head", all + "log/", all + "positions/", all + "holds/", all + "routings/"}
}

func (k keys) entry(index uint64) string { return fmt.Sprintf("%s%020d", k.log, index) }

func (k keys) position(number uint32) string { return k.positions + decimal(number) }

func decimal[N uint32 | uint64](n N) string { return strconv.FormatUint(uint64(n), 10) }

// number returns 0 for a text that is not one.
func number(text string) uint64 {
	n, _ := strconv.ParseUint(text, 10, 64)
	return n
}

// headIs is the condition of an append.
func (k keys) headIs(index uint64) clientv3.Cmp {
	if index == 0 {
		return clientv3.Compare(clientv3.Version(k.head), "=", 0)
	}
	return clientv3.Compare(clientv3.Value(k.head), "=", decimal(index))
}

// readFrom gets the head, and then some entries from an index on.
func (k keys) readFrom(index uint64) []clientv3.Op {
	return []clientv3.Op{
		clientv3.OpGet(k.head),
		clientv3.OpGet(k.entry(index), clientv3.WithRange(k.entry(index+maxBatch))),
	}
}

// learn takes in the keys that a transaction has read.
func (r *Replica) learn(reply *clientv3.TxnResponse) {
	r.update(func() { r.noteAll(reply) })
}

func (r *Replica) noteAll(reply *clientv3.TxnResponse) {
	for _, response := range reply.Responses {
		for _, kv := range response.GetResponseRange().GetKvs() {
			r.note(kv, true)
		}
	}
}

// note takes in a key that has been put or deleted. The caller holds mu.
func (r *Replica) note(kv *mvccpb.KeyValue, present bool) {
	key := string(kv.Key)
	if key == r.keys.head {
		r.head = max(r.head, number(string(kv.Value)))
	} else if text, ok := strings.CutPrefix(key, r.keys.log); ok {
		var e entry
		if index, position := number(text), r.shard.Position(); present && index > position && index <= position+maxCached && json.Unmarshal(kv.Value, &e) == nil {
			r.entries[index] = e
		} else {
			delete(r.entries, index)
		}
	} else if text, ok := strings.CutPrefix(key, r.keys.positions); ok {
		set(r.positions, uint32(number(text)), number(string(kv.Value)), present)
	} else if path, ok := strings.CutPrefix(key, r.keys.holds); ok {
		set(r.holds, path, uint32(number(string(kv.Value))), present)
	}
}

func set[K comparable, V any](m map[K]V, key K, value V, present bool) {
	if present {
		m[key] = value
	} else {
		delete(m, key)
	}
}

// watch keeps what is known of etcd current.
func (r *Replica) watch() {
	for r.ctx.Err() == nil {
		reply, err := r.node.Txn(r.ctx, nil, clientv3.OpGet(r.keys.head),
			clientv3.OpGet(r.keys.positions, clientv3.WithPrefix()), clientv3.OpGet(r.keys.holds, clientv3.WithPrefix()))
		r.update(func() {
			if r.holds = map[string]uint32{}; err == nil { // so that commits fail, and do not wait
				r.positions = map[uint32]uint64{}
				r.noteAll(reply)
			}
		})
		if err != nil || !r.watchFrom(reply.Header.Revision+1) {
			cluster.Pause(r.ctx)
		}
	}
}

// watchFrom returns when the watch fails, or has been silent, which it reports.
func (r *Replica) watchFrom(revision int64) (silent bool) {
	ctx, cancel := context.WithCancel(clientv3.WithRequireLeader(r.ctx))
	defer cancel()
	silence := time.AfterFunc(watchSilence, cancel)
	defer silence.Stop()
	for reply := range r.node.Etcd().Watch(ctx, r.keys.all, clientv3.WithPrefix(), clientv3.WithRev(revision)) {
		if reply.Err() != nil {
			break
		}
		silence.Reset(watchSilence)
		r.update(func() {
			for _, event := range reply.Events {
				r.note(event.Kv, event.Type == clientv3.EventTypePut)
			}
		})
	}
	return ctx.Err() != nil
}
