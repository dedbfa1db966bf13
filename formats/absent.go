package formats

import (
	"slices"
	"strings"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/sqlerr"
)

// The settings for what a file and its structure do not agree on.
const (
	nullAsDefault = "input_format_null_as_default"
	skipUnknown   = "input_format_skip_unknown_fields"
)

// Leniency says what to do where a file that names its values does not fit the structure.
type Leniency struct{ NullAsDefault, SkipUnknown bool }

// LeniencySettings describes the settings that Settings.Leniency and Request.Exactness look up.
func LeniencySettings() map[string]string {
	return map[string]string{
		nullAsDefault: "Read a NULL in a column that allows none as the type's default, instead of failing.",
		skipUnknown:   "Pass over the values whose names the structure lacks, instead of failing.",
		ExactSetting:  "Refuse a value that its type would change, such as 007 or a time of day in a Date. On for inferred types.",
	}
}

// Leniency reads the settings of that name.
func (s Settings) Leniency() (l Leniency, err error) {
	if l.NullAsDefault, err = s.Switch(nullAsDefault, false); err == nil {
		l.SkipUnknown, err = s.Switch(skipUnknown, true)
	}
	return l, err
}

// Leniency is that of the settings. But whoever reads all of an inferred structure wants
// all of the file, so a name that inference did not meet is then not passed over unasked.
func (r Request) Leniency() (l Leniency, err error) {
	if l, err = r.Settings.Leniency(); err == nil && r.Inferred && len(r.Columns) == len(r.Fields) {
		l.SkipUnknown, err = r.Switch(skipUnknown, false)
	}
	return l, err
}

// Switch reads a setting that is on or off.
func (s Settings) Switch(name string, fallback bool) (bool, error) {
	if s.Lookup == nil {
		return fallback, nil
	}
	text, given := s.Lookup(name)
	if !given {
		return fallback, nil
	}
	v, err := column.ParseConst(column.TypeBool, text, s.Text)
	if err != nil {
		return false, sqlerr.New(sqlerr.InvalidParameterValue, "parameter %q requires a Boolean value", name)
	}
	return v.Int(0) == 1, nil
}

// CheckNull returns the error, if any, for a NULL where the type allows none.
func (l Leniency) CheckNull() error {
	if l.NullAsDefault {
		return nil
	}
	return sqlerr.New(sqlerr.NotNullViolation, "null value violates not-null constraint").
		WithHint("Make the type Nullable, or set %s = 1.", nullAsDefault)
}

// CheckUnknown returns the error, if any, for a name that is none of the fields'.
func (l Leniency) CheckUnknown(name string) error {
	if l.SkipUnknown {
		return nil
	}
	return sqlerr.New(sqlerr.UndefinedColumn, "the structure has no column %q", column.Excerpt(name)).
		WithHint("Give a structure that has it, or set %s = 1 to pass over it.", skipUnknown)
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
