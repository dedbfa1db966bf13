package sql

// Expr is a value expression.
type Expr interface {
	Node
	isExpr()
}

// LiteralKind says how a Literal was written.
type LiteralKind uint8

const (
	Null    LiteralKind = iota
	Bool                // Text is "true" or "false"
	Integer             // decimal digits of any length, perhaps after "-"
	Decimal             // a number with a point or an exponent, perhaps after "-"
	String              // Text is the value, with quotes and escapes resolved
)

// Literal is a constant. A minus sign before a number is part of it.
type Literal struct {
	Pos
	Kind LiteralKind
	Text string
}

// Param is a parameter: $1 has Number 1.
type Param struct {
	Pos
	Number int
}

// ColumnRef is a name with up to two qualifiers. The bare word user is one too.
type ColumnRef struct {
	Pos
	Schema, Table, Name string
	// Local marks a name that starts with a parameter of an enclosing Lambda. Inspect skips it.
	Local bool
}

// Placeholder is {Name:Type}, a parameter of a view.
type Placeholder struct {
	Pos
	Name string
	Type *TypeName
}

// Lambda is (Params) -> Body. It is only ever the first argument of a call, or follows APPLY.
type Lambda struct {
	Pos
	Params []string
	Body   Expr
}

// Aliased is Expr AS Name, inside an expression or in a WITH clause.
type Aliased struct {
	Pos
	Expr Expr
	Name string
}

// Star is "*" or "t.*". Only the second can be anything but a whole item of a
// select list: it is then t's row as one value, or its columns inside a Row.
type Star struct {
	Pos
	Schema, Table string
	// Columns is the list of COLUMNS(...), which stands for only some columns.
	Columns    *ColumnSet
	Transforms []Transform
}

// ColumnSet picks columns by their Names or, if there are none, by a regular expression.
type ColumnSet struct {
	Pos
	Names   []Name
	Pattern string
}

// Transform changes the columns of a Star. It has one of Except, Replace and Apply.
type Transform struct {
	Except  *ColumnSet
	Replace []*Aliased
	// Apply is a *Lambda, or a *Call with no arguments.
	Apply Expr
	// Strict asks that each name be a column's.
	Strict bool
}

// Default is the word DEFAULT. It is only ever a whole item of an INSERT's
// VALUES row, or the value of an Assignment.
type Default struct{ Pos }

// Operator applies a function that is written as a symbol or keyword, and is
// positioned there. Name is the function's name in the registry:
//
//	two arguments    + - * / % ^ = <> < <= > >= || ~ ~* !~ !~* & | # << >> isDistinctFrom
//	                 and any other symbol, such as -> @> ? &&
//	two, or ESCAPE   like ilike
//	one argument     negate unaryPlus bitNot not isNull isNotNull
//
// NOT LIKE, IS TRUE and their kin are built from these, and OPERATOR(pg_catalog.~) is ~.
type Operator struct {
	Pos
	Name string
	Args []Expr
}

// Logic is two or more conditions joined by AND, or by OR.
type Logic struct {
	Pos
	Or   bool
	Args []Expr
}

// Call applies a function, aggregate or window function. These become calls,
// named as PostgreSQL labels them:
//
//	EXTRACT(year FROM x)          extract('year', x)
//	SUBSTRING(s FROM i FOR n)     substring(s, i, n)
//	POSITION(needle IN s)         position(s, needle)
//	TRIM(BOTH c FROM s)           btrim(s, c), or ltrim or rtrim
//	x SIMILAR TO p ESCAPE e       x ~ similar_to_escape(p, e)
//	(a, b) OVERLAPS (c, d)        overlaps(a, b, c, d)
//	x AT TIME ZONE z              timezone(z, x)
//	CURRENT_DATE and its kin      current_date()
//	INTERVAL n DAY                toIntervalDay(n)
//	c ? a : b                     if(c, a, b)
//	t.1                           tupleElement(t, 1)
//	{'k': v}                      map('k', v)
type Call struct {
	Pos
	// Schema is empty unless one other than pg_catalog was written.
	Schema string
	Name   string
	// Params is the first list of a parametric aggregate: quantile(0.9)(x).
	Params   []Expr
	Args     []Expr
	Star     bool // f(*)
	Distinct bool
	Variadic bool // the last argument is an array that holds the remaining arguments
	// OrderBy follows the arguments or, with WithinGroup, stands in WITHIN GROUP (...).
	OrderBy     []OrderItem
	WithinGroup bool
	Filter      Expr // FILTER (WHERE ...), or nil
	Nulls       NullTreatment
	Over        *Window
}

// NullTreatment is what a call says about NULL arguments.
type NullTreatment uint8

const (
	UsualNulls NullTreatment = iota
	RespectNulls
	IgnoreNulls
)

// NamedArg is Name => Expr. It is only ever an argument, after all those with no name.
type NamedArg struct {
	Pos
	Name string
	Expr Expr
}

