package embedded

import (
	"context"
	"errors"
	"net/url"
	"slices"
	"strings"
	"time"

	"go.etcd.io/etcd/api/v3/etcdserverpb"
	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/pgch/pgch/cluster"
)

// joinLimit covers the turns of several members that join at once, since etcd takes one learner at a time.
const joinLimit = time.Minute

// errWasMember keeps a member from coming back without the votes that it has cast.
var errWasMember = errors.New("a member with this address has lost its data: first run SYSTEM DROP REPLICA for its node")

func dial(config Config, endpoints []string) (*clientv3.Client, error) {
	secure, err := config.Authority.EtcdTLS()
	if err != nil {
		return nil, err
	}
	return cluster.Dial(cluster.Config{Endpoints: endpoints, TLS: secure}, "")
}

// enlist adds a member as a learner, which has no vote, so that one that never
// starts costs the others no quorum. It returns the list to start it with.
func enlist(ctx context.Context, config Config, self url.URL) (string, error) {
	client, err := dial(config, config.Join)
	if err != nil {
		return "", err
	}
	defer client.Close()
	for began := time.Now(); ; cluster.Pause(ctx) {
		members, err := addLearner(ctx, client, self.String())
		if err == nil {
			return initialCluster(members)
		}
		if ctx.Err() != nil || err == errWasMember || time.Since(began) > joinLimit {
			return "", err
		}
		config.Logger.Debug("waiting to join etcd", "error", err)
	}
}

func addLearner(ctx context.Context, client *clientv3.Client, peerURL string) ([]*etcdserverpb.Member, error) {
	ctx, cancel := context.WithTimeout(ctx, cluster.EtcdTimeout)
	defer cancel()
	listed, err := client.MemberList(ctx)
	if err != nil {
		return nil, err
	}
	for _, m := range listed.Members {
		switch {
		case !slices.Contains(m.PeerURLs, peerURL):
		case m.Name == "": // added by an earlier start, which got no further
			return listed.Members, nil
		default:
			return nil, errWasMember
		}
	}
	added, err := client.MemberAddAsLearner(ctx, []string{peerURL})
	if err != nil {
		return nil, err
	}
	return added.Members, nil
}

// initialCluster names each member by its address, as it names itself.
func initialCluster(members []*etcdserverpb.Member) (string, error) {
	var list []string
	for _, m := range members {
		if len(m.PeerURLs) == 0 {
			return "", errors.New("one of its members has no address")
		}
		list = append(list, strings.TrimPrefix(m.PeerURLs[0], "https://")+"="+m.PeerURLs[0])
	}
	return strings.Join(list, ","), nil
}

// promote gives a learner its vote, once it has caught up.
func (s *Server) promote(ctx context.Context, config Config) {
	member := s.etcd.Server
	select {
	case <-member.ReadyNotify():
	case <-ctx.Done():
	}
	for ; ctx.Err() == nil && member.IsLearner(); cluster.Pause(ctx) {
		limited, cancel := context.WithTimeout(ctx, cluster.EtcdTimeout)
		if _, err := member.PromoteMember(limited, s.ID()); err != nil {
			config.Logger.Debug("waiting for a vote in etcd", "error", err)
		}
		cancel()
	}
}
