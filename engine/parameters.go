package engine

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/pgch/pgch/catalog"
	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/planner"
	"github.com/pgch/pgch/sqlerr"
)

// parameter is a setting that SET and SHOW know.
type parameter struct {
	name, initial, description string
	// accept is nil if the parameter cannot be changed.
	accept acceptor
	// reported parameters are sent to the client whenever they change.
	reported bool
	// list parameters take several values.
	list bool
	// perStatement parameters may also be given in a SETTINGS clause.
	perStatement bool
}

// acceptor checks a value, puts its meaning into s, and returns it as SHOW prints it.
type acceptor func(s *settings, value string) (string, error)

const (
	// serverVersion is the PostgreSQL whose SQL and protocol clients should expect.
	serverVersion       = "15.0"
	serverVersionNumber = "150000"
	noEffect            = "Accepted for compatibility. It cannot change an answer, and has no effect."
)

var messageLevels = []string{"debug5", "debug4", "debug3", "debug2", "debug1", "log", "notice", "warning", "error"}

// parameters is in the order of SHOW ALL.
var parameters = slices.SortedFunc(slices.Values(slices.Concat(inertParameters(), clickHouseParameters(), fileParameters(), accessParameters(), ownParameters)), func(a, b parameter) int {
	return strings.Compare(strings.ToLower(a.name), strings.ToLower(b.name))
})

var ownParameters = []parameter{
	{name: "array_nulls", initial: "on", accept: always(true), description: "NULL in an array's text is a null."},
	{name: "application_name", accept: applicationName, reported: true, description: "The client's name for itself."},
	{name: "bytea_output", initial: "hex", accept: only("hex", "escape"), description: "How bytea is printed."},
	{name: "client_encoding", initial: "UTF8", accept: clientEncoding, reported: true, description: "The client's character set."},
	{name: "client_min_messages", initial: "notice", accept: oneOf(messageLevels...), description: "The least severe message that is sent to the client."},
	{name: "DateStyle", initial: "ISO, MDY", accept: dateStyle, reported: true, list: true, description: "How dates are printed and read."},
	{name: "default_transaction_deferrable", initial: "off", accept: defaultMode(transactionDeferrable, boolean), description: noEffect},
	{name: "default_transaction_isolation", initial: readCommitted, accept: defaultMode(transactionIsolation, isolationLevel), description: "The isolation level of new transactions."},
	{name: "default_transaction_read_only", initial: "off", accept: defaultMode(transactionReadOnly, boolean), reported: true, description: "Whether new transactions are read-only."},
	{name: "dialect", initial: catalog.DialectPostgres, accept: dialect, description: "Whose meaning SQL has where PostgreSQL and ClickHouse disagree."},
	{name: "disabled_rewrites", accept: disabledRewrites, list: true, perStatement: true, description: "The planner's rewrites to leave out, by name, or all."},
	{name: "extra_float_digits", initial: "1", accept: extraFloatDigits, description: "Floats are printed with the fewest digits that read back exactly."},
	{name: "idle_in_transaction_session_timeout", initial: "0", accept: idleInTransactionTimeout, description: "How long a client may be silent inside a transaction, or 0 for no limit."},
	{name: "idle_session_timeout", initial: "0", accept: idleSessionTimeout, description: "How long a client may be silent outside a transaction, or 0 for no limit."},
	{name: "in_hot_standby", initial: "off", reported: true, description: "The server is not a standby."},
	{name: "integer_datetimes", initial: "on", reported: true, description: "Binary timestamps are integers."},
	{name: "IntervalStyle", initial: "postgres", accept: only("postgres", "postgres_verbose", "sql_standard", "iso_8601"), reported: true, description: "How intervals are printed."},
	{name: "jit", initial: "off", accept: boolean, description: noEffect},
	{name: "lc_collate", initial: "C", description: "Text sorts by its bytes."},
	{name: "lc_ctype", initial: "C.UTF-8", description: "Letters change case by Unicode's rules."},
	{name: "lc_messages", initial: "C", accept: plainLocale, description: "Messages are in English."},
	{name: "lc_monetary", initial: "C", accept: plainLocale, description: "How to_char prints a currency."},
	{name: "lc_numeric", initial: "C", accept: plainLocale, description: "How to_char prints numbers."},
	{name: "lc_time", initial: "C", accept: plainLocale, description: "How to_char names days and months."},
	{name: "lock_timeout", initial: "0", accept: anyTimeout, description: "No statement waits for a lock, so this has no effect."},
	{name: "max_connections", description: "The most sessions that there can be at once."},
	{name: "max_identifier_length", initial: "63", description: "The longest name that every client can handle."},
	{name: "quote_all_identifiers", initial: "off", accept: always(false), description: "Definitions are printed with quotes only where needed."},
	{name: "search_path", initial: `"$user", public`, accept: searchPath, list: true, description: "The schemas in which names are looked up."},
	{name: "server_encoding", initial: "UTF8", reported: true, description: "The character set of stored text."},
	{name: "server_version", reported: true, description: "The version of PostgreSQL that pgch follows, and its own."},
	{name: "server_version_num", initial: serverVersionNumber, description: "The version of PostgreSQL that pgch follows, as a number."},
	{name: "standard_conforming_strings", initial: "on", accept: always(true), reported: true, description: "In the dialect postgres, a backslash in '...' is itself."},
	{name: "statement_timeout", initial: "0", accept: statementTimeout, description: "How long a statement may run, or 0 for no limit."},
	{name: "synchronous_commit", initial: "on", accept: oneOf("on", "off", "local", "remote_write", "remote_apply"), description: "Every commit is synced, whatever this says."},
	{name: "TimeZone", accept: timeZone, reported: true, description: "The zone in which the session prints and reads instants."},
	{name: transactionDeferrable, initial: "off", accept: boolean, description: noEffect},
	{name: transactionIsolation, initial: readCommitted, accept: isolationLevel, description: "The isolation level of this transaction."},
	{name: transactionReadOnly, initial: "off", accept: boolean, description: "Whether this transaction is read-only."},
	{name: "transform_null_equals", initial: "off", accept: always(false), description: "x = NULL is NULL."},
}

