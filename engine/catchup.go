package engine

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/pgch/pgch/backup"
	"github.com/pgch/pgch/catalog"
	"github.com/pgch/pgch/cluster"
	"github.com/pgch/pgch/cluster/ddl"
	"github.com/pgch/pgch/sql"
	"github.com/pgch/pgch/sqlerr"
)

// Where the cluster's log is not enough for a node that is behind, it asks another for definitions.
const (
	definitionsCall = "definitions"
	viewCall        = "view"
)

// nodeDefinitions is all that a node has defined, once it has run an entry.
type nodeDefinitions struct {
	Applied uint64
	catalog.Change
}

func (r *entryRunner) definitions(context.Context, any) (nodeDefinitions, error) {
	r.running.Lock()
	defer r.running.Unlock()
	cat := r.engine.store.Catalog()
	all := catalog.Change{Schemas: cat.Schemas(), Tables: slices.Clone(cat.Tables()), Views: slices.Clone(cat.Views()), Roles: cat.Roles()}
	all.Schemas = slices.DeleteFunc(all.Schemas, func(s *catalog.Schema) bool { return catalog.IsTemporary(s.Name) })
	all.Tables = slices.DeleteFunc(all.Tables, func(t *catalog.Table) bool { return catalog.IsTemporary(t.Schema) })
	all.Views = slices.DeleteFunc(all.Views, func(v *catalog.View) bool { return catalog.IsTemporary(v.Schema) })
	lasting := new(catalog.Snapshot).Apply(all)
	all.Access = slices.DeleteFunc(cat.AccessList(), func(a *catalog.Access) bool { return !lasting.Exists(a.Object) })
	return nodeDefinitions{r.Applied(), all}, nil
}

func (r *entryRunner) Adopt(ctx context.Context, model cluster.Member) error {
	e := r.engine
	var theirs nodeDefinitions
	if err := e.node.Ask(ctx, model, definitionsCall, nil, &theirs); err != nil {
		return err
	}
	r.running.Lock()
	defer r.running.Unlock()
	cat := e.store.Catalog()
	if len(cat.Tables())+len(cat.Views()) > 0 || len(cat.Roles()) > 1 {
		return errors.New("the log no longer has its first statements, and only a node with no tables or roles can copy another's definitions")
	}
	for _, role := range theirs.Roles { // They keep their numbers, which must not be given out again.
		for e.store.NewID().OID() < uint32(role.ID) {
		}
	}
	copied := backup.Manifest{Definitions: theirs.Change}
	copied.Renumber(e.store.NewID)
	for _, t := range copied.Definitions.Tables {
		if t.Replication != nil {
			if err := e.expandPath(t.Replication); err != nil {
				return err
			}
		}
	}
	for _, schema := range cat.Schemas() {
		if !catalog.IsTemporary(schema.Name) {
			copied.Definitions.Drop = append(copied.Definitions.Drop, schema.ID)
		}
	}
	defer e.scheduler.Sync()
	return e.commitChange(ctx, entryMarks{number: theirs.Applied}, copied.Definitions)
}

// createAsNow mends the late creation of a view whose query no longer fits its replicated tables,
// whose columns are always the shard's latest. It reports whether it has made the view as another replica now has it.
func (r *entryRunner) createAsNow(ctx context.Context, entry *ddl.Entry, failure error) bool {
	node := r.engine.node
	if code := sqlerr.From(failure).Code; !strings.HasPrefix(string(code), "42") || code == sqlerr.DuplicateTable || code == sqlerr.InsufficientPrivilege {
		return false
	}
	for _, m := range node.Replicas() {
		var now *ddl.Entry
		if m.Live && m.Number != node.Self().Number && node.Ask(ctx, m, viewCall, entry, &now) == nil && now != nil {
			_, err := r.attempt(ctx, now)
			return err == nil
		}
	}
	return false
}

// viewAsNow restates an entry that created a view, and returns nil for any other.
func (r *entryRunner) viewAsNow(ctx context.Context, entry ddl.Entry) (*ddl.Entry, error) {
	s, st, err := r.engine.sessionFor(&entry)
	if err != nil {
		return nil, err
	}
	defer s.Close()
	x := s.newExecution(ctx, st, new(process))
	defer x.close()
	var name sql.TableName
	switch tree := st.tree.(type) {
	case *sql.CreateView:
		name = tree.Name
	case *sql.CreateMaterializedView:
		name = tree.Name
	}
	view := x.catalog().View(x.idOf(name))
	if view == nil || r.Applied() < entry.Number {
		return nil, nil
	}
	entry.Settings["dialect"] = view.Settings.Dialect
	entry.Text, err = x.creation(&sql.ShowCreate{Name: name})
	return &entry, err
}
