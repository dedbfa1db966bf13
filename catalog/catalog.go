// Package catalog holds the definitions of tables, views and roles.
//
// Definitions and snapshots are immutable and safe to share: a change makes a
// new one. Definitions are stored as JSON, so renaming a field changes the
// storage format.
package catalog

import "github.com/pgch/pgch/column"

// ID identifies a table or view for its whole life, and is never reused.
type ID uint64

// DefaultSchema is the schema that both "public" and "default" name.
const DefaultSchema = "public"

// Engine says what a merge does with rows that share a sorting key.
type Engine string

const (
	MergeTree            Engine = "MergeTree"
	SummingMergeTree     Engine = "SummingMergeTree"
	AggregatingMergeTree Engine = "AggregatingMergeTree"
	Null                 Engine = "Null"
)

// Rule says how a column's values combine when rows with one sorting key merge.
// A State column always merges by its own function.
type Rule string

const (
	// NoRule is the engine's default. SummingMergeTree sums a number that is in
	// no key. In AggregatingMergeTree a number keeps rows apart even when equal.
	// Any other column acts as RuleKey.
	NoRule  Rule = ""
	RuleKey Rule = "key" // rows that differ in this column stay apart
	RuleSum Rule = "sum"
	RuleMin Rule = "min"
	RuleMax Rule = "max"
	// RuleState is never stored: it is what RuleFor says of a State column.
	RuleState Rule = "state"
)

// MergesRows reports whether rows that share a sorting key may combine.
func (e Engine) MergesRows() bool { return e == SummingMergeTree || e == AggregatingMergeTree }

// RuleFor returns the rule in force for a column that is in no key, under an
// engine that merges rows. NoRule then means that the column keeps all rows apart.
func (e Engine) RuleFor(c Column) Rule {
	switch {
	case c.Type.Kind == column.State:
		return RuleState
	case c.Rule != NoRule:
		return c.Rule
	case !c.Type.IsNumber():
		return RuleKey
	case e == SummingMergeTree:
		return RuleSum
	}
	return NoRule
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

// Codec is a column's CODEC clause.
type Codec struct {
	// Text is the clause's contents as declared.
	Text string `json:",omitempty"`
	// Method is "ZSTD" or "NONE" where the clause replaces LZ4.
	Method string `json:",omitempty"`
	Level  int    `json:",omitempty"`
}

// Column is a column of a table.
type Column struct {
	// ID names the column inside parts. It is never reused within a table.
	ID      uint32
	Name    string
	Type    *column.Type
	Default string `json:",omitempty"` // SQL
	// Postgres marks a column declared with one of PostgreSQL's types. If it is left
	// out it is NULL, even where that is an error, and text is not assigned to it
	// without a cast. ClickHouse's columns take a zero, and parse text.
	Postgres bool  `json:",omitempty"`
	Codec    Codec `json:",omitzero"`
	Rule     Rule  `json:",omitempty"`
}

// Table is a relation that stores rows.
type Table struct {
	ID           ID
	Schema, Name string
	Columns      []Column
	Engine       Engine
	OrderBy      []string `json:",omitempty"` // SQL, one expression each
	PartitionBy  []string `json:",omitempty"` // likewise
	Settings     Settings
	// Owner is the view whose implicit target this is. Such a table has no name
	// of its own that a statement could use, and goes when its view does.
	Owner ID `json:",omitempty"`
}

// View is a materialized view that runs as an insert trigger. Reading it, or
// writing to it, reaches its target.
type View struct {
	ID           ID
	Schema, Name string
	Query        string // SQL
	Settings     Settings
	// Sources are the tables whose inserts fire the view.
	Sources []ID
	// Reads are all the tables and views that the query names.
	Reads  []ID
	Target ID
	// Columns are the IDs of the target's columns that the query's outputs fill.
	Columns []uint32
}

// Role is a user who can log in.
type Role struct {
	Name string
	// Verifier is a SCRAM-SHA-256 secret in the text form of PostgreSQL's pg_authid.
	Verifier string
}

// Change is what one commit does to the catalog. A definition with a known ID,
// or a role with a known name, replaces the old one.
type Change struct {
	Tables []*Table `json:",omitempty"`
	Views  []*View  `json:",omitempty"`
	Roles  []*Role  `json:",omitempty"`
	Drop   []ID     `json:",omitempty"`
}

// Fields returns the names and types of the table's columns.
func (t *Table) Fields() []column.Field {
	fields := make([]column.Field, len(t.Columns))
	for i, c := range t.Columns {
		fields[i] = column.Field{Name: c.Name, Type: c.Type}
	}
	return fields
}

// Types returns the types of the table's columns.
func (t *Table) Types() []*column.Type {
	types := make([]*column.Type, len(t.Columns))
	for i, c := range t.Columns {
		types[i] = c.Type
	}
	return types
}
