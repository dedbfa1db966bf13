package sql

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
	// More are the settings after the first, in ClickHouse's SET a = 1, b = 2.
	More []Option
}

// Reset restores the setting Name, or every setting if Name is "all".
type Reset struct {
	Pos
	Name string
}

// Use puts a schema first on the search path.
type Use struct {
	Pos
	Name string
}

// Begin starts a transaction.
type Begin struct {
	Pos
	// Start marks the spelling START TRANSACTION, which has its own command tag.
	Start bool
	TransactionModes
}

// TransactionModes holds the modes that were written, as values of the settings
// transaction_isolation, transaction_read_only and transaction_deferrable. The others are empty.
type TransactionModes struct{ Isolation, ReadOnly, Deferrable string }

// SetTransaction sets the modes of this transaction or, with Session, of those to come.
type SetTransaction struct {
	Pos
	Session bool
	TransactionModes
}

// SetConstraints is SET CONSTRAINTS ALL. No constraint is deferrable, so its mode is left out.
type SetConstraints struct{ Pos }

// Commit is COMMIT or END.
type Commit struct {
	Pos
	Chain bool
}

// Rollback is ROLLBACK or ABORT.
type Rollback struct {
	Pos
	Chain bool
}

// Savepoint marks a point in a transaction.
type Savepoint struct {
	Pos
	Name string
}

// Release forgets a savepoint and those after it.
type Release struct {
	Pos
	Name string
}

// RollbackTo undoes what was done since a savepoint.
type RollbackTo struct {
	Pos
	Name string
}

// Declare opens a cursor.
type Declare struct {
	Pos
	Name                           string
	Binary, Scroll, NoScroll, Hold bool
	Query                          *Query
}

// Fetch is FETCH or MOVE. Every direction is one of three: NEXT is Forward 1,
// BACKWARD 2 is Forward -2, LAST is Absolute -1, and ALL is Forward FetchAll.
type Fetch struct {
	Pos
	Move      bool
	Direction Direction
	Count     int64
	Cursor    string
}

// FetchAll is the Count of ALL, and its negation that of BACKWARD ALL.
const FetchAll = 1<<63 - 1

// Direction says how a Fetch reads its Count.
type Direction uint8

const (
	Forward Direction = iota
	Absolute
	Relative
)

// Close closes the cursor Name, or all of them if Name is empty.
type Close struct {
	Pos
	Name string
}

// Prepare names a query, INSERT, UPDATE or DELETE. Types are those of its first parameters.
type Prepare struct {
	Pos
	Name      string
	Types     []*TypeName
	Statement Statement
}

// Execute runs a prepared statement.
type Execute struct {
	Pos
	Name string
	Args []Expr
}

// Discard drops the state that What names: "all", "plans", "sequences" or "temp".
type Discard struct {
	Pos
	What string
}

// Unlisten is UNLISTEN. There is no LISTEN, so its channel is left out.
type Unlisten struct{ Pos }

// Deallocate drops the prepared statement Name, or all of them if Name is empty.
type Deallocate struct {
	Pos
	Name string
}

func (*Show) isStatement()           {}
func (*Set) isStatement()            {}
func (*Reset) isStatement()          {}
func (*Begin) isStatement()          {}
func (*SetTransaction) isStatement() {}
func (*SetConstraints) isStatement() {}
func (*Commit) isStatement()         {}
func (*Rollback) isStatement()       {}
func (*Savepoint) isStatement()      {}
func (*Release) isStatement()        {}
func (*RollbackTo) isStatement()     {}
func (*Declare) isStatement()        {}
func (*Fetch) isStatement()          {}
func (*Close) isStatement()          {}
func (*Prepare) isStatement()        {}
func (*Execute) isStatement()        {}
func (*Deallocate) isStatement()     {}
func (*Discard) isStatement()        {}
func (*Unlisten) isStatement()       {}
func (*Use) isStatement()            {}
