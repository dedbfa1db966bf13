package table

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/pgch/pgch/catalog"
	"github.com/pgch/pgch/sqlerr"
)

const (
	// An insert waits up to viewPatience for a view that ON CLUSTER is about to create here.
	viewPatience = 5 * time.Second
	viewPoll     = 20 * time.Millisecond
)

// errLacksView is in the error of an insert that would miss a view which other replicas have.
var errLacksView = errors.New("this replica lacks a materialized view")

// isIdle reports whether a write changes and relies on nothing, as one to a Null table does.
func (w *write) isIdle() bool {
	return w.onlyInserts() && len(w.held)+len(w.written)+len(w.tokens) == 0
}

func (w *write) onlyInserts() bool {
	return !w.truncated && w.relied == nil && len(w.dropped)+len(w.detached)+len(w.undetached)+len(w.deleted)+len(w.refreshes) == 0
}

// isShared reports whether the commit must go through the log.
func (t *Txn) isShared() bool {
	return t.store.replicates() && (t.once != 0 || t.writesReplicated() || t.redefinesShared())
}

func (t *Txn) writesReplicated() bool {
	return slices.ContainsFunc(t.writes, func(w *write) bool { return w.def.Replication != nil && !w.isIdle() })
}

// commitShared is commitInTurn through the log.
func (t *Txn) commitShared(ctx context.Context, r *request) error {
	h := t.store.link.shard.Load()
	if h == nil {
		return errNoLog
	}
	replicated := func(p *part) bool { return t.catalog.Table(p.Table).Replication != nil }
	added := slices.Concat(r.add, partsOf(r.detached))
	names, err := h.name(ctx, added, replicated, t.quorum)
	if err != nil {
		return err
	}
	files := map[uint64]*file{}
	for _, p := range added {
		files[p.File] = p.file
	}
	p := &proposal{
		encode: func(l *layout) (*change, *localHalf, error) { return t.encode(h, l, &r.record, names) },
		apply: func(d *draft, c *change, half *localHalf) {
			d.applyChange(c, half, func(p *partMeta) *file { return files[p.File] }, t)
		},
		inserts: len(t.changes) == 0 && t.once == 0 && t.applies == 0 && !t.follows && !slices.ContainsFunc(t.writes, func(w *write) bool {
			return !w.isIdle() && (w.def.Replication == nil || !w.onlyInserts())
		}),
		tokens: r.tokens, bytes: t.heldBytes, quorum: t.quorum,
	}
	for started := time.Now(); ; {
		err := h.propose(ctx, p)
		if errors.Is(err, errLacksView) && time.Since(started) < viewPatience {
			err = sleep(ctx, viewPoll)
		} else if obstacle, ok := errors.AsType[obstacle](err); ok {
			err = obstacle.wait(ctx)
		} else {
			return err
		}
		if err != nil {
			return err
		}
	}
}

// encode is proposal.encode for a transaction.
func (t *Txn) encode(h *Shard, l *layout, r *record, names naming) (*change, *localHalf, error) {
	if t.once != 0 && t.once <= l.shard.facts().Done {
		return nil, nil, ErrDone
	}
	r.delete = nil
	if err := t.checkAlone(l, r); err != nil {
		return nil, nil, err
	}
	s := &sharing{txn: t, replica: h.replica, layout: l, after: l.catalog.Apply(r.changes...), change: new(change)}
	s.half = localHalf{Changes: r.changes, Applies: t.applies, LastID: t.store.lastID.Load()}
	if err := s.declare(); err != nil {
		return nil, nil, err
	}
	for _, w := range t.writes {
		if w.isIdle() || s.filled[w.def.ID] {
			continue
		}
		var parts []*part
		if state := l.tables[w.def.ID]; state != nil {
			parts = state.parts
		}
		add := s.addLocal
		if w.def.Replication != nil {
			add = s.addShared
		}
		if err := add(w, encodeWrite(w, r, parts, names)); err != nil {
			return nil, nil, err
		}
	}
	for _, f := range t.store.sequencer.tails {
		if f.txn == t && f.tail.def.Replication == nil {
			s.half.Fenced = append(s.half.Fenced, f.tail.def.ID)
		}
	}
	if len(s.half.Changes)+len(s.half.Fenced) == 0 && t.applies == 0 {
		return s.change, nil, nil
	}
	return s.change, &s.half, nil
}

