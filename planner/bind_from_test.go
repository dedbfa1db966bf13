package planner_test

import (
	"slices"
	"testing"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/planner"
	"github.com/pgch/pgch/sqlerr"
)

const viewID = 7

// withView adds a view "halves" whose text is in ClickHouse's dialect, and whose last column is hidden.
func withView(d database) database {
	view := &planner.View{Query: must(parse(d.context(true), "SELECT k, w / 2, w FROM r")), Catalog: d, ClickHouse: true}
	return append(d, &testTable{name: "halves", fields: []column.Field{{Name: "k"}, {Name: "half"}, {}}, view: view})
}

func TestViewKeepsItsDialect(t *testing.T) {
	d := withView(newDatabase())
	got, err := d.answer(d.context(false), "SELECT *, k / 4 FROM halves WHERE k = 2")
	if err != nil || !slices.Equal(got, []string{"2,0.5,0"}) {
		t.Errorf("got %v, %v", got, err)
	}
	if _, err := d.trigger("SELECT k FROM halves", 0); err == nil || sqlerr.From(err).Code != sqlerr.FeatureNotSupported {
		t.Errorf("a trigger on a plain view: got %v", err)
	}
}

func TestPlanNamesWhatItReads(t *testing.T) {
	p := must(planText(withView(newDatabase()).context(false), "SELECT half, count(*), s FROM halves JOIN l USING (k) GROUP BY half, s"))
	if !slices.Equal(p.Reads, []uint64{viewID, 3}) || !slices.Equal(p.Uses, []planner.Use{{3, 0}, {3, 2}, {viewID, 0}, {viewID, 1}}) ||
		!slices.Equal(p.Origins, []planner.Origin{{100 + viewID, 2}, {}, {103, 3}}) {
		t.Errorf("got Reads %v, Uses %v, Origins %v", p.Reads, p.Uses, p.Origins)
	}
}
