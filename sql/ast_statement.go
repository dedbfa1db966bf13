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
	Table TableName
	// Function is that of INSERT INTO FUNCTION, which has no Table.
	Function *Call
	Alias    string
	Columns  []Name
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
	From TableExpr
	// Partition is IN PARTITION, or nil.
	Partition *Partition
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
	// Partition is nil for all.
	Partition                   *Partition
	Final, Cleanup, Deduplicate bool
	// By is the list of DEDUPLICATE BY.
	By []SelectItem
}

// Analyze is ANALYZE or, with Vacuum, VACUUM, of Tables or of every table.
// Their options and lists of columns cannot change an answer and are left out.
type Analyze struct {
	Pos
	Vacuum bool
	Tables []TableName
}

// Listing is what a ShowList lists.
type Listing uint8

const (
	ListTables Listing = iota
	ListDatabases
	ListDictionaries
	ListColumns
	ListIndexes
	ListProcesses
	ListMerges
	ListSettings
	ListChangedSettings
	ListFunctions
	ListEngines
	ListClusters
)

func (l Listing) ofTable() bool { return l == ListColumns || l == ListIndexes }

// ShowList is SHOW TABLES and its kin.
type ShowList struct {
	Pos
	What Listing
	// Of is the table of columns or indexes. For tables and dictionaries it may have a Schema.
	Of TableName
	// Like is the pattern that names must match, or with Not must not, or nil.
	Like            *Literal
	Not, IgnoreCase bool
	Where, Limit    Expr
}

// Explain shows the plan of a query.
type Explain struct {
	Pos
	// Analyze also runs the query. Estimate asks only how much of each table it would read.
	Analyze, Estimate bool
	Query             *Query
}

func (*Query) isStatement()    {}
func (*Insert) isStatement()   {}
func (*Update) isStatement()   {}
func (*Delete) isStatement()   {}
func (*Copy) isStatement()     {}
func (*Truncate) isStatement() {}
func (*Optimize) isStatement() {}
func (*Analyze) isStatement()  {}
func (*ShowList) isStatement() {}
func (*Explain) isStatement()  {}
