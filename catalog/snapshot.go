package catalog

import (
	"cmp"
	"maps"
	"slices"
	"sync"
)

// Snapshot is every definition at one moment. The zero value is empty. The
// slices that its methods return are shared and must not be changed.
type Snapshot struct {
	version uint64
	schemas map[ID]*Schema
	tables  map[ID]*Table
	views   map[ID]*View
	roles   map[RoleID]*Role
	access  map[ID]*Access

	// Each change keeps these up to date.
	schemaNames map[string]*Schema
	roleNames   map[string]*Role
	// names leads from the name of a relation, or of one of its indexes, to the relation.
	names                map[qualifiedName]ID
	triggers, dependents viewsByID

	// The lists are sorted on first use, so that DDL does not pay for them.
	listed    sync.Once
	tableList []*Table
	viewList  []*View
}

type qualifiedName struct{ schema, name string }

// viewsByID holds lists of views by name. Snapshots share the lists, so a change copies one.
type viewsByID map[ID][]*View

func (m viewsByID) add(ids []ID, v *View) {
	for _, id := range ids {
		if i, found := slices.BinarySearchFunc(m[id], v, compareViews); !found {
			m[id] = slices.Insert(slices.Clip(m[id]), i, v)
		}
	}
}

func (m viewsByID) remove(ids []ID, v *View) {
	for _, id := range ids {
		if i, found := slices.BinarySearchFunc(m[id], v, compareViews); found {
			if m[id] = slices.Concat(m[id][:i], m[id][i+1:]); len(m[id]) == 0 {
				delete(m, id)
			}
		}
	}
}

func compareViews(a, b *View) int {
	return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.ID, b.ID))
}

// Empty reports whether the change does nothing.
func (c Change) Empty() bool {
	return len(c.Schemas)+len(c.Tables)+len(c.Views)+len(c.Roles)+len(c.Access)+len(c.Drop)+len(c.DropRoles) == 0
}

// Apply returns the snapshot that follows some changes, which it trusts to be
// valid. Drops come last in each, so one may create a relation and drop it. If
// all are empty it returns s itself.
func (s *Snapshot) Apply(changes ...Change) *Snapshot {
	if !slices.ContainsFunc(changes, func(c Change) bool { return !c.Empty() }) {
		return s
	}
	next := &Snapshot{
		version: s.version + 1, schemas: clone(s.schemas), tables: clone(s.tables), views: clone(s.views), roles: clone(s.roles),
		schemaNames: clone(s.schemaNames), names: clone(s.names), triggers: clone(s.triggers), dependents: clone(s.dependents),
		roleNames: clone(s.roleNames), access: clone(s.access),
	}
	for _, c := range changes {
		next.apply(c)
	}
	return next
}

func clone[M ~map[K]V, K comparable, V any](m M) M {
	if m == nil {
		return M{}
	}
	return maps.Clone(m)
}

func (s *Snapshot) apply(c Change) {
	for _, schema := range c.Schemas {
		s.remove(schema.ID)
		s.schemas[schema.ID], s.schemaNames[schema.Name] = schema, schema
	}
	for _, t := range c.Tables {
		s.remove(t.ID)
		s.tables[t.ID] = t
		s.addNames(t.Schema, t.Names(), t.ID)
	}
	for _, v := range c.Views {
		s.remove(v.ID)
		s.views[v.ID] = v
		s.addNames(v.Schema, v.Names(), v.ID)
		s.triggers.add(v.firedBy(), v)
		s.dependents.add(v.Needs(), v)
	}
	for _, r := range c.Roles {
		s.removeRole(r.ID)
		s.roles[r.ID], s.roleNames[r.Name] = r, r
	}
	for _, a := range c.Access {
		s.access[a.Object] = a
	}
	for _, id := range c.Drop {
		s.remove(id)
		delete(s.access, id)
	}
	for _, id := range c.DropRoles {
		s.removeRole(id)
	}
}

// remove leaves alone a name that something else in the same change has taken over.
func (s *Snapshot) remove(id ID) {
	if schema := s.schemas[id]; schema != nil {
		delete(s.schemas, id)
		if s.schemaNames[schema.Name] == schema {
			delete(s.schemaNames, schema.Name)
		}
	}
	if t := s.tables[id]; t != nil {
		delete(s.tables, id)
		s.removeNames(t.Schema, t.Names(), id)
	}
	if v := s.views[id]; v != nil {
		delete(s.views, id)
		s.removeNames(v.Schema, v.Names(), id)
		s.triggers.remove(v.firedBy(), v)
		s.dependents.remove(v.Needs(), v)
	}
}

