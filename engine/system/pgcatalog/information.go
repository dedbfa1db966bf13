package pgcatalog

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/pgch/pgch/catalog"
	"github.com/pgch/pgch/column"
)

// The tables of information_schema leave out other sessions' temporary objects, and those
// on which the reader has no privilege, so each statement lists their rows.

func yesNo(yes bool) string { return either(yes, "YES", "NO") }

// shown returns a list of the relations of some kinds that the session may see.
func shown(kinds ...string) func(*Reader) []*relation {
	return func(r *Reader) []*relation {
		return filter(ofKind(kinds...)(r.model()), func(c *relation) bool {
			return !r.Names.IsPrivate(c.schema.name) && (c.virtual != nil || r.Rights.May(catalog.Show, c.subject()))
		})
	}
}

// naming gives the three columns that name a relation: prefix_catalog, prefix_schema and prefix_name.
func naming[R any](prefix string, of func(R) *relation) values {
	return values{
		prefix + "_catalog": database,
		prefix + "_schema":  func(row R) any { return of(row).schema.name },
		prefix + "_name":    func(row R) any { return of(row).name },
	}
}

func itself(c *relation) *relation { return c }

func init() {
	provideLive("schemata", func(r *Reader) []*namespace {
		return filter(r.model().namespaces, func(n *namespace) bool {
			return n.id == 0 || r.Rights.May(catalog.Usage, n.id) || r.Rights.May(catalog.Create, n.id)
		})
	}, values{
		"catalog_name": database,
		"schema_name":  func(n *namespace) any { return n.name },
		"schema_owner": func(r *Reader, n *namespace) any { return r.Names.Catalog.RoleName(r.owner(n.id)) },
	})
	provideLive("tables", shown(kindTable, kindView), naming("table", itself).with(values{
		"table_type": func(c *relation) any {
			return either(catalog.IsTemporary(c.schema.name), "LOCAL TEMPORARY", either(c.kind == kindView, "VIEW", "BASE TABLE"))
		},
		"is_insertable_into": func(c *relation) any { return yesNo(c.table != nil) },
		"is_typed":           "NO",
	}))
	provideLive("views", shown(kindView), naming("table", itself).with(values{
		"view_definition":            (*Reader).viewDefinition,
		"check_option":               "NONE",
		"is_updatable":               "NO",
		"is_insertable_into":         "NO",
		"is_trigger_updatable":       "NO",
		"is_trigger_deletable":       "NO",
		"is_trigger_insertable_into": "NO",
	}))
	provideLive("sequences", func(r *Reader) []*relation {
		return filter(shown(kindSequence)(r), func(c *relation) bool { return c.counted.Identity.Serial })
	}, naming("sequence", itself).with(values{
		"data_type":               func(c *relation) any { return c.counted.Type.PGName() },
		"numeric_precision":       func(c *relation) any { return 8 * c.counted.Type.PG().Size },
		"numeric_precision_radix": 2,
		"numeric_scale":           0,
		"start_value":             func(c *relation) any { return fmt.Sprint(c.counted.Identity.Start) },
		"minimum_value":           func(c *relation) any { return fmt.Sprint(c.counted.Identity.Min) },
		"maximum_value":           func(c *relation) any { return fmt.Sprint(c.counted.Identity.Max) },
		"increment":               func(c *relation) any { return fmt.Sprint(c.counted.Identity.Increment) },
		"cycle_option":            func(c *relation) any { return yesNo(c.counted.Identity.Cycle) },
	}))
	provideFixed("information_schema_catalog_name", []oneRow{{}}, values{"catalog_name": database})
	provideFixed("character_sets", []oneRow{{}}, values{
		"character_set_name":      "UTF8",
		"character_repertoire":    "UCS",
		"form_of_use":             "UTF8",
		"default_collate_catalog": database,
		"default_collate_schema":  catalog.PostgresSchema,
		"default_collate_name":    "C",
	})
	provideFixed("collations", collations, values{
		"collation_catalog": database,
		"collation_schema":  catalog.PostgresSchema,
		"collation_name":    builtInName,
		"pad_attribute":     "NO PAD",
	})
	provideColumns()
	provideConstraints()
	provideViewUsage()
}

