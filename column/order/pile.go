package order

import "github.com/pgch/pgch/column"

// Pile keeps copies of batches, in their shapes, until they are joined into one.
type Pile struct {
	batches []*column.Batch
	// Rows and Bytes are the size of what it holds.
	Rows, Bytes int
}

// Add takes a copy of a batch.
func (p *Pile) Add(b *column.Batch) {
	if b.Len > 0 {
		p.batches, p.Rows, p.Bytes = append(p.batches, b.Clone()), p.Rows+b.Len, p.Bytes+Size(b)
	}
}

// Take empties a pile that has rows.
func (p *Pile) Take() *column.Batch {
	joined := Join(p.batches)
	*p = Pile{}
	return joined
}
