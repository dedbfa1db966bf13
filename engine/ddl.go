package engine

import (
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/pgch/pgch/catalog"
	"github.com/pgch/pgch/mv"
	"github.com/pgch/pgch/planner"
	"github.com/pgch/pgch/sql"
	"github.com/pgch/pgch/sqlerr"
)

// runDDL runs a statement that changes definitions.
func (x *execution) runDDL(tree sql.Statement) (string, error) {
	var tag string
	var run func() error
	switch st := tree.(type) {
	case *sql.CreateTable:
		tag, run = "CREATE TABLE", func() error { return x.createTable(st, &tag) }
	case *sql.CreateView:
		tag, run = "CREATE VIEW", func() error { return x.createView(st) }
	case *sql.CreateMaterializedView:
		tag, run = "CREATE MATERIALIZED VIEW", func() error { return x.createMaterializedView(st, &tag) }
	case *sql.CreateDictionary:
		tag, run = "CREATE DICTIONARY", func() error { return x.createDictionary(st) }
	case *sql.Refresh:
		tag, run = "REFRESH MATERIALIZED VIEW", func() error { return x.refresh(st) }
	case *sql.CreateSchema:
		if tag, run = "CREATE SCHEMA", func() error { return x.createSchema(st) }; st.Database {
			tag = "CREATE DATABASE"
		}
	case *sql.CreateIndex:
		tag, run = "CREATE INDEX", func() error { return x.createIndex(st) }
	case *sql.Comment:
		tag, run = "COMMENT", func() error { return x.comment(st) }
	case *sql.Alter:
		tag, run = "ALTER "+st.Kind.String(), func() error { return x.alter(st) }
	case *sql.RenameTables:
		if tag, run = "RENAME TABLE", func() error { return x.renameTables(st) }; st.Exchange {
			tag = "EXCHANGE TABLES"
		}
	case *sql.Detach:
		if tag, run = "DETACH "+st.Kind.String(), func() error { return x.detach(st) }; st.Attach {
			tag = "ATTACH " + st.Kind.String()
		}
	case *sql.Drop:
		if tag, run = "DROP "+st.Kind.String(), func() error { return x.drop(st) }; st.Database {
			tag = "DROP DATABASE"
		}
	case *sql.DefineRole:
		if tag, run = "ALTER ROLE", warningOfStops(x, x.defineRoles, st); st.Create {
			tag = "CREATE ROLE"
		}
	case *sql.AlterRole:
		tag, run = "ALTER ROLE", func() error { return x.alterRole(st) }
	case *sql.DropRole:
		tag, run = "DROP ROLE", warningOfStops(x, x.dropRoles, st)
	case *sql.GrantRole:
		if tag, run = "GRANT ROLE", warningOfStops(x, x.grantRoles, st); st.Revoke {
			tag = "REVOKE ROLE"
		}
	case *sql.Grant:
		if tag, run = "GRANT", warningOfStops(x, x.grant, st); st.Defaults != nil {
			tag = "ALTER DEFAULT PRIVILEGES"
		} else if st.Revoke {
			tag = "REVOKE"
		}
	case *sql.Owned:
		if tag, run = "DROP OWNED", warningOfStops(x, x.changeOwned, st); st.To != nil {
			tag = "REASSIGN OWNED"
		}
	default:
		return "", sqlerr.Unsupported("this statement")
	}
	err := x.beginWriting(tag)
	if err == nil {
		err = run()
	}
	return tag, err
}

// definitions returns the catalog on which the statement decides its next change.
func (x *execution) definitions() *catalog.Snapshot { return x.snapshot().Catalog() }

// unreadRelations are for a plan that is checked and not run, and so may name a view WITH NO DATA.
func (x *execution) unreadRelations() mv.Relations {
	relations := x.relations()
	relations.Unread = true
	return relations
}

// definitionPlanning plans a view's query, or a read of a table's rows as they are stored. The session's final must not touch those.
func (x *execution) definitionPlanning() *planner.Context {
	planning := x.planning
	planning.Settings = nil
	return &planning
}

// apply makes a change, which the statement's next snapshot then has.
func (x *execution) apply(change catalog.Change) error {
	dropSummaries(x.definitions(), &change)
	err := x.record(change)
	x.close()
	return err
}

// applyUnless applies a draft, unless the step that changed it has failed.
func (x *execution) applyUnless(failure error, d draft) error {
	if failure != nil {
		return failure
	}
	return x.apply(d.change())
}

