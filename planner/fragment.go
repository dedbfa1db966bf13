package planner

import (
	"encoding/json"
	"maps"
	"slices"
	"time"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/sql"
	"github.com/pgch/pgch/sqlerr"
	"github.com/pgch/pgch/vexec"
	"github.com/pgch/pgch/vexec/expr"
	"github.com/pgch/pgch/vexec/fn"
)

// fragment is the part of a plan that each shard runs, as JSON: a scan of its local table and a chain
// of steps above. Columns keep the sender's ids. The table's are found by name, since each node has
// a catalog of its own.
type fragment struct {
	Now     time.Time
	Columns map[int]column.Field
	Scan    sentScan
	Steps   []sentStep
	Outputs []int
	// Key is the sharding key, if the sender relies on it.
	Key *sentExpr `json:",omitempty"`
}

type sentScan struct {
	Final, ByPartition bool `json:",omitempty"`
	Columns            []int
	// Hidden has the positions of the columns that are not the table's own.
	Hidden  map[int]int `json:",omitempty"`
	Filters []sentExpr  `json:",omitempty"`
}

// sentStep has one of its fields set.
type sentStep struct {
	Filter    []sentExpr       `json:",omitempty"`
	Compute   []sentDefinition `json:",omitempty"`
	Aggregate *sentGrouping    `json:",omitempty"`
	Expand    *sentExpand      `json:",omitempty"`
	Join      *sentJoin        `json:",omitempty"`
	// Top is a limit, with the keys to sort by first if there are any.
	Top *sentTop `json:",omitempty"`
}

type sentDefinition struct {
	ID    int
	Value sentExpr
}

type sentGrouping struct {
	Keys      []sentDefinition
	Calls     []sentAggregate
	SkipEmpty bool
}

type sentExpand struct {
	Calls      []sentSet
	Ordinality *sentExpr
	KeepEmpty  bool
}

type sentSet struct {
	Call    *sentCall
	Args    []sentExpr
	Columns []int
}

// sentJoin builds on the next of the inputs that come with the fragment, whose columns are Input.
type sentJoin struct {
	Kind                            joinKind
	Input                           []int
	LeftKeys, RightKeys, Conditions []sentExpr
	NullsMatch                      []bool
	First, BuildLeft                bool
	Nearest                         *vexec.Nearest
	Mark                            int
}

type sentTop struct {
	Keys  []sortKey
	Count int64
}

func (d *distributor) encode(r *remote) ([]byte, error) {
	f := fragment{Now: d.ctx.Env.Now, Columns: map[int]column.Field{}, Outputs: r.outputs}
	if r.placed || r.ruledOut != nil {
		f.Key = new(sendExpr(r.key))
	}
	for n := r.input; n != nil; {
		for _, id := range outputsOf(n).ids() {
			f.Columns[id] = d.columns[id]
		}
		if s, ok := n.(*scan); ok {
			f.Scan, n = f.sendScan(s), nil
			continue
		}
		var step sentStep
		if step, n = d.sendStep(n); step.Join != nil {
			for _, id := range step.Join.Input {
				f.Columns[id] = d.columns[id]
			}
		}
		f.Steps = append(f.Steps, step)
	}
	slices.Reverse(f.Steps)
	return json.Marshal(f)
}

func (f *fragment) sendScan(n *scan) sentScan {
	from := n.from.(*Sharded)
	s := sentScan{Final: from.final, ByPartition: from.byPartition, Columns: n.columns, Hidden: map[int]int{}, Filters: sendExprs(n.filters)}
	for i, id := range n.columns {
		if position := n.positions[i]; position < 0 {
			s.Hidden[id] = position
		} else {
			f.Columns[id] = from.Fields[position]
		}
	}
	return s
}

func sendDefinitions(definitions []definition) (sent []sentDefinition) {
	for _, d := range definitions {
		sent = append(sent, sentDefinition{d.id, sendExpr(d.value)})
	}
	return sent
}

