package planner

import (
	"maps"
	"slices"
	"strings"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/sql"
	"github.com/pgch/pgch/sqlerr"
	"github.com/pgch/pgch/vexec"
	"github.com/pgch/pgch/vexec/agg"
	"github.com/pgch/pgch/vexec/expr"
	"github.com/pgch/pgch/vexec/fn"
)

var windowArguments = clauseRules{name: "a window definition or the arguments of a window function", aggregates: true}

// windowFunctions take from least to most arguments. With no result type, it is
// that of the first.
var windowFunctions = map[string]struct {
	function    vexec.WindowFunc
	least, most int
	result      *column.Type
	signature   string
}{
	"row_number":   {vexec.RowNumber, 0, 0, column.TypeInt64, "()"},
	"rank":         {vexec.Rank, 0, 0, column.TypeInt64, "()"},
	"dense_rank":   {vexec.DenseRank, 0, 0, column.TypeInt64, "()"},
	"denserank":    {vexec.DenseRank, 0, 0, column.TypeUInt64, "()"},
	"percent_rank": {vexec.PercentRank, 0, 0, column.TypeFloat64, "()"},
	"percentrank":  {vexec.PercentRank, 0, 0, column.TypeFloat64, "()"},
	"cume_dist":    {vexec.CumeDist, 0, 0, column.TypeFloat64, "()"},
	"ntile":        {vexec.Ntile, 1, 1, column.TypeInt32, "(buckets)"},
	"lag":          {vexec.Lag, 1, 3, nil, "(value [, offset [, default]])"},
	"lead":         {vexec.Lead, 1, 3, nil, "(value [, offset [, default]])"},
	"laginframe":   {vexec.LagInFrame, 1, 3, nil, "(value [, offset [, default]])"},
	"leadinframe":  {vexec.LeadInFrame, 1, 3, nil, "(value [, offset [, default]])"},
	"first_value":  {vexec.FirstValue, 1, 1, nil, "(value)"},
	"last_value":   {vexec.LastValue, 1, 1, nil, "(value)"},
	"nth_value":    {vexec.NthValue, 2, 2, nil, "(value, n)"},
}

// WindowFunction describes a function that can only be called with OVER.
type WindowFunction struct {
	Name string
	// Least and Most bound the number of arguments.
	Least, Most int
	// Result is nil if it is the type of the first argument.
	Result *column.Type
}

// WindowFunctions lists them by name.
func WindowFunctions() (all []WindowFunction) {
	for _, name := range slices.Sorted(maps.Keys(windowFunctions)) {
		f := windowFunctions[name]
		all = append(all, WindowFunction{name, f.least, f.most, f.result})
	}
	return all
}

// pendingWindow is the calls that share a partitioning and an order.
type pendingWindow struct {
	partitionBy []expr.Expr
	orderBy     []ordering
	calls       []pendingCall
}

type pendingCall struct {
	windowCall
	args []expr.Expr
	// limits are the values behind the Key, StartValue and EndValue of a RANGE frame.
	limits []expr.Expr
}

// windowCall sets a call aside, unless an equal one is there, and returns its value.
func (k *block) windowCall(e *sql.Call) (expr.Expr, error) {
	name := strings.ToLower(e.Name)
	if name == derivativeName {
		return k.derivative(e)
	}
	_, seesNulls := windowFunctions[name]
	skips := e.Nulls == sql.IgnoreNulls || e.Nulls == sql.UsualNulls && (!seesNulls || k.clickHouse())
	if picker := pickers[name]; picker != "" && seesNulls == skips {
		return k.pick(e, picker)
	}
	if err := k.noteWindow(e); err != nil {
		return nil, err
	}
	if k.windowUses > maxColumns {
		return nil, tooMany(e, "window function calls")
	}
	defer func(before clauseRules) { k.clause = before }(k.clause)
	k.clause = windowArguments

	k.usedWindows = appendNew(k.usedWindows, e.Over.Base)
	over, err := k.inherit(e.Over, k.namedWindows)
	if err != nil {
		return nil, err
	}
	call := pendingCall{windowCall: windowCall{name: e.Name}}
	w, err := k.window(over)
	if err != nil {
		return nil, err
	}
	if err := k.frame(over.Frame, w.orderBy, &call); err != nil {
		return nil, err
	}
	if err := k.resolveWindowFunction(e, &call); err != nil {
		return nil, err
	}
	if i := slices.IndexFunc(w.calls, call.same); i >= 0 {
		call.id = w.calls[i].id
	} else {
		call.id = k.newColumn("", call.Result).Index
		w.calls = append(w.calls, call)
	}

	value := &expr.Column{Index: call.id, Of: call.Result}
	if k.clickHouse() && call.Func >= vexec.FirstValue && !call.args[0].Type().Nullable {
		// Where there is no such row, ClickHouse gives the type's default.
		return k.coalesce(value, defaultConst(call.args[0].Type()))
	}
	return value, nil
}

