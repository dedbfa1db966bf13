package table

import (
	"context"
	"slices"
	"time"

	"github.com/pgch/pgch/catalog"
	"github.com/pgch/pgch/kv"
	"github.com/pgch/pgch/sqlerr"
)

// fencePatience is how long a local commit waits for the outcome of a replicated one.
const fencePatience = 15 * time.Second

// localHalf is what a commit through the log does on its own node alone: changes of the catalog, and
// rows for tables that are not replicated. It is stored, as JSON, before the entry is appended, and is
// applied with the entry, after a crash too. Until the outcome is known a fence keeps it valid.
type localHalf struct {
	// Index and Entry are the place that the entry is to take, and its ID.
	Index, Entry uint64
	Changes      []catalog.Change `json:",omitempty"`
	// Bind has, by path, the replicated tables that Changes create, and 0 for those that they drop.
	Bind      map[string]catalog.ID  `json:",omitempty"`
	Tables    []*tableChange         `json:",omitempty"`
	Refreshes map[catalog.ID]Refresh `json:",omitempty"`
	Applies   uint64                 `json:",omitempty"`
	// Fenced is the local tables that the commit writes or relies on.
	Fenced []catalog.ID `json:",omitempty"`
	// LastID is the store's, which a restart must not fall behind.
	LastID uint64
}

// fence makes the commits wait that could invalidate a local half: any to the catalog, and those to its tables.
type fence struct {
	half  *localHalf
	ended chan struct{}
}

// Error makes a fence the reason that a commit must be tried again.
func (*fence) Error() string { return "a replicated commit is in progress" }

func (f *fence) wait(ctx context.Context) error {
	select {
	case <-f.ended:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(fencePatience):
		return sqlerr.New(sqlerr.CannotConnectNow, "cannot commit until the outcome of an earlier commit to replicated tables is known").
			WithHint("That takes etcd, and the replicas that are ahead of this one.")
	}
}

func (q *sequencer) raiseFence(half *localHalf) { q.fence.Store(&fence{half, make(chan struct{})}) }

// prepared returns the local half whose entry is not decided yet, or nil.
func (q *sequencer) prepared() *localHalf {
	if f := q.fence.Load(); f != nil {
		return f.half
	}
	return nil
}

// checkUnfenced returns a fence that the commit must wait for. The caller holds the sequencer.
func (t *Txn) checkUnfenced() error {
	f := t.store.sequencer.fence.Load()
	if f != nil && (len(t.changes) > 0 || t.applies != 0 || slices.ContainsFunc(t.writes, func(w *write) bool { return slices.Contains(f.half.Fenced, w.def.ID) })) {
		return f
	}
	return nil
}

func (d *draft) forgetPrepared() {
	d.batch.Delete(kv.Shard.NamedKey(preparedName))
	close(d.store.sequencer.fence.Swap(nil).ended)
}

// whilePrepared commits something about a local half, unless its entry's place has been taken meanwhile.
func (h *Shard) whilePrepared(half *localHalf, change func(*draft)) error {
	return h.store.commit(&request{run: func(d *draft) error {
		if h.store.sequencer.prepared() == half {
			change(d)
		}
		return nil
	}})
}

// storePrepared does nothing for nil.
func (h *Shard) storePrepared(half *localHalf) error {
	if half == nil {
		return nil
	}
	return certain(h.whilePrepared(half, func(d *draft) { d.put(kv.Shard.NamedKey(preparedName), half) }))
}

// abandon is for a local half whose entry has not been appended, and never will be.
func (h *Shard) abandon(half *localHalf) {
	if err := h.whilePrepared(half, (*draft).forgetPrepared); err != nil {
		h.store.logger.Warn("cannot forget a commit that has failed", "error", err)
	}
}

// settle decides a local half that is in doubt, by trying to fill its place with an entry that does nothing.
func (h *Shard) settle(ctx context.Context) error {
	half := h.store.sequencer.prepared()
	if half == nil {
		return nil
	}
	_, err := h.log.Append(ctx, half.Index, nil, TwoIfLive)
	return certain(err)
}
