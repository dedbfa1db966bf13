package planner

import (
	"slices"

	"github.com/pgch/pgch/vexec/expr"
)

// readSizes tells a scan of which strings nothing but their sizes matters, to its
// filters and to the node right above it.
func readSizes(_ *binder, n node) node {
	var source node
	var passed idSet
	switch n := n.(type) {
	case *scan:
		source, passed = n, n.keep
	case *compute:
		source, passed = n.input, n.keep
	case *aggregate:
		source, passed = n.input, idSet{}
	}
	s, ok := source.(*scan)
	if !ok || passed == nil {
		return n
	}
	var measured idSet
	needed := passed.clone()
	for _, place := range slices.Concat(expressionsOf(s), expressionsOf(n)) {
		expr.Walk(*place, func(e expr.Expr) bool {
			if call, ok := e.(*expr.Call); ok && call.Func.Measures {
				if c, ok := call.Args[0].(*expr.Column); ok {
					measured.add(c.Index)
					return false
				}
			}
			if c, ok := e.(*expr.Column); ok {
				needed.add(c.Index)
			}
			return true
		})
	}
	s.measured = slices.DeleteFunc(measured.ids(), func(id int) bool { return needed.has(id) || !slices.Contains(s.columns, id) })
	return n
}
