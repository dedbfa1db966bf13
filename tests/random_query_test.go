package tests

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
)

// table is a stored table or a WITH query.
type table struct {
	name    string
	columns []value
}

// storedTables list their columns with types. The first letter of a name is its kind.
var storedTables = []struct {
	name, columns string
	least, most   int
}{
	{"ta", "i1 integer, i2 integer NOT NULL, f1 numeric(6,2), t1 text, d1 date, b1 boolean", 7, 12},
	{"tb", "i1 integer, i3 bigint, n1 numeric, t1 text, t2 text NOT NULL, b2 boolean", 5, 9},
	{"tc", "i1 bigint, i2 smallint, f1 numeric(10,2) NOT NULL, d1 date", 0, 5},
}

// randomData returns the statements that make and fill the tables.
func randomData(seed uint64) (statements []string) {
	g := &generator{Rand: rand.New(rand.NewPCG(seed, 1))}
	for _, t := range storedTables {
		statements = append(statements, "DROP TABLE IF EXISTS "+t.name, "CREATE TABLE "+t.name+" ("+t.columns+")")
		row := ""
		rows := several(g, t.least, t.most, func() string {
			if row != "" && g.chance(15) {
				return row
			}
			var cells []string
			for c := range strings.SplitSeq(t.columns, ", ") {
				if !strings.HasSuffix(c, "NOT NULL") && g.chance(20) {
					cells = append(cells, "NULL")
				} else {
					cells = append(cells, oneOf(g, literals[kind(c[0])]))
				}
			}
			row = "(" + strings.Join(cells, ", ") + ")"
			return row
		})
		for part := range slices.Chunk(rows, 6) {
			statements = append(statements, "INSERT INTO "+t.name+" VALUES "+strings.Join(part, ", "))
		}
	}
	return statements
}

// randomQuery also reports whether the query gives the order of its rows.
func randomQuery(seed uint64) (query string, ordered bool) {
	g := &generator{Rand: rand.New(rand.NewPCG(seed, 2))}
	g.budget = 1 + g.IntN(5)
	for _, t := range storedTables {
		stored := table{name: t.name}
		for c := range strings.SplitSeq(t.columns, ", ") {
			stored.columns = append(stored.columns, value{sql: strings.Fields(c)[0], kind: kind(c[0])})
		}
		g.tables = append(g.tables, stored)
	}
	return g.query(g.kinds(), nil)
}

// kinds returns those of a result's columns. Often all are fit to be keys.
func (g *generator) kinds() []kind {
	from := oneOf(g, [][]kind{keyKinds, allKinds})
	return several(g, 1, 4, func() kind { return oneOf(g, from) })
}

func areKeys(kinds []kind) bool { return !slices.Contains(kinds, numericKind) }

// query returns a query with columns of the given kinds, which may read outer.
func (g *generator) query(kinds []kind, outer []value) (query string, ordered bool) {
	if g.budget > 1 && g.chance(15) {
		defer func(before []table) { g.tables = before }(g.tables)
		query = g.with(outer)
	}
	if g.budget > 1 && g.chance(15) {
		query += g.setOperation(kinds, outer)
	} else if areKeys(kinds) && g.chance(8) {
		return query + g.selection(kinds, outer, true), false
	} else {
		query += g.selection(kinds, outer, false)
	}
	if !areKeys(kinds) || g.chance(75) {
		return query, false
	}
	order := g.totalOrder(len(kinds))
	if g.chance(15) {
		return query + " ORDER BY " + order[0] + g.choose(" FETCH FIRST {1|2|4} ROWS WITH TIES"), false
	}
	return query + " ORDER BY " + strings.Join(order, ", ") + g.choose("{|| LIMIT 1| LIMIT 3| LIMIT 5 OFFSET 1| OFFSET 2}"), true
}

func (g *generator) subquery(kinds []kind, outer []value) string {
	query, _ := g.query(kinds, outer)
	return "(" + query + ")"
}

// totalOrder returns sort keys that name every column of a result.
func (g *generator) totalOrder(columns int) (keys []string) {
	for _, i := range g.Perm(columns) {
		keys = append(keys, strconv.Itoa(i+1)+g.direction())
	}
	return keys
}

func (g *generator) newTable(prefix string, kinds []kind) (t table, heading string) {
	t.name = g.name(prefix)
	for i, k := range kinds {
		t.columns = append(t.columns, value{sql: fmt.Sprint("c", i+1), kind: k})
	}
	return t, t.name + " (" + list(t.columns) + ")"
}

// with defines a WITH query, and makes it the likeliest table to be read.
func (g *generator) with(outer []value) string {
	var t table
	var clause string
	if g.chance(20) {
		k := oneOf(g, keyKinds)
		t, clause = g.newTable("r", []kind{integerKind, k})
		from, columns := g.source(nil)
		cast := "::" + typeNames[k]
		step := g.expr(k, scope{own: t.columns, flat: true}, 1)
		clause = fmt.Sprintf("WITH RECURSIVE %s AS (SELECT 1, (%s)%s FROM %s %s SELECT c1 + 1, (%s)%s FROM %s WHERE c1 < %d) ",
			clause, g.leaf(k, scope{own: columns}), cast, from, g.choose("UNION{| ALL}"), step, cast, t.name, 2+g.IntN(2))
	} else {
		kinds := g.kinds()
		t, clause = g.newTable("q", kinds)
		clause = "WITH " + clause + g.choose(" AS {|||MATERIALIZED |NOT MATERIALIZED }") + g.subquery(kinds, outer) + " "
	}
	g.tables = append(slices.Clone(g.tables), t, t, t, t)
	return clause
}

