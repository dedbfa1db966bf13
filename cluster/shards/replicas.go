package shards

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/pgch/pgch/cluster"
	"github.com/pgch/pgch/sqlerr"
)

// patience is how long a replica has to answer before the next is asked as well. Asking costs little, and
// a paused node keeps its lease for several seconds.
const patience = 500 * time.Millisecond

// Layout is the shards of a cluster at one moment, in order of name.
type Layout struct {
	node *cluster.Node
	// Replicas has those of each shard, and Own is the place of this node's.
	Replicas [][]cluster.Member
	Own      int
}

// LayoutOf returns the layout that a node knows. With nil, it is a cluster of one.
func LayoutOf(node *cluster.Node) *Layout {
	if node == nil {
		return &Layout{Replicas: [][]cluster.Member{{{Live: true}}}}
	}
	l, own := &Layout{node: node, Replicas: node.Shards()}, node.Self().Shard
	l.Own = slices.IndexFunc(l.Replicas, func(replicas []cluster.Member) bool { return replicas[0].Shard == own })
	return l
}

// Count returns how many shards there are.
func (l *Layout) Count() int { return len(l.Replicas) }

func (l *Layout) name(shard int) string { return l.Replicas[shard][0].Shard }

func (l *Layout) isSelf(m cluster.Member) bool {
	return l.node == nil || m.Number == l.node.Self().Number
}

// preferred orders a shard's replicas: this node, those that are live, the others, and last any that have
// failed. Each node has its own favourite, which spreads the load, and makes it read where it has written.
func (l *Layout) preferred(shard int, failed []uint32) []cluster.Member {
	replicas := l.Replicas[shard]
	first := 0
	if l.node != nil {
		first = int(l.node.Self().Number) % len(replicas)
	}
	rank := func(m cluster.Member) int {
		switch {
		case slices.Contains(failed, m.Number):
			return 3
		case l.isSelf(m):
			return 0
		case m.Live:
			return 1
		}
		return 2
	}
	ordered := slices.Concat(replicas[first:], replicas[:first])
	slices.SortStableFunc(ordered, func(a, b cluster.Member) int { return cmp.Compare(rank(a), rank(b)) })
	return ordered
}

// opened is what a replica has begun for a caller.
type opened[T any] struct {
	value   T
	replica uint32
	// stop ends the context that it runs under.
	stop context.CancelFunc
	err  error
}

// firstToOpen asks replicas in turn, each when the one before has failed or is slow, and takes the first
// that agrees. What any other has opened by then is given to discard. The errors are those of all.
func firstToOpen[T any](ctx context.Context, replicas []cluster.Member, open func(context.Context, cluster.Member) (T, error), discard func(T)) (opened[T], []error) {
	results, stops := make(chan opened[T], len(replicas)), map[uint32]context.CancelFunc{}
	askNext := func() {
		if len(stops) == len(replicas) {
			return
		}
		m := replicas[len(stops)]
		ctx, stop := context.WithCancel(ctx)
		stops[m.Number] = stop
		go func() {
			result := opened[T]{replica: m.Number, stop: stop}
			defer func() { results <- result }()
			defer sqlerr.Recover(&result.err)
			result.value, result.err = open(ctx, m)
		}()
	}
	slow := time.NewTicker(patience)
	defer slow.Stop()
	var errs []error
	for askNext(); len(errs) < len(stops); askNext() {
		select {
		case <-slow.C:
		case result := <-results:
			if result.err != nil {
				result.stop()
				errs = append(errs, result.err)
				continue
			}
			for number, stop := range stops {
				if number != result.replica {
					stop()
				}
			}
			for range len(stops) - len(errs) - 1 {
				if late := <-results; late.err == nil {
					discard(late.value)
				}
			}
			return result, nil
		}
	}
	return opened[T]{}, errs
}

// unavailable explains why no replica of a shard would begin.
func (l *Layout) unavailable(ctx context.Context, shard int, errs []error) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if i := slices.IndexFunc(errs, func(err error) bool { return !cluster.Unreachable(err) }); i >= 0 {
		return l.blame(shard, errs[i])
	}
	return sqlerr.New(sqlerr.ConnectionFailure, "shard %q has %w", l.name(shard), errNoReplica).WithDetail("%s.", errors.Join(errs...))
}

var errNoReplica = errors.New("no live replica")

// blame names the shard in its error.
func (l *Layout) blame(shard int, err error) error {
	if l.node == nil || err == nil {
		return err
	}
	failure := *sqlerr.From(err)
	failure.Position = 0
	return failure.WithWhere("shard %q", l.name(shard))
}

// replicasFault reports whether another replica might succeed where one has failed.
func replicasFault(err error) bool {
	switch sqlerr.From(err).Code {
	case sqlerr.ConnectionFailure, sqlerr.CannotConnectNow, sqlerr.AdminShutdown, sqlerr.DataCorrupted, sqlerr.DiskFull, sqlerr.IOError:
		return true
	}
	return false
}