// find resolves the name of an object to alter or drop, which the current role must be
// allowed to. Under IF EXISTS it may be missing, and only its exact name finds it.
func (x *execution) find(name sql.TableName, kind string, ifExists bool) (found catalog.Found, ok bool, err error) {
	names := x.resolverOf(x.definitions())
	var missing *sqlerr.Error
	if _, ok := names.Schema(name.Schema); !ok && name.Schema != "" && name.Schema != catalog.TemporarySchema {
		missing = errNoSchema(name.Schema)
	} else if exact, ok := names.Find(name.Schema, name.Name); ifExists && (!ok || names.Catalog.Detached(exact.ID)) {
		missing = sqlerr.New(sqlerr.UndefinedTable, "%s %q does not exist", kind, name.Name)
	} else if found, err = x.resolve(names.Catalog, name); err == nil {
		err = x.checkTarget(found)
		return found, err == nil, err
	} else if sqlerr.From(err).Code != sqlerr.UndefinedTable {
		return found, false, err
	} else {
		renamed := *sqlerr.From(err)
		renamed.Message = strings.Replace(renamed.Message, "relation", kind, 1)
		if missing = &renamed; kind == noun(sql.IndexObject) {
			missing.Code = sqlerr.UndefinedObject
		}
	}
	return found, false, x.skipIf(ifExists, missing)
}

// skipIf turns the error that IF EXISTS or IF NOT EXISTS excuses into a notice.
func (x *execution) skipIf(excused bool, err error) error {
	if !excused {
		return err
	}
	e := sqlerr.From(err)
	code := e.Code
	if strings.HasSuffix(e.Message, "does not exist") {
		code = sqlerr.SuccessfulCompletion
	}
	x.notify(sqlerr.New(code, "%s, skipping", e.Message))
	return nil
}

// checkKind makes sure that a statement calls an object what it is. ClickHouse
// calls each of its views a table or a view as well.
func (x *execution) checkKind(found catalog.Found, want sql.ObjectKind) *sqlerr.Error {
	cat := x.definitions()
	kind, view := kindOf(cat, found), cat.View(found.ID)
	if kind == want || found.Index == nil && want != sql.IndexObject && view != nil && (view.HasTarget() || x.env.ClickHouse) {
		return nil
	}
	return sqlerr.New(sqlerr.WrongObjectType, "%q is not %s", found.Name, withArticle(want))
}

func withArticle(kind sql.ObjectKind) string {
	if kind == sql.IndexObject {
		return "an index"
	}
	return "a " + noun(kind)
}

// homeFor returns the schema in which to create a relation.
func (x *execution) homeFor(name sql.TableName, temporary bool) (string, error) {
	names := x.resolverOf(x.definitions())
	schema := name.Schema
	if schema == "" && !temporary {
		if schema = names.Current(); schema == "" {
			return "", at(name, sqlerr.New(sqlerr.InvalidSchemaName, "no schema has been selected to create in"))
		}
	}
	if schema == "" || schema == catalog.TemporarySchema || schema == names.Temporary {
		if x.check(catalog.Temporary, catalog.Server) != nil {
			return "", denied("permission denied to create temporary tables in database %q", x.database)
		}
		return names.Temporary, x.createTemporarySchema()
	}
	schema, ok := names.Schema(schema)
	switch {
	case !ok:
		return "", at(name, errNoSchema(schema))
	case names.IsPrivate(schema):
		return "", at(name, sqlerr.New(sqlerr.InvalidTableDefinition, "cannot create relations in temporary schemas of other sessions"))
	case temporary:
		return "", at(name, sqlerr.New(sqlerr.InvalidTableDefinition, "cannot create temporary relation in non-temporary schema"))
	case catalog.IsVirtual(schema):
		return "", at(name, errReadOnlySchema(schema))
	}
	return schema, at(name, x.check(catalog.Create, names.Catalog.Schema(schema).ID))
}

// claim reports whether a statement should go on to give something a name.
func (x *execution) claim(schema, name string, ifNotExists bool) (bool, error) {
	if x.definitions().Holder(schema, name) == 0 {
		return true, nil
	}
	return false, x.skipIf(ifNotExists, sqlerr.New(sqlerr.DuplicateTable, "relation %q already exists", name))
}

// maxNameBytes is the longest name that PostgreSQL makes up.
const maxNameBytes = 63

// freeName makes up a name such as orders_total_check, with a number if that is taken.
func freeName(relation, columns, suffix string, taken func(string) bool) string {
	for n, ending := 1, "_"+suffix; ; n, ending = n+1, "_"+suffix+strconv.Itoa(n) {
		parts := []string{relation, columns}
		if columns == "" {
			parts = parts[:1]
		}
		for len(strings.Join(parts, "_"))+len(ending) > maxNameBytes {
			longest := &parts[len(parts)-1]
			if len(parts[0]) > len(*longest) {
				longest = &parts[0]
			}
			_, size := utf8.DecodeLastRuneInString(*longest)
			*longest = (*longest)[:len(*longest)-size]
		}
		if name := strings.Join(parts, "_") + ending; !taken(name) {
			return name
		}
	}
}
