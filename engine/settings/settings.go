// Package settings lists the parameters that SET, SHOW and a SETTINGS clause know, and holds a value for each.
//
// A [Values] is never changed: With returns another. So a transaction goes back to an earlier state by keeping
// a pointer, and any goroutine may read one. Which role a session may assume is for its caller to check.
package settings

import (
	"fmt"
	"iter"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/sql"
	"github.com/pgch/pgch/sqlerr"
	"github.com/pgch/pgch/table"
)

// Values is the value of every parameter. Its fields are the meanings of some of them, and are only for reading.
type Values struct {
	// shown is what SHOW prints, by key.
	shown map[string]string

	Application, Comment             string
	Logged                           bool
	MaxMemory, GroupBytes, SortBytes int64
	MaxTime                          time.Duration
	ClickHouse                       bool
	Zone                             *time.Location
	Timeout, LockTimeout             time.Duration
	Idle, IdleInTransaction          time.Duration
	Threads                          int
	URLRedirects, S3Redirects        int
	Modes                            Modes
	Quorum                           table.Quorum
	DisabledRewrites                 []string
	SearchPath                       []string
}

// MaxCount bounds the parameters of its own that an application can make a session keep.
const MaxCount = 1000

// Defaults returns the values with which a server's sessions start.
func Defaults(version string, zone *time.Location, maxConnections int) (*Values, error) {
	s := &Values{shown: make(map[string]string, len(All))}
	for _, p := range All {
		s.shown[p.Key] = p.initial
		if p.accept != nil && p.initial != "" {
			if _, err := p.accept(s, p.initial); err != nil {
				return nil, err
			}
		}
	}
	s.shown["server_version"] = serverVersion + " (pgch " + version + ")"
	s.shown["max_connections"] = strconv.Itoa(maxConnections)
	return s.With("timezone", zone.String())
}

// Get returns a value as SHOW prints it. A key is a name in lower case.
func (s *Values) Get(key string) string { return s.shown[key] }

// Lookup is Get for a key that may have no value.
func (s *Values) Lookup(key string) (string, bool) {
	value, ok := s.shown[key]
	return value, ok
}

// On reports whether a boolean parameter is.
func (s *Values) On(key string) bool { return s.shown[key] == "on" }

// With returns the values with one changed, unless the parameter readonly forbids that.
func (s *Values) With(name, value string) (*Values, error) {
	changed, p, err := s.with(name, value)
	if err != nil || changed == s {
		return changed, err
	}
	// PostgreSQL's parameters stay free, since its drivers set them as they connect.
	if level := s.shown[ReadOnly]; level == onlyReads && p.PerStatement || level == readsAndSets && p.Key == ReadOnly {
		return nil, sqlerr.New(sqlerr.InsufficientPrivilege, "permission denied to set parameter %q", p.Name).WithDetail("The session has readonly = %s.", level)
	}
	return changed, nil
}

// Impose is With for a change that the server makes, and that readonly therefore does not bind.
func (s *Values) Impose(name, value string) (*Values, error) {
	changed, _, err := s.with(name, value)
	return changed, err
}

func (s *Values) with(name, value string) (*Values, *Parameter, error) {
	p, err := Find(name)
	if err != nil {
		return nil, nil, err
	}
	if p.Fixed() {
		return nil, nil, sqlerr.New(sqlerr.CantChangeRuntimeParam, "parameter %q cannot be changed", p.Name)
	}
	changed := *s
	shown, err := p.accept(&changed, value)
	if err != nil {
		refusal := *sqlerr.From(err)
		if refusal.Code == sqlerr.InvalidParameterValue {
			refusal.Message = fmt.Sprintf("invalid value for parameter %q: %q", p.Name, column.Excerpt(value))
		}
		return nil, nil, &refusal
	}
	if current, ok := s.shown[p.Key]; ok && current == shown {
		return s, p, nil
	}
	changed.shown = maps.Clone(s.shown)
	if changed.shown[p.Key] = shown; len(changed.shown) > MaxCount {
		return nil, nil, sqlerr.New(sqlerr.ProgramLimitExceeded, "a session can have at most %d settings", MaxCount)
	}
	return &changed, p, nil
}

// WithAll is With for each entry of a map. readonly comes last, so that it binds none of the others.
func (s *Values) WithAll(values map[string]string) (_ *Values, err error) {
	for _, key := range slices.Sorted(maps.Keys(values)) {
		if key == ReadOnly {
			continue
		}
		if s, err = s.With(key, values[key]); err != nil {
			return nil, err
		}
	}
	if level, ok := values[ReadOnly]; ok {
		return s.With(ReadOnly, level)
	}
	return s, nil
}

// Overlaid returns the values with some that are known to be good, and have no field of their own.
func (s *Values) Overlaid(values map[string]string) *Values {
	next := *s
	next.shown = maps.Clone(s.shown)
	maps.Copy(next.shown, values)
	return &next
}

// Differing returns, by key, the values that are not those of base and whose parameters pass a test.
func (s *Values) Differing(base *Values, passes func(*Parameter) bool) map[string]string {
	differing := map[string]string{}
	for key, value := range s.shown {
		if value == base.shown[key] {
			continue
		}
		if p, err := Find(key); err == nil && passes(p) {
			differing[key] = value
		}
	}
	return differing
}

// ReportedSince yields what a client must be told if it last heard of before, which may be nil.
func (s *Values) ReportedSince(before *Values) iter.Seq2[string, string] {
	return func(yield func(name, value string) bool) {
		for _, p := range All {
			if p.reported && (before == nil || before.shown[p.Key] != s.shown[p.Key]) && !yield(p.Name, s.shown[p.Key]) {
				return
			}
		}
	}
}

// Dialect returns the one in which statements are read.
func (s *Values) Dialect() sql.Dialect {
	if s.ClickHouse {
		return sql.ClickHouse
	}
	return sql.Postgres
}

// Wants reports whether client_min_messages lets a message of some level through.
func (s *Values) Wants(level string) bool {
	return slices.Index(messageLevels, level) >= slices.Index(messageLevels, s.shown["client_min_messages"])
}
