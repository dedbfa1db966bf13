package pgcatalog

import (
	"fmt"
	"slices"
	"strings"

	"github.com/pgch/pgch/catalog"
	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/sqlerr"
)

// The examples of functions run in a database that has just these.
//
//	CREATE TABLE t (id serial PRIMARY KEY, n int DEFAULT 7 CONSTRAINT positive CHECK (n > 0));
//	COMMENT ON TABLE t IS 'a table'; COMMENT ON COLUMN t.n IS 'a column';
//	CREATE VIEW v AS SELECT 1 AS one;

func init() {
	defineDefinitions()
	defineComments()
	defineLookups()
	defineSizes()
	defineAbsent()
}

func defineDefinitions() {
	define(function{
		name: "format_type", forms: "type oid, modifier int4", result: "text", lenient: true, compute: formatTypeOf,
		description: "A type's name in SQL, with its modifier.", example: "format_type(1043, 12)", answer: "character varying(8)",
	}, function{
		name: "pg_get_expr", forms: "tree pg_node_tree, relation oid | tree pg_node_tree, relation oid, pretty bool", result: "text", compute: expressionOf,
		description: "The text of an expression in the catalogs.", example: "(SELECT pg_get_expr(adbin, adrelid) FROM pg_attrdef WHERE adnum = 2)", answer: "7",
	}, function{
		name: "pg_get_constraintdef", forms: "constraint oid | constraint oid, pretty bool", result: "text",
		description: "A constraint's definition.", example: "(SELECT pg_get_constraintdef(oid) FROM pg_constraint WHERE conname = 'positive')", answer: "CHECK ((n > 0))",
		compute: func(r *Reader, a arguments) (any, error) {
			if k := r.model().constraint(a.oid("constraint")); k != nil {
				return k.definition(a.flag("pretty")), nil
			}
			return nil, nil
		},
	}, function{
		name: "pg_get_indexdef", forms: "relation oid | relation oid, column int4, pretty bool", result: "text", compute: ofRelation(indexDefinitionOf),
		description: "The statement that makes an index, or one of its columns.", example: "pg_get_indexdef('t_pkey'::regclass, 1, true)", answer: "id",
	}, function{
		name: "pg_get_viewdef", forms: "relation text | relation text, pretty bool | relation oid | relation oid, pretty bool | relation oid, width int4", result: "text",
		description: "A view's query.", example: "pg_get_viewdef('v')", answer: " SELECT 1 AS one;",
		compute: ofRelation(func(r *Reader, c *relation, _ arguments) any { return r.viewDefinition(c) }),
	}, function{
		name: "pg_get_ruledef", forms: "rule oid | rule oid, pretty bool", result: "text",
		description: "The rule that stands for a view.", example: "(SELECT left(pg_get_ruledef(oid), 21) FROM pg_rewrite)", answer: `CREATE RULE "_RETURN"`,
		compute: func(r *Reader, a arguments) (any, error) {
			if c := r.model().relation(a.oid("rule") - firstRule); c != nil && c.view != nil {
				return fmt.Sprintf("CREATE RULE %q AS\n    ON SELECT TO %s DO INSTEAD %s", ruleName, either(a.flag("pretty"), r.spell(c), c.qualified()), r.viewDefinition(c)), nil
			}
			return nil, nil
		},
	}, function{
		name: "pg_get_serial_sequence", forms: "relation text, column text", result: "text", compute: serialSequenceOf,
		description: "The sequence that fills a serial or identity column.", example: "pg_get_serial_sequence('t', 'id')", answer: "public.t_id_seq",
	}, function{
		name: "pg_get_userbyid", forms: "role oid", result: "name",
		description: "A role's name.", example: "pg_get_userbyid(10)", answer: "postgres",
		compute: func(r *Reader, a arguments) (any, error) {
			if name, ok := r.roleName(a.oid("role")); ok {
				return name, nil
			}
			return fmt.Sprintf("unknown (OID=%d)", a.oid("role")), nil
		},
	}, function{
		name: "pg_get_function_result", forms: "function oid", result: "text", compute: ofProcedure(func(p *procedure) any { return p.resultText() }),
		description: "The type that a function returns.", example: "pg_get_function_result('int4in'::regproc)", answer: "integer",
	})
	for _, name := range []string{"pg_get_function_arguments", "pg_get_function_identity_arguments"} {
		define(function{
			name: name, forms: "function oid", result: "text", compute: ofProcedure(func(p *procedure) any { return p.argumentText() }),
			description: "The types that a function takes.", example: name + "('int4out'::regproc)", answer: "integer",
		})
	}
}

