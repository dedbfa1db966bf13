package engine

import (
	"slices"

	"github.com/pgch/pgch/catalog"
	"github.com/pgch/pgch/sql"
	"github.com/pgch/pgch/sqlerr"
)

// record adds a change to the transaction, and gives what it creates to the current role.
func (x *execution) record(change catalog.Change) error {
	cat, role := x.txn.Latest(), x.rights().Role
	if role == nil {
		return denied("permission denied: the current role has been taken away")
	}
	change.Access = slices.Clip(change.Access)
	own := func(id catalog.ID, schema *catalog.Schema, in string) {
		if cat.Exists(id) || slices.ContainsFunc(change.Access, func(a *catalog.Access) bool { return a.Object == id }) {
			return
		}
		if a := newAccess(role, id, schema, cat.Schema(in)); a.Owner != catalog.Administrator || a.Grants != nil {
			change.Access = append(change.Access, a)
		}
	}
	for _, schema := range change.Schemas {
		if !catalog.IsTemporary(schema.Name) {
			own(schema.ID, schema, "")
		}
	}
	for _, table := range change.Tables {
		if table.Owner == 0 {
			own(table.ID, nil, table.Schema)
		}
	}
	for _, view := range change.Views {
		own(view.ID, nil, view.Schema)
	}
	x.defining = x.txn
	return x.txn.Alter(change)
}

// newAccess applies an owner's default privileges to a new schema or, if that is nil, to a relation in one.
func newAccess(owner *catalog.Role, id catalog.ID, schema, in *catalog.Schema) *catalog.Access {
	a := &catalog.Access{Object: id, Owner: owner.ID}
	for _, d := range owner.Defaults {
		if d.OnSchemas == (schema != nil) && (d.In == 0 || in != nil && d.In == in.ID) {
			if a.Grants == nil {
				a.Grants = catalog.DefaultGrants(owner.ID, false, schema)
			}
			a.Grants = catalog.WithGrant(a.Grants, d.Grant)
		}
	}
	return a
}

// findOwner finds a role to which the current one may give things.
func (x *execution) findOwner(name sql.Name) (*catalog.Role, error) {
	role, err := x.findRole(name)
	if err == nil && !x.rights().MayBecome(role.ID) {
		return nil, denied("must be member of role %q", role.Name)
	}
	return role, err
}

// setOwner gives away a schema or a relation that the current role owns.
func (x *execution) setOwner(id catalog.ID, to sql.Name) error {
	role, err := x.findOwner(to)
	if err != nil {
		return err
	}
	cat := x.definitions()
	if schema := cat.Schema(cat.SchemaOf(id)); schema != nil && !catalog.IsTemporary(schema.Name) && !x.rights().Superuser() {
		if err := cat.RightsOf(role.ID).Check(catalog.Create, schema.ID); err != nil {
			return err
		}
	}
	return x.apply(catalog.Change{Access: []*catalog.Access{cat.Access(id).GivenTo(role.ID)}})
}

// inheritAccess lets grants stay with names that pass to other relations, as they do in
// ClickHouse. So does the owner of one that is replaced.
func (x *execution) inheritAccess(heirs map[catalog.ID]catalog.ID, change *catalog.Change) error {
	cat := x.definitions()
	for id, heir := range heirs {
		if cat.Subject(id) != id {
			continue
		}
		if err := x.check(catalog.Own, id); err != nil {
			return err
		}
		a := cat.Access(id)
		if a.Object = heir; !slices.Contains(change.Drop, id) {
			a = *a.GivenTo(cat.Access(heir).Owner)
		}
		change.Access = append(change.Access, &a)
	}
	return nil
}

// changeOwned runs REASSIGN OWNED and DROP OWNED.
func (x *execution) changeOwned(st *sql.Owned) error {
	roles, err := x.findRoles(st.Roles)
	if err != nil {
		return err
	}
	for _, role := range roles {
		switch {
		case !x.rights().Has(role.ID):
			err = denied("permission denied to change the objects of role %q", role.Name)
		case role.ID == catalog.Administrator:
			err = sqlerr.New(sqlerr.DependentObjectsStillExist, "the objects owned by role %s are required by the database system", role.Name)
		case st.To != nil:
			err = x.reassignOwned(role.ID, *st.To)
		default:
			err = x.dropOwned(role.ID, st.Cascade)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (x *execution) reassignOwned(from catalog.RoleID, to sql.Name) error {
	heir, err := x.findOwner(to)
	if err != nil {
		return err
	}
	var change catalog.Change
	for _, a := range x.definitions().AccessList() {
		if a.Owner == from {
			change.Access = append(change.Access, a.GivenTo(heir.ID))
		}
	}
	return x.apply(change)
}

func (x *execution) dropOwned(role catalog.RoleID, cascade bool) error {
	doomed := newRemoval(x.definitions())
	for _, a := range doomed.catalog.AccessList() {
		if a.Owner == role {
			doomed.add(a.Object)
		}
	}
	if err := x.dropAll(doomed, cascade); err != nil {
		return err
	}
	return x.apply(withoutPrivileges(x.definitions(), role, func(*catalog.Role) {}))
}

// withoutPrivileges returns the change that takes from a role all that it has been granted,
// and from others what they have through it. edit may also remove memberships from each role.
func withoutPrivileges(cat *catalog.Snapshot, role catalog.RoleID, edit func(*catalog.Role)) (change catalog.Change) {
	for _, a := range cat.AccessList() {
		if a.Mentions(role) {
			kept := slices.DeleteFunc(slices.Clone(a.Grants), func(g catalog.Grant) bool { return g.To == role })
			kept, _ = catalog.Supported(kept, a.Owner)
			change.Access = append(change.Access, &catalog.Access{Object: a.Object, Owner: a.Owner, Grants: kept})
		}
	}
	for _, old := range cat.Roles() {
		next := old.Clone()
		next.Defaults = slices.DeleteFunc(next.Defaults, func(d catalog.DefaultGrant) bool { return d.To == role || old.ID == role })
		if edit(next); len(next.Defaults) != len(old.Defaults) || len(next.MemberOf) != len(old.MemberOf) {
			change.Roles = append(change.Roles, next)
		}
	}
	return change
}

// warningOfStops returns a run of a statement that changes rights. A trigger view
// whose owner loses some fails, and so do the inserts that feed it.
func warningOfStops[S any](x *execution, run func(S) error, st S) func() error {
	return func() error {
		before := x.definitions()
		if err := run(st); err != nil {
			return err
		}
		after := x.definitions()
		for _, view := range after.Views() {
			if view.Kind == catalog.Trigger && !view.Detached && !mayRun(after, view) && mayRun(before, view) {
				x.warn(sqlerr.New(sqlerr.Warning, "inserts that feed materialized view %q will fail, since its owner lacks privileges", view.Name).
					WithHint("Drop the view, or give it another owner."))
			}
		}
		return nil
	}
}

func mayRun(cat *catalog.Snapshot, view *catalog.View) bool {
	return cat.CheckTarget(view) == nil && !slices.ContainsFunc(view.Reads, func(id catalog.ID) bool { return cat.CheckOwner(view, catalog.Select, id) != nil })
}
