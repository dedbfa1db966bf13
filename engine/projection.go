package engine

import (
	"slices"

	"github.com/pgch/pgch/catalog"
	"github.com/pgch/pgch/mv"
	"github.com/pgch/pgch/sql"
	"github.com/pgch/pgch/sqlerr"
)

// addProjection gives a table, which has its columns, a projection. Its parts are summarized in the background.
func (x *execution) addProjection(def *catalog.Table, p sql.Projection, ifNotExists bool) error {
	if projectionOf(def, p.Name) >= 0 {
		return x.skipIf(ifNotExists, at(p, sqlerr.New(sqlerr.DuplicateObject, "projection %q of table %q already exists", p.Name, def.Name)))
	}
	if def.Engine == catalog.Null {
		return at(p, sqlerr.New(sqlerr.InvalidTableDefinition, "a Null table stores no rows, so it cannot have a projection"))
	}
	if _, err := mv.Projection(&x.env, def, p.Query); err != nil {
		return err
	}
	def.Summaries = append(def.Summaries, catalog.Summary{
		ID: x.engine.store.NewID(), Name: p.Name, Query: sql.Format(p.Query), Settings: x.definitionSettings(),
	})
	return nil
}

func projectionOf(def *catalog.Table, name string) int {
	return slices.IndexFunc(def.Summaries, func(s catalog.Summary) bool { return s.View == 0 && s.Name == name })
}

// alterProjection drops, clears or materializes a projection. Since neither of the
// last two changes an answer, they apply to all partitions whichever is named.
func (x *execution) alterProjection(def *catalog.Table, action *sql.AlterMember) error {
	i := projectionOf(def, action.Name.Name)
	if i < 0 {
		missing := sqlerr.New(sqlerr.UndefinedObject, "projection %q of table %q does not exist", action.Name.Name, def.Name)
		return x.skipIf(action.IfExists, at(action.Name, missing))
	}
	switch action.Verb {
	case sql.DropMember:
		def.Summaries = slices.Delete(def.Summaries, i, i+1)
	case sql.ClearMember:
		def.Summaries[i].ID = x.engine.store.NewID()
	case sql.MaterializeMember:
		x.txn.Materialize(def.ID, def.Summaries[i].ID)
	}
	return nil
}
