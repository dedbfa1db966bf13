package mv

import (
	"slices"

	"github.com/pgch/pgch/catalog"
	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/planner"
	"github.com/pgch/pgch/sql"
	"github.com/pgch/pgch/sqlerr"
	"github.com/pgch/pgch/table"
	"github.com/pgch/pgch/vexec"
	"github.com/pgch/pgch/vexec/fn"
)

// maxViewDepth bounds views that read views, since planning recurses through them.
const maxViewDepth = 200

// Relations describes a catalog's tables and views to the planner.
type Relations struct {
	Catalog *catalog.Snapshot
	// Sizes gives estimates. Its catalog may be another.
	Sizes *table.Snapshot
	// As are the rights with which virtual tables and files are read: the statement's, or inside a view its owner's.
	As catalog.Rights
	// Virtual finds a virtual table. It is nil under a trigger, which cannot read one.
	Virtual func(as catalog.Rights, schema, name string) (*planner.Relation, error)
	// Dictionary returns the rows that a dictionary holds. It is nil under a trigger.
	Dictionary func(*catalog.View) (*column.Batch, error)
	// Files finds the relation of file(), url() or s3(). It is nil in a view that follows inserts.
	Files func(catalog.Rights, *planner.FileCall) (*planner.Relation, error)
	// Shards gives those of a Distributed table, which stands for local. It is nil under a trigger.
	Shards func(def *catalog.Table, local catalog.ID) (planner.Shards, error)
	// Unread says that the plan will not run, so that it may name a view WITH NO DATA.
	Unread bool

	// within lists the views being expanded, outermost first.
	within []*catalog.View
	// readers are the rights outside each of those.
	readers []catalog.Rights
}

// Relation describes a table, or a view that has a target, of a snapshot.
func Relation(snapshot *table.Snapshot, id catalog.ID) *planner.Relation {
	return Relations{Catalog: snapshot.Catalog(), Sizes: snapshot}.describe(id)
}

// describe leaves out the query of a plain or exact view.
func (r Relations) describe(id catalog.ID) *planner.Relation {
	columns := r.Catalog.Columns(id)
	relation := &planner.Relation{ID: uint64(id), OID: id.OID(), Schema: r.Catalog.SchemaOf(id), Name: r.Catalog.Name(id), Fields: catalog.Fields(columns)}
	var renumbered, computed bool
	for i, c := range columns {
		renumbered, computed = renumbered || int(c.ID) != i+1, computed || c.Computed != ""
		if c.Computed == catalog.Ephemeral {
			relation.Fields[i].Name = ""
		}
	}
	if renumbered {
		for _, c := range columns {
			relation.Numbers = append(relation.Numbers, int16(c.ID))
		}
	}
	def := r.Catalog.Storage(id)
	if def == nil {
		return relation
	}
	relation.From, relation.Rows, relation.CanFinal = vexec.Stored{Table: uint64(def.ID)}, r.Sizes.Rows(def.ID), def.Engine.HasFinal()
	relation.SortKey = def.OrderBy
	if key := def.PrimaryKey(); key != nil && def.ID == id {
		for i, c := range columns {
			if slices.ContainsFunc(key.Keys, func(k catalog.IndexKey) bool { return k.Column == c.ID }) {
				relation.PrimaryKey = append(relation.PrimaryKey, i)
			}
		}
	}
	if r.Sizes.Catalog() == r.Catalog {
		relation.Distinct = func(position int) int64 { return r.Sizes.Distinct(def.ID, position) }
	}
	if hasAliases(def) {
		relation.Aliases = func(env *fn.Env) (map[int]planner.Scalar, error) { return Aliases(env, def) }
	}
	if def.SampleBy != "" {
		relation.SampleKey = func(env *fn.Env) (planner.Scalar, error) { return bindKey(env, def, def.SampleBy) }
	}
	if def.ID != id || computed {
		relation.Star = r.Catalog.Positions(id)
	}
	return relation
}

// Of describes any table or view.
func (r Relations) Of(id catalog.ID) (*planner.Relation, error) {
	relation, view := r.describe(id), r.Catalog.View(id)
	switch {
	case view != nil && view.Unpopulated && !r.Unread:
		return nil, sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "materialized view %q has not been populated", view.Name).
			WithHint("Use the REFRESH MATERIALIZED VIEW command.")
	case view == nil || view.HasTarget():
		if def := r.Catalog.Storage(id); def != nil && def.Distribution != nil {
			return r.sharded(relation, def)
		}
		return relation, nil
	case view.Dictionary != nil && r.Dictionary == nil:
		return nil, sqlerr.Unsupported("reading a dictionary as a table in a view that inserts feed").WithHint("Use dictGet.")
	case view.Dictionary != nil:
		rows, err := r.Dictionary(view)
		if err != nil {
			return nil, err
		}
		relation.From, relation.Rows = vexec.Values{Rows: rows}, int64(rows.Len)
		return relation, nil
	case slices.Contains(r.within, view):
		return nil, sqlerr.New(sqlerr.InvalidObjectDefinition, "infinite recursion detected in the definition of view %q", view.Name)
	case len(r.within) == maxViewDepth:
		return nil, sqlerr.New(sqlerr.StatementTooComplex, "views can be nested at most %d deep", maxViewDepth)
	}
	query, err := view.Parse()
	if err != nil {
		return nil, err
	}
	relation.View = &planner.View{Query: query, Catalog: r.inside(view), ClickHouse: view.Settings.Dialect == catalog.DialectClickHouse}
	relation.View.Enter = func(env *fn.Env) { actAsOwner(env, id) }
	veils := func(reader catalog.Rights) bool { return veilsFrom(reader, view, query) }
	relation.View.Veils = veils(r.As) || slices.ContainsFunc(r.readers, veils)
	return relation, nil
}

