package planner

import (
	"slices"
	"strings"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/vexec"
	"github.com/pgch/pgch/vexec/agg"
	"github.com/pgch/pgch/vexec/expr"
	"github.com/pgch/pgch/vexec/fn"
)

// Summary is a query over one table whose result is stored with each of its parts.
// Its columns are its keys and then its measures. It is immutable once in use.
type Summary struct {
	ID uint64
	// Title is what EXPLAIN calls it.
	Title string

	// In these expressions, a column's index is its position in the table.
	filters, keys []expr.Expr
	// measures are pieces of aggregates. If there are none, rows are copied and not
	// grouped; otherwise the first counts all rows.
	measures []vexec.AggregateCall
	// sortBy is places in keys.
	sortBy []int
}

// Summaries offers the planner what has been precomputed.
type Summaries interface {
	// Of returns the summaries of a table that the statement may use.
	Of(table uint64) []*Summary
	// Joins returns the joined groups that views keep for the parts of a table.
	Joins(table uint64) []KeptJoin
	// RowsRead returns how many rows a scan would read, before its filters.
	RowsRead(*vexec.Scan) int64
}

// Groups reports whether the summary aggregates the table's rows.
func (s *Summary) Groups() bool { return len(s.measures) > 0 }

// SortBy returns the columns by which the summary's rows are best sorted.
func (s *Summary) SortBy() []int { return s.sortBy }

// Types returns the types of the summary's columns.
func (s *Summary) Types() (types []*column.Type) {
	for _, key := range s.keys {
		types = append(types, key.Type())
	}
	for _, m := range s.measures {
		types = append(types, m.Func.Result)
	}
	return types
}

// Derive returns a plan of the summary's rows, and the positions of the table's
// columns that from must hold, in order.
func (s *Summary) Derive(from vexec.Relation) (vexec.Node, []int) {
	source := &vexec.Scan{From: from}
	var positions []int
	read := func(exprs []expr.Expr) []expr.Expr {
		return replaceColumnsIn(exprs, func(c *expr.Column) expr.Expr {
			if isPlaceholder(c) {
				return nil
			}
			if !slices.Contains(positions, c.Index) {
				positions, source.Types = append(positions, c.Index), append(source.Types, c.Of)
			}
			return &expr.Column{Index: slices.Index(positions, c.Index), Of: c.Of}
		})
	}
	keys := read(s.keys)
	var calls []vexec.AggregateCall
	for _, m := range s.measures {
		calls = append(calls, vexec.AggregateCall{Func: m.Func, Args: read(m.Args)})
	}
	source.Outputs = len(positions)
	source.Filters = read(s.filters)
	source.Columns = firstPositions(len(positions))
	if !s.Groups() {
		return &vexec.Project{Input: source, Exprs: keys}, positions
	}
	return &vexec.Aggregate{Input: source, Keys: keys, Calls: calls, SkipEmpty: true}, positions
}

// Merge returns a plan that combines the rows with equal keys of a summary that Groups.
func (s *Summary) Merge(from vexec.Relation) vexec.Node {
	types := s.Types()
	merge := &vexec.Aggregate{
		Input: &vexec.Scan{From: from, Columns: firstPositions(len(types)), Types: types, Outputs: len(types)}, SkipEmpty: true,
	}
	for i, t := range types {
		c := &expr.Column{Index: i, Of: t}
		if i < len(s.keys) {
			merge.Keys = append(merge.Keys, c)
		} else {
			merge.Calls = append(merge.Calls, vexec.AggregateCall{Func: s.measures[i-len(s.keys)].Func.FromPieces(), Args: []expr.Expr{c}})
		}
	}
	return merge
}

// measure returns the place of a piece among the measures, or -1.
func (s *Summary) measure(piece vexec.AggregateCall) int {
	return slices.IndexFunc(s.measures, func(m vexec.AggregateCall) bool {
		return m.Func.Name == piece.Func.Name && slices.Equal(m.Func.Params, piece.Func.Params) && slices.EqualFunc(m.Args, piece.Args, sameValues)
	})
}

