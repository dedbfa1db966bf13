package settings

import (
	"slices"
	"strings"

	"github.com/pgch/pgch/catalog"
	"github.com/pgch/pgch/sqlerr"
)

// Parameter is a setting that SET and SHOW know.
type Parameter struct {
	// Key is Name in lower case.
	Name, Key, Description string
	// List parameters take several values.
	List bool
	// PerStatement parameters may also be given in a SETTINGS clause.
	PerStatement bool
	// ShapesResult parameters change what a query returns, so a view must keep them or refuse them.
	ShapesResult bool

	initial string
	// accept is nil if the parameter cannot be changed.
	accept acceptor
	// reported parameters are sent to the client whenever they change.
	reported bool
}

// Fixed reports whether the parameter cannot be changed.
func (p *Parameter) Fixed() bool { return p.accept == nil }

// All is in the order of their keys.
var All = keyed(slices.Concat(postgresParameters, accessParameters, inertParameters(), clickHouseParameters()))

func keyed(all []Parameter) []Parameter {
	for i := range all {
		all[i].Key = strings.ToLower(all[i].Name)
	}
	slices.SortFunc(all, func(a, b Parameter) int { return strings.Compare(a.Key, b.Key) })
	return all
}

// Find returns the parameter that has a name, in any case.
func Find(name string) (*Parameter, error) {
	key := strings.ToLower(name)
	if i, ok := slices.BinarySearchFunc(All, key, func(p Parameter, key string) int { return strings.Compare(p.Key, key) }); ok {
		return &All[i], nil
	}
	if strings.Contains(name, ".") { // as in PostgreSQL, applications may keep settings of their own
		return &Parameter{Name: name, Key: key, accept: anyText}, nil
	}
	names := make([]string, len(All))
	for i, p := range All {
		names[i] = p.Name
	}
	return nil, sqlerr.New(sqlerr.UndefinedObject, "unrecognized configuration parameter %q", name).Suggest(name, names)
}

const (
	// serverVersion is the PostgreSQL whose SQL and protocol clients should expect.
	serverVersion       = "15.0"
	serverVersionNumber = "150000"
	noEffect            = "Accepted for compatibility. It cannot change an answer, and has no effect."
)

var messageLevels = []string{"debug5", "debug4", "debug3", "debug2", "debug1", "log", "notice", "warning", "error"}

