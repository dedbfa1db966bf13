package engine

import (
	"github.com/pgch/pgch/catalog"
	"github.com/pgch/pgch/mv"
	"github.com/pgch/pgch/sql"
	"github.com/pgch/pgch/sqlerr"
)

func (x *execution) deduplicationToken() string {
	if token := x.options.Get("insert_deduplication_token"); token != "" && x.options.On("insert_deduplicate") {
		return token
	}
	return ""
}

// deduplicated runs an INSERT or COPY into a table, and returns how many rows it
// added: none if the table has had one with the same insert_deduplication_token.
func (x *execution) deduplicated(name sql.TableName, returning bool, insert func() (int64, error)) (rows int64, err error) {
	x.askQuorum()
	token := x.deduplicationToken()
	if token == "" {
		if rows, err = insert(); err == nil {
			_, _, err = x.outbox.Load().Settle(x.ctx, 0)
		}
		return rows, err
	}
	if returning {
		return 0, sqlerr.Unsupported("RETURNING with insert_deduplication_token")
	}
	x.openTxn()
	cat := x.catalog()
	id, err := x.resolveStored(cat, name)
	if err != nil {
		return 0, err
	}
	def, remembers := cat.Storage(id), id
	if def.Distribution != nil { // each shard's local table remembers the token, whichever node a retry comes to
		if remembers, err = mv.LocalTable(cat, def, catalog.Insert); err != nil {
			return 0, err
		}
	}
	x.insertsInto = def.ID
	defer func() { x.insertsInto = 0 }()
	stands, err := x.txn.Deduplicate(cat.Storage(remembers).ID, token, func() (int64, error) {
		rows, err = insert()
		return rows, err
	})
	if err != nil {
		return 0, err
	}
	sent, added, err := x.outbox.Load().Settle(x.ctx, def.ID)
	if !stands {
		return added, err
	}
	return rows - sent + added, err
}
