//go:build linux

// Command bench times pgch beside ClickHouse, DuckDB and PostgreSQL, and checks its
// answers against ClickHouse's. It needs Linux, Node.js and, for some parts, PostgreSQL.
//
//	go -C bench run . [flags] [workload...]
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
)

// bench is one run.
type bench struct {
	ctx            context.Context
	scale          float64
	seed, runs     int
	engines, parts []string
	only           *regexp.Regexp
	// cpu compares processor time, which a busy machine disturbs less.
	cpu bool
	// keep, if set, is where the part scan leaves its tables for the next run.
	keep                            string
	binary, profile, cache, scratch string
	report                          report
}

// part is a kind of measurement, and says which workloads it suits.
type part struct {
	name  string
	suits func(*workload) bool
	run   func(*bench, *workload) error
}

func always(*workload) bool     { return true }
func hasViews(w *workload) bool { return w.views != "" }

var parts = []part{
	{"scan", always, (*bench).scan},
	{"views", hasViews, (*bench).views},
	{"stream", hasViews, (*bench).stream},
	{"live", hasViews, (*bench).live},
	{"transfer", hasViews, (*bench).transfer},
	{"startup", hasViews, (*bench).startup},
}

var knownEngines = []string{"pgch", "pgch-1", "clickhouse", "duckdb", "postgres"}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	if err := run(ctx); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context) (err error) {
	b := &bench{ctx: ctx}
	flag.Float64Var(&b.scale, "scale", 1, "multiplies the rows of each table")
	flag.IntVar(&b.seed, "seed", 1, "makes other data")
	flag.IntVar(&b.runs, "runs", 5, "timed runs of a query, after one to warm up")
	flag.BoolVar(&b.cpu, "cpu", false, "compare the processor time of queries and loads, not the elapsed time")
	flag.StringVar(&b.keep, "keep", "", "a `folder` in which scan keeps its tables, so that the next run skips the load")
	flag.StringVar(&b.binary, "pgch", "", "the `program` to time (default: built from ..)")
	flag.StringVar(&b.profile, "profile", "", "a `folder` for a CPU profile of each pgch server")
	engines := flag.String("engines", "pgch,clickhouse,duckdb,postgres", "the engines to run; pgch-1 adds pgch on one core")
	chosen := flag.String("parts", "scan,views,stream,live,transfer,startup", "what to measure")
	only := flag.String("only", "", "a `pattern` for the titles of the queries to run")
	baseline := flag.String("baseline", "", "the -json `file` of an earlier run, to compare pgch with")
	output := flag.String("json", "", "a `file` for the figures")
	chart := flag.String("chart", "", "a `file` for an SVG chart")
	flag.Parse()
	b.engines, b.parts = strings.Split(*engines, ","), strings.Split(*chosen, ",")
	if b.only, err = regexp.Compile(*only); err != nil {
		return err
	}
	for _, name := range b.engines {
		if !slices.Contains(knownEngines, name) {
			return fmt.Errorf("-engines: there is no engine %q", name)
		}
	}
	if b.runs < 1 {
		return errors.New("-runs must be at least 1")
	}
	for _, name := range b.parts {
		if !slices.ContainsFunc(parts, func(p part) bool { return p.name == name }) {
			return fmt.Errorf("-parts: there is no part %q", name)
		}
	}
	workloads, err := readWorkloads(flag.Args(), b.scale)
	if err == nil && *baseline != "" {
		err = b.report.readBaseline(*baseline)
	}
	if err != nil {
		return err
	}
	if b.scratch, err = os.MkdirTemp("", "pgch-bench-"); err != nil {
		return err
	}
	defer os.RemoveAll(b.scratch)
	if err := errors.Join(os.Chmod(b.scratch, 0o711), b.installPeers(), b.build()); err != nil {
		return err
	}
	for _, w := range workloads {
		if err := b.measure(w); err != nil {
			return fmt.Errorf("%s: %w", w.name, err)
		}
	}
	return b.report.finish(*output, *chart)
}

func (b *bench) build() error {
	if b.binary != "" {
		return nil
	}
	b.binary = filepath.Join(b.scratch, "pgch")
	build := exec.CommandContext(b.ctx, "go", "build", "-o", b.binary, "./cmd/pgch")
	build.Dir, build.Env, build.Stderr = "..", append(os.Environ(), "CGO_ENABLED=0"), os.Stderr
	return build.Run()
}

func (b *bench) measure(w *workload) error {
	chosen := slices.DeleteFunc(slices.Clone(parts), func(p part) bool { return !slices.Contains(b.parts, p.name) || !p.suits(w) })
	if len(chosen) == 0 {
		return nil
	}
	if err := b.generate(w); err != nil {
		return err
	}
	for _, p := range chosen {
		if err := p.run(b, w); err != nil {
			return fmt.Errorf("%s: %w", p.name, err)
		}
	}
	return nil
}
