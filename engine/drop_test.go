package engine

import (
	"testing"

	"github.com/pgch/pgch/sqlerr"
)

const chainOfViews = `CREATE TABLE s (a Int32); CREATE TABLE lookup AS s; CREATE TABLE t AS s;
	CREATE MATERIALIZED VIEW first ENGINE = MergeTree ORDER BY a AS SELECT a FROM s WHERE a NOT IN (SELECT a FROM lookup);
	CREATE MATERIALIZED VIEW second TO t AS SELECT a FROM first; INSERT INTO s VALUES (1)`

func TestDropProtectsViews(t *testing.T) {
	c := newTester(t, chainOfViews)
	for name, view := range map[string]string{"s": "first", "lookup": "first", "first": "second", "t": "second", "s, first": "second"} {
		c.fails("DROP TABLE "+name, sqlerr.DependentObjectsStillExist, view)
	}
	c.fails("DROP VIEW s", sqlerr.WrongObjectType)
	c.fails("DROP TABLE second, missing", sqlerr.UndefinedTable, `table "missing"`)
	c.run("DROP TABLE IF EXISTS missing, first, second")
	c.noticed("skipping")
	c.want("SHOW TABLES", "lookup|s|t")
	if tables := c.engine.store.Catalog().Tables(); len(tables) != 3 {
		t.Errorf("a view's own target outlived it: %v", tables)
	}
}

func TestDropCascades(t *testing.T) {
	c := newTester(t, chainOfViews)
	c.run("DROP TABLE lookup CASCADE")
	c.noticed("2 other objects")
	c.want("SHOW TABLES", "s|t")
	c.want("INSERT INTO s VALUES (2); SELECT * FROM t", "1")
}

func TestTruncateLeavesViewsAlone(t *testing.T) {
	c := newTester(t, chainOfViews)
	c.want("TRUNCATE s, first; SELECT (SELECT count() FROM s), (SELECT count() FROM first), (SELECT count() FROM t)", "0,0,1")
}
