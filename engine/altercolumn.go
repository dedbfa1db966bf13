package engine

import (
	"slices"

	"github.com/pgch/pgch/catalog"
	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/mv"
	"github.com/pgch/pgch/planner"
	"github.com/pgch/pgch/sql"
	"github.com/pgch/pgch/sqlerr"
	"github.com/pgch/pgch/vexec"
	"github.com/pgch/pgch/vexec/expr"
	"github.com/pgch/pgch/vexec/fn"
)

// addColumn rewrites the table only if its rows do not all get one value.
func (x *execution) addColumn(def *catalog.Table, action *sql.AddColumn) error {
	declared := action.Column
	if err := checkColumnFree(draft{table: def}, declared.Name); err != nil {
		return x.skipIf(action.IfNotExists && sqlerr.From(err).Code == sqlerr.DuplicateColumn, err)
	}
	id := max(def.LastColumnID, def.Columns[len(def.Columns)-1].ID) + 1
	if id > maxColumns {
		return errTooManyColumns
	}
	def.Columns = append(def.Columns, catalog.Column{ID: id, Name: declared.Name})
	if err := x.declare(def, []declaration{{declared, len(def.Columns) - 1}}); err != nil {
		return err
	}
	if err := x.checkFilling(def); err != nil {
		return err
	}
	c := &def.Columns[len(def.Columns)-1]
	if def.SumsListed && c.Rule == catalog.NoRule && c.Type.IsNumber() {
		c.Rule = catalog.RuleKey
	}
	if c.Identity != nil {
		return x.rewrite(def, nil)
	}
	value := column.DefaultValue(c.Type.WithNullable(c.Type.Nullable || c.Postgres))
	if declared.Default != nil {
		target := &column.Field{Name: c.Name, Type: c.Type}
		bound, err := x.bindDefinition(declared.Default, defaultPlace, def.Fields(), target)
		if err != nil {
			return err
		}
		if bound.Stability == fn.Volatile || len(expr.Columns(bound.Expr)) > 0 {
			return x.rewrite(def, nil)
		}
		if value, err = expr.NewEvaluator(bound.Expr).Eval(&column.Batch{Len: 1}); err != nil {
			return at(declared.Default, err)
		}
	}
	if c.Added = catalog.ValueOf(value); c.Added == nil && !c.Type.Nullable {
		if err := x.refuseRows(def, nil, errHasNulls(def, c.Name)); err != nil {
			return err
		}
	}
	return x.apply(draft{table: def}.change())
}

// usersOf returns the views that read or fill a column of a table, oldest first.
func usersOf(cat *catalog.Snapshot, table catalog.ID, columnID uint32) (users []catalog.ID) {
	for _, view := range cat.Dependents(table) {
		if view.Uses(table, columnID) || view.Target == table && slices.Contains(view.Columns, columnID) {
			users = append(users, view.ID)
		}
		if view.Target == table { // its name shows all of its target's columns
			for _, reader := range cat.Dependents(view.ID) {
				if reader.Uses(view.ID, columnID) {
					users = append(users, reader.ID)
				}
			}
		}
	}
	slices.Sort(users)
	return users
}

func (x *execution) dropColumn(d draft, action *sql.DropColumn) error {
	def := d.table
	position, err := d.position(action.Column)
	if err == nil && action.IfExists && def.Columns[position].Name != action.Column.Name {
		err = sqlerr.New(sqlerr.UndefinedColumn, "column %q of relation %q does not exist", action.Column.Name, def.Name)
	}
	if err != nil {
		return x.skipIf(action.IfExists, err)
	}
	c := def.Columns[position]
	doomed := newRemoval(x.definitions())
	for _, id := range usersOf(doomed.catalog, def.ID, c.ID) {
		doomed.follow(follower{id: id, cause: def.ID, column: c.Name})
	}
	if err := x.settle(doomed, action.Cascade); err != nil {
		return err
	}
	// The order that a primary key gave goes with the key.
	unsorted := sortedByPrimaryKey(def) && def.PrimaryKey().Reads(&c)
	if unsorted {
		def.OrderBy = nil
	}
	def.Columns, def.LastColumnID = slices.Delete(def.Columns, position, position+1), max(def.LastColumnID, c.ID)
	def.Checks = slices.DeleteFunc(def.Checks, func(check catalog.Check) bool { return slices.Contains(check.Columns, c.ID) })
	def.Indexes = slices.DeleteFunc(def.Indexes, func(index catalog.Index) bool { return index.Reads(&c) })
	if err := checkUnneeded(def, c.Name); err != nil {
		return err
	}
	if unsorted {
		return x.rewrite(def, nil, doomed.ids...)
	}
	return x.apply(catalog.Change{Tables: []*catalog.Table{def}, Drop: doomed.ids})
}

