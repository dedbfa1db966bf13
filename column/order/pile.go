package order

import "github.com/pgch/pgch/column"

// Pile keeps copies of batches, until they are joined into one.
type Pile struct {
	batches []*column.Batch
	// varied marks the columns whose strings have turned out to repeat little.
	varied []bool
	// Rows and Bytes are the size of what it holds.
	Rows, Bytes int
}

const (
	// minEncodedRows is enough to tell whether strings repeat.
	minEncodedRows = 1024
	// A dictionary for each batch is cheap to merge if its entries have minRepeats rows on average.
	minRepeats = 8
)

// Add takes a copy of a batch. Strings that repeat much are encoded now, while they
// are in the cache, which also spares the collector a pointer for each row.
func (p *Pile) Add(b *column.Batch) {
	if b.Len == 0 {
		return
	}
	if p.varied == nil {
		p.varied = make([]bool, len(b.Cols))
	}
	kept := &column.Batch{Cols: make([]*column.Vector, len(b.Cols)), Len: b.Len}
	for i, v := range b.Cols {
		if b.Len >= minEncodedRows && v.Shape == column.Flat && v.Type.IsText() && !p.varied[i] {
			encoded := Encode(v)
			if p.varied[i] = encoded.Dict.Len() > b.Len/minRepeats; !p.varied[i] {
				kept.Cols[i] = encoded
				continue
			}
		}
		kept.Cols[i] = v.Clone()
	}
	p.batches, p.Rows, p.Bytes = append(p.batches, kept), p.Rows+b.Len, p.Bytes+Size(b)
}

// Take empties a pile that has rows.
func (p *Pile) Take() *column.Batch {
	joined := Join(p.batches)
	*p = Pile{}
	return joined
}
