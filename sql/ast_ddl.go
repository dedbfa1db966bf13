package sql

// CreateTable has Columns and Copies, Like or Query, or both Columns and Query.
// SELECT INTO is one too.
type CreateTable struct {
	Pos
	OrReplace, Temporary, Unlogged bool
	OnCommit                       OnCommit
	IfNotExists                    bool
	Name                           TableName
	Columns                        []ColumnDef
	Copies                         []LikeClause
	// Checks holds every CHECK in order, those written on a column included.
	Checks      []Check
	Indexes     []SkipIndex
	Projections []Projection
	Storage     Storage
	Comment     string
	// Like is the table of "AS other", whose columns, and whose storage unless
	// an engine is given, the new table takes.
	Like *TableName
	// Clone is CLONE AS, which takes the rows of Like too.
	Clone bool
	Query *Query
	// ColumnNames renames the first columns of Query. Columns is then nil.
	ColumnNames []Name
	// NoData is WITH NO DATA, or EMPTY.
	NoData bool
}

// OnCommit is what the end of a transaction does to a temporary table.
type OnCommit uint8

const (
	OnCommitUnstated OnCommit = iota
	PreserveRows
	DeleteRows
	DropOnCommit
)

// LikeClause is LIKE Table among the columns. The flags say what it includes.
type LikeClause struct {
	Table TableName
	// After is how many of the statement's own Columns come before it.
	After                                              int
	Comments, Constraints, Defaults, Identity, Indexes bool
}

// Check is a CHECK constraint. Name is empty unless it was written.
type Check struct {
	Pos
	Name string
	Expr Expr
}

// ColumnDef defines one column. Type is nil only if Default is not. The serial types are left as written.
type ColumnDef struct {
	Pos
	Name    string
	Type    *TypeName
	Null    Nullability
	Default Expr
	// Computed is the word before Default, unless that is DEFAULT: MATERIALIZED, ALIAS or
	// EPHEMERAL. Only the last may have no Default.
	Computed string
	Identity *Identity // nil if absent
	// Codecs is the list in CODEC(...). A codec with no parentheses has no Args.
	Codecs  []*Call
	TTL     Expr
	Comment *Literal
}

// Identity is GENERATED ALWAYS or BY DEFAULT AS IDENTITY. Start and Increment
// are integers, or nil if absent.
type Identity struct {
	Always           bool
	Start, Increment *Literal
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
	// PrimaryKeyName is what CONSTRAINT called the key, if anything.
	PrimaryKeyName string
	SampleBy       []Expr
	TTL            []TTLRule
	Settings       []Option
}

// CreateMaterializedView writes to the table To or, if that is nil, to a table
// of its own. With neither To nor an engine, the dialect decides what it means.
type CreateMaterializedView struct {
	Pos
	OrReplace, IfNotExists bool
	Name                   TableName
	// Schedule is nil but for a refreshable view, which has no Populate.
	Schedule    *Schedule
	Populate    bool
	To          *TableName
	Columns     []ColumnDef
	Indexes     []SkipIndex
	Projections []Projection
	Comment     string
	Storage     Storage
	Query       *Query
	// ColumnNames renames the first columns of Query. Columns is then nil.
	ColumnNames []Name
	// NoData is WITH NO DATA, or EMPTY. Empty is the latter, after which the view can be read.
	NoData, Empty bool
}

// Refresh is REFRESH MATERIALIZED VIEW, with or without CONCURRENTLY.
type Refresh struct {
	Pos
	Name   TableName
	NoData bool
}

// CreateView defines a plain view. A RECURSIVE one has become a query WITH RECURSIVE.
type CreateView struct {
	Pos
	OrReplace, Temporary, IfNotExists bool
	Name                              TableName
	// ColumnNames renames the first columns of Query.
	ColumnNames []Name
	Query       *Query
	Comment     string
}

// CreateSchema makes an empty schema. Database marks the spelling CREATE DATABASE.
type CreateSchema struct {
	Pos
	Database    bool
	IfNotExists bool
	Name        Name
	Owner       Name // empty for the current role
}

// CreateIndex is CREATE INDEX. What was not written is zero.
type CreateIndex struct {
	Pos
	IfNotExists bool
	Name        string
	Table       TableName
	Method      string
	Keys        []OrderItem
	Include     []Name
	Where       Expr
	// Type and Granularity are as in a SkipIndex.
	Type        *Call
	Granularity int
}

// Comment sets the comment of an object or, if Text is empty, removes it.
type Comment struct {
	Pos
	Kind ObjectKind
	// Name is the object, or the table of the column or constraint Member.
	Name   TableName
	Member Name
	Text   string
}

