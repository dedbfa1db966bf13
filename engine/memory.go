package engine

import (
	"runtime"

	"github.com/pgch/pgch/budget"
	"github.com/pgch/pgch/catalog"
	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/column/order"
	"github.com/pgch/pgch/vexec"
	"github.com/pgch/pgch/vexec/dict"
)

// flatBytes estimates the memory of a batch's rows once they are kept as Flat vectors.
func flatBytes(b *column.Batch) int64 {
	const headerBytes = 8 // by which a string's header exceeds an integer
	return int64(order.Size(b) + headerBytes*b.Len*len(b.Cols))
}

// hold pays for rows that the statement keeps to its end.
func (x *execution) hold(b *column.Batch) error {
	return x.process.Meter.Account.Grow(x.ctx, flatBytes(b))
}

// readDictionary loads a dictionary, within the memory of the statement and then of the server.
func (x *execution) readDictionary(view *catalog.View) (*dict.Dictionary, error) {
	const copies = 3 // of the rows, while they are indexed
	account, planning, paid := &x.process.Meter.Account, x.planning, int64(0)
	planning.Run = func(plan vexec.Node, emit func(*column.Batch) error) error {
		return x.run(plan, func(b *column.Batch) error {
			bytes := copies * flatBytes(b)
			if err := account.Grow(x.ctx, bytes); err != nil {
				return err
			}
			paid += bytes
			return emit(b)
		})
	}
	d, err := x.relations().LoadDictionary(planning, view)
	if account.Shrink(paid); err != nil {
		return nil, err
	}
	return d, x.payForDictionary(d)
}

// payForDictionary sets memory aside for as long as anything refers to a dictionary.
func (x *execution) payForDictionary(d *dict.Dictionary) error {
	const indexBytes = 16 // of each key
	account, rows := x.engine.pool.Aside(), d.Rows()
	if err := account.Grow(x.ctx, int64(order.Size(rows)+indexBytes*rows.Len)); err != nil {
		account.Close()
		return err
	}
	runtime.AddCleanup(d, (*budget.Account).Close, account)
	return nil
}

// spilling tells the statement's operators where and when to write what does not fit in memory.
func (x *execution) spilling() vexec.Spilling {
	return vexec.Spilling{Folder: x.engine.temporary, GroupBytes: x.options.GroupBytes, SortBytes: x.options.SortBytes}
}
