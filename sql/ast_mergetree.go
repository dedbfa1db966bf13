package sql

// SkipIndex is INDEX Name Exprs TYPE Type GRANULARITY n. Granularity is 0 if absent.
type SkipIndex struct {
	Pos
	Name        string
	Exprs       []Expr
	Type        *Call
	Granularity int
}

// Projection is PROJECTION Name (Query). The query has no FROM.
type Projection struct {
	Pos
	Name  string
	Query *Query
}

// TTLRule is one item of a table's TTL clause. Where may be nil, and Set needs GroupBy.
type TTLRule struct {
	Pos
	Expr    Expr
	Where   Expr
	GroupBy []Expr
	Set     []Assignment
}

// PartitionKind says how a Partition names some parts.
type PartitionKind uint8

const (
	PartitionValue PartitionKind = iota // PARTITION 202401
	PartitionID                         // PARTITION ID '202401'
	PartitionAll                        // PARTITION ALL
	SinglePart                          // PART 'all_1_1_0'
)

// Partition names a partition or a part.
type Partition struct {
	Pos
	Kind PartitionKind
	// Values is the key, flat as in Storage. Name is the ID, or the part's name.
	Values []Expr
	Name   string
}

// PartitionVerb is what an AlterPartition does.
type PartitionVerb uint8

const (
	DropPartition PartitionVerb = iota
	DropDetachedPartition
	DetachPartition
	AttachPartition
	ReplacePartition
	MovePartition
)

var partitionVerbs = []string{"DROP", "DROP DETACHED", "DETACH", "ATTACH", "REPLACE", "MOVE"}

// AlterPartition acts on whole parts. Other is the table after FROM or TO TABLE.
// REPLACE and MOVE have one, and ATTACH may.
type AlterPartition struct {
	Pos
	Verb      PartitionVerb
	Partition Partition
	Other     *TableName
}

// AlterRows is ALTER's UPDATE or, with no Set, its DELETE. Partition may be nil.
type AlterRows struct {
	Pos
	Set       []Assignment
	Partition *Partition
	Where     Expr
}

// Placement is FIRST, or AFTER a name. The zero value says neither.
type Placement struct {
	First bool
	After Name
}

// ModifyColumn changes what Column states and keeps the rest, or else takes away
// the property Remove: DEFAULT, MATERIALIZED, ALIAS, EPHEMERAL, CODEC, COMMENT or TTL.
// COMMENT COLUMN is one too. Column.Type may be nil.
type ModifyColumn struct {
	Pos
	IfExists bool
	Column   ColumnDef
	Remove   string
	Placement
}

// AddIndex adds a skip index. Where it stands among the others cannot matter, and is left out.
type AddIndex struct {
	Pos
	IfNotExists bool
	Index       SkipIndex
}

// AddProjection adds a projection.
type AddProjection struct {
	Pos
	IfNotExists bool
	Projection  Projection
}

// MemberVerb is what an AlterMember does.
type MemberVerb uint8

const (
	DropMember MemberVerb = iota
	ClearMember
	MaterializeMember
)

var memberVerbs = []string{"DROP", "CLEAR", "MATERIALIZE"}

// MemberKind is what an AlterMember acts on.
type MemberKind uint8

const (
	IndexMember MemberKind = iota
	ProjectionMember
	ColumnMember
)

var memberKinds = []string{"INDEX", "PROJECTION", "COLUMN"}

// AlterMember drops, clears or materializes an index or a projection, or clears or
// materializes a column. Partition may be nil.
type AlterMember struct {
	Pos
	Verb      MemberVerb
	Kind      MemberKind
	IfExists  bool
	Name      Name
	Partition *Partition
}

// ModifyTTL replaces a table's TTL. With no Rules it is REMOVE TTL.
type ModifyTTL struct {
	Pos
	Rules []TTLRule
}

// MaterializeTTL applies a table's TTL to its files now. Partition may be nil.
type MaterializeTTL struct {
	Pos
	Partition *Partition
}

