package table

import "github.com/pgch/pgch/catalog"

// Latest is Catalog for a look that leaves what the transaction relies on as it is. If
// another commit has overtaken its changes, they can never hold, and are left out.
func (t *Txn) Latest() *catalog.Snapshot {
	latest := t.store.Catalog()
	if latest == t.base {
		return t.catalog
	}
	for _, a := range t.changes {
		if a.check(latest) != nil {
			return latest
		}
	}
	return latest.Apply(t.catalogChanges()...)
}
