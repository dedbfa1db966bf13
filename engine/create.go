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
	// A table that is replaced loses its name at once, and goes once the new one has been filled.
	old, replaces := x.definitions().Lookup(schema, st.Name.Name)
	if replaces = replaces && st.OrReplace && !x.definitions().Detached(old); !replaces {
		if free, err := x.claim(schema, st.Name.Name, st.IfNotExists); !free {
			return err
		}
	}
	def := x.newTable(schema, st.Name.Name)
	def.Unlogged, def.Comment = st.Unlogged, st.Comment
	if def.OnCommit = onCommitActions[st.OnCommit]; def.OnCommit != catalog.PreserveRows {
		x.temporary.onCommit = append(x.temporary.onCommit, def.ID)
	}
	switch {
	case st.Query != nil:
		err = x.createTableAs(def, st, tag)
	case st.Like != nil:
		err = x.createCopy(def, st)
	case st.Columns == nil && st.Copies == nil && namesEngine(st.Storage, string(catalog.Distributed)):
		err = x.createDistributed(def, st)
	default:
		if err = x.define(def, st, nil); err == nil {
			err = x.apply(draft{table: def}.change())
		}
	}
	if err != nil || !replaces {
		return err
	}
	x.close()
	if err := x.checkUncalled(old, nil); err != nil {
		return err
	}
	doomed := newRemoval(x.definitions())
	doomed.add(old)
	return x.passNames(map[catalog.ID]catalog.ID{old: def.ID}, catalog.Change{Drop: doomed.ids})
}

func (x *execution) isPostgresTable(st *sql.CreateTable) bool {
	return st.Storage.Engine == nil && st.Storage.OrderBy == nil && !x.env.ClickHouse
}

// define gives a table its declared columns or, if there are none, those of a query's result.
func (x *execution) define(def *catalog.Table, st *sql.CreateTable, result []column.Field) (err error) {
	if len(st.Columns)+len(st.Copies) > 0 {
		err = x.declareColumns(def, st)
	} else {
		def.Columns, err = resultColumns(result, x.isPostgresTable(st))
	}
	if err != nil {
		return err
	}
	for i := range def.Columns {
		settleType(&def.Columns[i])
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
	if err := x.checkFilling(def); err != nil {
		return err
	}
	return x.defineDerived(def, st)
}

// defineDerived gives a table, which is otherwise complete, its columns' TTLs, its skip indexes and its projections.
func (x *execution) defineDerived(def *catalog.Table, st *sql.CreateTable) error {
	for _, declared := range st.Columns {
		if err := x.declareTTL(def, declared); err != nil {
			return err
		}
	}
	for _, index := range st.Indexes {
		if err := x.defineSkipIndex(def, index, false); err != nil {
			return err
		}
	}
	for _, projection := range st.Projections {
		if err := x.addProjection(def, projection, false); err != nil {
			return err
		}
	}
	return nil
}

// checkFilling binds every default and check, and finds the defaults that depend on each other.
func (x *execution) checkFilling(def *catalog.Table) error {
	if !slices.ContainsFunc(def.Columns, func(c catalog.Column) bool { return c.Computed == "" }) {
		return sqlerr.New(sqlerr.InvalidTableDefinition, "a table needs a column that is not MATERIALIZED, ALIAS or EPHEMERAL")
	}
	if _, err := mv.Aliases(&x.env, def); err != nil {
		return err
	}
	_, err := mv.NewFiller(&x.env, def, nil)
	return err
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
			plan, err = planner.Insert(&planning, query, destination{def: def, positions: def.Ordinary()}.fields())
		}
	} else if plan, err = planner.Query(&planning, query); err == nil {
		fields := plan.Fields
		if !x.isPostgresTable(st) {
			fields = toldApart(fields, query)
		}
		if fields, err = renamed(fields, st.ColumnNames); err == nil {
			err = x.define(def, st, fields)
		}
	}
	if err != nil {
		return err
	}
	if err := x.record(draft{table: def}.change()); err != nil || st.NoData {
		return err
	}
	// The load needs a snapshot that has the new table, and the plan may hold on to the old one.
	defer x.held.Release()
	x.held = nil
	rows, err := x.insertPlan(destination{name: def.Name, def: def, positions: def.Ordinary()}, plan)
	*tag = countTag("SELECT ", rows)
	return err
}
