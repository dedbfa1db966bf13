package engine

import (
	"cmp"
	"slices"

	"github.com/pgch/pgch/catalog"
	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/planner"
	"github.com/pgch/pgch/sql"
	"github.com/pgch/pgch/sqlerr"
)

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

func (x *execution) renameConstraint(d draft, action *sql.RenameConstraint) error {
	check, key := d.constraint(action.From.Name)
	switch {
	case key != nil:
		return x.renameIndex(d, key.Name, action.To.Name)
	case check == nil:
		return errNoConstraint(action.From, d.table.Name)
	case d.hasConstraint(action.To.Name):
		return errDuplicateConstraint(action.To.Name, d.table.Name)
	}
	check.Name = action.To.Name
	sortChecks(d.table)
	return x.apply(d.change())
}

func (x *execution) addCheck(d draft, declared sql.Check) error {
	name, err := x.defineCheck(d.table, declared)
	if err != nil {
		return err
	}
	violation := sqlerr.New(sqlerr.CheckViolation, "check constraint %q of relation %q is violated by some row", name, d.table.Name)
	if err := x.refuseRows(d.table, &sql.Operator{Name: "not", Args: []sql.Expr{declared.Expr}}, violation); err != nil {
		return err
	}
	return x.apply(d.change())
}

// addPrimaryKey sorts the table by the key, as creating it with the key would have.
func (x *execution) addPrimaryKey(def *catalog.Table, action *sql.AddPrimaryKey) error {
	old := x.definitions().Table(def.ID)
	if err := x.definePrimaryKey(def, action.Name, action.Key); err != nil {
		return err
	}
	for i, c := range def.Columns {
		if old.Columns[i].Type.Nullable && !c.Type.Nullable {
			if err := x.refuseNulls(def, c.Name); err != nil {
				return err
			}
		}
	}
	switch key := keyExprs(def.PrimaryKey()); {
	case len(def.OrderBy) == 0 && def.Engine == catalog.MergeTree:
		def.OrderBy = key
		return x.rewrite(def, nil)
	case len(key) > len(def.OrderBy) || !slices.Equal(key, def.OrderBy[:len(key)]):
		return at(action, sqlerr.Unsupported("adding a PRIMARY KEY that is not a prefix of the table's ORDER BY"))
	}
	return x.applyColumns(def)
}

func (x *execution) dropConstraint(d draft, action *sql.DropConstraint) (err error) {
	def, name := d.table, action.Name.Name
	switch check, key := d.constraint(name); {
	case check != nil:
		def.Checks = slices.DeleteFunc(def.Checks, func(c catalog.Check) bool { return c.Name == name })
		return x.apply(d.change())
	case key == nil:
		return x.skipIf(action.IfExists, errNoConstraint(action.Name, def.Name))
	case sortedByPrimaryKey(def):
		d.dropIndex(name)
		def.OrderBy, def.KeyLength, def.SampleBy = nil, nil, ""
		err = x.rewrite(def, nil)
	default:
		d.dropIndex(name)
		err = x.apply(d.change())
	}
	if err != nil {
		return err
	}
	return x.replanDependents(def.ID) // a view may group by the key and read other columns
}
