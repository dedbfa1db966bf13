package engine

import (
	"slices"

	"github.com/pgch/pgch/catalog"
	"github.com/pgch/pgch/sql"
	"github.com/pgch/pgch/sqlerr"
)

func (x *execution) alter(st *sql.Alter) error {
	if st.Kind == sql.SchemaObject {
		return x.alterSchema(st)
	}
	found, ok, err := x.find(st.Name, "relation", st.IfExists)
	if !ok {
		return err
	}
	// As in PostgreSQL, ALTER TABLE and ALTER INDEX can rename anything.
	if st.Kind != sql.TableObject && st.Kind != sql.IndexObject {
		if err := x.checkKind(found, st.Kind); err != nil {
			return err
		}
	}
	before, actions := x.definitions().Storage(found.ID), st.Actions
	if !x.env.ClickHouse && !slices.ContainsFunc(actions, isClickHouseAction) {
		actions = dropsFirst(actions)
	}
	for _, action := range actions {
		d := draftOf(x.definitions(), found.ID)
		if d == (draft{}) {
			return sqlerr.New(sqlerr.SerializationFailure, "relation %q was dropped while it was being altered", found.Name)
		}
		if err := x.act(d, found, before, action); err != nil {
			return err
		}
	}
	return x.checkTriggers(found.ID)
}

// isClickHouseAction finds the actions that make a statement ClickHouse's, which runs them in the order written.
func isClickHouseAction(action sql.AlterAction) bool {
	switch action := action.(type) {
	case *sql.AddColumn:
		return action.Placement != sql.Placement{}
	case *sql.DropColumn, *sql.SetDefault, *sql.SetNotNull, *sql.SetType, *sql.SetIdentity, *sql.SetGenerated, *sql.RestartIdentity,
		*sql.AddCheck, *sql.AddPrimaryKey, *sql.DropConstraint, *sql.SetOwner:
		return false
	}
	return true
}

// dropsFirst orders actions as PostgreSQL does: what drops, what adds or retypes a column, then the rest.
func dropsFirst(actions []sql.AlterAction) []sql.AlterAction {
	pass := func(action sql.AlterAction) int {
		switch action := action.(type) {
		case *sql.DropColumn, *sql.DropConstraint:
			return 0
		case *sql.SetType, *sql.AddColumn:
			return 1
		case *sql.SetDefault:
			if action.Default == nil {
				return 0
			}
		}
		return 2
	}
	return slices.SortedStableFunc(slices.Values(actions), func(a, b sql.AlterAction) int { return pass(a) - pass(b) })
}

// act runs one action. before is the relation's table as the statement found it.
func (x *execution) act(d draft, found catalog.Found, before *catalog.Table, action sql.AlterAction) error {
	if found.Index != nil {
		if rename, ok := action.(*sql.Rename); ok {
			return x.renameIndex(d, found.Name, rename.To.Name)
		}
		return errIsIndex(found.Name)
	}
	switch action := action.(type) {
	case *sql.Rename:
		if free, err := x.claim(found.Schema, action.To.Name, false); !free {
			return err
		}
		return x.rename(d, found.Schema, action.To.Name)
	case *sql.SetOwner:
		return x.setOwner(found.ID, action.Role)
	case *sql.SetSchema:
		return x.setSchema(d, action.Schema)
	case *sql.RenameColumn:
		return x.renameColumn(d, action)
	case *sql.ModifyQuery:
		return x.modifyQuery(d, action)
	case *sql.ModifyRefresh:
		return x.modifyRefresh(d, action)
	case *sql.ModifyComment:
		*d.comment() = action.Text
		return x.apply(d.change())
	case *sql.AlterRows:
		return x.alterRows(sql.TableName{Pos: action.Pos, Schema: found.Schema, Name: found.Name}, action)
	}
	if d.table == nil || d.view != nil && !altersStorage(action) {
		return at(action, sqlerr.New(sqlerr.WrongObjectType, "%q is not a table", found.Name))
	}
	if err := x.alterTable(d, before, action); err != nil || d.view == nil || !altersColumns(action) {
		return err
	}
	return x.checkOwnTarget(found.ID)
}

// checkOwnTarget makes sure that a view, unless CASCADE has dropped it, can still fill its altered target.
func (x *execution) checkOwnTarget(id catalog.ID) error {
	if view := x.definitions().View(id); view != nil {
		return x.checkFills(view, view.Name)
	}
	return nil
}

