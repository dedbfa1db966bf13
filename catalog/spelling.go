package catalog

import (
	"slices"
	"strings"

	"github.com/pgch/pgch/sql"
)

// Names returns the names of columns.
func Names(columns []Column) []string {
	names := make([]string, len(columns))
	for i := range columns {
		names[i] = columns[i].Name
	}
	return names
}

// rewrite changes the names of columns in a stored expression.
func rewrite(text string, change func(column *string)) string {
	return rewriteText(text, byColumn(change))
}

// byColumn offers change each name that a reference may give a column: p.c is
// an element of the tuple p, or an array of the Nested p.
func byColumn(change func(column *string)) func(*sql.ColumnRef) {
	return func(ref *sql.ColumnRef) {
		switch {
		case ref.Schema != "":
			change(&ref.Schema)
		case ref.Table == "":
			change(&ref.Name)
		default:
			array := ref.Table + "." + ref.Name
			changed := array
			if change(&changed); changed != array {
				ref.Table, ref.Name = "", changed
			} else {
				change(&ref.Table)
			}
		}
	}
}

// rewriteText takes an expression, which either dialect reads alike.
func rewriteText(text string, change func(*sql.ColumnRef)) string {
	if text == "" {
		return ""
	}
	tree, err := sql.ParseExpr(text, sql.Postgres)
	if err != nil {
		return text // binding it will say what is wrong
	}
	return rewriteRefs(tree, change)
}

func rewriteRefs(tree sql.Node, change func(*sql.ColumnRef)) string {
	sql.Inspect(tree, func(node sql.Node) bool {
		if ref, ok := node.(*sql.ColumnRef); ok {
			change(ref)
		}
		return true
	})
	return sql.Format(tree)
}

// Spell prints an expression over a relation's columns for storing, and returns
// the IDs of those that it reads. Each is spelt exactly and without the relation's
// name, so that no later column or rename can change what it means.
func Spell(e sql.Expr, relation string, columns []Column) (text string, reads []uint32) {
	names := Names(columns)
	spell := byColumn(func(column *string) {
		if i := Match(names, *column); i >= 0 {
			if *column = names[i]; !slices.Contains(reads, columns[i].ID) {
				reads = append(reads, columns[i].ID)
			}
		}
	})
	text = rewriteText(sql.Format(e), func(ref *sql.ColumnRef) {
		if ref.Table == relation && Match(names, ref.Name) >= 0 {
			ref.Schema, ref.Table = "", ""
		}
		spell(ref)
	})
	return text, reads
}

// Mentions reports whether an expression from Spell reads a column.
func Mentions(text, name string) (found bool) {
	rewrite(text, func(column *string) { found = found || *column == name })
	return found
}

// Reads reports whether the index needs a column.
func (index *Index) Reads(c *Column) bool {
	return slices.Contains(index.Include, c.ID) || Mentions(index.Where, c.Name) ||
		slices.ContainsFunc(index.Keys, func(key IndexKey) bool { return Mentions(key.Expr, c.Name) })
}

func respell(text *string, from, to string) {
	*text = rewrite(*text, func(column *string) {
		if *column == from {
			*column = to
		}
	})
}

func respellIndexes(indexes []Index, from, to string) {
	for i := range indexes {
		respell(&indexes[i].Where, from, to)
		for k := range indexes[i].Keys {
			respell(&indexes[i].Keys[k].Expr, from, to)
		}
	}
}

// expression is a place where a table keeps SQL, and what a message calls it.
type expression struct {
	text  *string
	owner string
}

// expressions lists a table's SQL, apart from that of its Indexes and Summaries.
func (t *Table) expressions() (all []expression) {
	add := func(owner string, texts []string, more ...*string) {
		for i := range texts {
			all = append(all, expression{&texts[i], owner})
		}
		for _, text := range more {
			all = append(all, expression{text, owner})
		}
	}
	const keyOwner = "a key of the table"
	add(keyOwner, t.OrderBy, &t.SampleBy)
	add(keyOwner, t.PartitionBy)
	if t.Distribution != nil {
		add("the sharding key", nil, &t.Distribution.Key)
	}
	for i := range t.Columns {
		c := &t.Columns[i]
		add("the default of column "+c.Name, nil, &c.Default)
		add("the TTL of column "+c.Name, nil, &c.TTL)
	}
	for i := range t.Checks {
		add("constraint "+t.Checks[i].Name, nil, &t.Checks[i].Expr)
	}
	for i := range t.TTL {
		rule := &t.TTL[i]
		add("the table's TTL", rule.GroupBy, &rule.Expr, &rule.Where)
		for k := range rule.Set {
			add("the table's TTL", nil, &rule.Set[k].Expr)
		}
	}
	for _, index := range t.SkipIndexes {
		add("index "+index.Name, index.Exprs)
	}
	return all
}

// InKey reports whether the table's keys or its engine's arguments name a column.
func (t *Table) InKey(c *Column) bool {
	return c.ID == t.Version || c.ID == t.Sign || c.ID == t.IsDeleted || t.Distribution != nil && Mentions(t.Distribution.Key, c.Name) ||
		slices.ContainsFunc(slices.Concat(t.OrderBy, t.PartitionBy), func(key string) bool { return Mentions(key, c.Name) })
}

// Needs names something in the table's definition that reads a column, or returns "".
func (t *Table) Needs(c *Column) string {
	for _, e := range t.expressions() {
		if Mentions(*e.text, c.Name) {
			return e.owner
		}
	}
	for _, rule := range t.TTL {
		if slices.ContainsFunc(rule.Set, func(set TTLAssignment) bool { return set.Column == c.ID }) {
			return "the table's TTL"
		}
	}
	for _, summary := range t.Summaries {
		found := false
		rewriteProjection(summary, func(column *string) { found = found || strings.EqualFold(*column, c.Name) })
		if found {
			return "projection " + summary.Name
		}
	}
	return ""
}

// rewriteProjection is rewrite for the query of a summary, if it has one.
func rewriteProjection(summary Summary, change func(*string)) string {
	query := summary.Parse()
	if query == nil {
		return summary.Query
	}
	return rewriteRefs(query, byColumn(change))
}

// UsesWord reports whether a key, default or check has a name in it, in any case, that is no column's.
func (t *Table) UsesWord(name string) (found bool) {
	columns := Names(t.Columns)
	for _, e := range t.expressions() {
		rewrite(*e.text, func(column *string) {
			found = found || strings.EqualFold(*column, name) && !slices.Contains(columns, *column)
		})
	}
	return found
}

// RenameColumn renames a column of a Clone, also in all of its SQL.
func (t *Table) RenameColumn(position int, to string) {
	from, names := t.Columns[position].Name, Names(t.Columns)
	t.Columns[position].Name = to
	for _, e := range t.expressions() {
		respell(e.text, from, to)
	}
	for i, summary := range t.Summaries {
		t.Summaries[i].Query = rewriteProjection(summary, func(column *string) {
			if Match(names, *column) == position {
				*column = to
			}
		})
	}
	respellIndexes(t.Indexes, from, to)
}

// RenameColumn renames an output of a Clone, also in its indexes.
func (v *View) RenameColumn(position int, to string) {
	respellIndexes(v.Indexes, v.Outputs[position].Name, to)
	v.Outputs[position].Name = to
}
