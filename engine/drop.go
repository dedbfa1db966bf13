package engine

import (
	"slices"
	"strings"

	"github.com/pgch/pgch/catalog"
	"github.com/pgch/pgch/sql"
	"github.com/pgch/pgch/sqlerr"
)

var dropNouns = map[sql.ObjectKind]string{sql.TableObject: "table", sql.ViewObject: "view", sql.MaterializedViewObject: "materialized view"}

func (x *execution) drop(st *sql.Drop) (string, error) {
	noun := dropNouns[st.Kind]
	tag := "DROP " + strings.ToUpper(noun)
	if err := x.beginWriting(tag); err != nil {
		return "", err
	}
	cat := x.catalog()
	var doomed []catalog.ID
	add := func(id catalog.ID) {
		if !slices.Contains(doomed, id) {
			doomed = append(doomed, id)
			if storage := cat.Storage(id); storage.Owner == id {
				doomed = append(doomed, storage.ID)
			}
		}
	}
	for _, name := range st.Names {
		id, found, err := x.findToRemove(cat, name, noun, st.IfExists)
		switch {
		case err != nil:
			return "", err
		case !found:
		case st.Kind != sql.TableObject && cat.View(id) == nil:
			return "", sqlerr.New(sqlerr.WrongObjectType, "%q is not a %s", name.Name, noun).WithHint("Use DROP TABLE to remove a table.")
		default:
			add(id)
		}
	}
	for i := 0; i < len(doomed); i++ {
		for _, view := range cat.Dependents(doomed[i]) {
			if slices.Contains(doomed, view.ID) {
				continue
			}
			if !st.Cascade {
				return "", sqlerr.New(sqlerr.DependentObjectsStillExist, "cannot drop %s %s because materialized view %s depends on it",
					noun, cat.Name(doomed[i]), view.Name).WithHint("Use DROP ... CASCADE to drop the dependent views too.")
			}
			x.notify(sqlerr.New(sqlerr.SuccessfulCompletion, "drop cascades to materialized view %s", view.Name))
			add(view.ID)
		}
	}
	if len(doomed) == 0 {
		return tag, nil
	}
	return tag, x.txn.Alter(catalog.Change{Drop: doomed})
}

// findToRemove resolves a name that, under IF EXISTS, may be missing.
func (x *execution) findToRemove(cat *catalog.Snapshot, name sql.TableName, noun string, ifExists bool) (id catalog.ID, found bool, err error) {
	id, err = x.resolveStored(cat, name)
	if err == nil || sqlerr.From(err).Code != sqlerr.UndefinedTable {
		return id, err == nil, err
	}
	if !ifExists {
		missing := *sqlerr.From(err)
		missing.Message = strings.Replace(missing.Message, "relation", noun, 1)
		return 0, false, &missing
	}
	x.notify(sqlerr.New(sqlerr.SuccessfulCompletion, "%s %q does not exist, skipping", noun, name.Name))
	return 0, false, nil
}

func (x *execution) truncate(st *sql.Truncate) error {
	if err := x.beginWriting("TRUNCATE TABLE"); err != nil {
		return err
	}
	cat := x.catalog()
	for _, name := range st.Tables {
		id, found, err := x.findToRemove(cat, name, "relation", st.IfExists)
		if found {
			err = x.txn.Truncate(cat.Storage(id).ID)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (x *execution) optimize(st *sql.Optimize) error {
	if err := x.checkWritable("OPTIMIZE"); err != nil {
		return err
	}
	if x.txn != nil {
		return sqlerr.New(sqlerr.ActiveTransaction, "OPTIMIZE cannot run in a transaction that has written").
			WithHint("It merges committed rows only. Put COMMIT before it, or send it on its own.")
	}
	cat := x.catalog()
	id, err := x.resolveStored(cat, st.Table)
	if err != nil {
		return err
	}
	return x.engine.store.Optimize(x.ctx, cat.Storage(id).ID, st.Final)
}
