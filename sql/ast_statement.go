package sql

// Statement is a *Query or any other node that Parse returns.
type Statement interface {
	Node
	isStatement()
}

// Insert is INSERT INTO Table. Exactly one of Values and Query is set: Values
// for a plain VALUES list, whose items may be *Default. DEFAULT VALUES is a
// Values with one empty row. A WITH before INSERT becomes part of Query.
type Insert struct {
	Pos
	Table   TableName
	Alias   string
	Columns []Name
	// OverridingSystem and OverridingUser are OVERRIDING SYSTEM VALUE and OVERRIDING USER VALUE.
	OverridingSystem, OverridingUser bool
	Settings                         []Option
	Values                           *Values
	Query                            *Query
	Returning                        []SelectItem
}

// Target is what UPDATE and DELETE share: which rows change, and what is returned of them.
type Target struct {
	With      []CTE
	Recursive bool
	Table     TableName
	Alias     string
	// From is UPDATE's FROM or DELETE's USING. It and Where may be nil.
	From      TableExpr
	Where     Expr
	Returning []SelectItem
}

// Update is UPDATE Table SET ...
type Update struct {
	Pos
	Target
	Set []Assignment
}

// Assignment gives a column a Value, which may be *Default. SET (a, b) = (1, 2)
// is two of them. Only SET (a, b) = (query) has several Columns, and its Value is a *Subquery.
type Assignment struct {
	Columns []Name
	Value   Expr
}

// Delete is DELETE FROM Table.
type Delete struct {
	Pos
	Target
}

// Copy is COPY FROM STDIN or COPY TO STDOUT. Query, if set, stands in for Table.
type Copy struct {
	Pos
	Table   TableName
	Columns []Name
	Query   *Query
	From    bool
	// Options have lower-case names, and are not checked. The old syntax is
	// translated to the new: CSV HEADER is (format csv, header).
	Options []Option
}

// Truncate removes every row of its tables.
type Truncate struct {
	Pos
	IfExists        bool
	Tables          []TableName
	RestartIdentity bool
}

// Optimize merges a table's parts.
type Optimize struct {
	Pos
	Table TableName
	Final bool
}

// Analyze is ANALYZE or, with Vacuum, VACUUM, of Tables or of every table.
// Their options and lists of columns cannot change an answer and are left out.
type Analyze struct {
	Pos
	Vacuum bool
	Tables []TableName
}

// ShowTables lists the tables of Schema, or of the current schema if that is empty.
type ShowTables struct {
	Pos
	Schema string
	// Like is the pattern that names must match, or with Not must not, or nil.
	Like            *Literal
	Not, IgnoreCase bool
}

// ShowDatabases lists the schemas.
type ShowDatabases struct{ Pos }

// Explain shows the plan of a query.
type Explain struct {
	Pos
	Query *Query
}

func (*Query) isStatement()         {}
func (*Insert) isStatement()        {}
func (*Update) isStatement()        {}
func (*Delete) isStatement()        {}
func (*Copy) isStatement()          {}
func (*Truncate) isStatement()      {}
func (*Optimize) isStatement()      {}
func (*Analyze) isStatement()       {}
func (*ShowTables) isStatement()    {}
func (*Explain) isStatement()       {}
func (*ShowDatabases) isStatement() {}
