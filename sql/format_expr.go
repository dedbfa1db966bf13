package sql

import (
	"strconv"
	"strings"
)

// spellingOf returns how an operator is written, and how tightly it binds.
func spellingOf(o *Operator) (string, precedence) {
	switch o.Name {
	case "negate":
		return "-", precSign
	case "unaryPlus":
		return "+", precSign
	case "bitNot":
		return "~", precOther
	case "not":
		return "NOT ", precNot
	case "isNull":
		return " IS NULL", precIs
	case "isNotNull":
		return " IS NOT NULL", precIs
	case "isDistinctFrom":
		return "IS DISTINCT FROM", precIs
	case "like", "ilike":
		return strings.ToUpper(o.Name), precMatch
	}
	return o.Name, symbolPrecedence(o.Name)
}

func precedenceOf(e Expr) precedence {
	switch e := e.(type) {
	case *Operator:
		_, prec := spellingOf(e)
		return prec
	case *Logic:
		if e.Or {
			return precOr
		}
		return precAnd
	case *In, *Between:
		return precMatch
	case *Quantified:
		return precIs // so that it is an operand only in parentheses
	case *Literal:
		if e.Kind != String && strings.HasPrefix(e.Text, "-") {
			return precSign
		}
	}
	return precPostfix
}

// operand prints e, in parentheses unless it binds tighter than floor.
func (w *printer) operand(e Expr, floor precedence) {
	loose := precedenceOf(e) <= floor
	w.writeIf(loose, "(")
	w.expr(e)
	w.writeIf(loose, ")")
}

func (w *printer) exprs(open string, items []Expr, close string) {
	writeList(w, open, items, (*printer).expr, close)
}

// clause prints a keyword and its expression, unless that is nil.
func (w *printer) clause(keyword string, e Expr) {
	if e != nil {
		w.write(keyword)
		w.expr(e)
	}
}

func (w *printer) expr(e Expr) {
	switch e := e.(type) {
	case *Literal:
		w.literal(e)
	case *Param:
		w.write("$", strconv.Itoa(e.Number))
	case *ColumnRef:
		w.qualifiers(e.Schema, e.Table)
		w.write(QuoteName(e.Name))
	case *Star:
		w.star(e)
	case *Placeholder:
		w.write("{", QuoteName(e.Name), ":")
		w.typeName(e.Type)
		w.write("}")
	case *Lambda:
		w.writeIf(len(e.Params) > 1, "(")
		writeList(w, "", e.Params, func(w *printer, name string) { w.write(QuoteName(name)) }, "")
		w.writeIf(len(e.Params) > 1, ")")
		w.clause(" -> ", e.Body)
	case *Aliased:
		writeList(w, "(", []*Aliased{e}, (*printer).aliased, ")")
	case *Default:
		w.write("DEFAULT")
	case *Operator:
		w.operator(e)
	case *Logic:
		for i, arg := range e.Args {
			w.writeIf(i > 0 && e.Or, " OR ")
			w.writeIf(i > 0 && !e.Or, " AND ")
			w.operand(arg, precedenceOf(e))
		}
	case *Call:
		w.call(e)
	case *Cast:
		w.clause("CAST(", e.Expr)
		w.write(" AS ")
		w.typeName(e.Type)
		w.write(")")
	case *Case:
		w.write("CASE")
		w.clause(" ", e.Operand)
		for _, when := range e.Whens {
			w.clause(" WHEN ", when.Cond)
			w.clause(" THEN ", when.Result)
		}
		w.clause(" ELSE ", e.Else)
		w.write(" END")
	case *In:
		w.operand(e.Expr, precMatch)
		w.writeIf(e.Not, " NOT")
		if w.subquery(" IN ", e.Query); e.Bare {
			w.clause(" IN ", e.List[0])
		} else {
			w.exprs(" IN (", e.List, ")")
		}
	case *Between:
		w.operand(e.Expr, precMatch)
		w.writeIf(e.Not, " NOT")
		w.write(" BETWEEN ")
		w.writeIf(e.Symmetric, "SYMMETRIC ")
		w.operand(e.Low, precMatch)
		w.write(" AND ")
		w.operand(e.High, precMatch)
	case *Row:
		w.writeIf(len(e.Items) < 2, "ROW")
		w.arguments(e.Items)
	case *Subquery:
		w.subquery("", e.Query)
	case *Exists:
		w.subquery("EXISTS ", e.Query)
	case *NamedArg:
		w.clause(QuoteName(e.Name)+" => ", e.Expr)
	case *Grouping:
		w.exprs("GROUPING(", e.Args, ")")
	case *GroupingSet:
		writeList(w, [...]string{Sets: "GROUPING SETS (", Rollup: "ROLLUP (", Cube: "CUBE ("}[e.Kind], e.Items, (*printer).groupingItem, ")")
	case *Array:
		w.array(e)
	case *Subscript:
		w.subscript(e)
	case *Field:
		w.arguments([]Expr{e.Expr})
		w.labelled(".", e.Name)
		w.writeIf(e.Name == "", ".*")
	case *Collate:
		w.operand(e.Expr, precSign)
		w.write(" COLLATE ", quoted(e.Name))
	case *Quantified:
		w.quantified(e)
	}
}

