package engine

import (
	"slices"

	"github.com/pgch/pgch/catalog"
	"github.com/pgch/pgch/engine/settings"
	"github.com/pgch/pgch/planner"
	"github.com/pgch/pgch/sql"
	"github.com/pgch/pgch/sqlerr"
	"github.com/pgch/pgch/vexec/fn"
)

// Rights are checked where a name becomes an object, so that no statement can go round them:
// Relation for what is read, find and resolveStored for what is changed, findSchema and
// homeFor for schemas. A stored query is checked in package mv, against its owner.

// effect is what a kind of statement can do.
type effect uint8

const (
	// administers is for superusers, and is the effect of any statement that is not listed.
	administers effect = iota
	// writes and reads leave the rest to the checks on objects.
	writes
	reads
	// staysInSession needs no role at all, so that a session which has lost its own can end well.
	staysInSession
)

func effectOf(tree sql.Statement) effect {
	switch st := tree.(type) {
	case *sql.Set, *sql.Reset, *sql.Show, *sql.Use, *sql.Begin, *sql.Commit, *sql.Rollback, *sql.SetTransaction, *sql.SetConstraints,
		*sql.Savepoint, *sql.Release, *sql.RollbackTo, *sql.Close, *sql.Deallocate, *sql.Discard, *sql.Unlisten:
		return staysInSession
	case *sql.Query, *sql.Explain, *sql.Declare, *sql.Fetch, *sql.Prepare, *sql.Execute, *sql.Kill,
		*sql.ShowList, *sql.Describe, *sql.ShowCreate, *sql.ShowExists, *sql.ShowAccess:
		return reads
	case *sql.Insert, *sql.Update, *sql.Delete, *sql.Truncate, *sql.Optimize, *sql.Analyze, *sql.Refresh,
		*sql.CreateTable, *sql.CreateView, *sql.CreateMaterializedView, *sql.CreateDictionary, *sql.CreateSchema, *sql.CreateIndex,
		*sql.Comment, *sql.Alter, *sql.RenameTables, *sql.Detach, *sql.Drop,
		*sql.DefineRole, *sql.AlterRole, *sql.DropRole, *sql.GrantRole, *sql.Grant, *sql.Owned:
		return writes
	case *sql.Copy:
		if st.From {
			return writes
		}
		return reads
	case *sql.CheckTable:
		if st.Table != nil {
			return reads
		}
	case *sql.System:
		switch st.Command {
		case sql.FlushLogs, sql.DropQueryCache, sql.SyncReplica:
			return reads
		case sql.FlushAsyncInserts:
			return writes
		case sql.DropReplica:
		default:
			if st.Name != nil {
				return writes
			}
		}
	}
	return administers
}

// authorize lets through the kinds of statement that the session may run.
func (x *execution) authorize() error {
	tree := x.statement.tree
	does := effectOf(tree)
	if does == staysInSession {
		return nil
	}
	rights, err := x.rightsUnder(x.settings, x.accessCatalog())
	if err != nil {
		return err
	}
	if level := x.options.Get(settings.ReadOnly); does < reads && level != settings.MayWrite {
		return sqlerr.New(sqlerr.ReadOnlyTransaction, "cannot execute this statement in a read-only session").WithDetail("The session has readonly = %s.", level)
	}
	if rights.Superuser() {
		return nil
	}
	switch st := tree.(type) {
	case *sql.Backup:
		return authorizeBackup(rights, st)
	case *sql.System:
		if st.Name != nil && does != administers && st.Command != sql.FlushLogs {
			return x.authorizeSystem(st)
		}
	case *sql.CheckTable:
		if st.Table != nil {
			_, err := x.resolveStored(x.catalog(), *st.Table)
			return err
		}
	}
	if does == administers {
		return denied("permission denied: only a superuser may run this statement")
	}
	return nil
}

// authorizeBackup leaves to superusers a restore, and a backup of everything, which has the roles' passwords.
func authorizeBackup(rights catalog.Rights, st *sql.Backup) error {
	switch {
	case st.Restore || slices.ContainsFunc(st.Items, func(item sql.BackupItem) bool { return item.Scope == sql.BackupAll }):
		return denied("permission denied: only a superuser may run RESTORE or BACKUP ALL")
	case !rights.Has(catalog.ReadAllData):
		return denied("permission denied for BACKUP").WithHint("It is for superusers and members of pg_read_all_data.")
	case st.Base != nil && !rights.Has(catalog.ReadServerFiles):
		return checkFiles(rights, catalog.ReadServerFiles, "BACKUP")
	case st.Place != nil:
		return checkFiles(rights, catalog.WriteServerFiles, "BACKUP")
	}
	return nil
}

// authorizeSystem checks the object of a SYSTEM statement. A dictionary's name is read in a way of its own, and checked there.
func (x *execution) authorizeSystem(st *sql.System) error {
	if st.Command == sql.ReloadDictionary {
		return nil
	}
	found, err := x.resolve(x.catalog(), *st.Name)
	if err != nil {
		return err
	}
	return x.checkTarget(found)
}

