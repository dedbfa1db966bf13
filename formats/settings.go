package formats

import (
	"sync/atomic"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/sqlerr"
)

// Settings are what a user can say about a file.
type Settings struct {
	Text column.TextOptions
	// Lookup returns a setting that was given, by ClickHouse's name where it has one. It may be nil.
	Lookup func(name string) (value string, ok bool)
	// ParseType reads the name of a type.
	ParseType func(name string) (*column.Type, error)
	// NamesOnly lets Infer spare itself the work of finding types.
	NamesOnly bool
	// Blank, unless nil, counts the rows of bare separators that are passed over.
	Blank *atomic.Int64
	// Cast converts a column as an INSERT would. It is safe for concurrent use.
	Cast func(v *column.Vector, to *column.Type) (*column.Vector, error)
	// Leniency is set by Request.Resolve.
	Leniency
}

// Value returns a setting, and whether it was given.
func (s Settings) Value(name string) (value string, given bool) {
	if s.Lookup == nil {
		return "", false
	}
	return s.Lookup(name)
}

// Switches reads settings that are on or off. A flag whose setting was not given keeps its value.
func (s Settings) Switches(flags map[string]*bool) error {
	for name, flag := range flags {
		if text, given := s.Value(name); given {
			v, err := column.ParseConst(column.TypeBool, text, s.Text)
			if err != nil {
				return ErrSetting(name, text, "0 or 1")
			}
			*flag = v.Int(0) == 1
		}
	}
	return nil
}

// ErrSetting refuses the value of a setting.
func ErrSetting(name, value, expected string) error {
	return sqlerr.New(sqlerr.InvalidParameterValue, "invalid value for %s: %q", name, column.Excerpt(value)).WithHint("It must be %s.", expected)
}

// Remedy names, for a hint, a setting together with the flag of pgch load that sets it.
func Remedy(setting, flag string) string { return setting + " (pgch load " + flag + ")" }
