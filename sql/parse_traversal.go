package sql

import (
	"cmp"
	"slices"

	"github.com/pgch/pgch/sqlerr"
)

// traversal is the SEARCH and CYCLE clauses of a recursive query, which stand
// for columns that each row computes from those of the row that led to it.
type traversal struct {
	at    Pos
	added []Name
	// first and next compute the added columns in the two terms.
	first, next []SelectItem
	// proceeds is true of the rows to go on from. It is nil without CYCLE.
	proceeds Expr
}

// traversalClauses reads SEARCH and CYCLE, and writes them into the query of cte.
func (p *parser) traversalClauses(cte *CTE) {
	if !p.isAny("search", "cycle") {
		return
	}
	t := &traversal{at: p.pos()}
	u, ok := cte.Query.Body.(*Union)
	if !ok || u.Op != UnionOp {
		malformed(t.at, "WITH query is not recursive")
	}
	columns := t.columnNames(cte.Columns, u.Branches[0])
	if p.accept("search") {
		p.search(t, columns)
	}
	if p.accept("cycle") {
		p.cycle(t, columns)
	}
	for i, name := range t.added {
		if hasName(columns, name) || hasName(t.added[:i], name) {
			malformed(name.Pos, "the name of a SEARCH or CYCLE column is already used")
		}
	}
	t.rewrite(cte, u, columns)
}

func hasName(names []Name, name Name) bool {
	return slices.ContainsFunc(names, func(other Name) bool { return other.Name == name.Name })
}

func (t *traversal) ref(name Name) Expr { return &ColumnRef{Pos: name.Pos, Name: name.Name} }

func (t *traversal) operator(name string, args ...Expr) Expr {
	return &Operator{Pos: t.at, Name: name, Args: args}
}

func (t *traversal) add(name Name, first, next Expr) {
	t.added, t.first, t.next = append(t.added, name), append(t.first, SelectItem{Expr: first}), append(t.next, SelectItem{Expr: next})
}

// addPath adds an array of the keys of a row and of all that led to it.
func (t *traversal) addPath(name Name, key []Expr) {
	last := &Array{Pos: t.at, Items: []Expr{&Row{Pos: t.at, Items: key}}}
	t.add(name, last, t.operator("||", t.ref(name), last))
}

func (p *parser) traversalKey(t *traversal, columns []Name) (key []Expr) {
	for _, name := range list(p, (*parser).name) {
		if !hasName(columns, name) {
			malformed(name.Pos, "a SEARCH or CYCLE column is not in the WITH query's column list")
		}
		key = append(key, t.ref(name))
	}
	p.expect("set")
	return key
}

func (p *parser) search(t *traversal, columns []Name) {
	byDepth := p.accept("depth")
	if !byDepth {
		p.expect("breadth")
	}
	p.expect("first")
	p.expect("by")
	key := p.traversalKey(t, columns)
	name := p.name()
	if byDepth {
		t.addPath(name, key)
		return
	}
	level := func(depth Expr) Expr {
		depth = &Cast{Pos: t.at, Expr: depth, Type: &TypeName{Pos: t.at, Name: "bigint"}}
		return &Row{Pos: t.at, Items: append([]Expr{depth}, key...)}
	}
	deeper := t.operator("+", &Field{Pos: t.at, Expr: t.ref(name), Name: "f1"}, p.newLiteral(t.at, Integer, "1"))
	t.add(name, level(p.newLiteral(t.at, Integer, "0")), level(deeper))
}

func (p *parser) cycle(t *traversal, columns []Name) {
	key := p.traversalKey(t, columns)
	mark := p.name()
	var closed, open Expr = p.newLiteral(t.at, Bool, "true"), p.newLiteral(t.at, Bool, "false")
	if p.accept("to") {
		closed = p.expr()
		p.expect("default")
		open = p.expr()
	}
	p.expect("using")
	path := p.name()
	seen := &Quantified{Pos: t.at, Op: "=", Expr: &Row{Pos: t.at, Items: key}, Array: t.ref(path)}
	t.add(mark, open, &Case{Pos: t.at, Whens: []When{{Cond: seen, Result: closed}}, Else: open})
	t.addPath(path, key)
	t.proceeds = t.operator("<>", t.ref(mark), closed)
}

// columnNames completes a list of columns from the first term.
func (t *traversal) columnNames(listed []Name, first *Query) []Name {
	s, ok := first.Body.(*Select)
	if !ok {
		return listed
	}
	for _, item := range s.Items[min(len(listed), len(s.Items)):] {
		name := item.Alias
		if ref, ok := item.Expr.(*ColumnRef); ok && name == "" {
			name = ref.Name
		}
		if name == "" {
			fail(t.at, sqlerr.Unsupported("SEARCH or CYCLE over a column with no name").WithHint("List the columns after the query's name."))
		}
		listed = append(listed, Name{Pos: t.at, Name: name})
	}
	return listed
}

// selfAlias returns the name under which from reads the table self, or "".
func selfAlias(from TableExpr, self string) string {
	switch from := from.(type) {
	case *TableRef:
		if from.Schema == "" && from.Name == self {
			return cmp.Or(from.Alias.Name, self)
		}
	case *Join:
		return cmp.Or(selfAlias(from.Left, self), selfAlias(from.Right, self))
	}
	return ""
}

func (t *traversal) rewrite(cte *CTE, u *Union, columns []Name) {
	step, ok := u.Branches[len(u.Branches)-1].Body.(*Select)
	if !ok || selfAlias(step.From, cte.Name) == "" {
		refuse(t.at, "SEARCH or CYCLE unless the last term reads the query in its own FROM")
	}
	self := selfAlias(step.From, cte.Name)
	for _, item := range step.Items {
		if star, ok := item.Expr.(*Star); ok && (star.Table == "" || star.Table == self) {
			refuse(star.Pos, "SEARCH or CYCLE with a star that covers the query's own columns")
		}
	}
	for _, name := range t.added {
		step.Items = append(step.Items, SelectItem{Expr: &ColumnRef{Pos: name.Pos, Table: self, Name: name.Name}})
	}
	cte.Columns = slices.Concat(columns, t.added)
	var own []SelectItem
	for _, name := range columns {
		own = append(own, SelectItem{Expr: t.ref(name)})
	}
	for i, branch := range u.Branches {
		from := &DerivedTable{Pos: t.at, Query: branch, Alias: Alias{Name: cte.Name, Columns: columns}}
		s := &Select{Pos: t.at, Items: slices.Concat(own, t.first), From: from}
		if i == len(u.Branches)-1 {
			s.Items, s.Where, from.Alias.Columns = slices.Concat(own, t.next), t.proceeds, cte.Columns
		}
		u.Branches[i] = &Query{Pos: t.at, Body: s}
	}
}
