package planner

import (
	"slices"
	"strconv"
	"strings"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/sqlerr"
)

// InertSetting is one of ClickHouse's settings that nothing here reads. It takes only the
// values that ask for what pgch does anyway, or that tune and cannot change an answer or a guarantee.
type InertSetting struct {
	// Initial also gives the type: on or off for a Boolean, 0 for an amount, and otherwise a word.
	Initial string
	// Instead says what pgch does, if that rules out some values. Only Initial and those in also are then taken.
	Instead string
	also    []string
}

// InertSettings may be given anywhere, by these names.
var InertSettings = byName(map[string]InertSetting{
	`allow_experimental_projection_optimization async_insert_use_adaptive_busy_timeout compile_aggregate_expressions compile_expressions
	compile_sort_description database_atomic_wait_for_drop_and_detach_synchronously distributed_push_down_limit enable_filesystem_cache
	enable_optimize_predicate_expression enable_vertical_final input_format_parallel_parsing insert_quorum_parallel
	materialize_skip_indexes_on_insert optimize_arithmetic_operations_in_aggregate_functions optimize_distinct_in_order
	optimize_distributed_group_by_sharding_key optimize_functions_to_subcolumns optimize_if_chain_to_multiif optimize_move_to_prewhere
	optimize_read_in_order optimize_read_in_window_order optimize_skip_unused_shards_rewrite_in optimize_trivial_count_query
	optimize_use_implicit_projections prefer_localhost_replica query_plan_optimize_lazy_materialization use_hedged_requests
	use_query_condition_cache use_skip_indexes_if_final use_skip_indexes_if_final_exact_mode`: {Initial: "on"},

	`allow_experimental_parallel_reading_from_replicas allow_nondeterministic_optimize_skip_unused_shards
	distributed_aggregation_memory_efficient distributed_background_insert_batch enable_http_compression enable_parallel_replicas
	optimize_aggregation_in_order optimize_move_to_prewhere_if_final optimize_skip_merged_partitions optimize_trivial_insert_select
	output_format_parallel_formatting parallel_view_processing use_query_cache use_uncompressed_cache`: {Initial: "off"},

	`async_insert_busy_timeout_min_ms group_by_two_level_threshold group_by_two_level_threshold_bytes max_block_size
	max_bytes_ratio_before_external_group_by max_bytes_ratio_before_external_sort max_distributed_connections max_final_threads
	max_insert_block_size max_insert_threads max_parallel_replicas min_insert_block_size_bytes
	min_insert_block_size_bytes_for_materialized_views min_insert_block_size_rows min_insert_block_size_rows_for_materialized_views
	optimize_skip_unused_shards_limit preferred_block_size_bytes priority query_cache_ttl`: {Initial: "0"},

	"join_algorithm load_balancing": {Initial: "default"},

	`allow_deprecated_error_prone_window_functions allow_drop_detached allow_experimental_alter_materialized_view_structure
	allow_experimental_correlated_subqueries allow_experimental_join_condition allow_experimental_lightweight_delete
	allow_experimental_refreshable_materialized_view allow_experimental_window_functions allow_nondeterministic_mutations
	allow_suspicious_codecs allow_suspicious_indices allow_suspicious_low_cardinality_types allow_suspicious_primary_key
	allow_suspicious_ttl_expressions enable_lightweight_delete`: only("on", "No setting forbids this. Privileges and readonly limit what a session may do."),

	`connect_timeout_with_failover_ms distributed_background_insert_timeout insert_distributed_timeout insert_quorum_timeout
	receive_timeout send_timeout wait_for_async_insert_timeout`: only("0", "This wait has no timeout of its own. Use max_execution_time."),

	`max_ast_elements max_bytes_to_read max_expanded_ast_elements max_partition_size_to_drop max_partitions_per_insert_block max_query_size
	max_result_bytes max_result_rows max_rows_to_read max_table_size_to_drop`: only("0", "There is no such limit to raise or lower. Leave the setting out."),

	"allow_experimental_analyzer enable_analyzer": only("on", "Names are resolved in one way, which follows ClickHouse's analyzer."),
	"enable_positional_arguments":                 only("on", "An integer in GROUP BY or ORDER BY is a place in the select list."),
	"transform_null_in":                           only("off", "NULL equals nothing in IN. Test for it with IS NULL."),
	"log_query_threads log_query_views":           only("off", "Threads and views have no log of their own. See system.query_log."),

	"aggregate_functions_null_for_empty": only("off", "Add -OrNull to an aggregate, or use the dialect postgres."),
	"count_distinct_implementation":      only("uniqexact", "count(DISTINCT) is exact. Call uniq for an estimate."),
	"enable_global_with_statement":       only("on", "Subqueries see the names of an enclosing WITH."),
	"flatten_nested":                     only("on", "Each field of a Nested is a column. Declare an Array(Tuple(...)) to keep them together."),
	"insert_null_as_default":             only("off", "NULL in a column that cannot hold it is an error. Use ifNull or DEFAULT."),
	"joined_subquery_requires_alias":     only("off", "A subquery needs no alias."),
	"prefer_column_name_to_alias":        only("off", "The dialect decides: postgres prefers the column, and clickhouse the alias."),
	"short_circuit_function_evaluation":  only("enable", "A branch that a row does not reach never fails.", "force_enable"),

	"force_index_by_date force_optimize_projection force_primary_key": only("off", "No query is refused for its plan. EXPLAIN shows what it reads."),

	"async_insert_deduplicate deduplicate_blocks_in_dependent_materialized_views": only("on",
		"A repeated insert_deduplication_token adds nothing to a table or its views, unless insert_deduplicate = 0."),
	"async_insert_max_data_size async_insert_max_query_number": only("0", "The queue is written at 10 MiB, or after async_insert_busy_timeout_ms."),
	"lightweight_mutation_projection_mode":                     only("rebuild", "Projections always follow a DELETE.", "drop"),
	"materialize_ttl_after_modify":                             only("on", "A new TTL applies to the rows that are already stored."),
	"materialized_views_ignore_errors":                         only("off", "An insert commits with all its views or not at all."),
	"optimize_throw_if_noop":                                   only("off", "OPTIMIZE succeeds when there is nothing to merge."),

	"distributed_ddl_output_mode": only("none_only_active",
		"ON CLUSTER returns no rows, fails if a live node does, and warns of those that are down. See system.distributed_ddl_queue."),
	"distributed_foreground_insert insert_distributed_sync": only("on", "An insert returns once its shards have committed. Nothing is queued."),
	"distributed_group_by_no_merge":                         only("off", "The shards' groups are always combined. Add _shard_num to GROUP BY."),
	"distributed_product_mode":                              only("global", subqueriesAreGlobal, "allow"),
	"prefer_global_in_and_join":                             only("on", subqueriesAreGlobal),
	"fallback_to_stale_replicas_for_distributed_queries":    only("on", replicasCatchUp),
	"max_replica_delay_for_distributed_queries":             only("0", replicasCatchUp),
	"parallel_distributed_insert_select":                    only("0", "INSERT ... SELECT computes one result, and sends each row where its key says."),
	"skip_unavailable_shards":                               only("off", "A query needs every shard that may have its rows."),
})

