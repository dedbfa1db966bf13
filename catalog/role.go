package catalog

import (
	"cmp"
	"maps"
	"slices"
	"time"
)

// RoleID identifies a role for its whole life, and is its OID.
type RoleID uint32

// The roles that every database has, under PostgreSQL's numbers. Only Administrator is stored.
const (
	// Public stands for every role.
	Public           RoleID = 0
	Administrator    RoleID = 10
	Monitor          RoleID = 3373
	ReadAllSettings  RoleID = 3374
	ReadAllStats     RoleID = 3375
	SignalBackend    RoleID = 4200
	ReadServerFiles  RoleID = 4569
	WriteServerFiles RoleID = 4570
	ReadAllData      RoleID = 6181
	WriteAllData     RoleID = 6182
)

var predefinedRoles = []*Role{
	{ID: Monitor, Name: "pg_monitor", MemberOf: []Membership{{Role: ReadAllSettings, Grantor: Administrator}, {Role: ReadAllStats, Grantor: Administrator}}},
	{ID: ReadAllSettings, Name: "pg_read_all_settings"},
	{ID: ReadAllStats, Name: "pg_read_all_stats"},
	{ID: SignalBackend, Name: "pg_signal_backend"},
	{ID: ReadServerFiles, Name: "pg_read_server_files"},
	{ID: WriteServerFiles, Name: "pg_write_server_files"},
	{ID: ReadAllData, Name: "pg_read_all_data"},
	{ID: WriteAllData, Name: "pg_write_all_data"},
}

// Predefined reports whether a role is one of those that only give rights, and cannot be changed.
func (id RoleID) Predefined() bool { return id > Administrator && id < FirstOID }

// Role is a user, or a set of rights for users to be members of.
type Role struct {
	ID   RoleID
	Name string
	// Verifier is a SCRAM-SHA-256 secret in the text form of PostgreSQL's pg_authid, or empty for no password.
	Verifier                               string `json:",omitempty"`
	Login, Superuser, CreateDB, CreateRole bool   `json:",omitempty"`
	// NoInherit keeps the rights of the roles in MemberOf for SET ROLE.
	NoInherit bool `json:",omitempty"`
	// ValidUntil, unless it is zero, is when the password expires.
	ValidUntil      time.Time    `json:",omitzero"`
	ConnectionLimit *int         `json:",omitempty"`
	MemberOf        []Membership `json:",omitempty"`
	// Settings are those with which the role's sessions start.
	Settings map[string]string `json:",omitempty"`
	// Defaults are granted on what the role creates.
	Defaults []DefaultGrant `json:",omitempty"`
	// DecoyKey is the Administrator's alone. It salts the logins of users that do not exist.
	DecoyKey string `json:",omitempty"`
}

// Membership gives a role the rights of another.
type Membership struct {
	Role, Grantor RoleID
	// Admin lets the member pass the membership on.
	Admin bool `json:",omitempty"`
	// Dormant keeps the rights for SET ROLE: the role is not among ClickHouse's default ones.
	Dormant bool `json:",omitempty"`
}

// DefaultGrant is a rule of ALTER DEFAULT PRIVILEGES.
type DefaultGrant struct {
	// OnSchemas says that it is for new schemas, and not new relations.
	OnSchemas bool `json:",omitempty"`
	// In is the schema that the relations must be in, or 0.
	In ID `json:",omitempty"`
	Grant
}

// Clone returns a copy that may be changed.
func (r *Role) Clone() *Role {
	c := *r
	c.MemberOf, c.Defaults, c.Settings = slices.Clone(r.MemberOf), slices.Clone(r.Defaults), clone(r.Settings)
	return &c
}

// Role returns nil if there is no such role.
func (s *Snapshot) Role(name string) *Role {
	if role := s.roleNames[name]; role != nil {
		return role
	}
	return predefinedRole(func(r *Role) bool { return r.Name == name })
}

// RoleByID returns nil if there is no such role.
func (s *Snapshot) RoleByID(id RoleID) *Role {
	if !id.Predefined() {
		return s.roles[id]
	}
	return predefinedRole(func(r *Role) bool { return r.ID == id })
}

func predefinedRole(wanted func(*Role) bool) *Role {
	if i := slices.IndexFunc(predefinedRoles, wanted); i >= 0 {
		return predefinedRoles[i]
	}
	return nil
}

// RoleName returns "" for Public, and for a role that is gone.
func (s *Snapshot) RoleName(id RoleID) string {
	if role := s.RoleByID(id); role != nil {
		return role.Name
	}
	return ""
}

// Roles returns the stored roles, by name.
func (s *Snapshot) Roles() []*Role {
	return slices.SortedFunc(maps.Values(s.roles), func(a, b *Role) int { return cmp.Compare(a.Name, b.Name) })
}

// AllRoles returns the stored roles and then the predefined ones.
func (s *Snapshot) AllRoles() []*Role { return append(s.Roles(), predefinedRoles...) }

// Memberships returns a role and all that it is a member of, directly or not, nearest
// first. With inherited it leaves out those whose rights need SET ROLE.
func (s *Snapshot) Memberships(id RoleID, inherited bool) []RoleID {
	all := []RoleID{id}
	for i := 0; i < len(all); i++ {
		role := s.RoleByID(all[i])
		if role == nil || inherited && role.NoInherit {
			continue
		}
		for _, m := range role.MemberOf {
			if !(inherited && m.Dormant) && !slices.Contains(all, m.Role) {
				all = append(all, m.Role)
			}
		}
	}
	return all
}

func (s *Snapshot) removeRole(id RoleID) {
	if role := s.roles[id]; role != nil {
		if delete(s.roles, id); s.roleNames[role.Name] == role {
			delete(s.roleNames, role.Name)
		}
	}
}