// invalid is completed by settings.with, which knows the parameter and the value.
func invalid(hint string, args ...any) error {
	return sqlerr.New(sqlerr.InvalidParameterValue, "invalid value").WithHint(hint, args...)
}

func anyText(_ *settings, value string) (string, error) { return value, nil }

func applicationName(s *settings, value string) (string, error) {
	s.application = value
	return value, nil
}

func oneOf(values ...string) acceptor {
	return func(_ *settings, value string) (string, error) {
		if value = strings.ToLower(value); !slices.Contains(values, value) {
			return "", invalid("Available values: %s.", strings.Join(values, ", "))
		}
		return value, nil
	}
}

// only accepts one of the values that PostgreSQL has.
func only(supported string, others ...string) acceptor {
	return func(s *settings, value string) (string, error) {
		if slices.Contains(others, strings.ToLower(value)) {
			return "", sqlerr.Unsupported("the value %q", value).WithHint("Only %s is.", supported)
		}
		return oneOf(supported)(s, value)
	}
}

func parseBool(value string) (on, ok bool) {
	switch strings.ToLower(value) {
	case "on", "true", "t", "yes", "y", "1":
		return true, true
	case "off", "false", "f", "no", "n", "0":
		return false, true
	}
	return false, false
}

func onOff(on bool) string {
	if on {
		return "on"
	}
	return "off"
}

func boolean(_ *settings, value string) (string, error) {
	on, ok := parseBool(value)
	if !ok {
		return "", invalid("Use on or off.")
	}
	return onOff(on), nil
}

// always accepts only one of a boolean's values.
func always(on bool) acceptor {
	return func(s *settings, value string) (string, error) {
		shown, err := boolean(s, value)
		if shown == onOff(!on) {
			return "", sqlerr.Unsupported("turning this setting %s", shown)
		}
		return shown, err
	}
}

func plainLocale(_ *settings, value string) (string, error) {
	if language, _, _ := strings.Cut(value, "."); language != "C" && language != "POSIX" && language != "" {
		return "", sqlerr.Unsupported("the locale %q", column.Excerpt(value)).WithHint("Only C is.")
	}
	return value, nil
}

func integer(value string, lo, hi int) (int, error) {
	n, err := strconv.Atoi(strings.TrimSpace(value))
	if err != nil || n < lo || n > hi {
		return 0, invalid("Use a whole number from %d to %d.", lo, hi)
	}
	return n, nil
}

func listItems(value string) []string {
	return strings.FieldsFunc(value, func(r rune) bool { return r == ',' || r == '"' || unicode.IsSpace(r) })
}

func dialect(s *settings, value string) (string, error) {
	shown, err := oneOf(catalog.DialectPostgres, catalog.DialectClickHouse)(s, value)
	s.clickHouse = shown == catalog.DialectClickHouse
	return shown, err
}

func clientEncoding(_ *settings, value string) (string, error) {
	switch strings.NewReplacer("-", "", "_", "", "'", "").Replace(strings.ToUpper(value)) {
	case "UTF8", "UNICODE":
		return "UTF8", nil
	case "SQLASCII": // asks for no conversion, and is what psql sends in the C locale
		return "SQL_ASCII", nil
	}
	return "", sqlerr.Unsupported("the encoding %q", column.Excerpt(value)).WithHint("Use UTF8.")
}

