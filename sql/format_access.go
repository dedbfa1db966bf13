package sql

import "strings"

func (w *printer) accessStatement(statement Statement) {
	switch s := statement.(type) {
	case *DefineRole:
		w.defineRole(s)
	case *DropRole:
		w.write("DROP ROLE")
		w.writeIf(s.IfExists, " IF EXISTS")
		w.roles(" ", s.Roles)
	case *GrantRole:
		w.writeEither(s.Revoke, "REVOKE", "GRANT")
		w.writeIf(s.Revoke && s.Admin, " ADMIN OPTION FOR")
		w.roles(" ", s.Roles)
		w.grantees(s.Revoke, s.To)
		w.writeIf(!s.Revoke && s.Admin, " WITH ADMIN OPTION")
	case *Grant:
		w.grant(s)
	case *Owned:
		if s.To == nil {
			w.roles("DROP OWNED BY ", s.Roles)
			w.writeIf(s.Cascade, " CASCADE")
		} else {
			w.roles("REASSIGN OWNED BY ", s.Roles)
			w.roles(" TO ", []Name{*s.To})
		}
	case *ShowAccess:
		w.write("SHOW ", accessListings[s.What])
		w.writeIf(s.What == ShowGrants && s.Roles != nil, " FOR")
		w.roles(" ", s.Roles)
	}
}

// roles quotes every name, so that none is taken for an option.
func (w *printer) roles(before string, roles []Name) {
	writeList(w, before, roles, func(w *printer, role Name) {
		w.writeEither(role.Name == "", "CURRENT_ROLE", quoted(role.Name))
	}, "")
}

func (w *printer) grantees(revoke bool, roles []Name) {
	w.writeEither(revoke, " FROM", " TO")
	w.roles(" ", roles)
}

func (w *printer) defineRole(s *DefineRole) {
	w.writeEither(s.Create, "CREATE ROLE", "ALTER ROLE")
	w.writeIf(s.IfNeeded && s.Create, " IF NOT EXISTS")
	w.writeIf(s.IfNeeded && !s.Create, " IF EXISTS")
	w.writeIf(s.OrReplace, " OR REPLACE")
	w.roles(" ", s.Roles)
	for _, flag := range s.Flags {
		w.write(" ")
		w.writeIf(flag.Value == "false", "NO")
		w.write(strings.ToUpper(flag.Name))
	}
	if s.Password != nil {
		w.clause(" PASSWORD ", s.Password)
	}
	if s.ValidUntil != nil {
		w.clause(" VALID UNTIL ", s.ValidUntil)
	}
	if s.ConnectionLimit != nil {
		w.write(" CONNECTION LIMIT ", s.ConnectionLimit.Text)
	}
	w.roles(" IN ROLE ", s.In)
	w.roles(" ROLE ", s.Members)
	w.roles(" ADMIN ", s.Admins)
	if s.Rename.Name != "" {
		w.roles(" RENAME TO ", []Name{s.Rename})
	}
	if d := s.Default; d != nil {
		w.write(" DEFAULT ROLE")
		w.writeIf(d.All, " ALL")
		w.writeIf(d.All && d.Roles != nil, " EXCEPT")
		w.writeIf(!d.All && d.Roles == nil, " NONE")
		w.roles(" ", d.Roles)
	}
	w.labelled(" DEFAULT DATABASE ", s.Database.Name)
	w.writeIf(s.Settings != nil && len(s.Settings) == 0, " SETTINGS NONE")
	w.settings(s.Settings)
}

func (w *printer) grant(s *Grant) {
	if s.Defaults != nil {
		w.write("ALTER DEFAULT PRIVILEGES")
		w.roles(" FOR ROLE ", s.Defaults.Roles)
		writeList(w, " IN SCHEMA ", s.Defaults.Schemas, (*printer).name, "")
		w.write(" ")
	}
	w.writeEither(s.Revoke, "REVOKE", "GRANT")
	w.writeIf(s.Revoke && s.Option, " GRANT OPTION FOR")
	writeList(w, " ", s.Clauses, func(w *printer, c GrantClause) {
		writeList(w, "", c.Privileges, func(w *printer, privilege Name) { w.write(privilege.Name) }, " ON ")
		switch {
		case s.Defaults != nil:
			w.write(defaultScopes[c.Scope])
		case c.Scope == OnServer:
			w.write("*.*")
		case c.Scope == OnContents:
			writeList(w, "", c.Names, (*printer).tableName, ".")
			w.write("*")
		default:
			writeList(w, grantScopes[c.Scope]+" ", c.Names, func(w *printer, name TableName) {
				w.qualifiers(name.Schema)
				w.write(quoted(name.Name)) // so that it is not taken for a privilege
			}, "")
		}
	}, "")
	w.grantees(s.Revoke, s.To)
	w.writeIf(!s.Revoke && s.Option, " WITH GRANT OPTION")
	w.writeIf(s.Cascade, " CASCADE")
}
