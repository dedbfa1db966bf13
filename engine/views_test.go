package engine

import (
	"fmt"
	"strings"
	"testing"

	"github.com/pgch/pgch/sqlerr"
)

// A definition as printed must give the view's rows, whatever has been renamed since.
func TestPrintedDefinitionsKeepTheirMeaning(t *testing.T) {
	c := newTester(t, `CREATE TABLE a (id integer, x integer); CREATE TABLE b (id integer, y integer);
		INSERT INTO a VALUES (1, 10), (2, 20); INSERT INTO b VALUES (1, 100)`)
	queries := []string{
		"SELECT * FROM a ORDER BY 1",
		"SELECT public.a.x, y FROM a JOIN b USING (id)",
		"SELECT * FROM a NATURAL JOIN b",
		"WITH a AS (SELECT x + 1 AS x FROM a) SELECT sum(x) FROM a",
		"SELECT q FROM a AS t (p, q) ORDER BY q",
		"SELECT count(*) FROM b",
		"SELECT y FROM b WHERE EXISTS (SELECT 1 FROM a WHERE x < y)",
	}
	rows := make([]string, len(queries))
	for i, query := range queries {
		rows[i] = c.run(fmt.Sprintf("CREATE VIEW v%d AS %s; SELECT * FROM v%[1]d", i, query))
	}
	for _, change := range []string{
		"ALTER TABLE a RENAME TO c; CREATE TABLE a (id text)",
		"ALTER TABLE c ADD y integer DEFAULT 0",
		"ALTER TABLE c RENAME x TO z; ALTER TABLE c RENAME id TO x",
		"CREATE SCHEMA s; ALTER TABLE b SET SCHEMA s",
	} {
		c.run(change)
		cat := c.engine.store.Catalog()
		for i, view := range cat.Views() {
			c.want("SELECT * FROM "+view.Name, rows[i])
			c.want(c.resolverOf(cat).Definition(view), rows[i])
		}
	}
}

func TestViewsNestOnlySoDeep(t *testing.T) {
	var script strings.Builder
	for i := range 300 {
		fmt.Fprintf(&script, "CREATE VIEW v%d AS SELECT n FROM v%d;", i+1, i)
	}
	c := newTester(t, "CREATE TABLE v0 (n integer)")
	c.fails(script.String(), sqlerr.StatementTooComplex)
}

func TestViewsTakeNoParameters(t *testing.T) {
	newTester(t, "").fails("CREATE VIEW v AS SELECT $1::integer", sqlerr.UndefinedParameter)
}
