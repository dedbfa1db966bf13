package planner

import (
	"context"
	"slices"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/vexec"
	"github.com/pgch/pgch/vexec/expr"
)

// push returns a plan with the rows that n has for each row of the domain, and
// the columns that say which row that is.
func (d *dependence) push(n node) (_ node, columns []*expr.Column) {
	if d.uses[n] == 0 {
		domain, columns := d.binder.readBuffer(&d.domain.buffer, d.columns)
		if isOneRow(n) {
			return domain, columns
		}
		return &join{left: n, right: domain}, columns
	}
	switch n := n.(type) {
	case *scan:
		columns = d.binder.columnsLike(d.columns)
		first := d.widened[n.from.(vexec.Buffered).ID].width
		for i, c := range columns {
			n.columns, n.positions = append(n.columns, c.Index), append(n.positions, first+i)
		}
		return n, columns
	case *join:
		return d.pushJoin(n)
	case *union:
		for i := range n.branches {
			d.pushBranch(&n.branches[i])
		}
		return n, d.extend(&n.columns)
	case *share:
		if d.widened[n.id] != nil {
			n.width = len(n.columns)
			d.pushBranch(&n.branch)
		}
		n.body, columns = d.push(n.body)
		return n, columns
	case *recursion:
		n.width = len(n.columns)
		d.pushBranch(&n.branch)
		d.pushBranch(&n.step)
		if columns = d.extend(&n.outputs); len(n.distinct) > 0 {
			n.distinct = append(n.distinct, asExprs(columns)...)
		}
		return n, columns
	}

	input := n.inputs()[0]
	order := orderOf(*input)
	*input, columns = d.push(*input)
	d.restate(columns, n)
	switch n := n.(type) {
	case *aggregate:
		if len(n.keys) == 0 {
			return d.pushTotal(n, columns)
		}
		return n, d.binder.groupedAlsoBy(n, columns)
	case *window:
		n.partitionBy = append(idsOf(columns), n.partitionBy...)
	case *limit:
		if n.count != 0 {
			return d.binder.spanOfEach(unsorted(n.input), idsOf(columns), order, n.span), columns
		}
	}
	return n, columns
}

func (d *dependence) pushBranch(b *branch) {
	input, columns := d.push(b.input)
	*b = branch{input, slices.Concat(b.columns, idsOf(columns))}
}

// extend adds new columns for the outer values to ids.
func (d *dependence) extend(ids *[]int) []*expr.Column {
	columns := d.binder.columnsLike(d.columns)
	*ids = slices.Concat(*ids, idsOf(columns))
	return columns
}

// groupedAlsoBy adds keys to n and returns their columns above it. They are not
// made canonical, since a subquery can tell 1.0 from 1.00.
func (b *binder) groupedAlsoBy(n *aggregate, keys []*expr.Column) []*expr.Column {
	columns := b.columnsLike(keys)
	for i, c := range columns {
		n.keys = append(n.keys, definition{c.Index, keys[i]})
	}
	return columns
}

func (d *dependence) pushJoin(n *join) (_ node, columns []*expr.Column) {
	left, right := d.uses[n.left], d.uses[n.right]
	switch {
	case right == 0 && !n.kind.keepsRight():
		n.left, columns = d.push(n.left)
	case right == usesValues && n.dependent():
		// The join binds these values too, for when its own turn comes.
		n.left, columns = d.push(n.left)
		for i, v := range d.values {
			n.bindings = append(n.bindings, binding{v, columns[i]})
		}
	case left == 0 && !n.kind.keepsLeft() && n.kind.outputsRight() && len(n.leftKeys) == 0:
		n.right, columns = d.push(n.right)
	default:
		return d.pushBothSides(n)
	}
	d.restate(columns, n)
	return n, columns
}