// pickers are the aggregates that take the first or last value, by each of their names.
var pickers = map[string]string{"any": "any", "any_value": "any", "first_value": "any", "anylast": "anyLast", "last_value": "anyLast"}

// pick binds a call as a picker, which skips NULLs unless each is wrapped in a tuple.
func (k *block) pick(e *sql.Call, picker string) (expr.Expr, error) {
	call := *e
	if call.Name, call.Nulls = picker, sql.UsualNulls; e.Nulls != sql.RespectNulls || len(e.Args) != 1 {
		return k.call(&call)
	}
	call.Args = []sql.Expr{&sql.Row{Pos: e.Pos, Items: e.Args}}
	tuple, err := k.call(&call)
	if err != nil {
		return nil, err
	}
	return k.fieldAt(e, tuple, 0)
}

func (c pendingCall) same(d pendingCall) bool {
	return c.Func == d.Func && c.Frame == d.Frame && slices.EqualFunc(c.args, d.args, expr.Equal) &&
		slices.EqualFunc(c.limits, d.limits, expr.Equal) &&
		(c.Func != vexec.OverAggregate || c.Aggregate.Same(d.Aggregate))
}

func (k *block) resolveWindowFunction(e *sql.Call, call *pendingCall) (err error) {
	holdsCurrentRow := call.Frame.Start <= 0 && call.Frame.End >= 0 &&
		(call.Frame.Exclude == vexec.ExcludeNone || call.Frame.Exclude == vexec.ExcludeTies)
	name := strings.ToLower(e.Name)
	f, ok := windowFunctions[name]
	if !ok {
		if _, isScalar := fn.Lookup(name); (isScalar || fn.IsSet(name)) && !agg.Exists(name) {
			return sqlerr.New(sqlerr.WrongObjectType, "OVER specified, but %s is not a window function nor an aggregate function", e.Name)
		}
		if e.Distinct && name == "count" && k.clickHouse() {
			unique := *e
			unique.Name, unique.Distinct, e = "uniqExact", false, &unique
		}
		if e.Distinct || e.OrderBy != nil {
			return sqlerr.Unsupported("DISTINCT, ORDER BY or WITHIN GROUP in a window function")
		}
		if call.Aggregate, call.args, err = k.resolveAggregate(e, windowArguments, holdsCurrentRow); err == nil {
			call.Result = call.Aggregate.Result
		}
		return err
	}

	if e.Distinct || e.Filter != nil || e.OrderBy != nil || e.Nulls == sql.IgnoreNulls {
		return sqlerr.Unsupported("DISTINCT, FILTER, ORDER BY or IGNORE NULLS in a window function that is not an aggregate")
	}
	if len(e.Args) < f.least || len(e.Args) > f.most || e.Params != nil {
		return wrongArguments(e, f.signature)
	}
	args, err := k.exprs(e.Args)
	if err != nil {
		return err
	}
	switch f.function {
	case vexec.Ntile:
		args[0], err = k.cast(args[0], column.TypeInt64, fn.Implicit)
	case vexec.Lag, vexec.Lead:
		args, err = k.shiftArguments(args, k.clickHouse())
	case vexec.LagInFrame, vexec.LeadInFrame:
		args, err = k.shiftArguments(args, true)
	case vexec.FirstValue, vexec.LastValue, vexec.NthValue:
		if args[0], err = k.settled(args[0]); err == nil && f.function == vexec.NthValue {
			args[1], err = k.cast(args[1], column.TypeInt64, fn.Implicit)
		}
	}
	if err != nil {
		return err
	}
	call.Func, call.args, call.Result = f.function, args, f.result
	if f.result == nil {
		call.Result = typeOfAny(args) // with the default of lag or lead
	}
	mayFindNoRow := f.function == vexec.NthValue || f.function >= vexec.FirstValue && !holdsCurrentRow
	call.Result = call.Result.WithNullable(mayFindNoRow || len(args) > 0 && typeOfAny(args).Nullable)
	return nil
}

// shiftArguments completes the arguments of lag or lead. Unless given, the value
// for a missing row is NULL or, with typeDefault, the type's default.
func (k *block) shiftArguments(args []expr.Expr, typeDefault bool) ([]expr.Expr, error) {
	if len(args) < 2 {
		args = append(args, int64Const(1))
	}
	if t := args[0].Type(); len(args) < 3 && typeDefault {
		args = append(args, defaultConst(t))
	} else if len(args) < 3 {
		args = append(args, nullConst(t))
	}
	offset, err := k.cast(args[1], column.TypeInt64, fn.Implicit)
	if err != nil {
		return nil, err
	}
	values, err := k.unifyValues([]expr.Expr{args[0], args[2]})
	if err != nil {
		return nil, err
	}
	return []expr.Expr{values[0], offset, values[1]}, nil
}

