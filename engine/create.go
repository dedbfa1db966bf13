package engine

import (
	"slices"

	"github.com/pgch/pgch/catalog"
	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/mv"
	"github.com/pgch/pgch/planner"
	"github.com/pgch/pgch/sql"
	"github.com/pgch/pgch/sqlerr"
)

var onCommitActions = map[sql.OnCommit]catalog.OnCommit{sql.DeleteRows: catalog.DeleteRows, sql.DropOnCommit: catalog.DropTable}

func (x *execution) newTable(schema, name string) *catalog.Table {
	return &catalog.Table{ID: x.engine.store.NewID(), Schema: schema, Name: name, Settings: x.definitionSettings()}
}

func (x *execution) createTable(st *sql.CreateTable, tag *string) error {
	if st.Query != nil {
		*tag = "CREATE TABLE AS"
	}
	schema, err := x.homeFor(st.Name, st.Temporary)
	if err != nil {
		return err
	}
	if st.OnCommit != sql.OnCommitUnstated && !catalog.IsTemporary(schema) {
		return sqlerr.New(sqlerr.InvalidTableDefinition, "ON COMMIT can only be used on temporary tables")
	}
	if free, err := x.claim(schema, st.Name.Name, st.IfNotExists); !free {
		return err
	}
	def := x.newTable(schema, st.Name.Name)
	def.Unlogged = st.Unlogged
	if def.OnCommit = onCommitActions[st.OnCommit]; def.OnCommit != catalog.PreserveRows {
		x.temporary.onCommit = append(x.temporary.onCommit, def.ID)
	}
	switch {
	case st.Query != nil:
		return x.createTableAs(def, st, tag)
	case st.Like != nil:
		err = x.defineAs(def, *st.Like, st.Storage)
	default:
		err = x.define(def, st, nil)
	}
	if err != nil {
		return err
	}
	return x.apply(draft{table: def}.change())
}

// define gives a table its declared columns or, if there are none, those of a query's result.
func (x *execution) define(def *catalog.Table, st *sql.CreateTable, result []column.Field) (err error) {
	if len(st.Columns)+len(st.Copies) > 0 {
		err = x.declareColumns(def, st)
	} else {
		def.Columns, err = resultColumns(result, st.Storage.Engine == nil && st.Storage.OrderBy == nil && !x.env.ClickHouse)
	}
	if err != nil {
		return err
	}
	for i := range def.Columns {
		settleDigits(&def.Columns[i])
	}
	for _, check := range st.Checks {
		if _, err := x.defineCheck(def, check); err != nil {
			return err
		}
	}
	if err := x.defineStorage(def, st.Storage); err != nil {
		return err
	}
	for _, like := range st.Copies {
		model, err := x.findModel(like.Table)
		if err == nil {
			err = x.copyConstraints(def, model, like)
		}
		if err != nil {
			return err
		}
	}
	if key := def.PrimaryKey(); key != nil && def.OrderBy == nil && def.Engine == catalog.MergeTree {
		def.OrderBy = keyExprs(key)
	}
	return x.checkFilling(def)
}

// checkFilling binds every default and check, and finds the defaults that depend on each other.
func (x *execution) checkFilling(def *catalog.Table) error {
	_, err := mv.NewFiller(&x.env, def, nil)
	return err
}

// findModel returns a relation to copy, as a table.
func (x *execution) findModel(name sql.TableName) (*catalog.Table, error) {
	cat := x.definitions()
	found, err := x.resolverOf(cat).Resolve(name.Schema, name.Name)
	if err != nil {
		return nil, at(name, err)
	}
	if stored := cat.Storage(found.ID); stored != nil && found.Index == nil {
		return stored, nil
	}
	relations := x.relations()
	relations.Unread = true
	relation, err := relations.At(found)
	if err != nil {
		return nil, at(name, err)
	}
	model := &catalog.Table{Columns: cat.Columns(found.ID), Settings: x.definitionSettings()}
	if found.ID == 0 {
		model.Columns, err = resultColumns(relation.Fields, true)
	}
	return model, err
}

// copyColumns returns what LIKE takes of a model's columns.
func (x *execution) copyColumns(def, model *catalog.Table, like sql.LikeClause) []catalog.Column {
	columns := slices.Clone(model.Columns)
	for i := range columns {
		c := &columns[i]
		c.Added, c.Settings = nil, settingsIn(def, model.DefaultSettings(c))
		if !like.Defaults {
			c.Default = ""
		}
		if !like.Comments {
			c.Comment = ""
		}
		switch identity := c.Identity; {
		case identity == nil:
		case identity.Serial && like.Defaults: // in PostgreSQL a default, so both tables draw from one sequence
		case !identity.Serial && like.Identity:
			own := *identity
			own.Sequence, own.Name, own.Restart = x.engine.store.NewID(), sequenceName(def, c), nil
			c.Identity = &own
		default:
			c.Identity = nil
		}
	}
	return columns
}

