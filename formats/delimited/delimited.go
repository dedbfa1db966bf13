// Package delimited reads and writes files of comma- and tab-separated values.
//
// Unlike COPY, it takes files as people save them. The start of a file is a
// sample, from which it settles the layout (separator, titles, header) and each
// column's notation (decimal mark, order of day and month). The rest is cut
// into pieces that are decoded in parallel. A value that could be read in two
// ways is an error whose hint names the setting that decides it.
package delimited

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/formats"
	"github.com/pgch/pgch/sqlerr"
)

// format is one member of the family.
type format struct {
	// escaped is TSV, which has backslashes where CSV has quotes.
	escaped bool
	// headerRows is 1 for names and 2 for names and types. With 0, a header is looked for.
	headerRows int
}

// Formats returns CSV and TabSeparated, each also WithNames and WithNamesAndTypes.
func Formats() (all []*formats.FileFormat) {
	for headerRows, suffix := range []string{"", "WithNames", "WithNamesAndTypes"} {
		csv := format{headerRows: headerRows}.describe("CSV" + suffix)
		tsv := format{headerRows: headerRows, escaped: true}.describe("TabSeparated" + suffix)
		tsv.Aliases = []string{"TSV" + suffix}
		if headerRows == 0 {
			csv.Extensions, tsv.Extensions = []string{".csv"}, []string{".tsv", ".tab"}
		}
		all = append(all, csv, tsv)
	}
	return all
}

func (f format) describe(name string) *formats.FileFormat {
	settings := map[string]string{
		f.setting(nullSetting):       `The text of a NULL. \N is always read as one.`,
		f.setting(skipLinesSetting):  "How many lines to pass over at the start of a file.",
		f.setting(headerSetting):     "Whether to look for a header in a format that does not promise one.",
		f.setting(inferTypesSetting): "Whether to infer types. If not, columns are text.",
		useHeaderSetting:             "Whether to match columns by the header's names. If not, they go by position.",
		hintsSetting:                 "Types for some columns, in place of inferred ones, as in 'zip String, price Decimal(9, 2)'.",
		dateOrderSetting:             "How to read 03/04/2024: DMY or MDY.",
		decimalMarkSetting:           "The decimal mark of numbers in CSV and TSV: a point or a comma.",
		skipEmptySetting:             "Whether to pass over rows of CSV and TSV that hold no value.",
	}
	maps.Copy(settings, formats.TextSettings())
	if f.escaped {
		settings[keepQuotesSetting] = "Whether to read quotes as text in TSV that looks as if it were quoted as CSV is."
	} else {
		maps.Copy(settings, map[string]string{
			delimiterSetting: "The character between the fields of CSV. Reading detects it by default.",
			trimSetting:      "Whether to drop the spaces around CSV values that are not quoted.",
		})
	}
	return &formats.FileFormat{Name: name, Text: true, Settings: settings, Infer: f.infer, Read: f.read, Write: f.write}
}

// A * in the name of a setting stands for csv or tsv.
const (
	delimiterSetting   = "format_csv_delimiter"
	trimSetting        = "input_format_csv_trim_whitespaces"
	keepQuotesSetting  = "input_format_tsv_keep_quotes"
	nullSetting        = "format_*_null_representation"
	skipLinesSetting   = "input_format_*_skip_first_lines"
	headerSetting      = "input_format_*_detect_header"
	inferTypesSetting  = "input_format_*_use_best_effort_in_schema_inference"
	useHeaderSetting   = "input_format_with_names_use_header"
	hintsSetting       = "schema_inference_hints"
	dateOrderSetting   = "input_format_date_order"
	decimalMarkSetting = "input_format_decimal_separator"
	skipEmptySetting   = "input_format_skip_empty_rows"
)

func (f format) setting(name string) string {
	if f.escaped {
		return strings.Replace(name, "*", "tsv", 1)
	}
	return strings.Replace(name, "*", "csv", 1)
}

// options are a format's settings, checked.
type options struct {
	format
	formats.Settings
	delimiter byte // 0 to detect it
	null      string
	skipLines int
	given     notation

	trim, detectHeader, inferTypes, useHeader, skipEmpty, keepQuotes bool
}

const standardNull = `\N`

func (f format) options(r formats.Request) (*options, error) {
	s, err := r.Resolve()
	if err != nil {
		return nil, err
	}
	o := &options{
		format: f, Settings: s, null: standardNull,
		trim: true, detectHeader: true, inferTypes: !s.NamesOnly, useHeader: true, skipEmpty: true,
	}
	err = s.Switches(map[string]*bool{
		trimSetting: &o.trim, f.setting(headerSetting): &o.detectHeader, f.setting(inferTypesSetting): &o.inferTypes,
		useHeaderSetting: &o.useHeader, skipEmptySetting: &o.skipEmpty, keepQuotesSetting: &o.keepQuotes,
	})
	parse := func(name, expected string, set func(value string) bool) {
		if value, _ := s.Value(f.setting(name)); value != "" && !set(value) {
			err = formats.ErrSetting(f.setting(name), value, expected)
		}
	}
	parse(delimiterSetting, "one ASCII character, other than a quote or a line end", func(value string) bool {
		value = strings.Replace(value, `\t`, "\t", 1)
		o.delimiter = value[0]
		return len(value) == 1 && value[0] < 0x80 && !strings.Contains("\"\r\n\x00", value)
	})
	parse(skipLinesSetting, "a count of lines", func(value string) bool {
		n, err := strconv.ParseUint(value, 10, 31)
		o.skipLines = int(n)
		return err == nil
	})
	parse(dateOrderSetting, "DMY or MDY", func(value string) bool {
		o.given.order, o.given.shortYears = dateOrder(slices.Index([]string{"DMY", "MDY"}, strings.ToUpper(value))+1), true
		return o.given.order != 0
	})
	parse(decimalMarkSetting, "a point or a comma", func(value string) bool {
		o.given.mark = decimalMark(slices.Index([]string{".", ","}, value) + 1)
		return o.given.mark != 0
	})
	if null, given := s.Value(f.setting(nullSetting)); given {
		o.null = null
	}
	if f.escaped {
		o.delimiter, o.trim = '\t', false
	}
	return o, err
}

// hints returns the columns that schema_inference_hints lists.
func (o *options) hints() ([]column.Field, error) {
	text, _ := o.Value(hintsSetting)
	if text == "" {
		return nil, nil
	}
	t, err := o.ParseType("Tuple(" + text + ")")
	if err != nil || !t.HasFieldNames() {
		return nil, formats.ErrSetting(hintsSetting, text, "a list of names and types, as in 'zip String, price Decimal(9, 2)'")
	}
	return t.Fields, nil
}

func malformed(format string, args ...any) *sqlerr.Error {
	return sqlerr.New(sqlerr.BadCopyFileFormat, format, args...)
}

// atValue places an error, and gives it a hint unless it has one.
func atValue(err error, line int, name, hint string) error {
	e := sqlerr.From(err)
	return e.WithHint("%s", cmp.Or(e.Hint, hint)).WithWhere("line %d, column %s", line, name)
}