func (g *generator) setOperation(kinds []kind, outer []value) string {
	operator := " UNION ALL "
	if areKeys(kinds) {
		operator = g.choose(" {UNION|UNION|INTERSECT|EXCEPT}{| ALL} ")
	}
	return g.subquery(kinds, outer) + operator + g.subquery(kinds, outer)
}

// selection returns one SELECT. With DISTINCT ON, that includes its ORDER BY.
func (g *generator) selection(kinds []kind, outer []value, distinctOn bool) string {
	tail, s := g.fromWhere(outer)
	if g.chance(30) {
		var grouping string
		grouping, s.own = g.grouping(kinds, s.own)
		if tail += grouping; g.chance(25) {
			tail += " HAVING " + g.condition(s)
		}
	}
	var calls []value
	if g.chance(20) {
		var clause string
		calls, clause = g.windows(s.own)
		tail += clause
	}

	items := make([]string, len(kinds))
	for i, k := range kinds {
		if fitting := ofKind(calls, k); len(fitting) > 0 && g.chance(75) {
			items[i] = oneOf(g, fitting).sql
		} else if len(calls) > 0 && g.chance(50) {
			items[i] = g.overPeers(k, s.own)
		} else {
			items[i] = g.expr(k, scope{own: slices.Concat(s.own, calls), outer: outer}, g.IntN(3))
		}
		if g.chance(20) {
			items[i] += " AS " + g.name("x")
		}
	}
	head := "SELECT "
	if distinctOn {
		order := g.totalOrder(len(kinds))
		head += "DISTINCT ON (" + strings.Fields(order[0])[0] + ") "
		tail += " ORDER BY " + strings.Join(order, ", ")
	} else if areKeys(kinds) && g.chance(12) {
		head += "DISTINCT "
	}
	return head + strings.Join(items, ", ") + tail
}

func (g *generator) fromWhere(outer []value) (string, scope) {
	from, columns := g.from(outer)
	s := scope{own: columns, outer: outer}
	var conditions []string
	if len(outer) > 0 && g.chance(70) {
		conditions = append(conditions, g.match(columns, outer, "{=|=|=|=|<|>=|<>|IS NOT DISTINCT FROM}"))
	}
	if g.chance(45) {
		conditions = append(conditions, g.condition(s))
	}
	if len(conditions) > 0 {
		from += " WHERE " + strings.Join(conditions, g.choose(" {AND|AND|AND|OR} "))
	}
	return " FROM " + from, s
}

// match compares a column of each side, if they have two of one kind.
func (g *generator) match(left, right []value, operators string) string {
	for range 10 {
		key := g.key(left)
		if others := ofKind(right, key.kind); len(others) > 0 {
			return key.sql + " " + g.choose(operators) + " " + g.key(others).sql
		}
	}
	return "true"
}

// grouping returns a GROUP BY clause, which may be empty, and what can be read after it.
func (g *generator) grouping(kinds []kind, columns []value) (clause string, after []value) {
	keys := several(g, 0, 3, func() value { return g.key(columns) })
	after = slices.Clone(keys)
	for _, k := range append([]kind{integerKind}, kinds...) {
		after = append(after, value{g.aggregate(k, columns, false), k, true})
	}
	switch {
	case len(keys) == 0:
		return g.choose("{ GROUP BY ()|}"), after
	case g.chance(65):
		return " GROUP BY " + list(keys), after
	}
	after = append(after, value{"grouping(" + list(keys) + ")", integerKind, true})
	if g.chance(35) {
		sets := several(g, 1, 3, func() string { return "(" + list(several(g, 0, 2, func() value { return oneOf(g, keys) })) + ")" })
		return " GROUP BY GROUPING SETS (" + strings.Join(sets, ", ") + ", (" + list(keys) + "))", after
	}
	clause = " GROUP BY "
	if len(keys) > 1 && g.chance(30) {
		clause, keys = clause+keys[0].sql+", ", keys[1:]
	}
	return clause + g.choose("{ROLLUP|CUBE} (") + list(keys) + ")", after
}

