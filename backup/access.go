package backup

import (
	"slices"

	"github.com/pgch/pgch/catalog"
	"github.com/pgch/pgch/sqlerr"
)

// roleMap leads from a role of the backup to the one that has its name.
type roleMap map[catalog.RoleID]catalog.RoleID

func (roles roleMap) find(id catalog.RoleID) (catalog.RoleID, bool) {
	if id < catalog.FirstOID {
		return id, new(catalog.Snapshot).RoleByID(id) != nil || id == catalog.Public || id == catalog.Administrator
	}
	found, ok := roles[id]
	return found, ok
}

// grant reports false if one of the two roles is missing.
func (roles roleMap) grant(g catalog.Grant) (_ catalog.Grant, ok bool) {
	var hasGrantor bool
	g.To, ok = roles.find(g.To)
	g.By, hasGrantor = roles.find(g.By)
	return g, ok && hasGrantor
}

// planAccess matches roles by name. A role that exists keeps its password and its rights, and
// an object that exists its privileges, unless ALL finds them as they are in a new database.
func (p *Plan) planAccess(c *Choice, known []*catalog.Role, user catalog.RoleID) {
	roles, names := roleMap{}, map[catalog.RoleID]string{}
	for _, role := range known {
		if existing := p.into.Role(role.Name); existing != nil {
			roles[role.ID] = existing.ID
		} else if slices.Contains(c.Roles, role) {
			roles[role.ID] = catalog.RoleID(c.newID().OID())
		}
		names[role.ID] = role.Name
	}
	after := p.into.Apply(p.Create)
	for _, role := range c.Roles {
		p.addRole(role, roles, after)
	}
	orphaned := map[catalog.RoleID]bool{}
	for _, a := range c.Access {
		object := p.idOf(a.Object)
		if now := p.into.Access(object); p.into.Exists(object) && (!c.All || now.Grants != nil || now.Owner != catalog.Administrator) {
			continue
		}
		if owner, found := roles.find(a.Owner); found && owner != catalog.Public {
			p.Grant.Access = append(p.Grant.Access, roles.access(a, object))
			continue
		}
		p.Grant.Access = append(p.Grant.Access, roles.access(a.GivenTo(catalog.Administrator), object).GivenTo(user))
		if !orphaned[a.Owner] {
			orphaned[a.Owner] = true
			p.Warnings = append(p.Warnings, sqlerr.New(sqlerr.Warning, "role %q does not exist, so %q owns what it owned", names[a.Owner], p.into.RoleName(user)).
				WithDetail("A view runs with its owner's rights."))
		}
	}
}

// access returns a record for another object, without what depends on a missing role. The owner is not one.
func (roles roleMap) access(old *catalog.Access, object catalog.ID) *catalog.Access {
	a := &catalog.Access{Object: object}
	a.Owner, _ = roles.find(old.Owner)
	for _, g := range old.Grants {
		if g, ok := roles.grant(g); ok {
			a.Grants = catalog.WithGrant(a.Grants, g)
		}
	}
	if old.Grants != nil {
		a.Grants, _ = catalog.Supported(a.Grants, a.Owner)
	}
	return a
}

func (p *Plan) addRole(old *catalog.Role, roles roleMap, after *catalog.Snapshot) {
	id, _ := roles.find(old.ID)
	if id.Predefined() {
		return
	}
	role := old.Clone()
	role.ID, role.MemberOf, role.Defaults, role.DecoyKey = id, nil, nil, ""
	if existing := p.into.RoleByID(id); existing != nil {
		if role = existing.Clone(); len(role.Settings) == 0 {
			role.Settings = old.Settings
		}
	} else {
		for _, m := range old.MemberOf {
			group, ok := roles.find(m.Role)
			if grantor, known := roles.find(m.Grantor); ok && known {
				m.Role, m.Grantor = group, grantor
				role.MemberOf = append(role.MemberOf, m)
			}
		}
	}
	if len(role.Defaults) == 0 {
		for _, d := range old.Defaults {
			var ok bool
			if d.Grant, ok = roles.grant(d.Grant); ok && after.Exists(p.idOf(d.In)) {
				d.In = p.idOf(d.In)
				role.Defaults = append(role.Defaults, d)
			}
		}
	}
	p.Grant.Roles = append(p.Grant.Roles, role)
}
