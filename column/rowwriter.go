package column

import (
	"runtime"
	"sync"

	"github.com/pgch/pgch/sqlerr"
)

// RowEncoder appends a row of some vectors, none of which is a Dict. If it fails, it
// returns dst as it was. It is for one goroutine.
type RowEncoder func(dst []byte, vectors []*Vector, row int) ([]byte, error)

// RowWriter encodes the rows of batches, those of a large one on several cores. It is for one goroutine.
type RowWriter struct {
	NewEncoder func() RowEncoder
	// Emit borrows some whole rows, with the place where each ends. It is called in their order, by Write's caller.
	Emit func(text []byte, ends []int) error

	vectors []*Vector
	flat    []Vector
	lanes   []*lane
}

const (
	// pieceValues take many times as long to encode as a goroutine takes to wake.
	pieceValues = 12 << 10
	// pieceBytes is where a lane stops and waits, so that long values take bounded memory.
	pieceBytes = 256 << 10
	maxLanes   = 8
)

// A lane encodes one piece of a batch at a time.
type lane struct {
	encode    RowEncoder
	row, stop int
	*encodedRows
	err     error
	running sync.WaitGroup
}

type encodedRows struct {
	text []byte
	ends []int
}

var rowBuffers = sync.Pool{New: func() any { return new(encodedRows) }}

// Write emits a batch's rows up to the first that fails.
func (w *RowWriter) Write(b *Batch) error {
	w.load(b)
	step := 1 + pieceValues/max(1, len(b.Cols))
	pieces, count := (b.Len+step-1)/step, 1
	if pieces > 1 && runtime.GOMAXPROCS(0) > 1 {
		count = min(pieces, runtime.GOMAXPROCS(0)+1, maxLanes)
	}
	for len(w.lanes) < count {
		w.lanes = append(w.lanes, &lane{encode: w.NewEncoder()})
	}
	lanes := w.lanes[:count]
	begin := func(piece int) {
		l := lanes[piece%count]
		if l.row, l.stop = piece*step, min(b.Len, (piece+1)*step); count == 1 {
			l.fill(w.vectors)
		} else {
			l.running.Go(func() { l.fill(w.vectors) })
		}
	}
	for _, l := range lanes {
		l.encodedRows = rowBuffers.Get().(*encodedRows)
	}
	defer endLanes(lanes)
	for piece := range min(pieces, count) {
		begin(piece)
	}
	for piece := range pieces {
		if err := w.drain(lanes[piece%count]); err != nil {
			return err
		}
		if piece+count < pieces {
			begin(piece + count)
		}
	}
	return nil
}

// load decodes dictionaries, which are cheaper to read a column at a time, and not all safe to share.
func (w *RowWriter) load(b *Batch) {
	w.vectors = append(w.vectors[:0], b.Cols...)
	for i, v := range w.vectors {
		if v.Shape == Dict {
			w.flat = Resize(w.flat, len(b.Cols))
			w.vectors[i] = v.Flatten(&w.flat[i])
		}
	}
}

// drain emits a lane's piece, and encodes any rows of it that are left.
func (w *RowWriter) drain(l *lane) error {
	for l.running.Wait(); ; l.fill(w.vectors) {
		if len(l.ends) > 0 {
			if err := w.Emit(l.text[:l.ends[len(l.ends)-1]], l.ends); err != nil {
				return err
			}
		}
		if l.err != nil || l.row == l.stop {
			return l.err
		}
	}
}

func (l *lane) fill(vectors []*Vector) {
	text, ends, row := l.text[:0], l.ends[:0], l.row
	var err error
	defer func() { l.text, l.ends, l.row, l.err = text, ends, row, err }()
	defer sqlerr.Recover(&err)
	for first := row; row < l.stop && len(text) < pieceBytes; row++ {
		if (row-first)%TouchRows == 0 {
			TouchRowsFrom(vectors, row)
		}
		if text, err = l.encode(text, vectors, row); err != nil {
			return
		}
		ends = append(ends, len(text))
	}
}

func endLanes(lanes []*lane) {
	for _, l := range lanes {
		if l.running.Wait(); cap(l.text) <= 2*pieceBytes {
			rowBuffers.Put(l.encodedRows)
		}
		l.encodedRows = nil
	}
}
