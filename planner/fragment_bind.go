package planner

import (
	"encoding/json"
	"maps"
	"slices"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/sql"
	"github.com/pgch/pgch/sqlerr"
	"github.com/pgch/pgch/vexec"
	"github.com/pgch/pgch/vexec/expr"
	"github.com/pgch/pgch/vexec/fn"
)

// maxFragmentColumns bounds the ids of a fragment's columns, by which a shard sizes its tables.
const maxFragmentColumns = 1 << 20

// Piece is a fragment as one shard runs it.
type Piece struct {
	// Inputs are the types of the rows that come with the fragment, and Outputs those of its result.
	Inputs  [][]*column.Type
	Outputs []*column.Type
	// Placements has one for each table on whose sharding key the sender relies, or nil where there is no way to check that.
	Placements []*Placement

	root    vexec.Node
	buffers []int
}

// Placement is a sharding key over some columns of a stored table.
type Placement struct {
	Table     uint64
	Positions []int
	// Key numbers the columns as Positions does.
	Key expr.Expr
	// Spelling is the same for keys that are.
	Spelling string
}

// Plan returns the piece with its inputs. One that has no rows may be nil.
func (p *Piece) Plan(site Site, inputs []*column.Batch) vexec.Node {
	plan, types := p.root, append(slices.Clip(p.Inputs), siteTypes)
	for i, rows := range append(slices.Clip(inputs), site.row()) {
		if rows == nil {
			rows = column.NewBatch(types[i])
		}
		value := &vexec.Scan{From: vexec.Values{Rows: rows}, Columns: firstPositions(len(types[i])), Types: types[i], Outputs: len(types[i])}
		plan = &vexec.Let{ID: p.buffers[i], Value: value, Body: plan}
	}
	return plan
}

// pieceBinder binds a fragment. Its methods fail by sqlerr.Raise.
type pieceBinder struct {
	*binder
	formulas
	piece  Piece
	locals []*Relation
	// site is the buffer of the Site's row.
	site buffer
}

// PlanFragment plans what Job.Fragment holds, over this node's tables: the job's own, and then those beside it.
func PlanFragment(ctx *Context, encoded []byte, locals ...*Relation) (_ *Piece, err error) {
	var f fragment
	if err := json.Unmarshal(encoded, &f); err != nil {
		return nil, errBadFragment(err)
	}
	own, env := *ctx, *ctx.Env
	own.Env, env.Now = &env, f.Now
	b := &pieceBinder{binder: &binder{ctx: &own}, formulas: formulas{now: f.Now}, locals: locals}
	if err := attempt(func() { b.bind(&f) }); err != nil && sqlerr.From(err).Code == sqlerr.InternalError {
		return nil, errBadFragment(err)
	} else if err != nil {
		return nil, err
	}
	return &b.piece, nil
}

// errBadFragment keeps the stack of a panic, for the log.
func errBadFragment(cause error) error {
	err := sqlerr.New(sqlerr.ProtocolViolation, "a shard cannot read its part of the plan: %v", cause)
	err.Stack = sqlerr.From(cause).Stack
	return err
}

func (b *pieceBinder) bind(f *fragment) {
	last := slices.Max(append(slices.Collect(maps.Keys(f.Columns)), 0))
	if last >= maxFragmentColumns {
		sqlerr.Raise(sqlerr.New(sqlerr.ProgramLimitExceeded, "a query with more than %d columns in all cannot read a Distributed table", maxFragmentColumns))
	}
	b.columns = make([]column.Field, 1+last)
	for id, field := range f.Columns {
		b.columns[id] = field
	}
	b.site = b.newBuffer("site", branch{})
	t := &tree{root: b.chain(&f.sentChain), outputs: f.Outputs}
	// Summaries are matched with joins in an earlier form than these have.
	if !anyNode(t.root, func(n node) bool { _, ok := n.(*join); return ok }) {
		b.applyRewrites(t, rewrites[placeOf(readSummariesName):][:1])
	}
	b.applyRewrites(t, rewrites[placeOf(pruneColumnsName):])
	b.piece.root, b.piece.buffers = lower(t, b.columns), append(b.piece.buffers, b.site.id)
	b.piece.Outputs = (&lowering{columns: b.columns}).types(f.Outputs)
}

func (b *pieceBinder) chain(c *sentChain) node {
	n := b.rows(c, b.locals[c.Table])
	for _, step := range c.Steps {
		n = b.step(step, n)
	}
	return n
}

