package engine

import (
	"slices"
	"strings"

	"github.com/pgch/pgch/catalog"
	"github.com/pgch/pgch/sql"
	"github.com/pgch/pgch/sqlerr"
	"github.com/pgch/pgch/table"
)

// A statement ON CLUSTER reaches every replica, but what it does to a replicated
// table must happen once in a shard. Names, owners and views are each node's own.

// localPart reports whether a statement changes a replicated table, and returns
// what is then left for a replica once another has run it, which may be nil.
func (x *execution) localPart(tree sql.Statement) (left sql.Statement, shared bool) {
	replicated := func(name sql.TableName) bool { return isReplicated(x.catalog(), x.idOf(name)) }
	switch st := tree.(type) {
	case *sql.Delete:
		return nil, replicated(st.Table)
	case *sql.Update:
		return nil, replicated(st.Table)
	case *sql.Optimize:
		return nil, replicated(st.Table)
	case *sql.CreateIndex:
		return nil, replicated(st.Table)
	case *sql.Refresh:
		return nil, table.RefreshedTogether(x.catalog(), x.idOf(st.Name)) != nil
	case *sql.Comment:
		return nil, st.Kind != sql.SchemaObject && x.catalog().Table(x.idOf(st.Name)) != nil && replicated(st.Name)
	case *sql.Truncate:
		rest := *st
		if rest.Tables = slices.DeleteFunc(slices.Clone(st.Tables), replicated); len(rest.Tables) > 0 {
			left = &rest
		}
		return left, len(rest.Tables) < len(st.Tables)
	case *sql.Drop:
		if st.Table != nil {
			return nil, replicated(*st.Table)
		}
		if st.Kind == sql.IndexObject { // the index may be gone, since that replicates
			rest := *st
			rest.IfExists = true
			return &rest, slices.ContainsFunc(st.Names, func(name sql.TableName) bool { return replicated(name) || x.idOf(name) == 0 })
		}
	case *sql.Alter:
		if st.Kind == sql.SchemaObject || !replicated(st.Name) {
			break
		}
		rest, isView := *st, x.catalog().View(x.idOf(st.Name)) != nil
		rest.Actions = slices.DeleteFunc(slices.Clone(st.Actions), func(action sql.AlterAction) bool { return !isLocalAction(action, isView) })
		if len(rest.Actions) > 0 {
			left = &rest
		}
		return left, len(rest.Actions) < len(st.Actions)
	case *sql.CreateTable:
		rest := *st
		rest.NoData, rest.Clone = st.Query != nil, false
		copiesReplicated := st.Storage.Engine == nil && st.Like != nil && replicated(*st.Like)
		return &rest, (st.Query != nil && !st.NoData || st.Clone) && (namesEngine(st.Storage, catalog.ReplicatedPrefix) || copiesReplicated)
	case *sql.CreateMaterializedView:
		rest := *st
		rest.Populate = false
		toShard := namesEngine(st.Storage, catalog.ReplicatedPrefix) || st.To != nil && (replicated(*st.To) || x.isDistributed(*st.To))
		if st.Schedule != nil && st.Schedule.Kind == sql.RefreshManual && !st.NoData {
			rest.NoData, rest.Empty = true, true
			return &rest, toShard
		}
		// Of a source that is not replicated, each replica has rows of its own to add.
		return &rest, st.Populate && toShard && slices.ContainsFunc(tablesIn(st.Query), replicated)
	}
	return tree, false
}

func isLocalAction(action sql.AlterAction, ofView bool) bool {
	switch action.(type) {
	case *sql.Rename, *sql.SetOwner, *sql.SetSchema, *sql.ModifyQuery, *sql.ModifyRefresh:
		return true
	case *sql.ModifyComment:
		return ofView
	}
	return false
}

// namesEngine reports whether the name of the engine starts with some letters, in any case.
func namesEngine(storage sql.Storage, start string) bool {
	return storage.Engine != nil && strings.HasPrefix(strings.ToLower(storage.Engine.Name), strings.ToLower(start))
}

func tablesIn(query *sql.Query) (names []sql.TableName) {
	sql.Inspect(query, func(node sql.Node) bool {
		if ref, ok := node.(*sql.TableRef); ok {
			names = append(names, sql.TableName{Schema: ref.Schema, Name: ref.Name})
		}
		return true
	})
	return names
}

// idOf returns 0 for a name that finds nothing.
func (x *execution) idOf(name sql.TableName) catalog.ID {
	found, err := x.resolverOf(x.catalog()).Resolve(name.Schema, name.Name)
	if err != nil {
		return 0
	}
	return found.ID
}

func (x *execution) isDistributed(name sql.TableName) bool {
	t := x.catalog().Storage(x.idOf(name))
	return t != nil && t.Distribution != nil
}

// checkClusterWide refuses what makes no sense on every node.
func (x *execution) checkClusterWide(tree sql.Statement) error {
	var temporary, throughDistributed bool
	switch st := tree.(type) {
	case *sql.CreateView:
		temporary = st.Temporary || st.Name.Schema == catalog.TemporarySchema
	case *sql.CreateTable:
		temporary = st.Temporary || st.Name.Schema == catalog.TemporarySchema
		throughDistributed = st.Query != nil && !st.NoData && namesEngine(st.Storage, string(catalog.Distributed))
	case *sql.Truncate:
		throughDistributed = slices.ContainsFunc(st.Tables, x.isDistributed)
	case *sql.Alter:
		throughDistributed = x.isDistributed(st.Name) && slices.ContainsFunc(st.Actions, func(action sql.AlterAction) bool {
			_, changesRows := action.(*sql.AlterRows)
			return changesRows
		})
	}
	switch {
	case temporary:
		return sqlerr.New(sqlerr.InvalidTableDefinition, "a temporary table or view cannot be created ON CLUSTER")
	case throughDistributed:
		return sqlerr.Unsupported("changing the rows of a Distributed table ON CLUSTER").WithHint("Every node would do it to every shard. Name the local table.")
	}
	return nil
}
