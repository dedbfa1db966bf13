//go:build linux

package main

import (
	"fmt"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
)

// duckDBMacros let DuckDB read the ClickHouse functions that the queries use.
var duckDBMacros = []string{
	"toDate(t) AS t::date", "toStartOfHour(t) AS date_trunc('hour', t)", "toStartOfMonth(t) AS date_trunc('month', t)::date",
	"toHour(t) AS hour(t)", "uniq(x) AS approx_count_distinct(x)", `"match"(s, p) AS regexp_matches(s, p)`,
}

// scan loads the tables, merges them, runs the queries and measures the disk.
func (b *bench) scan(w *workload) error {
	kept := ""
	if b.keep != "" {
		kept = filepath.Join(b.keep, strings.TrimSuffix(filepath.Base(w.tables[0].csv), ".csv"))
	}
	return b.with([]string{"pgch", "pgch-1", "clickhouse", "duckdb"}, kept, func(running []*engine) error {
		if err := b.fill(running, w); err != nil {
			return err
		}
		b.race(running, "queries", w, w.queries, trial{})
		return b.each(running, measure{Group: "disk", Workload: w.name, Name: "disk", Unit: "MB"}, megabytes)
	})
}

// fill loads the engines that have not kept the tables from an earlier run.
func (b *bench) fill(running []*engine, w *workload) error {
	empty := slices.DeleteFunc(slices.Clone(running), func(e *engine) bool { return e.exec("SELECT 1 FROM loaded") == nil })
	for i, t := range w.tables {
		for _, e := range empty {
			if err := e.exec("DROP TABLE IF EXISTS "+t.name, t.createOn(e)); err != nil {
				return err
			}
		}
		group := "load"
		if i > 0 && t.rows < 1_000_000*int(math.Ceil(b.scale)) {
			group = "" // too small to say anything
		}
		if err := b.load(empty, measure{Group: group, Workload: w.name, Name: "load " + t.name}, t, t.name); err != nil {
			return err
		}
	}
	for _, e := range empty {
		for i := 0; e.name == "duckdb" && i < len(duckDBMacros); i++ {
			if err := e.exec("CREATE OR REPLACE MACRO " + duckDBMacros[i]); err != nil {
				return err
			}
		}
		if err := e.exec("CREATE VIEW loaded AS SELECT 1 AS yes"); err != nil {
			return err
		}
	}
	return nil
}

// load times a load that ends with the rows sorted, compressed and synced. It then merges some tables, outside the time.
func (b *bench) load(running []*engine, m measure, t *table, merged ...string) error {
	m.Unit = "s"
	return b.each(running, m, func(e *engine) (float64, error) {
		a, err := b.timed(e, func() (answer, error) { return loadCSV(e, t) })
		for i := 0; err == nil && e.hasMergeTree() && i < len(merged); i++ {
			err = e.exec("OPTIMIZE TABLE " + merged[i] + " FINAL")
		}
		return a.elapsed.Seconds(), err
	})
}

func loadCSV(e *engine, t *table) (answer, error) {
	switch e.name {
	case "clickhouse":
		return loadFile(e, t, t.csv, "CSV")
	case "duckdb":
		return e.query(fmt.Sprintf("INSERT INTO %s FROM read_csv(%s, header = false, auto_detect = false, allow_quoted_nulls = false, columns = {%s}) ORDER BY %s; CHECKPOINT",
			t.name, quote(t.csv), t.listColumns("'NAME': 'STANDARD'"), t.key))
	}
	return e.connection.(wire).copyFrom(t.csv, "COPY "+t.name+" FROM STDIN (FORMAT csv)")
}

func loadFile(clickHouse *engine, t *table, file, format string) (answer, error) {
	if err := clickHouse.exec("ALTER TABLE " + t.name + " MODIFY SETTING fsync_after_insert = 1"); err != nil {
		return answer{}, err
	}
	return clickHouse.query(fmt.Sprintf("INSERT INTO %s SELECT * FROM file(%s, %s, '%s')", t.name, quote(file), format, t.listColumns("NAME TYPE")))
}

