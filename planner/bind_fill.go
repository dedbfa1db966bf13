package planner

import (
	"slices"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/sql"
	"github.com/pgch/pgch/sqlerr"
	"github.com/pgch/pgch/vexec"
	"github.com/pgch/pgch/vexec/expr"
	"github.com/pgch/pgch/vexec/fn"
)

// fill is a vexec.Fill whose columns are ids.
type fill struct {
	input       node
	columns     []int
	order       []sortKey
	prefix      []int
	keys        []vexec.FillKey
	interpolate []definition
}

func (n *fill) inputs() []*node { return []*node{&n.input} }

func (n *fill) describe(x *explainer) string {
	return "Fill " + list(n.keys, func(key vexec.FillKey) string { return x.sortKey(key.SortKey) }) +
		clause(" within", list(n.prefix, x.name)) + clause(" interpolate", list(n.interpolate, x.definition))
}

func (l *lowering) fill(n *fill) (vexec.Node, []int) {
	lowered := &vexec.Fill{Input: l.exactly(n.input, n.columns), Types: l.types(n.columns), Keys: slices.Clone(n.keys)}
	l.read(n.columns)
	lowered.Prefix, lowered.Interpolate = l.positions(n.prefix), make([]expr.Expr, len(n.columns))
	for i, key := range n.keys {
		lowered.Keys[i].Column = l.position[key.Column]
	}
	for _, d := range n.interpolate {
		lowered.Interpolate[l.position[d.id]] = l.expr(d.value)
	}
	return lowered, n.columns
}

// filled applies WITH FILL to a sorted result.
func (k *block) filled(r result, q *sql.Query, order []ordering) (_ result, err error) {
	fills := func(o ordering) bool { return o.fill != nil }
	first := slices.IndexFunc(order, fills)
	if first < 0 {
		return r, nil
	}
	if k.triggered || k.env.outer != nil && !needsOf(r.root).none() {
		return result{}, sqlerr.Unsupported("WITH FILL in a materialized view or a correlated subquery").At(order[first].fill.Position())
	}
	if err := k.settleAll(r); err != nil {
		return result{}, err
	}

	// Each column gets a copy, so that adding rows to it changes no other.
	n := new(fill)
	var copies []definition
	copyOf := func(name string, value expr.Expr) *expr.Column {
		c := k.newColumn(name, value.Type())
		copies, n.columns = append(copies, definition{c.Index, value}), append(n.columns, c.Index)
		return c
	}
	keys := make([]*expr.Column, len(order))
	for i, o := range order {
		if keys[i] = copyOf(k.nameOf(o.value), o.value); i < first {
			n.prefix = append(n.prefix, keys[i].Index)
		}
		n.order = append(n.order, sortKey{Column: keys[i].Index, Descending: o.descending, NullsFirst: o.nullsFirst})
		switch {
		case i > first && o.fill == nil:
			if slices.ContainsFunc(order[i:], fills) {
				return result{}, sqlerr.Unsupported("a key without WITH FILL between two with it").At(o.pos.Position())
			}
		case canonical(o.value) != o.value:
			return result{}, sqlerr.Unsupported("WITH FILL after or on a key of type %s", o.value.Type().PGName()).At(o.pos.Position()).WithHint("Cast the key.")
		case o.fill != nil:
			key, err := k.fillKey(o, n.order[i])
			if err != nil {
				return result{}, at(o.fill, err)
			}
			n.keys = append(n.keys, key)
		}
	}
	names := make([]scopeColumn, len(r.columns))
	for i, c := range r.columns {
		if key := slices.IndexFunc(order, func(o ordering) bool {
			return expr.Equal(o.value, c.value) && (o.item == k.items[i] || !expr.IsConst(c.value))
		}); key >= 0 {
			names[i] = scopeColumn{name: c.name, Column: *keys[key]}
		} else {
			names[i] = scopeColumn{name: c.name, Column: *copyOf(c.name, c.value)}
		}
		r.columns[i].value = &names[i].Column
	}
	if n.interpolate, err = k.interpolations(q.Interpolate, names, idsOf(keys)); err != nil {
		return result{}, err
	}
	n.input = computed(r.root, copies)
	return result{n, r.columns}, k.spend(joinCost)
}

func (k *block) fillKey(o ordering, sorted sortKey) (key vexec.FillKey, err error) {
	t := o.value.Type().WithNullable(false)
	if !t.IsNumber() && !isMoment(t) {
		return key, sqlerr.New(sqlerr.DatatypeMismatch, "WITH FILL needs a number, date or timestamp, not type %s", t.PGName())
	}
	key.SortKey = sorted
	alone := k.standalone(k.env, "WITH FILL")
	if key.From, err = alone.fillBound(o.fill.From, t); err != nil {
		return key, err
	}
	if key.To, err = alone.fillBound(o.fill.To, t); err != nil {
		return key, err
	}
	step := o.fill.Step
	if step == nil && o.descending {
		step = &sql.Literal{Pos: o.fill.Pos, Kind: sql.Integer, Text: "-1"}
	} else if step == nil {
		step = &sql.Literal{Pos: o.fill.Pos, Kind: sql.Integer, Text: "1"}
	}
	if key.Next, err = alone.shift(step, t, o.descending); err == nil && o.fill.Staleness != nil {
		key.Stale, err = alone.shift(o.fill.Staleness, t, o.descending)
	}
	return key, err
}

