package engine

import (
	"cmp"
	"slices"
	"strings"

	"github.com/pgch/pgch/catalog"
	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/planner"
	"github.com/pgch/pgch/sql"
	"github.com/pgch/pgch/sqlerr"
	"github.com/pgch/pgch/vexec/fn"
)

// constraint returns the check or the primary key of that name, if there is one.
func (d draft) constraint(name string) (*catalog.Check, *catalog.Index) {
	if d.table == nil {
		return nil, nil
	}
	if i := slices.IndexFunc(d.table.Checks, func(c catalog.Check) bool { return c.Name == name }); i >= 0 {
		return &d.table.Checks[i], nil
	}
	if key := d.table.PrimaryKey(); key != nil && key.Name == name {
		return nil, key
	}
	return nil, nil
}

func (d draft) hasConstraint(name string) bool {
	check, key := d.constraint(name)
	return check != nil || key != nil
}

func errNoConstraint(name sql.Name, relation string) error {
	return at(name, sqlerr.New(sqlerr.UndefinedObject, "constraint %q of relation %q does not exist", name.Name, relation))
}

func errDuplicateConstraint(name, relation string) error {
	return sqlerr.New(sqlerr.DuplicateObject, "constraint %q for relation %q already exists", name, relation)
}

func errSecondPrimaryKey(def *catalog.Table) error {
	return sqlerr.New(sqlerr.InvalidTableDefinition, "multiple primary keys for table %q are not allowed", def.Name)
}

// storedExpr is an expression over a relation's row, as the catalog keeps it.
type storedExpr struct {
	planner.Scalar
	text  string
	reads []uint32
}

// storeExpr checks an expression that may qualify its columns by the relation's name.
func (x *execution) storeExpr(d draft, e sql.Expr, place string) (stored storedExpr, err error) {
	_, relation := d.name()
	fields := catalog.Fields(d.columns())
	stored.text, stored.reads = x.spell(e, relation, d.columns())
	if stored.Scalar, err = x.bindDefinition(e, place, fields, nil); err == nil || sqlerr.From(err).Code != sqlerr.UndefinedTable {
		return stored, err
	}
	bare, err := sql.ParseExpr(stored.text, sql.Postgres)
	if err == nil {
		stored.Scalar, err = x.bindDefinition(bare, place, fields, nil)
	}
	if err != nil {
		repositioned := *sqlerr.From(err)
		repositioned.Position = e.Position()
		return stored, &repositioned
	}
	return stored, nil
}

func (x *execution) storeCondition(d draft, e sql.Expr, clause string) (storedExpr, error) {
	stored, err := x.storeExpr(d, e, "a "+clause+" condition")
	if err != nil {
		return stored, err
	}
	if t := stored.Expr.Type(); t.Kind != column.Bool && t.Kind != column.Unknown && !t.IsInteger() {
		return stored, at(e, sqlerr.New(sqlerr.DatatypeMismatch, "argument of %s must be type boolean, not type %s", clause, t.PGName()))
	}
	return stored, nil
}

// defineCheck adds a check to a table, and returns its name.
func (x *execution) defineCheck(def *catalog.Table, check sql.Check) (string, error) {
	d := draft{table: def}
	stored, err := x.storeCondition(d, check.Expr, "CHECK")
	if err != nil {
		return "", err
	}
	name := check.Name
	if name == "" {
		if len(stored.reads) == 1 {
			name = def.Columns[catalog.PositionOf(def.Columns, stored.reads[0])].Name
		}
		name = freeName(def.Name, name, "check", d.hasConstraint)
	}
	return name, x.keepCheck(def, catalog.Check{Name: name, Expr: stored.text, Settings: x.definitionSettings(), Columns: stored.reads})
}

// keepCheck gives a check its ID and its place.
func (x *execution) keepCheck(def *catalog.Table, check catalog.Check) error {
	if (draft{table: def}).hasConstraint(check.Name) {
		return errDuplicateConstraint(check.Name, def.Name)
	}
	check.ID = x.engine.store.NewID()
	def.Checks = append(def.Checks, check)
	sortChecks(def)
	return nil
}

func sortChecks(def *catalog.Table) {
	slices.SortFunc(def.Checks, func(a, b catalog.Check) int { return cmp.Compare(a.Name, b.Name) })
}

// definePrimaryKey records a key of plain columns and makes them NOT NULL. It leaves the sorting to its caller.
func (x *execution) definePrimaryKey(def *catalog.Table, name string, key []sql.Expr) error {
	if def.PrimaryKey() != nil {
		return errSecondPrimaryKey(def)
	}
	d := draft{table: def}
	if d.hasConstraint(name) {
		return errDuplicateConstraint(name, def.Name)
	}
	index := catalog.Index{Name: name, Method: indexMethods[0], Settings: def.Settings, Constraint: x.engine.store.NewID()}
	for _, e := range key {
		position, err := columnOf(def, e)
		if err != nil {
			return err
		}
		c := &def.Columns[position]
		if slices.ContainsFunc(index.Keys, func(k catalog.IndexKey) bool { return k.Column == c.ID }) {
			return at(e, sqlerr.New(sqlerr.DuplicateColumn, "column %q appears twice in primary key constraint", c.Name))
		}
		c.Type = c.Type.WithNullable(false)
		index.Keys = append(index.Keys, catalog.IndexKey{Expr: sql.QuoteName(c.Name), Column: c.ID})
	}
	x.notify(sqlerr.New(sqlerr.SuccessfulCompletion, "the PRIMARY KEY of %q sorts the table and does not enforce uniqueness", def.Name))
	return x.keepIndex(d, index)
}

// sortedByPrimaryKey reports whether a table's order is just that of its primary key.
func sortedByPrimaryKey(def *catalog.Table) bool {
	key := def.PrimaryKey()
	return key != nil && def.Engine == catalog.MergeTree && slices.Equal(keyExprs(key), def.OrderBy)
}

func keyExprs(index *catalog.Index) []string {
	texts := make([]string, len(index.Keys))
	for i, key := range index.Keys {
		texts[i] = key.Expr
	}
	return texts
}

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