// veilsFrom reports whether a view reads something that a role may not. The server's own work has no role.
func veilsFrom(reader catalog.Rights, view *catalog.View, query *sql.Query) bool {
	if reader.Role == nil || reader.Superuser() || reader.Has(reader.Catalog.Access(view.ID).Owner) {
		return false
	}
	closed := func(b catalog.Binding) bool { return b.ID == 0 || !reader.May(catalog.Select, b.ID) }
	return slices.ContainsFunc(view.Bindings, closed) || planner.ReadsOutside(query)
}

// At describes what a name has found.
func (r Relations) At(found catalog.Found) (*planner.Relation, error) {
	switch {
	case found.Index != nil:
		return nil, sqlerr.New(sqlerr.WrongObjectType, "%q is an index", found.Name)
	case found.ID != 0:
		return r.Of(found.ID)
	case r.Virtual == nil:
		return nil, sqlerr.Unsupported("reading a system table in a view that inserts feed")
	}
	return r.Virtual(r.As, found.Schema, found.Name)
}

// FileRelation implements planner.FileCatalog.
func (r Relations) FileRelation(call *planner.FileCall) (*planner.Relation, error) {
	if r.Files == nil {
		return nil, planner.ErrNoFiles
	}
	return r.Files(r.As, call)
}

// inside returns the relations as a view's query sees them.
func (r Relations) inside(view *catalog.View) planner.Catalog {
	r.readers = append(slices.Clip(r.readers), r.As)
	r.within, r.As = append(slices.Clip(r.within), view), r.Catalog.OwnersRights(view.ID)
	return boundRelations{r, view}
}

// boundRelations gives each name in a stored query the relation that it first
// found, and that relation's columns the names that they had then. The view's owner must be allowed to read it.
type boundRelations struct {
	Relations
	view *catalog.View
}

func (r boundRelations) Relation(schema, name string) (*planner.Relation, error) {
	b := r.view.Binding(schema, name)
	if b == nil {
		return nil, sqlerr.New(sqlerr.UndefinedTable, "relation %q does not exist", name)
	}
	if err := r.check(b.ID); err != nil {
		return nil, err
	}
	relation, err := r.At(catalog.Found{Schema: b.In, Name: b.Found, ID: b.ID})
	if err != nil || b.ID == 0 {
		return relation, err
	}
	relation.Schema, relation.Name = b.In, b.Found
	for i := range relation.Fields {
		relation.Fields[i].Name = ""
	}
	columns, star := r.Catalog.Columns(b.ID), make([]int, 0, len(b.Columns))
	for _, c := range b.Columns {
		position := catalog.PositionOf(columns, c.ID)
		if position < 0 || columns[position].Computed == catalog.Ephemeral {
			continue
		}
		if relation.Fields[position].Name = c.Name; columns[position].Computed == "" {
			star = append(star, position)
		}
	}
	if relation.Star == nil || r.Catalog.Table(b.ID) != nil {
		relation.Star = star
	}
	return relation, nil
}

func (r boundRelations) check(id catalog.ID) error {
	if err := r.Catalog.CheckTarget(r.view); err != nil || id == 0 {
		return err
	}
	return r.Catalog.CheckOwner(r.view, catalog.Select, id)
}

// Recorder is the planner.Catalog for a new view's query. It notes what each name finds.
type Recorder struct {
	Relations
	Names catalog.Resolver
	View  *catalog.View
	// Check refuses what the view's maker may not read.
	Check func(catalog.Found) error
}

// Relation implements planner.Catalog.
func (r Recorder) Relation(schema, name string) (*planner.Relation, error) {
	found, err := r.Names.Resolve(schema, name)
	if err == nil {
		err = r.Check(found)
	}
	if err != nil {
		return nil, err
	}
	if r.View.Binding(schema, name) == nil {
		b := catalog.Binding{Schema: schema, Name: name, In: found.Schema, Found: found.Name, ID: found.ID}
		for _, c := range r.Catalog.Columns(found.ID) {
			b.Columns = append(b.Columns, catalog.BoundColumn{ID: c.ID, Name: c.Name})
		}
		r.View.Bindings = append(r.View.Bindings, b)
	}
	return r.At(found)
}

// Finish gives the view its query, and what the plan of that query reads.
func (r Recorder) Finish(query *sql.Query, plan *planner.Plan) {
	view := r.View
	view.Query, view.Reads = sql.Format(query), nil
	for _, b := range view.Bindings {
		if b.ID == 0 {
			continue
		}
		if !slices.Contains(view.Reads, b.ID) {
			view.Reads = append(view.Reads, b.ID)
		}
		for _, use := range plan.Uses {
			if catalog.ID(use.Relation) == b.ID && use.Position < len(b.Columns) {
				b.Columns[use.Position].Used = true
			}
		}
	}
	// An alias renames columns by their places, which dropping one would shift.
	hold := func(table sql.TableExpr, columns int) {
		sql.Inspect(table, func(node sql.Node) bool {
			if ref, ok := node.(*sql.TableRef); ok {
				if b := view.Binding(ref.Schema, ref.Name); b != nil {
					for i := range min(columns, len(b.Columns)) {
						b.Columns[i].Used = true
					}
				}
			}
			return columns > 0
		})
	}
	sql.Inspect(query, func(node sql.Node) bool {
		switch n := node.(type) {
		case *sql.TableRef:
			hold(n, len(n.Alias.Columns))
		case *sql.Join:
			hold(n, len(n.Alias.Columns))
		}
		return true
	})
}
