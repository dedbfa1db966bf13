package mv

import (
	"cmp"
	"fmt"
	"hash/fnv"
	"slices"

	"github.com/pgch/pgch/catalog"
	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/sql"
	"github.com/pgch/pgch/sqlerr"
	"github.com/pgch/pgch/table"
	"github.com/pgch/pgch/vexec/agg"
	"github.com/pgch/pgch/vexec/expr"
	"github.com/pgch/pgch/vexec/fn"
)

// TTL binds a table's rules of expiry, as table.Options asks.
func TTL(def *catalog.Table) (*table.TTL, error) {
	b := ttlBinder{def: def}
	for _, rule := range def.TTL {
		if err := b.addRule(rule); err != nil {
			return nil, err
		}
	}
	for position := range def.Columns {
		if err := b.addColumn(position); err != nil {
			return nil, err
		}
	}
	if err := b.checkResets(); err != nil {
		return nil, err
	}
	hash := fnv.New64a()
	hash.Write(b.meaning)
	b.ttl.Version = fmt.Sprintf("%x", hash.Sum64())
	return &b.ttl, nil
}

type ttlBinder struct {
	def *catalog.Table
	ttl table.TTL
	env *fn.Env
	// meaning spells all that the rules depend on, with columns by id so that a rename changes nothing.
	meaning []byte
}

func (b *ttlBinder) begin(kind string, settings catalog.Settings) (err error) {
	b.meaning = fmt.Append(b.meaning, kind, settings)
	b.env, err = storedEnv(new(fn.Env), settings)
	return err
}

// bind takes the table, or a copy with more columns.
func (b *ttlBinder) bind(def *catalog.Table, text string, target *column.Field) (expr.Expr, error) {
	scalar, err := bindStored(b.env, def, text, target)
	if err != nil {
		return nil, err
	}
	if scalar.Stability != fn.Immutable {
		return nil, sqlerr.New(sqlerr.InvalidObjectDefinition, "a TTL must depend on its row alone, and %s does not", text).
			WithHint("Store the value in a column with a DEFAULT, and use that column.")
	}
	b.meaning = fmt.Appendf(b.meaning, "%q", expr.Format(scalar.Expr, func(col int) string { return fmt.Sprint("#", def.Columns[col].ID) }))
	return scalar.Expr, nil
}

// time binds when a row expires, which is NULL if it fails a condition.
func (b *ttlBinder) time(text, where string) (expr.Expr, error) {
	at, err := b.bind(b.def, text, nil)
	if err != nil {
		return nil, err
	}
	t := at.Type()
	if t.Kind != column.Date && t.Kind != column.Instant && t.Kind != column.Timestamp {
		return nil, sqlerr.New(sqlerr.DatatypeMismatch, "a TTL must be a date or a time, but %s is of type %v", text, t).
			WithHint("Write it as, for example, created_at + INTERVAL 30 DAY.")
	}
	if at, err = expr.Cast(b.env, at, column.TypeTimestampTZ.WithNullable(t.Nullable), fn.Explicit); err != nil || where == "" {
		return at, err
	}
	condition, err := b.bind(b.def, where, nil)
	if err != nil {
		return nil, err
	}
	if t = condition.Type(); t.Kind != column.Bool && !t.IsInteger() {
		return nil, sqlerr.New(sqlerr.DatatypeMismatch, "the WHERE of a TTL must be type boolean, not type %s", t.PGName())
	}
	if condition, err = expr.Cast(b.env, condition, column.TypeBool.WithNullable(t.Nullable), fn.Explicit); err != nil {
		return nil, err
	}
	t = column.TypeTimestampTZ.WithNullable(true)
	return &expr.Case{When: []expr.Expr{condition}, Then: []expr.Expr{at}, Else: &expr.Const{Value: column.ConstNull(t)}, Of: t}, nil
}

func (b *ttlBinder) addRule(rule catalog.TTLRule) error {
	prefix := len(rule.GroupBy)
	if err := b.begin(fmt.Sprint("row", prefix), rule.Settings); err != nil {
		return err
	}
	at, err := b.time(rule.Expr, rule.Where)
	if err != nil {
		return err
	}
	if prefix == 0 {
		b.ttl.Deletes = append(b.ttl.Deletes, at)
		return nil
	}
	if prefix > len(b.def.OrderBy) || !slices.Equal(rule.GroupBy, b.def.OrderBy[:prefix]) {
		return sqlerr.New(sqlerr.InvalidTableDefinition, "the GROUP BY of a TTL must be a prefix of ORDER BY")
	}
	rollUp := table.RollUp{At: at, Prefix: prefix, Set: map[int]expr.Expr{}}
	wider := b.def.Clone()
	for _, assignment := range rule.Set {
		position := catalog.PositionOf(b.def.Columns, assignment.Column)
		if position < 0 {
			return sqlerr.New(sqlerr.DependentObjectsStillExist, "the TTL of table %s sets a column that is gone", b.def.Name)
		}
		c := &b.def.Columns[position]
		if rollUp.Set[position] != nil {
			return sqlerr.New(sqlerr.SyntaxError, "multiple assignments to same column %q", c.Name)
		}
		text, err := b.liftAggregates(assignment.Expr, &rollUp, wider)
		if err == nil {
			rollUp.Set[position], err = b.bind(wider, text, &column.Field{Name: c.Name, Type: c.Type})
		}
		if err != nil {
			return err
		}
	}
	b.ttl.RollUps = append(b.ttl.RollUps, rollUp)
	return nil
}

