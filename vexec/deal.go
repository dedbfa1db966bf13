package vexec

import "github.com/pgch/pgch/column"

// A large sort or window deals its rows into partitionCount pieces, to do each in the cache and on any core.
const (
	minDealtRows = 16 * column.BlockRows
	// dealtRows is how many rows are ordered by piece at a time: few enough to be shuffled within the cache.
	dealtRows = 8 * column.BlockRows
)

// pieces says, for every dealtRows of a batch, where each piece's rows start among them.
type pieces [][partitionCount + 1]uint32

// pieceChooser sets the piece of each of some rows. It belongs to one worker.
type pieceChooser func(pieces []uint32, rows *column.Batch) error

type dealer struct {
	choose          pieceChooser
	chosen          []uint32
	byPiece         buckets
	block, shuffled column.Batch
}

// deal moves the rows of all, which it must own, so that a piece is a few long stretches. A piece's rows keep their order.
func deal(r *run, all *column.Batch, newChooser func() pieceChooser) (pieces, error) {
	dealers := perWorker[dealer]{create: func() *dealer { return &dealer{choose: newChooser()} }}
	dealers.reserve(r)
	dealt := make(pieces, (all.Len+dealtRows-1)/dealtRows)
	return dealt, r.forEach(r.workers, len(dealt), func(worker, i int) error {
		d, first, end := dealers.of(worker), i*dealtRows, min(all.Len, (i+1)*dealtRows)
		d.chosen = column.Resize(d.chosen, end-first)
		for lo := first; lo < end; lo += column.BlockRows {
			d.block.Borrow(all, lo, min(end, lo+column.BlockRows))
			if err := d.choose(d.chosen[lo-first:][:d.block.Len], &d.block); err != nil {
				return err
			}
		}
		d.byPiece.fill(d.chosen, partitionCount)
		copy(dealt[i][:], d.byPiece.starts)
		d.block.Borrow(all, first, end)
		d.shuffled.Gather(&d.block, d.byPiece.rows)
		for col, v := range d.block.Cols {
			overwrite(v, d.shuffled.Cols[col])
		}
		return nil
	})
}

// overwrite copies src into a view that has its shape and size.
func overwrite(view, src *column.Vector) {
	if copy(view.Nulls, src.Nulls); view.Shape != column.Const {
		copy(view.Codes, src.Codes)
		copy(view.Ints, src.Ints)
		copy(view.Floats, src.Floats)
		copy(view.Wides, src.Wides)
		copy(view.Strings, src.Strings)
	}
}

// before returns how many rows the earlier pieces have.
func (p pieces) before(piece int) (rows int) {
	for i := range p {
		rows += int(p[i][piece])
	}
	return rows
}

func (p pieces) size(piece int) int { return p.before(piece+1) - p.before(piece) }

// rows lists those of a piece in buf.
func (p pieces) rows(buf []uint32, piece int) []uint32 {
	buf = column.Resize(buf, p.size(piece))
	rest := buf
	for i := range p {
		first, n := int(p[i][piece]), int(p[i][piece+1]-p[i][piece])
		rest = rest[len(countUp(rest, i*dealtRows+first, n)):]
	}
	return buf
}
