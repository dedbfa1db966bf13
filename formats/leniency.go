package formats

import (
	"slices"
	"strings"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/sqlerr"
)

// The settings for what a file and its structure do not agree on.
const (
	NullAsDefaultSetting = "input_format_null_as_default"
	SkipUnknownSetting   = "input_format_skip_unknown_fields"
	ExactSetting         = "input_format_exact_values"
)

// CommonSettings describes the settings that Request.Resolve looks up.
func CommonSettings() map[string]string {
	return map[string]string{
		NullAsDefaultSetting: "Read a NULL in a column that allows none as the type's default, instead of failing.",
		SkipUnknownSetting:   "Pass over the values whose names the structure lacks, instead of failing.",
		ExactSetting:         "Refuse a value that its type would change, such as 007 or a time of day in a Date. On for inferred types.",
	}
}

// Leniency says what to do where a file does not fit the structure, by the settings above.
type Leniency struct{ NullAsDefault, SkipUnknown, Exact bool }

// Resolve returns the settings with their Leniency decided, and a Cast that honours it.
//
// Nobody chose an inferred structure, so it may lose nothing that inference did not see unless
// a setting says so: no part of a value and, for whoever reads all of its columns, no name.
func (r Request) Resolve() (Settings, error) {
	s := r.Settings
	s.Leniency = Leniency{SkipUnknown: !r.Inferred || len(r.Columns) != len(r.Fields), Exact: r.Inferred}
	err := s.Switches(map[string]*bool{NullAsDefaultSetting: &s.NullAsDefault, SkipUnknownSetting: &s.SkipUnknown, ExactSetting: &s.Exact})
	if s.Exact {
		s.Cast = r.castExactly
	}
	return s, err
}

// CheckNull returns the error, if any, for a NULL where the type allows none.
func (l Leniency) CheckNull() error {
	if l.NullAsDefault {
		return nil
	}
	return sqlerr.New(sqlerr.NotNullViolation, "null value violates not-null constraint").
		WithHint("Make the type Nullable, or store the type's default with %s.", Remedy(NullAsDefaultSetting, "--null-as-default"))
}

// CheckUnknown returns the error, if any, for a name that is none of the fields'.
func (l Leniency) CheckUnknown(name string) error {
	if l.SkipUnknown {
		return nil
	}
	return sqlerr.New(sqlerr.UndefinedColumn, "the structure has no column %q", column.Excerpt(name)).
		WithHint("Give a structure that has it, or set %s = 1 to pass over it.", SkipUnknownSetting)
}

// FieldNamed returns the position of the field with a name, in another letter case if need be, or -1.
func FieldNamed(fields []column.Field, name string) int {
	if i := slices.IndexFunc(fields, func(f column.Field) bool { return f.Name == name }); i >= 0 {
		return i
	}
	return slices.IndexFunc(fields, func(f column.Field) bool { return strings.EqualFold(f.Name, name) })
}

// DefaultNulls puts the type's default in place of each NULL of a Flat vector that owns its rows.
func DefaultNulls(v *column.Vector) {
	if v.HasNulls() {
		switch d := column.DefaultValue(v.Type); v.Type.Class() {
		case column.Ints:
			replace(v.Ints, v.Nulls, d.Int(0))
		case column.Floats:
			replace(v.Floats, v.Nulls, d.Float(0))
		case column.Wides:
			replace(v.Wides, v.Nulls, d.Wide(0))
		case column.Strings:
			replace(v.Strings, v.Nulls, d.Str(0))
		}
	}
	v.Nulls = nil
}

func replace[T any](values []T, where []bool, with T) {
	for row, replaced := range where {
		if replaced {
			values[row] = with
		}
	}
}
