//go:build linux

package main

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
)

const (
	dashboards = 32
	writers    = 8
	streamTime = 4 * time.Second
)

// createPipeline makes the first table, with its views where the engine has such.
func createPipeline(e *engine, w *workload) error {
	statements := []string{w.tables[0].createOn(e)}
	if e.hasMergeTree() {
		statements = append(statements, strings.Split(strings.TrimSuffix(w.views, ";"), ";\n")...)
	}
	return e.exec(statements...)
}

var createdTable = regexp.MustCompile(`CREATE TABLE (\w+)`)

// views loads through the views and reads them, from one connection and then from many.
func (b *bench) views(w *workload) error {
	return b.with([]string{"pgch", "clickhouse"}, "", func(running []*engine) error {
		for _, e := range running {
			if err := createPipeline(e, w); err != nil {
				return err
			}
		}
		merged := []string{w.tables[0].name}
		for _, match := range createdTable.FindAllStringSubmatch(w.views, -1) {
			merged = append(merged, match[1])
		}
		if err := b.load(running, measure{Group: "load through views", Workload: w.name, Name: "load"}, w.tables[0], merged...); err != nil {
			return err
		}
		b.race(running, "dashboard", w, w.dashboard, trial{})
		return b.each(running, measure{Group: "many dashboards", Workload: w.name, Name: fmt.Sprint(dashboards, " at once"), Unit: "ms"}, func(e *engine) (float64, error) {
			elapsed, err := concurrently(e, dashboards, func(n int, c connection) error {
				for i := range b.runs * len(w.dashboard) {
					if _, err := c.query(w.dashboard[(n+i)%len(w.dashboard)].on(e.name)); err != nil {
						return err
					}
				}
				return nil
			})
			return milliseconds(elapsed) / float64(b.runs), err
		})
	})
}

// concurrently times work on some connections at once.
func concurrently(e *engine, count int, work func(n int, c connection) error) (time.Duration, error) {
	var all []connection
	for range count {
		c, err := e.connect()
		if err != nil {
			return 0, err
		}
		defer c.close()
		all = append(all, c)
	}
	var group errgroup.Group
	began := time.Now()
	for n, c := range all {
		group.Go(func() error { return work(n, c) })
	}
	err := group.Wait()
	return time.Since(began), err
}

// stream sends small inserts. pgch syncs each and runs the views, ClickHouse
// runs the views and does not sync, and PostgreSQL syncs into a bare table.
func (b *bench) stream(w *workload) error {
	for _, rowsEach := range []int{1, 1000} {
		statements, err := w.tables[0].inserts(rowsEach)
		if err != nil {
			return err
		}
		m := measure{Group: fmt.Sprint("inserts of ", rowsEach), Workload: w.name, Name: fmt.Sprint(writers, " writers"), Unit: "µs/row", Values: map[string]float64{}}
		for _, name := range []string{"pgch", "clickhouse", "postgres"} { // each alone, since merges go on afterwards
			if err := b.with([]string{name}, "", func(running []*engine) (err error) {
				for _, e := range running {
					m.Values[name], err = streamInto(e, w, statements, rowsEach)
				}
				return err
			}); err != nil {
				return err
			}
		}
		b.report.add(m)
	}
	return nil
}

func streamInto(e *engine, w *workload, statements []string, rowsEach int) (microseconds float64, err error) {
	if err := createPipeline(e, w); err != nil {
		return 0, err
	}
	var sent atomic.Int64
	elapsed, err := concurrently(e, writers, func(_ int, c connection) (err error) {
		for began := time.Now(); err == nil && time.Since(began) < streamTime; {
			_, err = c.query(statements[int(sent.Add(1))%len(statements)])
		}
		return err
	})
	if err != nil {
		return 0, err
	}
	rows, counter := int(sent.Load())*rowsEach, w.counter
	if !e.hasMergeTree() {
		counter = "SELECT count(*) FROM " + w.tables[0].name
	}
	counted, err := e.value(counter)
	if err == nil && counted != strconv.Itoa(rows) {
		err = fmt.Errorf("%s counts %s of %d rows", e.name, counted, rows)
	}
	return 1000 * milliseconds(elapsed) / float64(rows), err
}
