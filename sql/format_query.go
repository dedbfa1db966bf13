package sql

import "strings"

// FormatLines is Format with a line for each result column and each clause, indented as in PostgreSQL's views.
func FormatLines(q *Query) string {
	w := printer{lines: true}
	w.query(q)
	return w.String()
}

// gap returns what goes before a clause: a space, or a new line with that indent.
func (w *printer) gap(indent int) string {
	if w.lines {
		return "\n" + strings.Repeat(" ", indent)
	}
	return " "
}

// subquery prints a keyword and a query in parentheses, unless the query is nil.
func (w *printer) subquery(keyword string, q *Query) {
	if q != nil {
		w.write(keyword, "(")
		lines := w.lines
		w.lines = false
		w.query(q)
		w.lines = lines
		w.write(")")
	}
}

func (w *printer) query(q *Query) {
	w.with(q.With, q.Recursive, q.Aliases...)
	// The dialects disagree on what a bare union's last clauses apply to.
	_, isUnion := q.Body.(*Union)
	_, isQuery := q.Body.(*Query)
	enclosed := isQuery || isUnion && q.hasTail()
	w.writeIf(enclosed, "(")
	w.queryBody(q.Body)
	w.writeIf(enclosed, ")")
	writeList(w, w.gap(2)+"ORDER BY ", q.OrderBy, (*printer).orderItem, "")
	w.writeIf(q.Interpolate != nil, " INTERPOLATE")
	writeList(w, " (", q.Interpolate, func(w *printer, item Interpolation) {
		w.name(item.Column)
		w.clause(" AS ", item.Expr)
	}, ")")
	if by := q.LimitBy; by != nil {
		w.clause(w.gap(1)+"LIMIT ", by.Limit)
		w.clause(" OFFSET ", by.Offset)
		w.exprs(" BY ", by.Keys, "")
		w.writeIf(by.Keys == nil, " BY ALL")
	}
	if !q.WithTies {
		w.clause(w.gap(1)+"LIMIT ", q.Limit)
	}
	w.clause(w.gap(1)+"OFFSET ", q.Offset)
	if q.WithTies {
		w.exprs(" FETCH FIRST (", []Expr{q.Limit}, ") ROWS WITH TIES")
	}
	w.settings(q.Settings)
}

func (w *printer) with(queries []CTE, recursive bool, aliases ...*Aliased) {
	w.writeIf(len(queries)+len(aliases) > 0, "WITH ")
	w.writeIf(recursive, "RECURSIVE ")
	writeList(w, "", aliases, (*printer).aliased, "")
	w.writeIf(aliases != nil && queries != nil, ",")
	w.writeIf(aliases != nil, " ")
	writeList(w, "", queries, (*printer).cte, " ")
}

func (w *printer) cte(cte CTE) {
	w.write(QuoteName(cte.Name))
	w.columnList(cte.Columns)
	w.write(" AS ")
	w.writeIf(cte.Materialized, "MATERIALIZED ")
	w.writeIf(cte.NotMaterialized, "NOT MATERIALIZED ")
	w.subquery("", cte.Query)
}

func (w *printer) orderItem(item OrderItem) {
	if star, ok := item.Expr.(*Star); ok && star.Table == "" {
		w.write("ALL")
	} else {
		w.expr(item.Expr)
	}
	w.writeIf(item.Descending, " DESC")
	w.writeIf(item.Nulls == NullsFirst, " NULLS FIRST")
	w.writeIf(item.Nulls == NullsLast, " NULLS LAST")
	if f := item.Fill; f != nil {
		w.write(" WITH FILL")
		w.clause(" FROM ", f.From)
		w.clause(" TO ", f.To)
		w.clause(" STEP ", f.Step)
		w.clause(" STALENESS ", f.Staleness)
	}
}

func (w *printer) queryBody(body QueryBody) {
	switch body := body.(type) {
	case *Query:
		w.query(body)
	case *Select:
		w.selectBody(body)
	case *Values:
		writeList(w, "VALUES ", body.Rows, (*printer).arguments, "")
	case *Union:
		for i, branch := range body.Branches {
			w.writeIf(i > 0, w.gap(0)+[...]string{UnionOp: "UNION ", IntersectOp: "INTERSECT ", ExceptOp: "EXCEPT "}[body.Op])
			w.writeIf(i > 0 && !body.All && body.Op == ExceptOp, "DISTINCT ") // The dialects disagree on a bare one.
			w.writeIf(i > 0 && body.All, "ALL ")
			if _, isSelect := branch.Body.(*Select); isSelect && !branch.hasWith() && !branch.hasTail() {
				w.query(branch)
			} else {
				w.subquery("", branch)
			}
		}
	}
}