// checkUnneeded makes sure that what is left of a table can do without a column.
func checkUnneeded(def *catalog.Table, name string) error {
	if len(def.Columns) == 0 {
		return errNoColumns
	}
	if slices.ContainsFunc(slices.Concat(def.OrderBy, def.PartitionBy), func(key string) bool { return catalog.Mentions(key, name) }) {
		return sqlerr.New(sqlerr.DependentObjectsStillExist, "cannot drop column %s of table %s because a key of the table depends on it", name, def.Name)
	}
	for _, other := range def.Columns {
		if catalog.Mentions(other.Default, name) {
			return sqlerr.New(sqlerr.DependentObjectsStillExist, "cannot drop column %s of table %s because the default of column %s depends on it",
				name, def.Name, other.Name).WithHint("Drop that default first.")
		}
	}
	return nil
}

func errIsIdentity(def *catalog.Table, c *catalog.Column) error {
	return sqlerr.New(sqlerr.SyntaxError, "column %q of relation %q is an identity column", c.Name, def.Name)
}

func (x *execution) setDefault(d draft, action *sql.SetDefault) error {
	position, err := d.position(action.Column)
	if err != nil {
		return err
	}
	c := &d.table.Columns[position]
	if c.Identity != nil && !c.Identity.Serial {
		return errIsIdentity(d.table, c)
	}
	c.Identity = nil
	if err := x.declareDefault(d.table, c, action.Default); err != nil {
		return err
	}
	if err := x.checkFilling(d.table); err != nil {
		return err
	}
	return x.apply(d.change())
}

func (x *execution) setNotNull(d draft, action *sql.SetNotNull) error {
	position, err := d.position(action.Column)
	if err != nil {
		return err
	}
	def := d.table
	c, key := &def.Columns[position], def.PrimaryKey()
	switch {
	case c.Type.Nullable != action.NotNull:
		return nil
	case action.NotNull:
		err = x.refuseNulls(def, c.Name)
	case c.Identity != nil && !c.Identity.Serial:
		err = errIsIdentity(def, c)
	case key != nil && key.Reads(c):
		err = sqlerr.New(sqlerr.InvalidTableDefinition, "column %q is in a primary key", c.Name)
	}
	if err != nil {
		return err
	}
	c.Type = c.Type.WithNullable(!action.NotNull)
	return x.apply(d.change())
}

