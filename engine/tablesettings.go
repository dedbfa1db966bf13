package engine

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/pgch/pgch/catalog"
	"github.com/pgch/pgch/engine/settings"
	"github.com/pgch/pgch/sql"
	"github.com/pgch/pgch/sqlerr"
)

// These are ClickHouse's table settings. Only the windows are acted on, and the others are kept to be shown.
var (
	tokenWindows = []string{"non_replicated_deduplication_window", "replicated_deduplication_window"}
	// storageTuning cannot change an answer.
	storageTuning = strings.Fields(`
		add_minmax_index_for_numeric_columns add_minmax_index_for_string_columns allow_experimental_replacing_merge_with_cleanup
		allow_floating_point_partition_key allow_nullable_key allow_suspicious_indices assign_part_uuids cleanup_delay_period compress
		compress_marks compress_primary_key deduplicate_merge_projection_mode disk enable_block_number_column enable_block_offset_column
		enable_mixed_granularity_parts enable_vertical_merge_algorithm finished_mutations_to_keep fsync_after_insert fsync_part_directory
		index_granularity index_granularity_bytes lightweight_mutation_projection_mode lock_acquire_timeout_for_background_operations
		marks_compress_block_size marks_compression_codec materialize_projections_on_insert materialize_skip_indexes_on_merge
		materialize_ttl_recalculate_only max_bytes_to_merge_at_max_space_in_pool max_bytes_to_merge_at_min_space_in_pool
		max_compress_block_size max_files_to_modify_in_alter_columns max_number_of_merges_with_ttl_in_pool max_parts_to_merge_at_once
		max_replicated_merges_in_queue max_replicated_merges_with_ttl_in_queue max_suspicious_broken_parts
		max_suspicious_broken_parts_bytes merge_max_block_size merge_max_block_size_bytes merge_selecting_sleep_ms
		merge_with_recompression_ttl_timeout merge_with_ttl_timeout min_age_to_force_merge_on_partition_only min_bytes_for_compact_part
		min_bytes_for_full_part_storage min_bytes_for_wide_part min_compress_block_size min_index_granularity_bytes
		min_merge_bytes_to_use_direct_io min_rows_for_compact_part min_rows_for_full_part_storage min_rows_for_wide_part
		min_rows_to_fsync_after_merge number_of_free_entries_in_pool_to_execute_mutation
		number_of_free_entries_in_pool_to_lower_max_size_of_merge old_parts_lifetime optimize_row_order prewarm_mark_cache
		prewarm_primary_key_cache primary_key_compress_block_size primary_key_compression_codec primary_key_lazy_load
		ratio_of_defaults_for_sparse_serialization remove_empty_parts storage_policy ttl_only_drop_parts use_async_block_ids_cache
		vertical_merge_algorithm_min_columns_to_activate vertical_merge_algorithm_min_rows_to_activate write_final_mark`)
	// writeBrakes slow or refuse writes while merges lag. Dumped definitions raise them, so they get a notice and not an error.
	writeBrakes = strings.Fields(`
		inactive_parts_to_delay_insert inactive_parts_to_throw_insert max_avg_part_size_for_too_many_parts max_delay_to_insert
		max_delay_to_mutate_ms max_parts_in_total min_delay_to_insert_ms number_of_mutations_to_delay number_of_mutations_to_throw
		parts_to_delay_insert parts_to_throw_insert`)
	// tableDeadlines would change what is read or stored after some time, so they can only be 0. Each has its hint.
	tableDeadlines = map[string]string{
		"min_age_to_force_merge_seconds":          "No merge is promised by any time. Read with FINAL, or run OPTIMIZE.",
		"replicated_deduplication_window_seconds": "Tokens are forgotten by their number, which is replicated_deduplication_window.",
	}
	tableSettings = slices.Concat(tokenWindows, storageTuning, writeBrakes, slices.Sorted(maps.Keys(tableDeadlines)))
)

// checkTableValue takes a number or a boolean, but for the settings that take a word.
func checkTableValue(setting sql.Option) error {
	_, notNumber := strconv.ParseFloat(setting.Value, 64)
	_, notCount := strconv.ParseUint(setting.Value, 10, 63)
	_, isBool := settings.ParseBool(setting.Value)
	switch name := setting.Name; {
	case name == "disk" || name == "storage_policy":
		if setting.Value != "default" {
			return at(setting, sqlerr.Unsupported("a %s other than 'default'", name))
		}
	case tableDeadlines[name] != "" && setting.Value != "0":
		return at(setting, sqlerr.Unsupported("a %s other than 0", name).WithHint("%s", tableDeadlines[name]))
	case notCount != nil && slices.Contains(tokenWindows, name),
		notNumber != nil && !isBool && !strings.HasSuffix(name, "_mode") && !strings.HasSuffix(name, "_codec"):
		return at(setting, sqlerr.New(sqlerr.InvalidParameterValue, "invalid value for table setting %q: %q", name, setting.Value))
	}
	return nil
}

func checkTableSetting(setting sql.Option) error {
	if !slices.Contains(tableSettings, setting.Name) {
		return at(setting, sqlerr.Unsupported("the table setting %q", setting.Name).Suggest(setting.Name, tableSettings))
	}
	return nil
}

// setOptions gives a table some settings, in place of any of the same names.
func (x *execution) setOptions(def *catalog.Table, given []sql.Option) error {
	for _, setting := range given {
		if err := cmp.Or(checkTableSetting(setting), checkTableValue(setting)); err != nil {
			return err
		}
		if slices.Contains(writeBrakes, setting.Name) {
			x.notify(sqlerr.New(sqlerr.SuccessfulCompletion, "the table setting %s has no effect", setting.Name).
				WithDetail("Writers slow down by themselves while merges lag, and a table has no limit of its own on parts."))
		}
		option := catalog.TableSetting{Name: setting.Name, Value: setting.Value}
		if i := slices.IndexFunc(def.Options, func(o catalog.TableSetting) bool { return o.Name == setting.Name }); i >= 0 {
			def.Options[i] = option
		} else {
			def.Options = append(def.Options, option)
		}
	}
	return nil
}

func (x *execution) modifySettings(def *catalog.Table, action *sql.ModifySettings) error {
	for _, setting := range action.Settings {
		err := checkTableSetting(setting)
		if action.Reset {
			def.Options = slices.DeleteFunc(def.Options, func(o catalog.TableSetting) bool { return o.Name == setting.Name })
		} else {
			err = x.setOptions(def, []sql.Option{setting})
		}
		if err != nil {
			return err
		}
	}
	return x.apply(draft{table: def}.change())
}
