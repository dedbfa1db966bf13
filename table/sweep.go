package table

import (
	"context"
	"errors"
	"slices"

	"github.com/pgch/pgch/catalog"
	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/sqlerr"
)

// A sweep deletes rows that only a look at all those with one key can condemn.
// It masks them as DELETE does, and leaves the rewriting to merges.

// verdict lists the rows to delete. They are sorted by a key, whose runs start at starts.
type verdict func(rows *rowSet, sorted, starts []uint32) ([]uint32, error)

// sweep shows judge the stored rows of each set of parts, range by range and sorted by a key that begins with orderKey.
func (e *Edit) sweep(ctx context.Context, s *schema, sets [][]*part, by key, judge verdict) error {
	reader := e.view.reader(append(slices.Clone(s.all), column.RowID), e.view.masked)
	limits := &e.txn.store.limits
	for _, parts := range sets {
		m, err := newMerge(s.keeping(s.orderKey), parts, reader, limits.finalRows, limits.rangeBytes)
		if err != nil {
			return err
		}
		for index := range m.ranges() {
			rows, err := m.rangeAt(ctx, index)
			if err == nil && rows.Len > 0 {
				err = e.sweepRange(rows.rowSet, by, judge)
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}

func (e *Edit) sweepRange(rows *rowSet, by key, judge verdict) error {
	keys, err := rows.key(by)
	if err != nil {
		return err
	}
	sorted, starts := sortIntoRuns(keys, rows.Len)
	doomed, err := judge(rows, sorted, starts)
	if err != nil || len(doomed) == 0 {
		return err
	}
	ids, err := rows.gather(len(rows.Cols)-1, doomed)
	if err == nil {
		e.Delete(ids, nil)
	}
	return err
}

func (t *Txn) edit(id catalog.ID, change func(*Edit, *schema) error) (err error) {
	defer sqlerr.Recover(&err)
	e, err := t.Edit(id)
	if err != nil {
		return err
	}
	defer e.Close()
	s, err := e.view.schema()
	if err != nil {
		return err
	}
	if err := change(e, s); err != nil {
		return err
	}
	return e.Finish()
}

// edit commits a change of its own, trying again if another overtakes it. An unknown table needs none.
func (s *Store) edit(ctx context.Context, id catalog.ID, change func(*Edit, *schema) error) error {
	for {
		t := s.Begin()
		err := t.edit(id, change)
		if err == nil {
			err = t.Commit(ctx)
		}
		switch t.Rollback(); {
		case err == errNoTable:
			return nil
		case !errors.Is(err, ErrRowsChanged) && !errors.Is(err, ErrCatalogChanged) || ctx.Err() != nil:
			return err
		}
	}
}

func (e *Edit) deleteExpired(ctx context.Context, s *schema) error {
	view := e.view
	if !view.anyExpired(view.parts) {
		return nil
	}
	if !s.ttl.late {
		for i, p := range view.parts {
			e.deleted[i] = view.deleted[p].minus(view.masked[p])
		}
		return nil
	}
	sets, err := s.rivals(view.parts)
	if err != nil {
		return err
	}
	sets = slices.DeleteFunc(sets, func(parts []*part) bool { return !view.anyExpired(parts) })
	return e.sweep(ctx, s, sets, s.sortKey, func(rows *rowSet, sorted, starts []uint32) ([]uint32, error) {
		if s.Engine.PicksRows() {
			return s.expiredVersions(rows, sorted, starts, view.now)
		}
		return s.expiredGroups(rows, sorted, starts, view.now)
	})
}

func (v *tableView) anyExpired(parts []*part) bool {
	return slices.ContainsFunc(parts, func(p *part) bool { return v.deleted[p].len() > v.masked[p].len() })
}

// deleteTimes returns when each row is deleted, given a batch of the columns in reads.
func (l *lifetime) deleteTimes(rows *column.Batch, columns []int, width int) ([]instant, error) {
	wide := column.Batch{Cols: make([]*column.Vector, width), Len: rows.Len}
	for _, col := range l.reads {
		wide.Cols[col] = rows.Cols[slices.Index(columns, col)]
	}
	t := l.timer()
	defer l.timers.Put(t)
	times, err := t.first(t.deletes, &wide, always)
	return slices.Clone(times), err
}

// expiredVersions lists the rows that have expired, and with them all others of their key unless one that is kept has not.
func (s *schema) expiredVersions(rows *rowSet, sorted, starts []uint32, now instant) (doomed []uint32, err error) {
	read, err := rows.project(s.ttl.reads)
	if err != nil {
		return nil, err
	}
	times, err := s.ttl.deleteTimes(read, s.ttl.reads, len(s.all))
	if err != nil {
		return nil, err
	}
	expired := func(row uint32) bool { return times[row] <= now }
	err = s.eachOutcome(rows, sorted, starts, func(run, kept []uint32) {
		if slices.ContainsFunc(run, expired) {
			lives := len(kept) > 0 && !expired(kept[len(kept)-1])
			for _, row := range run {
				if !lives || expired(row) || !slices.Contains(kept, row) {
					doomed = append(doomed, row)
				}
			}
		}
	})
	return doomed, err
}

// eachOutcome visits each run of rows with those of them that the engine keeps.
func (s *schema) eachOutcome(rows *rowSet, sorted, starts []uint32, visit func(run, kept []uint32)) error {
	kept, err := s.winners(rows, sorted, starts)
	if err != nil {
		return err
	}
	for i, start := range starts[:len(starts)-1] {
		run, n := sorted[start:starts[i+1]], 0
		for _, row := range run {
			if n < len(kept) && kept[n] == row {
				n++
			}
		}
		visit(run, kept[:n])
		kept = kept[n:]
	}
	return nil
}

// expiredGroups lists the rows that add up to one that has expired.
func (s *schema) expiredGroups(rows *rowSet, sorted, starts []uint32, now instant) (doomed []uint32, err error) {
	g := newGroups(starts)
	merged, err := s.collapse(rows, sorted, g, projection{columns: s.ttl.reads, keepZeros: true})
	if err != nil {
		return nil, err
	}
	times, err := s.ttl.deleteTimes(merged, s.ttl.reads, len(s.all))
	for group, at := range times {
		if lo, hi := g.bounds(group); at <= now {
			doomed = append(doomed, sorted[lo:hi]...)
		}
	}
	return doomed, err
}

// deleteTombstones deletes the rows of some parts whose key's latest version is marked
// is_deleted. If other parts have versions too, the mark has to stay.
func (e *Edit) deleteTombstones(ctx context.Context, s *schema, chosen func(*part) bool) error {
	sets, err := s.rivals(e.view.parts)
	if err != nil {
		return err
	}
	sets = slices.DeleteFunc(sets, func(parts []*part) bool { return !slices.ContainsFunc(parts, chosen) })
	return e.sweep(ctx, s, sets, s.sortKey, func(rows *rowSet, sorted, starts []uint32) (doomed []uint32, err error) {
		marks, err := rows.project([]int{s.isDeleted, len(s.all)})
		if err != nil {
			return nil, err
		}
		elsewhere := func(row uint32) bool { return !chosen(e.view.parts[marks.Cols[1].Int(int(row))>>rowBits]) }
		err = s.eachOutcome(rows, sorted, starts, func(run, kept []uint32) {
			if marks.Cols[0].Int(int(kept[0])) != 0 && !slices.ContainsFunc(run, elsewhere) {
				doomed = append(doomed, run...)
			}
		})
		return doomed, err
	})
}

// deleteDuplicates deletes from some partitions all but the first of the rows that agree in the sorting key and some columns.
func (e *Edit) deleteDuplicates(ctx context.Context, s *schema, chosen func(*part) bool, columns []int) error {
	sets := slices.DeleteFunc(byPartition(e.view.parts), func(parts []*part) bool { return !chosen(parts[0]) })
	return e.sweep(ctx, s, sets, s.orderKeyWith(columns), func(_ *rowSet, sorted, starts []uint32) (doomed []uint32, _ error) {
		for i, start := range starts[:len(starts)-1] {
			doomed = append(doomed, sorted[start+1:starts[i+1]]...)
		}
		return doomed, nil
	})
}
