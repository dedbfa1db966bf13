package mv

import (
	"context"

	"github.com/pgch/pgch/budget"
	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/column/order"
)

const (
	// loadRows is the size of a bulk load's blocks. Smaller ones make more parts to
	// merge, and larger ones fall out of the cache while they are sorted.
	loadRows = 256 << 10
	// maxOutputRows bounds a view's output for one block, which a join can make
	// of any size. It is well above loadRows, so that most views fill one block.
	maxOutputRows = 1 << 20
	// maxBlockBytes cuts a block of wide rows sooner, and minBlockBytes is as far as little memory lowers that.
	maxBlockBytes, minBlockBytes = 64 << 20, 256 << 10
)

// blockBytes returns the size at which a statement cuts blocks.
func blockBytes(ctx context.Context) int {
	return int(max(minBlockBytes, min(maxBlockBytes, budget.From(ctx).Portion(48))))
}

// fillsBlock reports whether a pile has as much as a block of some rows may.
func fillsBlock(ctx context.Context, p *order.Pile, rows int) bool {
	return p.Rows >= rows || p.Bytes >= minBlockBytes && p.Bytes >= blockBytes(ctx)
}

// fewRows is the most rows for which reusing flat buffers beats keeping shapes.
const fewRows = 1024

// collector joins a view's output batches into one block. A few rows go into
// buffers that it reuses; more go on a pile, which keeps their dictionaries.
type collector struct {
	few  *column.Batch
	many order.Pile
}

func (c *collector) add(b *column.Batch) {
	if c.many.Rows == 0 && c.few.Len+b.Len <= fewRows {
		c.few.Append(b)
		return
	}
	if c.few.Len > 0 {
		c.many.Add(c.few)
		c.few.Reset()
	}
	c.many.Add(b)
}

// block returns the rows collected, which may be none, valid until reset.
func (c *collector) block() *column.Batch {
	if c.many.Rows == 0 {
		return c.few
	}
	return c.many.Take()
}

func (c *collector) reset() {
	if c.few.Len > 0 {
		c.few.Reset()
	}
}

// withDictionaries returns block with the text columns that repeat in sorted dictionaries.
// The table's part and every view then share that one round of hashing and sorting.
func withDictionaries(block *column.Batch) *column.Batch {
	encoded := &column.Batch{Cols: make([]*column.Vector, len(block.Cols)), Len: block.Len}
	for i, v := range block.Cols {
		if v.Type.IsText() && v.Shape != column.Const {
			v = order.EncodeRepeated(v)
		}
		encoded.Cols[i] = v
	}
	return encoded
}
