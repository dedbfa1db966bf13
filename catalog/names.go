package catalog

import (
	"slices"
	"strings"

	"github.com/pgch/pgch/sqlerr"
)

// IsDefaultSchema reports whether a schema, as written, is the default one.
func IsDefaultSchema(schema string) bool {
	return schema == "" || schema == DefaultSchema || schema == "default"
}

// Match returns the index of name among names, or else of its one match without
// regard to case, or else -1.
func Match(names []string, name string) int {
	if i := slices.Index(names, name); i >= 0 {
		return i
	}
	found := -1
	for i, candidate := range names {
		if strings.EqualFold(candidate, name) {
			if found >= 0 {
				return -1
			}
			found = i
		}
	}
	return found
}

// Resolve finds the table or view that a statement names, as Match does.
func (s *Snapshot) Resolve(schema, name string) (ID, error) {
	if !IsDefaultSchema(schema) {
		return 0, sqlerr.New(sqlerr.UndefinedTable, "relation %q does not exist", schema+"."+name)
	}
	if id, ok := s.Lookup(DefaultSchema, name); ok {
		return id, nil
	}
	names := make([]string, 0, len(s.names))
	for key := range s.names {
		names = append(names, key.name)
	}
	if i := Match(names, name); i >= 0 {
		return s.names[qualifiedName{DefaultSchema, names[i]}], nil
	}
	slices.Sort(names)
	return 0, sqlerr.New(sqlerr.UndefinedTable, "relation %q does not exist", name).Suggest(name, names)
}

// Name returns what users call a table or view. A view's own target goes by the view's name.
func (s *Snapshot) Name(id ID) string {
	if t := s.tables[id]; t != nil {
		if t.Owner == 0 {
			return t.Name
		}
		id = t.Owner
	}
	if v := s.views[id]; v != nil {
		return v.Name
	}
	return ""
}

// Positions returns the columns that a table or view shows, as positions in its Storage.
func (s *Snapshot) Positions(id ID) []int {
	t, v := s.Storage(id), s.views[id]
	if v == nil {
		positions := make([]int, len(t.Columns))
		for i := range positions {
			positions[i] = i
		}
		return positions
	}
	positions := make([]int, len(v.Columns))
	for i, columnID := range v.Columns {
		positions[i] = slices.IndexFunc(t.Columns, func(c Column) bool { return c.ID == columnID })
	}
	return positions
}

// Position finds a column by name, as Match does.
func (t *Table) Position(name string) (int, error) {
	if i := slices.IndexFunc(t.Columns, func(c Column) bool { return c.Name == name }); i >= 0 {
		return i, nil
	}
	names := make([]string, len(t.Columns))
	for i, c := range t.Columns {
		names[i] = c.Name
	}
	if i := Match(names, name); i >= 0 {
		return i, nil
	}
	return 0, sqlerr.New(sqlerr.UndefinedColumn, "column %q of relation %q does not exist", name, t.Name).Suggest(name, names)
}
