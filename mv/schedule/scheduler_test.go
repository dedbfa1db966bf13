package schedule

import (
	"context"
	"errors"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/pgch/pgch/catalog"
	"github.com/pgch/pgch/sql"
	"github.com/pgch/pgch/table"
)

// world is a store whose refreshes take a second. It runs on synctest's clock, which starts at midnight.
type world struct {
	*testing.T
	*Scheduler
	began time.Time

	lock    sync.Mutex
	cat     *catalog.Snapshot
	history map[catalog.ID]table.Refresh
	starts  map[catalog.ID][]time.Duration
	active  map[catalog.ID]bool
	failing bool
}

var errBroken = errors.New("broken")

// simulate runs a test over views that are numbered from 1.
func simulate(t *testing.T, test func(*world), schedules ...catalog.Schedule) {
	synctest.Test(t, func(t *testing.T) {
		var change catalog.Change
		for i := range schedules {
			change.Views = append(change.Views, &catalog.View{ID: catalog.ID(i + 1), Kind: catalog.Refreshable, Schedule: &schedules[i]})
		}
		w := &world{
			T: t, began: time.Now(), cat: new(catalog.Snapshot).Apply(change),
			history: map[catalog.ID]table.Refresh{}, starts: map[catalog.ID][]time.Duration{}, active: map[catalog.ID]bool{},
		}
		w.open()
		defer func() { w.Close() }()
		test(w)
	})
}

func (w *world) open() {
	w.Scheduler = New(w, w.work, slog.New(slog.DiscardHandler))
	w.Reload()
}

func (w *world) locked(do func()) {
	w.lock.Lock()
	defer w.lock.Unlock()
	do()
}

func (w *world) Catalog() (cat *catalog.Snapshot) {
	w.locked(func() { cat = w.cat })
	return cat
}

func (w *world) Refreshes() (history map[catalog.ID]table.Refresh, _ error) {
	w.locked(func() { history = maps.Clone(w.history) })
	return history, nil
}

func (w *world) work(ctx context.Context, run *Run) (err error) {
	w.locked(func() {
		if w.active[run.View] {
			w.Errorf("two runs of view %d overlap", run.View)
		}
		w.active[run.View], w.starts[run.View] = true, append(w.starts[run.View], time.Since(w.began))
	})
	select {
	case <-time.After(time.Second):
	case <-ctx.Done():
		err = ctx.Err()
	}
	w.locked(func() {
		if w.active[run.View] = false; w.failing {
			err = errBroken
		} else if err == nil {
			w.history[run.View] = table.Refresh{Started: run.Started, Ended: time.Now(), Due: run.Due}
		}
	})
	return err
}

func (w *world) until(seconds float64) {
	time.Sleep(time.Duration(seconds*float64(time.Second)) - time.Since(w.began))
	synctest.Wait()
}

// started checks when, in seconds, a view's runs began.
func (w *world) started(id catalog.ID, want ...float64) {
	w.Helper()
	var got []float64
	w.locked(func() {
		for _, d := range w.starts[id] {
			got = append(got, float64(d.Milliseconds())/1000)
		}
	})
	if !slices.Equal(got, want) {
		w.Errorf("view %d started at %v, want %v", id, got, want)
	}
}

func (w *world) is(id catalog.ID, want State) {
	w.Helper()
	if got := w.Statuses()[id].State; got != want {
		w.Errorf("view %d is %s, want %s", id, got, want)
	}
}

func (w *world) must(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

func every(seconds int64) catalog.Schedule {
	return catalog.Schedule{Period: sql.Span{Seconds: seconds}}
}

func TestKinds(t *testing.T) {
	offset, after, empty := every(60), every(60), every(60)
	offset.Offset.Seconds, after.Kind, empty.Since = 10, sql.RefreshAfter, time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC)
	simulate(t, func(w *world) {
		w.until(150)
		w.started(1, 0, 60, 120)
		w.started(2, 0, 10, 70, 130)
		w.started(3, 0, 61, 122)
		w.started(4, 60, 120)
		w.started(5)
	}, every(60), offset, after, empty, catalog.Schedule{Kind: sql.RefreshManual})
}

