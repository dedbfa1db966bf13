package vexec

import (
	"math"
	"slices"
	"sync/atomic"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/column/kernel"
)

const (
	minCutRows = 16 * column.BlockRows
	// cutSamples and cutMargin make a cut miss hardly ever: the margin is six standard errors.
	cutSamples = 4096
	cutMargin  = 3 * 64
)

// cutWorker is one worker's memory for cutAround.
type cutWorker struct {
	ordinals     []int64
	flags, picks []uint32
	flat         column.Vector
}

// cutAround drops most of the stored rows that a sort would not put at positions lo to hi, by
// bounds on the first key that a sample suggests. It returns how many of those come before lo.
func (s *sorter) cutAround(r *run, lo, hi int) (before int, _ error) {
	var batches []*column.Batch
	rows := 0
	for i := range s.stores {
		batches, rows = append(batches, s.stores[i].batches...), rows+s.stores[i].rows
	}
	if _, refused := s.usage(); refused || s.overflowed.Load() || rows < minCutRows || hi > rows || hi-lo > rows/4 {
		return 0, nil
	}
	least, most, ok := s.boundsAround(batches, rows, lo, hi)
	if !ok {
		return 0, nil
	}
	var (
		workers       perWorker[cutWorker]
		below, within atomic.Int64
		picks         = make([][]uint32, len(batches))
	)
	workers.reserve(r)
	err := r.forEach(r.workers, len(batches), func(worker, i int) error {
		w, b := workers.of(worker), batches[i]
		w.ordinals = s.keys[0].ordinals(w.ordinals, b.Cols[s.keys[0].Column], &w.flat)
		w.flags, w.picks = column.Resize(w.flags, b.Len), column.Resize(w.picks, b.Len)
		if least > math.MinInt64 {
			kernel.InRange64(w.flags, w.ordinals, math.MinInt64, least-1)
			below.Add(int64(kernel.Sum32(w.flags)))
		}
		kernel.InRange64(w.flags, w.ordinals, least, most)
		picks[i] = slices.Clone(kernel.Select(w.picks, w.flags))
		within.Add(int64(len(picks[i])))
		return nil
	})
	if before = int(below.Load()); err != nil || before > lo || before+int(within.Load()) < hi {
		return 0, err
	}
	err = r.forEach(r.workers, len(batches), func(_, i int) error {
		var kept column.Batch
		kept.Gather(batches[i], picks[i])
		*batches[i] = kept
		return nil
	})
	for i := range s.stores {
		s.stores[i].rowStore = rowStore{}
	}
	for _, b := range batches {
		if b.Len > 0 {
			s.stores[0].keep(b)
		}
	}
	return before, err
}

// boundsAround returns ordinals that very likely enclose positions lo to hi, unless they enclose most rows.
func (s *sorter) boundsAround(batches []*column.Batch, rows, lo, hi int) (least, most int64, ok bool) {
	var sample, some []int64
	var picked, flat column.Vector
	var picks []uint32
	first := 0
	for _, b := range batches {
		for picks = picks[:0]; (len(sample)+len(picks))*rows/cutSamples < first+b.Len; {
			picks = append(picks, uint32((len(sample)+len(picks))*rows/cutSamples-first))
		}
		if first += b.Len; len(picks) > 0 {
			picked.Gather(b.Cols[s.keys[0].Column], picks)
			some = s.keys[0].ordinals(some, &picked, &flat)
			sample = append(sample, some...)
		}
	}
	slices.Sort(sample)
	least, most = math.MinInt64, math.MaxInt64
	if at := lo*cutSamples/rows - cutMargin; at >= 0 {
		least = sample[at]
	}
	if at := hi*cutSamples/rows + cutMargin; at < len(sample) {
		most = sample[at]
	}
	outside := slices.DeleteFunc(sample, func(x int64) bool { return least <= x && x <= most })
	return least, most, 2*len(outside) > cutSamples
}
