package planner

import (
	"context"
	"math"
	"slices"
	"strconv"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/vexec"
	"github.com/pgch/pgch/vexec/agg"
	"github.com/pgch/pgch/vexec/expr"
)

const (
	pushToShardsName = "push_to_shards"
	// maxBroadcastRows is the most rows, by estimate, that a join sends to every shard.
	maxBroadcastRows = 1 << 20
)

// remote outputs what its input gives on each shard. It comes after the last rewrite,
// so its nodes may be shared.
type remote struct {
	input node
	from  *Sharded
	// key is the sharding key over the ids of the scan, or nil.
	key      expr.Expr
	ruledOut []bool
	// sent are the sides of joins that this node computes and sends along.
	sent []buffer
	// beside are the right sides of joins that each shard reads from its own tables. Their inputs are part of this one's.
	beside []*remote
	// placed says that the input relies on rows being where the key puts them.
	placed bool
	// otherwise stands in if they are not, or if too much would be sent.
	otherwise node

	// These are set once the input is complete.
	outputs []int
	rows    float64
	job     *Job
	err     error
}

func (n *remote) inputs() []*node {
	inputs := []*node{&n.input}
	for i := range n.sent {
		inputs = append(inputs, &n.sent[i].input)
	}
	return inputs
}

// distributor moves to the shards as much of a plan as can run there.
type distributor struct {
	binder *binder
	formulas
	sizes *estimator
	// wholes tells of which call each partial aggregate is a piece.
	wholes map[*agg.Call]*agg.Call
}

func isSharded(n *scan) bool {
	_, ok := n.from.(*Sharded)
	return ok
}

// distribute must run on every plan, since only a shard can scan its rows. With the rewrite switched off, nothing else goes there.
func distribute(b *binder, t *tree) {
	if !slices.ContainsFunc(b.scans, isSharded) {
		return
	}
	d := &distributor{binder: b, formulas: formulas{now: b.ctx.Env.Now}, sizes: newEstimator(t.root), wholes: map[*agg.Call]*agg.Call{}}
	d.sizes.rows(t.root)
	pushes := !slices.Contains(b.ctx.Disabled, pushToShardsName)
	t.root = transform(t.root, func(n node) node {
		rows := d.sizes.rows(n)
		if s, ok := n.(*scan); ok && isSharded(s) {
			n = d.scan(s)
		} else if pushes {
			n = d.push(n, true)
		}
		d.sizes.known[n] = rows
		return n
	})
	d.seal(t.root)
}

func (d *distributor) scan(n *scan) node {
	sent, kept := divideBy(n.filters, d.canSend)
	if n.filters = sent; n.keep != nil {
		n.keep = n.keep.clone()
		n.keep.addReads(kept...)
	}
	r := &remote{input: n, from: n.from.(*Sharded)}
	r.key = r.from.keyOver(n)
	r.ruledOut = ruledOut(r.key, sent, r.from.Shards.Count())
	return filtered(r, kept)
}

// push moves a node, or a share of its work, to the shards that its input comes from. It leaves n as it is.
// With trusting, it may rely on where rows are.
func (d *distributor) push(n node, trusting bool) node {
	if j, ok := n.(*join); ok {
		if trusting {
			if paired := d.pair(j); paired != nil {
				return paired
			}
		}
		return d.broadcast(j)
	}
	if len(n.inputs()) != 1 {
		return n
	}
	r, ok := (*n.inputs()[0]).(*remote)
	if !ok || !d.canSendStep(n) {
		return n
	}
	switch n := n.(type) {
	case *aggregate:
		if r.from.Shards.Count() == 1 {
			return d.absorb(r, n)
		} else if !trusting || !r.keepsTogether(n.keys) {
			return d.split(r, n)
		}
		whole := d.absorb(r, n)
		whole.placed, whole.otherwise = true, d.push(n, false)
		return whole
	case *sort:
		if first, ok := n.span.fromStart(); ok {
			return over(n, d.absorb(r, &sort{keys: n.keys, span: first, keep: n.keep}))
		}
		return n
	case *limit:
		if first, ok := n.span.fromStart(); ok {
			return over(n, d.absorb(r, &limit{span: first}))
		}
		return n
	}
	return d.absorb(r, n)
}

// fromStart returns the rows that one shard may have among those of the span, unless that is all.
func (s span) fromStart() (span, bool) {
	return span{count: s.offset + s.count}, s.count != vexec.NoLimit && s.count <= math.MaxInt64-s.offset
}

// over returns a copy of a node that can be sent, with another input.
func over(n, input node) node {
	switch original := n.(type) {
	case *filter:
		n = new(*original)
	case *compute:
		n = new(*original)
	case *aggregate:
		n = new(*original)
	case *expand:
		n = new(*original)
	case *sort:
		n = new(*original)
	case *limit:
		n = new(*original)
	}
	*n.inputs()[0] = input
	return n
}

// absorb returns r with one more step.
func (d *distributor) absorb(r *remote, n node) *remote {
	longer := *r
	if longer.input = over(n, r.input); r.otherwise != nil {
		longer.otherwise = d.push(over(n, r.otherwise), false)
	}
	return &longer
}

