package engine

import (
	"fmt"
	"iter"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/pgch/pgch/catalog"
	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/sql"
	"github.com/pgch/pgch/sqlerr"
)

// settings is the value of every parameter. It is immutable once shared, so that
// a transaction can go back to an earlier one.
type settings struct {
	// values are what SHOW prints, by lower-case name.
	values map[string]string

	application, comment             string
	logged                           bool
	maxMemory, groupBytes, sortBytes int64
	maxTime                          time.Duration
	clickHouse                       bool
	zone                             *time.Location
	timeout, idle, idleInTransaction time.Duration
	threads                          int
	modes                            modes
	disabledRewrites                 []string
	searchPath                       []string
}

// maxSettings bounds the custom settings that a client can make a session keep.
const maxSettings = 1000

func defaultSettings(zone *time.Location, maxConnections int) (*settings, error) {
	s := &settings{values: make(map[string]string), modes: modes{isolation: readCommitted}, logged: true}
	for _, p := range parameters {
		s.values[strings.ToLower(p.name)] = p.initial
	}
	s.values["server_version"] = serverVersion + " (pgch " + Version() + ")"
	s.values["max_connections"] = strconv.Itoa(maxConnections)
	s.searchPath = []string{"$user", catalog.DefaultSchema}
	return s.with("timezone", zone.String())
}

func findParameter(name string) (*parameter, error) {
	if i := slices.IndexFunc(parameters, func(p parameter) bool { return strings.EqualFold(p.name, name) }); i >= 0 {
		return &parameters[i], nil
	}
	if strings.Contains(name, ".") { // as in PostgreSQL, applications may keep settings of their own
		return &parameter{name: name, accept: anyText}, nil
	}
	names := make([]string, len(parameters))
	for i, p := range parameters {
		names[i] = p.name
	}
	return nil, sqlerr.New(sqlerr.UndefinedObject, "unrecognized configuration parameter %q", name).Suggest(name, names)
}

// with returns the settings with one changed.
func (s *settings) with(name, value string) (*settings, error) {
	p, err := findParameter(name)
	if err != nil {
		return nil, err
	}
	if p.accept == nil {
		return nil, sqlerr.New(sqlerr.CantChangeRuntimeParam, "parameter %q cannot be changed", p.name)
	}
	changed := *s
	shown, err := p.accept(&changed, value)
	if err != nil {
		refusal := *sqlerr.From(err)
		if refusal.Code == sqlerr.InvalidParameterValue {
			refusal.Message = fmt.Sprintf("invalid value for parameter %q: %q", p.name, column.Excerpt(value))
		}
		return nil, &refusal
	}
	if current, ok := s.values[strings.ToLower(name)]; ok && current == shown {
		return s, nil
	}
	if err := s.checkUnlocked(p); err != nil {
		return nil, err
	}
	changed.values = maps.Clone(s.values)
	if changed.values[strings.ToLower(name)] = shown; len(changed.values) > maxSettings {
		return nil, sqlerr.New(sqlerr.ProgramLimitExceeded, "a session can have at most %d settings", maxSettings)
	}
	return &changed, nil
}

func (s *settings) changedSince(before *settings) iter.Seq2[string, string] {
	return func(yield func(name, value string) bool) {
		for _, p := range parameters {
			key := strings.ToLower(p.name)
			if p.reported && (before == nil || before.values[key] != s.values[key]) && !yield(p.name, s.values[key]) {
				return
			}
		}
	}
}

func (s *settings) dialect() sql.Dialect {
	if s.clickHouse {
		return sql.ClickHouse
	}
	return sql.Postgres
}

// wants reports whether client_min_messages lets a message of some level through.
func (s *settings) wants(level string) bool {
	return slices.Index(messageLevels, level) >= slices.Index(messageLevels, s.values["client_min_messages"])
}

