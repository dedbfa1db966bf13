// Package catalog holds the definitions of schemas, tables, views and roles, and
// resolves names among them.
//
// Definitions and snapshots are immutable and safe to share: a change makes a
// new one. Definitions are stored as JSON, so renaming a field changes the
// storage format.
package catalog

import (
	"cmp"
	"slices"
	"strings"

	"github.com/pgch/pgch/column"
)

// ID identifies a schema, table, view, index, constraint or sequence for its
// whole life. All kinds share one counter, and an ID is never reused.
type ID uint64

// FirstOID is where PostgreSQL starts to number what users create.
const FirstOID = 16384

// OID returns the number by which PostgreSQL's clients know the object.
func (id ID) OID() uint32 { return uint32(FirstOID + id) }

// Schema is a namespace of relations. They name it, so renaming it changes them all.
type Schema struct {
	ID      ID
	Name    string
	Comment string `json:",omitempty"`
}

// Settings is what a definition's SQL text meant when it was created.
type Settings struct {
	Dialect string
	// TimeZone is the session's zone. An empty zone is UTC.
	TimeZone   string
	ServerZone string
}

// The values of Settings.Dialect.
const (
	DialectPostgres   = "postgres"
	DialectClickHouse = "clickhouse"
)

// Engines lists the table engines.
var Engines = []Engine{
	MergeTree, ReplacingMergeTree, SummingMergeTree, AggregatingMergeTree,
	CollapsingMergeTree, VersionedCollapsingMergeTree, Memory, Log, TinyLog, StripeLog, Null, Distributed,
}

// Codec is a column's CODEC clause.
type Codec struct {
	// Text is the clause's contents as declared.
	Text string `json:",omitempty"`
	// Method is "ZSTD" or "NONE" where the clause replaces LZ4.
	Method string `json:",omitempty"`
	Level  int    `json:",omitempty"`
}

// Column is a column of a table, or of a plain or exact view.
type Column struct {
	// ID names the column inside parts, and is its number in pg_attribute. It is
	// never reused within a table.
	ID      uint32
	Name    string
	Type    *column.Type
	Default string `json:",omitempty"` // SQL
	// Computed says what Default is, if it is more than a default.
	Computed Computed `json:",omitempty"`
	// TTL is SQL for the instant from which a row shows the column's default.
	TTL string `json:",omitempty"`
	// TTLSettings are those of TTL, where they are not the table's.
	TTLSettings Settings `json:",omitzero"`
	// Settings are those of Default, where they are not the table's.
	Settings Settings `json:",omitzero"`
	// Postgres marks a column declared with one of PostgreSQL's types. If it is left
	// out it is NULL, even where that is an error, and text is not assigned to it
	// without a cast. ClickHouse's columns take a zero, and parse text.
	Postgres bool      `json:",omitempty"`
	Codec    Codec     `json:",omitzero"`
	Rule     Rule      `json:",omitempty"`
	Identity *Identity `json:",omitempty"`
	// Simple marks a column declared as a SimpleAggregateFunction, of which Rule is the function.
	Simple bool `json:",omitempty"`
	// Added is what rows that are older than the column show. See AddedValue.
	Added *Value `json:",omitempty"`
	// Deferred says that those rows show what Default makes of their other columns instead.
	// So neither it nor they can change until the table is rewritten.
	Deferred bool   `json:",omitempty"`
	Comment  string `json:",omitempty"`
}

// Computed tells apart the columns that an INSERT without a list, and "*", leave out.
type Computed string

const (
	// Materialized is stored, and always filled by its expression.
	Materialized Computed = "MATERIALIZED"
	// Alias is not stored: its expression runs where it is read.
	Alias Computed = "ALIAS"
	// Ephemeral is neither stored nor read. It takes a value for other columns' expressions.
	Ephemeral Computed = "EPHEMERAL"
)

// Stored reports whether the column's values are kept. Storage holds a constant for one whose values are not.
func (c *Column) Stored() bool { return c.Computed != Alias && c.Computed != Ephemeral }

