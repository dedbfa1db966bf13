package engine

import (
	"github.com/pgch/pgch/catalog"
	"github.com/pgch/pgch/sql"
	"github.com/pgch/pgch/sqlerr"
)

func (x *execution) drop(st *sql.Drop) error {
	if st.Table != nil {
		alter := &sql.Alter{Pos: st.Pos, Name: *st.Table}
		for _, name := range st.Names {
			index := sql.Name{Pos: name.Pos, Name: name.Name}
			alter.Actions = append(alter.Actions, &sql.AlterMember{Pos: name.Pos, Verb: sql.DropMember, Kind: sql.IndexMember, IfExists: st.IfExists, Name: index})
		}
		return x.alter(alter)
	}
	doomed := newRemoval(x.definitions())
	var indexes []catalog.Found
	for _, name := range st.Names {
		if st.Kind == sql.SchemaObject {
			schema, err := x.findSchema(name.Name, st.IfExists)
			if err != nil && st.Database && sqlerr.From(err).Code == sqlerr.InvalidSchemaName {
				return errNoDatabase(name.Name)
			}
			if err != nil {
				return err
			}
			if schema != nil {
				doomed.add(schema.ID)
			}
			continue
		}
		found, ok, err := x.find(name, noun(st.Kind), st.IfExists)
		if err != nil {
			return err
		}
		if !ok {
			continue
		}
		if err := x.checkKind(found, st.Kind); err != nil {
			kind := kindOf(doomed.catalog, found)
			return err.WithHint("Use DROP %s to remove %s.", kind, withArticle(kind))
		}
		if found.Index != nil {
			indexes = append(indexes, found)
		} else {
			doomed.add(found.ID)
		}
	}
	if indexes != nil {
		return x.dropIndexes(indexes)
	}
	return x.dropAll(doomed, st.Cascade || st.Database)
}

// dropAll drops some objects and, with cascade, those that need them.
func (x *execution) dropAll(doomed *removal, cascade bool) error {
	doomed.cascade()
	if err := x.settle(doomed, cascade); err != nil {
		return err
	}
	for _, id := range doomed.ids {
		if err := x.checkUncalled(id, doomed.listed); err != nil {
			return err
		}
	}
	return x.apply(catalog.Change{Drop: doomed.ids})
}
