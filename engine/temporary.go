package engine

import (
	"context"
	"slices"
	"strconv"

	"github.com/pgch/pgch/catalog"
	"github.com/pgch/pgch/sqlerr"
	"github.com/pgch/pgch/table"
)

// temporary is a session's own schema. It is stored like any other, from the first
// relation put in it until the session ends or, after a crash, the engine opens.
type temporary struct {
	schema string
	// used says that the schema may exist.
	used bool
	// onCommit holds the tables that each commit must empty or drop, and perhaps some that are gone.
	onCommit []catalog.ID
}

// newTemporary passes over any schema that a start on a full disk could not drop.
func (e *Engine) newTemporary() temporary {
	for {
		if schema := catalog.TemporarySchema + "_" + strconv.FormatUint(e.temporaries.Add(1), 10); e.store.Catalog().Schema(schema) == nil {
			return temporary{schema: schema}
		}
	}
}

// beforeCommit carries out ON COMMIT in a transaction that has written.
func (s *Session) beforeCommit() error {
	if len(s.temporary.onCommit) == 0 {
		return nil
	}
	cat, committed := s.txn.Catalog(), s.engine.store.Catalog()
	s.temporary.onCommit = slices.DeleteFunc(s.temporary.onCommit, func(id catalog.ID) bool {
		return cat.Table(id) == nil && committed.Table(id) == nil
	})
	snapshot := s.txn.Snapshot()
	defer snapshot.Release()
	doomed := newRemoval(cat)
	for _, id := range s.temporary.onCommit {
		switch t := cat.Table(id); {
		case t == nil:
		case t.OnCommit == catalog.DropTable:
			doomed.add(id)
		case snapshot.Rows(id) > 0:
			if err := s.txn.Truncate(id); err != nil {
				return err
			}
		}
	}
	doomed.cascade()
	return s.txn.Alter(catalog.Change{Drop: doomed.ids})
}

// discardTemporary drops the session's temporary relations as a part of its transaction.
func (s *Session) discardTemporary() error {
	if !s.temporary.used {
		return nil
	}
	s.openTxn()
	cat := s.txn.Catalog()
	doomed := newRemoval(cat)
	for _, id := range cat.Members(s.temporary.schema) {
		doomed.add(id)
	}
	doomed.cascade()
	return s.txn.Alter(catalog.Change{Drop: doomed.ids})
}

// endTemporary drops the schema of a session that has ended. If that fails, the next start does it.
func (s *Session) endTemporary() {
	if !s.temporary.used {
		return
	}
	s.temporary.used = false
	if err := dropSchemas(s.engine.store, func(name string) bool { return name == s.temporary.schema }); err != nil {
		s.engine.logger.Warn("a session's temporary tables stay until the next start", "error", err)
	}
}

// dropSchemas commits the removal of some schemas and all that is in them.
func dropSchemas(store *table.Store, wanted func(name string) bool) (err error) {
	for range maxAttempts {
		txn := store.Begin()
		doomed := newRemoval(txn.Catalog())
		for _, schema := range doomed.catalog.Schemas() {
			if wanted(schema.Name) {
				doomed.add(schema.ID)
			}
		}
		doomed.cascade()
		if err = txn.Alter(catalog.Change{Drop: doomed.ids}); err == nil {
			err = txn.Commit(context.Background())
		}
		if txn.Rollback(); err == nil || sqlerr.From(err).Code != sqlerr.SerializationFailure {
			break
		}
	}
	return err
}