// sendStep also returns the input that leads to the scan.
func (d *distributor) sendStep(n node) (s sentStep, input node) {
	input = *n.inputs()[0]
	switch n := n.(type) {
	case *filter:
		s.Filter = sendExprs(n.conditions)
	case *compute:
		s.Compute = sendDefinitions(n.definitions)
	case *aggregate:
		s.Aggregate = &sentGrouping{Keys: sendDefinitions(n.keys), SkipEmpty: n.skipEmpty}
		for _, call := range n.calls {
			s.Aggregate.Calls = append(s.Aggregate.Calls, sendAggregate(call, d.wholes[call.function]))
		}
	case *expand:
		if s.Expand = (&sentExpand{KeepEmpty: n.keepEmpty}); n.ordinality != nil {
			s.Expand.Ordinality = new(sendExpr(n.ordinality))
		}
		for _, call := range n.calls {
			s.Expand.Calls = append(s.Expand.Calls, sentSet{sendSetCall(call.function), sendExprs(call.args), call.columns})
		}
	case *join:
		small := n.right
		if n.buildLeft {
			small, input = n.left, n.right
		}
		s.Join = &sentJoin{
			Kind: n.kind, Input: small.(*scan).columns, LeftKeys: sendExprs(n.leftKeys), RightKeys: sendExprs(n.rightKeys), Conditions: sendExprs(n.conditions),
			NullsMatch: n.nullsMatch, First: n.first, BuildLeft: n.buildLeft, Nearest: n.nearest, Mark: n.mark,
		}
	case *sort:
		s.Top = &sentTop{n.keys, n.count}
	case *limit:
		s.Top = &sentTop{Count: n.count}
	}
	return s, input
}