func formatTypeOf(r *Reader, a arguments) (any, error) {
	switch t := column.PGTypeOfOID(a.oid("type")); {
	case !a.has("type"):
		return nil, nil
	case a.oid("type") == 0:
		return "-", nil
	case t != nil && a.int("modifier") < 0 && strings.TrimPrefix(t.Name, "_") == "bpchar": // a bare character would mean character(1)
		return either(isArray(t), "bpchar[]", "bpchar"), nil
	}
	name, ok := r.typeName(a.oid("type"), int32(either(a.has("modifier"), a.int("modifier"), -1)))
	return either(ok, name, "???"), nil
}

// expressionOf relies on a pg_node_tree being the text that is not pretty.
func expressionOf(r *Reader, a arguments) (any, error) {
	text := r.localized(a.text("tree"))
	if c := r.model().relation(a.oid("relation")); c != nil && a.flag("pretty") && strings.HasPrefix(text, "(") {
		return deparse(text, catalog.Settings{}, c.columns, nil, true), nil
	}
	return text, nil
}

func indexDefinitionOf(r *Reader, c *relation, a arguments) any {
	switch number := a.int("column"); {
	case c.index == nil:
		return nil
	case number == 0:
		return r.indexDefinition(c, a.flag("pretty"))
	case c.attribute(number) == nil:
		return ""
	default:
		return c.indexColumns(a.flag("pretty"))[number-1]
	}
}

func (c *relation) attributeNamed(name string) (*attribute, error) {
	for _, a := range c.listAttributes() {
		if a.name == name {
			return a, nil
		}
	}
	return nil, sqlerr.New(sqlerr.UndefinedColumn, "column %q of relation %q does not exist", name, c.name)
}

func serialSequenceOf(r *Reader, a arguments) (any, error) {
	c, err := r.relationArgument(a)
	if err != nil {
		return nil, err
	}
	counted, err := c.attributeNamed(a.text("column"))
	if err != nil || c.table == nil || counted.definition.Identity == nil {
		return nil, err
	}
	return quote(c.schema.name) + "." + quote(counted.definition.Identity.Name), nil
}

func defineComments() {
	define(function{
		name: "obj_description", forms: "object oid, catalog name | object oid", result: "text", compute: commentOf,
		description: "The comment on an object.", example: "obj_description('t'::regclass, 'pg_class')", answer: "a table",
	}, function{
		name: "col_description", forms: "relation oid, column int4", result: "text",
		description: "The comment on a column.", example: "col_description('t'::regclass, 2)", answer: "a column",
		compute: ofRelation(func(_ *Reader, c *relation, a arguments) any {
			if col := c.attribute(a.int("column")); col != nil {
				return unlessZero(col.definition.Comment)
			}
			return when(a.int("column") == 0, unlessZero(c.comment))
		}),
	})
}

func commentOf(r *Reader, a arguments) (any, error) {
	m, id := r.model(), a.oid("object")
	in := func(name string) bool { return !a.has("catalog") || a.text("catalog") == name }
	if c := m.relation(id); c != nil && in("pg_class") {
		return unlessZero(c.comment), nil
	}
	if k := m.constraint(id); k != nil && in("pg_constraint") {
		return unlessZero(k.comment), nil
	}
	if in("pg_namespace") {
		if n := m.namespace(id); n != nil {
			return unlessZero(n.comment), nil
		}
	}
	if in("pg_proc") {
		if p := findProcedure(id); p != nil {
			return p.description, nil
		}
	}
	return nil, nil
}

func defineLookups() {
	for _, lookup := range [][3]string{
		{"regclass", "relation", "t"}, {"regtype", "type", "integer"}, {"regnamespace", "schema", "public"},
		{"regrole", "role", "postgres"}, {"regproc", "function", "int4in"}, {"regprocedure", "function with its argument types", "int4out(integer)"},
	} {
		t := typeNamed(lookup[0]).Type
		define(function{
			name: "to_" + lookup[0], forms: "name text", result: lookup[0],
			description: "Finds a " + lookup[1] + " by name, or gives NULL.", example: "to_" + lookup[0] + "('" + lookup[2] + "')", answer: lookup[2],
			compute: func(r *Reader, a arguments) (any, error) {
				id, err := r.ObjectOID(t, a.text("name"))
				if err != nil && slices.Contains(notFound, sqlerr.From(err).Code) {
					return nil, nil
				}
				return id, err
			},
		})
	}
	visible := func(kind, object, example string, compute func(*Reader, arguments) (any, error)) {
		define(function{
			name: "pg_" + kind + "_is_visible", forms: object + " oid", result: "bool", compute: compute,
			description: "Whether the search path finds the " + kind + " by its bare name.", example: "pg_" + kind + "_is_visible(" + example + ")", answer: "t",
		})
	}
	visible("table", "relation", "'t'::regclass", ofRelation(func(r *Reader, c *relation, _ arguments) any { return r.visible(c) }))
	visible("function", "function", "'int4in'::regproc", ofProcedure(func(*procedure) any { return true }))
	visible("type", "type", "23", func(r *Reader, a arguments) (any, error) {
		if column.PGTypeOfOID(a.oid("type")) != nil {
			return true, nil
		}
		c := r.model().ofRowType(a.oid("type"))
		return when(c != nil, c != nil && r.visible(c)), nil
	})
	// All of these are in pg_catalog, which is always searched.
	for _, kind := range []string{"collation", "conversion", "opclass", "operator", "opfamily", "statistics_obj", "ts_config", "ts_dict", "ts_parser", "ts_template"} {
		visible(kind, "object", "100", always(true))
	}
}

