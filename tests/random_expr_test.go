package tests

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
)

// kind is the type of a random expression, as the letter that stands for it in a form.
type kind byte

const (
	integerKind kind = 'i' // integer or bigint
	fixedKind   kind = 'f' // numeric, always with two decimals
	// Equal values of numericKind may print differently, as 1 and 1.00. SQL leaves
	// open which of them a group, a minimum or a LIMIT keeps, so none is ever a key.
	numericKind kind = 'n'
	textKind    kind = 't'
	dateKind    kind = 'd'
	booleanKind kind = 'b'
)

var (
	keyKinds = []kind{integerKind, integerKind, integerKind, fixedKind, textKind, textKind, dateKind, booleanKind}
	allKinds = append([]kind{numericKind, numericKind}, keyKinds...)

	typeNames = map[kind]string{
		integerKind: "integer", fixedKind: "numeric", numericKind: "numeric", textKind: "text", dateKind: "date", booleanKind: "boolean",
	}
	// literals are few, so that equal values are common.
	literals = map[kind][]string{
		integerKind: {"0", "1", "1", "2", "2", "3", "4", "7", "(-1)", "(-3)"},
		fixedKind:   {"0.00", "1.00", "2.00", "1.50", "2.25", "10.10", "(-0.75)"},
		numericKind: {"0.0", "1.0", "1.000", "0.5", "2.125", "3::numeric", "(-1.5)"},
		textKind:    {"''", "'a'", "'a'", "'b'", "'ab'", "'B'", "'a b '", "'é'"},
		dateKind:    {"DATE '2024-01-31'", "DATE '2024-02-01'", "DATE '2024-02-03'", "DATE '2024-02-29'", "DATE '2023-12-31'"},
		booleanKind: {"true", "false"},
	}
)

// A form is SQL with holes. {i}, {t} and the other kinds' letters take an
// expression, {x} one of the form's own kind, and {k} one of a kind chosen for
// the whole form. {a|b|c} takes one of its choices.
var hole = regexp.MustCompile(`\{[^{}]*\}`)

const comparison = "{=|=|<>|<|<=|>|>=}"

var (
	anyKindForms = []string{
		"CASE WHEN {b} THEN {x} ELSE {x} END", "CASE WHEN {b} THEN {x} WHEN {b} THEN {x} END",
		"CASE {k} WHEN {k} THEN {x} ELSE {x} END", "coalesce({x}, {x})", "nullif({x}, {x})", "{greatest|least}({x}, {x})",
	}
	forms = map[kind][]string{
		integerKind: {
			"({i} {+|-|*} {i})", "({i} {+|-} {i})", "({i} {/|%} nullif({i}, 0))", "({i} % {2|3})", "(- {i})", "abs({i})",
			"length({t})", "position({t} IN {t})", "({d} - {d})", "CAST({n} AS {integer|bigint})", "({b})::integer",
			"extract({year|month|day|dow} FROM {d})::integer",
		},
		fixedKind: {"({f} {+|-} {f})", "({f} {+|-|*} {i})", "(- {f})", "abs({f})", "round({n}, 2)", "CAST({n} AS numeric(16,2))"},
		numericKind: {
			"({n} {+|-|*} {n})", "({f} {+|*} {n})", "({n} / nullif({n}, 0))", "({f} {/|%} nullif({i}, 0))", "CAST({i} AS numeric)", "{f}",
			"{round|trunc|floor|ceil|abs|sign}({n})", "coalesce({f}, {i})", "CASE WHEN {b} THEN {f} ELSE {0|1|0.5} END",
		},
		textKind: {
			"({t} || {t})", "{lower|reverse|btrim}({t})", "substring({t} FROM {0|1|2} FOR {1|2})", "{left|right}({t}, {1|2|-1})",
			"replace({t}, {t}, {t})", "concat({t}, {k})", "CAST({k} AS text)", "CAST({n} AS text)",
		},
		dateKind: {"({d} {+|-} ({i} % 40)::integer)", "date_trunc('{week|month|year}', {d})::date", "({d} + interval '1 month')::date"},
		booleanKind: {
			"({k} " + comparison + " {k})", "({k} " + comparison + " {k})", "({i} " + comparison + " {i})", "({i} " + comparison + " {n})",
			"({n} " + comparison + " {f})", "({b} {AND|OR} {b})", "({b} {AND|OR} {b})", "(NOT {b})", "({k} IS {|NOT }NULL)",
			"({k} IS {|NOT }DISTINCT FROM {k})", "({b} IS {TRUE|FALSE|NOT TRUE|UNKNOWN})", "({k} {|NOT }BETWEEN {k} AND {k})",
			"({k} {|NOT }IN ({k}, {k}, {k}))", "({i} {|NOT }IN (1, 2, {3|NULL}))", "({t} {|NOT }LIKE '{a%|%b|_|%}')",
			"(({i}, {k}) " + comparison + " ({i}, {k}))", "({i} " + comparison + " {ANY|ALL} (ARRAY[{i}, {i}]))",
		},
	}
	// A sum of bigints is a numeric, so one that must be an integer is cast.
	aggregateForms = map[kind][]string{
		integerKind: {"count(*)", "count({k})", "sum(({i})::integer)", "{min|max}({i})", "bit_{or|and}({i})"},
		fixedKind:   {"{sum|min|max}({f})"},
		numericKind: {"avg({i})", "avg({f})", "sum({n})"},
		textKind:    {"{min|max}({t})"},
		dateKind:    {"{min|max}({d})"},
		booleanKind: {"bool_{and|or}({b})"},
	}
)

