package sql_test

import (
	"strings"
	"testing"

	"github.com/pgch/pgch/sql"
	"github.com/pgch/pgch/sqlerr"
)

func TestGroupingSets(t *testing.T) {
	for groupBy, want := range map[string]string{
		"a, b":                                  "",
		"()":                                    "()",
		"a, ROLLUP (b, (c, d))":                 "(abcd)(ab)(a)",
		"CUBE (a, b)":                           "(ab)(a)(b)()",
		"GROUPING SETS (a, ROLLUP (b)), (c, d)": "(acd)(bcd)(cd)",
		strings.Repeat("CUBE (a, b), ", 6) + "ROLLUP (c)": string(sqlerr.StatementTooComplex),
	} {
		statements, err := sql.Parse("SELECT GROUP BY "+groupBy, sql.Postgres)
		if err != nil {
			t.Fatal(err)
		}
		sets, err := statements[0].(*sql.Query).Body.(*sql.Select).GroupingSets()
		got := ""
		if err != nil {
			got = string(sqlerr.From(err).Code)
		}
		for _, set := range sets {
			got += "("
			for _, key := range set {
				got += sql.Format(key)
			}
			got += ")"
		}
		if got != want {
			t.Errorf("%s: got %s, want %s", groupBy, got, want)
		}
	}
}
