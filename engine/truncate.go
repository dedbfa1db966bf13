package engine

import (
	"slices"

	"github.com/pgch/pgch/catalog"
	"github.com/pgch/pgch/sql"
	"github.com/pgch/pgch/sqlerr"
)

func (x *execution) truncate(st *sql.Truncate) error {
	if err := x.beginWriting("TRUNCATE TABLE"); err != nil {
		return err
	}
	for _, name := range st.Tables {
		found, ok, err := x.find(name, "relation", st.IfExists)
		if ok {
			if stored := x.definitions().Storage(found.ID); stored != nil && found.Index == nil {
				err = x.empty(stored, st.RestartIdentity)
			} else {
				err = sqlerr.New(sqlerr.WrongObjectType, "%q is not a table", found.Name)
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// empty truncates a table. A restarted identity gets a new sequence, so that a rollback finds the old one as it was.
func (x *execution) empty(def *catalog.Table, restart bool) error {
	if err := refuseDistributed(def); err != nil {
		return err
	}
	if err := x.txn.Truncate(def.ID); err != nil || !restart {
		return err
	}
	var change catalog.Change
	restarted := *def
	restarted.Columns = slices.Clone(def.Columns)
	for i, c := range def.Columns {
		if c.Identity != nil {
			identity := *c.Identity
			identity.Sequence, identity.Restart, restarted.Columns[i].Identity = x.engine.store.NewID(), nil, &identity
			change.Tables = []*catalog.Table{&restarted}
		}
	}
	return x.txn.Alter(change)
}
