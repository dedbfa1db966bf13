package pgcatalog

import (
	"slices"
	"strings"

	"github.com/pgch/pgch/catalog"
	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/sql"
)

// pageBytes is PostgreSQL's block size, in which relpages counts.
const pageBytes = 8192

func relationOID(c *relation) any  { return c.oid }
func relationName(c *relation) any { return c.name }
func schemaName(c *relation) any   { return c.schema.name }
func hasIndexes(c *relation) any   { return c.indexed }
func isPopulated(c *relation) any  { return c.view == nil || !c.view.Unpopulated }

func storedRows(r *Reader, c *relation) any {
	rows, _ := r.size(c)
	return rows
}

func init() {
	provide("pg_namespace", func(m *model) []*namespace { return m.namespaces }, values{
		"oid":      func(n *namespace) any { return n.oid },
		"nspname":  func(n *namespace) any { return n.name },
		"nspowner": func(r *Reader, n *namespace) any { return r.owner(n.id) },
		"nspacl":   func(r *Reader, n *namespace) any { return when(n.id != 0, r.acl(n.id, catalog.SchemaPrivileges)) },
	})
	provide("pg_class", func(m *model) []*relation { return m.relations }, values{
		"oid":            relationOID,
		"relname":        relationName,
		"relnamespace":   func(c *relation) any { return c.schema.oid },
		"reltype":        func(c *relation) any { return c.rowType },
		"relowner":       func(r *Reader, c *relation) any { return r.owner(c.subject()) },
		"relacl":         func(r *Reader, c *relation) any { return when(c.id != 0, r.acl(c.id, catalog.StandardPrivileges)) },
		"relam":          func(c *relation) any { return c.accessMethod() },
		"relfilenode":    func(c *relation) any { return either(c.kind == kindView || c.virtual != nil, 0, c.oid) },
		"reltablespace":  func(c *relation) any { return either(c.isShared(), globalTablespaceOID, 0) },
		"relpages":       func(r *Reader, c *relation) any { _, bytes := r.size(c); return (bytes + pageBytes - 1) / pageBytes },
		"reltuples":      func(r *Reader, c *relation) any { return either(c.table == nil, -1, storedRows(r, c)) },
		"relhasindex":    hasIndexes,
		"relisshared":    func(c *relation) any { return c.isShared() },
		"relpersistence": func(c *relation) any { return c.persistence() },
		"relkind":        func(c *relation) any { return c.kind },
		"relnatts":       func(c *relation) any { return c.lastNumber() },
		"relchecks":      func(c *relation) any { return len(c.definition().Checks) },
		"relhasrules":    func(c *relation) any { return c.view != nil },
		"relispopulated": isPopulated,
		"relreplident":   func(c *relation) any { return either(c.virtual == nil && c.hasRows(), "d", "n") },
	})
	provide("pg_attribute", func(m *model) []*attribute { return m.attributes() }, values{
		"attrelid":      func(a *attribute) any { return a.of.oid },
		"attname":       func(a *attribute) any { return a.name },
		"atttypid":      func(a *attribute) any { return a.pg.OID },
		"attstattarget": -1,
		"attlen":        func(a *attribute) any { return a.pg.Size },
		"attnum":        func(a *attribute) any { return a.number },
		"attndims":      func(a *attribute) any { return isArray(a.pg) },
		"attcacheoff":   -1,
		"atttypmod":     func(a *attribute) any { return a.modifier },
		"attbyval":      func(a *attribute) any { return byValue(a.pg) },
		"attalign":      func(a *attribute) any { return factsOf(a.pg).align },
		"attstorage":    func(a *attribute) any { return factsOf(a.pg).storage },
		"attnotnull":    func(a *attribute) any { return a.notNull },
		"atthasdef":     func(a *attribute) any { return a.hasDefault() },
		"attidentity": func(a *attribute) any {
			s := a.identity()
			return either(s == nil, "", either(s != nil && s.Always, "a", "d"))
		},
		"attislocal":   true,
		"attcollation": func(a *attribute) any { return collationOf(a.pg) },
	})
	provide("pg_attrdef", (*model).defaults, values{
		"oid":     func(d columnDefault) any { return d.oid },
		"adrelid": func(d columnDefault) any { return d.of.oid },
		"adnum":   func(d columnDefault) any { return d.number },
		"adbin":   func(d columnDefault) any { return d.defaultText() },
	})
	provide("pg_index", ofKind(kindIndex), values{
		"indexrelid":   relationOID,
		"indrelid":     func(c *relation) any { return c.parent.oid },
		"indnatts":     func(c *relation) any { return c.lastNumber() },
		"indnkeyatts":  func(c *relation) any { return len(c.index.Keys) },
		"indisunique":  func(c *relation) any { return c.index.Constraint != 0 },
		"indisprimary": func(c *relation) any { return c.index.Constraint != 0 },
		"indimmediate": true,
		"indisvalid":   true,
		"indisready":   true,
		"indislive":    true,
		"indkey":       func(c *relation) any { return append(keyColumns(c.index), c.index.Include...) },
		"indcollation": func(c *relation) any { return mapped(c.keyTypes(), collationOf) },
		"indclass":     func(c *relation) any { return mapped(c.keyTypes(), operatorClassOf) },
		"indoption":    func(c *relation) any { return mapped(c.index.Keys, keyOptions) },
		"indexprs":     func(c *relation) any { return unlessZero(c.keyExpressions()) },
		"indpred":      func(c *relation) any { return unlessZero(c.predicate(false)) },
	})
	provide("pg_constraint", func(m *model) []*constraint { return m.constraints }, values{
		"oid":           func(k *constraint) any { return k.oid },
		"conname":       func(k *constraint) any { return k.name },
		"connamespace":  func(k *constraint) any { return k.of.schema.oid },
		"contype":       func(k *constraint) any { return either(k.check == nil, "p", "c") },
		"convalidated":  true,
		"conrelid":      func(k *constraint) any { return k.of.oid },
		"conindid":      func(k *constraint) any { return k.indexOID() },
		"confupdtype":   " ",
		"confdeltype":   " ",
		"confmatchtype": " ",
		"conislocal":    true,
		"connoinherit":  func(k *constraint) any { return k.check == nil },
		"conkey":        func(k *constraint) any { return when(len(k.columns) > 0, k.columns) },
		"conbin":        func(k *constraint) any { return unlessZero(k.condition(false)) },
	})
	provide("pg_sequence", ofKind(kindSequence), values{
		"seqrelid":     relationOID,
		"seqtypid":     func(c *relation) any { return c.counted.Type.PG().OID },
		"seqstart":     func(c *relation) any { return c.counted.Identity.Start },
		"seqincrement": func(c *relation) any { return c.counted.Identity.Increment },
		"seqmax":       func(c *relation) any { return c.counted.Identity.Max },
		"seqmin":       func(c *relation) any { return c.counted.Identity.Min },
		"seqcache":     1,
		"seqcycle":     func(c *relation) any { return c.counted.Identity.Cycle },
	})
	provide("pg_sequences", ofKind(kindSequence), values{
		"schemaname":    schemaName,
		"sequencename":  relationName,
		"sequenceowner": ownerName,
		"data_type":     func(c *relation) any { return c.counted.Type.PG().OID },
		"start_value":   func(c *relation) any { return c.counted.Identity.Start },
		"min_value":     func(c *relation) any { return c.counted.Identity.Min },
		"max_value":     func(c *relation) any { return c.counted.Identity.Max },
		"increment_by":  func(c *relation) any { return c.counted.Identity.Increment },
		"cycle":         func(c *relation) any { return c.counted.Identity.Cycle },
		"cache_size":    1,
	})
	provide("pg_rewrite", (*model).views, values{
		"oid":        func(c *relation) any { return c.ruleOID() },
		"rulename":   ruleName,
		"ev_class":   relationOID,
		"ev_type":    "1",
		"ev_enabled": "O",
		"is_instead": true,
		"ev_qual":    "<>",
		"ev_action":  func(c *relation) any { return sql.HideSecrets(c.view.Query, sql.Postgres) },
	})
	provide("pg_tables", ofKind(kindTable), values{
		"schemaname":  schemaName,
		"tablename":   relationName,
		"tableowner":  ownerName,
		"tablespace":  func(c *relation) any { return when(c.isShared(), "pg_global") },
		"hasindexes":  hasIndexes,
		"hasrules":    false,
		"hastriggers": false,
		"rowsecurity": false,
	})
	provide("pg_views", ofKind(kindView), values{
		"schemaname": schemaName,
		"viewname":   relationName,
		"viewowner":  ownerName,
		"definition": (*Reader).viewDefinition,
	})
	provide("pg_matviews", ofKind(kindMaterializedView), values{
		"schemaname":   schemaName,
		"matviewname":  relationName,
		"matviewowner": ownerName,
		"hasindexes":   hasIndexes,
		"ispopulated":  isPopulated,
		"definition":   (*Reader).viewDefinition,
	})
	provide("pg_indexes", ofKind(kindIndex), values{
		"schemaname": schemaName,
		"tablename":  func(c *relation) any { return c.parent.name },
		"indexname":  relationName,
		"indexdef":   func(r *Reader, c *relation) any { return r.indexDefinition(c, false) },
	})
}

