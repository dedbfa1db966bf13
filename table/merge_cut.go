package table

import (
	"slices"
	"sort"
	"strings"
	"sync"

	"github.com/pgch/pgch/column"
)

// samplesPerRange is how many keys a run gives for each range. A range then
// misses its intended size by a quarter at the very most.
const samplesPerRange = 4

// samples is the keys of rows stride, 2*stride and so on of every run.
type samples struct {
	key    key
	stride int
	values *column.Batch
	runs   []int // which run each is from
}

// planCuts adds the cuts between ranges. It picks them among sampled keys, so
// that ranges are even however keys are distributed. Finding a cut's exact rows
// is left to the first range that needs them.
func (m *merge) planCuts() error {
	cutKey := m.sortKey
	for i, r := range m.runs {
		if r.inMemory && r.rows > 0 {
			if err := m.sortRun(i); err != nil {
				return err
			}
		} else if !r.settled && r.rows > 0 {
			cutKey = m.orderKey // under other rules it was sorted by other columns after these
		}
	}
	if m.together != nil {
		cutKey = *m.together
	}
	s, err := m.sample(cutKey)
	if err != nil || len(s.runs) == 0 {
		return err
	}
	sorted := sortRows(s.values.Cols, s.values.Len)
	equalKeys := runsOf(s.values.Cols, sorted)
	ranges := (m.rows + m.rangeRows - 1) / m.rangeRows
	before, passed := make([]int, len(m.runs)), 0
	for i := 1; i < ranges; i++ {
		rank := len(sorted) * i / ranges
		if m.reshapes() {
			next, _ := slices.BinarySearch(equalKeys, uint32(rank+1))
			rank = int(equalKeys[next-1])
		}
		if rank == passed {
			continue
		}
		for ; passed < rank; passed++ {
			before[s.runs[sorted[passed]]]++
		}
		before, at := slices.Clone(before), int(sorted[rank])
		m.cuts = append(m.cuts, sync.OnceValues(func() ([]int, error) { return m.locate(s, at, before) }))
	}
	return nil
}

// sortRun puts in order the rows of a memory part, which are as they arrived.
func (m *merge) sortRun(i int) error {
	spans, err := m.runs[i].appendSpans(nil, 0, m.runs[i].rows)
	if err != nil {
		return err
	}
	rows := rowsOf(m.types, spans)
	keys, err := rows.key(m.sortKey)
	if err != nil {
		return err
	}
	sorted := sortRows(keys, rows.Len)
	for col := range rows.Cols {
		if rows.Cols[col], err = rows.gather(col, sorted); err != nil {
			return err
		}
	}
	m.runs[i].segments, m.runs[i].presorted = []column.SegmentOpener{rows.Opener()}, sorted
	return nil
}

func (m *merge) keysOf(r run, k key, lo, hi int) ([]*column.Vector, error) {
	spans, err := r.appendSpans(nil, lo, hi)
	if err != nil {
		return nil, err
	}
	return rowsOf(m.types, spans).key(k)
}

func (m *merge) sample(k key) (*samples, error) {
	s := &samples{key: k, stride: max(1, m.rangeRows/(samplesPerRange*len(m.runs))), values: column.NewBatch(k.types())}
	for i, r := range m.runs {
		for row := s.stride; row < r.rows; row += s.stride {
			values, err := m.keysOf(r, k, row, row+1)
			if err != nil {
				return nil, err
			}
			s.values.Append(&column.Batch{Cols: values, Len: 1})
			s.runs = append(s.runs, i)
			for _, v := range s.values.Cols {
				if last := v.Len - 1; v.Type.Class() == column.Strings {
					v.Strings[last] = strings.Clone(v.Strings[last]) // or it would pin a page of its dictionary
				}
			}
		}
	}
	return s, nil
}

// locate returns how many rows of each run come before the sample at, given how
// many of its samples do. Rows that may collapse are never parted. Otherwise
// equal keys are cut in the order of their runs, so that a table with few keys
// or none still has ranges of bounded size.
func (m *merge) locate(s *samples, at int, before []int) ([]int, error) {
	cut := make([]int, len(m.runs))
	for i, r := range m.runs {
		lo := before[i] * s.stride
		hi := min(lo+s.stride, r.rows)
		keys, err := m.keysOf(r, s.key, lo, hi)
		if err != nil {
			return nil, err
		}
		equalIsAfter := m.reshapes() || i > s.runs[at]
		cut[i] = lo + sort.Search(hi-lo, func(row int) bool {
			c := compareKeys(keys, row, s.values.Cols, at)
			return c > 0 || c == 0 && equalIsAfter
		})
	}
	return cut, nil
}
