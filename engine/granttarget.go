package engine

import (
	"cmp"
	"slices"
	"strings"

	"github.com/pgch/pgch/catalog"
	"github.com/pgch/pgch/sql"
	"github.com/pgch/pgch/sqlerr"
)

// grantTarget is an object of a GRANT or REVOKE, and the privileges that the statement means on it.
type grantTarget struct {
	id         catalog.ID
	privileges catalog.Privileges
	// all is ALL PRIVILEGES, and wide is db.* or *.*.
	all, wide bool
}

// privilegeSpellings has the words that are not a privilege's own name. Those for none
// concern what every role may do already: sequences fill identities, and all functions are built in.
var privilegeSpellings = map[string]catalog.Privileges{
	"TEMP": catalog.Temporary, "CREATE TEMPORARY TABLE": catalog.Temporary, "DICTGET": catalog.Select, "EXECUTE": 0, "NONE": 0,
	"ALTER UPDATE": catalog.Update, "ALTER DELETE": catalog.Delete,
	"ALTER": catalog.Alter | catalog.Update | catalog.Delete, "ALTER TABLE": catalog.Alter | catalog.Update | catalog.Delete,
	"CREATE TABLE": catalog.Create, "CREATE VIEW": catalog.Create, "CREATE DICTIONARY": catalog.Create, "CREATE DATABASE": catalog.Create,
	"DROP TABLE": catalog.Drop, "DROP VIEW": catalog.Drop, "DROP DICTIONARY": catalog.Drop,
	"SHOW TABLES": catalog.Show, "SHOW COLUMNS": catalog.Show, "SHOW DICTIONARIES": catalog.Show, "SHOW DATABASES": catalog.Show,
}

// unbuiltPrivileges start the rest of ClickHouse's.
var unbuiltPrivileges = strings.Fields("ACCESS ALTER BACKUP CLUSTER CREATE DROP FILE INTROSPECTION KILL READ REMOTE ROLE S3 SHOW SOURCES SYSTEM URL WRITE")

// privilegesOn reads a list of privileges for one kind of object.
func (g *granting) privilegesOn(scope sql.GrantScope, names []sql.Name) (set catalog.Privileges, all bool, err error) {
	var valid, everything catalog.Privileges
	var kind string
	switch scope {
	case sql.OnRelations, sql.OnAllTables:
		if valid, everything, kind = catalog.RelationPrivileges, catalog.StandardPrivileges, "relation"; g.x.env.ClickHouse || g.Revoke {
			everything = valid
		}
	case sql.OnSchemas:
		valid, everything, kind = catalog.SchemaPrivileges, catalog.SchemaPrivileges, "schema"
	case sql.OnDatabases:
		valid, everything, kind = catalog.DatabasePrivileges, catalog.DatabasePrivileges, "database"
	case sql.OnContents, sql.OnServer:
		everything, kind = catalog.RelationPrivileges|catalog.SchemaPrivileges, "all that is in a database"
		if valid = everything; scope == sql.OnServer {
			valid |= catalog.Temporary
		}
	default:
		valid, kind = catalog.Usage|catalog.Select|catalog.Update, "sequence or function"
	}
	for _, name := range names {
		p, known := privilegeSpellings[name.Name]
		first, _, _ := strings.Cut(name.Name, " ")
		switch p = cmp.Or(p, catalog.PrivilegeNamed(name.Name)); {
		case name.Name == "ALL" || name.Name == "ALL PRIVILEGES":
			p, all = everything, true
		case p == 0 && !known && slices.Contains(unbuiltPrivileges, first):
			return 0, false, at(name, sqlerr.Unsupported("the privilege %s", name.Name).
				WithHint("CREATEROLE, and roles such as pg_monitor and pg_read_server_files, give rights over the server."))
		case p == 0 && !known:
			return 0, false, at(name, sqlerr.New(sqlerr.SyntaxError, "unrecognized privilege type %q", strings.ToLower(name.Name)))
		case p&^valid != 0, name.Name == "EXECUTE" && scope != sql.OnAllFunctions, name.Name == "CREATE DATABASE" && scope != sql.OnServer:
			return 0, false, at(name, sqlerr.New(sqlerr.InvalidGrantOperation, "invalid privilege type %s for %s", name.Name, kind))
		case p == catalog.Create && name.Name != "CREATE DATABASE" && (scope == sql.OnServer || scope == sql.OnContents && !g.Revoke):
			p |= catalog.Usage
		case p == catalog.Usage && (scope == sql.OnContents || scope == sql.OnServer):
			p = 0 // which is what ClickHouse means by it
		}
		set |= p
	}
	if everything == 0 {
		set = 0
	}
	return set, all, nil
}

