package system

import (
	"github.com/pgch/pgch/catalog"
	"github.com/pgch/pgch/planner"
	"github.com/pgch/pgch/sql"
	"github.com/pgch/pgch/table"
)

func init() {
	register("projections", func(s *Source) (*planner.Relation, error) { return summaries(s, false), nil })
	register("summaries", func(s *Source) (*planner.Relation, error) { return summaries(s, true), nil })
}

type summaryRow struct {
	catalog.Summary
	table.Coverage
	database, owner, kind string
}

// summaries has a row for each projection and, with views, for each summary of an exact view.
func summaries(s *Source, views bool) *planner.Relation {
	cat := s.Snapshot.Catalog()
	var rows []summaryRow
	for _, t := range s.tables() {
		for _, summary := range t.Summaries {
			if summary.View != 0 && !views {
				continue
			}
			row := summaryRow{summary, s.Snapshot.Coverage(t.ID, summary.ID), Database(t.Schema), cat.Name(t.ID), "Normal"}
			if d := s.Snapshot.Derivation(t.ID, summary.ID); d != nil && d.Merge != nil {
				row.kind = "Aggregate"
			}
			if summary.View != 0 {
				row.Name = cat.Name(summary.View)
			}
			rows = append(rows, row)
		}
	}
	return relation(rows,
		text("database", func(r summaryRow) string { return r.database }),
		text("table", func(r summaryRow) string { return r.owner }),
		text("name", func(r summaryRow) string { return r.Name }),
		text("type", func(r summaryRow) string { return r.kind }),
		texts("sorting_key", projectionKeys),
		text("query", func(r summaryRow) string { return r.Query }),
		flag("is_view", func(r summaryRow) bool { return r.View != 0 }),
		count("parts", func(r summaryRow) int64 { return int64(r.Parts) }),
		count("covered_parts", func(r summaryRow) int64 { return int64(r.CoveredParts) }),
		count("rows", func(r summaryRow) int64 { return r.Rows }),
		count("bytes_on_disk", func(r summaryRow) int64 { return r.Bytes }),
		count("uncovered_rows", func(r summaryRow) int64 { return r.UncoveredRows }),
	)
}

// projectionKeys returns what a projection groups or sorts by.
func projectionKeys(r summaryRow) (keys []string) {
	query := r.Parse()
	if query == nil {
		return nil
	}
	var exprs []sql.Expr
	if body, ok := query.Body.(*sql.Select); ok {
		exprs = body.GroupBy
	}
	for _, item := range query.OrderBy {
		if row, ok := item.Expr.(*sql.Row); ok {
			exprs = append(exprs, row.Items...)
		} else {
			exprs = append(exprs, item.Expr)
		}
	}
	for _, e := range exprs {
		keys = append(keys, sql.Format(e))
	}
	return keys
}
