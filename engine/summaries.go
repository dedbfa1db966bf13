package engine

import (
	"github.com/pgch/pgch/catalog"
	"github.com/pgch/pgch/planner"
	"github.com/pgch/pgch/vexec"
)

// usableSummaries offers the planner what a statement's settings allow.
type usableSummaries struct{ x *execution }

// Of implements planner.Summaries.
func (u usableSummaries) Of(table uint64) []*planner.Summary {
	return u.those(table, func(s *catalog.Summary) bool {
		return u.x.options.On("use_summaries") && (s.View != 0 || u.x.options.On("optimize_use_projections"))
	})
}

// those returns the summaries of a table that pass a test.
func (u usableSummaries) those(table uint64, passes func(*catalog.Summary) bool) (summaries []*planner.Summary) {
	snapshot := u.x.snapshot()
	def := snapshot.Catalog().Table(catalog.ID(table))
	if def == nil {
		return nil
	}
	for i := range def.Summaries {
		stored := &def.Summaries[i]
		if d := snapshot.Derivation(def.ID, stored.ID); d != nil && passes(stored) {
			s := *d.Definition.(*planner.Summary)
			if s.Title = "projection " + stored.Name; stored.View != 0 {
				s.Title = "view " + snapshot.Catalog().Name(stored.View)
			}
			summaries = append(summaries, &s)
		}
	}
	return summaries
}

// RowsRead implements planner.Summaries. It takes a scan that fails to read nothing, and leaves the error to the run.
func (u usableSummaries) RowsRead(scan *vexec.Scan) (rows int64) {
	const worthJudging = 1 << 15 // fewer rows are read as fast as their blocks are judged
	env := &vexec.Env{Storage: u.x.storage}
	segments, _ := scan.From.Segments(env, nil)
	for _, segment := range segments {
		rows += int64(segment.Rows)
	}
	if rows >= worthJudging && len(scan.Filters) > 0 {
		if forecast, _ := scan.Forecast(u.x.ctx, env); forecast != nil {
			return int64(forecast.Read.Rows)
		}
	}
	return rows
}

// Joins implements planner.Summaries. A serializable transaction must be seen to read each table, so it has none.
func (u usableSummaries) Joins(table uint64) []planner.KeptJoin {
	if u.x.serial != nil || !u.x.options.On("use_summaries") {
		return nil
	}
	return u.x.engine.joins.Of(u.x.ctx, u.x.snapshot(), u.x.runEnv(), catalog.ID(table))
}