// keepsTogether reports whether the sharding key puts all rows of a group on one shard.
func (r *remote) keepsTogether(keys []definition) bool {
	if r.key == nil {
		return false
	}
	var grouped idSet
	for _, key := range keys {
		if c, ok := key.value.(*expr.Column); ok {
			grouped.add(c.Index)
		} else if sameValues(key.value, r.key) {
			return true
		}
	}
	return grouped.covers(r.key)
}

// partials returns the calls whose results on each shard a last call combines into f's.
func partials(f *agg.Call) (pieces []*agg.Call, final *agg.Call) {
	otherArgs := func(piece *agg.Call) bool { return !slices.EqualFunc(piece.Args, f.Args, (*column.Type).Same) }
	if pieces = f.Pieces(); pieces != nil && !slices.ContainsFunc(pieces, otherArgs) {
		return pieces, f.FromPieces()
	}
	state, final := f.Split()
	return []*agg.Call{state}, final
}

// split has the shards aggregate their own rows, and combines their groups.
func (d *distributor) split(r *remote, n *aggregate) node {
	partial, final := &aggregate{skipEmpty: n.skipEmpty}, *n
	final.keys, final.calls = nil, nil
	for _, key := range n.keys {
		c := d.binder.newColumn(d.binder.columns[key.id].Name, key.value.Type())
		partial.keys, final.keys = append(partial.keys, definition{c.Index, key.value}), append(final.keys, definition{key.id, c})
	}
	for _, call := range n.calls {
		pieces, combine := partials(call.function)
		combined := aggregateCall{id: call.id, function: combine}
		for _, piece := range pieces {
			c := d.binder.newColumn("", piece.Result)
			partial.calls, combined.args = append(partial.calls, aggregateCall{id: c.Index, function: piece, args: call.args}), append(combined.args, c)
			d.wholes[piece] = call.function
		}
		final.calls = append(final.calls, combined)
	}
	final.input = d.absorb(r, partial)
	return &final
}

// broadcast sends a join to the shards with the whole of its small side. Each row of the
// other side then meets all its matches, wherever it is.
func (d *distributor) broadcast(n *join) node {
	sent := *n
	probe, build, keepsBuild := &sent.left, &sent.right, n.kind.keepsRight()
	if n.buildLeft {
		probe, build, keepsBuild = build, probe, n.kind.keepsLeft()
	}
	r, ok := (*probe).(*remote)
	if !ok || keepsBuild || n.gate || !d.canSendStep(n) {
		return n
	}
	rows := d.sizes.rows(*build)
	if rows > maxBroadcastRows || rows > d.sizes.rows(r) {
		return n
	}
	small := d.binder.newBuffer("sent", branch{*build, d.layoutOf(*build)})
	small.name += strconv.Itoa(len(r.sent) + 1)
	*probe, *build = r.input, small.scan(small.columns)
	joined := *r
	joined.input, joined.sent, joined.otherwise = &sent, append(slices.Clip(r.sent), small), n
	return &joined
}

// layoutOf returns the columns that a node outputs.
func (d *distributor) layoutOf(n node) []int {
	d.seal(n)
	_, layout := newLowering(d.binder.columns).node(n)
	return layout
}

// seal makes the job of each remote node.
func (d *distributor) seal(n node) {
	r, ok := n.(*remote)
	if ok && (r.job != nil || r.err != nil) {
		return
	}
	for _, input := range n.inputs() {
		d.seal(*input)
	}
	if !ok {
		return
	}
	if r.otherwise != nil {
		d.seal(r.otherwise)
	}
	r.outputs, r.rows = d.layoutOf(r.input), d.sizes.rows(r)
	job := &Job{RuledOut: r.ruledOut, NeedsPlacement: r.placed}
	locals := []*Relation{r.from.Local}
	for _, other := range r.beside {
		job.Beside, locals = append(job.Beside, other.from.Shards), append(locals, other.from.Local)
	}
	if job.Fragment, r.err = d.encode(r); r.err == nil {
		job.Own, r.err = PlanFragment(d.binder.ctx, job.Fragment, locals...)
	}
	r.job = job
}

func (l *lowering) remote(n *remote) (vexec.Node, []int) {
	gather := &vexec.Gather{Rows: int(min(n.rows, math.MaxInt32))}
	gather.Open = func(ctx context.Context, env *vexec.Env, inputs []*column.Batch) ([]vexec.Source, error) {
		if n.err != nil {
			return nil, n.err
		}
		return n.from.Shards.Open(ctx, env, n.job, inputs)
	}
	if n.otherwise != nil {
		unmeasured := lowering{columns: l.columns, position: l.position}
		gather.Otherwise = unmeasured.exactly(n.otherwise, n.outputs)
	}
	for _, small := range n.sent {
		gather.Inputs = append(gather.Inputs, l.exactly(small.input, small.columns))
	}
	return gather, n.outputs
}

func (n *remote) describe(*explainer) string {
	var wanted []int
	for shard := range n.from.Shards.Count() {
		if n.ruledOut == nil || !n.ruledOut[shard] {
			wanted = append(wanted, shard+1)
		}
	}
	text := "Gather from shards " + list(wanted, strconv.Itoa) + " of " + strconv.Itoa(n.from.Shards.Count())
	if n.beside != nil {
		text += ", which join their own rows"
	} else if n.placed {
		text += ", which finish their own groups"
	}
	return text + clause(", sending", list(n.sent, func(b buffer) string { return b.name }))
}
