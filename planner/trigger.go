package planner

import (
	"math"

	"github.com/pgch/pgch/sql"
	"github.com/pgch/pgch/sqlerr"
	"github.com/pgch/pgch/vexec"
	"github.com/pgch/pgch/vexec/expr"
	"github.com/pgch/pgch/vexec/fn"
)

// TriggerPlan is a view's query, planned to run on each inserted block.
type TriggerPlan struct {
	Plan
	// Sources are the stored tables whose inserts fire the view: the left-most of
	// each UNION ALL branch, each once, whichever source was planned for.
	Sources []uint64
	// Lookups are the stored tables that the query reads whole, in a join or a subquery.
	Lookups []uint64
	// Columns describes each of Fields.
	Columns []TriggerColumn
	Shape   Shape
	// Steers are the inserted columns that decide which rows are output, or into
	// which group they go: those that filters, joins and GROUP BY read.
	Steers []int
	// Inputs are all the inserted columns that the plan reads, ascending.
	Inputs []int
	// Life says how long a plan that is not Reusable holds.
	Life Life

	// whole leaves the sources stored tables, for Backfill.
	whole bool
}

// Life is how long the values in a plan, such as now() or a subquery's result, stay right.
type Life uint8

const (
	OneStatement Life = iota
	UntilLookupsChange
	OneBlock
)

// Shape says how a trigger's output depends on where one block ends and the next begins.
type Shape uint8

const (
	// PerBlock promises nothing. The query has a LIMIT, DISTINCT, HAVING, window,
	// nested aggregate, or a function that is not immutable.
	PerBlock Shape = iota
	// PerRow outputs the same rows for two blocks as for one that holds both,
	// provided that Lookups do not change in between.
	PerRow
	// PerGroup is one aggregation, with or without keys, over a PerRow input, and
	// outputs every one of its keys.
	PerGroup
)

// Role is how a trigger computes a column.
type Role uint8

const (
	// Plain is computed from one row, with no aggregation.
	Plain Role = iota
	// Key is a key of GROUP BY or DISTINCT, or is computed from keys.
	Key
	// Count, Sum, Min and Max are directly that aggregate, also with -If or FILTER.
	// A function that keeps the order of values leaves a Min or Max one.
	Count
	Sum
	Min
	Max
	// State is directly a -State aggregate.
	State
	// Other is any other use of aggregates.
	Other
	// Mixed is fed by UNION ALL branches whose values merge in different ways.
	Mixed
)

// TriggerColumn describes an output column of a trigger.
type TriggerColumn struct {
	Role Role
	// Reads are the inserted columns that it is computed from, ascending.
	Reads []int
	// Copies is the inserted column that is, unchanged, its value or its
	// aggregate's first argument, or else -1.
	Copies int
	// Constant marks a value that reads no column and is not in GROUP BY. Beside
	// aggregates, its Role is Other.
	Constant bool
	// Conditional marks an aggregate that some group may give no row, by -If or FILTER.
	Conditional bool
}

// Trigger plans a view's query for inserts into the stored table source. The
// left-most table of each UNION ALL branch reads vexec.Inserted, which has all of
// that table's columns, and branches on other tables are dropped. As in ClickHouse,
// so does any other mention of source, unless it is in a plain view or has FINAL.
// Source 0 keeps every branch, to check and describe a view; that plan must not be run.
//
// Those of the outputs in extremes that are directly minIf or maxIf give NULL
// where no row meets their condition.
func Trigger(ctx *Context, q *sql.Query, source uint64, extremes ...int) (*TriggerPlan, error) {
	return planTrigger(ctx, q, source, new(TriggerPlan), extremes)
}

// Backfill plans a view's query as Trigger does, but over all the rows that its sources have.
func Backfill(ctx *Context, q *sql.Query, extremes ...int) (*TriggerPlan, error) {
	return planTrigger(ctx, q, 0, &TriggerPlan{whole: true}, extremes)
}

