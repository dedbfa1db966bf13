package mv

import (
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
	// maxBlockBytes cuts a block of wide rows sooner.
	maxBlockBytes = 64 << 20
)

// pile keeps copies of batches, in their shapes, until they are joined into one block.
type pile struct {
	batches     []*column.Batch
	rows, bytes int
}

func (p *pile) add(b *column.Batch) {
	p.batches = append(p.batches, b.Clone())
	p.rows, p.bytes = p.rows+b.Len, p.bytes+order.Size(b)
}

func (p *pile) full(rows int) bool { return p.rows >= rows || p.bytes >= maxBlockBytes }

// fewRows is the most rows for which reusing flat buffers beats keeping shapes.
const fewRows = 1024

// collector joins a view's output batches into one block. A few rows go into
// buffers that it reuses; more go on a pile, which keeps their dictionaries.
type collector struct {
	few  *column.Batch
	many pile
}

func (c *collector) add(b *column.Batch) {
	if c.many.rows == 0 && c.few.Len+b.Len <= fewRows {
		c.few.Append(b)
		return
	}
	if c.few.Len > 0 {
		c.many.add(c.few)
		c.few.Reset()
	}
	c.many.add(b)
}

// block returns the rows collected, which may be none, valid until reset.
func (c *collector) block() *column.Batch {
	if c.many.rows == 0 {
		return c.few
	}
	block := order.Join(c.many.batches)
	c.many = pile{}
	return block
}

func (c *collector) reset() {
	if c.few.Len > 0 {
		c.few.Reset()
	}
}

// withDictionaries returns block with its text columns in sorted dictionaries.
// The table's part and every view then share that one round of hashing and sorting.
func withDictionaries(block *column.Batch) *column.Batch {
	encoded := &column.Batch{Cols: make([]*column.Vector, len(block.Cols)), Len: block.Len}
	for i, v := range block.Cols {
		if v.Type.IsText() && v.Shape != column.Const {
			v = order.Encode(v)
		}
		encoded.Cols[i] = v
	}
	return encoded
}
