package table

import (
	"encoding/binary"
	"reflect"
	"slices"

	"github.com/pgch/pgch/catalog"
	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/parts"
	"github.com/pgch/pgch/vexec/expr"
)

// Stored rows name their columns by id: a file in its directory, a chunk in its
// signature. So columns are added and dropped without rewriting any.

// classTypes has a type for each class, which is enough to step over a dropped column.
var classTypes = map[column.Class]*column.Type{
	column.Ints: column.TypeInt64, column.Floats: column.TypeFloat64, column.Wides: column.TypeInt128, column.Strings: column.TypeBytea,
}

const classBits = 2

// signatureOf encodes how many columns there are, then the id and class of each.
func signatureOf(columns []catalog.Column) string {
	signature := binary.AppendUvarint(nil, uint64(len(columns)))
	for _, c := range columns {
		signature = binary.AppendUvarint(signature, uint64(c.ID)<<classBits|uint64(c.Type.Class()))
	}
	return string(signature)
}

// chunkOf encodes rows lo to hi of a block, whose partition is in buf. It returns buf to use again.
func (d *definition) chunkOf(buf []byte, block *column.Batch, lo, hi int) (chunk, []byte) {
	split := len(buf)
	for _, v := range block.Cols {
		buf = appendColumn(buf, v, lo, hi)
	}
	both := string(buf)
	return chunk{table: d.ID, signature: d.signature, partition: both[:split], rows: hi - lo, data: both[split:]}, buf
}

// appendChunk adds a chunk's rows to dst, which has d's columns whichever the chunk has.
func (d *definition) appendChunk(dst *column.Batch, c chunk, decoder *chunkDecoder) error {
	if c.signature == d.signature {
		return decoder.appendRows(dst, c)
	}
	var ids []uint32
	var types []*column.Type
	in := cursor{rest: c.signature}
	for n := in.uvarint(); n > 0 && !in.bad; n-- {
		entry := in.uvarint()
		ids, types = append(ids, uint32(entry>>classBits)), append(types, classTypes[column.Class(entry&(1<<classBits-1))])
	}
	if in.bad {
		return errBadChunk
	}
	rows := column.NewBatch(types)
	if err := decoder.appendRows(rows, c); err != nil {
		return err
	}
	dst.Append(conform(rows, ids, d.stored, rows.Len))
	return nil
}

// conform returns a view of the first n rows of a batch, whose columns have the
// given ids, with the wanted columns instead.
func conform(rows *column.Batch, ids []uint32, wanted []parts.Column, n int) *column.Batch {
	view := &column.Batch{Cols: make([]*column.Vector, len(wanted)), Len: n}
	vectors := make([]column.Vector, len(wanted))
	for i, c := range wanted {
		v := &vectors[i]
		if at, ok := findID(ids, c.ID); ok {
			v.Borrow(rows.Cols[at], 0, n)
		} else {
			v.MakeConst(c.Absent, 0, n)
		}
		v.Type, view.Cols[i] = c.Type, v
	}
	return view
}

// findID tries first where an id is in a table that was never altered.
func findID(ids []uint32, id uint32) (at int, ok bool) {
	if at = int(id) - 1; at >= 0 && at < len(ids) && ids[at] == id {
		return at, true
	}
	at = slices.Index(ids, id)
	return at, at >= 0
}

func columnByID(table *catalog.Table, id uint32) *catalog.Column {
	if at := slices.IndexFunc(table.Columns, func(c catalog.Column) bool { return c.ID == id }); at >= 0 {
		return &table.Columns[at]
	}
	return nil
}

// readableAs reports whether rows stored under s can be read, and are in order, under next.
// All those rows agree in the columns for which uniform holds.
func (s *schema) readableAs(next *schema, uniform func(id uint32) bool) bool {
	// telling lists the columns of each expression that can tell rows apart.
	telling := func(of *schema, k key) (ids [][]uint32) {
		for _, e := range k.exprs {
			if read := pick(of.ids, expr.Columns(e)); slices.ContainsFunc(read, func(id uint32) bool { return !uniform(id) }) {
				ids = append(ids, read)
			}
		}
		return ids
	}
	sameColumns := func(a, b key) bool { return slices.EqualFunc(telling(s, a), telling(next, b), slices.Equal) }
	return s.Engine == next.Engine && sameColumns(s.orderKey, next.orderKey) &&
		len(s.partitionKey.exprs) == len(next.partitionKey.exprs) && sameColumns(s.partitionKey, next.partitionKey) &&
		!slices.ContainsFunc(next.Columns, func(c catalog.Column) bool {
			old := columnByID(s.Table, c.ID)
			return old != nil && !catalog.Holds(c.Type, old.Type)
		})
}

// sameWhereAbsent reports whether two columns show rows that were stored without them in the same way.
func sameWhereAbsent(a, b *catalog.Column) bool {
	return a.Deferred == b.Deferred && reflect.DeepEqual(a.Added, b.Added)
}

// tightens reports whether a row that was right under one definition of a table
// may be wrong under a later one.
func tightens(old, next *catalog.Table) bool {
	if old == nil || next == nil || old == next {
		return false
	}
	if old.Engine != next.Engine || !old.SameTTL(next) || !slices.Equal(old.OrderBy, next.OrderBy) || !slices.Equal(old.PartitionBy, next.PartitionBy) ||
		slices.ContainsFunc(next.Checks, func(c catalog.Check) bool {
			return !slices.ContainsFunc(old.Checks, func(before catalog.Check) bool { return before.Expr == c.Expr })
		}) {
		return true
	}
	// A column that changes its type is dropped and added.
	dropped := slices.ContainsFunc(old.Columns, func(c catalog.Column) bool { return columnByID(next, c.ID) == nil })
	return slices.ContainsFunc(next.Columns, func(c catalog.Column) bool {
		switch before := columnByID(old, c.ID); {
		case before != nil:
			return before.Type.Nullable && !c.Type.Nullable || !catalog.Holds(c.Type, before.Type) || !sameWhereAbsent(before, &c)
		case dropped || c.Identity != nil || c.Deferred:
			return true
		}
		return c.Added == nil && (c.Default != "" || !c.Type.Nullable && c.Postgres)
	})
}