// settingsIn returns settings as a column of a table keeps them.
func settingsIn(def *catalog.Table, settings catalog.Settings) catalog.Settings {
	if settings == def.Settings {
		return catalog.Settings{}
	}
	return settings
}

// copyConstraints gives a table, which has a model's columns, what LIKE takes of its checks and indexes.
func (x *execution) copyConstraints(def, model *catalog.Table, like sql.LikeClause) error {
	own := func(ids ...uint32) (copies []uint32) {
		for _, id := range ids {
			position, _ := def.Position(model.Columns[catalog.PositionOf(model.Columns, id)].Name)
			copies = append(copies, def.Columns[position].ID)
		}
		return copies
	}
	model = model.Clone()
	if !like.Constraints {
		model.Checks = nil
	}
	if !like.Indexes {
		model.Indexes = nil
	}
	for _, check := range model.Checks {
		if check.Columns = own(check.Columns...); !like.Comments {
			check.Comment = ""
		}
		if err := x.keepCheck(def, check); err != nil {
			return err
		}
	}
	for _, index := range model.Indexes {
		if index.Name, index.Include = "", own(index.Include...); !like.Comments {
			index.Comment, index.ConstraintComment = "", ""
		}
		for i, key := range index.Keys {
			if key.Column != 0 {
				index.Keys[i].Column = own(key.Column)[0]
			}
		}
		if index.Constraint != 0 {
			if def.PrimaryKey() != nil {
				return errSecondPrimaryKey(def)
			}
			index.Constraint = x.engine.store.NewID()
		}
		if err := x.keepIndex(draft{table: def}, index); err != nil {
			return err
		}
	}
	return nil
}

// defineAs makes a table the same as another, as ClickHouse's CREATE TABLE ... AS name does.
func (x *execution) defineAs(def *catalog.Table, name sql.TableName, storage sql.Storage) error {
	model, err := x.findModel(name)
	if err != nil {
		return err
	}
	// A table's keys have one dialect and zone, and what is copied must mean what it meant.
	if def.Settings != model.Settings {
		for _, key := range slices.Concat(storage.OrderBy, storage.PartitionBy, storage.PrimaryKey) {
			if _, plain := key.(*sql.ColumnRef); !plain {
				return at(key, sqlerr.Unsupported("a new key expression for a copy of a table of another dialect or time zone").
					WithHint("SET dialect = '%s' and SET TIME ZONE '%s' first, or list the columns.", model.Settings.Dialect, model.Settings.TimeZone))
			}
		}
		def.Settings = model.Settings
	}
	like := sql.LikeClause{Comments: true, Constraints: true, Defaults: true, Identity: true, Indexes: !hasStorage(storage)}
	def.Engine, def.SumsListed, def.OrderBy, def.PartitionBy = model.Engine, model.SumsListed, model.OrderBy, model.PartitionBy
	def.Columns = x.copyColumns(def, model, like)
	if err := numberColumns(def.Columns); err != nil {
		return err
	}
	if err := x.copyConstraints(def, model, like); err != nil {
		return err
	}
	return x.defineStorage(def, storage)
}

func (x *execution) createTableAs(def *catalog.Table, st *sql.CreateTable, tag *string) error {
	query, err := x.adopt(st.Query)
	if err != nil {
		return err
	}
	planning := x.planning
	planning.Describe = st.NoData
	var plan *planner.Plan
	if len(st.Columns) > 0 {
		if err = x.define(def, st, nil); err == nil {
			plan, err = planner.Insert(&planning, query, def.Fields())
		}
	} else if plan, err = planner.Query(&planning, query); err == nil {
		var fields []column.Field
		if fields, err = renamed(plan.Fields, st.ColumnNames); err == nil {
			err = x.define(def, st, fields)
		}
	}
	if err != nil {
		return err
	}
	if err := x.txn.Alter(draft{table: def}.change()); err != nil || st.NoData {
		return err
	}
	// The load needs a snapshot that has the new table, and the plan may hold on to the old one.
	defer x.held.Release()
	x.held = nil
	rows, err := x.insertPlan(destination{name: def.Name, def: def, positions: x.definitions().Positions(def.ID)}, plan)
	*tag = countTag("SELECT ", rows)
	return err
}
