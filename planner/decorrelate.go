package planner

import (
	"slices"

	"github.com/pgch/pgch/vexec"
	"github.com/pgch/pgch/vexec/expr"
)

func decorrelateAll(b *binder, t *tree) {
	if b.correlates {
		t.root = b.pushedFilters(b.decorrelate(t.root))
	}
}

// decorrelate replaces each dependent join, outermost first, by ordinary ones.
// Nothing else can run such a join, so this step cannot be switched off.
func (b *binder) decorrelate(n node) node {
	if j, ok := n.(*join); ok && j.dependent() {
		if sunk := belowProduct(j); sunk != nil {
			return b.decorrelate(sunk)
		}
		return b.decorrelate(b.newDependence(j).resolve())
	}
	for _, input := range n.inputs() {
		*input = b.decorrelate(*input)
	}
	return n
}

// belowProduct moves a LATERAL item to the one side of a cross product that it
// reads, so that later conditions can still tie the tables. Otherwise it returns nil.
func belowProduct(j *join) node {
	product, ok := j.left.(*join)
	if !ok || !isReorderable(j) || !isReorderable(product) || len(product.conditions) > 0 || product.dependent() ||
		anyExpression(j.right, expr.IsVolatile) {
		return nil
	}
	for _, side := range product.inputs() {
		columns := outputsOf(*side)
		if !slices.ContainsFunc(j.bindings, func(b binding) bool { return !columns.covers(b.column) }) {
			*side = &join{left: *side, right: j.right, bindings: j.bindings}
			return filtered(product, j.conditions)
		}
	}
	return nil
}

// dependence is the removal of one dependent join.
type dependence struct {
	binder *binder
	join   *join
	// values are the outer values that the right side reads, and columns the left side's for them.
	values  []*outerValue
	columns []*expr.Column
	// uses says how each node of the right side depends on them, if it does.
	uses map[node]usage
	// widened holds the buffers that get a column for each value.
	widened map[int]*buffer
	domain  *share
}

type usage uint8

const (
	usesValues usage = 1 << iota
	usesBuffer
)

func (b *binder) newDependence(j *join) *dependence {
	d := &dependence{binder: b, join: j, uses: map[node]usage{}, widened: map[int]*buffer{}}
	needed := needsOf(j.right)
	for _, binding := range j.bindings {
		if needed.values[binding.outer] {
			d.values, d.columns = append(d.values, binding.outer), append(d.columns, binding.column)
		}
	}
	j.bindings = nil
	d.survey(j.right)
	return d
}

// survey fills in uses and widened.
func (d *dependence) survey(n node) (use usage) {
	for _, place := range expressionsOf(n) {
		if d.mentions(*place) {
			use = usesValues
		}
	}
	switch n := n.(type) {
	case *scan:
		if from, ok := n.from.(vexec.Buffered); ok && d.widened[from.ID] != nil {
			use |= usesBuffer
		}
	case *share:
		if use |= d.survey(n.input); use != 0 {
			d.widened[n.id] = &n.buffer
		}
		use |= d.survey(n.body)
	case *recursion:
		if use |= d.survey(n.input) | d.survey(n.step.input); use != 0 && d.widened[n.id] == nil {
			d.widened[n.id] = &n.buffer
			use |= d.survey(n.step.input)
		}
	default:
		for _, input := range n.inputs() {
			use |= d.survey(*input)
		}
	}
	d.uses[n] = use
	return use
}

func (d *dependence) mentions(e expr.Expr) bool {
	return expr.Contains(e, func(e expr.Expr) bool {
		v, ok := e.(*outerValue)
		return ok && slices.Contains(d.values, v)
	})
}

// over returns e with columns in place of the outer values.
func (d *dependence) over(columns []*expr.Column, e expr.Expr) expr.Expr {
	return substitute(e, func(v *outerValue) expr.Expr {
		if i := slices.Index(d.values, v); i >= 0 {
			return columns[i]
		}
		return nil
	})
}

// restate applies over to the expressions of n.
func (d *dependence) restate(columns []*expr.Column, n node) {
	for _, place := range expressionsOf(n) {
		*place = d.over(columns, *place)
	}
}

// resolve returns the cheapest plan that does the join's work.
func (d *dependence) resolve() node {
	j := d.join
	if n := d.hoisted(); n != nil {
		return n
	}
	volatile := len(d.values) > 0 && anyExpression(j.right, expr.IsVolatile)
	// A key is computed ahead of the conditions that are pulled up.
	if right, conditions, ok := d.pull(j.right); ok && !volatile && !j.lazy && !slices.ContainsFunc(j.rightKeys, canFail) {
		for i, condition := range conditions {
			conditions[i] = d.over(d.columns, condition)
		}
		j.right, j.conditions = d.binder.pushedFilters(right), append(conditions, j.conditions...)
		return findJoinKeys(d.binder, j)
	}
	return d.overDomain(volatile)
}

// hoisted applies the steps of the right side to the left side's rows directly,
// or returns nil if that would give other rows.
func (d *dependence) hoisted() node {
	j := d.join
	switch {
	case len(j.leftKeys) > 0:
		return nil
	case j.kind == innerJoin:
		if n := d.hoist(j.right); n != nil {
			return filtered(n, j.conditions)
		}
		return nil
	case len(j.conditions) > 0 || j.kind != leftJoin && j.kind != singleJoin:
		return nil
	}
	rest := j.right
	sets, expands := rest.(*expand)
	if expands = expands && j.kind == leftJoin; expands {
		rest = sets.input
	} else {
		rest = belowComputes(rest)
	}
	if !isOneRow(rest) {
		return nil
	}
	if d.uses[j.right] == 0 {
		return j
	}
	if expands {
		sets.keepEmpty = true
	}
	return d.hoist(j.right)
}