func dateStyle(_ *settings, value string) (string, error) {
	for _, word := range listItems(strings.ToUpper(value)) {
		switch word {
		case "ISO", "MDY", "US", "NONEURO", "NONEUROPEAN", "DEFAULT":
		case "SQL", "POSTGRES", "GERMAN", "DMY", "YMD", "EURO", "EUROPEAN":
			return "", sqlerr.Unsupported("DateStyle %s", word).WithHint("Only ISO, MDY is.")
		default:
			return "", invalid("Use ISO, MDY.")
		}
	}
	return "ISO, MDY", nil
}

func disabledRewrites(s *settings, value string) (string, error) {
	known := planner.Rewrites()
	names := listItems(value)
	for _, name := range names {
		if name != "all" && !slices.Contains(known, name) {
			return "", invalid("The rewrites are %s.", strings.Join(known, ", "))
		}
	}
	if s.disabledRewrites = names; slices.Contains(names, "all") {
		s.disabledRewrites = known
	}
	return strings.Join(names, ", "), nil
}

func extraFloatDigits(_ *settings, value string) (string, error) {
	digits, err := integer(value, -15, 3)
	if err == nil && digits < 1 {
		return "", sqlerr.Unsupported("rounding floats by extra_float_digits")
	}
	return strconv.Itoa(digits), err
}

func maxThreads(s *settings, value string) (_ string, err error) {
	s.threads, err = integer(value, 0, 1024)
	return strconv.Itoa(s.threads), err
}

func timeZone(s *settings, value string) (string, error) {
	// A bare number counts hours east, where the POSIX names that LoadZone reads count west.
	if hours, ok := hoursEast(value); ok && math.Abs(hours) < 100 {
		minutes := int(math.Round(math.Abs(hours) * 60))
		offset := strings.TrimSuffix(fmt.Sprintf("%02d:%02d", minutes/60, minutes%60), ":00")
		if value = "<+" + offset + ">-" + offset; hours < 0 {
			value = "<-" + offset + ">+" + offset
		}
	}
	var err error
	if s.zone, err = column.LoadZone(value); err != nil {
		return "", err
	}
	return s.zone.String(), nil
}

// hoursEast reads a zone that is given as a number or as INTERVAL '...'.
func hoursEast(value string) (float64, bool) {
	text, isInterval := strings.CutPrefix(value, "INTERVAL ")
	if !isInterval {
		hours, err := strconv.ParseFloat(value, 64)
		return hours, err == nil
	}
	text = strings.Trim(text, "'")
	if hours, err := strconv.Atoi(text); err == nil {
		return float64(hours), true
	}
	v, err := column.ParseConst(column.TypeInterval, text, column.TextOptions{})
	if err != nil {
		return 0, false
	}
	months, days, micros := column.SplitInterval(v.Wide(0))
	return float64(micros) / float64(time.Hour.Microseconds()), months == 0 && days == 0
}

// timeUnits is in descending order.
var timeUnits = []struct {
	name string
	size time.Duration
}{{"d", 24 * time.Hour}, {"h", time.Hour}, {"min", time.Minute}, {"s", time.Second}, {"ms", time.Millisecond}, {"us", time.Microsecond}}

// parseTimeout reads a number of milliseconds, or of another unit, and also returns it as SHOW prints it.
func parseTimeout(value string) (time.Duration, string, error) {
	number := strings.TrimRightFunc(strings.TrimSpace(value), unicode.IsLetter)
	unit := strings.TrimSpace(value)[len(number):]
	count, err := strconv.ParseFloat(strings.TrimSpace(number), 64)
	milliseconds := math.NaN()
	for _, u := range timeUnits {
		if u.name == unit || unit == "" && u.size == time.Millisecond {
			milliseconds = math.Round(count * float64(u.size) / float64(time.Millisecond))
		}
	}
	if err != nil || !(milliseconds >= 0 && milliseconds <= math.MaxInt32) {
		return 0, "", invalid("Use a time of up to 24 days, in us, ms, s, min, h or d.")
	}
	timeout := time.Duration(milliseconds) * time.Millisecond
	for _, u := range timeUnits {
		if timeout > 0 && timeout%u.size == 0 {
			return timeout, fmt.Sprint(int64(timeout/u.size), u.name), nil
		}
	}
	return 0, "0", nil
}

func statementTimeout(s *settings, value string) (shown string, err error) {
	s.timeout, shown, err = parseTimeout(value)
	return shown, err
}

func anyTimeout(_ *settings, value string) (string, error) {
	_, shown, err := parseTimeout(value)
	return shown, err
}

func idleSessionTimeout(s *settings, value string) (shown string, err error) {
	s.idle, shown, err = parseTimeout(value)
	return shown, err
}

func idleInTransactionTimeout(s *settings, value string) (shown string, err error) {
	s.idleInTransaction, shown, err = parseTimeout(value)
	return shown, err
}
