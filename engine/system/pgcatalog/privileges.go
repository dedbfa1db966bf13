package pgcatalog

import (
	"slices"
	"strings"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/sqlerr"
)

var (
	tablePrivileges  = []string{"INSERT", "SELECT", "UPDATE", "DELETE", "TRUNCATE", "REFERENCES", "TRIGGER"}
	columnPrivileges = []string{"INSERT", "SELECT", "UPDATE", "REFERENCES"}
)

// finder looks for the object that a call names. An unknown name is an error, and an unknown OID is not.
type finder func(*Reader, arguments) (found bool, err error)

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
		{"has_tablespace_privilege", "tablespace text | tablespace oid", "'pg_default'", []string{"CREATE"}, func(_ *Reader, a arguments) (bool, error) {
			space, err := findTablespace(a)
			return space != 0, err
		}},
		{"pg_has_role", "role name | role oid", "'postgres'", []string{"USAGE", "MEMBER"}, findRole("role")},
	} {
		var forms []string
		for _, user := range []string{"", "user name, ", "user oid, "} {
			for object := range strings.SplitSeq(f.objects, " | ") {
				forms = append(forms, user+object+", privilege text")
			}
		}
		define(function{
			name: f.name, forms: strings.Join(forms, "|"), result: "bool", compute: hasPrivilege(f.privileges, f.find),
			description: "Whether a role has a privilege. Every role has them all.", example: f.name + "(" + f.example + ", '" + f.privileges[0] + "')", answer: "t",
		})
	}
}

func hasPrivilege(privileges []string, find finder) func(*Reader, arguments) (any, error) {
	return func(r *Reader, a arguments) (any, error) {
		isRole, everyone := true, a.isText("user") && a.text("user") == "public"
		if a.has("user") {
			var err error
			if isRole, err = findRole("user")(r, a); err != nil && !everyone {
				return nil, err
			}
		}
		found, err := find(r, a)
		if err != nil {
			return nil, err
		}
		for written := range strings.SplitSeq(a.text("privilege"), ",") {
			privilege := strings.TrimSuffix(strings.TrimSuffix(strings.ToUpper(strings.TrimSpace(written)), " WITH GRANT OPTION"), " WITH ADMIN OPTION")
			if !slices.Contains(privileges, privilege) {
				return nil, sqlerr.New(sqlerr.InvalidParameterValue, "unrecognized privilege type: %q", column.Excerpt(strings.TrimSpace(written)))
			}
		}
		return when(found, isRole), nil
	}
}

func findRelation(r *Reader, a arguments) (bool, error) {
	c, err := r.relationArgument(a)
	return c != nil, err
}

func findColumn(r *Reader, a arguments) (bool, error) {
	c, err := r.relationArgument(a)
	if c == nil {
		return false, err
	}
	if !a.isText("column") {
		return c.attribute(a.int("column")) != nil, nil
	}
	_, err = c.attributeNamed(a.text("column"))
	return err == nil, err
}

func findSchema(r *Reader, a arguments) (bool, error) {
	if !a.isText("schema") {
		return r.model().namespace(a.oid("schema")) != nil, nil
	}
	_, err := r.namespaceOID(a.text("schema"))
	return err == nil, err
}

func findRole(argument string) finder {
	return func(r *Reader, a arguments) (bool, error) {
		if !a.isText(argument) {
			_, found := r.roleName(a.oid(argument))
			return found, nil
		}
		_, err := r.roleOID(a.text(argument))
		return err == nil, err
	}
}

func findObject(t *column.Type) finder {
	return func(r *Reader, a arguments) (bool, error) {
		if !a.isText("object") {
			_, found := r.ObjectName(t, a.oid("object"))
			return found, nil
		}
		_, err := r.ObjectOID(t, a.text("object"))
		return err == nil, err
	}
}

func (r *Reader) findDatabase(a arguments) (bool, error) {
	if !a.isText("database") {
		return a.oid("database") == databaseOID, nil
	}
	if name := a.text("database"); name != r.Database && name != "postgres" {
		return false, sqlerr.New(sqlerr.InvalidCatalogName, "database %q does not exist", name)
	}
	return true, nil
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
