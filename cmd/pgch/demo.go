package main

import (
	"cmp"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"strings"
	"sync"
	"text/tabwriter"
	"time"

	"github.com/schollz/progressbar/v3"

	"github.com/pgch/pgch/engine"
	"github.com/pgch/pgch/sqlerr"
)

//go:embed demo.sql
var demoSchema string

const (
	// demoEvents takes the first event's number and a count. Thirty million events span 70 days.
	demoEvents = `
INSERT INTO events
SELECT toDateTime('2025-01-01 00:00:00') + intDiv(n, 5), person,
       multiIf(person %% 100 < 34, 'US', person %% 100 < 53, 'IN', person %% 100 < 67, 'BR', person %% 100 < 79, 'DE',
               person %% 100 < 88, 'JP', person %% 100 < 95, 'NG', 'NO'),
       multiIf(luck %% 100 < 70, 'view', luck %% 100 < 90, 'click', luck %% 100 < 97, 'cart', 'purchase'),
       concat('/products/', toString(luck %% 997)),
       multiIf(luck %% 1009 < 960, 200, luck %% 1009 < 1005, 404, 500),
       if(luck %% 100 < 97, 0, 500 + luck %% 9973)
FROM (SELECT number AS n, cityHash64(number) AS luck, cityHash64(intDiv(number, 8), 1) %% 1000000 AS person
      FROM numbers(%d, %d)) AS generated`

	demoOnTable = "SELECT country, uniq(user_id) AS users, count() AS events, sum(cents) AS revenue\n" +
		"FROM events GROUP BY country ORDER BY revenue DESC LIMIT 5"
	demoOnView = "SELECT country, uniqMerge(users) AS users, sum(events) AS events, sum(revenue) AS revenue\n" +
		"FROM countries GROUP BY country ORDER BY revenue DESC LIMIT 5"

	demoRowsPerInsert = 1 << 20
	// The trickle inserts demoTrickleRows at each interval.
	demoTrickleRows, demoTrickleInterval = 100, 100 * time.Millisecond
	// demoFillTime cuts the load short on a slow machine, so that the demo is
	// ready in about ten seconds anywhere.
	demoFillTime = 7 * time.Second
)

type demoCommand struct {
	portFlags
	Rows uint `default:"30000000" placeholder:"N" help:"The most events to start with (default ${default}). A slow machine stops sooner."`
}

func (cmd *demoCommand) Run(ctx context.Context, c console) (err error) {
	dir, err := os.MkdirTemp("", "pgch-demo-")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	logger, password := logFlags{LogLevel: slog.LevelWarn}.logger(c), os.Getenv(passwordVariable)
	cmd.HTTP = cmp.Or(cmd.HTTP, "127.0.0.1:0")
	ports, err := cmd.open(dir, logger)
	if err != nil {
		return err
	}
	defer ports.close()
	db, err := engine.Open(engine.Options{Dir: dir, Password: password, Logger: logger})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, db.Close()) }()

	session, err := db.NewSession(engine.Administrator, "postgres", nil, func(string, *sqlerr.Error) {})
	if err != nil {
		return err
	}
	defer session.Close()
	if err := cmd.present(ctx, session, c); ctx.Err() != nil {
		return nil
	} else if err != nil {
		return err
	}
	password = cmp.Or(password, db.GeneratedPassword())
	fmt.Fprintf(c.out, "\nEvents keep arriving. Watch them pass through the views:\n\n  %s\n\nConnect, and try either query, or SHOW TABLES:\n\n  psql '%s'\n\n"+
		"Ctrl-C stops the server and deletes its data.\n", ports.statusURL(password), ports.connectionURL(password))
	ctx, stop := context.WithCancel(ctx)
	var trickling sync.WaitGroup
	defer trickling.Wait()
	defer stop()
	trickling.Go(func() { cmd.trickle(ctx, session, logger) })
	return ports.serve(ctx, db, 0)
}

// trickle goes on where the load stopped. It ends if the user changes the tables under it.
func (cmd *demoCommand) trickle(ctx context.Context, session *engine.Session, logger *slog.Logger) {
	for next, tick := cmd.Rows, time.Tick(demoTrickleInterval); ; next += demoTrickleRows {
		select {
		case <-ctx.Done():
			return
		case <-tick:
		}
		if _, err := session.Ask(ctx, fmt.Sprintf(demoEvents, next, demoTrickleRows)); err != nil && ctx.Err() == nil {
			logger.Warn("no more events are generated", "error", err)
			return
		}
	}
}

func (cmd *demoCommand) present(ctx context.Context, session *engine.Session, c console) error {
	if _, err := session.Ask(ctx, demoSchema); err != nil {
		return err
	}
	if err := cmd.fill(ctx, session, c); err != nil {
		return err
	}
	// Background merges would soon do this by themselves.
	if _, err := session.Ask(ctx, "OPTIMIZE TABLE countries FINAL"); err != nil {
		return err
	}
	for _, question := range []struct{ title, sql string }{
		{"The best countries, from the raw table", demoOnTable},
		{"The same, from a materialized view", demoOnView},
	} {
		start := time.Now()
		answer, err := session.Ask(ctx, question.sql)
		if err != nil {
			return err
		}
		fmt.Fprintf(c.out, "\n%s: %.1f ms\n\n  %s;\n\n%s", question.title, time.Since(start).Seconds()*1000,
			strings.ReplaceAll(question.sql, "\n", "\n  "), aligned(answer))
	}
	return nil
}

func (cmd *demoCommand) fill(ctx context.Context, session *engine.Session, c console) error {
	fmt.Fprintln(c.out, "Generating events into one table and, through it, its materialized views.")
	const steps = 1000
	bar := c.progressBar(steps, progressbar.OptionSetPredictTime(false))
	start, rows := time.Now(), uint(0)
	for done := 0.0; done < 1 && rows < cmd.Rows; {
		count := min(demoRowsPerInsert, cmd.Rows-rows)
		if _, err := session.Ask(ctx, fmt.Sprintf(demoEvents, rows, count)); err != nil {
			return err
		}
		rows += count
		done = min(1, max(float64(rows)/float64(cmd.Rows), time.Since(start).Seconds()/demoFillTime.Seconds()))
		if err := bar.Set(int(done * steps)); err != nil {
			return err
		}
	}
	elapsed := time.Since(start).Seconds()
	fmt.Fprintf(c.out, "Stored %d events in %.1f s: %.1f million a second.\n", rows, elapsed, float64(rows)/elapsed/1e6)
	cmd.Rows = rows
	return nil
}

// aligned returns an answer as a table.
func aligned(answer engine.Answer) string {
	var text strings.Builder
	out := tabwriter.NewWriter(&text, 0, 0, 2, ' ', tabwriter.AlignRight)
	for _, field := range answer.Fields {
		fmt.Fprint(out, field.Name, "\t")
	}
	for _, row := range answer.Rows {
		fmt.Fprint(out, "\n", strings.Join(row, "\t"), "\t")
	}
	fmt.Fprintln(out)
	out.Flush()
	return text.String()
}
