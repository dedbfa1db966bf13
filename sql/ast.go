// Package sql reads and prints SQL. One grammar covers PostgreSQL's and
// ClickHouse's; a Dialect settles the few texts that both accept and read
// differently.
//
// The tree records what was written and resolves nothing. Names of tables,
// columns and aliases are already folded as the dialect asks; names of
// functions, types, engines and codecs keep their spelling. Special syntax
// that only abbreviates a function call becomes that call.
//
// A tree is immutable once parsed, so goroutines may share it, and its strings
// may point into the statement's text. No tree is deeper than MaxDepth, so
// code that walks one may recurse freely. Valid SQL that pgch does not
// implement is refused here with SQLSTATE 0A000 and never dropped from the tree.
package sql

// Dialect chooses between PostgreSQL's and ClickHouse's reading of a text.
type Dialect uint8

const (
	Postgres Dialect = iota
	ClickHouse
)

// Node is any part of a syntax tree.
type Node interface {
	// Position is the node's 1-based byte offset in the text that was parsed.
	Position() int
}

// Pos is a 1-based byte offset, or 0 in a node that was not parsed from text.
type Pos int

// Position makes every struct that embeds a Pos report it.
func (p Pos) Position() int { return int(p) }

// Name is an identifier and where it was written.
type Name struct {
	Pos
	Name string
}

// TableName names a table or view. Schema is empty unless it was written.
type TableName struct {
	Pos
	Schema, Name string
}

// TypeName is a type as written: Int8 is ClickHouse's type and int8
// PostgreSQL's. Names of several words become PostgreSQL's one-word names:
// float8, varchar, varbit, timetz, timestamp and timestamptz.
type TypeName struct {
	Pos
	// Schema is empty unless one other than pg_catalog was written.
	Schema string
	Name   string
	Args   []TypeArg
	// Fields restricts an interval, in lower case: "day" or "year to month".
	Fields string
	// Array marks an array of the type. PostgreSQL ignores how many dimensions are written.
	Array bool
}

// quotedChar is the Name of PostgreSQL's one-byte type, which only its quotes tell from char.
const quotedChar = `"char"`

// TypeArg is one argument of a type. An enum member sets Value to its label
// and Number to what follows "="; any other argument sets Type or Value alone.
// The function in AggregateFunction(quantile(0.9), Float64) is read as a Type.
type TypeArg struct {
	// Name is that of a field of a Tuple or a Nested, as written.
	Name   string
	Type   *TypeName
	Value  *Literal
	Number *Literal
}

// Option is a named value in SETTINGS, COPY or EXPLAIN.
type Option struct {
	Pos
	Name string
	// Value is the word, number or string that follows the name, if HasValue.
	Value    string
	HasValue bool
	// Columns is the list of an option such as FORCE_QUOTE, and Star its "*".
	Columns []Name
	Star    bool
}
