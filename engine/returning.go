package engine

import (
	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/mv"
	"github.com/pgch/pgch/planner"
	"github.com/pgch/pgch/sql"
	"github.com/pgch/pgch/vexec"
)

// returned is the result of RETURNING. It is held back until the statement has
// succeeded, so that one that loses a race can run again, and one whose client
// stops fetching is still whole. nil stands for a statement with no RETURNING.
type returned struct {
	fields []column.Field
	// batches are flat, so they outlive the snapshot.
	batches []*column.Batch
	// plan, if not nil, computes the result from the whole rows that were stored.
	plan *planner.Plan
	// pay holds the memory of rows that are kept.
	pay func(*column.Batch) error
}

// planReturning plans a RETURNING list, if there is one, over the rows stored in a destination.
func (x *execution) planReturning(to destination, target *sql.Target) (*returned, error) {
	if len(target.Returning) == 0 {
		return nil, nil
	}
	stored := mv.Relation(x.snapshot(), to.id)
	stored.From = vexec.Inserted{}
	plan, err := planner.Returning(&x.planning, target, stored)
	if err == nil {
		err = x.checkUses(to.id, plan.Uses)
	}
	if err != nil {
		return nil, err
	}
	return x.newReturned(plan.Fields, plan)
}

// newReturned refuses a changed result before anything is written, since drivers answer that by running the statement again.
func (x *execution) newReturned(fields []column.Field, plan *planner.Plan) (*returned, error) {
	return &returned{fields: fields, plan: plan, pay: x.hold}, x.statement.checkResult(fields)
}

func (r *returned) described() []column.Field {
	if r == nil {
		return nil
	}
	return r.fields
}

// add keeps a copy of the last columns of a batch.
func (r *returned) add(b *column.Batch) error {
	rows := &column.Batch{Cols: b.Cols[len(b.Cols)-len(r.fields):], Len: b.Len}
	if n := len(r.batches); n == 0 || r.batches[n-1].Len+b.Len > column.BlockRows {
		r.batches = append(r.batches, column.NewBatch(column.FieldTypes(r.fields)))
	}
	r.batches[len(r.batches)-1].Append(rows)
	return r.pay(rows)
}

// computeReturned runs r's plan, if it has one, over blocks of whole rows.
func (x *execution) computeReturned(r *returned, blocks ...*column.Batch) error {
	if r == nil || r.plan == nil {
		return nil
	}
	program := vexec.Compile(r.plan.Root)
	for _, block := range blocks {
		if err := program.Run(x.ctx, &vexec.Env{Storage: x.storage, Inserted: block, Workers: 1}, r.add); err != nil {
			return err
		}
	}
	return nil
}

// sendReturned ends a statement that has written. One that is a whole transaction commits first.
func (x *execution) sendReturned(r *returned) error {
	if r == nil {
		return nil
	}
	if x.alone {
		x.close()
		if err := x.commit(x.ctx); err != nil {
			return err
		}
	}
	if err := x.sendFields(r.fields); err != nil {
		return err
	}
	for _, b := range r.batches {
		if err := x.client.Rows(b); err != nil {
			return err
		}
	}
	return nil
}
