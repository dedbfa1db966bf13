package system

import (
	"slices"

	"github.com/pgch/pgch/catalog"
	"github.com/pgch/pgch/planner"
	"github.com/pgch/pgch/sql"
)

func init() {
	register("users", users)
	register("roles", roles)
	register("grants", grants)
	register("role_grants", roleGrants)
	register("current_roles", currentRoles)
}

// SeesRole reports whether a reader may inspect a role: one that it is a member of, or any if it manages roles.
func SeesRole(reader catalog.Rights, role catalog.RoleID) bool {
	return reader.MayBecome(role) || reader.Role != nil && reader.Role.CreateRole || reader.Has(catalog.ReadAllStats)
}

func (s *Source) roles(wanted func(*catalog.Role) bool) []*catalog.Role {
	return slices.DeleteFunc(s.Names.Catalog.Roles(), func(r *catalog.Role) bool { return !wanted(r) || !SeesRole(s.Rights, r.ID) })
}

func anyRole(*catalog.Role) bool { return true }

func roleFields() []field[*catalog.Role] {
	return []field[*catalog.Role]{
		text("name", func(r *catalog.Role) string { return r.Name }),
		count("id", func(r *catalog.Role) int64 { return int64(r.ID) }),
		text("storage", func(*catalog.Role) string { return "local_directory" }),
	}
}

func users(s *Source) (*planner.Relation, error) {
	return relation(s.roles(func(r *catalog.Role) bool { return r.Login }), append(roleFields(),
		texts("auth_type", func(r *catalog.Role) []string {
			if r.Verifier == "" {
				return nil
			}
			return []string{"scram_sha256_password"}
		}),
		flag("default_roles_all", func(r *catalog.Role) bool {
			return !slices.ContainsFunc(r.MemberOf, func(m catalog.Membership) bool { return m.Dormant })
		}),
	)...), nil
}

func roles(s *Source) (*planner.Relation, error) {
	return relation(s.roles(func(r *catalog.Role) bool { return !r.Login }), roleFields()...), nil
}

// holder names a role in one of two columns, as ClickHouse tells users from roles.
func holder[R any](role func(R) *catalog.Role) []field[R] {
	named := func(login bool) func(R) string {
		return func(row R) string {
			if r := role(row); r.Login == login {
				return r.Name
			}
			return ""
		}
	}
	return []field[R]{optional("user_name", named(true)), optional("role_name", named(false))}
}

// Held is privileges that a role has been granted on one object.
type Held struct {
	Privileges []string
	Grantable  bool
	// database and table are empty for all. kind is SCHEMA or DATABASE for privileges on those themselves.
	kind, database, table string
}

// Object returns what GRANT writes after ON.
func (h Held) Object() string {
	switch {
	case h.kind != "":
		return h.kind + " " + sql.QuoteName(h.database)
	case h.database == "":
		return "*.*"
	case h.table == "":
		return sql.QuoteName(h.database) + ".*"
	}
	return sql.QuoteName(h.database) + "." + sql.QuoteName(h.table)
}

// GrantsTo lists what a role has been granted, but not what it has as an owner or a member.
func GrantsTo(cat *catalog.Snapshot, role *catalog.Role) (all []Held) {
	if role.Superuser {
		return []Held{{Privileges: []string{"ALL"}, Grantable: true}}
	}
	for _, a := range cat.AccessList() {
		var held, grantable catalog.Privileges
		for _, g := range a.Grants {
			if g.To == role.ID {
				held, grantable = held|g.Privileges, grantable|g.Grantable
			}
		}
		if a.Owner == role.ID {
			held &^= catalog.SchemaPrivileges | catalog.Connect
		}
		add := func(h Held, among catalog.Privileges) {
			for i, privileges := range []catalog.Privileges{held &^ grantable, held & grantable} {
				h.Privileges, h.Grantable = nil, i == 1
				for _, name := range (privileges & among).All() {
					h.Privileges = append(h.Privileges, name)
				}
				if h.Privileges != nil {
					all = append(all, h)
				}
			}
		}
		switch schema := cat.SchemaByID(a.Object); {
		case a.Object == catalog.Server:
			var creates catalog.Privileges
			if held&catalog.Usage != 0 {
				creates = catalog.Create
			}
			add(Held{}, catalog.RelationPrivileges|creates)
			add(Held{kind: "DATABASE", database: "postgres"}, catalog.DatabasePrivileges&^creates)
		case schema != nil:
			add(Held{database: Database(schema.Name)}, catalog.RelationPrivileges)
			add(Held{kind: "SCHEMA", database: Database(schema.Name)}, catalog.SchemaPrivileges)
			add(Held{kind: "DATABASE", database: Database(schema.Name)}, catalog.Connect)
		case a.Owner != role.ID:
			add(Held{database: Database(cat.SchemaOf(a.Object)), table: cat.Name(a.Object)}, catalog.RelationPrivileges)
		}
	}
	return all
}

func grants(s *Source) (*planner.Relation, error) {
	type row struct {
		Held
		role      *catalog.Role
		privilege string
	}
	var rows []row
	for _, role := range s.roles(anyRole) {
		for _, held := range GrantsTo(s.Names.Catalog, role) {
			for _, privilege := range held.Privileges {
				rows = append(rows, row{held, role, privilege})
			}
		}
	}
	return relation(rows, append(holder(func(r row) *catalog.Role { return r.role }),
		text("access_type", func(r row) string { return r.privilege }),
		optional("database", func(r row) string { return r.database }),
		optional("table", func(r row) string { return r.table }),
		optional("column", func(row) string { return "" }),
		flag("is_partial_revoke", func(row) bool { return false }),
		flag("grant_option", func(r row) bool { return r.Grantable }),
	)...), nil
}

type membershipRow struct {
	catalog.Membership
	member *catalog.Role
}

func (s *Source) memberships(wanted func(*catalog.Role) bool) (rows []membershipRow) {
	for _, role := range s.roles(wanted) {
		for _, m := range role.MemberOf {
			rows = append(rows, membershipRow{m, role})
		}
	}
	return rows
}

func roleGrants(s *Source) (*planner.Relation, error) {
	return relation(s.memberships(anyRole), append(holder(func(r membershipRow) *catalog.Role { return r.member }),
		text("granted_role_name", func(r membershipRow) string { return s.Names.Catalog.RoleName(r.Role) }),
		flag("granted_role_is_default", func(r membershipRow) bool { return !r.Dormant }),
		flag("with_admin_option", func(r membershipRow) bool { return r.Admin }),
	)...), nil
}

func currentRoles(s *Source) (*planner.Relation, error) {
	rows := s.memberships(func(r *catalog.Role) bool { return s.Rights.Role != nil && r.ID == s.Rights.Role.ID && !r.NoInherit })
	return relation(slices.DeleteFunc(rows, func(r membershipRow) bool { return r.Dormant }),
		text("role_name", func(r membershipRow) string { return s.Names.Catalog.RoleName(r.Role) }),
		flag("with_admin_option", func(r membershipRow) bool { return r.Admin }),
		flag("is_default", func(membershipRow) bool { return true }),
	), nil
}
