package catalog

import (
	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/sqlerr"
)

// Formula is an expression whose names and types have been resolved. It is the one form in which
// the planner stores such an expression, in a Recipe, or sends it to a shard.
type Formula struct {
	// Node is the kind of expression.
	Node string    `json:",omitempty"`
	Args []Formula `json:",omitempty"`
	Type *column.Type
	// Column is the ID of the column that is read: in a Recipe the table's, and elsewhere the plan's.
	Column uint32 `json:",omitempty"`
	// Values are a constant, or the list of an IN. Literal marks a number that was written in the statement.
	Values  []*Value `json:",omitempty"`
	Literal bool     `json:",omitempty"`
	// Failure is the error of a constant that could not be computed.
	Failure *sqlerr.Error `json:",omitempty"`
	FormulaCall
}

// FormulaCall is what a call was resolved with, and so binds the very same function again.
type FormulaCall struct {
	Name   string         `json:",omitempty"`
	Params []column.Param `json:",omitempty"`
	// Given has the Type, and any Values, of each argument before it was cast. Without it, Args say those.
	Given  []Formula `json:",omitempty"`
	Lambda *Lambda   `json:",omitempty"`
	// Mode is "implicit" or "assignment" for a cast that was not written.
	Mode       string `json:",omitempty"`
	ClickHouse bool   `json:",omitempty"`
	// SessionZone and ServerZone are empty where they are those that the whole formula is bound in.
	SessionZone, ServerZone string `json:",omitempty"`
}

// Lambda is a function's first argument. Body numbers as its columns Params and then the last Captures of the call's Args.
type Lambda struct {
	Params   []string
	Captures int
	Body     Formula
}
