package engine

import (
	"github.com/pgch/pgch/catalog"
	"github.com/pgch/pgch/planner"
)

// Joins implements planner.Summaries. A serializable transaction must be seen to read each table, so it has none.
func (u usableSummaries) Joins(table uint64) []planner.KeptJoin {
	if u.serial != nil || !u.options.On("use_summaries") {
		return nil
	}
	return u.engine.joins.Of(u.ctx, u.snapshot(), u.runEnv(), catalog.ID(table))
}
