package table

import (
	"cmp"
	"maps"
	"math/rand/v2"
	"slices"

	"github.com/pgch/pgch/catalog"
	"github.com/pgch/pgch/sqlerr"
)

// maxEnded bounds shardFacts.Ended. A replica that is more drops than this behind replays them.
const maxEnded = 1000

// sharing works out what a transaction does to its shard.
type sharing struct {
	txn     *Txn
	replica string
	layout  *layout
	// after is the catalog with the transaction's changes.
	after  *catalog.Snapshot
	change *change
	half   localHalf
	// declared is those of the change's tables whose facts change, by path.
	declared map[string]*tableChange
	// joined is the new tables that the shard has already, and filled those among them
	// that a new view has populated as another replica did before.
	joined, filled map[catalog.ID]bool
}

// redefinesShared reports whether the transaction changes what the shard knows of any table.
func (t *Txn) redefinesShared() bool {
	if len(t.changes) == 0 {
		return false
	}
	for _, shared := range t.store.current.Load().shard.all() {
		old, next := t.base.Table(shared.ID), t.catalog.Table(shared.ID)
		if old != nil && (next == nil || isReshaped(old, next) || !keepsRouting(old, next) || !maps.Equal(viewsOn(t.base, old.ID), viewsOn(t.catalog, old.ID))) {
			return true
		}
	}
	return len(t.createdShared(t.base, t.catalog)) > 0
}

func isReshaped(old, next *catalog.Table) bool {
	return old != next && !sameDefinition(shapeOf(old), shapeOf(next))
}

func (t *Txn) createdShared(before, after *catalog.Snapshot) (created []*catalog.Table) {
	for _, a := range t.changes {
		for _, table := range a.Tables {
			if last := after.Table(table.ID); last != nil && last.Replication != nil && (before.Table(table.ID) == nil || last == t.adopted) && !slices.Contains(created, last) {
				created = append(created, last)
			}
		}
	}
	return created
}

// facts returns what the shard will know of the table at a path, or nil if it will have none.
func (s *sharing) facts(path string) *tableFacts {
	if declared := s.declared[path]; declared != nil {
		return declared.Facts
	}
	if shared := s.layout.shard.at(path); shared != nil {
		return shared.tableFacts
	}
	return nil
}

func (s *sharing) declaration(path string) *tableChange {
	if s.declared[path] == nil {
		c := &tableChange{Path: path}
		if facts := s.facts(path); facts != nil {
			c.Facts = new(*facts)
		}
		s.declared, s.change.Tables = withEntry(s.declared, path, c), append(s.change.Tables, c)
	}
	return s.declared[path]
}

// edit returns a table's facts to change. Their maps and slices must be replaced.
func (s *sharing) edit(path string) *tableFacts { return s.declaration(path).Facts }

func (s *sharing) editShard() *shardFacts {
	if s.change.Shard == nil {
		s.change.Shard = new(s.layout.shard.facts())
	}
	return s.change.Shard
}

// declare adds what follows from the transaction's changes of the catalog.
func (s *sharing) declare() error {
	t, before := s.txn, s.layout.catalog
	if t.once != 0 {
		s.editShard().Done = t.once
	}
	if len(t.changes) == 0 {
		return nil
	}
	var kept []*catalog.Table
	for path, shared := range s.layout.shard.all() {
		old, next := before.Table(shared.ID), s.after.Table(shared.ID)
		if old != nil && (next == nil || !keepsRouting(old, next)) {
			s.change.arrivals.add(path, Arrival{})
		}
		switch {
		case old == nil:
		case next == nil:
			s.drop(path)
		default:
			if kept = append(kept, next); isReshaped(old, next) {
				if err := s.reshape(s.edit(path), old, next); err != nil {
					return err
				}
			}
		}
	}
	for _, table := range t.createdShared(before, s.after) {
		if t.applies != 0 && s.layout.shard.facts().Ended[table.Replication.Path] > t.applies {
			continue // this node is replaying the statement, and will come to the one that drops the table
		}
		if err := s.create(table); err != nil {
			return err
		}
		kept = append(kept, table)
	}
	for _, table := range kept {
		if err := s.declareViews(table); err != nil {
			return err
		}
	}
	return nil
}

// drop leaves the table to the other replicas that have it, unless the whole cluster is dropping it.
func (s *sharing) drop(path string) {
	s.half.Bind = withEntry(s.half.Bind, path, 0)
	c := s.declaration(path)
	c.Facts.Replicas = slices.DeleteFunc(slices.Clone(c.Facts.Replicas), func(name string) bool { return name == s.replica })
	if len(c.Facts.Replicas) == 0 || s.txn.applies != 0 {
		c.Ended, c.Facts = true, nil
	}
	if s.txn.applies != 0 {
		shard := s.editShard()
		if shard.Ended = with(shard.Ended, path, s.txn.applies); len(shard.Ended) > maxEnded {
			oldest := slices.Min(slices.Collect(maps.Values(shard.Ended)))
			maps.DeleteFunc(shard.Ended, func(_ string, statement uint64) bool { return statement == oldest })
		}
	}
}