var postgresParameters = []Parameter{
	{Name: "array_nulls", initial: "on", accept: always(true), Description: "NULL in an array's text is a null."},
	{Name: "application_name", accept: applicationName, reported: true, Description: "The client's name for itself."},
	{Name: "bytea_output", initial: "hex", accept: only("hex", "escape"), Description: "How bytea is printed."},
	{Name: "client_encoding", initial: "UTF8", accept: clientEncoding, reported: true, Description: "The client's character set."},
	{Name: "client_min_messages", initial: "notice", accept: oneOf(messageLevels...), Description: "The least severe message that is sent to the client."},
	{Name: "DateStyle", initial: "ISO, MDY", accept: dateStyle, reported: true, List: true, Description: "How dates are printed and read."},
	{Name: "default_transaction_deferrable", initial: "off", accept: defaultMode(TransactionDeferrable, boolean), Description: noEffect},
	{Name: "default_transaction_isolation", initial: readCommitted, accept: defaultMode(TransactionIsolation, isolationLevel), Description: "The isolation level of new transactions."},
	{Name: "default_transaction_read_only", initial: "off", accept: defaultMode(TransactionReadOnly, boolean), reported: true, Description: "Whether new transactions are read-only."},
	{Name: "dialect", initial: catalog.DialectPostgres, accept: dialect, Description: "Whose meaning SQL has where PostgreSQL and ClickHouse disagree."},
	{Name: "disabled_rewrites", accept: disabledRewrites, List: true, PerStatement: true, Description: "The planner's rewrites to leave out, by name, or all."},
	{Name: "extra_float_digits", initial: "1", accept: extraFloatDigits, Description: "Floats are printed with the fewest digits that read back exactly."},
	{Name: "idle_in_transaction_session_timeout", initial: "0", accept: idleInTransactionTimeout, Description: "How long a client may be silent inside a transaction, or 0 for no limit."},
	{Name: "idle_session_timeout", initial: "0", accept: idleSessionTimeout, Description: "How long a client may be silent outside a transaction, or 0 for no limit."},
	{Name: "in_hot_standby", initial: "off", reported: true, Description: "The server is not a standby."},
	{Name: "integer_datetimes", initial: "on", reported: true, Description: "Binary timestamps are integers."},
	{Name: "IntervalStyle", initial: "postgres", accept: only("postgres", "postgres_verbose", "sql_standard", "iso_8601"), reported: true, Description: "How intervals are printed."},
	{Name: "jit", initial: "off", accept: boolean, Description: noEffect},
	{Name: "lc_collate", initial: "C", Description: "Text sorts by its bytes."},
	{Name: "lc_ctype", initial: "C.UTF-8", Description: "Letters change case by Unicode's rules."},
	{Name: "lc_messages", initial: "C", accept: plainLocale, Description: "Messages are in English."},
	{Name: "lc_monetary", initial: "C", accept: plainLocale, Description: "How to_char prints a currency."},
	{Name: "lc_numeric", initial: "C", accept: plainLocale, Description: "How to_char prints numbers."},
	{Name: "lc_time", initial: "C", accept: plainLocale, Description: "How to_char names days and months."},
	{Name: "lock_timeout", initial: "0", accept: lockTimeout, Description: "How long a statement may wait for another transaction, or 0 for no limit."},
	{Name: "max_connections", Description: "The most sessions that there can be at once."},
	{Name: "max_identifier_length", initial: "63", Description: "The longest name that every client can handle."},
	{Name: "quote_all_identifiers", initial: "off", accept: always(false), Description: "Definitions are printed with quotes only where needed."},
	{Name: "search_path", initial: `"$user", public`, accept: searchPath, List: true, Description: "The schemas in which names are looked up."},
	{Name: "server_encoding", initial: "UTF8", reported: true, Description: "The character set of stored text."},
	{Name: "server_version", reported: true, Description: "The version of PostgreSQL that pgch follows, and its own."},
	{Name: "server_version_num", initial: serverVersionNumber, Description: "The version of PostgreSQL that pgch follows, as a number."},
	{Name: "standard_conforming_strings", initial: "on", accept: always(true), reported: true, Description: "In the dialect postgres, a backslash in '...' is itself."},
	{Name: "statement_timeout", initial: "0", accept: statementTimeout, Description: "How long a statement may run, or 0 for no limit."},
	{Name: "synchronous_commit", initial: "on", accept: oneOf("on", "off", "local", "remote_write", "remote_apply"), Description: "Every commit is synced, whatever this says."},
	{Name: "TimeZone", accept: timeZone, reported: true, Description: "The zone in which the session prints and reads instants."},
	{Name: TransactionDeferrable, initial: "off", accept: boolean, Description: noEffect},
	{Name: TransactionIsolation, initial: readCommitted, accept: isolationLevel, Description: "The isolation level of this transaction."},
	{Name: TransactionReadOnly, initial: "off", accept: boolean, Description: "Whether this transaction is read-only."},
	{Name: "transform_null_equals", initial: "off", accept: always(false), Description: "x = NULL is NULL."},
}

// The keys of the parameters that say whose rights a session has.
const (
	Role        = "role"
	SessionUser = "session_authorization"
	Superuser   = "is_superuser"
	ReadOnly    = "readonly"
)

// NoRole is the value of Role in a session that acts as its user.
const NoRole = "none"

// The values of ReadOnly.
const (
	MayWrite     = "0"
	onlyReads    = "1"
	readsAndSets = "2"
)

var accessParameters = []Parameter{
	{Name: Role, initial: NoRole, accept: roleOrNone, Description: "The role that the session acts as, if not its user's."},
	{Name: SessionUser, accept: anyText, reported: true, Description: "The user who logged in, or whom a superuser acts as."},
	{Name: Superuser, initial: "on", reported: true, Description: "Whether the current role may do everything."},
	{Name: ReadOnly, initial: MayWrite, accept: oneOf(MayWrite, onlyReads, readsAndSets), PerStatement: true,
		Description: "2 refuses every write, and 1 also changes to ClickHouse's settings. Neither can be taken back."},
	{Name: "password_encryption", initial: "scram-sha-256", accept: only("scram-sha-256", "md5"), Description: "How passwords are stored."},
}