func isMoment(t *column.Type) bool {
	return t.Kind == column.Date || t.Kind == column.Instant || t.Kind == column.Timestamp
}

// fillBound computes FROM or TO, which may be nil.
func (k *block) fillBound(e sql.Expr, t *column.Type) (*column.Vector, error) {
	if e == nil {
		return nil, nil
	}
	value, err := k.expr(e)
	if err == nil {
		value, err = k.cast(value, t, fn.Explicit)
	}
	if err != nil {
		return nil, at(e, err)
	}
	return k.fillConstant(e, value)
}

func (k *block) fillConstant(n sql.Node, e expr.Expr) (*column.Vector, error) {
	value, err := k.constant(n, e, "an argument of WITH FILL")
	if err == nil && value.IsNull(0) && k.runsSubqueries() {
		return nil, errorAt(n, sqlerr.NullValueNotAllowed, "an argument of WITH FILL must not be null")
	}
	return value, err
}

// shift returns column 0, of type t, moved by a constant in the direction of the sort.
func (k *block) shift(e sql.Expr, t *column.Type, descending bool) (expr.Expr, error) {
	by, err := k.expr(e)
	switch {
	case err != nil:
	case isMoment(t) && by.Type().IsNumber():
		by, err = k.units(e, by, t)
	case isMoment(t):
		by, err = k.cast(by, column.TypeInterval, fn.Implicit)
	case by.Type().Kind == column.Unknown:
		by, err = k.cast(by, t, fn.Implicit)
	case t.IsInteger() && !by.Type().IsInteger():
		err = sqlerr.New(sqlerr.DatatypeMismatch, "WITH FILL on an integer needs an integer step")
	}
	if err != nil {
		return nil, at(e, err)
	}
	value, err := k.fillConstant(e, by)
	if err != nil {
		return nil, err
	}
	by, direction := &expr.Const{Value: value}, ">"
	if descending {
		direction = "<"
	}
	if moves, err := k.apply(e, direction, by, defaultConst(by.Type())); err != nil {
		return nil, err
	} else if !isTrue(moves) && !expr.IsNull(moves) {
		return nil, errorAt(e, sqlerr.InvalidParameterValue, "a step of WITH FILL must be positive, or negative under DESC")
	}
	var from expr.Expr = &expr.Column{Of: t}
	if t.IsInteger() {
		from, err = k.cast(from, column.TypeInt128, fn.Explicit)
	}
	if err == nil {
		from, err = k.apply(e, "+", from, by)
	}
	if err != nil {
		return nil, err
	}
	return k.cast(from, t, fn.Explicit)
}

// units makes an interval of a number of days, if t is a date, or else of seconds.
func (b *binder) units(n sql.Node, count expr.Expr, t *column.Type) (expr.Expr, error) {
	unit := "1 second"
	if t.Kind == column.Date {
		unit = "1 day"
	}
	one, err := column.ParseConst(column.TypeInterval, unit, column.TextOptions{})
	if err == nil {
		count, err = b.cast(count, column.TypeFloat64, fn.Explicit)
	}
	if err != nil {
		return nil, err
	}
	return b.apply(n, "*", &expr.Const{Value: one}, count)
}

// interpolations binds INTERPOLATE over the columns of a result, some of which are keys.
func (k *block) interpolations(items []sql.Interpolation, names []scopeColumn, keys []int) (all []definition, err error) {
	if items != nil && len(items) == 0 {
		for _, c := range names {
			if !slices.Contains(keys, c.Index) {
				all = append(all, definition{c.Index, &c.Column})
			}
		}
	}
	previous := k.standalone(k.env, "INTERPOLATE")
	previous.from = scope{columns: names}
	for _, item := range items {
		i, count := findBest(names, columnName, item.Column.Name)
		if count != 1 || slices.Contains(keys, names[i].Index) {
			return nil, errorAt(item.Column, sqlerr.InvalidColumnReference, "INTERPOLATE needs a column of the result that is not in ORDER BY")
		}
		d := definition{names[i].Index, &names[i].Column}
		if item.Expr != nil {
			if d.value, err = previous.assigned(item.Expr, &column.Field{Name: names[i].name, Type: names[i].Of}); err != nil {
				return nil, err
			}
			if expr.Contains(d.value, isOuterValue) {
				return nil, sqlerr.Unsupported("a column of an enclosing query in INTERPOLATE").At(item.Expr.Position())
			}
		}
		all = append(all, d)
	}
	return all, nil
}