func (s *sharing) create(table *catalog.Table) error {
	path := table.Replication.Path
	if table == s.txn.adopted {
		if err := checkAdoptable(s.layout, table); err != nil {
			return err
		}
	}
	shared, facts := s.layout.shard.at(path), s.facts(path)
	created, dropped := s.half.Bind[path]
	switch {
	case created != 0 || shared != nil && !shared.Hidden && !dropped:
		return sqlerr.New(sqlerr.DuplicateObject, "this replica already has table %q at the path %q", s.after.Name(cmp.Or(created, shared.idOrZero())), path).
			WithHint("Give table %q a path of its own in its engine's first argument.", table.Name)
	case facts == nil:
		facts = &tableFacts{Born: rand.Uint64() | 1, MadeBy: s.txn.applies}
		s.declaration(path).Facts = facts
		if err := s.reshape(facts, nil, table); err != nil {
			return err
		}
	case dropped:
		return sqlerr.Unsupported("replacing replicated table %q on one of its replicas", table.Name).WithHint("Use ON CLUSTER.")
	case s.txn.stranger && (s.txn.applies == 0 || s.txn.applies != facts.MadeBy):
		return sqlerr.New(sqlerr.InsufficientPrivilege, "only a superuser can add a replica to the table at %q", path).WithHint("Create the table ON CLUSTER.")
	default:
		if s.txn.applies == 0 { // or else it may be a replay, of a table that has since been altered
			if err := checkAlike(table, facts.Shape); err != nil {
				return err
			}
		}
		facts, s.joined = s.edit(path), withEntry(s.joined, table.ID, true)
	}
	facts.Replicas, s.half.Bind = withName(facts.Replicas, s.replica), withEntry(s.half.Bind, path, table.ID)
	return nil
}

func (t *sharedTable) idOrZero() catalog.ID {
	if t == nil {
		return 0
	}
	return t.ID
}

// reshape gives facts the shape of a table, which was old or, if that is nil, is new.
func (s *sharing) reshape(facts *tableFacts, old, table *catalog.Table) (err error) {
	shape, drawn := shapeOf(table), map[catalog.ID]uint64{}
	renumberSequences(shape, func(c *catalog.Column) catalog.ID {
		if c.Identity.Sequence == sequenceOf(old, c.ID) {
			key := sequenceOf(facts.Shape, c.ID)
			drawn[key] = facts.Drawn[key]
			return key
		}
		key, failure := catalog.ID(rand.Uint64()), error(nil)
		drawn[key], failure = s.txn.store.Draw(c.Identity.Sequence, 0) // for the transaction's own rows
		err = cmp.Or(err, failure)
		return key
	})
	facts.Shape, facts.Drawn = shape, drawn
	return err
}

// declareViews makes the shard require the views that the transaction creates on a table, and not those that it drops.
func (s *sharing) declareViews(table *catalog.Table) error {
	path, statement := table.Replication.Path, s.txn.applies
	facts, had, has := s.facts(path), viewsOn(s.layout.catalog, table.ID), viewsOn(s.after, table.ID)
	if table == s.txn.adopted {
		had = nil
	}
	if maps.Equal(had, has) {
		return nil
	}
	for _, view := range s.after.Triggers(table.ID) {
		target := s.after.Table(view.Target)
		if name := sharedName(target); !view.Populated || s.layout.catalog.View(view.ID) != nil || facts.Views[name] < has[name] || !s.txn.HasWritten(target.ID) {
			continue
		}
		if !s.joined[target.ID] {
			return sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "another replica has materialized view %q, and has filled %q already", view.Name, target.Name).
				WithHint("Create the view without POPULATE.")
		}
		s.filled = withEntry(s.filled, target.ID, true)
	}
	if statement != 0 && statement <= facts.ViewsBy {
		return nil
	}
	required := map[string]int{}
	for target, count := range facts.Views {
		if has[target] < had[target] {
			count = min(count, has[target])
		}
		if count > 0 {
			required[target] = count
		}
	}
	for target, count := range has {
		if count > had[target] {
			required[target] = max(required[target], count)
		}
	}
	facts = s.edit(path)
	facts.Views, facts.ViewsBy = required, max(facts.ViewsBy, statement)
	return nil
}
