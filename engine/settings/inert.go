package settings

import "strings"

// inertParameters lists the settings that tools send or read unasked, and that
// steer parts of PostgreSQL which pgch does not have.
func inertParameters() (all []Parameter) {
	add := func(accept acceptor, initial, names string) {
		for name := range strings.FieldsSeq(names) {
			all = append(all, Parameter{Name: name, initial: initial, accept: accept, Description: noEffect})
		}
	}
	add(boolean, "on", `check_function_bodies enable_bitmapscan enable_hashagg enable_hashjoin enable_indexonlyscan
		enable_indexscan enable_material enable_memoize enable_mergejoin enable_nestloop enable_seqscan enable_sort
		escape_string_warning geqo row_security synchronize_seqscans`)
	add(always(false), "off", "default_with_oids")
	add(memorySize, "4MB", "work_mem")
	add(memorySize, "64MB", "maintenance_work_mem")
	add(memorySize, "4GB", "effective_cache_size")
	add(anyCount, "0", "tcp_keepalives_count tcp_keepalives_idle tcp_keepalives_interval")
	add(anyCount, "2", "max_parallel_workers_per_gather")
	add(anyCount, "8", "from_collapse_limit join_collapse_limit")
	add(anyCount, "100", "default_statistics_target")
	add(anyNumber, "0.1", "cursor_tuple_fraction")
	add(anyNumber, "1", "seq_page_cost")
	add(anyNumber, "4", "random_page_cost")
	add(anyTimeout, "0", "client_connection_check_interval")
	add(tcpUserTimeout, "0", "tcp_user_timeout")
	add(anyTimeout, "1s", "deadlock_timeout")
	add(oneOf("auto", "force_generic_plan", "force_custom_plan"), "auto", "plan_cache_mode")
	add(oneOf("content", "document"), "content", "xmloption")
	add(oneOf("heap"), "heap", "default_table_access_method")
	add(oneOf("", "pg_default"), "", "default_tablespace")
	add(nil, "32", "max_index_keys")
	add(nil, "100", "max_function_args")
	add(nil, "8192", "block_size")
	add(nil, "off", "ssl")
	return all
}
