package pgcatalog

import (
	"strconv"
	"time"

	"github.com/pgch/pgch/catalog"
	"github.com/pgch/pgch/column"
)

// builtIn is an object that PostgreSQL has under the same OID.
type builtIn struct {
	oid  oid
	name string
}

func builtInOID(b builtIn) any  { return b.oid }
func builtInName(b builtIn) any { return b.name }

const (
	btreeOID            oid = 403
	internalLanguageOID oid = 12
	utf8Encoding            = 6
)

var (
	accessMethods = []builtIn{{2, "heap"}, {btreeOID, "btree"}, {405, "hash"}, {783, "gist"}, {2742, "gin"}, {4000, "spgist"}, {3580, "brin"}}
	collations    = []builtIn{{defaultCollationOID, "default"}, {cCollationOID, "C"}, {951, "POSIX"}}
	tablespaces   = []builtIn{{defaultTablespaceOID, "pg_default"}, {globalTablespaceOID, "pg_global"}}
)

func init() {
	provideFixed("pg_am", accessMethods, values{
		"oid":    builtInOID,
		"amname": builtInName,
		"amtype": func(b builtIn) any { return either(b.name == "heap", "t", "i") },
	})
	provideFixed("pg_collation", collations, values{
		"oid":                 builtInOID,
		"collname":            builtInName,
		"collnamespace":       postgresSchemaOID,
		"collowner":           ownerOID,
		"collprovider":        func(b builtIn) any { return either(b.oid == defaultCollationOID, "d", "c") },
		"collisdeterministic": true,
		"collencoding":        -1,
		"collcollate":         func(b builtIn) any { return when(b.oid != defaultCollationOID, b.name) },
		"collctype":           func(b builtIn) any { return when(b.oid != defaultCollationOID, b.name) },
	})
	provideFixed("pg_tablespace", tablespaces, values{"oid": builtInOID, "spcname": builtInName, "spcowner": ownerOID})
	provideFixed("pg_language", []builtIn{{internalLanguageOID, "internal"}}, values{"oid": builtInOID, "lanname": builtInName, "lanowner": ownerOID})
	// The database has two names. Listing both would have tools read it twice.
	provideFixed("pg_database", []oneRow{{}}, values{
		"oid":            databaseOID,
		"datname":        database,
		"datdba":         ownerOID,
		"encoding":       utf8Encoding,
		"datlocprovider": "c",
		"datallowconn":   true,
		"datconnlimit":   -1,
		"dattablespace":  defaultTablespaceOID,
		"datacl":         func(r *Reader) any { return r.acl(catalog.Server, catalog.DatabasePrivileges) },
		"datcollate":     "C",
		"datctype":       "C.UTF-8",
	})
	provideLive("pg_settings", func(r *Reader) []Setting { return r.Session.Settings() }, values{
		"name":       func(s Setting) any { return s.Name },
		"setting":    func(s Setting) any { return s.Value },
		"unit":       func(s Setting) any { return unlessZero(s.Unit) },
		"category":   func(s Setting) any { return either(s.ReadOnly, "Preset Options", "Client Connection Defaults") },
		"short_desc": func(s Setting) any { return s.Description },
		"context":    func(s Setting) any { return either(s.ReadOnly, "internal", "user") },
		"vartype":    settingType,
		"source": func(s Setting) any {
			return either(s.Value != s.Reset, "session", either(s.Reset != s.Boot, "client", "default"))
		},
		"boot_val":        func(s Setting) any { return s.Boot },
		"reset_val":       func(s Setting) any { return s.Reset },
		"pending_restart": false,
	})
	provideLive("pg_prepared_statements", func(r *Reader) []PreparedStatement { return r.Session.PreparedStatements() }, values{
		"name":            func(p PreparedStatement) any { return p.Name },
		"statement":       func(p PreparedStatement) any { return p.Text },
		"prepare_time":    func(p PreparedStatement) any { return unlessZero(p.Prepared) },
		"parameter_types": func(p PreparedStatement) any { return mapped(p.Parameters, typeOID) },
		"from_sql":        func(p PreparedStatement) any { return p.FromSQL },
	})
	provideLive("pg_cursors", func(r *Reader) []Cursor { return r.Session.Cursors() }, values{
		"name":          func(c Cursor) any { return c.Name },
		"statement":     func(c Cursor) any { return c.Text },
		"is_holdable":   func(c Cursor) any { return c.Hold },
		"is_binary":     func(c Cursor) any { return c.Binary },
		"is_scrollable": func(c Cursor) any { return c.Scroll },
		"creation_time": func(c Cursor) any { return unlessZero(c.Created) },
	})
	provideLive("pg_stat_activity", func(r *Reader) []Backend { return r.Session.Backends() }, values{
		"datid":            databaseOID,
		"datname":          func(b Backend) any { return b.Database },
		"pid":              func(b Backend) any { return b.PID },
		"usesysid":         func(r *Reader, b Backend) any { id, _ := r.roleOID(b.User); return id },
		"usename":          func(b Backend) any { return b.User },
		"application_name": func(b Backend) any { return b.Application },
		"backend_start":    func(b Backend) any { return unlessZero(b.Started) },
		"xact_start":       func(b Backend) any { return unlessZero(b.Transaction) },
		"query_start":      func(b Backend) any { return unlessZero(b.QueryStart) },
		"state":            func(b Backend) any { return unlessZero(b.State) },
		"query":            func(b Backend) any { return b.Query },
		"wait_event_type":  whenQueued("Resource"),
		"wait_event":       whenQueued("MemoryQueue"),
		"backend_type":     "client backend",
	})
	provideStatistics()
	provideLive("pg_timezone_names", zonesNow, values{
		"name":       func(t time.Time) any { return t.Location().String() },
		"abbrev":     func(t time.Time) any { name, _ := t.Zone(); return name },
		"utc_offset": func(t time.Time) any { _, east := t.Zone(); return time.Duration(east) * time.Second },
		"is_dst":     func(t time.Time) any { return t.IsDST() },
	})
}

func whenQueued(text string) func(Backend) any {
	return func(b Backend) any { return when(b.Queued, text) }
}

// provideStatistics leaves NULL the counts of scans and writes, which nothing keeps.
func provideStatistics() {
	allTables := ofKind(kindTable, kindMaterializedView)
	userTables := func(m *model) []*relation {
		return filter(allTables(m), func(c *relation) bool { return c.virtual == nil })
	}
	named := values{"relid": relationOID, "schemaname": schemaName, "relname": relationName}
	counted := named.with(values{"n_live_tup": storedRows})
	provide("pg_stat_all_tables", allTables, counted)
	provide("pg_stat_user_tables", userTables, counted)
	provide("pg_statio_user_tables", userTables, named)
	provide("pg_stat_user_indexes", ofKind(kindIndex), values{
		"relid":        func(c *relation) any { return c.parent.oid },
		"indexrelid":   relationOID,
		"schemaname":   schemaName,
		"relname":      func(c *relation) any { return c.parent.name },
		"indexrelname": relationName,
		"idx_scan":     0,
	})
}

func settingType(s Setting) any {
	if _, err := strconv.Atoi(s.Boot); err == nil {
		return "integer"
	}
	return either(s.Boot == "on" || s.Boot == "off", "bool", "string")
}

// zonesNow returns the present moment in each time zone.
func zonesNow(*Reader) (all []time.Time) {
	now := time.Now()
	for _, name := range zoneNames() {
		if zone, err := column.LoadZone(name); err == nil {
			all = append(all, now.In(zone))
		}
	}
	return all
}
