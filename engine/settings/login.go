package settings

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/pgch/pgch/catalog"
	"github.com/pgch/pgch/sqlerr"
)

// AsUser returns the values for a session of a user, with none of that role's own.
func (s *Values) AsUser(name string) *Values { return s.Overlaid(map[string]string{SessionUser: name}) }

// AtLogin returns the values with which a role's session starts, given a startup message's parameters.
// Those come after the role's settings, so that its readonly binds them.
func (s *Values) AtLogin(cat *catalog.Snapshot, role *catalog.Role, startup map[string]string) (*Values, error) {
	own := role.Clone().Settings
	for _, id := range cat.Memberships(role.ID, true)[1:] {
		for name, value := range cmp.Or(cat.RoleByID(id), role).Settings {
			// ClickHouse's settings pass to a role's members, and PostgreSQL's do not.
			_, set := own[name]
			if p, err := Find(name); !set && err == nil && p.PerStatement && !role.Superuser {
				own[name] = value
			}
		}
	}
	if acting := cat.Role(own[Role]); acting == nil || !cat.RightsOf(role.ID).MayBecome(acting.ID) {
		delete(own, Role) // it must not lock the user out
	}
	s, err := s.AsUser(role.Name).WithAll(own)
	if err != nil {
		return nil, err
	}
	assignments, err := splitOptions(startup["options"])
	if err != nil {
		return nil, err
	}
	for _, name := range slices.Sorted(maps.Keys(startup)) {
		if name != "user" && name != "database" && name != "options" {
			assignments = append(assignments, [2]string{name, startup[name]})
		}
	}
	for _, assignment := range assignments {
		if s, err = s.With(assignment[0], assignment[1]); err != nil {
			return nil, err
		}
	}
	return s, nil
}

// splitOptions reads "-c name=value --name=value", where a backslash protects the next character.
func splitOptions(options string) (assignments [][2]string, err error) {
	const protectedSpace = "\x00" // cannot occur in a startup message
	words := strings.Fields(strings.NewReplacer(`\\`, `\`, `\ `, protectedSpace).Replace(options))
	for i := 0; i < len(words); i++ {
		word := words[i]
		if word == "-c" && i+1 < len(words) {
			i++
			word += words[i]
		}
		name, value, ok := strings.Cut(strings.ReplaceAll(word, protectedSpace, " "), "=")
		if !ok || !strings.HasPrefix(name, "-c") && !strings.HasPrefix(name, "--") {
			return nil, sqlerr.New(sqlerr.SyntaxError, "invalid command-line argument for server process: %s", words[i])
		}
		assignments = append(assignments, [2]string{strings.ReplaceAll(name[2:], "-", "_"), value})
	}
	return assignments, nil
}
