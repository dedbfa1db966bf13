package table

import (
	"context"
	"errors"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/pgch/pgch/sqlerr"
)

// job replaces parts of one table by merged ones, in one commit.
type job struct {
	def *definition
	// merges is runs of neighbours, each to become one part. The job holds their files.
	merges [][]*part
	// flushed is the table's new position in the log, if the job is a flush.
	flushed uint64
	workers int
	// apart means that the job only sorts, whatever the engine, because rows are being deleted.
	apart bool
	// forTTL marks the cleaner's jobs.
	forTTL bool
	swept  swept
	// stale is set if the job has ended and changed nothing, since its parts were gone.
	stale bool

	started  time.Time
	progress progress

	// cancel is nil unless the job is a background merge. done is closed when a merge ends.
	cancel context.CancelFunc
	done   chan struct{}
}

func (j *job) inputs() []*part { return slices.Concat(j.merges...) }

// staleIn reports whether any of the job's parts is gone.
func (j *job) staleIn(l *layout) bool {
	state := l.tables[j.def.ID]
	if state == nil {
		return true
	}
	missing := setOf(j.inputs())
	for _, p := range state.parts {
		delete(missing, p)
	}
	return len(missing) > 0
}

var (
	// errStale means that a job's parts were dropped while it ran.
	errStale = errors.New("the parts to replace are gone")
	// errCollapsed means that a job collapsed rows that have since had to stay apart.
	errCollapsed = errors.New("the rows changed while they were collapsed")
)

// rewrite runs a job. One that has become pointless succeeds and changes nothing.
func (s *Store) rewrite(ctx context.Context, j *job) error {
	j.apart = j.apart || s.editors.any(j.def.ID) || j.flushed != 0 && s.merger.isPaused(j.def.ID, false)
	err := s.attempt(ctx, j)
	if err == errCollapsed {
		j.apart = true
		err = s.attempt(ctx, j)
	}
	if j.stale = err == errStale; j.stale {
		return nil
	}
	return err
}

func (s *Store) attempt(ctx context.Context, j *job) (err error) {
	defer sqlerr.Recover(&err)
	now := s.clock.now() // first, so that the TTL below was in force at that time or later
	before := s.current.Load().tables[j.def.ID]
	if before == nil {
		return errStale
	}
	schema, err := before.schema()
	if err != nil {
		return err
	}
	// The inputs take no more rows.
	view := &tableView{definition: before.definition, parts: j.inputs(), deleted: before.deleted, sequence: lastSequence, now: now}
	if err := view.expire(); err != nil {
		return err
	}
	if schema.ttl != nil && schema.ttl.late {
		view.deleted = view.masked
	}
	if j.apart {
		schema = schema.apart()
	} else if schema.ttl != nil && slices.ContainsFunc(view.parts, func(p *part) bool { return view.expiries[p].RollUp <= now }) {
		schema = schema.keeping(schema.rollUpKey())
	}
	out := output{store: s, schema: schema}
	defer out.abort()
	trails := make([]*trail, len(j.merges))
	workers, workCtx := errgroup.WithContext(ctx)
	workers.SetLimit(j.workers)
	for i, inputs := range j.merges {
		workers.Go(func() (err error) {
			defer sqlerr.Recover(&err)
			trails[i], err = s.mergeInto(workCtx, &out, inputs, view, j)
			return err
		})
	}
	if err := workers.Wait(); err != nil {
		return err
	}
	merged, err := out.finish()
	if err != nil {
		return err
	}
	defer releaseFiles(merged)
	s.deriveMerged(ctx, schema, j.merges, view.deleted, merged)
	if err := s.dir.sync(); err != nil {
		return err
	}
	r := &request{record: record{remove: j.inputs(), flushed: j.flushed, add: merged}}
	if !schema.reshapes() {
		r.successors = j.successors(trails, view.deleted, merged)
	}
	r.check = func(l *layout, r *record) error {
		if j.staleIn(l) {
			return errStale
		}
		after := l.tables[j.def.ID]
		if schema.reshapes() && (s.editors.any(j.def.ID) || after.signature != before.signature ||
			slices.ContainsFunc(r.remove, func(p *part) bool { return after.deleted[p] != before.deleted[p] })) {
			return errCollapsed
		}
		return nil
	}
	return s.commitJob(ctx, j, r)
}

// successors pairs each input with the merged part that has its rows.
func (j *job) successors(trails []*trail, dropped masks, merged []*part) map[*part]*successor {
	outputs, successors := byStart(merged), map[*part]*successor{}
	for i, inputs := range j.merges {
		output := outputs[inputs[0].start()]
		for run, p := range inputs {
			successors[p] = &successor{trails[i], run, dropped[p], output}
		}
	}
	return successors
}

// mergeInto returns the merge's trail, unless it collapses rows.
func (s *Store) mergeInto(ctx context.Context, out *output, inputs []*part, view *tableView, j *job) (*trail, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	m, err := newMerge(out.schema, inputs, view.reader(out.schema.all, view.deleted), s.limits.groupRows, s.limits.rangeBytes)
	if err != nil {
		return nil, err
	}
	if m.progress = &j.progress; !m.reshapes() {
		m.trail = &trail{sources: make([]uint8, 0, m.rows), arrivals: make([][]uint32, len(inputs))}
	}
	meta := partMeta{
		Partition: inputs[0].Partition, MinSequence: inputs[0].MinSequence,
		MaxSequence: inputs[len(inputs)-1].at(view.sequence).MaxSequence,
	}
	for _, p := range inputs {
		if p.memory == nil {
			meta.Level = max(meta.Level, p.Level+1)
		}
	}
	groups := m.rowGroups(ctx)
	if m.ttl != nil {
		done := applied{deletes: view.now, resets: view.now, rollUps: always}
		if m.ttl.late {
			done.deletes = j.sweptUntil(view, inputs)
		}
		if m.together != nil {
			groups, done.rollUps = m.rolledUp(groups, view.now), view.now
		}
		groups = m.surveyed(&meta, done, groups)
	}
	if j.workers > len(j.merges) && m.ranges() > 1 {
		groups = readAhead(groups)
	}
	return m.trail, out.write(meta, len(j.merges) > 1 && m.rows < s.limits.sharedRows, groups)
}
