// Package schedule decides when refreshable views run.
//
// What lasts through a restart is each view's last success, which commits with
// its rows. All else is derived from that and the catalog. Runs of one view never
// overlap. A Scheduler is safe for concurrent use.
package schedule

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/pgch/pgch/catalog"
	"github.com/pgch/pgch/kv"
	"github.com/pgch/pgch/sqlerr"
	"github.com/pgch/pgch/table"
)

// maxSleep bounds how late a jump of the wall clock is noticed.
const maxSleep = time.Minute

var (
	errCancelled = sqlerr.New(sqlerr.QueryCanceled, "the refresh was cancelled")
	errStopped   = sqlerr.New(sqlerr.QueryCanceled, "the refresh was cancelled, as its view was stopped")
	errNoView    = sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "the view has been dropped, or is not committed yet")
)

// Store has the committed views and their last refreshes.
type Store interface {
	Catalog() *catalog.Snapshot
	Refreshes() (map[catalog.ID]table.Refresh, error)
}

// Scheduler runs the refreshable views of a store.
type Scheduler struct {
	store   Store
	refresh func(context.Context, *Run) error
	logger  *slog.Logger
	loaded  atomic.Pointer[catalog.Snapshot]
	runs    sync.WaitGroup

	mu     sync.Mutex
	tasks  map[catalog.ID]*task
	timer  *time.Timer
	closed bool
	// changed is closed, and replaced, whenever a task may have changed.
	changed chan struct{}
}

// New returns a scheduler that starts at the first Reload. refresh must commit a
// view's new rows together with a table.Refresh.
func New(store Store, refresh func(context.Context, *Run) error, logger *slog.Logger) *Scheduler {
	return &Scheduler{store: store, refresh: refresh, logger: logger, tasks: map[catalog.ID]*task{}, changed: make(chan struct{})}
}

// Close cancels the runs and waits for them.
func (s *Scheduler) Close() {
	s.update(func() {
		s.closed = true
		for _, t := range s.tasks {
			t.interrupt(errStopped)
		}
	})
	s.runs.Wait()
}

// Sync follows a commit that may have changed the catalog.
func (s *Scheduler) Sync() {
	if s.loaded.Load() != s.store.Catalog() {
		s.Reload()
	}
}

// Reload follows a commit that has refreshed a view.
func (s *Scheduler) Reload() { s.update(s.load) }

func (s *Scheduler) load() {
	cat := s.store.Catalog()
	defer s.loaded.Store(cat)
	for id, t := range s.tasks {
		if view := cat.View(id); view == nil || view.Detached {
			t.interrupt(errCancelled)
			delete(s.tasks, id)
		}
	}
	for _, view := range cat.Views() {
		if view.Schedule == nil || view.Detached {
			continue
		}
		if s.tasks[view.ID] == nil {
			s.tasks[view.ID] = &task{jitter: newJitter()}
		}
		s.tasks[view.ID].view = view
	}
	if len(s.tasks) == 0 || s.closed {
		return
	}
	history, err := s.store.Refreshes()
	if err != nil {
		s.logger.Error("cannot read when views were refreshed", "error", err)
	}
	for id, t := range s.tasks {
		if last, ok := history[id]; ok {
			t.last = last
		} else if err != nil { // or else it would be due again at once
			t.skipped = table.Refresh{Started: time.Now(), Ended: time.Now()}
		}
	}
}

// update makes a change, starts what is then due, and sets the timer for the rest.
func (s *Scheduler) update(change func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change()
	close(s.changed)
	s.changed = make(chan struct{})
	if s.timer != nil {
		s.timer.Stop()
	}
	if s.closed || len(s.tasks) == 0 {
		return
	}
	now, sleep := time.Now(), maxSleep
	for _, t := range s.tasks {
		switch at, slot := t.next(now); {
		case t.running():
		case t.requested:
			s.launch(t, time.Time{})
		case t.stopped || at.IsZero():
		case at.After(now):
			sleep = min(sleep, at.Sub(now))
		case !s.held(t):
			s.launch(t, slot)
		}
	}
	s.timer = time.AfterFunc(sleep, func() { s.update(func() {}) })
}

// held reports whether a view that is due must wait for a dependency.
func (s *Scheduler) held(t *task) bool {
	return t.retryAt.IsZero() && slices.ContainsFunc(t.view.Schedule.DependsOn, func(id catalog.ID) bool {
		return s.tasks[id] == nil || !t.follows(s.tasks[id])
	})
}

func (t *task) start(ctx context.Context, slot time.Time) (context.Context, *Run) {
	t.run, t.ended = &Run{View: t.view.ID, Started: time.Now()}, time.Time{}
	if slot.After(t.run.Started) {
		t.run.Due = slot
	}
	ctx, t.run.cancel = context.WithCancelCause(ctx)
	return ctx, t.run
}

func (t *task) interrupt(cause error) {
	if t.requested = false; t.running() {
		t.run.cancel(cause)
	}
}

