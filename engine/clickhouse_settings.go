package engine

import (
	"math"
	"strconv"
	"strings"
	"time"
)

// clickHouseParameters lists the settings that have ClickHouse's names. Each may be given in a SETTINGS clause.
func clickHouseParameters() []parameter {
	all := []parameter{
		{name: "allow_replace_partition_from_empty_source", initial: "off", accept: boolean, description: "Whether REPLACE PARTITION may replace rows by none."},
		{name: "async_insert", initial: "off", accept: boolean, description: "Lets a small INSERT be written together with others."},
		{name: "asterisk_include_alias_columns", initial: "off", accept: boolean, description: "Whether * includes ALIAS columns."},
		{name: "asterisk_include_materialized_columns", initial: "off", accept: boolean, description: "Whether * includes MATERIALIZED columns."},
		{name: "final", initial: "off", accept: boolean, description: "Whether every table that can be is read with FINAL."},
		{name: "insert_allow_materialized_columns", initial: "off", accept: boolean, description: "Whether an INSERT may give a MATERIALIZED column its value."},
		{name: "insert_deduplicate", initial: "on", accept: boolean, description: "Whether insert_deduplication_token is heeded."},
		{name: "insert_deduplication_token", accept: anyText, description: "An INSERT whose table has already seen this token adds nothing."},
		{name: "join_use_nulls", initial: "off", accept: boolean, description: "In the dialect clickhouse, whether an outer join fills with NULLs."},
		{name: "log_comment", accept: logComment, description: "Text to show beside each statement in system.query_log."},
		{name: "log_queries", initial: "on", accept: logQueries, description: "Whether statements go into system.query_log."},
		{name: "max_execution_time", initial: "0", accept: maxExecutionTime, description: "How many seconds a statement may run, or 0 for no limit."},
		{name: "max_threads", initial: "0", accept: maxThreads, description: "The most cores that a statement uses, or 0 for all."},
		{name: "optimize_on_insert", initial: "on", accept: boolean, description: "Whether an inserted block is merged as its table's engine says."},
		{name: "optimize_use_projections", initial: "on", accept: boolean, description: "Whether a query may be answered from a projection."},
		{name: "use_skip_indexes", initial: "on", accept: boolean, description: "Whether scans consult skip indexes."},
		{name: "use_summaries", initial: "on", accept: boolean, description: "Whether a query may be answered from an exact view or a projection."},
		{name: "wait_for_async_insert", initial: "on", accept: boolean, description: "Whether an asynchronous INSERT returns only once it is on the disk."},
	}
	add := func(description string, accept acceptor, initial, names string) {
		for name := range strings.FieldsSeq(names) {
			all = append(all, parameter{name: name, initial: initial, accept: accept, description: description})
		}
	}
	add(noEffect, boolean, "on", `allow_experimental_analyzer allow_experimental_refreshable_materialized_view
		allow_experimental_lightweight_delete allow_experimental_projection_optimization allow_experimental_window_functions
		allow_nondeterministic_mutations allow_suspicious_low_cardinality_types async_insert_use_adaptive_busy_timeout
		compile_aggregate_expressions compile_expressions database_atomic_wait_for_drop_and_detach_synchronously
		deduplicate_blocks_in_dependent_materialized_views async_insert_deduplicate enable_analyzer enable_filesystem_cache
		enable_optimize_predicate_expression enable_lightweight_delete input_format_parallel_parsing log_query_threads log_query_views
		optimize_move_to_prewhere optimize_read_in_order optimize_trivial_count_query optimize_use_implicit_projections
		use_query_condition_cache use_skip_indexes_if_final`)
	add(noEffect, boolean, "off", `allow_drop_detached do_not_merge_across_partitions_select_final optimize_aggregation_in_order
		optimize_skip_merged_partitions parallel_view_processing use_query_cache use_uncompressed_cache`)
	add(noEffect, anyAmount, "0", `alter_sync async_insert_busy_timeout_min_ms
		async_insert_max_data_size async_insert_max_query_number lightweight_deletes_sync max_block_size max_bytes_before_external_group_by
		max_bytes_before_external_sort max_final_threads max_insert_block_size max_insert_threads max_memory_usage max_partitions_per_insert_block
		max_query_size min_insert_block_size_bytes min_insert_block_size_bytes_for_materialized_views min_insert_block_size_rows
		min_insert_block_size_rows_for_materialized_views mutations_sync preferred_block_size_bytes priority
		replication_alter_partitions_sync wait_for_async_insert_timeout`)
	add(noEffect, anyText, "default", "join_algorithm")
	add("How long an asynchronous INSERT that does not wait may stay queued, or 0 for 200 ms.", anyCount, "0",
		"async_insert_busy_timeout_ms async_insert_busy_timeout_max_ms")
	const fixed = "Only this value is supported."
	add(fixed, always(false), "off", "materialized_views_ignore_errors transform_null_in")
	add(fixed, always(true), "on", "enable_positional_arguments materialize_ttl_after_modify")
	for i := range all {
		all[i].perStatement = true
	}
	return all
}

// on reports whether a boolean setting is.
func (s *settings) on(name string) bool { return s.values[name] == "on" }

// anyAmount reads a count such as 1000000, 1e9 or '10G'.
func anyAmount(s *settings, value string) (string, error) {
	if _, err := anyNumber(s, strings.TrimRight(value, "kKMGTi")); err != nil {
		return "", err
	}
	return value, nil
}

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
