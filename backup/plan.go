package backup

import (
	"cmp"
	"slices"

	"github.com/pgch/pgch/catalog"
	"github.com/pgch/pgch/mv"
	"github.com/pgch/pgch/sql"
	"github.com/pgch/pgch/sqlerr"
	"github.com/pgch/pgch/table"
)

// Plan is what a restore does to a database. What the database has under the same
// name stands in for a definition of the backup, and is not changed.
type Plan struct {
	// Create is the new schemas and relations, and Grant the roles and privileges that follow.
	Create, Grant catalog.Change
	// Rebound is the new views that read or fill a relation that was there already.
	Rebound   []catalog.ID
	Fills     []Fill
	Refreshes map[catalog.ID]table.Refresh
	Warnings  []*sqlerr.Error

	into *catalog.Snapshot
	// heirs leads from an id in the backup to what stands in for it.
	heirs map[catalog.ID]catalog.ID
}

// Fill is rows for a table.
type Fill struct {
	// From is the definition that they were stored under. It has the id To if the table is new.
	From       *catalog.Table
	To         catalog.ID
	Image      *table.Image
	Partitions []sql.Partition
}

// Plan decides how to restore a choice of the manifest's definitions, which have been
// renumbered. user gets what belonged to a role that is missing.
func (m *Manifest) Plan(c *Choice, into *catalog.Snapshot, user catalog.RoleID) (*Plan, error) {
	p := &Plan{Refreshes: map[catalog.ID]table.Refresh{}, into: into, heirs: map[catalog.ID]catalog.ID{}}
	for _, schema := range c.Schemas {
		if existing := into.Schema(schema.Name); existing != nil {
			p.heirs[schema.ID] = existing.ID
		} else {
			p.Create.Schemas = append(p.Create.Schemas, schema)
		}
	}
	var views []*catalog.View
	for _, v := range c.Views {
		if err := p.matchView(v); err != nil {
			return nil, err
		}
		if p.heirs[v.ID] == 0 {
			views = append(views, v)
		}
	}
	for _, t := range c.Tables {
		if err := p.addTable(t, m.Rows[t.ID], c.Partitions[t.ID]); err != nil {
			return nil, err
		}
	}
	both := into.Apply(m.Needed, m.Definitions)
	for _, v := range views {
		if err := p.addView(v, c, both); err != nil {
			return nil, err
		}
	}
	for _, v := range c.Views {
		if last, ok := m.Refreshes[v.ID]; ok && v.Schedule != nil {
			p.Refreshes[p.idOf(v.ID)] = last
		}
	}
	p.planAccess(c, slices.Concat(m.Definitions.Roles, m.Needed.Roles), user)
	return p, nil
}

func (p *Plan) idOf(id catalog.ID) catalog.ID { return cmp.Or(p.heirs[id], id) }

func errTaken(name string) error {
	return sqlerr.New(sqlerr.DuplicateTable, "relation %q already exists, and is not what the backup has", name).
		WithHint("Drop it, or restore under another name with AS.")
}

func (p *Plan) matchView(v *catalog.View) error {
	id := p.into.Holder(v.Schema, v.Name)
	if id == 0 {
		return nil
	}
	existing := p.into.View(id)
	if existing == nil || existing.Name != v.Name || existing.Kind != v.Kind || !sameQuery(existing, v) {
		return errTaken(v.Name)
	}
	p.heirs[v.ID] = id
	return nil
}

func sameQuery(a, b *catalog.View) bool {
	first, errA := a.Parse()
	second, errB := b.Parse()
	return errA == nil && errB == nil && sql.Format(first) == sql.Format(second)
}

func (p *Plan) addTable(t *catalog.Table, image *table.Image, partitions []sql.Partition) error {
	switch id := p.into.Holder(t.Schema, t.Name); {
	case id == 0:
		p.Create.Tables = append(p.Create.Tables, t)
	case p.into.Storage(id) == nil || p.into.Name(id) != t.Name || p.into.Storage(id).Owner != p.heirs[t.Owner] || t.Owner == 0 && p.into.Table(id) == nil:
		return errTaken(t.Name)
	default:
		p.heirs[t.ID] = p.into.Storage(id).ID
	}
	if image != nil {
		p.Fills = append(p.Fills, Fill{t, p.idOf(t.ID), image, partitions})
	}
	return nil
}

// addView binds a view to the relations that stand in for those that it knew. both has all of them.
func (p *Plan) addView(v *catalog.View, c *Choice, both *catalog.Snapshot) error {
	rebound := false
	for _, id := range needsOf(v) {
		subject := both.Subject(id)
		if _, chosen := c.chosen[subject]; !chosen {
			heir, ok := p.into.Lookup(both.SchemaOf(subject), both.Name(subject))
			if stored := p.into.Storage(heir); ok && subject != id && stored != nil {
				heir = stored.ID
			} else if !ok || subject != id {
				return sqlerr.New(sqlerr.UndefinedTable, "view %q needs relation %q, which does not exist", v.Name, both.SchemaOf(subject)+"."+both.Name(subject)).
					WithHint("Restore or create it too, or leave the view out with EXCEPT TABLES.")
			}
			p.heirs[id] = heir
		}
		rebound = rebound || p.heirs[id] != 0
	}
	if rebound {
		moved, err := mv.Rebind(both, v, p.heirs)
		if err != nil {
			return sqlerr.From(err).WithWhere("restoring view %q", v.Name)
		}
		v, moved.Sources = moved, slices.Clone(moved.Sources)
		for i, source := range v.Sources {
			v.Sources[i] = p.idOf(source)
		}
		p.Rebound = append(p.Rebound, v.ID)
	}
	p.Create.Views = append(p.Create.Views, v)
	return nil
}
