package engine

import (
	"slices"
	"strings"

	"github.com/pgch/pgch/catalog"
	"github.com/pgch/pgch/engine/settings"
	"github.com/pgch/pgch/sql"
	"github.com/pgch/pgch/sqlerr"
)

// checkSchemaName refuses a name that is taken, or that is kept for the system.
func (x *execution) checkSchemaName(name string) *sqlerr.Error {
	if strings.HasPrefix(name, "pg_") {
		return sqlerr.New(sqlerr.ReservedName, "unacceptable schema name %q", name).WithDetail(`The prefix "pg_" is reserved for system schemas.`)
	}
	if catalog.IsVirtual(name) || x.definitions().Schema(storedSchemaName(name)) != nil {
		return sqlerr.New(sqlerr.DuplicateSchema, "schema %q already exists", name)
	}
	return nil
}

func storedSchemaName(name string) string {
	if catalog.IsDefaultSchema(name) {
		return catalog.DefaultSchema
	}
	return name
}

func (x *execution) createSchema(st *sql.CreateSchema) error {
	owner, err := x.findOwner(st.Owner)
	if err == nil {
		err = x.checkCreatesSchemas()
	}
	if err != nil {
		return err
	}
	if err := x.checkSchemaName(st.Name.Name); err != nil {
		taken := err.Code == sqlerr.DuplicateSchema
		if taken && st.Database {
			err = sqlerr.New(sqlerr.DuplicateDatabase, "database %q already exists", st.Name.Name)
		}
		return x.skipIf(st.IfNotExists && taken, err)
	}
	schema := &catalog.Schema{ID: x.engine.store.NewID(), Name: storedSchemaName(st.Name.Name)}
	access := newAccess(owner, schema.ID, schema, nil)
	if st.Database { // In a new database of either system, a grant on a table is enough to reach it.
		if access.Grants == nil {
			access.Grants = catalog.DefaultGrants(owner.ID, false, schema)
		}
		access.Grants = catalog.WithGrant(access.Grants, catalog.Grant{To: catalog.Public, By: owner.ID, Privileges: catalog.Usage})
	}
	return x.apply(catalog.Change{Schemas: []*catalog.Schema{schema}, Access: []*catalog.Access{access}})
}

// checkCreatesSchemas takes CREATEDB as well as the privilege, since a database is a schema.
func (x *execution) checkCreatesSchemas() error {
	if role := x.rights().Role; role != nil && role.CreateDB {
		return nil
	}
	return x.check(catalog.Create, catalog.Server)
}

func errNoDatabase(name string) error {
	return sqlerr.New(sqlerr.InvalidCatalogName, "database %q does not exist", name).WithHint("Each schema is a database, and postgres is the default one.")
}

// pathUsing returns the search path with the schema that a ClickHouse database is in front.
func pathUsing(current *settings.Values, cat *catalog.Snapshot, database string) ([]string, error) {
	schema, ok := catalog.Resolver{Catalog: cat}.Schema(database)
	if !ok && database == "postgres" {
		schema = catalog.DefaultSchema
	} else if !ok || catalog.IsTemporary(schema) {
		return nil, errNoDatabase(database)
	}
	others := slices.DeleteFunc(slices.Clone(current.SearchPath), func(name string) bool { return name == schema })
	return slices.Insert(others, 0, schema), nil
}

func (x *execution) useDatabase(st *sql.Use) error {
	path, err := pathUsing(x.settings, x.catalog(), st.Name)
	if err != nil {
		return err
	}
	return x.set(&sql.Set{Name: "search_path", Values: path})
}

func (x *execution) createTemporarySchema() error {
	if x.definitions().Schema(x.temporary.schema) != nil {
		return nil
	}
	x.temporary.used = true
	return x.apply(catalog.Change{Schemas: []*catalog.Schema{{ID: x.engine.store.NewID(), Name: x.temporary.schema}}})
}

// findSchema is find for a schema, on which the current role needs a privilege. It returns nil for one that is missing.
func (x *execution) findSchema(written string, ifExists bool) (*catalog.Schema, error) {
	schema, err := x.lookUpSchema(written, ifExists)
	if schema == nil {
		return nil, err
	}
	if st, ok := x.statement.tree.(*sql.Alter); ok && st.Kind != sql.SchemaObject { // SET SCHEMA
		return schema, x.check(catalog.Create, schema.ID)
	}
	return schema, x.check(catalog.Own, schema.ID)
}

func (x *execution) lookUpSchema(written string, ifExists bool) (*catalog.Schema, error) {
	cat := x.definitions()
	name, ok := x.resolverOf(cat).Schema(written)
	switch {
	case !ok || ifExists && name != storedSchemaName(written):
		return nil, x.skipIf(ifExists, errNoSchema(written))
	case catalog.IsVirtual(name) || catalog.IsTemporary(name):
		return nil, sqlerr.New(sqlerr.InsufficientPrivilege, "permission denied: the schema %s belongs to the system", name)
	}
	return cat.Schema(name), nil
}

func (x *execution) alterSchema(st *sql.Alter) error {
	schema, err := x.findSchema(st.Name.Name, false)
	if err == nil {
		err = x.checkCreatesSchemas()
	}
	if err != nil {
		return err
	}
	if action, ok := st.Actions[0].(*sql.SetOwner); ok {
		return x.setOwner(schema.ID, action.Role)
	}
	return x.renameSchema(schema, st.Actions[0].(*sql.Rename).To.Name)
}

func (x *execution) renameSchema(schema *catalog.Schema, to string) error {
	if err := x.checkSchemaName(to); err != nil {
		return err
	}
	cat, renamed := x.definitions(), *schema
	renamed.Name = storedSchemaName(to)
	change := catalog.Change{Schemas: []*catalog.Schema{&renamed}}
	for _, id := range cat.Members(schema.Name) {
		if err := x.checkUncalled(id, nil); err != nil {
			return err
		}
		if d := draftOf(cat, id); d != (draft{}) { // a view's own target goes with the view
			d.move(renamed.Name, cat.Name(id))
			d.addTo(&change)
		}
	}
	return x.apply(change)
}
