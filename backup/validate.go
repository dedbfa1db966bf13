package backup

import (
	"slices"
	"strings"

	"github.com/pgch/pgch/catalog"
)

// maxBases bounds the places that a restore lists.
const maxBases = 1000

// validate checks what the rest of the server takes for granted in a catalog.
// The SQL in definitions is checked when it is bound, and parts when they are restored.
func (m *Manifest) validate() error {
	if !isID(m.ID) || len(m.Bases) > maxBases {
		return damaged("Its id or its list of bases is not valid.")
	}
	seen := map[catalog.ID]bool{0: true}
	for _, change := range []catalog.Change{m.Definitions, m.Needed} {
		if err := checkIdentities(change, seen); err != nil {
			return err
		}
	}
	own, all := m.Catalog(), new(catalog.Snapshot).Apply(m.Needed, m.Definitions)
	for _, t := range m.Definitions.Tables {
		if owner := own.View(t.Owner); own.Schema(t.Schema) == nil || t.Owner != 0 && (owner == nil || owner.Target != t.ID) {
			return damaged("Table %q belongs nowhere.", t.Name)
		}
	}
	for _, t := range m.Needed.Tables {
		if t.Owner != 0 && all.Storage(t.Owner) != t {
			return damaged("Table %q belongs nowhere.", t.Name)
		}
	}
	acyclic := map[catalog.ID]bool{}
	for _, v := range m.Definitions.Views {
		if own.Schema(v.Schema) == nil || !isLinked(all, v) || own.Storage(v.ID) == nil && v.HasTarget() && all.Table(v.Target).Owner == v.ID {
			return damaged("View %q refers to something that is missing.", v.Name)
		}
		if !endsInTables(own, v.ID, acyclic) {
			return damaged("View %q depends on itself.", v.Name)
		}
	}
	for id, image := range m.Rows {
		if image == nil || own.Table(id) == nil {
			return damaged("It has rows of no table.")
		}
	}
	for _, blob := range m.Blobs() {
		if blob.Size() < 0 {
			return damaged("%.80q is not the name of a file of a backup.", blob)
		}
	}
	return nil
}

// checkIdentities makes sure that each definition is whole, and has an id of its own.
func checkIdentities(change catalog.Change, seen map[catalog.ID]bool) error {
	fresh := func(id catalog.ID, names ...string) bool {
		taken := seen[id]
		seen[id] = true
		return !taken && !slices.ContainsFunc(names, isBadName)
	}
	if slices.ContainsFunc(change.Schemas, func(s *catalog.Schema) bool { return s == nil || !fresh(s.ID, s.Name) }) ||
		slices.ContainsFunc(change.Tables, func(t *catalog.Table) bool { return t == nil || !fresh(t.ID, t.Schema, t.Name) || !isWholeTable(t) }) ||
		slices.ContainsFunc(change.Views, func(v *catalog.View) bool { return v == nil || !fresh(v.ID, v.Schema, v.Name) || !isWholeView(v) }) ||
		slices.ContainsFunc(change.Roles, func(r *catalog.Role) bool { return r == nil || isBadRole(r) }) ||
		slices.Contains(change.Access, nil) || len(change.Drop)+len(change.DropRoles) > 0 {
		return damaged("A definition is incomplete, or is there twice.")
	}
	return nil
}

func isBadName(name string) bool { return name == "" || strings.ContainsRune(name, 0) }

func isBadRole(r *catalog.Role) bool {
	return isBadName(r.Name) || r.ID != catalog.Administrator && r.ID < catalog.FirstOID
}

func areWhole(columns []catalog.Column) bool {
	return !slices.ContainsFunc(columns, func(c catalog.Column) bool { return c.Type == nil })
}

func isWholeTable(t *catalog.Table) bool {
	ids := map[uint32]bool{0: true}
	for _, c := range t.Columns {
		ids[c.ID] = true
	}
	return areWhole(t.Columns) && len(ids) == len(t.Columns)+1 && ids[t.Version] && ids[t.Sign] && ids[t.IsDeleted] &&
		slices.Contains(catalog.Engines, t.Engine) && (t.Engine == catalog.Distributed) == (t.Distribution != nil) &&
		(t.KeyLength == nil || *t.KeyLength >= 0 && *t.KeyLength <= len(t.OrderBy))
}

func isWholeView(v *catalog.View) bool {
	if d := v.Dictionary; d != nil {
		outside := func(position int) bool { return position < 0 || position >= len(v.Outputs) }
		if slices.ContainsFunc(slices.Concat(d.Keys, d.Range), outside) || d.Parent != -1 && outside(d.Parent) || v.Kind != catalog.Plain {
			return false
		}
	}
	switch v.Kind {
	case catalog.Plain, catalog.Exact:
		return areWhole(v.Outputs) && !v.HasTarget() && v.Schedule == nil && len(v.Sources) == 0
	case catalog.Trigger, catalog.Refreshable:
		return v.HasTarget() && (v.Schedule != nil) == (v.Kind == catalog.Refreshable)
	}
	return false
}

// isLinked reports whether all that a view refers to is there, and of the right kind.
func isLinked(cat *catalog.Snapshot, v *catalog.View) bool {
	noTable := func(id catalog.ID) bool { return cat.Table(id) == nil }
	if slices.ContainsFunc(needsOf(v), func(id catalog.ID) bool { return noTable(id) && cat.View(id) == nil }) || slices.ContainsFunc(v.Sources, noTable) {
		return false
	}
	if v.Schedule != nil && slices.ContainsFunc(v.Schedule.DependsOn, func(id catalog.ID) bool { return !noTable(id) || cat.View(id).Schedule == nil }) {
		return false
	}
	return !v.HasTarget() || !noTable(v.Target) &&
		!slices.ContainsFunc(v.Columns, func(id uint32) bool { return catalog.PositionOf(cat.Table(v.Target).Columns, id) < 0 })
}

// endsInTables reports whether a read of a relation runs no view's query within itself.
// done is false for the views on the way to it.
func endsInTables(cat *catalog.Snapshot, id catalog.ID, done map[catalog.ID]bool) bool {
	if finished, visited := done[id]; visited {
		return finished
	}
	done[id] = false
	v := cat.View(id)
	done[id] = v == nil || v.HasTarget() || !slices.ContainsFunc(needsOf(v), func(read catalog.ID) bool { return !endsInTables(cat, read, done) })
	return done[id]
}