func shownColumns(r *Reader) (all []*attribute) {
	for _, c := range shown(kindTable, kindView)(r) {
		all = append(all, c.listAttributes()...)
	}
	return all
}

func provideColumns() {
	ofIdentity := func(value func(*catalog.Identity) any) func(*attribute) any {
		return func(a *attribute) any {
			if s := a.identity(); s != nil {
				return fmt.Sprint(value(s))
			}
			return nil
		}
	}
	provideLive("columns", shownColumns, naming("table", func(a *attribute) *relation { return a.of }).with(values{
		"column_name":              func(a *attribute) any { return a.name },
		"ordinal_position":         func(a *attribute) any { return a.number },
		"column_default":           func(r *Reader, a *attribute) any { return unlessZero(r.localized(a.defaultText())) },
		"is_nullable":              func(a *attribute) any { return yesNo(!a.notNull) },
		"data_type":                func(a *attribute) any { return standardTypeName(a.pg) },
		"character_maximum_length": func(a *attribute) any { return a.limits().characters },
		"character_octet_length":   func(a *attribute) any { return a.limits().octets },
		"numeric_precision":        func(a *attribute) any { return a.limits().precision },
		"numeric_precision_radix":  func(a *attribute) any { return a.limits().radix },
		"numeric_scale":            func(a *attribute) any { return a.limits().scale },
		"datetime_precision":       func(a *attribute) any { return a.limits().timeDigits },
		"udt_catalog":              database,
		"udt_schema":               catalog.PostgresSchema,
		"udt_name":                 func(a *attribute) any { return a.pg.Name },
		"dtd_identifier":           func(a *attribute) any { return strconv.Itoa(a.number) },
		"is_self_referencing":      "NO",
		"is_identity":              func(a *attribute) any { return yesNo(a.identity() != nil) },
		"identity_generation":      ofIdentity(func(s *catalog.Identity) any { return either(s.Always, "ALWAYS", "BY DEFAULT") }),
		"identity_start":           ofIdentity(func(s *catalog.Identity) any { return s.Start }),
		"identity_increment":       ofIdentity(func(s *catalog.Identity) any { return s.Increment }),
		"identity_maximum":         ofIdentity(func(s *catalog.Identity) any { return s.Max }),
		"identity_minimum":         ofIdentity(func(s *catalog.Identity) any { return s.Min }),
		"identity_cycle":           func(a *attribute) any { s := a.identity(); return yesNo(s != nil && s.Cycle) },
		"is_generated":             "NEVER",
		"is_updatable":             func(a *attribute) any { return yesNo(a.of.table != nil) },
	}))
}

func standardTypeName(t *column.PGType) string { return either(t.Category == 'A', "ARRAY", t.SQLName) }

// limits is how the standard describes a type. What does not apply is nil.
type limits struct{ characters, octets, precision, radix, scale, timeDigits any }

func (a *attribute) limits() limits { return limitsOf(a.pg, a.modifier) }

func limitsOf(t *column.PGType, modifier int32) limits {
	const mostOctets, octetsPerCharacter, microsecondDigits = 1 << 30, 4, 6
	declared, n := modifier >= 0, modifier-modifierHeader
	switch t.Name {
	case "text", "varchar", "bpchar":
		return limits{characters: when(declared, n), octets: either(declared, n*octetsPerCharacter, mostOctets)}
	case "int2", "int4", "int8":
		return limits{precision: 8 * t.Size, radix: 2, scale: 0}
	case "float4", "float8":
		return limits{precision: either(t.Size == 4, 24, 53), radix: 2}
	case "numeric":
		return limits{precision: when(declared, n>>16), radix: 10, scale: when(declared, n&0xffff)}
	case "date":
		return limits{timeDigits: 0}
	case "time", "timestamp", "timestamptz", "interval":
		return limits{timeDigits: either(declared, modifier, microsecondDigits)}
	}
	return limits{}
}

// standardConstraint is a constraint, or a NOT NULL as the check that the standard takes it for.
type standardConstraint struct {
	*constraint
	notNull *attribute
}

