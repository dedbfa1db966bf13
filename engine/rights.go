package engine

import (
	"slices"

	"github.com/pgch/pgch/catalog"
	"github.com/pgch/pgch/engine/settings"
	"github.com/pgch/pgch/sqlerr"
)

// changed is from.With, and makes sure that the session may take any role that it names.
func (s *Session) changed(from *settings.Values, name, value string) (*settings.Values, error) {
	next, err := from.With(name, value)
	if err != nil || name != settings.Role && name != settings.SessionUser {
		return next, err
	}
	if name == settings.SessionUser {
		next = next.Overlaid(map[string]string{settings.Role: settings.NoRole})
	}
	return s.assuming(next)
}

// assuming checks the role that some settings act as, and records whether it is a superuser.
func (s *Session) assuming(next *settings.Values) (*settings.Values, error) {
	rights, err := s.rightsUnder(next, s.accessCatalog())
	if err != nil {
		return nil, err
	}
	shown := "off"
	if rights.Superuser() {
		shown = "on"
	}
	return next.Overlaid(map[string]string{settings.Superuser: shown}), nil
}

// accessCatalog returns the definitions that decide what the session may do. They are the
// latest, so that a REVOKE reaches open transactions, with any that this one has changed.
func (s *Session) accessCatalog() *catalog.Snapshot {
	if s.txn != nil && s.txn == s.defining {
		return s.txn.Latest()
	}
	return s.engine.store.Catalog()
}

// rightsUnder works out the current role anew, so that one which has been taken away gives no rights.
func (s *Session) rightsUnder(options *settings.Values, cat *catalog.Snapshot) (catalog.Rights, error) {
	rights, none := cat.RightsOf(s.login), catalog.Rights{Catalog: cat}
	if rights.Role == nil {
		return none, sqlerr.New(sqlerr.InvalidAuthorization, "role %q has been dropped", s.user)
	}
	if name := options.Get(settings.SessionUser); name != s.user {
		role := cat.Role(name)
		if role == nil {
			return none, sqlerr.New(sqlerr.InvalidParameterValue, "role %q does not exist", name)
		} else if !rights.Superuser() {
			return none, denied("permission denied to set session authorization %q", name)
		}
		rights = cat.RightsOf(role.ID)
	}
	if name := options.Get(settings.Role); name != settings.NoRole {
		role := cat.Role(name)
		if role == nil {
			return none, sqlerr.New(sqlerr.InvalidParameterValue, "role %q does not exist", name)
		} else if !rights.MayBecome(role.ID) {
			return none, denied("permission denied to set role %q", name)
		}
		rights = cat.RightsOf(role.ID)
	}
	return rights, nil
}

// rights returns what the current role may do.
func (s *Session) rights() catalog.Rights {
	rights, _ := s.rightsUnder(s.settings, s.accessCatalog()) // without a role they are none, and authorize says why
	return rights
}

// currentUser returns the name of the current role.
func (s *Session) currentUser() string {
	if name := s.settings.Get(settings.Role); name != settings.NoRole {
		return name
	}
	return s.settings.Get(settings.SessionUser)
}

func denied(format string, args ...any) *sqlerr.Error {
	return sqlerr.New(sqlerr.InsufficientPrivilege, format, args...)
}

// check makes sure that the current role has some privileges on an object.
func (x *execution) check(need catalog.Privileges, id catalog.ID) error {
	rights := x.rights()
	if !rights.Superuser() && !rights.Catalog.Exists(id) { // it has been dropped, and the snapshot still has it
		rights, _ = x.rightsUnder(x.settings, x.catalog())
	}
	return rights.Check(need, id)
}

// checkNamed is check for a relation that the statement names, which also needs USAGE on its schema.
func (x *execution) checkNamed(need catalog.Privileges, id catalog.ID) error {
	cat := x.catalog()
	if schema := cat.Schema(cat.SchemaOf(id)); schema != nil {
		if err := x.check(catalog.Usage, schema.ID); err != nil {
			return sqlerr.From(err).WithHint("A relation's privileges count only with USAGE on its schema.")
		}
	}
	return x.check(need, id)
}

// checkReadable lets a virtual table pass, since each shows only what its reader may see.
func (x *execution) checkReadable(found catalog.Found) error {
	if found.ID == 0 {
		return nil
	}
	return x.checkNamed(catalog.Select, found.ID)
}

// checkFiles makes sure that a role may reach files through the server. needed is ReadServerFiles or WriteServerFiles.
func checkFiles(rights catalog.Rights, needed catalog.RoleID, function string) error {
	if rights.Has(needed) {
		return nil
	}
	return denied("permission denied for function %s", function).
		WithHint("Only superusers and members of %s may reach files through the server. COPY and pgch load send them from the client.", rights.Catalog.RoleName(needed))
}

// checkLogin refuses a role that has proved who it is, and still may not connect to a database.
func checkLogin(cat *catalog.Snapshot, role *catalog.Role, database string) error {
	if !role.Login {
		return sqlerr.New(sqlerr.InvalidAuthorization, "role %q is not permitted to log in", role.Name)
	}
	objects := []catalog.ID{catalog.Server}
	if name, ok := (catalog.Resolver{Catalog: cat}).Schema(database); ok && !catalog.IsVirtual(name) {
		objects = append(objects, cat.Schema(name).ID)
	}
	if rights := cat.RightsOf(role.ID); slices.ContainsFunc(objects, func(id catalog.ID) bool { return !rights.May(catalog.Connect, id) }) {
		return denied("permission denied for database %q", database).WithDetail("User does not have CONNECT privilege.")
	}
	return nil
}