// Nested returns n for a stored array of ClickHouse's that is named n.something, and otherwise "".
func (c *Column) Nested() string {
	if name, _, dotted := strings.Cut(c.Name, "."); dotted && c.Type.Kind == column.Array && !c.Type.Nullable && !c.Postgres && c.Stored() {
		return name
	}
	return ""
}

// TableSetting is an item of a table's SETTINGS clause.
type TableSetting struct {
	Name, Value string
}

// Identity is the sequence that fills an identity or serial column, which has no Default.
type Identity struct {
	Sequence ID
	// Name is the sequence's, as pg_get_serial_sequence reports it.
	Name string
	// Always refuses a value that a statement gives. Serial marks the spelling serial.
	Always, Serial             bool `json:",omitempty"`
	Start, Increment, Min, Max int64
	// Restart, if set, is the first value of this Sequence in place of Start.
	Restart *int64 `json:",omitempty"`
	Cycle   bool   `json:",omitempty"`
}

// First returns the first value that the sequence gives.
func (id *Identity) First() int64 {
	if id.Restart != nil {
		return *id.Restart
	}
	return id.Start
}

// Check is a condition that no row of a table may make false.
type Check struct {
	ID       ID
	Name     string
	Expr     string // SQL
	Settings Settings
	// Columns are the IDs of the columns that Expr reads.
	Columns []uint32 `json:",omitempty"`
	Comment string   `json:",omitempty"`
}

// Index records a CREATE INDEX or a PRIMARY KEY. It stores nothing, since every
// block of every column has its bounds already. Its name is one of its schema's relations.
type Index struct {
	ID     ID
	Name   string
	Method string // such as btree
	Keys   []IndexKey
	// Include and Where are as in CREATE INDEX.
	Include  []uint32 `json:",omitempty"`
	Where    string   `json:",omitempty"` // SQL
	Settings Settings
	// Constraint is set for the primary key, and identifies the constraint of the same name.
	Constraint                 ID     `json:",omitempty"`
	Comment, ConstraintComment string `json:",omitempty"`
}

// IndexKey is a column or an expression of an index.
type IndexKey struct {
	Expr string // SQL
	// Column is the ID of the column that Expr is, or 0.
	Column                 uint32 `json:",omitempty"`
	Descending, NullsFirst bool   `json:",omitempty"`
}

// OnCommit is what the end of a transaction does to a temporary table.
type OnCommit string

const (
	PreserveRows OnCommit = ""
	DeleteRows   OnCommit = "delete rows"
	DropTable    OnCommit = "drop"
)

// Table is a relation that stores rows. The SQL in it is rewritten when a column is renamed.
type Table struct {
	ID           ID
	Schema, Name string
	Columns      []Column
	// LastColumnID is the highest ID that a dropped column has had.
	LastColumnID uint32 `json:",omitempty"`
	Engine       Engine
	// Replication is set if the engine is Engine's Replicated variant, and Distribution if it is Distributed.
	Replication  *Replication  `json:",omitempty"`
	Distribution *Distribution `json:",omitempty"`
	// SumsListed says that the engine names the columns to sum, so no later one is.
	SumsListed bool `json:",omitempty"`
	// Version, Sign and IsDeleted are the IDs of the columns that a Replacing or Collapsing engine names, or 0.
	Version, Sign, IsDeleted uint32   `json:",omitempty"`
	OrderBy                  []string `json:",omitempty"` // SQL, one expression each
	PartitionBy              []string `json:",omitempty"` // likewise
	// KeyLength is how many of OrderBy make ClickHouse's PRIMARY KEY, or nil if none was declared.
	KeyLength *int           `json:",omitempty"`
	SampleBy  string         `json:",omitempty"` // SQL, one of OrderBy
	Options   []TableSetting `json:",omitempty"` // as declared
	Settings  Settings
	// Detached hides the table, which keeps its name and its rows.
	Detached bool `json:",omitempty"`
	// Owner is the view whose implicit target this is. Such a table has no name
	// of its own that a statement could use, and goes when its view does.
	Owner       ID          `json:",omitempty"`
	Checks      []Check     `json:",omitempty"` // by name
	Indexes     []Index     `json:",omitempty"`
	TTL         []TTLRule   `json:",omitempty"`
	SkipIndexes []SkipIndex `json:",omitempty"`
	Summaries   []Summary   `json:",omitempty"`
	// Unlogged is only reported: such a table is as durable as any.
	Unlogged bool     `json:",omitempty"`
	OnCommit OnCommit `json:",omitempty"`
	Comment  string   `json:",omitempty"`
}

