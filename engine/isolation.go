package engine

import (
	"sync"

	"github.com/pgch/pgch/catalog"
	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/engine/settings"
	"github.com/pgch/pgch/sql"
	"github.com/pgch/pgch/sqlerr"
	"github.com/pgch/pgch/table"
	"github.com/pgch/pgch/vexec"
)

// setMode changes a mode of this transaction, unless it is too late for that.
func (s *Session) setMode(name, value string) error {
	current, _ := s.Mode(name)
	if value != current && (s.queried || len(s.savepoints) > 0) && (name != settings.TransactionReadOnly || s.ReadOnly) {
		return sqlerr.New(sqlerr.ActiveTransaction, "%s must be set before any query or savepoint of the transaction", name)
	}
	s.Modes = s.WithMode(name, value)
	return nil
}

// setModes sets those that were written, for this transaction or, with the prefix "default_", for later ones.
func (x *execution) setModes(prefix string, written sql.TransactionModes) (err error) {
	for _, mode := range [][2]string{
		{settings.TransactionIsolation, written.Isolation}, {settings.TransactionReadOnly, written.ReadOnly}, {settings.TransactionDeferrable, written.Deferrable},
	} {
		if mode[1] != "" && err == nil {
			err = x.assign(prefix+mode[0], mode[1], false)
		}
	}
	return err
}

func (x *execution) setTransaction(st *sql.SetTransaction) error {
	if st.Session {
		return x.setModes("default_", st.TransactionModes)
	}
	x.warnOutsideBlock("SET TRANSACTION")
	return x.setModes("", st.TransactionModes)
}

// isolate fixes what the transaction sees, at its first statement that needs a snapshot.
func (s *Session) isolate(tree sql.Statement) {
	if s.queried {
		return
	}
	switch tree.(type) {
	case *sql.Begin, *sql.Commit, *sql.Rollback, *sql.Savepoint, *sql.Release, *sql.RollbackTo, *sql.SetTransaction,
		*sql.SetConstraints, *sql.Set, *sql.Reset, *sql.Show, *sql.Fetch, *sql.Unlisten:
		return
	}
	if s.queried = true; !s.RepeatsReads() {
		return
	}
	s.openTxn()
	s.txn.RepeatReads()
	s.txn.Snapshot().Release()
	if s.Isolation == settings.Serializable {
		s.serial = &footprint{read: map[catalog.ID]bool{}}
	}
}

// footprint makes a transaction serializable. One that only reads takes its place
// at its snapshot. One that writes takes its place at its commit, which fails if
// any table that it read has changed since the snapshot.
type footprint struct {
	wrote bool
	mu    sync.Mutex // a cursor's workers run while the session goes on
	read  map[catalog.ID]bool
}

// storage returns what a plan reads a snapshot through.
func (f *footprint) storage(snapshot *table.Snapshot) vexec.Storage {
	if f == nil {
		return snapshot
	}
	return watchedStorage{snapshot, f}
}

type watchedStorage struct {
	vexec.Storage
	*footprint
}

func (w watchedStorage) Segments(id uint64, final bool, columns []int) ([]column.SegmentOpener, error) {
	w.mu.Lock()
	w.read[catalog.ID(id)] = true
	w.mu.Unlock()
	return w.Storage.Segments(id, final, columns)
}

// protect makes the commit check what the transaction has read.
func (f *footprint) protect(txn *table.Txn) error {
	if f == nil || !f.wrote {
		return nil
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	snapshot := txn.Snapshot()
	defer snapshot.Release()
	for id := range f.read {
		if snapshot.Catalog().Table(id) == nil {
			continue
		}
		if err := txn.Rely(snapshot, id); err != nil {
			return err
		}
	}
	return nil
}
