package pgcatalog

import (
	"slices"
	"strconv"
	"strings"

	"github.com/pgch/pgch/catalog"
	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/planner"
	"github.com/pgch/pgch/sql"
	"github.com/pgch/pgch/sqlerr"
	"github.com/pgch/pgch/vexec/fn"
)

var quote = fn.QuoteIdentifier

func formatOID(id oid) string { return strconv.FormatUint(uint64(id), 10) }

// ObjectName implements column.Objects.
func (r *Reader) ObjectName(t *column.Type, id uint32) (string, bool) {
	switch t.Flavor {
	case column.TypeRegClass.Flavor:
		if c := r.model().relation(id); c != nil {
			return r.spell(c), true
		}
	case column.TypeRegType.Flavor:
		return r.typeName(id, -1)
	case column.TypeRegNamespace.Flavor:
		if n := r.model().namespace(id); n != nil {
			return quote(n.name), true
		}
	case column.TypeRegRole.Flavor:
		name, ok := r.roleName(id)
		return quote(name), ok
	case column.TypeRegProc.Flavor:
		if p := findProcedure(id); p != nil {
			return quote(p.name), true
		}
	case column.TypeRegProcedure.Flavor:
		if p := findProcedure(id); p != nil {
			return quote(p.name) + "(" + p.argumentTypes(",") + ")", true
		}
	}
	return "", false
}

// ObjectOID implements column.Objects.
func (r *Reader) ObjectOID(t *column.Type, text string) (uint32, error) {
	switch t.Flavor {
	case column.TypeRegClass.Flavor:
		c, err := r.relationNamed(text)
		if err != nil {
			return 0, err
		}
		return c.oid, nil
	case column.TypeRegType.Flavor:
		return r.typeOID(text)
	case column.TypeRegProc.Flavor:
		return r.procedureOID(text, func(*procedure) bool { return true })
	case column.TypeRegProcedure.Flavor:
		return r.signedProcedureOID(text)
	}
	names, ok := catalog.SplitNames(text, '.')
	if !ok || len(names) != 1 {
		return 0, errInvalidName
	}
	if t.Flavor == column.TypeRegRole.Flavor {
		return r.roleOID(names[0])
	}
	return r.namespaceOID(names[0])
}

var errInvalidName = sqlerr.New(sqlerr.InvalidName, "invalid name syntax")

// split reads a name with up to two qualifiers. schema is empty unless it was written.
func (r *Reader) split(text string) (schema, name string, err error) {
	names, ok := catalog.SplitNames(text, '.')
	switch {
	case !ok || len(names) == 0:
		return "", "", errInvalidName
	case len(names) > 3:
		return "", "", sqlerr.New(sqlerr.SyntaxError, "improper relation name (too many dotted names): %s", column.Excerpt(text))
	case len(names) == 3 && names[0] != r.Database:
		return "", "", sqlerr.New(sqlerr.FeatureNotSupported, "cross-database references are not implemented: %q", column.Excerpt(text))
	case len(names) > 1:
		schema = names[len(names)-2]
	}
	return schema, names[len(names)-1], nil
}

// onPath returns the relation that a bare name finds, or nil.
func (r *Reader) onPath(name string) *relation {
	m := r.model()
	for _, schema := range r.path {
		if c := m.relationNamed[qualifiedName{schema, name}]; c != nil {
			return c
		}
	}
	return nil
}

func (r *Reader) visible(c *relation) bool { return r.onPath(c.name) == c }

// spell returns a relation's name, qualified if it has to be.
func (r *Reader) spell(c *relation) string {
	if r.visible(c) {
		return quote(c.name)
	}
	return c.qualified()
}

func (c *relation) qualified() string { return quote(c.schema.name) + "." + quote(c.name) }