// addKey returns the place of a key, which it adds unless it is there.
func (s *Summary) addKey(key expr.Expr) int {
	if indexOfExpr(s.keys, key) < 0 {
		s.keys = append(s.keys, key)
	}
	return indexOfExpr(s.keys, key)
}

// piecesOf returns the pieces of a call, with their arguments. A count leaves out an
// argument that is never NULL, so that all ways to count rows are one piece.
func (b *binder) piecesOf(function *agg.Call, args []expr.Expr) (pieces []vexec.AggregateCall) {
	for _, f := range function.Pieces() {
		piece := vexec.AggregateCall{Func: f, Args: args}
		if f.Base == "count" && f.HasPlainPieces() && len(args)-f.Conditions == 1 && b.neverNull(args[0]) {
			f.Args, piece.Args = f.Args[1:], args[1:]
		}
		pieces = append(pieces, piece)
	}
	return pieces
}

// neverNull knows only of constants and of columns as their tables declare them.
func (b *binder) neverNull(e expr.Expr) bool {
	if c, ok := e.(*expr.Column); ok {
		return !b.columns[c.Index].Type.Nullable
	}
	return expr.IsConst(e) && !expr.IsNull(e)
}

// sameValues reports whether two expressions are written alike and, though other
// sessions may have bound them, mean the same.
func sameValues(a, b expr.Expr) bool {
	return expr.Equal(a, b) && slices.EqualFunc(callsIn(a), callsIn(b), func(a, b *expr.Call) bool {
		x, y := a.Func.Meaning, b.Func.Meaning
		if x.ClickHouse != y.ClickHouse && !ignoresDialect(a) {
			return false
		}
		if !mayReadZone(a.Func) {
			return true
		}
		_, hasGrain := grainOf(a)
		ignoresSession := hasGrain && strings.HasPrefix(a.Func.Name, "to") || isNullTest(a)
		return x.ServerZone.String() == y.ServerZone.String() && (ignoresSession || x.SessionZone.String() == y.SessionZone.String())
	})
}

func callsIn(e expr.Expr) (calls []*expr.Call) {
	expr.Walk(e, func(e expr.Expr) bool {
		if call, ok := e.(*expr.Call); ok {
			calls = append(calls, call)
		}
		return true
	})
	return calls
}

func isNullTest(call *expr.Call) bool {
	return call.Func.Name == "isNull" || call.Func.Name == "isNotNull"
}

// ignoresDialect reports whether a call with this result type has the same values in both dialects.
func ignoresDialect(call *expr.Call) bool {
	if _, hasGrain := grainOf(call); hasGrain || isNullTest(call) {
		return call.Func.Name != "date_trunc"
	}
	switch call.Func.Name {
	case "not", canonicalName:
		return true
	case "+", "-", "*", "negate":
		return call.Type().IsNumber()
	case fn.CastName:
		return call.Type().IsNumber() && widens(call.Args[0].Type(), call.Type())
	}
	return call.Func.Relation != 0
}

// mayReadZone also holds for a date that is made of a number or a string, which may stand for an instant.
func mayReadZone(f *fn.Call) bool {
	makesDate := f.Result.Kind == column.Date && !slices.ContainsFunc(f.Args, func(t *column.Type) bool {
		return t.Kind == column.Date || t.Kind == column.Timestamp
	})
	return f.Relation == 0 && (makesDate || f.Lambda != nil || holdsInstants(f.Result) || slices.ContainsFunc(f.Args, holdsInstants))
}

func holdsInstants(t *column.Type) bool {
	return t.Kind == column.Instant || t.Elem != nil && holdsInstants(t.Elem) ||
		slices.ContainsFunc(t.Fields, func(f column.Field) bool { return holdsInstants(f.Type) })
}
