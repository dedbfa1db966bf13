package planner_test

import (
	"context"
	"slices"
	"strings"
	"testing"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/planner"
	"github.com/pgch/pgch/sqlerr"
	"github.com/pgch/pgch/tests/effort"
	"github.com/pgch/pgch/vexec"
	"github.com/pgch/pgch/vexec/expr"
)

// testShards is a Catalog in which every table is divided by its first integer column.
type testShards struct {
	database
	shards []database
	// scattered says that rows are not where that puts them.
	scattered bool
	jobs      []*planner.Job
}

func keyPosition(fields []column.Field) int {
	return slices.IndexFunc(fields, func(f column.Field) bool { return f.Type.IsInteger() })
}

func newTestShards(count int, scattered bool) *testShards {
	c := &testShards{database: newDatabase(), scattered: scattered}
	for shard := range count {
		own := newDatabase()
		for _, t := range own {
			var rows []uint32
			for row, key := 0, keyPosition(t.fields); row < t.rows.Len && key >= 0; row++ {
				if scattered && row%count == shard || !scattered && planner.ShardOf(t.rows.Cols[key], row, count) == shard {
					rows = append(rows, uint32(row))
				}
			}
			all := t.rows
			t.rows = new(column.Batch)
			t.rows.Gather(all, rows)
		}
		c.shards = append(c.shards, own)
	}
	return c
}

func (c *testShards) Relation(schema, name string) (*planner.Relation, error) {
	local, err := c.database.Relation(schema, name)
	if err != nil || keyPosition(local.Fields) < 0 {
		return local, err
	}
	whole, key := *local, keyPosition(local.Fields)
	whole.From = &planner.Sharded{Shards: c, Local: local, Fields: local.Fields, Key: &expr.Column{Index: key, Of: local.Fields[key].Type}}
	return &whole, nil
}

func (c *testShards) Count() int              { return len(c.shards) }
func (*testShards) Pairs(planner.Shards) bool { return true }

func (c *testShards) Open(_ context.Context, _ *vexec.Env, job *planner.Job, inputs []*column.Batch) (sources []vexec.Source, _ error) {
	if c.jobs = append(c.jobs, job); c.scattered && job.NeedsPlacement {
		return nil, vexec.ErrDeclined
	}
	for shard, own := range c.shards {
		if c.scattered || job.RuledOut == nil || !job.RuledOut[shard] {
			sources = append(sources, testSource{job.Own.Plan(planner.Site{Shard: shard}, inputs), own})
		}
	}
	return sources, nil
}

type testSource struct {
	plan vexec.Node
	rows database
}

func (s testSource) Close() {}

func (s testSource) Read(emit func(*column.Batch) error) error {
	return vexec.Compile(s.plan).Run(context.Background(), &vexec.Env{Storage: s.rows}, emit)
}

func (c *testShards) answer(text string, clickHouse bool) ([]string, error) {
	ctx := c.context(clickHouse)
	ctx.Catalog = c
	return c.database.answer(ctx, text)
}

func TestShardsKeepAnswers(t *testing.T) {
	var texts []string
	for seed := range effort.Choose[uint64](100, 400) {
		texts = append(texts, newGenerator(seed).query(3))
	}
	for _, kind := range []string{"INNER", "LEFT", "RIGHT", "FULL"} {
		for _, on := range []string{"l.k = r.k", "l.k IS NOT DISTINCT FROM r.k", "l.k = r.k AND v > w", "l.k = w", "l.k = r.k + 1"} {
			from := " FROM l " + kind + " JOIN r ON " + on
			texts = append(texts, "SELECT l.k, count(*), sum(w)"+from+" GROUP BY 1", "SELECT r.k, count(*)"+from+" GROUP BY 1",
				"SELECT *"+from+" LEFT JOIN r again ON again.k = l.k", "SELECT *"+from+" LEFT JOIN r again ON again.k = r.k WHERE l.k = 4")
		}
	}
	for _, test := range []string{"k IN (SELECT k FROM r)", "k NOT IN (SELECT k FROM r)", "NOT EXISTS (SELECT FROM r WHERE r.k = l.k)"} {
		texts = append(texts, "SELECT v FROM l WHERE "+test, "SELECT v, "+test+" FROM l")
	}
	d, placed, scattered := newDatabase(), newTestShards(3, false), newTestShards(2, true)
	for i, text := range texts {
		want := must(d.answer(d.context(i%4 == 0), text))
		slices.Sort(want)
		for _, c := range []*testShards{placed, scattered} {
			got, err := c.answer(text, i%4 == 0)
			if slices.Sort(got); err != nil || !slices.Equal(got, want) {
				t.Fatalf("query %d on %d shards: %s\n got %v, %v\nwant %v", i, c.Count(), text, got, err, want)
			}
		}
	}
	if !slices.ContainsFunc(placed.jobs, func(job *planner.Job) bool { return len(job.Beside) == 2 }) {
		t.Error("the shards never joined three tables by themselves")
	}
}

// FuzzPlanFragment checks that any bytes are planned or refused, and never panic.
func FuzzPlanFragment(f *testing.F) {
	c := newTestShards(2, false)
	for text := range strings.Lines(`SELECT url, _shard_num FROM events WHERE user_id IN (1, 3) AND kind LIKE 'v%' ORDER BY ts LIMIT 2
		SELECT user_id, uniq(url), avg(amount) FROM events GROUP BY user_id HAVING count() > 1
		SELECT plan, quantile(0.5)(status), count(*) FILTER (WHERE status = 404) FROM events JOIN users USING (user_id) GROUP BY plan
		SELECT status FROM events JOIN numbers(3) ON number = status
		SELECT part FROM events ARRAY JOIN arrayMap(x -> x || kind, splitByChar('/', url)) AS part LIMIT 3`) {
		must(c.answer(text, false))
		f.Add(c.jobs[len(c.jobs)-1].Fragment)
	}
	f.Add([]byte(`{"Columns":{"99999999999":{}}}`))
	f.Add([]byte(`{"Table":7}`))
	events, users := must(c.database.Relation("", "events")), must(c.database.Relation("", "users"))
	f.Fuzz(func(t *testing.T, encoded []byte) {
		if piece, err := planner.PlanFragment(c.context(false), encoded, events, users); err == nil {
			piece.Plan(planner.Site{}, make([]*column.Batch, len(piece.Inputs)))
		} else if failure := sqlerr.From(err); failure.Code == sqlerr.InternalError {
			t.Fatalf("%v\n%s", err, failure.Stack)
		}
	})
}