func (s *Snapshot) addNames(schema string, names []string, id ID) {
	for _, name := range names {
		s.names[qualifiedName{schema, name}] = id
	}
}

func (s *Snapshot) removeNames(schema string, names []string, id ID) {
	for _, name := range names {
		if key := (qualifiedName{schema, name}); s.names[key] == id {
			delete(s.names, key)
		}
	}
}

// Names returns the names that the table and its indexes take up in its schema.
func (t *Table) Names() []string {
	if t.Owner != 0 {
		return appendNames(nil, t.Indexes)
	}
	return appendNames([]string{t.Name}, t.Indexes)
}

// Names returns the names that the view and its indexes take up in its schema.
func (v *View) Names() []string { return appendNames([]string{v.Name}, v.Indexes) }

func appendNames(names []string, indexes []Index) []string {
	for i := range indexes {
		names = append(names, indexes[i].Name)
	}
	return names
}

// Version counts the changes that led to the snapshot. Two transactions' own
// snapshots may share a version, so a cache must compare pointers instead.
func (s *Snapshot) Version() uint64 { return s.version }

// Schema returns nil if no stored schema has exactly that name.
func (s *Snapshot) Schema(name string) *Schema { return s.schemaNames[name] }

// SchemaByID returns nil if id is not a schema's.
func (s *Snapshot) SchemaByID(id ID) *Schema { return s.schemas[id] }

// Table returns nil if id is not a table's.
func (s *Snapshot) Table(id ID) *Table { return s.tables[id] }

// View returns nil if id is not a view's.
func (s *Snapshot) View(id ID) *View { return s.views[id] }

// Detached reports whether a relation is out of sight.
func (s *Snapshot) Detached(id ID) bool {
	t, v := s.tables[id], s.views[id]
	return t != nil && t.Detached || v != nil && v.Detached
}

// Holder returns the table or view that has exactly that name, or an index of that name, or 0.
func (s *Snapshot) Holder(schema, name string) ID { return s.names[qualifiedName{schema, name}] }

// Lookup finds the table or view with exactly that name.
func (s *Snapshot) Lookup(schema, name string) (ID, bool) {
	if id := s.Holder(schema, name); id != 0 && s.Name(id) == name {
		return id, true
	}
	return 0, false
}

// Storage returns the table that holds the rows of a table or trigger view, or nil.
func (s *Snapshot) Storage(id ID) *Table {
	if v := s.views[id]; v != nil {
		id = v.Target
	}
	return s.tables[id]
}

func (s *Snapshot) list() {
	s.tableList = slices.SortedFunc(maps.Values(s.tables), func(a, b *Table) int {
		return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.ID, b.ID))
	})
	s.viewList = slices.SortedFunc(maps.Values(s.views), compareViews)
}

// Schemas returns all stored schemas, by name.
func (s *Snapshot) Schemas() []*Schema {
	return slices.SortedFunc(maps.Values(s.schemas), func(a, b *Schema) int { return cmp.Compare(a.Name, b.Name) })
}

// Tables returns all tables, views' own targets among them, by name.
func (s *Snapshot) Tables() []*Table {
	s.listed.Do(s.list)
	return s.tableList
}

// Views returns all views, by name.
func (s *Snapshot) Views() []*View {
	s.listed.Do(s.list)
	return s.viewList
}

// Members returns the tables and views of a schema, views' own targets among them, oldest first.
func (s *Snapshot) Members(schema string) []ID {
	var members []ID
	for id, t := range s.tables {
		if t.Schema == schema {
			members = append(members, id)
		}
	}
	for id, v := range s.views {
		if v.Schema == schema {
			members = append(members, id)
		}
	}
	slices.Sort(members)
	return members
}

// Triggers returns the views that an insert into source fires, by name.
func (s *Snapshot) Triggers(source ID) []*View { return s.triggers[source] }

// Dependents returns the views that read or fill a table or view, by name.
func (s *Snapshot) Dependents(id ID) []*View { return s.dependents[id] }
