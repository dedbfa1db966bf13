package catalog

import (
	"cmp"
	"slices"
	"strings"

	"github.com/pgch/pgch/sql"
	"github.com/pgch/pgch/sqlerr"
)

// parseQuery returns nil unless a text is one query.
func (s Settings) parseQuery(text string) *sql.Query {
	dialect := sql.Postgres
	if s.Dialect == DialectClickHouse {
		dialect = sql.ClickHouse
	}
	statements, err := sql.Parse(text, dialect)
	if err != nil || len(statements) != 1 {
		return nil
	}
	query, _ := statements[0].(*sql.Query)
	return query
}

// Parse returns a new tree of the view's query.
func (v *View) Parse() (*sql.Query, error) {
	if query := v.Settings.parseQuery(v.Query); query != nil {
		return query, nil
	}
	return nil, sqlerr.New(sqlerr.DataCorrupted, "the stored definition of view %q is not a query", v.Name)
}

// Binding returns what a name in the view's query stands for, or nil if that is no relation.
func (v *View) Binding(schema, name string) *Binding {
	for i := range v.Bindings {
		if b := &v.Bindings[i]; b.Schema == schema && b.Name == name {
			return b
		}
	}
	return nil
}

// Uses reports whether the view's query reads a column of a relation.
func (v *View) Uses(relation ID, column uint32) bool {
	return slices.ContainsFunc(v.Bindings, func(b Binding) bool {
		return b.ID == relation && slices.ContainsFunc(b.Columns, func(c BoundColumn) bool { return c.ID == column && c.Used })
	})
}

// Definition prints a query that means now, under a session's search path, what
// a view's meant when it was created.
func (r Resolver) Definition(v *View) string {
	query, err := v.Parse()
	if err != nil {
		return v.Query
	}
	p := &restatement{Resolver: r, view: v, ofCTEs: make(map[*sql.TableRef]bool)}
	var slots []*sql.TableExpr
	sql.Inspect(query, func(node sql.Node) bool {
		switch n := node.(type) {
		case *sql.Query:
			p.noteCTEs(n)
		case *sql.Select:
			slots = append(slots, &n.From)
		case *sql.Join:
			slots, p.takesAll = append(slots, &n.Left, &n.Right), p.takesAll || n.Natural
		case *sql.Star:
			n.Schema, p.takesAll = "", true
		case *sql.ColumnRef:
			n.Schema, p.names = "", append(p.names, n.Name, n.Table)
		}
		return true
	})
	for _, slot := range slots {
		if ref, ok := (*slot).(*sql.TableRef); ok && !p.ofCTEs[ref] {
			*slot = p.restate(ref)
		}
	}
	return sql.HideSecrets(sql.Format(query), sql.Postgres)
}

// restatement is a view's query on its way to current names.
type restatement struct {
	Resolver
	view   *View
	ofCTEs map[*sql.TableRef]bool
	// names are all that the expressions mention, and takesAll says that some columns are read unnamed.
	names    []string
	takesAll bool
}

func (p *restatement) noteCTEs(q *sql.Query) {
	for i, cte := range q.With {
		scope := *q
		if !q.Recursive {
			scope.With = q.With[i+1:]
		}
		sql.Inspect(&scope, func(node sql.Node) bool {
			if ref, ok := node.(*sql.TableRef); ok && ref.Schema == "" && ref.Name == cte.Name {
				p.ofCTEs[ref] = true
			}
			return true
		})
	}
}

func (p *restatement) mentions(name string) bool {
	return p.takesAll || slices.ContainsFunc(p.names, func(n string) bool { return strings.EqualFold(n, name) })
}

// restate names a relation as it is called now. One whose columns have changed
// becomes a subquery that has the old ones.
func (p *restatement) restate(ref *sql.TableRef) sql.TableExpr {
	b := p.view.Binding(ref.Schema, ref.Name)
	if b == nil || b.ID == 0 {
		return ref
	}
	if ref.Schema, ref.Name = p.Catalog.SchemaOf(b.ID), p.Catalog.Name(b.ID); b.Schema == "" && p.Visible(ref.Schema, ref.Name) {
		ref.Schema = ""
	}
	var items []sql.SelectItem
	changed := false
	for _, c := range p.Catalog.Columns(b.ID) {
		i := slices.IndexFunc(b.Columns, func(bound BoundColumn) bool { return bound.ID == c.ID })
		if i < 0 || b.Columns[i].Name != c.Name {
			changed = changed || p.mentions(c.Name) || i >= 0 && b.Columns[i].Used
		}
		if i >= 0 && b.Columns[i].Used {
			item := sql.SelectItem{Expr: &sql.ColumnRef{Name: c.Name}}
			if b.Columns[i].Name != c.Name {
				item.Alias = b.Columns[i].Name
			}
			items = append(items, item)
		}
	}
	alias := sql.Alias{Name: cmp.Or(ref.Alias.Name, b.Name), Columns: ref.Alias.Columns}
	if changed {
		ref.Alias = sql.Alias{}
		return &sql.DerivedTable{Query: &sql.Query{Body: &sql.Select{Items: items, From: ref}}, Alias: alias}
	}
	if ref.Name != b.Name && p.mentions(b.Name) {
		ref.Alias = alias
	}
	return ref
}