// Drop removes objects of one kind.
type Drop struct {
	Pos
	Kind     ObjectKind
	IfExists bool
	Names    []TableName
	Cascade  bool
	// Database marks DROP DATABASE, which is DROP SCHEMA with CASCADE.
	Database bool
	// Table is set by DROP INDEX name ON table.
	Table *TableName
}

// ObjectKind is what a Drop, Alter or Comment acts on. A schema's name is a TableName with no Schema.
type ObjectKind uint8

const (
	TableObject ObjectKind = iota
	ViewObject
	MaterializedViewObject
	DictionaryObject
	IndexObject
	SchemaObject
	ColumnObject     // only in a Comment
	ConstraintObject // only in a Comment
)

// String returns the kind as SQL writes it, in capitals.
func (k ObjectKind) String() string { return objectKinds[k] }

var objectKinds = [...]string{"TABLE", "VIEW", "MATERIALIZED VIEW", "DICTIONARY", "INDEX", "SCHEMA", "COLUMN", "CONSTRAINT"}

// Alter changes an object. A Rename, RenameConstraint or
// SetSchema is the only action, and an index has only Rename, and a schema SetOwner too.
type Alter struct {
	Pos
	Kind     ObjectKind
	IfExists bool
	Name     TableName
	Actions  []AlterAction
}

// AlterAction is one of the nodes below.
type AlterAction interface {
	Node
	isAlterAction()
}

// AddColumn adds a column. Constraints written on it follow as actions of their own.
type AddColumn struct {
	Pos
	IfNotExists bool
	Column      ColumnDef
	Placement
}

// DropColumn removes a column.
type DropColumn struct {
	Pos
	IfExists, Cascade bool
	Column            Name
}

// SetDefault sets a column's default or, if Default is nil, drops it.
type SetDefault struct {
	Pos
	Column  Name
	Default Expr
}

// SetNotNull is SET NOT NULL or, without NotNull, DROP NOT NULL.
type SetNotNull struct {
	Pos
	Column  Name
	NotNull bool
}

// SetType changes a column's type. Using may be nil.
type SetType struct {
	Pos
	Column Name
	Type   *TypeName
	Using  Expr
}

// SetIdentity makes a column an identity or, if Identity is nil, an ordinary one.
type SetIdentity struct {
	Pos
	Column   Name
	Identity *Identity
	IfExists bool
}

// SetGenerated is SET GENERATED ALWAYS or BY DEFAULT.
type SetGenerated struct {
	Pos
	Column Name
	Always bool
}

// RestartIdentity makes With, or its start if that is nil, an identity's next value.
type RestartIdentity struct {
	Pos
	Column Name
	With   *Literal
}

// AddCheck adds a CHECK constraint.
type AddCheck struct {
	Check
	IfNotExists bool
}

// AddPrimaryKey adds a primary key. Name is empty unless it was written.
type AddPrimaryKey struct {
	Pos
	Name string
	Key  []Expr
}

// DropConstraint removes a constraint.
type DropConstraint struct {
	Pos
	IfExists bool
	Name     Name
}

// Rename gives the object a new name.
type Rename struct {
	Pos
	To Name
}

// RenameColumn gives a column a new name.
type RenameColumn struct {
	Pos
	IfExists bool
	From, To Name
}

// RenameConstraint gives a constraint a new name.
type RenameConstraint struct {
	Pos
	From, To Name
}

// SetSchema moves the object to another schema.
type SetSchema struct {
	Pos
	Schema Name
}

// SetOwner gives the object to a role, or to the current one if Role is empty.
type SetOwner struct {
	Pos
	Role Name
}

func (*CreateTable) isStatement()            {}
func (*CreateMaterializedView) isStatement() {}
func (*Refresh) isStatement()                {}
func (*CreateView) isStatement()             {}
func (*CreateSchema) isStatement()           {}
func (*CreateIndex) isStatement()            {}
func (*Comment) isStatement()                {}
func (*Drop) isStatement()                   {}
func (*Alter) isStatement()                  {}

func (*AddColumn) isAlterAction()        {}
func (*DropColumn) isAlterAction()       {}
func (*SetDefault) isAlterAction()       {}
func (*SetNotNull) isAlterAction()       {}
func (*SetType) isAlterAction()          {}
func (*SetIdentity) isAlterAction()      {}
func (*SetGenerated) isAlterAction()     {}
func (*RestartIdentity) isAlterAction()  {}
func (*AddCheck) isAlterAction()         {}
func (*AddPrimaryKey) isAlterAction()    {}
func (*DropConstraint) isAlterAction()   {}
func (*Rename) isAlterAction()           {}
func (*RenameColumn) isAlterAction()     {}
func (*RenameConstraint) isAlterAction() {}
func (*SetSchema) isAlterAction()        {}
func (*SetOwner) isAlterAction()         {}
