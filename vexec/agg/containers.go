package agg

import (
	"math"
	"slices"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/column/order"
	"github.com/pgch/pgch/sqlerr"
	"github.com/pgch/pgch/vexec/fn"
)

// These aggregates make one array or map of many.

func init() {
	for _, f := range []struct {
		name, description, example, answer string
		keep                               func(cells []string, most int) []string
	}{
		{"groupArrayArray", "The elements of all the arrays, or the first max of them.", "(3)(ARRAY[x, 0])", "{1,0,2}", firstCells},
		{"groupArrayLastArray", "The last max elements of all the arrays.", "(3)(ARRAY[x, 0])", "{0,7,0}", lastCells},
		{"groupUniqArrayArray", "The distinct elements of all the arrays, or the first max of them.", "(ARRAY[x, 0])", "{1,0,2,7}", distinctCells},
	} {
		register(Function{
			Name: f.name, Signature: f.name + "[(max)](array)", Description: f.description, Example: f.name + f.example, Answer: f.answer,
			params: []float64{math.MaxInt32},
			bind:   func(r *request) (*binding, error) { return bindConcatenation(r, f.keep) },
		})
	}
	for _, f := range []struct{ name, alias, of, description, value, answer string }{
		{"sumMap", "sumMappedArrays", "sum", "The sum of each key's values. Given arrays, it leaves out keys whose sums are zero.", "x", `{"0": 4, "1": 8}`},
		{"minMap", "minMappedArrays", "min", "The least of each key's values.", "x", `{"0": 2, "1": 1}`},
		{"maxMap", "maxMappedArrays", "max", "The greatest of each key's values.", "x", `{"0": 2, "1": 7}`},
		{"groupUniqArrayArrayMap", "", "groupUniqArrayArray", "The distinct elements of each key's arrays.", "ARRAY[x]", `{"0": [2], "1": [1, 7]}`},
	} {
		entry := Function{
			Name: f.name, Signature: f.name + "(map, or an array of keys and arrays of values, or a tuple of those)", Description: f.description,
			Example: f.name + "(map(x % 2, " + f.value + "))", Answer: f.answer,
			bind: func(r *request) (*binding, error) { return bindByKey(r, f.of) },
		}
		if f.alias != "" {
			entry.Aliases = []string{f.alias}
		}
		register(entry)
	}
}

func firstCells(cells []string, most int) []string { return cells[:min(most, len(cells))] }
func lastCells(cells []string, most int) []string  { return cells[max(0, len(cells)-most):] }

func distinctCells(cells []string, most int) []string {
	seen := make(map[string]bool, len(cells))
	return firstCells(slices.DeleteFunc(cells, func(cell string) bool {
		before := seen[cell]
		seen[cell] = true
		return before || cell == column.NullCell
	}), most)
}

func bindConcatenation(r *request, keep func(cells []string, most int) []string) (*binding, error) {
	if len(r.args) != 1 || r.args[0].Kind != column.Array {
		return nil, nil
	}
	most := r.params[0]
	if most < 1 || most > math.MaxInt32 || most != math.Trunc(most) {
		return nil, sqlerr.New(sqlerr.InvalidParameterValue, "the most elements to keep must be a positive integer")
	}
	finish := func(dst *column.Vector, t *column.Type, rows []*column.Vector, ends []uint32) error {
		var cells []string
		var buf []byte
		results, lo := dst.MakeStrings(t, len(ends)), uint32(0)
		for group, end := range ends {
			cells, buf = cells[:0], buf[:0]
			for _, array := range rows[0].Strings[lo:end] {
				cells = column.ArrayCells(array).Split(cells)
			}
			kept := keep(cells, int(most))
			for _, cell := range kept {
				buf = append(buf, cell...)
			}
			buf = column.EndList(buf, len(kept))
			results[group], lo = string(buf), end
		}
		return nil
	}
	return &binding{args: r.args, result: r.args[0], neverNull: true, finish: finish}, nil
}

// byKey aggregates each key's values. Its members are the keys, and then each kind of value.
type byKey struct {
	members []*column.Type
	// calls and casts have an entry for each kind of value.
	calls []*Call
	casts []*fn.Call
	// dropsZeros leaves out the keys whose results are all zero.
	dropsZeros bool
}

