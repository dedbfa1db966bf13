//go:build linux

package main

import (
	"fmt"
	"strconv"
	"time"
)

const (
	// A table that is not merged has its rows from this many large inserts, and as many small ones.
	pieces = 50
	// ingestInterval parts the inserts of 1,000 rows that run beside a query.
	ingestInterval = 20 * time.Millisecond
	startupParts   = 10_000
)

// live runs the queries on tables as they are between benchmarks: cold, not yet merged, and taking inserts.
func (b *bench) live(w *workload) error {
	t := w.tables[0]
	small, err := t.inserts(1000)
	if err != nil {
		return err
	}
	return b.with([]string{"pgch", "clickhouse"}, "", func(running []*engine) error {
		b.report.muted = true
		err := b.fill(running, w)
		if b.report.muted = false; err != nil {
			return err
		}
		b.race(running, "cold cache", w, w.queries, trial{runs: 1, before: func(e *engine) (func(), error) { return func() {}, e.restartCold() }})

		for _, e := range running {
			if err := unmerge(e, t, small[:min(pieces, len(small))]); err != nil {
				return err
			}
		}
		b.race(running, "unmerged", w, w.queries, trial{})

		for _, e := range running {
			if err := e.exec("SYSTEM START MERGES "+t.name, "OPTIMIZE TABLE "+t.name+" FINAL"); err != nil {
				return err
			}
		}
		return b.raceBesideInserts(running, w, small)
	})
}

// unmerge refills a table in the order of its first column, with merges stopped.
func unmerge(e *engine, t *table, small []string) error {
	order := "toInt64(" + t.columns[0][0] + ")"
	bounds, err := e.query(fmt.Sprintf("SELECT min(%s), max(%[1]s) FROM %s", order, t.name))
	if err != nil {
		return err
	}
	least, _ := strconv.Atoi(bounds.rows[0][0])
	greatest, _ := strconv.Atoi(bounds.rows[0][1])
	statements := []string{"RENAME TABLE " + t.name + " TO merged", t.create, "SYSTEM STOP MERGES " + t.name}
	for step := (greatest-least)/pieces + 1; least <= greatest; least += step {
		statements = append(statements, fmt.Sprintf("INSERT INTO %s SELECT * FROM merged WHERE %s BETWEEN %d AND %d", t.name, order, least, least+step-1))
	}
	return e.exec(append(append(statements, "DROP TABLE merged"), small...)...)
}

func (b *bench) raceBesideInserts(running []*engine, w *workload, inserts []string) (failure error) {
	ingesting := map[*engine]connection{}
	for _, e := range running {
		c, err := e.connect()
		if err != nil {
			return err
		}
		defer c.close()
		ingesting[e] = c
	}
	sent := 0
	b.race(running, "during ingest", w, w.queries, trial{unchecked: true, before: func(e *engine) (func(), error) {
		stop, stopped := make(chan struct{}), make(chan struct{})
		go func() {
			defer close(stopped)
			for tick := time.Tick(ingestInterval); failure == nil; sent++ {
				_, failure = ingesting[e].query(inserts[sent%len(inserts)])
				select {
				case <-tick:
				case <-stop:
					return
				}
			}
		}()
		return func() { close(stop); <-stopped }, nil
	}})
	return failure
}

// startup times a start, up to the answer of a query, with a table of many parts.
func (b *bench) startup(w *workload) error {
	return b.with([]string{"pgch", "clickhouse"}, "", func(running []*engine) error {
		count := int(startupParts * b.scale)
		return b.each(running, measure{Group: "startup", Workload: w.name, Name: fmt.Sprint(count, " parts"), Unit: "ms"}, func(e *engine) (float64, error) {
			const rowsEach, partsEach = 1000, 100
			statements := []string{fmt.Sprintf("CREATE TABLE many (n UInt64, s String) ENGINE = MergeTree PARTITION BY intDiv(n, %d) ORDER BY n", rowsEach)}
			for first := 0; first < count; first += partsEach {
				statements = append(statements, fmt.Sprintf("INSERT INTO many SELECT number, toString(number) FROM numbers(%d, %d)", first*rowsEach, partsEach*rowsEach))
			}
			if err := e.exec(statements...); err != nil {
				return 0, err
			}
			if e.stop(); b.ctx.Err() != nil {
				return 0, b.ctx.Err()
			}
			if err := e.open(); err != nil {
				return 0, err
			}
			a, err := e.query("SELECT max(s) FROM many")
			return milliseconds(e.startup + a.elapsed), err
		})
	})
}
