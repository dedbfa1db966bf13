package delimited

import (
	"cmp"
	"slices"
	"strings"
	"unicode"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/formats"
	"github.com/pgch/pgch/sqlerr"
)

const (
	// layoutRecords are enough to tell the separator and the header by.
	layoutRecords = 100
	// sampleCells bounds the work of settling types and notations.
	sampleCells = 200_000
)

// record is a row of the sample.
type record struct {
	start, next int
	cells       []cell
}

// filled counts the cells that hold something.
func (r record) filled() (n int) {
	for _, c := range r.cells {
		if c.start < c.end {
			n++
		}
	}
	return n
}

// used is the number of cells, less the empty ones at the end.
func (r record) used() int {
	n := len(r.cells)
	for n > 0 && r.cells[n-1].empty() {
		n--
	}
	return n
}

// records splits the first rows of text that are not blank. It stops at a broken one, and returns its fault.
func (s syntax) records(p piece, most int) (records []record, err error) {
	for pos, cells := 0, 0; pos < len(p.text) && len(records) < most && cells < sampleCells; {
		r := record{start: pos}
		if r.cells, r.next, err = s.split(nil, p.text, pos); err != nil {
			return records, sqlerr.From(err).WithWhere("line %d", p.lineAt(pos))
		}
		if pos = r.next; !isBlank(r.cells, p.text) {
			records, cells = append(records, r), cells+len(r.cells)
		}
	}
	return records, nil
}

// isBlank reports whether a record is only separators and spaces.
func isBlank(cells []cell, text string) bool {
	return !slices.ContainsFunc(cells, func(c cell) bool { return c.quoted || strings.Trim(text[c.start:c.end], " ") != "" })
}

// usualWidth returns the commonest number of cells, the greater of a tie, and how many records have it.
func usualWidth(records []record) (width, count int) {
	counts := map[int]int{}
	for _, r := range records {
		n := len(r.cells)
		if counts[n]++; counts[n] > count || counts[n] == count && n > width {
			width, count = n, counts[n]
		}
	}
	return width, count
}

// detectSyntax picks the separator that gives the most rows the same number of fields.
func (o *options) detectSyntax(f *file) syntax {
	best, most := syntax{cmp.Or(o.delimiter, ','), o.escaped, o.trim}, 0
	if o.delimiter != 0 {
		return best
	}
	// Of a tie the comma loses to the semicolon, beside which it is a decimal mark.
	for _, delimiter := range []byte("\t;,|") {
		s := syntax{delimiter: delimiter, trim: o.trim}
		records, _ := s.records(f.whole(s), layoutRecords)
		if width, count := usualWidth(records); width > 1 && count > most {
			best, most = s, count
		}
	}
	return best
}

// layout is what the start of a file tells about it.
type layout struct {
	*options
	syntax syntax
	sample piece
	// names and types are the header's rows, or nil. headerLine is where it starts.
	names       []string
	types       []*column.Type
	headerLine  int
	headerCells int // counting empty ones at the end
	rows        []record
}

// survey finds a file's layout, and passes over all before its rows. known are columns that its header may name.
func (o *options) survey(f *file, known []column.Field, inferring bool) (*layout, error) {
	l := &layout{options: o, syntax: o.detectSyntax(f)}
	var err error
	if l.sample, err = f.peek(l.syntax); err != nil {
		return nil, err
	}
	if o.escaped && !o.keepQuotes {
		if err := checkUnquoted(l.sample); err != nil {
			return nil, err
		}
	}
	if l.rows, err = l.syntax.records(l.sample, sampleCells); len(l.rows) == 0 || err != nil {
		return l, err
	}
	at := l.findNamedHeader(known)
	if at < 0 && !o.escaped {
		at = l.findNamedHeader(spreadFields(known...))
	}
	if at < 0 && (o.headerRows > 0 || inferring) {
		at = l.guessHeader()
	}
	if at < 0 || o.headerRows == 0 && !o.detectHeader {
		return l, nil
	}
	last := l.rows[at]
	l.names, l.headerLine, l.rows = l.values(last), l.sample.lineAt(last.start), l.rows[at+1:]
	l.headerCells = len(last.cells)
	for i, name := range l.names {
		if err := formats.CheckText(name); err != nil {
			return nil, err.WithWhere("line %d", l.headerLine)
		}
		l.names[i] = strings.TrimSpace(name)
	}
	if len(l.rows) > 0 && o.headerRows != 1 {
		if l.types, err = l.parseTypes(l.rows[0]); err != nil && o.headerRows == 2 {
			return nil, sqlerr.From(err).WithWhere("line %d", l.sample.lineAt(l.rows[0].start))
		}
		if l.types != nil {
			last, l.rows = l.rows[0], l.rows[1:]
		}
	}
	f.pass(last.next)
	return l, nil
}

