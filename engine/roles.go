package engine

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/pgch/pgch/catalog"
	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/engine/settings"
	"github.com/pgch/pgch/sql"
	"github.com/pgch/pgch/sqlerr"
)

func errNoRole(name string) error {
	return sqlerr.New(sqlerr.UndefinedObject, "role %q does not exist", name)
}

// findRole resolves a role's name, which is empty for the current one.
func (x *execution) findRole(name sql.Name) (*catalog.Role, error) {
	written := cmp.Or(name.Name, x.currentUser())
	if role := x.definitions().Role(written); role != nil {
		return role, nil
	}
	return nil, at(name, errNoRole(written))
}

func (x *execution) findRoles(names []sql.Name) (roles []*catalog.Role, err error) {
	roles = make([]*catalog.Role, len(names))
	for i, name := range names {
		if roles[i], err = x.findRole(name); err != nil {
			return nil, err
		}
	}
	return roles, nil
}

func (x *execution) storeRole(role *catalog.Role) error {
	return x.apply(catalog.Change{Roles: []*catalog.Role{role}})
}

// checkManages makes sure that the current role may change or drop another. CREATEROLE
// does not reach one through which its holder could become a superuser, or reach the server's files.
func (x *execution) checkManages(role *catalog.Role, verb string) error {
	rights := x.rights()
	switch {
	case role.ID.Predefined():
		return sqlerr.New(sqlerr.ReservedName, "role name %q is reserved", role.Name).WithDetail("Cannot %s reserved roles.", verb)
	case rights.Superuser():
		return nil
	case !rights.Role.CreateRole:
		return denied("permission denied to %s role", verb)
	case isPowerful(x.definitions(), role):
		return denied("must be superuser to %s role %q", verb, role.Name)
	}
	return nil
}

func isPowerful(cat *catalog.Snapshot, role *catalog.Role) bool {
	return role.Superuser || slices.ContainsFunc(cat.Memberships(role.ID, false), func(id catalog.RoleID) bool {
		return id == catalog.ReadServerFiles || id == catalog.WriteServerFiles || cat.RightsOf(id).Superuser()
	})
}

func (x *execution) checkRoleName(name sql.Name) error {
	switch {
	case name.Name == "" || strings.EqualFold(name.Name, "public") || strings.EqualFold(name.Name, settings.NoRole) || strings.HasPrefix(name.Name, "pg_"):
		return at(name, sqlerr.New(sqlerr.ReservedName, "role name %q is reserved", cmp.Or(name.Name, "current_user")))
	case len(name.Name) > maxNameBytes:
		return at(name, sqlerr.New(sqlerr.InvalidName, "a role's name can have at most %d bytes", maxNameBytes))
	case x.definitions().Role(name.Name) != nil:
		return sqlerr.New(sqlerr.DuplicateObject, "role %q already exists", name.Name)
	}
	return nil
}

