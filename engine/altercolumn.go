package engine

import (
	"cmp"
	"slices"

	"github.com/pgch/pgch/catalog"
	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/mv"
	"github.com/pgch/pgch/sql"
	"github.com/pgch/pgch/sqlerr"
	"github.com/pgch/pgch/vexec/expr"
	"github.com/pgch/pgch/vexec/fn"
)

// addColumn rewrites the table only if its rows get values that cannot be computed as they are read.
func (x *execution) addColumn(def *catalog.Table, action *sql.AddColumn) error {
	declared := action.Column
	if err := checkColumnFree(draft{table: def}, declared.Name); err != nil {
		return x.skipIf(action.IfNotExists && sqlerr.From(err).Code == sqlerr.DuplicateColumn, err)
	}
	id := def.LastColumnID + 1
	for _, c := range def.Columns {
		id = max(id, c.ID+1)
	}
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
	if err := x.declareTTL(def, declared); err != nil {
		return err
	}
	c, err := placeColumn(def, len(def.Columns)-1, action.Placement)
	if err != nil {
		return err
	}
	if def.SumsListed && c.Rule == catalog.NoRule && c.Type.IsNumber() {
		c.Rule = catalog.RuleKey
	}
	if c.Identity != nil || len(nestedArrays(def, c.Nested())) > 1 { // an array takes its siblings' lengths
		return x.rewrite(def, nil)
	}
	value := column.DefaultValue(c.Type.WithNullable(c.Type.Nullable || c.Postgres))
	if declared.Default != nil && c.Stored() {
		target := &column.Field{Name: c.Name, Type: c.Type}
		bound, err := x.bindDefinition(declared.Default, defaultPlace, def.Fields(), target)
		if err != nil {
			return err
		}
		if bound.Stability == fn.Volatile {
			return x.rewrite(def, nil)
		}
		if len(expr.Columns(bound.Expr)) > 0 {
			return x.addDeferred(def, c)
		}
		if value, err = expr.NewEvaluator(bound.Expr).Eval(&column.Batch{Len: 1}); err != nil {
			return at(declared.Default, err)
		}
	}
	if c.Added = catalog.ValueOf(value); c.Added == nil && !c.Type.Nullable && c.Stored() {
		if err := x.refuseRows(def, nil, errHasNulls(def, c.Name)); err != nil {
			return err
		}
	}
	if c.TTL != "" {
		return x.applyTTL(draft{table: def})
	}
	return x.apply(draft{table: def}.change())
}

// addDeferred adds a column whose default reads others.
func (x *execution) addDeferred(def *catalog.Table, c *catalog.Column) error {
	x.close()
	c.Deferred = true
	switch ok, err := x.txn.CanDefer(x.ctx, def, catalog.PositionOf(def.Columns, c.ID)); {
	case err != nil:
		return err
	case ok:
		return x.apply(draft{table: def}.change())
	}
	return x.rewrite(def, nil)
}

// unsettlesDeferred reports whether a table's next definition would change what a deferred column shows.
func unsettlesDeferred(old, next *catalog.Table) bool {
	for _, deferred := range next.Columns {
		for _, c := range next.Columns {
			if !deferred.Deferred || c.ID != deferred.ID && !catalog.Mentions(deferred.Default, c.Name) {
				continue
			}
			was := &old.Columns[catalog.PositionOf(old.Columns, c.ID)]
			if !was.Type.Same(c.Type) || was.Type.Nullable != c.Type.Nullable || !c.Stored() ||
				c.Deferred && (was.Default != c.Default || was.Settings != c.Settings) {
				return true
			}
		}
	}
	return false
}

// applyColumns gives the transaction a table whose columns have changed in ways that leave stored values right.
func (x *execution) applyColumns(def *catalog.Table) error {
	if unsettlesDeferred(x.definitions().Table(def.ID), def) {
		return x.rewrite(def, nil)
	}
	return x.apply(draft{table: def}.change())
}

// placeColumn moves a column to where FIRST or AFTER says, and returns it.
func placeColumn(def *catalog.Table, position int, where sql.Placement) (*catalog.Column, error) {
	to := position
	if where.First {
		to = 0
	} else if where.After.Name != "" {
		after, err := draft{table: def}.position(where.After)
		if err != nil {
			return nil, err
		}
		if to = after; after < position {
			to++
		}
	}
	c := def.Columns[position]
	def.Columns = slices.Insert(slices.Delete(def.Columns, position, position+1), to, c)
	return &def.Columns[to], nil
}