// ApplyDeletedMask rewrites the parts that have deleted rows. Partition may be nil.
type ApplyDeletedMask struct {
	Pos
	Partition *Partition
}

// ModifyKey is MODIFY ORDER BY or, with Sample, MODIFY SAMPLE BY. REMOVE SAMPLE BY has a nil Key.
type ModifyKey struct {
	Pos
	Sample bool
	Key    []Expr
}

// ModifySettings is MODIFY SETTING or, with Reset, RESET SETTING, whose options have no values.
type ModifySettings struct {
	Pos
	Reset    bool
	Settings []Option
}

// ModifyComment sets the comment of a table or view.
type ModifyComment struct {
	Pos
	Text string
}

// ModifyQuery replaces a materialized view's query.
type ModifyQuery struct {
	Pos
	Query *Query
}

// ModifyRefresh replaces a refreshable view's schedule.
type ModifyRefresh struct {
	Pos
	Schedule Schedule
}

// ScheduleKind is the word after REFRESH.
type ScheduleKind uint8

const (
	RefreshEvery ScheduleKind = iota
	RefreshAfter
	RefreshManual
)

var scheduleKinds = []string{"EVERY", "AFTER", "MANUAL"}

// Schedule is a materialized view's REFRESH clause. Period is zero under RefreshManual,
// and under RefreshAfter for a view that only follows its DependsOn.
type Schedule struct {
	Pos
	Kind                      ScheduleKind
	Period, Offset, Randomize Span
	DependsOn                 []TableName
	Settings                  []Option
	Append                    bool
}

// Span is a length of time such as 1 DAY 2 HOUR. Neither part is negative.
type Span struct{ Months, Seconds int64 }

// CreateDictionary defines a table in memory for dictGet.
type CreateDictionary struct {
	Pos
	OrReplace, IfNotExists bool
	Name                   TableName
	Attributes             []Attribute
	PrimaryKey             []Name
	Source, Layout         Method
	// MinLifetime and MaxLifetime are seconds. Both are 0 if LIFETIME is absent.
	MinLifetime, MaxLifetime int64
	// Range is empty, or the attributes of RANGE(MIN a MAX b).
	Range    []Name
	Settings []Option
	Comment  string
}

// Attribute is a column of a dictionary. Default and Expression may be nil.
type Attribute struct {
	Pos
	Name                string
	Type                *TypeName
	Default, Expression Expr
	Hierarchical        bool
}

// Method is a dictionary's source or layout, such as CLICKHOUSE(TABLE 't'). All its names are in lower case.
type Method struct {
	Pos
	Name    string
	Options []Option
}

// RenameTables is RENAME, whose pairs take effect in order, or EXCHANGE.
type RenameTables struct {
	Pos
	Exchange bool
	// Kind is TableObject or DictionaryObject.
	Kind  ObjectKind
	Pairs []NamePair
}

// NamePair is From TO To, or From AND To.
type NamePair struct{ From, To TableName }

// Detach is DETACH, which always lasts through a restart, or with Attach its undoing.
type Detach struct {
	Pos
	Attach bool
	Kind   ObjectKind
	// IfNeeded is IF EXISTS, or ATTACH's IF NOT EXISTS.
	IfNeeded bool
	Name     TableName
}

func (*CreateDictionary) isStatement() {}
func (*RenameTables) isStatement()     {}
func (*Detach) isStatement()           {}

func (*AlterPartition) isAlterAction()   {}
func (*AlterRows) isAlterAction()        {}
func (*ModifyColumn) isAlterAction()     {}
func (*AddIndex) isAlterAction()         {}
func (*AddProjection) isAlterAction()    {}
func (*AlterMember) isAlterAction()      {}
func (*ModifyTTL) isAlterAction()        {}
func (*MaterializeTTL) isAlterAction()   {}
func (*ApplyDeletedMask) isAlterAction() {}
func (*ModifyKey) isAlterAction()        {}
func (*ModifySettings) isAlterAction()   {}
func (*ModifyComment) isAlterAction()    {}
func (*ModifyQuery) isAlterAction()      {}
func (*ModifyRefresh) isAlterAction()    {}