// altersStorage finds the actions that a view passes on to a target of its own.
func altersStorage(action sql.AlterAction) bool {
	switch action.(type) {
	case *sql.AlterPartition, *sql.AddIndex, *sql.AddProjection, *sql.AlterMember, *sql.ModifySettings,
		*sql.ModifyTTL, *sql.MaterializeTTL, *sql.ApplyDeletedMask, *sql.ModifyKey:
		return true
	}
	return altersColumns(action)
}

func altersColumns(action sql.AlterAction) bool {
	switch action.(type) {
	case *sql.AddColumn, *sql.DropColumn, *sql.ModifyColumn:
		return true
	}
	return false
}

func (x *execution) alterTable(d draft, before *catalog.Table, action sql.AlterAction) error {
	switch action := action.(type) {
	case *sql.AddColumn:
		return x.addColumns(d.table.ID, *action)
	case *sql.DropColumn:
		return x.dropColumns(d, *action)
	case *sql.SetDefault:
		return x.setDefault(d, action)
	case *sql.SetNotNull:
		return x.setNotNull(d, action)
	case *sql.SetType:
		return x.setType(d, action)
	case *sql.SetIdentity:
		if action.Identity != nil {
			return x.addIdentity(d, action)
		}
		return x.alterIdentity(d, action.Column, action.IfExists, func(c *catalog.Column) error { c.Identity = nil; return nil })
	case *sql.SetGenerated:
		return x.alterIdentity(d, action.Column, false, func(c *catalog.Column) error { c.Identity.Always = action.Always; return nil })
	case *sql.RestartIdentity:
		return x.alterIdentity(d, action.Column, false, func(c *catalog.Column) error { return x.restartIdentity(c.Identity, action.With) })
	case *sql.AddCheck:
		if action.IfNotExists && d.hasConstraint(action.Name) {
			return x.skipIf(true, errDuplicateConstraint(action.Name, d.table.Name))
		}
		return x.addCheck(d, action.Check)
	case *sql.AddPrimaryKey:
		return x.addPrimaryKey(d.table, action)
	case *sql.DropConstraint:
		return x.dropConstraint(d, action)
	case *sql.RenameConstraint:
		return x.renameConstraint(d, action)
	case *sql.ModifyColumn:
		return x.modifyColumn(d, action)
	case *sql.ModifyKey:
		return x.modifyKey(d.table, before, action)
	case *sql.ModifySettings:
		return x.modifySettings(d.table, action)
	case *sql.ModifyTTL:
		return x.modifyTTL(d, action)
	case *sql.MaterializeTTL:
		return x.materializeTTL(d.table, action.Partition)
	case *sql.ApplyDeletedMask:
		return x.materializeTTL(d.table, action.Partition)
	case *sql.AlterPartition:
		return x.alterPartition(d.table, action)
	case *sql.AddIndex:
		return x.applyUnless(x.defineSkipIndex(d.table, action.Index, action.IfNotExists), d)
	case *sql.AddProjection:
		return x.applyUnless(x.addProjection(d.table, action.Projection, action.IfNotExists), d)
	case *sql.AlterMember:
		return x.alterMember(d, action)
	}
	return at(action, sqlerr.Unsupported("this form of ALTER TABLE"))
}

func (x *execution) alterMember(d draft, action *sql.AlterMember) error {
	switch action.Kind {
	case sql.IndexMember:
		return x.applyUnless(x.alterSkipIndex(d.table, action), d)
	case sql.ProjectionMember:
		return x.applyUnless(x.alterProjection(d.table, action), d)
	}
	return x.resetColumn(d, action)
}

func (x *execution) renameColumn(d draft, action *sql.RenameColumn) error {
	position, ok, err := x.findColumn(d, action.From, action.IfExists)
	if !ok {
		return err
	}
	if err := checkColumnFree(d, action.To.Name); err != nil {
		return err
	}
	if d.table != nil {
		d.table.RenameColumn(position, action.To.Name)
	} else {
		d.view.RenameColumn(position, action.To.Name)
	}
	return x.apply(d.change())
}

func checkColumnFree(d draft, name string) error {
	if _, relation := d.name(); slices.Contains(catalog.Names(d.columns()), name) {
		return sqlerr.New(sqlerr.DuplicateColumn, "column %q of relation %q already exists", name, relation)
	}
	// A word such as user stands for a value only while no column has its name.
	if d.table != nil && d.table.UsesWord(name) {
		return sqlerr.Unsupported("a column %q in a table whose definition uses that word", name)
	}
	return nil
}
