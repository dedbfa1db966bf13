package fn

import (
	"cmp"
	"strings"
	"time"

	"github.com/pgch/pgch/column"
)

// Env is what a function may depend on besides its arguments. It is read when
// the function is bound.
type Env struct {
	// ClickHouse picks ClickHouse's meaning where the dialects disagree.
	ClickHouse bool
	// SessionZone is for PostgreSQL's functions. ServerZone is for ClickHouse's,
	// on a value with no zone of its own.
	SessionZone, ServerZone *time.Location
	Now                     time.Time
	User, Database          string
	// StatementStart is zero for the statement that began the transaction, at Now.
	StatementStart time.Time
	// Setting looks up a session setting. It may be nil.
	Setting func(name string) (value string, ok bool)
	// Session is for the functions that act on it as they run. It may be nil.
	Session Session
	// Configures is set by binding a call that changes or reads a setting as it runs. One worker must then run the plan.
	Configures bool
	// Objects names the values of the reg* types. It may be nil.
	Objects column.Objects
	// Dictionaries finds what dictGet reads. It may be nil.
	Dictionaries Dictionaries
	// Macro looks up one of the node's macros. It may be nil.
	Macro func(name string) (string, error)
	// TypeNamed reads the name of a type that is given as a string. It may be nil.
	TypeNamed func(name string) (*column.Type, error)
}

// Meaning is what an immutable call may depend on besides its arguments.
type Meaning struct {
	ClickHouse              bool
	SessionZone, ServerZone *time.Location
}

// Meaning returns the dialect and the zones. env may be nil.
func (env *Env) Meaning() Meaning {
	if env == nil {
		return Meaning{}
	}
	return Meaning{env.ClickHouse, env.SessionZone, env.ServerZone}
}

// Dictionaries binds the functions that read a dictionary.
type Dictionaries interface {
	// BindDictionaryCall is Function.Bind for a function whose first argument has named a dictionary.
	BindDictionaryCall(dictionary, function string, args []Arg) (*Call, error)
}

// Session is what a statement's functions can do besides computing values.
type Session interface {
	// Sleep waits, and fails early if the statement is cancelled. Any worker may call it.
	Sleep(time.Duration) error
	// Configure sets a setting, or resets it if value is nil, and returns it as SHOW would.
	Configure(name string, value *string, local bool) (string, error)
}

func (env *Env) session() *time.Location { return cmp.Or(env.SessionZone, time.UTC) }

// zoneOf returns the zone in which ClickHouse reads a type: its own, or else the server's.
func (env *Env) zoneOf(t *column.Type) *time.Location {
	if t.Zone != "" {
		if zone, err := column.LoadZone(t.Zone); err == nil { // it was checked when the type was made
			return zone
		}
	}
	return cmp.Or(env.ServerZone, time.UTC)
}

// clickHouse returns the environment in which ClickHouse's own functions run.
func (env *Env) clickHouse() *Env {
	changed := *env
	changed.ClickHouse, changed.SessionZone = true, env.ServerZone
	return &changed
}

func (env *Env) setting(name string) (string, bool) {
	if env.Setting == nil {
		return "", false
	}
	return env.Setting(strings.ToLower(name))
}

func (env *Env) textOptions() column.TextOptions {
	return column.TextOptions{Zone: env.session(), Now: env.Now, ClickHouse: env.ClickHouse, Objects: env.Objects}
}
