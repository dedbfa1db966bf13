package planner_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/pgch/pgch/planner"
	"github.com/pgch/pgch/tests/effort"
)

// generator writes queries that cannot fail, whose columns are the integers a and b.
type generator struct{ *rand.Rand }

func newGenerator(seed uint64) generator { return generator{rand.New(rand.NewPCG(seed, 1))} }

func (g generator) one(choices ...string) string { return choices[g.IntN(len(choices))] }

// fill replaces each $v with a value over columns, each $c with a condition and each $q with a query.
func (g generator) fill(template string, depth int, columns ...string) string {
	before, rest, found := strings.Cut(template, "$")
	if !found {
		return template
	}
	var part string
	switch rest[0] {
	case 'n':
		part = fmt.Sprint(g.IntN(5))
	case 'k':
		part = g.one(columns...)
	case 'q':
		part = g.query(depth - 1)
	case 'v':
		part = g.one("$k", "$k", "$k", "$k", "($k + $n)", "coalesce($k, $n)", "nullif($k, $n)", "($k % 2)", "(0 + $n)",
			"CASE WHEN $k <> 0 THEN 10 / ($n + 1) ELSE $k END")
	case 'c':
		part = g.one("$k = $k", "$v = $v", "$k > $n", "$k <= $n", "$k = $n", "$v IS NULL", "$k IS NOT NULL", "$k IN (1, 2, $n)",
			"$k NOT BETWEEN 1 AND $n", "($k < $n OR $k = $n)", "$n < 4", "$c AND $c", "$c AND $c")
	case 's':
		part = g.one("$c", "$c", "$c", "$c AND $k IN (SELECT a FROM ($q) s)", "$k NOT IN (SELECT b FROM ($q) s) AND $c",
			"($k IN (SELECT a FROM ($q) s) OR $c)", "$k >= (SELECT min(a) FROM ($q) s)",
			"EXISTS (SELECT FROM ($q) s WHERE s.a = $k AND s.b <> $k)", "$k NOT IN (SELECT s.b FROM ($q) s WHERE s.a = $k)",
			"$n > (SELECT count(*) FROM ($q) s WHERE s.a < $k)", "($c AND $k = $n OR $k = $k AND $c)")
	}
	return before + g.fill(part, depth, columns...) + g.fill(rest[1:], depth, columns...)
}

func (g generator) query(depth int) string {
	if depth <= 0 {
		return g.one("SELECT k AS a, v AS b FROM l", "SELECT k AS a, w AS b FROM r", "SELECT * FROM (VALUES (1, 2), (4, 2), (2, 0)) t (a, b)")
	}
	if g.IntN(3) == 0 {
		kind := g.one("INNER", "LEFT", "RIGHT", "FULL")
		return g.fill(g.one(
			"SELECT $v AS a, $v AS b FROM ($q) x "+kind+" JOIN ($q) y ON x.a = y.a AND $c WHERE $s",
			"SELECT $v AS a, $v AS b FROM ($q) x "+kind+" JOIN ($q) y ON x.b = y.a",
			"SELECT a, $v AS b FROM ($q) x "+kind+" JOIN ($q) y USING (a) WHERE a < $n + 1",
			"SELECT $v AS a, z.w AS b FROM ($q) x, ($q) y, r z WHERE x.a = z.k AND y.b = z.w AND $c",
		), depth, "x.a", "x.b", "y.a", "y.b")
	}
	return g.fill(g.one(
		"SELECT $v AS a, $v AS b FROM ($q) t WHERE $s",
		"SELECT $v AS a, $v AS b FROM ($q) t WHERE $s",
		"SELECT DISTINCT $v AS a, $v AS b FROM ($q) t",
		"SELECT $v AS a, max($v) AS b FROM ($q) t GROUP BY 1",
		"SELECT $v AS a, count(DISTINCT $v)::int AS b FROM ($q) t GROUP BY 1 HAVING count(*) > 0 OR $n > 2",
		"SELECT $v AS a, count(DISTINCT $v)::int AS b FROM ($q) t GROUP BY 1",
		"SELECT min($v) AS a, count(*)::int AS b FROM ($q) t WHERE $s",
		"SELECT $v AS a, $v AS b FROM ($q) t ORDER BY t.b DESC, t.a LIMIT $n OFFSET $n % 2",
		"SELECT a, (sum($v) OVER (PARTITION BY a ORDER BY $k))::int AS b FROM ($q) t",
		"($q) UNION ALL ($q)",
		"($q) UNION ($q)",
		"($q) EXCEPT ALL ($q)",
		"WITH c AS MATERIALIZED ($q) SELECT $v AS a, u.b FROM c t JOIN c u USING (a) WHERE $s",
		"SELECT $v AS a, u.b FROM ($q) t LEFT JOIN LATERAL (SELECT s.b FROM ($q) s WHERE s.a <= $k ORDER BY 1 LIMIT 2) u ON $c",
	), depth, "t.a", "t.b")
}

func TestRewritesKeepAnswers(t *testing.T) {
	d, names := newDatabase(), planner.Rewrites()
	for seed := range effort.Choose[uint64](100, 400) {
		text := newGenerator(seed).query(3)
		var want []string
		for i, disabled := range [][]string{names, nil, {names[seed%uint64(len(names))]}} {
			ctx := d.context(seed%4 == 0)
			ctx.Disabled = disabled
			got, err := d.answer(ctx, text)
			if slices.Sort(got); i == 0 {
				want = got
			}
			if err != nil || !slices.Equal(got, want) {
				t.Fatalf("seed %d without %v: %s\n got %v, %v\nwant %v", seed, disabled, text, got, err, want)
			}
		}
	}
}

func TestRewritesKeepGuards(t *testing.T) {
	checkAnswers(t, false,
		"SELECT v FROM l WHERE s <> 'a' AND 10 / v = 2", "5",
		"SELECT v FROM l JOIN r USING (k) WHERE 10 / v = 2", "5",
		"SELECT v FROM l, r WHERE l.k = r.k AND 10 / v = 2 AND 3 / w = 3", "5",
		"SELECT v FROM l LEFT JOIN r ON l.k = r.k AND 3 / w = 3 WHERE w > 0 AND 10 / v = 2", "5",
		"SELECT v FROM l JOIN r ON l.k = r.k AND 10 / v = w * 2", "5",
		"SELECT v FROM l WHERE k IN (SELECT k FROM r) AND 10 / v = 2", "5",
		"SELECT v FROM l GROUP BY v HAVING min(k) > 1 AND 10 / v = 2", "5",
		"SELECT q FROM (SELECT 10 / v AS q FROM l WHERE v > 0) t WHERE q = 2", "2",
		"SELECT 10 / v AS q FROM l WHERE v > 0 AND q = 2", "2",
		"SELECT v FROM (SELECT v FROM l ORDER BY v DESC NULLS LAST LIMIT 2) t WHERE 10 / v = 2", "5",
		"SELECT count(*) FROM (SELECT rand() AS x FROM numbers(100)) t WHERE x <> x", "0",
	)
}
