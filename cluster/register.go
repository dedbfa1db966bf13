package cluster

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"strconv"
	"time"

	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"
)

const (
	idKey        = "id"
	authorityKey = "authority"
	numbersKey   = "numbers"
)

// registration is the value of a member's key.
type registration struct {
	Member
	Token      string
	EtcdMember uint64 `json:",omitempty"`
}

// refusal is a reason not to join that waiting does not mend.
type refusal struct{ error }

func refuse(format string, args ...any) error { return refusal{fmt.Errorf(format, args...)} }

var (
	errOtherCluster = refuse("the data folder belongs to a cluster that this etcd does not hold: it is another etcd, or it has lost its data")
	errRaced        = errors.New("another node registered at the same time")
)

// register takes a new lease and makes the node live under it.
func (n *Node) register(ctx context.Context) error {
	limited, cancel := context.WithTimeout(ctx, EtcdTimeout)
	granted, err := n.etcd.Grant(limited, int64(math.Ceil(n.config.Lease.Seconds())))
	cancel()
	if err != nil {
		return refuseLogin(err)
	}
	n.held = n.keepAlive(granted.ID)
	for err = errRaced; err == errRaced; {
		err = n.claim(ctx, granted.ID)
	}
	if err != nil {
		n.held.cancel()
		return refuseLogin(err)
	}
	n.setLease(granted.ID, nil)
	return nil
}

func refuseLogin(err error) error {
	switch rpctypes.Error(err) {
	case rpctypes.ErrAuthFailed, rpctypes.ErrPermissionDenied, rpctypes.ErrUserEmpty:
		return refuse("etcd refuses this node's login: %w", err)
	}
	return err
}

// claim writes the node's keys, and the cluster's if it is the first, in one transaction.
func (n *Node) claim(ctx context.Context, lease clientv3.LeaseID) error {
	self := registration{n.folder.Self, n.folder.Token, n.config.EtcdMember}
	found, err := n.Txn(ctx, nil, clientv3.OpGet(idKey), clientv3.OpGet(authorityKey), clientv3.OpGet(numbersKey), clientv3.OpGet(self.knownKey()))
	if err != nil {
		return err
	}
	id, authority := string(firstValue(found, 0)), n.config.Authority.fingerprint()
	if n.folder.ClusterID != "" && n.folder.ClusterID != id {
		return errOtherCluster
	}
	if stored := firstValue(found, 1); stored != nil && string(stored) != authority {
		return refuse("the secret is not that of cluster %s", self.Cluster)
	}
	var holder registration
	if stored := firstValue(found, 3); stored != nil {
		if err := json.Unmarshal(stored, &holder); err != nil {
			return err
		}
		if err := n.displace(ctx, holder); err != nil {
			return err
		}
	}
	if id == "" {
		id = rand.Text()
	}
	last, _ := strconv.ParseUint(string(firstValue(found, 2)), 10, 32) // 0 in a new cluster
	if holder.Token == self.Token {
		self.Number = holder.Number
	} else if self.Number == 0 {
		last++
		self.Number = uint32(last)
	}
	conditions := []clientv3.Cmp{unchangedSince(numbersKey, found)}
	if self.Replica == "" {
		self.Replica = fmt.Sprint("r", self.Number)
		conditions = append(conditions, clientv3.Compare(clientv3.Version(self.knownKey()), "=", 0))
	}
	value, err := json.Marshal(self)
	if err != nil {
		return err
	}
	// Every claim writes numbersKey, so of two that race one starts again.
	claimed, err := n.Txn(ctx, conditions,
		clientv3.OpPut(idKey, id), clientv3.OpPut(authorityKey, authority), clientv3.OpPut(numbersKey, strconv.FormatUint(last, 10)),
		clientv3.OpPut(self.knownKey(), string(value)), clientv3.OpPut(self.liveKey(), n.run, clientv3.WithLease(lease)))
	switch {
	case err != nil:
		return err
	case !claimed.Succeeded && len(conditions) > 1: // the name may be what is taken, so pass its number by
		if _, err := n.Txn(ctx, conditions[:1], clientv3.OpPut(numbersKey, strconv.FormatUint(last, 10))); err != nil {
			return err
		}
		return errRaced
	case !claimed.Succeeded:
		return errRaced
	case n.folder.ClusterID != "":
		return nil
	}
	n.folder.ClusterID, n.folder.Self = id, self.Member
	n.handlers.number.Store(self.Number)
	if err := n.saveFolder([]Member{self.Member}); err != nil {
		return refusal{err}
	}
	return nil
}

// displace makes sure that whoever last had the node's name has stopped.
func (n *Node) displace(ctx context.Context, holder registration) error {
	sameFolder := holder.Token == n.folder.Token
	if !sameFolder && n.folder.Self.Number != 0 {
		return refuse("another data folder has taken the place of %s", holder.Name)
	}
	taken := refuse("%s is running already, at %s", holder.Name, holder.Address)
	for deadline := (time.Time{}); ; Pause(ctx) {
		found, err := n.Txn(ctx, nil, clientv3.OpGet(holder.liveKey()))
		if err != nil {
			return err
		}
		live := found.Responses[0].GetResponseRange().Kvs
		if len(live) == 0 || string(live[0].Value) == n.run {
			return nil
		}
		lease := clientv3.LeaseID(live[0].Lease)
		switch {
		case deadline.IsZero() && n.isRunning(ctx, holder.Member, string(live[0].Value)):
			return taken
		case sameFolder: // a restart after a crash need not wait for the lease to run out
			n.revoke(lease)
			return nil
		case deadline.IsZero():
			deadline = time.Now().Add(n.config.Lease + 2*time.Second)
		case time.Now().After(deadline):
			return taken
		}
	}
}

const runCall = "run"

// isRunning reports whether a member answers as the process that holds its lease.
func (n *Node) isRunning(ctx context.Context, m Member, run string) bool {
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	var answer string
	return n.Ask(ctx, m, runCall, nil, &answer) == nil && answer == run
}
