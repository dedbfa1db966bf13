package system

import (
	"fmt"
	"slices"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/planner"
	"github.com/pgch/pgch/sql"
)

func init() {
	register("processes", processes)
	register("query_log", queryLog)
	register("mutations", mutations)
}

// queryFields are the columns that processes and query_log share.
func queryFields(qs *Queries, memory func(*Query) int64) []field[*Query] {
	user := func(q *Query) string { return q.User }
	return []field[*Query]{
		text("query_id", qs.id),
		text("query_kind", func(q *Query) string { return q.Kind }),
		text("query", func(q *Query) string { return q.Text }),
		text("user", user),
		text("current_database", func(q *Query) string { return q.Database }),
		text("client_name", func(q *Query) string { return q.Application }),
		number("pid", column.TypeUInt32, func(q *Query) int64 { return int64(q.Session) }),
		count("read_rows", func(q *Query) int64 { return q.readRows }),
		count("read_bytes", func(q *Query) int64 { return q.readBytes }),
		count("network_receive_bytes", func(q *Query) int64 { return q.receivedBytes }),
		count("written_rows", func(q *Query) int64 { return q.writtenRows }),
		count("memory_usage", memory),
		count("peak_memory_usage", func(q *Query) int64 { return q.memory }),
		count("spilled_bytes", func(q *Query) int64 { return q.spilled }),
		flag("is_initial_query", func(*Query) bool { return true }),
		text("initial_user", user),
		text("initial_query_id", qs.id),
		text("log_comment", func(q *Query) string { return q.Comment }),
	}
}

func processes(s *Source) (*planner.Relation, error) {
	return relation(s.shown(s.Queries.current()), append(queryFields(s.Queries, func(q *Query) int64 { return q.heldMemory }),
		float("elapsed", func(q *Query) float64 { return q.duration.Seconds() }),
		count("total_rows_approx", func(q *Query) int64 { return q.totalRows }),
		flag("is_queued", func(q *Query) bool { return q.queued }),
		flag("is_cancelled", func(q *Query) bool { return q.cancelled }),
		text("filling", func(q *Query) string { return q.filling }),
	)...), nil
}

const (
	queryFinish              = 2
	exceptionWhileProcessing = 4
)

var (
	queryLogType = &column.Type{Kind: column.Enum, Narrow: true, Labels: []column.EnumLabel{
		{Name: "QueryStart", Value: 1}, {Name: "QueryFinish", Value: queryFinish},
		{Name: "ExceptionBeforeStart", Value: 3}, {Name: "ExceptionWhileProcessing", Value: exceptionWhileProcessing},
	}}
	microseconds = &column.Type{Kind: column.Instant, Scale: 6}
)

// queryLog has one row for each statement, written when it ends.
func queryLog(s *Source) (*planner.Relation, error) {
	end := func(q *Query) time.Time { return q.Start.Add(q.duration) }
	return relation(s.shown(s.Queries.ended()), slices.Concat([]field[*Query]{
		number("type", queryLogType, func(q *Query) int64 {
			if q.err != nil {
				return exceptionWhileProcessing
			}
			return queryFinish
		}),
		number("event_date", column.TypeDate16, func(q *Query) int64 {
			year, month, day := end(q).In(s.Zone).Date()
			return time.Date(year, month, day, 0, 0, 0, 0, time.UTC).Unix() / 86400
		}),
		moment("event_time", end),
		number("event_time_microseconds", microseconds, func(q *Query) int64 { return end(q).UnixMicro() }),
		moment("query_start_time", func(q *Query) time.Time { return q.Start }),
		number("query_start_time_microseconds", microseconds, func(q *Query) int64 { return q.Start.UnixMicro() }),
		count("query_duration_ms", func(q *Query) int64 { return q.duration.Milliseconds() }),
	}, queryFields(s.Queries, func(q *Query) int64 { return q.memory }), []field[*Query]{
		count("result_rows", func(q *Query) int64 { return q.resultRows }),
		texts("databases", func(q *Query) []string { return q.named(func(n Name) string { return n.Database }) }),
		texts("tables", func(q *Query) []string { return q.named(func(n Name) string { return n.Database + "." + n.Table }) }),
		number("normalized_query_hash", column.TypeUInt64, func(q *Query) int64 { return shapeHash(q.Text) }),
		flag("exception_code", func(q *Query) bool { return q.err != nil }),
		text("exception", (*Query).failure),
		text("sqlstate", func(q *Query) string {
			if q.err == nil {
				return ""
			}
			return string(q.err.Code)
		}),
	})...), nil
}

func (q *Query) named(spell func(Name) string) (names []string) {
	for _, name := range q.relations {
		names = append(names, spell(name))
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func (q *Query) failure() string {
	if q.err == nil {
		return ""
	}
	return q.err.Message
}

// mutations lists ALTERs of rows. One is done when its statement returns, and one that failed has left nothing.
func mutations(s *Source) (*planner.Relation, error) {
	running := s.shown(s.Queries.current())
	ended := slices.DeleteFunc(s.shown(s.Queries.ended()), func(q *Query) bool {
		return q.err != nil || slices.ContainsFunc(running, func(r *Query) bool { return r.number == q.number })
	})
	done := func(q *Query) bool { return !slices.Contains(running, q) }
	rows := slices.DeleteFunc(append(ended, running...), func(q *Query) bool { return q.Mutation == nil })
	return relation(rows,
		text("database", func(q *Query) string { return q.Mutation.Database }),
		text("table", func(q *Query) string { return q.Mutation.Table }),
		text("mutation_id", func(q *Query) string { return fmt.Sprintf("mutation_%d.txt", q.number) }),
		text("command", func(q *Query) string { return q.Mutation.Command }),
		moment("create_time", func(q *Query) time.Time { return q.Start }),
		flag("parts_to_do", func(q *Query) bool { return !done(q) }),
		flag("is_done", done),
		flag("is_killed", func(q *Query) bool { return q.cancelled }),
		text("latest_failed_part", (*Query).failure),
		moment("latest_fail_time", func(*Query) time.Time { return time.Time{} }),
		text("latest_fail_reason", (*Query).failure),
		text("query_id", s.Queries.id),
	), nil
}

func shapeHash(text string) int64 { return int64(xxhash.Sum64String(sql.Normalize(text))) }