func (w *printer) aliased(a *Aliased) { w.selectItem(SelectItem{a.Expr, a.Name}) }

func (w *printer) array(a *Array) {
	if w.subquery("ARRAY", a.Query); a.Query != nil {
		return
	}
	// Right after ARRAY[, a bracket would start one of PostgreSQL's inner arrays.
	enclosed := a.Bare && strings.HasSuffix(w.String(), "ARRAY[")
	w.writeIf(enclosed, "(")
	w.writeIf(!a.Bare, "ARRAY")
	w.write("[")
	w.exprs("", a.Items, "")
	w.write("]")
	w.writeIf(enclosed, ")")
}

func (w *printer) star(s *Star) {
	if w.qualifiers(s.Schema, s.Table); s.Columns == nil {
		w.write("*")
	} else {
		w.write("COLUMNS")
		w.columnSet(s.Columns)
	}
	for _, t := range s.Transforms {
		w.writeIf(t.Except != nil, " EXCEPT ")
		w.writeIf(t.Replace != nil, " REPLACE ")
		if w.writeIf(t.Strict, "STRICT "); t.Except != nil {
			w.columnSet(t.Except)
		}
		writeList(w, "(", t.Replace, (*printer).aliased, ")")
		if function, ok := t.Apply.(*Call); ok {
			w.write(" APPLY (")
			w.spelled(function.Name)
			w.exprs("(", function.Params, ")")
		} else {
			w.clause(" APPLY (", t.Apply)
		}
		w.writeIf(t.Apply != nil, ")")
	}
}

func (w *printer) columnSet(set *ColumnSet) {
	if writeList(w, "(", set.Names, (*printer).name, ")"); set.Names == nil {
		w.arguments([]Expr{&Literal{Kind: String, Text: set.Pattern}})
	}
}

func (w *printer) groupingItem(item Expr) {
	if row, ok := item.(*Row); ok && row.Items == nil {
		w.write("()")
	} else {
		w.expr(item)
	}
}

func (w *printer) subscript(s *Subscript) {
	if _, bare := s.Expr.(*ColumnRef); bare {
		w.expr(s.Expr)
	} else {
		w.arguments([]Expr{s.Expr})
	}
	for _, index := range s.Indexes {
		w.write("[")
		if index.Low != nil {
			w.operand(index.Low, precOther) // A "?" would claim the colon.
		}
		w.writeIf(index.Slice, ":")
		w.clause("", index.High)
		w.write("]")
	}
}

func (w *printer) quantified(q *Quantified) {
	spelling, prec := spellingOf(&Operator{Name: q.Op})
	if prec > precOther {
		spelling = "OPERATOR(" + spelling + ")"
	}
	w.operand(q.Expr, prec)
	w.write(" ", spelling)
	w.writeEither(q.All, " ALL ", " ANY ")
	if w.subquery("", q.Query); q.Query == nil {
		w.arguments([]Expr{q.Array})
	}
}

