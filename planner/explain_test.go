package planner_test

import (
	"flag"
	"os"
	"strings"
	"testing"

	"github.com/pgch/pgch/planner"
	"github.com/pgch/pgch/vexec"
)

var update = flag.Bool("update", false, "rewrite testdata/plans.txt with the plans that come out")

// TestPlans reads records of a query, a line of dashes and its plan.
func TestPlans(t *testing.T) {
	const path, separator = "testdata/plans.txt", "\n----\n"
	d := newDatabase()
	records := strings.Split(strings.TrimSpace(string(must(os.ReadFile(path)))), "\n\n")
	for i, record := range records {
		text, want, _ := strings.Cut(record, separator)
		p, err := planText(d.context(false), text)
		if err != nil {
			t.Fatalf("%s: %v", text, err)
		}
		got := strings.Join(explain(p), "\n")
		if records[i] = text + separator + got; got != want && !*update {
			t.Errorf("%s\ngot:\n%s\nwant:\n%s", text, got, want)
		}
	}
	if *update {
		if err := os.WriteFile(path, []byte(strings.Join(records, "\n\n")+"\n"), 0o644); err != nil {
			t.Fatal(err)
		}
	}
}

// The executor's fast top-N needs the Sort directly over its source.
func TestLoweringAddsNoProjectBetweenSortAndSource(t *testing.T) {
	d := newDatabase()
	inputOfSort := func(text string) vexec.Node {
		sorted, ok := must(planText(d.context(false), text)).Root.(*vexec.Sort)
		if !ok {
			t.Fatalf("%s: the root is not a Sort", text)
		}
		return sorted.Input
	}
	if scan, ok := inputOfSort("SELECT ts, url FROM events WHERE status = 500 ORDER BY ts LIMIT 3").(*vexec.Scan); !ok || scan.Outputs != 2 {
		t.Errorf("want a Scan with 2 outputs, got %+v", scan)
	}
	if _, ok := inputOfSort("SELECT url, count(*) AS n FROM events GROUP BY url ORDER BY n DESC LIMIT 3").(*vexec.Aggregate); !ok {
		t.Error("want an Aggregate")
	}
}

// explain returns the plan's lines with no notes.
func explain(p *planner.Plan) []string {
	return p.Measured().Explain(func(*vexec.Measure) []string { return nil })
}