// hoist returns n for each row of the left side, or nil, having changed nothing,
// if a step of n that sees more than a row at a time depends on that row.
func (d *dependence) hoist(n node) node {
	if isOneRow(n) {
		return d.join.left
	}
	if d.uses[n] == 0 {
		return &join{left: d.join.left, right: d.binder.pushedFilters(n)}
	}
	switch n := n.(type) {
	case *filter:
		if d.uses[n.input] == 0 {
			var own []expr.Expr
			own, n.conditions = d.separate(n.conditions, nil)
			n.input = filtered(n.input, own)
		}
	case *compute, *expand:
	default:
		return nil
	}
	place := n.inputs()[0]
	input := d.hoist(*place)
	if input == nil {
		return nil
	}
	*place = input
	d.restate(d.columns, n)
	return n
}

// separate appends to pulled the conditions that must wait for the outer values,
// and returns the others.
func (d *dependence) separate(conditions, pulled []expr.Expr) (own, _ []expr.Expr) {
	for _, condition := range conditions {
		if d.mentions(condition) || expr.IsVolatile(condition) || len(pulled) > 0 && canFail(condition) {
			pulled = append(pulled, condition)
		} else {
			own = append(own, condition)
		}
	}
	return own, pulled
}

// pull returns a plan that reads no outer value, and the conditions that pick
// n's rows from it, if there is one. It leaves n as it is.
func (d *dependence) pull(n node) (rest node, pulled []expr.Expr, ok bool) {
	if d.uses[n] == 0 {
		return n, nil, true
	}
	switch n := n.(type) {
	case *filter:
		rest, pulled, ok = d.pull(n.input)
		own, pulled := d.separate(n.conditions, pulled)
		return filtered(rest, own), pulled, ok
	case *compute:
		if !slices.ContainsFunc(n.definitions, func(def definition) bool { return d.mentions(def.value) || !movable(def.value) }) {
			rest, pulled, ok = d.pull(n.input)
			return computed(rest, n.definitions), pulled, ok
		}
	}
	return nil, nil, false
}

// overDomain computes the right side once for all the distinct outer values, which
// are its domain, and joins each left row to the rows for its own.
func (d *dependence) overDomain(perRow bool) node {
	j := d.join
	if perRow {
		// Rows with equal values must not share the result of a volatile function.
		var number *expr.Column
		j.left, number = d.binder.numbered(j.left, nil, nil)
		d.columns = append(d.columns, number)
	}
	read := idSetOf(idsOf(d.columns)...)
	if j.guard != nil {
		read.add(j.guard.Index)
	}

	var outer *share
	place := lowestSource(&j.left, read)
	rows := copyOfScan(*place)
	if rows == nil {
		ids := outputsOf(*place).ids()
		outer = &share{buffer: d.binder.newBuffer("outer rows", branch{*place, ids})}
		*place, rows = outer.scan(ids), outer.scan(ids)
	}
	if j.guard != nil {
		rows = filtered(rows, []expr.Expr{j.guard})
	}
	distinct := &aggregate{input: rows, skipEmpty: true}
	d.domain = d.binder.newShare("outer values", distinct, d.binder.groupedAlsoBy(distinct, d.columns))

	fallible := mayFail(j.right)
	if len(d.columns) > 0 {
		var columns []*expr.Column
		j.right, columns = d.push(j.right)
		j.matchIdentical(d.columns, columns)
	}
	if j.right, j.guard, j.lazy = d.binder.pushedFilters(j.right), nil, false; fallible {
		j.right = &join{left: j.right, right: &limit{input: d.domain.scan(nil), span: span{count: 1}}, gate: true}
	}
	d.domain.body = j
	if outer != nil {
		outer.body = d.domain
		return outer
	}
	return d.domain
}

// lowestSource returns the lowest place under a plan where the columns read have
// the same set of values as at its top.
func lowestSource(place *node, read idSet) *node {
	for {
		var added []int
		switch n := (*place).(type) {
		case *compute:
			for _, d := range n.definitions {
				added = append(added, d.id)
			}
		case *join:
			switch {
			case n.kind.marks():
				added = []int{n.mark}
			case n.kind == leftJoin || n.kind == singleJoin:
				added = outputsOf(n.right).ids()
			default:
				return place
			}
		default:
			return place
		}
		if slices.ContainsFunc(added, read.has) {
			return place
		}
		place = (*place).inputs()[0]
	}
}

// copyOfScan copies a plan that is cheaper to run again than to store, and gives
// the same rows each time. For any other it returns nil. Columns keep their ids.
func copyOfScan(n node) node {
	if slices.ContainsFunc(expressionsOf(n), func(e *expr.Expr) bool { return expr.IsVolatile(*e) }) {
		return nil
	}
	switch n := n.(type) {
	case *scan:
		copied := *n
		copied.filters = slices.Clone(n.filters)
		return &copied
	case *values:
		copied := *n
		return &copied
	case *filter:
		if input := copyOfScan(n.input); input != nil {
			return filtered(input, slices.Clone(n.conditions))
		}
	case *compute:
		if input := copyOfScan(n.input); input != nil {
			return computed(input, slices.Clone(n.definitions))
		}
	}
	return nil
}
