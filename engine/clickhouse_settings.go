package engine

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/pgch/pgch/planner"
)

// clickHouseParameters lists the settings that have ClickHouse's names. Each may be given in a SETTINGS clause.
func clickHouseParameters() []parameter {
	all := []parameter{
		{name: "allow_replace_partition_from_empty_source", initial: "off", accept: boolean, description: "Whether REPLACE PARTITION may replace rows by none."},
		{name: "async_insert", initial: "off", accept: boolean, description: "Lets a small INSERT be written together with others."},
		{name: "asterisk_include_alias_columns", initial: "off", accept: boolean, description: "Whether * includes ALIAS columns."},
		{name: "asterisk_include_materialized_columns", initial: "off", accept: boolean, description: "Whether * includes MATERIALIZED columns."},
		{name: checkSingleValue, initial: "off", accept: boolean, description: "Whether CHECK TABLE gives one value and not a row for each part."},
		{name: ddlTimeout, initial: "180", accept: anySeconds, description: "How many seconds ON CLUSTER waits for the nodes: 0 for none, and less for no limit."},
		{name: "do_not_merge_across_partitions_select_final", initial: "off", accept: boolean, description: "Whether FINAL merges each partition by itself."},
		{name: "final", initial: "off", accept: boolean, description: "Whether every table that can be is read with FINAL."},
		{name: "insert_allow_materialized_columns", initial: "off", accept: boolean, description: "Whether an INSERT may give a MATERIALIZED column its value."},
		{name: "insert_deduplicate", initial: "on", accept: boolean, description: "Whether insert_deduplication_token is heeded."},
		{name: "insert_deduplication_token", accept: anyText, description: "An INSERT whose table has already seen this token adds nothing."},
		{name: "join_use_nulls", initial: "off", accept: boolean, description: "In the dialect clickhouse, whether an outer join fills with NULLs."},
		{name: "log_comment", accept: logComment, description: "Text to show beside each statement in system.query_log."},
		{name: "log_queries", initial: "on", accept: logQueries, description: "Whether statements go into system.query_log."},
		{name: "max_bytes_before_external_group_by", initial: "0", accept: externalGroupBy, description: "The bytes at which an aggregation spills to disk, or 0 for when memory runs short."},
		{name: "max_bytes_before_external_sort", initial: "0", accept: externalSort, description: "The bytes at which a sort or window spills to disk, or 0 for when memory runs short."},
		{name: "max_execution_time", initial: "0", accept: maxExecutionTime, description: "How many seconds a statement may run, or 0 for no limit."},
		{name: "max_memory_usage", initial: "0", accept: maxMemoryUsage, description: "The most bytes that a statement holds, or 0 for as many as the server can give."},
		{name: "max_threads", initial: "0", accept: maxThreads, description: "The most cores that a statement uses, or 0 for all."},
		{name: "optimize_on_insert", initial: "on", accept: boolean, description: "Whether an inserted block is merged as its table's engine says."},
		{name: "optimize_skip_unused_shards", initial: "off", accept: boolean, description: "Whether a shard that the sharding key rules out is skipped even if it may hold rows that did not come by that key."},
		{name: "optimize_use_projections", initial: "on", accept: boolean, description: "Whether a query may be answered from a projection."},
		{name: "use_skip_indexes", initial: "on", accept: boolean, description: "Whether scans consult skip indexes."},
		{name: "use_summaries", initial: "on", accept: boolean, description: "Whether a query may be answered from an exact view or a projection."},
		{name: "wait_for_async_insert", initial: "on", accept: boolean, description: "Whether an asynchronous INSERT returns only once it is on the disk."},
	}
	all = append(all, replicaParameters()...)
	add := func(description string, accept acceptor, initial, names string) {
		for name := range strings.FieldsSeq(names) {
			all = append(all, parameter{name: name, initial: initial, accept: accept, description: description})
		}
	}
	for _, name := range slices.Sorted(maps.Keys(planner.InertSettings)) {
		inert := planner.InertSettings[name]
		accept := func(_ *settings, value string) (string, error) { return planner.AcceptInert(name, value) }
		add(cmp.Or(inert.Instead, noEffect), accept, inert.Initial, name)
	}
	add("With 2, a change waits for the live replicas for as long as they make progress, and not just 2 s.", oneOf("0", "1", "2"), "0",
		"alter_sync lightweight_deletes_sync mutations_sync replication_alter_partitions_sync")
	add("How long an asynchronous INSERT that does not wait may stay queued, or 0 for 200 ms.", anyCount, "0",
		"async_insert_busy_timeout_ms async_insert_busy_timeout_max_ms")
	for i := range all {
		all[i].perStatement = true
	}
	return all
}

// on reports whether a boolean setting is.
func (s *settings) on(name string) bool { return s.values[name] == "on" }

func logComment(s *settings, value string) (string, error) {
	s.comment = excerpt(value, 0, len(value))
	return value, nil
}

func logQueries(s *settings, value string) (string, error) {
	shown, err := boolean(s, value)
	s.logged = shown == "on"
	return shown, err
}

func maxExecutionTime(s *settings, value string) (string, error) {
	seconds, err := strconv.ParseFloat(value, 64)
	if err != nil || !(seconds >= 0 && seconds <= math.MaxInt32) {
		return "", invalid("Use a number of seconds.")
	}
	s.maxTime = time.Duration(seconds * float64(time.Second))
	return strconv.FormatFloat(seconds, 'f', -1, 64), nil
}
