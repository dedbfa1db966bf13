package engine

import (
	"strings"

	"github.com/pgch/pgch/catalog"
	"github.com/pgch/pgch/planner"
	"github.com/pgch/pgch/sql"
)

// pinDictionaries puts its schema before the name of each dictionary that a definition
// calls, so that no later session's search path matters. It reports whether there was any.
func (x *execution) pinDictionaries(tree sql.Node) (pinned bool) {
	sql.Inspect(tree, func(node sql.Node) bool {
		if call, ok := node.(*sql.Call); ok {
			if name, ok := planner.DictionaryNamed(call); ok {
				if d, err := findDictionary(x.resolver(), name); err == nil && !strings.Contains(d.Schema, ".") {
					call.Args[0], pinned = &sql.Literal{Kind: sql.String, Text: d.Schema + "." + d.Name}, true
				}
			}
		}
		return true
	})
	return pinned
}

// pinInView is pinDictionaries for a view's query.
func (x *execution) pinInView(view *catalog.View) {
	if query, err := view.Parse(); err == nil && x.pinDictionaries(query) {
		view.Query = sql.Format(query)
	}
}

// spell is catalog.Spell for an expression that may call dictionaries.
func (x *execution) spell(e sql.Expr, relation string, columns []catalog.Column) (text string, reads []uint32) {
	if own, err := sql.ParseExpr(sql.Format(e), sql.Postgres); err == nil && x.pinDictionaries(own) {
		e = own
	}
	return catalog.Spell(e, relation, columns)
}
