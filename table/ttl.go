package table

import (
	"github.com/pgch/pgch/vexec/agg"
	"github.com/pgch/pgch/vexec/expr"
)

// TTL is a table's rules of expiry, bound over its columns. Each time in it is a
// timestamptz, and NULL where the rule does not apply.
type TTL struct {
	// Version differs between any two sets of rules that could give other times.
	Version string
	Deletes []expr.Expr
	Resets  []Reset
	RollUps []RollUp
}

// Reset makes a column show Value in the rows whose time has come.
type Reset struct {
	Column    int
	At, Value expr.Expr
}

// RollUp makes one row of those whose time has come and that agree in the first
// Prefix expressions of the sorting key. It is the first of them, but for Set.
type RollUp struct {
	At         expr.Expr
	Prefix     int
	Aggregates []Aggregate
	// Set has new values by column. They read the first row's columns, followed by the Aggregates.
	Set map[int]expr.Expr
}

// Aggregate is a call over a group's rows.
type Aggregate struct {
	Call *agg.Call
	Args []expr.Expr
}