// startupSettings applies a role's settings, and then the parameters of a startup message, those inside "options" first.
func startupSettings(defaults *settings, role *catalog.Role, params map[string]string) (*settings, error) {
	s := *defaults
	s.values = maps.Clone(s.values)
	s.values["session_authorization"] = role.Name
	assignments, err := splitOptions(params["options"])
	if err != nil {
		return nil, err
	}
	for name, value := range role.Settings {
		assignments = slices.Insert(assignments, 0, [2]string{name, value})
	}
	for _, name := range slices.Sorted(maps.Keys(params)) {
		if name != "user" && name != "database" && name != "options" {
			assignments = append(assignments, [2]string{name, params[name]})
		}
	}
	current := &s
	for _, assignment := range assignments {
		if current, err = current.with(assignment[0], assignment[1]); err != nil {
			return nil, err
		}
	}
	return current, nil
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

// setting looks up a parameter as the statement sees it.
func (x *execution) setting(name string) (string, bool) {
	name = strings.ToLower(name)
	modes := x.modes
	if x.status == idle {
		modes = x.options.modes
	}
	if value, ok := modes.get(name); ok {
		return value, true
	}
	value, ok := x.options.values[name]
	return value, ok || x.custom[name]
}

// applySettings applies a SETTINGS clause to this statement alone.
func (x *execution) applySettings(clause []sql.Option) error {
	for _, option := range clause {
		p, err := findParameter(option.Name)
		if err == nil && !p.perStatement {
			err = sqlerr.Unsupported("%s in a SETTINGS clause", p.name).WithHint("Use SET.")
		}
		if err != nil {
			return at(option, err)
		}
		options, err := x.options.with(option.Name, option.Value)
		if err != nil {
			return at(option, err)
		}
		x.use(options)
	}
	if len(clause) > 0 && !x.planning.Describe {
		x.process.adopt(x.options)
	}
	return nil
}

func (x *execution) set(st *sql.Set) error {
	if err := x.setOne(st); err != nil {
		return err
	}
	for _, option := range st.More {
		if err := x.assign(option.Name, option.Value, st.Local); err != nil {
			return at(option, err)
		}
	}
	return nil
}

func (x *execution) setOne(st *sql.Set) error {
	if st.Local {
		x.warnOutsideBlock("SET LOCAL")
	}
	value, err := valueOf(st)
	if err != nil {
		return err
	}
	if st.Values == nil {
		value = x.initial.values[st.Name]
	}
	return x.assign(st.Name, value, st.Local)
}

// valueOf returns as one text what a SET gives its first setting.
func valueOf(st *sql.Set) (string, error) {
	switch p, err := findParameter(st.Name); {
	case err != nil:
		return "", err
	case len(st.Values) > 1 && !p.list:
		return "", sqlerr.New(sqlerr.InvalidParameterValue, "SET %s takes only one argument", st.Name)
	case st.Name == "search_path":
		return quotePath(st.Values), nil
	}
	return strings.Join(st.Values, ", "), nil
}

// assign changes a setting, whose name is in lower case, for the session or only for its transaction.
func (s *Session) assign(name, value string, local bool) error {
	changed, err := s.changed(s.settings, name, value)
	if err != nil {
		return err
	}
	if _, isMode := s.modes.get(name); isMode {
		return s.setMode(name, changed.values[name])
	}
	if !local {
		kept := changed
		if s.onCommit != s.settings {
			if kept, err = s.changed(s.onCommit, name, value); err != nil {
				return err
			}
		}
		s.onCommit = kept
	}
	if s.settings = changed; strings.Contains(name, ".") && len(s.custom) < maxSettings {
		s.custom[name] = true
	}
	return nil
}

// Configure implements fn.Session.
func (x *execution) Configure(name string, value *string, local bool) (string, error) {
	if name = strings.ToLower(name); value == nil {
		value = new(x.initial.values[name])
	}
	if x.status == idle { // a cursor WITH HOLD reads on after its transaction
		x.begin()
	}
	if err := x.assign(name, *value, local); err != nil {
		return "", err
	}
	x.options = x.settings
	shown, _ := x.setting(name)
	return shown, nil
}

func (x *execution) reset(st *sql.Reset) error {
	if st.Name != "all" {
		return x.set(&sql.Set{Name: st.Name})
	}
	x.resetAll(roleSetting, sessionUserSetting, superuserSetting)
	return nil
}

func (s *Session) resetAll(kept ...string) {
	s.settings, s.onCommit = s.restored(s.settings, kept), s.restored(s.onCommit, kept)
}

// shown returns the result of SHOW, column by column.
func (x *execution) shown(st *sql.Show) ([]column.Field, [][]string, error) {
	text := func(name string) column.Field { return column.Field{Name: name, Type: column.TypeString} }
	if st.Name == "all" {
		columns := make([][]string, 3)
		for _, p := range parameters {
			value, _ := x.setting(p.name)
			columns[0], columns[1], columns[2] = append(columns[0], p.name), append(columns[1], value), append(columns[2], p.description)
		}
		return []column.Field{text("name"), text("setting"), text("description")}, columns, nil
	}
	p, err := findParameter(st.Name)
	if err != nil {
		return nil, nil, err
	}
	value, ok := x.setting(st.Name)
	if !ok {
		return nil, nil, sqlerr.New(sqlerr.UndefinedObject, "unrecognized configuration parameter %q", st.Name)
	}
	return []column.Field{text(p.name)}, [][]string{{value}}, nil
}

func (x *execution) show(st *sql.Show) error {
	fields, columns, err := x.shown(st)
	if err != nil {
		return err
	}
	return x.sendText(fields, columns...)
}
