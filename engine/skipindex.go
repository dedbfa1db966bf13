package engine

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/pgch/pgch/catalog"
	"github.com/pgch/pgch/mv"
	"github.com/pgch/pgch/sql"
	"github.com/pgch/pgch/sqlerr"
)

func skipIndexNamed(def *catalog.Table, name string) int {
	return slices.IndexFunc(def.SkipIndexes, func(index catalog.SkipIndex) bool { return index.Name == name })
}

// defineSkipIndex adds an index to a table that has its columns and engine.
func (x *execution) defineSkipIndex(def *catalog.Table, st sql.SkipIndex, ifNotExists bool) error {
	if skipIndexNamed(def, st.Name) >= 0 {
		return x.skipIf(ifNotExists, at(st, sqlerr.New(sqlerr.DuplicateObject, "index %q of relation %q already exists", st.Name, def.Name)))
	}
	index := catalog.SkipIndex{
		ID: x.engine.store.NewID(), Name: st.Name, Type: strings.ToLower(st.Type.Name), Granularity: st.Granularity, Settings: x.definitionSettings(),
	}
	for _, arg := range st.Type.Args {
		index.Params = append(index.Params, indexParameter(arg))
	}
	for _, e := range st.Exprs {
		stored, err := x.storeExpr(draft{table: def}, e, "an index")
		if err = cmp.Or(err, checkImmutable(e, stored)); err != nil {
			return err
		}
		if len(stored.reads) == 0 {
			return at(e, sqlerr.New(sqlerr.InvalidObjectDefinition, "an index's expression must read a column"))
		}
		index.Exprs = append(index.Exprs, stored.text)
	}
	if _, err := mv.SkipIndex(def, &index); err != nil {
		return at(st.Type, err)
	}
	def.SkipIndexes = append(def.SkipIndexes, index)
	return nil
}

// indexParameter returns -1 for what is not a number. No type takes that, and one that is unknown is refused first.
func indexParameter(arg sql.Expr) float64 {
	if literal, ok := arg.(*sql.Literal); ok {
		if n, err := strconv.ParseFloat(literal.Text, 64); err == nil {
			return n
		}
	}
	return -1
}

// createSkipIndex runs CREATE INDEX ... TYPE.
func (x *execution) createSkipIndex(def *catalog.Table, st *sql.CreateIndex) error {
	if st.Name == "" || st.Method != "" || st.Include != nil || st.Where != nil {
		return at(st, sqlerr.New(sqlerr.SyntaxError, "an index with a TYPE needs a name, and takes no USING, INCLUDE or WHERE"))
	}
	index := sql.SkipIndex{Pos: st.Pos, Name: st.Name, Type: st.Type, Granularity: st.Granularity}
	for _, key := range st.Keys {
		index.Exprs = append(index.Exprs, key.Expr)
	}
	return x.defineSkipIndex(def, index, st.IfNotExists)
}

// alterSkipIndex drops, clears or materializes an index. One from CREATE INDEX counts too.
func (x *execution) alterSkipIndex(def *catalog.Table, action *sql.AlterMember) error {
	d, name := draft{table: def}, action.Name.Name
	var id *catalog.ID
	position := skipIndexNamed(def, name)
	if position >= 0 {
		id = &def.SkipIndexes[position].ID
	} else if index := d.index(name); index != nil && index.Constraint == 0 {
		id = &index.ID
	} else {
		return x.skipIf(action.IfExists, at(action.Name, sqlerr.New(sqlerr.UndefinedObject, "index %q of relation %q does not exist", name, def.Name)))
	}
	switch {
	case action.Verb == sql.ClearMember:
		*id = x.engine.store.NewID()
	case action.Verb == sql.DropMember && position >= 0:
		def.SkipIndexes = slices.Delete(def.SkipIndexes, position, position+1)
	case action.Verb == sql.DropMember:
		d.dropIndex(name)
	case slices.ContainsFunc(def.AllSkipIndexes(), func(index catalog.SkipIndex) bool { return index.ID == *id }):
		x.txn.Materialize(def.ID, *id)
	}
	return nil
}