// liftAggregates adds an expression's aggregates to a roll-up and, as columns, to
// wider. It returns the expression over those.
func (b *ttlBinder) liftAggregates(text string, rollUp *table.RollUp, wider *catalog.Table) (string, error) {
	tree, err := sql.ParseExpr(text, dialectOf(b.env))
	if err != nil {
		return "", unpositioned(err)
	}
	before := len(rollUp.Aggregates)
	sql.Inspect(tree, func(node sql.Node) bool {
		call, ok := node.(*sql.Call)
		if !ok || !agg.Exists(call.Name) || err != nil {
			return err == nil
		}
		var a table.Aggregate
		if a, err = b.aggregate(call); err == nil {
			name := fmt.Sprintf("aggregate %d of the TTL", len(wider.Columns))
			rollUp.Aggregates, wider.Columns = append(rollUp.Aggregates, a), append(wider.Columns, catalog.Column{Name: name, Type: a.Call.Result})
			*call = sql.Call{Name: "coalesce", Args: []sql.Expr{&sql.ColumnRef{Name: name}}} // a call that is just its argument
		}
		return false
	})
	if err == nil && len(rollUp.Aggregates) == before {
		err = sqlerr.New(sqlerr.GroupingError, "the SET of a TTL needs an aggregate, and %s has none", text)
	}
	return sql.Format(tree), err
}

func (b *ttlBinder) aggregate(call *sql.Call) (a table.Aggregate, err error) {
	if call.Filter != nil || call.Over != nil || len(call.OrderBy) > 0 || call.Nulls != 0 {
		return a, sqlerr.Unsupported("%s in a TTL", sql.Format(call))
	}
	params := make([]column.Param, len(call.Params))
	for i, param := range call.Params {
		e, err := b.bind(b.def, sql.Format(param), &column.Field{Name: "parameter", Type: column.TypeFloat64})
		if err != nil {
			return a, err
		}
		constant, ok := e.(*expr.Const)
		if !ok {
			return a, sqlerr.New(sqlerr.InvalidParameterValue, "a parameter of %s must be a constant", call.Name)
		}
		params[i] = constant.Value.Float(0)
	}
	a.Args = make([]expr.Expr, len(call.Args))
	types := make([]*column.Type, len(call.Args))
	for i, arg := range call.Args {
		if a.Args[i], err = b.bind(b.def, sql.Format(arg), nil); err != nil {
			return a, err
		}
		types[i] = a.Args[i].Type()
	}
	a.Call, err = agg.Resolve(b.env, call.Name, params, types, agg.Options{Star: call.Star, Distinct: call.Distinct, Grouped: true})
	for i := 0; i < len(a.Args) && err == nil; i++ {
		a.Args[i], err = expr.Cast(b.env, a.Args[i], a.Call.Args[i], fn.Explicit)
	}
	return a, err
}

func (b *ttlBinder) addColumn(position int) (err error) {
	c := &b.def.Columns[position]
	if c.TTL == "" {
		return nil
	}
	if !c.Stored() {
		return sqlerr.New(sqlerr.InvalidTableDefinition, "column %q is not stored, so it cannot have a TTL", c.Name)
	}
	if err := b.begin(fmt.Sprint("column", c.ID), cmp.Or(c.TTLSettings, b.def.Settings)); err != nil {
		return err
	}
	reset := table.Reset{Column: position, Value: &expr.Const{Value: column.DefaultValue(c.Type)}}
	if reset.At, err = b.time(c.TTL, ""); err != nil {
		return err
	}
	if c.Default != "" {
		if err := b.begin("default", b.def.DefaultSettings(c)); err != nil {
			return err
		}
		value, err := b.bind(b.def, c.Default, &column.Field{Name: c.Name, Type: c.Type})
		if err != nil {
			return err
		}
		if value.Type().Nullable && !c.Type.Nullable {
			value = &expr.Coalesce{Args: []expr.Expr{value, reset.Value}, Of: c.Type}
		}
		reset.Value = value
	}
	b.ttl.Resets = append(b.ttl.Resets, reset)
	return nil
}

// checkResets refuses rules that read a column which expires: their outcome would
// depend on whether a merge had reset it yet.
func (b *ttlBinder) checkResets() error {
	for _, reset := range b.ttl.Resets {
		readers := slices.Clone(b.ttl.Deletes)
		for _, rollUp := range b.ttl.RollUps {
			readers = append(readers, rollUp.At)
		}
		for _, other := range b.ttl.Resets {
			if other.Column != reset.Column {
				readers = append(readers, other.At, other.Value)
			}
		}
		if slices.ContainsFunc(readers, func(e expr.Expr) bool { return slices.Contains(expr.Columns(e), reset.Column) }) {
			return sqlerr.Unsupported("a TTL on column %q, which another TTL depends on,", b.def.Columns[reset.Column].Name)
		}
	}
	return nil
}
