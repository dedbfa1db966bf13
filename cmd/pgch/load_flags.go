package main

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/pgch/pgch/formats"
	"github.com/pgch/pgch/formats/registry"
)

// fileFlags say how to read the files of pgch load.
type fileFlags struct {
	Format        string            `placeholder:"NAME" help:"CSV, TSV, JSONEachRow, Parquet, Native and so on (default: by extension or content)."`
	Compression   string            `placeholder:"NAME" help:"gzip, zstd, lz4, deflate, bz2 or none (default: by extension)."`
	Delimiter     string            `placeholder:"CHAR" help:"What separates the fields of CSV (default: detected)."`
	Header        *bool             `negatable:"" help:"Whether CSV or TSV starts with the names of its columns (default: detected)."`
	ByPosition    bool              `help:"Take the columns of CSV or TSV in the table's order, whatever the header says."`
	SkipLines     uint              `placeholder:"N" help:"Lines to pass over at the top of CSV or TSV."`
	Encoding      string            `placeholder:"NAME" help:"Character set of CSV, TSV or JSON, such as windows-1252 (default UTF-8)."`
	DateOrder     string            `placeholder:"DMY|MDY" help:"How to read 03/04/2024."`
	Decimal       string            `placeholder:".|," help:"The decimal mark: how to read 1,234."`
	Null          string            `placeholder:"TEXT" help:"What CSV or TSV writes for a missing value, such as n/a."`
	NullAsDefault bool              `help:"Store a missing value as its type's default if the column is not Nullable."`
	Lossy         bool              `help:"Let a value change to fit its type: drop leading zeros, a time of day, or digits that a float lacks."`
	Types         string            `placeholder:"'NAME TYPE, ...'" help:"Types for some columns of a new table, in place of inferred ones."`
	Set           map[string]string `placeholder:"NAME=VALUE" mapsep:"none" help:"Any setting of the format. May be repeated."`
}

// isDelimited reports whether a format is of the CSV and TSV family.
func isDelimited(format *formats.FileFormat) bool {
	return strings.HasPrefix(format.Name, "CSV") || strings.HasPrefix(format.Name, "TabSeparated")
}

// withNames returns the variant of a format that is sure to have a header.
func withNames(format *formats.FileFormat) *formats.FileFormat {
	if named, err := registry.Named(format.Name + "WithNames"); err == nil {
		return named
	}
	return format
}

// settings turns the flags into settings of a format, and refuses those that it lacks.
func (f *fileFlags) settings(format *formats.FileFormat) (map[string]string, error) {
	settings := map[string]string{}
	set := func(value string, names ...string) (known bool) {
		for _, name := range names {
			if _, has := format.Settings[name]; has {
				settings[name], known = value, true
			}
		}
		return known
	}
	set("1", formats.ExactSetting)
	for _, flag := range []struct {
		name     string
		given    bool
		value    string
		settings string
	}{
		{"delimiter", f.Delimiter != "", f.Delimiter, "format_csv_delimiter"},
		{"no-header", f.Header != nil && !*f.Header, "0", "input_format_csv_detect_header input_format_tsv_detect_header"},
		{"by-position", f.ByPosition, "0", "input_format_with_names_use_header"},
		{"skip-lines", f.SkipLines > 0, strconv.Itoa(int(f.SkipLines)), "input_format_csv_skip_first_lines input_format_tsv_skip_first_lines"},
		{"encoding", f.Encoding != "", f.Encoding, "input_format_encoding"},
		{"date-order", f.DateOrder != "", f.DateOrder, "input_format_date_order"},
		{"decimal", f.Decimal != "", f.Decimal, "input_format_decimal_separator"},
		{"null", f.Null != "", f.Null, "format_csv_null_representation format_tsv_null_representation"},
		{"null-as-default", f.NullAsDefault, "1", formats.NullAsDefaultSetting},
		{"lossy", f.Lossy, "0", formats.ExactSetting},
		{"types", f.Types != "", f.Types, "schema_inference_hints"},
	} {
		if flag.given && !set(flag.value, strings.Fields(flag.settings)...) {
			return nil, fmt.Errorf("--%s does not apply to the format %s", flag.name, format.Name)
		}
	}
	for name, value := range f.Set {
		if !set(value, name) {
			return nil, fmt.Errorf("--set: the format %s has no setting %s; it has %s", format.Name, name,
				strings.Join(slices.Sorted(maps.Keys(format.Settings)), ", "))
		}
	}
	return settings, nil
}