// value is a column, or an expression that stands where one could.
type value struct {
	sql  string
	kind kind
	// local values cannot be named in a subquery.
	local bool
}

// scope is what an expression may read.
type scope struct {
	own, outer []value
	// flat forbids subqueries.
	flat bool
}

// inner returns what a subquery sees of s.
func (s scope) inner() []value {
	return slices.DeleteFunc(slices.Concat(s.own, s.outer), func(v value) bool { return v.local })
}

// generator writes one query, whose result SQL defines fully.
type generator struct {
	*rand.Rand
	tables []table
	// budget is how many more tables the query may read, which bounds its cost.
	budget int
	names  int
}

func (g *generator) chance(percent int) bool { return g.IntN(100) < percent }

func oneOf[T any](g *generator, choices []T) T { return choices[g.IntN(len(choices))] }

// several returns from least to most results of next.
func several[T any](g *generator, least, most int, next func() T) []T {
	items := make([]T, least+g.IntN(most-least+1))
	for i := range items {
		items[i] = next()
	}
	return items
}

func (g *generator) name(prefix string) string {
	g.names++
	return fmt.Sprint(prefix, g.names)
}

func ofKind(values []value, k kind) []value {
	return slices.DeleteFunc(slices.Clone(values), func(v value) bool { return v.kind != k })
}

func list(values []value) string {
	texts := make([]string, len(values))
	for i, v := range values {
		texts[i] = v.sql
	}
	return strings.Join(texts, ", ")
}

// fill completes a form of kind k with expressions of the given depth.
func (g *generator) fill(form string, k kind, s scope, depth int) string {
	shared := oneOf(g, keyKinds)
	return hole.ReplaceAllStringFunc(form, func(h string) string {
		switch {
		case strings.Contains(h, "|"):
			return oneOf(g, strings.Split(h[1:len(h)-1], "|"))
		case h == "{x}":
			return g.expr(k, s, depth)
		case h == "{k}":
			return g.expr(shared, s, depth)
		}
		return g.expr(kind(h[1]), s, depth)
	})
}

// choose completes a form that has only choices.
func (g *generator) choose(form string) string { return g.fill(form, 0, scope{}, 0) }

func (g *generator) expr(k kind, s scope, depth int) string {
	if depth == 0 || g.chance(35) {
		return g.leaf(k, s)
	}
	return g.compound(k, s, depth)
}

func (g *generator) compound(k kind, s scope, depth int) string {
	switch subquery := !s.flat && g.budget > 0; {
	case subquery && k == booleanKind && g.chance(30):
		return g.subqueryTest(s)
	case subquery && g.chance(12):
		return g.scalarSubquery(k, s)
	case g.chance(25):
		return g.fill(oneOf(g, anyKindForms), k, s, depth-1)
	}
	return g.fill(oneOf(g, forms[k]), k, s, depth-1)
}

func (g *generator) condition(s scope) string { return g.compound(booleanKind, s, 1+g.IntN(2)) }

func (g *generator) leaf(k kind, s scope) string {
	own, outer := ofKind(s.own, k), ofKind(s.outer, k)
	switch {
	case len(outer) > 0 && g.chance(20):
		return oneOf(g, outer).sql
	case len(own) > 0 && g.chance(80):
		return oneOf(g, own).sql
	case g.chance(8):
		return "NULL::" + typeNames[k]
	}
	return oneOf(g, literals[k])
}

// key returns an expression to group, join or sort by, which reads one of columns.
func (g *generator) key(columns []value) value {
	v := oneOf(g, columns)
	if v.kind == numericKind {
		return value{"round(" + v.sql + ", 2)", fixedKind, true}
	}
	if g.chance(20) {
		form := map[kind]string{
			integerKind: "(%s %% 2)", fixedKind: "abs(%s)", textKind: "left(%s, 1)", dateKind: "(%s + 1)", booleanKind: "coalesce(%s, false)",
		}[v.kind]
		return value{fmt.Sprintf(form, v.sql), v.kind, true}
	}
	return v
}

func (g *generator) direction() string { return g.choose("{|| DESC}{||| NULLS FIRST| NULLS LAST}") }

