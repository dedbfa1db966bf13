package table

import (
	"strconv"
	"strings"

	"github.com/pgch/pgch/catalog"
	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/sqlerr"
	"github.com/pgch/pgch/vexec/agg"
	"github.com/pgch/pgch/vexec/fn"
)

// MergeFunction binds the aggregate that a column's rule names, such as anyLast
// or groupArrayArray(10). It must give values of the type that it takes.
func MergeFunction(c *catalog.Column) (*agg.Call, error) {
	name, list, _ := strings.Cut(strings.TrimSuffix(string(c.Rule), ")"), "(")
	var params []column.Param
	for text := range strings.FieldsFuncSeq(list, func(r rune) bool { return r == ',' || r == ' ' }) {
		param, err := strconv.ParseFloat(text, 64)
		if err != nil {
			return nil, sqlerr.New(sqlerr.InvalidParameterValue, "a parameter of %s must be a number, not %s", name, text)
		}
		params = append(params, param)
	}
	call, err := agg.Resolve(&fn.Env{ClickHouse: true}, name, params, []*column.Type{c.Type}, agg.Options{Grouped: true})
	if err == nil && !(call.Args[0].Same(c.Type) && call.Result.Same(c.Type)) {
		return nil, sqlerr.New(sqlerr.DatatypeMismatch, "%s of column %q gives %v, which is not the column's type %v", name, c.Name, call.Result, c.Type)
	}
	return call, err
}

// markFailing marks as unfit the groups for which try fails, given that it does for all of them together.
func (g *groups) markFailing(try func(some *groups) error) {
	if g.len() == 1 {
		g.unfit[0] = true
		return
	}
	mid := g.len() / 2
	for _, half := range []*groups{{g.starts[:mid+1], g.unfit[:mid]}, {g.starts[mid:], g.unfit[mid:]}} {
		if try(half) != nil {
			half.markFailing(try)
		}
	}
}

// foldColumn is mergeStates for a column of plain values.
func foldColumn(call *agg.Call, v *column.Vector, g *groups) (*column.Vector, error) {
	args := []*column.Vector{v}
	result, err := agg.Fold(call, args, g.starts)
	if err != nil {
		g.markFailing(func(some *groups) error { _, err := agg.Fold(call, args, some.starts); return err })
		return nil, err
	}
	return retyped(result, v.Type), nil
}