func planTrigger(ctx *Context, q *sql.Query, source uint64, trigger *TriggerPlan, extremes []int) (*TriggerPlan, error) {
	b := &binder{ctx: ctx, triggered: true, inserted: source}
	r, err := b.outermost(q, nil)
	if err != nil {
		return nil, err
	}
	t := b.treeOf(r)
	if fired, err := trigger.redirect(t.root, source); err != nil {
		return nil, at(q, err)
	} else if !fired {
		return nil, sqlerr.New(sqlerr.InternalError, "table %d is not a source of the view", source)
	}
	rereads := len(b.readInserted(t.root))+len(b.earlyInputs) > 0
	if len(b.earlyInputs) > 0 {
		trigger.Life = OneBlock
	} else if b.stability == fn.Immutable {
		trigger.Life = UntilLookupsChange
	}
	for _, s := range b.earlyInputs {
		trigger.Inputs = ascending(append(trigger.Inputs, s.positions...))
	}
	for _, s := range b.scans {
		if stored, ok := s.from.(vexec.Stored); ok {
			trigger.Lookups = appendNew(trigger.Lookups, stored.Table)
		}
	}

	a := analysis{origins: map[int]TriggerColumn{}}
	trigger.Shape = a.follow(t.root).shapeOf(t.outputs)
	if rereads || b.stability != fn.Immutable {
		trigger.Shape = PerBlock
	}
	trigger.Steers = ascending(a.steers)
	for _, id := range t.outputs {
		trigger.Columns = append(trigger.Columns, a.origin(id))
	}
	fields := r.fields()
	for _, i := range extremes {
		if t.outputs[i], err = b.nullIfUnmatched(t.root, t.outputs[i]); err != nil {
			return nil, err
		}
		if b.columns[t.outputs[i]].Type.Nullable {
			fields[i].Type = fields[i].Type.WithNullable(true)
		}
	}
	trigger.Plan = *b.plan(t, fields)
	anyNode(t.root, func(n node) bool {
		if isInserted(n) {
			trigger.Inputs = ascending(append(trigger.Inputs, n.(*scan).positions...))
		}
		return false
	})
	return trigger, nil
}

// readInserted redirects and returns the scans under root that still read the table which stands for the block.
func (b *binder) readInserted(root node) (scans []*scan) {
	if b.inserted == 0 {
		return nil
	}
	anyNode(root, func(n node) bool {
		if s, ok := n.(*scan); ok && !s.inView && s.from == vexec.Relation(vexec.Stored{Table: b.inserted}) {
			s.readInserted()
			scans = append(scans, s)
		}
		return false
	})
	return scans
}

// readInserted makes the scan the side that a join streams, since a block may be of any size.
func (n *scan) readInserted() {
	n.from, n.name, n.rows = vexec.Inserted{}, "inserted "+n.name, math.MaxInt64
}

func isInserted(n node) bool {
	s, ok := n.(*scan)
	return ok && s.from == vexec.Relation(vexec.Inserted{})
}

// lasts reports whether a join's build side is the same for every inserted block that probes it.
func lasts(probe, build node) bool {
	return anyNode(probe, isInserted) && !anyNode(build, isInserted) && !anyExpression(build, expr.IsVolatile)
}

// redirect makes the left-most tables of n read the inserted block, and reports
// whether source is among them.
func (t *TriggerPlan) redirect(n node, source uint64) (fired bool, err error) {
	switch n := n.(type) {
	case *scan:
		stored, ok := n.from.(vexec.Stored)
		if !ok {
			break
		}
		if n.inView {
			return false, sqlerr.Unsupported("a materialized view that starts from a plain or exact view").
				WithDetail("Nothing is inserted into such a view, so this one would never run.").WithHint("Name the view's table, or add REFRESH.")
		}
		if stored.Final {
			return false, sqlerr.Unsupported("FINAL on the table that fires a materialized view")
		}
		t.Sources = appendNew(t.Sources, stored.Table)
		if !t.whole {
			n.readInserted()
		}
		return source == 0 || source == stored.Table, nil
	case *union:
		var kept []branch
		for _, b := range n.branches {
			if fired, err := t.redirect(b.input, source); err != nil {
				return false, err
			} else if fired {
				kept = append(kept, b)
			}
		}
		n.branches = kept
		return len(kept) > 0, nil
	case *aggregate:
		n.skipEmpty = true
	case *recursion:
		return false, sqlerr.Unsupported("a materialized view that starts from a recursive query")
	}
	if inputs := n.inputs(); len(inputs) > 0 {
		return t.redirect(*inputs[0], source)
	}
	return false, sqlerr.Unsupported("a materialized view that does not start from a table").
		WithHint("Inserts into the left-most table of the query, or of each UNION ALL branch, fire the view.")
}
