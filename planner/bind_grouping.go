package planner

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/sql"
	"github.com/pgch/pgch/sqlerr"
	"github.com/pgch/pgch/vexec/expr"
	"github.com/pgch/pgch/vexec/fn"
)

// groupingSets is a GROUP BY clause. An ordinary one has one set, of all its keys.
type groupingSets struct {
	keys []expr.Expr
	// sets hold places in keys.
	sets []idSet
}

// groupingCall is a call of grouping(), set aside until the keys are known.
type groupingCall struct {
	id   int
	args []expr.Expr
	pos  sql.Pos
}

var groupByClause = clauseRules{name: "GROUP BY"}

// listSets returns the keys of each grouping set as written, and notes what they
// mean for the expressions that are bound before them.
func (k *block) listSets(s *sql.Select) (sets [][]sql.Expr, err error) {
	if sets, err = s.GroupingSets(); err != nil {
		return nil, err
	}
	if sets == nil {
		sets = [][]sql.Expr{s.GroupBy}
	}
	k.grouped = !slices.ContainsFunc(sets, func(set []sql.Expr) bool { return len(set) == 0 })
	k.rollsUp = len(sets) > 1
	return sets, nil
}

// bindSets binds each key once, and leaves out repeats.
func (k *block) bindSets(written [][]sql.Expr, distinct bool) (g groupingSets, err error) {
	k.clause = groupByClause
	places, seen := map[sql.Expr]int{}, map[string]bool{}
	for _, keys := range written {
		if err := k.spend(len(keys)); err != nil {
			return g, err
		}
		var set idSet
		for _, e := range withoutRows(keys) {
			if _, ok := places[e]; !ok {
				key, err := k.groupKey(e)
				if err != nil {
					return g, at(e, err)
				}
				if places[e] = indexOfExpr(g.keys, key); places[e] < 0 {
					places[e], g.keys = len(g.keys), append(g.keys, key)
				}
			}
			if set.add(places[e]); len(g.keys) > maxColumns {
				return g, tooMany(e, "GROUP BY keys")
			}
		}
		if distinct {
			members := fmt.Sprint(set)
			if seen[members] {
				continue
			}
			seen[members] = true
		}
		g.sets = append(g.sets, set)
	}
	return g, k.spend(len(g.sets) * len(g.keys))
}

// impliedKeys returns the keys of GROUP BY ALL: the items that hold no aggregate and,
// of the others, the largest parts that hold none and read a column. A constant beside
// aggregates is no key, so that they still have their row if the input is empty.
func (k *block) impliedKeys() (g groupingSets, err error) {
	var results, all idSet
	for _, call := range k.aggregates {
		results.add(call.id)
	}
	for _, w := range k.windows {
		for _, call := range w.calls {
			results.add(call.id)
		}
	}
	readsResult := func(e expr.Expr) bool { return slices.ContainsFunc(expr.Columns(e), results.has) }
	for _, id := range slices.Sorted(maps.Keys(k.deferred)) {
		if slices.ContainsFunc(k.deferred[id].values, readsResult) {
			results.add(id)
		}
	}
	add := func(key expr.Expr) {
		if indexOfExpr(g.keys, key) < 0 {
			all.add(len(g.keys))
			g.keys = append(g.keys, key)
		}
	}
	var visit func(e expr.Expr) bool
	visit = func(e expr.Expr) bool {
		if err = cmp.Or(err, k.spend(sizeOf(e)+len(g.keys))); err != nil || !readsColumns(e) {
			return false
		}
		if !readsResult(e) {
			add(e)
			return false
		}
		if c, ok := e.(*expr.Column); ok && k.deferred[c.Index] != nil {
			for _, value := range k.deferred[c.Index].values {
				expr.Walk(value, visit)
			}
		}
		return true
	}
	for _, it := range k.items {
		if it.hasAggregate || it.hasWindow {
			expr.Walk(it.value, visit)
		} else if it.value, err = k.settled(it.value); err == nil && (len(k.aggregates) == 0 || !expr.IsConst(it.value)) {
			add(it.value)
		}
		if err != nil {
			return g, err
		}
	}
	g.sets = []idSet{all}
	return g, nil
}

