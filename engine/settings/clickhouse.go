package settings

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/pgch/pgch/formats/registry"
	"github.com/pgch/pgch/formats/source"
	"github.com/pgch/pgch/planner"
)

// The keys of those parameters below that the engine also names in messages.
const (
	DDLTimeout             = "distributed_ddl_task_timeout"
	ReplaceFromEmptySource = "allow_replace_partition_from_empty_source"
)

// unsetFormat is the value of a format's parameter that has not been given. The empty text is a value.
const unsetFormat = "default"

// OfFormat returns the value of a format's parameter, if it has been given one.
func (s *Values) OfFormat(key string) (string, bool) {
	if value, ok := s.shown[key]; ok && value != unsetFormat {
		return value, true
	}
	return "", false
}

// clickHouseParameters lists the settings that have ClickHouse's names. Each may be given in a SETTINGS clause.
func clickHouseParameters() []Parameter {
	all := []Parameter{
		{Name: ReplaceFromEmptySource, initial: "off", accept: boolean, Description: "Whether REPLACE PARTITION may replace rows by none."},
		{Name: "async_insert", initial: "off", accept: boolean, Description: "Lets a small INSERT be written together with others."},
		{Name: "asterisk_include_alias_columns", initial: "off", accept: boolean, ShapesResult: true, Description: "Whether * includes ALIAS columns."},
		{Name: "asterisk_include_materialized_columns", initial: "off", accept: boolean, ShapesResult: true, Description: "Whether * includes MATERIALIZED columns."},
		{Name: "check_query_single_value_result", initial: "off", accept: boolean, Description: "Whether CHECK TABLE gives one value and not a row for each part."},
		{Name: DDLTimeout, initial: "180", accept: anySeconds, Description: "How many seconds ON CLUSTER waits for the nodes: 0 for none, and less for no limit."},
		{Name: "do_not_merge_across_partitions_select_final", initial: "off", accept: boolean, ShapesResult: true, Description: "Whether FINAL merges each partition by itself."},
		{Name: "engine_file_truncate_on_insert", initial: "off", accept: boolean, Description: "Whether INSERT INTO FUNCTION file() replaces a file."},
		{Name: "final", initial: "off", accept: boolean, ShapesResult: true, Description: "Whether every table that can be is read with FINAL."},
		{Name: "group_by_use_nulls", initial: "off", accept: boolean, ShapesResult: true, Description: "In the dialect clickhouse, whether a key that a grouping set lacks is NULL."},
		{Name: "insert_allow_materialized_columns", initial: "off", accept: boolean, Description: "Whether an INSERT may give a MATERIALIZED column its value."},
		{Name: "insert_deduplicate", initial: "on", accept: boolean, Description: "Whether insert_deduplication_token is heeded."},
		{Name: "insert_deduplication_token", accept: anyText, Description: "An INSERT whose table has already seen this token adds nothing."},
		{Name: "insert_quorum", initial: "default", accept: insertQuorum, Description: "How many replicas must store an insert: a number, auto for a majority, or default for two if two are live."},
		{Name: "join_use_nulls", initial: "off", accept: boolean, ShapesResult: true, Description: "In the dialect clickhouse, whether an outer join fills with NULLs."},
		{Name: "log_comment", accept: logComment, Description: "Text to show beside each statement in system.query_log."},
		{Name: "log_queries", initial: "on", accept: logQueries, Description: "Whether statements go into system.query_log."},
		{Name: "max_bytes_before_external_group_by", initial: "0", accept: externalGroupBy, Description: "The bytes at which an aggregation spills to disk, or 0 for when memory runs short."},
		{Name: "max_bytes_before_external_sort", initial: "0", accept: externalSort, Description: "The bytes at which a sort or window spills to disk, or 0 for when memory runs short."},
		{Name: "max_execution_time", initial: "0", accept: maxExecutionTime, Description: "How many seconds a statement may run, or 0 for no limit."},
		{Name: "max_memory_usage", initial: "0", accept: maxMemoryUsage, Description: "The most bytes that a statement holds, or 0 for as many as the server can give."},
		{Name: "max_threads", initial: "0", accept: maxThreads, Description: "The most cores that a statement uses, or 0 for all."},
		{Name: "optimize_on_insert", initial: "on", accept: boolean, Description: "Whether an inserted block is merged as its table's engine says."},
		{Name: "optimize_skip_unused_shards", initial: "off", accept: boolean, Description: "Whether a shard that the sharding key rules out is skipped even if it may hold rows that did not come by that key."},
		{Name: "optimize_use_projections", initial: "on", accept: boolean, Description: "Whether a query may be answered from a projection."},
		{Name: "s3_truncate_on_insert", initial: "off", accept: boolean, Description: "Whether INSERT INTO FUNCTION s3() replaces an object."},
		{Name: "select_sequential_consistency", initial: "off", accept: boolean, Description: "Whether a replica catches up with its shard before each statement."},
		{Name: "use_skip_indexes", initial: "on", accept: boolean, Description: "Whether scans consult skip indexes."},
		{Name: "use_structure_from_insertion_table_in_table_functions", initial: "2", accept: anyCount, Description: "Unless 0, INSERT ... SELECT * reads a file with the table's columns."},
		{Name: "use_summaries", initial: "on", accept: boolean, Description: "Whether a query may be answered from an exact view or a projection."},
		{Name: "wait_for_async_insert", initial: "on", accept: boolean, Description: "Whether an asynchronous INSERT returns only once it is on the disk."},
	}
	add := func(description string, accept acceptor, initial, names string) {
		for name := range strings.FieldsSeq(names) {
			all = append(all, Parameter{Name: name, initial: initial, accept: accept, Description: description})
		}
	}
	for _, name := range slices.Sorted(maps.Keys(planner.InertSettings)) {
		inert := planner.InertSettings[name]
		accept := func(_ *Values, value string) (string, error) { return planner.AcceptInert(name, value) }
		add(cmp.Or(inert.Instead, noEffect), accept, inert.Initial, name)
	}
	add("With 2, a change waits for the live replicas for as long as they make progress, and not just 2 s.", oneOf("0", "1", "2"), "0",
		"alter_sync lightweight_deletes_sync mutations_sync replication_alter_partitions_sync")
	add("How long an asynchronous INSERT that does not wait may stay queued, or 0 for 200 ms.", anyCount, "0",
		"async_insert_busy_timeout_ms async_insert_busy_timeout_max_ms")
	add(noEffect, anyCount, "0", "max_download_threads max_parsing_threads s3_max_connections")
	add("The most redirects that url() follows.", urlRedirects, strconv.Itoa(source.DefaultRedirects), "max_http_get_redirects")
	add("The most redirects that a read from S3 follows, if it is not signed.", s3Redirects, strconv.Itoa(source.DefaultRedirects), "s3_max_redirects")
	for name, description := range registry.Settings() {
		all = append(all, Parameter{Name: name, initial: unsetFormat, accept: anyText, ShapesResult: true, Description: description})
	}
	for i := range all {
		all[i].PerStatement = true
	}
	return all
}