func (g *generator) from(outer []value) (string, []value) {
	from, columns := g.source(outer)
	for joins := 0; joins < 2 && g.budget > 0 && g.chance(45); joins++ {
		kind, visible := g.choose(" {JOIN|JOIN|LEFT JOIN|LEFT JOIN|RIGHT JOIN|FULL JOIN|CROSS JOIN} "), outer
		var right string
		var added []value
		switch {
		case kind != " RIGHT JOIN " && kind != " FULL JOIN " && g.chance(20):
			visible = slices.Concat(scope{own: columns}.inner(), outer)
			right, added = g.derived(visible)
			right = "LATERAL " + right
		case g.budget > 1 && g.chance(15):
			if right, added = g.from(outer); strings.HasSuffix(right, " ") {
				right = "(" + strings.TrimSpace(right) + ")"
			}
		default:
			right, added = g.source(outer)
		}
		both := scope{own: slices.Concat(columns, added), outer: outer}
		from = strings.TrimSpace(from) + kind + right
		switch {
		case kind == " CROSS JOIN ":
		case kind == " FULL JOIN ":
			// PostgreSQL runs a FULL JOIN only on an equality.
			if on := g.match(columns, added, "="); on != "true" && g.chance(30) {
				from += " ON " + on + " AND " + g.condition(both)
			} else {
				from += " ON " + on
			}
		case g.chance(15):
			from += " ON " + g.condition(both)
		case g.chance(30):
			from += " ON " + g.match(columns, added, "=") + g.choose(" {AND|AND|OR} ") + g.condition(both)
		default:
			from += " ON " + g.match(columns, added, "{=|=|=|=|=|<|<>|IS NOT DISTINCT FROM}")
		}
		// A trailing space marks a join, which needs parentheses as the right side of another.
		from, columns = from+" ", both.own
	}
	return from, columns
}

func qualified(alias string, columns []value) []value {
	columns = slices.Clone(columns)
	for i := range columns {
		columns[i].sql = alias + "." + columns[i].sql
	}
	return columns
}

// source returns an item of FROM with an alias of its own.
func (g *generator) source(outer []value) (string, []value) {
	switch {
	case g.budget > 0 && g.chance(20):
		return g.derived(outer)
	case g.budget > 1 && g.chance(8):
		return g.joinUsing()
	case g.chance(4):
		kinds := g.kinds()
		t, heading := g.newTable("v", kinds)
		rows := several(g, 1, 4, func() string {
			var cells []string
			for _, k := range kinds {
				cells = append(cells, g.expr(k, scope{outer: outer, flat: true}, 1))
			}
			return "(" + strings.Join(cells, ", ") + ")"
		})
		return "(VALUES " + strings.Join(rows, ", ") + ") " + heading, qualified(t.name, t.columns)
	case g.chance(3):
		t, heading := g.newTable("g", []kind{integerKind})
		return g.fill("generate_series({0|1}, {i} % 5) ", 0, scope{outer: outer}, 0) + heading, qualified(t.name, t.columns)
	}
	g.budget--
	t, alias := oneOf(g, g.tables), g.name("a")
	return t.name + " " + alias, qualified(alias, t.columns)
}

func (g *generator) derived(outer []value) (string, []value) {
	kinds := g.kinds()
	t, heading := g.newTable("s", kinds)
	return g.subquery(kinds, outer) + " " + heading, qualified(t.name, t.columns)
}

// joinUsing joins two stored tables on the columns that they share by name.
func (g *generator) joinUsing() (string, []value) {
	g.budget -= 2
	pair := g.Perm(len(storedTables))
	left, right, alias := g.tables[pair[0]], g.tables[pair[1]], g.name("j")
	var shared, columns []value
	for _, c := range slices.Concat(left.columns, right.columns) {
		if slices.Contains(columns, c) {
			shared = append(shared, c)
		} else {
			columns = append(columns, c)
		}
	}
	join := g.choose(" {|LEFT |RIGHT |FULL }JOIN ") + right.name
	if g.chance(30) {
		join = " NATURAL" + join
	} else {
		join += " USING (" + list(shared) + ")"
	}
	return "(" + left.name + join + ") " + alias, qualified(alias, columns)
}

// visible returns what a subquery reads of s: nothing, unless it is to be correlated.
func (g *generator) visible(s scope) []value {
	if g.chance(25) {
		return nil
	}
	return s.inner()
}

func (g *generator) scalarSubquery(k kind, s scope) string {
	if k != numericKind && g.chance(35) {
		return "(" + g.selection([]kind{k}, g.visible(s), false) + " ORDER BY 1" + g.direction() + " LIMIT 1)"
	}
	tail, inner := g.fromWhere(g.visible(s))
	return "(SELECT " + g.aggregate(k, inner.own, false) + tail + ")"
}

func (g *generator) subqueryTest(s scope) string {
	k := oneOf(g, keyKinds)
	switch {
	case g.chance(40):
		return g.choose("({|NOT }EXISTS ") + g.subquery(g.kinds(), g.visible(s)) + ")"
	case g.chance(15):
		return g.fill("(({i}, {x}) {|NOT }IN ", k, s, 0) + g.subquery([]kind{integerKind, k}, g.visible(s)) + ")"
	case g.chance(60):
		return g.fill("({x} {|NOT }IN ", k, s, 1) + g.subquery([]kind{k}, g.visible(s)) + ")"
	}
	return g.fill("({x} "+comparison+" {ANY|ALL} ", k, s, 1) + g.subquery([]kind{k}, g.visible(s)) + ")"
}
