package system

// Queued returns the sessions whose statements wait for a place among the heavy ones, or for memory.
func (qs *Queries) Queued() map[uint32]bool {
	queued := map[uint32]bool{}
	for _, q := range qs.current() {
		if q.queued {
			queued[q.Session] = true
		}
	}
	return queued
}

func (qs *Queries) memoryGauges() []Measure {
	usage := qs.Pool.Usage()
	return []Measure{
		{"MemoryLimit", "memory_limit_bytes", "Bytes that the server may use.", usage.Limit},
		{"QueriesMemoryUsage", "statements_memory_bytes", "Bytes that statements, cursors and dictionaries hold.", usage.Held},
		{"HeavyQuery", "statements_heavy", "Statements that have been admitted to use much memory.", int64(usage.Heavy)},
		{"QueuedQuery", "statements_queued", "Statements that wait to be admitted, or for memory.", int64(usage.Queued)},
	}
}
