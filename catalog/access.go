package catalog

import (
	"cmp"
	"iter"
	"maps"
	"slices"
)

// Privileges is a set of things that a role may do with an object.
type Privileges uint16

// PostgreSQL's privileges, in the order that it prints them, and then ClickHouse's.
const (
	Insert Privileges = 1 << iota
	Select
	Update
	Delete
	Truncate
	References
	// Watch is TRIGGER: the right to attach a view that a table's inserts feed.
	Watch
	Usage
	Create
	Temporary
	Connect
	Alter
	Drop
	Optimize
	// Show is the right to see a definition, which every other privilege on a relation implies.
	Show
	// Own cannot be granted: an object's owner has it.
	Own
)

// The privileges that suit each kind of object.
const (
	// StandardPrivileges are those that PostgreSQL has for a table.
	StandardPrivileges = Insert | Select | Update | Delete | Truncate | References | Watch
	// OwnerPrivileges are those that an owner cannot give up.
	OwnerPrivileges    = Alter | Drop | Optimize | Show
	RelationPrivileges = StandardPrivileges | OwnerPrivileges
	SchemaPrivileges   = Usage | Create
	DatabasePrivileges = Create | Temporary | Connect
)

var privilegeNames = [...]string{
	"INSERT", "SELECT", "UPDATE", "DELETE", "TRUNCATE", "REFERENCES", "TRIGGER", "USAGE", "CREATE", "TEMPORARY", "CONNECT",
	"ALTER", "DROP", "OPTIMIZE", "SHOW",
}

// PrivilegeNamed returns 0 for a name that is not one of those that All yields.
func PrivilegeNamed(name string) Privileges {
	if i := slices.Index(privilegeNames[:], name); i >= 0 {
		return 1 << i
	}
	return 0
}

// All yields each privilege of the set with its name in capitals.
func (p Privileges) All() iter.Seq2[Privileges, string] {
	return func(yield func(Privileges, string) bool) {
		for i, name := range privilegeNames {
			if p&(1<<i) != 0 && !yield(1<<i, name) {
				return
			}
		}
	}
}

// Grant is what one role has given another. Grantable is the part that may be passed on.
type Grant struct {
	To, By     RoleID
	Privileges Privileges
	Grantable  Privileges `json:",omitempty"`
}

// Server is the object that holds all schemas: PostgreSQL's database, and ClickHouse's *.*.
const Server ID = 0

// Access says who owns a relation, a schema or the Server, and who else may use it. It
// is apart from the definition, so that a GRANT disturbs nothing that relies on that.
//
// RelationPrivileges on a schema or on the Server hold for every relation in it, now or later.
type Access struct {
	Object ID
	Owner  RoleID
	// Grants is nil until the first GRANT or REVOKE. Snapshot.Grants then gives the defaults.
	Grants []Grant
}

// Subject returns the object whose Access governs a relation: for a view's own target, the view.
func (s *Snapshot) Subject(id ID) ID {
	if t := s.tables[id]; t != nil && t.Owner != 0 {
		return t.Owner
	}
	return id
}

// Access returns who may use an object. One with no record is the Administrator's alone.
func (s *Snapshot) Access(id ID) Access {
	id = s.Subject(id)
	if a := s.access[id]; a != nil {
		return *a
	}
	return Access{Object: id, Owner: Administrator}
}

// AccessList returns the stored records, by object.
func (s *Snapshot) AccessList() []*Access {
	return slices.SortedFunc(maps.Values(s.access), func(a, b *Access) int { return cmp.Compare(a.Object, b.Object) })
}

// Grants returns those on an object, its owner's own among them.
func (s *Snapshot) Grants(id ID) []Grant {
	a := s.Access(id)
	if a.Grants != nil {
		return a.Grants
	}
	return DefaultGrants(a.Owner, id == Server, s.schemas[id])
}