// Grouping is GROUPING(Args).
type Grouping struct {
	Pos
	Args []Expr
}

// Array is ARRAY[Items] or, if Query is set, ARRAY(Query). An inner [...] is an Array too.
type Array struct {
	Pos
	Items []Expr
	Query *Query
	// Bare marks ClickHouse's [Items] or array(Items), whose inner arrays may differ in length.
	Bare bool
}

// Subscript is Expr[...][...], with one Index for each pair of brackets.
type Subscript struct {
	Pos
	Expr    Expr
	Indexes []Index
}

// Index is [High] or, with Slice, [Low:High], where either bound may be nil.
type Index struct {
	Slice     bool
	Low, High Expr
}

// Field is (Expr).Name or, if Name is empty, (Expr).*.
type Field struct {
	Pos
	Expr Expr
	Name string
}

// Collate is Expr COLLATE Name. The parser admits only collations that order text by its bytes.
type Collate struct {
	Pos
	Expr Expr
	Name string
}

// Quantified is Expr Op ANY (...) or Expr Op ALL (...), over Array or, if that
// is nil, over Query. Op is named as in Operator. The two forms that mean IN
// over a query are an In, and NOT LIKE ANY is the negation of LIKE ALL.
type Quantified struct {
	Pos
	Op          string
	All         bool
	Expr, Array Expr
	Query       *Query
}

// Cast is CAST(x AS t), CAST(x, 't'), x::t, or a typed literal such as DATE '2024-01-31'.
type Cast struct {
	Pos
	Expr Expr
	Type *TypeName
}

// Case is a CASE expression. Operand and Else may be nil.
type Case struct {
	Pos
	Operand Expr
	Whens   []When
	Else    Expr
}

// When is one branch of a Case.
type When struct{ Cond, Result Expr }

// In tests membership of List or, if that is nil, of Query. It also stands for
// "= ANY (query)" and, with Not, for "<> ALL (query)".
type In struct {
	Pos
	Not   bool
	Expr  Expr
	List  []Expr
	Query *Query
	// Bare marks a List of one item with no parentheses: an array, a tuple, a value or a table's name.
	Bare bool
}

// Between is Expr [NOT] BETWEEN [SYMMETRIC] Low AND High.
type Between struct {
	Pos
	Not, Symmetric  bool
	Expr, Low, High Expr
}

// Row is a row value: (a, b) or ROW(a).
type Row struct {
	Pos
	Items []Expr
}

// Subquery is a query used as a single value.
type Subquery struct {
	Pos
	Query *Query
}

// Exists is EXISTS (Query).
type Exists struct {
	Pos
	Query *Query
}

// Window is what follows OVER, or a definition in a WINDOW clause.
type Window struct {
	Pos
	// Base names the window that this one builds on, if any.
	Base string
	// Bare marks "OVER w", which unlike "OVER (w)" may name a window with a frame.
	Bare        bool
	PartitionBy []Expr
	OrderBy     []OrderItem
	Frame       *Frame // nil for the default
}

// Frame is a window's frame. The parser has checked that Start's kind may precede End's.
type Frame struct {
	Pos
	Mode       FrameMode
	Start, End FrameBound
	Exclude    Exclusion
}

// Exclusion says which rows around the current one a Frame leaves out.
type Exclusion uint8

const (
	ExcludeNoOthers Exclusion = iota
	ExcludeCurrentRow
	ExcludeGroup
	ExcludeTies
)

// FrameMode is the unit of a frame's offsets.
type FrameMode uint8

const (
	Range FrameMode = iota
	Rows
	Groups
)

// FrameBound is one end of a Frame. Offset is set for Preceding and Following.
type FrameBound struct {
	Kind   BoundKind
	Offset Expr
}

// BoundKind lists the ends of a frame in the order of the rows they reach.
type BoundKind uint8

const (
	UnboundedPreceding BoundKind = iota
	Preceding
	CurrentRow
	Following
	UnboundedFollowing
)

func (*Literal) isExpr()     {}
func (*Placeholder) isExpr() {}
func (*Lambda) isExpr()      {}
func (*Aliased) isExpr()     {}
func (*Param) isExpr()       {}
func (*ColumnRef) isExpr()   {}
func (*Star) isExpr()        {}
func (*Default) isExpr()     {}
func (*Operator) isExpr()    {}
func (*Logic) isExpr()       {}
func (*Call) isExpr()        {}
func (*Cast) isExpr()        {}
func (*Case) isExpr()        {}
func (*In) isExpr()          {}
func (*Between) isExpr()     {}
func (*Row) isExpr()         {}
func (*Subquery) isExpr()    {}
func (*Exists) isExpr()      {}
func (*NamedArg) isExpr()    {}
func (*Grouping) isExpr()    {}
func (*GroupingSet) isExpr() {}
func (*Array) isExpr()       {}
func (*Subscript) isExpr()   {}
func (*Field) isExpr()       {}
func (*Collate) isExpr()     {}
func (*Quantified) isExpr()  {}