const (
	subqueriesAreGlobal = "Every IN and JOIN is GLOBAL: its result does not depend on which shard a row is on."
	replicasCatchUp     = "A replica catches up before it reads, unless etcd is out of reach. With select_sequential_consistency = 1 the query then fails."
)

func only(initial, instead string, also ...string) InertSetting {
	return InertSetting{initial, instead, also}
}

func byName(byNames map[string]InertSetting) map[string]InertSetting {
	settings := map[string]InertSetting{}
	for names, setting := range byNames {
		for name := range strings.FieldsSeq(names) {
			settings[name] = setting
		}
	}
	return settings
}

// AcceptInert returns a value of one of InertSettings as SHOW prints it, unless pgch does not behave as it asks.
func AcceptInert(name, value string) (string, error) {
	s, shown := InertSettings[name], strings.ToLower(value)
	invalid := func(hint string) error {
		return sqlerr.New(sqlerr.InvalidParameterValue, "invalid value for parameter %q: %q", name, column.Excerpt(value)).WithHint("%s", hint)
	}
	switch s.Initial {
	case "on", "off":
		on, ok := parseBool(value)
		if !ok {
			return "", invalid("Use on or off.")
		}
		if shown = "off"; on {
			shown = "on"
		}
	case "0":
		amount, err := strconv.ParseFloat(strings.TrimRight(value, "kKMGTi"), 64)
		if err != nil || !(amount >= 0) {
			return "", invalid("Use a number that is not negative, such as 1000000, 1e9 or '10G'.")
		}
		if shown = value; amount == 0 {
			shown = "0"
		}
	}
	if s.Instead != "" && shown != s.Initial && !slices.Contains(s.also, shown) {
		return "", sqlerr.Unsupported("%s = %s", name, column.Excerpt(value)).
			WithDetail("It can only be %s.", strings.Join(append([]string{s.Initial}, s.also...), " or ")).WithHint("%s", s.Instead)
	}
	return shown, nil
}
