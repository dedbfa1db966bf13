package engine

import (
	"slices"
	"strings"

	"github.com/pgch/pgch/catalog"
	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/engine/settings"
	"github.com/pgch/pgch/formats"
	"github.com/pgch/pgch/sql"
	"github.com/pgch/pgch/sqlerr"
)

var copyFormats = map[string]formats.Format{"text": formats.Text, "csv": formats.CSV, "binary": formats.Binary}

func copyOptions(st *sql.Copy, fields []column.Field, text column.TextOptions) (formats.Options, error) {
	format := formats.Text
	for i, option := range st.Options {
		if slices.ContainsFunc(st.Options[:i], func(earlier sql.Option) bool { return earlier.Name == option.Name }) {
			return formats.Options{}, at(option, sqlerr.New(sqlerr.SyntaxError, "conflicting or redundant options"))
		}
		if option.Name == "format" {
			format = copyFormats[strings.ToLower(option.Value)]
		}
	}
	options := formats.DefaultOptions(format)
	options.Text = text
	for _, option := range st.Options {
		if err := setCopyOption(&options, option, st.From, fields); err != nil {
			return formats.Options{}, at(option, err)
		}
	}
	return options, options.Validate()
}

func setCopyOption(options *formats.Options, option sql.Option, from bool, fields []column.Field) (err error) {
	name := option.Name
	switch forced := strings.HasPrefix(name, "force_"); {
	case options.Format == formats.Binary && (name == "delimiter" || name == "null"):
		return sqlerr.New(sqlerr.SyntaxError, "cannot specify %s in BINARY mode", strings.ToUpper(name))
	case options.Format != formats.CSV && (forced || name == "quote" || name == "escape"):
		return sqlerr.New(sqlerr.FeatureNotSupported, "COPY %s available only in CSV mode", name)
	case forced && from == (name == "force_quote"):
		return sqlerr.New(sqlerr.FeatureNotSupported, "COPY %s is not available in this direction", name)
	case !option.HasValue && slices.Contains([]string{"delimiter", "null", "quote", "escape", "encoding"}, name):
		return sqlerr.New(sqlerr.SyntaxError, "%s requires a parameter", name)
	}
	switch name {
	case "format":
	case "delimiter":
		options.Delimiter, err = oneByte(option)
	case "quote":
		options.Quote, err = oneByte(option)
	case "escape":
		options.Escape, err = oneByte(option)
	case "null":
		options.Null = option.Value
	case "header":
		options.Header, err = copyHeader(option, from)
	case "force_quote":
		options.ForceQuote, err = forcedColumns(option, fields)
	case "force_null":
		options.ForceNull, err = forcedColumns(option, fields)
	case "force_not_null":
		options.ForceNotNull, err = forcedColumns(option, fields)
	case "encoding":
		_, err = settings.Encoding(option.Value)
	case "freeze": // there are no row versions to freeze
		if _, ok := settings.ParseBool(option.Value); option.HasValue && !ok {
			err = sqlerr.New(sqlerr.SyntaxError, "freeze requires a Boolean value")
		}
	default:
		err = sqlerr.New(sqlerr.SyntaxError, "option %q not recognized", name)
	}
	return err
}

func oneByte(option sql.Option) (byte, error) {
	if len(option.Value) != 1 {
		return 0, sqlerr.New(sqlerr.FeatureNotSupported, "COPY %s must be a single one-byte character", option.Name)
	}
	return option.Value[0], nil
}

func copyHeader(option sql.Option, from bool) (formats.Header, error) {
	if strings.EqualFold(option.Value, "match") {
		if !from {
			return 0, sqlerr.New(sqlerr.FeatureNotSupported, `cannot use "match" with HEADER in COPY TO`)
		}
		return formats.HeaderMatch, nil
	}
	switch on, ok := settings.ParseBool(option.Value); {
	case on || !option.HasValue:
		return formats.HeaderSkip, nil
	case ok:
		return formats.HeaderNone, nil
	}
	return 0, sqlerr.New(sqlerr.SyntaxError, `header requires a Boolean value or "match"`)
}

func forcedColumns(option sql.Option, fields []column.Field) ([]bool, error) {
	if !option.Star && len(option.Columns) == 0 {
		return nil, sqlerr.New(sqlerr.InvalidParameterValue, "argument to option %q must be a list of column names", option.Name)
	}
	names, forced := make([]string, len(fields)), make([]bool, len(fields))
	for i, field := range fields {
		names[i], forced[i] = field.Name, option.Star
	}
	for _, name := range option.Columns {
		i := catalog.Match(names, name.Name)
		if i < 0 {
			return nil, at(name, sqlerr.New(sqlerr.InvalidColumnReference, "%s column %q not referenced by COPY", strings.ToUpper(option.Name), name.Name))
		}
		forced[i] = true
	}
	return forced, nil
}
