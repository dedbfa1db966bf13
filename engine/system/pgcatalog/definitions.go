package pgcatalog

import (
	"cmp"
	"slices"
	"strings"

	"github.com/pgch/pgch/catalog"
	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/sql"
	"github.com/pgch/pgch/vexec/fn"
)

// A serial column's default is the name of its sequence between these.
const nextvalStart, nextvalEnd = "nextval(", "::regclass)"

// defaultText returns a column's default, or "". See localized.
func (a *attribute) defaultText() string {
	switch d := a.definition; {
	case !a.hasDefault():
		return ""
	case d.Identity != nil:
		return nextvalStart + fn.QuoteLiteral(quote(a.of.schema.name)+"."+quote(d.Identity.Name)) + nextvalEnd
	default:
		return deparse(d.Default, a.of.table.DefaultSettings(d), a.of.columns, d.Type, false)
	}
}

// localized leaves out of a serial column's default a schema that the session need not write.
func (r *Reader) localized(expression string) string {
	name, starts := strings.CutPrefix(expression, nextvalStart+"'")
	if name, ends := strings.CutSuffix(name, "'"+nextvalEnd); starts && ends {
		if c, err := r.relationNamed(strings.ReplaceAll(name, "''", "'")); err == nil {
			return nextvalStart + fn.QuoteLiteral(r.spell(c)) + nextvalEnd
		}
	}
	return expression
}

// condition returns what a check requires, or "" for a key.
func (k *constraint) condition(pretty bool) string {
	if k.check == nil {
		return ""
	}
	return deparse(k.check.Expr, k.check.Settings, k.of.columns, nil, pretty)
}

func (k *constraint) definition(pretty bool) string {
	if k.check != nil {
		return "CHECK (" + k.condition(pretty) + ")"
	}
	return "PRIMARY KEY (" + strings.Join(k.index.indexColumns(pretty), ", ") + ")"
}

func (c *relation) predicate(pretty bool) string {
	if c.index.Where == "" {
		return ""
	}
	return deparse(c.index.Where, c.index.Settings, c.parent.columns, nil, pretty)
}

// indexFields returns an index's keys, and then its included columns.
func (c *relation) indexFields() (fields []column.Field) {
	for i, number := range append(keyColumns(c.index), c.index.Include...) {
		field := column.Field{Name: "expr", Type: column.TypeString}
		if position := catalog.PositionOf(c.parent.columns, number); position >= 0 {
			field.Name, field.Type = c.parent.columns[position].Name, c.parent.columns[position].Type
		} else if i < len(c.index.Keys) {
			if tree, err := parseStored(c.index.Keys[i].Expr, c.index.Settings); err == nil {
				field.Type = cmp.Or(deparser{columns: c.parent.columns}.typeOf(tree), field.Type)
				if call, ok := tree.(*sql.Call); ok {
					field.Name = call.Name
				}
			}
		}
		fields = append(fields, field)
	}
	return fields
}

// indexColumns spells each of indexFields.
func (c *relation) indexColumns(pretty bool) []string {
	texts := mapped(c.listAttributes(), func(a *attribute) string { return quote(a.name) })
	for i, key := range c.index.Keys {
		if key.Column == 0 {
			texts[i] = deparse(key.Expr, c.index.Settings, c.parent.columns, nil, pretty)
			if !strings.HasPrefix(texts[i], c.attributes[i].name+"(") {
				texts[i] = "(" + texts[i] + ")"
			}
		}
	}
	return texts
}

func (r *Reader) indexDefinition(c *relation, pretty bool) string {
	x, texts := c.index, c.indexColumns(pretty)
	keys, included := slices.Clone(texts[:len(x.Keys)]), texts[len(x.Keys):]
	for i, key := range x.Keys {
		keys[i] += either(key.Descending, " DESC", "")
		if key.NullsFirst != key.Descending {
			keys[i] += either(key.NullsFirst, " NULLS FIRST", " NULLS LAST")
		}
	}
	text := "CREATE " + either(x.Constraint != 0, "UNIQUE ", "") + "INDEX " + quote(c.name) +
		" ON " + either(pretty, r.spell(c.parent), c.parent.qualified()) + " USING " + x.Method + " (" + strings.Join(keys, ", ") + ")"
	if len(included) > 0 {
		text += " INCLUDE (" + strings.Join(included, ", ") + ")"
	}
	if x.Where != "" {
		text += " WHERE " + c.predicate(pretty)
	}
	return text
}

// viewDefinition is NULL for anything but a view with a stored query.
func (r *Reader) viewDefinition(c *relation) any {
	if c == nil || c.view == nil {
		return nil
	}
	restated := catalog.View{Query: r.Names.Definition(c.view), Settings: c.view.Settings}
	query, err := restated.Parse()
	if err != nil {
		return restated.Query
	}
	return " " + sql.FormatLines(query) + ";"
}
