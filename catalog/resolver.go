package catalog

import (
	"slices"
	"strings"

	"github.com/pgch/pgch/sqlerr"
)

// Resolver finds what names mean to one session.
type Resolver struct {
	Catalog *Snapshot
	// Path is the setting search_path, in which "$user" stands for User.
	Path []string
	User string
	// Temporary is the name of the session's temporary schema, which need not exist yet.
	Temporary string
	// Virtual reports whether a virtual schema has a table of exactly that name. It may be nil.
	Virtual func(schema, name string) bool
}

// Found is what a name stands for.
type Found struct {
	Schema, Name string
	// ID is the table or view, or 0 for a virtual table.
	ID ID
	// Index is set if the name is that of an index of ID.
	Index *Index
}

// canonical returns the schema that a name stands for, if there is one.
func (r Resolver) canonical(schema string) string {
	switch schema {
	case "default":
		return DefaultSchema
	case TemporarySchema:
		return r.Temporary
	}
	return schema
}

func (r Resolver) exists(schema string) bool {
	return IsVirtual(schema) || r.Catalog.Schema(schema) != nil
}

// Schema finds a schema as Match does, and returns its own name.
func (r Resolver) Schema(written string) (string, bool) {
	if schema := r.canonical(written); r.exists(schema) {
		return schema, true
	}
	names := []string{PostgresSchema, InformationSchema, SystemSchema, "default"}
	for name := range r.Catalog.schemaNames {
		names = append(names, name)
	}
	if i := Match(names, written); i >= 0 && r.exists(r.canonical(names[i])) {
		return r.canonical(names[i]), true
	}
	return written, false
}

// appendPath appends the schemas to search, which need not exist. With implicit
// it starts with the temporary schema and pg_catalog, unless Path places them.
func (r Resolver) appendPath(path []string, implicit bool) []string {
	if implicit && !slices.Contains(r.Path, TemporarySchema) && !slices.Contains(r.Path, r.Temporary) {
		path = append(path, r.Temporary)
	}
	if implicit && !slices.Contains(r.Path, PostgresSchema) {
		path = append(path, PostgresSchema)
	}
	for _, schema := range r.Path {
		if schema == "$user" {
			schema = r.User
		}
		if schema = r.canonical(schema); !slices.Contains(path, schema) && !r.IsPrivate(schema) {
			path = append(path, schema)
		}
	}
	return path
}

// IsPrivate reports whether a schema is another session's temporary one.
func (r Resolver) IsPrivate(schema string) bool { return IsTemporary(schema) && schema != r.Temporary }

// Schemas returns the search path as current_schemas does.
func (r Resolver) Schemas(implicit bool) []string {
	return slices.DeleteFunc(r.appendPath(nil, implicit), func(schema string) bool { return !r.exists(schema) })
}

// Current returns the schema that an unqualified name is created in, or "" if there is none.
func (r Resolver) Current() string {
	for _, schema := range r.appendPath(nil, false) {
		if r.exists(schema) || schema == r.Temporary {
			return schema
		}
	}
	return ""
}

// searched appends the schemas in which to look for a name with that qualifier.
func (r Resolver) searched(path []string, schema string) []string {
	if schema == "" {
		return r.appendPath(path, true)
	}
	return append(path, r.canonical(schema))
}

// Find looks for a relation or index of exactly that name. schema is empty unless it was written.
func (r Resolver) Find(schema, name string) (Found, bool) {
	var room [8]string
	for _, schema := range r.searched(room[:0], schema) {
		if IsVirtual(schema) {
			if r.Virtual != nil && r.Virtual(schema, name) {
				return Found{Schema: schema, Name: name}, true
			}
		} else if id := r.Catalog.Holder(schema, name); id != 0 {
			found := Found{Schema: schema, Name: name, ID: id}
			if t := r.Catalog.Table(id); t != nil && t.Owner != 0 {
				found.ID = t.Owner
			}
			indexes := r.Catalog.Indexes(id)
			for i := range indexes {
				if indexes[i].Name == name {
					found.Index = &indexes[i]
				}
			}
			return found, true
		}
	}
	return Found{}, false
}

// Visible reports whether a relation's bare name finds it.
func (r Resolver) Visible(schema, name string) bool {
	found, ok := r.Find("", name)
	return ok && found.Schema == schema
}

// Resolve is Find, but a name with no exact match takes the one that matches
// without regard to case in the first schema that has any.
func (r Resolver) Resolve(schema, name string) (Found, error) {
	found, ok := r.Find(schema, name)
	if !ok {
		if schema != "" {
			schema, _ = r.Schema(schema)
		}
		var candidates []string
		for _, in := range r.searched(nil, schema) {
			names := r.namesIn(in, name)
			if i := Match(names, name); i >= 0 {
				return r.Resolve(in, names[i])
			}
			candidates = append(candidates, names...)
		}
		written := name
		if schema != "" {
			written = schema + "." + name
		}
		slices.Sort(candidates)
		return found, sqlerr.New(sqlerr.UndefinedTable, "relation %q does not exist", written).Suggest(name, candidates)
	}
	if r.Catalog.Detached(found.ID) {
		return Found{}, sqlerr.New(sqlerr.UndefinedTable, "relation %q does not exist", name).WithHint("It is detached. ATTACH TABLE brings it back.")
	}
	if r.IsPrivate(found.Schema) {
		return Found{}, sqlerr.New(sqlerr.FeatureNotSupported, "cannot access temporary tables of other sessions")
	}
	return found, nil
}

// namesIn lists a schema's names. Of a virtual schema's, which are in lower case, it knows only the one wanted.
func (r Resolver) namesIn(schema, wanted string) (names []string) {
	if IsVirtual(schema) {
		if wanted = strings.ToLower(wanted); r.Virtual != nil && r.Virtual(schema, wanted) {
			return []string{wanted}
		}
		return nil
	}
	for key := range r.Catalog.names {
		if key.schema == schema {
			names = append(names, key.name)
		}
	}
	return names
}