// checkUnquoted refuses TSV as spreadsheets write it, whose quotes would be taken for text. In that,
// every quote is where CSV would put one, and some value or the whole first row shows what they are for.
func checkUnquoted(sample piece) error {
	if !strings.Contains(sample.text, `"`) {
		return nil
	}
	rows, err := syntax{delimiter: '\t'}.records(sample, sampleCells)
	if err != nil {
		return nil
	}
	var telling *cell
	for at, r := range rows {
		allQuoted := at == 0 && len(r.cells) > 1 && !slices.ContainsFunc(r.cells, func(c cell) bool { return !c.quoted })
		for i, c := range r.cells {
			if needsQuotes := strings.ContainsAny(sample.text[c.start:c.end], "\"\t\r\n"); needsQuotes && !c.quoted {
				return nil
			} else if telling == nil && (needsQuotes || allQuoted) {
				telling = &r.cells[i]
			}
		}
	}
	if telling == nil {
		return nil
	}
	return malformed("the value %s is quoted as in CSV, and TSV has no quoting", column.Excerpt(sample.text[telling.start-1:telling.end+1])).
		WithHint("Read the file as CSV (pgch load --format CSV), which finds the tabs, or set %s = 1.", keepQuotesSetting).
		WithWhere("line %d", sample.lineAt(int(telling.start)))
}

func (l *layout) value(c cell) string {
	if l.escaped {
		return unescape(c.in(l.sample.text))
	}
	return c.in(l.sample.text)
}

// values returns a header row's values, less the empty ones at its end.
func (l *layout) values(r record) (values []string) {
	for _, c := range r.cells[:r.used()] {
		values = append(values, strings.Clone(l.value(c)))
	}
	return values
}

// parseTypes reads a row of types. Unless the format promises one, they must be spelled as they are written.
func (l *layout) parseTypes(r record) (types []*column.Type, err error) {
	names := l.values(r)
	if len(names) != len(l.names) {
		return nil, malformed("the header has %d names and %d types", len(l.names), len(names))
	}
	for _, name := range names {
		if l.headerRows == 0 && (name == "" || !unicode.IsUpper(rune(name[0]))) {
			return nil, nil
		}
		t, err := l.ParseType(name)
		if err != nil || l.headerRows == 0 && t.String() != name && !strings.HasPrefix(name, "LowCardinality(") {
			return nil, err
		}
		types = append(types, t)
	}
	return types, nil
}

// firstFullRow passes over titles: rows with values in at most half of the table's columns.
func (l *layout) firstFullRow() int {
	rows, widest := l.rows[:min(len(l.rows), layoutRecords)], 0
	width, _ := usualWidth(rows)
	for _, r := range rows {
		widest = max(widest, min(r.filled(), width))
	}
	return max(0, slices.IndexFunc(rows, func(r record) bool { return 2*r.filled() > widest && len(r.cells) >= widest }))
}

// findNamedHeader returns the row that names the known columns, or -1. Only titles can be above it.
func (l *layout) findNamedHeader(known []column.Field) int {
	for at, r := range l.rows[:l.firstFullRow()+1] {
		names, matched := l.values(r), 0
		for _, place := range Match(known, names) {
			if place >= 0 {
				matched++
				names[place] = ""
			}
		}
		width, _ := usualWidth(l.rows[at:min(len(l.rows), at+layoutRecords)])
		if matched > 0 && 2*matched >= min(len(known), r.filled()) && 2*len(r.cells) >= width &&
			(matched == len(known) || !slices.ContainsFunc(names, isTyped)) {
			return at
		}
	}
	return -1
}

// guessHeader returns the row that is words above other kinds of values, or -1.
func (l *layout) guessHeader() int {
	for _, at := range []int{l.firstFullRow(), 0} {
		names := l.values(l.rows[at])
		if slices.ContainsFunc(names, isTyped) {
			continue
		}
		if l.headerRows > 0 {
			return at
		}
		for col, name := range names {
			typed, all := 0, 0
			for value := range l.column(l.rows[at+1:min(len(l.rows), at+layoutRecords)], col) {
				if all++; isTyped(value.text) {
					typed++
				}
			}
			if typed > 0 && 2*typed >= all && name != "" && !l.isNull(l.rows[at].cells[col], l.sample.text) {
				return at
			}
		}
	}
	if l.headerRows > 0 {
		return 0
	}
	return -1
}

// isNull reports whether a cell is NULL in a column of any type.
func (o *options) isNull(c cell, text string) bool {
	value := text[c.start:c.end]
	return !c.quoted && (value == standardNull || value == o.null || value == "" && !o.escaped)
}

// Match returns the place in names of each field, or -1. Names that are not
// the same still match if they differ only in case, spaces, hyphens and underscores.
func Match(fields []column.Field, names []string) []int {
	places, taken := slices.Repeat([]int{-1}, len(fields)), make([]bool, len(names))
	for _, key := range []func(string) string{func(name string) string { return name }, foldName} {
		free := map[string]int{}
		for place, name := range slices.Backward(names) {
			if !taken[place] {
				free[key(name)] = place
			}
		}
		for i, field := range fields {
			if place, found := free[key(field.Name)]; found && places[i] < 0 && !taken[place] {
				places[i], taken[place] = place, true
			}
		}
	}
	return places
}

func foldName(name string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsSpace(r) || r == '_' || r == '-' {
			return -1
		}
		return unicode.ToLower(r)
	}, name)
}