func (d *dependence) pushBothSides(n *join) (_ node, columns []*expr.Column) {
	var left, right []*expr.Column
	n.left, left = d.push(n.left)
	n.right, right = d.push(n.right)
	for i, key := range n.rightKeys {
		n.rightKeys[i] = d.over(right, key)
	}
	d.restate(left, n)
	n.matchIdentical(left, right)
	switch n.kind {
	case rightJoin:
		return n, right
	case fullJoin:
		columns = d.binder.columnsLike(left)
		definitions := make([]definition, len(columns))
		for i, c := range columns {
			definitions[i] = definition{c.Index, &expr.Coalesce{Args: []expr.Expr{nullable(left[i]), nullable(right[i])}, Of: c.Of}}
		}
		return computed(n, definitions), columns
	}
	return n, left
}

// pushTotal groups an aggregate that had no keys. It still has a row for outer
// values with no input, in which count(*) is 0 and not NULL.
func (d *dependence) pushTotal(n *aggregate, keys []*expr.Column) (node, []*expr.Column) {
	found := d.binder.newColumn("", column.TypeBool)
	var definitions []definition
	for i, call := range n.calls {
		if empty := resultOfNoRows(call); !expr.IsNull(empty) {
			t := call.function.Result
			grouped := d.binder.newColumn("", t)
			n.calls[i].id = grouped.Index
			value := &expr.Case{When: []expr.Expr{nullable(found)}, Then: []expr.Expr{grouped}, Else: empty, Of: t}
			definitions = append(definitions, definition{call.id, value})
		}
	}
	domain, columns := d.binder.readBuffer(&d.domain.buffer, d.columns)
	all := &join{kind: leftJoin, left: domain, right: computed(n, []definition{{found.Index, boolConst(true)}})}
	all.matchIdentical(columns, d.binder.groupedAlsoBy(n, keys))
	return computed(all, definitions), columns
}

// resultOfNoRows asks the aggregate itself, so no list of functions has to be kept.
func resultOfNoRows(call aggregateCall) expr.Expr {
	args := make([]expr.Expr, len(call.args))
	for i, arg := range call.args {
		args[i] = defaultConst(arg.Type())
	}
	plan := &vexec.Aggregate{
		Input: &vexec.Limit{Input: &vexec.Scan{From: vexec.Numbers{}}},
		Calls: []vexec.AggregateCall{{Func: call.function, Args: args}},
	}
	value := new(column.Vector)
	err := vexec.Compile(plan).Run(context.Background(), &vexec.Env{Workers: 1}, func(b *column.Batch) error {
		value.MakeConst(b.Cols[0], 0, 1)
		return nil
	})
	if err != nil {
		return &expr.Fail{Err: err, Of: call.function.Result}
	}
	return &expr.Const{Value: value}
}

// orderOf returns the keys that the rows of n are sorted by, if any.
func orderOf(n node) []sortKey {
	switch n := n.(type) {
	case *sort:
		return n.keys
	case *share:
		return orderOf(n.body)
	case *fill:
		return n.order
	case *compute, *filter, *limit, *expand:
		return orderOf(*n.inputs()[0])
	}
	return nil
}

// unsorted returns n without a sort at its top.
func unsorted(n node) node {
	if sorted, ok := n.(*sort); ok && sorted.span == allRows {
		return sorted.input
	}
	return n
}

// numbered adds to input the number of each row in its partition.
func (b *binder) numbered(input node, partitionBy []int, order []sortKey) (node, *expr.Column) {
	n := &window{input: input, partitionBy: partitionBy, orderBy: order}
	return n, b.addNumber(n, "row_number")
}

// addNumber adds row_number or rank to a window.
func (b *binder) addNumber(n *window, name string) *expr.Column {
	number := b.newColumn("", column.TypeInt64)
	call := vexec.WindowCall{Func: windowFunctions[name].function, Result: number.Of}
	n.calls = append(n.calls, windowCall{id: number.Index, name: name, WindowCall: call})
	return number
}

// spanOfEach keeps the rows of each partition whose number is within a span.
func (b *binder) spanOfEach(input node, partitionBy []int, order []sortKey, rows span) node {
	input, number := b.numbered(input, partitionBy, order)
	var conditions []expr.Expr
	if rows.offset > 0 {
		conditions = append(conditions, b.builtIn(">", number, int64Const(rows.offset)))
	}
	if rows.count != vexec.NoLimit {
		conditions = append(conditions, b.builtIn("<=", number, int64Const(rows.offset+rows.count)))
	}
	return filtered(input, conditions)
}
