package vexec

import "github.com/pgch/pgch/column"

// SizedStorage is a Storage that knows how wide its rows are.
type SizedStorage interface {
	// BlockBytes estimates the decoded size of the largest block of some columns. It may return 0 for narrow ones.
	BlockBytes(table uint64, columns []int) int
}

// workerBytes estimates what each worker of a scan takes. It is paid before anything is
// read, so that many scans of wide rows queue while they hold nothing.
func (op *scanOp) workerBytes(r *run, openers []column.SegmentOpener) (bytes int) {
	stored, ok := op.From.(Stored)
	if !ok || r.account == nil {
		return 0
	}
	if sized, ok := r.env.Storage.(SizedStorage); ok {
		const copies = 3 // for what expressions make of a block
		bytes = copies * sized.BlockBytes(stored.Table, op.Columns)
	}
	if stored.Final {
		const sortBytes, valueBytes = 48, 32
		for _, opener := range openers {
			bytes = max(bytes, opener.Rows*(sortBytes+valueBytes*len(op.Columns)))
		}
	}
	// More would be a part that FINAL need not merge, or strings that repeat and are not decoded.
	return min(bytes, int(r.account.Portion(10)))
}
