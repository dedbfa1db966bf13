package schedule

import (
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/pgch/pgch/catalog"
	"github.com/pgch/pgch/sql"
	"github.com/pgch/pgch/sqlerr"
)

const (
	day = 24 * 60 * 60
	// firstMonday is where periods of seconds are counted from, so that weeks start on Mondays.
	firstMonday = -3 * day
)

func add(t time.Time, span sql.Span, sign int) time.Time {
	return t.UTC().AddDate(0, sign*int(span.Months), 0).Add(time.Duration(sign) * time.Duration(span.Seconds) * time.Second)
}

// shortest is the least time that a span can take, near enough.
func shortest(span sql.Span) time.Duration {
	days := span.Months/12*365 + span.Months%12*28
	return time.Duration(min(days*day+span.Seconds, 250*365*day)) * time.Second
}

// slotAfter returns the first time after t that REFRESH EVERY names, and the
// start of its period. Periods are aligned to the calendar of UTC.
func slotAfter(s *catalog.Schedule, t time.Time) (slot, start time.Time) {
	start = periodStart(s.Period, t)
	for add(start, s.Offset, 1).After(t) {
		start = add(start, s.Period, -1)
	}
	for !add(start, s.Offset, 1).After(t) {
		start = add(start, s.Period, 1)
	}
	return add(start, s.Offset, 1), start
}

func periodStart(period sql.Span, t time.Time) time.Time {
	if period.Months == 0 {
		origin := int64(0)
		if period.Seconds%(7*day) == 0 {
			origin = firstMonday
		}
		return time.Unix(t.Unix()-(t.Unix()-origin)%period.Seconds, 0)
	}
	year, month, _ := t.UTC().Date()
	months := (year-1970)*12 + int(month-1)
	return time.Date(1970, time.Month(1+months-months%int(period.Months)), 1, 0, 0, 0, 0, time.UTC)
}

// retries says how a failed refresh is tried again before its turn is given up.
type retries struct {
	// count is negative for no end.
	count, initialMillis, maxMillis int64
}

func retriesOf(s *catalog.Schedule) (retries, error) {
	r := retries{count: 2, initialMillis: 100, maxMillis: 60_000}
	settings := map[string]*int64{
		"refresh_retries": &r.count, "refresh_retry_initial_backoff_ms": &r.initialMillis, "refresh_retry_max_backoff_ms": &r.maxMillis,
	}
	for _, option := range s.Options {
		setting := settings[option.Name]
		if option.Name == "all_replicas" {
			return r, sqlerr.Unsupported("the refresh setting all_replicas").
				WithHint("Leave it out. Every node refreshes a table that is not replicated, and one replica refreshes one that is.")
		}
		if setting == nil {
			return r, sqlerr.New(sqlerr.InvalidParameterValue, "unrecognized refresh setting %q", option.Name).Suggest(option.Name, slices.Sorted(maps.Keys(settings)))
		}
		n, err := strconv.ParseInt(option.Value, 10, 32)
		if *setting = n; err != nil || n < 0 && setting != &r.count {
			return r, sqlerr.New(sqlerr.InvalidParameterValue, "invalid value for refresh setting %q: %q", option.Name, option.Value)
		}
	}
	return r, nil
}

// pause returns how long to wait after some failures in a row.
func (r retries) pause(failures int64) time.Duration {
	return time.Duration(max(1, min(r.initialMillis<<min(failures-1, 31), r.maxMillis))) * time.Millisecond
}

// Check makes sure that a view's schedule can be kept.
func Check(cat *catalog.Snapshot, view *catalog.View) error {
	s := view.Schedule
	if s.Kind == sql.RefreshEvery {
		if s.Period.Months != 0 && s.Period.Seconds != 0 {
			return sqlerr.New(sqlerr.InvalidParameterValue, "the period of REFRESH EVERY cannot mix months with shorter units")
		}
		if s.Offset.Months > 0 && s.Offset.Months >= s.Period.Months || shortest(s.Offset) >= shortest(s.Period)+3*day*time.Second*time.Duration(min(s.Period.Months, 1)) {
			return sqlerr.New(sqlerr.InvalidParameterValue, "OFFSET must be shorter than the period")
		}
	}
	if leadsTo(cat, s.DependsOn, view.ID, map[catalog.ID]bool{}) {
		return sqlerr.New(sqlerr.InvalidObjectDefinition, "materialized view %q would depend on its own refresh", view.Name)
	}
	_, err := retriesOf(s)
	return err
}

func leadsTo(cat *catalog.Snapshot, from []catalog.ID, goal catalog.ID, seen map[catalog.ID]bool) bool {
	for _, id := range from {
		if id == goal {
			return true
		}
		if view := cat.View(id); !seen[id] && view != nil && view.Schedule != nil {
			if seen[id] = true; leadsTo(cat, view.Schedule.DependsOn, goal, seen) {
				return true
			}
		}
	}
	return false
}