// inherit returns w with the clauses of the window, among named, that it builds on.
func (k *block) inherit(w *sql.Window, named []sql.NamedWindow) (*sql.Window, error) {
	if w.Base == "" {
		return w, nil
	}
	i, count := findBest(named, func(n *sql.NamedWindow) string { return n.Name }, w.Base)
	if count == 0 {
		return nil, errorAt(w, sqlerr.UndefinedObject, "window %q does not exist", w.Base)
	}
	base := named[i].Window
	switch {
	case w.Bare:
		return base, nil
	case len(w.PartitionBy) > 0:
		return nil, errorAt(w, sqlerr.WindowingError, "cannot override PARTITION BY clause of window %q", w.Base)
	case len(w.OrderBy) > 0 && len(base.OrderBy) > 0:
		return nil, errorAt(w, sqlerr.WindowingError, "cannot override ORDER BY clause of window %q", w.Base)
	case base.Frame != nil:
		return nil, errorAt(w, sqlerr.WindowingError, "cannot copy window %q because it has a frame clause", w.Base)
	}
	return &sql.Window{Pos: w.Pos, PartitionBy: base.PartitionBy, OrderBy: slices.Concat(base.OrderBy, w.OrderBy), Frame: w.Frame}, nil
}

// defineWindows reads the WINDOW clause.
func (k *block) defineWindows(definitions []sql.NamedWindow) (err error) {
	if len(definitions) > maxColumns {
		return tooMany(definitions[maxColumns], "named windows")
	}
	for _, d := range definitions {
		if slices.ContainsFunc(k.namedWindows, func(other sql.NamedWindow) bool { return other.Name == d.Name }) {
			return errorAt(d, sqlerr.WindowingError, "window %q is already defined", d.Name)
		}
		if d.Window, err = k.inherit(d.Window, k.namedWindows); err != nil {
			return err
		}
		k.namedWindows = append(k.namedWindows, d)
	}
	return nil
}

// bindUnusedWindows checks the named windows that no call is over. An aggregate
// in one still makes the query an aggregation.
func (k *block) bindUnusedWindows() error {
	k.clause = windowArguments
	for _, named := range k.namedWindows {
		if !slices.Contains(k.usedWindows, named.Name) {
			if _, err := k.window(named.Window); err != nil {
				return err
			}
		}
	}
	return nil
}

// window finds or adds the window with over's partitioning and order.
func (k *block) window(over *sql.Window) (w *pendingWindow, err error) {
	w = new(pendingWindow)
	if w.partitionBy, err = k.exprs(over.PartitionBy); err != nil {
		return nil, err
	}
	for i, key := range w.partitionBy {
		if w.partitionBy[i], err = k.settled(key); err != nil {
			return nil, err
		}
	}
	for _, item := range over.OrderBy {
		value, err := k.assigned(item.Expr, nil)
		if err != nil {
			return nil, err
		}
		if err := checkKeys(value); err != nil {
			return nil, at(item.Expr, err)
		}
		w.orderBy = append(w.orderBy, k.placingNaN(k.ordering(item, value)))
	}
	if err := checkKeys(w.partitionBy...); err != nil {
		return nil, err
	}
	for _, other := range k.windows {
		if slices.EqualFunc(w.partitionBy, other.partitionBy, expr.Equal) && slices.EqualFunc(w.orderBy, other.orderBy, ordering.same) {
			return other, nil
		}
	}
	k.windows = append(k.windows, w)
	return w, nil
}

// expressions returns where the window holds the expressions that it reads.
func (w *pendingWindow) expressions() []*expr.Expr {
	var places []*expr.Expr
	for i := range w.partitionBy {
		places = append(places, &w.partitionBy[i])
	}
	for i := range w.orderBy {
		places = append(places, &w.orderBy[i].value)
	}
	for _, call := range w.calls {
		for i := range call.args {
			places = append(places, &call.args[i])
		}
		for i := range call.limits {
			places = append(places, &call.limits[i])
		}
	}
	return places
}

// addWindow adds w's calls to input.
func (k *block) addWindow(input node, w *pendingWindow) (n node, err error) {
	if len(w.calls) == 0 {
		return input, nil
	}
	var definitions []definition
	result := &window{orderBy: k.sortKeys(&definitions, w.orderBy)}
	for _, key := range w.partitionBy {
		result.partitionBy = append(result.partitionBy, k.store(&definitions, "", canonical(key)).Index)
	}
	for _, call := range w.calls {
		for _, arg := range call.args {
			call.Args = append(call.Args, k.store(&definitions, "", arg).Index)
		}
		frameColumns := [...]*int{&call.Frame.Key, &call.Frame.StartValue, &call.Frame.EndValue}
		for i, limit := range call.limits {
			*frameColumns[i] = k.store(&definitions, "", canonical(limit)).Index
		}
		result.calls = append(result.calls, call.windowCall)
	}
	for _, place := range w.expressions() {
		if input, err = k.supply(input, *place); err != nil {
			return nil, err
		}
	}
	result.input = computed(input, definitions)
	return result, nil
}