// rows binds the local table or view, under the sender's ids and types, with the scan's filters.
func (b *pieceBinder) rows(f *sentChain, local *Relation) node {
	b.ctx.Catalog = soleRelation{local}
	env := environment{settings: []sql.Option{{Name: "final", Value: "0"}}}
	if f.Scan.ByPartition {
		env.settings = append(env.settings, sql.Option{Name: "do_not_merge_across_partitions_select_final", Value: "1"})
	}
	n, names, err := b.table(env, nil, &sql.TableRef{TableName: sql.TableName{Name: local.Name}, Final: f.Scan.Final})
	stored, _ := belowComputes(orRaise(n, err)).(*scan)
	if local.View != nil {
		stored = nil
	}
	var definitions []definition
	renamed := map[int]int{} // from the sender's ids to the positions of the columns that are stored as they are wanted
	for _, id := range f.Scan.Columns {
		field := b.columns[id]
		if position, ok := f.Scan.Hidden[id]; ok {
			if position <= shardNumber {
				site := b.site.scan([]int{id})
				site.positions[0], n = shardNumber-position, &join{left: n, right: site}
			} else {
				if stored == nil || f.Scan.Final {
					sqlerr.Raise(sqlerr.Unsupported("%s of a view, or with FINAL,", field.Name))
				}
				stored.columns, stored.positions = append(stored.columns, id), append(stored.positions, position)
			}
			continue
		}
		c := localColumn(names, local, field.Name)
		if stored != nil && slices.Contains(stored.columns, c.Index) && c.Of.Same(field.Type) && (field.Type.Nullable || !c.Of.Nullable) {
			at := slices.Index(stored.columns, c.Index)
			if renamed[id] = stored.positions[at]; local.Aliases == nil {
				stored.columns[at] = id
				continue
			}
		}
		definitions = append(definitions, definition{id, b.converted(c, field)})
	}
	if f.Key != nil {
		b.piece.Placements = append(b.piece.Placements, placementOf(b.read(*f.Key), local, stored, renamed))
	}
	t := &tree{root: filtered(computed(n, definitions), b.readAll(f.Scan.Filters)), outputs: f.Scan.Columns}
	if stored == nil {
		b.rewrite(t)
		return t.root
	}
	return b.pushedFilters(t.root)
}

func localColumn(names scope, local *Relation, name string) *expr.Column {
	i := slices.IndexFunc(names.columns, func(c scopeColumn) bool { return c.name == name })
	if i < 0 {
		sqlerr.Raise(sqlerr.New(sqlerr.UndefinedColumn, "column %q of the Distributed table does not exist in %q", name, local.Name))
	}
	return &names.columns[i].Column
}

// converted casts a local column to the type that the Distributed table gives it.
func (b *pieceBinder) converted(c *expr.Column, to column.Field) expr.Expr {
	if c.Of.Nullable && !to.Type.Nullable {
		sqlerr.Raise(sqlerr.New(sqlerr.DatatypeMismatch, "column %q is NOT NULL in the Distributed table, but not in its local table", to.Name))
	}
	return orRaise(expr.Cast(b.ctx.Env, c, to.Type.WithNullable(false), fn.Explicit))
}

// placementOf returns nil unless there is a scan, which shows the key's columns as they are stored.
func placementOf(key expr.Expr, local *Relation, n *scan, positions map[int]int) *Placement {
	if n == nil {
		return nil
	}
	from, ok := n.from.(vexec.Stored)
	p, ids := &Placement{Table: from.Table}, expr.Columns(key)
	for _, id := range ids {
		position, unchanged := positions[id]
		if !ok || !unchanged || from.Final && !slices.Contains(local.SortKey, sql.QuoteName(local.Fields[position].Name)) {
			return nil
		}
		p.Positions = append(p.Positions, position)
	}
	p.Key = replaceColumns(key, func(c *expr.Column) expr.Expr { return &expr.Column{Index: slices.Index(ids, c.Index), Of: c.Of} })
	p.Spelling = string(orRaise(json.Marshal(formulas{}.write(p.Key))))
	return p
}

func (b *pieceBinder) definitions(sent []sentDefinition) (definitions []definition) {
	for _, d := range sent {
		definitions = append(definitions, definition{d.ID, b.read(d.Value)})
	}
	return definitions
}

func (b *pieceBinder) step(s sentStep, input node) node {
	switch {
	case s.Aggregate != nil:
		n := &aggregate{input: input, keys: b.definitions(s.Aggregate.Keys), skipEmpty: s.Aggregate.SkipEmpty}
		for _, call := range s.Aggregate.Calls {
			n.calls = append(n.calls, call.bind(b.formulas))
		}
		return n
	case s.Expand != nil:
		n := &expand{input: input, keepEmpty: s.Expand.KeepEmpty}
		if s.Expand.Ordinality != nil {
			n.ordinality = b.read(*s.Expand.Ordinality).(*expr.Column)
		}
		for _, call := range s.Expand.Calls {
			n.calls = append(n.calls, call.bind(b.formulas))
		}
		return n
	case s.Join != nil:
		return b.join(s.Join, input)
	case s.Top != nil && s.Top.Keys != nil:
		return &sort{input: input, keys: s.Top.Keys, span: span{count: s.Top.Count}}
	case s.Top != nil:
		return &limit{input: input, span: span{count: s.Top.Count}}
	}
	return computed(filtered(input, b.readAll(s.Filter)), b.definitions(s.Compute))
}

func (b *pieceBinder) join(s *sentJoin, input node) node {
	n := &join{
		kind: s.Kind, left: input, leftKeys: b.readAll(s.LeftKeys), rightKeys: b.readAll(s.RightKeys), conditions: b.readAll(s.Conditions),
		nullsMatch: s.NullsMatch, first: s.First, buildLeft: s.BuildLeft, nearest: s.Nearest, mark: s.Mark,
	}
	if s.Right != nil {
		n.right = b.chain(s.Right)
		return n
	}
	small := b.newBuffer("sent", branch{})
	b.piece.buffers, b.piece.Inputs = append(b.piece.buffers, small.id), append(b.piece.Inputs, (&lowering{columns: b.columns}).types(s.Input))
	if n.right = small.scan(s.Input); n.buildLeft {
		n.left, n.right = n.right, n.left
	}
	return n
}
