package engine

import (
	"strings"
	"testing"
	"time"

	"github.com/pgch/pgch/sqlerr"
	"github.com/pgch/pgch/vexec/dict"
	"github.com/pgch/pgch/vexec/fn"
)

const regions = `CREATE TABLE places (id UInt64, parent UInt64, name String) ENGINE = MergeTree ORDER BY id;
	INSERT INTO places VALUES (1, 0, 'World'), (2, 1, 'Asia'), (3, 2, 'Laos');
	CREATE DICTIONARY regions (id UInt64, parent UInt64 HIERARCHICAL, name String) PRIMARY KEY id
	SOURCE(CLICKHOUSE(TABLE 'places')) LAYOUT(HASHED()) LIFETIME(3600)`

func TestDictionaryExamplesHold(t *testing.T) {
	c := newTester(t, regions)
	for _, name := range fn.Names() {
		if f, _ := fn.Lookup(name); dict.Reads(name) && f.Example != "" {
			c.want("SELECT "+f.Example, f.Answer)
		}
	}
}

func TestADictionaryIsReloadedOnceItIsOld(t *testing.T) {
	c := newTester(t, regions)
	age := func() {
		for _, shared := range c.engine.dictionaries.shared {
			state := *shared.state.Load()
			state.Tried = state.Tried.Add(-time.Hour)
			shared.state.Store(&state)
		}
	}
	const status, has = "SELECT status, element_count, last_exception <> '' FROM system.dictionaries", "SELECT dictHas('regions', 4)"
	c.want(status, "NOT_LOADED,0,f")
	c.want(has, "0")
	c.run("INSERT INTO places VALUES (4, 2, 'Oman')")
	c.want(has, "0")
	age()
	c.want(has, "1")
	c.want(status, "LOADED,4,f")

	c.run(strings.NewReplacer("CREATE", "CREATE OR REPLACE", "'places'", "'places' WHERE '1 / (id - 5) < 9'").Replace(regions[strings.Index(regions, "CREATE DICT"):]))
	c.want(has, "1")
	c.run("INSERT INTO places VALUES (5, 2, 'Iran')")
	age()
	c.want(has, "1")
	c.want(status, "LOADED,4,t")
	c.fails("SYSTEM RELOAD DICTIONARY regions", sqlerr.DivisionByZero)
}

func TestADictionaryShowsOthersNoUncommittedRow(t *testing.T) {
	c := newTester(t, regions)
	c.run("BEGIN; INSERT INTO places VALUES (4, 2, 'Oman')")
	c.want("SELECT count(*) FROM regions", "3")
	c.run("CREATE DICTIONARY own (id UInt64) PRIMARY KEY id SOURCE(CLICKHOUSE(TABLE 'places')) LAYOUT(FLAT()) LIFETIME(0)")
	c.want("SELECT dictHas('own', 4)", "1")
	c.run("ROLLBACK")
	c.fails("SELECT dictHas('own', 4)", sqlerr.UndefinedObject)
}

func TestTheWorkersOfALoadShareADictionary(t *testing.T) {
	c := newTester(t, regions+`; CREATE TABLE visits (place UInt64) ENGINE = Null;
		CREATE MATERIALIZED VIEW named ENGINE = SummingMergeTree ORDER BY name AS
		SELECT dictGet('regions', 'name', place) AS name, count() AS n FROM visits GROUP BY name`)
	c.run("INSERT INTO visits SELECT 2 + number % 2 FROM numbers(3000000) SETTINGS max_threads = 4")
	c.want("SELECT name, sum(n) FROM named GROUP BY name ORDER BY name", "Asia,1500000|Laos,1500000")
}

func TestADictionaryKeepsItsDependencies(t *testing.T) {
	c := newTester(t, regions)
	c.run("ALTER TABLE places RENAME name TO label; ALTER TABLE places RENAME TO areas")
	c.want("SELECT dictGet(regions, 'name', 3)", "Laos")
	c.fails("DROP TABLE areas", sqlerr.DependentObjectsStillExist, "dictionary regions")
	c.run("CREATE VIEW v AS SELECT dictGet('public.regions', 'name', 1)")
	c.fails("DROP DICTIONARY regions", sqlerr.DependentObjectsStillExist, "view v")
	c.fails("DROP DICTIONARY v", sqlerr.WrongObjectType)
	c.run("DROP VIEW v; CREATE TABLE t (id UInt64, name String DEFAULT dictGet('regions', 'name', id))")
	c.fails("DROP DICTIONARY regions", sqlerr.DependentObjectsStillExist, "table t")
	c.run("DROP TABLE t; DROP DICTIONARY regions; DROP TABLE areas")
}

func TestBadDictionariesAreRefused(t *testing.T) {
	c := newTester(t, regions)
	const source = " PRIMARY KEY id SOURCE(CLICKHOUSE(TABLE 'places')) "
	for definition, code := range map[string]sqlerr.Code{
		"(id UInt64, missing String)" + source + "LAYOUT(FLAT())":                                 sqlerr.UndefinedColumn,
		"(id UInt64, name String HIERARCHICAL)" + source + "LAYOUT(FLAT())":                       sqlerr.InvalidObjectDefinition,
		"(id UInt64, parent UInt64 DEFAULT rand())" + source + "LAYOUT(FLAT())":                   sqlerr.InvalidObjectDefinition,
		"(id UInt64)" + source + "LAYOUT(RANGE_HASHED())":                                         sqlerr.InvalidObjectDefinition,
		"(id UInt64)" + source + "LAYOUT(IP_TRIE())":                                              sqlerr.FeatureNotSupported,
		"(id UInt64) PRIMARY KEY id SOURCE(FILE(PATH 'x' FORMAT 'CSV')) LAYOUT(FLAT())":           sqlerr.FeatureNotSupported,
		"(id UInt64) PRIMARY KEY id SOURCE(CLICKHOUSE(QUERY 'DROP TABLE places')) LAYOUT(FLAT())": sqlerr.InvalidObjectDefinition,
	} {
		c.fails("CREATE DICTIONARY d "+definition, code)
	}
	c.run("CREATE OR REPLACE DICTIONARY regions (id UInt64, name String EXPRESSION dictGet('regions', 'name', id))" + source + "LAYOUT(FLAT())")
	c.fails("SELECT dictHas('regions', 1)", sqlerr.InvalidObjectDefinition, "recursion")
}