// findColumn is position for an action that may say IF EXISTS, under which only the exact name finds a column.
func (x *execution) findColumn(d draft, name sql.Name, ifExists bool) (position int, ok bool, err error) {
	position, err = d.position(name)
	if _, relation := d.name(); err == nil && ifExists && d.columns()[position].Name != name.Name {
		err = sqlerr.New(sqlerr.UndefinedColumn, "column %q of relation %q does not exist", name.Name, relation)
	}
	if err != nil {
		return 0, false, x.skipIf(ifExists, err)
	}
	return position, true, nil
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
	position, ok, err := x.findColumn(d, action.Column, action.IfExists)
	if !ok {
		return err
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
		def.OrderBy, def.KeyLength, def.SampleBy = nil, nil, ""
	}
	def.Columns, def.LastColumnID = slices.Delete(def.Columns, position, position+1), max(def.LastColumnID, c.ID)
	def.Checks = slices.DeleteFunc(def.Checks, func(check catalog.Check) bool { return slices.Contains(check.Columns, c.ID) })
	def.Indexes = slices.DeleteFunc(def.Indexes, func(index catalog.Index) bool { return index.Reads(&c) })
	if err := cmp.Or(checkUnneeded(def, &c), x.checkFilling(def)); err != nil {
		return err
	}
	if unsorted {
		return x.rewrite(def, nil, doomed.ids...)
	}
	return x.apply(catalog.Change{Tables: []*catalog.Table{def}, Drop: doomed.ids})
}

// checkUnneeded makes sure that what is left of a table can do without a column.
func checkUnneeded(def *catalog.Table, c *catalog.Column) error {
	if len(def.Columns) == 0 {
		return errNoColumns
	}
	if def.InKey(c) {
		return sqlerr.New(sqlerr.InvalidTableDefinition, "cannot drop column %s of table %s because a key or the engine of the table depends on it", c.Name, def.Name)
	}
	if user := def.Needs(c); user != "" {
		return sqlerr.New(sqlerr.DependentObjectsStillExist, "cannot drop column %s of table %s because %s depends on it", c.Name, def.Name, user).
			WithHint("Remove that first.")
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
	if c.Computed != "" {
		return sqlerr.New(sqlerr.SyntaxError, "column %q of relation %q is %s", c.Name, d.table.Name, c.Computed).WithHint("Use MODIFY COLUMN.")
	}
	c.Identity = nil
	if err := x.declareDefault(d.table, c, action.Default); err != nil {
		return err
	}
	if err := x.checkFilling(d.table); err != nil {
		return err
	}
	return x.applyColumns(d.table)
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
	if err := checkEngineColumn(def, c); err != nil {
		return err
	}
	return x.applyColumns(def)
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
		if cat.View(users[0]).HasTarget() {
			code = sqlerr.DependentObjectsStillExist
		}
		return sqlerr.New(code, "cannot alter type of a column used by %s", describeObject(x.resolverOf(cat), users[0]))
	}
	old := *c
	if err := x.retype(def, c, sql.ColumnDef{Name: c.Name, Type: action.Type}); err != nil {
		return at(action.Type, err)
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

// retype gives a column another type, and leaves its values to the caller.
func (x *execution) retype(def *catalog.Table, c *catalog.Column, declared sql.ColumnDef) error {
	nullable := c.Type.Nullable
	if err := x.declareType(c, declared); err != nil {
		return err
	}
	if c.Rule == catalog.RuleSum && !c.Type.IsNumber() {
		c.Rule = catalog.NoRule
	}
	if c.Postgres && declared.Null == sql.NullUnstated {
		c.Type = c.Type.WithNullable(nullable)
	}
	if c.Identity != nil {
		if err := retypeIdentity(c); err != nil {
			return err
		}
	}
	return cmp.Or(checkEngineColumn(def, c), x.checkSampling(def), checkDerived(def))
}

// checkDerived makes sure that a table's skip indexes and projections can still be computed.
func checkDerived(def *catalog.Table) error {
	broken := func(kind, name string, cause error) error {
		return sqlerr.New(sqlerr.DependentObjectsStillExist, "this change to %q would break %s %s", def.Name, kind, name).
			WithDetail("It would fail with: %s.", cause).WithHint("Drop the %s first.", kind)
	}
	for i, index := range def.SkipIndexes {
		if _, err := mv.SkipIndex(def, &def.SkipIndexes[i]); err != nil {
			return broken("index", index.Name, err)
		}
	}
	for i, summary := range def.Summaries {
		if _, err := mv.Summary(def, &def.Summaries[i]); err != nil && summary.View == 0 {
			return broken("projection", summary.Name, err)
		}
	}
	return nil
}

func errHasNulls(def *catalog.Table, name string) error {
	return sqlerr.New(sqlerr.NotNullViolation, "column %q of relation %q contains null values", name, def.Name)
}

func (x *execution) refuseNulls(def *catalog.Table, name string) error {
	return x.refuseRows(def, isNull(&sql.ColumnRef{Name: name}), errHasNulls(def, name))
}

func isNull(e sql.Expr) sql.Expr { return &sql.Operator{Name: "isNull", Args: []sql.Expr{e}} }
