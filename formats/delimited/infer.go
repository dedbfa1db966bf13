package delimited

import (
	"context"
	"fmt"
	"iter"
	"regexp"
	"slices"
	"strings"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/formats"
	"github.com/pgch/pgch/sqlerr"
)

func (f format) infer(ctx context.Context, in formats.Input, s formats.Settings) ([]column.Field, error) {
	o, err := f.options(formats.Request{Settings: s})
	if err != nil {
		return nil, err
	}
	hints, err := o.hints()
	if err != nil {
		return nil, err
	}
	file, err := open(ctx, in, o)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	l, err := o.survey(file, hints, true)
	if err != nil {
		return nil, err
	}
	names := l.columnNames()
	if len(names) == 0 {
		return nil, malformed("the file is empty, so its columns are not known")
	}
	fields := make([]column.Field, len(names))
	for i, place := range Match(hints, names) {
		if place >= 0 {
			fields[place] = hints[i]
		}
	}
	var unseen []int
	for col, n := range l.notations(len(names)) {
		switch {
		case fields[col].Type != nil:
		case col < len(l.types):
			fields[col] = column.Field{Name: names[col], Type: l.types[col]}
		default:
			if fields[col], err = l.inferField(col, names[col], n); err != nil {
				return nil, err
			}
			if !l.hasValues(col) && l.inferTypes {
				unseen = append(unseen, col)
			}
		}
	}
	return fields, l.inferLate(file, fields, unseen)
}

// lateSampleBytes bounds the search for a column's first values.
const lateSampleBytes = 64 << 20

// inferLate reads on until it has met values of the columns that had none in the sample.
func (l layout) inferLate(f *file, fields []column.Field, unseen []int) (err error) {
	for passed := 0; len(unseen) > 0 && passed < lateSampleBytes; {
		if l.sample, err = f.peek(l.syntax); err != nil || l.sample.text == "" {
			return nil // a fault is left to the reading, which a LIMIT may stop before it
		}
		if l.rows, err = l.syntax.records(l.sample, sampleCells); err != nil {
			return nil
		}
		for _, col := range unseen {
			if l.hasValues(col) {
				if fields[col], err = l.inferField(col, fields[col].Name, l.notations(len(fields))[col]); err != nil {
					return err
				}
			}
		}
		unseen = slices.DeleteFunc(unseen, l.hasValues)
		size := len(l.sample.text)
		if len(l.rows) > 0 {
			size = l.rows[len(l.rows)-1].next
		}
		f.pass(size)
		passed += size
	}
	return nil
}

func (l *layout) hasValues(col int) bool {
	for range l.column(l.rows, col) {
		return true
	}
	return false
}

func (l *layout) inferField(col int, name string, n notation) (column.Field, error) {
	t, err := l.inferType(col, name, n)
	if err != nil {
		return column.Field{}, err
	}
	return column.Field{Name: name, Type: t.WithNullable(!t.IsContainer())}, nil
}

// width is the number of columns, less those at the end with neither name nor value.
func (l *layout) width() int {
	usual, _ := usualWidth(l.rows)
	width := len(l.names)
	if l.names == nil && len(l.rows) > 0 {
		width = 1
	}
	for _, r := range l.rows {
		// A row with a stray separator is an error, not a new column.
		if l.names == nil || l.headerCells >= usual {
			width = max(width, min(r.used(), usual))
		}
	}
	return width
}

// columnNames gives each column a name of its own: the header's, or else c1, c2 and so on.
func (l *layout) columnNames() []string {
	names, taken := make([]string, l.width()), map[string]bool{}
	copy(names, l.names)
	for col := range names {
		if names[col] == "" {
			names[col] = fmt.Sprintf("c%d", col+1)
		}
		for taken[names[col]] {
			names[col] += fmt.Sprintf("_%d", col+1)
		}
		taken[names[col]] = true
	}
	return names
}

// sampled is a value of the sample.
type sampled struct {
	text   string
	quoted bool
	row    int // its offset
}

// column yields a column's values, less those that a column of numbers would read as NULL.
func (l *layout) column(rows []record, col int) iter.Seq[sampled] {
	return func(yield func(sampled) bool) {
		for _, r := range rows {
			if col >= len(r.cells) || l.isNull(r.cells[col], l.sample.text) {
				continue
			}
			text := strings.TrimSpace(r.cells[col].in(l.sample.text))
			if !spellsNothing(text) && !yield(sampled{text, r.cells[col].quoted, r.start}) {
				return
			}
		}
	}
}

// spellsNothing reports whether a value is NULL in a column that is not text.
func spellsNothing(s string) bool { return s == "" || s == "NULL" || s == "null" }

// kind is what a value looks like. Of two that are as common in a column, the first counts.
type kind uint8

const (
	number kind = iota
	date
	boolean
	list
	word
	kinds
)

const monthPattern = `(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?`

var (
	datePattern = regexp.MustCompile(`^(\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[- ]` + monthPattern + `[- ]\d{4}|` + monthPattern + ` \d\d?,? \d{4})($|[ T]\d\d?:\d\d)`)
	unitPattern = regexp.MustCompile(`^(-?\p{Sc} ?-?\d[\d.,]*|-?\d[\d.,]*( ?[\p{Sc}%]| \pL{1,3}))$`)
)

