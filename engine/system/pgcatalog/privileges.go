package pgcatalog

import (
	"slices"
	"strings"

	"github.com/pgch/pgch/catalog"
	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/sqlerr"
)

var (
	tablePrivileges  = []string{"INSERT", "SELECT", "UPDATE", "DELETE", "TRUNCATE", "REFERENCES", "TRIGGER"}
	columnPrivileges = []string{"INSERT", "SELECT", "UPDATE", "REFERENCES"}
)

// judge says whether a role has a privilege on some object and, with option, may pass it on.
type judge func(role catalog.Rights, privilege string, option bool) bool

// finder looks for the object that a call names. An unknown name is an error, and an unknown OID gives nil.
type finder func(*Reader, arguments) (judge, error)

// stored judges by an object's grants.
func stored(id catalog.ID) judge {
	return func(role catalog.Rights, privilege string, option bool) bool {
		held, grantable := role.On(id)
		return either(option, grantable, held)&catalog.PrivilegeNamed(either(privilege == "TEMP", "TEMPORARY", privilege)) != 0
	}
}

// builtInTo judges an object on which every role has some privileges, and only superusers have more.
func builtInTo(everyone ...string) judge {
	return func(role catalog.Rights, privilege string, option bool) bool {
		return role.Superuser() || !option && slices.Contains(everyone, privilege)
	}
}

func init() {
	const byRelation = "relation text | relation oid"
	for _, f := range []struct {
		name, objects, example string
		privileges             []string
		find                   finder
	}{
		{"has_table_privilege", byRelation, "'t'", tablePrivileges, findRelation},
		{"has_any_column_privilege", byRelation, "'t'", columnPrivileges, findRelation},
		{"has_column_privilege", "relation text, column text | relation text, column int2 | relation oid, column text | relation oid, column int2", "'t', 'n'", columnPrivileges, findColumn},
		{"has_sequence_privilege", byRelation, "'t_id_seq'", []string{"USAGE", "SELECT", "UPDATE"}, findRelation},
		{"has_schema_privilege", "schema text | schema oid", "'public'", []string{"USAGE", "CREATE"}, findSchema},
		{"has_database_privilege", "database text | database oid", "'postgres'", []string{"CONNECT", "CREATE", "TEMPORARY", "TEMP"}, (*Reader).findDatabase},
		{"has_function_privilege", "object text | object oid", "'now()'", []string{"EXECUTE"}, findObject(column.TypeRegProcedure)},
		{"has_type_privilege", "object text | object oid", "'text'", []string{"USAGE"}, findObject(column.TypeRegType)},
		{"has_tablespace_privilege", "tablespace text | tablespace oid", "'pg_default'", []string{"CREATE"}, func(_ *Reader, a arguments) (judge, error) {
			space, err := findTablespace(a)
			return either(space != 0, builtInTo(), nil), err
		}},
		{"pg_has_role", "role name | role oid", "'postgres'", []string{"USAGE", "MEMBER"}, findRole},
	} {
		var forms []string
		for _, user := range []string{"", "user name, ", "user oid, "} {
			for object := range strings.SplitSeq(f.objects, " | ") {
				forms = append(forms, user+object+", privilege text")
			}
		}
		define(function{
			name: f.name, forms: strings.Join(forms, "|"), result: "bool", compute: hasPrivilege(f.privileges, f.find),
			description: "Whether a role, or else the current one, has any of some privileges.", example: f.name + "(" + f.example + ", '" + f.privileges[0] + "')", answer: "t",
		})
	}
}

