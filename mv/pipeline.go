package mv

import (
	"context"
	"errors"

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
	// stale says that the plan or the filler is not this statement's.
	stale bool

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
	for _, view := range cat.Triggers(id) {
		target, err := p.addStage(view.Target, stages)
		if err != nil {
			return nil, err
		}
		t := &trigger{pipeline: p, view: view, source: id, target: target}
		t.collect = t.add
		if err := t.prepare(nil); err != nil {
			return nil, t.blame(err)
		}
		s.triggers, p.triggers = append(s.triggers, t), append(p.triggers, t)
	}
	s.complete = true
	return s, nil
}

func (p *pipeline) begin(st statement) {
	p.statement = st
	for _, t := range p.triggers {
		t.stale = !t.reusable()
		if t.env = (vexec.Env{Workers: 1}); st.snapshot != nil {
			t.env.Storage = st.snapshot
		}
	}
}

// insert stores whole rows in the table, and what the views make of them in their targets.
func (p *pipeline) insert(block *column.Batch, order uint64) error {
	p.order = order
	return p.push(p.root, block)
}

func (p *pipeline) push(s *stage, block *column.Batch) error {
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
			return t.blame(err)
		}
	}
	return nil
}

// prepare plans the view for the pipeline's statement. run is as in planner.Context.
func (t *trigger) prepare(run func(vexec.Node, func(*column.Batch) error) error) error {
	p := t.pipeline
	env, err := storedEnv(p.caller, t.view.Settings)
	if err != nil {
		return err
	}
	if t.query == nil {
		if t.query, err = t.view.Parse(); err != nil {
			return err
		}
	}
	if t.plan == nil || !t.plan.Reusable {
		relations := Relations{Catalog: p.home.catalog, Sizes: p.snapshot}.inside(t.view)
		positions := p.home.catalog.Positions(t.view.ID)
		extremes := extremeOutputs(t.target.def, positions)
		if t.plan, err = planner.Trigger(&planner.Context{Catalog: relations, Env: env, Run: run}, t.query, uint64(t.source), extremes...); err != nil {
			return err
		}
		t.program = vexec.Compile(t.plan.Root)
		t.inputs = viewInputs(t.plan, positions)
		for _, i := range extremes {
			t.inputs[i].extreme = true
		}
		types := make([]*column.Type, len(t.inputs))
		for i, input := range t.inputs {
			types[i] = input.Type
		}
		t.output.few = column.NewBatch(types)
	}
	t.filler, err = p.writer.NewFiller(env, t.target.def, t.inputs)
	return err
}

// viewInputs sends each output of a plan to its position in the target.
func viewInputs(plan *planner.TriggerPlan, positions []int) []Input {
	inputs := make([]Input, len(positions))
	for i, position := range positions {
		inputs[i] = Input{Position: position, Type: plan.Fields[i].Type, parses: true, trusted: plan.Columns[i].Role == planner.State}
	}
	return inputs
}

func (t *trigger) reusable() bool { return t.plan.Reusable && t.filler.Reusable() }

func (t *trigger) fire(block *column.Batch) error {
	ctx := t.pipeline.ctx
	if t.stale {
		err := t.prepare(func(subquery vexec.Node, emit func(*column.Batch) error) error {
			return vexec.Compile(subquery).Run(ctx, &t.env, emit)
		})
		if err != nil {
			return err
		}
		t.stale = false
	}
	t.env.Inserted = block
	err := t.program.Run(ctx, &t.env, t.collect)
	if t.env.Inserted = nil; err != nil {
		return err
	}
	return t.flush()
}

func (t *trigger) add(b *column.Batch) error {
	if t.output.add(b); t.output.many.full(maxOutputRows) {
		return t.flush()
	}
	return nil
}

func (t *trigger) flush() error {
	output := t.output.block()
	if output.Len == 0 {
		return nil
	}
	block, err := t.filler.Fill(output)
	if err == nil {
		err = t.pipeline.push(t.target, block)
	}
	t.output.reset()
	return err
}

// blame names the view in an error. A row of its output has no number that would mean anything to the user.
func (t *trigger) blame(err error) error {
	if row, ok := errors.AsType[*RowError](err); ok {
		if row.Column == "" {
			return t.blame(row.Err)
		}
		return unpositioned(row.Err).WithWhere("materialized view %q, column %s", t.view.Name, row.Column)
	}
	return unpositioned(err).WithWhere("materialized view %q", t.view.Name)
}