// withDependents adds to the keys the other columns that exprs read of a table whose primary
// key is in every set. That key is not enforced, so rows that share it and differ stay apart.
func (k *block) withDependents(g groupingSets, exprs []*expr.Expr) groupingSets {
	inEverySet := func(c scopeColumn) bool {
		key := indexOfExpr(g.keys, &c.Column)
		return key >= 0 && !slices.ContainsFunc(g.sets, func(set idSet) bool { return !set.has(key) })
	}
	var dependents, visited idSet
	for _, table := range k.from.tables {
		hasKey := slices.ContainsFunc(table.columns, func(c scopeColumn) bool { return c.inPrimaryKey })
		if hasKey && !slices.ContainsFunc(table.columns, func(c scopeColumn) bool { return c.inPrimaryKey && !inEverySet(c) }) {
			dependents.add(scope{columns: table.columns}.ids()...)
		}
	}
	var visit func(e expr.Expr) bool
	visit = func(e expr.Expr) bool {
		c, isColumn := e.(*expr.Column)
		switch {
		case indexOfExpr(g.keys, e) >= 0:
			return false
		case !isColumn || isPlaceholder(c):
		case dependents.has(c.Index) && fn.Ordered(c.Of):
			for i := range g.sets {
				g.sets[i].add(len(g.keys))
			}
			g.keys = append(g.keys, c)
		case k.deferred[c.Index] != nil && !visited.has(c.Index):
			visited.add(c.Index)
			for _, value := range k.deferred[c.Index].values {
				expr.Walk(value, visit)
			}
		}
		return true
	}
	if dependents != nil {
		for _, e := range exprs {
			expr.Walk(*e, visit)
		}
	}
	return g
}

// nullsKeys reports whether an expression of the current clause may be a key that
// some grouping set makes NULL, so that nothing may rely on its type's promise.
func (k *block) nullsKeys() bool {
	return k.rollsUp && (k.clause.aggregates || k.clause == groupByClause) && !k.rollsUpToDefaults()
}

// rollsUpToDefaults reports whether a key that a grouping set lacks shows its type's default and not NULL.
func (k *block) rollsUpToDefaults() bool {
	return k.clickHouse() && !k.setting(k.env, "group_by_use_nulls")
}

// orNull returns e with a nullable type, if it has a type of its own.
func orNull(e expr.Expr) expr.Expr {
	if e.Type().Nullable {
		return e
	}
	t := e.Type().WithNullable(true)
	switch e := e.(type) {
	case *expr.Column:
		return &expr.Column{Index: e.Index, Of: t}
	case *expr.Call:
		function := *e.Func
		function.Result = t
		return &expr.Call{Func: &function, Args: e.Args}
	case *expr.Case:
		return &expr.Case{When: e.When, Then: e.Then, Else: e.Else, Of: t}
	case *expr.Coalesce:
		return &expr.Coalesce{Args: e.Args, Of: t}
	}
	return e
}

// groupingCall sets a call aside, unless an equal one is there, and returns its column.
func (k *block) groupingCall(e *sql.Grouping) (expr.Expr, error) {
	const maxArgs = 31 // the bits of an integer
	if k.aggregateUses++; !k.clause.aggregates {
		return nil, sqlerr.New(sqlerr.GroupingError, "grouping operations are not allowed in %s", k.clause.name)
	}
	if len(e.Args) > maxArgs {
		return nil, sqlerr.New(sqlerr.TooManyArguments, "GROUPING must have fewer than %d arguments", maxArgs+1)
	}
	call := groupingCall{pos: e.Pos}
	for _, arg := range e.Args {
		key, err := k.within(groupByClause, arg)
		if err == nil {
			key, err = k.settled(key)
		}
		if err != nil {
			return nil, err
		}
		call.args = append(call.args, key)
	}
	for _, other := range k.groupings {
		if slices.EqualFunc(other.args, call.args, expr.Equal) {
			return &expr.Column{Index: other.id, Of: column.TypeInt32}, nil
		}
	}
	if len(k.groupings) == maxColumns {
		return nil, tooMany(e, "GROUPING calls")
	}
	c := k.newColumn("grouping", column.TypeInt32)
	call.id = c.Index
	k.groupings = append(k.groupings, call)
	return c, nil
}

// masks returns the value of a grouping() call in each set.
func (g groupingSets) masks(call groupingCall) ([]int64, error) {
	masks := make([]int64, len(g.sets))
	for _, arg := range call.args {
		key := indexOfExpr(g.keys, arg)
		if key < 0 {
			return nil, errorAt(call.pos, sqlerr.GroupingError, "arguments to GROUPING must be grouping expressions of the associated query level")
		}
		for i, set := range g.sets {
			if masks[i] <<= 1; !set.has(key) {
				masks[i]++
			}
		}
	}
	return masks, nil
}

