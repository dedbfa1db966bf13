package planner

import (
	"slices"
	"strings"

	"github.com/pgch/pgch/sql"
	"github.com/pgch/pgch/sqlerr"
)

// withClause is a WITH clause while the statement that it starts is bound.
type withClause struct {
	recursive bool
	// text holds the parts of the statement, and references counts the table names in them.
	text       []sql.Node
	references map[string]int
	// shares are the queries that are computed once, each after those that it reads.
	shares []*share
}

// cte is a query of a WITH clause. Unless it is shared, it is bound anew for each use.
type cte struct {
	*sql.CTE
	clause   *withClause
	previous *cte
	env      environment
	uses     int

	shared   *share
	names    scope
	volatile bool
	// binding is set while its query is bound, and working while its recursive step is.
	binding bool
	working *workingTable
}

// with binds a statement, whose parts are text, under its WITH clause.
func (b *binder) with(env environment, list []sql.CTE, recursive bool, text []sql.Node, body func(environment) (result, error)) (result, error) {
	if len(list) > maxColumns {
		return result{}, tooMany(list[maxColumns], "WITH queries")
	}
	around, clause := env.ctes, &withClause{recursive: recursive, text: text}
	for i := range list {
		if slices.ContainsFunc(list[:i], func(other sql.CTE) bool { return other.Name == list[i].Name }) {
			return result{}, errorAt(list[i], sqlerr.DuplicateAlias, "WITH query name %q specified more than once", list[i].Name)
		}
		env.ctes = &cte{CTE: &list[i], clause: clause, previous: env.ctes, env: env}
	}
	for c := env.ctes; c != around && recursive; c = c.previous {
		c.env = env
	}
	if err := b.spend(len(list) * columnCost); err != nil {
		return result{}, err
	}
	r, err := body(env)
	if err != nil {
		return result{}, err
	}
	for _, s := range slices.Backward(clause.shares) {
		s.body, r.root = r.root, s
	}
	return r, b.checkUnused(env.ctes, around)
}

func (env environment) cte(name string, match matcher) *cte {
	c := env.ctes
	for c != nil && !match(c.Name, name) {
		c = c.previous
	}
	return c
}

// tableNames counts how often each unqualified name, in lower case, is read as a table.
func tableNames(text ...sql.Node) map[string]int {
	counts := map[string]int{}
	for _, n := range text {
		sql.Inspect(n, func(n sql.Node) bool {
			if ref, ok := n.(*sql.TableRef); ok && ref.Schema == "" {
				counts[strings.ToLower(ref.Name)]++
			}
			return true
		})
	}
	return counts
}

// selfReferences counts the tables in c's own query that have its name.
func (c *cte) selfReferences() int { return tableNames(c.Query)[strings.ToLower(c.Name)] }

func (b *binder) useCTE(c *cte, s *sql.Select) (node, scope, error) {
	switch {
	case c.binding:
		return b.readWorkingTable(c, s)
	case c.shared != nil && (c.volatile || b.runsAlone == 0):
		n, names := b.readAs(&c.shared.buffer, c.names)
		return n, names, nil
	}
	before := b.volatileCalls
	root, names, err := b.bindCTE(c)
	if err != nil || b.checking {
		return root, names, err
	}
	c.uses++
	c.volatile = c.volatile || b.volatileCalls > before
	if b.triggered && c.volatile && c.uses > 1 {
		return nil, scope{}, sqlerr.Unsupported("a second use, in a materialized view, of a WITH query that calls a volatile function")
	}
	// A trigger finds its sources by following each use down to its tables.
	if b.triggered || !c.volatile && (b.runsAlone > 0 || !c.paysToShare(root)) {
		return root, names, nil
	}
	c.shared, c.names = &share{buffer: b.newBuffer(c.Name, branch{root, names.ids()})}, names
	c.clause.shares = append(c.clause.shares, c.shared)
	return b.useCTE(c, s)
}

// paysToShare leaves out a plain scan: it is faster to read again, and takes each reader's filters.
func (c *cte) paysToShare(plan node) bool {
	if c.Materialized || c.NotMaterialized {
		return c.Materialized
	}
	if c.clause.references == nil {
		c.clause.references = tableNames(c.clause.text...)
	}
	return c.clause.references[strings.ToLower(c.Name)]-c.selfReferences() > 1 && copyOfScan(plan) == nil
}

// readAs scans a buffer as a table with the names and types of another.
func (b *binder) readAs(from *buffer, like scope) (node, scope) {
	names := b.scopeOf("", from.name, like.fields())
	for i, c := range like.columns {
		names.columns[i].written = c.written
	}
	return from.scan(names.ids()), names
}

func (b *binder) bindCTE(c *cte) (root node, names scope, err error) {
	c.binding = true
	defer func() { c.binding = false }()
	if c.clause.recursive && c.selfReferences() > 0 {
		if root, names, err = b.recursiveCTE(c); root != nil || err != nil {
			return root, names, err
		}
	}
	r, err := b.query(c.env, c.Query, nil)
	if err != nil {
		return nil, scope{}, err
	}
	return b.namedTable(c, r)
}

func (b *binder) namedTable(c *cte, r result) (node, scope, error) {
	root, names, err := b.asTable(r, c.Name)
	if err == nil {
		names, err = names.aliased(c, sql.Alias{Name: c.Name, Columns: c.Columns})
	}
	return root, names, err
}

// checkUnused reports errors in the WITH queries, from last back to end, that nothing read.
func (b *binder) checkUnused(last, end *cte) error {
	if last == end || b.checking {
		return nil
	}
	b.checking = true
	defer func() { b.checking = false }()
	for c := last; c != end; c = c.previous {
		if c.uses == 0 {
			if _, _, err := b.useCTE(c, nil); err != nil {
				return err
			}
		}
	}
	return nil
}