// Piece is a fragment as one shard runs it.
type Piece struct {
	// Inputs are the types of the rows that come with the fragment, and Outputs those of its result.
	Inputs  [][]*column.Type
	Outputs []*column.Type
	// Placement is nil if the sender does not rely on the sharding key, or there is no way to check it.
	Placement *Placement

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

// pieceBinder binds a fragment.
type pieceBinder struct {
	*binder
	receiver
	piece Piece
	// site is the buffer of the Site's row.
	site buffer
}

// PlanFragment plans what Job.Fragment holds, over this node's table.
func PlanFragment(ctx *Context, encoded []byte, local *Relation) (_ *Piece, err error) {
	var f fragment
	if err := json.Unmarshal(encoded, &f); err != nil {
		return nil, sqlerr.New(sqlerr.ProtocolViolation, "another node sent a plan that cannot be read: %w", err)
	}
	own, env := *ctx, *ctx.Env
	own.Catalog, own.Env, env.Now = onlyRelation{local}, &env, f.Now
	b := &pieceBinder{binder: &binder{ctx: &own}, receiver: receiver{f.Now}}
	if err := received(func() { b.bind(&f, local) }); err != nil {
		return nil, err
	}
	return &b.piece, nil
}

type onlyRelation struct{ relation *Relation }

func (o onlyRelation) Relation(string, string) (*Relation, error) { return o.relation, nil }

func (b *pieceBinder) bind(f *fragment, local *Relation) {
	b.columns = make([]column.Field, 1+slices.Max(append(slices.Collect(maps.Keys(f.Columns)), 0)))
	for id, field := range f.Columns {
		b.columns[id] = field
	}
	b.site = b.newBuffer("site", branch{})
	t := &tree{root: b.rows(f, local), outputs: f.Outputs}
	for _, step := range f.Steps {
		t.root = b.step(step, t.root)
	}
	// Summaries are matched with joins in an earlier form than these have.
	if !anyNode(t.root, func(n node) bool { _, ok := n.(*join); return ok }) {
		b.applyRewrites(t, rewritesFrom(readSummariesName)[:1])
	}
	b.applyRewrites(t, rewritesFrom(pruneColumnsName))
	b.piece.root, b.piece.buffers = lower(t, b.columns), append(b.piece.buffers, b.site.id)
	b.piece.Outputs = (&lowering{columns: b.columns}).types(f.Outputs)
}

func rewritesFrom(name string) []rewrite { return rewrites[slices.Index(Rewrites(), name):] }

// rows binds the local table or view, under the sender's ids and types, with the scan's filters.
func (b *pieceBinder) rows(f *fragment, local *Relation) node {
	env := environment{settings: []sql.Option{{Name: "final", HasValue: true, Value: "0"}}}
	if f.Scan.ByPartition {
		env.settings = append(env.settings, sql.Option{Name: "do_not_merge_across_partitions_select_final"})
	}
	n, names, err := b.table(env, nil, &sql.TableRef{TableName: sql.TableName{Name: local.Name}, Final: f.Scan.Final})
	stored, _ := belowComputes(must(n, err)).(*scan)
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
					panic(unbindable{sqlerr.Unsupported("%s of a view, or with FINAL,", field.Name)})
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
	if f.Key != nil && stored != nil {
		b.piece.Placement = placementOf(b.expr(*f.Key), local, stored, renamed)
	}
	t := &tree{root: filtered(computed(n, definitions), b.exprs(f.Scan.Filters)), outputs: f.Scan.Columns}
	if stored == nil {
		b.rewrite(t)
		return t.root
	}
	return b.pushedFilters(t.root)
}

func localColumn(names scope, local *Relation, name string) *expr.Column {
	i := slices.IndexFunc(names.columns, func(c scopeColumn) bool { return c.name == name })
	if i < 0 {
		panic(unbindable{sqlerr.New(sqlerr.UndefinedColumn, "column %q of the Distributed table does not exist in %q", name, local.Name)})
	}
	return &names.columns[i].Column
}

// converted casts a local column to the type that the Distributed table gives it.
func (b *pieceBinder) converted(c *expr.Column, to column.Field) expr.Expr {
	if c.Of.Nullable && !to.Type.Nullable {
		panic(unbindable{sqlerr.New(sqlerr.DatatypeMismatch, "column %q is NOT NULL in the Distributed table, but not in its local table", to.Name)})
	}
	return must(expr.Cast(b.ctx.Env, c, to.Type.WithNullable(false), fn.Explicit))
}

// placementOf returns nil unless the scan shows the key's columns as they are stored.
func placementOf(key expr.Expr, local *Relation, n *scan, positions map[int]int) *Placement {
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
	p.Spelling = string(must(json.Marshal(sendExpr(p.Key))))
	return p
}

func (b *pieceBinder) definitions(sent []sentDefinition) (definitions []definition) {
	for _, d := range sent {
		definitions = append(definitions, definition{d.ID, b.expr(d.Value)})
	}
	return definitions
}

func (b *pieceBinder) step(s sentStep, input node) node {
	switch {
	case s.Aggregate != nil:
		n := &aggregate{input: input, keys: b.definitions(s.Aggregate.Keys), skipEmpty: s.Aggregate.SkipEmpty}
		for _, call := range s.Aggregate.Calls {
			n.calls = append(n.calls, b.receiver.aggregate(call))
		}
		return n
	case s.Expand != nil:
		n := &expand{input: input, keepEmpty: s.Expand.KeepEmpty}
		if s.Expand.Ordinality != nil {
			n.ordinality = b.expr(*s.Expand.Ordinality).(*expr.Column)
		}
		for _, call := range s.Expand.Calls {
			n.calls = append(n.calls, setCall{b.setCall(call.Call), b.exprs(call.Args), call.Columns})
		}
		return n
	case s.Join != nil:
		return b.join(s.Join, input)
	case s.Top != nil && s.Top.Keys != nil:
		return &sort{input: input, keys: s.Top.Keys, span: span{count: s.Top.Count}}
	case s.Top != nil:
		return &limit{input: input, span: span{count: s.Top.Count}}
	}
	return computed(filtered(input, b.exprs(s.Filter)), b.definitions(s.Compute))
}

func (b *pieceBinder) join(s *sentJoin, input node) node {
	small := b.newBuffer("sent", branch{})
	b.piece.buffers, b.piece.Inputs = append(b.piece.buffers, small.id), append(b.piece.Inputs, (&lowering{columns: b.columns}).types(s.Input))
	n := &join{
		kind: s.Kind, left: input, right: small.scan(s.Input), leftKeys: b.exprs(s.LeftKeys), rightKeys: b.exprs(s.RightKeys), conditions: b.exprs(s.Conditions),
		nullsMatch: s.NullsMatch, first: s.First, buildLeft: s.BuildLeft, nearest: s.Nearest, mark: s.Mark,
	}
	if n.buildLeft {
		n.left, n.right = n.right, n.left
	}
	return n
}
