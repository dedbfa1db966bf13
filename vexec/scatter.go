package vexec

import (
	"math/bits"
	"sync"

	"github.com/zeebo/xxh3"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/vexec/spill"
)

const (
	// Rows are first dealt into 256 tapes. One that is still too large is dealt into 16, and
	// so on to maxScatterDepth: a million tapes in all, past which only equal keys stay together.
	firstScatterBits, laterScatterBits = 8, 4
	maxScatterDepth                    = 4
	// A worker deals so many rows at a time as give each tape a chunk of some length.
	maxStagedRows                  = 16 * column.BlockRows
	minStagedBytes, maxStagedBytes = 128 << 10, 8 << 20
)

// scatter deals rows into tapes by the hash of their keys. Each tape has a worker's rows in
// the order in which that worker added them. Scatters of one depth deal equal keys alike.
type scatter struct {
	file        *spill.File
	keys        []int
	depth       int
	stagedBytes int
	workers     []scatterWorker

	mu    sync.Mutex
	tapes []tape
}

type scatterWorker struct {
	staged *column.Batch
	bytes  int

	hashes  []uint64
	numbers []uint32
	byTape  buckets
	piece   column.Batch
	writer  spill.Writer
}

func newScatter(r *run, q *quota, keys []int, depth int) *scatter {
	width := laterScatterBits
	if depth == 0 {
		width = firstScatterBits
	}
	return &scatter{
		file: q.newFile(r), keys: keys, depth: depth, workers: make([]scatterWorker, r.workers), tapes: make([]tape, 1<<width),
		stagedBytes: min(max(r.share()/16/r.workers, minStagedBytes), maxStagedBytes),
	}
}

// add takes any number of rows.
func (s *scatter) add(worker int, b *column.Batch) error {
	w := &s.workers[worker]
	if w.staged == nil {
		w.staged = column.NewBatch(typesOfBatch(b))
	}
	w.staged.Append(b)
	for _, v := range w.staged.Cols {
		if w.bytes += 8 * b.Len; v.Type.Class() == column.Strings {
			for _, text := range v.Strings[v.Len-b.Len:] {
				w.bytes += 8 + len(text)
			}
		}
	}
	// The strings of a batch that a filter has thinned keep the whole batch's memory alive.
	if b.Len < sparseRows {
		ownStrings(w.staged, w.staged.Len-b.Len)
	}
	if w.staged.Len+column.BlockRows <= maxStagedRows && w.bytes < s.stagedBytes {
		return nil
	}
	return s.deal(w)
}

// flush writes what the workers have staged. None of them may be adding.
func (s *scatter) flush(r *run) error {
	return r.forEach(r.workers, len(s.workers), func(_, i int) error {
		defer func() { s.workers[i] = scatterWorker{} }()
		if w := &s.workers[i]; w.staged != nil && w.staged.Len > 0 {
			return s.deal(w)
		}
		return nil
	})
}

func (s *scatter) deal(w *scatterWorker) (err error) {
	w.hashes, w.numbers = column.Resize(w.hashes, w.staged.Len), column.Resize(w.numbers, w.staged.Len)
	for row := range w.hashes {
		w.hashes[row] = uint64(s.depth)
	}
	for _, key := range s.keys {
		hashValues(w.hashes, w.staged.Cols[key])
	}
	shift := 64 - bits.Len(uint(len(s.tapes)-1))
	for row, hash := range w.hashes {
		w.numbers[row] = uint32(hash >> shift)
	}
	w.byTape.fill(w.numbers, len(s.tapes))

	ends := make([]int, len(s.tapes))
	for i := range ends {
		w.piece.Gather(w.staged, w.byTape.of(i))
		if ends[i], err = w.writer.Add(s.file, &w.piece); err != nil {
			return err
		}
	}
	chunks, err := w.writer.Flush(s.file)
	if err != nil {
		return err
	}
	types, start := typesOfBatch(w.staged), 0
	w.staged.Reset()
	w.bytes = 0

	s.mu.Lock()
	defer s.mu.Unlock()
	for i, end := range ends {
		t := &s.tapes[i]
		t.file, t.types = s.file, types
		t.extend(chunks[start:end])
		start = end
	}
	return nil
}

// rows counts those that have been flushed. s may be nil.
func (s *scatter) rows() (rows int) {
	if s != nil {
		for i := range s.tapes {
			rows += s.tapes[i].rows
		}
	}
	return rows
}

// hashValues mixes a Flat key into hashes. Unlike words, values hash alike whatever has been interned.
func hashValues(hashes []uint64, v *column.Vector) {
	var before []uint64
	if len(v.Nulls) > 0 {
		before = append(before, hashes...)
	}
	switch v.Type.Class() {
	case column.Ints:
		for row, x := range v.Ints[:len(hashes)] {
			hashes[row] = mixHash(hashes[row], uint64(x))
		}
	case column.Floats:
		for row, x := range v.Floats[:len(hashes)] {
			hashes[row] = mixHash(hashes[row], uint64(column.FloatKey(x)))
		}
	case column.Wides:
		for row, x := range v.Wides[:len(hashes)] {
			hashes[row] = mixHash(mixHash(hashes[row], x.Lo), uint64(x.Hi))
		}
	case column.Strings:
		for row, x := range v.Strings[:len(hashes)] {
			hashes[row] = mixHash(hashes[row], xxh3.HashString(x))
		}
	}
	for row, null := range v.Nulls {
		if null {
			hashes[row] = mixHash(before[row], 0)
		}
	}
}

// mixHash has other constants than hashWords, so that the keys of one tape fill a table evenly.
func mixHash(hash, x uint64) uint64 {
	const odd = 0xbf58476d1ce4e5b9
	high, low := bits.Mul64((hash+1)*odd^x, 0x94d049bb133111eb)
	return (high ^ low) * odd
}
