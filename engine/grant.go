package engine

import (
	"maps"
	"math/bits"
	"slices"

	"github.com/pgch/pgch/catalog"
	"github.com/pgch/pgch/sql"
	"github.com/pgch/pgch/sqlerr"
)

// granting is a GRANT or REVOKE of privileges that is under way.
type granting struct {
	x *execution
	*sql.Grant
	cat      *catalog.Snapshot
	grantees []catalog.RoleID
	changed  map[catalog.ID]*catalog.Access
}

func (x *execution) grant(st *sql.Grant) error {
	g := &granting{x: x, Grant: st, cat: x.definitions(), changed: map[catalog.ID]*catalog.Access{}}
	for _, name := range st.To {
		if name.Name == "public" {
			if g.grantees = append(g.grantees, catalog.Public); st.Option && !st.Revoke {
				return sqlerr.New(sqlerr.InvalidGrantOperation, "grant options can only be granted to roles")
			}
			continue
		}
		role, err := x.findRole(name)
		if err != nil {
			return err
		}
		g.grantees = append(g.grantees, role.ID)
	}
	if st.Defaults != nil {
		return g.alterDefaults(st.Clauses[0])
	}
	for _, clause := range st.Clauses {
		targets, err := g.targets(clause)
		if err != nil {
			return err
		}
		for _, t := range targets {
			if err := g.changeTarget(t); err != nil {
				return err
			}
		}
	}
	return x.apply(catalog.Change{Access: slices.Collect(maps.Values(g.changed))})
}

// access returns an object's record, to be changed.
func (g *granting) access(id catalog.ID) *catalog.Access {
	if g.changed[id] == nil {
		g.changed[id] = &catalog.Access{Object: id, Owner: g.cat.Access(id).Owner, Grants: slices.Clone(g.cat.Grants(id))}
	}
	return g.changed[id]
}

