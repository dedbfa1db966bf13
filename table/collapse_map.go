package table

import (
	"slices"
	"strings"

	"github.com/pgch/pgch/catalog"
	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/column/order"
	"github.com/pgch/pgch/vexec/agg"
	"github.com/pgch/pgch/vexec/expr"
	"github.com/pgch/pgch/vexec/fn"
)

// summedMap is a Nested column of a SummingMergeTree whose name ends in Map. Its
// first array has keys, and the others are summed by them.
type summedMap struct {
	columns []int
	call    *agg.Call
	// narrow casts each array of the call's result to its column's type.
	narrow key
}

// findMaps gives roleMap to the columns of those maps that can be summed.
func (s *schema) findMaps(roles []role) error {
	if s.Engine != catalog.SummingMergeTree || s.SumsListed {
		return nil
	}
	for first := range s.Columns {
		name := s.Columns[first].Nested()
		if !s.nameEnds(name, "Map") {
			continue
		}
		columns := slices.DeleteFunc(slices.Clone(s.all), func(col int) bool { return s.Columns[col].Nested() != name })
		if columns[0] != first || len(columns) < 2 || slices.ContainsFunc(columns, func(col int) bool { return !s.fitsMap(col, col == first) }) {
			continue
		}
		env := &fn.Env{ClickHouse: true}
		call, err := agg.Resolve(env, "sumMap", nil, pick(s.types, columns), agg.Options{Grouped: true})
		if err != nil {
			return err
		}
		m := summedMap{columns: columns, call: call}
		for i, t := range call.Result.Members() {
			cast, err := expr.Cast(env, &expr.Column{Index: i, Of: t}, s.types[columns[i]], fn.Explicit)
			if err != nil {
				return err
			}
			roles[columns[i]], m.narrow.exprs = roleMap, append(m.narrow.exprs, cast)
		}
		s.maps = append(s.maps, m)
	}
	return nil
}

// nameEnds allows for PostgreSQL's dialect having folded the name.
func (s *schema) nameEnds(name, ending string) bool {
	return strings.HasSuffix(name, ending) || s.Settings.Dialect != catalog.DialectClickHouse && strings.HasSuffix(name, strings.ToLower(ending))
}

// fitsMap is false for a further key, which ClickHouse knows by how its name ends.
func (s *schema) fitsMap(col int, first bool) bool {
	c := &s.Columns[col]
	if c.Rule != catalog.NoRule || slices.Contains(s.orderKey.columns, col) || slices.Contains(s.partitionKey.columns, col) {
		return false
	}
	isKey := slices.ContainsFunc([]string{"ID", "Key", "Type"}, func(ending string) bool { return s.nameEnds(c.Name, ending) })
	return first || c.Type.Elem.IsNumber() && !isKey
}

// sum fills in merged each group's arrays, and a lone row's as they are. It marks
// as unfit the groups whose sums the columns cannot hold.
func (m summedMap) sum(merged, inputs []*column.Vector, g *groups) {
	sums, err := m.sumAll(pick(inputs, m.columns), g)
	if err != nil {
		g.markFailing(func(some *groups) error { _, err := m.sumAll(pick(inputs, m.columns), some); return err })
		return
	}
	for i, col := range m.columns {
		merged[col] = sums[i]
	}
}

func (m summedMap) sumAll(arrays []*column.Vector, g *groups) ([]*column.Vector, error) {
	// picked finds each group's row among those of arrays and, after them, the sums.
	var shared, picked []uint32
	starts := []uint32{0}
	for group := range g.len() {
		lo, hi := g.bounds(group)
		if hi-lo == 1 {
			picked = append(picked, uint32(lo))
			continue
		}
		for row := lo; row < hi; row++ {
			shared = append(shared, uint32(row))
		}
		picked, starts = append(picked, uint32(arrays[0].Len+len(starts)-1)), append(starts, uint32(len(shared)))
	}
	result := slices.Clone(arrays)
	if len(shared) > 0 {
		var args column.Batch
		args.Gather(&column.Batch{Cols: arrays, Len: arrays[0].Len}, shared)
		tuples, err := agg.Fold(m.call, args.Cols, starts)
		if err != nil {
			return nil, err
		}
		wide := column.NewBatch(tuples.Type.Members())
		column.ExplodeRecords(wide.Cols, tuples)
		wide.Len = tuples.Len
		sums, err := m.narrow.evaluator().eval(wide)
		if err != nil {
			return nil, err
		}
		for i, v := range arrays {
			result[i] = order.Concat(v.Type, []*column.Vector{v, retyped(sums[i], v.Type)})
		}
	}
	for i, v := range result {
		result[i] = gather(v, picked)
	}
	return result, nil
}
