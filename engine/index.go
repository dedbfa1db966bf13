package engine

import (
	"cmp"
	"slices"
	"strings"

	"github.com/pgch/pgch/catalog"
	"github.com/pgch/pgch/sql"
	"github.com/pgch/pgch/sqlerr"
	"github.com/pgch/pgch/vexec/fn"
)

// indexMethods are PostgreSQL's, the default first.
var indexMethods = []string{"btree", "brin", "gin", "gist", "hash", "spgist"}

// maxIndexKeys is PostgreSQL's limit.
const maxIndexKeys = 32

func (x *execution) createIndex(st *sql.CreateIndex) error {
	found, _, err := x.find(st.Table, "relation", false)
	if err != nil {
		return err
	}
	d := draftOf(x.definitions(), found.ID)
	index := catalog.Index{Name: st.Name, Method: cmp.Or(st.Method, indexMethods[0]), Settings: x.definitionSettings()}
	switch {
	case found.Index != nil || d.table == nil && d.view.Kind != catalog.Exact:
		return at(st.Table, sqlerr.New(sqlerr.WrongObjectType, "cannot create index on relation %q", found.Name).
			WithDetail("It holds no rows of its own."))
	case st.Type != nil && d.table == nil:
		return at(st.Table, sqlerr.New(sqlerr.WrongObjectType, "%q is not a table", found.Name))
	case st.Type != nil:
		return x.applyUnless(x.createSkipIndex(d.table, st), d)
	case !slices.Contains(indexMethods, index.Method):
		return sqlerr.New(sqlerr.UndefinedObject, "access method %q does not exist", index.Method).Suggest(index.Method, indexMethods)
	case len(st.Keys)+len(st.Include) > maxIndexKeys:
		return sqlerr.New(sqlerr.TooManyColumns, "cannot use more than %d columns in an index", maxIndexKeys)
	}
	for _, item := range st.Keys {
		stored, err := x.storeExpr(d, item.Expr, "an index")
		if err = cmp.Or(err, checkImmutable(item.Expr, stored)); err != nil {
			return err
		}
		key := catalog.IndexKey{
			Expr: stored.text, Descending: item.Descending,
			NullsFirst: item.Nulls == sql.NullsFirst || item.Nulls == sql.NullsDefault && item.Descending,
		}
		if _, plain := item.Expr.(*sql.ColumnRef); plain && len(stored.reads) == 1 {
			key.Column = stored.reads[0]
		}
		index.Keys = append(index.Keys, key)
	}
	for _, name := range st.Include {
		position, err := d.position(name)
		if err != nil {
			return err
		}
		index.Include = append(index.Include, d.columns()[position].ID)
	}
	if st.Where != nil {
		stored, err := x.storeCondition(d, st.Where, "WHERE")
		if err = cmp.Or(err, checkImmutable(st.Where, stored)); err != nil {
			return err
		}
		index.Where = stored.text
	}
	if free, err := x.claim(found.Schema, st.Name, st.IfNotExists); !free {
		return err
	}
	if err := x.keepIndex(d, index); err != nil {
		return err
	}
	return x.apply(d.change())
}

func checkImmutable(e sql.Expr, stored storedExpr) error {
	if stored.Stability != fn.Immutable {
		return at(e, sqlerr.New(sqlerr.InvalidObjectDefinition, "functions in an index must be immutable"))
	}
	return nil
}

// keepIndex adds an index to a relation, with its ID and, if it has none, a name.
func (x *execution) keepIndex(d draft, index catalog.Index) error {
	schema, relation := d.name()
	taken := func(name string) bool {
		return name == relation || d.index(name) != nil || x.definitions().Holder(schema, name) != 0
	}
	switch {
	case index.Name == "" && index.Constraint != 0:
		index.Name = freeName(relation, "", "pkey", func(name string) bool { return taken(name) || d.hasConstraint(name) })
	case index.Name == "":
		index.Name = freeName(relation, indexLabel(index, d.columns()), "idx", taken)
	case taken(index.Name):
		return sqlerr.New(sqlerr.DuplicateTable, "relation %q already exists", index.Name)
	}
	index.ID = x.engine.store.NewID()
	*d.indexes() = append(*d.indexes(), index)
	return nil
}

// indexLabel is the middle of an index's name, as PostgreSQL makes it.
func indexLabel(index catalog.Index, columns []catalog.Column) string {
	var labels []string
	for _, key := range index.Keys {
		e, _ := sql.ParseExpr(key.Expr, sql.Postgres)
		for cast, ok := e.(*sql.Cast); ok; cast, ok = e.(*sql.Cast) {
			e = cast.Expr
		}
		switch e := e.(type) {
		case *sql.ColumnRef:
			labels = append(labels, e.Name)
		case *sql.Call:
			labels = append(labels, strings.ToLower(e.Name))
		default:
			labels = append(labels, "expr")
		}
	}
	for _, id := range index.Include {
		labels = append(labels, columns[catalog.PositionOf(columns, id)].Name)
	}
	return strings.Join(labels, "_")
}

func (x *execution) renameIndex(d draft, from, to string) error {
	schema, relation := d.name()
	if free, err := x.claim(schema, to, false); !free {
		return err
	}
	index := d.index(from)
	if index.Constraint != 0 && d.hasConstraint(to) {
		return errDuplicateConstraint(to, relation)
	}
	index.Name = to
	return x.apply(d.change())
}

func (x *execution) dropIndexes(indexes []catalog.Found) error {
	cat := x.definitions()
	drafts := make(map[catalog.ID]draft)
	var change catalog.Change
	for _, found := range indexes {
		if found.Index.Constraint != 0 {
			return sqlerr.New(sqlerr.DependentObjectsStillExist, "cannot drop index %[1]s because constraint %[1]s on table %[2]s requires it",
				found.Name, cat.Name(found.ID)).WithHint("Use ALTER TABLE ... DROP CONSTRAINT instead.")
		}
		if _, ok := drafts[found.ID]; !ok {
			drafts[found.ID] = draftOf(cat, found.ID)
			drafts[found.ID].addTo(&change)
		}
		drafts[found.ID].dropIndex(found.Name)
	}
	return x.apply(change)
}
