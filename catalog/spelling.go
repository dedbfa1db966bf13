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

// rewrite changes the names in a stored expression, which either dialect reads alike.
func rewrite(text string, change func(*sql.ColumnRef)) string {
	if text == "" {
		return ""
	}
	tree, err := sql.ParseExpr(text, sql.Postgres)
	if err != nil {
		return text // binding it will say what is wrong
	}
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
	text = rewrite(sql.Format(e), func(ref *sql.ColumnRef) {
		if i := Match(names, ref.Name); i >= 0 && (ref.Table == "" || ref.Table == relation) {
			ref.Schema, ref.Table, ref.Name = "", "", names[i]
			if !slices.Contains(reads, columns[i].ID) {
				reads = append(reads, columns[i].ID)
			}
		}
	})
	return text, reads
}

// Mentions reports whether an expression from Spell reads a column.
func Mentions(text, name string) (found bool) {
	rewrite(text, func(ref *sql.ColumnRef) { found = found || ref.Name == name })
	return found
}

// Reads reports whether the index needs a column.
func (index *Index) Reads(c *Column) bool {
	return slices.Contains(index.Include, c.ID) || Mentions(index.Where, c.Name) ||
		slices.ContainsFunc(index.Keys, func(key IndexKey) bool { return Mentions(key.Expr, c.Name) })
}

func respell(text *string, from, to string) {
	*text = rewrite(*text, func(ref *sql.ColumnRef) {
		if ref.Name == from {
			ref.Name = to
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

// expressions returns where a table keeps SQL, apart from its indexes.
func (t *Table) expressions() (texts []*string) {
	for _, key := range [][]string{t.OrderBy, t.PartitionBy} {
		for i := range key {
			texts = append(texts, &key[i])
		}
	}
	for i := range t.Columns {
		texts = append(texts, &t.Columns[i].Default)
	}
	for i := range t.Checks {
		texts = append(texts, &t.Checks[i].Expr)
	}
	return texts
}

// UsesWord reports whether a key, default or check has a name in it, in any case, that is no column's.
func (t *Table) UsesWord(name string) (found bool) {
	columns := Names(t.Columns)
	for _, text := range t.expressions() {
		rewrite(*text, func(ref *sql.ColumnRef) {
			found = found || strings.EqualFold(ref.Name, name) && !slices.Contains(columns, ref.Name)
		})
	}
	return found
}

// RenameColumn renames a column of a Clone, also in its keys, defaults, checks and indexes.
func (t *Table) RenameColumn(position int, to string) {
	from := t.Columns[position].Name
	t.Columns[position].Name = to
	for _, text := range t.expressions() {
		respell(text, from, to)
	}
	respellIndexes(t.Indexes, from, to)
}

// RenameColumn renames an output of a Clone, also in its indexes.
func (v *View) RenameColumn(position int, to string) {
	respellIndexes(v.Indexes, v.Outputs[position].Name, to)
	v.Outputs[position].Name = to
}