// constrained is a column of a constraint, counted from 1.
type constrained struct {
	standardConstraint
	name     string
	position int
}

func (r *Reader) standardConstraints(withNotNull bool) (all []standardConstraint) {
	for _, k := range r.model().constraints {
		if k.of.kind == kindTable && !r.Names.IsPrivate(k.of.schema.name) {
			all = append(all, standardConstraint{constraint: k})
		}
	}
	if withNotNull {
		for _, a := range filter(shownColumns(r), func(a *attribute) bool { return a.notNull }) {
			name := fmt.Sprintf("%d_%d_%d_not_null", a.of.schema.oid, a.of.oid, a.number)
			all = append(all, standardConstraint{&constraint{name: name, of: a.of}, a})
		}
	}
	return all
}

func constrainedColumns(constraints []standardConstraint) (all []constrained) {
	for _, k := range constraints {
		for i, number := range k.columns {
			if a := k.of.attribute(int(number)); a != nil {
				all = append(all, constrained{k, a.name, i + 1})
			}
		}
	}
	return all
}

func namingConstraint[R any](of func(R) *constraint) values {
	return values{
		"constraint_catalog": database,
		"constraint_schema":  func(row R) any { return of(row).of.schema.name },
		"constraint_name":    func(row R) any { return of(row).name },
	}
}

func provideConstraints() {
	isKey := func(k standardConstraint) bool { return k.index != nil }
	keys := func(r *Reader) []standardConstraint { return filter(r.standardConstraints(false), isKey) }
	named := namingConstraint(func(k standardConstraint) *constraint { return k.constraint })
	withTable := named.with(naming("table", func(k standardConstraint) *relation { return k.of }))
	provideLive("constraint_table_usage", keys, withTable)
	provideLive("table_constraints", func(r *Reader) []standardConstraint { return r.standardConstraints(true) }, withTable.with(values{
		"constraint_type":    func(k standardConstraint) any { return either(isKey(k), "PRIMARY KEY", "CHECK") },
		"is_deferrable":      "NO",
		"initially_deferred": "NO",
		"enforced":           "YES",
	}))
	provideLive("check_constraints", func(r *Reader) []standardConstraint {
		return slices.DeleteFunc(r.standardConstraints(true), isKey)
	}, named.with(values{
		"check_clause": func(k standardConstraint) any {
			if k.notNull != nil {
				return k.notNull.name + " IS NOT NULL"
			}
			return "(" + k.condition(false) + ")"
		},
	}))

	columns := namingConstraint(func(c constrained) *constraint { return c.constraint }).
		with(naming("table", func(c constrained) *relation { return c.of })).
		with(values{"column_name": func(c constrained) any { return c.name }})
	provideLive("constraint_column_usage", func(r *Reader) []constrained { return constrainedColumns(r.standardConstraints(false)) }, columns)
	provideLive("key_column_usage", func(r *Reader) []constrained { return constrainedColumns(keys(r)) }, columns.with(values{
		"ordinal_position": func(c constrained) any { return c.position },
	}))
}

type viewUse struct {
	view *relation
	use
}

func provideViewUsage() {
	uses := func(r *Reader) (all []viewUse) {
		for _, c := range filter(shown(kindView)(r), func(c *relation) bool { return c.view != nil }) {
			for _, u := range r.model().uses(c.view) {
				all = append(all, viewUse{c, u})
			}
		}
		return all
	}
	named := naming("view", func(u viewUse) *relation { return u.view }).with(naming("table", func(u viewUse) *relation { return u.of }))
	provideLive("view_table_usage", func(r *Reader) []viewUse {
		return slices.CompactFunc(uses(r), func(a, b viewUse) bool { return a.view == b.view && a.of == b.of })
	}, named)
	provideLive("view_column_usage", func(r *Reader) []viewUse {
		return filter(uses(r), func(u viewUse) bool { return u.of.attribute(int(u.number)) != nil })
	}, named.with(values{"column_name": func(u viewUse) any { return u.of.attribute(int(u.number)).name }}))
}
