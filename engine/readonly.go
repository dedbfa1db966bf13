package engine

import (
	"maps"
	"strings"

	"github.com/pgch/pgch/sqlerr"
)

const (
	roleSetting        = "role"
	sessionUserSetting = "session_authorization"
	superuserSetting   = "is_superuser"
	readOnlySetting    = "readonly"
	noRole             = "none"
)

// The levels of ClickHouse's setting readonly.
const (
	mayWrite     = "0"
	onlyReads    = "1"
	readsAndSets = "2"
)

func accessParameters() []parameter {
	return []parameter{
		{name: roleSetting, initial: noRole, accept: roleOrNone, description: "The role that the session acts as, if not its user's."},
		{name: sessionUserSetting, accept: anyText, reported: true, description: "The user who logged in, or whom a superuser acts as."},
		{name: superuserSetting, initial: "on", reported: true, description: "Whether the current role may do everything."},
		{name: readOnlySetting, initial: mayWrite, accept: oneOf(mayWrite, onlyReads, readsAndSets), perStatement: true,
			description: "2 refuses every write, and 1 also changes to ClickHouse's settings. Neither can be taken back."},
		{name: "password_encryption", initial: "scram-sha-256", accept: only("scram-sha-256", "md5"), description: "How passwords are stored."},
	}
}

func roleOrNone(_ *settings, value string) (string, error) {
	if strings.EqualFold(value, noRole) {
		return noRole, nil
	}
	return value, nil
}

// checkUnlocked refuses a change that the setting readonly forbids. PostgreSQL's
// parameters stay free, since its drivers set them as they connect.
func (s *settings) checkUnlocked(p *parameter) error {
	if level := s.values[readOnlySetting]; level == onlyReads && p.perStatement || level == readsAndSets && p.name == readOnlySetting {
		return sqlerr.New(sqlerr.InsufficientPrivilege, "permission denied to set parameter %q", p.name).WithDetail("The session has readonly = %s.", level)
	}
	return nil
}

// overlaid returns the settings with values that are known to be good, and have no field of their own.
func (s *settings) overlaid(values map[string]string) *settings {
	next := *s
	next.values = maps.Clone(s.values)
	maps.Copy(next.values, values)
	return &next
}

// restored returns what RESET ALL leaves: the initial settings, but for readonly and some others.
func (s *Session) restored(from *settings, kept []string) *settings {
	values := map[string]string{}
	for _, name := range append(kept, readOnlySetting) {
		values[name] = from.values[name]
	}
	return s.initial.overlaid(values)
}
