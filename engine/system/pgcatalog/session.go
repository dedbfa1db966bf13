package pgcatalog

import (
	"strings"

	"github.com/pgch/pgch/catalog"
)

func init() {
	of := func(f func(*Reader, arguments) any) func(*Reader, arguments) (any, error) {
		return func(r *Reader, a arguments) (any, error) { return f(r, a), nil }
	}
	define(function{
		name: "current_schema", result: "name", compute: of(func(r *Reader, _ arguments) any { return unlessZero(r.Names.Current()) }),
		description: "The schema in which new tables are made.", example: "current_schema()", answer: "public",
	}, function{
		name: "current_schemas", forms: "implicit bool", result: "name[]", compute: of(func(r *Reader, a arguments) any { return r.Names.Schemas(a.flag("implicit")) }),
		description: "The schemas of the search path that exist, with or without those that are always searched.", example: "current_schemas(true)", answer: "{pg_catalog,public}",
	}, function{
		name: "currentDatabase", result: "text",
		description: "The current schema, as the system tables name it.", example: "currentDatabase()", answer: "default",
		compute: of(func(r *Reader, _ arguments) any {
			schema := r.Names.Current()
			return either(schema == catalog.DefaultSchema, "default", schema)
		}),
	}, function{
		name: "pg_my_temp_schema", result: "oid", compute: of(func(r *Reader, _ arguments) any { id, _ := r.namespaceOID(r.Names.Temporary); return id }),
		description: "The session's temporary schema, or 0.", example: "pg_my_temp_schema()", answer: "0",
	}, function{
		name: "pg_is_other_temp_schema", forms: "schema oid", result: "bool",
		description: "Whether a schema is another session's temporary one.", example: "pg_is_other_temp_schema(11)", answer: "f",
		compute: of(func(r *Reader, a arguments) any {
			n := r.model().namespace(a.oid("schema"))
			return n != nil && r.Names.IsPrivate(n.name)
		}),
	}, function{
		name: "pg_backend_pid", result: "int4", compute: of(func(r *Reader, _ arguments) any { return r.PID }),
		description: "The session's number, as a cancel request gives it.", example: "pg_backend_pid() > 0", answer: "t",
	}, function{
		name: "pg_postmaster_start_time", result: "timestamptz", compute: of(func(r *Reader, _ arguments) any { return r.Server.Started }),
		description: "When the server started.", example: "pg_postmaster_start_time() <= now()", answer: "t",
	}, function{
		name: "pg_is_in_recovery", result: "bool", compute: always(false),
		description: "False, since the server is not a standby.", example: "pg_is_in_recovery()", answer: "f",
	}, function{
		name: "pg_advisory_unlock_all", result: "void", compute: always(""),
		description: "Does nothing, since there are no advisory locks. Pools call it.", example: "pg_advisory_unlock_all() IS NULL", answer: "f",
	}, function{
		name: "pg_char_to_encoding", forms: "encoding name", result: "int4",
		description: "The number of an encoding, or -1 for one that pgch lacks.", example: "pg_char_to_encoding('UTF8')", answer: "6",
		compute: of(func(_ *Reader, a arguments) any {
			return either(strings.EqualFold(a.text("encoding"), "UTF8"), utf8Encoding, -1)
		}),
	}, function{
		name: "pg_encoding_to_char", forms: "encoding int4", result: "name",
		description: "The name of an encoding, or nothing for one that pgch lacks.", example: "pg_encoding_to_char(6)", answer: "UTF8",
		compute: of(func(_ *Reader, a arguments) any { return either(a.int("encoding") == utf8Encoding, "UTF8", "") }),
	})
	for _, name := range []string{"getdatabaseencoding", "pg_client_encoding"} {
		define(function{name: name, result: "name", compute: always("UTF8"), description: "The one encoding, UTF8.", example: name + "()", answer: "UTF8"})
	}
}
