package mv

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/pgch/pgch/budget"
	"github.com/pgch/pgch/catalog"
	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/planner"
	"github.com/pgch/pgch/sqlerr"
	"github.com/pgch/pgch/table"
	"github.com/pgch/pgch/vexec"
)

const (
	// maxJoinBytes bounds the groups of one join, and maxAllJoinBytes those of all, where memory is plentiful.
	maxJoinBytes    = 32 << 20
	maxAllJoinBytes = 256 << 20
	// joinRest is how long a join is left alone after its groups were too large or failed.
	joinRest = time.Minute
)

var errNotKept = errors.New("the groups of a join cannot be kept")

// keptJoin holds the groups of a join for one version of the other tables.
type keptJoin struct {
	*planner.JoinSummary
	all     *Joins
	view    catalog.ID
	current atomic.Pointer[joinVersion]

	// building guards the rest. A reader that finds it held does without the groups.
	building sync.Mutex
	// missed counts the rows that queries have read for want of the groups.
	missed int64
	rests  time.Time
}

// joinVersion is immutable once it is current.
type joinVersion struct {
	others []table.Stamp
	parts  map[table.SummaryPartID]*partGroups
	bytes  int64
}

// discarded is the last version of a join whose view has changed or gone.
var discarded = new(joinVersion)

type partGroups struct {
	*column.Batch
	bytes int64
}

// replace makes a version current, which may be nil, unless the join has been discarded.
func (j *keptJoin) replace(next *joinVersion) {
	for old := j.current.Load(); old != discarded; old = j.current.Load() {
		if j.current.CompareAndSwap(old, next) {
			j.all.bytes.Add(next.size() - old.size())
			return
		}
	}
}

func (v *joinVersion) size() int64 {
	if v == nil {
		return 0
	}
	return v.bytes
}

// joinInputs is what a snapshot has of a join's tables.
type joinInputs struct {
	others []table.Stamp
	parts  []table.SummaryPart
}

// inputs returns false if the other tables' rows are the snapshot's alone.
func (j *keptJoin) inputs(snapshot *table.Snapshot) (in joinInputs, ok bool) {
	for _, id := range j.Others() {
		stamp, ok := snapshot.Stamp(catalog.ID(id))
		if !ok {
			return in, false
		}
		in.others = append(in.others, stamp)
	}
	large := j.Large()
	parts, err := snapshot.SummaryParts(catalog.ID(large.Table), catalog.ID(large.Summary))
	return joinInputs{in.others, parts}, err == nil
}

// groups returns those that v has for a part and is right about, or nil.
func (v *joinVersion) groups(in joinInputs, part table.SummaryPart) *partGroups {
	if v == nil || !slices.Equal(v.others, in.others) {
		return nil
	}
	return v.parts[part.ID()]
}

func (v *joinVersion) missing(in joinInputs) []table.SummaryPart {
	return slices.DeleteFunc(slices.Clone(in.parts), func(p table.SummaryPart) bool { return v.groups(in, p) != nil })
}

// rows is planner.KeptJoin.Rows.
func (j *keptJoin) rows(ctx context.Context, snapshot *table.Snapshot, env *vexec.Env, otherwise int64) *planner.JoinedRows {
	in, ok := j.inputs(snapshot)
	if !ok || len(in.parts) == 0 {
		return nil
	}
	version := j.current.Load()
	if len(version.missing(in)) > 0 {
		if version = j.catchUp(ctx, snapshot, env, in, otherwise); version == nil {
			return nil
		}
	}
	large := j.Large()
	rows := &planner.JoinedRows{Uncovered: snapshot.Coverage(catalog.ID(large.Table), catalog.ID(large.Summary)).UncoveredRows}
	var all batches
	for _, part := range in.parts {
		if groups := version.groups(in, part); groups.Len > 0 {
			all, rows.Len = append(all, groups.Batch), rows.Len+int64(groups.Len)
		}
	}
	rows.From = all
	return rows
}