// aggregate reads only the query's own columns: one over outer columns would belong to the outer query.
func (g *generator) aggregate(k kind, columns []value, overWindow bool) string {
	s := scope{own: columns, flat: true}
	call := g.fill(oneOf(g, aggregateForms[k]), k, s, g.IntN(2))
	if v := g.key(columns); !overWindow && g.chance(35) {
		order := "ORDER BY " + v.sql + g.direction()
		switch {
		case k == v.kind && g.chance(40):
			call = g.choose("{mode()|percentile_disc(0.5)|percentile_disc(0.25)}") + " WITHIN GROUP (" + order + ")"
		case k == integerKind:
			call = "count(DISTINCT " + v.sql + ")"
		case k == fixedKind && v.kind == fixedKind:
			call = "sum(DISTINCT " + v.sql + ")"
		case k == textKind && v.kind == textKind:
			call = "string_agg(" + g.choose("{|DISTINCT }") + v.sql + ", ',' " + order + ")"
		case k == textKind:
			return "array_agg(" + g.choose("{|DISTINCT }") + v.sql + " " + order + ")::text"
		}
	}
	if g.chance(15) {
		// Even over a window, FILTER takes no aggregate.
		call += " FILTER (WHERE " + g.condition(scope{own: s.inner(), flat: true}) + ")"
	}
	return call
}

// windows returns calls over the rows that have the given columns, and their WINDOW clause.
func (g *generator) windows(columns []value) (calls []value, clause string) {
	// The one window in which a row's place counts sorts by every column, so that only equal rows tie.
	total := g.name("w")
	var order []string
	for _, i := range g.Perm(len(columns)) {
		if v := columns[i]; v.kind == numericKind {
			order = append(order, "("+v.sql+")::text")
		} else {
			order = append(order, v.sql+g.direction())
		}
	}
	calls = several(g, 1, 3, func() value {
		k := oneOf(g, allKinds)
		if g.chance(50) {
			return value{g.overPeers(k, columns), k, true}
		}
		clause = " WINDOW " + total
		return value{g.overRows(k, columns, total), k, true}
	})
	if clause != "" {
		clause += " AS (" + g.partition(columns) + "ORDER BY " + strings.Join(order, ", ") + ")"
	}
	return calls, clause
}

func (g *generator) partition(columns []value) string {
	if g.chance(40) {
		return ""
	}
	return "PARTITION BY " + list(several(g, 1, 2, func() value { return g.key(columns) })) + " "
}

// overRows returns a call that depends on the place of a row in a window.
func (g *generator) overRows(k kind, columns []value, window string) string {
	s := scope{own: columns, flat: true}
	framed := " OVER (" + window + " " + g.frame("ROWS", "{0|1|2|3}") + ")"
	switch {
	case k == integerKind && g.chance(40):
		return g.choose("{row_number()|row_number()|ntile(3)} OVER ") + window
	case g.chance(30):
		return g.fill("{lag|lead}(({x})::"+typeNames[k]+"{|, 2|, 0}) OVER ", k, s, 0) + window
	case g.chance(15):
		return g.fill("{lag|lead}({x}, 1, {x}) OVER ", k, s, 0) + window
	case g.chance(20):
		return g.fill("{first|last}_value(({x})::"+typeNames[k]+")", k, s, 1) + framed
	case g.chance(10):
		return g.fill("nth_value(({x})::"+typeNames[k]+", {1|2|3})", k, s, 0) + framed
	}
	return g.aggregate(k, columns, true) + framed
}

// overPeers returns a call that treats the rows with equal sort keys alike.
func (g *generator) overPeers(k kind, columns []value) string {
	key := g.key(columns)
	window := g.partition(columns) + "ORDER BY " + key.sql + g.direction()
	offset := map[kind]string{integerKind: "{0|1|2|3}", fixedKind: "{1|0.5|1.255}", dateKind: "interval '{1 day|3 days|1 month}'"}[key.kind]
	switch {
	case k == integerKind && g.chance(40):
		return g.choose("{rank|dense_rank}() OVER (") + window + ")"
	case k == fixedKind && g.chance(20):
		return g.choose("round(({percent_rank|cume_dist}() OVER (") + window + "))::numeric, 2)"
	case g.chance(25):
		window = strings.TrimSpace(g.partition(columns))
	case offset != "" && g.chance(50):
		window += " " + g.frame("RANGE", offset)
	case g.chance(50):
		window += " " + g.frame("GROUPS", "{0|1|2}")
	}
	return g.aggregate(k, columns, true) + " OVER (" + window + ")"
}

func (g *generator) frame(unit, offset string) string {
	bounds := []string{"UNBOUNDED PRECEDING", offset + " PRECEDING", "CURRENT ROW", offset + " FOLLOWING", "UNBOUNDED FOLLOWING"}
	start := g.IntN(len(bounds) - 1)
	return g.choose(unit + " BETWEEN " + bounds[start] + " AND " + oneOf(g, bounds[max(start, 1):]) +
		"{||||| EXCLUDE CURRENT ROW| EXCLUDE GROUP| EXCLUDE TIES}")
}
