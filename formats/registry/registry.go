// Package registry lists the formats of files, and finds one by its name or for a file.
package registry

import (
	"bytes"
	"context"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/pgch/pgch/formats"
	"github.com/pgch/pgch/formats/delimited"
	"github.com/pgch/pgch/formats/jsonrows"
	"github.com/pgch/pgch/formats/native"
	"github.com/pgch/pgch/formats/parquet"
	"github.com/pgch/pgch/formats/source"
	"github.com/pgch/pgch/sqlerr"
)

var all = slices.Concat(delimited.Formats(), jsonrows.Formats(), parquet.Formats(), native.Formats())

// Named finds a format by any of its names.
func Named(name string) (*formats.FileFormat, error) {
	var names []string
	for _, f := range all {
		if strings.EqualFold(f.Name, name) || slices.ContainsFunc(f.Aliases, func(alias string) bool { return strings.EqualFold(alias, name) }) {
			return f, nil
		}
		names = append(names, f.Name)
	}
	return nil, sqlerr.New(sqlerr.InvalidParameterValue, "unknown format %q", name).WithHint("The formats are %s.", strings.Join(names, ", "))
}

// ForFile returns the format that a file's extension tells, or nil.
func ForFile(name string) *formats.FileFormat {
	extension := source.Extension(name)
	for _, f := range all {
		if slices.Contains(f.Extensions, extension) {
			return f
		}
	}
	return nil
}

// Detect tells a file's format by its extension, or else by reading its start.
func Detect(ctx context.Context, in formats.Input) (*formats.FileFormat, error) {
	if f := ForFile(in.Name()); f != nil {
		return f, nil
	}
	r, err := formats.OpenText(ctx, in, formats.Settings{})
	if err != nil {
		return nil, err
	}
	defer r.Close()
	const sample = 1024
	start, err := io.ReadAll(io.LimitReader(r, sample))
	if err != nil {
		return nil, err
	}
	switch text := bytes.TrimLeft(start, " \t\r\n"); {
	case bytes.HasPrefix(start, []byte("PAR1")):
		return Named("Parquet")
	case bytes.HasPrefix(text, []byte("{")) || bytes.HasPrefix(text, []byte("[")):
		return Named("JSONEachRow")
	case !bytes.HasPrefix(text, []byte("<")) && !bytes.ContainsFunc(text, func(r rune) bool { return r < '\t' }):
		return Named("CSV")
	}
	return nil, sqlerr.New(sqlerr.InvalidParameterValue, "cannot tell the format of %q", in.Name()).WithHint("Name the format, and the compression if there is any.")
}

// Settings describes, by name, the settings of all formats.
func Settings() map[string]string {
	settings := map[string]string{}
	for _, f := range all {
		maps.Copy(settings, f.Settings)
	}
	return settings
}