func (w *printer) literal(l *Literal) {
	switch l.Kind {
	case Null:
		w.write("NULL")
	case String:
		w.text(l.Text)
	default:
		w.write(l.Text)
	}
}

func (w *printer) operator(o *Operator) {
	spelling, prec := spellingOf(o)
	switch {
	case len(o.Args) > 1:
		floor := prec
		if prec > precMatch {
			floor-- // These associate to the left, so a chain needs no parentheses.
		}
		w.operand(o.Args[0], floor)
		if spelling == "#" { // Before a space it would start one of ClickHouse's comments.
			w.write(" #")
			w.arguments(o.Args[1:])
			return
		}
		w.write(" ", spelling, " ")
		w.operand(o.Args[1], prec)
		if len(o.Args) > 2 {
			w.write(" ESCAPE ")
			w.operand(o.Args[2], prec)
		}
	case prec == precIs:
		w.operand(o.Args[0], prec)
		w.write(spelling)
	default:
		w.write(spelling)
		w.operand(o.Args[0], prec)
	}
}

func (w *printer) arguments(args []Expr) {
	w.write("(")
	w.exprs("", args, "")
	w.write(")")
}

func (w *printer) call(c *Call) {
	w.qualifiers(c.Schema)
	if key := lower(c.Name); specialForm(key) != nil || key == "interval" {
		w.write(quoted(c.Name)) // In quotes, the name takes an ordinary list.
	} else {
		w.spelled(c.Name)
	}
	w.exprs("(", c.Params, ")")
	w.write("(")
	w.writeIf(c.Star, "*")
	w.writeIf(c.Distinct, "DISTINCT ")
	for i, arg := range c.Args {
		w.writeIf(i > 0, ", ")
		w.writeIf(c.Variadic && i == len(c.Args)-1, "VARIADIC ")
		// A first argument such as x -> y must not turn into a lambda.
		if _, isLambda := arg.(*Lambda); i == 0 && !isLambda && takesLambda(c.Name) {
			w.operand(arg, precOther)
		} else {
			w.expr(arg)
		}
	}
	if c.WithinGroup {
		writeList(w, ") WITHIN GROUP (ORDER BY ", c.OrderBy, (*printer).orderItem, "")
	} else {
		writeList(w, " ORDER BY ", c.OrderBy, (*printer).orderItem, "")
	}
	w.write(")")
	w.write([...]string{RespectNulls: " RESPECT NULLS", IgnoreNulls: " IGNORE NULLS"}[c.Nulls])
	w.clause(" FILTER (WHERE ", c.Filter)
	w.writeIf(c.Filter != nil, ")")
	if c.Over != nil {
		w.write(" OVER ")
		w.window(c.Over)
	}
}

func (w *printer) window(window *Window) {
	if window.Bare {
		w.write(QuoteName(window.Base))
		return
	}
	w.write("(")
	gap := ""
	if window.Base != "" {
		w.write(QuoteName(window.Base))
		gap = " "
	}
	if window.PartitionBy != nil {
		w.exprs(gap+"PARTITION BY ", window.PartitionBy, "")
		gap = " "
	}
	if window.OrderBy != nil {
		writeList(w, gap+"ORDER BY ", window.OrderBy, (*printer).orderItem, "")
		gap = " "
	}
	if f := window.Frame; f != nil {
		w.write(gap, [...]string{Range: "RANGE", Rows: "ROWS", Groups: "GROUPS"}[f.Mode], " BETWEEN ")
		w.frameBound(f.Start)
		w.write(" AND ")
		w.frameBound(f.End)
		w.writeIf(f.Exclude != ExcludeNoOthers, " EXCLUDE "+strings.ToUpper(exclusions[f.Exclude]))
	}
	w.write(")")
}

func (w *printer) frameBound(b FrameBound) {
	w.clause("", b.Offset)
	w.write([...]string{
		UnboundedPreceding: "UNBOUNDED PRECEDING",
		Preceding:          " PRECEDING",
		CurrentRow:         "CURRENT ROW",
		Following:          " FOLLOWING",
		UnboundedFollowing: "UNBOUNDED FOLLOWING",
	}[b.Kind])
}
