package sql

// Query is a body that yields rows, with the clauses that apply to all of them.
type Query struct {
	Pos
	With    []CTE
	Body    QueryBody
	OrderBy []OrderItem
	// Limit and Offset are nil if absent. LIMIT ALL is absent.
	Limit, Offset Expr
	// Settings is ClickHouse's trailing SETTINGS clause.
	Settings []Option
}

// QueryBody is a *Select, *Values or *Union, or a *Query in parentheses whose
// clauses apply before those of the query around it.
type QueryBody interface {
	Node
	isQueryBody()
}

// CTE is one query of a WITH clause. It sees those before it, and not itself.
type CTE struct {
	Pos
	Name    string
	Columns []Name
	Query   *Query
}

// Select is one SELECT, up to its WINDOW clause. From, Where and Having may be
// nil. PREWHERE is joined to Where by AND.
type Select struct {
	Pos
	Distinct bool
	Items    []SelectItem
	From     TableExpr
	Where    Expr
	// GroupBy is flat: GROUP BY (a, b) is two keys.
	GroupBy []Expr
	Having  Expr
	Windows []NamedWindow
}

// SelectItem is an output column or a *Star. Alias is empty unless it was written.
type SelectItem struct {
	Expr  Expr
	Alias string
}

// NamedWindow is one definition of a WINDOW clause.
type NamedWindow struct {
	Pos
	Name   string
	Window *Window
}

// Values is a VALUES list. The parser has checked that its rows are of one length.
type Values struct {
	Pos
	Rows [][]Expr
}

// Union joins two or more queries. Where UNION and UNION ALL alternate, the
// earlier branches nest in the first.
type Union struct {
	Pos
	All      bool
	Branches []*Query
}

// OrderItem is one sort key.
type OrderItem struct {
	Expr       Expr
	Descending bool
	Nulls      NullsOrder
}

// NullsOrder is where a sort key asks for its NULLs.
type NullsOrder uint8

const (
	NullsDefault NullsOrder = iota
	NullsFirst
	NullsLast
)

// TableExpr is a *TableRef, *TableFunction, *DerivedTable or *Join.
type TableExpr interface {
	Node
	isTableExpr()
}

// Alias renames a table, unless Name is empty, and its first columns.
type Alias struct {
	Name    string
	Columns []Name
}

// TableRef reads a table, a view or a CTE.
type TableRef struct {
	TableName
	Alias Alias
	Final bool
}

// TableFunction reads a function such as numbers(10).
type TableFunction struct {
	Pos
	Name  string
	Args  []Expr
	Alias Alias
}

// DerivedTable reads a query in parentheses.
type DerivedTable struct {
	Pos
	Query *Query
	Alias Alias
}

// Join has exactly one of On and Using, unless it is a CrossJoin, which has
// neither. A comma in FROM is a CrossJoin.
type Join struct {
	Pos
	Kind        JoinKind
	Left, Right TableExpr
	On          Expr
	Using       []Name
}

// JoinKind says which unmatched rows a Join keeps.
type JoinKind uint8

const (
	InnerJoin JoinKind = iota
	LeftJoin
	RightJoin
	FullJoin
	CrossJoin
)

func (*Query) isQueryBody()  {}
func (*Select) isQueryBody() {}
func (*Values) isQueryBody() {}
func (*Union) isQueryBody()  {}

func (*TableRef) isTableExpr()      {}
func (*TableFunction) isTableExpr() {}
func (*DerivedTable) isTableExpr()  {}
func (*Join) isTableExpr()          {}
