// Package expr holds typed expressions over the columns of a batch, evaluates
// them, and decides from block bounds where a condition cannot hold.
//
// Expressions are immutable and may be shared. An Evaluator belongs to one worker.
package expr

import (
	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/vexec/fn"
)

// Expr is one of the node types in this file.
type Expr interface {
	Type() *column.Type
}

// Column reads a column of the input batch.
type Column struct {
	Index int
	Of    *column.Type
}

// Const is a constant.
type Const struct {
	Value *column.Vector // one row
	// Literal marks a number written in the statement; see fn.Arg.
	Literal bool
}

// Call applies a function to arguments that already have the types it asks for.
type Call struct {
	Func *fn.Call
	Args []Expr
}

// Logic is AND or OR over boolean terms. A term raises no error for a row that
// an earlier term has decided.
type Logic struct {
	Or    bool
	Terms []Expr
}

// Case gives, for each row, the Then of the first When that is true, or Else.
// A branch raises no error for a row that does not reach it.
type Case struct {
	When, Then []Expr
	Else       Expr
	Of         *column.Type
}

// Coalesce gives the first of Args that is not NULL. An argument raises no error
// for a row that an earlier one has decided.
type Coalesce struct {
	Args []Expr
	Of   *column.Type
}

// In tests whether Value is among Set, constants of the same type, with SQL's
// rules for NULL.
type In struct {
	Value Expr
	Set   *column.Vector
}

// Fail raises Err if any row reaches it. It stands for a constant whose
// computation failed in a branch that may never be taken.
type Fail struct {
	Err error
	Of  *column.Type
	// Label, if set, is what a plan shows for a value that was never computed.
	Label string
}

func (e *Column) Type() *column.Type   { return e.Of }
func (e *Const) Type() *column.Type    { return e.Value.Type }
func (e *Call) Type() *column.Type     { return e.Func.Result }
func (e *Case) Type() *column.Type     { return e.Of }
func (e *Coalesce) Type() *column.Type { return e.Of }
func (e *Fail) Type() *column.Type     { return e.Of }

func (e *In) Type() *column.Type {
	return column.TypeBool.WithNullable(e.Value.Type().Nullable || e.Set.HasNulls())
}

func (e *Logic) Type() *column.Type {
	for _, term := range e.Terms {
		if term.Type().Nullable {
			return column.TypeBool.WithNullable(true)
		}
	}
	return column.TypeBool
}