func (s *sharing) addLocal(w *write, c *tableChange) error {
	if c.refers() && !(w.truncated && len(w.dropped)+len(w.detached)+len(w.undetached) == 0) {
		return sqlerr.Unsupported("deleting from or rearranging table %q, which is not replicated, in a transaction that changes a replicated one", w.def.Name)
	}
	c.ID = w.def.ID
	s.half.Tables, s.half.Fenced = append(s.half.Tables, c), append(s.half.Fenced, c.ID)
	for _, done := range w.refreshes {
		if s.after.View(done.view) != nil {
			s.half.Refreshes = withEntry(s.half.Refreshes, done.view, done.Refresh)
		}
	}
	return nil
}

func (s *sharing) addShared(w *write, c *tableChange) error {
	table := s.after.Table(w.def.ID)
	path := table.Replication.Path
	if s.layout.shard.of(table) == nil && s.half.Bind[path] != table.ID {
		return errNotShared(table)
	}
	if s.txn.reservation == nil {
		if changed := s.txn.store.link.shard.Load().log.Held(path); changed != nil {
			return &reservation{ended: changed}
		}
	}
	for _, done := range w.refreshes {
		if view := s.after.View(done.view); view != nil {
			facts := s.edit(path)
			if !facts.Refreshes[view.Name].Ended.Equal(s.txn.began.lastRefresh(path, view.Name).Ended) {
				return conflict("Another replica has refreshed view %q.", view.Name)
			}
			facts.Refreshes = with(facts.Refreshes, view.Name, done.Refresh)
		}
	}
	facts := s.facts(path)
	if s.joined[table.ID] && len(c.Add)+len(c.Rows) > 0 && !sameDefinition(shapeOf(table), facts.Shape) {
		return sqlerr.Unsupported("filling replicated table %q in the transaction that creates it, when another replica has it with another definition", table.Name).
			WithHint("Create the table first.")
	}
	if shared := s.layout.shard.at(path); s.joined[table.ID] && w.origins&placed != 0 && len(s.layout.tables[shared.ID].parts) > 0 {
		return sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "cannot copy rows into new table %q, because its shard already has rows at the path %q", table.Name, path).
			WithHint("Create the table without rows, and it will show those.")
	}
	if w.origins&inserted != 0 {
		if err := checkViews(s.after, table, facts.Views); err != nil {
			return err
		}
	}
	s.noteArrival(path, w, c)
	if declared := s.declared[path]; declared != nil {
		c.Ended, c.Facts = declared.Ended, declared.Facts
		*declared = *c
		declared.Path = path
	} else {
		c.Path, s.change.Tables = path, append(s.change.Tables, c)
	}
	return nil
}

// checkViews makes sure that an insert has fired the views that the shard has on a table.
func checkViews(cat *catalog.Snapshot, table *catalog.Table, required map[string]int) error {
	if len(required) == 0 {
		return nil
	}
	present := viewsOn(cat, table.ID)
	for target, count := range required {
		if present[target] < count {
			return sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "cannot insert into %q: %w that its shard has", table.Name, errLacksView).
				WithDetail("The view fills %q, which would miss these rows.", target).
				WithHint("Create the view here too, or insert on a replica that has it.")
		}
	}
	return nil
}

// holdShared extends a new reservation to the other replicas, and catches up with what they have committed.
func (t *Txn) holdShared(ctx context.Context) (err error) {
	h := t.store.link.shard.Load()
	if h == nil {
		return nil
	}
	var paths []string
	for _, id := range t.reservation.tables {
		if table := t.catalog.Table(id); table != nil && table.Replication != nil {
			paths = append(paths, table.Replication.Path)
		}
	}
	if paths == nil {
		return nil
	}
	slices.Sort(paths)
	if t.reservation.release, err = h.log.Hold(ctx, slices.Compact(paths)); err != nil {
		return err
	}
	// The empty change waits for any entry that was checked before the reservation.
	return cmp.Or(h.amend(ctx, func(*shardState) ([]*tableChange, error) { return nil, nil }), h.log.Sync(ctx))
}
