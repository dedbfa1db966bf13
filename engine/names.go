package engine

import (
	"cmp"

	"github.com/pgch/pgch/catalog"
	"github.com/pgch/pgch/engine/system"
	"github.com/pgch/pgch/engine/system/pgcatalog"
	"github.com/pgch/pgch/mv"
	"github.com/pgch/pgch/planner"
	"github.com/pgch/pgch/sql"
	"github.com/pgch/pgch/sqlerr"
)

// resolver finds names as the statement sees them.
func (x *execution) resolver() catalog.Resolver { return x.resolverOf(x.catalog()) }

func (s *Session) resolverOf(cat *catalog.Snapshot) catalog.Resolver {
	return catalog.Resolver{Catalog: cat, Path: s.settings.SearchPath, User: s.currentUser(), Temporary: s.temporary.schema, Virtual: isVirtualTable}
}

func isVirtualTable(schema, name string) bool {
	return schema == catalog.SystemSchema && system.Has(name) || pgcatalog.Has(schema, name)
}

func (x *execution) virtualRelation(as catalog.Rights, schema, name string) (*planner.Relation, error) {
	if schema != catalog.SystemSchema {
		return x.catalogsAs(as).Relation(schema, name)
	}
	return x.systemSource(as).Relation(name)
}

// Relation implements planner.Catalog over the statement's snapshot.
func (x *execution) Relation(schema, name string) (*planner.Relation, error) {
	found, err := x.resolverOf(x.snapshot().Catalog()).Resolve(schema, name)
	if err == nil {
		err = x.checkReadable(found)
	}
	if err != nil {
		return nil, err
	}
	relation, err := x.relations().At(found)
	if def := x.catalog().Table(found.ID); err == nil && def != nil && relation.Star != nil {
		relation.Star = x.starOf(def)
	}
	return relation, err
}

// RelationsIn implements planner.ListingCatalog.
func (x *execution) RelationsIn(written string) (schema string, names []string, err error) {
	cat := x.snapshot().Catalog()
	resolver := x.resolverOf(cat)
	schema, ok := resolver.Schema(cmp.Or(written, resolver.Current()))
	switch {
	case !ok:
		return "", nil, sqlerr.New(sqlerr.InvalidSchemaName, "schema %q does not exist", written)
	case catalog.IsVirtual(schema):
		return "", nil, sqlerr.Unsupported("listing the tables of %s", schema)
	}
	for _, id := range cat.Members(schema) {
		if def := cat.Table(id); !cat.Detached(id) && (def == nil || def.Owner == 0) {
			names = append(names, cat.Name(id))
		}
	}
	return schema, names, nil
}

// starOf returns the columns that "*" shows under the statement's settings.
func (x *execution) starOf(def *catalog.Table) []int {
	shown := map[catalog.Computed]bool{
		"":                   true,
		catalog.Materialized: x.options.On("asterisk_include_materialized_columns"),
		catalog.Alias:        x.options.On("asterisk_include_alias_columns"),
	}
	star := make([]int, 0, len(def.Columns))
	for position, c := range def.Columns {
		if shown[c.Computed] {
			star = append(star, position)
		}
	}
	return star
}

func (x *execution) relations() mv.Relations {
	snapshot := x.snapshot()
	return mv.Relations{Catalog: snapshot.Catalog(), Sizes: snapshot, As: x.rights(), Virtual: x.virtualRelation, Dictionary: x.dictionaryRows, Files: x.fileRelationAs, Shards: x.shardsOf, Unread: x.planning.Describe}
}

// resolve finds a relation or index that a statement changes.
func (s *Session) resolve(cat *catalog.Snapshot, name sql.TableName) (catalog.Found, error) {
	found, err := s.resolverOf(cat).Resolve(name.Schema, name.Name)
	if err == nil && found.ID == 0 {
		err = errReadOnlySchema(found.Schema)
	}
	return found, at(name, err)
}

// resolveStored finds a table or trigger view, whose rows a statement changes.
func (x *execution) resolveStored(cat *catalog.Snapshot, name sql.TableName) (catalog.ID, error) {
	return x.resolveStoredFor(neededBy(x.statement.tree), cat, name)
}

// resolveStoredFor is resolveStored for a relation on which the statement needs other privileges than on its main one.
func (x *execution) resolveStoredFor(need catalog.Privileges, cat *catalog.Snapshot, name sql.TableName) (catalog.ID, error) {
	found, err := x.resolve(cat, name)
	if err == nil {
		err = x.checkNamed(need, found.ID)
	}
	switch {
	case err != nil:
		return 0, err
	case found.Index != nil:
		return 0, at(name, errIsIndex(found.Name))
	case cat.Storage(found.ID) != nil && !x.onlyAdds():
		return found.ID, at(name, refuseDistributed(cat.Storage(found.ID)))
	case cat.Storage(found.ID) != nil:
		return found.ID, nil
	case cat.View(found.ID).Kind == catalog.Exact:
		return 0, at(name, sqlerr.New(sqlerr.WrongObjectType, "cannot change materialized view %q", found.Name))
	}
	return 0, at(name, sqlerr.Unsupported("changing rows through view %q", found.Name).WithHint("Change the table that it reads."))
}

func errIsIndex(name string) error { return sqlerr.New(sqlerr.WrongObjectType, "%q is an index", name) }

func errNoSchema(name string) *sqlerr.Error {
	return sqlerr.New(sqlerr.InvalidSchemaName, "schema %q does not exist", name)
}

func errReadOnlySchema(name string) error {
	return sqlerr.New(sqlerr.InsufficientPrivilege, "permission denied: the schema %s is read-only", name)
}
