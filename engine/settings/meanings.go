package settings

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/pgch/pgch/catalog"
	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/planner"
	"github.com/pgch/pgch/sql"
	"github.com/pgch/pgch/sqlerr"
	"github.com/pgch/pgch/table"
)

// These acceptors each serve one parameter.

func applicationName(s *Values, value string) (string, error) {
	s.Application = value
	return value, nil
}

func plainLocale(_ *Values, value string) (string, error) {
	if language, _, _ := strings.Cut(value, "."); language != "C" && language != "POSIX" && language != "" {
		return "", sqlerr.Unsupported("the locale %q", column.Excerpt(value)).WithHint("Only C is.")
	}
	return value, nil
}

func dialect(s *Values, value string) (string, error) {
	shown, err := oneOf(catalog.DialectPostgres, catalog.DialectClickHouse)(s, value)
	s.ClickHouse = shown == catalog.DialectClickHouse
	return shown, err
}

func clientEncoding(_ *Values, value string) (string, error) { return Encoding(value) }

// Encoding returns the usual name of a client's character set, if it needs no conversion.
func Encoding(value string) (string, error) {
	switch strings.NewReplacer("-", "", "_", "", "'", "").Replace(strings.ToUpper(value)) {
	case "UTF8", "UNICODE":
		return "UTF8", nil
	case "SQLASCII": // asks for no conversion, and is what psql sends in the C locale
		return "SQL_ASCII", nil
	}
	return "", sqlerr.Unsupported("the encoding %q", column.Excerpt(value)).WithHint("Use UTF8.")
}

func dateStyle(_ *Values, value string) (string, error) {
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

func disabledRewrites(s *Values, value string) (string, error) {
	known := planner.Rewrites()
	names := listItems(value)
	for _, name := range names {
		if name != "all" && !slices.Contains(known, name) {
			return "", invalid("The rewrites are %s.", strings.Join(known, ", "))
		}
	}
	if s.DisabledRewrites = names; slices.Contains(names, "all") {
		s.DisabledRewrites = known
	}
	return strings.Join(names, ", "), nil
}

func extraFloatDigits(_ *Values, value string) (string, error) {
	digits, err := integer(value, -15, 3)
	if err == nil && digits < 1 {
		return "", sqlerr.Unsupported("rounding floats by extra_float_digits")
	}
	return strconv.Itoa(digits), err
}

func maxThreads(s *Values, value string) (_ string, err error) {
	s.Threads, err = integer(value, 0, 1024)
	return strconv.Itoa(s.Threads), err
}

func timeZone(s *Values, value string) (string, error) {
	// A bare number counts hours east, where the POSIX names that LoadZone reads count west.
	if hours, ok := hoursEast(value); ok && math.Abs(hours) < 100 {
		minutes := int(math.Round(math.Abs(hours) * 60))
		offset := strings.TrimSuffix(fmt.Sprintf("%02d:%02d", minutes/60, minutes%60), ":00")
		if value = "<+" + offset + ">-" + offset; hours < 0 {
			value = "<-" + offset + ">+" + offset
		}
	}
	var err error
	if s.Zone, err = column.LoadZone(value); err != nil {
		return "", err
	}
	return s.Zone.String(), nil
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

func statementTimeout(s *Values, value string) (shown string, err error) {
	s.Timeout, shown, err = parseTimeout(value)
	return shown, err
}

func lockTimeout(s *Values, value string) (shown string, err error) {
	s.LockTimeout, shown, err = parseTimeout(value)
	return shown, err
}

func urlRedirects(s *Values, value string) (_ string, err error) {
	s.URLRedirects, err = integer(value, 0, math.MaxInt32)
	return strconv.Itoa(s.URLRedirects), err
}

func s3Redirects(s *Values, value string) (_ string, err error) {
	s.S3Redirects, err = integer(value, 0, math.MaxInt32)
	return strconv.Itoa(s.S3Redirects), err
}

func tcpUserTimeout(_ *Values, value string) (string, error) {
	timeout, shown, err := parseTimeout(value)
	if timeout > 0 {
		return "", sqlerr.Unsupported("a tcp_user_timeout other than 0").WithHint("Use statement_timeout and the idle timeouts.")
	}
	return shown, err
}

func idleSessionTimeout(s *Values, value string) (shown string, err error) {
	s.Idle, shown, err = parseTimeout(value)
	return shown, err
}

func idleInTransactionTimeout(s *Values, value string) (shown string, err error) {
	s.IdleInTransaction, shown, err = parseTimeout(value)
	return shown, err
}

func roleOrNone(_ *Values, value string) (string, error) {
	if strings.EqualFold(value, NoRole) {
		return NoRole, nil
	}
	return value, nil
}

// searchPath reads a list of names, some perhaps in quotes. As in PostgreSQL, they need not be schemas.
func searchPath(s *Values, value string) (string, error) {
	var ok bool
	if s.SearchPath, ok = catalog.SplitNames(value, ','); !ok {
		return "", invalid("List syntax is invalid.")
	}
	return value, nil
}

// QuotePath prints schemas as the value of search_path.
func QuotePath(schemas []string) string {
	quoted := make([]string, len(schemas))
	for i, name := range schemas {
		if quoted[i] = name; name == "" || sql.QuoteName(name) != name {
			quoted[i] = `"` + strings.ReplaceAll(name, `"`, `""`) + `"`
		}
	}
	return strings.Join(quoted, ", ")
}

func maxMemoryUsage(s *Values, value string) (_ string, err error) {
	s.MaxMemory, err = byteCount(value)
	return strconv.FormatInt(s.MaxMemory, 10), err
}

func externalGroupBy(s *Values, value string) (_ string, err error) {
	s.GroupBytes, err = byteCount(value)
	return strconv.FormatInt(s.GroupBytes, 10), err
}

func externalSort(s *Values, value string) (_ string, err error) {
	s.SortBytes, err = byteCount(value)
	return strconv.FormatInt(s.SortBytes, 10), err
}

var namedQuorums = map[string]table.Quorum{"default": table.TwoIfLive, "auto": table.Majority}

func insertQuorum(s *Values, value string) (string, error) {
	value = strings.ToLower(value)
	quorum, named := namedQuorums[value]
	if !named {
		n, err := strconv.ParseUint(value, 10, 16)
		if err != nil {
			return "", invalid("Use a number of replicas, 'auto' or 'default'.")
		}
		quorum = table.Quorum(max(n, 1))
	}
	s.Quorum = quorum
	return value, nil
}

func logComment(s *Values, value string) (string, error) {
	const maxBytes = 16 << 10 // of each entry in the log
	s.Comment = strings.Clone(strings.ToValidUTF8(value[:min(len(value), maxBytes)], ""))
	return value, nil
}

func logQueries(s *Values, value string) (string, error) {
	shown, err := boolean(s, value)
	s.Logged = shown == "on"
	return shown, err
}

func maxExecutionTime(s *Values, value string) (string, error) {
	seconds, err := strconv.ParseFloat(value, 64)
	if err != nil || !(seconds >= 0 && seconds <= math.MaxInt32) {
		return "", invalid("Use a number of seconds.")
	}
	s.MaxTime = time.Duration(seconds * float64(time.Second))
	return strconv.FormatFloat(seconds, 'f', -1, 64), nil
}