func hasPrivilege(privileges []string, find finder) func(*Reader, arguments) (any, error) {
	return func(r *Reader, a arguments) (any, error) {
		role := r.Rights
		if a.isText("user") && a.text("user") == "public" {
			role = r.Names.Catalog.RightsOf(catalog.Public)
		} else if a.has("user") {
			id, err := r.roleArgument(a, "user")
			if err != nil {
				return nil, err
			}
			role = r.Names.Catalog.RightsOf(id)
		}
		has, err := find(r, a)
		if err != nil {
			return nil, err
		}
		var some bool
		for written := range strings.SplitSeq(a.text("privilege"), ",") {
			whole := strings.ToUpper(strings.TrimSpace(written))
			privilege := strings.TrimSuffix(strings.TrimSuffix(whole, " WITH GRANT OPTION"), " WITH ADMIN OPTION")
			if !slices.Contains(privileges, privilege) {
				return nil, sqlerr.New(sqlerr.InvalidParameterValue, "unrecognized privilege type: %q", column.Excerpt(strings.TrimSpace(written)))
			}
			some = some || has != nil && has(role, privilege, privilege != whole)
		}
		return when(has != nil, some), nil
	}
}

func (c *relation) judge() judge {
	switch {
	case c == nil:
		return nil
	case c.virtual != nil && c.virtual.holdsPasswords():
		return builtInTo()
	case c.virtual != nil:
		return builtInTo("SELECT")
	case c.kind == kindSequence: // whoever may insert draws from it
		return func(role catalog.Rights, _ string, option bool) bool {
			return stored(c.subject())(role, "INSERT", option)
		}
	}
	return stored(c.subject())
}

func findRelation(r *Reader, a arguments) (judge, error) {
	c, err := r.relationArgument(a)
	return c.judge(), err
}

func findColumn(r *Reader, a arguments) (judge, error) {
	c, err := r.relationArgument(a)
	if c == nil {
		return nil, err
	}
	if !a.isText("column") {
		return either(c.attribute(a.int("column")) != nil, c.judge(), nil), nil
	}
	_, err = c.attributeNamed(a.text("column"))
	return c.judge(), err
}

func findSchema(r *Reader, a arguments) (_ judge, err error) {
	var id oid
	if !a.isText("schema") {
		id = a.oid("schema")
	} else if id, err = r.namespaceOID(a.text("schema")); err != nil {
		return nil, err
	}
	n := r.model().namespace(id)
	if n == nil {
		return nil, nil
	}
	return either(n.id == 0, builtInTo("USAGE"), stored(n.id)), nil
}

func (r *Reader) roleArgument(a arguments, name string) (catalog.RoleID, error) {
	if !a.isText(name) {
		return catalog.RoleID(a.oid(name)), nil
	}
	id, err := r.roleOID(a.text(name))
	return catalog.RoleID(id), err
}

func findRole(r *Reader, a arguments) (judge, error) {
	id, err := r.roleArgument(a, "role")
	if r.Names.Catalog.RoleByID(id) == nil {
		return nil, err
	}
	return func(role catalog.Rights, privilege string, option bool) bool {
		return either(option, role.Administers, either(privilege == "MEMBER", role.MayBecome, role.Has))(id)
	}, nil
}

func findObject(t *column.Type) finder {
	return func(r *Reader, a arguments) (judge, error) {
		has := builtInTo("EXECUTE", "USAGE")
		if !a.isText("object") {
			_, found := r.ObjectName(t, a.oid("object"))
			return either(found, has, nil), nil
		}
		_, err := r.ObjectOID(t, a.text("object"))
		return has, err
	}
}

func (r *Reader) findDatabase(a arguments) (judge, error) {
	if !a.isText("database") {
		return either(a.oid("database") == databaseOID, stored(catalog.Server), nil), nil
	}
	name := a.text("database")
	if name == r.Database || name == "postgres" {
		return stored(catalog.Server), nil
	}
	if schema := r.Names.Catalog.Schema(name); schema != nil {
		return stored(schema.ID), nil
	}
	return nil, sqlerr.New(sqlerr.InvalidCatalogName, "database %q does not exist", name)
}

// findTablespace returns 0 for an unknown OID.
func findTablespace(a arguments) (oid, error) {
	byName := a.isText("tablespace")
	for _, space := range tablespaces {
		if byName && space.name == a.text("tablespace") || !byName && space.oid == a.oid("tablespace") {
			return space.oid, nil
		}
	}
	if byName {
		return 0, sqlerr.New(sqlerr.UndefinedObject, "tablespace %q does not exist", a.text("tablespace"))
	}
	return 0, nil
}
