package sql

// subquery prints a keyword and a query in parentheses, unless the query is nil.
func (w *printer) subquery(keyword string, q *Query) {
	if q != nil {
		w.write(keyword, "(")
		w.query(q)
		w.write(")")
	}
}

func (w *printer) query(q *Query) {
	writeList(w, "WITH ", q.With, (*printer).cte, " ")
	// The dialects disagree on what a bare union's last clauses apply to.
	_, isUnion := q.Body.(*Union)
	_, isQuery := q.Body.(*Query)
	enclosed := isQuery || isUnion && q.hasTail()
	w.writeIf(enclosed, "(")
	w.queryBody(q.Body)
	w.writeIf(enclosed, ")")
	writeList(w, " ORDER BY ", q.OrderBy, (*printer).orderItem, "")
	w.clause(" LIMIT ", q.Limit)
	w.clause(" OFFSET ", q.Offset)
	w.settings(q.Settings)
}

func (w *printer) cte(cte CTE) {
	w.write(QuoteName(cte.Name))
	w.columnList(cte.Columns)
	w.subquery(" AS ", cte.Query)
}

func (w *printer) orderItem(item OrderItem) {
	w.expr(item.Expr)
	w.writeIf(item.Descending, " DESC")
	w.writeIf(item.Nulls == NullsFirst, " NULLS FIRST")
	w.writeIf(item.Nulls == NullsLast, " NULLS LAST")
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
			w.writeIf(i > 0, " UNION ")
			w.writeIf(i > 0 && body.All, "ALL ")
			if _, isSelect := branch.Body.(*Select); isSelect && branch.With == nil && !branch.hasTail() {
				w.query(branch)
			} else {
				w.subquery("", branch)
			}
		}
	}
}

func (w *printer) selectBody(s *Select) {
	w.write("SELECT ")
	w.writeIf(s.Distinct, "DISTINCT ")
	writeList(w, "", s.Items, func(w *printer, item SelectItem) {
		w.expr(item.Expr)
		w.alias(Alias{Name: item.Alias})
	}, "")
	if s.From != nil {
		w.write(" FROM ")
		w.table(s.From)
	}
	w.clause(" WHERE ", s.Where)
	w.exprs(" GROUP BY ", s.GroupBy, "")
	w.clause(" HAVING ", s.Having)
	writeList(w, " WINDOW ", s.Windows, func(w *printer, named NamedWindow) {
		w.write(QuoteName(named.Name), " AS ")
		w.window(named.Window)
	}, "")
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
	case *TableFunction:
		w.spelled(t.Name)
		w.arguments(t.Args)
		w.alias(t.Alias)
	case *DerivedTable:
		w.subquery("", t.Query)
		w.alias(t.Alias)
	case *Join:
		w.table(t.Left)
		w.write([...]string{LeftJoin: " LEFT", RightJoin: " RIGHT", FullJoin: " FULL", CrossJoin: " CROSS"}[t.Kind], " JOIN ")
		_, nested := t.Right.(*Join)
		w.writeIf(nested, "(")
		w.table(t.Right)
		w.writeIf(nested, ")")
		w.clause(" ON ", t.On)
		writeList(w, " USING (", t.Using, (*printer).name, ")")
	}
}