func megabytes(e *engine) (float64, error) {
	if e.hasMergeTree() { // whose folders also hold parts that await removal, and logs
		bytes, err := e.value("SELECT sum(bytes_on_disk) FROM system.parts WHERE active AND database = currentDatabase()")
		n, _ := strconv.ParseFloat(bytes, 64)
		return n / 1e6, err
	}
	var total int64
	err := e.eachFile(func(_ string, info fs.FileInfo) { total += info.Size() })
	return float64(total) / 1e6, err
}

// trial says how a race differs from the usual one.
type trial struct {
	// runs, if not 0, replaces -runs and the warm-up.
	runs int
	// before, if set, prepares an engine for each run, and returns what ends that.
	before func(*engine) (after func(), err error)
	// unchecked says that the engines hold different rows.
	unchecked bool
}

// race runs each query on the engines in turn, and reports the medians.
func (b *bench) race(running []*engine, group string, w *workload, queries []*query, how trial) {
	for _, q := range queries {
		if !b.only.MatchString(q.title) || b.ctx.Err() != nil {
			continue
		}
		m := measure{Group: group, Workload: w.name, Name: q.title, Unit: "ms", Values: map[string]float64{}}
		times, answers := map[string][]float64{}, map[string]answer{}
		first, last := 0, b.runs
		if how.runs > 0 {
			first, last = 1, how.runs
		}
		for run := first; run <= last && m.Fault == ""; run++ {
			for _, e := range running {
				a, err := b.attempt(e, q, how)
				if answers[e.name] = a; err != nil {
					m.Fault = fmt.Sprintf("%s: %.200s", e.name, err)
				} else if run > 0 {
					times[e.name] = append(times[e.name], milliseconds(a.elapsed))
				}
			}
		}
		for name, all := range times {
			slices.Sort(all)
			m.Values[name] = all[len(all)/2]
		}
		if m.Fault == "" && !how.unchecked && times["pgch"] != nil && times["clickhouse"] != nil {
			m.Fault = compare(q.title, answers["clickhouse"].rows, answers["pgch"].rows)
		}
		b.report.add(m)
	}
}

// rest lets the engine that ran last free its memory, which would take a core from this one.
const rest = 15 * time.Millisecond

func (b *bench) attempt(e *engine, q *query, how trial) (answer, error) {
	if how.before != nil {
		after, err := how.before(e)
		if err != nil {
			return answer{}, err
		}
		defer after()
	}
	time.Sleep(rest)
	return b.timed(e, func() (answer, error) { return e.query(q.on(e.name)) })
}

// compare describes the first difference between two answers, or returns "".
func compare(title string, want, got [][]string) string {
	if len(want) != len(got) {
		return fmt.Sprintf("want %d rows, got %d", len(want), len(got))
	}
	approximate := strings.HasSuffix(title, "~")
	for i := 0; i < len(want) && !strings.HasSuffix(title, "?"); i++ {
		if !slices.EqualFunc(want[i], got[i], func(a, b string) bool { return same(a, b, approximate) }) {
			return fmt.Sprintf("row %d: want %.300s, got %.300s", i+1, fmt.Sprint(want[i]), fmt.Sprint(got[i]))
		}
	}
	return ""
}

// same lets fractions differ in their last digits, and approximate numbers by 5%.
func same(want, got string, approximate bool) bool {
	a, errA := strconv.ParseFloat(want, 64)
	b, errB := strconv.ParseFloat(got, 64)
	switch {
	case want == got:
		return true
	case errA != nil || errB != nil:
		return false
	case approximate:
		return math.Abs(a-b) <= 0.05*math.Abs(a)
	}
	return strings.ContainsAny(want+got, ".e") && math.Abs(a-b) <= 1e-9*math.Abs(a)
}

func (b *bench) scratchFile(name string) (path string, remove func()) {
	path = filepath.Join(b.scratch, name)
	return path, func() { os.Remove(path) }
}