// groupBySets adds the block's aggregates and grouping() calls to input. It also
// returns the columns that show the keys.
func (k *block) groupBySets(input node, g groupingSets) (node, []expr.Expr, error) {
	finest, shown, err := k.groupBy(input, g.keys)
	if err != nil {
		return nil, nil, err
	}
	if len(g.sets) > 1 {
		return k.rollUp(finest, shown, g)
	}
	finest.calls = append(finest.calls, k.aggregates...)
	var zeros []definition
	for _, call := range k.groupings {
		if _, err := g.masks(call); err != nil {
			return nil, nil, err
		}
		zeros = append(zeros, definition{call.id, defaultConst(column.TypeInt32)})
	}
	return computed(finest, zeros), shown, nil
}

// rollUp reads the input once, into aggregate states grouped by all the keys. It
// copies each of those groups for every set, without the keys that the set lacks,
// and merges the copies.
func (k *block) rollUp(finest *aggregate, keys []expr.Expr, g groupingSets) (node, []expr.Expr, error) {
	// facts has a row for each set.
	facts := &values{rows: &column.Batch{Len: len(g.sets)}}
	addFact := func(name string, t *column.Type, ofSet func(int) int64) expr.Expr {
		c, vector := k.newColumn(name, t), new(column.Vector)
		for set := range vector.MakeInts(t, len(g.sets)) {
			vector.Ints[set] = ofSet(set)
		}
		facts.columns, facts.rows.Cols = append(facts.columns, c.Index), append(facts.rows.Cols, vector)
		return c
	}

	// A copy holds the keys, its set's number, the grouping() values and the states.
	var copied, absent []expr.Expr
	for i, key := range keys {
		none := nullConst(key.Type())
		if k.rollsUpToDefaults() {
			none = defaultConst(key.Type())
		}
		if absent = append(absent, none); slices.ContainsFunc(g.sets, func(set idSet) bool { return !set.has(i) }) {
			inSet := addFact("grouped by "+k.nameOf(key), column.TypeBool, func(set int) int64 { return bit(g.sets[set].has(i)) })
			key = &expr.Case{When: []expr.Expr{inSet}, Then: []expr.Expr{key}, Else: none, Of: typeOfAny([]expr.Expr{key, none})}
		}
		copied = append(copied, key)
	}
	firstShared := len(facts.columns)
	copied = append(copied, addFact("grouping set", column.TypeInt32, func(set int) int64 { return int64(set) }))
	for _, call := range k.groupings {
		masks, err := g.masks(call)
		if err != nil {
			return nil, nil, err
		}
		copied = append(copied, addFact("grouping", column.TypeInt32, func(set int) int64 { return masks[set] }))
	}
	var merges []aggregateCall
	for _, call := range k.aggregates {
		partial, final := call.function.Split()
		state := k.newColumn("", partial.Result)
		finest.calls = append(finest.calls, aggregateCall{id: state.Index, function: partial, args: call.args})
		copied, merges = append(copied, state), append(merges, aggregateCall{id: call.id, function: final})
	}
	branches := []result{unnamed(&join{kind: innerJoin, left: finest, right: facts}, copied)}

	// A set with no keys has its row even if the input is empty.
	for i, set := range g.sets {
		if len(set) > 0 || k.triggered {
			continue
		}
		row := slices.Clone(absent)
		for _, fact := range facts.rows.Cols[firstShared:] {
			row = append(row, &expr.Const{Value: column.ConstInt(fact.Type, fact.Int(i))})
		}
		for range merges {
			row = append(row, defaultConst(column.TypeBytea))
		}
		branches = append(branches, unnamed(oneRow(), row))
	}

	all := k.concatenate(branches)
	for i, c := range all.columns {
		copied[i] = c.value
	}
	for i, key := range keys {
		k.columns[copied[i].(*expr.Column).Index].Name = k.nameOf(key)
	}
	merged, shown, err := k.groupBy(all.root, copied[:len(keys)+1])
	if err != nil {
		return nil, nil, err
	}
	rest := copied[len(keys)+1:]
	for i, call := range k.groupings {
		merged.keys = append(merged.keys, definition{call.id, rest[i]})
	}
	for i, call := range merges {
		call.args = []expr.Expr{rest[len(k.groupings)+i]}
		merged.calls = append(merged.calls, call)
	}
	return merged, shown[:len(keys)], k.spend(joinCost + len(branches)*len(copied)*columnCost)
}

func unnamed(root node, exprs []expr.Expr) result {
	r := result{root: root, columns: make([]output, len(exprs))}
	for i, e := range exprs {
		r.columns[i].value = e
	}
	return r
}
