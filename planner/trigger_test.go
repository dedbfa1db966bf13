package planner_test

import (
	"reflect"
	"slices"
	"testing"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/planner"
	"github.com/pgch/pgch/sqlerr"
	"github.com/pgch/pgch/vexec"
)

func (d database) trigger(text string, source uint64) (*planner.TriggerPlan, error) {
	ctx := d.context(false)
	return planner.Trigger(ctx, must(parse(ctx, text)), source)
}

func TestTriggerReadsTheInsertedBlock(t *testing.T) {
	d := newDatabase()
	block := new(column.Batch)
	block.Borrow(d[0].rows, 2, 3)
	for text, want := range map[string][]string{
		"SELECT plan, url FROM events JOIN users USING (user_id)":                    {"pro,/a"},
		"WITH e AS (SELECT * FROM events) SELECT count(*) FROM e, events":            {"1"},
		"SELECT plan FROM users UNION ALL SELECT url FROM events":                    {"/a"},
		"SELECT url FROM events UNION ALL SELECT kind FROM (SELECT * FROM events) t": {"/a", "view"},
		"SELECT (SELECT count(*) FROM events x WHERE x.url = e.url) FROM events e":   {"1"},
		"SELECT g FROM events, generate_series(1, user_id::int) g":                   {"1", "2"},
		"SELECT count(*) FROM events WHERE status = 200":                             nil,
	} {
		got, err := rowsOf(&must(d.trigger(text, eventsID)).Plan, &vexec.Env{Storage: d, Inserted: block})
		if err != nil || !slices.Equal(got, want) {
			t.Errorf("%s: got %v (%v), want %v", text, got, err, want)
		}
	}
}

func TestTriggerNeedsATable(t *testing.T) {
	for _, text := range []string{"SELECT 1", "SELECT * FROM numbers(1), l", "SELECT k FROM l UNION ALL SELECT 1", "SELECT * FROM users FINAL",
		"WITH RECURSIVE t AS (SELECT k FROM l UNION SELECT k FROM t) SELECT * FROM t", "SELECT k FROM l TABLESAMPLE SYSTEM (50)"} {
		if _, err := newDatabase().trigger(text, 0); err == nil || sqlerr.From(err).Code != sqlerr.FeatureNotSupported {
			t.Errorf("%s: got %v", text, err)
		}
	}
}

func TestTriggerFacts(t *testing.T) {
	p := must(newDatabase().trigger(`SELECT toDate(ts) AS day, plan, count(), sumIf(amount, status > 1), max(amount + 1),
		uniqState(url), avg(amount), 0 FROM events JOIN users USING (user_id) GROUP BY day, plan`, 0))
	want := []planner.TriggerColumn{
		{Role: planner.Key, Reads: []int{0}, Copies: -1},
		{Role: planner.Key, Copies: -1},
		{Role: planner.Count, Copies: -1},
		{Role: planner.Sum, Reads: []int{4, 5}, Copies: 5, Conditional: true},
		{Role: planner.Max, Reads: []int{5}, Copies: -1},
		{Role: planner.State, Reads: []int{3}, Copies: 3},
		{Role: planner.Other, Reads: []int{5}, Copies: 5},
		{Role: planner.Other, Copies: -1, Constant: true},
	}
	if !reflect.DeepEqual(p.Columns, want) {
		t.Errorf("columns:\n got %+v\nwant %+v", p.Columns, want)
	}
	if !slices.Equal(p.Steers, []int{0, 1, 4}) || !slices.Equal(p.Sources, []uint64{eventsID}) ||
		!slices.Equal(p.Lookups, []uint64{usersID}) || !slices.Equal(p.Reads, []uint64{eventsID, usersID}) {
		t.Errorf("got %+v", p)
	}
}

func TestTriggerShape(t *testing.T) {
	for text, want := range map[string]planner.Shape{
		"SELECT k + 1 FROM l LEFT JOIN r USING (k) WHERE v > 1":            planner.PerRow,
		"SELECT k FROM l UNION ALL SELECT w FROM r":                        planner.PerRow,
		"SELECT k, sum(v) FROM l GROUP BY k":                               planner.PerGroup,
		"SELECT count(*) FROM l":                                           planner.PerGroup,
		"SELECT k % 2, sum(v) FROM l GROUP BY k":                           planner.PerBlock,
		"SELECT k, sum(v) FROM l GROUP BY k HAVING sum(v) > 1":             planner.PerBlock,
		"SELECT count(*) FROM (SELECT k FROM l GROUP BY k) t":              planner.PerBlock,
		"SELECT k FROM l UNION ALL SELECT max(w) FROM r":                   planner.PerBlock,
		"SELECT DISTINCT k FROM l":                                         planner.PerBlock,
		"SELECT k FROM l LIMIT 1":                                          planner.PerBlock,
		"SELECT rank() OVER (ORDER BY k) FROM l":                           planner.PerBlock,
		"SELECT now() FROM l":                                              planner.PerBlock,
		"SELECT w FROM l RIGHT JOIN r USING (k)":                           planner.PerBlock,
		"SELECT k FROM (SELECT k FROM l ORDER BY v LIMIT 1) t WHERE k > 1": planner.PerBlock,
	} {
		if got := must(newDatabase().trigger(text, 0)).Shape; got != want {
			t.Errorf("%s: shape %d, want %d", text, got, want)
		}
	}
}

func TestTriggerRoleOfLastColumn(t *testing.T) {
	for text, want := range map[string]planner.Role{
		"SELECT DISTINCT k, v FROM l":                                            planner.Key,
		"SELECT v + 1 FROM (SELECT DISTINCT k, v FROM l) t":                      planner.Key,
		"SELECT DISTINCT k, 1 FROM l":                                            planner.Plain,
		"SELECT toInt64(min(w)) FROM r GROUP BY k":                               planner.Min,
		"SELECT max(v)::numeric FROM l":                                          planner.Max,
		"SELECT -min(w) FROM r":                                                  planner.Other,
		"SELECT min(v) FROM l UNION ALL SELECT max(w) FROM r":                    planner.Mixed,
		"SELECT min(v) FROM l UNION ALL SELECT sum(w) FROM r":                    planner.Mixed,
		"SELECT count(v) FROM l UNION ALL SELECT sum(v) FROM l":                  planner.Sum,
		"SELECT count(*), 0 FROM l UNION ALL SELECT count(*), max(w) FROM r":     planner.Max,
		"SELECT sum(v), 'l' FROM l UNION ALL SELECT sum(v), s FROM l GROUP BY s": planner.Key,
	} {
		columns := must(newDatabase().trigger(text, 0)).Columns
		if got := columns[len(columns)-1].Role; got != want {
			t.Errorf("%s: role %d, want %d", text, got, want)
		}
	}
}