func (g *granting) changeTarget(t grantTarget) error {
	by, allowed := g.grantor(t.id, t.privileges)
	if err := g.checkAllowed(t, allowed); err != nil || allowed == 0 {
		return err
	}
	if !g.Revoke {
		g.give(t.id, by, allowed)
		return nil
	}
	if err := g.checkWhole(t.id, allowed); err != nil {
		return err
	}
	if err := g.take(t.id, by, allowed, t.wide || g.x.env.ClickHouse); err != nil || !t.wide {
		return err
	}
	for _, inner := range g.cat.AccessList() {
		for around, reaching := range g.cat.Around(inner.Object) {
			if around == t.id && inner.Grants != nil {
				if err := g.take(inner.Object, inner.Owner, reaching(allowed), true); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

// grantor picks the role in whose name the current one can grant the most of some privileges.
func (g *granting) grantor(id catalog.ID, wanted catalog.Privileges) (by catalog.RoleID, allowed catalog.Privileges) {
	rights, by := g.x.rights(), g.cat.Access(id).Owner
	_, allowed = rights.Wide(id)
	switch {
	case rights.Superuser(), rights.Has(by) && g.cat.SchemaByID(id) == nil:
		return by, wanted
	case rights.Has(by): // a schema's owner does not own what others put in it
		allowed |= catalog.SchemaPrivileges | catalog.Connect
	}
	allowed &= wanted
	options := map[catalog.RoleID]catalog.Privileges{}
	for _, held := range g.cat.Grants(id) {
		options[held.To] |= held.Grantable & wanted
		if rights.Has(held.To) && bits.OnesCount16(uint16(options[held.To])) > bits.OnesCount16(uint16(allowed)) {
			by, allowed = held.To, options[held.To]
		}
	}
	return by, allowed
}

// checkAllowed only warns a role that has some privilege on the object, as PostgreSQL does.
func (g *granting) checkAllowed(t grantTarget, allowed catalog.Privileges) error {
	if allowed == t.privileges || t.all && allowed != 0 && !t.wide {
		return nil
	}
	held, _ := g.x.rights().On(t.id)
	if held&^catalog.Connect == 0 || t.wide || g.x.env.ClickHouse {
		return denied("permission denied for %s", g.cat.Describe(t.id)).WithDetail("The role does not have these privileges WITH GRANT OPTION.")
	}
	amount, code, verb := "no", sqlerr.PrivilegeNotGranted, "were granted"
	if allowed != 0 {
		amount = "not all"
	}
	if g.Revoke {
		code, verb = sqlerr.PrivilegeNotRevoked, "could be revoked"
	}
	g.x.warn(sqlerr.New(code, "%s privileges %s for %s", amount, verb, g.cat.Describe(t.id)))
	return nil
}

func (g *granting) granted(to, by catalog.RoleID, privileges catalog.Privileges) catalog.Grant {
	grant := catalog.Grant{To: to, By: by, Privileges: privileges}
	if g.Option {
		grant.Grantable = privileges
	}
	return grant
}

func (g *granting) give(id catalog.ID, by catalog.RoleID, privileges catalog.Privileges) {
	a := g.access(id)
	for _, to := range g.grantees {
		a.Grants = catalog.WithGrant(a.Grants, g.granted(to, by, privileges))
	}
	// ClickHouse has no USAGE: a privilege on a table is enough to reach it.
	if schema := g.cat.Schema(g.cat.SchemaOf(id)); schema != nil && g.x.env.ClickHouse {
		for _, to := range g.grantees {
			if by, allowed := g.grantor(schema.ID, catalog.Usage); allowed != 0 && !g.cat.RightsOf(to).May(catalog.Usage, schema.ID) {
				a := g.access(schema.ID)
				a.Grants = catalog.WithGrant(a.Grants, catalog.Grant{To: to, By: by, Privileges: allowed})
			}
		}
	}
}

// reduce takes privileges, or only the option to grant them, from a grant to one of the grantees.
func (g *granting) reduce(grant *catalog.Grant, privileges catalog.Privileges) {
	if !slices.Contains(g.grantees, grant.To) {
		return
	}
	if grant.Grantable &^= privileges; !g.Option {
		grant.Privileges &^= privileges
	}
}

// take revokes what a role has granted. With sweep, as in ClickHouse, an owner revokes whoever granted, and cascades.
func (g *granting) take(id catalog.ID, by catalog.RoleID, privileges catalog.Privileges, sweep bool) error {
	a := g.access(id)
	for i := range a.Grants {
		switch grant := &a.Grants[i]; {
		case sweep && grant.To == a.Owner: // it keeps what it has as the owner
			g.reduce(grant, privileges&^ownersOwn(g.cat, id))
		case grant.By == by, sweep && by == a.Owner:
			g.reduce(grant, privileges)
		}
	}
	var whole bool
	if a.Grants, whole = catalog.Supported(a.Grants, a.Owner); !whole && !g.Cascade && !sweep {
		return sqlerr.New(sqlerr.DependentObjectsStillExist, "dependent privileges exist").WithHint("Use CASCADE to revoke them too.")
	}
	return nil
}

func ownersOwn(cat *catalog.Snapshot, id catalog.ID) (own catalog.Privileges) {
	for _, grant := range catalog.DefaultGrants(catalog.Administrator, id == catalog.Server, cat.SchemaByID(id)) {
		own |= grant.Privileges
	}
	return own
}

// checkWhole refuses to revoke a part of what was granted on db.* or *.*, which would leave it in force.
func (g *granting) checkWhole(id catalog.ID, privileges catalog.Privileges) error {
	for around, reaching := range g.cat.Around(id) {
		for _, grant := range g.cat.Access(around).Grants {
			if slices.Contains(g.grantees, grant.To) && reaching(grant.Privileges)&privileges != 0 {
				return sqlerr.Unsupported("revoking a part of a grant on all of %s", g.cat.Describe(around)).
					WithHint("Revoke that grant, and grant the rest with ON ALL TABLES IN SCHEMA.")
			}
		}
	}
	return nil
}

// alterDefaults runs ALTER DEFAULT PRIVILEGES.
func (g *granting) alterDefaults(clause sql.GrantClause) error {
	privileges, _, err := g.privilegesOn(clause.Scope, clause.Privileges)
	if err != nil {
		return err
	}
	places, onSchemas := []catalog.ID{0}, clause.Scope == sql.OnSchemas
	if g.Defaults.Schemas != nil {
		if places = nil; onSchemas {
			return sqlerr.New(sqlerr.InvalidGrantOperation, "cannot use IN SCHEMA clause when using GRANT/REVOKE ON SCHEMAS")
		}
	}
	for _, name := range g.Defaults.Schemas {
		schema, err := g.x.lookUpSchema(name.Name, false)
		if err != nil {
			return at(name, err)
		}
		places = append(places, schema.ID)
	}
	owners := g.Defaults.Roles
	if owners == nil {
		owners = []sql.Name{{}}
	}
	for _, name := range owners {
		owner, err := g.x.findOwner(name)
		if err != nil {
			return err
		}
		if owner.ID.Predefined() || g.Revoke && slices.Contains(g.grantees, owner.ID) {
			return sqlerr.Unsupported("changing the privileges that role %s has on its own new objects", owner.Name)
		}
		owner = owner.Clone()
		for _, in := range places {
			g.changeDefaults(owner, catalog.DefaultGrant{OnSchemas: onSchemas, In: in}, privileges)
		}
		if err := g.x.storeRole(owner); err != nil {
			return err
		}
	}
	return nil
}

func (g *granting) changeDefaults(owner *catalog.Role, place catalog.DefaultGrant, privileges catalog.Privileges) {
	var grants []catalog.Grant
	owner.Defaults = slices.DeleteFunc(owner.Defaults, func(d catalog.DefaultGrant) bool {
		here := d.OnSchemas == place.OnSchemas && d.In == place.In
		if here {
			grants = append(grants, d.Grant)
		}
		return here
	})
	for i := 0; i < len(g.grantees) && !g.Revoke; i++ {
		grants = catalog.WithGrant(grants, g.granted(g.grantees[i], owner.ID, privileges))
	}
	for _, place.Grant = range grants {
		if g.Revoke {
			g.reduce(&place.Grant, privileges)
		}
		if place.Privileges != 0 {
			owner.Defaults = append(owner.Defaults, place)
		}
	}
}