// defineRoles runs CREATE ROLE, and the ALTER ROLE that has options.
func (x *execution) defineRoles(st *sql.DefineRole) error {
	for _, name := range st.Roles {
		role, err := x.draftRole(st, name)
		if role != nil {
			err = x.defineRole(st, role)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// draftRole returns the role for a statement to change, or nil if it is to be skipped.
func (x *execution) draftRole(st *sql.DefineRole, name sql.Name) (*catalog.Role, error) {
	old, missing := x.findRole(name)
	if !st.Create && missing != nil {
		return nil, x.skipIf(st.IfNeeded, missing)
	}
	if !st.Create {
		ownPassword := old.ID == x.rights().Role.ID && onlySetsPassword(*st)
		if err := x.checkManages(old, "alter"); err != nil && !ownPassword {
			return nil, err
		}
		return old.Clone(), nil
	}
	role := &catalog.Role{Name: name.Name, Settings: map[string]string{}}
	if err := x.checkManages(role, "create"); err != nil {
		return nil, err
	}
	if old != nil && st.OrReplace && !st.IfNeeded {
		if err := x.dropRole(old, true); err != nil {
			return nil, err
		}
	}
	if err := x.checkRoleName(name); err != nil {
		return nil, x.skipIf(st.IfNeeded && sqlerr.From(err).Code == sqlerr.DuplicateObject, err)
	}
	role.ID = catalog.RoleID(x.engine.store.NewID().OID())
	return role, nil
}

func onlySetsPassword(st sql.DefineRole) bool {
	return st.Flags == nil && st.ValidUntil == nil && st.ConnectionLimit == nil && st.Default == nil && st.Settings == nil &&
		st.Rename.Name == "" && st.Database.Name == ""
}

func (x *execution) defineRole(st *sql.DefineRole, role *catalog.Role) error {
	if err := cmp.Or(x.setFlags(role, st.Flags), x.setLogin(role, st), x.renameRole(role, st.Rename)); err != nil {
		return err
	}
	if st.Settings != nil {
		clear(role.Settings)
	}
	for _, option := range st.Settings {
		role.Settings[option.Name] = option.Value
	}
	if st.Database.Name != "" {
		role.Settings["search_path"] = settings.QuotePath([]string{st.Database.Name})
	}
	if err := x.storeSettings(role); err != nil {
		return err
	}
	self, in := []sql.Name{{Name: role.Name}}, st.In
	if d := st.Default; st.Create && d != nil && !d.All {
		in = slices.Concat(in, d.Roles)
	}
	for _, grant := range []*sql.GrantRole{{Roles: in, To: self}, {Roles: self, To: st.Members}, {Roles: self, To: st.Admins, Admin: true}} {
		if err := x.grantRoles(grant); err != nil {
			return err
		}
	}
	if st.Default == nil {
		return nil
	}
	return x.setDefaultRoles(x.definitions().RoleByID(role.ID).Clone(), st.Default)
}

func (x *execution) setFlags(role *catalog.Role, flags []sql.Option) error {
	for _, flag := range flags {
		switch on := flag.Value == "true"; flag.Name {
		case "login":
			role.Login = on
		case "createdb":
			role.CreateDB = on
		case "createrole":
			role.CreateRole = on
		case "inherit":
			role.NoInherit = !on
		case "superuser":
			if !x.rights().Superuser() && on {
				return denied("must be superuser to create superusers")
			}
			if role.Superuser = on; !on && role.ID == catalog.Administrator {
				return denied("permission denied: role %q must stay a superuser", role.Name)
			}
		default:
			// pg_dumpall gives these to the Administrator, who has every right there is.
			if on && !role.Superuser {
				return at(flag, sqlerr.Unsupported("a role with %s", strings.ToUpper(flag.Name)))
			}
		}
	}
	return nil
}

// setLogin applies the options that say how and when a role logs in.
func (x *execution) setLogin(role *catalog.Role, st *sql.DefineRole) (err error) {
	if st.Password != nil {
		if role.Verifier, err = verifierOf(st.Password); err != nil {
			return err
		}
		if st.Password.Kind != sql.Null && st.Password.Text == "" {
			x.notify(sqlerr.New(sqlerr.SuccessfulCompletion, "empty string is not a valid password, clearing password"))
		}
	}
	if limit := st.ConnectionLimit; limit != nil {
		n, err := strconv.Atoi(limit.Text)
		if err != nil || n < -1 || n > math.MaxInt32 {
			return at(limit, sqlerr.New(sqlerr.InvalidParameterValue, "invalid connection limit: %s", limit.Text))
		}
		if role.ConnectionLimit = &n; n == -1 {
			role.ConnectionLimit = nil
		}
	}
	if st.ValidUntil != nil {
		role.ValidUntil, err = x.expiry(st.ValidUntil)
	}
	return err
}

// expiry reads VALID UNTIL, and returns the zero time for never.
func (x *execution) expiry(written *sql.Literal) (time.Time, error) {
	if strings.EqualFold(written.Text, "infinity") {
		return time.Time{}, nil
	}
	value, err := column.ParseConst(&column.Type{Kind: column.Instant, Scale: 6}, written.Text, textOptions(&x.env))
	if err != nil {
		return time.Time{}, at(written, err)
	}
	latest := time.Date(9999, 12, 31, 0, 0, 0, 0, time.UTC) // JSON holds no later year
	return time.UnixMicro(min(max(value.Int(0), 0), latest.UnixMicro())).UTC(), nil
}

func (x *execution) renameRole(role *catalog.Role, to sql.Name) error {
	switch {
	case to.Name == "":
		return nil
	case role.ID == x.login || role.ID == x.rights().Role.ID:
		return sqlerr.New(sqlerr.FeatureNotSupported, "session user cannot be renamed")
	case role.ID == catalog.Administrator:
		return sqlerr.Unsupported("renaming the role %s", Administrator)
	}
	role.Name = to.Name
	return x.checkRoleName(to)
}

// alterRole changes the settings with which a role's later sessions start.
func (x *execution) alterRole(st *sql.AlterRole) error {
	role, err := x.findRole(st.Role)
	if err != nil {
		return err
	}
	unmanaged := x.checkManages(role, "alter")
	if unmanaged != nil && (role.ID != x.rights().Role.ID || role.ID.Predefined()) {
		return unmanaged
	}
	changed := role.Clone()
	set, ok := st.Change.(*sql.Set)
	if !ok {
		set = &sql.Set{Name: st.Change.(*sql.Reset).Name}
	}
	if !ok && set.Name == "all" {
		clear(changed.Settings)
	} else if value, err := valueOf(set); err != nil {
		return err
	} else if changed.Settings[set.Name] = value; set.Values == nil {
		delete(changed.Settings, set.Name)
	}
	for _, option := range set.More {
		changed.Settings[option.Name] = option.Value
	}
	// A session that began before the role was made read-only must not undo that.
	if unmanaged != nil && changed.Settings[settings.ReadOnly] != role.Settings[settings.ReadOnly] {
		return denied("permission denied to set parameter %q", settings.ReadOnly)
	}
	return x.storeSettings(changed)
}

// storeSettings stores a role, unless its settings would fail at login and lock it out.
func (x *execution) storeSettings(role *catalog.Role) error {
	if _, ok := role.Settings[settings.SessionUser]; ok {
		return sqlerr.Unsupported("%s among a role's settings", settings.SessionUser)
	}
	if _, err := x.engine.defaults.AtLogin(x.definitions(), role, nil); err != nil {
		return err
	}
	return x.storeRole(role)
}

func (x *execution) dropRoles(st *sql.DropRole) error {
	for _, name := range st.Roles {
		role, err := x.findRole(name)
		if err != nil {
			err = x.skipIf(st.IfExists, err)
		} else {
			err = x.dropRole(role, x.env.ClickHouse)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// dropRole refuses a role that owns something. PostgreSQL also refuses one that has
// privileges. ClickHouse revokes them, which is done if asked, and for its db.* and *.*.
func (x *execution) dropRole(role *catalog.Role, revoking bool) error {
	if role.ID == catalog.Administrator || role.ID.Predefined() {
		return sqlerr.New(sqlerr.DependentObjectsStillExist, "cannot drop role %s because it is required by the database system", role.Name)
	}
	if err := x.checkManages(role, "drop"); err != nil {
		return err
	}
	if role.ID == x.login || role.ID == x.rights().Role.ID {
		return sqlerr.New(sqlerr.ObjectInUse, "current user cannot be dropped")
	}
	cat := x.definitions()
	if ties := tiesOf(cat, role.ID, revoking); ties != nil {
		return sqlerr.New(sqlerr.DependentObjectsStillExist, "role %q cannot be dropped because some objects depend on it", role.Name).
			WithDetail("%s", strings.Join(ties, "\n")).WithHint("REASSIGN OWNED passes on its objects, and DROP OWNED revokes its privileges.")
	}
	change := withoutPrivileges(cat, role.ID, func(other *catalog.Role) {
		other.MemberOf = slices.DeleteFunc(other.MemberOf, func(m catalog.Membership) bool { return m.Role == role.ID })
	})
	change.DropRoles = []catalog.RoleID{role.ID}
	return x.apply(change)
}

// tiesOf lists what keeps a role from being dropped.
func tiesOf(cat *catalog.Snapshot, role catalog.RoleID, revoking bool) (ties []string) {
	for _, a := range cat.AccessList() {
		holdsOthers := a.Object == catalog.Server || cat.SchemaByID(a.Object) != nil
		binding := func(g catalog.Grant) bool {
			return g.By == role || g.To == role && !(holdsOthers && g.Privileges&catalog.RelationPrivileges != 0)
		}
		if a.Owner == role {
			ties = append(ties, "owner of "+cat.Describe(a.Object))
		} else if !revoking && slices.ContainsFunc(a.Grants, binding) {
			ties = append(ties, "privileges for "+cat.Describe(a.Object))
		}
	}
	for _, other := range cat.Roles() {
		if !revoking && slices.ContainsFunc(other.Defaults, func(d catalog.DefaultGrant) bool {
			return (d.To == role || other.ID == role) && cat.Exists(d.In)
		}) {
			ties = append(ties, "default privileges on new objects belonging to role "+other.Name)
		}
	}
	return ties
}
