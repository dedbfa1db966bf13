package main

import (
	"cmp"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"

	"github.com/pgch/pgch/column"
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
	// demoFillTime cuts the load short on a slow machine, so that the demo is
	// ready in about ten seconds anywhere.
	demoFillTime = 7 * time.Second
)

type demoCommand struct {
	portFlags
	Rows uint `default:"30000000" help:"Most events to generate. A slow machine stops sooner."`
}

func (cmd *demoCommand) Run(ctx context.Context, c console) (err error) {
	dir, err := os.MkdirTemp("", "pgch-demo-")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	logger, password := logFlags{LogLevel: slog.LevelWarn}.logger(c), os.Getenv(passwordVariable)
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

	if err := cmd.present(ctx, db, c); ctx.Err() != nil {
		return nil
	} else if err != nil {
		return err
	}
	fmt.Fprintf(c.out, "\nConnect, and try either query, or SHOW TABLES:\n\n  psql '%s'\n\nCtrl-C stops the server and deletes its data.\n",
		ports.connectionURL(cmp.Or(password, db.GeneratedPassword())))
	return ports.serve(ctx, db, 0)
}

func (cmd *demoCommand) present(ctx context.Context, db *engine.Engine, c console) error {
	session, err := db.NewSession(engine.Administrator, "postgres", nil, func(string, *sqlerr.Error) {})
	if err != nil {
		return err
	}
	defer session.Close()
	if _, err := run(ctx, session, demoSchema); err != nil {
		return err
	}
	if err := cmd.fill(ctx, session, c); err != nil {
		return err
	}
	// Background merges would soon do this by themselves.
	if _, err := run(ctx, session, "OPTIMIZE TABLE countries FINAL"); err != nil {
		return err
	}
	for _, question := range []struct{ title, sql string }{
		{"The best countries, from the raw table", demoOnTable},
		{"The same, from a materialized view", demoOnView},
	} {
		start := time.Now()
		answer, err := run(ctx, session, question.sql)
		if err != nil {
			return err
		}
		fmt.Fprintf(c.out, "\n%s: %.1f ms\n\n  %s;\n\n%s", question.title, time.Since(start).Seconds()*1000,
			strings.ReplaceAll(question.sql, "\n", "\n  "), answer)
	}
	return nil
}

func (cmd *demoCommand) fill(ctx context.Context, session *engine.Session, c console) error {
	fmt.Fprintln(c.out, "Generating events into one table and, through it, four materialized views.")
	const steps = 1000
	bar := progressbar.NewOptions(steps, progressbar.OptionSetWriter(c.err), progressbar.OptionSetVisibility(isTerminal(c.err)),
		progressbar.OptionSetPredictTime(false), progressbar.OptionClearOnFinish())
	start, rows := time.Now(), uint(0)
	for done := 0.0; done < 1 && rows < cmd.Rows; {
		count := min(demoRowsPerInsert, cmd.Rows-rows)
		if _, err := run(ctx, session, fmt.Sprintf(demoEvents, rows, count)); err != nil {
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
	return nil
}

func isTerminal(w io.Writer) bool {
	file, ok := w.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

// run executes statements and returns their rows as an aligned table.
func run(ctx context.Context, session *engine.Session, text string) (string, error) {
	statements, err := session.Parse(text)
	if err != nil {
		return "", err
	}
	var answer strings.Builder
	printer := &tablePrinter{out: tabwriter.NewWriter(&answer, 0, 0, 2, ' ', tabwriter.AlignRight), options: session.TextOptions()}
	for i, statement := range statements {
		if _, err := session.Execute(ctx, statement, nil, printer, i == len(statements)-1); err != nil {
			return "", err
		}
	}
	err = printer.out.Flush()
	return answer.String(), err
}

// tablePrinter is a client for queries that return no NULL. It has no COPY methods of its own.
type tablePrinter struct {
	engine.Client
	out      *tabwriter.Writer
	options  column.TextOptions
	encoders []column.Encoder
}

func (p *tablePrinter) Columns(columns engine.Columns) error {
	p.encoders = p.encoders[:0]
	for _, field := range columns.Fields {
		p.encoders = append(p.encoders, column.TextEncoder(field.Type, p.options))
		fmt.Fprintf(p.out, "%s\t", field.Name)
	}
	_, err := fmt.Fprintln(p.out)
	return err
}

func (p *tablePrinter) Rows(b *column.Batch) error {
	var text []byte
	for row := range b.Len {
		for i, encode := range p.encoders {
			text = append(encode(text, b.Cols[i], row), '\t')
		}
		text = append(text, '\n')
	}
	_, err := p.out.Write(text)
	return err
}
