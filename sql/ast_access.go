package sql

// In the statements below a role with an empty name is the current one.

// DefineRole is CREATE ROLE, or an ALTER ROLE that changes more than a setting. USER and GROUP are ROLE.
type DefineRole struct {
	Pos
	Create bool
	// IfNeeded is IF NOT EXISTS, or ALTER's IF EXISTS.
	IfNeeded, OrReplace bool
	Roles               []Name
	// Flags are the attributes in roleFlags that were written, with the value "true" or "false".
	Flags []Option
	// Password is nil if none was written, and of the kind Null to have none.
	Password, ValidUntil, ConnectionLimit *Literal
	// In are roles to become a member of. Members and Admins become members of this one.
	In, Members, Admins []Name
	Default             *DefaultRoles
	Rename              Name
	// Settings is nil if there is no such clause, and otherwise replaces all.
	Settings []Option
	// Database is DEFAULT DATABASE.
	Database Name
}

// roleFlags are the attributes that NO may come before.
var roleFlags = []string{"login", "superuser", "createdb", "createrole", "inherit", "replication", "bypassrls"}

// DefaultRoles are those whose rights a user has without SET ROLE: Roles or, with All, all others.
type DefaultRoles struct {
	All   bool
	Roles []Name
}

// DropRole removes roles.
type DropRole struct {
	Pos
	IfExists bool
	Roles    []Name
}

// GrantRole makes each of To a member of each of Roles or, with Revoke, ends that.
type GrantRole struct {
	Pos
	// Admin is WITH ADMIN OPTION, or ADMIN OPTION FOR.
	Revoke, Admin bool
	Roles, To     []Name
}

// Grant gives privileges or, with Revoke, takes them back.
type Grant struct {
	Pos
	// Option is WITH GRANT OPTION, or GRANT OPTION FOR.
	Revoke, Option, Cascade bool
	Clauses                 []GrantClause
	// To may have "public".
	To []Name
	// Defaults is set by ALTER DEFAULT PRIVILEGES. The one clause then names no object.
	Defaults *DefaultScope
}

// DefaultScope says whose new objects, and where, ALTER DEFAULT PRIVILEGES is about. Either list may be empty.
type DefaultScope struct{ Roles, Schemas []Name }

// GrantClause is privileges ON objects. A privilege's name is its words in capitals, such as ALTER UPDATE.
type GrantClause struct {
	Privileges []Name
	Scope      GrantScope
	// Names have no Schema unless they are relations'.
	Names []TableName
}

// GrantScope says what the names of a GrantClause stand for.
type GrantScope uint8

const (
	OnRelations GrantScope = iota
	OnSchemas
	OnDatabases
	OnSequences
	OnAllTables
	OnAllSequences
	OnAllFunctions
	// OnContents is db.*, or with no name a bare "*" for the current schema.
	OnContents
	// OnServer is *.*.
	OnServer
)

var (
	grantScopes = []string{"TABLE", "SCHEMA", "DATABASE", "SEQUENCE", "ALL TABLES IN SCHEMA", "ALL SEQUENCES IN SCHEMA", "ALL FUNCTIONS IN SCHEMA"}
	// defaultScopes are the words of ALTER DEFAULT PRIVILEGES.
	defaultScopes = map[GrantScope]string{OnRelations: "TABLES", OnSchemas: "SCHEMAS", OnAllSequences: "SEQUENCES", OnAllFunctions: "FUNCTIONS"}
)

// Owned is REASSIGN OWNED or, if To is nil, DROP OWNED.
type Owned struct {
	Pos
	Roles   []Name
	To      *Name
	Cascade bool
}

// AccessListing is what a ShowAccess lists.
type AccessListing uint8

const (
	ShowGrants AccessListing = iota
	ShowUsers
	ShowRoles
	ShowCurrentRoles
	ShowCreateRole
)

var accessListings = []string{"GRANTS", "USERS", "ROLES", "CURRENT ROLES", "CREATE ROLE"}

// ShowAccess is SHOW GRANTS and its kin. With no Roles it is about the current one.
type ShowAccess struct {
	Pos
	What  AccessListing
	Roles []Name
}

func (*DefineRole) isStatement() {}
func (*DropRole) isStatement()   {}
func (*GrantRole) isStatement()  {}
func (*Grant) isStatement()      {}
func (*Owned) isStatement()      {}
func (*ShowAccess) isStatement() {}
