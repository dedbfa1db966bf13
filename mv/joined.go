package mv

import (
	"context"
	"math"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/pgch/pgch/catalog"
	"github.com/pgch/pgch/planner"
	"github.com/pgch/pgch/sqlerr"
	"github.com/pgch/pgch/table"
	"github.com/pgch/pgch/vexec"
	"github.com/pgch/pgch/vexec/fn"
)

// Joins keeps in memory, for each exact view's aggregate over a join, the groups that each
// part of the large table makes with the other tables. It is safe for concurrent use.
type Joins struct {
	store *table.Store
	// bytes is what all the groups take.
	bytes atomic.Int64

	mu    sync.Mutex
	views map[catalog.ID]*joinedView
}

// joinedView is what an exact view's query was found to have, under one catalog.
type joinedView struct {
	catalog *catalog.Snapshot
	joins   []*keptJoin
}

// NewJoins returns a set with no groups. Those that a restart has lost are made when they are next read.
func NewJoins(store *table.Store) *Joins {
	return &Joins{store: store, views: map[catalog.ID]*joinedView{}}
}

// Of returns the joins of which a table is the large side. env must read the snapshot.
func (js *Joins) Of(ctx context.Context, snapshot *table.Snapshot, env *vexec.Env, id catalog.ID) (joins []planner.KeptJoin) {
	var views []catalog.ID
	for _, s := range snapshot.Catalog().Table(id).Summaries {
		if s.View == 0 || slices.Contains(views, s.View) {
			continue
		}
		views = append(views, s.View)
		for _, j := range js.ofView(snapshot, s.View) {
			if catalog.ID(j.Large().Table) == id {
				joins = append(joins, planner.KeptJoin{
					JoinSummary: j.JoinSummary, Title: "view " + snapshot.Catalog().Name(s.View),
					Rows: func(otherwise int64) *planner.JoinedRows { return j.rows(ctx, snapshot, env, otherwise) },
				})
			}
		}
	}
	return joins
}

// Build makes the groups of a view that has just been committed.
func (js *Joins) Build(ctx context.Context, view catalog.ID) {
	snapshot := js.store.Snapshot()
	defer snapshot.Release()
	for _, j := range js.ofView(snapshot, view) {
		j.rows(ctx, snapshot, &vexec.Env{Storage: snapshot}, math.MaxInt64)
	}
}

// ofView returns nothing for a snapshot whose definitions are neither the latest nor those last seen.
func (js *Joins) ofView(snapshot *table.Snapshot, id catalog.ID) []*keptJoin {
	js.mu.Lock()
	defer js.mu.Unlock()
	cat, old := snapshot.Catalog(), js.views[id]
	if old != nil && old.catalog == cat {
		return old.joins
	}
	if cat != js.store.Catalog() {
		return nil
	}
	view := &joinedView{catalog: cat}
	bound, _ := bindJoins(snapshot, id) // a query that cannot be bound out of a session has none
	for _, b := range bound {
		j := old.take(cat, b.JoinSummary)
		if j == nil {
			j = &keptJoin{JoinSummary: b.JoinSummary, all: js, view: id}
		}
		view.joins = append(view.joins, j)
	}
	old.discard()
	js.views[id] = view
	for id, other := range js.views {
		if cat.View(id) == nil {
			other.discard()
			delete(js.views, id)
		}
	}
	return view.joins
}

// take removes and returns a join that means the same under another catalog, or nil.
func (v *joinedView) take(cat *catalog.Snapshot, wanted *planner.JoinSummary) *keptJoin {
	large := catalog.ID(wanted.Large().Table)
	if v == nil || v.catalog.Table(large) != cat.Table(large) {
		return nil
	}
	i := slices.IndexFunc(v.joins, func(j *keptJoin) bool { return j.Same(wanted) })
	if i < 0 {
		return nil
	}
	j := v.joins[i]
	v.joins = slices.Concat(v.joins[:i], v.joins[i+1:])
	return j
}

func (v *joinedView) discard() {
	if v != nil {
		for _, j := range v.joins {
			j.replace(discarded)
		}
	}
}

// bindJoins binds an exact view's query as it was written, over its own summaries.
func bindJoins(snapshot *table.Snapshot, id catalog.ID) (_ []planner.BoundJoin, err error) {
	defer sqlerr.Recover(&err)
	cat := snapshot.Catalog()
	view := cat.View(id)
	if view == nil {
		return nil, nil
	}
	relation, err := Relations{Catalog: cat, Sizes: snapshot, Unread: true}.Of(id)
	if err != nil {
		return nil, err
	}
	env, err := storedEnv(new(fn.Env), view.Settings)
	if err != nil {
		return nil, err
	}
	planning := &planner.Context{Catalog: relation.View.Catalog, Env: env}
	return planner.BindJoins(planning, relation.View.Query, func(table uint64) (own []*planner.Summary) {
		for _, s := range cat.Table(catalog.ID(table)).Summaries {
			if d := snapshot.Derivation(catalog.ID(table), s.ID); d != nil && s.View == id {
				own = append(own, d.Definition.(*planner.Summary))
			}
		}
		return own
	})
}
