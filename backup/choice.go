package backup

import (
	"cmp"
	"slices"

	"github.com/pgch/pgch/catalog"
	"github.com/pgch/pgch/sql"
	"github.com/pgch/pgch/sqlerr"
)

// Choice is what the items of a BACKUP or RESTORE name: copies of definitions, under the names that AS gives them.
// A replicated table that has another name has no path.
type Choice struct {
	catalog.Change
	// Partitions are those of the tables that are not wanted whole.
	Partitions map[catalog.ID][]sql.Partition

	// All says that the item ALL is among them, and so the roles are.
	All bool

	names   catalog.Resolver
	current string
	newID   func() catalog.ID
	chosen  map[catalog.ID]name
	taken   map[name]bool
}

type name struct{ schema, relation string }

// Choose finds the items in names' catalog. current is the schema of a name after AS that has none.
func Choose(names catalog.Resolver, current string, items []sql.BackupItem, newID func() catalog.ID) (*Choice, error) {
	c := &Choice{
		Partitions: map[catalog.ID][]sql.Partition{},
		names:      names, current: current, newID: newID, chosen: map[catalog.ID]name{}, taken: map[name]bool{},
	}
	add := [...]func(sql.BackupItem) error{sql.BackupAll: c.addAll, sql.BackupDatabase: c.addDatabase, sql.BackupRelation: c.addNamed}
	for _, item := range items {
		if err := add[item.Scope](item); err != nil {
			return nil, sqlerr.From(err).At(item.Position())
		}
	}
	return c, nil
}

func (c *Choice) addAll(item sql.BackupItem) error {
	var except []*catalog.Schema
	for _, written := range item.ExceptDatabases {
		schema, ok := c.names.Schema(written.Name)
		if !ok {
			return errNoDatabase(written.Name)
		}
		except = append(except, c.names.Catalog.Schema(schema))
	}
	skipped, err := c.resolveAll(item.ExceptTables, "")
	if err != nil {
		return err
	}
	for _, schema := range c.names.Catalog.Schemas() {
		if !catalog.IsTemporary(schema.Name) && !slices.Contains(except, schema) {
			if err := c.addMembers(schema, schema.Name, skipped); err != nil {
				return err
			}
		}
	}
	if !c.All {
		c.All, c.Roles = true, c.names.Catalog.Roles()
		c.addAccess(catalog.Server, catalog.Server)
	}
	return nil
}

func (c *Choice) addAccess(from, to catalog.ID) {
	access := c.names.Catalog.Access(from)
	access.Object = to
	c.Access = append(c.Access, &access)
}

func errNoDatabase(name string) error {
	return sqlerr.New(sqlerr.InvalidCatalogName, "database %q does not exist", name)
}

func (c *Choice) addDatabase(item sql.BackupItem) error {
	found, ok := c.names.Schema(item.Name.Name)
	if !ok && found == "postgres" {
		found = catalog.DefaultSchema
	}
	schema := c.names.Catalog.Schema(found)
	switch {
	case catalog.IsVirtual(found) || catalog.IsTemporary(found):
		return errNotStored(found)
	case schema == nil:
		return errNoDatabase(item.Name.Name)
	}
	skipped, err := c.resolveAll(item.ExceptTables, schema.Name)
	if err != nil {
		return err
	}
	return c.addMembers(schema, cmp.Or(item.As.Name, schema.Name), skipped)
}

func errNotStored(name string) error {
	return sqlerr.New(sqlerr.WrongObjectType, "%q cannot be in a backup", name).WithHint("A backup holds tables, views and dictionaries that are not temporary.")
}

// resolveAll finds some relations. schema, unless it is empty, is that of the names that have none.
func (c *Choice) resolveAll(names []sql.TableName, schema string) (ids []catalog.ID, err error) {
	for _, written := range names {
		found, err := c.names.Resolve(cmp.Or(written.Schema, schema), written.Name)
		if err != nil {
			return nil, err
		}
		ids = append(ids, found.ID)
	}
	return ids, nil
}

func (c *Choice) addMembers(schema *catalog.Schema, as string, skipped []catalog.ID) error {
	as = c.addSchema(schema, as)
	cat := c.names.Catalog
	for _, id := range cat.Members(schema.Name) {
		if t := cat.Table(id); (t == nil || t.Owner == 0) && !slices.Contains(skipped, id) {
			if err := c.add(id, name{as, cat.Name(id)}, nil); err != nil {
				return err
			}
		}
	}
	return nil
}

