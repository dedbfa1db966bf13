package sql

// SystemCommand is the words after SYSTEM.
type SystemCommand string

const (
	RefreshView        SystemCommand = "REFRESH VIEW"
	WaitView           SystemCommand = "WAIT VIEW"
	StopView           SystemCommand = "STOP VIEW"
	StartView          SystemCommand = "START VIEW"
	CancelView         SystemCommand = "CANCEL VIEW"
	PauseView          SystemCommand = "PAUSE VIEW"
	PauseViews         SystemCommand = "PAUSE VIEWS"
	StopViews          SystemCommand = "STOP VIEWS"
	StartViews         SystemCommand = "START VIEWS"
	ReloadDictionary   SystemCommand = "RELOAD DICTIONARY"
	ReloadDictionaries SystemCommand = "RELOAD DICTIONARIES"
	StopMerges         SystemCommand = "STOP MERGES"
	StartMerges        SystemCommand = "START MERGES"
	StopTTLMerges      SystemCommand = "STOP TTL MERGES"
	StartTTLMerges     SystemCommand = "START TTL MERGES"
	FlushLogs          SystemCommand = "FLUSH LOGS"
	FlushAsyncInserts  SystemCommand = "FLUSH ASYNC INSERT QUEUE"
	DropQueryCache     SystemCommand = "DROP QUERY CACHE"
	SyncReplica        SystemCommand = "SYNC REPLICA"
	DropReplica        SystemCommand = "DROP REPLICA"
	FlushDistributed   SystemCommand = "FLUSH DISTRIBUTED"
)

// System is a SYSTEM statement. Name is nil if the command has no object, or applies to all.
type System struct {
	Pos
	Command SystemCommand
	Name    *TableName
	// Replica and Shard belong to DropReplica, whose Name has only a Schema after FROM DATABASE.
	Replica, Shard string
}

// CheckTable verifies the stored bytes of a table, or of all if Table is nil. Partition may be nil.
type CheckTable struct {
	Pos
	Table     *TableName
	Partition *Partition
}

// ShowCreate shows the statement that would create a relation or, with Schema, a schema.
type ShowCreate struct {
	Pos
	Schema bool
	Name   TableName
}

// Describe lists the columns of the relation Name, or of Query if that is not nil.
type Describe struct {
	Pos
	Name  TableName
	Query *Query
}

// ShowExists is EXISTS TABLE and its kin. TableObject stands for any relation.
type ShowExists struct {
	Pos
	Kind ObjectKind
	Name TableName
}

// Kill cancels the statements whose rows in system.processes, or with Mutation in
// system.mutations, pass Where. Sync waits for them to end, and Test only lists them.
type Kill struct {
	Pos
	Mutation   bool
	Where      Expr
	Sync, Test bool
}

// AlterRole changes the settings with which a role's sessions start. An empty Role is
// the current one. Change is a *Set or a *Reset.
type AlterRole struct {
	Pos
	Role   Name
	Change Statement
}

// WithSettings is a statement with a SETTINGS clause at its end. A query, an INSERT
// and a table's definition keep theirs themselves.
type WithSettings struct {
	Statement
	Settings []Option
}

func (*CheckTable) isStatement() {}
func (*System) isStatement()     {}
func (*ShowCreate) isStatement() {}
func (*Describe) isStatement()   {}
func (*ShowExists) isStatement() {}
func (*Kill) isStatement()       {}
func (*AlterRole) isStatement()  {}
