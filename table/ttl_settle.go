package table

import (
	"context"
	"errors"
	"slices"

	"github.com/pgch/pgch/catalog"
	"github.com/pgch/pgch/sqlerr"
)

// settlement is when a transaction made a table's expired rows stay so.
type settlement struct {
	table catalog.ID
	at    instant
}

// RelyOnExpiry makes Commit fail if the transaction changes a table's definition and, from
// now on, more expires under the committed one. Others would have seen that go and come back.
func (t *Txn) RelyOnExpiry(id catalog.ID) {
	t.settlements = append(t.settlements, settlement{id, t.store.clock.now()})
}

func (t *Txn) checkSettlements() error {
	if t.settlements == nil {
		return nil
	}
	latest := t.store.Snapshot()
	defer latest.Release()
	for _, settled := range t.settlements {
		def := latest.catalog.Table(settled.table)
		if next := t.catalog.Table(settled.table); def == nil || !def.HasTTL() || next == nil || next == def {
			continue
		}
		now, err := latest.table(def.ID)
		if err != nil {
			return err
		}
		earlier := latest.share()
		defer earlier.Release()
		earlier.catalog, earlier.committed, earlier.now = latest.catalog, latest.catalog, settled.at
		then, err := earlier.table(def.ID)
		if err != nil {
			return err
		}
		if now.deleted.rows() > then.deleted.rows() || slices.ContainsFunc(now.parts, now.resetsIn) {
			return conflict("More of table %q expired after its TTL was changed.", def.Name)
		}
	}
	return nil
}

// CheckTTL fails if a table's TTL, as the transaction has it, cannot be computed for one of its rows.
func (t *Txn) CheckTTL(id catalog.ID) (err error) {
	defer sqlerr.Recover(&err)
	snapshot := t.Snapshot()
	defer snapshot.Release()
	if _, err := snapshot.table(id); err != nil {
		return err
	}
	return t.Rely(snapshot, id)
}

// SettleExpired makes what has expired stay so under any later TTL. Values are
// reset in the files at once, which no reader can tell. Rows are deleted with the
// transaction, which then fails if another has added some.
func (t *Txn) SettleExpired(ctx context.Context, id catalog.ID) error {
	def := t.catalog.Table(id)
	if def == nil || !def.HasTTL() {
		return nil
	}
	return t.edit(id, func(e *Edit, s *schema) error {
		if err := errors.Join(t.Rely(e.Snapshot, id), e.deleteExpired(ctx, s)); err != nil {
			return err
		}
		reset := false
		for p, expiry := range e.view.expiries {
			if expiry.Reset <= e.view.now && !p.committed() {
				return sqlerr.Unsupported("changing the TTL of a table in a transaction that has inserted expired values into it")
			}
			reset = reset || expiry.Reset <= e.view.now
		}
		if !reset {
			return nil
		}
		return t.store.mergeAll(ctx, id, Optimization{Final: true, Separately: true}, swept{})
	})
}
