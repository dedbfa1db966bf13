package engine

import (
	"slices"

	"github.com/pgch/pgch/engine/settings"
	"github.com/pgch/pgch/sqlerr"
	"github.com/pgch/pgch/table"
)

// maxSavepoints bounds the states that a transaction keeps to return to.
const maxSavepoints = 100_000

type savepoint struct {
	name               string
	storage            *table.Savepoint
	settings, onCommit *settings.Values
	readOnly           bool
	backfills          int
}

func (s *Session) setSavepoint(name string) error {
	switch {
	case s.status != inBlock:
		return errNoBlock("SAVEPOINT")
	case len(s.savepoints) == maxSavepoints:
		return sqlerr.New(sqlerr.ProgramLimitExceeded, "a transaction can have at most %d savepoints at once", maxSavepoints).
			WithHint("RELEASE those that are no longer needed.")
	}
	s.openTxn()
	s.savepoints = append(s.savepoints, savepoint{name, s.txn.Savepoint(), s.settings, s.onCommit, s.ReadOnly, len(s.backfills)})
	return nil
}

// findSavepoint returns the place of the latest savepoint with a name.
func (s *Session) findSavepoint(command, name string) (int, error) {
	if s.status < inBlock {
		return 0, errNoBlock(command)
	}
	for i, sp := range slices.Backward(s.savepoints) {
		if sp.name == name {
			return i, nil
		}
	}
	return 0, sqlerr.New(sqlerr.InvalidSavepoint, "savepoint %q does not exist", name)
}

func (s *Session) releaseSavepoint(name string) error {
	i, err := s.findSavepoint("RELEASE SAVEPOINT", name)
	if err != nil {
		return err
	}
	s.txn.Release(s.savepoints[i].storage)
	s.ReadOnly, s.savepoints = s.savepoints[i].readOnly, s.savepoints[:i]
	for _, p := range s.portals {
		p.depth = min(p.depth, i)
	}
	return nil
}

func (s *Session) rollbackToSavepoint(name string) error {
	i, err := s.findSavepoint("ROLLBACK TO SAVEPOINT", name)
	if err != nil {
		return err
	}
	s.undoTo(&s.savepoints[i])
	s.closePortals(func(p *Portal) bool { return p.depth > i })
	s.status, s.savepoints = inBlock, s.savepoints[:i+1]
	return nil
}

func (s *Session) undoTo(sp *savepoint) {
	s.txn.RollbackTo(sp.storage)
	s.endBackfills(sp.backfills)
	s.settings, s.onCommit, s.ReadOnly = sp.settings, sp.onCommit, sp.readOnly
}
