package catalog

import (
	"slices"
	"strings"

	"github.com/pgch/pgch/sqlerr"
)

const (
	// DefaultSchema is the schema that both "public" and "default" name.
	DefaultSchema = "public"
	// These schemas have no definition, and hold only virtual tables.
	PostgresSchema    = "pg_catalog"
	InformationSchema = "information_schema"
	SystemSchema      = "system"
	// TemporarySchema stands for the session's own schema, whose name adds "_" and a number.
	TemporarySchema = "pg_temp"
)

// IsDefaultSchema reports whether a schema, as written, is the default one.
func IsDefaultSchema(schema string) bool {
	return schema == "" || schema == DefaultSchema || schema == "default"
}

// IsVirtual reports whether a schema is one of those built in.
func IsVirtual(schema string) bool {
	return schema == PostgresSchema || schema == InformationSchema || schema == SystemSchema
}

// IsTemporary reports whether a schema holds some session's temporary relations.
func IsTemporary(schema string) bool { return strings.HasPrefix(schema, TemporarySchema+"_") }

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

// Resolve finds a table or view as a session with the default search path would.
func (s *Snapshot) Resolve(schema, name string) (ID, error) {
	found, err := Resolver{Catalog: s, Path: []string{DefaultSchema}}.Resolve(schema, name)
	return found.ID, err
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

// SchemaOf returns the schema of a table or view.
func (s *Snapshot) SchemaOf(id ID) string {
	if t := s.tables[id]; t != nil {
		return t.Schema
	}
	if v := s.views[id]; v != nil {
		return v.Schema
	}
	return ""
}

// Columns returns the columns that a query can name in a table or view. For a
// trigger view those are all its target's, of which "*" shows the Positions.
func (s *Snapshot) Columns(id ID) []Column {
	if t := s.Storage(id); t != nil {
		return t.Columns
	}
	if v := s.views[id]; v != nil {
		return v.Outputs
	}
	return nil
}

// Indexes returns those of a table or view. A trigger view has those of its own target.
func (s *Snapshot) Indexes(id ID) []Index {
	if t := s.Storage(id); t != nil && (t.ID == id || t.Owner == id) {
		return t.Indexes
	}
	if v := s.views[id]; v != nil {
		return v.Indexes
	}
	return nil
}

// Positions returns the columns that a table or trigger view shows, as positions in its Storage.
func (s *Snapshot) Positions(id ID) []int {
	t, v := s.Storage(id), s.views[id]
	if v == nil || t.Owner == id {
		return t.Ordinary()
	}
	return s.Filled(v)
}

// Filled returns the position in a view's target of each of its query's outputs.
func (s *Snapshot) Filled(v *View) []int {
	t := s.Table(v.Target)
	positions := make([]int, len(v.Columns))
	for i, columnID := range v.Columns {
		positions[i] = PositionOf(t.Columns, columnID)
	}
	return positions
}

// Ordinary returns the positions of the columns that are not Computed.
func (t *Table) Ordinary() []int {
	positions := make([]int, 0, len(t.Columns))
	for i := range t.Columns {
		if t.Columns[i].Computed == "" {
			positions = append(positions, i)
		}
	}
	return positions
}

// Position finds a column by name, as Match does.
func (t *Table) Position(name string) (int, error) {
	if i := slices.IndexFunc(t.Columns, func(c Column) bool { return c.Name == name }); i >= 0 {
		return i, nil
	}
	names := Names(t.Columns)
	if i := Match(names, name); i >= 0 {
		return i, nil
	}
	return 0, sqlerr.New(sqlerr.UndefinedColumn, "column %q of relation %q does not exist", name, t.Name).Suggest(name, names)
}

// SplitNames reads a list of names, and folds the case of those not in quotes.
func SplitNames(list string, separator rune) (names []string, ok bool) {
	for rest := strings.TrimSpace(list); rest != ""; {
		var name string
		if name, rest, ok = cutName(rest, separator); ok && rest != "" {
			rest, ok = strings.CutPrefix(rest, string(separator))
			rest = strings.TrimSpace(rest)
			ok = ok && rest != ""
		}
		if !ok {
			return nil, false
		}
		names = append(names, name)
	}
	return names, true
}

// cutName removes a name, and the spaces after it, from the start of a list.
func cutName(list string, separator rune) (name, rest string, ok bool) {
	if list[0] != '"' {
		end := strings.IndexAny(list, " \t\r\n"+string(separator))
		if end < 0 {
			end = len(list)
		}
		return strings.ToLower(list[:end]), strings.TrimSpace(list[end:]), end > 0
	}
	var pieces []string
	for rest = list; strings.HasPrefix(rest, `"`); {
		var piece string
		if piece, rest, ok = strings.Cut(rest[1:], `"`); !ok {
			return "", "", false
		}
		pieces = append(pieces, piece)
	}
	return strings.Join(pieces, `"`), strings.TrimSpace(rest), true
}
