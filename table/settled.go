package table

import (
	"slices"

	"github.com/pgch/pgch/catalog"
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
