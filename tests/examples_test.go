package tests

import (
	"testing"

	"github.com/pgch/pgch/vexec/agg"
)

func TestEveryAggregateIsDescribedAndItsExampleHolds(t *testing.T) {
	t.Parallel()
	conn := startServer(t).connect().PgConn()
	for _, name := range agg.Names() {
		f, _ := agg.Lookup(name)
		if f.Signature == "" || f.Description == "" {
			t.Errorf("%s is not described", name)
		}
		r := record{words: []string{"query"}, sql: "SELECT " + f.Example + " FROM (VALUES (1), (2), (2), (7)) AS t(x)", rows: []string{f.Answer}}
		if err := r.check(r.run(t.Context(), conn, false), "none"); err != nil {
			t.Errorf("%s: %v", f.Example, err)
		}
	}
}
