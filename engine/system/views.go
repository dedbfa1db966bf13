package system

import (
	"cmp"
	"slices"
	"time"

	"github.com/pgch/pgch/catalog"
	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/mv"
	"github.com/pgch/pgch/mv/schedule"
	"github.com/pgch/pgch/planner"
	"github.com/pgch/pgch/vexec"
)

func init() {
	register("views", views)
	register("view_refreshes", viewRefreshes)
}

type viewRow struct {
	*catalog.View
	stats   *mv.Stats
	failure *mv.Failure
}

// views has a row for each view of any kind, with its work since startup.
func views(s *Source) (*planner.Relation, error) {
	var rows []viewRow
	for _, view := range s.views() {
		if view.Dictionary == nil {
			stats := s.Writer.Stats(view.ID)
			rows = append(rows, viewRow{view, stats, cmp.Or(stats.LastError.Load(), new(mv.Failure))})
		}
	}
	cat := s.Names.Catalog
	name := func(id catalog.ID) string {
		if id == 0 {
			return ""
		}
		return Database(cat.SchemaOf(id)) + "." + cat.Name(id)
	}
	return relation(rows,
		text("database", func(r viewRow) string { return Database(r.Schema) }),
		text("name", func(r viewRow) string { return r.Name }),
		text("kind", func(r viewRow) string { return cmp.Or(string(r.Kind), "trigger") }),
		texts("sources", func(r viewRow) (names []string) {
			sources := r.Sources
			if r.Kind != catalog.Trigger {
				sources = r.Reads
			}
			for _, id := range sources {
				names = append(names, name(id))
			}
			slices.Sort(names)
			return names
		}),
		text("target", func(r viewRow) string { return name(r.Target) }),
		text("query", func(r viewRow) string { return s.Names.Definition(r.View) }),
		flag("is_detached", func(r viewRow) bool { return r.Detached }),
		count("runs", func(r viewRow) int64 { return r.stats.Runs.Load() }),
		count("rows_in", func(r viewRow) int64 { return r.stats.RowsIn.Load() }),
		count("rows_out", func(r viewRow) int64 { return r.stats.RowsOut.Load() }),
		float("time_spent_ms", func(r viewRow) float64 { return float64(r.stats.Nanoseconds.Load()) / 1e6 }),
		count("errors", func(r viewRow) int64 { return r.stats.Errors.Load() }),
		text("last_error", func(r viewRow) string { return s.failure(r.View, r.failure.Message) }),
		optionalMoment("last_error_time", func(r viewRow) time.Time { return r.failure.Time }),
	), nil
}

type refreshRow struct {
	view *catalog.View
	schedule.Status
	meter *vexec.Meter
}

func viewRefreshes(s *Source) (*planner.Relation, error) {
	var rows []refreshRow
	statuses := s.Scheduler.Statuses()
	for _, view := range s.views() {
		if status, ok := statuses[view.ID]; ok {
			status.Run = cmp.Or(status.Run, new(schedule.Run))
			rows = append(rows, refreshRow{view, status, cmp.Or(status.Run.Meter.Load(), new(vexec.Meter))})
		}
	}
	return relation(rows,
		text("database", func(r refreshRow) string { return Database(r.view.Schema) }),
		text("view", func(r refreshRow) string { return r.view.Name }),
		text("status", func(r refreshRow) string { return string(r.State) }),
		optionalMoment("last_success_time", func(r refreshRow) time.Time { return r.LastSuccess.Started }),
		number("last_success_duration_ms", column.TypeUInt64.WithNullable(true), func(r refreshRow) int64 {
			if r.LastSuccess.Started.IsZero() {
				return -1
			}
			return r.LastSuccess.Ended.Sub(r.LastSuccess.Started).Milliseconds()
		}),
		optionalMoment("last_refresh_time", func(r refreshRow) time.Time { return cmp.Or(r.Ended, r.Run.Started, r.LastSuccess.Ended) }),
		text("last_refresh_replica", func(refreshRow) string { return "" }),
		optionalMoment("next_refresh_time", func(r refreshRow) time.Time { return r.Next }),
		text("exception", func(r refreshRow) string { return s.failure(r.view, messageOf(r.Err)) }),
		count("retry", func(r refreshRow) int64 { return r.Failures }),
		float("progress", func(r refreshRow) float64 {
			if !r.Ended.IsZero() && r.Err == nil {
				return 1
			}
			return min(1, float64(r.meter.Rows.Load())/float64(max(1, r.meter.ExpectedRows.Load())))
		}),
		count("read_rows", func(r refreshRow) int64 { return r.meter.Rows.Load() }),
		count("read_bytes", func(r refreshRow) int64 { return r.meter.Bytes.Load() }),
		count("total_rows", func(r refreshRow) int64 { return r.meter.ExpectedRows.Load() }),
		count("written_rows", func(r refreshRow) int64 { return r.Run.Written.Load() }),
	), nil
}
