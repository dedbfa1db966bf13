package engine

import (
	"github.com/pgch/pgch/catalog"
	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/mv"
	"github.com/pgch/pgch/planner"
	"github.com/pgch/pgch/sql"
	"github.com/pgch/pgch/vexec"
)

// tableRef names a table, or the view whose own target it is.
func (x *execution) tableRef(def *catalog.Table) *sql.TableRef {
	if owner := x.definitions().View(def.Owner); owner != nil {
		return &sql.TableRef{TableName: sql.TableName{Schema: owner.Schema, Name: owner.Name}}
	}
	return &sql.TableRef{TableName: sql.TableName{Schema: def.Schema, Name: def.Name}}
}

// refuseRows returns refusal if a table has a row for which a condition holds,
// or any row if that is nil. Otherwise no row may come before the commit.
func (x *execution) refuseRows(def *catalog.Table, where sql.Expr, refusal error) error {
	one := &sql.Literal{Kind: sql.Integer, Text: "1"}
	plan, err := planner.Query(x.definitionPlanning(), &sql.Query{Body: &sql.Select{Items: []sql.SelectItem{{Expr: one}}, From: x.tableRef(def), Where: where}, Limit: one})
	if err != nil {
		return err
	}
	if err := x.txn.Rely(x.snapshot(), def.ID); err != nil {
		return err
	}
	return x.run(plan.Root, func(*column.Batch) error { return refusal })
}

// rewrite stores a table's rows anew under another definition, as copyRows does.
func (x *execution) rewrite(def *catalog.Table, values map[uint32]sql.Expr, drop ...catalog.ID) error {
	// What has expired must feed no new value, and stay so whatever the TTL comes to mean.
	x.close()
	if err := x.txn.SettleExpired(x.ctx, def.ID); err != nil {
		return err
	}
	x.snapshot().ShowExpired()
	def = def.Clone()
	for i := range def.Columns {
		def.Columns[i].Deferred = false
	}
	redefine := func() error {
		if err := x.txn.Rely(x.snapshot(), def.ID); err != nil {
			return err
		}
		if err := x.txn.Truncate(def.ID); err != nil {
			return err
		}
		change := catalog.Change{Tables: []*catalog.Table{def}, Drop: drop}
		dropSummaries(x.definitions(), &change)
		return x.txn.Alter(change)
	}
	if def.Distribution != nil { // the rows that it shows are another table's, and stay as they are
		defer x.close()
		return redefine()
	}
	return x.copyRows(x.definitions().Table(def.ID), def, values, redefine)
}

// copyRows reads one table, lets define give the transaction another, and stores the rows there
// without firing a view. A column takes its expression in values, else what the
// column of the same ID held, else its default.
func (x *execution) copyRows(from, def *catalog.Table, values map[uint32]sql.Expr, define func() error) error {
	to, body := destination{def: def, silent: true}, &sql.Select{From: x.tableRef(from)}
	for position, c := range def.Columns {
		if i := catalog.PositionOf(from.Columns, c.ID); i >= 0 && from.Columns[i].Stored() && c.Stored() {
			item := sql.SelectItem{Expr: values[c.ID]}
			if item.Expr == nil {
				item.Expr = &sql.ColumnRef{Name: c.Name}
			}
			to.positions, body.Items = append(to.positions, position), append(body.Items, item)
		}
	}
	plan, err := planner.Insert(x.definitionPlanning(), &sql.Query{Body: body}, to.fields())
	if err != nil {
		return err
	}
	before := x.snapshot()
	if err := define(); err != nil {
		return err
	}
	// The plan reads the old snapshot, while the load needs one with the new
	// definition. One worker reads, so that the rows keep their order.
	x.held = nil
	defer before.Release()
	defer x.close()
	_, err = x.load(to, plan.Fields, func(load *mv.Load) error {
		return vexec.Compile(plan.Root).Run(x.ctx, &vexec.Env{Storage: before, Workers: 1}, load.Add)
	})
	return err
}
