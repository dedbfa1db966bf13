package sql

// Inspect calls visit for node and then, if that returns true, inspects each
// expression, query and table inside it. The node must be one of those too.
func Inspect(node Node, visit func(Node) bool) { inspector(visit).node(node) }

type inspector func(Node) bool

func (visit inspector) node(node Node) {
	if ref, ok := node.(*ColumnRef); ok && ref.Local || node == nil || !visit(node) {
		return
	}
	if e, ok := node.(Expr); ok {
		visit.inExpr(e)
	} else {
		visit.inQuery(node)
	}
}

func (visit inspector) inExpr(e Expr) {
	switch n := e.(type) {
	case *Operator:
		visit.exprs(n.Args...)
	case *Logic:
		visit.exprs(n.Args...)
	case *Call:
		visit.exprs(n.Params...)
		visit.exprs(n.Args...)
		visit.order(n.OrderBy)
		visit.exprs(n.Filter)
		visit.window(n.Over)
	case *NamedArg:
		visit.exprs(n.Expr)
	case *Lambda:
		visit.exprs(n.Body)
	case *Aliased:
		visit.exprs(n.Expr)
	case *Star:
		for _, t := range n.Transforms {
			visit.aliases(t.Replace)
			visit.exprs(t.Apply)
		}
	case *Grouping:
		visit.exprs(n.Args...)
	case *GroupingSet:
		visit.exprs(n.Items...)
	case *Array:
		visit.exprs(n.Items...)
		visit.query(n.Query)
	case *Subscript:
		visit.exprs(n.Expr)
		for _, index := range n.Indexes {
			visit.exprs(index.Low, index.High)
		}
	case *Field:
		visit.exprs(n.Expr)
	case *Collate:
		visit.exprs(n.Expr)
	case *Quantified:
		visit.exprs(n.Expr, n.Array)
		visit.query(n.Query)
	case *Cast:
		visit.exprs(n.Expr)
	case *Case:
		visit.exprs(n.Operand)
		for _, when := range n.Whens {
			visit.exprs(when.Cond, when.Result)
		}
		visit.exprs(n.Else)
	case *In:
		visit.exprs(n.Expr)
		visit.exprs(n.List...)
		visit.query(n.Query)
	case *Between:
		visit.exprs(n.Expr, n.Low, n.High)
	case *Row:
		visit.exprs(n.Items...)
	case *Subquery:
		visit.node(n.Query)
	case *Exists:
		visit.node(n.Query)
	}
}

func (visit inspector) inQuery(node Node) {
	switch n := node.(type) {
	case *Query:
		for _, cte := range n.With {
			visit.node(cte.Query)
		}
		visit.aliases(n.Aliases)
		visit.node(n.Body)
		visit.order(n.OrderBy)
		for _, item := range n.Interpolate {
			visit.exprs(item.Expr)
		}
		if by := n.LimitBy; by != nil {
			visit.exprs(by.Limit, by.Offset)
			visit.exprs(by.Keys...)
		}
		visit.exprs(n.Limit, n.Offset)
	case *Select:
		visit.exprs(n.DistinctOn...)
		for _, item := range n.Items {
			visit.exprs(item.Expr)
		}
		visit.node(n.From)
		visit.exprs(n.Prewhere, n.Where)
		visit.exprs(n.GroupBy...)
		visit.exprs(n.Having, n.Qualify)
		for _, named := range n.Windows {
			visit.window(named.Window)
		}
	case *Values:
		for _, row := range n.Rows {
			visit.exprs(row...)
		}
	case *Union:
		for _, branch := range n.Branches {
			visit.node(branch)
		}
	case *TableFunction:
		visit.exprs(n.Args...)
	case *RowsFrom:
		for _, f := range n.Functions {
			visit.node(f)
		}
	case *TableRef:
		if n.Sample != nil {
			visit.exprs(n.Sample.Percent, n.Sample.Seed, n.Sample.Size, n.Sample.Offset)
		}
	case *DerivedTable:
		visit.node(n.Query)
	case *ArrayList:
		for _, item := range n.Items {
			visit.exprs(item.Expr)
		}
	case *Join:
		visit.node(n.Left)
		visit.node(n.Right)
		visit.exprs(n.On)
	}
}

func (visit inspector) query(q *Query) {
	if q != nil {
		visit.node(q)
	}
}

func (visit inspector) exprs(exprs ...Expr) {
	for _, e := range exprs {
		visit.node(e)
	}
}

func (visit inspector) aliases(aliases []*Aliased) {
	for _, alias := range aliases {
		visit.node(alias)
	}
}

func (visit inspector) order(items []OrderItem) {
	for _, item := range items {
		visit.exprs(item.Expr)
		if f := item.Fill; f != nil {
			visit.exprs(f.From, f.To, f.Step, f.Staleness)
		}
	}
}

func (visit inspector) window(w *Window) {
	if w == nil {
		return
	}
	visit.exprs(w.PartitionBy...)
	visit.order(w.OrderBy)
	if w.Frame != nil {
		visit.exprs(w.Frame.Start.Offset, w.Frame.End.Offset)
	}
}