// DefaultGrants returns those that a new object has: the server, a schema, or else a relation.
func DefaultGrants(owner RoleID, server bool, schema *Schema) []Grant {
	own, everyone := Grant{To: owner, By: owner, Privileges: StandardPrivileges}, Grant{To: Public, By: owner, Privileges: Connect}
	switch {
	case server:
		own.Privileges, everyone.Privileges = DatabasePrivileges, Temporary|Connect
		return []Grant{everyone, own}
	case schema == nil:
		return []Grant{own}
	case schema.Name == DefaultSchema:
		everyone.Privileges |= Usage
	}
	own.Privileges = SchemaPrivileges | Connect
	return []Grant{own, everyone}
}

// WithGrant returns a new list that also has g.
func WithGrant(grants []Grant, g Grant) []Grant {
	grants = slices.Clone(grants)
	i := slices.IndexFunc(grants, func(old Grant) bool { return old.To == g.To && old.By == g.By })
	if i < 0 {
		return append(grants, g)
	}
	grants[i].Privileges |= g.Privileges
	grants[i].Grantable |= g.Grantable
	return grants
}

// Supported returns a new list of what follows from the owner's grants by a chain
// of grant options, and reports whether that is all. The list is never nil.
func Supported(grants []Grant, owner RoleID) (kept []Grant, all bool) {
	options := map[RoleID]Privileges{owner: ^Privileges(0)}
	for grew := true; grew; {
		grew = false
		for _, g := range grants {
			if more := g.Grantable & options[g.By] &^ options[g.To]; more != 0 {
				options[g.To], grew = options[g.To]|more, true
			}
		}
	}
	kept, all = []Grant{}, true
	for _, g := range grants {
		all = all && g.Privileges&^options[g.By] == 0
		if g.Privileges, g.Grantable = g.Privileges&options[g.By], g.Grantable&options[g.By]; g.Privileges != 0 {
			kept = append(kept, g)
		}
	}
	return kept, all
}

// GivenTo returns the record with another owner, who takes the old one's place in its grants.
func (a Access) GivenTo(owner RoleID) *Access {
	next := &Access{Object: a.Object, Owner: owner, Grants: a.Grants[:0:0]}
	for _, g := range a.Grants {
		if g.To == a.Owner {
			g.To = owner
		}
		if g.By == a.Owner {
			g.By = owner
		}
		next.Grants = WithGrant(next.Grants, g)
	}
	return next
}

// Mentions reports whether a role owns the object, or has given or been given a privilege on it.
func (a *Access) Mentions(role RoleID) bool {
	return a.Owner == role || slices.ContainsFunc(a.Grants, func(g Grant) bool { return g.To == role || g.By == role })
}

// Exists reports whether id is the Server, a schema, a table or a view.
func (s *Snapshot) Exists(id ID) bool {
	return id == Server || s.schemas[id] != nil || s.tables[id] != nil || s.views[id] != nil
}

// AccessConflict says how the commits between base and latest have overtaken a
// change to roles or privileges that was decided on base, or returns "".
func (c Change) AccessConflict(base, latest *Snapshot) string {
	changed, needed := slices.Clone(c.DropRoles), []RoleID(nil)
	for _, role := range c.Roles {
		if now := latest.Role(role.Name); now != nil && now != base.Role(role.Name) {
			return "Role \"" + role.Name + "\" was changed."
		}
		changed = append(changed, role.ID)
		for _, m := range role.MemberOf {
			changed = append(changed, m.Role) // or two new memberships could form a circle
		}
		for _, d := range role.Defaults {
			needed = append(needed, d.To)
		}
	}
	for _, a := range c.Access {
		if base.access[a.Object] != latest.access[a.Object] || base.Exists(a.Object) && !latest.Exists(a.Object) {
			return "An object was dropped, or its privileges were changed."
		}
		needed = append(needed, a.Owner)
		for _, g := range a.Grants {
			needed = append(needed, g.To)
		}
	}
	switch {
	case slices.ContainsFunc(changed, func(id RoleID) bool { return base.roles[id] != latest.roles[id] }):
		return "A role was changed."
	case slices.ContainsFunc(needed, func(id RoleID) bool { return base.roles[id] != nil && latest.roles[id] == nil }):
		return "A role was dropped."
	case len(c.DropRoles) > 0 && !(maps.Equal(base.roles, latest.roles) && maps.Equal(base.access, latest.access)):
		return "Roles or privileges were changed."
	}
	return ""
}
