package engine

import (
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/pgch/pgch/catalog"
	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/engine/system"
	"github.com/pgch/pgch/planner"
	"github.com/pgch/pgch/sql"
	"github.com/pgch/pgch/vexec"
)

var accessListings = map[sql.AccessListing]string{
	sql.ShowUsers:        `SELECT name FROM system.users ORDER BY name`,
	sql.ShowRoles:        `SELECT name FROM system.roles ORDER BY name`,
	sql.ShowCurrentRoles: `SELECT * FROM system.current_roles ORDER BY role_name`,
}

// planAccess plans SHOW GRANTS and its kin.
func (x *execution) planAccess(st *sql.ShowAccess) (*planner.Plan, error) {
	if text, ok := accessListings[st.What]; ok {
		q, err := narrowed(text)
		if err != nil {
			return nil, err
		}
		return x.plan(q)
	}
	names := st.Roles
	if names == nil {
		names = []sql.Name{{}}
	}
	roles, err := x.findRoles(names)
	if err != nil {
		return nil, err
	}
	label, lines := "statement", &column.Vector{Type: column.TypeString}
	for _, role := range roles {
		switch {
		case !system.SeesRole(x.rights(), role.ID):
			return nil, denied("permission denied to inspect role %q", role.Name)
		case st.What == sql.ShowGrants:
			label, lines.Strings = "GRANTS", append(lines.Strings, grantStatements(x.definitions(), role)...)
		default:
			lines.Strings = append(lines.Strings, roleStatement(role))
		}
	}
	lines.Len = len(lines.Strings)
	return planOf([]column.Field{{Name: label, Type: lines.Type}}, vexec.Values{Rows: &column.Batch{Cols: []*column.Vector{lines}, Len: lines.Len}}), nil
}

// grantStatements returns those that would give a role what it has been granted.
func grantStatements(cat *catalog.Snapshot, role *catalog.Role) (lines []string) {
	to := " TO " + sql.QuoteName(role.Name)
	for _, held := range system.GrantsTo(cat, role) {
		line := "GRANT " + strings.Join(held.Privileges, ", ") + " ON " + held.Object() + to
		if held.Grantable {
			line += " WITH GRANT OPTION"
		}
		lines = append(lines, line)
	}
	for _, m := range role.MemberOf {
		line := "GRANT " + sql.QuoteName(cat.RoleName(m.Role)) + to
		if m.Admin {
			line += " WITH ADMIN OPTION"
		}
		lines = append(lines, line)
	}
	return lines
}

// roleStatement returns the one that would create a role, but for its password.
func roleStatement(role *catalog.Role) string {
	quote := func(text string) string { return sql.Format(&sql.Literal{Kind: sql.String, Text: text}) }
	words := []string{"CREATE ROLE", sql.QuoteName(role.Name)}
	if role.Login {
		words[0] = "CREATE USER"
	}
	for _, flag := range []struct {
		word string
		set  bool
	}{{"SUPERUSER", role.Superuser}, {"CREATEDB", role.CreateDB}, {"CREATEROLE", role.CreateRole}, {"NOINHERIT", role.NoInherit}} {
		if flag.set {
			words = append(words, flag.word)
		}
	}
	if !role.ValidUntil.IsZero() {
		words = append(words, "VALID UNTIL", quote(role.ValidUntil.Format(time.RFC3339Nano)))
	}
	if role.ConnectionLimit != nil {
		words = append(words, "CONNECTION LIMIT", strconv.Itoa(*role.ConnectionLimit))
	}
	var settings []string
	for _, name := range slices.Sorted(maps.Keys(role.Settings)) {
		settings = append(settings, sql.QuoteName(name)+" = "+quote(role.Settings[name]))
	}
	if settings != nil {
		words = append(words, "SETTINGS", strings.Join(settings, ", "))
	}
	return strings.Join(words, " ")
}
