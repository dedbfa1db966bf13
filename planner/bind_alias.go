package planner

import (
	"slices"

	"github.com/pgch/pgch/sql"
	"github.com/pgch/pgch/sqlerr"
	"github.com/pgch/pgch/vexec/expr"
)

// withAlias is an expression that a WITH clause names. Each block that uses it binds it over its own columns.
type withAlias struct {
	*sql.Aliased
	previous *withAlias
	// depth is that of the query whose clause it is in.
	depth int
	// binding hides the name from its own expression.
	binding bool
}

func (b *binder) defineAliases(last *withAlias, list []*sql.Aliased) (*withAlias, error) {
	if len(list) > maxColumns {
		return nil, tooMany(list[maxColumns], "WITH expressions")
	}
	for i, alias := range list {
		if slices.ContainsFunc(list[:i], func(other *sql.Aliased) bool { return other.Name == alias.Name }) {
			return nil, errorAt(alias, sqlerr.DuplicateAlias, "WITH name %q specified more than once", alias.Name)
		}
		last = &withAlias{Aliased: alias, previous: last, depth: b.depth}
	}
	return last, b.spend(len(list) * columnCost)
}

// defines reports whether e is the whole expression of a or of an alias before it.
func (a *withAlias) defines(e sql.Expr) bool {
	for a != nil && a.Expr != e {
		a = a.previous
	}
	return a != nil
}

// withAlias resolves a name among the WITH clauses from a depth inwards. It returns nil if there is none.
func (k *block) withAlias(ref *sql.ColumnRef, match matcher, depth int) (expr.Expr, error) {
	for a := k.env.aliases; a != nil && a.depth >= depth; a = a.previous {
		if a.binding || !match(a.Name, ref.Name) {
			continue
		}
		if k.adopted == nil {
			k.adopted = map[*sql.Aliased]*item{}
		}
		if k.adopted[a.Aliased] == nil {
			k.adopted[a.Aliased] = aliasItem(a.Aliased)
		}
		a.binding = true
		defer func() { a.binding = false }()
		return k.use(ref, k.adopted[a.Aliased])
	}
	return nil, nil
}

func aliasItem(a *sql.Aliased) *item {
	return &item{name: a.Name, aliased: true, syntax: a.Expr, pos: a.Pos}
}

func (k *block) use(n sql.Node, it *item) (expr.Expr, error) {
	if err := k.bindItem(it); err != nil {
		return nil, err
	}
	return k.useItem(n, it)
}

// findInlineAliases notes each (expression AS name), which all of its SELECT may use.
func (k *block) findInlineAliases(s *sql.Select, q *sql.Query) error {
	visit := func(n sql.Node) bool {
		switch n := n.(type) {
		case *sql.Aliased:
			k.hidden = append(k.hidden, aliasItem(n))
		case *sql.Query, *sql.Lambda, *sql.Star, sql.TableExpr:
			return false
		}
		return true
	}
	sql.Inspect(s, visit)
	for _, alias := range q.Aliases {
		sql.Inspect(alias.Expr, visit)
	}
	for _, key := range q.OrderBy {
		sql.Inspect(key.Expr, visit)
	}
	if len(k.hidden) > maxColumns {
		return tooMany(s, "aliases inside expressions")
	}
	return nil
}

func (k *block) inlineAlias(e *sql.Aliased) (expr.Expr, error) {
	if i := slices.IndexFunc(k.hidden, func(it *item) bool { return it.syntax == e.Expr }); i >= 0 && !k.hidden[i].binding {
		return k.use(e, k.hidden[i])
	}
	return k.expr(e.Expr)
}