func kindOf(s string) kind {
	d, local := splitDate(s)
	switch unsigned := trimSign(s); {
	case marksOf(s) != 0, strings.EqualFold(s, "nan"), strings.EqualFold(unsigned, "inf"), strings.EqualFold(unsigned, "infinity"):
		return number
	case local && d.orders() != 0 && (len(d.year) == 4 || d.separator == '/'), datePattern.MatchString(s):
		return date
	case strings.EqualFold(s, "true"), strings.EqualFold(s, "false"):
		return boolean
	case strings.HasPrefix(s, "[") && strings.HasSuffix(s, "]"):
		return list
	}
	return word
}

func isTyped(s string) bool { return kindOf(s) != word }

func typeHint(name string) string {
	return fmt.Sprintf("give the column's type, as in '%s String', with %s", name, formats.Remedy(hintsSetting, "--types"))
}

// inferType returns the narrowest type that holds a column's sample without loss. A column of
// numbers or dates with a few other values is an error, since text is seldom what was meant.
func (l *layout) inferType(col int, name string, n notation) (*column.Type, error) {
	values := slices.Collect(l.column(l.rows, col))
	if len(values) == 0 || !l.inferTypes {
		return column.TypeString, nil
	}
	var counts [kinds]int
	for _, value := range values {
		k := kindOf(value.text)
		// Such a number is a code: a postal one, or a telephone's.
		if k == number && formats.HasLeadingZero(value.text) {
			return column.TypeString, nil
		}
		counts[k]++
	}
	most := kind(slices.Index(counts[:], slices.Max(counts[:])))
	refuse := func(value sampled, problem, fix string) (*column.Type, error) {
		err := sqlerr.New(sqlerr.InvalidTextRepresentation, "%q %s", column.Excerpt(value.text), problem)
		return nil, atValue(err, l.sample.lineAt(value.row), name, fix+", or "+typeHint(name)+".")
	}
	switch mixed := counts[most] < len(values); {
	case most == word && !slices.ContainsFunc(values, func(v sampled) bool { return !unitPattern.MatchString(v.text) }) && !l.quotedAsText(values):
		return refuse(values[0], "is a number with a unit", "Remove the units")
	case most == word, mixed && (most != number && most != date || l.quotedAsText(values)):
		return column.TypeString, nil
	case mixed:
		odd := values[slices.IndexFunc(values, func(v sampled) bool { return kindOf(v.text) != most })]
		return refuse(odd, "is in a column of "+[]string{number: "numbers", date: "dates"}[most],
			"Correct or remove the line, make the value NULL with "+formats.Remedy(l.setting(nullSetting), "--null"))
	}

	texts := make([]string, len(values))
	for i, value := range values {
		plain, err := []byte(value.text), error(nil)
		switch most {
		case number:
			plain, err = n.appendNumber(nil, value.text, l.syntax.delimiter)
		case date:
			plain, err = n.appendDate(nil, value.text)
		}
		if err != nil {
			return nil, atValue(err, l.sample.lineAt(value.row), name, "")
		}
		texts[i] = string(plain)
	}
	var bad int
	for _, t := range candidates(most, texts) {
		var err error
		if bad, err = column.TextDecoder(t, l.textOptions(t))(column.NewVector(t, len(texts)), texts); err == nil {
			return t, nil
		}
	}
	return refuse(values[bad], "is not a valid "+[]string{number: "number", date: "date"}[most], "Correct the value")
}

// quotedAsText reports whether all the values are in quotes, in a file that leaves some others bare.
func (l *layout) quotedAsText(values []sampled) bool {
	return !slices.ContainsFunc(values, func(v sampled) bool { return !v.quoted }) &&
		slices.ContainsFunc(l.rows[0].cells, func(c cell) bool { return !c.quoted && !c.empty() })
}

// candidates lists the types that values of a kind may have, narrowest first.
func candidates(k kind, texts []string) []*column.Type {
	some := func(test func(string) bool) bool { return slices.ContainsFunc(texts, test) }
	switch {
	case k == boolean:
		return []*column.Type{column.TypeBool}
	case k == list:
		var types []*column.Type
		for _, element := range []*column.Type{column.TypeInt64, column.TypeFloat64, column.TypeString} {
			// Brackets around bare words are more likely prose than a list.
			if element != column.TypeString || !some(func(s string) bool { return s != "[]" && !strings.HasPrefix(s, "['") }) {
				types = append(types, column.ListOf(element.WithNullable(true)))
			}
		}
		return append(types, column.TypeString)
	case k == number && some(formats.OverflowsFloat):
		return []*column.Type{column.TypeInt64, column.TypeUInt64, column.TypeNumeric}
	case k == number:
		return []*column.Type{column.TypeInt64, column.TypeUInt64, column.TypeFloat64, column.TypeNumeric}
	case some(func(s string) bool { return formats.FractionDigits(s) > 0 }):
		return []*column.Type{{Kind: column.Instant, Scale: 9}, {Kind: column.Instant, Scale: 6}}
	case some(func(s string) bool { return strings.Contains(s, ":") }):
		return []*column.Type{column.TypeDateTime, {Kind: column.Instant}}
	}
	return []*column.Type{column.TypeDate16, column.TypeDate}
}
