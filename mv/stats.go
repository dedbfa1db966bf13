package mv

import (
	"sync/atomic"
	"time"

	"github.com/pgch/pgch/catalog"
)

// Stats is the work of a view since startup, whether or not it was committed.
type Stats struct {
	// Runs counts blocks for a trigger view, and refreshes for a refreshable one.
	Runs, RowsIn, RowsOut, Errors atomic.Int64
	Nanoseconds                   atomic.Int64
	LastError                     atomic.Pointer[Failure]

	// committed says that the store has had the view, so that its absence is a drop. Writer.mu guards it.
	committed bool
}

// Failure is an error of a view, and when it came.
type Failure struct {
	Message string
	Time    time.Time
}

func (s *Stats) ran(started time.Time, rowsIn int64, err error) {
	s.Runs.Add(1)
	s.RowsIn.Add(rowsIn)
	s.Nanoseconds.Add(int64(time.Since(started)))
	if err != nil {
		s.Errors.Add(1)
		s.LastError.Store(&Failure{err.Error(), time.Now()})
	}
}

// Stats returns the live counters of a view.
func (w *Writer) Stats(view catalog.ID) *Stats {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.stats[view] == nil {
		w.forgetDropped()
		w.stats[view] = &Stats{committed: w.store.Catalog().View(view) != nil}
	}
	return w.stats[view]
}

func (w *Writer) forgetDropped() {
	cat := w.store.Catalog()
	for id, s := range w.stats {
		if cat.View(id) != nil {
			s.committed = true
		} else if s.committed {
			delete(w.stats, id)
		}
	}
}