// Change is what one commit does to the catalog. A definition with a known ID replaces the old one.
type Change struct {
	Schemas []*Schema `json:",omitempty"`
	Tables  []*Table  `json:",omitempty"`
	Views   []*View   `json:",omitempty"`
	Roles   []*Role   `json:",omitempty"`
	Access  []*Access `json:",omitempty"`
	// Drop takes an object's Access with it.
	Drop      []ID     `json:",omitempty"`
	DropRoles []RoleID `json:",omitempty"`
}

// Fields returns the names and types of the table's columns.
func (t *Table) Fields() []column.Field { return Fields(t.Columns) }

// Fields returns the names and types of columns.
func Fields(columns []Column) []column.Field {
	fields := make([]column.Field, len(columns))
	for i := range columns {
		fields[i] = column.Field{Name: columns[i].Name, Type: columns[i].Type}
	}
	return fields
}

// PositionOf returns the place of the column with an ID, or -1.
func PositionOf(columns []Column, id uint32) int {
	if i := int(id) - 1; i >= 0 && i < len(columns) && columns[i].ID == id { // so it is until one is dropped
		return i
	}
	return slices.IndexFunc(columns, func(c Column) bool { return c.ID == id })
}

// DefaultSettings returns what the default of one of the table's columns was written under.
func (t *Table) DefaultSettings(c *Column) Settings { return cmp.Or(c.Settings, t.Settings) }

// PrimaryKey returns the index that records the table's primary key, or nil.
func (t *Table) PrimaryKey() *Index {
	for i := range t.Indexes {
		if t.Indexes[i].Constraint != 0 {
			return &t.Indexes[i]
		}
	}
	return nil
}

// Option returns the value that the table's SETTINGS give a name.
func (t *Table) Option(name string) (value string, ok bool) {
	for _, option := range t.Options {
		if option.Name == name {
			return option.Value, true
		}
	}
	return "", false
}

// Clone returns a copy whose lists may be changed.
func (t *Table) Clone() *Table {
	c := *t
	c.Columns, c.Checks, c.Indexes = slices.Clone(t.Columns), slices.Clone(t.Checks), cloneIndexes(t.Indexes)
	c.TTL, c.SkipIndexes, c.Summaries = slices.Clone(t.TTL), slices.Clone(t.SkipIndexes), slices.Clone(t.Summaries)
	c.OrderBy, c.PartitionBy = slices.Clone(t.OrderBy), slices.Clone(t.PartitionBy)
	if c.Options = slices.Clone(t.Options); t.Distribution != nil {
		c.Distribution = new(*t.Distribution)
	}
	for i := range c.TTL {
		c.TTL[i].GroupBy, c.TTL[i].Set = slices.Clone(t.TTL[i].GroupBy), slices.Clone(t.TTL[i].Set)
	}
	for i := range c.SkipIndexes {
		c.SkipIndexes[i].Exprs = slices.Clone(t.SkipIndexes[i].Exprs)
	}
	return &c
}

func cloneIndexes(indexes []Index) []Index {
	indexes = slices.Clone(indexes)
	for i := range indexes {
		indexes[i].Keys = slices.Clone(indexes[i].Keys)
	}
	return indexes
}

// Types returns the types of the table's columns.
func (t *Table) Types() []*column.Type {
	types := make([]*column.Type, len(t.Columns))
	for i, c := range t.Columns {
		types[i] = c.Type
	}
	return types
}
