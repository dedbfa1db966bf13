package engine

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/pgch/pgch/catalog"
	"github.com/pgch/pgch/sql"
	"github.com/pgch/pgch/sqlerr"
)

// removal gathers what one statement drops, and what has to go with it.
type removal struct {
	catalog *catalog.Snapshot
	ids     []catalog.ID
	listed  map[catalog.ID]bool
	// followers are the objects that were not asked for.
	followers []follower
}

// follower is an object that goes because of another.
type follower struct {
	id, cause catalog.ID
	// column is set if only that column of cause goes.
	column string
}

func newRemoval(cat *catalog.Snapshot) *removal {
	return &removal{catalog: cat, listed: make(map[catalog.ID]bool)}
}

// add lists a schema, table or view, and reports whether it is new to the list.
func (r *removal) add(id catalog.ID) bool {
	if t := r.catalog.Table(id); r.listed[id] || t != nil && t.Owner != 0 {
		return false
	}
	r.ids, r.listed[id] = append(r.ids, id), true
	if storage := r.catalog.Storage(id); storage != nil && storage.Owner == id {
		r.ids, r.listed[storage.ID] = append(r.ids, storage.ID), true
	}
	return true
}

// follow lists an object that cannot stay, and then whatever needs it.
func (r *removal) follow(f follower) {
	if r.add(f.id) {
		r.followers = append(r.followers, f)
		r.followAll(f.id)
	}
}

// followAll goes oldest first and depth first, which is PostgreSQL's order.
func (r *removal) followAll(cause catalog.ID) {
	var dependents []catalog.ID
	if schema := r.catalog.SchemaByID(cause); schema != nil {
		dependents = r.catalog.Members(schema.Name)
	}
	views := r.catalog.Dependents(cause)
	if storage := r.catalog.Storage(cause); storage != nil && storage.Owner == cause {
		views = slices.Concat(views, r.catalog.Dependents(storage.ID))
	}
	for _, view := range views {
		dependents = append(dependents, view.ID)
	}
	slices.Sort(dependents)
	for _, id := range dependents {
		r.follow(follower{id: id, cause: cause})
	}
}

// cascade adds all that depends on what is listed.
func (r *removal) cascade() {
	for _, id := range slices.Clone(r.ids) {
		r.followAll(id)
	}
}

// maxReported is how many objects a message lists, as in PostgreSQL.
const maxReported = 100

// settle refuses to drop what has followers or, under CASCADE, says which they are.
func (x *execution) settle(r *removal, cascade bool) error {
	if len(r.followers) == 0 {
		return nil
	}
	names := x.resolverOf(r.catalog)
	causeOf := func(f follower) string {
		if f.column != "" {
			return fmt.Sprintf("column %s of %s", f.column, describeObject(names, f.cause))
		}
		return describeObject(names, f.cause)
	}
	var lines []string
	for _, f := range r.followers[:min(len(r.followers), maxReported)] {
		if cascade {
			lines = append(lines, "drop cascades to "+describeObject(names, f.id))
		} else {
			lines = append(lines, describeObject(names, f.id)+" depends on "+causeOf(f))
		}
	}
	if more := len(r.followers) - len(lines); more > 0 {
		lines = append(lines, fmt.Sprintf("and %d other objects", more))
	}
	switch first, detail := r.followers[0], strings.Join(lines, "\n"); {
	case !cascade:
		return sqlerr.New(sqlerr.DependentObjectsStillExist, "cannot drop %s because %s depends on it", causeOf(first), describeObject(names, first.id)).
			WithDetail("%s", detail).WithHint("Use DROP ... CASCADE to drop the dependent objects too.")
	case len(lines) == 1:
		x.notify(sqlerr.New(sqlerr.SuccessfulCompletion, "%s", detail))
	default:
		x.notify(sqlerr.New(sqlerr.SuccessfulCompletion, "drop cascades to %d other objects", len(r.followers)).WithDetail("%s", detail))
	}
	return nil
}

// describeObject names a schema, table or view for a message, with its kind.
func describeObject(names catalog.Resolver, id catalog.ID) string {
	cat := names.Catalog
	if schema := cat.SchemaByID(id); schema != nil {
		return "schema " + schema.Name
	}
	if t := cat.Table(id); t != nil {
		id = cmp.Or(t.Owner, id)
	}
	return noun(kindOf(cat, catalog.Found{ID: id})) + " " + shortName(names, id)
}

// shortName qualifies a relation's name only if the search path would not find it.
func shortName(names catalog.Resolver, id catalog.ID) string {
	schema, name := names.Catalog.SchemaOf(id), names.Catalog.Name(id)
	if names.Visible(schema, name) {
		return sql.QuoteName(name)
	}
	return sql.QuoteName(schema) + "." + sql.QuoteName(name)
}

func kindOf(cat *catalog.Snapshot, found catalog.Found) sql.ObjectKind {
	switch view := cat.View(found.ID); {
	case found.Index != nil:
		return sql.IndexObject
	case view == nil:
		return sql.TableObject
	case view.Dictionary != nil:
		return sql.DictionaryObject
	case view.Kind == catalog.Plain:
		return sql.ViewObject
	}
	return sql.MaterializedViewObject
}

func noun(kind sql.ObjectKind) string { return strings.ToLower(kind.String()) }
