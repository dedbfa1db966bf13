package fn

import (
	"cmp"
	"strings"
	"unicode/utf8"

	"github.com/pgch/pgch/budget"
	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/column/kernel"
	"github.com/pgch/pgch/sqlerr"
	"github.com/pgch/pgch/vexec/regex"
)

// This file holds ClickHouse's functions that cut a string into an array.

func init() {
	text := column.TypeString
	registerFamily(splittingCategory,
		Function{Name: "splitByChar", Signature: "splitByChar(separator, string [, limit])",
			Description: "The fields between separators of one byte. A positive limit keeps only that many.",
			Example:     "splitByChar(',', 'a,,b')", Answer: `{a,"",b}`, Bind: bindSplitBy(fieldsByByte, true)},
		Function{Name: "splitByString", Signature: "splitByString(separator, string [, limit])",
			Description: "Like splitByChar, for a separator of any length. An empty one gives each byte.",
			Example:     "splitByString(', ', 'a, b')", Answer: "{a,b}", Bind: bindSplitBy(fieldsByString, true)},
		Function{Name: "splitByRegexp", Signature: "splitByRegexp(pattern, string [, limit])",
			Description: "Like splitByString, between the matches of a regular expression, up to the first empty match.",
			Example:     "splitByRegexp('[0-9]+', 'a12b')", Answer: "{a,b}", Bind: bindSplitBy(fieldsByRegexp, false)},
		Function{Name: "splitByWhitespace", Signature: "splitByWhitespace(string [, limit])", Description: "The runs of anything but ASCII white space.",
			Example: "splitByWhitespace(' a  b.')", Answer: "{a,b.}", Bind: bindRuns(func(c byte) bool { return !isWhiteSpace(c) })},
		Function{Name: "splitByNonAlpha", Signature: "splitByNonAlpha(string [, limit])", Description: "The runs of anything but ASCII white space and punctuation.",
			Example: "splitByNonAlpha('a1, b')", Answer: "{a1,b}",
			Bind: bindRuns(func(c byte) bool { return InToken(c) || c == 0x7f || c < ' ' && !isWhiteSpace(c) })},
		Function{Name: "alphaTokens", Aliases: []string{"splitByAlpha"}, Signature: "alphaTokens(string [, limit])", Description: "The runs of ASCII letters.",
			Example: "alphaTokens('ab1c')", Answer: "{ab,c}", Bind: bindRuns(isASCIILetter)},
		Function{Name: "reverseBySeparator", Signature: "reverseBySeparator(string [, separator])",
			Description: "The fields in reverse order. The separator is a dot unless given.",
			Example:     "reverseBySeparator('www.example.com')", Answer: "com.example.www",
			Bind: fixed(writeText(writeFieldsReversed, text), writeText(writeFieldsReversed, text, text))})
}

// fieldCutter appends the first limit pieces of s to fields. It belongs to one worker.
// The pieces are kept, so they may not lie in memory that it reuses.
type fieldCutter = func(fields []string, s string, limit int) ([]string, error)

// listFields returns the call that cuts the argument at subject. Any argument after that is the limit.
func listFields(newCutter func() fieldCutter, subject int, args ...*column.Type) *Call {
	result := column.ArrayOf(column.TypeString)
	return newCall(result, func() Kernel {
		var scratch operand
		cut, usual := newCutter(), 0
		return inPieces(subject, result, func(dst *column.Vector, args []*column.Vector, rows int) (err error) {
			var limits []int64
			if len(args) > subject+1 {
				limits = scratch.ints(args[subject+1])
			}
			most := budget.MaxElements() + 1 // enough to fail below
			fields, ends := make([]string, 0, usual+usual/16), make([]uint32, rows)
			for row, s := range args[subject].Strings[:rows] {
				limit := max(1, most-len(fields))
				if limits != nil && limits[row] > 0 {
					limit = min(limit, int(limits[row]))
				}
				if fields, err = cut(fields, s, limit); err != nil {
					return err
				}
				ends[row] = uint32(len(fields))
			}
			usual = min(len(fields), wholeBytes)
			dst.MakeLists(result, &column.Vector{Type: column.TypeString, Len: len(fields), Strings: fields}, ends)
			return cmp.Or(checkCount(len(fields)), budget.AffordElements(len(fields)))
		})
	}, args...)
}

// appendStringList stops early if the result is too long, which buildText then reports.
func appendStringList(text []byte, elements []string) []byte {
	for i := 0; i < len(elements) && len(text) <= budget.MaxValue(); i++ {
		text = column.AppendStringCell(text, elements[i])
	}
	return column.EndList(text, len(elements))
}

func bindSplitBy(prepare func(separator string) (func() fieldCutter, error), literal bool) bindFunc {
	types := []*column.Type{column.TypeString, column.TypeString, column.TypeInt64}
	return rebinding(0, ",", func(_ *Env, args []Arg) (*Call, error) {
		types := types[:min(max(len(args), 2), 3)]
		if !accepts(args, types...) {
			return nil, nil
		}
		separator, _ := knownText(args[0])
		newCutter, err := prepare(separator)
		if err != nil {
			return nil, err
		}
		call := listFields(newCutter, 1, types...)
		if byRow := call.NewKernel; literal && len(separator) == 1 && len(types) == 2 {
			call.NewKernel = func() Kernel {
				return inPieces(1, call.Result, (&byteSplitter{separator: separator[0], result: call.Result, byRow: byRow()}).run)
			}
		}
		return call, nil
	})
}

