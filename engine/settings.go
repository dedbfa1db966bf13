package engine

import (
	"strings"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/engine/settings"
	"github.com/pgch/pgch/sql"
	"github.com/pgch/pgch/sqlerr"
)

// setting looks up a parameter as the statement sees it.
func (x *execution) setting(name string) (string, bool) {
	name = strings.ToLower(name)
	modes := x.Modes
	if x.status == idle {
		modes = x.options.Modes
	}
	if value, ok := modes.Mode(name); ok {
		return value, true
	}
	value, ok := x.options.Lookup(name)
	return value, ok || x.custom[name]
}

// applySettings applies a SETTINGS clause to this statement alone.
func (x *execution) applySettings(clause []sql.Option) error {
	for _, option := range clause {
		p, err := settings.Find(option.Name)
		if err == nil && !p.PerStatement {
			err = sqlerr.Unsupported("%s in a SETTINGS clause", p.Name).WithHint("Use SET.")
		}
		if err != nil {
			return at(option, err)
		}
		options, err := x.options.With(option.Name, option.Value)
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
		value = x.initial.Get(st.Name)
	}
	return x.assign(st.Name, value, st.Local)
}

// valueOf returns as one text what a SET gives its first setting.
func valueOf(st *sql.Set) (string, error) {
	switch p, err := settings.Find(st.Name); {
	case err != nil:
		return "", err
	case len(st.Values) > 1 && !p.List:
		return "", sqlerr.New(sqlerr.InvalidParameterValue, "SET %s takes only one argument", st.Name)
	case st.Name == "search_path":
		return settings.QuotePath(st.Values), nil
	}
	return strings.Join(st.Values, ", "), nil
}

// assign changes a setting, whose name is in lower case, for the session or only for its transaction.
func (s *Session) assign(name, value string, local bool) error {
	changed, err := s.changed(s.settings, name, value)
	if err != nil {
		return err
	}
	if _, isMode := s.Mode(name); isMode {
		return s.setMode(name, changed.Get(name))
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
	if s.settings = changed; strings.Contains(name, ".") && len(s.custom) < settings.MaxCount {
		s.custom[name] = true
	}
	return nil
}

// Configure implements fn.Session.
func (x *execution) Configure(name string, value *string, local bool) (string, error) {
	if name = strings.ToLower(name); value == nil {
		value = new(x.initial.Get(name))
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
	x.resetAll(settings.Role, settings.SessionUser, settings.Superuser)
	return nil
}

// resetAll restores the initial settings, but for readonly and some others.
func (s *Session) resetAll(kept ...string) {
	restored := func(from *settings.Values) *settings.Values {
		values := map[string]string{settings.ReadOnly: from.Get(settings.ReadOnly)}
		for _, key := range kept {
			values[key] = from.Get(key)
		}
		return s.initial.Overlaid(values)
	}
	s.settings, s.onCommit = restored(s.settings), restored(s.onCommit)
}

// shown returns the result of SHOW, column by column.
func (x *execution) shown(st *sql.Show) ([]column.Field, [][]string, error) {
	text := func(name string) column.Field { return column.Field{Name: name, Type: column.TypeString} }
	if st.Name == "all" {
		columns := make([][]string, 3)
		for _, p := range settings.All {
			value, _ := x.setting(p.Key)
			columns[0], columns[1], columns[2] = append(columns[0], p.Name), append(columns[1], value), append(columns[2], p.Description)
		}
		return []column.Field{text("name"), text("setting"), text("description")}, columns, nil
	}
	p, err := settings.Find(st.Name)
	if err != nil {
		return nil, nil, err
	}
	value, ok := x.setting(st.Name)
	if !ok {
		return nil, nil, sqlerr.New(sqlerr.UndefinedObject, "unrecognized configuration parameter %q", st.Name)
	}
	return []column.Field{text(p.Name)}, [][]string{{value}}, nil
}

func (x *execution) show(st *sql.Show) error {
	fields, columns, err := x.shown(st)
	if err != nil {
		return err
	}
	return x.sendText(fields, columns...)
}
