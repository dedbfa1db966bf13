package schedule

import (
	"cmp"
	"context"
	"math/rand/v2"
	"sync/atomic"
	"time"

	"github.com/pgch/pgch/catalog"
	"github.com/pgch/pgch/sql"
	"github.com/pgch/pgch/table"
	"github.com/pgch/pgch/vexec"
)

// Run is one attempt to refresh a view.
type Run struct {
	View    catalog.ID
	Started time.Time
	// Due is set for a run that RANDOMIZE has started ahead of its time.
	Due time.Time
	// Meter and Written are for whoever does the work to report through.
	Meter   atomic.Pointer[vexec.Meter]
	Written atomic.Int64

	cancel context.CancelCauseFunc
	// follows is the last refresh that was known when the run began, and onTime says that the schedule began it.
	follows table.Refresh
	onTime  bool
}

// IsServedBy reports whether a view's last refresh, which another replica may have done, leaves the run nothing to do.
func (r *Run) IsServedBy(last table.Refresh) bool {
	return r.onTime && !last.Started.Equal(r.follows.Started)
}

// task is a refreshable view's place in the schedule.
type task struct {
	view *catalog.View
	// last is zero before the first success. skipped is a later turn that was given up.
	last, skipped      table.Refresh
	stopped, requested bool
	// jitter, from -0.5 to 0.5, is how much of RANDOMIZE FOR the next turn is moved by.
	jitter float64

	// run is the latest attempt. ended is zero while it runs.
	run   *Run
	ended time.Time
	err   error
	// failures counts the failed attempts of this turn, and retryAt, if set, is the next.
	failures int64
	retryAt  time.Time
}

func newJitter() float64 { return rand.Float64() - 0.5 }

func (t *task) running() bool { return t.run != nil && t.ended.IsZero() }

// done returns the latest turn that needs no more work, which is zero if the first is still to come.
func (t *task) done() table.Refresh {
	if t.skipped.Started.After(t.last.Started) {
		return t.skipped
	}
	return t.succeeded()
}

// succeeded counts creating a view empty as its first refresh.
func (t *task) succeeded() table.Refresh {
	since := t.view.Schedule.Since
	return cmp.Or(t.last, table.Refresh{Started: since, Ended: since})
}

// turnAfter returns when the schedule asks for the refresh that follows one. It
// counts from when that ran, so any number of missed turns are made up by one.
func (t *task) turnAfter(r table.Refresh) (slot, period time.Time) {
	s := t.view.Schedule
	if s.Kind == sql.RefreshAfter {
		return add(r.Ended, s.Period, 1), time.Time{}
	}
	return slotAfter(s, cmp.Or(r.Due, r.Started))
}

// next returns when the view is next due, if ever, and that time before RANDOMIZE.
func (t *task) next(now time.Time) (at, slot time.Time) {
	switch done := t.done(); {
	case !t.retryAt.IsZero():
		return t.retryAt, t.run.Due
	case t.view.Schedule.Kind == sql.RefreshManual:
		return time.Time{}, time.Time{}
	case done.Started.IsZero():
		return now, now
	default:
		slot, _ = t.turnAfter(done)
		return slot.Add(time.Duration(t.jitter * float64(shortest(t.view.Schedule.Randomize)))), slot
	}
}

// follows reports whether a dependency has done its part for this view's next
// turn. Two views on the calendar go by periods: a day's refresh waits for the
// other's refreshes up to the start of that day. Any other waits for a new refresh.
func (t *task) follows(dependency *task) bool {
	mine, theirs := t.done(), dependency.succeeded()
	if mine.Started.IsZero() || theirs.Started.IsZero() || t.view.Schedule.Kind != sql.RefreshEvery || dependency.view.Schedule.Kind != sql.RefreshEvery {
		return dependency.last.Ended.After(mine.Started)
	}
	_, period := t.turnAfter(mine)
	_, owed := dependency.turnAfter(theirs)
	return owed.After(period)
}

// finish notes how an attempt ended. Only one that may be repeated counts against the turn.
func (t *task) finish(err error, repeatable bool) {
	t.run.cancel(nil)
	if t.ended, t.err = time.Now(), err; err != nil && !repeatable {
		return
	}
	t.retryAt = time.Time{}
	if err != nil {
		t.failures++
		if policy, _ := retriesOf(t.view.Schedule); policy.count < 0 || t.failures <= policy.count {
			t.retryAt = t.ended.Add(policy.pause(t.failures))
			return
		}
		t.skip()
	}
	t.failures, t.jitter = 0, newJitter()
}

// skip gives up the turn of the latest attempt.
func (t *task) skip() {
	t.skipped = table.Refresh{Started: t.run.Started, Ended: t.ended, Due: t.run.Due}
	t.failures, t.retryAt = 0, time.Time{}
}