// byteSplitter cuts at one byte, which it finds in adjoining rows at once.
type byteSplitter struct {
	separator byte
	result    *column.Type
	places    []uint32
	// byRow serves long values, whose places would take several times their size.
	byRow Kernel
}

func (b *byteSplitter) run(dst *column.Vector, args []*column.Vector, rows int) error {
	subjects, separator, count := args[1].Strings[:rows], string([]byte{b.separator}), rows
	for rest := subjects; len(rest) > 0; {
		text, n := kernel.FirstRun(rest)
		if len(text) > wholeBytes {
			return b.byRow(dst, args, rows)
		}
		count, rest = count+strings.Count(text, separator), rest[n:]
	}
	if err := cmp.Or(checkCount(count), budget.AffordElements(count)); err != nil {
		return err
	}
	fields, ends := make([]string, 0, count), make([]uint32, rows)
	for row := 0; row < rows; {
		text, n := kernel.FirstRun(subjects[row:])
		// The last place ends the search in every row.
		b.places = append(kernel.FindBytes(b.places[:0], text, 0, b.separator, b.separator, 0), uint32(len(text)))
		places, start := b.places, 0
		for last := row + n; row < last; row++ {
			end := start + len(subjects[row])
			for ; int(places[0]) < end; places = places[1:] {
				if at := int(places[0]); text[at] == b.separator {
					fields, start = append(fields, text[start:at]), at+1
				}
			}
			fields, start = append(fields, text[start:end]), end
			ends[row] = uint32(len(fields))
		}
	}
	dst.MakeLists(b.result, &column.Vector{Type: column.TypeString, Len: len(fields), Strings: fields}, ends)
	return nil
}

func fieldsByByte(separator string) (func() fieldCutter, error) {
	if len(separator) != 1 {
		return nil, sqlerr.New(sqlerr.InvalidParameterValue, "the separator must be one byte").WithHint("splitByString takes any.")
	}
	return fieldsByString(separator)
}

func fieldsByString(separator string) (func() fieldCutter, error) {
	return shared(func(fields []string, s string, limit int) ([]string, error) {
		if separator == "" {
			for i := range min(len(s), limit) {
				fields = append(fields, s[i:i+1])
			}
			return fields, nil
		}
		for ; limit > 0; limit-- {
			var at int
			if len(separator) == 1 { // spares a call
				at = strings.IndexByte(s, separator[0])
			} else {
				at = strings.Index(s, separator)
			}
			if at < 0 {
				return append(fields, s), nil
			}
			fields, s = append(fields, s[:at]), s[at+len(separator):]
		}
		return fields, nil
	}), nil
}

func fieldsByRegexp(separator string) (func() fieldCutter, error) {
	if separator == "" {
		return fieldsByString("")
	}
	pattern, err := regex.Compile(separator, regex.Options{})
	return func() fieldCutter {
		m := pattern.NewMatcher()
		return func(fields []string, s string, limit int) ([]string, error) {
			for from := 0; limit > 0; limit-- {
				at, err := m.Find(s, from)
				if at == nil || at[0] == at[1] {
					return append(fields, s[from:]), err
				}
				fields, from = append(fields, s[from:at[0]]), at[1]
			}
			return fields, nil
		}
	}, err
}

// byteClass says which bytes belong.
type byteClass [256]bool

func byteClassOf(belongs func(byte) bool) *byteClass {
	class := new(byteClass)
	for c := range class {
		class[c] = belongs(byte(c))
	}
	return class
}

// runs is the fieldCutter that gives the longest runs of the class.
func (class *byteClass) runs(fields []string, s string, limit int) ([]string, error) {
	for at := 0; at < len(s) && limit > 0; at++ {
		start := at
		for at < len(s) && class[s[at]] {
			at++
		}
		if at > start {
			fields, limit = append(fields, s[start:at]), limit-1
		}
	}
	return fields, nil
}

func bindRuns(belongs func(byte) bool) bindFunc {
	newCutter := shared(byteClassOf(belongs).runs)
	return fixed(listFields(newCutter, 0, column.TypeString), listFields(newCutter, 0, column.TypeString, column.TypeInt64))
}

func writeFieldsReversed(text []byte, args []*column.Vector, row int) ([]byte, error) {
	s, separator := args[0].Strings[row], "."
	if len(args) > 1 {
		separator = args[1].Strings[row]
	}
	if separator == "" {
		return measure(!utf8.ValidString(s)).appendReversed(text, s), nil
	}
	// Fields are found from the left, which matters if separators overlap, and put in place from the right.
	text = append(text, s...)
	for end, more := len(text), true; more; {
		var field string
		field, s, more = strings.Cut(s, separator)
		if end -= copy(text[end-len(field):], field); more {
			end -= copy(text[end-len(separator):], separator)
		}
	}
	return text, nil
}