func (x *execution) setType(d draft, action *sql.SetType) error {
	position, err := d.position(action.Column)
	if err != nil {
		return err
	}
	cat, def := x.definitions(), d.table
	c := &def.Columns[position]
	if users := usersOf(cat, def.ID, c.ID); len(users) > 0 {
		code := sqlerr.FeatureNotSupported // PostgreSQL's choice for its own views
		if cat.View(users[0]).Kind == catalog.Trigger {
			code = sqlerr.DependentObjectsStillExist
		}
		return sqlerr.New(code, "cannot alter type of a column used by %s", describeObject(x.resolverOf(cat), users[0]))
	}
	old := *c
	if err := x.declareType(c, sql.ColumnDef{Name: c.Name, Type: action.Type}); err != nil {
		return at(action.Type, err)
	}
	if c.Rule == catalog.RuleSum && !c.Type.IsNumber() {
		c.Rule = catalog.NoRule
	}
	if c.Postgres {
		c.Type = c.Type.WithNullable(old.Type.Nullable)
	}
	if c.Identity != nil {
		if err := retypeIdentity(c); err != nil {
			return err
		}
	}
	value := action.Using
	if value == nil {
		if c.Type.Same(old.Type) && c.Type.Nullable == old.Type.Nullable {
			return x.apply(d.change())
		}
		value = &sql.ColumnRef{Name: c.Name}
	}
	bound, err := x.storeExpr(draftOf(cat, def.ID), value, "a USING expression")
	if err != nil {
		return err
	}
	if _, err := expr.Cast(&x.env, bound.Expr, c.Type.WithNullable(true), fn.Assignment); err != nil && c.Postgres {
		return sqlerr.New(sqlerr.DatatypeMismatch, "column %q cannot be cast automatically to type %s", c.Name, c.Type.PGName()).
			WithHint("You might need to specify \"USING %s::%s\".", sql.QuoteName(c.Name), c.Type.PGName())
	}
	c.Added = nil
	return x.rewrite(def, map[uint32]sql.Expr{c.ID: value})
}

func errHasNulls(def *catalog.Table, name string) error {
	return sqlerr.New(sqlerr.NotNullViolation, "column %q of relation %q contains null values", name, def.Name)
}

func (x *execution) refuseNulls(def *catalog.Table, name string) error {
	return x.refuseRows(def, &sql.Operator{Name: "isNull", Args: []sql.Expr{&sql.ColumnRef{Name: name}}}, errHasNulls(def, name))
}

func tableRef(def *catalog.Table) *sql.TableRef {
	return &sql.TableRef{TableName: sql.TableName{Schema: def.Schema, Name: def.Name}}
}

// refuseRows returns refusal if a table has a row for which a condition holds,
// or any row if that is nil. Otherwise no row may come before the commit.
func (x *execution) refuseRows(def *catalog.Table, where sql.Expr, refusal error) error {
	one := &sql.Literal{Kind: sql.Integer, Text: "1"}
	plan, err := x.plan(&sql.Query{Body: &sql.Select{Items: []sql.SelectItem{{Expr: one}}, From: tableRef(def), Where: where}, Limit: one})
	if err != nil {
		return err
	}
	if err := x.txn.Rely(x.snapshot(), def.ID); err != nil {
		return err
	}
	return x.run(plan.Root, func(*column.Batch) error { return refusal })
}

// rewrite stores a table's rows anew under another definition, and fires no view.
// A column takes its expression in values, else what it held, else its default.
func (x *execution) rewrite(def *catalog.Table, values map[uint32]sql.Expr, drop ...catalog.ID) error {
	old := x.definitions().Table(def.ID)
	to, body := destination{def: def, silent: true}, &sql.Select{From: tableRef(old)}
	for position, c := range def.Columns {
		if catalog.PositionOf(old.Columns, c.ID) >= 0 {
			item := sql.SelectItem{Expr: values[c.ID]}
			if item.Expr == nil {
				item.Expr = &sql.ColumnRef{Name: c.Name}
			}
			to.positions, body.Items = append(to.positions, position), append(body.Items, item)
		}
	}
	plan, err := planner.Insert(&x.planning, &sql.Query{Body: body}, to.fields())
	if err != nil {
		return err
	}
	before := x.snapshot()
	if err := x.txn.Rely(before, def.ID); err != nil {
		return err
	}
	if err := x.txn.Truncate(def.ID); err != nil {
		return err
	}
	if err := x.txn.Alter(catalog.Change{Tables: []*catalog.Table{def}, Drop: drop}); err != nil {
		return err
	}
	// The plan reads the old snapshot, while the load needs one with the new
	// definition. One worker reads, so that the rows keep their order.
	x.held = nil
	defer before.Release()
	defer x.close()
	_, err = x.load(to, plan.Fields, func(load *mv.Load) error {
		return vexec.Compile(plan.Root).Run(x.ctx, &vexec.Env{Storage: before, Workers: 1}, load.Add)
	})
	return err
}