// targets finds the objects of a clause.
func (g *granting) targets(clause sql.GrantClause) (targets []grantTarget, err error) {
	t := grantTarget{wide: clause.Scope == sql.OnContents || clause.Scope == sql.OnServer}
	if t.privileges, t.all, err = g.privilegesOn(clause.Scope, clause.Privileges); err != nil {
		return nil, err
	}
	names := clause.Names
	switch {
	case clause.Scope == sql.OnServer:
		return []grantTarget{t}, nil
	case clause.Scope == sql.OnSequences:
		return nil, nil
	case names == nil:
		names = []sql.TableName{{Name: g.x.resolverOf(g.cat).Current()}}
	}
	for _, name := range names {
		found, err := g.targetsNamed(clause.Scope, name, t)
		if err != nil {
			return nil, at(name, err)
		}
		targets = append(targets, found...)
	}
	return targets, nil
}

func (g *granting) targetsNamed(scope sql.GrantScope, name sql.TableName, t grantTarget) (targets []grantTarget, err error) {
	names := g.x.resolverOf(g.cat)
	if scope == sql.OnRelations {
		found, err := names.Resolve(name.Schema, name.Name)
		switch {
		case err != nil:
			return nil, err
		case found.Index != nil:
			return nil, errIsIndex(found.Name)
		case found.ID == 0:
			return nil, g.passVirtual(found.Schema)
		}
		t.id = found.ID
		return []grantTarget{t}, nil
	}
	if scope == sql.OnDatabases && name.Name == "postgres" {
		return []grantTarget{t}, nil
	}
	schema, ok := names.Schema(name.Name)
	if !ok && scope == sql.OnContents && name.Name == "postgres" {
		schema, ok = names.Schema(catalog.DefaultSchema)
	}
	switch {
	case !ok && (scope == sql.OnDatabases || scope == sql.OnContents), catalog.IsTemporary(schema):
		return nil, errNoDatabase(name.Name)
	case !ok:
		return nil, errNoSchema(name.Name)
	case catalog.IsVirtual(schema):
		return nil, g.passVirtual(schema)
	case scope == sql.OnAllTables:
		for _, t.id = range g.cat.Members(schema) {
			if g.cat.Subject(t.id) == t.id {
				targets = append(targets, t)
			}
		}
		return targets, nil
	case scope == sql.OnDatabases: // It is a schema, and whoever connects to it means to use it.
		if t.privileges &^= catalog.Temporary; t.privileges&catalog.Connect != 0 {
			t.privileges |= catalog.Usage
		}
	}
	t.id = g.cat.Schema(schema).ID
	return []grantTarget{t}, nil
}

// passVirtual lets a script grant what every role has already.
func (g *granting) passVirtual(schema string) error {
	if g.Revoke {
		return sqlerr.Unsupported("revoking privileges in the schema %s", schema)
	}
	g.x.warn(sqlerr.New(sqlerr.PrivilegeNotGranted, "no privileges were granted in the schema %s", schema).
		WithHint("Every role reads there what concerns itself. Members of pg_monitor see all sessions."))
	return nil
}