func bindByKey(r *request, name string) (*binding, error) {
	arrays, isMap := r.args, len(r.args) == 1 && r.args[0].Kind == column.Map
	if len(r.args) == 1 && r.args[0].Kind == column.Record {
		arrays = r.args[0].Members()
	}
	k := &byKey{dropsZeros: name == "sum" && !isMap}
	for _, t := range arrays {
		if t.Kind == column.Array {
			k.members = append(k.members, t.Elem)
		}
	}
	if isMap {
		k.members = r.args[0].Members()
	} else if len(k.members) < max(2, len(arrays)) {
		return nil, nil
	}
	results := []*column.Type{k.members[0]}
	for _, t := range k.members[1:] {
		env := &fn.Env{ClickHouse: true}
		call, err := Resolve(env, name, nil, []*column.Type{t}, Options{Grouped: true})
		if err != nil || !call.Args[0].Same(t) {
			return nil, err
		}
		var cast *fn.Call
		result := call.Result
		if name == "sum" && t.Kind == column.UInt64 {
			if cast, err = fn.Cast(env, result, t, fn.Explicit); err != nil {
				return nil, err
			}
			result = t
		}
		k.calls, k.casts, results = append(k.calls, call), append(k.casts, cast), append(results, result)
	}
	b := &binding{args: r.args, result: column.MapOf(results[0], results[1]), neverNull: true, finish: k.finish}
	if !isMap {
		for i, t := range results {
			results[i] = column.ListOf(t)
		}
		if b.result = column.TupleOf(results...); len(r.args) == 1 && slices.EqualFunc(results, arrays, (*column.Type).Same) {
			b.result = r.args[0] // with its names
		}
	}
	return b, nil
}

// explode returns the entries of all rows, by member, and the group of each.
func (k *byKey) explode(rows []*column.Vector, ends []uint32) (*column.Batch, *column.Vector, error) {
	entries := column.NewBatch(k.members)
	var groups []int64
	for row, group := range groupsOfRows(ends) {
		switch t := rows[0].Type; t.Kind {
		case column.Map:
			for cells := t.CellsOf(rows[0].Strings[row]); cells != ""; {
				entries.Cols[0].PushCells(cells.Take(1))
				entries.Cols[1].PushCells(cells.Take(1))
			}
		case column.Record:
			cells := t.CellsOf(rows[0].Strings[row])
			for _, v := range entries.Cols {
				if cell := cells.Next(); cell != column.NullCell {
					v.PushCells(column.ArrayCells(column.StringOfCell(cell)))
				}
			}
		default:
			for i, v := range entries.Cols {
				v.PushCells(column.ArrayCells(rows[i].Strings[row]))
			}
		}
		entries.Len = entries.Cols[0].Len
		if slices.ContainsFunc(entries.Cols, func(v *column.Vector) bool { return v.Len != entries.Len }) {
			return nil, nil, sqlerr.New(sqlerr.ArraySubscriptError, "the arrays of keys and values differ in length")
		}
		for len(groups) < entries.Len {
			groups = append(groups, int64(group))
		}
	}
	return entries, &column.Vector{Type: column.TypeInt64, Len: len(groups), Ints: groups}, nil
}

func (k *byKey) finish(dst *column.Vector, t *column.Type, rows []*column.Vector, ends []uint32) error {
	entries, groups, err := k.explode(rows, ends)
	if err != nil {
		return err
	}
	var sorted, merged column.Batch
	entries.Cols = append(entries.Cols, groups)
	sorted.Gather(entries, order.Sort([]order.Key{{Vector: groups}, {Vector: entries.Cols[0]}}, entries.Len))
	last := len(k.members)
	starts := order.Boundaries([]*column.Vector{sorted.Cols[last], sorted.Cols[0]}, sorted.Len)
	merged.Gather(&sorted, starts)
	for i := 0; i < len(k.calls) && merged.Len > 0; i++ {
		v, err := Fold(k.calls[i], sorted.Cols[i+1:i+2], append(starts, uint32(sorted.Len)))
		if err == nil && k.casts[i] != nil {
			v, err = applyCall(k.casts[i], v)
		}
		if err != nil {
			return err
		}
		merged.Cols[i+1] = v
	}
	k.implode(dst, t, &merged, len(ends))
	return nil
}

// implode makes a map, or a tuple of arrays, of each group's entries, whose last column is the group.
func (k *byKey) implode(dst *column.Vector, t *column.Type, entries *column.Batch, groups int) {
	members, groupOf := entries.Cols[:len(k.members)], entries.Cols[len(k.members)]
	results, row := dst.MakeStrings(t, groups), 0
	var kept []int
	var buf, list []byte
	for group := range results {
		for kept, buf = kept[:0], buf[:0]; row < entries.Len && groupOf.Int(row) == int64(group); row++ {
			if !k.dropsZeros || slices.ContainsFunc(members[1:], func(v *column.Vector) bool { return !v.IsNull(row) && !IsZero(v, row) }) {
				kept = append(kept, row)
			}
		}
		for i := 0; i < len(members) && t.Kind != column.Map; i++ {
			list = list[:0]
			for _, at := range kept {
				list = column.AppendCell(list, members[i], at)
			}
			list = column.EndList(list, len(kept))
			buf = column.AppendStringCell(buf, string(list))
		}
		for i := 0; i < len(kept) && t.Kind == column.Map; i++ {
			buf = column.AppendCell(column.AppendCell(buf, members[0], kept[i]), members[1], kept[i])
		}
		results[group] = string(buf)
	}
}
