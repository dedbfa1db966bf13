package planner

import (
	"cmp"
	"slices"
	"strings"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/sql"
	"github.com/pgch/pgch/sqlerr"
	"github.com/pgch/pgch/vexec/expr"
	"github.com/pgch/pgch/vexec/fn"
)

// joinArrays repeats each row of input for each position in some arrays, whose elements go in columns.
func joinArrays(input node, arrays []expr.Expr, columns []int, keepEmpty bool) node {
	return &expand{input: input, calls: []setCall{{fn.ArrayJoin(typesOf(arrays), keepEmpty), slices.Clone(arrays), columns}}}
}

// joinable binds an array, or a map as the array of its entries.
func (k *block) joinable(e sql.Expr) (expr.Expr, error) {
	value, err := k.assigned(e, nil)
	switch {
	case err != nil || value.Type().Kind == column.Array:
		return value, err
	case value.Type().Kind == column.Map:
		return k.apply(e, "mapEntries", value)
	}
	return nil, errorAt(e, sqlerr.DatatypeMismatch, "only an array or a map can be joined, not type %s", value.Type().PGName())
}

// arrayJoinCall binds arrayJoin(a). Rows are multiplied just below the first step
// that reads it, once for all calls with equal arguments.
func (k *block) arrayJoinCall(e *sql.Call) (expr.Expr, error) {
	if len(e.Args) != 1 {
		return nil, wrongArguments(e, "(array)")
	}
	if !k.selects {
		return nil, misplacedSet(e, "this clause")
	}
	array, err := k.joinable(e.Args[0])
	if err != nil {
		return nil, err
	}
	for _, c := range k.arrayJoins {
		if expr.Equal(k.deferred[c.Index].values[0], array) {
			return c, nil
		}
	}
	if len(k.arrayJoins) == maxColumns {
		return nil, tooMany(e, "calls of arrayJoin")
	}
	c := k.deferColumn("", array.Type().Elem, &deferred{values: []expr.Expr{array}, joinsArray: true})
	k.arrayJoins = append(k.arrayJoins, c)
	return c, nil
}

// joinedArray is an array of an ARRAY JOIN.
type joinedArray struct {
	array expr.Expr
	// name is that of the elements. If it is empty they take the place of the array, which is a column.
	name string
}

// arrayJoin binds an ARRAY JOIN whose left side has been bound.
func (b *binder) arrayJoin(env environment, s *sql.Select, list *sql.ArrayList, keepEmpty bool, input node, names scope) (_ node, _ scope, err error) {
	k := b.joinBlock(env, s, names, "ARRAY JOIN")
	var joined []joinedArray
	for _, item := range list.Items {
		some, err := k.joinedArrays(item)
		if err != nil {
			return nil, scope{}, err
		}
		if joined = append(joined, some...); len(joined) > maxColumns {
			return nil, scope{}, tooMany(item.Expr, "joined arrays")
		}
	}
	arrays, ids := make([]expr.Expr, len(joined)), make([]int, len(joined))
	for i, j := range joined {
		element := b.newColumn(cmp.Or(j.name, b.nameOf(j.array)), j.array.Type().Elem)
		if arrays[i], ids[i] = j.array, element.Index; j.name != "" {
			names = names.shadowed(scopeColumn{name: j.name, Column: *element, notInStar: true})
			continue
		}
		names = names.replaced(map[int]expr.Column{expr.Columns(j.array)[0]: *element})
	}
	if input, err = k.supply(input, arrays...); err != nil {
		return nil, scope{}, err
	}
	return joinArrays(input, arrays, ids, keepEmpty), names, b.spend(joinCost + len(joined)*len(names.columns))
}

// shadowed returns the scope with one more column, which takes the place of any of its name.
func (s scope) shadowed(c scopeColumn) scope {
	s.columns = slices.Clone(s.columns)
	if i, count := find(s.columns, columnName, c.name, exactly); count == 1 {
		s.columns[i].Column, s.columns[i].source = c.Column, source{}
	} else {
		s.columns = append(s.columns, c)
	}
	return s
}

// joinedArrays binds an item of ARRAY JOIN. The name of a Nested stands for each of its columns.
func (k *block) joinedArrays(item sql.SelectItem) (joined []joinedArray, err error) {
	if ref, ok := item.Expr.(*sql.ColumnRef); ok {
		columns := k.from.columns
		if table, _ := k.from.table(ref, ref.Schema, ref.Table); ref.Table != "" && table != nil {
			columns = table.columns
		} else if ref.Table != "" {
			ref = &sql.ColumnRef{Pos: ref.Pos, Name: ref.Table + "." + ref.Name}
		}
		if i, count := findBest(columns, columnName, ref.Name); count == 1 {
			array, err := k.joinable(&starColumn{Star: &sql.Star{Pos: ref.Pos}, column: columns[i]})
			return []joinedArray{{array, item.Alias}}, err
		}
		for _, c := range columns {
			if field, ok := strings.CutPrefix(c.name, ref.Name+"."); ok && c.Of.Kind == column.Array {
				if joined = append(joined, joinedArray{array: k.mention(ref, c)}); item.Alias != "" {
					joined[len(joined)-1].name = item.Alias + "." + field
				}
			}
		}
		if joined != nil {
			return joined, nil
		}
	}
	array, err := k.joinable(item.Expr)
	if err == nil && item.Alias == "" {
		err = errorAt(item.Expr, sqlerr.SyntaxError, "an array in ARRAY JOIN that is not a column needs an alias")
	}
	return []joinedArray{{array, item.Alias}}, err
}
