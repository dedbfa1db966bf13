package mv

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/pgch/pgch/catalog"
	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/planner"
	"github.com/pgch/pgch/sql"
	"github.com/pgch/pgch/sqlerr"
	"github.com/pgch/pgch/table"
	"github.com/pgch/pgch/vexec"
	"github.com/pgch/pgch/vexec/fn"
)

// pipeline is a table and all the views below it, compiled for one catalog. It
// serves one goroutine at a time, and is discarded after a failure.
type pipeline struct {
	writer   *Writer
	home     *pipelines
	root     *stage
	triggers []*trigger
	// readsTables says that the statement must supply a snapshot.
	readsTables bool
	// stretched says that a large block has grown its buffers beyond what is worth keeping.
	stretched bool
	// joinBytes is the memory of the hash tables that the views keep, if measured since they last changed.
	joinBytes int
	measured  bool

	statement
	order uint64        // of the block in flight
	group *column.Batch // the rows of a group of inserts
}

// statement is what a pipeline works for.
type statement struct {
	ctx      context.Context
	caller   *fn.Env
	txn      *table.Txn
	snapshot *table.Snapshot
}

// stage is a table and the views that it fires. Views with one target share its stage.
type stage struct {
	def      *catalog.Table
	triggers []*trigger
	complete bool
	// route is set for a Distributed table.
	route *route
}

// trigger is a view, compiled for one of its sources.
type trigger struct {
	pipeline *pipeline
	view     *catalog.View
	source   catalog.ID
	target   *stage

	query   *sql.Query
	plan    *planner.TriggerPlan
	program *vexec.Program
	inputs  []Input
	filler  *Filler
	// outdated says that the plan is not for this statement, and stale that it or the filler is not.
	outdated, stale bool
	// stamps are those of the plan's Lookups as the hash tables in program and joins
	// have them, or nil if those may not be kept.
	stamps []table.Stamp
	joins  vexec.JoinCache
	// ran says that the view has run, and so built its tables, since they were last dropped.
	ran   bool
	stats *Stats

	env     vexec.Env
	output  collector
	collect func(*column.Batch) error // allocated once
}

// compile plans every view below a table, taking row counts from sizes.
func (w *Writer) compile(home *pipelines, caller *fn.Env, sizes *table.Snapshot) (*pipeline, error) {
	p := &pipeline{writer: w, home: home, statement: statement{caller: caller, snapshot: sizes}}
	var err error
	if p.root, err = p.addStage(home.table, make(map[catalog.ID]*stage)); err != nil {
		return nil, err
	}
	for _, t := range p.triggers {
		p.readsTables = p.readsTables || len(t.plan.Lookups) > 0 || !t.reusable()
	}
	p.statement = statement{}
	return p, nil
}

func (p *pipeline) addStage(id catalog.ID, stages map[catalog.ID]*stage) (*stage, error) {
	cat := p.home.catalog
	if s := stages[id]; s != nil {
		if !s.complete { // two transactions each created half of a cycle
			return nil, sqlerr.New(sqlerr.InvalidObjectDefinition, "the materialized views of %q lead back to it", cat.Name(id))
		}
		return s, nil
	}
	s := &stage{def: cat.Table(id)}
	stages[id] = s
	var err error
	if s.route, err = p.addRoute(s.def, stages); err != nil {
		return nil, err
	}
	for _, view := range cat.Triggers(id) {
		target, err := p.addStage(view.Target, stages)
		if err != nil {
			return nil, err
		}
		t := &trigger{pipeline: p, view: view, source: id, target: target, stats: p.writer.Stats(view.ID)}
		t.collect = t.add
		if err := t.prepare(nil); err != nil {
			return nil, blame(view, err)
		}
		s.triggers, p.triggers = append(s.triggers, t), append(p.triggers, t)
	}
	s.complete = true
	return s, nil
}

func (p *pipeline) begin(st statement) {
	p.statement = st
	for _, t := range p.triggers {
		if t.env = (vexec.Env{Workers: 1, Joins: &t.joins}); st.snapshot != nil {
			t.env.Storage = st.snapshot
		}
		changed := len(t.plan.Lookups) > 0 && t.expireJoins(st.snapshot)
		t.ran = t.ran && !changed
		t.outdated = t.outdated || !t.plan.Reusable && (changed || t.plan.Life != planner.UntilLookupsChange)
		t.stale = t.outdated || !t.filler.Reusable()
	}
}

// expireJoins drops the hash tables that the view keeps, unless the tables that they came from are unchanged.
func (t *trigger) expireJoins(snapshot *table.Snapshot) (changed bool) {
	var stamps []table.Stamp
	for _, id := range t.plan.Lookups {
		stamp, ok := snapshot.Stamp(catalog.ID(id))
		if stamps = append(stamps, stamp); !ok {
			stamps = nil
			break
		}
	}
	if changed = stamps == nil || !slices.Equal(stamps, t.stamps); changed {
		t.program, t.joins, t.stamps = vexec.Compile(t.plan.Root), vexec.JoinCache{}, stamps
	}
	return changed
}

func (p *pipeline) measureJoins() {
	if !p.measured {
		p.joinBytes, p.measured = 0, true
		for _, t := range p.triggers {
			p.joinBytes += t.joins.Bytes()
		}
	}
}

