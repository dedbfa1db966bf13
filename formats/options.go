package formats

import (
	"cmp"
	"slices"
	"strings"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/sqlerr"
)

// Format is one of COPY's formats.
type Format uint8

const (
	Text Format = iota
	CSV
	Binary
)

// Header says whether the first line names the columns.
type Header uint8

const (
	HeaderNone Header = iota
	// HeaderSkip writes the names, and passes over them when reading.
	HeaderSkip
	// HeaderMatch also requires the names read to be the fields'.
	HeaderMatch
)

// Options are COPY's. Start from DefaultOptions, and Validate before use.
type Options struct {
	Format    Format
	Delimiter byte
	Null      string
	Quote     byte
	Escape    byte // 0 for the same as Quote
	Header    Header
	// These are empty, or have an entry for each field.
	ForceNull, ForceNotNull, ForceQuote []bool
	// Verbatim marks the fields that are written with no quotes or escapes.
	Verbatim []bool

	Text column.TextOptions
}

// DefaultOptions returns what COPY uses when given only the format.
func DefaultOptions(format Format) Options {
	switch format {
	case Text:
		return Options{Format: Text, Delimiter: '\t', Null: `\N`}
	case CSV:
		return Options{Format: CSV, Delimiter: ',', Quote: '"'}
	}
	return Options{Format: Binary}
}

// Validate refuses options that do not go together.
func (o Options) Validate() error {
	const unsupported, invalid = sqlerr.FeatureNotSupported, sqlerr.InvalidParameterValue
	binary, csv := o.Format == Binary, o.Format == CSV
	forces := slices.Contains(slices.Concat(o.ForceNull, o.ForceNotNull, o.ForceQuote), true)
	for _, rule := range []struct {
		broken  bool
		code    sqlerr.Code
		message string
	}{
		{binary && o.Delimiter != 0, sqlerr.SyntaxError, "cannot specify DELIMITER in BINARY mode"},
		{binary && o.Null != "", sqlerr.SyntaxError, "cannot specify NULL in BINARY mode"},
		{binary && o.Header != HeaderNone, unsupported, "cannot specify HEADER in BINARY mode"},
		{!csv && o.Quote|o.Escape != 0, unsupported, "COPY quote and escape are available only in CSV mode"},
		{!csv && forces, unsupported, "COPY force quote, force null and force not null are available only in CSV mode"},
		{o.Delimiter|o.Quote|o.Escape >= 0x80 || !binary && o.Delimiter == 0 || csv && o.Quote == 0, unsupported,
			"COPY delimiter, quote and escape must each be a single one-byte character"},
		{isLineEnd(o.Delimiter) || isLineEnd(o.Quote) || isLineEnd(o.Escape), invalid,
			"COPY delimiter, quote and escape cannot be newline or carriage return"},
		{strings.ContainsAny(o.Null, "\r\n"), invalid, "COPY null representation cannot use newline or carriage return"},
		{o.Format == Text && contains(`\.abcdefghijklmnopqrstuvwxyz0123456789`, o.Delimiter), invalid,
			"COPY delimiter cannot be a backslash, a period, a lower-case letter or a digit"},
		{csv && o.Delimiter == o.Quote, invalid, "COPY delimiter and quote must be different"},
		{contains(o.Null, o.Delimiter), unsupported, "COPY delimiter must not appear in the NULL specification"},
		{csv && contains(o.Null, o.Quote), unsupported, "CSV quote character must not appear in the NULL specification"},
	} {
		if rule.broken {
			return sqlerr.New(rule.code, "%s", rule.message)
		}
	}
	return nil
}

func (o Options) escape() byte { return cmp.Or(o.Escape, o.Quote) }

func forced(columns []bool, col int) bool { return col < len(columns) && columns[col] }

func isLineEnd(c byte) bool { return c == '\n' || c == '\r' }

func contains(s string, c byte) bool { return strings.IndexByte(s, c) >= 0 }

func malformed(format string, args ...any) *sqlerr.Error {
	return sqlerr.New(sqlerr.BadCopyFileFormat, format, args...)
}
