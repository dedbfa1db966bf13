package engine

import (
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
				err = x.txn.Truncate(stored.ID)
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
