package catalog

import (
	"cmp"
	"maps"
	"slices"
)

// Snapshot is every definition at one moment. The zero value is empty. The
// slices that its methods return are shared and must not be changed.
type Snapshot struct {
	version uint64
	tables  map[ID]*Table
	views   map[ID]*View
	roles   map[string]*Role

	// Derived from the above.
	names     map[qualifiedName]ID
	triggers  map[ID][]*View
	tableList []*Table
	viewList  []*View
}

type qualifiedName struct{ schema, name string }

// Empty reports whether the change does nothing.
func (c Change) Empty() bool {
	return len(c.Tables)+len(c.Views)+len(c.Roles)+len(c.Drop) == 0
}

// Apply returns the snapshot that follows a change, which it trusts to be valid.
// Drops come last, so one change may create a relation and drop it. An empty
// change returns s itself.
func (s *Snapshot) Apply(c Change) *Snapshot {
	if c.Empty() {
		return s
	}
	next := &Snapshot{version: s.version + 1, tables: clone(s.tables), views: clone(s.views), roles: clone(s.roles)}
	for _, t := range c.Tables {
		next.tables[t.ID] = t
	}
	for _, v := range c.Views {
		next.views[v.ID] = v
	}
	for _, r := range c.Roles {
		next.roles[r.Name] = r
	}
	for _, id := range c.Drop {
		delete(next.tables, id)
		delete(next.views, id)
	}
	next.index()
	return next
}

func clone[K comparable, V any](m map[K]V) map[K]V {
	c := make(map[K]V, len(m)+1)
	maps.Copy(c, m)
	return c
}

func (s *Snapshot) index() {
	s.tableList = slices.SortedFunc(maps.Values(s.tables), func(a, b *Table) int {
		return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.ID, b.ID))
	})
	s.viewList = slices.SortedFunc(maps.Values(s.views), func(a, b *View) int {
		return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.ID, b.ID))
	})
	s.names = make(map[qualifiedName]ID, len(s.tables)+len(s.views))
	s.triggers = make(map[ID][]*View)
	for _, t := range s.tableList {
		if t.Owner == 0 {
			s.names[qualifiedName{t.Schema, t.Name}] = t.ID
		}
	}
	for _, v := range s.viewList {
		s.names[qualifiedName{v.Schema, v.Name}] = v.ID
		for i, source := range v.Sources {
			if !slices.Contains(v.Sources[:i], source) {
				s.triggers[source] = append(s.triggers[source], v)
			}
		}
	}
}

// Version counts the changes that led to the snapshot. Two transactions' own
// snapshots may share a version, so a cache must compare pointers instead.
func (s *Snapshot) Version() uint64 { return s.version }

// Table returns nil if id is not a table's.
func (s *Snapshot) Table(id ID) *Table { return s.tables[id] }

// View returns nil if id is not a view's.
func (s *Snapshot) View(id ID) *View { return s.views[id] }

// Role returns nil if there is no such role.
func (s *Snapshot) Role(name string) *Role { return s.roles[name] }

// Lookup finds the table or view with exactly that name.
func (s *Snapshot) Lookup(schema, name string) (ID, bool) {
	id, ok := s.names[qualifiedName{schema, name}]
	return id, ok
}

// Storage returns the table that holds the rows of a table or view, or nil.
func (s *Snapshot) Storage(id ID) *Table {
	if v := s.views[id]; v != nil {
		id = v.Target
	}
	return s.tables[id]
}

// Tables returns all tables, views' own targets among them, by name.
func (s *Snapshot) Tables() []*Table { return s.tableList }

// Views returns all views, by name.
func (s *Snapshot) Views() []*View { return s.viewList }

// Triggers returns the views that an insert into source fires, by name.
func (s *Snapshot) Triggers(source ID) []*View { return s.triggers[source] }

// Dependents returns the views that read or fill a table or view, by name.
func (s *Snapshot) Dependents(id ID) []*View {
	var dependents []*View
	for _, v := range s.viewList {
		if v.Target == id || slices.Contains(v.Reads, id) || slices.Contains(v.Sources, id) {
			dependents = append(dependents, v)
		}
	}
	return dependents
}

// Roles returns all roles, by name.
func (s *Snapshot) Roles() []*Role {
	return slices.SortedFunc(maps.Values(s.roles), func(a, b *Role) int { return cmp.Compare(a.Name, b.Name) })
}
