package pgcatalog

import (
	"cmp"
	"maps"
	"slices"

	"github.com/pgch/pgch/catalog"
)

type role = *catalog.Role

func allRoles(m *model) []role { return m.catalog.AllRoles() }
func users(m *model) []role    { return filter(allRoles(m), func(r role) bool { return r.Login }) }
func roleID(r role) any        { return r.ID }
func roleName(r role) any      { return r.Name }
func superuser(r role) any     { return r.Superuser }
func createsDB(r role) any     { return r.CreateDB }
func validUntil(r role) any    { return unlessZero(r.ValidUntil) }
func verifier(r role) any      { return unlessZero(r.Verifier) }

// isAdministrator is the value of the attributes that mean nothing here, and that PostgreSQL's first role has.
func isAdministrator(r role) any { return r.ID == catalog.Administrator }

func roleConfig(r role) any {
	return when(len(r.Settings) > 0, mapped(slices.Sorted(maps.Keys(r.Settings)), func(name string) string { return name + "=" + r.Settings[name] }))
}

const hiddenPassword = "********"

func (v *virtual) holdsPasswords() bool { return v.name == "pg_authid" || v.name == "pg_shadow" }

type membership struct {
	catalog.Membership
	member role
}

func memberships(m *model) (all []membership) {
	for _, r := range allRoles(m) {
		for _, in := range r.MemberOf {
			all = append(all, membership{in, r})
		}
	}
	return all
}

func init() {
	attributes := values{
		"oid":            roleID,
		"rolname":        roleName,
		"rolsuper":       superuser,
		"rolinherit":     func(r role) any { return !r.NoInherit },
		"rolcreaterole":  func(r role) any { return r.CreateRole },
		"rolcreatedb":    createsDB,
		"rolcanlogin":    func(r role) any { return r.Login },
		"rolreplication": isAdministrator,
		"rolbypassrls":   isAdministrator,
		"rolconnlimit":   func(r role) any { return *cmp.Or(r.ConnectionLimit, new(-1)) },
		"rolvaliduntil":  validUntil,
	}
	provide("pg_roles", allRoles, attributes.with(values{"rolpassword": hiddenPassword, "rolconfig": roleConfig}))
	provide("pg_authid", allRoles, attributes.with(values{"rolpassword": verifier}))
	attributes = values{
		"usename":      roleName,
		"usesysid":     roleID,
		"usecreatedb":  createsDB,
		"usesuper":     superuser,
		"userepl":      isAdministrator,
		"usebypassrls": isAdministrator,
		"valuntil":     validUntil,
		"useconfig":    roleConfig,
	}
	provide("pg_user", users, attributes.with(values{"passwd": hiddenPassword}))
	provide("pg_shadow", users, attributes.with(values{"passwd": verifier}))
	provide("pg_group", func(m *model) []role { return filter(allRoles(m), func(r role) bool { return !r.Login }) }, values{
		"groname":  roleName,
		"grosysid": roleID,
		"grolist": func(r *Reader, group role) any {
			members := filter(memberships(r.model()), func(m membership) bool { return m.Role == group.ID })
			return mapped(members, func(m membership) catalog.RoleID { return m.member.ID })
		},
	})
	provide("pg_auth_members", memberships, values{
		"roleid":       func(m membership) any { return m.Role },
		"member":       func(m membership) any { return m.member.ID },
		"grantor":      func(m membership) any { return m.Grantor },
		"admin_option": func(m membership) any { return m.Admin },
	})
	provide("pg_db_role_setting", func(m *model) []role { return filter(allRoles(m), func(r role) bool { return len(r.Settings) > 0 }) },
		values{"setrole": roleID, "setconfig": roleConfig})
	provideLive("enabled_roles", func(r *Reader) []role {
		return filter(allRoles(r.model()), func(other role) bool { return r.Rights.Has(other.ID) })
	}, values{"role_name": roleName})
	provideLive("applicable_roles", func(r *Reader) []membership {
		return filter(memberships(r.model()), func(m membership) bool { return r.Rights.Has(m.member.ID) })
	}, values{
		"grantee":      func(m membership) any { return m.member.Name },
		"role_name":    func(r *Reader, m membership) any { return r.Names.Catalog.RoleName(m.Role) },
		"is_grantable": func(m membership) any { return yesNo(m.Admin) },
	})
	provideGrants()
	for name, terminate := range map[string]bool{"pg_cancel_backend": false, "pg_terminate_backend": true} {
		define(function{
			name: name, forms: "pid int4", result: "bool", volatile: true, example: name + "(0)", answer: "f",
			description: either(terminate, "Ends a session.", "Cancels what a session is running.") + " False if there is no such session.",
			compute:     func(r *Reader, a arguments) (any, error) { return r.Session.Signal(uint32(a.int("pid")), terminate) },
		})
	}
}

// subject returns the table or view whose owner and grants are the relation's, or 0 for a virtual table.
func (c *relation) subject() catalog.ID { return cmp.Or(c.parent, c).id }

// owner takes 0 for an object that is built in.
func (r *Reader) owner(id catalog.ID) catalog.RoleID { return r.Names.Catalog.Access(id).Owner }

func ownerName(r *Reader, c *relation) any { return r.Names.Catalog.RoleName(r.owner(c.subject())) }

// grant is one privilege on a relation, or on one of its columns.
type grant struct {
	catalog.Grant
	on                *relation
	column, privilege string
	grantable         bool
}

// grantsOn lists those that the reader's roles have given or been given.
func (r *Reader) grantsOn(c *relation, privileges []string, toPublic bool) (all []grant) {
	grants := catalog.DefaultGrants(catalog.Administrator, false, nil)
	if c.id != 0 {
		grants = r.Names.Catalog.Grants(c.id)
	}
	for _, g := range grants {
		if !r.Rights.Has(g.By) && !either(g.To == catalog.Public, toPublic, r.Rights.Has(g.To)) {
			continue
		}
		for p, name := range g.Privileges.All() {
			if slices.Contains(privileges, name) {
				all = append(all, grant{Grant: g, on: c, privilege: name, grantable: g.Grantable&p != 0 || g.To == r.owner(c.id)})
			}
		}
	}
	return all
}

func provideGrants() {
	granted := naming("table", func(g grant) *relation { return g.on }).with(values{
		"grantor":        func(r *Reader, g grant) any { return r.Names.Catalog.RoleName(g.By) },
		"grantee":        func(r *Reader, g grant) any { return cmp.Or(r.Names.Catalog.RoleName(g.To), "PUBLIC") },
		"privilege_type": func(g grant) any { return g.privilege },
		"is_grantable":   func(g grant) any { return yesNo(g.grantable) },
	})
	for _, name := range []string{"table_privileges", "role_table_grants"} {
		provideLive(name, func(r *Reader) (all []grant) {
			for _, c := range shown(kindTable, kindView)(r) {
				all = append(all, r.grantsOn(c, tablePrivileges, name == "table_privileges")...)
			}
			return all
		}, granted.with(values{"with_hierarchy": func(g grant) any { return yesNo(g.privilege == "SELECT") }}))
	}
	provideLive("column_privileges", func(r *Reader) (all []grant) {
		for _, a := range shownColumns(r) {
			for _, g := range r.grantsOn(a.of, columnPrivileges, true) {
				g.column = a.name
				all = append(all, g)
			}
		}
		return all
	}, granted.with(values{"column_name": func(g grant) any { return g.column }}))
}
