package engine

import (
	"github.com/pgch/pgch/sql"
	"github.com/pgch/pgch/sqlerr"
)

func (x *execution) deduplicationToken() string {
	if token := x.options.values["insert_deduplication_token"]; token != "" && x.options.on("insert_deduplicate") {
		return token
	}
	return ""
}

// deduplicated runs an INSERT or COPY into a table, and returns how many rows it
// added: none if the table has had one with the same insert_deduplication_token.
func (x *execution) deduplicated(name sql.TableName, returning bool, insert func() (int64, error)) (rows int64, err error) {
	token := x.deduplicationToken()
	if token == "" {
		return insert()
	}
	if returning {
		return 0, sqlerr.Unsupported("RETURNING with insert_deduplication_token")
	}
	x.openTxn()
	id, err := x.resolveStored(x.catalog(), name)
	if err != nil {
		return 0, err
	}
	stands, err := x.txn.Deduplicate(x.catalog().Storage(id).ID, token, func() (int64, error) {
		rows, err = insert()
		return rows, err
	})
	if !stands {
		rows = 0
	}
	return rows, err
}