// trigger returns one of the stage's views.
func (s *stage) trigger(view catalog.ID) *trigger {
	return s.triggers[slices.IndexFunc(s.triggers, func(t *trigger) bool { return t.view.ID == view })]
}

// replay runs one of the table's views over rows that are stored already.
func (p *pipeline) replay(view catalog.ID, block *column.Batch, order uint64) error {
	p.order, p.stretched = order, p.stretched || block.Len > column.BlockRows
	return p.root.trigger(view).fire(block)
}

// insert stores whole rows in the table, and what the views make of them in their targets.
func (p *pipeline) insert(block *column.Batch, order uint64) error {
	p.order = order
	return p.push(p.root, block)
}

func (p *pipeline) push(s *stage, block *column.Batch) error {
	if s.route != nil {
		return p.forward(s.def, s.route, block)
	}
	if block.Len > column.BlockRows {
		p.stretched = true
		if len(s.triggers) > 0 && s.def.Engine != catalog.Null {
			block = withDictionaries(block)
		}
	}
	if err := p.txn.Insert(s.def, block, p.order); err != nil {
		return err
	}
	for _, t := range s.triggers {
		if err := t.fire(block); err != nil {
			return err
		}
	}
	return nil
}

// prepare plans the view for the pipeline's statement. run is as in planner.Context.
func (t *trigger) prepare(run func(vexec.Node, func(*column.Batch) error) error) error {
	p := t.pipeline
	env, err := ownersEnv(p.caller, t.view.ID, t.view.Settings)
	if err != nil {
		return err
	}
	if t.query == nil {
		if t.query, err = t.view.Parse(); err != nil {
			return err
		}
	}
	if t.plan == nil || t.outdated {
		relations := Relations{Catalog: p.home.catalog, Sizes: p.snapshot}.inside(t.view)
		positions := p.home.catalog.Filled(t.view)
		extremes := extremeOutputs(t.target.def, positions)
		if t.plan, err = planner.Trigger(&planner.Context{Catalog: relations, Env: env, Run: run}, t.query, uint64(t.source), extremes...); err != nil {
			return err
		}
		t.program, t.outdated = vexec.Compile(t.plan.Root), !t.plan.Reusable && (run == nil || t.plan.Life == planner.OneBlock)
		t.joins.Replanned()
		p.measured = false
		t.inputs = triggerInputs(t.plan, positions, extremes)
		types := make([]*column.Type, len(t.inputs))
		for i, input := range t.inputs {
			types[i] = input.Type
		}
		t.output.few = column.NewBatch(types)
	}
	t.filler, err = p.writer.NewFiller(env, t.target.def, t.inputs)
	return err
}

// viewInputs sends each output of a query to its position in the target.
func viewInputs(outputs []column.Field, positions []int) []Input {
	inputs := make([]Input, len(positions))
	for i, position := range positions {
		inputs[i] = Input{Position: position, Type: outputs[i].Type, parses: true}
	}
	return inputs
}

// triggerInputs is viewInputs for a plan that was made with some extremes.
func triggerInputs(plan *planner.TriggerPlan, positions, extremes []int) []Input {
	inputs := viewInputs(plan.Fields, positions)
	for i := range inputs {
		inputs[i].trusted, inputs[i].extreme = plan.Columns[i].Role == planner.State, slices.Contains(extremes, i)
	}
	return inputs
}

func (t *trigger) reusable() bool { return t.plan.Reusable && t.filler.Reusable() }

// fire runs the view, and those below it, over a block.
func (t *trigger) fire(block *column.Batch) error {
	started := time.Now()
	err := t.run(block)
	if err != nil {
		err = blame(t.view, err)
	}
	t.stats.ran(started, int64(block.Len), err)
	return err
}

func (t *trigger) run(block *column.Batch) error {
	ctx := t.pipeline.ctx
	if !t.ran {
		t.ran, t.pipeline.measured = true, false
	}
	if t.env.Inserted = block; t.stale {
		err := t.prepare(func(subquery vexec.Node, emit func(*column.Batch) error) error {
			return vexec.Compile(subquery).Run(ctx, &vexec.Env{Workers: 1, Storage: t.env.Storage, Inserted: block}, emit)
		})
		if err != nil {
			return err
		}
		t.stale = t.outdated
	}
	err := t.program.Run(ctx, &t.env, t.collect)
	if t.env.Inserted = nil; err != nil {
		return err
	}
	return t.flush()
}

func (t *trigger) add(b *column.Batch) error {
	if t.output.add(b); fillsBlock(t.pipeline.ctx, &t.output.many, maxOutputRows) {
		return t.flush()
	}
	return nil
}

func (t *trigger) flush() error {
	output := t.output.block()
	if output.Len == 0 {
		return nil
	}
	t.stats.RowsOut.Add(int64(output.Len))
	block, err := t.filler.Fill(output)
	if err == nil {
		err = t.pipeline.push(t.target, block)
	}
	t.output.reset()
	return err
}

// blame names the view in an error. A row of its output has no number that would mean anything to the user.
func blame(view *catalog.View, err error) error {
	if row, ok := errors.AsType[*RowError](err); ok {
		if row.Column == "" {
			return blame(view, row.Err)
		}
		return unpositioned(row.Err).WithWhere("materialized view %q, column %s", view.Name, row.Column)
	}
	return unpositioned(err).WithWhere("materialized view %q", view.Name)
}
