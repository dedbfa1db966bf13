package catalog

import (
	"iter"
	"slices"

	"github.com/pgch/pgch/sqlerr"
)

// Rights is what one role may do under one snapshot. With only a Catalog it may do nothing.
type Rights struct {
	Catalog *Snapshot
	// Role is nil if it has been dropped.
	Role *Role
	// held are the roles whose privileges it has. A superuser needs none.
	held []RoleID
}

// RightsOf returns what a role, or Public, may do.
func (s *Snapshot) RightsOf(id RoleID) Rights {
	r := Rights{Catalog: s, Role: s.RoleByID(id)}
	if !r.Superuser() && (r.Role != nil || id == Public) {
		r.held = append(s.Memberships(id, true), Public)
	}
	return r
}

// OwnersRights returns those with which a definition runs.
func (s *Snapshot) OwnersRights(id ID) Rights {
	if owner := s.Access(id).Owner; owner != Administrator {
		return s.RightsOf(owner)
	}
	return Rights{Catalog: s, Role: &administrator}
}

// administrator is what holds of that role in every snapshot.
var administrator = Role{ID: Administrator, Superuser: true}

// Superuser reports whether the role may do everything.
func (r Rights) Superuser() bool { return r.Role != nil && r.Role.Superuser }

// Has reports whether the role has the privileges of another.
func (r Rights) Has(role RoleID) bool { return r.Superuser() || slices.Contains(r.held, role) }

// MayBecome reports whether the role is a member of another, with or without its privileges.
func (r Rights) MayBecome(role RoleID) bool {
	return r.Superuser() || r.Role != nil && slices.Contains(r.Catalog.Memberships(r.Role.ID, false), role)
}

// Administers reports whether the role has a membership in another WITH ADMIN OPTION.
func (r Rights) Administers(role RoleID) bool {
	return r.Superuser() || r.Role != nil && slices.ContainsFunc(r.Catalog.Memberships(r.Role.ID, false), func(id RoleID) bool {
		via := r.Catalog.RoleByID(id)
		return via != nil && slices.ContainsFunc(via.MemberOf, func(m Membership) bool { return m.Role == role && m.Admin })
	})
}

// On returns the role's privileges on a relation, a schema or the Server, and those of them that it may pass on.
func (r Rights) On(id ID) (held, grantable Privileges) {
	const everything = ^Privileges(0)
	if r.Superuser() {
		return everything, everything
	}
	if r.held == nil || !r.Catalog.Exists(id) {
		return 0, 0
	}
	held, grantable = r.Wide(id)
	for _, g := range r.Catalog.Grants(id) {
		if r.Has(g.To) {
			held, grantable = held|g.Privileges, grantable|g.Grantable
		}
	}
	isSchema := r.Catalog.schemas[id] != nil
	if isSchema && (held&RelationPrivileges != 0 || r.Has(ReadAllData) || r.Has(WriteAllData) || IsTemporary(r.Catalog.schemas[id].Name)) {
		held |= Usage
	}
	if !isSchema && id != Server {
		if r.Has(ReadAllData) {
			held |= Select
		}
		if r.Has(WriteAllData) {
			held |= Insert | Update | Delete
		}
		if schema := r.Catalog.Schema(r.Catalog.SchemaOf(id)); schema != nil && r.Has(r.Catalog.Access(schema.ID).Owner) {
			held |= Drop
		}
		if held != 0 {
			held |= Show
		}
	}
	if r.Has(r.Catalog.Access(id).Owner) {
		held, grantable = held|Own|OwnerPrivileges, everything
	}
	return held, grantable
}

// Wide is the part of On that comes from grants on all that is in a schema, or on the Server.
func (r Rights) Wide(id ID) (held, grantable Privileges) {
	for around, reaching := range r.Catalog.Around(id) {
		for _, g := range r.Catalog.Access(around).Grants {
			if r.Has(g.To) {
				held, grantable = held|reaching(g.Privileges), grantable|reaching(g.Grantable)
			}
		}
	}
	return held, grantable
}

// Around yields the objects that hold another, each with what its privileges come to on that one.
func (s *Snapshot) Around(id ID) iter.Seq2[ID, func(Privileges) Privileges] {
	return func(yield func(ID, func(Privileges) Privileges) bool) {
		if id == Server {
			return
		}
		if schema := s.Schema(s.SchemaOf(id)); schema == nil {
			yield(Server, reachingSchemas)
		} else if yield(schema.ID, reachingRelations) {
			yield(Server, reachingRelations)
		}
	}
}

func reachingRelations(p Privileges) Privileges { return p & RelationPrivileges }

// reachingSchemas tells CREATE ON *.*, which comes with USAGE, from CREATE ON DATABASE, which is only for new schemas.
func reachingSchemas(p Privileges) Privileges {
	if p&Usage != 0 {
		return p & (RelationPrivileges | SchemaPrivileges)
	}
	return p & RelationPrivileges
}

// May reports whether the role has all of some privileges on an object.
func (r Rights) May(need Privileges, id ID) bool {
	held, _ := r.On(id)
	return need&^held == 0
}

// Check is May with an error. What reaches a table through a view that fills it needs the view's owner to have the privilege there.
func (r Rights) Check(need Privileges, id ID) error {
	if !r.May(need, id) {
		return r.Catalog.denial(need, id)
	}
	v := r.Catalog.views[id]
	if need &= StandardPrivileges | Optimize; v == nil || !v.HasTarget() || r.Catalog.Subject(v.Target) == id || need == 0 {
		return nil
	}
	return r.Catalog.CheckOwner(v, need, v.Target)
}

// CheckOwner makes sure that a view's owner has some privileges on a relation that the view uses.
func (s *Snapshot) CheckOwner(v *View, need Privileges, id ID) error {
	if err := s.OwnersRights(v.ID).Check(need, id); err != nil {
		return sqlerr.From(err).WithDetail("View %q runs with the rights of its owner.", v.Name)
	}
	return nil
}

// NeededOnTarget returns the privileges that filling a view's target takes.
func (v *View) NeededOnTarget() Privileges {
	if v.Schedule != nil && !v.Schedule.Append {
		return Insert | Truncate
	}
	return Insert
}

// CheckTarget makes sure that a view's owner may fill its target, if it has one.
func (s *Snapshot) CheckTarget(v *View) error {
	if !v.HasTarget() || s.Subject(v.Target) == v.ID {
		return nil
	}
	return s.CheckOwner(v, v.NeededOnTarget(), v.Target)
}

// denial is the error for a role that lacks a privilege on an object.
func (s *Snapshot) denial(need Privileges, id ID) *sqlerr.Error {
	if need&(Own|Alter|Drop) != 0 {
		return sqlerr.New(sqlerr.InsufficientPrivilege, "must be owner of %s", s.Describe(id))
	}
	return sqlerr.New(sqlerr.InsufficientPrivilege, "permission denied for %s", s.Describe(id))
}

// Describe returns an object's kind and bare name.
func (s *Snapshot) Describe(id ID) string {
	id = s.Subject(id)
	switch v := s.views[id]; {
	case id == Server:
		return "database postgres"
	case s.schemas[id] != nil:
		return "schema " + s.schemas[id].Name
	case v == nil:
		return "table " + s.Name(id)
	case v.Dictionary != nil:
		return "dictionary " + v.Name
	case v.Kind == Plain:
		return "view " + v.Name
	}
	return "materialized view " + s.Name(id)
}
