package vexec

import "github.com/pgch/pgch/column/order"

// Bytes estimates the memory of the tables that the cache keeps, leaving out those of a few rows.
func (c *JoinCache) Bytes() (bytes int) {
	for _, joins := range [][]cachedJoin{c.earlier, c.latest} {
		for _, j := range joins {
			if rows := j.table.rows; rows != nil && rows.Len >= minFootprintRows {
				bytes += order.Size(rows) + rows.Len*j.table.rowBytes()
			}
		}
	}
	return bytes
}
