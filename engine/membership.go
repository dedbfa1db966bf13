package engine

import (
	"slices"

	"github.com/pgch/pgch/catalog"
	"github.com/pgch/pgch/sql"
	"github.com/pgch/pgch/sqlerr"
)

// grantRoles runs a GRANT or REVOKE of roles.
func (x *execution) grantRoles(st *sql.GrantRole) error {
	roles, err := x.findRoles(st.Roles)
	if err != nil {
		return err
	}
	for _, role := range roles {
		for _, name := range st.To {
			member, err := x.findRole(name)
			if err == nil {
				err = x.checkAdministers(role)
			}
			if err == nil {
				err = x.changeMembership(st, role, member.Clone())
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}

func (x *execution) checkAdministers(role *catalog.Role) error {
	switch rights := x.rights(); {
	case role.Superuser && !rights.Superuser():
		return denied("must be superuser to alter superusers")
	case rights.Administers(role.ID), rights.Role.CreateRole && !isPowerful(x.definitions(), role):
		return nil
	}
	return denied("must have admin option on role %q", role.Name)
}

func (x *execution) changeMembership(st *sql.GrantRole, role, member *catalog.Role) error {
	i := slices.IndexFunc(member.MemberOf, func(m catalog.Membership) bool { return m.Role == role.ID })
	switch {
	case member.ID.Predefined():
		return sqlerr.Unsupported("changing the memberships of the predefined role %s", member.Name)
	case st.Revoke && i < 0:
		x.warn(sqlerr.New(sqlerr.Warning, "role %q is not a member of role %q", member.Name, role.Name))
		return nil
	case st.Revoke && st.Admin:
		member.MemberOf[i].Admin = false
	case st.Revoke:
		member.MemberOf = slices.Delete(member.MemberOf, i, i+1)
	case slices.Contains(x.definitions().Memberships(role.ID, false), member.ID):
		return sqlerr.New(sqlerr.InvalidGrantOperation, "role %q is a member of role %q", role.Name, member.Name)
	case member.Superuser && !x.rights().Superuser():
		return denied("must be superuser to alter superusers")
	case i < 0:
		member.MemberOf = append(member.MemberOf, catalog.Membership{Role: role.ID, Grantor: x.rights().Role.ID, Admin: st.Admin})
	case st.Admin && !member.MemberOf[i].Admin:
		member.MemberOf[i].Admin = true
	default:
		x.notify(sqlerr.New(sqlerr.SuccessfulCompletion, "role %q is already a member of role %q", member.Name, role.Name))
		return nil
	}
	return x.storeRole(member)
}

// setDefaultRoles chooses the memberships whose rights a user has without SET ROLE.
func (x *execution) setDefaultRoles(user *catalog.Role, defaults *sql.DefaultRoles) error {
	listed, err := x.findRoles(defaults.Roles)
	if err != nil {
		return err
	}
	for i := range user.MemberOf {
		user.MemberOf[i].Dormant = !defaults.All
	}
	for _, role := range listed {
		i := slices.IndexFunc(user.MemberOf, func(m catalog.Membership) bool { return m.Role == role.ID })
		if i < 0 {
			return sqlerr.New(sqlerr.InvalidGrantOperation, "role %q is not a member of role %q", user.Name, role.Name)
		}
		user.MemberOf[i].Dormant = defaults.All
	}
	return x.storeRole(user)
}