// addSchema returns the name as it is stored.
func (c *Choice) addSchema(schema *catalog.Schema, as string) string {
	if catalog.IsDefaultSchema(as) {
		as = catalog.DefaultSchema
	}
	if !c.taken[name{schema: as}] {
		copied := *schema
		if as != schema.Name { // one schema may go by several names
			copied.ID, copied.Name = c.newID(), as
		}
		c.addAccess(schema.ID, copied.ID)
		c.taken[name{schema: as}], c.Schemas = true, append(c.Schemas, &copied)
	}
	return as
}

func (c *Choice) addNamed(item sql.BackupItem) error {
	found, err := c.names.Resolve(item.Name.Schema, item.Name.Name)
	if err != nil {
		return err
	}
	if found.ID == 0 || found.Index != nil || catalog.IsTemporary(found.Schema) {
		return errNotStored(found.Name)
	}
	as := name{found.Schema, found.Name}
	if item.As.Name != "" {
		as = name{cmp.Or(item.As.Schema, c.current), item.As.Name}
	}
	as.schema = c.addSchema(c.names.Catalog.Schema(found.Schema), as.schema)
	return c.add(found.ID, as, item.Partitions)
}

func (c *Choice) add(id catalog.ID, as name, partitions []sql.Partition) error {
	cat := c.names.Catalog
	stored := cat.Storage(id)
	if stored != nil && cmp.Or(stored.Owner, stored.ID) != id {
		stored = nil // the target of a view with TO is a table like any other
	}
	before, again := c.chosen[id]
	switch {
	case again && before == as && partitions == nil && (stored == nil || c.Partitions[stored.ID] == nil):
		return nil
	case again:
		return sqlerr.New(sqlerr.DuplicateObject, "relation %q is named twice", cat.Name(id))
	case c.taken[as]:
		return sqlerr.New(sqlerr.DuplicateTable, "two relations would be named %q", as.relation)
	case partitions != nil && (stored == nil || !stored.Engine.HasKeys()):
		return sqlerr.New(sqlerr.WrongObjectType, "%q has no partitions", cat.Name(id))
	}
	c.chosen[id], c.taken[as] = as, true
	c.addAccess(id, id)
	if stored != nil {
		t := stored.Clone()
		if t.Replication != nil && as != (name{t.Schema, t.Name}) { // a copy must not join the original's replicas
			t.Replication = &catalog.Replication{Replica: t.Replication.Replica}
		}
		t.Schema, t.Name = as.schema, as.relation
		// The summaries of an exact view are made again with the view.
		t.Summaries = slices.DeleteFunc(t.Summaries, func(s catalog.Summary) bool { return s.View != 0 })
		if c.Tables = append(c.Tables, t); partitions != nil {
			c.Partitions[t.ID] = partitions
		}
	}
	if view := cat.View(id); view != nil {
		v := view.Clone()
		v.Schema, v.Name = as.schema, as.relation
		c.Views = append(c.Views, v)
	}
	return nil
}

// needsOf returns all the relations that a view refers to.
func needsOf(v *catalog.View) []catalog.ID {
	needs := slices.Clone(v.Needs())
	for _, b := range v.Bindings {
		if b.ID != 0 {
			needs = append(needs, b.ID)
		}
	}
	return needs
}

// Needed returns the definitions that the chosen ones refer to, and that are not chosen. A view comes
// with the table whose columns it shows, and a view's own target with the view. Of a role it has only the name.
func (c *Choice) Needed() (needed catalog.Change) {
	cat := c.names.Catalog
	for _, role := range cat.Roles() {
		if !c.All && slices.ContainsFunc(c.Access, func(a *catalog.Access) bool { return a.Mentions(role.ID) }) {
			needed.Roles = append(needed.Roles, &catalog.Role{ID: role.ID, Name: role.Name})
		}
	}
	seen := map[catalog.ID]bool{0: true}
	for _, t := range c.Tables {
		seen[t.ID] = true
	}
	var pending []catalog.ID
	for _, v := range c.Views {
		seen[v.ID], pending = true, append(pending, needsOf(v)...)
	}
	for i := 0; i < len(pending); i++ {
		id := pending[i]
		if seen[id] {
			continue
		}
		seen[id] = true
		if t := cat.Table(id); t != nil {
			needed.Tables, pending = append(needed.Tables, t), append(pending, t.Owner)
		} else if v := cat.View(id); v != nil {
			needed.Views, pending = append(needed.Views, v), append(pending, v.Target)
		}
	}
	return needed
}