// neededBy returns the privileges that a statement needs on the relation that it acts on.
func neededBy(tree sql.Statement) catalog.Privileges {
	switch st := tree.(type) {
	case *sql.Insert, *sql.Copy, *sql.CreateMaterializedView:
		return catalog.Insert
	case *sql.Update:
		return catalog.Update
	case *sql.Delete:
		return catalog.Delete
	case *sql.Truncate:
		return catalog.Truncate
	case *sql.Optimize:
		return catalog.Optimize
	case *sql.System:
		return neededByCommand(st.Command)
	case *sql.CheckTable, *sql.Backup:
		return catalog.Select
	case *sql.Comment:
		return catalog.Alter
	case *sql.CreateIndex:
		return catalog.Alter | catalog.Select
	case *sql.Drop:
		if st.Kind == sql.IndexObject {
			return catalog.Alter
		}
		return catalog.Drop
	case *sql.Alter:
		var need catalog.Privileges
		for _, action := range st.Actions {
			need |= neededByAction(action)
		}
		return need
	}
	return catalog.Own
}

func neededByCommand(command sql.SystemCommand) catalog.Privileges {
	switch command {
	case sql.SyncReplica, sql.FlushDistributed, sql.FlushAsyncInserts: // these only wait
		return catalog.Show
	case sql.RefreshView, sql.WaitView, sql.StopView, sql.StartView, sql.CancelView, sql.PauseView:
		return catalog.Alter
	}
	return catalog.Optimize
}

func neededByAction(action sql.AlterAction) catalog.Privileges {
	switch action := action.(type) {
	case *sql.Rename, *sql.SetSchema, *sql.SetOwner, *sql.ModifyQuery, *sql.ModifyRefresh:
		return catalog.Own
	case *sql.AlterRows:
		if len(action.Set) == 0 {
			return catalog.Delete
		}
		return catalog.Update
	case *sql.AddIndex, *sql.AddProjection, *sql.ModifyTTL, *sql.ModifyKey: // their expressions run on the rows
		return catalog.Alter | catalog.Select
	case *sql.AlterPartition:
		if action.Verb == sql.MovePartition {
			return catalog.Alter | catalog.Select
		}
	}
	return catalog.Alter
}

// checkTarget makes sure that the current role may do what the statement does to a relation.
func (x *execution) checkTarget(found catalog.Found) error {
	err := x.checkNamed(neededBy(x.statement.tree), found.ID)
	if err == nil {
		return nil
	}
	// A view that fails would stop a table's inserts, so the table's owner can be rid of it.
	if _, drops := x.statement.tree.(*sql.Drop); drops && found.Index == nil {
		if view := x.catalog().View(found.ID); view != nil && slices.ContainsFunc(view.Sources, func(id catalog.ID) bool { return x.check(catalog.Own, id) == nil }) {
			return nil
		}
	}
	return err
}

// checkUses asks for SELECT if a plan that changes a relation also reads its columns.
func (x *execution) checkUses(id catalog.ID, uses []planner.Use) error {
	if !slices.ContainsFunc(uses, func(use planner.Use) bool { return catalog.ID(use.Relation) == id }) {
		return nil
	}
	return x.check(catalog.Select, id)
}

// checkConnection makes sure that the current role may make a view that reads its sources' inserts and fills a target.
func (x *execution) checkConnection(view *catalog.View, redefinesTarget bool) error {
	for _, source := range view.Sources {
		if err := x.check(catalog.Watch, source); err != nil {
			return sqlerr.From(err).WithHint("A view that runs on a table's inserts needs the privilege TRIGGER on it.")
		}
	}
	need := view.NeededOnTarget()
	if redefinesTarget {
		need |= catalog.Alter
	}
	if x.definitions().Table(view.Target) == nil {
		return nil
	}
	return x.check(need, view.Target)
}

// censored keeps from a role the row that broke a constraint of a table which it may not read.
func (x *execution) censored(err error) error {
	e := sqlerr.From(err)
	if e.Code != sqlerr.CheckViolation {
		return err
	}
	// A view's own target goes by the view's name.
	if id := x.catalog().Holder(e.Schema, e.Table); x.check(catalog.Select, id) == nil {
		return err
	}
	bare := *e
	bare.Detail = ""
	return &bare
}

// ownersDictionaries are the dictionaries as a view's query or a table's default may call them.
type ownersDictionaries struct {
	x          *execution
	definition catalog.ID
}

// AsOwnerOf implements mv.Delegate.
func (x *execution) AsOwnerOf(id catalog.ID) fn.Dictionaries { return ownersDictionaries{x, id} }

func (o ownersDictionaries) AsOwnerOf(id catalog.ID) fn.Dictionaries { return o.x.AsOwnerOf(id) }

// BindDictionaryCall implements fn.Dictionaries. While a definition is being made or
// altered it has the current role's rights, or ALTER would lend that role the owner's.
func (o ownersDictionaries) BindDictionaryCall(dictionary, function string, args []fn.Arg) (*fn.Call, error) {
	cat := o.x.catalog()
	altered := neededBy(o.x.statement.tree)&catalog.Alter != 0 && cat.Table(o.definition) != nil
	if altered || cat.Table(o.definition) == nil && cat.View(o.definition) == nil {
		return o.x.BindDictionaryCall(dictionary, function, args)
	}
	return o.x.bindDictionaryCall(dictionary, function, args, cat.OwnersRights(o.definition).Check)
}
