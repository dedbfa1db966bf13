package cluster

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/pgch/pgch/sqlerr"
)

const (
	nodesPrefix = "nodes/"
	knownPrefix = nodesPrefix + "known/"
	livePrefix  = nodesPrefix + "live/"
)

// Member is a node that has registered and not been dropped.
type Member struct {
	Name
	// Number starts at 1 and is never reused. A new data folder gets a new one.
	Number uint32
	// Address is where clients reach the node, and Peer where other nodes do.
	Address, Peer string
	// Live says that the node held its lease when etcd last told.
	Live bool
}

func (m Member) knownKey() string { return knownPrefix + m.Shard + "/" + m.Replica }
func (m Member) liveKey() string  { return livePrefix + strconv.FormatUint(uint64(m.Number), 10) }

// Members returns all members as last known, by shard and then by replica. The list must not be changed.
func (n *Node) Members() []Member {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.members
}

// Shards returns the members of each shard.
func (n *Node) Shards() (shards [][]Member) {
	for members := n.Members(); len(members) > 0; {
		size := 1
		for size < len(members) && members[size].Shard == members[0].Shard {
			size++
		}
		shards, members = append(shards, members[:size:size]), members[size:]
	}
	return shards
}

// Replicas returns the members of this node's shard, itself among them.
func (n *Node) Replicas() []Member {
	for _, shard := range n.Shards() {
		if shard[0].Shard == n.Self().Shard {
			return shard
		}
	}
	return nil
}

// Changed returns a channel that is closed when the members, or the node's own lease, next change.
func (n *Node) Changed() <-chan struct{} {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.changed
}

// announce needs n.mu.
func (n *Node) announce() {
	close(n.changed)
	n.changed = make(chan struct{})
}

func (n *Node) watchMembers(ctx context.Context) {
	for ctx.Err() == nil {
		if revision, err := n.loadMembers(ctx); err != nil {
			Pause(ctx)
		} else {
			n.Await(ctx, nodesPrefix, revision)
		}
	}
}

// CurrentMembers asks etcd for the members, and returns the revision of its answer.
func (n *Node) CurrentMembers(ctx context.Context) ([]Member, int64, error) {
	reply, err := n.Txn(ctx, nil, clientv3.OpGet(idKey), clientv3.OpGet(nodesPrefix, clientv3.WithPrefix()))
	if err != nil {
		return nil, 0, err
	}
	if string(firstValue(reply, 0)) != n.clusterID() {
		return nil, 0, errOtherCluster
	}
	var members []Member
	live := map[string]bool{}
	for _, pair := range reply.Responses[1].GetResponseRange().Kvs {
		var known registration
		if key := string(pair.Key); strings.HasPrefix(key, livePrefix) {
			live[key] = true
		} else if err := json.Unmarshal(pair.Value, &known); err != nil {
			return nil, 0, fmt.Errorf("etcd's key %s: %w", key, err)
		} else {
			members = append(members, known.Member)
		}
	}
	for i := range members {
		members[i].Live = live[members[i].liveKey()]
	}
	slices.SortFunc(members, func(a, b Member) int {
		return cmp.Or(compareNames(a.Shard, b.Shard), compareNames(a.Replica, b.Replica))
	})
	return members, reply.Header.Revision, nil
}

func (n *Node) loadMembers(ctx context.Context) (int64, error) {
	members, revision, err := n.CurrentMembers(ctx)
	if err != nil {
		return 0, err
	}
	if n.setMembers(members) {
		if err := n.saveFolder(members); err != nil {
			n.logger.Warn("cannot store the list of members", "error", err)
		}
	}
	return revision, nil
}

// setMembers reports whether they have changed.
func (n *Node) setMembers(members []Member) bool {
	n.mu.Lock()
	defer n.mu.Unlock()
	ended := n.leases
	n.leases = map[uint32]cancelable{}
	for _, m := range members {
		if !m.Live {
			continue
		}
		lease, held := ended[m.Number]
		if delete(ended, m.Number); !held {
			lease.Context, lease.cancel = context.WithCancel(context.Background())
			n.logger.Info("a node is live", "shard", m.Shard, "replica", m.Replica, "address", m.Address)
		}
		n.leases[m.Number] = lease
	}
	for _, m := range n.members {
		if lease, held := ended[m.Number]; held {
			lease.cancel()
			n.logger.Warn("a node has lost its lease", "shard", m.Shard, "replica", m.Replica, "address", m.Address)
		}
	}
	if slices.Equal(members, n.members) {
		return false
	}
	n.members = members
	n.announce()
	return true
}

// Forget drops a member that is not live, with any member of etcd that it embeds. If it starts again, it registers again.
func (n *Node) Forget(ctx context.Context, m Member) error {
	found, err := n.Txn(ctx, nil, clientv3.OpGet(m.knownKey()))
	if err != nil {
		return EtcdError(err)
	}
	var known registration
	if json.Unmarshal(firstValue(found, 0), &known) != nil || known.Number != m.Number {
		return nil // dropped or replaced already
	}
	ifDown := func(ops ...clientv3.Op) error {
		reply, err := n.Txn(ctx, []clientv3.Cmp{unchangedSince(m.knownKey(), found), clientv3.Compare(clientv3.Version(m.liveKey()), "=", 0)}, ops...)
		if err == nil && !reply.Succeeded {
			return sqlerr.New(sqlerr.ObjectInUse, "%s is live", m.Name).WithHint("Stop it first.")
		}
		return EtcdError(err)
	}
	if known.EtcdMember != 0 { // first, so that a failure can be tried again
		if err := ifDown(); err != nil {
			return err
		}
		if err := n.removeFromEtcd(ctx, known.EtcdMember); err != nil {
			return sqlerr.New(sqlerr.CannotConnectNow, "cannot remove the member of etcd that %s embeds: %v", m.Name, err)
		}
	}
	if err := ifDown(clientv3.OpDelete(m.knownKey())); err != nil {
		return err
	}
	// The next statement should find it gone.
	for {
		changed := n.Changed()
		if !slices.ContainsFunc(n.Members(), func(other Member) bool { return other.Number == m.Number && !other.Live }) {
			return nil
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func (n *Node) removeFromEtcd(ctx context.Context, member uint64) error {
	ctx, cancel := context.WithTimeout(ctx, EtcdTimeout)
	defer cancel()
	if _, err := n.etcd.MemberRemove(ctx, member); !errors.Is(err, rpctypes.ErrMemberNotFound) {
		return err
	}
	return nil
}

// firstValue returns the value that a transaction's ith Get found, or nil.
func firstValue(reply *clientv3.TxnResponse, i int) []byte {
	if pairs := reply.Responses[i].GetResponseRange().Kvs; len(pairs) > 0 {
		return pairs[0].Value
	}
	return nil
}

// unchangedSince holds unless a key has been put since a reply.
func unchangedSince(key string, reply *clientv3.TxnResponse) clientv3.Cmp {
	return clientv3.Compare(clientv3.ModRevision(key), "<", reply.Header.Revision+1)
}
