package planner_test

import (
	"testing"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/planner"
	"github.com/pgch/pgch/sqlerr"
	"github.com/pgch/pgch/vexec"
)

func describing(t *testing.T, d database, declared ...*column.Type) *planner.Context {
	ctx := d.context(false)
	ctx.Describe, ctx.ParamTypes = true, declared
	ctx.Run = func(vexec.Node, func(*column.Batch) error) error {
		t.Error("Describe ran a subquery")
		return nil
	}
	return ctx
}

func inferred(ctx *planner.Context) string { return list(ctx.InferredParams(), (*column.Type).PGName) }

func TestDescribeInfersParams(t *testing.T) {
	d := newDatabase()
	for text, want := range map[string]string{
		"SELECT $1, $3::date": "text, text, date",
		"SELECT toStartOfDay(ts, $2), toTimeZone(ts, $2) FROM events WHERE $1 IS NULL OR status = $1": "integer, text",
		"SELECT $1 + 1, $1": "integer",
		"SELECT 1 FROM events WHERE amount = ANY ($1) AND url LIKE ALL ($2) AND $3 = ANY (ARRAY[1, 2])":                 "numeric[], text[], integer",
		"SELECT ARRAY[k, $1], ARRAY[$2]::date[], ROW($3) FROM l":                                                        "integer, date, text",
		"SELECT sum(w) OVER (ORDER BY k RANGE $1 PRECEDING) FROM r":                                                     "bigint",
		"SELECT percentile_cont($1) WITHIN GROUP (ORDER BY w), string_agg('a', $2 ORDER BY k) FROM r":                   "double precision, text",
		"SELECT * FROM l WHERE k = $1 AND s LIKE $2 AND $3":                                                             "integer, text, boolean",
		"SELECT * FROM events WHERE ts BETWEEN $1 AND $2 AND amount > $3":                                               "timestamp with time zone, timestamp with time zone, numeric",
		"SELECT * FROM l WHERE k IN ($1, 2, $2) LIMIT $3 OFFSET $4":                                                     "integer, integer, bigint, bigint",
		"SELECT coalesce(v, $1), CASE WHEN $2 THEN $3 ELSE s END FROM l":                                                "integer, boolean, text",
		"SELECT k FROM l WHERE $1 IN (SELECT w FROM r) UNION ALL SELECT $2":                                             "integer, integer",
		"SELECT (SELECT max(w) FROM r WHERE k = $1) + $2":                                                               "integer, integer",
		"SELECT k + $1, count(*) FROM l GROUP BY k + $1 HAVING count(*) > $2":                                           "integer, bigint",
		"SELECT lag(v, $1, $2) OVER (ROWS $3 PRECEDING) FROM l":                                                         "bigint, integer, bigint",
		"SELECT * FROM generate_series(1, $1), numbers($2)":                                                             "integer, numeric",
		"SELECT date_trunc($1, ts), round(amount, $2), quantile($3)(status) FROM events GROUP BY 1, 2":                  "text, bigint, double precision",
		"SELECT regexp_replace(url, $1, $2), extract(year FROM $3::date), ts - $4::interval FROM events WHERE url ~ $1": "text, text, date, interval",
	} {
		ctx := describing(t, d)
		if _, err := planText(ctx, text); err != nil || inferred(ctx) != want {
			t.Errorf("%s: got %s (%v), want %s", text, inferred(ctx), err, want)
		}
	}
}

func TestDescribeKeepsDeclaredTypes(t *testing.T) {
	ctx := describing(t, newDatabase(), column.TypeInt64, nil)
	p := must(planText(ctx, "SELECT k + $1 FROM l WHERE v = $2"))
	if inferred(ctx) != "bigint, integer" || shownTypes(p.Fields) != "Nullable(Int64)" {
		t.Errorf("got parameters %s and columns %s", inferred(ctx), shownTypes(p.Fields))
	}
}

func TestDescribeInfersFromInsertTargets(t *testing.T) {
	d := newDatabase()
	ctx := describing(t, d)
	must(planner.Insert(ctx, must(parse(ctx, "SELECT $1, $2, s FROM l WHERE k = $3")), d[0].fields))
	if got := list(ctx.InferredParams(), (*column.Type).String); got != "DateTime, UInt64, Int32" {
		t.Errorf("got %s", got)
	}
}

func TestParamsAreConstantsWhenRun(t *testing.T) {
	d := newDatabase()
	ctx := d.context(false)
	ctx.Params = []*column.Vector{column.ConstInt(column.TypeInt32, 4), column.ConstNull(column.TypeInt32)}
	rows, err := d.answer(ctx, "SELECT w, coalesce($2, $1) FROM r WHERE k = $1 ORDER BY w LIMIT $1 - 3")
	if err != nil || len(rows) != 1 || rows[0] != "2,4" {
		t.Errorf("got %v, %v", rows, err)
	}
	if _, err := d.answer(ctx, "SELECT $3"); err == nil || sqlerr.From(err).Code != sqlerr.UndefinedParameter {
		t.Errorf("$3 of 2: got %v", err)
	}
}
