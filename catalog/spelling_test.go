package catalog

import (
	"slices"
	"testing"

	"github.com/pgch/pgch/sql"
)

func TestSpellingSurvivesRenames(t *testing.T) {
	table := &Table{Name: "t", Columns: []Column{{ID: 1, Name: "Size"}, {ID: 3, Name: "lower"}}}
	e, err := sql.ParseExpr("lower(t.lower) = 'Size' || size", sql.Postgres)
	if err != nil {
		t.Fatal(err)
	}
	text, reads := Spell(e, table.Name, table.Columns)
	if !slices.Equal(reads, []uint32{3, 1}) || !Mentions(text, "Size") || Mentions(text, "size") {
		t.Errorf("%s reads %v", text, reads)
	}
	table.OrderBy, table.Checks, table.Indexes = []string{text}, []Check{{Expr: text}}, []Index{{Keys: []IndexKey{{Expr: text}}}}
	renamed := table.Clone()
	renamed.RenameColumn(1, "select")
	renamed.RenameColumn(0, "lower")
	if e, err = sql.ParseExpr(`lower("select") = 'Size' || lower`, sql.Postgres); err != nil {
		t.Fatal(err)
	}
	for _, got := range []string{renamed.OrderBy[0], renamed.Checks[0].Expr, renamed.Indexes[0].Keys[0].Expr} {
		if got != sql.Format(e) {
			t.Errorf("got %s, want %s", got, sql.Format(e))
		}
	}
	if table.Indexes[0].Keys[0].Expr != text || table.Columns[0].Name != "Size" {
		t.Error("the original changed with its clone")
	}
}
