//go:build linux

package main

import (
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
)

const batchRows = 1000

// transfer moves the first table out and in through clients. ClickHouse has no client
// here: it writes text into its own memory, and reads RowBinary from a file.
func (b *bench) transfer(w *workload) error {
	t := w.tables[0]
	return b.with([]string{"pgch", "clickhouse", "postgres"}, "", func(running []*engine) error {
		for _, e := range running {
			if err := e.exec(t.createOn(e)); err != nil {
				return err
			}
		}
		if err := b.load(running, measure{}, t, t.name); err != nil {
			return err
		}
		servers := slices.DeleteFunc(slices.Clone(running), func(e *engine) bool { return e.url == "" })
		all := "SELECT * FROM " + t.name
		for _, step := range []struct {
			name    string
			engines []*engine
			work    func(*engine) (answer, error)
		}{
			{"rows to pgx", running, func(e *engine) (answer, error) { return b.timed(e, func() (answer, error) { return e.drain(all) }) }},
			{"rows to psql", servers, func(e *engine) (answer, error) {
				return b.timed(e, func() (answer, error) { return b.psql(e, "COPY ("+all+") TO STDOUT") })
			}},
			{"pgx batches", servers, func(e *engine) (answer, error) { return b.batches(e, t) }},
			{"COPY binary", running, func(e *engine) (answer, error) { return b.reloadBinary(e, t) }},
		} {
			if !b.only.MatchString(step.name) {
				continue
			}
			if err := b.each(step.engines, measure{Group: "transfer", Workload: w.name, Name: step.name, Unit: "s"}, func(e *engine) (float64, error) {
				a, err := step.work(e)
				return a.elapsed.Seconds(), err
			}); err != nil {
				return err
			}
		}
		return nil
	})
}

func (b *bench) psql(e *engine, sql string) (answer, error) {
	client := exec.CommandContext(b.ctx, "psql", "-X", "-c", sql, e.url)
	client.Stderr = os.Stderr
	began := time.Now()
	err := client.Run()
	return answer{elapsed: time.Since(began)}, err
}

// batches inserts a fiftieth of the table into another, by a prepared statement for each row.
func (b *bench) batches(e *engine, t *table) (answer, error) {
	conn, err := pgx.Connect(b.ctx, e.url)
	if err != nil {
		return answer{}, err
	}
	defer conn.Close(b.ctx)
	result, _ := conn.Query(b.ctx, fmt.Sprintf("SELECT * FROM %s LIMIT %d", t.name, t.rows/50))
	rows, err := pgx.CollectRows(result, func(row pgx.CollectableRow) ([]any, error) { return row.Values() })
	if err == nil {
		err = e.exec(strings.Replace(t.createOn(e), t.name, "batched", 1))
	}
	places := make([]string, len(t.columns))
	for i := range places {
		places[i] = fmt.Sprint("$", i+1)
	}
	insert := "INSERT INTO batched VALUES (" + strings.Join(places, ", ") + ")"
	if err != nil {
		return answer{}, err
	}
	return b.timed(e, func() (answer, error) {
		began := time.Now()
		for some := range slices.Chunk(rows, batchRows) {
			var batch pgx.Batch
			for _, row := range some {
				batch.Queue(insert, row...)
			}
			if err := conn.SendBatch(b.ctx, &batch).Close(); err != nil {
				return answer{}, err
			}
		}
		return answer{elapsed: time.Since(began)}, nil
	})
}

// reloadBinary exports the table in the order of its first column, empties it, and times its return.
func (b *bench) reloadBinary(e *engine, t *table) (answer, error) {
	file, remove := b.scratchFile("rows")
	defer remove()
	rows := "SELECT * FROM " + t.name + " ORDER BY " + t.columns[0][0]
	server, isServer := e.connection.(wire)
	var err error
	if isServer {
		err = server.copyTo(file, "COPY ("+rows+") TO STDOUT (FORMAT binary)")
	} else {
		err = e.exec("INSERT INTO FUNCTION file(" + quote(file) + ", RowBinary) " + rows)
	}
	if err == nil {
		err = e.exec("TRUNCATE TABLE " + t.name)
	}
	if err != nil {
		return answer{}, err
	}
	return b.timed(e, func() (answer, error) {
		if isServer {
			return server.copyFrom(file, "COPY "+t.name+" FROM STDIN (FORMAT binary)")
		}
		return loadFile(e, t, file, "RowBinary")
	})
}
