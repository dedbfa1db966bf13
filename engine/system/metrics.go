package system

import (
	"runtime/metrics"
	"slices"
	"time"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/planner"
)

func init() {
	register("metrics", func(s *Source) (*planner.Relation, error) {
		return measures("metric", column.TypeInt64, s.Gauges()), nil
	})
	register("events", func(s *Source) (*planner.Relation, error) {
		return measures("event", column.TypeUInt64, s.Counters()), nil
	})
}

// Measure is one figure of the whole server. It names no table and no user.
type Measure struct {
	// Name is ClickHouse's where it has one. Series is the name for Prometheus.
	Name, Series, Description string
	Value                     int64
}

func measures(kind string, valueType *column.Type, all []Measure) *planner.Relation {
	return relation(all,
		text(kind, func(m Measure) string { return m.Name }),
		number("value", valueType, func(m Measure) int64 { return m.Value }),
		text("description", func(m Measure) string { return m.Description }),
		text("name", func(m Measure) string { return m.Name }),
	)
}

// Gauges returns the figures that rise and fall.
func (s *Source) Gauges() []Measure {
	var parts, crowded, rows, stored, buffered int64
	tables := s.Snapshot.Catalog().Tables()
	for _, t := range tables {
		inPartition := map[string]int64{}
		for _, p := range s.Snapshot.Parts(t.ID) {
			inPartition[p.PartitionID]++
			parts, rows, crowded = parts+1, rows+p.Rows, max(crowded, inPartition[p.PartitionID])
			if p.InMemory {
				buffered += p.Bytes
			} else {
				stored += p.Bytes
			}
		}
	}
	all := []Measure{
		{"Query", "statements_running", "Statements that are running.", int64(len(s.Queries.current()))},
		{"Merge", "merges_running", "Merges that are running.", int64(len(s.Store.Merges()))},
		{"PostgreSQLConnection", "connections", "Open sessions.", int64(s.Sessions)},
		{"NumberOfTables", "tables", "Tables.", int64(len(tables))},
		{"PartsActive", "parts", "Parts of all tables.", parts},
		{"MaxPartCountForPartition", "partition_parts_max", "Parts of the partition that has most.", crowded},
		{"TotalRowsOfMergeTreeTables", "rows", "Rows of all tables.", rows},
		{"TotalBytesOfMergeTreeTables", "stored_bytes", "Bytes of the parts on disk.", stored},
		{"BufferedBytes", "buffered_bytes", "Bytes of small inserts that are logged and not yet in files.", buffered},
		{"MemoryTracking", "memory_bytes", "Bytes that the server has from the operating system.", memoryInUse()},
	}
	all = append(all, s.Queries.memoryGauges()...)
	readOnly := Measure{"ReadOnly", "read_only", "1 while the disk is full or failing, so that inserts are refused.", 0}
	if s.Store.Writable() != nil {
		readOnly.Value = 1
	}
	all = append(all, readOnly)
	if _, usage, err := s.Store.Disk(); err == nil {
		all = append(all, Measure{"DiskAvailable", "disk_free_bytes", "Free bytes on the data folder's disk.", int64(usage.AvailBytes)})
	}
	return all
}

func memoryInUse() int64 {
	samples := []metrics.Sample{{Name: "/memory/classes/total:bytes"}, {Name: "/memory/classes/heap/released:bytes"}}
	metrics.Read(samples)
	return int64(samples[0].Value.Uint64() - samples[1].Value.Uint64())
}

// Counters returns the figures that only rise, from the server's start.
func (s *Source) Counters() []Measure {
	t := s.Queries.Totals()
	var viewRuns, viewRows, viewErrors int64
	for _, v := range s.Snapshot.Catalog().Views() {
		stats := s.Writer.Stats(v.ID)
		viewRuns, viewRows, viewErrors = viewRuns+stats.Runs.Load(), viewRows+stats.RowsOut.Load(), viewErrors+stats.Errors.Load()
	}
	return []Measure{
		{"Query", "statements_total", "Statements that have ended.", t.Statements},
		{"SelectQuery", "selects_total", "Queries that have ended.", t.selects},
		{"InsertQuery", "inserts_total", "Inserts that have ended.", t.inserts},
		{"FailedQuery", "statements_failed_total", "Statements that ended in an error.", t.failed},
		{"SelectedRows", "read_rows_total", "Rows that statements read.", t.readRows},
		{"SelectedBytes", "read_bytes_total", "Bytes that statements read.", t.readBytes},
		{"InsertedRows", "inserted_rows_total", "Rows that statements inserted, without those that views made.", t.insertedRows},
		{"ViewRuns", "view_runs_total", "Blocks and refreshes that the present views ran on.", viewRuns},
		{"ViewRows", "view_rows_total", "Rows that the present views made.", viewRows},
		{"ViewErrors", "view_errors_total", "Failures of the present views.", viewErrors},
	}
}

// DurationBounds are the upper ends of the classes in Totals.Durations.
var DurationBounds = [...]time.Duration{
	time.Millisecond, 5 * time.Millisecond, 25 * time.Millisecond, 100 * time.Millisecond, 500 * time.Millisecond,
	2500 * time.Millisecond, 10 * time.Second, time.Minute,
}

// Totals sums up the statements that have ended.
type Totals struct {
	Statements int64
	Elapsed    time.Duration
	// Durations counts them by class. The last is for those that took longer than every bound.
	Durations [len(DurationBounds) + 1]uint64

	selects, inserts, failed, readRows, readBytes, insertedRows int64
}

func (t *Totals) add(q *Query) {
	class, _ := slices.BinarySearch(DurationBounds[:], q.duration)
	t.Durations[class]++
	t.Statements, t.Elapsed, t.readRows, t.readBytes = t.Statements+1, t.Elapsed+q.duration, t.readRows+q.readRows, t.readBytes+q.readBytes
	switch q.Kind {
	case "Select":
		t.selects++
	case "Insert":
		t.inserts, t.insertedRows = t.inserts+1, t.insertedRows+q.writtenRows
	}
	if q.err != nil {
		t.failed++
	}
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
