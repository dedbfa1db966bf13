package sql

// Query is a body that yields rows, with the clauses that apply to all of them.
type Query struct {
	Pos
	With []CTE
	// Recursive lets each query of With see all of them, itself included.
	Recursive bool
	// Aliases are the expressions that the WITH clause names.
	Aliases []*Aliased
	Body    QueryBody
	// OrderBy is one *Star for ORDER BY ALL.
	OrderBy []OrderItem
	// Interpolate is nil if absent, and empty if it lists no columns.
	Interpolate []Interpolation
	LimitBy     *LimitBy
	// Limit and Offset are nil if absent. LIMIT ALL is absent.
	Limit, Offset Expr
	// WithTies extends Limit to the last row's peers under OrderBy, which is then set.
	WithTies bool
	// Settings is ClickHouse's trailing SETTINGS clause.
	Settings []Option
}

// Interpolation gives a column its value in the rows that WITH FILL adds. A nil Expr repeats the last.
type Interpolation struct {
	Column Name
	Expr   Expr
}

// LimitBy is LIMIT Limit [OFFSET Offset] BY Keys. With no Keys it is BY ALL.
type LimitBy struct {
	Limit, Offset Expr
	Keys          []Expr
}

// QueryBody is a *Select, *Values or *Union, or a *Query in parentheses whose
// clauses apply before those of the query around it.
type QueryBody interface {
	Node
	isQueryBody()
}

// CTE is one query of a WITH clause. Unless that is recursive, it sees only those before it.
type CTE struct {
	Pos
	Name    string
	Columns []Name
	Query   *Query
	// Materialized and NotMaterialized are what was asked for, if anything.
	Materialized, NotMaterialized bool
}

// Select is one SELECT, up to its QUALIFY clause. From, Where, Having and Qualify
// may be nil.
type Select struct {
	Pos
	Distinct bool
	// DistinctOn is the list of DISTINCT ON. Distinct is then false.
	DistinctOn []Expr
	Items      []SelectItem // may be empty
	From       TableExpr
	Prewhere   Expr
	Where      Expr
	// GroupBy is flat: GROUP BY (a, b) is two keys. An item may be a
	// *GroupingSet, and GroupingSets multiplies them out.
	GroupBy []Expr
	// GroupDistinct is GROUP BY DISTINCT, which drops repeated grouping sets.
	GroupDistinct bool
	// GroupByAll takes the keys from Items.
	GroupByAll bool
	Having     Expr
	Windows    []NamedWindow
	Qualify    Expr
}

// GroupingSet is ROLLUP, CUBE or GROUPING SETS. An item is a key, a *Row of
// none or more keys or, in Sets, another *GroupingSet. GROUP BY () is Sets of one empty Row.
type GroupingSet struct {
	Pos
	Kind  GroupingKind
	Items []Expr
}

// GroupingKind says how a GroupingSet makes sets of its items.
type GroupingKind uint8

const (
	Sets GroupingKind = iota
	Rollup
	Cube
)

// SelectItem is an output column, a *Star or a *Field with no name. Alias is empty unless it was written.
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

// Union combines two or more queries from left to right, by UNION, INTERSECT
// or EXCEPT. Where operators alternate, the branches nest.
type Union struct {
	Pos
	Op       SetOp
	All      bool
	Branches []*Query
}

// SetOp is the operator of a Union.
type SetOp uint8

const (
	UnionOp SetOp = iota
	IntersectOp
	ExceptOp
)

// OrderItem is one sort key.
type OrderItem struct {
	Expr       Expr
	Descending bool
	Nulls      NullsOrder
	Fill       *Fill // only in a query's ORDER BY
}

// Fill is WITH FILL. Each of its parts may be nil.
type Fill struct {
	Pos
	From, To, Step, Staleness Expr
}

// NullsOrder is where a sort key asks for its NULLs.
type NullsOrder uint8

const (
	NullsDefault NullsOrder = iota
	NullsFirst
	NullsLast
)

// TableExpr is a *TableRef, *TableFunction, *RowsFrom, *DerivedTable, *Join or *ArrayList.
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
	Alias  Alias
	Final  bool
	Sample *Sample // nil if absent
}

// Sample is TABLESAMPLE Method (Percent) [REPEATABLE (Seed)] or, with no
// Method, ClickHouse's SAMPLE Size [OFFSET Offset].
type Sample struct {
	Pos
	Method        string // "system" or "bernoulli"
	Percent, Seed Expr
	Size, Offset  Expr
}

// TableFunction reads a function such as numbers(10). Its arguments may name
// the tables to its left, whether or not LATERAL was written.
type TableFunction struct {
	Pos
	// Schema is empty unless one other than pg_catalog was written.
	Schema     string
	Name       string
	Args       []Expr
	Ordinality bool
	Alias      Alias
	// Columns is the list in f(x) AS t (a int, b text), with only names and types.
	Columns []ColumnDef
}

// RowsFrom reads functions side by side. They have no alias or ordinality of their own.
type RowsFrom struct {
	Pos
	Functions  []*TableFunction
	Ordinality bool
	Alias      Alias
}

// DerivedTable reads a query in parentheses.
type DerivedTable struct {
	Pos
	Lateral bool
	Query   *Query
	Alias   Alias
}

// ArrayList is the right side of an InnerJoin or LeftJoin that is an ARRAY JOIN.
type ArrayList struct {
	Pos
	Items []SelectItem
}

// Join has exactly one of On and Using, unless it is Natural, a CrossJoin, a Paste
// or an ARRAY JOIN, which have neither. A comma in FROM is a CrossJoin.
type Join struct {
	Pos
	Kind        JoinKind
	Strictness  Strictness
	Left, Right TableExpr
	On          Expr
	Using       []Name
	Natural     bool
	// UsingAlias is j in USING (a) AS j, which qualifies only the joined columns.
	UsingAlias string
	// Alias is that of (a JOIN b ...) AS j, which hides the tables inside.
	Alias Alias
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

// Strictness says which of a row's matches a Join keeps.
type Strictness uint8

const (
	AllMatches Strictness = iota
	AnyMatch
	Semi
	Anti
	AsOf
	Paste // the row at the same position
)

func (*ArrayList) isTableExpr() {}
func (*Query) isQueryBody()     {}
func (*Select) isQueryBody()    {}
func (*Values) isQueryBody()    {}
func (*Union) isQueryBody()     {}

func (*TableRef) isTableExpr()      {}
func (*TableFunction) isTableExpr() {}
func (*DerivedTable) isTableExpr()  {}
func (*Join) isTableExpr()          {}
func (*RowsFrom) isTableExpr()      {}