func (s *Scheduler) launch(t *task, slot time.Time) {
	ctx, run := t.start(context.Background(), slot)
	run.follows, run.onTime, t.requested = t.last, !t.requested, false
	s.runs.Go(func() {
		err := s.refresh(ctx, run)
		if errors.Is(err, kv.ErrInDoubt) { // it has taken effect, and a retry would append its rows again
			err = nil
		}
		cause := context.Cause(ctx)
		if err != nil && cause != nil {
			err = cause
		}
		s.update(func() {
			if s.load(); err != nil && cause == nil {
				s.logger.Warn("a refresh failed", "view", t.view.Name, "error", err)
			}
			// A stopped view keeps its turn for when it starts again.
			if t.finish(err, cause == nil); err == errCancelled {
				t.skip()
			}
		})
	})
}

// Claim waits until a view is not running, and lets the caller refresh it until
// it calls end. A view that is not committed yet needs no claim, and gets one at once.
func (s *Scheduler) Claim(ctx context.Context, id catalog.ID) (claimed context.Context, run *Run, end func(error), err error) {
	claimed, run, end = ctx, &Run{View: id, Started: time.Now()}, func(error) {}
	err = s.await(ctx, func() (bool, error) {
		t := s.tasks[id]
		if t != nil && t.running() {
			return false, nil
		}
		if t != nil {
			claimed, run = t.start(ctx, time.Time{})
			end = func(err error) { s.update(func() { t.finish(err, false) }) }
		}
		return true, nil
	})
	return claimed, run, end, err
}

// await calls ready, under the lock, until it holds or fails.
func (s *Scheduler) await(ctx context.Context, ready func() (bool, error)) error {
	for {
		s.mu.Lock()
		done, err := ready()
		changed := s.changed
		s.mu.Unlock()
		if done || err != nil {
			return err
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// Wait returns once a view has no run under way, with the error of its last.
func (s *Scheduler) Wait(ctx context.Context, id catalog.ID) error {
	return s.await(ctx, func() (bool, error) {
		t := s.tasks[id]
		switch {
		case t == nil:
			return true, errNoView
		case s.busy(t, map[*task]bool{}):
			return false, nil
		}
		return true, t.err
	})
}

// busy reports whether a view runs, or is due and waits for one that does.
func (s *Scheduler) busy(t *task, seen map[*task]bool) bool {
	if t == nil || seen[t] {
		return false
	}
	seen[t] = true
	return t.running() || s.state(t) == Waiting &&
		slices.ContainsFunc(t.view.Schedule.DependsOn, func(id catalog.ID) bool { return s.busy(s.tasks[id], seen) })
}

func (s *Scheduler) control(id catalog.ID, change func(*task)) (err error) {
	s.update(func() {
		if t := s.tasks[id]; t != nil {
			change(t)
		} else {
			err = errNoView
		}
	})
	return err
}

// Request runs a view as soon as it is not running, whatever its schedule and dependencies say.
func (s *Scheduler) Request(id catalog.ID) error {
	return s.control(id, func(t *task) { t.requested = true })
}

// Cancel ends a view's run, and gives up that turn.
func (s *Scheduler) Cancel(id catalog.ID) error {
	return s.control(id, func(t *task) { t.interrupt(errCancelled) })
}

// Stop ends a view's run, and suspends its schedule until Start or a restart.
func (s *Scheduler) Stop(id catalog.ID) error {
	return s.control(id, func(t *task) {
		t.stopped = true
		t.interrupt(errStopped)
	})
}

// Pause is Stop, but lets a run that is under way finish.
func (s *Scheduler) Pause(id catalog.ID) error {
	return s.control(id, func(t *task) { t.stopped = true })
}

// Start undoes Stop or Pause.
func (s *Scheduler) Start(id catalog.ID) error {
	return s.control(id, func(t *task) { t.stopped = false })
}

// State is what a view is doing, in ClickHouse's words.
type State string

const (
	Scheduled State = "Scheduled"
	Running   State = "Running"
	Disabled  State = "Disabled"
	Waiting   State = "WaitingForDependencies"
)

func (s *Scheduler) state(t *task) State {
	now := time.Now()
	switch at, _ := t.next(now); {
	case t.running():
		return Running
	case t.stopped:
		return Disabled
	case !at.IsZero() && !at.After(now) && s.held(t):
		return Waiting
	}
	return Scheduled
}

// Status describes a view. Times that do not apply are zero.
type Status struct {
	State       State
	LastSuccess table.Refresh
	// Run is the latest attempt since startup, or nil.
	Run         *Run
	Ended, Next time.Time
	Failures    int64
	Err         error
}

// Statuses describes all the views that have a schedule and are not detached.
func (s *Scheduler) Statuses() map[catalog.ID]Status {
	s.mu.Lock()
	defer s.mu.Unlock()
	all := make(map[catalog.ID]Status, len(s.tasks))
	for id, t := range s.tasks {
		next, _ := t.next(time.Now())
		all[id] = Status{State: s.state(t), LastSuccess: t.last, Run: t.run, Ended: t.ended, Next: next, Failures: t.failures, Err: t.err}
	}
	return all
}
