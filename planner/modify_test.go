package planner_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/pgch/pgch/planner"
	"github.com/pgch/pgch/sql"
	"github.com/pgch/pgch/sqlerr"
	"github.com/pgch/pgch/vexec"
)

func TestModify(t *testing.T) {
	d := newDatabase()
	for text, want := range map[string]string{
		"DELETE FROM l WHERE v = 5":                                                            "1",
		"DELETE FROM l x USING r WHERE x.k = r.k AND v IS NULL RETURNING w":                    "4,2 | 4,3",
		"UPDATE l SET k = v, v = k WHERE v = 5 RETURNING v * 10":                               "1,5,2,b,20",
		"UPDATE l SET (v, s) = (SELECT max(w), 'z' FROM r WHERE r.k = l.k) WHERE s = 'a'":      "0,1,NULL,z | 4,4,3,z",
		"WITH m AS (SELECT max(w) FROM r) UPDATE l SET v = max FROM m WHERE k = 1 RETURNING *": "0,1,7,a,1,7,a,7",
		"UPDATE l SET v = 1, v = 2":                                                            "42601",
		"UPDATE l SET nothing = 1":                                                             "42703",
		"UPDATE l SET v = s":                                                                   "42804",
		"UPDATE l SET v = max(v)":                                                              "42803",
		"UPDATE l SET v = 1 FROM l":                                                            "42712",
		"DELETE FROM l RETURNING count(*)":                                                     "42803",
	} {
		var target *sql.Target
		var set []sql.Assignment
		switch statement := must(sql.Parse(text, sql.Postgres))[0].(type) {
		case *sql.Update:
			target, set = &statement.Target, statement.Set
		case *sql.Delete:
			target = &statement.Target
		}
		var got string
		if p, err := planner.Modify(d.context(false), target, must(d.Relation("", "l")), set); err != nil {
			got = string(sqlerr.From(err).Code)
		} else {
			got = strings.Join(slices.Sorted(slices.Values(must(rowsOf(&p.Plan, &vexec.Env{Storage: d})))), " | ")
		}
		if got != want {
			t.Errorf("%s: got %s, want %s", text, got, want)
		}
	}
}