func (r *Reader) relationNamed(text string) (*relation, error) {
	schema, name, err := r.split(text)
	if err != nil {
		return nil, err
	}
	c := r.onPath(name)
	if schema != "" {
		found, ok := r.Names.Schema(schema)
		if !ok && schema != catalog.TemporarySchema {
			return nil, errNoSchema(schema)
		}
		c, name = r.model().relationNamed[qualifiedName{found, name}], schema+"."+name
	}
	if c == nil {
		return nil, sqlerr.New(sqlerr.UndefinedTable, "relation %q does not exist", name)
	}
	return c, nil
}

func errNoSchema(name string) error {
	return sqlerr.New(sqlerr.InvalidSchemaName, "schema %q does not exist", name)
}

func (r *Reader) namespaceOID(name string) (oid, error) {
	if n := r.model().namespaceNamed[name]; n != nil {
		return n.oid, nil
	}
	return 0, errNoSchema(name)
}

func (r *Reader) roleOID(name string) (oid, error) {
	if role := r.Names.Catalog.Role(name); role != nil {
		return oid(role.ID), nil
	}
	return 0, sqlerr.New(sqlerr.UndefinedObject, "role %q does not exist", name)
}

func (r *Reader) roleName(id oid) (string, bool) {
	name := r.Names.Catalog.RoleName(catalog.RoleID(id))
	return name, name != ""
}

func (r *Reader) typeName(id oid, modifier int32) (string, bool) {
	if t := column.PGTypeOfOID(id); t != nil {
		return formatType(t, modifier), true
	}
	if c := r.model().ofRowType(id); c != nil {
		return r.spell(c), true
	}
	return "", false
}

func (r *Reader) typeOID(text string) (oid, error) {
	if t := column.PGTypeNamed(strings.TrimPrefix(strings.ToLower(strings.TrimSpace(text)), catalog.PostgresSchema+".")); t != nil && (t.Type == nil || t.Type == column.TypeUnknown) {
		return t.OID, nil
	}
	name, syntaxErr := sql.ParseType(text, sql.Postgres)
	if syntaxErr == nil {
		if t, err := planner.ResolveType(name); err == nil {
			return typeOID(t), nil
		}
	}
	if c, err := r.relationNamed(text); err == nil && c.rowType != 0 {
		return c.rowType, nil
	}
	if syntaxErr != nil {
		return 0, sqlerr.New(sqlerr.SyntaxError, "invalid type name %q", column.Excerpt(text))
	}
	return 0, sqlerr.New(sqlerr.UndefinedObject, "type %q does not exist", column.Excerpt(text))
}

// procedureOID finds the one function of a name that fits.
func (r *Reader) procedureOID(text string, fits func(*procedure) bool) (oid, error) {
	schema, name, err := r.split(text)
	if err != nil {
		return 0, err
	}
	switch found := filter(proceduresNamed(name), fits); {
	case len(found) == 0 || schema != "" && schema != catalog.PostgresSchema:
		return 0, sqlerr.New(sqlerr.UndefinedFunction, "function %q does not exist", column.Excerpt(text))
	case len(found) > 1:
		return 0, sqlerr.New(sqlerr.AmbiguousFunction, "more than one function named %q", text)
	default:
		return found[0].oid, nil
	}
}

// signedProcedureOID finds a function written with the types of its arguments.
func (r *Reader) signedProcedureOID(text string) (oid, error) {
	name, list, opened := strings.Cut(text, "(")
	list, closed := strings.CutSuffix(strings.TrimSpace(list), ")")
	if !opened || !closed {
		return 0, sqlerr.New(sqlerr.InvalidTextRepresentation, "expected a list of types in parentheses")
	}
	var types []oid
	for _, written := range strings.FieldsFunc(strings.TrimSpace(list), func(c rune) bool { return c == ',' }) {
		id, err := r.typeOID(written)
		if err != nil {
			return 0, err
		}
		types = append(types, id)
	}
	return r.procedureOID(name, func(p *procedure) bool {
		return slices.EqualFunc(p.args, types, func(t *column.PGType, id oid) bool { return t.OID == id })
	})
}