// catchUp returns a version with all of a snapshot's parts, or nil. It makes only groups that later
// snapshots can use too, and only once that costs no more than queries have spent without them.
func (j *keptJoin) catchUp(ctx context.Context, snapshot *table.Snapshot, env *vexec.Env, in joinInputs, otherwise int64) *joinVersion {
	if !j.building.TryLock() {
		return nil
	}
	defer j.building.Unlock()
	old := j.current.Load()
	missing := old.missing(in)
	if len(missing) == 0 {
		return old
	}
	latest := j.all.store.Snapshot()
	defer latest.Release()
	now, ok := j.inputs(latest)
	if !ok || old == discarded || !slices.Equal(now.others, in.others) || time.Now().Before(j.rests) {
		return nil
	}
	next, present := &joinVersion{others: in.others, parts: map[table.SummaryPartID]*partGroups{}}, map[table.SummaryPartID]bool{}
	for _, part := range now.parts {
		present[part.ID()] = true
	}
	for _, part := range slices.Concat(now.parts, in.parts) {
		if groups := old.groups(in, part); groups != nil && next.parts[part.ID()] == nil {
			next.parts[part.ID()], next.bytes = groups, next.bytes+groups.bytes
		}
	}
	var cost int64
	for _, part := range missing {
		if cost += part.Rows(); !present[part.ID()] {
			return nil
		}
	}
	if cost-j.missed > otherwise {
		j.missed += otherwise
		return nil
	}
	j.missed = 0
	if err := j.derive(ctx, snapshot, env, missing, next, min(maxJoinBytes, min(maxAllJoinBytes, budget.ProcessLimit()/32)-j.all.bytes.Load()+old.size())); err != nil {
		if ctx.Err() == nil {
			j.rests = time.Now().Add(joinRest)
			j.replace(nil)
		}
		return nil
	}
	j.replace(next)
	return next
}

// derive adds to a version the groups of some parts, in one run of the join. It fails once the version passes room bytes.
func (j *keptJoin) derive(ctx context.Context, snapshot *table.Snapshot, env *vexec.Env, parts []table.SummaryPart, into *joinVersion, room int64) (err error) {
	defer sqlerr.Recover(&err)
	bound, err := bindJoins(snapshot, j.view)
	i := slices.IndexFunc(bound, func(b planner.BoundJoin) bool { return b.Same(j.JoinSummary) })
	if err != nil || i < 0 {
		return errNotKept
	}
	sources, groups := make([]planner.Relation, len(parts)), make([]*partGroups, len(parts))
	for i, part := range parts {
		sources[i], groups[i] = planner.Relation{From: summaryPart{part}, Rows: part.Rows()}, &partGroups{Batch: column.NewBatch(j.Types())}
		into.parts[part.ID()] = groups[i]
	}
	var picked column.Batch
	return vexec.Compile(bound[i].Derive(sources)).Run(ctx, env, func(b *column.Batch) error {
		last, rowsOf := len(b.Cols)-1, map[int64][]uint32{}
		for row := range b.Len {
			part := b.Cols[last].Int(row)
			rowsOf[part] = append(rowsOf[part], uint32(row))
		}
		for part, rows := range rowsOf {
			picked.Gather(&column.Batch{Cols: b.Cols[:last], Len: b.Len}, rows)
			g := groups[part]
			g.Append(&picked)
			added := bytesFrom(g.Batch, g.Len-len(rows))
			g.bytes, into.bytes = g.bytes+added, into.bytes+added
		}
		if into.bytes > room {
			return errNotKept
		}
		return nil
	})
}

// bytesFrom estimates the memory of a flat batch's rows from one on.
func bytesFrom(b *column.Batch, first int) (bytes int64) {
	const perValue = 16 // a string's header, or the widest number
	for _, v := range b.Cols {
		if bytes += perValue * int64(b.Len-first); v.Type.Class() == column.Strings {
			for _, s := range v.Strings[first:] {
				bytes += int64(len(s))
			}
		}
	}
	return bytes
}

type summaryPart struct{ table.SummaryPart }

func (p summaryPart) Segments(_ *vexec.Env, columns []int) ([]column.SegmentOpener, error) {
	return p.SummaryPart.Segments(columns)
}

// batches is a relation in memory.
type batches []*column.Batch

func (list batches) Segments(env *vexec.Env, columns []int) (segments []column.SegmentOpener, err error) {
	for _, b := range list {
		more, err := vexec.Values{Rows: b}.Segments(env, columns)
		if err != nil {
			return nil, err
		}
		segments = append(segments, more...)
	}
	return segments, nil
}