var notFound = []sqlerr.Code{sqlerr.UndefinedTable, sqlerr.UndefinedObject, sqlerr.UndefinedFunction, sqlerr.AmbiguousFunction, sqlerr.InvalidSchemaName}

func defineSizes() {
	bytes := ofRelation(func(r *Reader, c *relation, a arguments) any {
		_, bytes := r.size(c)
		return either(!a.has("fork") || a.text("fork") == "main", bytes, 0)
	})
	const stored = "The bytes in a table's parts."
	define(function{
		name: "pg_relation_size", forms: "relation regclass | relation regclass, fork text", result: "int8", compute: bytes,
		description: stored, example: "pg_relation_size('t')", answer: "0",
	}, function{
		name: "pg_table_size", forms: "relation regclass", result: "int8", compute: bytes,
		description: stored, example: "pg_table_size('t')", answer: "0",
	}, function{
		name: "pg_total_relation_size", forms: "relation regclass", result: "int8", compute: bytes,
		description: stored, example: "pg_total_relation_size('t')", answer: "0",
	}, function{
		name: "pg_indexes_size", forms: "relation regclass", result: "int8", compute: ofRelation(func(*Reader, *relation, arguments) any { return 0 }),
		description: "0, since indexes are inside the parts.", example: "pg_indexes_size('t')", answer: "0",
	}, function{
		name: "pg_database_size", forms: "database name | database oid", result: "int8",
		description: "The bytes in all parts.", example: "pg_database_size('postgres')", answer: "0",
		compute: func(r *Reader, a arguments) (any, error) {
			found, err := r.findDatabase(a)
			return when(found != nil, r.totalSize()), err
		},
	}, function{
		name: "pg_tablespace_size", forms: "tablespace name | tablespace oid", result: "int8",
		description: "The bytes in all parts, for pg_default.", example: "pg_tablespace_size('pg_default')", answer: "0",
		compute: func(r *Reader, a arguments) (any, error) {
			space, err := findTablespace(a)
			return when(space != 0, either(space == defaultTablespaceOID, r.totalSize(), 0)), err
		},
	}, function{
		name: "pg_tablespace_location", forms: "tablespace oid", result: "text", compute: always(""),
		description: "Empty, since everything is in the data folder.", example: "pg_tablespace_location(1663) = ''", answer: "t",
	}, function{
		name: "pg_stat_get_numscans", forms: "relation oid", result: "int8", compute: always(0),
		description: "0, since scans are not counted.", example: "pg_stat_get_numscans('t'::regclass)", answer: "0",
	}, function{
		name: "pg_stat_get_live_tuples", forms: "relation oid", result: "int8", compute: ofRelation(func(r *Reader, c *relation, _ arguments) any { return storedRows(r, c) }),
		description: "The rows that a table stores.", example: "pg_stat_get_live_tuples('t'::regclass)", answer: "0",
	})
}

func (r *Reader) totalSize() (total int64) {
	for _, c := range r.model().relations {
		_, bytes := r.size(c)
		total += bytes
	}
	return total
}

// defineAbsent adds the functions that tools apply to kinds of object that pgch has none of.
func defineAbsent() {
	for name, forms := range map[string]string{
		"pg_get_partkeydef":               "relation oid",
		"pg_get_partition_constraintdef":  "relation oid",
		"pg_get_statisticsobjdef":         "statistics oid",
		"pg_get_statisticsobjdef_columns": "statistics oid",
		"pg_get_triggerdef":               "trigger oid | trigger oid, pretty bool",
		"pg_get_function_sqlbody":         "function oid",
		"pg_get_functiondef":              "function oid",
		"pg_relation_filepath":            "relation regclass",
	} {
		define(function{name: name, forms: forms, result: "text", compute: always(nil), description: "NULL, since pgch has no such thing.", example: name + "(1) IS NULL", answer: "t"})
	}
	define(function{
		name: "shobj_description", forms: "object oid, catalog name", result: "text", compute: always(nil),
		description: "NULL, since databases and roles have no comments.", example: "shobj_description(5, 'pg_database') IS NULL", answer: "t",
	}, function{
		name: "pg_relation_is_publishable", forms: "relation regclass", result: "bool", compute: ofRelation(func(*Reader, *relation, arguments) any { return false }),
		description: "False, since there is no logical replication.", example: "pg_relation_is_publishable('t')", answer: "f",
	})
}
