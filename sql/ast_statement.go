package sql

// Statement is a *Query or one of the statements in this file.
type Statement interface {
	Node
	isStatement()
}

// Insert is INSERT INTO Table. Exactly one of Values and Query is set: Values
// for a plain VALUES list, whose items may be *Default. DEFAULT VALUES is a
// Values with one empty row.
type Insert struct {
	Pos
	Table    TableName
	Columns  []Name
	Settings []Option
	Values   *Values
	Query    *Query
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

// CreateTable has Columns, Like or Query, or both Columns and Query.
type CreateTable struct {
	Pos
	IfNotExists bool
	Name        TableName
	Columns     []ColumnDef
	Storage     Storage
	// Like is the table of "AS other", whose columns, and whose storage unless
	// an engine is given, the new table takes.
	Like  *TableName
	Query *Query
}

// ColumnDef defines one column. Type is nil only if Default is not.
type ColumnDef struct {
	Pos
	Name    string
	Type    *TypeName
	Null    Nullability
	Default Expr
	// Codecs is the list in CODEC(...). A codec with no parentheses has no Args.
	Codecs []*Call
}

// Nullability is what a column's definition says about NULL, apart from its type.
type Nullability uint8

const (
	NullUnstated Nullability = iota
	Nullable
	NotNull
)

// Storage holds the clauses that say how a table is kept. A key is flat:
// ORDER BY (a, b) has two expressions, and ORDER BY tuple() is empty but not nil.
type Storage struct {
	Engine      *Call // nil if absent
	PartitionBy []Expr
	OrderBy     []Expr
	// PrimaryKey is set wherever it was written: on a column, among the columns or after them.
	PrimaryKey []Expr
	Settings   []Option
}

// CreateMaterializedView writes to the table To or, if that is nil, to a table
// of its own. With neither To nor an engine, the dialect decides what it means.
type CreateMaterializedView struct {
	Pos
	IfNotExists bool
	Name        TableName
	To          *TableName
	Columns     []ColumnDef
	Storage     Storage
	Query       *Query
}

// Drop removes tables or views.
type Drop struct {
	Pos
	Kind     DropKind
	IfExists bool
	Names    []TableName
	Cascade  bool
}

// DropKind is the word after DROP.
type DropKind uint8

const (
	DropTable DropKind = iota
	DropView
	DropMaterializedView
)

// Truncate removes every row of its tables.
type Truncate struct {
	Pos
	IfExists bool
	Tables   []TableName
}

// Optimize merges a table's parts.
type Optimize struct {
	Pos
	Table TableName
	Final bool
}

// ShowTables lists the tables of Schema, or of the current schema if that is empty.
type ShowTables struct {
	Pos
	Schema string
	// Like is the pattern that names must match, or with Not must not, or nil.
	Like            *Literal
	Not, IgnoreCase bool
}

// Show reads the setting Name, or every setting if Name is "all". Here, in Set
// and in Reset, a name is in lower case, and TIME ZONE is "timezone".
type Show struct {
	Pos
	Name string
}

// Set changes a setting. Values holds the words, numbers and strings after TO
// or "=", and is nil for DEFAULT.
type Set struct {
	Pos
	Local  bool
	Name   string
	Values []string
}

// Reset restores the setting Name, or every setting if Name is "all".
type Reset struct {
	Pos
	Name string
}

// Begin starts a transaction.
type Begin struct {
	Pos
	// Start marks the spelling START TRANSACTION, which has its own command tag.
	Start bool
	// Isolation is a level in lower case, such as "read committed", or empty.
	Isolation string
	ReadOnly  bool
}

// Commit is COMMIT or END.
type Commit struct{ Pos }

// Rollback is ROLLBACK or ABORT.
type Rollback struct{ Pos }

// Deallocate drops the prepared statement Name, or all of them if Name is empty.
type Deallocate struct {
	Pos
	Name string
}

// Explain shows the plan of a query.
type Explain struct {
	Pos
	Query *Query
}

func (*Query) isStatement()                  {}
func (*Insert) isStatement()                 {}
func (*Copy) isStatement()                   {}
func (*CreateTable) isStatement()            {}
func (*CreateMaterializedView) isStatement() {}
func (*Drop) isStatement()                   {}
func (*Truncate) isStatement()               {}
func (*Optimize) isStatement()               {}
func (*ShowTables) isStatement()             {}
func (*Show) isStatement()                   {}
func (*Set) isStatement()                    {}
func (*Reset) isStatement()                  {}
func (*Begin) isStatement()                  {}
func (*Commit) isStatement()                 {}
func (*Rollback) isStatement()               {}
func (*Deallocate) isStatement()             {}
func (*Explain) isStatement()                {}
