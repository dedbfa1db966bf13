package engine

import (
	"slices"
	"strconv"
	"strings"

	"github.com/pgch/pgch/catalog"
	"github.com/pgch/pgch/sql"
	"github.com/pgch/pgch/sqlerr"
)

// tableSettings are ClickHouse's. All but the window of deduplication tokens tune
// its storage and cannot change an answer here, so they are only kept to be shown.
var tableSettings = strings.Fields(`
	non_replicated_deduplication_window
	add_minmax_index_for_numeric_columns add_minmax_index_for_string_columns allow_experimental_replacing_merge_with_cleanup
	allow_floating_point_partition_key allow_nullable_key allow_suspicious_indices compress_marks compress_primary_key
	deduplicate_merge_projection_mode enable_block_number_column enable_block_offset_column enable_mixed_granularity_parts
	enable_vertical_merge_algorithm fsync_after_insert fsync_part_directory inactive_parts_to_delay_insert
	inactive_parts_to_throw_insert index_granularity index_granularity_bytes lightweight_mutation_projection_mode
	materialize_ttl_recalculate_only max_bytes_to_merge_at_max_space_in_pool max_bytes_to_merge_at_min_space_in_pool
	max_compress_block_size max_delay_to_insert max_number_of_merges_with_ttl_in_pool max_parts_in_total
	max_parts_to_merge_at_once max_suspicious_broken_parts merge_max_block_size merge_with_recompression_ttl_timeout
	merge_with_ttl_timeout min_age_to_force_merge_on_partition_only min_age_to_force_merge_seconds
	min_bytes_for_full_part_storage min_bytes_for_wide_part min_compress_block_size min_index_granularity_bytes
	min_rows_for_wide_part old_parts_lifetime parts_to_delay_insert parts_to_throw_insert
	ratio_of_defaults_for_sparse_serialization replicated_deduplication_window ttl_only_drop_parts
	use_async_block_ids_cache vertical_merge_algorithm_min_columns_to_activate vertical_merge_algorithm_min_rows_to_activate`)

func checkTableSetting(setting sql.Option) error {
	if !slices.Contains(tableSettings, setting.Name) {
		return at(setting, sqlerr.Unsupported("the table setting %q", setting.Name).Suggest(setting.Name, tableSettings))
	}
	return nil
}

// setOptions gives a table some settings, in place of any of the same names.
func setOptions(def *catalog.Table, settings []sql.Option) error {
	for _, setting := range settings {
		if err := checkTableSetting(setting); err != nil {
			return err
		}
		_, notNumber := strconv.ParseFloat(setting.Value, 64)
		if _, isBool := parseBool(setting.Value); notNumber != nil && !isBool && !strings.HasSuffix(setting.Name, "_mode") {
			return at(setting, sqlerr.New(sqlerr.InvalidParameterValue, "invalid value for table setting %q: %q", setting.Name, setting.Value))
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
			err = setOptions(def, []sql.Option{setting})
		}
		if err != nil {
			return err
		}
	}
	return x.apply(draft{table: def}.change())
}