func (w *printer) selectBody(s *Select) {
	w.write("SELECT")
	w.writeIf(s.Distinct, " DISTINCT")
	w.exprs(" DISTINCT ON (", s.DistinctOn, ")")
	for i, item := range s.Items {
		w.writeIf(i == 0, " ")
		w.writeIf(i > 0, ","+w.gap(4))
		w.selectItem(item)
	}
	if s.From != nil {
		w.write(w.gap(3), "FROM ")
		w.table(s.From)
	}
	w.clause(w.gap(1)+"PREWHERE ", s.Prewhere)
	w.clause(w.gap(2)+"WHERE ", s.Where)
	w.writeIf(s.GroupBy != nil, w.gap(2)+"GROUP BY ")
	w.writeIf(s.GroupByAll, w.gap(2)+"GROUP BY ALL")
	w.writeIf(s.GroupDistinct, "DISTINCT ")
	w.exprs("", s.GroupBy, "")
	w.clause(w.gap(1)+"HAVING ", s.Having)
	writeList(w, " WINDOW ", s.Windows, func(w *printer, named NamedWindow) {
		w.write(QuoteName(named.Name), " AS ")
		w.window(named.Window)
	}, "")
	w.clause(w.gap(0)+"QUALIFY ", s.Qualify)
}

func (w *printer) selectItem(item SelectItem) {
	w.expr(item.Expr)
	w.labelled(" AS ", item.Alias)
}

func (w *printer) alias(a Alias) {
	if a.Name != "" {
		w.write(" AS ", QuoteName(a.Name))
		w.columnList(a.Columns)
	}
}

func (w *printer) table(table TableExpr) {
	switch t := table.(type) {
	case *TableRef:
		w.tableName(t.TableName)
		w.alias(t.Alias)
		w.writeIf(t.Final, " FINAL")
		if s := t.Sample; s != nil && s.Method == "" {
			w.clause(" SAMPLE ", s.Size)
			w.clause(" OFFSET ", s.Offset)
		} else if s != nil {
			w.exprs(" TABLESAMPLE "+s.Method+" (", []Expr{s.Percent}, ")")
			w.clause(" REPEATABLE (", s.Seed)
			w.writeIf(s.Seed != nil, ")")
		}
	case *TableFunction:
		w.tableFunction(t)
	case *RowsFrom:
		writeList(w, "ROWS FROM (", t.Functions, (*printer).tableFunction, ")")
		w.writeIf(t.Ordinality, " WITH ORDINALITY")
		w.alias(t.Alias)
	case *DerivedTable:
		w.writeIf(t.Lateral, "LATERAL ")
		w.subquery("", t.Query)
		w.alias(t.Alias)
	case *ArrayList:
		writeList(w, "", t.Items, (*printer).selectItem, "")
	case *Join:
		w.join(t, false)
	}
}

func (w *printer) tableFunction(f *TableFunction) {
	w.qualifiers(f.Schema)
	w.spelled(f.Name)
	w.arguments(f.Args)
	w.writeIf(f.Ordinality, " WITH ORDINALITY")
	w.alias(f.Alias)
	w.writeIf(f.Columns != nil && f.Alias.Name == "", " AS")
	writeList(w, " (", f.Columns, (*printer).columnDef, ")")
}

func (w *printer) join(j *Join, enclosed bool) {
	enclosed = enclosed || j.Alias.Name != ""
	w.writeIf(enclosed, "(")
	w.table(j.Left)
	w.writeIf(j.Natural, " NATURAL")
	w.write([...]string{LeftJoin: " LEFT", RightJoin: " RIGHT", FullJoin: " FULL", CrossJoin: " CROSS"}[j.Kind])
	_, ofArrays := j.Right.(*ArrayList)
	w.writeIf(ofArrays, " ARRAY")
	w.writeIf(j.Strictness != AllMatches, " "+strings.ToUpper(strictnesses[j.Strictness]))
	w.write(" JOIN ")
	if nested, ok := j.Right.(*Join); ok {
		w.join(nested, true)
	} else {
		w.table(j.Right)
	}
	w.clause(" ON ", j.On)
	writeList(w, " USING (", j.Using, (*printer).name, ")")
	w.labelled(" AS ", j.UsingAlias)
	w.writeIf(enclosed, ")")
	w.alias(j.Alias)
}