func TestRandomizedRunsOncePerPeriod(t *testing.T) {
	s := every(100)
	s.Randomize.Seconds = 40
	simulate(t, func(w *world) {
		w.until(5050)
		if len(w.starts[1]) != 51 {
			w.Fatalf("got %d runs, want 51", len(w.starts[1]))
		}
		moved := false
		for i, start := range w.starts[1] {
			shift := (start - time.Duration(i)*100*time.Second).Abs()
			if moved = moved || shift > time.Second; shift > 20*time.Second {
				w.Errorf("run %d started at %v", i, start)
			}
		}
		if !moved {
			w.Error("no run was moved")
		}
	}, s)
}

func TestRestartCatchesUpOnce(t *testing.T) {
	simulate(t, func(w *world) {
		w.until(30)
		w.Close()
		w.open()
		w.until(90)
		w.Close()
		w.until(1000)
		w.open()
		w.until(1030)
		w.started(1, 0, 60, 1000, 1020)
	}, every(60))
}

func TestFailuresBackOffAndGiveUpTheTurn(t *testing.T) {
	s := every(60)
	s.Options = []catalog.TableSetting{{Name: "refresh_retries", Value: "3"}, {Name: "refresh_retry_max_backoff_ms", Value: "300"}}
	simulate(t, func(w *world) {
		w.locked(func() { w.failing = true })
		if err := w.Wait(w.Context(), 1); err != errBroken {
			w.Errorf("Wait gave %v", err)
		}
		w.until(50)
		w.locked(func() { w.failing = false })
		w.until(60)
		w.must(w.Wait(w.Context(), 1))
		w.started(1, 0, 1.1, 2.3, 3.6, 60)
	}, s)
}

func TestControls(t *testing.T) {
	simulate(t, func(w *world) {
		w.until(0.5)
		w.must(w.Request(1))
		w.must(w.Request(1))
		w.must(w.Wait(w.Context(), 1))
		w.started(1, 0, 1)

		w.until(60.5)
		w.must(w.Cancel(1))
		if err := w.Wait(w.Context(), 1); err != errCancelled {
			w.Errorf("Wait gave %v", err)
		}
		w.until(120.5)
		w.must(w.Stop(1))
		w.until(200)
		w.is(1, Disabled)
		w.must(w.Start(1))
		w.is(1, Running)

		_, _, end, err := w.Claim(w.Context(), 1)
		w.must(err)
		w.until(250)
		end(nil)
		w.until(250.5)
		w.started(1, 0, 1, 60, 120, 200, 250)

		w.locked(func() { w.cat = w.cat.Apply(catalog.Change{Drop: []catalog.ID{1}}) })
		w.Sync()
		w.until(400)
		if len(w.starts[1]) != 6 || w.history[1].Started.Sub(w.began) != 200*time.Second || w.Request(1) != errNoView {
			w.Error("a dropped view went on")
		}
	}, every(60))
}

func TestDependencies(t *testing.T) {
	first, slower, after := every(60), every(120), every(10)
	first.Offset.Seconds, after.Kind = 20, sql.RefreshAfter
	slower.DependsOn, after.DependsOn = []catalog.ID{1}, []catalog.ID{1}
	simulate(t, func(w *world) {
		w.must(w.Wait(w.Context(), 2))
		w.started(2, 1)
		w.until(130)
		w.is(2, Waiting)
		w.until(150)
		w.started(1, 0, 20, 80, 140)
		w.started(2, 1, 141)
		w.started(3, 1, 21, 81, 141)
	}, first, slower, after)
}

func TestSlots(t *testing.T) {
	for _, c := range []struct {
		period, offset sql.Span
		after, want    string
	}{
		{sql.Span{Seconds: 7 * day}, sql.Span{}, "2024-05-01 10:00:00", "2024-05-06 00:00:00"},
		{sql.Span{Seconds: day}, sql.Span{Seconds: 7200}, "2024-05-01 01:00:00", "2024-05-01 02:00:00"},
		{sql.Span{Seconds: day}, sql.Span{Seconds: 7200}, "2024-05-01 02:00:00", "2024-05-02 02:00:00"},
		{sql.Span{Months: 3}, sql.Span{}, "2024-12-31 23:59:59", "2025-01-01 00:00:00"},
		{sql.Span{Months: 12}, sql.Span{Months: 5, Seconds: day}, "2024-02-29 00:00:00", "2024-06-02 00:00:00"},
	} {
		after, _ := time.Parse(time.DateTime, c.after)
		if got, _ := slotAfter(&catalog.Schedule{Period: c.period, Offset: c.offset}, after); got.Format(time.DateTime) != c.want {
			t.Errorf("%+v: got %v", c, got)
		}
	}
}