const ruleName = "_RETURN"

// views returns the views, materialized or not, that have a stored query.
func (m *model) views() []*relation {
	return filter(m.relations, func(c *relation) bool { return c.view != nil })
}

// definition returns the relation's table, or an empty one.
func (c *relation) definition() *catalog.Table {
	if c.table == nil {
		return new(catalog.Table)
	}
	return c.table
}

func (c *relation) hasRows() bool  { return c.kind == kindTable || c.kind == kindMaterializedView }
func (c *relation) isShared() bool { return c.virtual != nil && c.virtual.shared }

func (c *relation) accessMethod() oid {
	name := either(c.hasRows(), "heap", "")
	if c.index != nil {
		name = c.index.Method
	}
	if i := slices.IndexFunc(accessMethods, func(m builtIn) bool { return m.name == name }); i >= 0 {
		return accessMethods[i].oid
	}
	return 0
}

func (c *relation) persistence() string {
	switch {
	case catalog.IsTemporary(c.schema.name):
		return "t"
	case c.parent != nil:
		return c.parent.persistence()
	}
	return either(c.definition().Unlogged, "u", "p")
}

// lastNumber returns the highest number that a column has or had.
func (c *relation) lastNumber() int {
	last := int(c.definition().LastColumnID)
	for _, a := range c.listAttributes() {
		last = max(last, a.number)
	}
	return last
}

func (c *relation) keyTypes() []*column.PGType {
	return mapped(c.listAttributes()[:len(c.index.Keys)], func(a *attribute) *column.PGType { return a.pg })
}

func keyOptions(k catalog.IndexKey) int {
	const descending, nullsFirst = 1, 2
	return either(k.Descending, descending, 0) | either(k.NullsFirst, nullsFirst, 0)
}

func (c *relation) keyExpressions() string {
	computed := filter(c.index.Keys, func(k catalog.IndexKey) bool { return k.Column == 0 })
	return strings.Join(mapped(computed, func(k catalog.IndexKey) string {
		return deparse(k.Expr, c.index.Settings, c.parent.columns, nil, false)
	}), ", ")
}

func (k *constraint) indexOID() oid {
	if k.index == nil {
		return 0
	}
	return k.index.oid
}
