package mv

import (
	"context"
	"errors"

	"github.com/pgch/pgch/catalog"
	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/sqlerr"
	"github.com/pgch/pgch/table"
	"github.com/pgch/pgch/vexec/expr"
	"github.com/pgch/pgch/vexec/fn"
)

// Forwarder is a fn.Session in a cluster. Under any other, all rows stay on this node.
type Forwarder interface {
	// Forward sends rows to the shards that they belong to. It returns those that belong here, and their routing for Txn.Routed.
	Forward(ctx context.Context, txn *table.Txn, rows Routed) (own *column.Batch, routing string, err error)
}

// Routed is a block of whole rows of a Distributed table.
type Routed struct {
	Catalog      *catalog.Snapshot
	Table, Local *catalog.Table
	Rows         *column.Batch
	Position     uint64
	// Key computes the sharding key of each row, and tells whether it is drawn at random.
	Key func() (_ *column.Vector, random bool, _ error)
}

// route is the stage of a Distributed table. Its own shard's rows go on to the local table, in the same transaction.
type route struct {
	local *stage
	// These are made on first use.
	filler *Filler
	key    *expr.Evaluator
	random bool
}

// LocalTable finds the table or view that a Distributed table stands for, which its owner must have a privilege on.
func LocalTable(cat *catalog.Snapshot, def *catalog.Table, need catalog.Privileges) (catalog.ID, error) {
	to := def.Distribution
	found, err := catalog.Resolver{Catalog: cat, Virtual: func(string, string) bool { return false }}.Resolve(to.Schema, to.Table)
	if err != nil {
		return 0, unpositioned(err).WithWhere("Distributed table %q", def.Name)
	}
	switch stored := cat.Storage(found.ID); {
	case found.Index != nil || stored == nil && need == catalog.Insert:
		return 0, sqlerr.New(sqlerr.WrongObjectType, "%q, for which Distributed table %q stands, is not a table", to.Table, def.Name)
	case stored != nil && stored.Distribution != nil:
		return 0, sqlerr.Unsupported("a Distributed table that stands for another")
	}
	return found.ID, cat.OwnersRights(def.ID).Check(need, found.ID)
}

// LocalInputs sends the columns of a Distributed table to those of its local table that have the same names.
func LocalInputs(columns []catalog.Column, local *catalog.Table) ([]Input, error) {
	inputs := make([]Input, len(columns))
	for i, c := range columns {
		if inputs[i] = (Input{Position: Ignored, Type: c.Type, trusted: true}); !c.Stored() {
			continue
		}
		position, err := local.Position(c.Name)
		if err != nil {
			return nil, err
		}
		if computed := local.Columns[position].Computed; computed == "" || computed == catalog.Ephemeral || computed == c.Computed {
			inputs[i].Position = position
		}
	}
	return inputs, nil
}

// Forwards reports whether rows that are inserted into a table may reach a Distributed one.
func Forwards(cat *catalog.Snapshot, id catalog.ID) bool {
	seen := map[catalog.ID]bool{id: true}
	for next := []catalog.ID{id}; len(next) > 0; next = next[1:] {
		if def := cat.Table(next[0]); def != nil && def.Distribution != nil {
			return true
		}
		for _, view := range cat.Triggers(next[0]) {
			if !seen[view.Target] {
				seen[view.Target], next = true, append(next, view.Target)
			}
		}
	}
	return false
}

// addRoute returns nil for any table that is not Distributed.
func (p *pipeline) addRoute(def *catalog.Table, stages map[catalog.ID]*stage) (*route, error) {
	if def.Distribution == nil {
		return nil, nil
	}
	cat := p.home.catalog
	id, err := LocalTable(cat, def, catalog.Insert)
	if err != nil {
		return nil, err
	}
	local, err := p.addStage(cat.Storage(id).ID, stages)
	return &route{local: local}, err
}

func (p *pipeline) forward(def *catalog.Table, r *route, block *column.Batch) (err error) {
	if p.txn.Replaces(def.ID) {
		return errReplacesShards(def)
	}
	var routing string
	if forwarder, ok := p.caller.Session.(Forwarder); ok {
		key := func() (*column.Vector, bool, error) { return r.keys(p.caller, def, block) }
		if block, routing, err = forwarder.Forward(p.ctx, p.txn, Routed{p.home.catalog, def, r.local.def, block, p.order, key}); err != nil || block.Len == 0 {
			return err
		}
	}
	if r.filler == nil || !r.filler.Reusable() {
		inputs, err := LocalInputs(def.Columns, r.local.def)
		if err != nil {
			return err
		}
		if r.filler, err = p.writer.NewFiller(p.caller, r.local.def, inputs); err != nil {
			return err
		}
	}
	if block, err = r.filler.Fill(block); err != nil {
		return Unnumbered(err)
	}
	if err = p.push(r.local, block); err == nil && routing != "" {
		p.txn.Routed(r.local.def.ID, routing, 1)
	}
	return err
}

func errReplacesShards(def *catalog.Table) error {
	return sqlerr.Unsupported("replacing the rows of Distributed table %q", def.Name).WithHint("A refreshable view can APPEND to one.")
}

// Unnumbered drops the number of a row among those of one shard, which is not its number in the statement.
func Unnumbered(err error) error {
	if row, ok := errors.AsType[*RowError](err); ok {
		return row.Err
	}
	return err
}

func (r *route) keys(caller *fn.Env, def *catalog.Table, block *column.Batch) (_ *column.Vector, random bool, err error) {
	if def.Distribution.Key == "" {
		return nil, false, sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "Distributed table %q has no sharding key, and the cluster has several shards", def.Name).
			WithHint("Give the engine a fourth argument, such as rand().")
	}
	if r.key == nil {
		key, err := bindKey(caller, def, def.Distribution.Key)
		if err != nil {
			return nil, false, err
		}
		r.key, r.random = expr.NewEvaluator(key.Expr), key.Stability != fn.Immutable
	}
	values, err := r.key.Eval(block)
	return values, r.random, err
}
